//! What came of a decision: approval, the broker's replies, fills, and the state that they left.

use std::ops::ControlFlow;

use checkrein_kernel::{
    Action, Change, Fill, OrderId, OrderView, Request, State, TicketId, Trade, Trip,
};
use checkrein_market::{Contract, Money, Price, Time};
use checkrein_trading::{Books, Decision, Entry, Record, Ruling};
use serde::Serialize;

use crate::show::{inert, story};

#[derive(Debug, Clone, Default, Serialize)]
pub struct Sequel {
    /// The life of its ticket, if it had one.
    pub approval: Vec<Step>,
    /// The broker's replies, and the later decisions about the same order or position.
    pub broker: Vec<Step>,
    pub fills: Vec<Fill>,
    /// The trade that it belongs to, once that has closed.
    pub trade: Option<Trade>,
    pub after: After,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Step {
    pub line: u64,
    pub at: Time,
    pub text: String,
}

/// The account after the last record that concerns the decision.
#[derive(Debug, Clone, Default, Serialize)]
pub struct After {
    pub line: u64,
    /// Whether the ledger ends with its ticket, order or position still open.
    pub is_open: bool,
    /// Each contract with its size, negative when short, and its average price.
    pub positions: Vec<(Contract, i64, Price)>,
    pub orders: Vec<OrderView>,
    pub realised_today: Money,
    pub tripped: Option<Trip>,
}

impl After {
    fn of(state: &State, line: u64) -> Self {
        let lots = state.trading_lots().map(|lot| (lot.contract, lot.size, lot.average_price()));
        Self {
            line,
            is_open: false,
            positions: lots.collect(),
            orders: state.orders.iter().map(OrderView::from).collect(),
            realised_today: state.day.realised,
            tripped: state.day.tripped,
        }
    }
}

/// What is still to be heard of.
#[derive(Debug, Default, Clone, Copy)]
enum Awaited {
    /// The decision itself, which is the first record that a follower takes.
    #[default]
    Decision,
    Nothing,
    Ticket(TicketId),
    /// The end of an order, of its legs, and of the position that it opens.
    Order(Contract),
    /// The effect of a change or a cancel.
    Change(OrderId),
    Close(Contract),
}

#[derive(Debug, Default)]
pub(super) struct Follower {
    awaited: Awaited,
    orders: Vec<OrderId>,
    has_entered: bool,
}

impl Follower {
    /// Folds `record` into `books`, and adds to `sequel` whatever in it follows from the decision.
    pub(super) fn take(
        &mut self,
        books: &mut Books,
        line: u64,
        record: &Record,
        sequel: &mut Sequel,
    ) -> ControlFlow<()> {
        let step = |text: String| Step { line, at: record.at, text: inert(&text) };
        let changes = match &record.event {
            Entry::Reported(reported) => reported.changes.as_slice(),
            Entry::Change(change) => std::slice::from_ref(change),
            _ => &[],
        };
        let mut is_related = false;
        if let Entry::Decision(decision) = &record.event {
            let steps = story::record(record).into_iter().map(step);
            is_related = true;
            let awaited = self.awaited;
            match awaited {
                Awaited::Decision => self.begin(&books.state, decision),
                Awaited::Ticket(ticket) if decision.action == (Action::Redeem { ticket }) => {
                    sequel.approval.extend(steps);
                    self.begin(&books.state, decision);
                }
                _ if self.adopts(&books.state, decision) => sequel.broker.extend(steps),
                _ => is_related = false,
            }
        }
        for change in changes {
            if !self.concerns(change) {
                continue;
            }
            is_related = true;
            match change {
                Change::Filled(fill) => {
                    self.has_entered |= fill.order.is_some_and(OrderId::is_entry);
                    sequel.fills.push(*fill);
                }
                Change::Approved { .. } | Change::TicketEnded { .. } => {
                    sequel.approval.push(step(story::change(change)));
                }
                _ => sequel.broker.push(step(story::change(change))),
            }
        }
        let contract = self.position();
        books.fold(record, &mut |closed| {
            let ours = Some(closed.trade).filter(|trade| Some(trade.contract) == contract);
            sequel.trade = sequel.trade.or(ours);
        });
        if is_related {
            sequel.after = After::of(&books.state, line);
        }
        // A position that opens later in the same contract is another's.
        self.has_entered &= sequel.trade.is_none();
        sequel.after.is_open = self.is_open(&books.state);
        if sequel.after.is_open { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    fn begin(&mut self, state: &State, decision: &Decision) {
        self.awaited = match &decision.verdict {
            Ruling::Refused(_) => Awaited::Nothing,
            Ruling::NeedsApproval(ticket) => Awaited::Ticket(ticket.id),
            Ruling::Admitted(intent) => {
                self.orders.push(intent.request.order());
                match (intent.request, contract_of(state, &intent.request)) {
                    (_, Some(contract)) if intent.closing.is_some() => Awaited::Close(contract),
                    (Request::Place(order), _) => Awaited::Order(order.contract),
                    (request, _) => Awaited::Change(request.order()),
                }
            }
        };
    }

    /// The contract in which a position is being followed.
    fn position(&self) -> Option<Contract> {
        match self.awaited {
            Awaited::Order(contract) if self.has_entered => Some(contract),
            Awaited::Close(contract) => Some(contract),
            _ => None,
        }
    }

    fn follows(&self, order: OrderId) -> bool {
        self.orders.iter().any(|&ours| ours == order || order.parent() == Some(ours))
    }

    /// Whether a later decision is about the same order or position. Its order is then followed too.
    fn adopts(&mut self, state: &State, decision: &Decision) -> bool {
        match (&decision.verdict, decision.action) {
            (_, Action::Modify { order, .. } | Action::Cancel { order }) if self.follows(order) => {
                true
            }
            (Ruling::Admitted(intent), _)
                if self.position().is_some()
                    && contract_of(state, &intent.request) == self.position() =>
            {
                self.orders.push(intent.request.order());
                true
            }
            _ => false,
        }
    }

    fn concerns(&self, change: &Change) -> bool {
        match *change {
            Change::Approved { ticket } | Change::TicketEnded { ticket, .. } => {
                matches!(self.awaited, Awaited::Ticket(ours) if ours == ticket)
            }
            Change::Answered { order, .. }
            | Change::Missed { order }
            | Change::Lapsed { order }
            | Change::Ended { order, .. } => self.follows(order),
            Change::Listed(listing) => self.follows(listing.id),
            Change::Filled(Fill { order, contract, .. }) => {
                order.is_some_and(|order| self.follows(order)) || Some(contract) == self.position()
            }
            _ => false,
        }
    }

    fn is_open(&self, state: &State) -> bool {
        match self.awaited {
            Awaited::Decision | Awaited::Nothing => false,
            Awaited::Ticket(ticket) => state.ticket(ticket).is_some(),
            Awaited::Order(contract) => {
                state.orders.iter().any(|order| self.follows(order.id))
                    || (self.has_entered && state.position(contract).is_some())
            }
            Awaited::Change(order) => {
                state.order(order).is_some_and(|order| order.pending.is_some())
            }
            Awaited::Close(contract) => {
                state.position(contract).is_some_and(|position| position.closing.is_some())
            }
        }
    }
}

fn contract_of(state: &State, request: &Request) -> Option<Contract> {
    match request {
        Request::Place(order) => Some(order.contract),
        other => state.order(other.order()).map(|order| order.contract),
    }
}
