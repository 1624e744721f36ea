use checkrein_formats::parse_universe;
use checkrein_market::{Date, Universe};

const TABLE: &str = "symbol,sector,from,to,earnings
AAPL,Technology,,,2025-01-30 2025-05-01
BRK.B,Financials,2010-02-16,,
XOM,Energy,2001-03-20,2020-08-31,
XOM,Energy,2024-01-22,,2025-01-31
";

fn read(text: &str) -> Universe {
    parse_universe(text.as_bytes()).unwrap()
}

fn day(text: &str) -> Date {
    text.parse().unwrap()
}

fn names(symbols: impl Iterator<Item = impl ToString>) -> String {
    symbols.map(|symbol| symbol.to_string()).collect::<Vec<_>>().join(" ")
}

#[test]
fn membership_includes_both_ends_and_can_resume() {
    let universe = read(TABLE);

    assert_eq!(names(universe.on(day("2010-02-15"))), "AAPL XOM");
    assert_eq!(names(universe.on(day("2020-08-31"))), "AAPL BRK.B XOM");
    assert_eq!(names(universe.on(day("2020-09-01"))), "AAPL BRK.B");
    assert_eq!(names(universe.on(day("2024-01-22"))), "AAPL BRK.B XOM");
}

#[test]
fn the_next_earnings_date_may_be_today() {
    let apple = &read(TABLE).members[&"AAPL".parse().unwrap()];

    assert_eq!(apple.next_earnings(day("2025-01-30")), Some(day("2025-01-30")));
    assert_eq!(apple.next_earnings(day("2025-01-31")), Some(day("2025-05-01")));
    assert_eq!(apple.next_earnings(day("2025-05-02")), None);
}

#[test]
fn a_table_reads_the_same_as_a_spreadsheet_saves_it() {
    let saved = "\u{feff}My universe;;;;;\r\n\r\nTicker;Name;GICS Sector;Date added;End;Earnings date\r\n\
        aapl;\"Apple; Inc\"; Technology ;;;\"5/1/2025, 1/30/2025\"\r\n\
        BRK-B;Berkshire;Financials;2/16/2010;N/A;\r\n;;;;;\r\n# left and came back\r\n\
        XOM;Exxon;Energy;2001-03-20 00:00:00;8/31/2020;\r\nXOM;Exxon;;20240122;;2025/01/31";

    assert_eq!(read(saved), read(TABLE));
}

#[test]
fn a_plain_list_needs_no_header() {
    for list in [
        "AAPL\nBRK.B\nXOM\n",
        "# mine, for now\nxom  # oil, gas\n\nbrk/b\r\nAAPL\nAAPL",
        "###TECH,NASDAQ:AAPL,###OTHER,NYSE:BRK.B,NYSE:XOM",
    ] {
        assert_eq!(names(read(list).symbols()), "AAPL BRK.B XOM", "{list}");
    }
}

#[test]
fn what_could_be_misread_is_an_error_that_names_its_line() {
    for (text, expected) in [
        ("AAPL,Technology\n", "line 1: \"Technology\" is not a symbol; a file with other columns"),
        ("symbol,from\n\nAAPL,01/02/2025\n", "line 3: \"01/02/2025\" could be day first"),
        ("symbol,from\nAAPL,2025-02-30\n", "line 2: \"2025-02-30\" is not a date"),
        ("symbol,from,to\nAAPL,2025-02-03,2025-01-03\n", "line 2: 2025-01-03 is before"),
        ("symbol,earnings\nAAPL,2025-01-30,2025-05-01\n", "line 2: it has more cells"),
        ("symbol,sector\nAAPL,Tech\nAAPL,Energy\n", "line 3: AAPL is in \"Tech\""),
        ("symbol,sector\nAAPL,\"Tech\nXOM,Energy\n", "line 2: a quotation mark"),
        ("symbol,ticker\nAAPL,XOM\n", "line 1: two columns could be the symbol"),
        ("symbol\n../x\n", "line 2: \"../x\" is not a symbol"),
        ("symbol,sector\n", "it lists no symbols"),
    ] {
        let error = parse_universe(text.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(expected), "{text:?}: {error}");
    }
}
