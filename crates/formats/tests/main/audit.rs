use checkrein_market::{Bars, Calendar, Duration, Timeframe};

use crate::support::{bars_at, csv, import, open_times, time};

fn five_minute_bars(late: i64) -> Bars {
    let times = open_times("2025-03-12T22:00:00Z", 7, Calendar::CmeEquity);
    let times = times.into_iter().map(|time| time + Duration::minutes(late));
    bars_at(times, Timeframe::minutes(5).unwrap())
}

#[test]
fn gaps_rolls_and_odd_bars_are_reported_and_closed_hours_are_not() {
    let bars = five_minute_bars(0);
    let roll = bars.time.binary_search(&time("2025-03-16T22:00:00Z")).unwrap();
    let mut rows: Vec<_> = bars.iter().collect();
    for (row, bar) in rows.iter_mut().enumerate() {
        let price = if row < roll { 100.0 } else { 300.0 };
        (bar.open, bar.high, bar.low, bar.close) = (price, price + 1.0, price - 1.0, price);
    }
    (rows[1].close, rows[2].open) = (105.0, 100.1);
    rows.drain(12..15);
    let text = csv(&Bars::new(bars.timeframe(), rows.into_iter().collect()).unwrap());

    assert_eq!(
        import(&text, "symbol=MNQ").audit().to_string(),
        "Read CSV: 1377 bars of 5m, from 2025-03-12T22:00:00Z to 2025-03-19T20:55:00Z.\n\
         1 gap; the longest is 3 bars, after 2025-03-12T22:55:00Z.\n\
         Spans 1 contract roll; the largest jump near each: +200 at 2025-03-16T22:00:00Z.\n\
         1 bar with an open or close outside the high and low, the first at 2025-03-12T22:05:00Z.\n\
         1 bar with prices between ticks, the first at 2025-03-12T22:10:00Z.\n"
    );
}

#[test]
fn times_that_look_like_closes_or_another_zone_are_pointed_out() {
    let audit = |late| import(&csv(&five_minute_bars(late)), "symbol=MNQ").audit().to_string();

    assert!(audit(5).contains("fit MNQ's hours better as closes"));
    assert!(audit(60).contains("60 bars outside MNQ's trading hours"));
}
