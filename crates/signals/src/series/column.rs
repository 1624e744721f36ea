//! A computed series. Reading outside it gives NaN.

use std::{borrow::Cow, ops::Range};

use crate::evaluator::Rows;

#[derive(Debug)]
pub(crate) enum Column {
    Dense(Vec<f64>),
    /// Most levels change a few times a day, and memory that is never touched costs no time.
    Steps(Vec<(usize, f64)>),
}

impl Column {
    pub(crate) fn read(&self, rows: &Rows, lag: usize) -> Cow<'_, [f64]> {
        let steps = match self {
            Self::Dense(values) => return gather(values, rows, lag),
            Self::Steps(steps) => steps,
        };
        let (mut value, mut ahead) = (f64::NAN, steps.as_slice());
        Cow::Owned(rows.read(lag, |row| {
            if ahead.first().is_some_and(|&(start, _)| start <= row) {
                let (passed, rest) = ahead.split_at(ahead.partition_point(|step| step.0 <= row));
                (value, ahead) = (passed.last().map_or(value, |step| step.1), rest);
            }
            value
        }))
    }
}

/// Builds `N` columns whose values hold until they are next set. They start missing.
#[derive(Debug)]
pub(crate) struct Steps<const N: usize>([Vec<(usize, f64)>; N]);

impl<const N: usize> Steps<N> {
    pub(crate) fn new() -> Self {
        Self([const { Vec::new() }; N])
    }

    /// `row` must not be less than in the call before. Of two values for a row, the later wins.
    #[inline]
    pub(crate) fn set(&mut self, row: usize, values: [f64; N]) {
        for (steps, value) in self.0.iter_mut().zip(values) {
            if steps.last().map_or(f64::NAN, |step| step.1).to_bits() != value.to_bits() {
                steps.push((row, value));
            }
        }
    }

    pub(crate) fn clear(&mut self, row: usize) {
        self.set(row, [f64::NAN; N]);
    }

    pub(crate) fn finish(self) -> Vec<Column> {
        self.0.into_iter().map(Column::Steps).collect()
    }
}

impl From<Steps<1>> for Column {
    fn from(Steps([steps]): Steps<1>) -> Self {
        Self::Steps(steps)
    }
}

#[inline]
pub(crate) fn at(values: &[f64], row: usize) -> f64 {
    values.get(row).copied().unwrap_or(f64::NAN)
}

/// Empty unless all of `rows` exist.
#[inline]
pub(crate) fn part<'v, T>(values: &'v [T], rows: &Range<usize>) -> &'v [T] {
    values.get(rows.clone()).unwrap_or_default()
}

pub(crate) fn gather<'v>(values: &'v [f64], rows: &Rows, lag: usize) -> Cow<'v, [f64]> {
    if let Rows::Span(span) = rows
        && let Some(start) = span.start.checked_sub(lag)
        && let Some(run) = values.get(start..start + span.len())
    {
        return Cow::Borrowed(run);
    }
    Cow::Owned(rows.read(lag, |row| at(values, row)))
}
