//! `checkrein screen` and `checkrein regime`. With `--data`, neither needs a home.

use std::path::{Path, PathBuf};

use checkrein_brokers::{Clock, SystemClock};
use checkrein_market::{Date, MarketRule};
use checkrein_store::Digest;
use checkrein_swing::state::Regime;
use checkrein_tools::{Context, Failure, SavedScreen, Screener, fail};

use crate::{
    commands::{backtest::rules, bars::Reading},
    place::Place,
};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A daily strategy's name, or the path of its file or folder
    #[arg(long, value_name = "NAME_OR_PATH")]
    strategy: String,
    #[command(flatten)]
    source: Source,
    /// Symbols, with any sectors, membership and earnings [default: universe.csv in the home or FOLDER]
    #[arg(long, value_name = "FILE")]
    universe: Option<PathBuf>,
    /// The most lines of each list. JSON has them all
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct RegimeArgs {
    #[command(flatten)]
    source: Source,
    /// Use this strategy's thresholds [default: the mandate's, or else the usual ones]
    #[arg(long, value_name = "NAME_OR_PATH")]
    strategy: Option<String>,
    /// How many days to show
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    days: u16,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Debug, clap::Args)]
struct Source {
    /// A folder of bars files named like AAPL.csv [default: the home's bars]
    #[arg(long, value_name = "FOLDER")]
    data: Option<PathBuf>,
    /// As it stood after this day's close [default: the last close, or FOLDER's latest bar]
    #[arg(long, value_name = "YYYY-MM-DD")]
    date: Option<Date>,
    #[command(flatten)]
    reading: Reading,
}

impl Source {
    fn open(&self, context: &mut Context, place: &Place) -> Result<Screener, Failure> {
        let screener = match &self.data {
            None => Screener::of_home(context).map_err(|why| match context.home() {
                Ok(_) => why,
                Err(_) => Failure(format!("{why}, or give a folder of daily bars as --data")),
            })?,
            Some(folder) => {
                // A home that was named lends its own instruments.
                let named =
                    place.home.as_ref().and_then(|_| context.harness().ok()?.mandate().ok());
                let catalog = named.map(|(file, _)| file.catalog.clone()).unwrap_or_default();
                Screener::of_folder(
                    folder,
                    self.reading.options(None, &catalog),
                    SystemClock.now(),
                )?
            }
        };
        match self.date {
            Some(day) => screener.on(day),
            None => Ok(screener),
        }
    }
}

pub(super) fn run(args: &Args, place: &Place) -> Result<(), Failure> {
    let mut context = super::context(place)?;
    let library = context.strategies().library()?;
    let strategy = rules::strategy(&library, &args.strategy)?;
    let mut screener = args.source.open(&mut context, place)?;
    if let Some(path) = &args.universe {
        screener.universe =
            checkrein_formats::read_universe(path).map_err(Failure::about(path.display()))?;
    }
    let mut screen = screener.screen(&strategy)?;
    if let (Ok(home), None) = (context.home(), args.source.date) {
        let file = library.get(&args.strategy).is_none().then(|| Path::new(&args.strategy));
        let paths = [args.source.data.as_deref(), args.universe.as_deref(), file];
        let paths = paths.map(|path| path.and_then(|path| path.canonicalize().ok()));
        let source = paths.iter().any(Option::is_some).then(|| Digest::of_json(&paths));
        if let Err(why) = SavedScreen::renew(&home, &strategy, source, &mut screen) {
            warn!("This screen could not be kept for the next diff: {why}");
        }
    }
    if args.json {
        say!("{}", serde_json::to_string(&screen)?);
    } else {
        say!("{}", screen.text(args.limit).to_string().trim_end());
    }
    if screen.is_blind() {
        let sync =
            if args.source.data.is_none() { "; `checkrein bars sync` gets bars" } else { "" };
        fail!("no symbol could be screened for {}{sync}", screen.day);
    }
    Ok(())
}

pub(super) fn regime(args: &RegimeArgs, place: &Place) -> Result<(), Failure> {
    let mut context = super::context(place)?;
    let mut screener = args.source.open(&mut context, place)?;
    if let Some(named) = &args.strategy {
        let strategy = rules::strategy(&*context.strategies().library()?, named)?;
        screener.market = strategy.market.unwrap_or_else(MarketRule::default);
    }
    let regime = Regime::read(&screener, args.days.into());
    if args.json {
        say!("{}", serde_json::to_string(&regime)?);
    } else {
        regime.history.iter().for_each(|read| say!("{} {read}", read.moved.day));
    }
    if regime.current.is_none() {
        fail!(
            "the regime is {regime}; `checkrein bars sync` gets bars, or give a folder of them as --data"
        );
    }
    Ok(())
}
