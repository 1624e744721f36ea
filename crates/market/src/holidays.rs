//! US exchange holidays: rules that hold in any year, and the days on which they did not.

use jiff::{
    ToSpan,
    civil::{Date, Weekday, date},
};

/// How a weekday differs from a normal one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holiday {
    /// Stocks and futures are both closed.
    Closed,
    /// Stocks are closed, and futures stop around midday.
    Federal,
    /// Stocks close at 13:00 New York, and futures soon after.
    HalfDay,
    /// Stocks are closed, and equity futures stop at this New York hour and minute.
    FuturesUntil(i8, i8),
    /// Stocks are closed by a decision of the day, and equity futures stop at the usual open.
    Unscheduled,
}

/// A Good Friday has a short futures session when the jobs report falls on it.
const JOBS_REPORT: Option<Holiday> = Some(Holiday::FuturesUntil(9, 15));

/// `None` is a normal day that the rules would shorten.
const EXCEPTIONS: [(Date, Option<Holiday>); 20] = [
    (date(2001, 9, 11), Some(Holiday::Closed)),
    (date(2001, 9, 12), Some(Holiday::Closed)),
    (date(2001, 9, 13), Some(Holiday::Closed)),
    (date(2001, 9, 14), Some(Holiday::Closed)),
    (date(2002, 7, 3), None),
    (date(2002, 7, 5), Some(Holiday::HalfDay)),
    (date(2003, 12, 26), Some(Holiday::HalfDay)),
    (date(2004, 6, 11), Some(Holiday::Unscheduled)),
    (date(2007, 1, 2), Some(Holiday::Unscheduled)),
    (date(2007, 4, 6), JOBS_REPORT),
    (date(2010, 4, 2), JOBS_REPORT),
    (date(2012, 4, 6), JOBS_REPORT),
    (date(2012, 10, 29), Some(Holiday::Unscheduled)),
    (date(2012, 10, 30), Some(Holiday::Unscheduled)),
    (date(2015, 4, 3), JOBS_REPORT),
    (date(2018, 12, 5), Some(Holiday::Unscheduled)),
    (date(2021, 4, 2), JOBS_REPORT),
    (date(2023, 4, 7), JOBS_REPORT),
    (date(2025, 1, 9), Some(Holiday::Unscheduled)),
    (date(2026, 4, 3), JOBS_REPORT),
];

/// What is special about `day`. Weekends count as closed.
pub(crate) fn holiday(day: Date) -> Option<Holiday> {
    if let Some(&(_, exception)) = EXCEPTIONS.iter().find(|(date, _)| *date == day) {
        return exception;
    }
    let weekday = day.weekday();
    let (monday, friday) = (weekday == Weekday::Monday, weekday == Weekday::Friday);
    // A fixed holiday moves from Saturday to Friday, and from Sunday to Monday.
    let observes = |fixed: i8| {
        day.day() == fixed
            || (friday && day.day() == fixed - 1)
            || (monday && day.day() == fixed + 1)
    };
    match (day.month(), day.day()) {
        _ if matches!(weekday, Weekday::Saturday | Weekday::Sunday) => Some(Holiday::Closed),
        (1, _) if observes(1) => Some(Holiday::Closed),
        (1, 15..=21) if monday && day.year() >= 1998 => Some(Holiday::Federal),
        (2, 15..=21) | (5, 25..) | (9, ..=7) if monday => Some(Holiday::Federal),
        (3 | 4, _) if friday && Some(day) == good_friday(day.year()) => Some(Holiday::Closed),
        (6, _) if observes(19) && day.year() >= 2022 => Some(Holiday::Federal),
        (7, _) if observes(4) => Some(Holiday::Federal),
        (11, 22..=28) if weekday == Weekday::Thursday => Some(Holiday::Federal),
        (11, 23..=29) if friday => Some(Holiday::HalfDay),
        (12, _) if observes(25) => Some(Holiday::Closed),
        (7, 3) | (12, 24) => Some(Holiday::HalfDay),
        _ => None,
    }
}

pub(crate) fn is_business_day(day: Date) -> bool {
    matches!(holiday(day), None | Some(Holiday::HalfDay))
}

pub(crate) fn business_days_before(day: Date, count: usize) -> Date {
    let mut earlier = day.series((-1).day()).skip(1).filter(|&day| is_business_day(day));
    earlier.nth(count.saturating_sub(1)).unwrap_or(day)
}

/// Two days before Easter, by the anonymous Gregorian algorithm, whose letters these are.
fn good_friday(year: i16) -> Option<Date> {
    let (a, b, c) = (year % 19, year / 100, year % 100);
    let g = (8 * b + 13) / 25;
    let h = (19 * a + b - b / 4 - g + 15) % 30;
    let l = (32 + 2 * (b % 4) + 2 * (c / 4) - h - c % 4) % 7;
    let m = (a + 11 * h + 19 * l) / 433;
    Date::new(year, 3, 20).ok()?.checked_add((h + l - 7 * m).days()).ok()
}
