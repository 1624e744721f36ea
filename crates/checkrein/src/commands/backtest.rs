//! `checkrein backtest`. It needs no home or desk.

mod data;
mod output;
pub(super) mod rules;

use std::path::PathBuf;

use checkrein_lab::{Attempts, Axis, Backtest, Bound, Grid, Question, Shard, Spec, Sweep, Walk};
use checkrein_store::input;
use checkrein_tools::{Failure, Reports, Strategies};
use clap::builder::RangedU64ValueParser;
use indicatif::{ProgressBar, ProgressStyle};

use crate::place::Place;

const LARGEST_SHARD: usize = 512 << 20;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    data: data::Args,
    /// A strategy's name, or the path of its file or folder. Repeat it in order of preference
    #[arg(long = "strategy", required = true, value_name = "NAME_OR_PATH")]
    strategies: Vec<String>,
    #[command(flatten)]
    rules: rules::Args,
    /// The first day or time to trade. Earlier bars serve as history
    #[arg(long, value_name = "DATE")]
    start: Option<Bound>,
    /// The last day or time to trade
    #[arg(long, value_name = "DATE")]
    end: Option<Bound>,
    #[command(flatten)]
    output: output::Args,
    #[command(flatten)]
    search: Search,
    /// Attempt this prop firm's evaluation from each day, such as topstep-50k
    #[arg(long, value_name = "PROFILE", help_heading = "Prop evaluations")]
    prop: Option<String>,
    /// The trading days after which an attempt has timed out
    #[arg(
        long,
        value_name = "N",
        requires = "prop",
        default_value_t = Attempts::USUAL_DAYS as u16,
        value_parser = clap::value_parser!(u16).range(1..),
        help_heading = "Prop evaluations"
    )]
    prop_days: u16,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Sweeps")]
struct Search {
    /// Try each value of a parameter: fast=5,9,12 or slow=15..110:5. Repeat it for more
    #[arg(long, value_name = "NAME=VALUES")]
    grid: Vec<Axis>,
    /// Trade each stretch with the variant that was best before it, and report only those trades
    #[arg(long, requires = "grid")]
    walk_forward: bool,
    /// The trading days that a variant is chosen on [default: a third of them]
    #[arg(long, value_name = "N", requires = "walk_forward", value_parser = at_least(2))]
    train_days: Option<usize>,
    /// The trading days that it then trades [default: a quarter of --train-days]
    #[arg(long, value_name = "N", requires = "walk_forward", value_parser = at_least(1))]
    test_days: Option<usize>,
    /// How many other variants you have tried on these bars, for the verdict to allow for
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    tried: usize,
    /// Run only this part of the grid, such as 2/8, and print its results for --merge
    #[arg(long, value_name = "I/N", requires = "grid", conflicts_with_all = ["merge", "trades", "html"])]
    shard: Option<Shard>,
    /// Report on the results of every shard, in place of running the grid
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "grid")]
    merge: Vec<PathBuf>,
}

fn at_least(least: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(least..)
}

pub(crate) fn run(args: Args, place: &Place) -> Result<(), Failure> {
    let (grid, mut context) = (Grid::new(args.search.grid.clone())?, place.context(None)?);
    let library = context.strategies().library()?;
    let strategies = args.strategies.iter().map(|named| rules::strategy(&library, named));
    let strategies = strategies.collect::<Result<Vec<_>, _>>()?;
    let files = args.data.files(&strategies, place)?;
    let rules = args.rules.read(place, &files, &strategies)?;
    let (mandate, days) = (args.rules.account(&rules.file)?, args.prop_days.into());
    let attempts = args
        .prop
        .as_deref()
        .map(|name| rules.file.profile(name).map(|profile| Attempts { name, profile, days }));
    let attempts = attempts.transpose()?;
    let inputs = files.iter().map(|file| file.path.as_path()).chain(args.rules.path());
    args.output.check(inputs.chain(strategies.iter().map(|one| one.origin().as_ref())))?;
    let hashed = strategies.iter().map(|strategy| (strategy, Strategies::hash(strategy)));
    let spec = Spec {
        mandate_source: rules.source,
        identity: context.identify(mandate, &rules.file).hash,
        start: args.start,
        end: args.end,
        ..Spec::new(hashed.collect(), &library, mandate.clone())
    };
    let backtest = Backtest::new(args.data.read(&files, &rules.file.catalog)?, spec)?;
    let search = &args.search;
    let sweep = (!search.grid.is_empty()).then(|| search.sweep(&backtest, &grid)).transpose()?;
    if search.shard.is_some() {
        say!("{}", serde_json::to_string(&sweep)?);
        return Ok(());
    }
    let walk = Walk { train: search.train_days, test: search.test_days };
    let walk = search.walk_forward.then_some(walk);
    let question = Question { sweep: sweep.as_ref(), walk, attempts, earlier_trials: search.tried };
    let report = backtest.report(question)?;
    context.home().iter().for_each(|home| Reports::of(home).keep(&report));
    args.output.write(&report)
}

impl Search {
    fn sweep(&self, backtest: &Backtest, grid: &Grid) -> Result<Sweep, Failure> {
        if !self.merge.is_empty() {
            let read = |path: &PathBuf| {
                let bytes = input::read_given(path, LARGEST_SHARD)?;
                Ok((path.display().to_string(), bytes))
            };
            let files = self.merge.iter().map(read).collect::<Result<Vec<_>, Failure>>()?;
            return Ok(backtest.merge(grid, files)?);
        }
        let shard = self.shard.unwrap_or(Shard::WHOLE);
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} variants, {eta} left")?;
        let progress = ProgressBar::new(grid.share(shard).len() as u64).with_style(style);
        let sweep = backtest.sweep(grid, shard, || progress.inc(1));
        progress.finish_and_clear();
        Ok(sweep?)
    }
}
