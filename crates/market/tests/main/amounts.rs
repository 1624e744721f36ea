use checkrein_market::{Duration, Money, Percent, Price, Timeframe};

use crate::parse;

#[test]
fn sums_that_floats_get_wrong_are_exact() {
    assert_eq!(parse::<Money>("0.1") + parse("0.2"), parse("0.3"));
    assert_eq!(Price::from_f64(0.1 + 0.2), Some(parse("0.3")));
}

#[test]
fn amounts_print_as_traders_write_them() {
    assert_eq!(parse::<Price>("21498").to_string(), "21498.00");
    assert_eq!(parse::<Price>("-0.015625").to_string(), "-0.015625");
    assert_eq!(parse::<Money>("-1234567.505").to_string(), "-$1,234,567.51");
    assert_eq!(format!("{:+}", parse::<Money>("100")), "+$100.00");
    assert_eq!(parse::<Money>("-0.001").to_string(), "$0.00");
}

#[test]
fn text_that_is_no_exact_amount_is_refused() {
    for text in ["", "-", ".", "1e3", "1,000", "NaN", "0.000000001", "99999999999999999999"] {
        assert!(text.parse::<Price>().is_err(), "{text}");
    }
    assert_eq!(Price::from_f64(f64::NAN), None);
    assert_eq!(Price::from_f64(1e300), None);
}

#[test]
fn an_overflow_stays_above_every_limit() {
    assert_eq!(parse::<Money>("700000") * i64::from(u32::MAX) + parse("1"), Money::MAX);
}

#[test]
fn prices_round_to_ticks_on_both_sides_of_zero() {
    let tick = parse("0.25");
    let rounded = |text| {
        let price: Price = parse(text);
        [price.floor_to(tick), price.round_to(tick), price.ceil_to(tick)].map(Price::to_f64)
    };
    assert_eq!(rounded("10.30"), [10.25, 10.25, 10.5]);
    assert_eq!(rounded("-10.30"), [-10.5, -10.25, -10.25]);
    assert_eq!(rounded("10.25"), [10.25; 3]);
}

#[test]
fn every_amount_survives_json() {
    for text in ["0", "21503.25", "-0.00000001", "91234567890.12345678"] {
        let amount: Money = parse(text);
        let json = serde_json::to_string(&amount).unwrap();
        assert_eq!(serde_json::from_str::<Money>(&json).unwrap(), amount, "{json}");
    }
}

#[test]
fn a_percentage_is_an_exact_share() {
    assert_eq!(parse::<Money>("50000").percent(parse("0.5%")), parse("250"));
    assert_eq!(parse::<Percent>("55%").whole_of(parse("2200")), parse("4000"));
    assert!("0.5".parse::<Percent>().is_err());
}

#[test]
fn durations_and_timeframes_read_back_what_they_print() {
    for text in ["30s", "8h", "1h 30m"] {
        assert_eq!(parse::<Duration>(text).to_string(), text);
    }
    for text in ["15s", "3m", "4h", "1d", "1w"] {
        assert_eq!(parse::<Timeframe>(text).to_string(), text);
    }
    assert_eq!(parse::<Duration>("2d"), Duration::hours(48));
    assert!("-5m".parse::<Duration>().is_err());
    assert!("0m".parse::<Timeframe>().is_err());
}
