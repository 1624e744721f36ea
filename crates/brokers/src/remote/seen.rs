//! A record of the bars that brokers have sent, for charts that may not call a broker.
//!
//! Nothing trades on it. It has gaps wherever nobody asked for bars.

use std::{error::Error, path::PathBuf, time::Duration};

use checkrein_formats::{Fields, Tape, append_csv, write_csv};
use checkrein_market::{Bars, Symbol, Time};
use checkrein_store::{Durability, Home};

pub(crate) fn seen_folder(home: &Home) -> PathBuf {
    home.path().join("bars-seen")
}

/// Adds those of `bars` that are later than the file's last. It waits for no other writer.
pub(super) fn record(home: &Home, symbol: Symbol, bars: &Bars) -> Result<(), Box<dyn Error>> {
    let (folder, timeframe) = (seen_folder(home), bars.timeframe());
    let Some(_lock) = home.disk().lock(&folder.join("lock"), Duration::ZERO)? else {
        return Ok(());
    };
    let path = folder.join(format!("{symbol}-{timeframe}.csv"));
    let last = Tape::open(&path, timeframe).and_then(|tape| tape.before(Time::MAX, 1));
    let mut text = Vec::new();
    match last.ok().and_then(|last| last.last()) {
        Some(last) => {
            let later =
                bars.slice(bars.time.partition_point(|&time| time <= last.time)..bars.len());
            append_csv(&mut text, &later, Fields::Keep)?;
            home.disk().append(&path, &text)?;
        }
        None => {
            write_csv(&mut text, bars, Fields::Keep)?;
            home.disk().replace(&path, &text, Durability::Cache)?;
        }
    }
    Ok(())
}
