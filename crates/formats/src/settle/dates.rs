//! Turns the stamps of daily and weekly bars into dates.

use checkrein_market::{Calendar, Time, Timeframe};

use crate::draft::{Clock, DAY, Draft, HOUR};

/// How much earlier in its day than usual a stamp may be: an early close and a clock change.
const SLACK: i64 = 6 * HOUR;

/// Monday is 0. The first of January 1970 was a Thursday.
fn weekday(day: i64) -> i64 {
    (day + 3).rem_euclid(7)
}

/// Gives every row midnight UTC of its trading date, or of its week's Monday.
pub(super) fn restamp(draft: &mut Draft, timeframe: Timeframe) {
    let time = &draft.columns.time;
    let mut days: Vec<_> = time.iter().map(|time| time.millis().div_euclid(DAY)).collect();
    if time.iter().any(|time| time.millis() % DAY != 0) {
        days = trading_days(time, draft.clock);
        if let Some((first, &day)) = time.first().zip(days.first())
            && day != first.millis().div_euclid(DAY)
        {
            let date = Time::from_millis(day * DAY).utc_date();
            draft.notes.push(format!("Dated each bar by its trading day: the first is {date}."));
        }
    }
    if timeframe == Timeframe::Week {
        // A week that is stamped on a Sunday starts then; one stamped on a Friday ends then.
        let monday = |day: i64| if weekday(day) == 6 { day + 1 } else { day - weekday(day) };
        if days.iter().any(|&day| day != monday(day)) {
            draft.notes.push("Dated each weekly bar by its Monday.".to_owned());
        }
        days = days.into_iter().map(monday).collect();
    }
    draft.columns.time = days.into_iter().map(|day| Time::from_millis(day * DAY)).collect();
}

/// Dates one stamp, and counts days from it, so that a clock change cannot move a date.
fn trading_days(time: &[Time], clock: Clock) -> Vec<i64> {
    let (Some(&first), Some(&middle)) = (time.first(), time.get(time.len() / 2)) else {
        return Vec::new();
    };
    let (anchor, its_midnight) = match clock {
        Clock::Wall => (middle, middle.millis()),
        Clock::Zoned(offset) if (first.millis() + offset) % DAY == 0 => {
            (first, first.millis() + offset)
        }
        // Globex's day starts at 18:00 New York, and so holds most markets' opens and closes.
        Clock::Zoned(_) => {
            (middle, Time::from_date(Calendar::CmeEquity.trading_day(middle)).millis())
        }
    };
    let since = |time: &Time| ((*time - anchor).millis() + SLACK).div_euclid(DAY);
    let days: Vec<_> = time.iter().map(|time| its_midnight.div_euclid(DAY) + since(time)).collect();
    // Sundays without Fridays mean that each bar is stamped on the evening before its day.
    let count = |wanted| days.iter().filter(|&&day| weekday(day) == wanted).count();
    let evening_before = count(6) > 2 * (count(4) + count(5));
    days.into_iter().map(|day| day + i64::from(evening_before)).collect()
}
