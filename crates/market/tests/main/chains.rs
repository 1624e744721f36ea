//! Choosing an option.

use checkrein_market::{
    Date, OptionFilter, OptionQuote, OptionTerms, Price, Ratio, Time, Unsuitable,
};

const TODAY: Date = Date::constant(2027, 1, 5);

/// A put that is bid at 2.00.
fn put(expiry: &str, strike: u32, delta: f64, ask: f64, open_interest: u32) -> OptionQuote {
    let symbol = format!("AAPL27{expiry}P00{strike}000").parse().unwrap();
    OptionQuote {
        symbol,
        terms: OptionTerms::of(symbol).unwrap(),
        bid: Price::new(2, 0),
        ask: Price::from_f64(ask).unwrap(),
        at: Time::default(),
        delta: Ratio::from_f64(-delta),
        implied_volatility: None,
        open_interest: Some(open_interest),
    }
}

fn filter() -> OptionFilter {
    OptionFilter::around(Ratio::new(3, 1))
}

#[test]
fn the_order_is_monthly_expiry_delta_spread_and_open_interest() {
    let mut chain = vec![
        put("0219", 190, 0.32, 2.1, 900),
        put("0219", 189, 0.28, 2.1, 100),
        put("0219", 191, 0.32, 2.2, 999),
        put("0219", 180, 0.20, 2.0, 999),
        put("0319", 190, 0.30, 2.0, 999),
        put("0212", 190, 0.30, 2.0, 999),
    ];
    let weekly = OptionFilter { monthlies_first: false, ..filter() }.select(&chain, TODAY, |_| 1);
    assert_eq!(weekly, Ok(chain[5]));

    while !chain.is_empty() {
        assert_eq!(filter().select(chain.iter().rev(), TODAY, |_| 1), Ok(chain[0]));
        chain.remove(0);
    }
}

#[test]
fn each_unsuitable_contract_is_counted_at_its_first_failure() {
    let chain = [
        put("0115", 190, 0.30, 2.1, 900),
        put("0219", 190, 0.41, 2.1, 900),
        put("0219", 190, f64::NAN, 2.1, 900),
        put("0219", 190, 0.30, 2.4, 900),
        put("0219", 190, 0.30, 1.9, 900),
        put("0219", 199, 0.30, 2.1, 900),
        put("0219", 190, 0.30, 2.1, 14),
    ];
    let size = |quote: &OptionQuote| if quote.terms.strike == Price::new(199, 0) { 0 } else { 3 };

    let why = filter().select(&chain, TODAY, size).unwrap_err();

    assert_eq!(why, Unsuitable { expiry: 1, delta: 2, spread: 2, price: 1, open_interest: 1 });
}

#[test]
fn a_monthly_moves_to_thursday_before_a_holiday() {
    let is_monthly = |expiry| put(expiry, 190, 0.3, 2.0, 0).terms.is_monthly();

    // Juneteenth is observed on Friday the 18th.
    assert_eq!(["0219", "0218", "0226", "0617"].map(is_monthly), [true, false, false, true]);
}
