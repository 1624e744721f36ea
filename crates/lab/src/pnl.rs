//! What each trading day gained or lost, with positions valued at the day's last price.

use checkrein_market::{Money, Price};
use serde::{Deserialize, Serialize};

use crate::{
    Backtest,
    engine::{Closed, Run},
};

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

    pub(crate) fn daily(&self, run: &Run) -> Daily {
        Tally::new(self).finish(run)
    }
}

/// Adds up one run's trades, which it is given in the order in which they closed.
pub(crate) struct Tally<'a> {
    backtest: &'a Backtest<'a>,
    daily: Daily,
    /// For each tape, the day of its last entry. The search for the next goes on from there.
    entered_on: Vec<usize>,
}

impl<'a> Tally<'a> {
    pub(crate) fn new(backtest: &'a Backtest<'a>) -> Self {
        let days = backtest.days.len();
        let daily =
            Daily { pnl: vec![Money::ZERO; days], trades: vec![0; days], open: Money::ZERO };
        Self { backtest, daily, entered_on: vec![0; backtest.tapes.len()] }
    }

    pub(crate) fn add(&mut self, closed: &[Closed]) {
        closed.iter().for_each(|trade| _ = self.spread(trade, 1));
    }

    /// The days add up to the closed trades' net result and that of the open positions.
    pub(crate) fn finish(mut self, rest: &Run) -> Daily {
        self.add(&rest.trades);
        rest.open.iter().for_each(|trade| _ = self.spread(trade, 0));
        Daily { open: rest.open_pnl(), ..self.daily }
    }

    /// Shares out the result of `trade` among the days on which it was held.
    #[inline]
    fn spread(&mut self, trade: &Closed, closes: u32) -> Option<()> {
        let index = trade.origin.tape as usize;
        let (tape, ends) = self.backtest.tapes.get(index).zip(self.backtest.day_ends.get(index))?;
        let (first, Daily { pnl, trades, .. }) = (self.entered_on.get_mut(index)?, &mut self.daily);
        let is_over_by = |day: usize, row: u32| ends.get(day).filter(|&&end| end <= row as usize);
        while is_over_by(*first, trade.entry_row).is_some() {
            *first += 1;
        }
        let (mut day, mut counted) = (*first, Money::ZERO);
        while let Some(end) = is_over_by(day, trade.exit_row) {
            let close = tape.finest.bars.close.get(end - 1).and_then(|&at| Price::from_f64(at));
            let value = |price| tape.instrument.point_value.value(price, trade.size.into());
            let gain = |price| (value(price) - trade.entry_value) * trade.side.sign();
            let so_far = close.map_or(counted, gain);
            *pnl.get_mut(day)? += so_far - counted;
            (day, counted) = (day + 1, so_far);
        }
        *pnl.get_mut(day)? += trade.net() - counted;
        *trades.get_mut(day)? += closes;
        Some(())
    }
}
