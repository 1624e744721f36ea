//! What a backtest of the bars before a forward test leads one to expect of it.

use std::{collections::BTreeSet, fmt};

use checkrein_lab::{Backtest, Input, Question, Spec};
use checkrein_market::{Date, Symbol, Timeframe};
use checkrein_signals::Strategy;
use checkrein_tools::{Context, Failure, Screener, Strategies, fail, show};
use checkrein_trading::AccountRef;
use serde::{Deserialize, Serialize};

use super::verdict::Sample;

/// With fewer, a backtest's mean says too little to hold anything against.
const FEWEST_TRADES: usize = 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Benchmark {
    Backtest {
        from: Date,
        to: Date,
        trades: usize,
        win_rate: Option<f64>,
        profit_factor: Option<f64>,
        mean_r: f64,
        /// Of one trade's result, in R.
        deviation_r: f64,
    },
    None {
        why: String,
    },
}

impl Benchmark {
    /// From the home's bars so far, under the limits of `account`.
    pub(super) fn of(context: &mut Context, strategy: &Strategy, account: &str) -> Self {
        backtest(context, strategy, account).unwrap_or_else(|why| Self::None { why: why.0 })
    }
}

fn backtest(
    context: &mut Context,
    strategy: &Strategy,
    account: &str,
) -> Result<Benchmark, Failure> {
    if strategy.option.is_some() {
        fail!("a plan that buys options is judged on forward results only");
    }
    let (library, (file, _)) = (context.strategies().library()?, context.harness()?.mandate()?);
    let mandate = AccountRef::Name(account).find(&file)?.1;
    let (screener, tapes, now) = (Screener::of_home(context)?, context.tapes()?, context.now()?);
    let is_daily = strategy.timeframe == Timeframe::Day;
    let is_traded = |symbol: &Symbol| {
        let member = screener.universe.members.get(symbol);
        let is_screened = member.is_some_and(|member| strategy.screen.excluded(member).is_none());
        mandate.instruments.contains(symbol) && (is_screened || !is_daily)
    };
    let input = |&symbol: &Symbol| {
        let instrument = file.catalog.get(symbol);
        let bars = if is_daily {
            screener.bars(symbol).ok()?
        } else {
            let all = tapes.load(symbol).ok()?;
            all.slice(0..all.closed_by(now, instrument.calendar))
        };
        let (source, traded) = ("the home's bars".into(), is_traded(&symbol));
        Some(Input { instrument, bars, source, notes: Vec::new(), traded })
    };
    let index = mandate.discipline.market.as_ref().map(|rule| &rule.symbol);
    let symbols = mandate.instruments.iter().filter(|symbol| is_traded(symbol));
    let symbols: BTreeSet<_> = symbols.chain(strategy.other_symbols()).chain(index).collect();
    let inputs: Vec<_> = symbols.into_iter().filter_map(input).collect();
    if !inputs.iter().any(|input| input.traded) {
        fail!("the home has no bars to backtest it on");
    }
    let spec = Spec::new(vec![(strategy, Strategies::hash(strategy))], &library, mandate.clone());
    let backtest = Backtest::new(inputs, spec)?;
    let report = backtest.report(Question::default())?;
    let sample = Sample::of(report.rows().map(|row| row.r).collect());
    let Some(sample) = sample.filter(|_| report.trades >= FEWEST_TRADES) else {
        fail!("its backtest made only {}", show::count(report.trades, "trade"))
    };
    Ok(Benchmark::Backtest {
        from: report.from,
        to: report.to,
        trades: report.trades,
        win_rate: report.win_rate,
        profit_factor: report.profit_factor,
        mean_r: sample.mean,
        deviation_r: sample.deviation,
    })
}

impl fmt::Display for Benchmark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None { why } => write!(f, "No backtest to compare with: {why}."),
            Self::Backtest { from, to, trades, win_rate, profit_factor, mean_r, .. } => {
                let figures = super::verdict::figures(*win_rate, *profit_factor, Some(*mean_r));
                write!(f, "Backtest from {from} to {to}: {trades} trades{figures}.")
            }
        }
    }
}
