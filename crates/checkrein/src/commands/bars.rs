//! `checkrein bars`.

mod flags;
mod sync;

use std::{
    io,
    path::{Path, PathBuf},
};

use checkrein_formats::{Fields, write_csv, write_parquet};
use checkrein_market::Bars;
use checkrein_tools::{Failure, fail};

pub(crate) use self::flags::{Reading, Seeds, SymbolFile, symbol};
use super::files::replace;
use crate::place::Place;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Read a bars file as any platform saved it, and print it clean. It needs no home
    Import {
        /// CSV, text, JSON, JSON Lines, Parquet or Excel, gzipped or not
        file: PathBuf,
        /// Picks among the file's symbols, and names the calendar that its times are checked against
        #[arg(long)]
        symbol: Option<String>,
        #[command(flatten)]
        reading: Reading,
        /// Write this .csv or .parquet file in place of printing
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// Keep order flow and other numeric columns
        #[arg(long)]
        fields: bool,
    },
    /// Bring the home's history of bars up to date from its brokers, adjusted for splits
    Sync(sync::Args),
}

pub(crate) fn run(command: Command, place: &Place) -> Result<(), Failure> {
    let (file, symbol, reading, out, fields) = match command {
        Command::Import { file, symbol, reading, out, fields } => {
            (file, symbol, reading, out, fields)
        }
        Command::Sync(args) => return sync::run(&args, place),
    };
    // A home is not needed, but one that was named lends its own instruments' calendars.
    let mandate = place
        .home
        .as_ref()
        .and_then(|_| place.owners_context().ok()?.harness().ok()?.mandate().ok());
    let catalog = mandate.map(|(file, _)| file.catalog.clone()).unwrap_or_default();
    let import = reading.read(&file, symbol, &catalog)?;
    warn!("{}", import.audit().to_string().trim_end());
    let fields = if fields { Fields::Keep } else { Fields::Omit };
    match out {
        Some(out)
            if out
                .canonicalize()
                .is_ok_and(|out| file.canonicalize().is_ok_and(|file| file == out)) =>
        {
            fail!("--out is the file being read; name another, so that the original is kept")
        }
        Some(out) => save(&out, &import.bars, fields),
        None => match write_csv(io::stdout().lock(), &import.bars, fields) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        },
    }
}

fn save(out: &Path, bars: &Bars, fields: Fields) -> Result<(), Failure> {
    match out.extension().map(|extension| extension.to_string_lossy().to_lowercase()).as_deref() {
        Some("csv") => replace(out, |file| write_csv(file, bars, fields))?,
        Some("parquet") => replace(out, |file| write_parquet(file, bars, fields))?,
        _ => fail!("--out must end in .csv or .parquet"),
    }
    warn!("Wrote {} bars to {}", bars.len(), out.display());
    Ok(())
}
