//! The kernel's state and a paper broker's book, wired together without a ledger between them.

use std::hint::cold_path;

use checkrein_kernel::{
    Action, Answer, Applying, Attempt, BrokerFacts, BrokerPosition, Calm, Change, Duty, Ending,
    Event, Facts, Fill, Mandate, Market, OrderId, OrderKind, Refusal, Request, Standing, State,
    Trade, Verdict, admit, apply, calm, duties, new_day,
};
use checkrein_market::{Contract, Kind, Money, Time};
use checkrein_setups::{Planned, Size, SizedBy};
use checkrein_signals::Strategy;
use checkrein_sim::{Book, Listener, Rejection, Resting};

use super::Origin;

/// More than any moment can make due.
const MOST_DUTIES: usize = 10_000;

/// The code of each check that an action failed.
type Codes = Box<[&'static str]>;

pub(super) struct Account<'a> {
    pub(super) mandate: &'a Mandate,
    pub(super) state: State,
    pub(super) facts: Facts,
    pub(super) book: Book,
    /// The tape and tenure whose setup is in the facts.
    pub(super) described: Option<Origin>,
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
        let mut account = Self { mandate, state, facts, book, described: None, starting_balance };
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

    /// Only an entry is judged on these, and the facts then have a market for all that is held.
    #[inline]
    fn read_balances(&mut self) {
        let balance = self.starting_balance + self.book.realised;
        let kind =
            |contract| self.facts.market(contract).map_or(Kind::Stock, |m| m.instrument.kind);
        let buying_power = self.book.buying_power(balance, kind);
        let broker = &mut self.facts.broker;
        (broker.balance, broker.buying_power) = (Some(balance), Some(buying_power));
    }

    /// Tells the kernel of an entry and its legs, unless its fill has already told all.
    #[inline]
    fn read_orders(&mut self) {
        if self.state.orders.iter().any(|order| order.pending.is_some()) {
            cold_path();
            let mut kernel = Applying::at(self.facts.now, &mut self.state);
            self.book.orders.iter().for_each(|order| kernel.listed(&order.listing));
        }
    }

    #[inline]
    pub(super) fn read_lists(&mut self) {
        self.read_orders();
        let positions = self.facts.broker.positions.get_or_insert_default();
        positions.clear();
        for lot in &self.book.lots {
            positions.push(BrokerPosition { contract: lot.contract, size: Some(lot.size) });
        }
    }

    /// Proposes an entry of the size that `order_plan` gives, with the journal plan that the
    /// mandate may ask for, and sends it.
    #[inline]
    pub(super) fn enter(
        &mut self,
        planned: &Planned,
        strategy: &Strategy,
        market: &Market,
        proven: bool,
    ) -> Result<(), Codes> {
        let (contract, mandate) = (market.contract, self.mandate);
        self.read_orders();
        self.read_balances();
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
                Err(codes(&verdict).unwrap_or_else(|| ["policy_budget"].into()))
            }
            // Where the limits leave no room, asking for one unit tells which is in the way.
            Size { units, .. } => self.act(&proposal(units.max(1))),
        }
    }

    #[inline]
    pub(super) fn calm(&self) -> Calm {
        calm(&self.state, &self.facts, self.mandate)
    }

    /// Returns whether all of them could be done. Before an exit is cancelled, `trade_open` is given
    /// its contract, and says whether that closed the trade.
    pub(super) fn do_duties(
        &mut self,
        mut trade_open: impl FnMut(&mut Self, Contract) -> bool,
    ) -> bool {
        self.read_orders();
        let mut failed: Vec<Action> = Vec::new();
        for _ in 0..MOST_DUTIES {
            let is_new =
                |duty: &Duty| !matches!(duty, Duty::Act(action) if failed.contains(action));
            match duties(&self.state, &self.facts, self.mandate).into_iter().find(is_new) {
                Some(Duty::Record(change)) => self.record(change),
                Some(Duty::Act(action))
                    if self.cancels_exit(&action).is_some_and(|of| trade_open(self, of)) => {}
                Some(Duty::Act(action)) if self.act(&action).is_ok() => {}
                Some(Duty::Act(action)) => failed.push(action),
                None => return failed.is_empty(),
            }
        }
        false
    }

    fn cancels_exit(&self, action: &Action) -> Option<Contract> {
        match admit(&self.state, &self.facts, self.mandate, action) {
            Verdict::Admitted(admitted) => self.book.cancels_exit(admitted.request()),
            _ => None,
        }
    }

    /// The broker's listing says as much as an acceptance would. That of a market entry waits for
    /// the next look at the lists, by when it has nearly always filled.
    fn act(&mut self, action: &Action) -> Result<(), Codes> {
        let Self { state, facts, book, mandate, .. } = self;
        let verdict = admit(state, facts, mandate, action);
        let Verdict::Admitted(admitted) = &verdict else {
            return Err(codes(&verdict).unwrap_or_default());
        };
        let (at, request) = (facts.now, admitted.request());
        let mut kernel = Applying::at(at, state);
        kernel.intended(admitted.intent());
        let order = kernel.state().order(request.order());
        let market = order.and_then(|order| facts.market(order.contract));
        let mut reporter = Reporter { kernel, mandate, closed: |_: &Trade| () };
        let taken = match (market, request) {
            (Some(market), Request::Place(new))
                if new.id.is_entry() && new.kind == OrderKind::Market =>
            {
                book.place(new, market, at, &mut |_| ())
            }
            (Some(market), _) => book.take(request, |_| market, at, &mut reporter),
            (None, _) => Err(Rejection::NotWorking(request.order())),
        };
        taken.map_err(|rejection| {
            let answer = Answer::Rejected(rejection.to_string());
            self.record(Change::Answered { order: request.order(), answer });
            ["rejected"].into()
        })
    }

    /// Lends the book with a listener that tells the kernel of each change to it, and `closed` of a
    /// trade that closes.
    #[inline]
    pub(super) fn listen(&mut self, closed: impl FnMut(&Trade)) -> (&mut Book, impl Listener) {
        let kernel = Applying::at(self.facts.now, &mut self.state);
        (&mut self.book, Reporter { kernel, mandate: self.mandate, closed })
    }

    #[inline]
    pub(super) fn has_exposure_in(&self, contract: Contract) -> bool {
        self.book.orders.iter().any(|order| order.listing.contract == contract)
            || self.book.held(contract) != 0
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

/// Takes the place of reconciling with the broker's lists.
struct Reporter<'a, F> {
    kernel: Applying<'a>,
    mandate: &'a Mandate,
    closed: F,
}

impl<F: FnMut(&Trade)> Listener for Reporter<'_, F> {
    #[inline]
    fn rested(&mut self, resting: &Resting) {
        self.kernel.listed(&resting.listing);
    }

    /// A fill counts on the trading day when it happened.
    #[inline]
    fn filled(&mut self, fill: &Fill) {
        if self.kernel.state().day.is_over(fill.at) {
            cold_path();
            if let Some(change) = new_day(self.kernel.state(), self.mandate, fill.at) {
                self.kernel.change(change);
            }
        }
        if let Some(trade) = &self.kernel.filled(fill) {
            (self.closed)(trade);
        }
    }

    #[inline]
    fn ended(&mut self, order: OrderId, how: Ending) {
        self.kernel.ended(order, how);
    }
}

/// `None` if it was admitted.
#[cold]
fn codes(verdict: &Verdict) -> Option<Codes> {
    match verdict {
        Verdict::Admitted(_) => None,
        Verdict::Refused(refusals) => Some(refusals.iter().map(Refusal::code).collect()),
        // The account is armed, so only an entry that would wait for the open gets a ticket.
        Verdict::NeedsApproval(ticket) => {
            Some([Refusal::MarketClosed { contract: ticket.proposal.contract }.code()].into())
        }
    }
}
