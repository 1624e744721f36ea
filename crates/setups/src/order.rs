//! A signal as an order, and how large that order should be.

use std::fmt;

use checkrein_kernel::{
    Facts, Mandate, OrderKind, Plan, Proposal, State, Target, TimeInForce, largest_size, observe,
};
use checkrein_market::{Contract, Instrument, Kind, Money, Price};
use checkrein_signals::{self as signals, Entry, Signal, Sizing, Strategy};

/// The length of an attempt that a policy's `clock_k` paces itself by.
const ATTEMPT_SESSIONS: u32 = 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Planned {
    pub plan: Plan,
    pub kind: OrderKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Size {
    pub units: u32,
    pub by: SizedBy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SizedBy {
    /// One contract, because the setup has not shown an edge.
    Unproven,
    /// The most that the account's limits allow.
    Limits,
    /// A policy's budget from the cushion of a prop attempt.
    Policy(Money),
}

impl Planned {
    /// How many closed trades with a positive result let a futures setup trade more than one contract.
    pub const PROOF: u32 = 30;

    /// The order for `signal`, which fired on a bar that closed at `close`.
    #[inline]
    pub fn new(instrument: &Instrument, signal: &Signal, close: f64) -> Option<Self> {
        let target = signal.target.map(|target| match target {
            signals::Target::R(multiple) => Target::Multiple(multiple),
            signals::Target::Points(points) => Target::Distance(points),
        });
        let (kind, entry) = match signal.entry {
            Entry::Market => (OrderKind::Market, close),
            Entry::Limit { price, .. } => (OrderKind::Limit(Price::ZERO), price),
            Entry::Stop { price, .. } => (OrderKind::Stop(Price::ZERO), price),
        };
        let plan = Plan::new(instrument, signal.side, entry, signal.stop, target)?;
        Some(Self { plan, kind: kind.at(plan.entry) })
    }

    #[inline]
    pub fn proposal(&self, strategy: &Strategy, contract: Contract, size: u32) -> Proposal {
        let time_in_force = self.time_in_force(strategy);
        Proposal { time_in_force, ..self.plan.proposal(contract, self.kind, size, strategy.name) }
    }

    /// A resting entry outlasts its session only if its position could.
    #[inline]
    pub fn time_in_force(&self, strategy: &Strategy) -> TimeInForce {
        let lasts = self.kind != OrderKind::Market && strategy.overnight;
        if lasts { TimeInForce::Gtc } else { TimeInForce::Day }
    }

    /// Whether a setup with this many closed `trades` and this `net` result has its proof.
    #[inline]
    pub fn is_proven(trades: u32, net: Money) -> bool {
        trades >= Self::PROOF && net > Money::ZERO
    }

    /// The most that [`size`](Self::size) can give, which is also what it does give if the gate
    /// admits that many. It takes no search. `None` where a policy's budget decides.
    #[inline]
    pub fn ceiling(
        strategy: &Strategy,
        instrument: &Instrument,
        proven: bool,
        state: &State,
        mandate: &Mandate,
    ) -> Option<u32> {
        if strategy.policy.is_some() && state.attempt.is_some() {
            return None;
        }
        if is_on_trial(instrument, proven) {
            Some(1)
        } else {
            mandate.limits.order_size.of(instrument)
        }
    }

    /// It is zero when even one unit is too much.
    pub fn size(
        &self,
        strategy: &Strategy,
        contract: Contract,
        proven: bool,
        state: &State,
        facts: &Facts,
        mandate: &Mandate,
    ) -> Size {
        let most = largest_size(state, facts, mandate, &self.proposal(strategy, contract, 1));
        let market = facts.market(contract);
        let instrument = market.map(|market| market.instrument);
        let is_shut = market.is_some_and(|market| !market.is_open(facts.now));
        let most = if is_shut { with_room_to_gap(most, mandate) } else { most };
        let sizing = strategy.policy.as_ref().map(|policy| &policy.sizing);
        let budget =
            sizing.and_then(|sizing| Some((sizing, budget(sizing, state, facts, mandate)?)));
        match (instrument, budget) {
            (Some(instrument), Some((sizing, budget))) => {
                let unit = self.plan.dollars(self.plan.stop_ticks) + instrument.fee_per_side * 2;
                Size {
                    units: units_for(budget, unit, sizing).min(most),
                    by: SizedBy::Policy(budget),
                }
            }
            (Some(instrument), None) if is_on_trial(&instrument, proven) && most > 0 => {
                Size { units: 1, by: SizedBy::Unproven }
            }
            _ => Size { units: most, by: SizedBy::Limits },
        }
    }
}

/// A ticket for the next open meets the limits again at that price. One that filled them tonight
/// would be refused for the smallest rise.
fn with_room_to_gap(most: u32, mandate: &Mandate) -> u32 {
    let whole = Money::new(1, 0);
    let dearer = whole + whole.percent(mandate.tickets.gap_tolerance);
    u32::try_from((whole * most.into()).count(dearer)).unwrap_or(most).max(most.min(1))
}

#[inline]
fn is_on_trial(instrument: &Instrument, proven: bool) -> bool {
    instrument.kind == Kind::Future && !proven
}

/// How many units that each risk `unit` a budget buys. The first may overdraw it, up to the guard.
fn units_for(budget: Money, unit: Money, sizing: &Sizing) -> u32 {
    let allows_one = unit.to_f64() <= sizing.min_size_guard * budget.to_f64();
    u32::try_from(budget.count(unit)).unwrap_or(u32::MAX).max(allows_one.into())
}

/// What a policy would risk on one trade, during a prop attempt.
fn budget(sizing: &Sizing, state: &State, facts: &Facts, mandate: &Mandate) -> Option<Money> {
    let attempt = state.attempt.as_ref()?;
    let prop = observe(state, facts, mandate).prop?;
    let mut budget =
        (sizing.cushion_frac * prop.cushion.to_f64()).min(sizing.cap_usd.unwrap_or(f64::MAX));
    if sizing
        .drawdown_halve_usd
        .is_some_and(|drawdown| (attempt.peak - prop.equity).to_f64() >= drawdown)
    {
        budget /= 2.0;
    }
    if let Some(pace) = sizing.clock_k {
        let sessions_left = f64::from(ATTEMPT_SESSIONS.saturating_sub(prop.days_traded).max(1));
        budget = budget.min(
            pace * (prop.goal - prop.profit).to_f64() / (sessions_left * sizing.r_per_session),
        );
    }
    Money::from_f64(budget.max(0.0))
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "size {}: ", self.units)?;
        match self.by {
            SizedBy::Unproven => write!(
                f,
                "the minimum, until this setup has {} closed trades with a net gain",
                Planned::PROOF
            ),
            SizedBy::Limits if self.units == 0 => {
                f.write_str("the account's limits leave no room for this trade")
            }
            SizedBy::Limits => f.write_str("the most that the account's limits allow"),
            SizedBy::Policy(budget) => write!(f, "the policy's budget is {budget}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_unit_may_overdraw_a_budget() {
        let units = |unit| units_for(Money::new(100, 0), Money::new(unit, 0), &Sizing::default());
        assert_eq!([33, 51, 100, 150, 151].map(units), [3, 1, 1, 1, 0]);
    }
}
