//! Bars, stored as columns.
//!
//! A [`Bars`] always has columns of one length, strictly rising times and finite prices.

use std::{
    collections::BTreeMap,
    ops::{Deref, Range},
};

use crate::{Calendar, Time, Timeframe};

/// One row of [`Bars`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bar {
    pub time: Time,
    pub open: f64,
    pub high: f64,
    pub low: f64,
    pub close: f64,
    /// NaN where it is unknown.
    pub volume: f64,
}

/// Unchecked columns, from which [`Bars::new`] makes bars.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Columns {
    /// When each bar opens. A daily or weekly bar has midnight UTC of its date.
    pub time: Vec<Time>,
    pub open: Vec<f64>,
    pub high: Vec<f64>,
    pub low: Vec<f64>,
    pub close: Vec<f64>,
    /// NaN where it is unknown, which is not the same as zero.
    pub volume: Vec<f64>,
    /// Other numbers that came with the bars, by name; NaN where a bar lacks one.
    pub fields: BTreeMap<String, Vec<f64>>,
}

impl Columns {
    /// The field of volume bought at the ask.
    pub const BUY_VOLUME: &str = "buy_volume";
    /// The field of volume sold at the bid.
    pub const SELL_VOLUME: &str = "sell_volume";
    /// The field of bought less sold volume.
    pub const DELTA: &str = "delta";

    /// Appends to every column but `fields`.
    #[inline]
    pub fn push(&mut self, bar: Bar) {
        self.time.push(bar.time);
        self.open.push(bar.open);
        self.high.push(bar.high);
        self.low.push(bar.low);
        self.close.push(bar.close);
        self.volume.push(bar.volume);
    }
}

impl FromIterator<Bar> for Columns {
    fn from_iter<I: IntoIterator<Item = Bar>>(bars: I) -> Self {
        let mut columns = Self::default();
        bars.into_iter().for_each(|bar| columns.push(bar));
        columns
    }
}

/// Rows are counted from zero.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BarsError {
    #[error("the columns differ in length")]
    Ragged,
    #[error("the bar at {time} is not later than the one before it")]
    OutOfOrder { row: usize, time: Time },
    #[error("a price of bar {} is not a number", row + 1)]
    NotANumber { row: usize },
    #[error("{from} bars cannot be combined into {to} bars")]
    Indivisible { from: Timeframe, to: Timeframe },
}

/// Bars of one symbol and one timeframe, oldest first. Its [`Columns`] are readable through it.
#[derive(Debug, Clone, PartialEq)]
pub struct Bars {
    pub(crate) timeframe: Timeframe,
    pub(crate) columns: Columns,
}

impl Bars {
    pub fn new(timeframe: Timeframe, columns: Columns) -> Result<Self, BarsError> {
        let prices = [&columns.open, &columns.high, &columns.low, &columns.close];
        let numbers = prices.into_iter().chain([&columns.volume]).chain(columns.fields.values());
        if numbers.map(Vec::len).any(|len| len != columns.time.len()) {
            return Err(BarsError::Ragged);
        }
        let mut pairs = columns.time.iter().zip(columns.time.iter().enumerate().skip(1));
        if let Some((_, (row, &time))) = pairs.find(|(before, (_, time))| before >= time) {
            return Err(BarsError::OutOfOrder { row, time });
        }
        if let Some(row) = prices.into_iter().filter_map(|column| first_not_finite(column)).min() {
            return Err(BarsError::NotANumber { row });
        }
        Ok(Self { timeframe, columns })
    }

    pub fn timeframe(&self) -> Timeframe {
        self.timeframe
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.time.len()
    }

    pub fn is_empty(&self) -> bool {
        self.time.is_empty()
    }

    #[inline]
    pub fn get(&self, row: usize) -> Option<Bar> {
        Some(Bar {
            time: *self.time.get(row)?,
            open: *self.open.get(row)?,
            high: *self.high.get(row)?,
            low: *self.low.get(row)?,
            close: *self.close.get(row)?,
            volume: *self.volume.get(row)?,
        })
    }

    pub fn last(&self) -> Option<Bar> {
        self.get(self.len().checked_sub(1)?)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Bar> {
        (0..self.len()).filter_map(|row| self.get(row))
    }

    /// A copy of those `rows` that exist.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        let rows = rows.start..rows.end.min(self.len());
        let cut = |column: &Vec<f64>| column.get(rows.clone()).unwrap_or_default().to_vec();
        let columns = Columns {
            time: self.time.get(rows.clone()).unwrap_or_default().to_vec(),
            open: cut(&self.open),
            high: cut(&self.high),
            low: cut(&self.low),
            close: cut(&self.close),
            volume: cut(&self.volume),
            fields: self.fields.iter().map(|(name, column)| (name.clone(), cut(column))).collect(),
        };
        Self { timeframe: self.timeframe, columns }
    }

    /// How many of the bars have closed at `now`.
    pub fn closed_by(&self, now: Time, calendar: Calendar) -> usize {
        self.time.partition_point(|&stamp| calendar.bar_span(stamp, self.timeframe).1 <= now)
    }

    pub fn into_columns(self) -> Columns {
        self.columns
    }
}

impl Deref for Bars {
    type Target = Columns;

    #[inline]
    fn deref(&self) -> &Columns {
        &self.columns
    }
}

fn first_not_finite(column: &[f64]) -> Option<usize> {
    // A pass with no early exit vectorises, and clean columns are the rule.
    let clean = column.iter().fold(true, |clean, value| clean & value.is_finite());
    if clean { None } else { column.iter().position(|value| !value.is_finite()) }
}
