//! Times of day and daily windows, each in a named zone.

use std::{fmt, str::FromStr};

use jiff::{civil, tz::TimeZone};

use crate::{ParseError, Time, new_york, serde_as_text};

/// A wall-clock time that recurs daily: `15:50@America/New_York`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TimeOfDay {
    clock: civil::Time,
    zone: TimeZone,
}

impl TimeOfDay {
    /// The first occurrence later than `time`.
    pub fn next_after(&self, time: Time) -> Time {
        let today = time.local(&self.zone).date();
        let on = |date: civil::Date| Time::from_local(date.to_datetime(self.clock), &self.zone);
        match on(today) {
            later if later > time => later,
            _ => today.tomorrow().map_or(Time::MAX, on),
        }
    }
}

impl FromStr for TimeOfDay {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let parse = || {
            let (clock, zone) = split_zone(text)?;
            Some(Self { clock: parse_clock(clock)?, zone })
        };
        parse().ok_or_else(|| ParseError::new(text, "a time such as \"15:50@America/New_York\""))
    }
}

impl fmt::Display for TimeOfDay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.clock.strftime("%H:%M"), self.zone.iana_name().unwrap_or("UTC"))
    }
}

/// A daily span that includes its start and excludes its end, and may cross midnight:
/// `09:30-16:00@America/New_York`, or one of the sessions `asia`, `london` and `ny`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Window {
    pub start: civil::Time,
    pub end: civil::Time,
    pub zone: TimeZone,
}

impl Window {
    pub fn contains(&self, time: Time) -> bool {
        self.contains_clock(time.local(&self.zone).time())
    }

    /// For callers that already know the wall-clock time in the window's zone.
    #[inline]
    pub fn contains_clock(&self, clock: civil::Time) -> bool {
        if self.start < self.end {
            self.start <= clock && clock < self.end
        } else {
            self.start <= clock || clock < self.end
        }
    }
}

impl FromStr for Window {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let parse = || {
            let (span, zone) = match text.trim() {
                "asia" => ("18:00-03:00", new_york().clone()),
                "london" => ("03:00-09:30", new_york().clone()),
                "ny" => ("09:30-16:00", new_york().clone()),
                spelled => split_zone(spelled)?,
            };
            let (start, end) = span.split_once(['-', '–'])?;
            let (start, end) = (parse_clock(start)?, parse_clock(end)?);
            (start != end || start == civil::Time::midnight()).then_some(Self { start, end, zone })
        };
        let expected = "asia, london, ny or a window such as \"09:30-16:00@America/New_York\"";
        parse().ok_or_else(|| ParseError::new(text, expected))
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = TimeOfDay { clock: self.end, zone: self.zone.clone() };
        write!(f, "{}-{end}", self.start.strftime("%H:%M"))
    }
}

serde_as_text!(TimeOfDay, Window);

fn split_zone(text: &str) -> Option<(&str, TimeZone)> {
    let (clock, zone) = text.split_once('@')?;
    Some((clock, TimeZone::get(zone.trim()).ok()?))
}

fn parse_clock(text: &str) -> Option<civil::Time> {
    match text.trim() {
        "24:00" => Some(civil::Time::midnight()),
        clock => civil::Time::strptime("%H:%M", clock).ok(),
    }
}
