//! What a trader should know about bars before trusting a result that came from them.

use std::fmt;

use checkrein_market::{Bars, Calendar, Instrument, Kind, Time};

use crate::{
    Import, Roll, Stamp, Zone,
    error::counted,
    settle::hours::{Evidence, traded_hours},
};

/// A bar's range is wild at this many times the median one.
const WILD_RANGE: f64 = 50.0;
/// Only the latest rolls are listed.
const ROLLS_SHOWN: usize = 4;

/// Its text is a few lines, each ending in a newline: what the file was taken to be, the import's
/// notes, then the findings.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Audit {
    pub summary: String,
    pub notes: Vec<String>,
    /// Gaps, rolls and odd bars. None of them changed the bars.
    pub findings: Vec<String>,
}

impl Audit {
    pub(crate) fn of(import: &Import) -> Self {
        let Import { bars, instrument, format, .. } = import;
        let (count, timeframe) = (counted(bars.len(), "bar"), bars.timeframe());
        let (first, last) = (when(bars, 0), when(bars, bars.len().saturating_sub(1)));
        let calendar = instrument.map(|instrument| instrument.calendar);
        let mut findings: Vec<_> = gaps(bars, calendar).into_iter().collect();
        if let Some(instrument) = instrument {
            findings.extend(hours(bars, instrument));
            findings.extend(rolls(bars, instrument));
        }
        findings.extend(odd_bars(bars, instrument.as_ref()));
        let summary = format!("Read {format}: {count} of {timeframe}, from {first} to {last}.");
        Self { summary, notes: import.notes.clone(), findings }
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = [&self.summary].into_iter().chain(&self.notes).chain(&self.findings);
        lines.try_for_each(|line| writeln!(f, "{line}"))
    }
}

fn when(bars: &Bars, row: usize) -> String {
    let time = bars.time.get(row).copied().unwrap_or_default();
    if bars.timeframe().is_intraday() { time.to_string() } else { time.utc_date().to_string() }
}

/// Stretches without bars. Given a calendar, only the time for which the market was open counts.
fn gaps(bars: &Bars, calendar: Option<Calendar>) -> Option<String> {
    let (timeframe, length) = (bars.timeframe(), bars.timeframe().duration());
    let missing = |before: Time, after: Time| -> i64 {
        let from = before + length;
        if from >= after {
            return 0;
        }
        let days = |from: jiff::civil::Date| from.series(jiff::Span::new().days(1));
        match calendar {
            Some(calendar) if timeframe.is_intraday() => {
                let last = calendar.trading_day(after);
                let days = days(calendar.trading_day(from)).take_while(|&day| day <= last);
                let open = days.filter_map(|day| calendar.session(day));
                let lost = open.map(|s| (s.close.min(after) - s.open.max(from)).millis().max(0));
                lost.sum::<i64>() / length.millis()
            }
            _ if timeframe == checkrein_market::Timeframe::Day => {
                // A future has no daily bar of its own on a day when stocks are closed.
                let all_week = calendar.filter(|&calendar| calendar == Calendar::AlwaysOpen);
                let calendar = all_week.unwrap_or(Calendar::UsStocks);
                let days = days(from.utc_date()).take_while(|&day| day < after.utc_date());
                days.filter(|&day| calendar.session(day).is_some()).count() as i64
            }
            _ => (after - from).millis() / length.millis(),
        }
    };
    let pairs = bars.time.iter().zip(bars.time.iter().skip(1)).enumerate();
    let gaps = pairs.map(|(row, (&before, &after))| (missing(before, after), row));
    let gaps: Vec<_> = gaps.filter(|&(missing, _)| missing > 0).collect();
    let &(longest, row) = gaps.iter().max()?;
    let unchecked = calendar.is_none() && timeframe.is_intraday();
    Some(format!(
        "{}{}; the longest is {}, after {}.",
        counted(gaps.len(), "gap"),
        if unchecked { ", counting closed hours (give --symbol to leave those out)" } else { "" },
        counted(longest as usize, "bar"),
        when(bars, row),
    ))
}

/// Signs that the zone, the stamp or the symbol is wrong.
fn hours(bars: &Bars, instrument: &Instrument) -> Option<String> {
    let Instrument { calendar, symbol, .. } = *instrument;
    if !bars.timeframe().is_intraday() {
        return None;
    }
    let evidence = Evidence::new(&bars.time, bars.timeframe(), calendar);
    let reading = evidence.settle(&[Zone::UTC], &[Stamp::Open, Stamp::Close]);
    if reading.is_ok_and(|reading| reading.stamp == Stamp::Close) {
        return Some(format!("The times fit {symbol}'s hours better as closes; see --stamp."));
    }
    let length = bars.timeframe().duration();
    let mut day = (Time::MAX..Time::MAX, None);
    let outside = bars.time.iter().map(|&time| {
        if !day.0.contains(&time) {
            let whole = calendar.whole_day(calendar.trading_day(time));
            day = (whole.open..whole.close, traded_hours(calendar, whole.day));
        }
        day.1.is_none_or(|hours| time + length <= hours.open || hours.close <= time)
    });
    tally(bars, outside, &format!("outside {symbol}'s trading hours"))
}

/// The days on which the front month changed, with the largest jump between bars around each.
fn rolls(bars: &Bars, instrument: &Instrument) -> Option<String> {
    let describe = |roll: Roll| {
        format!("{:+} at {}", (roll.jump * 1e6).round() / 1e6, when(bars, roll.jump_row))
    };
    let rolls: Vec<_> = Roll::find(bars, instrument).into_iter().map(describe).collect();
    let shown = rolls.get(rolls.len().saturating_sub(ROLLS_SHOWN)..)?;
    (!rolls.is_empty()).then(|| {
        let count = counted(rolls.len(), "contract roll");
        let which = if shown.len() < rolls.len() { "the latest" } else { "each" };
        format!("Spans {count}; the largest jump near {which}: {}.", shown.join(", "))
    })
}

fn odd_bars(bars: &Bars, instrument: Option<&Instrument>) -> Vec<String> {
    let mut ranges: Vec<_> =
        bars.iter().map(|bar| bar.high - bar.low).filter(|&r| r > 0.0).collect();
    ranges.sort_unstable_by(f64::total_cmp);
    let wild = ranges.get(ranges.len() / 2).map_or(f64::INFINITY, |median| median * WILD_RANGE);
    let future = instrument.filter(|instrument| instrument.kind == Kind::Future);
    let tick = future.map(|future| future.tick.to_f64());
    let off_tick =
        |price: f64| tick.is_some_and(|t| (price / t - (price / t).round()).abs() > 1e-3);
    let find = |what: &str, is_odd: &dyn Fn(checkrein_market::Bar) -> bool| {
        tally(bars, bars.iter().map(is_odd), what)
    };
    let has_volume = bars.volume.iter().any(|&volume| volume > 0.0);
    [
        find("with an open or close outside the high and low", &|bar| {
            bar.open.max(bar.close) > bar.high || bar.open.min(bar.close) < bar.low
        }),
        find("with a price of zero or less", &|bar| bar.low.min(bar.open).min(bar.close) <= 0.0),
        find("with prices between ticks", &|bar| {
            [bar.open, bar.high, bar.low, bar.close].into_iter().any(off_tick)
        }),
        find(&format!("over {WILD_RANGE} times the median range"), &|bar| {
            bars.timeframe().is_intraday() && bar.high - bar.low > wild
        }),
        find("with unknown volume", &|bar| has_volume && bar.volume.is_nan()),
        find("with negative volume", &|bar| bar.volume < 0.0),
        (!has_volume).then(|| "No bar has any volume.".to_owned()),
        tally(bars, overlaps(bars), "cut short by the next one"),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn overlaps(bars: &Bars) -> impl Iterator<Item = bool> {
    let length = bars.timeframe().duration();
    bars.time.iter().zip(bars.time.iter().skip(1)).map(move |(&time, &next)| next - time < length)
}

/// `is_odd` has an answer for each bar.
fn tally(bars: &Bars, is_odd: impl Iterator<Item = bool>, what: &str) -> Option<String> {
    let mut rows = is_odd.enumerate().filter(|&(_, odd)| odd);
    let (first, _) = rows.next()?;
    Some(format!(
        "{} {what}, the first at {}.",
        counted(1 + rows.count(), "bar"),
        when(bars, first)
    ))
}
