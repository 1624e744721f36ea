//! Refuses an entry while we are blind, or have been told to stop.

use checkrein_market::Duration;

use super::{Refusals, entry::Entry, require};
use crate::{Expect, Order, Refusal, Source, hours};

/// How far two clocks may differ before neither is trusted.
pub const CLOCK_TOLERANCE: Duration = Duration::minutes(1);

#[inline(always)]
pub(super) fn check(entry: &Entry<'_>, refusals: &mut Refusals) {
    let Entry { state, facts, market, .. } = *entry;
    let unreadable = |source| Refusal::Unreadable { source };
    refusals.check(require(!facts.halted, || Refusal::Halted));
    facts.unreadable.iter().for_each(|&source| refusals.add(unreadable(source)));
    refusals.check(require(facts.broker.positions.is_some(), || unreadable(Source::Positions)));
    refusals.check(require(facts.broker.foreign_orders.is_some(), || unreadable(Source::Orders)));
    refusals.check(require(facts.watched, || Refusal::NoWatcher));
    let error = facts.clock_error;
    refusals.check(require(error <= CLOCK_TOLERANCE, || Refusal::ClockWrong { error }));
    refusals.check(require(!state.day.is_over(facts.now), || Refusal::DayNotBegun));
    refusals.check(check_tripped(entry));
    refusals.check(entry.exposure.search(Ok(()), |_| check_outcomes(entry)));
    refusals.check(check_positions(entry));
    if let Some(contract) = entry.exposure.search(None, |_| facts.broker.other_home()) {
        refusals.add(Refusal::OtherHome { contract });
    }
    let contract = market.contract;
    let can_trade = market.is_open(facts.now) || (entry.deferred && market.session.is_some());
    refusals.check(require(can_trade, || Refusal::MarketClosed { contract }));
    refusals.check(hours::check_quote(entry.mandate, market, facts.now));
    entry.exposure.search((), |_| check_held_quotes(entry, refusals));
}

/// Today's loss is only as good as the prices of everything else that is held.
fn check_held_quotes(entry: &Entry<'_>, refusals: &mut Refusals) {
    let Entry { state, facts, .. } = *entry;
    for contract in state.trading_lots().map(|lot| lot.contract) {
        let market = facts.market(contract).ok_or(Refusal::NoQuote { contract });
        refusals
            .check(market.and_then(|market| hours::check_quote(entry.mandate, market, facts.now)));
    }
}

#[inline]
fn check_tripped(entry: &Entry<'_>) -> Result<(), Refusal> {
    match entry.state.day.tripped {
        Some(limit) => Err(Refusal::LimitTripped { limit }),
        None => Ok(()),
    }
}

#[inline]
fn check_outcomes(entry: &Entry<'_>) -> Result<(), Refusal> {
    // Even an accepted change leaves an entry's size open until the order list shows it.
    let is_resizing = |order: &Order| {
        order.id.is_entry()
            && order.pending.is_some_and(|p| matches!(p.expect, Expect::Amended { .. }))
    };
    match entry.state.orders.iter().find(|order| order.is_unknown() || is_resizing(order)) {
        Some(order) => Err(Refusal::OrderUnknown { order: order.id }),
        None => Ok(()),
    }
}

#[inline]
fn check_positions(entry: &Entry<'_>) -> Result<(), Refusal> {
    let broker = &entry.facts.broker;
    // Not a `search`, since the broker may list a position that a bare account knows nothing of.
    if entry.exposure.is_bare && broker.positions.as_ref().is_some_and(Vec::is_empty) {
        return Ok(());
    }
    match broker.mismatch(entry.state) {
        Some((contract, Some(brokers))) => Err(Refusal::PositionMismatch {
            contract,
            ours: entry.state.net_size(contract),
            brokers,
        }),
        Some((_, None)) => Err(Refusal::Unreadable { source: Source::Positions }),
        None => Ok(()),
    }
}
