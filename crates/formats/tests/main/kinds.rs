//! Each kind of file, and each way of writing a number.

use std::{fs, path::Path};

use checkrein_formats::{Fields, Options, read, read_bytes, read_tool_bars, write_csv};
use checkrein_market::{Duration, Timeframe};

use crate::support::{HEADER, bars_at, csv, error, import, time};

#[test]
fn every_fixture_gives_its_folders_canonical_file_with_no_options() {
    for folder in ["minute", "daily"] {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(folder);
        let canonical = fs::read_to_string(folder.join("canonical.csv")).unwrap();
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let options = Options::default();
            for import in [read(&path, &options), read_bytes(&fs::read(&path).unwrap(), &options)] {
                let bars = import.unwrap_or_else(|error| panic!("{path:?}: {error}")).bars;
                let mut text = Vec::new();
                write_csv(&mut text, &bars, Fields::Omit).unwrap();
                assert_eq!(String::from_utf8(text).unwrap(), canonical, "{path:?}");
            }
        }
    }
}

#[test]
fn a_large_file_reads_the_same_on_the_fast_path_and_off_it() {
    let start = time("2025-01-06T00:00:00Z");
    let bars = bars_at((0..45_000).map(|row| start + Duration::minutes(row)), Timeframe::MINUTE);
    let file = tempfile::NamedTempFile::new().unwrap();
    // The blank line comes so late that the fast path has nearly finished when it gives up.
    let late_blank_line = csv(&bars).replace("\n2025-02-06T00:00", "\n\n2025-02-06T00:00");
    for text in [csv(&bars), csv(&bars).replace('\n', "\r\n"), late_blank_line] {
        fs::write(&file, text).unwrap();
        assert!(read(&file, &Options::default()).unwrap().bars == bars);
    }
}

#[test]
fn numbers_are_read_however_they_are_dressed() {
    let close = |others: &str, cell: &str| {
        let text =
            format!("date;open;high;low;close\n2025-01-02;{others};{others};{others};{cell}\n");
        import(&text, "").bars.close[0]
    };
    for (others, cell, expected) in [
        ("1.5", "$1,234.50", 1234.5),
        ("1.5", "1,234", 1234.0),
        ("1.5", "1'234.5", 1234.5),
        ("1.5", "12,34,567.5", 1_234_567.5),
        ("1.5", "-$37.63", -37.63),
        ("1.5", "(2.5)", -2.5),
        ("1.5", "1.43B", 1_430_000_000.0),
        ("1.5", "1.2e-3", 0.0012),
        ("1,5", "1,234", 1.234),
        ("1,5", "1.234", 1234.0),
        ("1,5", "1\u{a0}234,5 €", 1234.5),
        ("1,5", "8,2K", 8200.0),
    ] {
        assert_eq!(close(others, cell), expected, "{cell}");
    }
}

#[test]
fn a_mark_that_could_mean_either_is_never_settled_silently() {
    let file = |price: &str| format!("date;open;high;low;close\n2025-01-02;{price};2;1;1\n");

    assert!(error(&file("1,234"), "").starts_with("line 2: the comma in \"1,234\" could mark"));
    assert_eq!(
        import(&file("1.234"), "").notes[0],
        "Took the point in \"1.234\" for a decimal point."
    );
    assert!(error(&file("110'165"), "").contains("not a number"));
}

#[test]
fn order_flow_and_other_numbers_become_fields_and_text_does_not() {
    let text = "Date,Open,High,Low,Last,BidVolume,AskVolume,Open Int,Comment\n\
                2025-01-02,1,2,1,2,30,70,,fine\n2025-01-03,1,2,1,2,31,71,900,\"two\nlines\"\n";

    assert_eq!(
        csv(&import(text, "").bars),
        "time,open,high,low,close,volume,buy_volume,open_int,sell_volume\n\
         2025-01-02,1,2,1,2,,70,,30\n2025-01-03,1,2,1,2,,71,900,31\n"
    );
}

#[test]
fn up_and_down_volume_add_up_and_mark_a_file_of_close_times() {
    let text = "Date,Time,Open,High,Low,Close,Up,Down\n01/13/2025,1030,1,2,1,2,3,4\n\
                01/13/2025,1130,1,2,1,2,5,6\n01/13/2025,1230,1,2,1,2,5,6\n";

    let bars = import(text, "zone=America/New_York").bars;

    assert_eq!((bars.time[0], bars.volume[0]), (time("2025-01-13T14:30:00Z"), 7.0));
}

#[test]
fn columns_that_cannot_be_told_apart_are_refused() {
    for (text, expected) in [
        ("time,open,high,low\n2025-01-02,1,2,1\n", "no column holds the close"),
        ("time,open,high,low,close,close\n2025-01-02,1,2,1,2,3\n", "columns 5 and 6 both hold"),
        ("dag,eerste,hoogste,laagste,slot\n2025-01-02,1,2,1,2\n", "no column holds the open"),
        ("2025-01-02,9,12,10,11,5\n", "is not open, high, low, close; add a header"),
        ("<html><body>Too many requests</body></html>", "found no bars"),
        ("```json\n[]\n```", "a line of other text comes before it"),
        (HEADER, "holds no bars"),
        ("", "holds no bars"),
    ] {
        assert!(error(text, "").contains(expected), "{text}: {}", error(text, ""));
    }
}

#[test]
fn a_tools_file_is_in_utc_and_keeps_what_it_declares() {
    let json = r#"{"contractId": "CON.F.US.MNQ.H25", "barSize": "3 minute", "bars": [
        {"time": "2025-01-02 14:30:00", "open": 1, "high": 2, "low": 1, "close": 2, "bv": 4},
        {"time": "2025-01-02 14:36:00", "open": 1, "high": 2, "low": 1, "close": 2, "bv": 5}]}"#;

    let read = read_tool_bars(json.as_bytes()).unwrap();

    assert_eq!(read.contract_id.as_deref(), Some("CON.F.US.MNQ.H25"));
    assert_eq!(read.bars.timeframe().to_string(), "3m");
    assert_eq!(read.bars.time[0], time("2025-01-02T14:30:00Z"));
    assert_eq!(read.bars.fields["buy_volume"], [4.0, 5.0]);
}

#[test]
fn a_declared_size_that_the_times_contradict_is_refused() {
    let bar = |minute| format!(r#"{{"t":"2025-01-02T14:0{minute}:00Z","o":1,"h":1,"l":1,"c":1}}"#);
    let json = format!(r#"{{"barSize":"15 minute","bars":[{}]}}"#, [0, 1, 2, 3].map(bar).join(","));

    assert!(error(&json, "").starts_with("the bars are too close together to be 15m long"));
}

#[test]
fn a_json_value_is_read_to_its_end() {
    let json =
        |time, volume| format!(r#"[{{"t":"{time}","v":"{volume}","o":1,"h":1,"l":1,"c":1}}]"#);

    assert_eq!(import(&json("2025-01-02", "1.5K"), "").bars.volume, [1500.0]);
    assert_eq!(
        import(&json("2025-01-02T14:30Z", "1"), "").bars.time,
        [time("2025-01-02T14:30:00Z")]
    );
}
