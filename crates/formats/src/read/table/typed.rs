//! Finds the header of any table, and the type of each of its columns.

use std::collections::BTreeMap;

use checkrein_market::Time;

use super::{
    Cell, Grid, Origin,
    number::{self, Mark},
    sift,
    when::{Day, Suffix, When},
};
use crate::{
    DateOrder, Error, Place,
    error::{counted, quoted},
    frame::{self, Column, Frame, Value},
};

pub(super) type Row<'a> = (Place, Vec<Cell<'a>>);
/// One column's cells.
type Cells<'r, 'a> = [(Place, &'r Cell<'a>)];

/// Titles above the header are looked for in this many rows.
const SURVEYED_ROWS: usize = 30;
/// Every whole number up to this is exact as a float.
const EXACT: f64 = 9e15;
const LONGEST_NUMBER: usize = 100;

pub(crate) fn frame(grid: Grid<'_>, order: Option<DateOrder>) -> Result<Frame, Error> {
    let Grid { origin, mut rows, .. } = grid;
    rows.retain(|row| filled(row) > 0);
    let mut notes = Vec::new();
    let table = if origin == Origin::Records { &rows } else { trimmed(&rows, origin, &mut notes)? };
    let ((_, header), rows) = table.split_first().ok_or_else(frame::no_rows)?;
    let mark = mark(rows, origin, &mut notes)?;
    let (rows, units) = sift::data(header, rows, mark, &mut notes);
    let mut typist = Typist { mark, order, notes, units: BTreeMap::new() };
    let mut columns = Vec::new();
    for index in 0..table.iter().map(|(_, cells)| cells.len()).max().unwrap_or_default() {
        let cells: Vec<_> = rows.iter().map(|(at, row)| (*at, super::cell(row, index))).collect();
        let name = match super::cell(header, index) {
            Cell::Empty if cells.iter().all(|(_, cell)| **cell == Cell::Empty) => continue,
            Cell::Empty => format!("column_{}", index + 1),
            named => named.text().split_whitespace().collect::<Vec<_>>().join(" "),
        };
        // Under "%" a sheet may hold 0.05 and show 5%, and a heading says even less.
        let is_sure = |unit: &String| origin != Origin::Sheet || !unit.contains('%');
        let unit = sift::unit(&super::cell(units, index).text()).filter(is_sure).or_else(|| {
            sift::unit(name.rsplit_once(['(', '['])?.1).filter(|unit| !unit.contains('%'))
        });
        typist.units.extend(unit.map(|unit| (name.clone(), unit)));
        let values = typist.values(&name, &cells)?;
        columns.push(Column::new(name, values));
    }
    let mut frame = Frame::new(columns, typist.notes)?;
    frame.units = typist.units;
    Ok(frame)
}

fn filled((_, cells): &Row<'_>) -> usize {
    cells.iter().filter(|cell| **cell != Cell::Empty).count()
}

/// The header and the rows under it, without titles and footers.
fn trimmed<'r, 'a>(
    rows: &'r [Row<'a>],
    origin: Origin,
    notes: &mut Vec<String>,
) -> Result<&'r [Row<'a>], Error> {
    let widest = rows.iter().take(SURVEYED_ROWS).map(filled).max().unwrap_or_default();
    let is_word = |cell: &Cell<'_>| {
        matches!(cell, Cell::Text(_)) && !number::is_number(cell) && When::of(cell).is_none()
    };
    let is_footer = |row: &&Row<'_>| {
        widest > 2
            && filled(row) == 1
            && row.1.first().is_some_and(|cell| is_word(cell) && cell.text().contains(' '))
    };
    let titles = rows.iter().take_while(|row| filled(row) * 2 <= widest).count();
    let footers = rows.iter().rev().take_while(is_footer).count();
    let table = rows.get(titles..rows.len() - footers).unwrap_or_default();
    let (place, header) = table.first().ok_or_else(frame::no_rows)?;
    if !header.iter().any(is_word) {
        return Err(Error::at(*place, "it names no columns; add a header above it"));
    }
    for (count, side) in [(titles, "above the header"), (footers, "below the table")] {
        notes.extend((count > 0).then(|| format!("Left out {} {side}.", counted(count, "line"))));
    }
    let named = header.iter().rposition(|cell| *cell != Cell::Empty).map_or(0, |last| last + 1);
    let is_ragged = |(_, cells): &&Row<'_>| {
        cells.len() < named || cells.iter().skip(header.len()).any(|cell| *cell != Cell::Empty)
    };
    match table.iter().find(is_ragged).filter(|_| origin != Origin::Sheet) {
        Some((place, cells)) => Err(Error::at(
            *place,
            format!(
                "it has {} and the header has {named}; mend it, and quote any cell that holds the separator",
                counted(cells.len(), "cell")
            ),
        )),
        None => Ok(table),
    }
}

/// One decimal mark serves the whole table.
fn mark(rows: &[Row<'_>], origin: Origin, notes: &mut Vec<String>) -> Result<Mark, Error> {
    let (mut points, mut commas, mut either) = (0, 0, None);
    for (place, cell) in rows.iter().flat_map(|(place, row)| row.iter().map(move |c| (place, c))) {
        let Cell::Text(text) = cell else { continue };
        if points + commas > 1000 {
            break;
        }
        match [Mark::Point, Mark::Comma].map(|mark| amount(cell, mark).is_some()) {
            [true, false] => points += 1,
            [false, true] => commas += 1,
            [true, true] if text.contains([',', '.']) => either = either.or(Some((*place, text))),
            _ => {}
        }
    }
    match either.filter(|_| points + commas == 0) {
        Some((place, text)) if origin == Origin::Text(b',') || origin == Origin::Records => {
            let note = || format!("Took the comma in a number at {place} to mark thousands.");
            notes.extend(text.contains(',').then(note));
        }
        Some((place, text)) if text.contains(',') || origin == Origin::Text(b';') => {
            let why = format!(
                "the mark in {} could be for decimals or thousands; save the file with commas between \
                 cells, decimal points and no thousands separators",
                quoted(text)
            );
            return Err(Error::at(place, why));
        }
        _ => {}
    }
    Ok(if commas > points { Mark::Comma } else { Mark::Point })
}

/// A percentage keeps its digits. What starts with a needless zero is a code, such as a CUSIP.
pub(super) fn amount(cell: &Cell<'_>, mark: Mark) -> Option<f64> {
    match cell {
        Cell::Text(text) if matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]) => None,
        Cell::Text(text) => number::value(cell, mark).or_else(|| {
            let mut plain: String = text.chars().take(LONGEST_NUMBER).map(narrow).collect();
            if let Some(digits) = plain.strip_suffix('-') {
                plain = format!("-{digits}");
            }
            let digits = plain.strip_suffix('%').map(str::to_owned);
            let digits = digits.or_else(|| Some(format!("{})", plain.strip_suffix("%)")?)));
            let digits = Cell::borrowed(digits.as_deref().unwrap_or(&plain));
            number::value(&digits, mark).filter(|_| text.len() <= LONGEST_NUMBER)
        }),
        _ => number::value(cell, mark),
    }
}

/// The ASCII twin of a full-width character.
fn narrow(c: char) -> char {
    let twin = u32::from(c).checked_sub(0xfee0).and_then(char::from_u32);
    twin.filter(char::is_ascii_graphic).unwrap_or(c)
}

pub(super) fn is_missing(cell: &Cell<'_>) -> bool {
    number::value(cell, Mark::Point).is_some_and(f64::is_nan)
}

/// The column's values, if `read` takes every cell that is not missing.
fn all(cells: &Cells<'_, '_>, read: impl Fn(&Cell<'_>) -> Option<Value>) -> Option<Vec<Value>> {
    let value = |cell| read(cell).or_else(|| is_missing(cell).then_some(Value::Null));
    cells.iter().map(|(_, cell)| value(cell)).collect()
}

/// A bare number is never taken for a time.
pub(super) fn when<'a>(cell: &'a Cell<'_>) -> Option<When<'a>> {
    When::of(cell).filter(|_| !matches!(cell, Cell::Number(_)) && !is_digits(&cell.text()))
}

fn is_digits(text: &str) -> bool {
    text.parse::<f64>().is_ok()
}

struct Typist {
    mark: Mark,
    order: Option<DateOrder>,
    notes: Vec<String>,
    units: BTreeMap<String, String>,
}

impl Typist {
    fn values(&mut self, name: &str, cells: &Cells<'_, '_>) -> Result<Vec<Value>, Error> {
        let flag = |cell: &Cell<'_>| cell.text().to_lowercase().parse().ok().map(Value::Boolean);
        if let Some(values) = all(cells, flag).or_else(|| self.numbers(name, cells)) {
            return Ok(values);
        }
        if let Some(values) = self.times(name, cells)? {
            return Ok(values);
        }
        let is_plain = |cell: &Cell<'_>| amount(cell, self.mark).is_none() && when(cell).is_none();
        let odd: Vec<_> = cells.iter().filter(|(_, cell)| is_plain(cell)).collect();
        if let Some((place, _)) = odd.first().filter(|_| odd.len() * 2 <= cells.len()) {
            let name = quoted(name);
            self.notes.push(format!("Kept {name} as text, because {place} has no number or time."));
        }
        let text = |cell: &Cell<'_>| match cell {
            Cell::Empty => Value::Null,
            _ => Value::Text(cell.text().into()),
        };
        Ok(cells.iter().map(|(_, cell)| text(cell)).collect())
    }

    fn numbers(&mut self, name: &str, cells: &Cells<'_, '_>) -> Option<Vec<Value>> {
        let number = |cell: &Cell<'_>| amount(cell, self.mark).filter(|number| !number.is_nan());
        let whole = |cell: &Cell<'_>| {
            let number = number(cell)?;
            let exact = (number.fract() == 0.0 && number.abs() < EXACT).then_some(number as i64);
            exact.or_else(|| cell.text().parse().ok()).map(Value::Integer)
        };
        let values = all(cells, whole).or_else(|| all(cells, |c| number(c).map(Value::Number)))?;
        let is_percent =
            |cell: &Cell<'_>| matches!(cell, Cell::Text(text) if text.contains(['%', '％']));
        if cells.iter().any(|(_, cell)| is_percent(cell)) {
            self.units.insert(name.into(), "%".into());
            self.notes.push(format!("{} is in percent: 5% is stored as 5.", quoted(name)));
        }
        Some(values)
    }

    fn times(&mut self, name: &str, cells: &Cells<'_, '_>) -> Result<Option<Vec<Value>>, Error> {
        let present = || cells.iter().filter(|(_, cell)| !is_missing(cell));
        let Some(times) = present().map(|(_, cell)| when(cell)).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let fits = |order: &DateOrder| times.iter().all(|time| time.day.start(*order).is_some());
        let either = [DateOrder::MonthFirst, DateOrder::DayFirst];
        let Some(order) = self.order.or(either.into_iter().find(fits)) else { return Ok(None) };
        let differs = |day: Day| day.start(DateOrder::MonthFirst) != day.start(DateOrder::DayFirst);
        if self.order.is_none()
            && either.iter().all(fits)
            && let Some(((place, cell), _)) = present().zip(&times).find(|(_, t)| differs(t.day))
        {
            let date = quoted(&cell.text());
            let why =
                format!("{date} could be day first or month first; give dateOrder dmy or mdy");
            return Err(Error::at(*place, why));
        }
        let is_zoned = times.iter().any(|time| time.suffix != Suffix::None);
        let is_dates = !is_zoned && times.iter().all(|time| time.of_day == 0);
        let values = all(cells, |cell| {
            let When { day, of_day, suffix } = when(cell)?;
            let local = day.start(order)? + of_day;
            match suffix {
                Suffix::Offset(ahead) => Some(Value::Time(Time::from_millis(local - ahead))),
                Suffix::None if is_dates => Some(Value::Date(Time::from_millis(local))),
                Suffix::None if !is_zoned => Some(Value::LocalTime(Time::from_millis(local))),
                _ => None,
            }
        });
        if values.is_none() {
            let why = "its times are not all valid, with offsets or all without";
            self.notes.push(format!("Kept {} as text, because {why}.", quoted(name)));
        } else if present().any(|(_, cell)| is_finer_than_milliseconds(&cell.text())) {
            self.notes.push(frame::cut_to_milliseconds(name));
        }
        Ok(values)
    }
}

fn is_finer_than_milliseconds(time: &str) -> bool {
    let fraction = time.split_once(':').and_then(|(_, rest)| rest.split_once('.'));
    fraction.is_some_and(|(_, rest)| {
        rest.bytes().take_while(u8::is_ascii_digit).skip(3).any(|digit| digit != b'0')
    })
}
