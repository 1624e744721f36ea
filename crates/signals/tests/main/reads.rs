//! The snapshot, the higher timeframes and recent fires.

use checkrein_signals::{Alignment, Bias, Evaluator, Params, ReadError};

use crate::fixtures::*;

#[test]
fn a_snapshot_has_the_values_that_rules_see() {
    let bars = walk(&mnq(), "3m", EVENING, 840, 1);
    let mut params = Params::default();
    params.set("emaFast", 5.0).unwrap();

    let snapshot = Evaluator::new(&bars, &mnq()).snapshot(&params).unwrap();

    let json = serde_json::to_value(&snapshot).unwrap();
    for (path, rule) in [
        ("/indicators/emaFast", "ema(5)"),
        ("/levels/orHigh", "or_high"),
        ("/priorProfile/vah", "prior_vah"),
        ("/rollingProfile/poc", "vp_poc(360)"),
        ("/referenceStop", "0.5 * atr(20)"),
    ] {
        assert_eq!(
            json.pointer(path).unwrap().as_f64().unwrap(),
            values(&bars, rule)[839].unwrap()
        );
    }
    assert!(json["levels"]["adr"].is_null());
    assert!(snapshot.to_string().contains("adr missing"));
}

#[test]
fn a_snapshot_lists_equal_highs_and_what_is_left_of_gaps() {
    let mut prices = vec![10.0; 15];
    prices.extend([11.0, 10.0, 10.0, 11.125, 10.0, 10.0, 6.0, 5.0, 6.5]);
    let bars = closes(&prices);

    let snapshot = Evaluator::new(&bars, &mnq()).snapshot(&Params::default()).unwrap();

    assert!(
        snapshot
            .to_string()
            .contains("Equal highs: 12.125; equal lows: none\nUnfilled gaps: down 7.5 to 9")
    );
}

#[test]
fn a_dip_on_only_the_lowest_timeframe_is_a_pullback() {
    let price = |row: i32| {
        f64::from(if row < 4400 { row } else { 4400 - (row - 4400) / 4 })
            + 9.0 * (f64::from(row) / 6.0).sin()
    };
    let bars = closes(&(0..4720).map(price).collect::<Vec<_>>());
    let daily = walk(&mnq(), "1d", "2025-03-03T00:00:00Z", 30, 1);

    let read = Evaluator::new(&bars, &mnq()).with_daily(&daily).mtf_read(&[15, 240]).unwrap();

    let biases: Vec<_> =
        read.frames.iter().map(|frame| (frame.bias.unwrap(), frame.candles)).collect();
    assert_eq!(biases, [(Bias::Up, 59), (Bias::Down, 300)]);
    assert_eq!(
        (read.long.alignment, read.long.score, read.long.max_score),
        (Alignment::Pullback, 1, 3)
    );
    assert_eq!(read.short.alignment, Alignment::Counter);
    assert!(read.long.trend_allows && !read.short.trend_allows);
    assert_eq!(read.daily.unwrap().candles, 8, "only days that have closed");
}

#[test]
fn timeframes_that_the_bars_cannot_make_are_refused() {
    let bars = closes(&[1.0]);
    let refusal = |minutes: &[u32]| Evaluator::new(&bars, &mnq()).mtf_read(minutes).unwrap_err();

    assert_eq!(refusal(&[0]), ReadError::UnevenFrame(0));
    assert_eq!(refusal(&[7]), ReadError::UnevenFrame(7));
    assert_eq!(refusal(&[15; 7]), ReadError::TooManyFrames);
    assert_eq!(refusal(&[5]).to_string(), "3m bars cannot be combined into 5m bars");
}

#[test]
fn recent_fires_say_whether_each_was_a_candidate() {
    let strategy = strategy("mtf: reversal\nrules: {long: [close > 1]}\nrisk: {stop: close - 2}");
    let bars = closes(&[9.0, 1.0, 2.0, 3.0]);

    let recent = Evaluator::new(&bars, &mnq()).recent([&strategy], 3);

    let expected = "2025-03-03T23:03:00Z close 1: nothing fired\n\
        2025-03-03T23:06:00Z close 2: test long [the stop's distance is 0]\n\
        2025-03-03T23:09:00Z close 3: test long [candidate]";
    assert_eq!(recent.to_string(), expected);
}
