//! What an account's ledger holds. These types are its format.

use std::ops::ControlFlow;

use checkrein_brokers::Cursor;
use checkrein_kernel::{
    Action, Change, Concern, Facts, Intent, MandateFile, Refusal, Ticket, Verdict,
};
use checkrein_market::{Time, display_as_stored};
use checkrein_store::{Digest, Fault, Head, Home, Line, Log, LogError, Verified, folders_in};
use serde::{Deserialize, Serialize};

use crate::{Agent, Books, Rules};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// Never earlier than the record before.
    pub at: Time,
    /// The hash of the [`Rules`] in force.
    pub identity: Digest,
    pub event: Entry,
}

impl Record {
    /// Not generic, so that the parser is compiled once, here, and for speed.
    #[inline(never)]
    pub fn of(line: Line<'_>) -> Result<Self, Fault> {
        line.record()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Rules(Box<Rules>),
    Decision(Box<Decision>),
    /// What the broker's records told us.
    Reported(Reported),
    Change(Change),
    /// All that the owner should know of, whenever that changes.
    Concerns(Vec<Concern>),
    Halted,
    Resumed,
    /// The end of the ledger was torn or damaged, and was moved to this file.
    SetAside {
        line: u64,
        bytes: u64,
        file: String,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    pub by: Actor,
    pub action: Action,
    /// The agent's own words. They are kept, and never acted on.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub rationale: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub artifact: Option<Box<Citation>>,
    /// Of the latest recorded scan, for attributing the trade.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub regime: Option<String>,
    #[serde(default, skip_serializing_if = "Agent::is_unknown")]
    pub agent: Agent,
    pub verdict: Ruling,
    /// All that the kernel was told.
    pub facts: Facts,
}

/// The exact research that an order was placed on. It is kept, and never acted on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Citation {
    pub id: String,
    pub hash: Digest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Actor {
    Agent,
    Owner,
    Duty,
}

display_as_stored!(Actor);

/// The record of a [`Verdict`], which unlike it grants nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Admitted(Intent),
    NeedsApproval(Ticket),
    Refused(Vec<Refusal>),
}

impl From<&Verdict> for Ruling {
    fn from(verdict: &Verdict) -> Self {
        match verdict {
            Verdict::Admitted(admitted) => Self::Admitted(*admitted.intent()),
            Verdict::NeedsApproval(ticket) => Self::NeedsApproval(**ticket),
            Verdict::Refused(refusals) => Self::Refused(refusals.clone()),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reported {
    pub changes: Vec<Change>,
    /// The broker's ids of the fills among them, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub executions: Vec<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cursor: Option<Cursor>,
}

/// Read-only access to a ledger. It takes no lock, and checks each line that it reads.
#[derive(Debug)]
pub struct Ledger(pub(crate) Log<Books>);

impl Ledger {
    pub fn of(home: &Home, account: &str) -> Self {
        Self(Log::new(home.disk().clone(), home.account(account).join("ledger.jsonl")))
    }

    /// The accounts that have a ledger, whether or not the mandate still lists them.
    pub fn names(home: &Home) -> Vec<String> {
        folders_in(&home.account(""))
    }

    /// The accounts with something open that `file` does not list, so that nothing would manage it.
    pub fn abandoned_by(home: &Home, file: &MandateFile) -> Vec<String> {
        let is_open = |name: &str| {
            let mut log = Self::of(home, name).0;
            log.salvage();
            !(log.state().state.positions.is_empty() && log.state().state.orders.is_empty())
        };
        Self::names(home)
            .into_iter()
            .filter(|name| !file.accounts.contains_key(name) && is_open(name))
            .collect()
    }

    pub fn log(&self) -> &Log<Books> {
        &self.0
    }

    /// Visits the records from `from` on, with their line numbers, until `visit` breaks off.
    pub fn since(
        &self,
        from: Time,
        visit: impl FnMut(u64, Record) -> ControlFlow<()>,
    ) -> Result<(), LogError> {
        self.after(self.last_before(from)?, visit)
    }

    fn last_before(&self, time: Time) -> Result<Head, LogError> {
        self.0.seek(|_, record| record.at < time)
    }

    /// Visits every record, and checks the ledger whole.
    pub fn replay(&self, visit: &mut dyn FnMut(Line<'_>, Record)) -> Result<Verified, LogError> {
        self.0.replay(visit)
    }

    /// Visits the last `count` records.
    pub fn tail(
        &self,
        count: u64,
        visit: impl FnMut(u64, Record) -> ControlFlow<()>,
    ) -> Result<(), LogError> {
        self.after(self.0.before_last(count)?, visit)
    }

    /// Visits the records that follow `head`.
    pub fn after(
        &self,
        head: Head,
        mut visit: impl FnMut(u64, Record) -> ControlFlow<()>,
    ) -> Result<(), LogError> {
        self.0.read_from(head, |line| Ok(visit(line.head.lines, Record::of(line)?))).map(drop)
    }
}
