//! Tells the length of bars from how their times are spaced.

use checkrein_market::{Time, Timeframe};

use crate::{
    Error, Stamp,
    draft::{DAY, HOUR},
};

/// Daily bars are further apart than this, even around an early close or a clock change.
const LONGEST_INTRADAY_GAP: i64 = 19 * HOUR;
const STRETCHES: usize = 16;
const STRETCH_ROWS: usize = 256;

/// The gaps within some stretches from all over `time`, shortest first.
fn sample(time: &[Time]) -> Vec<i64> {
    let mut gaps = Vec::new();
    for stretch in time.chunks((time.len() / STRETCHES).max(STRETCH_ROWS)) {
        let mut stretch: Vec<_> = stretch.iter().take(STRETCH_ROWS).collect();
        stretch.sort_unstable();
        gaps.extend(stretch.iter().zip(stretch.iter().skip(1)).map(|(&&a, &&b)| (b - a).millis()));
    }
    gaps.retain(|&gap| gap > 0);
    gaps.sort_unstable();
    gaps
}

/// `None` if all rows have the same time. They may be in any order.
pub(super) fn infer(time: &[Time], stamp: Option<Stamp>) -> Result<Option<Timeframe>, Error> {
    let gaps = sample(time);
    let Some(&lower_quartile) = gaps.get(gaps.len() / 4) else { return Ok(None) };
    let (short, _) = gaps.split_at(gaps.partition_point(|&gap| gap <= LONGEST_INTRADAY_GAP));
    if short.len() * 5 >= gaps.len() {
        return intraday(short, stamp).map(Some);
    }
    match (lower_quartile + DAY / 2) / DAY {
        ..=5 => Ok(Some(Timeframe::Day)),
        6..=8 => Ok(Some(Timeframe::Week)),
        // A few rows may be any days at all.
        _ if gaps.len() < 3 => Ok(Some(Timeframe::Day)),
        days => Err(Error::Timeframe(format!(
            "the bars are about {days} days apart; export weekly or shorter bars, \
             or give --date-order if the dates were misread"
        ))),
    }
}

/// The shortest gap that is common, or for a thinly traded symbol the grid that all gaps share.
fn intraday(gaps: &[i64], stamp: Option<Stamp>) -> Result<Timeframe, Error> {
    let mut common = gaps.chunk_by(|a, b| a == b).filter(|same| same.len() * 4 >= gaps.len());
    let common = match stamp {
        // Between close times, a session's short last bar makes a shorter gap that is common too.
        Some(Stamp::Close) => common.max_by_key(|same| same.len()),
        _ => common.next(),
    };
    let common = common.filter(|same| same.len() > 1).and_then(|same| same.first());
    let millis = common.copied().unwrap_or_else(|| gaps.iter().copied().fold(0, gcd));
    let seconds = u32::try_from(millis / 1000).ok().filter(|_| millis % 1000 == 0);
    seconds.and_then(Timeframe::seconds).ok_or_else(|| {
        let why = "the rows are not whole seconds apart; export time bars, not ticks or range bars";
        Error::Timeframe(why.to_owned())
    })
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Refuses a length that most of the first bars are too close together to have.
pub(super) fn check(time: &[Time], length: Timeframe) -> Result<(), Error> {
    let time = time.get(..STRETCH_ROWS).unwrap_or(time);
    // A session's end, a holiday or a clock change can take up to half off a gap.
    let least = length.duration().millis() / 2;
    let gaps = time.iter().zip(time.iter().skip(1)).map(|(&a, &b)| (b - a).millis().abs());
    if gaps.filter(|gap| (1..=least).contains(gap)).count() * 2 <= time.len() {
        return Ok(());
    }
    Err(Error::Timeframe(format!(
        "the bars are too close together to be {length} long; \
         keep one timeframe in a file, and correct any barSize"
    )))
}
