//! What the harness must do without being asked.
//!
//! The caller does the first duty, learns what came of it, and asks again. Each duty is judged
//! from the state alone, so one that a crash interrupted is simply due once more.

mod deadlines;
mod options;
mod orders;
mod positions;
mod records;

use checkrein_market::Time;

pub use self::options::{roll_budget, rolls_due};
use crate::{Action, Change, Facts, Mandate, State, admit::Gate};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Duty {
    /// Goes straight into the ledger.
    Record(Change),
    /// Goes through the gate like any other action.
    Act(Action),
}

/// Records come alone, because they change what else is due.
pub fn duties(state: &State, facts: &Facts, mandate: &Mandate) -> Vec<Duty> {
    let gate = Gate { state, facts, mandate };
    if let Some(change) = gate.due_record() {
        return vec![Duty::Record(change)];
    }
    let mut due = Vec::new();
    for order in state.orders.iter().filter(|order| gate.must_cancel(order)) {
        due.push(Duty::Act(Action::Cancel { order: order.id }));
    }
    for position in &state.positions {
        gate.manage(position, &mut |action| due.push(Duty::Act(action)));
    }
    due.extend(state.lost_targets.iter().filter_map(|lost| gate.due_target(lost)).map(Duty::Act));
    due.extend(state.options.iter().filter_map(|option| gate.due_purchase(option)).map(Duty::Act));
    for ticket in state.tickets.iter().filter(|ticket| ticket.approved) {
        if facts.market(ticket.proposal.contract).is_some_and(|market| gate.takes_entries(market)) {
            due.push(Duty::Act(Action::Redeem { ticket: ticket.id }));
        }
    }
    due
}

/// The change that begins the trading day of `time`, unless that day has begun.
pub fn new_day(state: &State, mandate: &Mandate, time: Time) -> Option<Change> {
    let calendar = mandate.calendar.unwrap_or_default();
    state
        .day
        .is_over(time)
        .then(|| Change::DayBegan(calendar.whole_day(calendar.trading_day(time))))
}
