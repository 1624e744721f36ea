//! The researcher's backtest. It reads only the home's own bars, and none that has yet to close.

use std::collections::BTreeSet;

use checkrein_lab::{self as lab, Attempts, Bound, Grid, Input, Question, Shard, Spec, Walk};
use checkrein_market::{Duration, Symbol};
use checkrein_trading::AccountRef;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    Context, Failure, Reports, Role, Server, Strategies, fail,
    table::{Call, Reply},
};

/// These two keep a call well within the time that a host waits, and its reply within bounds.
const MOST_VARIANTS: usize = 500;
const MOST_WORK: usize = 100_000_000;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Backtest {
    #[schemars(length(max = 48))]
    strategy: String,
    /// Traded on one account
    #[schemars(with = "Vec<String>", length(min = 1, max = 50))]
    symbols: Vec<Symbol>,
    /// Trade only the last this many calendar days
    #[schemars(range(min = 1, max = 36_500))]
    days: Option<u16>,
    /// Parameter values to try: ["emaFast=5,9", "emaSlow=20..50:10"]
    #[serde(default)]
    #[schemars(length(max = 6))]
    grid: Vec<String>,
    /// With grid: report only out-of-sample trades
    #[serde(default)]
    walk_forward: bool,
    /// Variants you tried earlier, for the verdict to allow for
    #[schemars(range(max = 1_000_000))]
    tried: Option<usize>,
    /// A prop profile to attempt from each day
    #[schemars(length(max = 64))]
    prop: Option<String>,
    /// Whose limits apply
    #[schemars(range(min = 1))]
    account_id: Option<u64>,
}

impl Call for Backtest {
    const NAME: &str = "backtest";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Tests a strategy on past bars through the real gate and fills, and says whether it shows an edge.";
    const ROLES: &[Role] = &[Role::StrategyResearcher];

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let library = context.strategies().library()?;
        let strategy = Strategies::find(&library, &self.strategy)?;
        let grid = Grid::new(self.grid.iter().map(|axis| axis.parse()).collect::<Result<_, _>>()?)?;
        let (file, _) = context.harness()?.mandate()?;
        let (account, mandate) =
            self.account_id.map_or(AccountRef::Only, AccountRef::Id).find(&file)?;
        let days = Attempts::USUAL_DAYS;
        let attempts = self
            .prop
            .as_deref()
            .map(|name| file.profile(name).map(|profile| Attempts { name, profile, days }));
        let attempts = attempts.transpose()?;
        let (now, tapes) = (context.now()?, context.tapes()?);
        let input = |&symbol: &Symbol| {
            let (instrument, all) =
                (file.catalog.get(symbol), tapes.load_for(symbol, strategy.timeframe)?);
            let bars = all.slice(0..all.closed_by(now, instrument.calendar));
            let (source, traded) = ("the home's bars".into(), self.symbols.contains(&symbol));
            Ok(Input { instrument, bars, source, notes: Vec::new(), traded })
        };
        let symbols: BTreeSet<_> = self.symbols.iter().chain(strategy.other_symbols()).collect();
        let inputs = symbols.into_iter().map(input).collect::<Result<_, Failure>>()?;
        let spec = Spec {
            mandate_source: format!("account {account}"),
            identity: context.identify(mandate, &file).hash,
            start: self
                .days
                .map(|days| Bound::Instant(now - Duration::hours(24 * i64::from(days)))),
            ..Spec::new(vec![(strategy, Strategies::hash(strategy))], &library, mandate.clone())
        };
        let backtest = lab::Backtest::new(inputs, spec)?;
        let passes = grid.variants() + attempts.map_or(0, |attempts| attempts.days);
        if grid.variants() > MOST_VARIANTS || backtest.bars().saturating_mul(passes) > MOST_WORK {
            fail!(
                "that is too much for one call. Try fewer symbols or variants, at most \
                 {MOST_VARIANTS}, or ask the owner to run `checkrein backtest`"
            );
        }
        let sweep = (!self.grid.is_empty()).then(|| backtest.sweep(&grid, Shard::WHOLE, || ()));
        let (sweep, earlier_trials) = (sweep.transpose()?, self.tried.unwrap_or(0));
        let walk = self.walk_forward.then(Walk::default);
        let report =
            backtest.report(Question { sweep: sweep.as_ref(), walk, attempts, earlier_trials })?;
        Reports::of(&context.home()?).keep(&report);
        Ok(Reply::new(report.to_string(), &report))
    }
}
