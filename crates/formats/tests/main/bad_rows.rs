//! A NaN, disorder or a repeated time never changes a result silently.

use checkrein_formats::read_tool_bars;

use crate::support::{HEADER, at_times, csv, error, import, stamps};

fn with_middle_row(row: &str) -> String {
    format!("{HEADER}2025-01-02,10,12,9,11,5\n{row}\n2025-01-06,10,12,9,11,5\n")
}

#[test]
fn a_bad_row_is_named_by_its_line() {
    for (row, expected) in [
        ("2025-01-03,10,12,9,NaN,5", "the close is \"NaN\", which is not a number"),
        ("2025-01-03,10,12,9,,5", "the close is missing"),
        ("2025-01-03,10,inf,9,11,5", "the high is \"inf\""),
        ("2025-01-03,10,12,9,11,lots", "the volume is \"lots\""),
        ("2025-01-03,1,010,12,9,11,5", "it has 7 cells for 6 columns"),
        ("2025-01-03,10,12,9,11", "it has 5 cells for 6 columns"),
        ("2025-02-30,10,12,9,11,5", "\"2025-02-30\" is not a time"),
        ("connection lost", "\"connection lost\" is not a time"),
        ("2025-01-03T00:00:00Z,10,12,9,11,5", "some times have a zone and others none"),
        ("2025-01-03,10,12,9,11,\"5", "a quotation mark is never closed"),
    ] {
        let message = error(&with_middle_row(row), "");
        assert!(message.starts_with(&format!("line 3: {expected}")), "{message}");
    }
}

#[test]
fn lines_are_counted_as_an_editor_counts_them() {
    for end in ["\n", "\r\n", "\r"] {
        let text = format!("A title\n\n{}", with_middle_row("\n\n2025-01-03,10,12,9,x,5"));
        assert!(error(&text.replace('\n', end), "").starts_with("line 7: "), "{end:?}");
    }
}

#[test]
fn a_bad_json_bar_is_named_by_its_number_or_its_line() {
    let bar = |day, close| format!(r#"{{"t":"2025-01-0{day}","o":1,"h":1,"l":1,"c":{close}}}"#);
    let (good, null, twice) = (bar(2, "1"), bar(3, "null"), bar(3, r#"1,"c":2"#));

    assert!(error(&format!("[{good},{null}]"), "").starts_with("bar 2: the close is missing"));
    assert!(error(&format!("{good}\n\n{null}\n"), "").starts_with("line 3: the close is missing"));
    assert!(error(&format!("[{good},{twice}]"), "").starts_with("bar 2: it has two values"));
    assert!(error(&format!("[{twice}]"), "").starts_with("bar 1: it has two values"));
}

#[test]
fn a_row_with_no_prices_is_dropped_with_a_note_but_refused_from_a_tool() {
    let text = with_middle_row("2025-01-03,null,null,null,null,null");

    assert_eq!(import(&text, "").notes, ["Dropped 1 row with no prices, the first at line 3."]);
    assert!(read_tool_bars(text.as_bytes()).unwrap_err().to_string().starts_with("line 3: "));
}

#[test]
fn unsorted_rows_are_sorted_with_a_note() {
    let days = ["2025-01-06", "2025-01-08", "2025-01-07", "2025-01-09"];

    let read = import(&at_times(days), "");

    assert_eq!(stamps(&read), ["2025-01-06", "2025-01-07", "2025-01-08", "2025-01-09"]);
    assert_eq!(read.notes, ["Sorted the rows, which are out of order first at line 4."]);
}

#[test]
fn overlapping_exports_joined_end_to_end_give_each_bar_once() {
    let text = at_times(["2025-01-06", "2025-01-07"]) + &at_times(["2025-01-07", "2025-01-08"]);

    let read = import(&text, "");

    assert_eq!(csv(&read.bars), at_times(["2025-01-06", "2025-01-07", "2025-01-08"]));
    assert_eq!(read.notes[1], "Dropped 1 repeated row, the first at line 5.");
}

#[test]
fn two_different_bars_at_one_time_are_refused() {
    assert_eq!(
        error(&with_middle_row("2025-01-02,10,12,9,10,5"), ""),
        "line 3: its time repeats line 2 with other numbers; remove one of them"
    );
}

#[test]
fn a_files_text_cannot_drive_the_terminal() {
    assert!(!error(&with_middle_row("2025-01-03,10,12,9,\u{1b}[2J,5"), "").contains('\u{1b}'));
}
