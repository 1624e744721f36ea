//! Where a future's continuous bars move from one month to the next.

use checkrein_market::{Bars, Duration, Instrument, Time};

/// Vendors roll on volume or at expiry, up to this far from the usual date.
const LEEWAY: Duration = Duration::hours(8 * 24);
const MOST_SUSPECTS: usize = 3;
/// As a share of the price, the least jump that shows a roll whose usual date the bars do not span.
const LEAST_PLAIN_JUMP: f64 = 0.005;

#[derive(Debug, Clone, PartialEq)]
pub struct Roll {
    /// When the front month changed by the calendar.
    pub at: Time,
    /// The bar near then that opens furthest from the close before it, and by how much.
    pub jump_row: usize,
    pub jump: f64,
    /// That bar, and the few whose jumps are at least half as large. Any may be the vendor's roll.
    pub suspects: Vec<usize>,
}

impl Roll {
    /// Oldest first. There are none for an instrument that has no months. One whose usual date
    /// lies just outside the bars counts only if they plainly hold its jump.
    pub fn find(bars: &Bars, instrument: &Instrument) -> Vec<Self> {
        let (Some(&first), Some(&last), Some(_)) =
            (bars.time.first(), bars.time.last(), instrument.expiry)
        else {
            return Vec::new();
        };
        let calendar = instrument.calendar;
        let next_day = |&time: &Time| Some(calendar.whole_day(calendar.trading_day(time)).close);
        let (from, to) = (first - LEEWAY, last + LEEWAY);
        let days = std::iter::successors(Some(from), next_day).take_while(|&time| time <= to);
        let mut front = instrument.front(from);
        let changes =
            days.filter(|&time| std::mem::replace(&mut front, instrument.front(time)) != front);
        let rolls = changes.filter_map(|at| Self::near(bars, at));
        rolls.filter(|roll| (first < roll.at && roll.at <= last) || roll.is_plain(bars)).collect()
    }

    /// Whether the jump is large, and more than twice any other near it.
    fn is_plain(&self, bars: &Bars) -> bool {
        let is_large = |open: &f64| self.jump.abs() >= open.abs() * LEAST_PLAIN_JUMP;
        self.suspects.len() == 1 && bars.open.get(self.jump_row).is_some_and(is_large)
    }

    fn near(bars: &Bars, at: Time) -> Option<Self> {
        let before = |limit: Time| bars.time.partition_point(|&time| time < limit);
        let jump = |row: usize| Some(bars.open.get(row)? - bars.close.get(row.checked_sub(1)?)?);
        // However far off the next bar is, it is the first of the new month.
        let near = before(at - LEEWAY)..before(at + LEEWAY).max(before(at) + 1);
        let mut jumps: Vec<_> = near.filter_map(|row| Some((jump(row)?, row))).collect();
        let larger_first = |a: &(f64, usize), b: &(f64, usize)| b.0.abs().total_cmp(&a.0.abs());
        let &(jump, jump_row) = jumps.iter().min_by(|a, b| larger_first(a, b))?;
        jumps.retain(|other| other.0 != 0.0 && other.0.abs() * 2.0 >= jump.abs());
        jumps.sort_by(larger_first);
        let suspects = jumps.iter().take(MOST_SUSPECTS).map(|&(_, row)| row).collect();
        Some(Self { at, jump_row, jump, suspects })
    }
}
