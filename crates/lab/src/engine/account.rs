//! The kernel's state and a paper broker's book, wired together without a ledger between them.

use std::mem::ManuallyDrop;

use checkrein_kernel::{
    Action, Answer, Attempt, BrokerFacts, BrokerPosition, Calm, Change, Duty, Event, Facts,
    Mandate, Market, Refusal, Standing, State, Trade, Verdict, admit, apply, calm, duties, new_day,
};
use checkrein_market::{Contract, Kind, Money, Time};
use checkrein_setups::{Planned, Size, SizedBy};
use checkrein_signals::Strategy;
use checkrein_sim::{Book, Rejection, Update};

/// More than any moment can make due.
const MOST_DUTIES: usize = 10_000;

pub(super) struct Account<'a> {
    pub(super) mandate: &'a Mandate,
    pub(super) state: State,
    pub(super) facts: Facts,
    pub(super) book: Book,
    starting_balance: Money,
}

impl<'a> Account<'a> {
    /// The owner's approval is taken as given.
    pub(super) fn new(mandate: &'a Mandate, starting_balance: Money) -> Self {
        let broker = BrokerFacts {
            positions: Some(Vec::new()),
            foreign_orders: Some(Vec::new()),
            ..BrokerFacts::default()
        };
        let facts = Facts { now: Time::MIN, watched: true, broker, ..Facts::default() };
        let (mut state, book) = <(State, Book)>::default();
        state.now = Time::MIN;
        let mut account = Self { mandate, state, facts, book, starting_balance };
        if mandate.needs_approval() {
            account.record(Change::Armed { until: Time::MAX });
        }
        account
    }

    pub(super) fn begin(&mut self, attempt: Attempt) {
        self.starting_balance = attempt.balance;
        self.record(Change::AttemptBegan(Box::new(attempt)));
    }

    pub(super) fn record(&mut self, change: Change) {
        apply(&mut self.state, &Event { at: self.facts.now, change });
    }

    /// Supplies the review of a trade, if the mandate asks for one.
    #[inline]
    pub(super) fn review(&mut self) {
        if self.mandate.discipline.review_first {
            self.record(Change::Reviewed);
        }
    }

    /// Brings the facts up to date with the book, once they have a market for all that is held.
    #[inline]
    pub(super) fn read_broker(&mut self) {
        let balance = self.starting_balance + self.book.realised;
        let kind =
            |contract| self.facts.market(contract).map_or(Kind::Stock, |m| m.instrument.kind);
        let buying_power = self.book.buying_power(balance, kind);
        let broker = &mut self.facts.broker;
        (broker.balance, broker.buying_power) = (Some(balance), Some(buying_power));
        let positions = broker.positions.get_or_insert_default();
        positions.clear();
        for lot in &self.book.lots {
            positions.push(BrokerPosition { contract: lot.contract, size: Some(lot.size) });
        }
    }

    /// Proposes an entry of the size that `order_plan` gives, with the journal plan that the
    /// mandate may ask for, and sends it. An error holds the codes of the checks that it failed.
    #[inline]
    pub(super) fn enter(
        &mut self,
        planned: &Planned,
        strategy: &Strategy,
        market: &Market,
        proven: bool,
    ) -> Result<(), Vec<&'static str>> {
        let (contract, mandate) = (market.contract, self.mandate);
        if mandate.discipline.plan_first.is_some() {
            self.record(Change::Planned { symbol: contract.symbol });
        }
        let proposal = |size| Action::Place(planned.proposal(strategy, contract, size));
        if let Some(most) =
            Planned::ceiling(strategy, &market.instrument, proven, &self.state, mandate)
        {
            let done = self.act(&proposal(most));
            if done.is_ok() || most <= 1 {
                return done;
            }
        }
        let Self { state, facts, .. } = self;
        match planned.size(strategy, contract, proven, state, facts, mandate) {
            Size { units: 0, by: SizedBy::Policy(_) } => {
                let verdict = admit(state, facts, mandate, &proposal(1));
                Err(codes(&verdict).unwrap_or(vec!["policy_budget"]))
            }
            // Where the limits leave no room, asking for one unit tells which is in the way.
            Size { units, .. } => self.act(&proposal(units.max(1))),
        }
    }

    #[inline]
    pub(super) fn calm(&self) -> Calm {
        calm(&self.state, &self.facts, self.mandate)
    }

    /// Returns whether all of them could be done.
    pub(super) fn do_duties(&mut self) -> bool {
        let mut failed: Vec<Action> = Vec::new();
        for _ in 0..MOST_DUTIES {
            let is_new =
                |duty: &Duty| !matches!(duty, Duty::Act(action) if failed.contains(action));
            match duties(&self.state, &self.facts, self.mandate).into_iter().find(is_new) {
                Some(Duty::Record(change)) => self.record(change),
                Some(Duty::Act(action)) if self.act(&action).is_ok() => {}
                Some(Duty::Act(action)) => failed.push(action),
                None => return failed.is_empty(),
            }
        }
        false
    }

    /// The broker's listing follows at once, and says as much as an acceptance would.
    fn act(&mut self, action: &Action) -> Result<(), Vec<&'static str>> {
        let Self { state, facts, book, mandate, .. } = self;
        let verdict = admit(state, facts, mandate, action);
        let Verdict::Admitted(admitted) = &verdict else {
            return Err(codes(&verdict).unwrap_or_default());
        };
        let (at, request) = (facts.now, admitted.request());
        apply(state, &Event { at, change: Change::Intended(*admitted.intent()) });
        let market = state.order(request.order()).and_then(|order| facts.market(order.contract));
        let taken = match market {
            Some(market) => book.take(request, |_| *market, at, &mut listener(state, at)),
            None => Err(Rejection::NotWorking(request.order())),
        };
        taken.map_err(|rejection| {
            let answer = Answer::Rejected(rejection.to_string());
            self.record(Change::Answered { order: request.order(), answer });
            vec!["rejected"]
        })
    }

    /// Lends the book with a listener that tells the kernel of each change to it, and that leaves
    /// a trade that closes in `closed`. A fill counts on the trading day when it happened.
    #[inline]
    pub(super) fn listen<'s>(
        &'s mut self,
        closed: &'s mut Option<Trade>,
    ) -> (&'s mut Book, impl FnMut(Update)) {
        let (state, mandate, at) = (&mut self.state, self.mandate, self.facts.now);
        (
            &mut self.book,
            #[inline(always)]
            move |update: Update| {
                if let Update::Filled(fill) = &update
                    && state.day.is_over(fill.at)
                {
                    begin_day(state, mandate, fill.at, at);
                }
                if let Some(trade) = hear(state, at, update) {
                    *closed = Some(trade);
                }
            },
        )
    }

    #[inline]
    pub(super) fn has_exposure_in(&self, contract: Contract) -> bool {
        self.book.held(contract) != 0
            || self.book.orders.iter().any(|order| order.listing.contract == contract)
    }

    #[inline]
    pub(super) fn is_decided(&self) -> bool {
        self.standing().is_some_and(|standing| standing != Standing::Running)
    }

    #[inline]
    pub(super) fn standing(&self) -> Option<Standing> {
        Some(self.state.attempt.as_ref()?.standing)
    }
}

/// The event is not dropped. It owns no memory, and dropping it would need it built in memory.
#[inline(always)]
fn hear(state: &mut State, at: Time, update: Update) -> Option<Trade> {
    apply(state, &ManuallyDrop::new(Event { at, change: update.into() }))
}

#[inline]
fn listener(state: &mut State, at: Time) -> impl FnMut(Update) {
    #[inline(always)]
    move |update| _ = hear(state, at, update)
}

#[cold]
fn begin_day(state: &mut State, mandate: &Mandate, of: Time, at: Time) {
    new_day(state, mandate, of)
        .into_iter()
        .for_each(|change| _ = apply(state, &Event { at, change }));
}

/// `None` if it was admitted.
#[cold]
fn codes(verdict: &Verdict) -> Option<Vec<&'static str>> {
    match verdict {
        Verdict::Admitted(_) => None,
        Verdict::Refused(refusals) => Some(refusals.iter().map(Refusal::code).collect()),
        // The account is armed, so only an entry that would wait for the open gets a ticket.
        Verdict::NeedsApproval(ticket) => {
            Some(vec![Refusal::MarketClosed { contract: ticket.proposal.contract }.code()])
        }
    }
}
