use checkrein_market::{Calendar, Date, Time, TimeOfDay, Window};
use jiff::ToSpan;

use crate::parse;

fn hours(calendar: Calendar, day: &str) -> Option<String> {
    calendar.session(parse(day)).map(|session| format!("{} {}", session.open, session.close))
}

/// The month and day of each weekday of `year` on which stocks trade for `length` minutes.
fn stock_days(year: i16, length: i64) -> String {
    let minutes = |day| {
        let session = Calendar::UsStocks.session(day);
        session.map_or(0, |session| (session.close - session.open).millis() / 60_000)
    };
    let days = Date::new(year, 1, 1).unwrap().series(1.day()).take_while(|day| day.year() == year);
    let days =
        days.filter(|day| day.weekday().to_monday_one_offset() <= 5 && minutes(*day) == length);
    days.map(|day| day.strftime("%m-%d").to_string()).collect::<Vec<_>>().join(" ")
}

#[test]
fn stock_holidays_follow_the_rules_in_any_year() {
    for (year, closed) in [
        (2005, "01-17 02-21 03-25 05-30 07-04 09-05 11-24 12-26"),
        (2024, "01-01 01-15 02-19 03-29 05-27 06-19 07-04 09-02 11-28 12-25"),
        (2025, "01-01 01-09 01-20 02-17 04-18 05-26 06-19 07-04 09-01 11-27 12-25"),
        (2026, "01-01 01-19 02-16 04-03 05-25 06-19 07-03 09-07 11-26 12-25"),
        (2027, "01-01 01-18 02-15 03-26 05-31 06-18 07-05 09-06 11-25 12-24"),
        (2030, "01-01 01-21 02-18 04-19 05-27 06-19 07-04 09-02 11-28 12-25"),
    ] {
        assert_eq!(stock_days(year, 0), closed, "{year}");
    }
}

#[test]
fn half_days_follow_the_rules() {
    let half_days = [2024, 2025, 2026, 2027].map(|year| stock_days(year, 210));

    assert_eq!(half_days, ["07-03 11-29 12-24", "07-03 11-28 12-24", "11-27 12-24", "11-26"]);
}

#[test]
fn sessions_follow_both_clock_changes() {
    for (day, expected) in [
        ("2025-03-07", "2025-03-06T23:00:00Z 2025-03-07T22:00:00Z"),
        ("2025-03-10", "2025-03-09T22:00:00Z 2025-03-10T21:00:00Z"),
        ("2025-10-31", "2025-10-30T22:00:00Z 2025-10-31T21:00:00Z"),
        ("2025-11-03", "2025-11-02T23:00:00Z 2025-11-03T22:00:00Z"),
    ] {
        assert_eq!(hours(Calendar::CmeEquity, day).unwrap(), expected);
    }
    // Before 2007 the clocks changed in April.
    let stocks = hours(Calendar::UsStocks, "2005-03-21").unwrap();
    assert_eq!(stocks, "2005-03-21T14:30:00Z 2005-03-21T21:00:00Z");
}

#[test]
fn futures_stop_early_on_holidays() {
    let close = |day| Calendar::CmeEquity.session(parse(day)).map(|s| s.close.to_string());

    assert_eq!(close("2025-01-20").unwrap(), "2025-01-20T18:00:00Z");
    assert_eq!(close("2025-01-09").unwrap(), "2025-01-09T14:30:00Z");
    assert_eq!(close("2025-11-28").unwrap(), "2025-11-28T18:15:00Z");
    assert_eq!(close("2026-04-03").unwrap(), "2026-04-03T13:15:00Z");
    assert_eq!([close("2025-04-18"), close("2025-12-25"), close("2025-01-04")], [None, None, None]);
}

#[test]
fn sunday_evening_belongs_to_monday() {
    let day = |time| Calendar::CmeEquity.trading_day(parse(time)).to_string();

    assert_eq!(day("2025-01-05T23:00:00Z"), "2025-01-06");
    assert_eq!(day("2025-01-06T22:59:59Z"), "2025-01-06");
    assert_eq!(day("2025-01-06T23:00:00Z"), "2025-01-07");
    assert_eq!(Calendar::CmeEquity.session_at(parse("2025-01-06T22:30:00Z")), None);
}

#[test]
fn the_next_session_skips_a_long_weekend() {
    let next = Calendar::UsStocks.session_from(parse("2025-04-17T20:00:00Z")).unwrap();

    assert_eq!(next.open, parse("2025-04-21T13:30:00Z"));
}

#[test]
fn a_window_may_cross_midnight_and_excludes_its_end() {
    let asia: Window = parse("asia");
    let inside = |time| asia.contains(parse(time));

    assert!(inside("2025-01-06T23:00:00Z") && inside("2025-01-07T07:59:00Z"));
    assert!(!inside("2025-01-07T08:00:00Z"));
    assert_eq!(asia.to_string(), "18:00-03:00@America/New_York");
    assert!("09:30-16:00".parse::<Window>().is_err());
}

#[test]
fn a_time_of_day_keeps_its_wall_clock_across_a_change() {
    let next =
        parse::<TimeOfDay>("15:50@America/New_York").next_after(parse("2025-03-08T20:50:00Z"));

    assert_eq!(next, parse::<Time>("2025-03-09T19:50:00Z"));
}
