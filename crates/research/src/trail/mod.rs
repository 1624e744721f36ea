//! The research trail: runs, evidence, artifacts and decisions, as one kind of record.
//!
//! 1. A record is a Markdown file that is written once. A change is a new version beside it.
//! 2. Its receipt is signed with a key in the home and covers no path, so a desk can be moved.
//! 3. It names each input by hash, and is saved only if all that it rests on still verifies.
//! 4. Nothing that was recorded after the home's clock is shown, so a replay sees no future.
//! 5. A file that does not verify is flagged, and harms only the records that rest on it.

mod artifact;
mod brain;
mod calc;
mod dataset;
mod decision;
mod figures;
mod files;
mod id;
mod index;
mod keys;
mod numbers;
mod record;
mod run;
mod source;
mod verify;

use std::path::{Path, PathBuf};

use checkrein_market::{Symbol, Time};
use checkrein_store::{Digest, Home, Realm};
use serde::Serialize;

use self::keys::Keys;
pub use self::{
    artifact::{Artifact, Confidence, Handoff, NewArtifact, Purpose, Readiness},
    brain::{Brain, BrainAction, BrainChange},
    calc::{
        Calculation, Computed, Input, Metric, NewCalculation, Origin, Python, Read, Rerun, Script,
        try_out,
    },
    dataset::{Dataset, NewDataset, Profile},
    decision::{Judgment, Lesson, NewJudgment, Postmortem, Process, ProcessReview, Stage},
    figures::{Figure, Figures},
    files::Given,
    id::{Id, Kind},
    index::Query,
    record::{Detail, Link, Record},
    run::{NewRun, Run, Sealed},
    source::{NewSource, Source},
    verify::{Found, Lineage, Standing},
};
use crate::{
    Error,
    folder::{Folder, lock},
    invalid, one_line,
};

/// Where the records are, in a desk.
pub const FOLDER: &str = "research/trail";
/// The author of what is saved from a terminal.
pub const OWNER: &str = "owner";
const LARGEST_RECORD: usize = 2 << 20;

/// A desk's trail, as one author sees it at one time.
#[derive(Debug)]
pub struct Trail {
    desk: PathBuf,
    home: Home,
    now: Time,
    author: String,
    keys: Keys,
}

/// What a card shows of any record.
#[derive(Debug, Clone, Default)]
pub struct Heading {
    pub title: String,
    pub summary: String,
    pub symbol: Option<Symbol>,
}

impl Heading {
    pub fn titled(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }
}

#[derive(Debug, Clone)]
pub struct Saved {
    pub record: Record,
    /// `false` if the same thing had been saved before.
    pub is_new: bool,
}

impl Trail {
    /// Touches no file. `author` is a role that the caller has established, or [`OWNER`].
    pub fn new(desk: &Path, home: Home, now: Time, author: &str) -> Self {
        Self { desk: desk.to_owned(), keys: Keys::of(&home), home, now, author: author.into() }
    }

    /// The same `identity` gives the same id, within one home.
    fn id(&self, kind: Kind, identity: &impl Serialize) -> Id {
        Id::new(kind, Digest::of_json(&(self.home.id(), identity)))
    }

    /// A record of this moment, with no body and no inputs.
    fn draft(&self, id: Id, heading: Heading, detail: Detail) -> Record {
        Record {
            format: record::FORMAT,
            id,
            title: one_line(&heading.title),
            summary: one_line(&heading.summary),
            symbol: heading.symbol,
            run: None,
            author: self.author.clone(),
            recorded: self.now,
            known: self.now,
            home: self.home.id().into(),
            simulated: self.home.realm() == Realm::Simulated,
            inputs: Vec::new(),
            detail,
            body: String::new(),
            hash: Digest::ZERO,
        }
    }

    /// Signs and writes `record`, unless one with its id is there already.
    fn save(&self, mut record: Record) -> Result<Saved, Error> {
        if record.title.is_empty() {
            return invalid("the title must not be blank");
        }
        let signed = record.seal();
        if signed.len() > LARGEST_RECORD - 1024 {
            return invalid(format!("a record holds {} MB; split it", LARGEST_RECORD >> 20));
        }
        let _lock = lock(&self.desk)?;
        let (folder, file) = (Folder::make_at(&self.desk, &record.id.folder())?, record.id.file());
        if folder.stamp(&file) != 0 {
            return Ok(Saved { record: self.require(record.id)?, is_new: false });
        }
        let before = folder.stamp(".");
        folder.replace(&file, record::with_receipt(&self.keys.sign(&signed)?, &signed))?;
        self.note_in_index(&record, &folder, before);
        Ok(Saved { record, is_new: true })
    }

    /// For what may be written only once. `taken` says what to do instead.
    fn save_new(&self, record: Record, taken: &str) -> Result<Record, Error> {
        match self.save(record)? {
            Saved { record, is_new: true } => Ok(record),
            Saved { record, .. } => invalid(format!("{} exists; {taken}", record.id)),
        }
    }

    /// The last version of whatever `id` is a version of.
    pub fn latest(&self, id: Id) -> Id {
        let later = |id: &Id| Some(id.next()).filter(|&next| self.find(next).exists());
        std::iter::successors(Some(id), later).last().unwrap_or(id)
    }

    /// Refuses a time that the home's clock has not reached.
    fn past(&self, name: &str, time: Time) -> Result<Time, Error> {
        if time > self.now {
            let clock = match self.home.realm() {
                Realm::Real => "",
                Realm::Simulated => {
                    " on this home's simulated clock. For today's research the owner runs `checkrein init`, and then `checkrein attach --home main`"
                }
            };
            return invalid(format!(
                "{name} {time} is in the future; it is now {}{clock}",
                self.now
            ));
        }
        Ok(time)
    }
}
