//! Candidates: the one definition that scans, replays and backtests share.
//!
//! A candidate has fired on one side only, passes its filters, is in session and in regime, obeys
//! the trend rule, and has a stop.

use std::{cell::LazyCell, ops::Range};

use checkrein_market::{Side, StrategyName};
use serde::Serialize;

use crate::{
    Evaluator, Mtf, SignalKind, Status, Strategy, WhyNot,
    evaluator::Rows,
    regime::Regimes,
    rule::Expr,
    select::remove,
    series::at,
    strategy::Sides,
    text::{direction, known},
};

/// Rows tested at a time: few enough that the columns of a rule stay in the processor's cache.
const BLOCK: usize = 8192;

/// A candidate at the close of one bar. Prices and distances are not yet rounded to ticks.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Signal {
    pub row: usize,
    #[serde(serialize_with = "direction")]
    pub side: Side,
    pub entry: Entry,
    /// From the entry to the stop, in points. Always finite and more than zero.
    pub stop: f64,
    pub target: Option<Target>,
    /// For a policy, the place in its list of the strategy that fired.
    #[serde(skip)]
    pub component: Option<u8>,
}

impl Signal {
    /// The strategy whose rules fired: `strategy` itself, unless that is a policy.
    pub fn fired_by(&self, strategy: &Strategy) -> StrategyName {
        let component = self.component.and_then(|index| strategy.components().nth(index.into()));
        component.unwrap_or(strategy).name
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Entry {
    /// Its reference price is the bar's close.
    Market,
    /// It is cancelled if `valid_bars` close without a fill, as is a stop entry.
    Limit {
        price: f64,
        valid_bars: u32,
    },
    Stop {
        price: f64,
        valid_bars: u32,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    /// A multiple of the stop's distance.
    R(f64),
    /// A distance from the entry, in points. Always finite and more than zero.
    Points(f64),
}

/// What a signal's order is made from. `None` is a value that the strategy does not ask for.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Terms {
    close: f64,
    price: Option<f64>,
    stop: Option<f64>,
    target: Option<f64>,
}

impl Evaluator<'_> {
    /// Every candidate of `strategy`, oldest first. There are none if it is disabled, manual, or
    /// for another instrument or timeframe.
    pub fn signals(&self, strategy: &Strategy) -> Vec<Signal> {
        self.signals_in(strategy, 0..self.bars.len())
    }

    /// The candidates among `rows`. Earlier bars still count as history.
    pub fn signals_in(&self, strategy: &Strategy, rows: Range<usize>) -> Vec<Signal> {
        let mut signals = Vec::new();
        if self.misfit(strategy).is_none() {
            let end = rows.end.min(self.bars.len());
            for start in (rows.start..end).step_by(BLOCK) {
                self.block(strategy, &Rows::Span(start..end.min(start + BLOCK)), &mut signals);
            }
        }
        signals
    }

    /// The candidates among `rows`, all of which exist.
    pub(crate) fn signals_at(&self, strategy: &Strategy, rows: &Rows) -> Vec<Signal> {
        let mut signals = Vec::new();
        if self.misfit(strategy).is_none() {
            self.block(strategy, rows, &mut signals);
        }
        signals
    }

    /// Why `strategy` does not apply to these bars at all.
    pub(crate) fn misfit(&self, strategy: &Strategy) -> Option<WhyNot> {
        if strategy.status == Status::Disabled {
            Some(WhyNot::Disabled)
        } else if strategy.timeframe != self.bars.timeframe() {
            Some(WhyNot::Timeframe { needs: strategy.timeframe })
        } else {
            let symbol = self.instrument.symbol;
            (!strategy.covers(&self.instrument)).then_some(WhyNot::Instrument { symbol })
        }
    }

    fn block(&self, strategy: &Strategy, rows: &Rows, signals: &mut Vec<Signal>) {
        if strategy.signal == SignalKind::Policy {
            for inner in self.first_of_components(strategy, rows) {
                let admitted = self.admitted(strategy, inner.side, vec![inner.row]);
                let terms = self.terms(strategy, inner.side, &admitted).next();
                let target = terms.and_then(|terms| terms.target(strategy).ok());
                signals.extend(target.map(|target| Signal { target, ..inner }));
            }
            return;
        }
        let [long, short] =
            self.fired(strategy, rows).map(|(side, fired)| self.admitted(strategy, side, fired));
        let (mut longs, mut shorts) =
            (self.terms(strategy, Side::Buy, &long), self.terms(strategy, Side::Sell, &short));
        let (mut long, mut short) = (long.iter().peekable(), short.iter().peekable());
        signals.reserve(long.len() + short.len());
        loop {
            let is_long =
                long.peek().is_some_and(|row| short.peek().is_none_or(|other| row < other));
            let (side, row, terms) = match is_long {
                true => (Side::Buy, long.next(), longs.next()),
                false => (Side::Sell, short.next(), shorts.next()),
            };
            let Some((&row, terms)) = row.zip(terms) else { return };
            if let Ok(signal) = terms.signal(strategy, row, side) {
                signals.push(signal);
            }
        }
    }

    /// On each row, the candidate of the first of a policy's strategies to have one.
    pub(crate) fn first_of_components(&self, policy: &Strategy, rows: &Rows) -> Vec<Signal> {
        let mut signals = Vec::new();
        for (index, component) in (0..).zip(policy.components()) {
            let own = self.signals_at(component, rows).into_iter();
            signals.extend(own.map(|signal| Signal { component: Some(index), ..signal }));
        }
        signals.sort_by_key(|signal| signal.row);
        signals.dedup_by_key(|signal| signal.row);
        signals
    }

    /// The rows on which one side's rules hold and the other's do not.
    pub(crate) fn fired(&self, strategy: &Strategy, rows: &Rows) -> [(Side, Vec<usize>); 2] {
        let holding = |side| {
            let select = |rules: &Vec<_>| self.select_all(rules, rows, 0, true);
            strategy.logic.rules.get(side).map(select).unwrap_or_default()
        };
        let (mut long, mut short) = (holding(Side::Buy), holding(Side::Sell));
        let all_long = long.clone();
        remove(&mut long, &short);
        remove(&mut short, &all_long);
        [(Side::Buy, long), (Side::Sell, short)]
    }

    /// Those of `rows` that pass the sessions, filters, regimes and trend rule.
    fn admitted(&self, strategy: &Strategy, side: Side, mut rows: Vec<usize>) -> Vec<usize> {
        if !strategy.sessions.is_empty() {
            rows.retain(|&row| self.in_session(strategy, row));
        }
        if !strategy.logic.filters.is_empty() {
            rows = self.select_all(&strategy.logic.filters, &Rows::Listed(&rows), 0, true);
        }
        if let Some(market) = &strategy.market {
            rows.retain(|&row| self.market_allows(market, row));
        }
        if !strategy.regimes.is_empty() {
            let regimes = LazyCell::new(|| Regimes::new(self));
            rows.retain(|&row| {
                regimes.at(row).is_some_and(|regime| regime.fits(&strategy.regimes))
            });
        }
        if strategy.mtf == Mtf::Trend {
            rows.retain(|&row| self.trend_allows(row, side));
        }
        rows
    }

    /// Sessions are tested at the bar's close. A daily bar has no time of day, so it always passes.
    pub(crate) fn in_session(&self, strategy: &Strategy, row: usize) -> bool {
        let within = |close| strategy.sessions.iter().any(|window| window.contains(close));
        strategy.sessions.is_empty()
            || !self.bars.timeframe().is_intraday()
            || self.days().close(self.bars, row).is_some_and(within)
    }

    pub(crate) fn terms(
        &self,
        strategy: &Strategy,
        side: Side,
        rows: &[usize],
    ) -> impl Iterator<Item = Terms> {
        let column = |exprs: &Sides<Expr>| {
            exprs
                .get(side)
                .filter(|_| !rows.is_empty())
                .map(|e| self.values(e, &Rows::Listed(rows), 0))
        };
        let logic = &strategy.logic;
        let price = logic.entry.as_ref().and_then(|entry| column(&entry.price));
        let (stop, target) = (column(&logic.stop), column(&logic.target));
        rows.iter().enumerate().map(move |(index, &row)| {
            let [price, stop, target] = [&price, &stop, &target]
                .map(|values| values.as_ref().map(|values| at(values, index)));
            // A market order never reads the close, and fetching it is a cache miss.
            let close = price.map_or(f64::NAN, |_| at(&self.bars.close, row));
            Terms { close, price, stop, target }
        })
    }
}

/// Which of its terms keeps a signal from being a candidate.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Flaw {
    Stop,
    Price,
    Target,
}

impl Terms {
    #[inline]
    pub(crate) fn signal(
        self,
        strategy: &Strategy,
        row: usize,
        side: Side,
    ) -> Result<Signal, Flaw> {
        let stop = self.stop.filter(|&stop| is_distance(stop)).ok_or(Flaw::Stop)?;
        let entry = match strategy.logic.entry.as_ref().zip(self.price) {
            None => Entry::Market,
            Some((resting, price)) => {
                let (valid_bars, ahead) =
                    (resting.valid_bars, (price - self.close) * side.sign() as f64);
                match resting.is_stop {
                    true if is_distance(ahead) => Entry::Stop { price, valid_bars },
                    false if price.is_finite() => Entry::Limit { price, valid_bars },
                    _ => return Err(Flaw::Price),
                }
            }
        };
        Ok(Signal { row, side, entry, stop, target: self.target(strategy)?, component: None })
    }

    #[inline]
    pub(crate) fn target(self, strategy: &Strategy) -> Result<Option<Target>, Flaw> {
        match self.target {
            None => Ok(strategy.exit.target_r.map(Target::R)),
            Some(points) if is_distance(points) => Ok(Some(Target::Points(points))),
            Some(_) => Err(Flaw::Target),
        }
    }

    pub(crate) fn why_not(self, flaw: Flaw) -> WhyNot {
        match flaw {
            Flaw::Stop if self.stop.is_none() => WhyNot::StopByEye,
            Flaw::Stop => WhyNot::Stop { distance: self.stop.and_then(known) },
            Flaw::Price => {
                WhyNot::EntryPrice { price: self.price.and_then(known), close: self.close }
            }
            Flaw::Target => WhyNot::Target { distance: self.target.and_then(known) },
        }
    }
}

#[inline]
fn is_distance(points: f64) -> bool {
    points > 0.0 && points.is_finite()
}
