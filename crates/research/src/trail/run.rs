//! A run: one question, with the strategy, Brain and Investor Context that it is asked under.

use checkrein_market::Time;
use checkrein_store::{Digest, FileError};
use serde::{Deserialize, Serialize};

use super::{
    Detail, Heading, Kind, Record, Trail,
    files::{PRIVATE, SEALED},
    record::fenced,
};
use crate::{
    Error, Name,
    folder::{Folder, decode},
};

const CONTEXT: &str = "investor-context.md";
const LARGEST_CONTEXT: usize = 64 << 10;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// Nothing known later may be cited in it. Without one, each artifact's own moment serves.
    pub cutoff: Option<Time>,
    pub strategy: Option<Sealed>,
    /// The Brain's record is the run's input.
    pub brain: Option<Sealed>,
    /// Only the hash is here. The text is in `research/private`.
    pub context: Option<Digest>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sealed {
    pub name: String,
    pub hash: Digest,
}

#[derive(Debug, Clone)]
pub struct NewRun {
    pub heading: Heading,
    pub cutoff: Option<Time>,
    /// With its text, which the run keeps.
    pub strategy: Option<(Sealed, String)>,
    pub brain: Option<Name>,
    /// Whether to use the Investor Context, if the desk has one.
    pub with_context: bool,
}

impl Trail {
    pub fn open_run(&self, new: NewRun) -> Result<Record, Error> {
        let cutoff = new.cutoff.map(|cutoff| self.past("the cutoff", cutoff)).transpose()?;
        let brain = new.brain.map(|name| self.active_brain(&name)).transpose()?;
        let private = Folder::at(&self.desk, PRIVATE)?.filter(|_| new.with_context);
        let context = private.map(|folder| folder.read(CONTEXT, LARGEST_CONTEXT)).transpose()?;
        let context = context.flatten().map(|text| SEALED.put(&self.desk, text.as_bytes()));
        let (strategy, text) = new.strategy.unzip();
        let run = Run {
            cutoff,
            strategy,
            brain: brain
                .as_ref()
                .map(|brain| Sealed { name: brain.title.clone(), hash: brain.hash }),
            context: context.transpose()?,
        };
        let id = self.id(Kind::Run, &Digest::random().map_err(FileError::at(&self.desk))?);
        let record = Record {
            known: cutoff.unwrap_or(self.now),
            inputs: brain.iter().map(Record::link).collect(),
            body: text
                .map(|text| format!("## Strategy\n\n{}", fenced("markdown", text.trim())))
                .unwrap_or_default(),
            ..self.draft(id, new.heading, Detail::Run(run))
        };
        self.save_new(record, "try again")
    }

    /// The Investor Context as it was when the run was opened.
    pub fn context_of(&self, run: &Run) -> Result<Option<String>, Error> {
        let text = |hash| {
            let path = SEALED.path(hash);
            Ok(decode(&SEALED.get(&self.desk, hash)?).map_err(FileError::at(path.as_ref()))?)
        };
        run.context.map(text).transpose()
    }
}
