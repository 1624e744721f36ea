//! Text with a row to a line, whatever separates its cells.

use super::table::{self, Cell, Flow, Origin, Table};
use crate::{Error, Options, Place, draft::Draft, limits};

/// A comma comes late because the others may stand beside decimal commas.
const SEPARATORS: [(u8, &str); 5] = [
    (b'\t', "tab-separated text"),
    (b';', "semicolon-separated text"),
    (b'|', "bar-separated text"),
    (b',', "CSV"),
    (b' ', "space-separated text"),
];

struct Text<'a> {
    text: &'a str,
    separator: u8,
}

pub(crate) fn read(text: &str, options: &Options) -> Result<Draft, Error> {
    limits::check_lines(text.as_bytes())?;
    let mut first_error = None;
    for (separator, format) in SEPARATORS {
        let table = Text { text, separator };
        match table::find_header(&table, options) {
            Ok(Some(header)) => return table::collect(&table, header, format, options),
            Ok(None) => {}
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    Err(first_error.unwrap_or_else(table::no_header))
}

impl Table for Text<'_> {
    fn origin(&self) -> Origin {
        Origin::Text(self.separator)
    }

    fn rows(&self, visit: &mut dyn FnMut(Place, &[Cell<'_>]) -> Flow) -> Result<(), Error> {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(self.separator);
        let mut reader = builder.from_reader(self.text.as_bytes());
        let mut record = csv::StringRecord::new();
        let mut lines = Lines::of(self.text);
        while reader.read_record(&mut record).map_err(|why| Error::damaged("text", why))? {
            let place = Place::Line(lines.at(record.position().map_or(0, csv::Position::byte)));
            limits::check_count("the number of columns", record.len(), limits::COLUMNS)?;
            if record.as_slice().contains(['\n', '\r']) && record.iter().any(|c| self.has_rows(c)) {
                return Err(Error::at(place, "a quotation mark is never closed"));
            }
            // A quote after a space is not special to the CSV reader.
            let cells = record.iter().map(|text| Cell::borrowed(text.trim().trim_matches('"')));
            let cells: Vec<_> =
                cells.filter(|cell| self.separator != b' ' || *cell != Cell::Empty).collect();
            if visit(place, &cells)?.is_break() {
                break;
            }
        }
        Ok(())
    }
}

impl Text<'_> {
    /// Whether a quoted cell has swallowed what look like bars.
    fn has_rows(&self, cell: &str) -> bool {
        let is_row = |line: &str| {
            let cells = line.split(char::from(self.separator));
            cells.filter(|cell| cell.starts_with(|c: char| c.is_ascii_digit())).count() >= 5
        };
        cell.split(['\n', '\r']).skip(1).any(is_row)
    }
}

/// Numbers lines as an editor does. The CSV reader's own count misses blank lines and lone CRs.
pub(super) struct Lines<'a> {
    text: &'a [u8],
    counted: usize,
    line: usize,
}

impl<'a> Lines<'a> {
    pub(super) fn of(text: &'a str) -> Self {
        Self { text: text.as_bytes(), counted: 0, line: 1 }
    }

    /// The line of the first text at or after `byte`, which never moves back.
    pub(super) fn at(&mut self, byte: u64) -> usize {
        let rest = self.text.get(byte as usize..).unwrap_or_default();
        let start = byte as usize + rest.iter().take_while(|b| b"\r\n".contains(b)).count();
        let passed = self.text.get(self.counted..start).unwrap_or_default();
        let ends = memchr::memchr2_iter(b'\n', b'\r', passed);
        self.line += ends.filter(|&end| passed.get(end..end + 2) != Some(b"\r\n")).count();
        self.counted = start;
        self.line
    }
}
