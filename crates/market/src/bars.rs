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

    fn prices(&self) -> [&Vec<f64>; 4] {
        [&self.open, &self.high, &self.low, &self.close]
    }

    /// Whether each time is later than the one before.
    pub fn is_rising(&self) -> bool {
        // Sign bits are gathered, and not tested one by one, so that it vectorises.
        let signs = |[before, time]: &[Time; 2]| {
            let (before, time) = (before.millis(), time.millis());
            let difference = before.wrapping_sub(time);
            // Negative if `before < time`, even where the subtraction wraps.
            difference ^ ((before ^ time) & (difference ^ before))
        };
        self.time.array_windows().map(signs).fold(-1, |all, sign| all & sign) < 0
    }

    fn first_bad_price(&self) -> Option<usize> {
        let spoiled = self.prices().into_iter().filter(|column| !all_finite(column));
        spoiled.filter_map(|column| column.iter().position(|price| !price.is_finite())).min()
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
        match columns.first_bad_price() {
            Some(row) => Err(BarsError::NotANumber { row }),
            None => Self::with_finite_prices(timeframe, columns),
        }
    }

    /// For a reader that checked each price as it came, which spares a pass over memory.
    pub fn with_finite_prices(timeframe: Timeframe, columns: Columns) -> Result<Self, BarsError> {
        debug_assert_eq!(columns.first_bad_price(), None);
        let numbers = columns.prices().into_iter().chain([&columns.volume]);
        if numbers.chain(columns.fields.values()).any(|column| column.len() != columns.time.len()) {
            return Err(BarsError::Ragged);
        }
        let mut pairs = columns.time.array_windows().enumerate();
        if !columns.is_rising()
            && let Some((before, &[_, time])) = pairs.find(|(_, [before, time])| before >= time)
        {
            return Err(BarsError::OutOfOrder { row: before + 1, time });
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
        let (is_intraday, length) = (self.timeframe.is_intraday(), self.timeframe.duration());
        self.time.partition_point(|&stamp| {
            // The calendar is slow, and can only cut an intraday bar short.
            if is_intraday && (stamp > now || stamp + length <= now) {
                return stamp <= now;
            }
            calendar.bar_span(stamp, self.timeframe).1 <= now
        })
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

/// Whether no value is NaN or infinite, at the speed of memory.
#[inline]
pub fn all_finite(column: &[f64]) -> bool {
    // Zero times a finite number is zero, and times any other is NaN. Separate sums vectorise.
    let (chunks, rest) = column.as_chunks::<16>();
    let mut sums = [0.0; 16];
    for chunk in chunks {
        sums.iter_mut().zip(chunk).for_each(|(sum, value)| *sum += value * 0.0);
    }
    sums.iter().chain(rest).all(|value| value.is_finite())
}
