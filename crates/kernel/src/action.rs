//! What an agent, the owner or a duty may ask for.

use std::fmt;

use checkrein_market::{Contract, Price, Side, StrategyName};
use serde::{Deserialize, Serialize};

use crate::{OrderId, Position, TicketId};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// An entry, or an exit if it opposes a position that Checkrein holds.
    Place(Proposal),
    /// `size` is the order's new total, filled units included.
    Modify {
        order: OrderId,
        size: Option<u32>,
        price: Option<Price>,
    },
    Cancel {
        order: OrderId,
    },
    /// Brings a position down to `keep` units. Asking twice sheds no more than asking once.
    Close {
        contract: Contract,
        keep: u32,
        reason: ExitReason,
    },
    /// Sheds `size` more units than any close under way. It can never become an entry.
    Reduce {
        contract: Contract,
        size: u32,
    },
    /// Sends the entry of a ticket that the owner has approved.
    Redeem {
        ticket: TicketId,
    },
    /// Buys the option that a roll under way has sold another for, or asks the owner to allow a roll.
    Roll {
        contract: Contract,
    },
}

impl Action {
    /// Whether it asks for a market exit from `position`.
    pub fn reduces(&self, position: &Position) -> bool {
        match *self {
            Self::Place(Proposal { contract, side, kind: OrderKind::Market, .. }) => {
                contract == position.lot.contract && side != position.side()
            }
            Self::Close { contract, .. } | Self::Reduce { contract, .. } => {
                contract == position.lot.contract
            }
            _ => false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proposal {
    pub contract: Contract,
    pub side: Side,
    pub size: u32,
    pub kind: OrderKind,
    #[serde(default, skip_serializing_if = "Bracket::is_empty")]
    pub bracket: Bracket,
    pub time_in_force: TimeInForce,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup: Option<StrategyName>,
}

impl Proposal {
    /// A day order with no bracket and no setup.
    #[inline]
    pub fn new(contract: Contract, side: Side, size: u32, kind: OrderKind) -> Self {
        let (bracket, time_in_force) = Default::default();
        Self { contract, side, size, kind, bracket, time_in_force, setup: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OrderKind {
    Market,
    Limit(Price),
    Stop(Price),
}

impl OrderKind {
    #[inline]
    pub fn price(self) -> Option<Price> {
        match self {
            Self::Market => None,
            Self::Limit(price) | Self::Stop(price) => Some(price),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Market => "market",
            Self::Limit(_) => "limit",
            Self::Stop(_) => "stop",
        }
    }

    /// The same kind of order at another price.
    #[inline]
    pub fn at(self, price: Price) -> Self {
        match self {
            Self::Market => Self::Market,
            Self::Limit(_) => Self::Limit(price),
            Self::Stop(_) => Self::Stop(price),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TimeInForce {
    #[default]
    Day,
    /// Good until cancelled.
    Gtc,
}

/// The exits that go to the broker with an entry.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bracket {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop: Option<Level>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Level>,
}

impl Bracket {
    pub fn is_empty(&self) -> bool {
        self.stop.is_none() && self.target.is_none()
    }

    /// Where the stop stands once an entry on `side` has filled at `fill`.
    #[inline]
    pub fn stop_from(&self, fill: Price, side: Side) -> Option<Price> {
        self.stop?.after(fill, side.sign(), true)
    }

    #[inline]
    pub fn target_from(&self, fill: Price, side: Side) -> Option<Price> {
        self.target?.after(fill, side.sign(), false)
    }

    /// The stop and the target, if either is a price of an option's underlying.
    #[inline]
    pub fn on_underlying(&self) -> Option<(Option<Price>, Option<Price>)> {
        let price =
            |level| if let Some(Level::Underlying(price)) = level { Some(price) } else { None };
        let (stop, target) = (price(self.stop), price(self.target));
        (stop.is_some() || target.is_some()).then_some((stop, target))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// This far from wherever the entry fills.
    Distance(Price),
    Price(Price),
    /// A price of an option's underlying. The duties watch it, and no broker is sent it.
    Underlying(Price),
}

impl Level {
    /// Its price once an entry whose side has this `sign` has filled at `fill`.
    #[inline]
    pub fn after(self, fill: Price, sign: i64, is_stop: bool) -> Option<Price> {
        let toward = if is_stop { -sign } else { sign };
        match self {
            Self::Distance(distance) => Some(fill + distance * toward),
            Self::Price(price) => Some(price),
            Self::Underlying(_) => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExitReason {
    Stop,
    Target,
    Trail,
    Breakeven,
    MaxBars,
    FlatBy,
    /// Its strategy does not hold overnight.
    EndOfDay,
    DailyLoss,
    PropRule,
    Expiry,
    /// It was sold to buy another contract. A trade ends on this if that purchase fails.
    Roll,
    /// No stop could be put at the broker.
    Unprotected,
    /// An exit overshot at the broker and opened this position.
    Repair,
    Agent,
    Flatten,
    /// The owner or the broker closed it outside Checkrein.
    Outside,
}

impl fmt::Display for ExitReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for OrderKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Market => f.write_str("at market"),
            Self::Limit(price) => write!(f, "limit {price}"),
            Self::Stop(price) => write!(f, "stop {price}"),
        }
    }
}

impl fmt::Display for Bracket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        [("stop", self.stop), ("target", self.target)].into_iter().try_for_each(|leg| match leg {
            (name, Some(Level::Distance(distance))) => {
                write!(f, ", {name} {distance} from the fill")
            }
            (name, Some(Level::Price(price))) => write!(f, ", {name} {price}"),
            (name, Some(Level::Underlying(price))) => {
                write!(f, ", {name} {price} on the underlying")
            }
            (_, None) => Ok(()),
        })
    }
}

impl fmt::Display for Proposal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { contract, side, size, kind, bracket, .. } = self;
        write!(f, "{side} {size} {contract} {kind}{bracket}")
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Place(proposal) => proposal.fmt(f),
            Self::Modify { order, size, price } => {
                write!(f, "change order {order}")?;
                size.iter().try_for_each(|size| write!(f, " to size {size}"))?;
                price.iter().try_for_each(|price| write!(f, " to {price}"))
            }
            Self::Cancel { order } => write!(f, "cancel order {order}"),
            Self::Close { contract, keep: 0, reason } => write!(f, "close {contract} ({reason})"),
            Self::Close { contract, keep, reason } => {
                write!(f, "reduce {contract} to {keep} ({reason})")
            }
            Self::Reduce { contract, size } => write!(f, "reduce {contract} by {size}"),
            Self::Redeem { ticket } => write!(f, "send ticket {ticket}"),
            Self::Roll { contract } => write!(f, "roll into {contract}"),
        }
    }
}
