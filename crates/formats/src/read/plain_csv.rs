//! The fast path for CSV as programs write it: a header, commas, ISO or epoch times, bare numbers.
//!
//! It gives exactly what the general reader would, or gives up and leaves the file to it.

use std::{io::Read, sync::Mutex};

use checkrein_market::Columns;

use super::{
    layout::Layout,
    scan::{self, Times},
    threads,
};
use crate::{
    Place,
    draft::{Clock, Draft, Places},
};

/// Small enough to stay in a core's cache between being read and being parsed.
const BLOCK_BYTES: usize = 128 << 10;
/// A date, and four prices of one digit.
const SHORTEST_ROW_BYTES: usize = 19;

/// A header whose columns are all read: the time first, then numbers.
#[derive(Debug)]
pub(crate) struct Shape {
    layout: Layout,
}

impl Shape {
    /// The shape of the table that `start` begins, and the length of its header line.
    pub(crate) fn of(start: &[u8]) -> Option<(Self, usize)> {
        let length = memchr::memchr(b'\n', start)? + 1;
        let header = str::from_utf8(start.get(..length)?).ok()?.trim_end();
        let names: Vec<_> = header.split(',').map(str::to_owned).collect();
        let layout =
            Layout::plain(&names).filter(|_| !header.contains(['"', '\r', ';', '\t', '|']))?;
        Some((Self { layout }, length))
    }

    /// The rows of `lines`, if all of them are plain.
    pub(crate) fn columns(&self, lines: &[u8]) -> Option<Columns> {
        let lines = lines.trim_ascii_end();
        let mut table = Table::new(self, count_lines(lines));
        self.parse(lines, table.rows(), None)?;
        Some(self.layout.assemble(table.time, table.numbers))
    }

    /// Fills `rows`, which has room for exactly the rows of `input`.
    fn parse(&self, mut input: &[u8], mut rows: Rows<'_>, zoned: Option<bool>) -> Option<()> {
        let mut times = Times::default();
        for (row, time) in rows.time.iter_mut().enumerate() {
            let clock;
            (*time, clock) = times.next(&mut input)?;
            if zoned == Some(!clock.is_zoned()) {
                return None;
            }
            for (column, (_, series)) in rows.numbers.iter_mut().zip(&self.layout.series) {
                input = input.strip_prefix(b",")?;
                *column.get_mut(row)? = match scan::number(&mut input) {
                    Some(value) => value,
                    None if series.is_price() => return None,
                    // What follows must be a separator, so this is an empty cell.
                    None => f64::NAN,
                };
            }
            input = match input {
                [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] => rest,
                [] => input,
                _ => return None,
            };
        }
        Some(())
    }
}

fn count_lines(lines: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', lines).count() + usize::from(!lines.is_empty())
}

struct Table {
    time: Vec<i64>,
    numbers: Vec<Vec<f64>>,
}

impl Table {
    /// Zeroed memory costs nothing until it is written, so `rows` can be generous.
    fn new(shape: &Shape, rows: usize) -> Self {
        let numbers = shape.layout.series.iter().map(|_| vec![0.0; rows]).collect();
        Self { time: vec![0; rows], numbers }
    }

    fn rows(&mut self) -> Rows<'_> {
        let numbers = self.numbers.iter_mut().map(Vec::as_mut_slice).collect();
        Rows { time: &mut self.time, numbers }
    }

    fn truncate(&mut self, rows: usize) {
        self.time.truncate(rows);
        self.time.shrink_to_fit();
        for column in &mut self.numbers {
            column.truncate(rows);
            column.shrink_to_fit();
        }
    }
}

/// The same rows of every column.
struct Rows<'a> {
    time: &'a mut [i64],
    numbers: Vec<&'a mut [f64]>,
}

impl Rows<'_> {
    fn split_off(&mut self, count: usize) -> Option<Self> {
        let numbers = self.numbers.iter_mut().map(|column| column.split_off_mut(..count));
        Some(Self {
            numbers: numbers.collect::<Option<_>>()?,
            time: self.time.split_off_mut(..count)?,
        })
    }
}

/// Deals out whole lines with the rows they will fill, so that threads parse straight into the
/// finished columns and the file is never in memory.
struct Dealer<'a, R> {
    input: R,
    /// Read, but not yet dealt.
    carried: Vec<u8>,
    free: Rows<'a>,
    done: bool,
}

impl<'a, R: Read> Dealer<'a, R> {
    fn deal(&mut self, block: &mut Vec<u8>) -> Option<Rows<'a>> {
        block.clear();
        block.append(&mut self.carried);
        let read = self.input.by_ref().take(BLOCK_BYTES as u64).read_to_end(block).ok()?;
        self.done = read < BLOCK_BYTES;
        if !self.done {
            let whole = memchr::memrchr(b'\n', block)? + 1;
            self.carried.extend(block.drain(whole..));
        }
        // A blank line would put every later row on another line than its place says.
        let lines = if self.done { block.trim_ascii_end() } else { block.strip_suffix(b"\n")? };
        let length = lines.strip_suffix(b"\r").unwrap_or(lines).len();
        block.truncate(length);
        self.free.split_off(count_lines(block))
    }
}

/// `start` is the first bytes of a file of `bytes` bytes, and `rest` reads the others.
pub(crate) fn read(start: &[u8], rest: impl Read + Send, bytes: usize) -> Option<Draft> {
    let (shape, header) = Shape::of(start)?;
    let start = start.get(header..)?;
    let (_, clock): (_, Clock) = Times::default().next(&mut { start })?;
    let room = bytes / SHORTEST_ROW_BYTES;
    let mut table = Table::new(&shape, room);
    let input = start.chain(rest);
    let dealer = Mutex::new(Dealer { input, carried: Vec::new(), free: table.rows(), done: false });
    let work = || {
        let mut block = Vec::with_capacity(bytes.min(BLOCK_BYTES) + 1024);
        loop {
            let rows = match dealer.lock().ok()? {
                dealer if dealer.done => return Some(()),
                mut dealer => dealer.deal(&mut block),
            };
            if rows.and_then(|rows| shape.parse(&block, rows, Some(clock.is_zoned()))).is_none() {
                dealer.lock().ok()?.done = true;
                return None;
            }
        }
    };
    threads::run(bytes, work).into_iter().collect::<Option<()>>()?;
    let unused = dealer.into_inner().ok()?.free.time.len();
    table.truncate(room - unused);
    let columns = shape.layout.assemble(table.time, table.numbers);
    Some(Draft::new("CSV", columns, clock, Places::From(Place::Line(2))))
}
