//! The general reader. Every kind of file becomes a [`Table`] of cells, and is read here.

mod collect;
mod header;
mod number;
mod sift;
mod style;
pub(super) mod typed;
mod when;

use std::{borrow::Cow, ops::ControlFlow};

pub(crate) use collect::collect;
pub(crate) use header::{Header, find_header};

use crate::{
    Error, Options, Place,
    draft::{Clock, Draft},
    limits,
};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Cell<'a> {
    Empty,
    /// Trimmed, and never empty.
    Text(Cow<'a, str>),
    Number(f64),
    /// Milliseconds since 1970.
    Time(i64, Clock),
}

impl<'a> Cell<'a> {
    pub(crate) fn borrowed(text: &'a str) -> Self {
        match text.trim() {
            "" => Self::Empty,
            text => Self::Text(text.into()),
        }
    }

    pub(crate) fn owned(text: &str) -> Self {
        match text.trim() {
            "" => Self::Empty,
            text => Self::Text(text.to_owned().into()),
        }
    }

    pub(crate) fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Empty => "".into(),
            Self::Text(text) => text.as_ref().into(),
            Self::Number(number) => number.to_string().into(),
            Self::Time(millis, _) => {
                checkrein_market::Time::from_millis(*millis).to_string().into()
            }
        }
    }
}

/// The cell in `column`. A short row's last cells are empty.
fn cell<'r, 'a>(cells: &'r [Cell<'a>], column: usize) -> &'r Cell<'a> {
    cells.get(column).unwrap_or(&Cell::Empty)
}

pub(crate) type Flow = Result<ControlFlow<()>, Error>;
pub(crate) const NEXT: Flow = Ok(ControlFlow::Continue(()));
pub(crate) const STOP: Flow = Ok(ControlFlow::Break(()));

/// Who made a table, which says what may be wrong with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// Text with this separator. It may have titles and footers, and a row may be cut short.
    Text(u8),
    /// It may have titles and footers.
    Sheet,
    /// Every row after the header is meant as a bar.
    Records,
}

pub(crate) trait Table {
    fn origin(&self) -> Origin;

    /// Shows `visit` each row in turn, from the first, as often as it is called.
    fn rows(&self, visit: &mut dyn FnMut(Place, &[Cell<'_>]) -> Flow) -> Result<(), Error>;
}

/// Shows `visit` the rows that are not blank, after the first `skip` of those.
fn filled_rows(
    table: &dyn Table,
    mut skip: usize,
    mut visit: impl FnMut(Place, &[Cell<'_>]) -> Flow,
) -> Result<(), Error> {
    table.rows(&mut |place, cells| {
        if cells.iter().all(|cell| *cell == Cell::Empty) {
            return NEXT;
        }
        let Some(left) = skip.checked_sub(1) else { return visit(place, cells) };
        skip = left;
        NEXT
    })
}

pub(crate) fn read(table: &dyn Table, format: &str, options: &Options) -> Result<Draft, Error> {
    let header = find_header(table, options)?.ok_or_else(no_header)?;
    collect(table, header, format, options)
}

pub(crate) fn no_header() -> Error {
    let why = "found no bars: no row names the columns time, open, high, low and close, \
               and none holds a date followed by four prices";
    Error::Columns(why.to_owned())
}

/// A table that is held in memory.
pub(crate) struct Grid<'a> {
    origin: Origin,
    rows: Vec<(Place, Vec<Cell<'a>>)>,
    cells: usize,
}

impl<'a> Grid<'a> {
    pub(crate) fn new(origin: Origin) -> Self {
        Self { origin, rows: Vec::new(), cells: 0 }
    }

    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(crate) fn add_row(&mut self, place: Place) {
        self.rows.push((place, Vec::new()));
    }

    pub(crate) fn set(&mut self, row: usize, column: usize, cell: Cell<'a>) -> Result<(), Error> {
        limits::check_count("the number of columns", column + 1, limits::COLUMNS)?;
        let Some((_, cells)) = self.rows.get_mut(row) else { return Ok(()) };
        if let Some(slot) = cells.get_mut(column) {
            *slot = cell;
            return Ok(());
        }
        self.cells += column + 1 - cells.len();
        limits::check_count("the number of cells", self.cells, limits::CELLS)?;
        cells.resize(column, Cell::Empty);
        cells.push(cell);
        Ok(())
    }
}

impl Table for Grid<'_> {
    fn origin(&self) -> Origin {
        self.origin
    }

    fn rows(&self, visit: &mut dyn FnMut(Place, &[Cell<'_>]) -> Flow) -> Result<(), Error> {
        for (place, cells) in &self.rows {
            if visit(*place, cells)?.is_break() {
                break;
            }
        }
        Ok(())
    }
}
