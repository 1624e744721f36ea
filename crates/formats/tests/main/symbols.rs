//! Files that name their symbols.

use crate::support::{error, import};

fn long(rows: &[(&str, &str, u32)]) -> String {
    let row = |(day, symbol, price): &(_, _, _)| {
        format!("{day},{symbol},{price},{price},{price},{price}\n")
    };
    "date,symbol,open,high,low,close\n".to_owned() + &rows.iter().map(row).collect::<String>()
}

#[test]
fn one_of_several_symbols_must_be_named() {
    let long = long(&[("2025-01-02", "AAPL", 1), ("2025-01-02", "MSFT", 2)]);
    let wide = "Price,Close,Close,High,High,Low,Low,Open,Open\n\
                Ticker,AAPL,MSFT,AAPL,MSFT,AAPL,MSFT,AAPL,MSFT\n2025-01-02,1,2,1,2,1,2,1,2\n";
    let keyed = r#"{"bars":{"AAPL":[{"t":"2025-01-02","o":1,"h":1,"l":1,"c":1}],
                            "MSFT":[{"t":"2025-01-02","o":2,"h":2,"l":2,"c":2}]}}"#;
    for text in [long.as_str(), wide, keyed] {
        let asks = "the file holds 2 symbols (AAPL, MSFT); give one of them as --symbol";
        assert_eq!(error(text, ""), asks);
        assert_eq!(error(text, "symbol=KO"), asks);
        assert_eq!(import(text, "symbol=msft").bars.close, [2.0]);
    }
}

#[test]
fn a_bare_root_takes_each_days_front_month_and_no_spread() {
    let day = |day| [(day, "NQH5", 1), (day, "NQM5", 2), (day, "NQH5-NQM5", 3)];
    let text = long(&[day("2025-03-14"), day("2025-03-17")].concat());

    assert_eq!(import(&text, "symbol=NQ").bars.close, [1.0, 2.0]);
    assert_eq!(import(&text, "symbol=MNQ").bars.close, [1.0, 2.0]);
    assert_eq!(import(&text, "symbol=NQH5-NQM5").bars.close, [3.0, 3.0]);
}

#[test]
fn contracts_that_follow_each_other_are_one_series() {
    let text = long(&[("2025-03-12", "NQH5", 1), ("2025-03-13", "NQM5", 2)]);

    assert_eq!(import(&text, "").bars.close, [1.0, 2.0]);
}

#[test]
fn a_file_of_one_symbol_serves_another_with_a_note_unless_they_are_kin() {
    let text = long(&[("2025-03-12", "NQH5", 1), ("2025-03-13", "NQH5", 2)]);

    assert!(import(&text, "symbol=MNQ").notes.is_empty());
    assert_eq!(import(&text, "symbol=ES").notes, ["Used the bars of NQH5 for ES."]);
}
