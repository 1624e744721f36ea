//! Numbers as people and spreadsheets write them: `$1,234.50`, `1.234,5`, `(2.5)`, `1.43B`.

use super::Cell;
use crate::read::scan;

/// Spaces and apostrophes that stand between thousands.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];
const MISSING: [&str; 9] = ["nan", "-nan", "null", "none", "na", "n/a", "#n/a", "-", "--"];

/// What stands before a number's decimals.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    Point,
    Comma,
}

/// A finite number, or NaN for a cell that says it has none. `None` for anything else.
pub(super) fn value(cell: &Cell<'_>, mark: Mark) -> Option<f64> {
    match cell {
        Cell::Empty => Some(f64::NAN),
        Cell::Number(number) => Some(*number).filter(|number| !number.is_infinite()),
        Cell::Time(..) => None,
        Cell::Text(text) => {
            let mut rest = text.as_bytes();
            let plain = scan::number(&mut rest).filter(|_| rest.is_empty() && mark == Mark::Point);
            let is_missing = || MISSING.iter().any(|word| word.eq_ignore_ascii_case(text));
            plain.or_else(|| dressed(text, mark)).or_else(|| is_missing().then_some(f64::NAN))
        }
    }
}

/// Whether the cell holds a number under either mark.
pub(super) fn is_number(cell: &Cell<'_>) -> bool {
    [Mark::Point, Mark::Comma].iter().any(|&mark| value(cell, mark).is_some_and(|v| !v.is_nan()))
}

fn dressed(text: &str, mark: Mark) -> Option<f64> {
    let is_currency = |c: char| matches!(c, '$' | '€' | '£' | '¥') || c.is_whitespace();
    let text = text.trim_matches(is_currency);
    let bracketed = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    let negative = bracketed.or_else(|| text.strip_prefix(['-', '−']));
    let text =
        negative.or_else(|| text.strip_prefix('+')).unwrap_or(text).trim_matches(is_currency);
    let scales = [(['K', 'k'], "3"), (['M', 'm'], "6"), (['B', 'b'], "9")];
    let scaled = scales.iter().find_map(|&(unit, power)| Some((text.strip_suffix(unit)?, power)));
    let (text, power) = scaled.or_else(|| text.split_once(['e', 'E'])).unwrap_or((text, "0"));
    let (decimal, grouping) = if mark == Mark::Point { ('.', ',') } else { (',', '.') };
    let (whole, decimals) = text.trim_end().split_once(decimal).unwrap_or((text.trim_end(), ""));
    // A bond's 110'165 is not a hundred thousand.
    if decimals.is_empty() && whole.contains('\'') {
        return None;
    }
    let groups: Vec<_> = whole.split(|c| c == grouping || SPACERS.contains(&c)).collect();
    let digits = groups.concat();
    if !is_grouped(&groups) || !digits.bytes().chain(decimals.bytes()).all(|b| b.is_ascii_digit()) {
        return None;
    }
    let sign = if negative.is_some() { "-" } else { "" };
    let number: f64 = format!("{sign}{digits}.{decimals}e{power}").parse().ok()?;
    number.is_finite().then_some(number)
}

/// In threes, or as in India in twos before the last three.
fn is_grouped(groups: &[&str]) -> bool {
    let [first, middle @ .., last] = groups else { return true };
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && last.len() == 3
        && [2, 3].iter().any(|&size| middle.iter().all(|group| group.len() == size))
}
