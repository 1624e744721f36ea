//! Long options whose exits are prices of the underlying, and their rolls.
//!
//! 1. No broker holds such an exit, so the whole premium counts as the risk.
//! 2. A roll sells first, and then buys no more contracts at a lower price. So it only ever takes
//!    money off the table. No other entry is admitted in between, to take the room that it left.
//! 3. Its purchase meets an entry's limits. With real money it needs an arm or a ticket of its own.
//! 4. However often it rolls, it is one trade, and its result is the sum of its cash flows.

use std::fmt;

use checkrein_market::{
    Contract, Duration, Money, OptionFilter, OptionTerms, Price, Ratio, Side, Symbol, Time,
};
use serde::{Deserialize, Serialize};

use crate::{
    Authority, Change, ExitRules, Facts, Intent, OrderId, Request, State, Ticket, TicketId, Trade,
};

/// How long after its sale a roll may go on trying to buy. Then the trade is over.
pub(crate) const ROLL_LIFE: Duration = Duration::minutes(5);
/// How long a roll's order rests before it is sent again at the new ask.
pub(crate) const ROLL_PATIENCE: Duration = Duration::seconds(30);

/// When a strategy rolls, and into what.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RollRules {
    /// Rising gains of the underlying, in multiples of the distance to its first stop.
    pub at: Vec<Ratio>,
    pub into: OptionFilter,
    /// The strategy's own cap on the premium.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_risk: Option<Money>,
    /// Whether the owner has accepted, for real money, the text that these were read from.
    #[serde(default)]
    pub activated: bool,
}

/// What the shell gathered about options. It is empty for nearly every decision.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct OptionFacts {
    /// Of the strategy that the proposal names.
    pub rolls: Option<RollRules>,
    /// Of the proposal's contract.
    pub delta: Option<Ratio>,
    /// For each of [`rolls_due`](crate::rolls_due) that the chain has a contract for.
    pub replacements: Vec<Replacement>,
}

impl OptionFacts {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replacement {
    pub from: Contract,
    pub to: Contract,
    pub delta: Option<Ratio>,
}

/// The part of a trade that concerns its underlying. It is fixed at the entry, so that editing a
/// strategy never changes a trade that is under way.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OptionTrade {
    /// The order that began it, as in [`Trade::order`].
    pub entry: OrderId,
    pub first: Contract,
    /// The one that is held now, or was last.
    pub contract: Contract,
    /// Of `first`, when it was ordered.
    pub delta: Option<Ratio>,
    pub underlying: Symbol,
    /// Long for a call, short for a put.
    pub side: Side,
    /// The underlying's price when the entry was sent.
    pub reference: Price,
    pub stop: Option<Price>,
    pub target: Option<Price>,
    /// From the reference to the first stop: one R.
    pub stop_distance: Option<Price>,
    pub rules: Option<RollRules>,
    /// Whether all of it was bought on tickets that listed `rules`.
    #[serde(default)]
    pub approved: bool,
    /// When a ticket was last made for its next roll.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asked: Option<Time>,
    /// The finished ones, oldest first.
    pub rolls: Vec<Roll>,
    pub rolling: Option<Rolling>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Roll {
    pub at: Time,
    pub from: Contract,
    pub to: Contract,
    /// Of `to`, when it was chosen.
    pub delta: Option<Ratio>,
    /// The underlying's price that set it off.
    pub underlying: Price,
    pub sold: RollLeg,
    pub bought: RollLeg,
}

/// The fills of one side of a roll.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RollLeg {
    pub size: u32,
    /// Before fees.
    pub value: Money,
}

impl Roll {
    /// The cash that it returned, before fees. That is premium coming back, and not profit.
    pub fn credit(&self) -> Money {
        self.sold.value - self.bought.value
    }
}

/// A roll that has begun. It is in the ledger, so whoever comes next finishes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rolling {
    pub roll: Roll,
    /// The trade between the last sale and the first purchase, when no position holds it.
    pub parked: Option<Trade>,
    pub(crate) exit_rules: Option<ExitRules>,
    /// The approval that it began on, if it needed one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ticket: Option<Ticket>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "a change holds it in a box")]
pub enum OptionChange {
    Began(OptionTrade),
    RollBegan {
        entry: OrderId,
        roll: Roll,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        ticket: Option<TicketId>,
    },
    /// If it had sold and bought nothing, this closes the trade.
    RollEnded {
        entry: OrderId,
    },
    Ended {
        entry: OrderId,
    },
}

impl From<OptionChange> for Change {
    fn from(change: OptionChange) -> Self {
        Self::Option(Box::new(change))
    }
}

impl OptionTrade {
    /// The trade that `intent` begins, if it enters an option with exits on the underlying. It is
    /// recorded along with the intent.
    pub fn begun_by(intent: &Intent, facts: &Facts) -> Option<Self> {
        let (Request::Place(order), Some(terms)) = (intent.request, intent.terms) else {
            return None;
        };
        let (stop, target) = terms.bracket.on_underlying()?;
        let OptionTerms { root, right, .. } = OptionTerms::of(order.contract.symbol)?;
        let reference = facts.market(root.into())?.quote?.mid();
        Some(Self {
            entry: order.id,
            first: order.contract,
            contract: order.contract,
            delta: facts.options.delta,
            underlying: root,
            side: right.side(),
            reference,
            stop,
            target,
            stop_distance: stop.map(|stop| (reference - stop).abs()),
            rules: facts.options.rolls.clone().filter(|_| stop.is_some()),
            approved: matches!(terms.authority, Authority::Ticket(_)),
            asked: None,
            rolls: Vec::new(),
            rolling: None,
        })
    }

    /// The underlying's prices at which it rolls, nearest first.
    pub fn ladder(&self) -> impl Iterator<Item = Price> {
        let gains = self.rules.iter().flat_map(|rules| &rules.at);
        gains
            .filter_map(|&r| Some(self.reference + self.stop_distance?.times(r) * self.side.sign()))
    }

    /// A move that passes several rungs at once rolls only once.
    pub fn next_rung(&self) -> Option<Price> {
        let last = self.rolls.last().map(|roll| roll.underlying);
        self.ladder().find(|&rung| last.is_none_or(|last| !self.has_reached(last, rung)))
    }

    /// Whether `price` is at `level` or better for this trade.
    pub(crate) fn has_reached(&self, price: Price, level: Price) -> bool {
        (price - level) * self.side.sign() >= Price::ZERO
    }
}

impl State {
    #[inline]
    pub fn option_trade(&self, contract: Contract) -> Option<&OptionTrade> {
        self.options.iter().find(|option| option.contract == contract)
    }

    /// A roll that has begun to sell, and so has freed room that it will need again.
    #[inline]
    pub(crate) fn half_done_roll(&self) -> Option<&Roll> {
        let mut rolls = self.options.iter().filter_map(|it| Some(&it.rolling.as_ref()?.roll));
        rolls.find(|roll| roll.sold.size > 0)
    }

    /// The roll that is under way into `contract`.
    pub(crate) fn roll_into(&self, contract: Contract) -> Option<(&OptionTrade, &Rolling)> {
        let mut rolls = self.options.iter().filter_map(|it| Some((it, it.rolling.as_ref()?)));
        rolls.find(|(_, rolling)| rolling.roll.to == contract)
    }
}

impl fmt::Display for OptionChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Began(OptionTrade { entry, underlying, reference, .. }) => {
                write!(f, "the exits of order {entry} follow {underlying}, now at {reference}")
            }
            Self::RollBegan { roll: Roll { from, to, underlying, .. }, .. } => {
                write!(f, "the underlying is at {underlying}, so {from} rolls into {to}")
            }
            Self::RollEnded { entry } => write!(f, "the roll of order {entry}'s trade is over"),
            Self::Ended { entry } => write!(f, "the exits of order {entry} are no longer needed"),
        }
    }
}
