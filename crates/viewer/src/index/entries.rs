//! What the index keeps of a record: enough to filter and to mark a chart, and where the rest is.

use checkrein_market::{StrategyName, Symbol, Time};
use checkrein_store::Line;
use checkrein_tools::{Failure, fail};
use checkrein_trading::{Actor, Agent, Attributed, Decision, Entry, Ledger, Record};

use crate::Visit;

/// Where a record is in its ledger.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) line: u64,
    pub(crate) at: Time,
    offset: u64,
    len: usize,
}

impl Place {
    pub(super) fn of(line: &Line<'_>, at: Time) -> Self {
        let len = line.json.len();
        Self { line: line.head.lines, at, offset: line.head.offset - len as u64 - 1, len }
    }

    pub(crate) fn record(&self, visit: &Visit<'_>) -> Result<Record, Failure> {
        let ledger = Ledger::of(&visit.home, &visit.account.name);
        let bytes = visit.home.disk().read_at(ledger.log().path(), self.offset, self.len)?;
        serde_json::from_slice(&bytes)
            .map_err(Failure::about(format!("line {} of the ledger", self.line)))
    }

    pub(crate) fn decision(&self, visit: &Visit<'_>) -> Result<Box<Decision>, Failure> {
        match self.record(visit)?.event {
            Entry::Decision(decision) => Ok(decision),
            _ => fail!("line {} of the ledger is not a decision", self.line),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Admitted,
    Ticket,
    Refused,
}

#[derive(Debug, Clone)]
pub(crate) struct Decided {
    pub(crate) place: Place,
    pub(crate) by: Actor,
    pub(crate) outcome: Outcome,
    /// Whether it asked for a new order that opposed no position.
    pub(crate) is_entry: bool,
    /// `None` if it named an order or a ticket that did not exist.
    pub(crate) symbol: Option<Symbol>,
    pub(crate) setup: Option<StrategyName>,
    /// Of the checks that it failed.
    pub(crate) codes: Box<[&'static str]>,
}

#[derive(Debug, Clone)]
pub(crate) struct Closed {
    pub(crate) result: Attributed,
    /// The line of the decision that opened it. `None` if it was adopted.
    pub(crate) decision: Option<u64>,
}

/// A stretch of the ledger under one set of rules and one agent.
#[derive(Debug, Clone)]
pub(crate) struct Epoch {
    pub(crate) began: Place,
    pub(crate) rules: Place,
    pub(crate) agent: Agent,
}
