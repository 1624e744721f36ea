//! Reads a table's rows into columns. No row is left out without a note or an error.

use std::collections::HashMap;

use checkrein_market::Time;
use jiff::tz::{AmbiguousOffset, Offset};

use super::{
    Cell, Header, NEXT, Origin, Table, cell, filled_rows, number,
    style::Style,
    when::{Suffix, When},
};
use crate::{
    Error, Options, Place, Zone,
    draft::{Clock, Draft, Places},
    error::{counted, quoted},
    read::layout::Series,
};

pub(crate) fn collect(
    table: &dyn Table,
    mut header: Header,
    format: &str,
    options: &Options,
) -> Result<Draft, Error> {
    let mut notes = std::mem::take(&mut header.layout.notes);
    let style = Style::of(table, &header, options, &mut notes)?;
    let numbers = header.layout.series.iter().map(|_| Some(Vec::new())).collect();
    let rows = Rows { numbers, notes, ..Rows::default() };
    let mut collector = Collector { header: &header, origin: table.origin(), style, rows };
    filled_rows(table, header.rows, |place, cells| collector.add(place, cells).and(NEXT))?;
    collector.finish(format)
}

#[derive(Default)]
struct Rows {
    time: Vec<i64>,
    clock: Option<Clock>,
    /// A column for each series, until one turns out to hold text.
    numbers: Vec<Option<Vec<f64>>>,
    places: Vec<Place>,
    symbols: HashMap<String, usize>,
    symbol_of_row: Vec<usize>,
    priceless: Vec<Place>,
    /// Rows that are not bars: units, footers and repeated headers.
    skipped: Vec<Place>,
    /// Why the first such row since the last bar is not one, in case more bars follow it.
    stray: Option<Error>,
    /// The zone that times last named.
    zone: Option<(String, Zone)>,
    notes: Vec<String>,
}

struct Collector<'a> {
    header: &'a Header,
    origin: Origin,
    style: Style,
    rows: Rows,
}

impl Collector<'_> {
    fn add(&mut self, place: Place, cells: &[Cell<'_>]) -> Result<(), Error> {
        let Some((time, clock)) = self.time(cells) else { return self.skip(place, cells) };
        if let Some(stray) = self.rows.stray.take().filter(|_| !self.rows.time.is_empty()) {
            return Err(stray);
        }
        if self.rows.clock.get_or_insert(clock).is_zoned() != clock.is_zoned() {
            return Err(Error::at(
                place,
                "some times have a zone and others none; write all alike",
            ));
        }
        let layout = &self.header.layout;
        let is_missing = |cell| number::value(cell, self.style.mark).is_some_and(f64::is_nan);
        if self.prices(cells).all(is_missing) {
            self.rows.priceless.push(place);
            return Ok(());
        }
        self.check_width(place, cells)?;
        for ((column, series), values) in layout.series.iter().zip(&mut self.rows.numbers) {
            let Some(kept) = values else { continue };
            let cell = cell(cells, *column);
            match number::value(cell, self.style.mark) {
                Some(value) if !(value.is_nan() && series.is_price()) => kept.push(value),
                _ if series.is_known() => return Err(not_a_number(place, series, cell)),
                _ => {
                    if kept.iter().any(|value| !value.is_nan()) {
                        let name = quoted(series.name());
                        self.rows
                            .notes
                            .push(format!("Left out column {name}, which has text at {place}."));
                    }
                    *values = None;
                }
            }
        }
        if let Some(column) = layout.symbol {
            let (name, symbols) = (cell(cells, column).text(), &mut self.rows.symbols);
            let count = symbols.len();
            let known = symbols.get(name.as_ref()).copied();
            let index = known.unwrap_or_else(|| *symbols.entry(name.into_owned()).or_insert(count));
            self.rows.symbol_of_row.push(index);
        }
        self.rows.time.push(time);
        self.rows.places.push(place);
        Ok(())
    }

    fn prices<'c>(&self, cells: &'c [Cell<'c>]) -> impl Iterator<Item = &'c Cell<'c>> {
        self.header.layout.series.iter().take(4).map(|&(column, _)| cell(cells, column))
    }

    fn time(&mut self, cells: &[Cell<'_>]) -> Option<(i64, Clock)> {
        let layout = &self.header.layout;
        let mut when = When::of(cell(cells, layout.time))?;
        if let Some(column) = layout.time_of_day {
            when = when.with_time(cell(cells, column), self.style.has_seconds)?;
        }
        let wall = when.day.start(self.style.order)? + when.of_day;
        let offset = match when.suffix {
            Suffix::None if layout.time_is_utc => 0,
            Suffix::None => return Some((wall, Clock::Wall)),
            Suffix::Offset(offset) => offset,
            Suffix::Named(name) => self.offset_in(name, wall)?,
        };
        Some((wall - offset, Clock::Zoned(offset)))
    }

    fn offset_in(&mut self, name: &str, wall: i64) -> Option<i64> {
        if self.rows.zone.as_ref().is_none_or(|(last, _)| last != name) {
            let zone: Zone = name.parse().ok()?;
            let note = format!("Took {} for {}.", quoted(name), zone.name());
            if !name.contains('/') && !self.rows.notes.contains(&note) {
                self.rows.notes.push(note);
            }
            self.rows.zone = Some((name.to_owned(), zone));
        }
        let (_, Zone(zone)) = self.rows.zone.as_ref()?;
        let local = Offset::UTC.to_datetime(Time::from_millis(wall).timestamp());
        let offset = match zone.to_ambiguous_timestamp(local).offset() {
            AmbiguousOffset::Unambiguous { offset } => offset,
            // Standard time is the second pass through a repeated hour.
            AmbiguousOffset::Fold { after, .. } if name.ends_with("ST") => after,
            AmbiguousOffset::Fold { before, .. } => before,
            AmbiguousOffset::Gap { .. } => return None,
        };
        Some(i64::from(offset.seconds()) * 1000)
    }

    /// A separator too many or too few moves every later value into the wrong column.
    fn check_width(&self, place: Place, cells: &[Cell<'_>]) -> Result<(), Error> {
        let layout = &self.header.layout;
        let filled = cells.iter().rposition(|cell| *cell != Cell::Empty).map_or(0, |last| last + 1);
        let needed = layout.series.iter().map(|&(column, _)| column + 1).max().unwrap_or(0);
        if !matches!(self.origin, Origin::Text(_))
            || filled <= layout.width && needed <= cells.len()
        {
            return Ok(());
        }
        let (count, width) = (counted(cells.len(), "cell"), layout.width);
        let why =
            format!("it has {count} for {width} columns; look for a missing or extra separator");
        Err(Error::at(place, why))
    }

    /// Passes over a row with no time if it is plainly no bar.
    fn skip(&mut self, place: Place, cells: &[Cell<'_>]) -> Result<(), Error> {
        let Header { layout, names, .. } = self.header;
        let columns = [Some(layout.time), layout.time_of_day].into_iter().flatten();
        let text = columns.map(|column| cell(cells, column).text()).collect::<Vec<_>>().join(" ");
        let why =
            format!("{} is not a time; write it like 2025-01-02T14:30:00Z", quoted(text.trim()));
        let first = cells.iter().find(|cell| **cell != Cell::Empty).map(Cell::text);
        let is_summary = first.is_some_and(|label| {
            let label = label.to_lowercase();
            ["total", "sum", "average", "mean"].iter().any(|word| label.starts_with(word))
        });
        let has_prices = self.prices(cells).all(number::is_number);
        if self.origin == Origin::Records || has_prices && !is_summary {
            return Err(Error::at(place, why));
        }
        if !cells.iter().map(Cell::text).eq(names.iter().map(String::as_str)) {
            self.rows.stray.get_or_insert(Error::at(place, why));
        }
        self.rows.skipped.push(place);
        Ok(())
    }

    fn finish(self, format: &str) -> Result<Draft, Error> {
        let Self { header, rows, .. } = self;
        if let Some(stray) = rows.stray.filter(|_| rows.time.is_empty()) {
            return Err(stray);
        }
        let mut layout = header.layout.clone();
        let kept = layout.series.into_iter().zip(rows.numbers);
        let numbers;
        (layout.series, numbers) =
            kept.filter_map(|(series, values)| Some((series, values?))).unzip();
        let (columns, clock) =
            (layout.assemble(rows.time, numbers), rows.clock.unwrap_or(Clock::Wall));
        let mut draft = layout.draft(format, columns, clock, Places::Each(rows.places));
        let mut symbols: Vec<_> = rows.symbols.into_iter().collect();
        symbols.sort_by_key(|&(_, index)| index);
        draft.symbols = symbols.into_iter().map(|(name, _)| name).collect();
        if layout.symbol.is_none() {
            draft.symbols.clone_from(&header.symbols);
        }
        draft.symbol_of_row = rows.symbol_of_row;

        draft.priceless = rows.priceless;
        draft.notes = rows.notes;
        if header.titles > 0 {
            draft.notes.push(format!("Skipped {} above the table.", counted(header.titles, "row")));
        }
        if let Some(first) = rows.skipped.first() {
            let count = counted(rows.skipped.len(), "row");
            draft.notes.push(format!("Skipped {count} with no bar, the first at {first}."));
        }
        Ok(draft)
    }
}

fn not_a_number(place: Place, series: &Series, cell: &Cell<'_>) -> Error {
    let what = match cell {
        Cell::Empty => "missing".to_owned(),
        _ => format!("{}, which is not a number", quoted(&cell.text())),
    };
    Error::at(place, format!("the {} is {what}; correct or remove the row", series.name()))
}
