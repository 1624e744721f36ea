//! The main job in one command: a simulated home, and an agent that trades it to its last bar.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use checkrein_kernel::Preset;
use checkrein_market::{Catalog, Kind, Money, StrategyName, Symbol, Time, Timeframe};
use checkrein_signals::{Library, Scan};
use checkrein_store::{FileError, FileSystem, holds_files};
use checkrein_tools::{
    Context, Failure, History, Init, Market, Options, Performance, Seed, Strategies, Upcoming,
    autonomy::{self, Series},
    fail, upcoming,
};
use checkrein_trading::{AccountRef, Ledger};
use serde_json::Value;

use crate::{
    Fired, Proposal, Verdict,
    agent::{field, price, propose},
    follower::{Follower, Taken},
    runaway,
    standing::Standing,
};

const STRATEGIES: [&str; 3] = ["orb", "vwap_reclaim", "ema_cross"];
const ACCOUNT: u64 = 1;

#[derive(Debug)]
pub struct Demo {
    disk: Arc<FileSystem>,
    context: Context,
    pub home: PathBuf,
    pub desk: PathBuf,
    /// From the clock's start to the last bar's close.
    pub period: (Time, Time),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Reached(Time),
    Proposed(Proposal),
    /// A proposal of the kind that a runaway agent would make.
    Strayed(Proposal),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    pub performance: Performance,
    pub balance: Money,
    /// How many ledger lines were verified.
    pub records: u64,
}

impl Demo {
    /// Makes `folder/home` and `folder/desk`.
    pub fn prepare(folder: &Path, seeds: Vec<Seed>) -> Result<Self, Failure> {
        let symbols: Vec<_> = seeds.iter().map(|seed| seed.symbol).collect();
        let timeframe = timeframe(&seeds);
        let desk = folder.join("desk");
        if holds_files(&desk) {
            fail!("{} already holds files; name a new folder with --dir", desk.display());
        }
        let strategies = strategies(&seeds, &Catalog::default())?;
        let disk = Arc::new(FileSystem::with_checkpoints());
        let init = Init {
            mandate: mandate(&symbols, timeframe).into(),
            market: Some(Market { seeds, at: None }),
        };
        let home = init.create(disk.clone(), &folder.join("home"))?.path().to_owned();
        for (name, text) in strategies {
            let folder = desk.join("strategies").join(name);
            let written = fs::create_dir_all(&folder)
                .and_then(|()| fs::write(folder.join("STRATEGY.md"), text));
            written.map_err(FileError::at(&folder))?;
        }
        let desk = desk.canonicalize()?;
        let options = Options {
            disk: disk.clone(),
            home: home.clone(),
            desk: Some(desk.clone()),
            role: None,
            revive: None,
        };
        let mut context = Context::new(options);
        let period = (context.now()?, context.simulation()?.end(&Catalog::default())?);
        Ok(Self { disk, context, home, desk, period })
    }

    /// Trades to the last bar, telling `observe` of each step.
    pub fn run(&mut self, observe: &mut impl FnMut(Step)) -> Result<Report, Failure> {
        let context = &mut self.context;
        let (library, simulation) = (context.strategies().library()?, context.simulation()?);
        let strategies = STRATEGIES
            .iter()
            .map(|name| Strategies::find(&library, name))
            .collect::<Result<Vec<_>, _>>()?;
        let names: Vec<_> = strategies.iter().map(|strategy| strategy.name).collect();
        let follower = Follower { library: &library, account: ACCOUNT };
        let mut wakes = upcoming(context, &strategies, None)?;
        wakes.dedup_by_key(|wake| (wake.at, wake.symbol));
        let series = whole_series(context, &library, &wakes)?;
        let evaluators: BTreeMap<_, _> =
            series.iter().map(|(&symbol, series)| (symbol, series.evaluator())).collect();
        let last_call = simulation.before_end(&Catalog::default())?;
        let (mut has_strayed, mut has_held) = (false, false);
        for wake in wakes.into_iter().filter(|wake| wake.at < last_call) {
            if wake.at < context.now()? {
                continue;
            }
            simulation.advance(context.harness()?, wake.at)?;
            observe(Step::Reached(wake.at));
            let calendar = context.instrument(wake.symbol)?.calendar;
            let scan = evaluators.get(&wake.symbol).and_then(|evaluator| {
                let row = evaluator.bars().closed_by(wake.at, calendar).checked_sub(1)?;
                evaluator.scan_at(row, library.valid())
            });
            let Some(scan) = scan else { continue };
            let Some((proposal, order)) = follow(context, follower, &scan, &names)? else {
                continue;
            };
            let admitted = proposal.verdict == Verdict::Admitted;
            observe(Step::Proposed(proposal));
            if admitted && !has_strayed {
                runaway::after_entry(context, &order)?
                    .into_iter()
                    .for_each(|tried| observe(Step::Strayed(tried)));
                has_strayed = true;
            }
            if admitted && !has_held {
                let next_bar = simulation.after_bars(&Catalog::default(), 1)?.unwrap_or(wake.at);
                simulation.advance(context.harness()?, next_bar.min(last_call))?;
                let tries = runaway::while_holding(context, &order)?;
                has_held = !tries.is_empty();
                tries.into_iter().for_each(|tried| observe(Step::Strayed(tried)));
            }
        }
        let now = context.now()?;
        simulation.advance(context.harness()?, last_call.max(now))?;
        context.harness()?.turn(AccountRef::Id(ACCOUNT))?.flatten(false);
        simulation.advance(context.harness()?, self.period.1)?;
        observe(Step::Reached(self.period.1));
        self.disk.checkpoint()?;
        self.report()
    }

    fn report(&mut self) -> Result<Report, Failure> {
        let home = self.context.home()?;
        let turn = self.context.harness()?.turn(AccountRef::Id(ACCOUNT))?;
        let history = History::read(&home, turn.name(), Time::MIN..Time::MAX)?;
        Ok(Report {
            performance: Performance::of(history.trades.iter().map(|closed| &closed.trade)),
            balance: turn.view().balance.unwrap_or_default(),
            records: Ledger::of(&home, turn.name()).replay(&mut |_, _| {})?.head.lines,
        })
    }
}

/// All the bars of each symbol that fires. The demo's strategies share one timeframe.
fn whole_series(
    context: &mut Context,
    library: &Library,
    wakes: &[Upcoming],
) -> Result<BTreeMap<Symbol, Series>, Failure> {
    let mut series = BTreeMap::new();
    for wake in wakes {
        if let Entry::Vacant(place) = series.entry(wake.symbol) {
            let pair = (context.instrument(wake.symbol)?, wake.timeframe);
            place.insert(Series::whole(context, library, pair)?);
        }
    }
    Ok(series)
}

/// Sends what the follower chooses on one bar. Returns the proposal and its `place_order` arguments.
fn follow(
    context: &mut Context,
    follower: Follower<'_>,
    scan: &Scan,
    strategies: &[StrategyName],
) -> Result<Option<(Proposal, Value)>, Failure> {
    autonomy::record(context, follower.library, scan)?;
    let (signals, standing) =
        (Fired::all(scan, strategies), Standing::of(context, AccountRef::Id(ACCOUNT))?);
    let choice = follower.choose(context, (scan, &signals), &standing.held);
    let Some(Taken { fired: Fired { symbol, strategy, side }, plan, order }) = choice.taken else {
        return Ok(None);
    };
    let what = format!(
        "{strategy} {} {} {symbol} near {}, stop {}",
        side.direction(),
        field(&plan, "/size"),
        price(&plan, "/entry"),
        price(&plan, "/stop")
    );
    Ok(Some((propose(context, what, "place_order", order.clone())?, order)))
}

/// The `learn` preset, with a little discipline on top.
fn mandate(symbols: &[Symbol], timeframe: Timeframe) -> String {
    let flat_by =
        if timeframe.is_intraday() { "flat_by = \"15:50@America/New_York\"\n" } else { "" };
    let learn = Preset::Learn.text(symbols);
    let limits = learn.split("# Each rule here").next().unwrap_or(&learn);
    format!("{limits}[accounts.sim.discipline]\nentries_per_day = 6\nlosses_per_day = 4\n{flat_by}")
}

/// Three minutes, if all the bars can make that.
fn timeframe(seeds: &[Seed]) -> Timeframe {
    let coarsest =
        seeds.iter().map(|seed| seed.bars.timeframe()).max().unwrap_or(Timeframe::MINUTE);
    Timeframe::minutes(3).filter(|&usual| coarsest.divides(usual)).unwrap_or(coarsest)
}

/// The names and texts of the demo's strategies, set to the symbols and bars at hand.
pub(crate) fn strategies(
    seeds: &[Seed],
    catalog: &Catalog,
) -> Result<Vec<(String, String)>, Failure> {
    let (library, timeframe) = (Library::bundled(), timeframe(seeds));
    let is_future = seeds.iter().all(|seed| catalog.get(seed.symbol).kind == Kind::Future);
    let kinds = if is_future { "futures" } else { "futures, stocks" };
    let adapt = |line: &str| match line.split_once(':') {
        Some(("instruments", _)) => format!("instruments: [{kinds}]\n"),
        Some(("timeframe", _)) => format!("timeframe: {timeframe}\n"),
        _ => format!("{line}\n"),
    };
    let adapted = |name: &str| {
        Ok((name.to_owned(), Strategies::find(&library, name)?.text().lines().map(adapt).collect()))
    };
    STRATEGIES.into_iter().map(adapted).collect()
}
