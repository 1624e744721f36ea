//! The mandate's caps. Each counts what is working and what the owner opened, not only fills.

use checkrein_market::{Contract, Kind, Money};

use super::{Refusals, entry::Entry, require};
use crate::{Refusal, Source, risk, state::RATE_WINDOW};

#[inline(always)]
pub(super) fn check(entry: &Entry<'_>, refusals: &mut Refusals) {
    check_amounts(entry, refusals);
    refusals.check(check_open_symbols(entry));
    refusals.check(check_order_rate(entry));
    refusals.check(super::option::check_no_roll(entry));
}

/// The checks that a smaller order could pass.
#[inline(always)]
pub(super) fn check_amounts(entry: &Entry<'_>, refusals: &mut Refusals) {
    refusals.check(check_order_size(entry));
    refusals.check(check_position_size(entry));
    if let Some(risk) = entry.risk() {
        refusals.check(check_risk_per_trade(entry, risk));
        refusals.check(check_strategy_risk(entry, risk));
        refusals.check(check_daily_loss(entry, risk));
    }
    if let Some(notional) = entry.notional() {
        refusals.check(check_order_notional(entry, notional));
        refusals.check(check_total_notional(entry, notional));
        refusals.check(check_rolling_notional(entry, notional));
        // Margin on futures is left to the broker.
        if entry.instrument.kind != Kind::Future {
            refusals.check(check_buying_power(entry, notional));
        }
    }
}

#[inline]
fn check_order_size(entry: &Entry<'_>) -> Result<(), Refusal> {
    let replaced = entry.exposure.without.and_then(|id| entry.state.order(id));
    let size = entry.proposal.size.saturating_add(replaced.map_or(0, |order| order.filled));
    let limit = entry.mandate.limits.order_size.of(entry.instrument).unwrap_or(0);
    require(size <= limit, || Refusal::OrderSize { size, limit })
}

#[inline]
fn check_position_size(entry: &Entry<'_>) -> Result<(), Refusal> {
    let symbol = entry.instrument.symbol;
    let same_symbol = |contract: Contract| u64::from(contract.symbol == symbol);
    let size = entry.exposure.weighted_units(entry.proposal.contract, entry.units(), same_symbol);
    let limit = entry.mandate.limits.position_size.of(entry.instrument).unwrap_or(0);
    require(size <= limit.into(), || Refusal::PositionSize { symbol, size, limit })
}

#[inline]
fn check_open_symbols(entry: &Entry<'_>) -> Result<(), Refusal> {
    // Exposure, not positions: otherwise two quick orders both take the last slot.
    let (symbol, limit) = (entry.instrument.symbol, entry.mandate.limits.open_symbols);
    let count = entry.exposure.symbol_count() + 1;
    require(count <= limit || entry.exposure.includes(symbol), || Refusal::TooManySymbols {
        symbol,
        count,
        limit,
    })
}

#[inline]
fn check_risk_per_trade(entry: &Entry<'_>, risk: Money) -> Result<(), Refusal> {
    let limit = risk::per_trade_limit(entry.state, entry.facts, entry.mandate);
    let limit = limit.ok_or(Refusal::Unreadable { source: Source::Balance })?;
    require(risk <= limit, || Refusal::RiskPerTrade { risk, limit })
}

#[inline]
fn check_strategy_risk(entry: &Entry<'_>, risk: Money) -> Result<(), Refusal> {
    let Some(limit) = entry.setup().and_then(|setup| setup.max_risk) else { return Ok(()) };
    require(risk <= limit, || Refusal::StrategyRisk { risk, limit })
}

#[inline]
fn check_daily_loss(entry: &Entry<'_>, risk: Money) -> Result<(), Refusal> {
    let open_risk = entry.exposure.search(Ok(Money::ZERO), |all| all.open_risk(entry.mandate));
    let open_risk = open_risk.map_err(|contract| Refusal::UnboundedRisk { contract })?;
    let open_pnl = entry.exposure.search(Money::ZERO, |all| risk::open_pnl(all.state, all.facts));
    let used = risk::daily_loss_used(entry.state.day.pnl(open_pnl), open_pnl, open_risk);
    let limit = entry.mandate.limits.daily_loss;
    require(used + risk <= limit, || Refusal::DailyLoss { risk, used, limit })
}

#[inline]
fn check_order_notional(entry: &Entry<'_>, notional: Money) -> Result<(), Refusal> {
    let Some(limit) = entry.mandate.limits.order_notional else { return Ok(()) };
    require(notional <= limit, || Refusal::OrderNotional { notional, limit })
}

#[inline]
fn check_total_notional(entry: &Entry<'_>, added: Money) -> Result<(), Refusal> {
    let Some(limit) = entry.mandate.limits.total_notional else { return Ok(()) };
    let notional =
        added + entry.exposure.notional().map_err(|contract| Refusal::NoQuote { contract })?;
    require(notional <= limit, || Refusal::TotalNotional { notional, limit })
}

#[inline]
fn check_rolling_notional(entry: &Entry<'_>, added: Money) -> Result<(), Refusal> {
    let Some(limit) = entry.mandate.limits.rolling_notional else { return Ok(()) };
    let notional = added + entry.exposure.rolling_notional();
    require(notional <= limit, || Refusal::RollingNotional { notional, limit })
}

fn check_buying_power(entry: &Entry<'_>, notional: Money) -> Result<(), Refusal> {
    let power =
        entry.facts.broker.buying_power.ok_or(Refusal::Unreadable { source: Source::Balance })?;
    let available = (power - entry.exposure.reserved_cash()).max(Money::ZERO);
    require(notional <= available, || Refusal::BuyingPower { notional, available })
}

#[inline]
fn check_order_rate(entry: &Entry<'_>) -> Result<(), Refusal> {
    let Some(limit) = entry.mandate.limits.orders_per_minute else { return Ok(()) };
    let sent =
        entry.state.sent.iter().filter(|&&sent| entry.facts.now - sent < RATE_WINDOW).count();
    require(sent < limit as usize, || Refusal::OrderRate { limit })
}
