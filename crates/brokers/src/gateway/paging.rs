//! How a gateway is asked for bars.

use std::ops::Range;

use checkrein_market::{Bar, Duration, Time, Timeframe};
use serde_json::{Value, json};

use crate::remote::CallError;

const MOST_ROWS: i64 = 20_000;

/// With the numbers that ProjectX gives them.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Unit {
    Second = 1,
    Minute = 2,
    Day = 4,
    Week = 5,
}

impl Unit {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Second => "second",
            Self::Minute => "minute",
            Self::Day => "day",
            Self::Week => "week",
        }
    }
}

/// A bar's length as a number of units.
pub(crate) fn unit(timeframe: Timeframe) -> (Unit, i64) {
    match (timeframe, timeframe.duration().millis() / 1000) {
        (Timeframe::Week, _) => (Unit::Week, 1),
        (Timeframe::Day, _) => (Unit::Day, 1),
        (_, seconds) if seconds % 60 == 0 => (Unit::Minute, seconds / 60),
        (_, seconds) => (Unit::Second, seconds),
    }
}

/// Calls `fetch` with each page's `startTime`, `endTime` and `limit`. Which end the limit trims is
/// not documented, so no page spans enough time to reach it.
pub(crate) fn paged(
    timeframe: Timeframe,
    span: Range<Time>,
    mut fetch: impl FnMut(Value) -> Result<Vec<Bar>, CallError>,
) -> Result<Vec<Bar>, CallError> {
    let step = Duration::from_millis(timeframe.duration().millis() * (MOST_ROWS - 1));
    let (mut bars, mut end) = (Vec::new(), span.end);
    while end > span.start {
        let start = span.start.max(end - step);
        bars.extend(fetch(json!({"startTime": start, "endTime": end, "limit": MOST_ROWS}))?);
        end = start;
    }
    // A bar on the border of two pages comes in both.
    bars.sort_by_key(|bar| bar.time);
    bars.dedup_by_key(|bar| bar.time);
    Ok(bars)
}
