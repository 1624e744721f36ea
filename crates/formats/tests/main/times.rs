//! Zones, stamps, dates and timeframes.

use checkrein_formats::read_bytes;
use checkrein_market::{Calendar, Duration, Time};
use jiff::tz::TimeZone;

use crate::support::{HEADER, at_times, error, import, open_times, options, stamps, time};

fn on_the_wall(times: &[Time], zone: &str, late: i64) -> String {
    let zone = TimeZone::get(zone).unwrap();
    at_times(times.iter().map(|&time| (time + Duration::minutes(late)).local(&zone)))
}

#[test]
fn one_instant_reads_the_same_in_every_spelling() {
    for spelling in [
        "2025-01-13T14:30:00.000000000Z",
        "2025-01-13 20:00:00+05:30",
        "2025-01-13T09:30-0500",
        "2025-01-13 15:30:00+01",
        "2025-01-13T09:30:00-05:00[America/New_York]",
        "2025/1/13 14:30 UTC",
        "13.01.2025 14:30",
        "1/13/25 9:30 AM EST",
        "13 January 2025 2:30:00 pm",
        "Mon Jan 13 2025 08:30:00 GMT-0600 (Central Standard Time)",
        "20250113T143000Z",
        "202501131430",
        "20250113143000",
        "45670.604166667",
        "1736778600",
        "1736778600.0",
        "1736778600000",
        "1736778600000000",
        "1736778600000000000",
    ] {
        let read = import(&at_times([spelling]), "zone=UTC");
        assert_eq!(stamps(&read), ["2025-01-13T14:30:00Z"], "{spelling}");
    }
}

#[test]
fn day_and_month_come_from_the_whole_file_or_else_from_the_option() {
    let early = at_times(["01/02/2025", "02/02/2025"]);
    assert_eq!(
        error(&early, ""),
        "line 2: \"01/02/2025\" could be day first or month first; give --date-order dmy or mdy"
    );
    assert_eq!(stamps(&import(&early, "order=dmy")), ["2025-02-01", "2025-02-02"]);

    let minutes = (0..1200).map(|minute| format!("12/02/2025 {}:{:02}", minute / 60, minute % 60));
    let late = at_times(minutes.chain(["13/02/2025 0:00".to_owned()]));
    assert_eq!(stamps(&import(&late, "zone=UTC"))[0], "2025-02-12T00:00:00Z");
}

#[test]
fn trading_hours_settle_the_zone_and_the_stamp_across_a_clock_change() {
    for (symbol, calendar) in [("MNQ", Calendar::CmeEquity), ("AAPL", Calendar::UsStocks)] {
        let times = open_times("2025-03-04T00:00:00Z", 10, calendar);
        for zone in ["UTC", "America/New_York", "America/Chicago", "Europe/Berlin", "Asia/Tokyo"] {
            for late in [0, 5] {
                let read = import(&on_the_wall(&times, zone, late), &format!("symbol={symbol}"));

                assert!(read.bars.time == times, "{symbol} {zone} {late}");
                assert!(
                    read.notes[0].starts_with(&format!("Took times for {zone}, which best fits"))
                );
                assert_eq!(read.notes.len(), if late == 0 { 1 } else { 2 });
            }
        }
    }
}

#[test]
fn a_stretch_cut_from_a_file_gets_the_right_zone_or_none() {
    let mut settled = 0;
    for (symbol, calendar) in [("MNQ", Calendar::CmeEquity), ("AAPL", Calendar::UsStocks)] {
        let all = open_times("2025-02-06T00:00:00Z", 7, calendar);
        for zone in ["UTC", "America/New_York", "America/Chicago", "America/Los_Angeles"] {
            for (start, length) in (0..all.len()).step_by(2).zip([20, 70, 300].into_iter().cycle())
            {
                let times = &all[start..all.len().min(start + length)];
                let text = on_the_wall(times, zone, 0);
                // Such a cut cannot be told from the week's open in another zone.
                if text.starts_with(&format!("{HEADER}2025-02-09"))
                    && times[0].millis() % 3_600_000 == 0
                {
                    continue;
                }
                let options = options(&format!("symbol={symbol}"));
                if let Ok(read) = read_bytes(text.as_bytes(), &options) {
                    assert!(read.bars.time == times, "{symbol} {zone} from {}", times[0]);
                    settled += 1;
                }
            }
        }
    }
    assert!(settled > 100);
}

#[test]
fn a_zone_that_cannot_be_settled_is_asked_for() {
    let text = at_times(["2025-01-14 11:00:00", "2025-01-14 11:01:00"]);

    assert!(error(&text, "").contains("no --symbol with trading hours"));
    assert!(error(&text, "symbol=MNQ").contains("do not settle it"));
    assert!(error(&text, "symbol=MNQ").contains("give --zone"));
    assert_eq!(stamps(&import(&text, "zone=-06:00"))[0], "2025-01-14T17:00:00Z");
}

#[test]
fn a_repeated_hour_is_passed_through_twice_and_a_skipped_one_is_refused() {
    let start = time("2025-11-02T04:00:00Z");
    let times: Vec<_> = (0..8).map(|step| start + Duration::minutes(30 * step)).collect();
    assert_eq!(import(&on_the_wall(&times, "America/New_York", 0), "zone=ET").bars.time, times);

    let skipped = at_times(["2025-03-09 01:30:00", "2025-03-09 02:30:00"]);
    assert!(error(&skipped, "zone=ET").starts_with("line 3: clocks in America/New_York skipped"));
}

#[test]
fn a_short_last_bar_opens_when_the_one_before_it_closed() {
    let closes = ["18:30", "19:30", "20:30", "21:00"].map(|at| format!("2025-01-13T{at}:00Z"));
    let opens = ["17:30", "18:30", "19:30", "20:30"].map(|at| format!("2025-01-13T{at}:00Z"));

    assert_eq!(stamps(&import(&at_times(closes), "stamp=close")), opens);
}

#[test]
fn daily_bars_take_their_trading_date_wherever_in_the_day_they_are_stamped() {
    let days = ["2025-03-06", "2025-03-07", "2025-03-10", "2025-03-11"];
    for (zone, hours) in [
        ("America/New_York", 0),
        ("America/New_York", 9),
        ("America/New_York", 16),
        ("America/New_York", -6),
        ("America/New_York", -7),
        ("Europe/Athens", 0),
        ("Asia/Tokyo", 0),
    ] {
        let zone = TimeZone::get(zone).unwrap();
        let midnight = |day: &str| Time::from_local(day.parse().unwrap(), &zone);
        let text = at_times(days.map(|day| midnight(day) + Duration::hours(hours)));
        assert_eq!(stamps(&import(&text, "")), days, "{hours}");
    }
}

#[test]
fn weekly_bars_take_their_monday_and_monthly_ones_are_refused() {
    for days in [["2025-01-10", "2025-01-17"], ["2025-01-05", "2025-01-12"]] {
        assert_eq!(stamps(&import(&at_times(days), "")), ["2025-01-06", "2025-01-13"]);
    }
    let months = at_times((1..6).map(|month| format!("2025-0{month}-01")));
    assert!(error(&months, "").contains("export weekly or shorter bars"));
}

#[test]
fn a_thinly_traded_symbol_has_the_timeframe_that_its_gaps_share() {
    let text = at_times([0, 10, 25, 55].map(|minute| format!("2025-01-13T14:{minute:02}:00Z")));

    assert_eq!(import(&text, "").bars.timeframe().to_string(), "5m");
}

#[test]
fn a_column_of_close_times_is_taken_at_its_word() {
    let text = at_times([1_736_778_659_999_i64, 1_736_778_719_999]).replace("time", "close_time");

    assert_eq!(stamps(&import(&text, "")), ["2025-01-13T14:30:00Z", "2025-01-13T14:31:00Z"]);
}
