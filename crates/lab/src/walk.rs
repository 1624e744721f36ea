//! Walk-forward: each stretch of days is traded by the variant that was best just before it.

use std::{collections::BTreeMap, ops::Range};

use checkrein_market::{Date, Money, Ratio, Time};
use checkrein_signals::Strategy;
use serde::Serialize;

use crate::{Backtest, Error, Sweep, error::refuse};

/// Lengths in trading days.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Walk {
    /// What a variant is chosen on. By default a third of all the days.
    pub train: Option<usize>,
    /// How long it then trades. By default a quarter of `train`.
    pub test: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Fold {
    pub(crate) trained_from: Date,
    pub(crate) from: Date,
    pub(crate) to: Date,
    pub(crate) params: BTreeMap<String, Ratio>,
    pub(crate) trained_sharpe: Option<f64>,
    /// Out of sample.
    pub(crate) net_pnl: Money,
    #[serde(skip)]
    pub(crate) days: Range<usize>,
}

/// A variant, and when it trades.
type Stretch = (Strategy, Range<Time>);

impl Backtest<'_> {
    pub(crate) fn walk(
        &self,
        sweep: &Sweep,
        walk: Walk,
    ) -> Result<(Vec<Fold>, Vec<Stretch>), Error> {
        self.check_whole(sweep)?;
        let count = self.days.len();
        let train = walk.train.unwrap_or((count / 3).max(2));
        let test = walk.test.unwrap_or((train / 4).max(1)).min(count);
        if train < 2 || test == 0 {
            refuse!("a walk forward needs at least 2 days to train on and 1 to test");
        }
        if train >= count {
            refuse!("training on {train} days leaves none of the {count} to test; give more bars");
        }
        let date = |day: usize| self.days.get(day).map_or(Date::MAX, |day| day.day);
        let begins = |day: usize| self.days.get(day).map_or(self.period.end, |day| day.open);
        let fold = |start: usize| {
            let (days, (best, moments)) =
                (start..count.min(start + test), sweep.best(&(start - train..start)));
            let stretch = (self.variant(&sweep.grid, best)?, begins(start)..begins(days.end));
            let fold = Fold {
                trained_from: date(start - train),
                from: date(start),
                to: date(days.end - 1),
                params: sweep.grid.values(best),
                trained_sharpe: moments.map(|moments| moments.yearly_sharpe()),
                net_pnl: Money::ZERO,
                days,
            };
            Ok((fold, stretch))
        };
        (train..count).step_by(test).map(fold).collect()
    }
}
