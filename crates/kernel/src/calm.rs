//! How far time and prices can move before a duty can fall due, so that a backtest may skip bars.
//!
//! It may end a calm too early, and never too late. Whoever adds a duty that time or a price sets
//! off adds its bound here.

use checkrein_market::{Contract, Duration, Money, Price, Time};

use crate::{Facts, Mandate, Order, State, Trailing, admit::Gate, risk};

/// If [`duties`](crate::duties) gave nothing, it goes on giving nothing before `until`, while each
/// quote stays inside its [`band`](Self::band) and nothing else in the state or the facts changes.
/// A position's [`Progress`](crate::Progress) is one such thing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Calm {
    pub until: Time,
    /// What each position may lose, and gain, while all the others do the same.
    loss: Money,
    gain: Option<Money>,
}

/// The prices above `floor` and below `ceiling`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Band {
    pub floor: Price,
    pub ceiling: Price,
}

impl Band {
    pub const ANY: Self = Self { floor: Price::new(-i64::MAX, 0), ceiling: Price::MAX };
    pub const NONE: Self = Self { floor: Self::ANY.ceiling, ceiling: Self::ANY.floor };

    /// The prices that are in both.
    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self { floor: self.floor.max(other.floor), ceiling: self.ceiling.min(other.ceiling) }
    }
}

#[inline]
pub fn calm(state: &State, facts: &Facts, mandate: &Mandate) -> Calm {
    let gate = Gate { state, facts, mandate };
    let limits = mandate.in_force().map(|mandate| mandate.limits.daily_loss);
    let mut loss = limits.fold(Money::MAX, Money::min) + risk::day_pnl(state, facts);
    let mut gain = None;
    if let Some(attempt) = state.attempt.as_ref().filter(|attempt| attempt.is_running()) {
        let equity = attempt.equity(state, facts);
        let daily = attempt.profile.daily_loss.map(|limit| limit + equity - attempt.last_close);
        loss = loss.min(equity - attempt.floor()).min(daily.unwrap_or(Money::MAX));
        gain = (attempt.profile.trailing == Trailing::Intraday).then(|| attempt.peak - equity);
    }
    let each = |whole: Money| whole.share(1, state.positions.len().max(1) as i64);
    Calm { until: gate.calm_until(), loss: each(loss), gain: gain.map(each) }
}

impl Calm {
    #[inline]
    pub fn band(&self, state: &State, facts: &Facts, contract: Contract) -> Band {
        let Some(lot) = state.position(contract).map(|position| &position.lot) else {
            return Band::ANY;
        };
        let mark = risk::mark(state, facts, lot);
        let points = |amount| lot.point_value.price(amount, lot.size.abs());
        let (against, with) = (points(self.loss), self.gain.map_or(Price::MAX, points));
        let (down, up) = if lot.size > 0 { (against, with) } else { (with, against) };
        Band { floor: mark - down, ceiling: mark + up }
    }
}

impl Gate<'_> {
    #[inline]
    fn calm_until(self) -> Time {
        let Self { state, facts, .. } = self;
        let is_plain = state.tickets.is_empty()
            && state.owners.is_empty()
            && state.positions.iter().all(|position| position.closing.is_none());
        let Some(day) = state.day.span.filter(|_| is_plain) else { return facts.now };
        let mut until = day.close.min(state.armed_until.unwrap_or(Time::MAX));
        for position in &state.positions {
            until = until.min(self.deadline_in(position.lot.contract, position.trade.opened_at));
        }
        state.orders.iter().fold(until, |until, order| until.min(self.rests_until(order)))
    }

    #[inline]
    fn deadline_in(self, contract: Contract, opened_at: Time) -> Time {
        let market = self.facts.market(contract);
        market.map_or(self.facts.now, |market| self.next_deadline(market, opened_at))
    }

    #[inline]
    fn rests_until(self, order: &Order) -> Time {
        // A leg that waits beside a position counts as its cover only for a moment.
        let is_waking = order.held && self.state.position(order.contract).is_some();
        match &order.terms {
            _ if order.pending.is_some() || is_waking => self.facts.now,
            None => Time::MAX,
            Some(terms) => {
                let life = terms.exit_rules.and_then(|rules| {
                    let bar = rules.timeframe.duration().millis();
                    Some(Duration::from_millis(bar.saturating_mul(rules.entry_bars?.into())))
                });
                let lapses = life.map_or(Time::MAX, |life| terms.sent_at + life);
                lapses.min(self.deadline_in(order.contract, terms.sent_at))
            }
        }
    }
}
