//! Looks up bars by time in a canonical CSV file, without loading it.
//!
//! 1. A lookup reads a few small pieces of the file, however large it is.
//! 2. Another process may append meanwhile. A line counts once its newline is written.

use std::{fs::File, ops::Range, os::unix::fs::FileExt, path::Path};

use checkrein_market::{Bars, Time, Timeframe};
use checkrein_store::input;

use crate::{
    Error, limits,
    read::{plain_csv::Shape, scan::Times},
};

/// Enough for most probes to reach the next line and read its time.
const PROBE_BYTES: u64 = 256;
/// A guess that errs long, so that one read usually holds the lines wanted.
const LINE_BYTES: u64 = 80;
const LONGEST_HEADER_BYTES: u64 = 4096;

/// A file as [`write_csv`](crate::write_csv) writes it.
#[derive(Debug)]
pub struct Tape {
    file: File,
    timeframe: Timeframe,
    shape: Shape,
    /// Where the first bar's line starts.
    first: u64,
}

impl Tape {
    pub fn open(path: impl AsRef<Path>, timeframe: Timeframe) -> Result<Self, Error> {
        let file = input::open_plain(path.as_ref())?;
        let start = read(&file, 0..LONGEST_HEADER_BYTES.min(file.metadata()?.len()))?;
        let (shape, header) = Shape::of(&start).ok_or_else(|| damaged("its header is not ours"))?;
        Ok(Self { file, timeframe, shape, first: header as u64 })
    }

    /// The bars stamped from `from` up to but not including `to`.
    pub fn between(&self, from: Time, to: Time) -> Result<Bars, Error> {
        let end = self.end()?;
        let start = self.seek(from, self.first..end)?;
        self.bars(&read(&self.file, start..self.seek(to, start..end)?)?)
    }

    /// The last `count` bars stamped before `time`, or as many as there are.
    pub fn before(&self, time: Time, count: usize) -> Result<Bars, Error> {
        let end = self.seek(time, self.first..self.end()?)?;
        self.bars(&self.lines_before(end, count)?)
    }

    /// The first `count` bars stamped at or after `time`, or as many as there are.
    pub fn from(&self, time: Time, count: usize) -> Result<Bars, Error> {
        let end = self.end()?;
        let start = self.seek(time, self.first..end)?;
        self.bars(&self.lines_from(start..end, count, span_of(count))?)
    }

    /// Those of [`before`](Self::before) and then those of [`from`](Self::from).
    pub fn around(&self, time: Time, before: usize, after: usize) -> Result<Bars, Error> {
        let end = self.end()?;
        let middle = self.seek(time, self.first..end)?;
        let mut lines = self.lines_before(middle, before)?;
        lines.extend(self.lines_from(middle..end, after, span_of(after))?);
        self.bars(&lines)
    }

    fn bars(&self, lines: &[u8]) -> Result<Bars, Error> {
        let columns = self.shape.columns(lines).ok_or_else(|| damaged("a line is not a bar"))?;
        Ok(Bars::new(self.timeframe, columns)?)
    }

    /// Where the last whole line ends.
    fn end(&self) -> Result<u64, Error> {
        let length = self.file.metadata()?.len();
        let mut end = length;
        while end > self.first {
            if length - end > limits::LINE_BYTES as u64 {
                return Err(overlong());
            }
            let start = end.saturating_sub(PROBE_BYTES).max(self.first);
            if let Some(newline) = memchr::memrchr(b'\n', &read(&self.file, start..end)?) {
                return Ok(start + newline as u64 + 1);
            }
            end = start;
        }
        Ok(self.first)
    }

    /// Where the first of `lines` stamped at or after `time` starts, or else where they end.
    fn seek(&self, time: Time, lines: Range<u64>) -> Result<u64, Error> {
        // Lines that start before `low` are too early, and none starts in `high..found`.
        let (mut low, mut high, mut found) = (lines.start, lines.end, lines.end);
        while low < high {
            let middle = low + (high - low) / 2;
            // Reading from the byte before finds a line that starts at `middle` itself.
            let probe = self.lines_from(middle - 1..lines.end, 2, PROBE_BYTES)?;
            let skipped = memchr::memchr(b'\n', &probe).unwrap_or(probe.len());
            let start = middle + skipped as u64;
            if start >= high {
                high = middle;
                continue;
            }
            let mut line = probe.get(skipped + 1..).unwrap_or_default();
            let next = start + line.len() as u64;
            let stamp = Times::default().next(&mut line);
            let (stamp, _) = stamp.ok_or_else(|| damaged("a line has no time"))?;
            if stamp < time.millis() {
                low = next.max(middle + 1);
            } else {
                (high, found) = (middle, start);
            }
        }
        Ok(found)
    }

    /// The bytes of `within` up to its `count`th newline, trying `span` bytes first.
    fn lines_from(
        &self,
        within: Range<u64>,
        count: usize,
        mut span: u64,
    ) -> Result<Vec<u8>, Error> {
        let Some(last) = count.checked_sub(1) else { return Ok(Vec::new()) };
        loop {
            let end = within.start.saturating_add(span).min(within.end);
            let mut bytes = read(&self.file, within.start..end)?;
            let newline = memchr::memchr_iter(b'\n', &bytes).nth(last);
            bytes.truncate(newline.map_or(usize::MAX, |newline| newline + 1));
            if newline.is_some() || end == within.end {
                return Ok(bytes);
            }
            span = widened(span, &bytes)?;
        }
    }

    fn lines_before(&self, end: u64, count: usize) -> Result<Vec<u8>, Error> {
        let mut span = span_of(count);
        loop {
            let start = end.saturating_sub(span).max(self.first);
            let mut bytes = read(&self.file, start..end)?;
            let newline = memchr::memrchr_iter(b'\n', &bytes).nth(count);
            bytes.drain(..newline.map_or(0, |newline| newline + 1));
            if newline.is_some() || start == self.first {
                return Ok(bytes);
            }
            span = widened(span, &bytes)?;
        }
    }
}

fn span_of(lines: usize) -> u64 {
    (lines as u64).saturating_add(1).saturating_mul(LINE_BYTES)
}

/// The span to try after one that read `bytes` and found too few lines.
fn widened(span: u64, bytes: &[u8]) -> Result<u64, Error> {
    limits::check_lines(bytes).map(|()| span.saturating_mul(2)).map_err(|_| overlong())
}

fn overlong() -> Error {
    damaged(&format!("a line is over {}", input::size(limits::LINE_BYTES)))
}

fn read(file: &File, range: Range<u64>) -> Result<Vec<u8>, Error> {
    let mut bytes = vec![0; range.end.saturating_sub(range.start) as usize];
    file.read_exact_at(&mut bytes, range.start)?;
    Ok(bytes)
}

fn damaged(why: &str) -> Error {
    Error::damaged("stored bars", format!("{why}; import the bars again"))
}
