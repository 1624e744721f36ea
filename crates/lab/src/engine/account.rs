//! The kernel's state and a paper broker's book, wired together without a ledger between them.

use checkrein_kernel::{
    Action, Admitted, Answer, Attempt, BrokerFacts, BrokerPosition, Change, Duty, Event, Facts,
    Mandate, Market, Standing, State, Trade, Verdict, admit, apply, duties, new_day,
};
use checkrein_market::{Contract, Kind, Money, Time};
use checkrein_setups::{Planned, Size, SizedBy};
use checkrein_signals::Strategy;
use checkrein_sim::{Book, Update};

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

    #[inline]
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

    /// The gate's verdict on an entry of the size that `order_plan` gives, with the journal plan
    /// that the mandate may ask for. `None` if a policy's budget does not reach one unit.
    #[inline]
    pub(super) fn judge(
        &mut self,
        planned: &Planned,
        strategy: &Strategy,
        market: &Market,
        proven: bool,
    ) -> Option<Verdict> {
        if self.mandate.discipline.plan_first.is_some() {
            self.record(Change::Planned { symbol: market.contract.symbol });
        }
        let (Self { state, facts, mandate, .. }, contract) = (&*self, market.contract);
        let ask = |size| {
            admit(state, facts, mandate, &Action::Place(planned.proposal(strategy, contract, size)))
        };
        if let Some(most) = Planned::ceiling(strategy, &market.instrument, proven, state, mandate) {
            let verdict = ask(most);
            if most <= 1 || matches!(verdict, Verdict::Admitted(_)) {
                return Some(verdict);
            }
        }
        let Size { units, by } = planned.size(strategy, contract, proven, state, facts, mandate);
        // Where the limits leave no room, asking for one unit tells which of them is in the way.
        match (units, by, ask(units.max(1))) {
            (0, SizedBy::Policy(_), Verdict::Admitted(_)) => None,
            (.., verdict) => Some(verdict),
        }
    }

    /// Returns whether all of them could be done.
    #[inline]
    pub(super) fn do_duties(&mut self) -> bool {
        let mut failed: Vec<Action> = Vec::new();
        for _ in 0..MOST_DUTIES {
            let is_new =
                |duty: &Duty| !matches!(duty, Duty::Act(action) if failed.contains(action));
            match duties(&self.state, &self.facts, self.mandate).into_iter().find(is_new) {
                Some(Duty::Record(change)) => self.record(change),
                Some(Duty::Act(action)) if self.act(&action) => {}
                Some(Duty::Act(action)) => failed.push(action),
                None => return failed.is_empty(),
            }
        }
        false
    }

    /// Returns whether the gate and the broker both took it.
    fn act(&mut self, action: &Action) -> bool {
        match admit(&self.state, &self.facts, self.mandate, action) {
            Verdict::Admitted(admitted) => self.send(&admitted),
            _ => false,
        }
    }

    /// Returns whether the broker took it. Its listing follows at once, and says as much as an
    /// acceptance would.
    #[inline]
    pub(super) fn send(&mut self, admitted: &Admitted) -> bool {
        self.record(Change::Intended(*admitted.intent()));
        let Self { state, facts, book, .. } = self;
        let (at, request) = (facts.now, admitted.request());
        let order = state.order(request.order());
        let Some(market) = order.and_then(|order| facts.market(order.contract)) else {
            return false;
        };
        let mut hear = |update: Update| _ = apply(state, &Event { at, change: update.into() });
        let Err(rejection) = book.take(request, |_| *market, at, &mut hear) else { return true };
        let answer = Answer::Rejected(rejection.to_string());
        self.record(Change::Answered { order: request.order(), answer });
        false
    }

    /// Lends the book with a listener that tells the kernel of each change to it, and that leaves
    /// a trade that closes in `closed`. A fill counts on the trading day when it happened.
    #[inline]
    pub(super) fn listen<'s>(
        &'s mut self,
        closed: &'s mut Option<Trade>,
    ) -> (&'s mut Book, impl FnMut(Update)) {
        let (state, mandate, at) = (&mut self.state, self.mandate, self.facts.now);
        let listener = move |update: Update| {
            if let Update::Filled(fill) = &update
                && let Some(change) = new_day(state, mandate, fill.at)
            {
                apply(state, &Event { at, change });
            }
            if let Some(trade) = apply(state, &Event { at, change: update.into() }) {
                *closed = Some(trade);
            }
        };
        (&mut self.book, listener)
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
