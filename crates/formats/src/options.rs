//! What the owner can say about a file that the file does not.

use std::str::FromStr;

use checkrein_market::{Catalog, ParseError};
use jiff::tz::{Offset, TimeZone};

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Picks among a file's several symbols, and names the calendar. It is text because a file
    /// may spell a symbol in any way: `MGCG5-MGCJ5`, `BTC/USD`.
    pub symbol: Option<String>,
    pub catalog: Catalog,
    /// The zone of times that carry none.
    pub zone: Option<Zone>,
    pub stamp: Option<Stamp>,
    pub date_order: Option<DateOrder>,
}

/// A named zone such as `America/Chicago`, or a fixed offset such as `+02:00`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Zone(pub TimeZone);

impl Zone {
    pub const UTC: Self = Self(TimeZone::UTC);

    pub(crate) fn name(&self) -> String {
        let fixed = || format!("UTC{}", self.0.to_fixed_offset().unwrap_or(Offset::UTC));
        self.0.iana_name().map_or_else(fixed, str::to_owned)
    }
}

impl FromStr for Zone {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        // The database has EST, MST and CET, but whoever types one seldom means a fixed offset.
        let name = match text.trim().to_ascii_uppercase().as_str() {
            "ET" | "EST" | "EDT" => "America/New_York",
            "CT" | "CST" | "CDT" => "America/Chicago",
            "MT" | "MST" | "MDT" => "America/Denver",
            "PT" | "PST" | "PDT" => "America/Los_Angeles",
            _ => text.trim(),
        };
        let offset = name.strip_prefix("UTC").filter(|rest| !rest.is_empty()).unwrap_or(name);
        let zone = jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(offset);
        let expected = "a zone such as America/New_York, UTC or +02:00";
        zone.map(Self).map_err(|_| ParseError::new(text, expected))
    }
}

/// Which end of its bar a time marks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stamp {
    Open,
    Close,
}

impl FromStr for Stamp {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text.to_ascii_lowercase().as_str() {
            "open" => Ok(Self::Open),
            "close" => Ok(Self::Close),
            _ => Err(ParseError::new(text, "open or close")),
        }
    }
}

/// How to read a date such as `01/02/03`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
    YearFirst,
}

impl FromStr for DateOrder {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text.to_ascii_lowercase().as_str() {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            "ymd" => Ok(Self::YearFirst),
            _ => Err(ParseError::new(text, "dmy, mdy or ymd")),
        }
    }
}
