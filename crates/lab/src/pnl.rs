//! What each trading day gained or lost, with positions valued at the day's last price.

use checkrein_market::{Money, Price};
use serde::{Deserialize, Serialize};

use crate::{Backtest, engine::Run};

/// One value for each of a backtest's days.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Daily {
    /// After fees.
    pub(crate) pnl: Vec<Money>,
    /// Those that closed.
    pub(crate) trades: Vec<u32>,
    /// The part of the total that is in positions still open at the end.
    #[serde(default)]
    pub(crate) open: Money,
}

impl Daily {
    pub(crate) fn dollars(&self, days: std::ops::Range<usize>) -> Vec<f64> {
        self.pnl.get(days).unwrap_or_default().iter().map(|pnl| pnl.to_f64()).collect()
    }
}

impl Backtest<'_> {
    /// The place among the days of the bar in `row`.
    #[inline]
    pub(crate) fn day_of(&self, tape: u32, row: u32) -> usize {
        let ends = self.day_ends.get(tape as usize);
        ends.map_or(0, |ends| ends.partition_point(|&end| end <= row as usize))
    }

    /// The days add up to the closed trades' net result and that of the open positions.
    pub(crate) fn daily(&self, run: &Run) -> Daily {
        let count = self.days.len();
        let mut daily =
            Daily { pnl: vec![Money::ZERO; count], trades: vec![0; count], open: run.open_pnl() };
        let mut add = |day: usize, gain: Money, closed: u32| {
            daily.pnl.get_mut(day).into_iter().for_each(|pnl| *pnl += gain);
            daily.trades.get_mut(day).into_iter().for_each(|trades| *trades += closed);
        };
        let mut entered_on = vec![0; self.tapes.len()];
        let closed = run.trades.iter().map(|trade| (trade, 1));
        for (trade, closes) in closed.chain(run.open.iter().map(|trade| (trade, 0))) {
            let index = trade.origin.tape as usize;
            let (Some(tape), Some(ends), Some(first)) =
                (self.tapes.get(index), self.day_ends.get(index), entered_on.get_mut(index))
            else {
                continue;
            };
            // One symbol's trades follow one another, so the search goes on from the last.
            let is_over_by =
                |day: usize, row: u32| ends.get(day).filter(|&&end| end <= row as usize);
            while is_over_by(*first, trade.entry_row).is_some() {
                *first += 1;
            }
            let (mut day, mut counted) = (*first, Money::ZERO);
            while let Some(end) = is_over_by(day, trade.exit_row) {
                let close = tape.finest.bars.close.get(end - 1).and_then(|&at| Price::from_f64(at));
                let value = |price| tape.instrument.point_value.value(price, trade.size.into());
                let gain = |price| (value(price) - trade.entry_value) * trade.side.sign();
                let so_far = close.map_or(counted, gain);
                add(day, so_far - counted, 0);
                (day, counted) = (day + 1, so_far);
            }
            add(day, trade.net() - counted, closes);
        }
        daily
    }
}
