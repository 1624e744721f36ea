//! The agents' own notes, in a chained log. Nothing in it is taken for a fact about money.

use std::{fmt, ops::ControlFlow, time::Duration};

use checkrein_market::{Contract, Time};
use checkrein_store::{Fold, Home, Log, LogError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How far back a read looks, so that it costs the same on a long journal.
const SEARCHED: u64 = 5000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Plan,
    Entry,
    Exit,
    Review,
    Lesson,
    Note,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Note {
    pub ts: Time,
    pub kind: Kind,
    pub text: String,
    pub account_id: Option<u64>,
    pub contract_id: Option<Contract>,
    pub order_id: Option<u64>,
    pub tags: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Nothing;

impl Fold for Nothing {
    type Record = Note;
    const VERSION: u32 = 1;

    fn apply(&mut self, _: &Note) {}
}

#[derive(Debug)]
pub struct Journal(Log<Nothing>);

impl Journal {
    pub fn of(home: &Home) -> Self {
        Self(Log::new(home.disk().clone(), home.path().join("journal.jsonl")))
    }

    pub(crate) fn add(&mut self, note: &Note) -> Result<(), LogError> {
        let _lock = self.0.lock(Duration::from_secs(5))?;
        self.0.refresh()?;
        self.0.push(note);
        self.0.commit()
    }

    /// The latest notes, oldest first.
    pub fn recent(&self) -> Result<Vec<Note>, LogError> {
        let mut notes = Vec::new();
        self.0.read_from(self.0.before_last(SEARCHED)?, |line| {
            notes.push(line.record()?);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(notes)
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.ts)?;
        self.kind.serialize(&mut *f)?;
        self.contract_id.iter().try_for_each(|contract| write!(f, " {contract}"))?;
        self.tags.iter().try_for_each(|tag| write!(f, " #{}", crate::show::inert(tag)))?;
        write!(f, ": {}", crate::show::inert(&self.text))
    }
}
