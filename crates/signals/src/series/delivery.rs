//! A change of delivery on 12-minute candles, entered on the pullback.
//!
//! It is written as a long: a strong candle closes above the open of a run of down candles, which
//! sets a zone part of the way back down that leg, and a later bar turns up from the zone.

use checkrein_market::{Side, Timeframe};
use ta_lib::Core;

use super::{Candle, Column, Steps, at, part};
use crate::{Evaluator, rule::Source};

const CANDLE_MINUTES: u32 = 12;
/// How many candles after a run its open may still be taken.
const CHANGE_WITHIN: usize = 6;
const ZONE_CANDLES: usize = 12;
/// The zone's edges as shares of the leg, from its top, and how far under it a close ends it.
const ZONE_TOP: f64 = 0.295;
const ZONE_BOTTOM: f64 = 0.5;
const ZONE_SLACK: f64 = 0.05;
const STOP_BUFFER_ATR: f64 = 0.1;
const NO_SIGNAL: [f64; 2] = [0.0, f64::NAN];

/// A move from `origin` up to `top`, confirmed by the candle at `index`.
struct Leg {
    index: usize,
    origin: f64,
    top: f64,
}

pub(super) fn detect(on: &Evaluator) -> Vec<Column> {
    let Some(frame) = Timeframe::minutes(CANDLE_MINUTES) else { return Vec::new() };
    let groups = &on.candles(frame).list;
    let candles: Vec<Candle> = groups.iter().map(|group| group.candle).collect();
    let (candle_atr, atr) = (average_range(&candles), on.whole(&Source::atr(20).output(0)));
    let mut entries = Vec::new();
    for side in [Side::Buy, Side::Sell] {
        for leg in legs(&candles, &candle_atr, side) {
            let live = groups.iter().skip(leg.index + 1).take(ZONE_CANDLES);
            let rows = live.flat_map(|group| group.rows.clone());
            let bars = rows.map(|row| (row, Candle::at(on.bars, row).facing(side)));
            entries.extend(entry(&leg, bars).map(|(row, close)| {
                (
                    row,
                    [side.sign() as f64, close - leg.origin + STOP_BUFFER_ATR * at(&atr, row)],
                    leg.index,
                )
            }));
        }
    }
    // Where two zones fire on one bar, the newer is set last and wins.
    entries.sort_by_key(|&(row, _, index)| (row, index));
    let mut steps = Steps::new();
    groups.iter().take(1).for_each(|first| steps.set(first.rows.start, NO_SIGNAL));
    for &(row, signal, _) in entries.chunk_by(|a, b| a.0 == b.0).filter_map(<[_]>::last) {
        steps.set(row, signal);
        steps.set(row + 1, NO_SIGNAL);
    }
    steps.finish()
}

/// Each candle's ATR(14).
fn average_range(candles: &[Candle]) -> Vec<f64> {
    let column = |price: fn(&Candle) -> f64| candles.iter().map(price).collect::<Vec<_>>();
    let (high, low, close) = (column(|c| c.high), column(|c| c.low), column(|c| c.close));
    let mut values = vec![f64::NAN; candles.len()];
    let last = candles.len().saturating_sub(1);
    if let Ok(range) = Core::new().atr(0, last, &high, &low, &close, 14, &mut values) {
        values.rotate_right(range.beg_idx);
    }
    values
}

fn legs(candles: &[Candle], atr: &[f64], side: Side) -> Vec<Leg> {
    let mut legs = Vec::new();
    let mut falling = 0;
    // The first and last candle of the latest run that no close has yet undone.
    let mut run = None;
    let facing = |index: usize| candles.get(index).map(|candle| candle.facing(side));
    for (index, candle) in candles.iter().map(|candle| candle.facing(side)).enumerate() {
        falling = if candle.close < candle.open { falling + 1 } else { 0 };
        if falling >= 2 {
            run = Some((index + 1 - falling, index));
        }
        let is_undone = |&mut (first, last): &mut (usize, usize)| {
            (1..=CHANGE_WITHIN).contains(&(index - last))
                && facing(first).is_some_and(|first| candle.close > first.open)
        };
        let Some((first, _)) = run.take_if(is_undone) else { continue };
        let (range, body) = (candle.high - candle.low, candle.close - candle.open);
        let engulfs = facing(index - 1).is_some_and(|before| {
            before.close < before.open && candle.open <= before.close && candle.close >= before.open
        });
        if body >= 0.6 * range && closes_high(candle) && (range >= at(atr, index) || engulfs) {
            let lows = part(candles, &(first..index + 1)).iter().map(|one| one.facing(side).low);
            legs.push(Leg { index, origin: lows.fold(f64::MAX, f64::min), top: candle.high });
        }
    }
    legs
}

/// In the top third of its range.
fn closes_high(candle: Candle) -> bool {
    3.0 * (candle.high - candle.close) <= candle.high - candle.low
}

/// The row and close of the first bar to turn up from the leg's zone.
fn entry(leg: &Leg, bars: impl Iterator<Item = (usize, Candle)>) -> Option<(usize, f64)> {
    let level = |retraced: f64| leg.top - retraced * (leg.top - leg.origin);
    let (top, bottom) = (level(ZONE_TOP), level(ZONE_BOTTOM));
    let turns_inside =
        |bar: Candle| bar.close >= bottom && bar.close > bar.open && closes_high(bar);
    bars.take_while(|(_, bar)| bar.close >= level(ZONE_BOTTOM + ZONE_SLACK))
        .find(|&(_, bar)| bar.low <= top && (bar.close > top || turns_inside(bar)))
        .map(|(row, bar)| (row, bar.close))
}
