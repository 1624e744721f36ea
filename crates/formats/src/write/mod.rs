//! Writes bars. Whatever is written here reads back to the same numbers.

mod parquet;
mod spell;

use std::io::{self, Write};

use checkrein_market::{Bars, Columns, Timeframe};

pub use self::parquet::write_parquet;
use crate::read::layout::field_name;

/// Output is handed over in pieces of about this size, so a writer needs no buffer of its own.
const PIECE_BYTES: usize = 64 << 10;

/// Whether order flow and other fields are written, as columns after the volume.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fields {
    Omit,
    Keep,
}

/// The columns after the time, with their names.
pub(crate) fn series(bars: &Bars, fields: Fields) -> Vec<(String, &[f64])> {
    let Columns { open, high, low, close, volume, .. } = &**bars;
    let usual =
        [("open", open), ("high", high), ("low", low), ("close", close), ("volume", volume)];
    let extra = bars.fields.iter().filter(|_| fields == Fields::Keep);
    let all = usual.into_iter().chain(extra.map(|(name, column)| (name.as_str(), column)));
    all.map(|(name, column)| (field_name(name), column.as_slice())).collect()
}

/// Writes `time,open,high,low,close,volume`, with UTC open times, or dates for daily and weekly
/// bars. An unknown number is an empty cell.
pub fn write_csv(mut out: impl Write, bars: &Bars, fields: Fields) -> io::Result<()> {
    let names: Vec<_> = series(bars, fields).into_iter().map(|(name, _)| name).collect();
    out.write_all(format!("time,{}\n", names.join(",")).as_bytes())?;
    append_csv(out, bars, fields)
}

/// Writes the rows of [`write_csv`] without its header. The file must have the same fields.
pub fn append_csv(mut out: impl Write, bars: &Bars, fields: Fields) -> io::Result<()> {
    let series = series(bars, fields);
    let mut times = spell::Times::default();
    rows(&mut out, bars, |line, row, time| {
        if bars.timeframe().is_intraday() {
            times.instant(line, time);
        } else {
            times.date(line, time);
        }
        for (_, column) in &series {
            line.push(b',');
            if let Some(value) = known(column, row) {
                spell::number(line, value);
            }
        }
        line.push(b'\n');
    })?;
    out.flush()
}

/// Writes `{contractId, barSize, count, bars: [{t, o, h, l, c, v}]}`, a bar to a line. Order flow
/// is `bv` and `sv`, other fields keep their names, and an unknown number is `null`.
pub fn write_json(mut out: impl Write, bars: &Bars, contract_id: &str) -> io::Result<()> {
    let (id, size) = (serde_json::Value::from(contract_id), bar_size(bars.timeframe()));
    let head = format!(r#"{{"contractId":{id},"barSize":"{size}","count":{},"bars":["#, bars.len());
    out.write_all(head.as_bytes())?;
    let keyed = |(name, column): (String, _)| (format!(",\"{}\":", json_key(&name)), column);
    let series: Vec<_> = series(bars, Fields::Keep).into_iter().map(keyed).collect();
    let mut times = spell::Times::default();
    rows(&mut out, bars, |line, row, time| {
        if row > 0 {
            line.push(b',');
        }
        line.extend_from_slice(b"\n{\"t\":\"");
        times.instant(line, time);
        line.push(b'"');
        for (key, column) in &series {
            line.extend_from_slice(key.as_bytes());
            match known(column, row) {
                Some(value) => spell::number(line, value),
                None => line.extend_from_slice(b"null"),
            }
        }
        line.push(b'}');
    })?;
    out.write_all(b"\n]}\n")?;
    out.flush()
}

fn rows(
    out: &mut impl Write,
    bars: &Bars,
    mut spell: impl FnMut(&mut Vec<u8>, usize, checkrein_market::Time),
) -> io::Result<()> {
    let mut piece = Vec::with_capacity(PIECE_BYTES + 1024);
    for (row, &time) in bars.time.iter().enumerate() {
        spell(&mut piece, row, time);
        if piece.len() >= PIECE_BYTES {
            out.write_all(&piece)?;
            piece.clear();
        }
    }
    out.write_all(&piece)
}

#[inline]
fn known(column: &[f64], row: usize) -> Option<f64> {
    column.get(row).copied().filter(|value| value.is_finite())
}

fn json_key(name: &str) -> &str {
    match name {
        "open" => "o",
        "high" => "h",
        "low" => "l",
        "close" => "c",
        "volume" => "v",
        Columns::BUY_VOLUME => "bv",
        Columns::SELL_VOLUME => "sv",
        other => other,
    }
}

fn bar_size(timeframe: Timeframe) -> String {
    match timeframe {
        Timeframe::Intraday(seconds) if seconds.get() % 60 == 0 => {
            format!("{} minute", seconds.get() / 60)
        }
        Timeframe::Intraday(seconds) => format!("{seconds} second"),
        Timeframe::Day => "1 day".to_owned(),
        Timeframe::Week => "1 week".to_owned(),
    }
}
