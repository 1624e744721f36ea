//! A dataset: a manifest for git, and rows in a Parquet file that is named by its hash.

use std::path::Path;

use checkrein_formats::frame::{self, Column, Frame, Value};
use checkrein_market::Time;
use checkrein_store::{Digest, FileError};
use serde::{Deserialize, Serialize};

use super::{Detail, Heading, Id, Kind, Record, Saved, Trail, files::PAYLOADS, verify::Basis};
use crate::{Error, invalid, one_line};

/// A column with one of these in its name may hold whole numbers that identify the owner.
const IDENTIFIERS: [&str; 6] = ["account", "acct", "card", "konto", "phone", "ssn"];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dataset {
    pub origin: String,
    /// Its author's word for when the data was public.
    pub published: Option<Time>,
    pub licence: Option<String>,
    pub rows: usize,
    pub columns: Vec<Profile>,
    /// Of the names, types and values, whatever wrote the file.
    pub content: Digest,
    /// Of the Parquet file.
    pub payload: Digest,
    /// What was changed or assumed in reading it.
    pub notes: Vec<String>,
}

/// A column in brief. It quotes no text, since the manifest is for git and the rows are not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: frame::Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    pub nulls: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean: Option<f64>,
}

impl Profile {
    fn of(Column { name, kind, values }: &Column, unit: Option<&String>) -> Self {
        let is_identifier = *kind == frame::Kind::Integer
            && IDENTIFIERS.iter().any(|word| name.to_lowercase().contains(word));
        let known = || values.iter().filter(|value| **value != Value::Null);
        let ordered = || known().filter(|_| *kind != frame::Kind::Text && !is_identifier);
        let count = known().count();
        let shares = ordered().filter_map(Value::number).map(|number| number / count as f64);
        Self {
            name: name.clone(),
            kind: *kind,
            unit: unit.cloned(),
            nulls: values.len() - count,
            min: ordered().reduce(|a, b| if b < a { b } else { a }).map(Value::to_string),
            max: ordered().reduce(|a, b| if b > a { b } else { a }).map(Value::to_string),
            mean: shares.reduce(|sum, share| sum + share).filter(|mean| mean.is_finite()),
        }
    }
}

impl Dataset {
    /// Its Parquet file, from the top of the desk.
    pub fn path(&self) -> String {
        PAYLOADS.path(self.payload)
    }

    pub(super) fn parquet(&self, desk: &Path) -> Result<Vec<u8>, Error> {
        let hint = |why| Error::Invalid(format!("{why}; save the same data again to restore it"));
        PAYLOADS.get(desk, self.payload).map_err(hint)
    }
}

#[derive(Debug, Clone)]
pub struct NewDataset {
    pub heading: Heading,
    pub frame: Frame,
    pub origin: String,
    pub published: Option<Time>,
    /// When its last bar closed, if it is made of the home's own bars.
    pub closed: Option<Time>,
    pub licence: Option<String>,
    /// The snapshots that it was taken from.
    pub sources: Vec<Id>,
}

pub(super) fn content_of(frame: &Frame) -> Digest {
    Digest::of_json(&frame.columns().iter().map(Digest::of_json).collect::<Vec<_>>())
}

impl Trail {
    pub fn save_dataset(&self, new: NewDataset) -> Result<Saved, Error> {
        let new = NewDataset { frame: new.frame.oldest_first(), ..new };
        if let Some(other) = new.sources.iter().find(|id| !id.kind().is_evidence()) {
            return invalid(format!("{other} is not evidence; give the ids of sources"));
        }
        let basis = self.basis(new.sources.iter().copied())?;
        let known = self.past("published", new.closed.or(new.published).unwrap_or(self.now))?;
        basis.known_by(known)?;
        new.published.map_or(Ok(()), |published| check_rows_precede(&new.frame, published))?;
        let content = (content_of(&new.frame), &new.frame.units);
        let identity = (content, &new.origin, new.published, &new.licence, basis.links());
        let id = self.id(Kind::Dataset, &identity);
        self.store_dataset(id, new, known, &basis)
    }

    pub(super) fn store_dataset(
        &self,
        id: Id,
        new: NewDataset,
        known: Time,
        basis: &Basis,
    ) -> Result<Saved, Error> {
        // Rows that the owner has withdrawn must not come back as a side effect.
        if self.find(id).exists() {
            self.require(id)?;
        }
        let NewDataset { heading, frame, origin, published, licence, .. } = new;
        let parquet = frame.to_parquet().map_err(FileError::at(&self.desk))?;
        let profile = |column: &Column| Profile::of(column, frame.units.get(&column.name));
        let dataset = Dataset {
            origin: one_line(&origin),
            published,
            licence,
            rows: frame.rows(),
            columns: frame.columns().iter().map(profile).collect(),
            content: content_of(&frame),
            payload: PAYLOADS.put(&self.desk, &parquet)?,
            notes: frame.notes,
        };
        let draft = self.draft(id, heading, Detail::Dataset(dataset));
        self.save(Record { known, inputs: basis.links(), ..draft })
    }

    /// The manifest of a dataset that verifies and has not been withdrawn.
    fn manifest(&self, id: Id) -> Result<Dataset, Error> {
        match self.require_a(Kind::Dataset, id)?.detail {
            Detail::Dataset(dataset) => Ok(dataset),
            _ => invalid(format!("{id} is not a dataset")),
        }
    }

    pub fn rows(&self, id: Id) -> Result<Frame, Error> {
        let parquet = self.manifest(id)?.parquet(&self.desk)?;
        Frame::read(&parquet, &frame::Options::default())
            .or_else(|why| invalid(format!("{id}: {why}")))
    }

    /// Whether its Parquet file is there, and is the one that the manifest names.
    pub fn check_rows(&self, dataset: &Dataset) -> Result<(), Error> {
        dataset.parquet(&self.desk).map(drop)
    }

    /// Deletes its rows, unless another dataset has the same. Returns that other.
    pub fn withdraw(&self, id: Id, reason: &str) -> Result<Option<Id>, Error> {
        let found = self.find(id);
        let Some(Record { detail: Detail::Dataset(dataset), title, symbol, .. }) = found.sound()
        else {
            self.manifest(id)?;
            return invalid(found.complaint());
        };
        let heading = Heading { title: title.clone(), summary: reason.into(), symbol: *symbol };
        let draft = self.draft(id.companion(Kind::Withdrawal), heading, Detail::Withdrawal);
        self.save(Record { body: format!("Withdraws {id}."), ..draft })?;
        let shares = |&other: &Id| {
            let found = self.find_at_any_time(other);
            found.standing == super::Standing::Verified
                && matches!(&found.record, Some(Record { detail: Detail::Dataset(theirs), .. }) if theirs.payload == dataset.payload)
        };
        let sharer = self.ids(Kind::Dataset)?.into_iter().find(shares);
        if sharer.is_none() {
            PAYLOADS.remove(&self.desk, dataset.payload)?;
        }
        Ok(sharer)
    }
}

/// Its first column of times is taken to say when each row happened.
fn check_rows_precede(frame: &Frame, published: Time) -> Result<(), Error> {
    let latest = |column: &Column| column.values.iter().filter_map(Value::time).max();
    match frame.columns().iter().find_map(|column| Some((&column.name, latest(column)?))) {
        Some((name, latest)) if latest > published => invalid(format!(
            "{name} runs to {latest}, so the data cannot have been published at {published}; drop \
             the later rows, or leave published out"
        )),
        _ => Ok(()),
    }
}
