//! Turns a file of any kind into a draft.

mod delimited;
mod envelope;
pub(crate) mod frame;
mod json;
pub(crate) mod layout;
mod ods;
mod packed;
pub(crate) mod parquet;
pub(crate) mod plain_csv;
mod plain_json;
pub(crate) mod scan;
mod table;
mod threads;
mod workbook;

use std::{
    fs::File,
    io::{self, Read, Seek},
    os::unix::fs::FileExt,
    panic::{self, AssertUnwindSafe},
    path::Path,
};

use checkrein_store::input;

use self::packed::Zip;
use crate::{Error, Options, draft::Draft, limits};

/// Enough to hold a plain file's header and first row.
const START_BYTES: u64 = 4096;

/// From this length on, a file's end is looked at before memory is set aside for it.
const LONG_BYTES: u64 = 32 << 20;

const GZIP: &[u8] = b"\x1f\x8b";
const ZIP: &[u8] = b"PK\x03\x04";
const PARQUET: &[u8] = b"PAR1";
const OLD_EXCEL: &[u8] = b"\xd0\xcf\x11\xe0";

/// Plain CSV and Parquet, the kinds that large files are, go from the disk straight into columns.
pub(crate) fn file(path: &Path, options: &Options) -> Result<Draft, Error> {
    let mut file = input::open_given(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return stream(file, options);
    }
    let length = metadata.len();
    limits::check_bytes("the file", length, limits::FILE_BYTES)?;
    let start = start_of(&file, START_BYTES)?;
    if start.starts_with(PARQUET) {
        let source = parquet::Positioned::new(file, length);
        return contained("Parquet", || parquet::read(source, options));
    }
    if !has_lines(&start) {
        limits::check_bytes("a JSON or packed file", length, limits::UNPACKED_BYTES)?;
    } else if length >= LONG_BYTES {
        // A download that was cut short can leave gigabytes of zeros.
        let mut end = vec![0; limits::LINE_BYTES];
        file.read_exact_at(&mut end, length - limits::LINE_BYTES as u64)?;
        limits::check_lines(&end)?;
    }
    if let Some(draft) = plain_csv::read(&start, &file, length as usize) {
        return Ok(draft);
    }
    file.rewind()?;
    bytes(&input::read_file(&file, limits::FILE_BYTES as usize)?, options)
}

/// A pipe has no length, and can be read only once.
fn stream(pipe: File, options: &Options) -> Result<Draft, Error> {
    let start = start_of(&pipe, limits::LINE_BYTES as u64)?;
    if has_lines(&start) {
        limits::check_lines(&start)?;
    }
    let whole = start.as_slice().chain(pipe);
    bytes(&input::read_stream(whole, limits::UNPACKED_BYTES as usize)?, options)
}

fn start_of(file: &File, length: u64) -> io::Result<Vec<u8>> {
    let mut start = Vec::with_capacity(length as usize);
    file.take(length).read_to_end(&mut start).map(|_| start)
}

/// Whether a file that starts so is text with a row to a line.
fn has_lines(start: &[u8]) -> bool {
    ![GZIP, ZIP, PARQUET, OLD_EXCEL].iter().any(|mark| start.starts_with(mark))
        && !is_json(encoding_rs::UTF_8.decode(start).0.as_bytes())
}

pub(crate) fn bytes(bytes: &[u8], options: &Options) -> Result<Draft, Error> {
    let (plain, packing) = if bytes.starts_with(GZIP) {
        (packed::gunzip(bytes)?, "gzipped")
    } else if bytes.starts_with(ZIP)
        && let Zip::File(plain) = packed::unzip(bytes)?
    {
        (plain, "zipped")
    } else {
        return unpacked(bytes, options);
    };
    if plain.starts_with(GZIP)
        || plain.starts_with(ZIP) && !matches!(packed::unzip(&plain)?, Zip::Workbook)
    {
        return Err(Error::damaged("bars", "it is compressed twice; unpack it once"));
    }
    let draft = unpacked(&plain, options)?;
    Ok(Draft { format: format!("{packing} {}", draft.format), ..draft })
}

fn unpacked(bytes: &[u8], options: &Options) -> Result<Draft, Error> {
    if bytes.starts_with(PARQUET) {
        contained("Parquet", || parquet::read(bytes::Bytes::copy_from_slice(bytes), options))
    } else if bytes.starts_with(ZIP) || bytes.starts_with(OLD_EXCEL) {
        contained("a workbook", || workbook::read(bytes, options))
    } else {
        text(bytes, options)
    }
}

pub(crate) fn text(bytes: &[u8], options: &Options) -> Result<Draft, Error> {
    if is_json(bytes)
        && bytes.len() as u64 <= limits::UNPACKED_BYTES
        && let Some(draft) = plain_json::read(bytes)
    {
        return Ok(draft);
    }
    if !is_json(bytes)
        && let Some(draft) = plain_csv::read(bytes, io::empty(), bytes.len())
    {
        return Ok(draft);
    }
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    match text.trim_start() {
        "" => Err(Error::Empty),
        start if is_json(start.as_bytes()) => json::read(&text, options),
        start if start.split_once('\n').is_some_and(|(_, rest)| is_json(rest.as_bytes())) => {
            Err(Error::damaged("JSON", "a line of other text comes before it; remove that line"))
        }
        _ => delimited::read(&text, options),
    }
}

/// A header may start with `[Date]`, so one bracket is not enough.
fn is_json(bytes: &[u8]) -> bool {
    match bytes.trim_ascii_start() {
        [b'[', rest @ ..] => matches!(rest.trim_ascii_start(), [] | [b'{' | b'[' | b']', ..]),
        start => start.starts_with(b"{"),
    }
}

/// The libraries for binary formats panic on some damaged files, which must not end a server.
fn contained<T>(format: &'static str, read: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    panic::catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(Error::damaged(format, "the file is damaged; export it again")))
}
