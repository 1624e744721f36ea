//! Reads what the market's regime is told from, for a mandate that has a rule about it.

use checkrein_market::{Calendar, Duration, MarketMove, Timeframe};

use crate::Turn;

impl Turn<'_> {
    /// `None` if there is no such rule, or the feed lacks the last close.
    pub(crate) fn market_move(&self) -> Option<MarketMove> {
        let mut mandates = self.mandate.in_force();
        let rule = mandates.find_map(|mandate| mandate.discipline.market.as_ref())?;
        let (index, now) = (self.catalog().get(rule.symbol), self.facts.now);
        // The last close is less than a week old.
        let from = now - rule.longest_span() - Duration::hours(24 * 7);
        let bars = self.wiring.feed.bars(&index, Some(Timeframe::Day), from, now).ok()?;
        rule.measure(&bars, Calendar::UsStocks.last_closed(now)?.day)
    }
}
