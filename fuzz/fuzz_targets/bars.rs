//! Any bytes are either refused with a printable error, or give bars that survive being written
//! and read back. The fast paths give what the general reader gives.

#![no_main]

use std::panic;

use checkrein_formats::{
    DateOrder, Error, Fields, Import, Options, Stamp, read_bytes, read_tool_bars, write_csv,
    write_json,
};
use checkrein_market::Bars;
use libfuzzer_sys::fuzz_target;

/// The reader turns a panic in a Parquet or workbook library into an error, so only one in our own
/// code ends the run at once. One that escapes the reader ends it anyway.
fn abort_only_on_our_panics() {
    let abort = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        let file = info.location().map_or("", |location| location.file());
        if !file.contains("/registry/") && !file.contains("/library/") {
            abort(info);
        }
    }));
}

/// Taken from the length, so that an input is a plain file.
fn options(length: usize) -> Options {
    let zones = [None, Some("UTC"), Some("America/Chicago")];
    Options {
        symbol: [None, Some("MNQ"), Some("AAPL"), Some("MGC")][length % 4].map(str::to_owned),
        zone: zones[length % 3].map(|zone| zone.parse().expect("a zone")),
        stamp: (length % 5 == 0).then_some(Stamp::Close),
        date_order: (length % 7 == 0).then_some(DateOrder::DayFirst),
        ..Options::default()
    }
}

fn csv(bars: &Bars) -> String {
    let mut text = Vec::new();
    write_csv(&mut text, bars, Fields::Omit).expect("memory takes any write");
    String::from_utf8(text).expect("UTF-8")
}

fn check_round_trip(Import { bars, .. }: &Import) {
    let mut json = Vec::new();
    write_json(&mut json, bars, "fuzz").expect("memory takes any write");
    // A zone or a stamp can move a bar just past the years that are read.
    if bars.time.iter().all(|time| (1701..2299).contains(&time.utc_date().year())) {
        assert_eq!(csv(&read_tool_bars(&json).expect("our own JSON").bars), csv(bars));
    }
}

/// UTF-16 is never read by a fast path.
fn check_general_reader(text: &str, options: &Options, import: &Import) {
    let units = [0xfeff].into_iter().chain(text.encode_utf16());
    match read_bytes(&units.flat_map(u16::to_le_bytes).collect::<Vec<_>>(), options) {
        // Only the fast path takes numbers that JSON forbids.
        Err(Error::Damaged { format: "JSON", .. }) => {}
        general => assert_eq!(csv(&general.expect("the same text").bars), csv(&import.bars)),
    }
}

fuzz_target!(init: abort_only_on_our_panics(), |data: &[u8]| {
    let options = options(data.len());
    let import = match read_bytes(data, &options) {
        Ok(import) => import,
        Err(error) => return assert!(!error.to_string().contains(char::is_control)),
    };
    assert!(!import.audit().to_string().contains(|c: char| c.is_control() && c != '\n'));
    check_round_trip(&import);
    if data.starts_with(b"time,") || data.starts_with(b"{") {
        check_general_reader(&String::from_utf8_lossy(data), &options, &import);
    }
});
