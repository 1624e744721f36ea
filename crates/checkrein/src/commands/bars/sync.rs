//! `checkrein bars sync`.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use checkrein_brokers::{SyncOptions, SyncReport};
use checkrein_market::{Date, Kind, MarketRule, Symbol, Time, Timeframe};
use checkrein_store::Realm;
use checkrein_tools::{Context, Failure, Screener, fail, show};
use serde_json::{Map, json};

use crate::place::Place;

/// Of a new file: four years of days, or what a scan of shorter bars reads.
const DAILY_BARS: usize = 1000;
const INTRADAY_BARS: usize = 5000;
const MOST_NAMES: usize = 20;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// By default the home's universe, and the symbol that the market's regime is read from
    #[arg(value_name = "SYMBOL", value_delimiter = ',', value_parser = super::symbol)]
    symbols: Vec<Symbol>,
    /// Also every symbol of this file
    #[arg(long, value_name = "FILE")]
    universe: Option<PathBuf>,
    /// Of the bars, such as 1m, 5m or 1d
    #[arg(long, default_value = "1d")]
    timeframe: Timeframe,
    /// Reach back to this day. A new file otherwise gets 1,000 daily or 5,000 shorter bars
    #[arg(long, value_name = "YYYY-MM-DD")]
    since: Option<Date>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    fn symbols(&self, context: &mut Context) -> Result<BTreeSet<Symbol>, Failure> {
        let mut symbols: BTreeSet<_> = self.symbols.iter().copied().collect();
        if let Some(path) = &self.universe {
            let universe = checkrein_formats::read_universe(path);
            symbols.extend(universe.map_err(Failure::about(path.display()))?.symbols());
        } else if symbols.is_empty() {
            let (file, _) = context.harness()?.mandate()?;
            symbols.extend(Screener::home_universe(context)?.symbols());
            if symbols.iter().any(|&symbol| file.catalog.get(symbol).kind == Kind::Stock) {
                let rules = file.accounts.values().filter_map(|it| it.discipline.market.clone());
                symbols.extend(rules.chain([MarketRule::default()]).map(|rule| rule.symbol));
            }
        }
        Ok(symbols)
    }
}

pub(crate) fn run(args: &Args, place: &Place) -> Result<(), Failure> {
    let mut context = place.owners_context()?;
    if context.home()?.realm() == Realm::Simulated {
        // The preset's own job asks for nothing in particular, and has nothing to do here.
        if args.symbols.is_empty() && args.universe.is_none() && !args.json {
            say!("A simulated home has all its bars already.");
            return Ok(());
        }
        fail!(
            "a simulated home has no broker to sync from; its bars come from `checkrein init --sim --bars`"
        );
    }
    let (symbols, now, timeframe) = (args.symbols(&mut context)?, context.now()?, args.timeframe);
    let since = args.since.map(Time::from_date);
    if since > Some(now) {
        fail!("--since is in the future");
    }
    let (file, _) = context.harness()?.mandate()?;
    let instruments: Vec<_> = symbols.into_iter().map(|symbol| file.catalog.get(symbol)).collect();
    let usual_bars = if timeframe.is_intraday() { INTRADAY_BARS } else { DAILY_BARS };
    let tapes = context.tapes()?;
    let report = tapes.sync(&instruments, SyncOptions { timeframe, since, usual_bars, now });
    let (synced, folder) = (report.values().flatten(), tapes.folder());
    let (done, added) = (synced.clone().count(), synced.map(|it| it.added).sum());
    if args.json {
        let row = |(symbol, outcome): (&Symbol, &Result<_, String>)| {
            (
                symbol.to_string(),
                outcome.as_ref().map_or_else(|why| json!({"error": why}), |it| json!(it)),
            )
        };
        let symbols: Map<_, _> = report.iter().map(row).collect();
        say!("{}", json!({"folder": folder, "timeframe": timeframe, "symbols": symbols}));
    } else {
        remarks(&report).iter().for_each(|line| say!("{line}"));
        let (added, done) =
            (show::count(added, &format!("{timeframe} bar")), show::count(done, "symbol"));
        say!("Added {added} for {done} in {}", folder.display());
    }
    // A universe always has a few stocks that are gone, so only a named one fails the run.
    let is_failure = |symbol| report.get(symbol).is_some_and(Result::is_err);
    if args.symbols.iter().any(is_failure) || done * 2 < report.len() {
        fail!("{} could not be synced", show::count(report.len() - done, "symbol"));
    }
    Ok(())
}

/// Symbols with the same thing to say of them share a line.
fn remarks(report: &SyncReport) -> Vec<String> {
    let mut lines = BTreeMap::<_, Vec<_>>::new();
    for (symbol, outcome) in report {
        let remark = match outcome.as_ref().map(|it| (it.adjusted_by, it.is_behind, it.last_bar)) {
            Err(why) => why.clone(),
            Ok((Some(factor), ..)) => {
                format!("split; the earlier prices were multiplied by {factor:.4}")
            }
            Ok((None, true, last)) => format!("the broker has no bar after {}", last.utc_date()),
            Ok((None, false, _)) => continue,
        };
        lines.entry(remark).or_default().push(symbol.as_str());
    }
    let line = |(remark, symbols): (String, Vec<&str>)| {
        let more = symbols
            .len()
            .checked_sub(MOST_NAMES)
            .filter(|&more| more > 0)
            .map(|more| format!("{more} more"));
        let named: Vec<_> = symbols.into_iter().take(MOST_NAMES).collect();
        format!("{}{}: {remark}", named.join(", "), show::optional(" and ", more))
    };
    lines.into_iter().map(line).collect()
}
