//! What a backtest found. Its fields are the JSON, and the text and the page show the same tables.

mod html;
mod kept;
mod notes;
mod scale;
mod splits;
mod tables;
mod text;
mod trades;
mod verdict;

use std::{collections::BTreeMap, ops::Range};

use checkrein_market::{Date, Money, Ratio, StrategyName, Symbol, Time, Timeframe};
use checkrein_signals::RegimeTag;
use checkrein_store::Digest;
use rayon::prelude::*;
use serde::Serialize;

use self::splits::{Splits, Tally};
pub use self::{
    kept::{Contents, Headline},
    scale::Scale,
    tables::Table,
    trades::TradeRow,
    verdict::{Finding, Verdict},
};
use crate::{
    Backtest, Prop, Question, Sweep,
    engine::{Closed, Run, Tenure},
    pnl::Daily,
    stats::{self, Moments},
    tape::Tape,
    walk::Fold,
};

const FORMAT: u32 = 1;

/// Every amount is after fees and slippage, though a roll's exit does not slip.
/// R is a trade's loss at its first stop.
#[derive(Debug, Serialize)]
pub struct Report<'a> {
    format: u32,
    pub verdict: Verdict,
    pub from: Date,
    pub to: Date,
    pub days: usize,
    pub trades: usize,
    pub net_pnl: Money,
    /// Of positions that outlast the bars. It is in the daily results, and not in `net_pnl`.
    pub open_pnl: Money,
    pub fees: Money,
    pub win_rate: Option<f64>,
    pub mean_r: Option<f64>,
    /// 95%, from resampling whole days.
    pub mean_r_interval: Option<[f64; 2]>,
    pub profit_factor: Option<f64>,
    /// Of daily results, scaled to a year.
    pub sharpe: Option<f64>,
    /// From one day's close to another's.
    pub max_drawdown: Money,
    pub longest_losing_streak: usize,
    pub mean_mae_r: Option<f64>,
    pub mean_mfe_r: Option<f64>,
    pub gate: Gate,
    splits: Splits,
    #[serde(skip_serializing_if = "Option::is_none")]
    sweep: Option<Ranking>,
    #[serde(skip_serializing_if = "Option::is_none")]
    walk_forward: Option<Vec<Fold>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prop: Option<Prop>,
    pub notes: Vec<String>,
    strategies: Vec<Tested>,
    data: Vec<Data>,
    mandate: String,
    identity: Digest,
    starting_balance: Money,
    pub bars: usize,
    /// Indicators, signals and simulation, a sweep's included. For shards, their sum.
    pub engine_seconds: f64,
    #[serde(skip)]
    workings: Workings<'a>,
}

/// What became of the entries that were proposed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Gate {
    pub admitted: usize,
    pub refused: usize,
    /// By code. An entry counts under every check that it failed.
    pub refusals: BTreeMap<&'static str, usize>,
}

#[derive(Debug, Serialize)]
struct Ranking {
    /// Over all the days, the best Sharpe ratio first.
    variants: Vec<Variant>,
}

#[derive(Debug, Serialize)]
struct Variant {
    params: BTreeMap<String, Ratio>,
    trades: u64,
    net_pnl: Money,
    sharpe: Option<f64>,
    #[serde(skip)]
    daily_sharpe: Option<f64>,
}

#[derive(Debug, Serialize)]
struct Tested {
    name: StrategyName,
    hash: Digest,
    description: String,
}

#[derive(Debug, Serialize)]
struct Data {
    symbol: Symbol,
    source: String,
    timeframe: Timeframe,
    bars: usize,
    first: Time,
    last: Time,
    hash: String,
}

/// What the list of trades and the charts are made from.
#[derive(Debug)]
struct Workings<'a> {
    backtest: &'a Backtest<'a>,
    trades: Vec<Closed>,
    regimes: Vec<Option<RegimeTag>>,
    /// By tenure.
    names: Vec<StrategyName>,
    /// Each day's closing equity, and how far that is below its peak.
    curve: Vec<(Date, Money, Money)>,
}

pub(crate) struct Findings<'a> {
    pub(crate) run: Run,
    pub(crate) tenures: &'a [Tenure<'a>],
    /// Those that were traded.
    pub(crate) days: Range<usize>,
    pub(crate) seconds: f64,
    pub(crate) walked: Option<Vec<Fold>>,
    pub(crate) prop: Option<Prop>,
}

impl Backtest<'_> {
    pub(crate) fn describe(&self, question: Question, found: Findings) -> Report<'_> {
        let notes = self.notes(question, &found);
        let Findings { run, tenures, days, seconds, mut walked, prop } = found;
        let daily = self.daily(&run);
        let Run { trades, admitted, refused, refusals, .. } = run;
        let names: Vec<_> = tenures.iter().map(|tenure| tenure.strategy.name).collect();
        let (regimes, (data, (interval, [mean_mae_r, mean_mfe_r]))) = rayon::join(
            || self.regimes(&trades, tenures),
            || {
                rayon::join(
                    || self.tapes.par_iter().map(Data::of).collect(),
                    || (self.mean_r_interval(&trades), self.mean_excursions(&trades)),
                )
            },
        );
        let all = trades.iter().collect::<Tally>();
        for fold in walked.iter_mut().flatten() {
            fold.net_pnl = daily.pnl.get(fold.days.clone()).into_iter().flatten().copied().sum();
        }
        let (moments, curve) =
            (Moments::of(&daily.dollars(days.clone())), self.curve(&daily, &days));
        let sweep = question.sweep.map(|sweep| self.ranking(sweep));
        let evidence = verdict::Evidence {
            all,
            days_traded: daily.trades.iter().filter(|&&trades| trades > 0).count(),
            interval,
            moments,
            ranking: sweep.as_ref().filter(|_| walked.is_none()),
            earlier_trials: question.earlier_trials,
            has_slippage: self.spec.mandate.fills.slippage_ticks > 0,
        };
        Report {
            format: FORMAT,
            verdict: evidence.verdict(),
            from: curve.first().map_or(Date::MIN, |day| day.0),
            to: curve.last().map_or(Date::MIN, |day| day.0),
            days: days.len(),
            trades: trades.len(),
            net_pnl: all.net(),
            open_pnl: daily.open,
            fees: trades.iter().map(|trade| trade.fees).sum(),
            win_rate: all.win_rate(),
            mean_r: all.mean_r(),
            mean_r_interval: interval,
            profit_factor: all.profit_factor(),
            sharpe: moments.map(|moments| moments.yearly_sharpe()),
            max_drawdown: curve.iter().map(|day| day.2).max().unwrap_or_default(),
            longest_losing_streak: longest_losing_streak(&trades),
            mean_mae_r,
            mean_mfe_r,
            gate: Gate { admitted, refused, refusals },
            splits: self.splits(&trades, &names, &regimes),
            sweep,
            walk_forward: walked,
            prop,
            notes,
            strategies: self.spec.strategies.iter().map(Tested::of).collect(),
            data,
            mandate: self.spec.mandate_source.clone(),
            identity: self.spec.identity,
            starting_balance: self.balance(),
            bars: self.bars(),
            engine_seconds: seconds,
            workings: Workings { backtest: self, trades, regimes, names, curve },
        }
    }

    fn mean_r_interval(&self, trades: &[Closed]) -> Option<[f64; 2]> {
        let mut days = vec![(0.0, 0.0); self.days.len()];
        for trade in trades {
            if let Some(day) = days.get_mut(self.day_of(trade.origin.tape, trade.exit_row)) {
                *day = (day.0 + trade.in_r(trade.net()), day.1 + 1.0);
            }
        }
        days.retain(|day| day.1 > 0.0);
        stats::interval_by_day(&days)
    }

    fn curve(&self, daily: &Daily, days: &Range<usize>) -> Vec<(Date, Money, Money)> {
        let (mut equity, mut peak) = (self.balance(), self.balance());
        let close = |(day, &pnl): (&checkrein_market::Session, _)| {
            equity += pnl;
            peak = peak.max(equity);
            (day.day, equity, peak - equity)
        };
        self.days.iter().zip(&daily.pnl).skip(days.start).map(close).collect()
    }

    fn ranking(&self, sweep: &Sweep) -> Ranking {
        let variant = |(&index, daily): (&usize, &Daily)| {
            let moments = Moments::of(&daily.dollars(0..self.days.len()));
            Variant {
                params: sweep.grid.values(index),
                trades: daily.trades.iter().copied().map(u64::from).sum(),
                net_pnl: daily.pnl.iter().copied().sum::<Money>() - daily.open,
                sharpe: moments.map(|moments| moments.yearly_sharpe()),
                daily_sharpe: moments.map(|moments| moments.sharpe),
            }
        };
        let mut variants: Vec<_> = sweep.variants.iter().map(variant).collect();
        let sharpe = |variant: &Variant| variant.daily_sharpe.unwrap_or(f64::MIN);
        variants.sort_by(|a, b| sharpe(b).total_cmp(&sharpe(a)));
        Ranking { variants }
    }
}

impl Closed {
    /// `amount` as a multiple of the risk. A plan's stop is at least a tick away, so there is some.
    fn in_r(&self, amount: Money) -> f64 {
        stats::ratio(amount.to_f64(), self.risk.to_f64()).unwrap_or_default()
    }
}

impl Tested {
    fn of(&(strategy, hash): &(&checkrein_signals::Strategy, Digest)) -> Self {
        Self { name: strategy.name, hash, description: strategy.description.clone() }
    }
}

impl Data {
    fn of(tape: &Tape) -> Self {
        let bars = &tape.finest.bars;
        Self {
            symbol: tape.instrument.symbol,
            source: tape.source.clone(),
            timeframe: bars.timeframe(),
            bars: bars.len(),
            first: bars.time.first().copied().unwrap_or_default(),
            last: bars.time.last().copied().unwrap_or_default(),
            hash: tape.hash(),
        }
    }
}

fn longest_losing_streak(trades: &[Closed]) -> usize {
    trades.split(|trade| trade.net() >= Money::ZERO).map(<[_]>::len).max().unwrap_or(0)
}
