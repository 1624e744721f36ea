//! Any table, with a type for each column: a dataset, where the rest of this crate reads bars.

mod parquet;

use std::{collections::BTreeMap, fmt};

use checkrein_market::{Bars, Time, display_as_stored};
use serde::{Deserialize, Serialize, Serializer};

pub(crate) use self::parquet::read as read_parquet;
use crate::{DateOrder, Error, Fields, draft::DAY, error::quoted, limits, read, write};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Boolean,
    Integer,
    Number,
    Date,
    /// An instant.
    Time,
    /// A clock's reading, in a zone that the file does not state.
    LocalTime,
    Text,
}

display_as_stored!(Kind);

/// Dates and local times are held as if they were UTC.
#[derive(Debug, Clone, PartialEq, PartialOrd)]
pub enum Value {
    Null,
    Boolean(bool),
    Integer(i64),
    /// Finite.
    Number(f64),
    Date(Time),
    Time(Time),
    LocalTime(Time),
    Text(Box<str>),
}

impl Value {
    fn finite(number: f64) -> Self {
        if number.is_finite() { Self::Number(number) } else { Self::Null }
    }

    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Integer(whole) => Some(whole as f64),
            Self::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn time(&self) -> Option<Time> {
        match *self {
            Self::Date(time) | Self::Time(time) | Self::LocalTime(time) => Some(time),
            _ => None,
        }
    }

    fn kind(&self) -> Option<Kind> {
        Some(match self {
            Self::Null => return None,
            Self::Boolean(_) => Kind::Boolean,
            Self::Integer(_) => Kind::Integer,
            Self::Number(_) => Kind::Number,
            Self::Date(_) => Kind::Date,
            Self::Time(_) => Kind::Time,
            Self::LocalTime(_) => Kind::LocalTime,
            Self::Text(_) => Kind::Text,
        })
    }
}

/// A null is nothing at all.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Boolean(flag) => flag.fmt(f),
            Self::Integer(whole) => whole.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Date(time) => time.utc_date().fmt(f),
            Self::Time(time) => time.fmt(f),
            Self::LocalTime(time) => time.local(&jiff::tz::TimeZone::UTC).fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Null => serializer.serialize_none(),
            Self::Boolean(flag) => serializer.serialize_bool(flag),
            Self::Integer(whole) => serializer.serialize_i64(whole),
            Self::Number(number) => serializer.serialize_f64(number),
            _ => serializer.collect_str(self),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Column {
    pub name: String,
    pub kind: Kind,
    /// Each is null or of the column's kind.
    pub values: Vec<Value>,
}

impl Column {
    pub(crate) fn new(name: String, values: Vec<Value>) -> Self {
        Self { name, kind: values.iter().find_map(Value::kind).unwrap_or(Kind::Text), values }
    }
}

/// At least one row, in columns of one length whose names differ.
#[derive(Debug, Clone, PartialEq)]
pub struct Frame {
    columns: Vec<Column>,
    /// What was changed or assumed in reading it, a sentence each. None quotes a row of data.
    pub notes: Vec<String>,
    /// By column, where the file states one.
    pub units: BTreeMap<String, String>,
}

/// What a file does not say of itself.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// For a workbook with several.
    pub sheet: Option<String>,
    pub date_order: Option<DateOrder>,
}

impl Frame {
    pub(crate) fn new(columns: Vec<Column>, notes: Vec<String>) -> Result<Self, Error> {
        limits::check_count("the number of columns", columns.len(), limits::FRAME_COLUMNS)?;
        for (index, Column { name, values, .. }) in columns.iter().enumerate() {
            if columns.iter().take(index).any(|earlier| earlier.name == *name) {
                let why = format!("two columns are named {}; rename one", quoted(name));
                return Err(Error::Columns(why));
            }
            limits::check_count("the length of a column's name", name.len(), 200)?;
            let cells = values.len() * columns.len();
            limits::check_count("the number of cells", cells, limits::FRAME_CELLS)?;
        }
        let frame = Self { columns, notes, units: BTreeMap::new() };
        if frame.rows() == 0 { Err(no_rows()) } else { Ok(frame) }
    }

    /// Reads CSV and its kin, JSON Lines, a JSON list of objects, a workbook or Parquet.
    pub fn read(bytes: &[u8], options: &Options) -> Result<Self, Error> {
        read::frame::bytes(bytes, options)
    }

    /// With the columns of [`write_csv`](crate::write_csv).
    pub fn of_bars(bars: &Bars) -> Result<Self, Error> {
        let stamp = if bars.timeframe().is_intraday() { Value::Time } else { Value::Date };
        let times = Column::new("time".into(), bars.time.iter().copied().map(stamp).collect());
        let numbers = write::series(bars, Fields::Keep).into_iter().map(|(name, numbers)| {
            let values = numbers.iter().copied().map(Value::finite).collect();
            Column { name, kind: Kind::Number, values }
        });
        Self::new([times].into_iter().chain(numbers).collect(), Vec::new())
    }

    /// Turns over a table that runs from newest to oldest, so that its last row is its latest.
    pub fn oldest_first(mut self) -> Self {
        let is_year = |value: &Value| matches!(value, Value::Integer(1900..=2100));
        let years = self.columns.first().filter(|first| first.values.iter().all(is_year));
        let is_dated = |column: &&Column| column.values.iter().any(|value| value.time().is_some());
        let Some(Column { name, values, .. }) = self.columns.iter().find(is_dated).or(years) else {
            return self;
        };
        let known = || values.iter().filter(|value| **value != Value::Null);
        if known().rev().is_sorted() && !known().is_sorted() {
            self.notes.push(format!("Reversed the rows, so that {} rises.", quoted(name)));
            self.columns.iter_mut().for_each(|column| column.values.reverse());
        }
        self
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |column| column.values.len())
    }

    /// The same table gives the same bytes, until the Parquet library changes.
    pub fn to_parquet(&self) -> std::io::Result<Vec<u8>> {
        parquet::write(self).map_err(std::io::Error::other)
    }
}

pub(crate) fn no_rows() -> Error {
    Error::Columns("it holds no rows; a table needs a header and at least one row".into())
}

pub(crate) fn cut_to_milliseconds(column: &str) -> String {
    format!("Cut the times in {} to milliseconds.", quoted(column))
}

fn date(days: i32) -> Value {
    Value::Date(Time::from_millis(i64::from(days) * DAY))
}
