//! Where a future's continuous bars move from one month to the next.

use checkrein_market::{Bars, Duration, Instrument, Time};

/// Vendors roll on volume, up to this far from the usual date.
const LEEWAY: Duration = Duration::hours(4 * 24);

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Roll {
    /// The first bar of the new front month, by the calendar.
    pub row: usize,
    /// The bar near it that opens furthest from the close before it, and by how much.
    pub jump_row: usize,
    pub jump: f64,
}

impl Roll {
    /// Oldest first. There are none for an instrument that has no months.
    pub fn find(bars: &Bars, instrument: &Instrument) -> Vec<Self> {
        let front = |time: &Time| instrument.front(*time);
        let before = |limit: Time| bars.time.partition_point(|&time| time < limit);
        let jump = |row: usize| Some(bars.open.get(row)? - bars.close.get(row.checked_sub(1)?)?);
        let (mut rolls, mut row) = (Vec::new(), 0);
        while let Some(current) = bars.time.get(row).map(front) {
            row = bars.time.partition_point(|time| front(time) <= current).max(row + 1);
            let Some(&time) = bars.time.get(row) else { break };
            let near = before(time - LEEWAY)..before(time + LEEWAY);
            let jumps = near.filter_map(|row| Some((jump(row)?, row)));
            let largest = jumps.max_by(|a, b| a.0.abs().total_cmp(&b.0.abs()));
            rolls.extend(largest.map(|(jump, jump_row)| Self { row, jump_row, jump }));
        }
        rolls
    }
}
