//! Episodes: runs of signal days that lie close together.
//!
//! A sell-off gives the same signal day after day. Those days are one bet, so only the first few
//! allow an entry.

use checkrein_market::Date;
use serde::{Deserialize, Serialize};

/// A strategy's `episode` key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all(serialize = "camelCase"))]
pub struct EpisodeRule {
    /// A signal day at most this many calendar days after the last one continues its episode.
    pub gap_days: u16,
    /// How many of an episode's signal days allow entries.
    pub first_days: u16,
}

impl Default for EpisodeRule {
    fn default() -> Self {
        Self { gap_days: 7, first_days: 2 }
    }
}

/// Episodes, oldest first, each as its signal days. A later day never changes an earlier one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Episodes(Vec<Vec<Date>>);

impl Episodes {
    /// The days may repeat, and come in any order.
    pub fn cluster(signal_days: impl IntoIterator<Item = Date>, gap_days: u16) -> Self {
        let mut days: Vec<_> = signal_days.into_iter().collect();
        days.sort_unstable();
        days.dedup();
        let is_near = |before: &Date, day: &Date| {
            day.duration_since(*before).as_hours() <= 24 * i64::from(gap_days)
        };
        Self(days.chunk_by(is_near).map(<[Date]>::to_vec).collect())
    }

    /// Which signal day of its episode `day` is, from 1. `None` if it had no signal.
    pub fn number(&self, day: Date) -> Option<u16> {
        let episode = self.0.get(self.0.partition_point(|days| days.last() < Some(&day)))?;
        let place = episode.binary_search(&day).ok()?;
        Some(u16::try_from(place + 1).unwrap_or(u16::MAX))
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[Date]> {
        self.0.iter().map(Vec::as_slice)
    }

    /// Only the last `count`.
    pub fn latest(mut self, count: usize) -> Self {
        self.0.drain(..self.0.len().saturating_sub(count));
        self
    }
}
