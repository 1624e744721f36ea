//! Turns a file of any kind into a frame.

use std::collections::HashMap;

use calamine::Reader;
use serde_json::Value;

use super::{
    GZIP, OLD_EXCEL, PARQUET, ZIP, contained, is_json,
    packed::{self, Room, Zip},
    table::{Cell, Grid, Origin, typed},
    workbook,
};
use crate::{
    Error, Place,
    error::quoted,
    frame::{self, Frame, Options},
    limits,
};

/// A comma comes last because the others may stand beside decimal commas.
const SEPARATORS: [u8; 4] = [b'\t', b';', b'|', b','];
const SURVEYED_ROWS: usize = 100;

pub(crate) fn bytes(bytes: &[u8], options: &Options) -> Result<Frame, Error> {
    if bytes.starts_with(PARQUET) {
        return contained("Parquet", || frame::read_parquet(bytes));
    }
    let grid = if bytes.starts_with(GZIP) {
        text(&packed::gunzip(bytes)?)?
    } else if bytes.starts_with(ZIP)
        && let Zip::File(plain) = packed::unzip(bytes)?
    {
        text(&plain)?
    } else if bytes.starts_with(ZIP) || bytes.starts_with(OLD_EXCEL) {
        contained("a workbook", || sheet(bytes, options.sheet.as_deref()))?
    } else {
        text(bytes)?
    };
    typed::frame(grid, options.date_order)
}

fn sheet(bytes: &[u8], wanted: Option<&str>) -> Result<Grid<'static>, Error> {
    let mut book = workbook::open(bytes)?;
    let (names, mut filled) = (book.sheet_names(), Vec::new());
    for name in names.iter().filter(|name| wanted.is_none_or(|one| one.eq_ignore_ascii_case(name)))
    {
        filled.extend(
            Some(workbook::sheet(&mut book, name, Room::of(bytes))?).filter(|grid| grid.len() > 1),
        );
        if filled.len() > 1 {
            break;
        }
    }
    match (filled.pop(), filled.is_empty()) {
        (Some(grid), true) => Ok(grid),
        (None, _) if wanted.is_none() => Err(frame::no_rows()),
        _ => {
            let names: Vec<_> = names.iter().take(20).map(|name| quoted(name)).collect();
            Err(Error::Columns(format!("give as sheet one that has rows: {}", names.join(", "))))
        }
    }
}

fn text(bytes: &[u8]) -> Result<Grid<'static>, Error> {
    match encoding_rs::UTF_8.decode(bytes) {
        (_, _, true) => Err(Error::damaged("text", "it is not UTF-8; save it as UTF-8")),
        (text, ..) if is_json(text.as_bytes()) => json(&text),
        (text, ..) if text.lines().take(3).any(|line| line.starts_with("{\"")) => {
            Err(Error::damaged("JSON", "a line of other text comes before it; remove that line"))
        }
        (text, ..) => delimited(&text),
    }
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = csv::Result<csv::StringRecord>> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator);
    builder.from_reader(text.as_bytes()).into_records()
}

/// How many of the first rows it splits into the same number of cells.
fn regularity(text: &str, separator: u8) -> usize {
    let widths = records(text, separator).take(SURVEYED_ROWS).flatten().map(|record| record.len());
    let widths: Vec<_> = widths.filter(|&width| width > 1).collect();
    widths.iter().map(|one| widths.iter().filter(|&other| one == other).count()).max().unwrap_or(0)
}

fn delimited(text: &str) -> Result<Grid<'static>, Error> {
    limits::check_lines(text.as_bytes())?;
    let best = SEPARATORS.into_iter().rev().max_by_key(|&separator| regularity(text, separator));
    let separator = best.filter(|&best| regularity(text, best) > 1).unwrap_or(b',');
    let (mut grid, mut cells, mut spanning) = (Grid::new(Origin::Text(separator)), 0, None);
    let mut lines = super::delimited::Lines::of(text);
    for record in records(text, separator) {
        let record = record.map_err(|why| Error::damaged("text", why))?;
        let place = Place::Line(lines.at(record.position().map_or(0, csv::Position::byte)));
        cells += record.len();
        limits::check_count("the number of cells", cells, limits::FRAME_CELLS)?;
        spanning = record.iter().next_back().filter(|last| last.contains('\n')).map(|_| place);
        grid.add_row(place);
        for (column, cell) in record.iter().enumerate() {
            grid.set(grid.len() - 1, column, Cell::owned(&cell.replace("\r\n", "\n")))?;
        }
    }
    match spanning.filter(|_| !text.trim_end().ends_with('"')) {
        Some(place) => Err(Error::at(place, "a quotation mark is never closed")),
        None => Ok(grid),
    }
}

/// Its first row holds the keys, in the order in which they were met.
fn json(text: &str) -> Result<Grid<'static>, Error> {
    limits::check_json(text, limits::FRAME_CELLS)?;
    let (mut grid, mut columns) = (Grid::new(Origin::Records), HashMap::new());
    grid.add_row(Place::Row(0));
    for document in serde_json::Deserializer::from_str(text).into_iter() {
        let rows = match document.map_err(|why| Error::damaged("JSON", why))? {
            Value::Array(rows) => rows,
            row => vec![row],
        };
        for row in rows {
            let (number, place) = (grid.len(), Place::Row(grid.len()));
            let Value::Object(row) = row else {
                return Err(Error::at(place, "it is not an object; give one object for each row"));
            };
            grid.add_row(place);
            for (key, value) in row {
                if value.as_array().is_some_and(|items| items.iter().any(Value::is_object)) {
                    let why =
                        format!("{} holds rows of its own; save that list alone", quoted(&key));
                    return Err(Error::at(place, why));
                }
                let (next, name) = (columns.len(), Cell::owned(&key));
                let column = *columns.entry(key).or_insert(next);
                grid.set(0, column, name)?;
                grid.set(number, column, json_cell(&value))?;
            }
            let cells = number * columns.len();
            limits::check_count("the number of cells", cells, limits::FRAME_CELLS)?;
        }
    }
    Ok(grid)
}

fn json_cell(value: &Value) -> Cell<'static> {
    match value {
        Value::Null => Cell::Empty,
        Value::String(text) => Cell::owned(text),
        _ if value.is_f64() => value.as_f64().map_or(Cell::Empty, Cell::Number),
        // A whole number keeps all its digits as text.
        _ => Cell::owned(&value.to_string()),
    }
}
