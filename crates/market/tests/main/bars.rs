use checkrein_market::{Bar, Bars, BarsError, Calendar, Columns, Duration, Time, Timeframe};

use crate::parse;

/// One-minute bars from `start` whose opens count up from zero.
fn minutes(start: &str, count: i64) -> Columns {
    let bar = |n: i64| {
        let (time, open) = (parse::<Time>(start) + Duration::minutes(n), n as f64);
        Bar { time, open, high: open + 2.0, low: open - 1.0, close: open + 1.0, volume: 10.0 }
    };
    (0..count).map(bar).collect()
}

fn resampled(columns: Columns, to: &str, calendar: Calendar) -> Bars {
    Bars::new(Timeframe::MINUTE, columns).unwrap().resample(parse(to), calendar).unwrap()
}

#[test]
fn repeated_times_and_missing_prices_are_not_bars() {
    let (mut repeated, mut missing) =
        (minutes("2025-01-06T15:00Z", 3), minutes("2025-01-06T15:00Z", 3));
    repeated.time[2] = repeated.time[1];
    missing.close[1] = f64::NAN;

    assert!(matches!(
        Bars::new(Timeframe::MINUTE, repeated),
        Err(BarsError::OutOfOrder { row: 2, .. })
    ));
    assert_eq!(Bars::new(Timeframe::MINUTE, missing), Err(BarsError::NotANumber { row: 1 }));
}

#[test]
fn a_longer_bar_is_unknown_until_it_closes() {
    let bars = resampled(minutes("2025-01-06T15:00Z", 5), "3m", Calendar::CmeEquity);

    let time = parse("2025-01-06T15:00Z");
    assert_eq!(
        bars.get(0),
        Some(Bar { time, open: 0.0, high: 4.0, low: -1.0, close: 3.0, volume: 30.0 })
    );
    assert_eq!(bars.closed_by(parse("2025-01-06T15:05Z"), Calendar::CmeEquity), 1);
    assert_eq!(bars.closed_by(parse("2025-01-06T15:06Z"), Calendar::CmeEquity), 2);
}

#[test]
fn four_hour_bars_start_at_the_globex_open_and_end_at_its_close() {
    let bars = resampled(minutes("2025-01-05T23:00Z", 23 * 60), "4h", Calendar::CmeEquity);

    assert_eq!(bars.time[1], parse("2025-01-06T03:00Z"));
    assert_eq!(bars.closed_by(parse("2025-01-06T22:00Z"), Calendar::CmeEquity), 6);
}

#[test]
fn a_daily_stock_bar_leaves_out_extended_hours() {
    let bars = resampled(minutes("2025-01-06T09:00Z", 16 * 60), "1d", Calendar::UsStocks);

    assert_eq!((bars.len(), bars.open[0], bars.close[0]), (1, 330.0, 720.0));
    assert_eq!(bars.closed_by(parse("2025-01-06T20:59Z"), Calendar::UsStocks), 0);
}

#[test]
fn a_week_closes_with_its_last_session() {
    let bars = resampled(minutes("2025-04-15T14:00Z", 3000), "1w", Calendar::UsStocks);

    assert_eq!(bars.time, [parse("2025-04-14T00:00Z")]);
    assert_eq!(bars.closed_by(parse("2025-04-17T20:00Z"), Calendar::UsStocks), 1);
}

#[test]
fn one_unknown_volume_makes_the_longer_bars_unknown() {
    let mut columns = minutes("2025-01-06T15:00Z", 3);
    columns.volume[1] = f64::NAN;

    assert!(resampled(columns, "3m", Calendar::CmeEquity).volume[0].is_nan());
}

#[test]
fn hourly_bars_that_straddle_the_open_are_kept_and_never_outlast_their_longer_bar() {
    let mut hours = minutes("2025-01-06T13:00Z", 8);
    hours.time = (0..8).map(|hour| hours.time[0] + Duration::hours(hour)).collect();
    let (hours, stocks) = (Bars::new(parse("1h"), hours).unwrap(), Calendar::UsStocks);

    let (four, daily) = (
        hours.resample(parse("4h"), stocks).unwrap(),
        hours.resample(Timeframe::Day, stocks).unwrap(),
    );

    assert_eq!((four.time[1], four.close[1]), (parse("2025-01-06T14:00Z"), hours.close[4]));
    assert_eq!(daily.open, [hours.open[1]]);
    let traded =
        |row: usize| stocks.trades_during(stocks.bar_span(hours.time[row], hours.timeframe()));
    assert_eq!([traded(0), traded(1)], [false, true]);
}
