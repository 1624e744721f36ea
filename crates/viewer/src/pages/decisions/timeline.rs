//! Decisions and standings aside as one list, and what narrows it.

use checkrein_market::{Date, StrategyName, Symbol, Time, new_york};
use checkrein_tools::{Failure, fail};
use checkrein_trading::Actor;

use crate::{
    Visit,
    index::{Aside, Decided, Index, Outcome},
};

pub(super) const OUTCOMES: [&str; 4] = ["admitted", "ticket", "refused", "stood aside"];
pub(super) const ACTORS: [Actor; 3] = [Actor::Agent, Actor::Owner, Actor::Duty];

#[derive(Debug, Clone, Copy)]
pub(crate) enum Moment<'a> {
    Decided(&'a Decided),
    Aside(&'a Aside),
}

impl Moment<'_> {
    fn outcome(self) -> &'static str {
        let [admitted, ticket, refused, stood_aside] = OUTCOMES;
        match self {
            Self::Decided(Decided { outcome: Outcome::Admitted, .. }) => admitted,
            Self::Decided(Decided { outcome: Outcome::Ticket, .. }) => ticket,
            Self::Decided(Decided { outcome: Outcome::Refused, .. }) => refused,
            Self::Aside(_) => stood_aside,
        }
    }
}

pub(crate) fn newest_first(index: &Index) -> impl Iterator<Item = Moment<'_>> {
    let mut decisions = index.decisions.iter().rev().peekable();
    let mut asides = index.asides.list.iter().rev().peekable();
    std::iter::from_fn(move || {
        let is_newer =
            |aside: &&Aside| decisions.peek().is_none_or(|next| aside.at >= next.place.at);
        asides
            .next_if(is_newer)
            .map(Moment::Aside)
            .or_else(|| decisions.next().map(Moment::Decided))
    })
}

pub(super) struct Filter<'a> {
    outcome: Option<&'a str>,
    by: Option<Actor>,
    symbol: Option<Symbol>,
    setup: Option<StrategyName>,
    check: Option<&'a str>,
    before: Time,
}

impl<'a> Filter<'a> {
    pub(super) fn asked(visit: &'a Visit<'_>) -> Result<Self, Failure> {
        let by = |asked| match ACTORS.into_iter().find(|actor| actor.to_string() == asked) {
            Some(actor) => Ok(actor),
            None => fail!("`by` in the address must be agent, owner or duty"),
        };
        let day_after = visit.parsed::<Date>("until")?.and_then(|day| day.tomorrow().ok());
        Ok(Self {
            outcome: visit.asked("outcome"),
            by: visit.asked("by").map(by).transpose()?,
            symbol: visit.parsed("symbol")?,
            setup: visit.parsed("setup")?,
            check: visit.asked("check"),
            before: day_after.map_or(Time::MAX, |day| Time::from_local(day.into(), new_york())),
        })
    }

    pub(super) fn passes(&self, moment: Moment<'_>) -> bool {
        let is_about = |symbol, setup| {
            (self.symbol.is_none() || self.symbol == symbol)
                && (self.setup.is_none() || self.setup == setup)
        };
        let (at, by, codes, is_about) = match moment {
            Moment::Decided(one) => {
                (one.place.at, one.by, &*one.codes, is_about(one.symbol, one.setup))
            }
            Moment::Aside(Aside { at, signals, .. }) => {
                let named = signals
                    .iter()
                    .any(|signal| is_about(Some(signal.symbol), Some(signal.strategy)));
                (*at, Actor::Agent, &[][..], named || is_about(None, None))
            }
        };
        is_about
            && at < self.before
            && self.outcome.is_none_or(|outcome| outcome == moment.outcome())
            && self.by.is_none_or(|asker| asker == by)
            && self.check.is_none_or(|check| codes.contains(&check))
    }
}
