//! What happened in an account over a period, as a view of its ledger.

use std::{
    collections::BTreeMap,
    ops::{ControlFlow, Range},
};

use checkrein_kernel::{Answer, Change, Fill, NewOrder, OptionTrade, OrderId, Request, Trade};
use checkrein_market::{Duration, StrategyName, Time};
use checkrein_store::{Digest, Head, Home, LogError};
use checkrein_trading::{Attributed, Books, Decision, Entry, Ledger, Record, Ruling};

/// A fill bears the broker's time, which may be later than that of the record that reports it.
const CLOCK_LEEWAY: Duration = Duration::hours(1);

#[derive(Debug, Default)]
pub struct History {
    pub fills: Vec<Fill>,
    /// Those that closed in the period, whenever they opened.
    pub trades: Vec<Attributed>,
    pub orders: BTreeMap<OrderId, Placed>,
    /// The agent's words for each entry.
    pub rationales: BTreeMap<OrderId, String>,
    /// Of the harness that admitted each order.
    pub identities: BTreeMap<OrderId, Digest>,
    /// By the entry that began each.
    options: BTreeMap<OrderId, OptionTrade>,
    /// As they stand at the end of the ledger.
    pub books: Books,
}

#[derive(Debug, Clone)]
pub struct Placed {
    pub at: Time,
    pub order: NewOrder,
    pub setup: Option<StrategyName>,
    pub filled: u32,
    pub status: String,
}

impl History {
    /// It starts from a milestone, so a recent period costs no more on a long ledger.
    pub fn read(home: &Home, account: &str, period: Range<Time>) -> Result<Self, LogError> {
        let ledger = Ledger::of(home, account);
        let (head, books) = milestone_before(&ledger, period.start);
        let mut history = Self { books, ..Self::default() };
        ledger.after(head, |_, record| {
            history.take(&record, &period);
            ControlFlow::Continue(())
        })?;
        Ok(history)
    }

    /// The underlying, exits and rolls of `trade`, if it is in options with exits on that.
    pub fn option_of(&self, trade: &Trade) -> Option<&OptionTrade> {
        self.options.get(&trade.order?)
    }

    fn take(&mut self, record: &Record, period: &Range<Time>) {
        let trades = &mut self.trades;
        self.books.fold(record, &mut |closed| {
            trades.extend(
                closed.trade.exit.filter(|(at, _)| period.contains(at)).map(|_| closed.clone()),
            );
        });
        let options = self.books.state.options.iter();
        self.options.extend(options.map(|option| (option.entry, option.clone())));
        match &record.event {
            Entry::Decision(decision) => self.take_decision(record, decision, period),
            Entry::Change(change) => self.take_change(change, period),
            Entry::Reported(reported) => {
                reported.changes.iter().for_each(|change| self.take_change(change, period))
            }
            _ => {}
        }
    }

    fn take_decision(&mut self, record: &Record, decision: &Decision, period: &Range<Time>) {
        let Ruling::Admitted(intent) = &decision.verdict else { return };
        let Request::Place(order) = intent.request else { return };
        let from_ticket = match decision.action {
            checkrein_kernel::Action::Redeem { ticket } => {
                self.books.ticket(ticket).map(|note| &note.rationale)
            }
            _ => None,
        };
        self.rationales.insert(order.id, from_ticket.unwrap_or(&decision.rationale).clone());
        self.identities.insert(order.id, record.identity);
        let (at, setup) = (record.at, intent.terms.and_then(|terms| terms.setup));
        for leg in order.listings(order.reference).filter(|_| period.contains(&at)) {
            let order = if leg.id == order.id {
                order
            } else {
                NewOrder {
                    id: leg.id,
                    side: leg.side,
                    kind: leg.kind,
                    bracket: Default::default(),
                    ..order
                }
            };
            self.orders
                .insert(leg.id, Placed { at, order, setup, filled: 0, status: "unknown".into() });
        }
    }

    fn take_change(&mut self, change: &Change, period: &Range<Time>) {
        match change {
            Change::Filled(fill) => {
                self.fills.extend(period.contains(&fill.at).then_some(*fill));
                if let Some(placed) = fill.order.and_then(|order| self.orders.get_mut(&order)) {
                    placed.filled += fill.size;
                    placed.status =
                        if placed.filled < placed.order.size { "working" } else { "filled" }.into();
                }
            }
            Change::Listed(listing) => {
                if let Some(placed) = self.orders.get_mut(&listing.id) {
                    (placed.order.kind, placed.order.size) = (listing.kind, listing.size);
                    placed.status = if listing.held { "waiting" } else { "working" }.into();
                }
            }
            Change::Ended { order, how } => self.set_status(*order, &how.to_string()),
            // The answer is about a change to the order if that is still there.
            Change::Answered { order, answer } if self.books.state.order(*order).is_none() => {
                match answer {
                    Answer::Rejected(_) => self.set_status(*order, "rejected"),
                    Answer::Unsent(_) => self.set_status(*order, "unsent"),
                    Answer::Accepted | Answer::Unknown(_) => {}
                }
            }
            _ => {}
        }
    }

    /// Legs that never came alive share their entry's end.
    fn set_status(&mut self, order: OrderId, status: &str) {
        let is_over = |id: OrderId, placed: &Placed| {
            id == order
                || (id.parent() == Some(order) && placed.filled == 0 && placed.status == "unknown")
        };
        for (_, placed) in self
            .orders
            .range_mut(order..=order.target_leg().max(order))
            .filter(|(id, placed)| is_over(**id, placed))
        {
            placed.status = status.into();
        }
    }
}

/// A milestone from before `time`, and from before the entry of every trade that was open then.
fn milestone_before(ledger: &Ledger, time: Time) -> (Head, Books) {
    let latest = ledger.log().milestone(|_, books| books.state.now + CLOCK_LEEWAY < time);
    let state = &latest.1.state;
    let held = state.positions.iter().filter_map(|position| position.trade.order);
    let working = state.orders.iter().map(|order| order.id);
    // Halfway through a roll nothing is held, and yet the trade goes on.
    let rolled = state.options.iter().map(|option| option.entry);
    let live: Vec<_> = held.chain(working).chain(rolled).collect();
    if live.is_empty() {
        return latest;
    }
    ledger.log().milestone(|head, books| {
        head.lines < latest.0.lines && !live.iter().any(|&order| books.state.has_issued(order))
    })
}
