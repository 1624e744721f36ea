//! What changes once a day: the market's regime, and a condition's episodes.

use checkrein_market::{Bars, Calendar, Date, MarketMove, MarketRegime, MarketRule, Timeframe};

use super::Column;
use crate::{Episodes, Evaluator, evaluator::Rows, rule::Condition};

/// The first output of the market's source that is a regime, after the return and the volatility.
pub(crate) const FIRST_REGIME: usize = 2;

impl Evaluator<'_> {
    /// The trading day of the bar at `row`.
    pub fn day(&self, row: usize) -> Option<Date> {
        let stamp = *self.bars.time.get(row)?;
        let is_intraday = self.bars.timeframe().is_intraday();
        Some(if is_intraday { self.calendar().trading_day(stamp) } else { stamp.utc_date() })
    }

    /// What the market had done by the last stock close at or before this bar's. `None` if the
    /// bars of the rule's symbol were not supplied, or lack that day.
    pub(crate) fn market_move(&self, rule: &MarketRule, row: usize) -> Option<MarketMove> {
        let day = match (self.bars.timeframe(), self.calendar()) {
            (Timeframe::Day, Calendar::UsStocks) => self.day(row)?,
            _ => Calendar::UsStocks.last_closed(self.days().close(self.bars, row)?)?.day,
        };
        rule.measure(self.index_bars(rule)?, day)
    }

    pub(crate) fn market_allows(&self, rule: &MarketRule, row: usize) -> bool {
        self.market_move(rule, row).is_some_and(|moved| rule.allows(&moved))
    }

    fn index_bars(&self, rule: &MarketRule) -> Option<&Bars> {
        let own = (rule.symbol == self.instrument.symbol).then(|| self.daily.unwrap_or(self.bars));
        let other = || self.others.iter().find(|(_, other)| other.symbol == rule.symbol);
        match own.or_else(|| Some(other()?.0))? {
            bars if bars.timeframe() == Timeframe::Day => Some(bars),
            bars => {
                let combine = || bars.resample(Timeframe::Day, Calendar::UsStocks).ok();
                self.combined.get(&rule.symbol, combine).as_ref()
            }
        }
    }
}

/// The return, the volatility, and then 1 or 0 for each regime.
pub(super) fn market(on: &Evaluator, rule: &MarketRule) -> Vec<Column> {
    let moves: Vec<_> = (0..on.bars.len()).map(|row| on.market_move(rule, row)).collect();
    let column = |value: &dyn Fn(&MarketMove) -> f64| {
        Column::Dense(moves.iter().map(|moved| moved.as_ref().map_or(f64::NAN, value)).collect())
    };
    let figures: [_; FIRST_REGIME] =
        [column(&|moved| moved.change.to_f64()), column(&|moved| moved.volatility.to_f64())];
    let regimes = MarketRegime::ALL.map(|one| column(&|moved| rule.holds(one, moved).into()));
    figures.into_iter().chain(regimes).collect()
}

/// Where `condition` holds, which signal day of its episode that is. Missing elsewhere.
pub(super) fn episode_day(on: &Evaluator, condition: &Condition, gap_days: u16) -> Column {
    let rows = on.select(condition, &Rows::Span(0..on.bars.len()), 0, true);
    let episodes = Episodes::cluster(rows.iter().filter_map(|&row| on.day(row)), gap_days);
    let number = |row| rows.binary_search(&row).ok().and_then(|_| episodes.number(on.day(row)?));
    Column::Dense((0..on.bars.len()).map(|row| number(row).map_or(f64::NAN, f64::from)).collect())
}
