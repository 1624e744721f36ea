//! The rules that rest on the last close: the market's regime, and a strategy's episode.
//!
//! What was read at any earlier close is stale, and stale is the same as unknown.

use checkrein_market::{Calendar, Date, MarketMove, MarketRule};

use super::{Refusals, entry::Entry, require};
use crate::{Refusal, Setup};

#[inline]
pub(super) fn check(entry: &Entry<'_>, refusals: &mut Refusals) {
    if let Some(rule) = &entry.mandate.discipline.market {
        refusals.check(check_market(entry, rule));
    }
    if let Some(setup) = &entry.facts.setup
        && let Some(limit) = setup.episode_days
        && entry.setup().is_some()
    {
        refusals.check(check_episode(entry, setup, limit));
    }
}

fn last_close(entry: &Entry<'_>, calendar: Calendar) -> Option<Date> {
    calendar.last_closed(entry.facts.now).map(|session| session.day)
}

fn check_market(entry: &Entry<'_>, rule: &MarketRule) -> Result<(), Refusal> {
    let (symbol, day) = (rule.symbol, last_close(entry, Calendar::UsStocks));
    let is_current = |moved: &MarketMove| {
        (moved.symbol, moved.days, Some(moved.day)) == (symbol, rule.days, day)
    };
    let moved = entry.facts.market_move.filter(is_current);
    let moved = moved.ok_or(Refusal::MarketUnknown { symbol })?;
    require(rule.allows(&moved), || Refusal::MarketRegime { regime: rule.state(&moved) })
}

fn check_episode(entry: &Entry<'_>, setup: &Setup, limit: u16) -> Result<(), Refusal> {
    let closed = last_close(entry, entry.instrument.calendar);
    let current = setup.signal_day.filter(|&(day, _)| Some(day) == closed);
    let (_, number) = current.ok_or(Refusal::NoEpisode { strategy: setup.name })?;
    require(number <= limit, || Refusal::EpisodeOver { number, limit })
}
