//! What rules mean.

use checkrein_market::Columns;
use checkrein_signals::Evaluator;

use crate::fixtures::*;

fn last(bars: &checkrein_market::Bars, text: &str) -> Option<f64> {
    values(bars, text).pop().unwrap()
}

#[test]
fn arithmetic_and_logic_bind_as_usual() {
    let bars = closes(&[4.0, 6.0, 10.0]);
    for (text, expected) in [
        ("2 + 3 * close - 8 / 4 / 2", 31.0),
        ("-(close - close[1]) * -2", 8.0),
        ("(close - close[1])[1]", 2.0),
        ("min(close, 7, high) + max(1, close[2]) + abs(3 - close)", 18.0),
        ("min(2) + lowest(high, 3) + highest(1)", 22.0),
        ("close + 3 ticks + 1 point", 11.75),
        ("close > 5 or close > 20 and close > 30", 1.0),
        ("not close > 20 and close > 30", 0.0),
        ("(close == 6)[1] and close != 6", 1.0),
        ("bars_since(close < 5)", 2.0),
        ("sum(if(close > 5, 1, 0), 3)", 2.0),
    ] {
        assert_eq!(last(&bars, text), Some(expected), "{text}");
    }
}

#[test]
fn a_missing_value_is_neither_true_nor_false() {
    let bars = closes(&[4.0, 6.0, 10.0]);
    for text in [
        "ema(50) > 0",
        "not ema(50) > 0",
        "ema(50) != 0",
        "not close crosses_above ema(3)",
        "max(ema(50), 1)",
        "close / (close - 10)",
        "bars_since(close > 99)",
    ] {
        assert_eq!(last(&bars, text), None, "{text}");
    }
    assert_eq!(last(&bars, "ema(50) > 0 or close > 0"), Some(1.0));
    assert_eq!(last(&bars, "coalesce(ema(50), close)"), Some(10.0));
}

#[test]
fn a_cross_starts_at_or_behind_the_level_and_ends_beyond_it() {
    let bars = closes(&[6.0, 4.0, 5.0, 6.0, 7.0, 5.0, 4.0, 6.0]);

    assert_eq!(true_rows(&bars, "close crosses_above 5"), [3, 7]);
    assert_eq!(true_rows(&bars, "close crosses_below 5"), [1, 6]);
}

#[test]
fn ta_lib_functions_take_options_series_and_named_outputs() {
    let bars = walk(&mnq(), "3m", EVENING, 200, 1);
    for (one, other) in [
        ("macd(12,26,9).signal", "macd().macdsignal"),
        ("macd(12, 26, 9).hist", "macd(12, 26, 9) - macd(close).signal"),
        ("bbands(20, 3).lower", "bbands(20, 3, 3).lowerband"),
        ("ma(10, \"ema\")", "ema(close, 10)"),
        ("highest(5)", "ta_max(high, 5)"),
        ("keltner_upper", "ema(20) + 1.5 * atr(20)"),
        ("supertrend_dir", "if(close >= supertrend(10, 3), 1, -1)"),
    ] {
        assert!(last(&bars, one).is_some());
        assert_close(&values(&bars, one), &values(&bars, other), one);
    }
    assert_eq!(
        values(&closes(&[1.0, 2.0, 6.0, 7.0]), "ema(3)"),
        [None, None, Some(3.0), Some(5.0)]
    );
}

#[test]
fn a_level_that_restarts_is_not_crossed() {
    // Prices only fall, so they pass a level upward only where the level jumps below them.
    let falling = |row: i32| [0.0, 0.0, -4.0, -1.0].map(|by| 5000.0 + by - f64::from(row));
    let bars = candles("1h", EVENING, &(0..72).map(falling).collect::<Vec<_>>());
    for level in [
        "vwap_session",
        "vwap_session + 1 tick",
        "prior_low",
        "htf_low(240)",
        "prior_val - 10",
        "session_vah",
    ] {
        let jumps = true_rows(&bars, &format!("close > {level} and (close <= {level})[1]"));
        assert!(!jumps.is_empty(), "{level}");
        assert_eq!(true_rows(&bars, &format!("close crosses_above {level}")), [0; 0], "{level}");
    }
    assert!(!true_rows(&bars, "close crosses_below prior_low").is_empty());
}

#[test]
fn bars_that_start_inside_a_session_give_missing_levels() {
    let whole = walk(&mnq(), "3m", EVENING, 1000, 1);
    let (from, next_day) = (312, 460);
    assert_eq!(values(&whole, "minute_et")[from], Some(576.0));
    let late = whole.slice(from..whole.len());

    for level in "vwap_session vwap_rth or_high ib_low rth_open rth_high overnight_high prior_high prior_poc session_poc adr(1) htfc_high(1440)".split(' ') {
        let found = values(&late, level);
        assert!(found[..next_day - from].iter().all(Option::is_none), "{level}");
        assert!(found.iter().any(Option::is_some), "{level}");
    }
    assert_eq!(
        values(&late, "vwap_session")[next_day - from..],
        values(&whole, "vwap_session")[next_day..]
    );
}

#[test]
fn absent_volume_is_unknown_and_not_zero() {
    let bars =
        edited(&walk(&mnq(), "3m", EVENING, 470, 1), |columns| columns.volume[450] = f64::NAN);
    let missing = |text: &str| {
        let found = values(&bars, text);
        (440..470).filter(|&row| found[row].is_none()).collect::<Vec<_>>()
    };

    assert_eq!(missing("volume < 1e9"), [450]);
    for text in ["vol_sma(3)", "ofi(3)", "vp_poc(3)", "vwma(3)", "mfi(2)"] {
        assert_eq!(missing(text), [450, 451, 452], "{text}");
    }
    assert_eq!(missing("vwap_session"), (450..460).collect::<Vec<_>>());
    assert_eq!(last(&edited(&bars, |columns| columns.volume.fill(0.0)), "vol_sma(3)"), None);
}

#[test]
fn order_flow_is_measured_where_it_covers_half_the_volume_and_otherwise_estimated() {
    let bars = candles("1m", EVENING, &[[1.0, 4.0, 0.0, 3.0], [1.0, 4.0, 0.0, 3.0], [2.0; 4]]);
    let bars = edited(&bars, |columns| {
        columns.fields.insert(Columns::BUY_VOLUME.into(), vec![10.0, 10.0, f64::NAN]);
        columns.fields.insert(Columns::SELL_VOLUME.into(), vec![40.0, 39.0, f64::NAN]);
    });

    assert_eq!(values(&bars, "delta(1)"), [Some(-30.0), Some(50.0), Some(-100.0)]);
    assert_eq!(last(&bars, "ofi(3)"), Some(-80.0 / 250.0));
    assert_eq!(values(&bars, "field(\"sell_volume\")"), [Some(40.0), Some(39.0), None]);
}

#[test]
fn a_higher_timeframe_is_known_from_the_bar_that_closes_it() {
    let bars = closes(&[1.0, 2.0, 3.0, 4.0, 5.0]);

    assert_eq!(
        values(&bars, "on(\"6m\", close)"),
        [None, Some(2.0), Some(2.0), Some(4.0), Some(4.0)]
    );
    assert_eq!(values(&bars, "htf_close(6)"), [None, None, Some(2.0), Some(2.0), Some(4.0)]);
    assert_eq!(values(&bars, "htfc_low(6)"), [0.0, 0.0, 2.0, 2.0, 4.0].map(Some));
}

#[test]
fn a_week_is_complete_on_its_last_trading_day() {
    // Friday 18 April is a holiday.
    let spy = instrument("SPY");
    let bars = walk(&spy, "1d", "2025-04-14T00:00:00Z", 5, 1);
    let (evaluator, thursday) = (Evaluator::new(&bars, &spy), Some(bars.close[3]));

    assert_eq!(column(&evaluator, "on(\"1w\", close)"), [None, None, None, thursday, thursday]);
    assert_eq!(column(&evaluator, "prior_close")[4], thursday);
}

#[test]
fn a_half_day_is_the_prior_day_of_the_next() {
    let spy = instrument("SPY");
    let bars = walk(&spy, "30m", "2025-11-28T14:30:00Z", 9, 1);

    let prior = column(&Evaluator::new(&bars, &spy), "prior_close");

    assert_eq!(prior[6..], [None, Some(bars.close[6]), Some(bars.close[6])]);
}

#[test]
fn another_symbol_is_read_as_of_the_close_and_goes_missing_when_its_bars_stop() {
    let (bars, other) =
        (closes(&[1.0; 6]), candles("1m", EVENING, &[[7.0; 4], [8.0; 4], [9.0; 4]]));
    let evaluator = Evaluator::new(&bars, &mnq()).with_other(&other, &instrument("MES"));

    let found = column(&evaluator, "of(\"MES\", high - low)");

    assert_eq!(found, [Some(2.0), Some(2.0), Some(2.0), None, None, None]);
    assert_eq!(column(&evaluator, "of(\"MYM\", close)"), [None; 6]);
}

#[test]
fn a_supplied_daily_bar_is_hidden_until_its_session_closes() {
    let bars = walk(&mnq(), "1h", EVENING, 24, 1);
    let daily = candles("1d", "2025-03-03T00:00:00Z", &[[1.0; 4], [2.0; 4], [3.0; 4]]);

    let found = column(&Evaluator::new(&bars, &mnq()).with_daily(&daily), "on(\"1d\", close)");

    assert_eq!([found[0], found[21], found[22], found[23]], [1.0, 1.0, 2.0, 2.0].map(Some));
}
