//! The flags with which any command takes the owner's bars files.

use std::{
    path::{Path, PathBuf},
    str::FromStr,
};

use checkrein_formats::{DateOrder, Import, Options, Stamp, Zone};
use checkrein_market::{Catalog, Symbol};
use checkrein_tools::{Failure, Seed};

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
