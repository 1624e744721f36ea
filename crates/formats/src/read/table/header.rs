//! Finds where a table's bars begin, and what its columns are.

use super::{
    Cell, NEXT, Origin, STOP, Table, cell, filled_rows,
    number::{self, Mark},
    when::{self, When},
};
use crate::{
    Error, Options,
    draft::Platform,
    error::quoted,
    read::layout::{Layout, Series, prices_named},
};

/// How far down a table its header may be.
const HEAD_ROWS: usize = 100;

#[derive(Debug)]
pub(crate) struct Header {
    pub(crate) layout: Layout,
    /// Empty if the table has no header.
    pub(super) names: Vec<String>,
    /// The symbol that the header gives to the columns.
    pub(crate) symbols: Vec<String>,
    /// How many rows that are not blank come before the bars, and how many of those are titles.
    pub(super) rows: usize,
    pub(super) titles: usize,
}

impl Header {
    pub(crate) fn named(
        names: Vec<String>,
        owners: &[String],
        options: &Options,
    ) -> Result<Self, Error> {
        let (layout, symbols) = Layout::from_wide(&names, owners, options.symbol.as_deref())?;
        Ok(Self { layout, names, symbols, rows: 0, titles: 0 })
    }
}

/// `None` if nothing near the top of `table` looks like bars.
pub(crate) fn find_header(table: &dyn Table, options: &Options) -> Result<Option<Header>, Error> {
    let mut head: Vec<Vec<String>> = Vec::new();
    let (mut named, mut unnamed) = (None, None);
    filled_rows(table, 0, |_, cells| {
        let texts: Vec<_> = cells.iter().map(|cell| cell.text().into_owned()).collect();
        let is_last = named.is_some() || head.len() == HEAD_ROWS;
        if named.is_none() {
            named = (prices_named(&texts) >= 3).then_some(head.len());
            unnamed = by_position(cells, table.origin()).filter(|_| named.is_none());
        }
        head.push(texts);
        if is_last || unnamed.is_some() { STOP } else { NEXT }
    })?;
    if let Some(row) = named {
        return from_names(&head, row, options).map(Some);
    }
    let Some(layout) = unnamed else { return Ok(None) };
    head.pop();
    let is_header = |row: &&Vec<String>| row.iter().filter(|name| !name.is_empty()).count() >= 5;
    if let Some(names) = head.last().filter(is_header) {
        // Names that we do not know may be in any order.
        Layout::from_names(names)?;
    }
    check_positions(table, &layout, head.len())?;
    let rows = head.len();
    Ok(Some(Header { layout, names: Vec::new(), symbols: Vec::new(), rows, titles: rows }))
}

/// A data frame with a set of columns for each symbol has a row of symbols beside its names.
fn from_names(head: &[Vec<String>], row: usize, options: &Options) -> Result<Header, Error> {
    let symbols_at = |row: usize| {
        let is_label = |first: &String| ["Ticker", "Symbol", "Symbols"].contains(&first.as_str());
        head.get(row).filter(|cells| cells.first().is_some_and(is_label) && cells.len() > 4)
    };
    let (above, below) = (row.checked_sub(1).and_then(symbols_at), symbols_at(row + 1));
    let names = head.get(row).cloned().unwrap_or_default();
    let header = Header::named(names, below.or(above).map_or(&[], Vec::as_slice), options)?;
    let rows = row + 1 + usize::from(below.is_some());
    Ok(Header { rows, titles: row - usize::from(above.is_some()), ..header })
}

/// The layout of a bar that has an optional symbol, a date, an optional time, and then numbers.
fn by_position(cells: &[Cell<'_>], origin: Origin) -> Option<Layout> {
    let is_date = |cell: &Cell<'_>| {
        When::of(cell).is_some() && !number::value(cell, Mark::Point).is_some_and(when::is_serial)
    };
    let time = cells.iter().take(2).position(is_date)?;
    let symbol = (time == 1 && !number::is_number(cell(cells, 0))).then_some(0);
    let next = cell(cells, time + 1);
    let is_packed = matches!(next, Cell::Text(text) if text.len() == 6 && text.starts_with('0'))
        && when::bare_number(next).is_some();
    let is_time = is_packed || next.text().contains(':');
    let first = time + 1 + usize::from(is_time);
    // One bad price still makes a bar, so that it is reported as such.
    let prices = cells.get(first..first + 4)?.iter().filter(|cell| number::is_number(cell)).count();
    let numbers = (cells.len() - first).min(5);
    let all = Series::PRICES.into_iter().chain([Series::Volume]);
    // NinjaTrader alone writes `20250102 143100;` and five numbers.
    let stamp = cell(cells, 0).text();
    let is_ninja = origin == Origin::Text(b';')
        && cells.len() == 6
        && stamp.split(' ').map(str::len).eq([8, 6])
        && stamp.bytes().all(|byte| byte.is_ascii_digit() || byte == b' ');
    (prices >= 3).then(|| Layout {
        time,
        time_of_day: is_time.then_some(time + 1),
        symbol,
        series: (first..).zip(all).take(numbers).collect(),
        width: cells.len(),
        platform: is_ninja.then_some(Platform::NinjaTrader),
        notes: vec![format!(
            "Took the numbers for open, high, low{}, since there is no header.",
            if numbers > 4 { ", close and volume" } else { " and close" }
        )],
        ..Layout::default()
    })
}

/// Refuses unnamed columns whose numbers show that they are in another order.
fn check_positions(table: &dyn Table, layout: &Layout, skip: usize) -> Result<(), Error> {
    let (mut seen, mut odd) = (0, Vec::new());
    filled_rows(table, skip, |place, cells| {
        let is_odd = |mark| {
            let price = |&(column, _): &(usize, _)| number::value(cell(cells, column), mark);
            let prices: Vec<_> = layout.series.iter().take(4).filter_map(price).collect();
            let &[open, high, low, close] = prices.as_slice() else { return None };
            Some(open.max(close) > high || open.min(close) < low)
        };
        if [Mark::Point, Mark::Comma].into_iter().filter_map(is_odd).min() == Some(true) {
            let texts: Vec<_> = cells.iter().map(Cell::text).collect();
            odd.push((place, texts.join(", ")));
        }
        seen += 1;
        if seen == HEAD_ROWS { STOP } else { NEXT }
    })?;
    match odd.first() {
        Some((place, row)) if odd.len() * 10 > seen => Err(Error::at(
            *place,
            format!(
                "{} is not open, high, low, close; add a header that names the columns",
                quoted(row)
            ),
        )),
        _ => Ok(()),
    }
}
