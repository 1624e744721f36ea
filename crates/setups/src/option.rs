//! A signal on an underlying as an order for one of its options.

use checkrein_kernel::{Bracket, Level, OrderKind, Plan, Proposal, RollRules};
use checkrein_market::{Contract, OptionQuote, Price, Side};
use checkrein_signals::Strategy;

/// When `strategy` rolls, if it does.
pub fn rolls(strategy: &Strategy) -> Option<RollRules> {
    let into = strategy.option.filter(|_| !strategy.roll_at_r.is_empty())?;
    Some(RollRules {
        at: strategy.roll_at_r.clone(),
        into,
        max_risk: strategy.max_risk_usd,
        activated: false,
    })
}

/// The most to pay for a contract: its ask, and what a `gap` of the underlying would add to that.
pub fn option_limit(quote: &OptionQuote, gap: Price) -> Price {
    // Dimes are a valid step for every option.
    let allowing =
        (quote.ask + gap.times(quote.delta.unwrap_or_default().abs())).floor_to(Price::new(1, 1));
    allowing.max(quote.ask)
}

/// A day order whose `limit` caps its cost, with the exits of `plan` on the underlying.
pub fn option_order(
    strategy: &Strategy,
    plan: &Plan,
    contract: Contract,
    limit: Price,
    size: u32,
) -> Proposal {
    let bracket = Bracket {
        stop: Some(Level::Underlying(plan.stop())),
        target: plan.target().map(Level::Underlying),
    };
    let plain = Proposal::new(contract, Side::Buy, size, OrderKind::Limit(limit));
    Proposal { bracket, setup: Some(strategy.name), ..plain }
}
