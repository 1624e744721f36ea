use checkrein_market::{Catalog, Contract, Instrument, Kind, OptionTerms, Right, Symbol};

use crate::parse;

fn instrument(symbol: &str) -> Instrument {
    Catalog::default().get(parse(symbol))
}

#[test]
fn a_point_is_worth_what_the_exchange_says() {
    for (symbol, dollars) in [("MNQ", "2"), ("MYM", "0.5"), ("ZN", "1000"), ("6E", "125000")] {
        assert_eq!(instrument(symbol).point_value.value(parse("1"), 1), parse(dollars), "{symbol}");
    }
    assert_eq!(instrument("ZN").tick_value(), parse("15.625"));
}

#[test]
fn equity_futures_roll_on_the_monday_of_expiry_week() {
    let front = |time| instrument("MNQ").front(parse(time)).to_string();

    assert_eq!(front("2025-03-14T20:59:00Z"), "MNQ:2025-03");
    assert_eq!(front("2025-03-16T22:00:00Z"), "MNQ:2025-06");
    assert_eq!(front("2025-12-31T15:00:00Z"), "MNQ:2026-03");
}

#[test]
fn last_trading_days_follow_each_familys_rule() {
    for (contract, expected) in [
        ("ES:2027-03", "2027-03-19"),
        ("ES:2027-06", "2027-06-17"),
        ("CL:2020-05", "2020-04-21"),
        ("MCL:2025-02", "2025-01-17"),
        ("NG:2025-02", "2025-01-29"),
        ("GC:2025-02", "2025-02-26"),
        ("6E:2025-03", "2025-03-17"),
        ("ZN:2025-03", "2025-03-20"),
    ] {
        let Contract { symbol, month } = parse(contract);
        let last = instrument(symbol.as_str()).expiry.unwrap().last_trading_day(month.unwrap());
        assert_eq!(last.to_string(), expected, "{contract}");
    }
}

#[test]
fn an_option_symbol_gives_its_terms_padded_or_not() {
    let contract: Contract = parse("AAPL  140118C00007500");
    let terms = OptionTerms::of(contract.symbol).unwrap();

    assert_eq!(contract, parse("AAPL140118C00007500"));
    assert_eq!((terms.root, terms.expiry), (parse("AAPL"), parse("2014-01-18")));
    assert_eq!((terms.right, terms.strike), (Right::Call, parse("7.5")));
    assert_eq!(instrument("AAPL140118C00007500").tick_value(), parse("1"));
}

#[test]
fn any_other_symbol_is_a_stock() {
    assert_eq!(instrument("BRK.B").kind, Kind::Stock);
}

#[test]
fn a_symbol_cannot_spell_a_path() {
    for text in ["", "..", "../X", "A/B", "mnq", "MNQ ", ".A", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"] {
        assert!(text.parse::<Symbol>().is_err(), "{text}");
    }
}
