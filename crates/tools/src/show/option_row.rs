//! What there is to say about a trade in options: its contracts, its exits and its rolls.

use std::fmt;

use checkrein_kernel::{OptionTrade, Roll, RollLeg, Trade};
use checkrein_market::{Contract, Date, Money, OptionTerms, Price, Ratio, Symbol, Time};
use serde::{Deserialize, Serialize};

use super::{listed, optional};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OptionRow {
    pub underlying: Symbol,
    /// These three are of the latest contract.
    pub right: String,
    pub strike: Price,
    pub expiry: Date,
    /// These four are as at the entry.
    pub first_contract: Contract,
    pub delta: Option<Ratio>,
    pub days_to_expiry: i64,
    pub underlying_entry: Option<Price>,
    pub underlying_stop: Option<Price>,
    pub underlying_target: Option<Price>,
    /// The underlying's prices at which it rolls.
    pub ladder: Vec<Price>,
    pub rolls: Vec<RollRow>,
    /// The premium that all its rolls have returned.
    pub roll_credits: Money,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct RollRow {
    pub time: Time,
    pub underlying: Price,
    pub from: Contract,
    pub sold_at: Price,
    pub to: Contract,
    pub bought_at: Price,
    /// Before fees.
    pub credit: Money,
}

impl OptionRow {
    /// `None` unless the trade is in options. `option` is its part that follows the underlying.
    pub(super) fn of(trade: &Trade, option: Option<&OptionTrade>) -> Option<Self> {
        let terms = OptionTerms::of(trade.contract.symbol)?;
        let first_contract = option.map_or(trade.contract, |option| option.first);
        let first_expiry = OptionTerms::of(first_contract.symbol).unwrap_or(terms).expiry;
        let price = |leg: RollLeg| trade.point_value.price(leg.value, leg.size.into());
        let row = |roll: &Roll| RollRow {
            time: roll.at,
            underlying: roll.underlying,
            from: roll.from,
            sold_at: price(roll.sold),
            to: roll.to,
            bought_at: price(roll.bought),
            credit: roll.credit(),
        };
        let rolls: Vec<_> = option.iter().flat_map(|option| &option.rolls).map(row).collect();
        Some(Self {
            underlying: terms.root,
            right: terms.right.to_string(),
            strike: terms.strike,
            expiry: terms.expiry,
            first_contract,
            delta: option.and_then(|option| option.delta),
            days_to_expiry: first_expiry.duration_since(trade.opened_at.utc_date()).as_hours() / 24,
            underlying_entry: option.map(|option| option.reference),
            underlying_stop: option.and_then(|option| option.stop),
            underlying_target: option.and_then(|option| option.target),
            ladder: option.iter().flat_map(|option| option.ladder()).collect(),
            roll_credits: rolls.iter().map(|roll| roll.credit).sum(),
            rolls,
        })
    }
}

impl fmt::Display for OptionRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { underlying, right, strike, expiry, days_to_expiry, .. } = self;
        write!(
            f,
            "{underlying} {strike} {right} of {expiry}. Entered with {days_to_expiry} days left"
        )?;
        let parts = [
            optional(", delta ", self.delta.map(|delta| format!("{:.2}", delta.to_f64()))),
            optional(", the stock at ", self.underlying_entry),
            optional("; stop ", self.underlying_stop),
            optional(", target ", self.underlying_target),
            optional(", rolls at ", (!self.ladder.is_empty()).then(|| listed(&self.ladder, ""))),
        ];
        f.write_str(&parts.concat())
    }
}

impl fmt::Display for RollRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { time, underlying, from, sold_at, to, bought_at, credit } = self;
        write!(f, "at {time}, the stock at {underlying}: sold {from} at {sold_at}, ")?;
        write!(f, "bought {to} at {bought_at}, {credit} back")
    }
}
