//! `checkrein bars`, and the flags with which any command takes the owner's bars files.

mod sync;

use std::{
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    str::FromStr,
};

use checkrein_formats::{
    DateOrder, Fields, Import, Options, Stamp, Zone, write_csv, write_parquet,
};
use checkrein_market::{Bars, Catalog, Symbol};
use checkrein_tools::{Failure, Seed, fail};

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

// What a file may leave unsaid. A doc comment here would become the command's description.
#[derive(Debug, Clone, clap::Args)]
pub(crate) struct Reading {
    /// The zone of times that carry none, such as America/Chicago
    #[arg(long, allow_hyphen_values = true)]
    zone: Option<Zone>,
    /// Whether a bar's time is its open or its close
    #[arg(long, value_name = "open|close")]
    stamp: Option<Stamp>,
    /// How to read a date such as 01/02/03
    #[arg(long, value_name = "dmy|mdy|ymd")]
    date_order: Option<DateOrder>,
}

impl Reading {
    pub(crate) fn read(
        &self,
        file: &Path,
        symbol: Option<String>,
        catalog: &Catalog,
    ) -> Result<Import, Failure> {
        let options = self.options(symbol, catalog);
        checkrein_formats::read(file, &options).map_err(Failure::about(file.display()))
    }

    pub(crate) fn options(&self, symbol: Option<String>, catalog: &Catalog) -> Options {
        let Self { zone, stamp, date_order } = self.clone();
        Options { symbol, catalog: catalog.clone(), zone, stamp, date_order }
    }
}

#[derive(Debug, clap::Args)]
pub(crate) struct Seeds {
    /// Your own bars for a symbol, such as MNQ=nq.csv. It can be repeated
    #[arg(long = "bars", value_name = "SYMBOL=FILE")]
    files: Vec<SymbolFile>,
    #[command(flatten)]
    reading: Reading,
}

impl Seeds {
    pub(crate) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Reads each file, and says what was changed or assumed in it.
    pub(crate) fn read(&self, catalog: &Catalog) -> Result<Vec<Seed>, Failure> {
        let read = |SymbolFile { symbol, file }: &SymbolFile| {
            let import = self.reading.read(file, Some(symbol.to_string()), catalog)?;
            import.notes.iter().for_each(|note| warn!("{}: {note}", file.display()));
            if catalog.find(*symbol).is_none() {
                warn!(
                    "{symbol} is not a known future, so it trades as a US stock; a mandate's [instruments.{symbol}] changes that."
                );
            }
            Ok(Seed { symbol: *symbol, bars: import.bars })
        };
        self.files.iter().map(read).collect()
    }
}

#[derive(Debug, Clone)]
pub(crate) struct SymbolFile {
    pub(crate) symbol: Symbol,
    pub(crate) file: PathBuf,
}

impl FromStr for SymbolFile {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (symbol, file) =
            text.split_once('=').ok_or("give the symbol too, as in MNQ=bars.csv")?;
        // A shell leaves ~ alone after the equals sign.
        let in_home =
            file.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
        let symbol = self::symbol(symbol).map_err(|error| format!("{error}"))?;
        Ok(Self { symbol, file: in_home.unwrap_or_else(|| file.into()) })
    }
}

pub(crate) fn symbol(text: &str) -> Result<Symbol, checkrein_market::ParseError> {
    text.trim().to_uppercase().parse()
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

/// Writes one of the owner's files whole or not at all, with their usual permissions.
pub(crate) fn replace(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> Result<(), Failure> {
    let attempt = || {
        let folder = std::path::absolute(path)?.with_file_name("");
        let mut file = tempfile::Builder::new()
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666))
            .tempfile_in(folder)?;
        let mut buffered = BufWriter::new(file.as_file_mut());
        write(&mut buffered).and_then(|()| buffered.flush())?;
        drop(buffered);
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    attempt().map_err(Failure::about(path.display()))
}
