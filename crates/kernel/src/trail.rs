//! The exits that a strategy leaves to the harness: trails, breakeven and time stops.

use checkrein_market::{Price, Ratio, Side, Time, Timeframe};
use serde::{Deserialize, Serialize};

use crate::{ExitReason, Position};

/// Fixed at the entry, so that editing a strategy never changes a trade that is under way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExitRules {
    /// The bars by whose closes the rules are judged.
    pub timeframe: Timeframe,
    pub trail: Option<Trail>,
    /// The gain, in R, at which the stop moves to the entry.
    pub breakeven: Option<Ratio>,
    pub max_bars: Option<u32>,
    /// A resting entry is cancelled once this many bars have closed without filling it.
    pub entry_bars: Option<u32>,
    /// Whether the position may be held over a session's close.
    pub overnight: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trail {
    /// The gain, in R, at which trailing starts.
    pub activate: Ratio,
    /// How far, in R, the stop stays behind the best price.
    pub giveback: Ratio,
}

/// What the closed bars have done since a position opened, the entry's own bar included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub bars: u32,
    /// The most favourable price of them all.
    pub best: Price,
    /// The least favourable price of the last one.
    pub last_worst: Price,
}

impl Progress {
    /// `so_far` with one more closed bar.
    #[inline]
    pub fn with_bar(so_far: Option<Self>, side: Side, high: Price, low: Price) -> Self {
        let bars = so_far.map_or(0, |so_far| so_far.bars) + 1;
        let earlier = so_far.map(|so_far| so_far.best);
        match side {
            Side::Buy => Self { bars, best: earlier.unwrap_or(high).max(high), last_worst: low },
            Side::Sell => Self { bars, best: earlier.unwrap_or(low).min(low), last_worst: high },
        }
    }
}

impl ExitRules {
    /// What to call an exit at a stop that these rules moved.
    pub(crate) fn moved_stop(&self) -> Option<ExitReason> {
        self.trail.map(|_| ExitReason::Trail).or(self.breakeven.map(|_| ExitReason::Breakeven))
    }

    /// Whether judging them takes a [`Progress`].
    pub fn read_bars(&self) -> bool {
        self.trail.is_some() || self.breakeven.is_some() || self.max_bars.is_some()
    }

    /// Whether an entry that was sent at `sent_at` has had its bars.
    pub(crate) fn entry_has_lapsed(&self, sent_at: Time, now: Time) -> bool {
        let bar = self.timeframe.duration().millis();
        self.entry_bars
            .is_some_and(|bars| (now - sent_at).millis() >= bar.saturating_mul(bars.into()))
    }

    /// Where the rules want the stop, once one of them has begun to apply.
    pub(crate) fn stop(
        &self,
        position: &Position,
        progress: Progress,
        tick: Price,
    ) -> Option<Price> {
        let (entry, one_r) = (position.lot.average_price(), position.stop_distance?);
        self.stop_from(position.side(), entry, one_r, progress.best, tick)
    }

    /// The same, for a trade on `side` that began at `entry` and has been as far as `best`.
    #[inline]
    pub(crate) fn stop_from(
        &self,
        side: Side,
        entry: Price,
        one_r: Price,
        best: Price,
        tick: Price,
    ) -> Option<Price> {
        // Prices are flipped for a short, so that higher is always better.
        let sign = side.sign();
        let (entry, best) = (entry * sign, best * sign);
        let has_gained = |r: Ratio| best - entry >= one_r.times(r);
        let trail = self.trail.filter(|trail| has_gained(trail.activate));
        let trailed = trail.map(|trail| best - one_r.times(trail.giveback));
        let breakeven = self.breakeven.filter(|&r| has_gained(r)).map(|_| entry);
        trailed.max(breakeven).map(|stop| stop.floor_to(tick) * sign)
    }
}
