//! How a table writes its numbers and dates, settled once for all of its rows.

use super::{
    Cell, Header, NEXT, Origin, STOP, Table, cell, filled_rows,
    number::{self, Mark},
    when::{self, Day, When},
};
use crate::{DateOrder, Error, Options, Place, error::quoted};

/// Rows enough to show a decimal mark. Dates are read on until they show their order.
const SURVEYED_ROWS: usize = 1000;

#[derive(Debug, Clone, Copy)]
pub(super) struct Style {
    pub(super) mark: Mark,
    pub(super) order: DateOrder,
    /// A time of day without colons ends in seconds.
    pub(super) has_seconds: bool,
}

#[derive(Default)]
struct Survey {
    rows: usize,
    /// Numbers that can only be read with a decimal point, and only with a decimal comma.
    points: usize,
    commas: usize,
    /// The first price that reads differently with each mark, as `1,234` does.
    either_mark: Option<(Place, String)>,
    order: Option<DateOrder>,
    /// The first date that reads differently in each order.
    either_order: Option<(Place, String)>,
    has_seconds: bool,
    has_serials: bool,
}

impl Style {
    pub(super) fn of(
        table: &dyn Table,
        header: &Header,
        options: &Options,
        notes: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let mut survey = Survey { order: options.date_order, ..Survey::default() };
        filled_rows(table, header.rows, |place, cells| {
            let has_unordered_date = survey.see(header, place, cells);
            let wants_order = has_unordered_date && survey.order.is_none();
            if survey.rows < SURVEYED_ROWS || wants_order { NEXT } else { STOP }
        })?;
        if survey.has_serials {
            notes.push("Took the times for a spreadsheet's count of days.".to_owned());
        }
        let order = match (survey.order, survey.either_order.take()) {
            (Some(order), _) => order,
            (None, Some((place, date))) => return Err(Error::NeedsDateOrder { place, date }),
            (None, None) => DateOrder::MonthFirst,
        };
        Ok(Self {
            mark: survey.mark(table.origin(), notes)?,
            order,
            has_seconds: survey.has_seconds,
        })
    }
}

impl Survey {
    /// Returns whether the row may have a date of unknown order.
    fn see(&mut self, header: &Header, place: Place, cells: &[Cell<'_>]) -> bool {
        let layout = &header.layout;
        let time = cell(cells, layout.time);
        let Some(When { day, .. }) = When::of(time) else { return true };
        self.rows += 1;
        self.has_serials |= number::value(time, Mark::Point).is_some_and(when::is_serial);
        let of_day = layout.time_of_day.map(|column| cell(cells, column));
        self.has_seconds |=
            of_day.is_some_and(|cell| when::bare_number(cell).is_some() && cell.text().len() > 4);
        if self.rows <= SURVEYED_ROWS {
            for (column, series) in layout.series.iter().filter(|(_, series)| series.is_known()) {
                self.see_number(place, cell(cells, *column), series.is_price());
            }
        }
        let (day_first, month_first) =
            (day.start(DateOrder::DayFirst), day.start(DateOrder::MonthFirst));
        match (day_first, month_first) {
            _ if day_first == month_first => {}
            (Some(_), None) => self.order = self.order.or(Some(DateOrder::DayFirst)),
            (None, Some(_)) => self.order = self.order.or(Some(DateOrder::MonthFirst)),
            _ => drop(self.either_order.get_or_insert_with(|| (place, quoted(&time.text())))),
        }
        matches!(day, Day::Unordered(_))
    }

    fn see_number(&mut self, place: Place, cell: &Cell<'_>, is_price: bool) {
        if !matches!(cell, Cell::Text(text) if text.contains(['.', ','])) {
            return;
        }
        match (number::value(cell, Mark::Point), number::value(cell, Mark::Comma)) {
            (Some(_), None) => self.points += 1,
            (None, Some(_)) => self.commas += 1,
            (Some(_), Some(_)) if is_price => {
                self.either_mark.get_or_insert_with(|| (place, cell.text().into_owned()));
            }
            _ => {}
        }
    }

    fn mark(&self, origin: Origin, notes: &mut Vec<String>) -> Result<Mark, Error> {
        match &self.either_mark {
            _ if self.commas > self.points => Ok(Mark::Comma),
            Some((place, price)) if self.points == 0 && price.contains(',') => Err(Error::at(
                *place,
                format!(
                    "the comma in {} could mark decimals or thousands; \
                     save the file with decimal points and no thousands separators",
                    quoted(price)
                ),
            )),
            // Semicolons are what spreadsheets use where a point marks thousands.
            Some((_, price)) if self.points == 0 && origin == Origin::Text(b';') => {
                notes.push(format!("Took the point in {} for a decimal point.", quoted(price)));
                Ok(Mark::Point)
            }
            _ => Ok(Mark::Point),
        }
    }
}
