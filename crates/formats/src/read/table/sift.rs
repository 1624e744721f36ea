//! Leaves out the rows of a table that are not data: units, a repeated header, and totals.
//!
//! A note names each row that is left out, and each that looks like a total and is kept.

use super::{
    Cell, cell,
    number::Mark,
    typed::{Row, amount, is_missing, when},
};
use crate::{Place, error::quoted};

const TOTALS: [&str; 8] =
    ["total", "totals", "subtotal", "totale", "gesamt", "summe", "合计", "合計"];
const QUALIFIERS: [&str; 4] = ["grand", "sub", "account", "portfolio"];
const SUMMARIES: [&str; 5] = ["sum", "all", "average", "avg", "mean"];
const UNITS: &str = "usd eur gbp jpy chf cad aud dollars k m mm mn bn thousand thousands million \
                     millions billion billions 000 000s percent pct bps x shares contracts units \
                     points ticks days years";
/// A total of rounded figures is off by up to this share.
const ROUNDING: f64 = 0.005;
/// Enough rows to tell that a column holds numbers or times.
const SURVEYED_ROWS: usize = 100;

/// The rows of data, and the cells of the first row of units, if there is one.
pub(super) fn data<'r, 'a>(
    header: &[Cell<'a>],
    rows: &'r [Row<'a>],
    mark: Mark,
    notes: &mut Vec<String>,
) -> (Vec<&'r Row<'a>>, &'r [Cell<'a>]) {
    let (repeated, rows): (Vec<_>, Vec<_>) = rows.iter().partition(|(_, cells)| cells == header);
    notes.extend(places(&repeated).map(|at| format!("Left out the header again, at {at}.")));
    let mut rows = without_totals(&rows, mark, notes);
    let above: Vec<_> = rows.drain(..under_header(&rows, mark)).collect();
    notes.extend(places(&above).map(|at| format!("Left out {at} as part of the header.")));
    let units = above.first().copied().map(|(_, cells)| cells.as_slice()).unwrap_or_default();
    for (name, cell) in header.iter().zip(units).filter(|(_, cell)| unit(&cell.text()).is_some()) {
        notes.push(format!("{} is in {}.", quoted(&name.text()), quoted(&cell.text())));
    }
    (rows, units)
}

/// `text` without its brackets, if it names a unit.
pub(super) fn unit(text: &str) -> Option<String> {
    let is_known = |word: &str| UNITS.split(' ').any(|unit| unit.eq_ignore_ascii_case(word));
    let is_unit = text.contains(['%', '$', '€', '£', '¥']) || words(text).any(is_known);
    (is_unit && text.len() <= 30).then(|| text.trim_matches(['(', ')', '[', ']', ' ']).into())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn places(rows: &[&Row<'_>]) -> Option<String> {
    let named: Vec<_> = rows.iter().take(5).map(|(place, _)| Place::to_string(place)).collect();
    let more = Some(rows.len() - named.len()).filter(|&more| more > 0);
    let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
    (!named.is_empty()).then(|| named.join(", ") + &more)
}

fn number(cell: &Cell<'_>, mark: Mark) -> Option<f64> {
    amount(cell, mark).filter(|number| !number.is_nan())
}

/// How many of the first rows hold only words, over columns that hold only numbers or times.
fn under_header(rows: &[&Row<'_>], mark: Mark) -> usize {
    let is_value = |cell: &Cell<'_>| number(cell, mark).is_some() || when(cell).is_some();
    let wordy = rows.iter().take(2).take_while(|(_, cells)| !cells.iter().any(is_value)).count();
    let holds_values = |column: usize| {
        let below = rows.iter().skip(wordy).map(|(_, cells)| cell(cells, column));
        let mut below = below.filter(|cell| !is_missing(cell)).take(SURVEYED_ROWS).peekable();
        below.peek().is_some() && below.all(is_value)
    };
    let is_heading = |(_, cells): &Row<'_>| {
        let filled = cells.iter().enumerate().filter(|(_, cell)| !is_missing(cell));
        let (over_values, over_text): (Vec<_>, Vec<_>) =
            filled.partition(|(column, _)| holds_values(*column));
        // With a name in it, it may be a row whose numbers are "pending".
        over_text.is_empty() || over_values.iter().any(|(_, cell)| unit(&cell.text()).is_some())
    };
    rows.iter().take(wordy).take_while(|row| is_heading(row)).count()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Label {
    /// "Total", "Grand total".
    Total,
    /// "AAPL total".
    Subtotal,
    /// "Total revenue", "Average". Inside a table it is a line like any other.
    Summary,
}

impl Label {
    fn of(cells: &[Cell<'_>]) -> Option<Self> {
        let first = cells.iter().find(|cell| **cell != Cell::Empty).and_then(Self::read);
        first.or_else(|| cells.iter().take(3).filter_map(Self::read).find(|&l| l == Self::Total))
    }

    fn read(cell: &Cell<'_>) -> Option<Self> {
        let text = match cell {
            // That one is a ticker.
            Cell::Text(text) if text.len() <= 60 && text != "ALL" => text.to_lowercase(),
            _ => return None,
        };
        let is_total = |word: &str| TOTALS.contains(&word);
        let is_bare = words(&text).all(|word| is_total(word) || QUALIFIERS.contains(&word));
        match (words(&text).next().is_some_and(is_total), words(&text).last().is_some_and(is_total))
        {
            (true, _) | (_, true) if is_bare => Some(Self::Total),
            (_, true) => Some(Self::Subtotal),
            (true, _) => Some(Self::Summary),
            _ => SUMMARIES.contains(&text.trim_end_matches(':')).then_some(Self::Summary),
        }
    }
}

/// Whether a number in `row` is the sum of its column in `above`, or its mean if that may be.
fn sums_up((_, cells): &Row<'_>, above: &[&Row<'_>], mark: Mark, may_be_mean: bool) -> bool {
    cells.iter().enumerate().any(|(column, own)| {
        let Some(own) = number(own, mark).filter(|&own| own != 0.0) else { return false };
        let numbers = above.iter().filter_map(|(_, cells)| number(cell(cells, column), mark));
        let (sum, count) = numbers.fold((0.0, 0.0), |(sum, count), one| (sum + one, count + 1.0));
        let is_near = |figure: f64| (own - figure).abs() <= ROUNDING * own.abs();
        is_near(sum) || may_be_mean && is_near(sum / count)
    })
}

fn without_totals<'r, 'a>(
    rows: &[&'r Row<'a>],
    mark: Mark,
    notes: &mut Vec<String>,
) -> Vec<&'r Row<'a>> {
    let mut labels: Vec<_> = rows.iter().map(|(_, cells)| Label::of(cells)).collect();
    let is_unnamed = |(_, cells): &Row<'_>| *cell(cells, 0) == Cell::Empty;
    // The first row may be one of units, which has no name either.
    let unnamed = rows.iter().skip(1).position(|row| is_unnamed(row));
    if let Some(last) = labels.last_mut().filter(|_| unnamed.map(|at| at + 2) == Some(rows.len())) {
        *last = last.or(Some(Label::Summary));
    }
    let foot = rows.len() - labels.iter().rev().take(3).take_while(|one| one.is_some()).count();
    let (mut kept, mut totals, mut doubtful) = (Vec::new(), Vec::new(), Vec::new());
    // Where a "Total" has been kept it is a name or a category, and so are the rest.
    let (mut group, mut is_name) = (0, false);
    for (index, (&row, label)) in rows.iter().zip(labels).enumerate() {
        let Some(label) = label else {
            kept.push(row);
            continue;
        };
        let is_total = match label {
            _ if is_name || kept.is_empty() => false,
            Label::Total if index >= foot => true,
            Label::Summary => index >= foot && sums_up(row, &kept, mark, !is_unnamed(row)),
            _ => sums_up(row, kept.get(group..).unwrap_or_default(), mark, false),
        };
        if is_total {
            totals.push(row);
        } else {
            is_name |= label == Label::Total;
            doubtful.push(row);
            kept.push(row);
        }
        group = if label == Label::Summary { group } else { kept.len() };
    }
    notes.extend(places(&totals).map(|at| format!("Left out the totals at {at}.")));
    let warn = |at| format!("Kept what may be totals at {at}; a sum would count them twice.");
    notes.extend(places(&doubtful).map(warn));
    kept
}
