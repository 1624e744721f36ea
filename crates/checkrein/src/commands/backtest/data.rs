//! Which bars files a backtest reads, and whose bars each holds.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use checkrein_formats::{BarsFile, Folder};
use checkrein_lab::Input;
use checkrein_market::{Catalog, Symbol};
use checkrein_signals::Strategy;
use checkrein_tools::{Failure, fail};

use crate::{
    commands::bars::{Reading, SymbolFile, symbol},
    place::Place,
};

#[derive(Debug, clap::Args)]
#[group(id = "bars")]
pub(super) struct Args {
    /// A bars file, SYMBOL=FILE, or a folder of files named like AAPL.csv. It can be repeated
    /// [default: the history that `bars sync` keeps]
    #[arg(long, value_name = "FILE")]
    data: Vec<PathBuf>,
    /// The symbol of each plain FILE, in order. Of other bars, only those named here are traded
    #[arg(long = "symbol", value_name = "SYMBOL", value_delimiter = ',', value_parser = symbol)]
    symbols: Vec<Symbol>,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Debug)]
pub(super) struct File {
    pub(super) symbol: Symbol,
    pub(super) path: PathBuf,
    pub(super) traded: bool,
}

impl Args {
    /// Those that are traded, and those that `strategies` read.
    pub(super) fn files(
        &self,
        strategies: &[Strategy],
        place: &Place,
    ) -> Result<Vec<File>, Failure> {
        let (mut found, mut unclaimed) = (Vec::new(), self.symbols.iter());
        if self.data.is_empty() {
            found = synced(strategies, place)?;
        }
        for path in &self.data {
            let labelled = path.to_str().filter(|_| !path.exists()).map(str::parse);
            if let Some(Ok(SymbolFile { symbol, file })) = labelled {
                found.push((symbol, file));
            } else if fs::metadata(path).map_err(Failure::about(path.display()))?.is_dir() {
                found.extend(folder(path)?);
            } else if let Some(&symbol) = unclaimed.next() {
                found.push((symbol, path.clone()));
            } else {
                fail!("say whose bars {} holds, as in --symbol MNQ", path.display());
            }
        }
        if let Some(symbol) = self.symbols.iter().find(|&&one| found.iter().all(|f| f.0 != one)) {
            fail!("there are no bars for {symbol}; add --data {symbol}=FILE");
        }
        let file = |(symbol, path)| {
            let traded = self.symbols.is_empty() || self.symbols.contains(&symbol);
            let is_read = strategies.iter().any(|one| one.other_symbols().contains(&symbol));
            (traded || is_read).then_some(File { symbol, path, traded })
        };
        Ok(found.into_iter().filter_map(file).collect())
    }

    pub(super) fn read(&self, files: &[File], catalog: &Catalog) -> Result<Vec<Input>, Failure> {
        let read = |&File { symbol, ref path, traded }: &File| {
            let import = self.reading.read(path, Some(symbol.to_string()), catalog)?;
            let (instrument, source) = (catalog.get(symbol), path.display().to_string());
            Ok(Input { instrument, bars: import.bars, source, notes: import.notes, traded })
        };
        files.iter().map(read).collect()
    }
}

/// The real home's bars of what `strategies` cover or read: for each symbol, the longest that theirs
/// can be made from.
fn synced(strategies: &[Strategy], place: &Place) -> Result<Vec<(Symbol, PathBuf)>, Failure> {
    let mut found = BTreeMap::new();
    let mut context = place.owners_context()?;
    if let (Ok(home), Ok((file, _))) =
        (context.home(), context.harness().and_then(|it| Ok(it.mandate()?)))
    {
        for BarsFile { symbol, timeframe, path } in
            Folder::list(&home.bars()).unwrap_or_default().files
        {
            let is_wanted = |one: &Strategy| {
                one.covers(&file.catalog.get(symbol)) || one.other_symbols().contains(&symbol)
            };
            let fits =
                |one: &Strategy| timeframe.is_some_and(|stored| stored.divides(one.timeframe));
            if strategies.iter().any(is_wanted) && strategies.iter().all(fits) {
                found.insert(symbol, path);
            }
        }
    }
    if found.is_empty() {
        fail!(
            "give bars with --data FILE, or fetch those that the strategy needs with `checkrein bars sync`"
        );
    }
    Ok(found.into_iter().collect())
}

fn folder(path: &Path) -> Result<Vec<(Symbol, PathBuf)>, Failure> {
    let Folder { files, unnamed, .. } =
        Folder::list(path).map_err(Failure::about(path.display()))?;
    if let Some(file) = unnamed.first() {
        fail!("{} is not named for a symbol, as AAPL.csv is; rename or move it", file.display());
    }
    if files.is_empty() {
        fail!("{} has no bars files, such as AAPL.csv", path.display());
    }
    Ok(files.into_iter().map(|file| (file.symbol, file.path)).collect())
}
