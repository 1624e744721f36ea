//! Puts rows in time order with one bar to a time, and says what that took.

use checkrein_market::Columns;

use crate::{Error, draft::Draft, error::counted};

/// Reverses a file that is mostly newest first.
pub(super) fn oldest_first(draft: &mut Draft) {
    let time = &draft.columns.time;
    let balance = |sum: i64, (a, b): (_, _)| sum + i64::from(a > b) - i64::from(a < b);
    if time.iter().zip(time.iter().skip(1)).fold(0, balance) > 0 {
        draft.keep(&(0..draft.len()).rev().collect::<Vec<_>>());
        draft.notes.push("Reversed the rows, which were newest first.".to_owned());
    }
}

pub(super) fn is_rising(draft: &Draft) -> bool {
    draft.columns.is_rising()
}

/// Sorts rows and drops exact repeats. Two different bars at one time are an error.
pub(super) fn sort(draft: &mut Draft) -> Result<(), Error> {
    let time = &draft.columns.time;
    let mut rows: Vec<usize> = (0..time.len()).collect();
    if let Some(row) = time.iter().zip(time.iter().skip(1)).position(|(a, b)| a > b) {
        let place = draft.place(row + 1);
        draft.notes.push(format!("Sorted the rows, which are out of order first at {place}."));
        rows.sort_by_key(|&row| time.get(row));
    }
    let mut kept: Vec<usize> = Vec::with_capacity(rows.len());
    let mut repeats = Vec::new();
    for row in rows {
        match kept.last().filter(|&&last| time.get(last) == time.get(row)) {
            None => kept.push(row),
            Some(&last) if same_numbers(&draft.columns, last, row) => repeats.push(row),
            Some(&last) => {
                let other = draft.place(last);
                let why =
                    format!("its time repeats {other} with other numbers; remove one of them");
                return Err(Error::at(draft.place(row), why));
            }
        }
    }
    if let Some(&first) = repeats.first() {
        let (count, place) = (counted(repeats.len(), "repeated row"), draft.place(first));
        draft.notes.push(format!("Dropped {count}, the first at {place}."));
    }
    draft.keep(&kept);
    Ok(())
}

fn same_numbers(columns: &Columns, one: usize, other: usize) -> bool {
    let Columns { open, high, low, close, volume, fields, .. } = columns;
    [open, high, low, close, volume].into_iter().chain(fields.values()).all(|column| {
        let pair = column.get(one).zip(column.get(other));
        pair.is_some_and(|(a, b)| a == b || (a.is_nan() && b.is_nan()))
    })
}
