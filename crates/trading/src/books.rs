//! The fold of a ledger: the kernel's state, and what the turn itself must remember.
//!
//! Every part is bounded, so a turn costs the same after a million records.

use std::{collections::VecDeque, fmt};

use checkrein_brokers::Cursor;
use checkrein_kernel::{
    Authority, Change, Concern, Ending, Event, OptionChange, OrderId, Refusal, State, Ticket,
    TicketEnding, TicketId, apply,
};
use checkrein_market::Time;
use checkrein_store::{Digest, Fold};
use serde::{Deserialize, Serialize};

use crate::{
    Attributed, Decision, Entry, Lessons, Record, Reported, Rules, Ruling, requests::Requests,
    splits::SplitNote,
};

const FINISHED_ORDERS: usize = 128;
const TICKET_NOTES: usize = 40;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Books {
    pub state: State,
    pub rules: Option<Rules>,
    pub identity: Digest,
    pub concerns: Vec<Concern>,
    pub lessons: Lessons,
    /// Those that wait, and the latest of those that do not.
    pub tickets: VecDeque<TicketNote>,
    pub(crate) halted: bool,
    pub(crate) requests: Requests,
    pub(crate) cursor: Cursor,
    /// Fills that the broker may report again.
    pub(crate) executions: Vec<(Time, u64)>,
    /// Orders that are known to be over, which a lagging list must not bring back.
    pub(crate) finished: VecDeque<OrderId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) splits: Vec<SplitNote>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TicketNote {
    pub ticket: Ticket,
    pub rationale: String,
    pub fate: TicketFate,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TicketFate {
    Waiting,
    Approved,
    Sent(OrderId),
    Refused(Vec<Refusal>),
    Ended(TicketEnding),
}

impl fmt::Display for TicketFate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Waiting => f.write_str("waiting for the owner"),
            Self::Approved => f.write_str("approved, and waiting for its market"),
            Self::Sent(order) => write!(f, "approved and sent as order {order}"),
            Self::Refused(refusals) => {
                f.write_str("approved, but refused by the gate")?;
                refusals
                    .iter()
                    .try_for_each(|refusal| write!(f, " [{}] {refusal}.", refusal.code()))
            }
            Self::Ended(how) => how.fmt(f),
        }
    }
}

impl Fold for Books {
    type Record = Record;
    const VERSION: u32 = checkrein_kernel::SEMANTICS.overall();
    const MILESTONE_EVERY: Option<u64> = Some(2048);

    fn apply(&mut self, record: &Record) {
        self.fold(record, &mut |_| {});
    }
}

impl Books {
    /// Applies `record`, and hands each trade that it closes to `closed`.
    pub fn fold(&mut self, record: &Record, closed: &mut impl FnMut(&Attributed)) {
        let at = record.at;
        self.state.now = self.state.now.max(at);
        match &record.event {
            Entry::Rules(rules) => {
                (self.rules, self.identity) = (Some((**rules).clone()), record.identity)
            }
            Entry::Decision(decision) => self.decide(at, decision),
            Entry::Reported(reported) => self.report(at, reported, closed),
            Entry::Change(change) => self.change(at, change.clone(), closed),
            Entry::Concerns(concerns) => self.concerns.clone_from(concerns),
            Entry::Halted => self.halted = true,
            Entry::Resumed => self.halted = false,
            Entry::SetAside { .. } => {}
        }
    }

    pub fn ticket(&self, id: TicketId) -> Option<&TicketNote> {
        self.tickets.iter().find(|note| note.ticket.id == id)
    }

    fn decide(&mut self, at: Time, decision: &Decision) {
        self.requests.remember(at, decision);
        match (&decision.verdict, decision.action) {
            (Ruling::Admitted(intent), _) => {
                let order = intent.request.order();
                if let Some(terms) = &intent.terms {
                    self.lessons.note_regime(order, decision.regime.as_deref(), &self.state);
                    if let Authority::Ticket(id) = terms.authority {
                        self.settle_ticket(id, TicketFate::Sent(order));
                    }
                }
                self.change(at, Change::Intended(*intent), &mut |_| {});
            }
            (Ruling::NeedsApproval(ticket), _) => {
                let is_over = |note: &TicketNote| self.state.ticket(note.ticket.id).is_none();
                let oldest = self
                    .tickets
                    .iter()
                    .position(is_over)
                    .filter(|_| self.tickets.len() >= TICKET_NOTES);
                oldest.map(|index| self.tickets.remove(index));
                let (rationale, fate) = (decision.rationale.clone(), TicketFate::Waiting);
                self.tickets.push_back(TicketNote { ticket: *ticket, rationale, fate });
                self.change(at, Change::Ticketed(Box::new(*ticket)), &mut |_| {});
            }
            // The gate runs once for an approval, so a refusal spends it.
            (Ruling::Refused(refusals), checkrein_kernel::Action::Redeem { ticket })
                if self.state.ticket(ticket).is_some() =>
            {
                self.change(
                    at,
                    Change::TicketEnded { ticket, how: TicketEnding::Refused },
                    &mut |_| {},
                );
                self.settle_ticket(ticket, TicketFate::Refused(refusals.clone()));
            }
            (Ruling::Refused(_), _) => {}
        }
    }

    fn report(&mut self, at: Time, reported: &Reported, closed: &mut impl FnMut(&Attributed)) {
        let fills = reported.changes.iter().filter_map(|change| match change {
            Change::Filled(fill) => Some(fill.at),
            _ => None,
        });
        self.executions.extend(fills.zip(reported.executions.iter().copied()));
        reported.changes.iter().for_each(|change| self.change(at, change.clone(), closed));
        if let Some(cursor) = reported.cursor {
            self.cursor = cursor;
            self.executions.retain(|&(at, _)| matches!(cursor, Cursor::Time(from) if at >= from));
        }
    }

    fn change(&mut self, at: Time, change: Change, closed: &mut impl FnMut(&Attributed)) {
        self.requests.learn(&change, &self.state);
        let finishing = match change {
            Change::Filled(fill) => fill.order,
            Change::Ended { order, how } => {
                (!matches!(how, Ending::Absent | Ending::Resolved)).then_some(order)
            }
            _ => None,
        };
        match change {
            Change::Approved { ticket } => self.settle_ticket(ticket, TicketFate::Approved),
            Change::TicketEnded { ticket, how } => {
                self.settle_ticket(ticket, TicketFate::Ended(how))
            }
            Change::Option(ref option) => {
                if let OptionChange::RollBegan { ticket: Some(ticket), .. } = **option {
                    self.settle_ticket(ticket, TicketFate::Ended(TicketEnding::Rolled));
                }
            }
            Change::Split { contract, new, old } => {
                let is_held = |note: &SplitNote| self.state.net_size(note.contract) != 0;
                self.splits.retain(|note| note.contract != contract && is_held(note));
                self.splits.push(SplitNote { contract, new, old, recorded: at });
            }
            _ => {}
        }
        let finishing = finishing.filter(|&order| self.state.order(order).is_some());
        if let Some(trade) = apply(&mut self.state, &Event { at, change }) {
            closed(self.lessons.learn(trade));
        }
        if let Some(order) = finishing.filter(|&order| self.state.order(order).is_none()) {
            self.finished.drain(..(self.finished.len() + 1).saturating_sub(FINISHED_ORDERS));
            self.finished.push_back(order);
        }
    }

    fn settle_ticket(&mut self, id: TicketId, fate: TicketFate) {
        if let Some(note) = self.tickets.iter_mut().find(|note| note.ticket.id == id) {
            note.fate = fate;
        }
    }
}
