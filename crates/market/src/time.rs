//! Instants and durations, as plain integers that cost nothing to compare.

use std::{
    fmt,
    ops::{Add, Sub},
    str::FromStr,
    sync::LazyLock,
};

use jiff::{
    SignedDuration, SpanRelativeTo, Timestamp,
    civil::{Date, DateTime},
    tz::{Offset, TimeZone},
};

use crate::{ParseError, saturating, serde_as_text};

/// The zone in which US sessions are defined. Chicago is always one hour behind it.
pub fn new_york() -> &'static TimeZone {
    #[expect(clippy::expect_used, reason = "the zone database is compiled in")]
    static ZONE: LazyLock<TimeZone> =
        LazyLock::new(|| TimeZone::get("America/New_York").expect("a bundled zone"));
    &ZONE
}

/// An instant, in milliseconds since 1970 UTC.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    /// The start of the year 1.
    pub const MIN: Self = Self(-62_135_596_800_000);
    /// The start of the year 9000, which leaves room for calendar arithmetic.
    pub const MAX: Self = Self(221_845_392_000_000);

    #[inline]
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    #[inline]
    pub const fn millis(self) -> i64 {
        self.0
    }

    /// Midnight UTC, which is how a daily or weekly bar's date is stored.
    pub fn from_date(date: Date) -> Self {
        Self::from_local(date.into(), &TimeZone::UTC)
    }

    /// A time skipped by a clock change moves forward; a repeated one is its first occurrence.
    pub fn from_local(local: DateTime, zone: &TimeZone) -> Self {
        let out_of_range = if local.year() < 0 { Self::MIN } else { Self::MAX };
        zone.to_timestamp(local).map_or(out_of_range, Self::from)
    }

    pub fn local(self, zone: &TimeZone) -> DateTime {
        zone.to_datetime(self.timestamp())
    }

    pub fn utc_date(self) -> Date {
        Offset::UTC.to_datetime(self.timestamp()).date()
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.clamp(Self::MIN, Self::MAX).0).unwrap_or_default()
    }
}

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_millisecond())
    }
}

impl FromStr for Time {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let expected = "a time with its zone, such as 2025-01-02T14:30:00Z";
        let timestamp = text.trim().parse::<Timestamp>();
        timestamp.map(Self::from).map_err(|_| ParseError::new(text, expected))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.timestamp().fmt(f)
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A length of time, written `"30s"`, `"10m"`, `"8h"` or `"2d"`. A day is 24 hours.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Duration(i64);

impl Duration {
    pub const ZERO: Self = Self(0);

    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub const fn seconds(seconds: i64) -> Self {
        Self(seconds.saturating_mul(1000))
    }

    pub const fn minutes(minutes: i64) -> Self {
        Self(minutes.saturating_mul(60_000))
    }

    pub const fn hours(hours: i64) -> Self {
        Self(hours.saturating_mul(3_600_000))
    }

    pub fn in_days(self) -> f64 {
        self.0 as f64 / 86_400_000.0
    }

    #[inline]
    pub const fn millis(self) -> i64 {
        self.0
    }
}

/// A wait for less than nothing is no wait.
impl From<Duration> for std::time::Duration {
    fn from(duration: Duration) -> Self {
        Self::from_millis(duration.0.try_into().unwrap_or(0))
    }
}

impl From<std::time::Duration> for Duration {
    fn from(duration: std::time::Duration) -> Self {
        Self(duration.as_millis().try_into().unwrap_or(i64::MAX))
    }
}

impl FromStr for Duration {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let span = text.trim().parse::<jiff::Span>().ok();
        span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok())
            .and_then(|duration| i64::try_from(duration.as_millis()).ok())
            .filter(|&millis| millis >= 0)
            .map(Self)
            .ok_or_else(|| ParseError::new(text, "a duration such as 30s, 10m or 8h"))
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", SignedDuration::from_millis(self.0))
    }
}

serde_as_text!(Time, Duration);

impl Add<Duration> for Time {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        Self(saturating::add(self.0, duration.0))
    }
}

impl Add for Duration {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(saturating::add(self.0, other.0))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    #[inline]
    fn sub(self, duration: Duration) -> Self {
        Self(saturating::sub(self.0, duration.0))
    }
}

impl Sub for Time {
    type Output = Duration;

    #[inline]
    fn sub(self, earlier: Self) -> Duration {
        Duration(saturating::sub(self.0, earlier.0))
    }
}
