//! Turns a broker's report into changes to the state. Pure, and safe to repeat.
//!
//! 1. Each fill is counted once, on the trading day when it happened.
//! 2. An order ends only when all its fills are counted, so nothing is ever sold twice.
//! 3. An order that the broker's records lack is given up only after two complete lists, each
//!    late enough to show it, and only while its position agrees.
//! 4. A list that may be older than one already read changes nothing.
//! 5. What is told of a stock that may have split is left to be reported again.

use checkrein_brokers::{Cursor, EndedOrder, Execution, Orders, Report};
use checkrein_kernel::{
    BrokerFacts, CLOSE_PAUSE, Change, Ending, Event, Expect, Listing, Mandate, Order, OrderId,
    OrderKind, State, apply, new_day,
};
use checkrein_market::{Price, Time};

use crate::{Books, Reported, splits::Doubt};

const MISSES_TO_SETTLE: u8 = 2;
/// Keeps a record small when a long history is read at once.
const CHANGES_PER_RECORD: usize = 200;

struct Reconciler<'a> {
    books: &'a Books,
    report: &'a Report,
    splits: &'a [Doubt],
    /// The state with the changes so far.
    state: State,
    now: Time,
    records: Vec<Reported>,
}

/// What to record, in order. Nothing, if the report tells nothing new.
pub(crate) fn reconcile(
    books: &Books,
    mandate: &Mandate,
    report: &Report,
    splits: &[Doubt],
    now: Time,
) -> Vec<Reported> {
    let mut reconciler =
        Reconciler { books, report, splits, state: books.state.clone(), now, records: Vec::new() };
    // Listings come first, so that a fill finds its order at the right size.
    for listing in report.orders.iter().flat_map(|orders| &orders.working) {
        reconciler.list(listing);
    }
    reconciler.fill(mandate);
    let whole = report.orders.as_ref().is_some_and(|orders| reconciler.end(orders));
    if let Some(last) = reconciler.records.last_mut().filter(|_| whole && splits.is_empty()) {
        // The fills before a cursor are forgotten, so going back would count them again.
        last.cursor = Some(match (books.cursor, report.cursor) {
            (Cursor::Time(old), Cursor::Time(new)) => Cursor::Time(old.max(new)),
            (_, new) => new,
        });
    }
    reconciler.records
}

/// Whether `listing` shows an exit smaller, or a stop moved, as the broker has agreed to. Such terms
/// are news at once. To wait would hold up a partial close with its stop already cut down.
fn has_tightened(order: &Order, listing: &Listing) -> bool {
    let has_moved = matches!(listing.kind, OrderKind::Stop(_)) && listing.kind != order.kind;
    !order.id.is_entry() && !order.is_unknown() && (listing.size < order.size || has_moved)
}

impl Reconciler<'_> {
    fn push(&mut self, change: Change, execution: Option<u64>) {
        apply(&mut self.state, &Event { at: self.now, change: change.clone() });
        if self.records.last().is_none_or(|last| last.changes.len() >= CHANGES_PER_RECORD) {
            self.records.push(Reported {
                changes: Vec::new(),
                executions: Vec::new(),
                cursor: None,
            });
        }
        if let Some(last) = self.records.last_mut() {
            last.changes.push(change);
            last.executions.extend(execution);
        }
    }

    fn is_frozen(&self, id: OrderId) -> bool {
        self.splits.iter().any(|split| self.state.order(id).is_some_and(|it| split.freezes(it)))
    }

    fn list(&mut self, listing: &Listing) {
        // A leg that the broker has yet to price keeps our estimate.
        let is_unpriced = listing.held && listing.kind.price() == Some(Price::ZERO);
        let estimate = self.state.order(listing.id).filter(|_| is_unpriced).map(|order| order.kind);
        let listing = &Listing { kind: estimate.unwrap_or(listing.kind), ..*listing };
        let is_finished = |id| self.books.finished.contains(&id);
        let is_news = match self.state.order(listing.id) {
            Some(order) => {
                let confirms =
                    order.pending.is_some_and(|pending| pending.expect.is_met_by(listing));
                // A leg only ever goes from waiting to alive, which tells which listing is the newer.
                let is_old = if listing.held == order.held {
                    self.may_predate(order) && !(confirms && has_tightened(order, listing))
                } else {
                    listing.held
                };
                !is_old
                    && (confirms
                        || (order.kind, order.size, order.held)
                            != (listing.kind, listing.size, listing.held))
            }
            None => {
                let stillborn = listing.held && listing.id.parent().is_some_and(is_finished);
                !is_finished(listing.id) && !stillborn
            }
        };
        if is_news && !self.is_frozen(listing.id) {
            self.push(Change::Listed(*listing), None);
        }
    }

    /// Whether this report may be older than the list from which `order` is known, or than two
    /// changes of which the second undoes the first.
    fn may_predate(&self, order: &Order) -> bool {
        let overtaking = order.pending.filter(|pending| {
            pending.overtakes && matches!(pending.expect, Expect::Amended { .. })
        });
        order.listed_at.max(overtaking.map(|pending| pending.since)) > Some(self.report.settled)
    }

    fn fill(&mut self, mandate: &Mandate) {
        let is_known = |execution: &Execution| {
            matches!(self.books.cursor, Cursor::Time(from) if execution.fill.at < from)
                || self.books.executions.iter().any(|&(_, known)| known == execution.id)
        };
        let mut new: Vec<_> =
            self.report.executions.iter().filter(|execution| !is_known(execution)).collect();
        new.retain(|execution| !self.splits.iter().any(|split| split.withholds(&execution.fill)));
        new.sort_by_key(|execution| (execution.fill.at, execution.id));
        new.dedup_by_key(|execution| execution.id);
        for execution in new {
            if let Some(day) = new_day(&self.state, mandate, execution.fill.at.min(self.now)) {
                self.push(day, None);
            }
            self.push(Change::Filled(execution.fill), Some(execution.id));
        }
    }

    /// Returns whether every ended order was taken in, so that none need be reported again.
    fn end(&mut self, orders: &Orders) -> bool {
        let mut whole = true;
        for ended in &orders.ended {
            let is_complete = |order: &Order| {
                order.filled >= ended.filled
                    || (self.position_agrees(order) && ended.at <= self.report.settled)
            };
            match self.state.order(ended.id).map(is_complete) {
                _ if self.is_frozen(ended.id) => {}
                Some(false) => whole = false,
                None if self.state.has_issued(ended.id) => {}
                Some(true) | None => self.end_one(ended),
            }
        }
        let unended = self
            .state
            .orders
            .iter()
            .filter(|order| orders.ended.iter().all(|ended| ended.id != order.id))
            .filter(|order| !self.is_frozen(order.id));
        let doubts: Vec<_> = unended.filter_map(|order| self.doubt(order, orders)).collect();
        doubts.into_iter().for_each(|change| self.push(change, None));
        whole
    }

    /// An exit that failed long ago pauses no close now. Without the ledger each turn hears of it
    /// afresh, and the pause would never end.
    fn end_one(&mut self, ended: &EndedOrder) {
        let contract = self.state.order(ended.id).map(|order| order.contract);
        let closing = |state: &State| state.position(contract?)?.closing;
        let before = closing(&self.state);
        self.push(Change::Ended { order: ended.id, how: ended.how }, None);
        if let Some((contract, earlier)) = contract.zip(before)
            && closing(&self.state) != before
            && ended.at + CLOSE_PAUSE <= self.now
        {
            self.push(Change::CloseResumed { contract, closing: earlier }, None);
        }
    }

    /// What to make of an order that the list does not show as it should.
    fn doubt(&self, order: &Order, orders: &Orders) -> Option<Change> {
        let is_listed = orders.working.iter().any(|listing| listing.id == order.id);
        let Some(pending) = order.pending else {
            return (!is_listed && !self.may_predate(order))
                .then_some(Change::Missed { order: order.id });
        };
        if pending.since > self.report.settled {
            None
        } else if pending.misses + 1 < MISSES_TO_SETTLE {
            Some(Change::Missed { order: order.id })
        } else if is_listed && pending.expect != Expect::Listed {
            Some(Change::Lapsed { order: order.id })
        } else {
            (self.position_agrees(order) && !is_listed)
                .then_some(Change::Ended { order: order.id, how: Ending::Absent })
        }
    }

    /// Only the order's own contract counts, so that a bad row for another holds up no exit.
    fn position_agrees(&self, order: &Order) -> bool {
        let broker = BrokerFacts { positions: self.report.positions.clone(), ..Default::default() };
        broker.size(order.contract) == Some(self.state.net_size(order.contract))
    }
}
