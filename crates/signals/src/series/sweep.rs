//! The range sweep: a candle runs the stops past one end of the last candle, then turns back.

use checkrein_market::{Bars, Side, Timeframe};

use super::{Candle, Column, Steps, at, candles::Group};
use crate::{
    Evaluator,
    rule::{Source, SweepSpec},
};

const NO_SIGNAL: [f64; 3] = [0.0, f64::NAN, f64::NAN];

pub(super) fn detect(on: &Evaluator, frame: Timeframe, spec: &SweepSpec) -> Vec<Column> {
    let (atr, mut steps) = (on.whole(&Source::atr(20).output(0)), Steps::new());
    for [previous, forming] in on.candles(frame).list.array_windows() {
        steps.set(forming.rows.start, NO_SIGNAL);
        // A candle that has swept both ends is no longer a sweep, so at most one side fires.
        let sweep = |side| first(on.bars, &atr, previous.candle.facing(side), forming, side, spec);
        if let Some((row, signal)) = sweep(Side::Buy).or_else(|| sweep(Side::Sell)) {
            steps.set(row, signal);
            steps.set(row + 1, NO_SIGNAL);
        }
    }
    steps.finish()
}

fn first(
    bars: &Bars,
    atr: &[f64],
    previous: Candle,
    forming: &Group,
    side: Side,
    spec: &SweepSpec,
) -> Option<(usize, [f64; 3])> {
    let range = previous.high - previous.low;
    let (mut extreme, mut extreme_row) = (f64::MAX, 0);
    for row in forming.rows.clone() {
        let bar = Candle::at(bars, row).facing(side);
        if bar.low < extreme {
            (extreme, extreme_row) = (bar.low, row);
        }
        if bar.high > previous.high || previous.low - extreme > spec.max_depth.0 * range {
            return None;
        }
        let is_reclaimed = extreme < previous.low && bar.close > previous.low;
        if !is_reclaimed || row - extreme_row > spec.max_age || row < spec.shift_bars {
            continue;
        }
        let risk = bar.close - extreme + spec.buffer_atr.0 * at(atr, row);
        let target = previous.high - bar.close;
        if range >= spec.min_range_atr.0 * at(atr, row)
            && target >= spec.min_rr.0 * risk
            && bar.close > Candle::of(bars, row - spec.shift_bars..row).facing(side).high
        {
            return Some((row, [side.sign() as f64, risk, target]));
        }
    }
    None
}
