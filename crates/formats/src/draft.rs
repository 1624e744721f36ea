//! Rows as a file gave them: parsed, but not yet picked, ordered or placed in time.

use checkrein_market::{Columns, Timeframe};

use crate::{Place, Stamp, Zone};

pub(crate) const MINUTE: i64 = 60_000;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;

/// What a file's times are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Clock {
    /// Readings of a clock in an unstated zone, stored as if it were UTC.
    Wall,
    /// Instants. The first was written this many milliseconds ahead of UTC.
    Zoned(i64),
}

impl Clock {
    pub(crate) const UTC: Self = Self::Zoned(0);

    #[inline]
    pub(crate) fn is_zoned(self) -> bool {
        self != Self::Wall
    }
}

/// A program whose exports have a shape of their own, and times that follow a known convention.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Platform {
    Databento,
    NinjaTrader,
    TradeStation,
}

impl Platform {
    pub(crate) fn zone(self) -> Option<Zone> {
        (self == Self::NinjaTrader).then_some(Zone::UTC)
    }

    pub(crate) fn stamp(self) -> Option<Stamp> {
        matches!(self, Self::NinjaTrader | Self::TradeStation).then_some(Stamp::Close)
    }
}

#[derive(Debug, Clone)]
pub(crate) enum Places {
    /// One row after another, starting here.
    From(Place),
    Each(Vec<Place>),
}

#[derive(Debug, Clone)]
pub(crate) struct Draft {
    /// What the file was taken to be, for the audit.
    pub(crate) format: String,
    /// Prices are finite. Rows are in the file's order.
    pub(crate) columns: Columns,
    pub(crate) clock: Clock,
    pub(crate) places: Places,
    /// The distinct symbols that the file names.
    pub(crate) symbols: Vec<String>,
    /// For each row an index into `symbols`, or nothing if no column holds symbols.
    pub(crate) symbol_of_row: Vec<usize>,
    pub(crate) platform: Option<Platform>,
    pub(crate) time_is_close: bool,
    pub(crate) declared: Declared,
    /// Rows that had a time and no prices, and were left out.
    pub(crate) priceless: Vec<Place>,
    pub(crate) notes: Vec<String>,
}

/// What a JSON document says of its own bars.
#[derive(Debug, Clone, Default)]
pub(crate) struct Declared {
    pub(crate) contract_id: Option<String>,
    pub(crate) timeframe: Option<Timeframe>,
}

impl Draft {
    pub(crate) fn new(format: &str, columns: Columns, clock: Clock, places: Places) -> Self {
        Self {
            format: format.to_owned(),
            columns,
            clock,
            places,
            symbols: Vec::new(),
            symbol_of_row: Vec::new(),
            platform: None,
            time_is_close: false,
            declared: Declared::default(),
            priceless: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.columns.time.len()
    }

    pub(crate) fn place(&self, row: usize) -> Place {
        match &self.places {
            Places::From(first) => first.plus(row),
            Places::Each(places) => places.get(row).copied().unwrap_or(Place::Row(row + 1)),
        }
    }

    /// Keeps only `rows`, in that order.
    pub(crate) fn keep(&mut self, rows: &[usize]) {
        fn pick<T: Copy>(column: &mut Vec<T>, rows: &[usize]) {
            *column = rows.iter().filter_map(|&row| column.get(row)).copied().collect();
        }
        self.places = Places::Each(rows.iter().map(|&row| self.place(row)).collect());
        pick(&mut self.symbol_of_row, rows);
        let Columns { time, open, high, low, close, volume, fields } = &mut self.columns;
        pick(time, rows);
        for column in [open, high, low, close, volume].into_iter().chain(fields.values_mut()) {
            pick(column, rows);
        }
    }
}
