//! How much one file may hold. Anything past these is refused before it fills memory.

use checkrein_store::input;

use crate::Error;

/// Bytes of a CSV, text or Parquet file.
pub const FILE_BYTES: u64 = 4 << 30;
/// Bytes of a JSON file, and of what a gzip file or a workbook unpacks to.
pub const UNPACKED_BYTES: u64 = 512 << 20;
/// Times its own size that such a file may unpack to. Bars come nowhere near it.
pub const UNPACKED_RATIO: u64 = 200;
/// Bytes that a Parquet or `.xls` file may unpack to, however small it is.
pub const SMALL_UNPACKED_BYTES: u64 = 64 << 20;
/// Bytes of a line of text. One of up to twice this may pass.
pub const LINE_BYTES: usize = 1 << 20;
/// Rows times used columns of a Parquet file, where a few bytes can declare any number.
pub const PARQUET_VALUES: usize = 300_000_000;
/// Cells of a sheet, or values of JSON bars that are not all laid out alike.
pub const CELLS: usize = 50_000_000;
/// Columns of a table, or distinct keys of JSON bars.
pub const COLUMNS: usize = 4096;
/// Columns kept as fields, beyond time, prices, volume and order flow.
pub const FIELDS: usize = 32;
/// Cells and columns of a [`Frame`](crate::frame::Frame).
pub const FRAME_CELLS: usize = 10_000_000;
pub const FRAME_COLUMNS: usize = 500;

pub(crate) fn check_bytes(what: &'static str, bytes: u64, limit: u64) -> Result<(), Error> {
    if bytes <= limit {
        return Ok(());
    }
    Err(Error::TooLarge { what, limit: input::size(limit as usize) })
}

pub(crate) fn check_count(what: &'static str, count: usize, limit: usize) -> Result<(), Error> {
    let limit = match limit {
        _ if count <= limit => return Ok(()),
        1_000_000.. => format!("{} million", limit / 1_000_000),
        _ => limit.to_string(),
    };
    Err(Error::TooLarge { what, limit })
}

pub(crate) fn check_lines(text: &[u8]) -> Result<(), Error> {
    let has_line_end = |piece: &[u8]| memchr::memchr2(b'\n', b'\r', piece).is_some();
    if text.chunks_exact(LINE_BYTES).all(has_line_end) {
        return Ok(());
    }
    Err(Error::TooLarge { what: "a line", limit: input::size(LINE_BYTES) })
}

pub(crate) fn check_json(text: &str, limit: usize) -> Result<(), Error> {
    // No value is shorter than a byte, so most files need no counting.
    let values = if text.len() > limit { input::json_values(text.as_bytes()) } else { 0 };
    check_count("the number of values", values, limit)
}
