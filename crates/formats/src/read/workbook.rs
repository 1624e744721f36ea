//! Excel and OpenDocument workbooks.

use std::io::Cursor;

use calamine::{Data, Reader, Sheets, Xls, XlsError, XlsOptions};

use super::{
    OLD_EXCEL,
    packed::Room,
    scan,
    table::{self, Cell, Grid, Origin},
};
use crate::{
    Error, Options, Place,
    draft::{Clock, Draft, HOUR, MINUTE},
    error::quoted,
    limits,
    settle::symbols,
};

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

fn damaged(why: impl std::fmt::Display) -> Error {
    Error::damaged("a workbook", why)
}

pub(super) fn open(bytes: &[u8]) -> Result<Workbook<'_>, Error> {
    if !bytes.starts_with(OLD_EXCEL) {
        return calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(damaged);
    }
    // Opening one fills in every blank cell of every sheet.
    let room = Room::of(bytes).left().max(limits::SMALL_UNPACKED_BYTES);
    let mut options = XlsOptions::default();
    options.max_cells = room as usize / size_of::<Data>();
    match Xls::new_with_options(Cursor::new(bytes), options) {
        Ok(workbook) => Ok(Sheets::Xls(workbook)),
        Err(XlsError::CellLimitExceeded { .. }) => Err(Room::exceeded()),
        Err(why) => Err(damaged(why)),
    }
}

/// Reads the sheet that has bars. If several have, their names are taken for symbols.
pub(crate) fn read(bytes: &[u8], options: &Options) -> Result<Draft, Error> {
    let mut workbook = open(bytes)?;
    let (mut names, mut first) = (Vec::new(), None);
    for name in workbook.sheet_names() {
        let grid = sheet(&mut workbook, &name, Room::of(bytes))?;
        if !matches!(table::find_header(&grid, options), Ok(None)) {
            first = first.or(Some(grid));
            names.push(name);
        }
    }
    let index =
        if names.len() > 1 { symbols::named(&names, options.symbol.as_deref())? } else { 0 };
    let name = names.get(index).ok_or_else(table::no_header)?;
    let grid = first
        .filter(|_| index == 0)
        .map_or_else(|| sheet(&mut workbook, name, Room::of(bytes)), Ok)?;
    table::read(&grid, &format!("sheet {} of a workbook", quoted(name)), options)
}

pub(super) fn sheet(
    workbook: &mut Workbook<'_>,
    name: &str,
    mut room: Room,
) -> Result<Grid<'static>, Error> {
    let mut grid = Grid::new(Origin::Sheet);
    let (mut last_row, mut width) = (None, 0);
    let mut add = |row: usize, column: usize, data: &Data| {
        if *data == Data::Empty {
            return Ok(());
        }
        if last_row.replace(row) != Some(row) {
            grid.add_row(Place::Row(row + 1));
            width = 0;
        }
        // The file spends nothing on blank cells, or on a text that it has held before.
        let blanks = column.saturating_sub(width) * size_of::<Cell<'_>>();
        let text = if let Data::String(text) = data { text.len() } else { 0 };
        room.spend((blanks + text) as u64)?;
        width = width.max(column + 1);
        grid.set(grid.len() - 1, column, cell(data))
    };
    if let Sheets::Xlsx(xlsx) = workbook {
        // Cell by cell, because one stray cell far down would make a whole range enormous.
        match xlsx.worksheet_cells_reader(name) {
            Ok(mut cells) => {
                while let Some(cell) = cells.next_cell().map_err(damaged)? {
                    let (row, column) = cell.get_position();
                    add(row as usize, column as usize, &cell.get_value().clone().into())?;
                }
            }
            Err(calamine::XlsxError::NotAWorksheet(_)) => {}
            Err(why) => return Err(damaged(why)),
        }
    } else if let Sheets::Xlsb(xlsb) = workbook {
        let mut cells = xlsb.worksheet_cells_reader(name).map_err(damaged)?;
        while let Some(cell) = cells.next_cell().map_err(damaged)? {
            let (row, column) = cell.get_position();
            add(row as usize, column as usize, &cell.get_value().clone().into())?;
        }
    } else {
        let range = workbook.worksheet_range(name).map_err(damaged)?;
        let (top, _) = range.start().unwrap_or_default();
        range
            .used_cells()
            .try_for_each(|(row, column, data)| add(top as usize + row, column, data))?;
    }
    Ok(grid)
}

fn cell(data: &Data) -> Cell<'static> {
    match data {
        Data::Int(number) => Cell::Number(*number as f64),
        Data::Float(number) => Cell::Number(*number),
        // Less than a day is a time of day, and more than this is no date at all.
        Data::DateTime(time) if !(1.0..100_000.0).contains(&time.as_f64()) => {
            Cell::Number(time.as_f64())
        }
        Data::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            // Times that were filled in by adding fractions of a day drift by milliseconds.
            let seconds = i64::from(second) + i64::from(milli >= 500);
            let of_day = i64::from(hour) * HOUR + i64::from(minute) * MINUTE + seconds * 1000;
            let start = scan::midnight(year.into(), month.into(), day.into());
            start.map_or(Cell::Empty, |start| Cell::Time(start + of_day, Clock::Wall))
        }
        Data::DurationIso(text)
            if let Ok(since_midnight) = text.parse::<jiff::SignedDuration>() =>
        {
            Cell::Number(since_midnight.as_secs_f64() / 86_400.0)
        }
        other => Cell::owned(&other.to_string()),
    }
}
