//! Why a file gave no bars. No message names the file, which the caller knows better.

use std::{fmt, io};

use checkrein_market::BarsError;

/// Where in its file a bar stands, counted from one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Line(usize),
    /// In a sheet or a Parquet file.
    Row(usize),
    /// In a JSON document, whose lines say little.
    Bar(usize),
}

impl Place {
    pub(crate) fn plus(self, count: usize) -> Self {
        match self {
            Self::Line(number) => Self::Line(number + count),
            Self::Row(number) => Self::Row(number + count),
            Self::Bar(number) => Self::Bar(number + count),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(number) => write!(f, "line {number}"),
            Self::Row(number) => write!(f, "row {number}"),
            Self::Bar(number) => write!(f, "bar {number}"),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the file holds no bars; export it again")]
    Empty,
    #[error("{what} is over the limit of {limit}; split the file or export a shorter period")]
    TooLarge { what: &'static str, limit: String },
    #[error("not readable as {format}: {why}")]
    Damaged { format: &'static str, why: String },
    /// The columns cannot be told apart, or one that is needed is missing.
    #[error("{0}")]
    Columns(String),
    #[error("{place}: {why}")]
    BadRow { place: Place, why: String },
    #[error("{place}: {date} could be day first or month first; give --date-order dmy or mdy")]
    NeedsDateOrder { place: Place, date: String },
    #[error(
        "the times have no zone, and {0}; give --zone, such as --zone America/New_York or --zone UTC"
    )]
    NeedsZone(String),
    #[error("the file holds {count} symbols ({names}); give one of them as --symbol")]
    NeedsSymbol { count: usize, names: String },
    /// The bars are of a length that Checkrein does not use, or not of the declared one.
    #[error("{0}")]
    Timeframe(String),
    #[error(transparent)]
    Bars(#[from] BarsError),
}

impl Error {
    pub(crate) fn damaged(format: &'static str, why: impl fmt::Display) -> Self {
        Self::Damaged { format, why: printable(&why.to_string(), 200) }
    }

    pub(crate) fn at(place: Place, why: impl Into<String>) -> Self {
        Self::BadRow { place, why: why.into() }
    }
}

/// A file's own text, fit to stand in a message.
pub(crate) fn quoted(text: &str) -> String {
    format!("\"{}\"", printable(text, 60))
}

/// Cuts `text` short, and blanks what could drive a terminal.
pub(crate) fn printable(text: &str, limit: usize) -> String {
    let safe = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let more = text.chars().nth(limit).map(|_| '…');
    safe.take(limit).chain(more).collect()
}

/// "1 bar" or "2 bars".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
