//! Tables that are not bars.

use checkrein_formats::{
    DateOrder,
    frame::{Frame, Kind, Options},
};

const CLEAN: &str = "day,name,shares,price,listed,cusip\n\
                     2024-01-31,\"Acme, Inc\",1200,10.5,true,037833100\n\
                     2024-02-29,NA,,1234.25,false,594918104\n";

fn read(text: &str) -> Result<Frame, String> {
    Frame::read(text.as_bytes(), &Options::default()).map_err(|why| why.to_string())
}

#[test]
fn each_column_gets_the_type_of_its_cells() {
    let kinds: Vec<_> = read(CLEAN).unwrap().columns().iter().map(|column| column.kind).collect();

    use Kind::{Boolean, Date, Integer, Number, Text};
    assert_eq!(kinds, [Date, Text, Integer, Number, Boolean, Text]);
}

#[test]
fn a_table_is_the_same_however_it_was_saved() {
    let european = "\u{feff}Holdings\r\n\r\nday;name;shares;price;listed;cusip;\r\n\
                    31.01.2024;Acme, Inc;1.200;10,5;TRUE;037833100;\r\n\
                    29.02.2024;NA;n/a;1.234,25;FALSE;594918104;\r\nSource: a broker\r\n";
    let lines = r#"{"day":"2024-01-31","name":"Acme, Inc","shares":1200,"price":10.5,"listed":true,"cusip":"037833100"}
                   {"cusip":"594918104","day":"2024-02-29","name":"NA","price":1234.25,"listed":false}"#;
    let clean = read(CLEAN).unwrap();
    let parquet = Frame::read(&clean.to_parquet().unwrap(), &Options::default()).unwrap();

    for other in [read(european).unwrap(), read(lines).unwrap(), parquet] {
        assert_eq!(other.columns(), clean.columns());
    }
}

#[test]
fn instants_and_local_times_stay_apart_through_parquet() {
    let frame = read("zoned,local\n2024-03-10T09:30:00-04:00,2024-03-10 09:30\n").unwrap();
    let again = Frame::read(&frame.to_parquet().unwrap(), &Options::default()).unwrap();

    let shown: Vec<_> = again.columns().iter().map(|column| column.values[0].to_string()).collect();
    assert_eq!(shown, ["2024-03-10T13:30:00Z", "2024-03-10T09:30:00"]);
}

#[test]
fn a_workbook_gives_its_one_sheet() {
    let bytes = include_bytes!("../fixtures/daily/open-document.ods");

    let frame = Frame::read(bytes, &Options::default()).unwrap();

    assert!(frame.columns().iter().any(|column| column.kind == Kind::Date), "{frame:?}");
}

#[test]
fn what_is_ambiguous_or_damaged_is_refused_with_its_line() {
    for (text, why) in [
        ("day,x\n01/02/2024,1\n", "line 2: \"01/02/2024\" could be day first"),
        ("a;b\nx;1,234\n", "line 2: the mark in \"1,234\""),
        ("a,b\n1,2\n3\n4,5\n", "line 3: it has 1 cell and the header has 2"),
        ("a,b\n1,\"2\n3,4\n", "line 2: a quotation mark is never closed"),
        ("2024-01-02,1\n2024-01-03,2\n", "line 1: it names no columns"),
        ("# prices\n{\"a\":1,\"b\":2}\n{\"a\":3,\"b\":4}\n", "other text comes before it"),
        ("a,a\n1,2\n", "two columns are named"),
        ("a,b\n", "no rows"),
        ("", "no rows"),
        ("PAR1 and then nothing", "not readable as Parquet"),
    ] {
        let error = read(text).unwrap_err();
        assert!(error.contains(why), "{text}: {error}");
    }
    let options = Options { date_order: Some(DateOrder::DayFirst), ..Options::default() };
    let frame = Frame::read(b"day,x\n01/02/2024,1\n", &options).unwrap();
    assert_eq!(frame.columns()[0].values[0].to_string(), "2024-02-01");
}

#[test]
fn a_stray_word_among_numbers_is_pointed_out() {
    let frame = read("x,y\n1,a\n2,b\noops,c\n").unwrap();

    assert_eq!(frame.notes, ["Kept \"x\" as text, because line 4 has no number or time."]);
}

#[test]
fn totals_units_and_repeated_headers_are_left_out_and_noted() {
    let clean = read("day,name,pnl\n2024-01-02,A,10.5\n2024-01-03,B,-4.25\n").unwrap();

    for (above, between, below, note) in [
        ("", "", "Total,,6.25\n", "Left out the totals at line 4."),
        ("", "", ",TOTAL:,99\n", "Left out the totals at line 4."),
        ("", "", ",,6.25\n", "Left out the totals at line 4."),
        ("", "", "Total profit,,6.25\nAverage,,3.13\n", "totals at line 4, line 5."),
        ("", ",A Total,10.5\n", ",B Total,-4.25\nGrand Total,,6.25\n", "line 3, line 5, line 6."),
        (",,USD m\n", "", "", "Left out line 2 as part of the header. \"pnl\" is in \"USD m\"."),
        ("(date),ticker,($)\n", "", "", "\"pnl\" is in \"($)\"."),
        (",-,-\n", "", "", "Left out line 2 as part of the header."),
        ("Ticker,,SPY\nDate,,\n", "", "", "Left out line 2, line 3 as part of the header."),
        ("", "day,name,pnl\n", "", "Left out the header again, at line 3."),
    ] {
        let text =
            format!("day,name,pnl\n{above}2024-01-02,A,10.5\n{between}2024-01-03,B,-4.25\n{below}");
        let frame = read(&text).unwrap();

        assert_eq!(frame.columns(), clean.columns(), "{text}");
        assert!(frame.notes.join(" ").contains(note), "{text}{:?}", frame.notes);
    }
}

#[test]
fn a_row_that_only_resembles_a_total_or_units_is_kept() {
    for (rows, is_doubted) in [
        ("Shell,8\nTotalEnergies,8\n", false),
        ("AAPL,pending\nMSFT,1\nALL,1\n", false),
        ("Shell,8\nTotal,7\nExxon,9\n", true),
        ("Total,1\nTotal,2\nTotal,3\n", true),
        ("Goods,5\nServices,3\nTotal revenue,8\nCosts,6\n", true),
        ("A,1\nB,2\n,7\n", true),
    ] {
        let frame = read(&format!("name,x\n{rows}")).unwrap();

        assert_eq!(frame.rows(), rows.lines().count(), "{rows}");
        assert_eq!(frame.notes.join(" ").contains("may be totals"), is_doubted, "{rows}");
    }
}

#[test]
fn an_accountants_numbers_are_numbers() {
    let frame = read("a,b,c\n10.50-,(2.5%),１２．５\n4,1%,-3\n").unwrap();

    assert_eq!(frame.columns(), read("a,b,c\n-10.5,-2.5,12.5\n4,1,-3\n").unwrap().columns());
}

#[test]
fn only_a_table_that_runs_backwards_is_turned_over() {
    for (rows, last) in [
        ("2024-01-03,1\n2024-01-02,2\n", "1"),
        ("2024,1\n2023,2\n", "1"),
        ("2024-01-02,1\n2024-01-02,2\n", "2"),
        ("2024-01-03,1\n2024-01-04,3\n2024-01-02,2\n", "2"),
    ] {
        let frame = read(&format!("when,x\n{rows}")).unwrap().oldest_first();

        assert_eq!(frame.columns()[1].values.last().unwrap().to_string(), last, "{rows}");
    }
}

#[test]
fn a_unit_comes_from_a_heading_or_from_the_cells() {
    let frame = read("Sales ($m),Margin,Growth (%),Price (close)\n1,2%,3,4\n").unwrap();

    let units: Vec<_> = frame.units.iter().map(|(name, unit)| format!("{name} {unit}")).collect();
    assert_eq!(units, ["Margin %", "Sales ($m) $m"]);
}
