//! A calculation: a script that is kept, the exact inputs that it read, and what it found.
//!
//! Its id is a hash of the script, the inputs and the Python, so the same work is done once.

mod python;
mod stage;

use std::{collections::BTreeMap, path::Path, time::Duration};

use checkrein_formats::frame::Frame;
use checkrein_store::{Digest, FileError};
use serde::{Deserialize, Serialize};

pub use self::python::Python;
use self::stage::Staged;
use super::{
    Detail, Given, Heading, Id, Kind, NewDataset, Record, Saved, Trail,
    dataset::content_of,
    files::{SEALED, ignored_folder},
    record::{fenced, with_plain_line_ends},
    verify,
};
use crate::{Error, folder::lock, invalid};

const LARGEST_SCRIPT: usize = 100 << 10;
const MOST_INPUTS: usize = 32;
/// Agents cannot write here, so they cannot change what a script reads or returns.
const STAGES: &str = ".checkrein/calculating";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Calculation {
    /// What the script called each input.
    pub reads: Vec<Read>,
    /// Its version and platform, and those of the usual numerical libraries.
    pub python: String,
    /// Of the names and versions of every installed package.
    pub packages: Digest,
    pub metrics: Vec<Metric>,
    /// The dataset that holds the table which it made.
    pub table: Option<Id>,
    /// Of the metrics and the table.
    pub result: Digest,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Read {
    pub name: String,
    #[serde(flatten)]
    pub from: Origin,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Record(Id),
    /// Neither its name nor its contents are recorded.
    Private {
        hash: Digest,
        ending: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    pub name: String,
    pub value: f64,
    pub unit: String,
}

impl std::fmt::Display for Metric {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} = {}", self.name, super::numbers::spell(self.value, &self.unit))
    }
}

#[derive(Debug, Clone)]
pub enum Input {
    /// A dataset or a source.
    Record(Id),
    File(Given),
}

#[derive(Debug, Clone)]
pub struct Script {
    pub text: String,
    pub inputs: BTreeMap<String, Input>,
    pub time: Duration,
}

#[derive(Debug, Clone)]
pub struct NewCalculation {
    pub heading: Heading,
    pub script: Script,
}

#[derive(Debug, Clone)]
pub struct Computed {
    pub metrics: Vec<Metric>,
    pub table: Option<Frame>,
    /// It is never recorded, since it may quote private inputs.
    pub printed: String,
}

impl Computed {
    pub fn hash(&self) -> Digest {
        Digest::of_json(&(&self.metrics, self.table.as_ref().map(content_of)))
    }

    fn check_recordable(&self, is_private: bool) -> Result<(), Error> {
        match self.table {
            Some(_) if is_private => invalid(
                "a table's manifest is for git, so a script with private inputs returns only metrics",
            ),
            None if self.metrics.is_empty() => invalid(format!(
                "the script called neither metric(name, value) nor table(frame), so there is nothing \
                 to record. It printed: {:.2000}",
                self.printed
            )),
            _ => Ok(()),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Rerun {
    pub recorded: Calculation,
    pub computed: Computed,
    pub python: Python,
}

impl Script {
    /// The text as it is kept, hashed and run.
    fn checked(&self) -> Result<String, Error> {
        if self.text.trim().is_empty() || self.text.len() > LARGEST_SCRIPT {
            return invalid(format!("a script holds some code, up to {} KB", LARGEST_SCRIPT >> 10));
        }
        match self.inputs.keys().find(|name| !stage::is_name(name)) {
            Some(name) => {
                invalid(format!("{name:.60} cannot name an input; use letters, digits and _"))
            }
            None if self.inputs.len() > MOST_INPUTS => {
                invalid(format!("a script reads up to {MOST_INPUTS} inputs"))
            }
            None => Ok(with_plain_line_ends(self.text.trim_end())),
        }
    }
}

fn ending_of(file: &Given) -> String {
    let ending = Path::new(&file.name).extension().unwrap_or_default().to_string_lossy();
    ending.chars().filter(char::is_ascii_alphanumeric).take(10).collect::<String>().to_lowercase()
}

fn staged(desk: &Path, name: &str, record: &Record) -> Result<Staged, Error> {
    match &record.detail {
        Detail::Dataset(dataset) => Ok(Staged::new(name, "parquet", dataset.parquet(desk)?)),
        Detail::Source(_) => Ok(Staged::new(name, "txt", record.text().into())),
        _ => invalid(format!("a script reads datasets and sources, and {} is neither", record.id)),
    }
}

/// Computes in the same sandbox and records nothing. It needs nothing from `home`, which an agent's
/// shell cannot read, and so does not verify its inputs' receipts.
pub fn try_out(desk: Option<&Path>, home: &Path, script: &Script) -> Result<Computed, Error> {
    let stage = |(name, input): (&String, &Input)| match (input, desk) {
        (Input::File(file), _) => Ok(Staged::new(name, &ending_of(file), file.bytes.clone())),
        (Input::Record(id), Some(desk)) => match verify::read(desk, *id) {
            Ok((.., record)) => staged(desk, name, &record),
            Err(standing) => invalid(format!("{id} {standing}")),
        },
        (Input::Record(id), None) => invalid(format!("run this in the desk that has {id}")),
    };
    let text = script.checked()?;
    let files = script.inputs.iter().map(stage).collect::<Result<Vec<_>, _>>()?;
    Python::of(desk, home)?.compute(&std::env::temp_dir(), &text, &files, script.time)
}

impl Trail {
    /// Returns the record, and what the script printed if it had to be run.
    pub fn calculate(&self, new: NewCalculation) -> Result<(Saved, String), Error> {
        let NewCalculation { mut heading, script } = new;
        let text = script.checked()?;
        let python = Python::of(Some(&self.desk), self.home.path())?;
        let reads = script.inputs.iter().map(|(name, input)| self.seal_input(name, input));
        let reads = reads.collect::<Result<Vec<_>, _>>()?;
        let ids = reads
            .iter()
            .filter_map(|read| if let Origin::Record(id) = read.from { Some(id) } else { None });
        let basis = self.basis(ids)?;
        let id =
            self.id(Kind::Calc, &(&text, &reads, basis.links(), &python.version, python.packages));
        if let Some(record) = self.reusable(id)? {
            return Ok((Saved { record, is_new: false }, String::new()));
        }
        let computed = self.compute(&python, &text, &reads, script.time)?;
        let is_private = reads.iter().any(|read| matches!(read.from, Origin::Private { .. }));
        computed.check_recordable(is_private)?;
        // What a private file or the script alone says may have been learnt at any time until now.
        let known = basis.inputs.iter().map(|input| input.known).max().filter(|_| !is_private);
        let known = known.unwrap_or(self.now);
        let mut symbols = basis.inputs.iter().map(|input| input.symbol);
        let shared =
            symbols.next().flatten().filter(|&first| symbols.all(|one| one == Some(first)));
        heading.symbol = heading.symbol.or(shared);
        let calculation = Calculation {
            reads,
            python: python.version,
            packages: python.packages,
            result: computed.hash(),
            metrics: computed.metrics,
            table: computed.table.as_ref().map(|_| id.companion(Kind::Dataset)),
        };
        let draft = self.draft(id, heading, Detail::Calc(calculation.clone()));
        let body = fenced("python", &text);
        let saved = self.save(Record { known, inputs: basis.links(), body, ..draft })?;
        // Where it was there already, the table must be the one that it vouches for.
        if let Some(frame) =
            computed.table.filter(|_| saved.record.detail == Detail::Calc(calculation))
        {
            self.save_table(&saved.record, frame)?;
        }
        Ok((saved, computed.printed))
    }

    /// Runs a kept script again on the very inputs that it had.
    pub fn rerun(&self, id: Id, time: Duration) -> Result<Rerun, Error> {
        let record = self.require_a(Kind::Calc, id)?;
        let Detail::Calc(recorded) = record.detail.clone() else {
            return invalid(format!("{id} is not a calculation"));
        };
        let python = Python::of(Some(&self.desk), self.home.path())?;
        let computed = self.compute(&python, record.text(), &recorded.reads, time)?;
        Ok(Rerun { recorded, computed, python })
    }

    fn seal_input(&self, name: &str, input: &Input) -> Result<Read, Error> {
        let from = match input {
            Input::Record(id) => Origin::Record(*id),
            Input::File(file) => Origin::Private {
                hash: SEALED.put(&self.desk, &file.bytes)?,
                ending: ending_of(file),
            },
        };
        Ok(Read { name: name.into(), from })
    }

    /// One whose table has gone is run again, which restores the table.
    fn reusable(&self, id: Id) -> Result<Option<Record>, Error> {
        let record = self.find(id).exists().then(|| self.require(id)).transpose()?;
        let has_rows = |table| matches!(self.find(table).record, Some(Record { detail: Detail::Dataset(one), .. }) if self.check_rows(&one).is_ok());
        Ok(record.filter(
            |record| matches!(&record.detail, Detail::Calc(one) if one.table.is_none_or(has_rows)),
        ))
    }

    fn compute(
        &self,
        python: &Python,
        text: &str,
        reads: &[Read],
        time: Duration,
    ) -> Result<Computed, Error> {
        let stage = |Read { name, from }: &Read| match from {
            Origin::Record(id) => staged(&self.desk, name, &self.require(*id)?),
            Origin::Private { hash, ending } => {
                Ok(Staged::new(name, ending, SEALED.get(&self.desk, *hash)?))
            }
        };
        let files = reads.iter().map(stage).collect::<Result<Vec<_>, _>>()?;
        lock(&self.desk).and_then(|_lock| ignored_folder(&self.desk, STAGES))?;
        let stages = self.desk.join(STAGES);
        python.compute(&stages.canonicalize().map_err(FileError::at(&stages))?, text, &files, time)
    }

    fn save_table(&self, calculation: &Record, frame: Frame) -> Result<(), Error> {
        let Record { id, title, symbol, known, .. } = calculation;
        let new = NewDataset {
            heading: Heading { symbol: *symbol, ..Heading::titled(title) },
            frame,
            origin: id.to_string(),
            published: None,
            closed: None,
            licence: None,
            sources: Vec::new(),
        };
        self.store_dataset(id.companion(Kind::Dataset), new, *known, &self.basis([*id])?).map(drop)
    }
}
