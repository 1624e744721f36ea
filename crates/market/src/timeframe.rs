//! The length of a bar.

use std::{fmt, num::NonZeroU32, str::FromStr};

use crate::{Duration, ParseError, serde_as_text};

/// Ordered from the shortest to the longest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Timeframe {
    /// Shorter than a day. Build it with [`Timeframe::seconds`] or [`Timeframe::minutes`].
    Intraday(NonZeroU32),
    /// One trading day, stamped with its date.
    Day,
    /// One week, stamped with its Monday.
    Week,
}

impl Timeframe {
    pub const MINUTE: Self = Self::Intraday(NonZeroU32::MIN.saturating_add(59));

    /// `None` for zero, and for anything longer than a day but a week.
    pub fn seconds(seconds: u32) -> Option<Self> {
        match seconds {
            ..86_400 => NonZeroU32::new(seconds).map(Self::Intraday),
            86_400 => Some(Self::Day),
            604_800 => Some(Self::Week),
            _ => None,
        }
    }

    pub fn minutes(minutes: u32) -> Option<Self> {
        Self::seconds(minutes.checked_mul(60)?)
    }

    /// The nominal length. A session's close can cut a bar short.
    #[inline]
    pub fn duration(self) -> Duration {
        match self {
            Self::Intraday(seconds) => Duration::seconds(seconds.get().into()),
            Self::Day => Duration::hours(24),
            Self::Week => Duration::hours(7 * 24),
        }
    }

    pub fn is_intraday(self) -> bool {
        matches!(self, Self::Intraday(_))
    }

    /// Whether whole bars of this timeframe make up bars of `longer`.
    pub fn divides(self, longer: Self) -> bool {
        self <= longer
            && (!longer.is_intraday() || longer.duration().millis() % self.duration().millis() == 0)
    }
}

impl FromStr for Timeframe {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let units = [("s", 1), ("m", 60), ("h", 3600), ("d", 86_400), ("w", 604_800)];
        let parse = |(unit, seconds): (&str, u32)| {
            let count: u32 = text.trim().strip_suffix(unit)?.parse().ok()?;
            Self::seconds(count.checked_mul(seconds)?)
        };
        let expected = "a timeframe such as 3m, 4h, 1d or 1w";
        units.into_iter().find_map(parse).ok_or_else(|| ParseError::new(text, expected))
    }
}

impl fmt::Display for Timeframe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Intraday(seconds) => match seconds.get() {
                seconds if seconds % 3600 == 0 => write!(f, "{}h", seconds / 3600),
                seconds if seconds % 60 == 0 => write!(f, "{}m", seconds / 60),
                seconds => write!(f, "{seconds}s"),
            },
            Self::Day => f.write_str("1d"),
            Self::Week => f.write_str("1w"),
        }
    }
}

serde_as_text!(Timeframe);
