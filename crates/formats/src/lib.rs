//! Reads bars and universe files as traders save them, and writes Checkrein's own.
//!
//! 1. A file's kind is told from its bytes, never from its name.
//! 2. Nothing is guessed silently. What was changed or assumed is in [`Import::notes`], and what
//!    cannot be told is an [`Error`] that names the option to give.
//! 3. A bad row is an error that names its line.
//! 4. Input past [`limits`] is refused.

mod audit;
mod draft;
mod error;
mod folder;
pub mod frame;
pub mod limits;
mod options;
mod read;
mod roll;
mod settle;
mod tape;
mod universe;
mod write;

use std::path::Path;

use checkrein_market::{Bars, Instrument};

pub use audit::Audit;
pub use error::{Error, Place};
pub use folder::{BarsFile, Folder};
pub use options::{DateOrder, Options, Stamp, Zone};
pub use roll::Roll;
pub use tape::Tape;
pub use universe::{parse_universe, read_universe};
pub use write::{Fields, append_csv, write_csv, write_json, write_parquet};

/// The bars of a file, of which there is at least one.
#[derive(Debug, Clone)]
pub struct Import {
    pub bars: Bars,
    /// What was changed or assumed, a sentence each. Show them to whoever gave the file.
    pub notes: Vec<String>,
    /// The `contractId` that a JSON file declares.
    pub contract_id: Option<String>,
    format: String,
    instrument: Option<Instrument>,
}

impl Import {
    /// Looks through the bars for gaps, rolls and oddities, which reading does not.
    pub fn audit(&self) -> Audit {
        Audit::of(self)
    }
}

/// Reads a file of the owner's, of any kind.
pub fn read(path: impl AsRef<Path>, options: &Options) -> Result<Import, Error> {
    settle::settle(read::file(path.as_ref(), options)?, options)
}

/// [`read()`], for a file that is already in memory.
pub fn read_bytes(bytes: &[u8], options: &Options) -> Result<Import, Error> {
    settle::settle(read::bytes(bytes, options)?, options)
}

/// Reads the JSON or CSV file that a tool was given. Its times are open times, in UTC unless they
/// say otherwise, and a row without prices is an error.
pub fn read_tool_bars(bytes: &[u8]) -> Result<Import, Error> {
    let options = Options { zone: Some(Zone::UTC), stamp: Some(Stamp::Open), ..Options::default() };
    let draft = read::text(bytes, &options)?;
    if let Some(&place) = draft.priceless.first() {
        return Err(Error::at(place, "it has no prices; remove it, or fetch the bars again"));
    }
    settle::settle(draft, &options)
}
