//! How much of each limit is used, counted as the gate counts it.

use checkrein_market::{Contract, Money, Symbol};

use crate::{Facts, Mandate, State, exposure::Exposure, observe, state::RATE_WINDOW};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Usage {
    /// Its key in the mandate.
    pub limit: &'static str,
    /// For a limit that each symbol has to itself.
    pub symbol: Option<Symbol>,
    pub used: Used,
}

/// What is used, and the most that may be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Used {
    Money(Money, Money),
    Count(u64, u64),
}

/// The limits that fill up, each at its tightest among the mandates in force. A limit on a single
/// order never fills, and one that rests on a missing quote is left out.
pub fn usage(state: &State, facts: &Facts, mandate: &Mandate) -> Vec<Usage> {
    let (view, exposure) = (observe(state, facts, mandate), Exposure::of(state, facts));
    let count = |limit, used: u64, most: &dyn Fn(&Mandate) -> Option<u32>| {
        let most = mandate.in_force().filter_map(most).min()?;
        Some(Usage { limit, symbol: None, used: Used::Count(used, most.into()) })
    };
    let money = |limit, used: Option<Money>, most: fn(&Mandate) -> Option<Money>| {
        let most = mandate.in_force().filter_map(most).min()?;
        Some(Usage { limit, symbol: None, used: Used::Money(used?, most) })
    };
    let mut contracts: Vec<_> = exposure.contracts().collect();
    contracts.sort_by_key(|contract| contract.symbol);
    contracts.dedup_by_key(|contract| contract.symbol);
    let sizes = contracts.into_iter().map(|held| {
        let instrument = facts.market(held)?.instrument;
        let same_symbol = |other: Contract| u64::from(other.symbol == held.symbol);
        let units = exposure.weighted_units(held, 0, same_symbol);
        let size = count("position_size", units, &|m| m.limits.position_size.of(&instrument))?;
        Some(Usage { symbol: Some(held.symbol), ..size })
    });
    let sent = state.sent.iter().filter(|&&sent| facts.now - sent < RATE_WINDOW).count();
    let lost = view.daily_loss_limit - view.daily_loss_left;
    let whole_account = [
        money("daily_loss", Some(lost), |m| Some(m.limits.daily_loss)),
        count("open_symbols", view.open_symbols.into(), &|m| Some(m.limits.open_symbols)),
        count("entries_per_day", view.entries_today.into(), &|m| m.discipline.entries_per_day),
        count("losses_per_day", view.losses_today.into(), &|m| m.discipline.losses_per_day),
        count("loss_streak", view.loss_streak.into(), &|m| Some(m.discipline.loss_streak?.losses)),
        money("total_notional", exposure.notional().ok(), |m| m.limits.total_notional),
        money("rolling_notional", Some(exposure.rolling_notional()), |m| m.limits.rolling_notional),
        count("orders_per_minute", sent as u64, &|m| m.limits.orders_per_minute),
    ];
    whole_account.into_iter().chain(sizes).flatten().collect()
}
