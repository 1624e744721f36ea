//! Levels of the trading day. One whose hours began before the first bar is missing, not partial.

use std::{collections::VecDeque, ops::Range};

use checkrein_market::{Bars, Duration, Time, new_york};

use super::{Candle, Column, Steps, at, days::Day, part};
use crate::Evaluator;

/// Missing from the first bar of unknown volume until it next starts afresh.
pub(super) fn vwap(on: &Evaluator, hours: fn(&Day) -> Option<Range<usize>>) -> Column {
    let bars = on.bars;
    let mut values = Vec::with_capacity(bars.len());
    for rows in on.days().list.iter().filter_map(hours) {
        values.resize(rows.start, f64::NAN);
        let [high, low, close, volume] =
            [&bars.high, &bars.low, &bars.close, &bars.volume].map(|column| part(column, &rows));
        let prices = high.iter().zip(low).zip(close).map(|((high, low), close)| high + low + close);
        let (mut traded, mut total) = (0.0, 0.0);
        values.extend(prices.zip(volume).map(|(thrice, volume)| {
            (traded, total) = (traded + thrice * volume, total + volume);
            traded / (3.0 * total)
        }));
    }
    Column::Dense(values)
}

/// Each day's regular hours as one candle, with the first row that comes after them.
fn finished<'e>(on: &'e Evaluator) -> impl Iterator<Item = (usize, Candle)> + 'e {
    on.days().list.iter().filter_map(|day| {
        Some((day.finished_at()?, Candle::of(on.bars, day.regular().unwrap_or_default())))
    })
}

pub(super) fn prior(on: &Evaluator) -> Vec<Column> {
    let mut steps = Steps::new();
    finished(on).for_each(|(row, day)| steps.set(row, [day.high, day.low, day.close]));
    steps.finish()
}

pub(super) fn average_range(on: &Evaluator, days: usize) -> Column {
    let (mut steps, mut ranges) = (Steps::new(), VecDeque::new());
    for (row, day) in finished(on) {
        ranges.push_back(day.high - day.low);
        if ranges.len() == days {
            steps.set(row, [ranges.iter().sum::<f64>() / days as f64]);
            ranges.pop_front();
        }
    }
    steps.into()
}

/// Each row, with the highest high and lowest low from the first of `rows` to it.
pub(super) fn running(bars: &Bars, rows: Range<usize>) -> impl Iterator<Item = (usize, f64, f64)> {
    let prices = part(&bars.high, &rows).iter().zip(part(&bars.low, &rows));
    rows.zip(prices).scan((f64::MIN, f64::MAX), |(top, bottom), (row, (&high, &low))| {
        (*top, *bottom) = (top.max(high), bottom.min(low));
        Some((row, *top, *bottom))
    })
}

pub(super) fn overnight(on: &Evaluator) -> Vec<Column> {
    let mut steps = Steps::new();
    for day in &on.days().list {
        let Some(rows) = day.whole() else { continue };
        let end = day.hours.as_ref().map_or(rows.end, |(_, regular)| regular.start);
        // A bar is left out of its own level, so that it can break it.
        running(on.bars, rows.start..end)
            .for_each(|(row, high, low)| steps.set(row + 1, [high, low]));
        steps.clear(rows.end);
    }
    steps.finish()
}

pub(super) fn regular(on: &Evaluator) -> Vec<Column> {
    let mut steps = Steps::new();
    for rows in on.days().list.iter().filter_map(Day::regular) {
        let open = at(&on.bars.open, rows.start);
        running(on.bars, rows.clone())
            .for_each(|(row, high, low)| steps.set(row, [high, low, open]));
        steps.clear(rows.end);
    }
    steps.finish()
}

/// The extremes of the first `minutes` of regular hours, from the bar that completes them until
/// the trading day ends or, with `to_midnight`, until midnight.
pub(super) fn opening(on: &Evaluator, minutes: usize, to_midnight: bool) -> Vec<Column> {
    let (bars, mut steps) = (on.bars, Steps::new());
    let row_at = |limit: Time| bars.time.partition_point(|&time| time < limit);
    for day in on.days().list.iter().filter(|_| bars.timeframe().is_intraday()) {
        let Some(((hours, _), rows)) = day.hours.as_ref().zip(day.regular()) else { continue };
        let end = (hours.open + Duration::minutes(minutes as i64)).min(hours.close);
        let inside = rows.start..row_at(end);
        let Some(&last) = part(&bars.time, &inside).last() else { continue };
        let known = inside.end - usize::from(last + bars.timeframe().duration() >= end);
        // Only Globex starts its next trading day before the date changes.
        let is_evening = to_midnight && day.end.local(new_york()).hour() == 18;
        let until = row_at(day.end + Duration::hours(if is_evening { 6 } else { 0 }));
        let range = Candle::of(bars, inside);
        steps.set(known, [range.high, range.low]);
        steps.clear(until);
    }
    steps.finish()
}
