//! Real exports, against the values that their manifest lists.

use std::{
    collections::{BTreeSet, HashMap},
    env, fs,
    path::PathBuf,
};

use checkrein_formats::{Error, read};
use checkrein_market::{Bar, Duration, Time};
use jiff::fmt::strtime;

use crate::support::{csv, options};

/// File, the options it needs, how the manifest writes its times, and
/// the minutes to add to a zoneless one for the bar's UTC open.
#[rustfmt::skip]
const EXPORTS: [(&str, &str, &str, i64); 23] = [
    ("NQ 03-25.Last.txt", "",            "%Y%m%d %H%M%S", -1),
    ("tradingview-1.csv", "",            "%FT%T%:z", 0),
    ("tradingview-3.csv", "",            "%s", 0),
    ("sierra-1.txt",      "",            "%Y/%m/%d %T", 0),
    ("tradestation-1.txt", "zone=UTC",   "%m/%d/%Y %R", -60),
    ("mt4-1.csv",         "zone=+02:00", "%Y.%m.%d %R", -120),
    ("mt5-1.csv",         "zone=+02:00", "%Y.%m.%d %T", -120),
    ("mt5-3-utf16.csv",   "",            "%Y.%m.%d", 0),
    ("databento-2.csv",   "symbol=*",    "%F %T%:z", 0),
    ("databento-3.json",  "symbol=*",    "%FT%T%.fZ", 0),
    ("ibkr-1.json",       "zone=ET",     "%FT%T", 300),
    ("yahoo-1.csv",       "",            "%F", 0),
    ("yfinance-1.csv",    "",            "%F", 0),
    ("barchart-1.csv",    "",            "%m/%d/%y", 0),
    ("investing-1.csv",   "",            "%m/%d/%Y", 0),
    ("nasdaq-2.csv",      "",            "%m/%d/%Y", 0),
    ("firstrate-1.csv",   "symbol=NQ",   "%F %T", 300),
    ("dukascopy-1.csv",   "",            "%d.%m.%Y %T%.f GMT%z", 0),
    ("stooq-1.txt",       "",            "%Y%m%d %H%M%S", 0),
    ("binance-1.csv",     "",            "%s000", 0),
    ("polygon-1.json",    "",            "%s000", 0),
    ("parquet-1.parquet", "",            "%F %T", 0),
    ("xlsx-1.xlsx",       "",            "%F %T", 0),
];

fn data(folder: &str) -> PathBuf {
    PathBuf::from(env::var("CHECKREIN_TEST_DATA").unwrap()).join(folder)
}

fn listed_time(text: &str, format: &str) -> Time {
    if format == "%s000" {
        return Time::from_millis(text.parse().unwrap());
    }
    let parsed = strtime::parse(format, text).unwrap();
    let wall = || Time::from_local(parsed.to_datetime().unwrap(), &jiff::tz::TimeZone::UTC);
    parsed.to_timestamp().map_or_else(|_| wall(), Time::from)
}

/// In both files of several symbols, a row's symbol is its last word.
fn each_symbol(file: &str) -> BTreeSet<String> {
    let text = fs::read_to_string(data("exports").join(file)).unwrap();
    let last =
        text.lines().filter_map(|line| line.trim_end_matches(['"', '}']).rsplit([',', '"']).next());
    last.filter(|&word| word != "symbol").map(|symbol| format!("symbol={symbol}")).collect()
}

#[test]
#[ignore = "needs the real exports"]
fn every_export_gives_the_bars_that_its_manifest_lists() {
    let manifest = fs::read_to_string(data("exports/MANIFEST.tsv")).unwrap();
    let mut lines = manifest.lines().map(|line| line.split('\t'));
    let names = lines.next().unwrap();
    let rows: Vec<HashMap<_, _>> = lines.map(|line| names.clone().zip(line).collect()).collect();
    assert_eq!(rows.len(), EXPORTS.len());

    for (file, needs, format, minutes) in EXPORTS {
        let listed = rows.iter().find(|row| row["file"] == file).unwrap();
        let path = data("exports").join(file);
        let bare = read(&path, &options(""));
        let asks = matches!(bare, Err(Error::NeedsZone(_) | Error::NeedsSymbol { .. }));
        assert_eq!(asks, !needs.is_empty(), "{file}");

        let runs = if needs == "symbol=*" { each_symbol(file) } else { [needs.to_owned()].into() };
        let all: Vec<_> =
            runs.iter().map(|words| read(&path, &options(words)).unwrap().bars).collect();
        let count: usize = all.iter().map(|bars| bars.len()).sum();
        assert_eq!(count.to_string(), listed["rows"], "{file}");
        for (end, is_first) in [("first", true), ("last", false)] {
            let text = |name: &str| listed[format!("{end}_{name}").as_str()];
            let [open, high, low, close, volume] = ["open", "high", "low", "close", "volume"]
                .map(|name| text(name).parse().unwrap_or(f64::NAN));
            let mut time = listed_time(text("time"), format) + Duration::minutes(minutes);
            if !all[0].timeframe().is_intraday() {
                time = Time::from_date(time.utc_date());
            }
            let expected = format!("{:?}", Some(Bar { time, open, high, low, close, volume }));
            let ends = all.iter().map(|bars| if is_first { bars.get(0) } else { bars.last() });
            let ends: Vec<_> = ends.map(|bar| format!("{bar:?}")).collect();
            assert!(ends.contains(&expected), "{file}: {expected} is not in {ends:?}");
        }
    }
}

#[test]
#[ignore = "needs the real bars"]
fn real_intraday_files_come_back_byte_for_byte_even_with_their_zone_removed() {
    for (file, symbol) in [("NQ-1m-2025.csv", "symbol=MNQ"), ("SPY-5m-2024-2025.csv", "symbol=SPY")]
    {
        let path = data("bars").join(file);
        let text = fs::read_to_string(&path).unwrap();

        assert!(csv(&read(&path, &options("")).unwrap().bars) == text, "{file}");
        assert!(
            csv(&crate::support::import(&text.replace('Z', ""), symbol).bars) == text,
            "{file}"
        );
    }
}

#[test]
#[ignore = "needs the real bars"]
fn real_daily_files_keep_their_dates_and_need_no_notes() {
    for entry in fs::read_dir(data("bars/daily")).unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap();

        let import = read(&path, &options("")).unwrap();

        assert!(csv(&import.bars) == text.replace("T14:30:00Z", "").replace("T13:30:00Z", ""));
        assert!(import.notes.is_empty(), "{path:?}");
    }
}
