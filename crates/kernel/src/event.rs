//! What can happen to an account. These are stored in the ledger, so their names are a format.

use std::fmt;

use checkrein_market::{Contract, Date, Money, PointValue, Price, Session, Side, Symbol, Time};
use serde::{Deserialize, Serialize};

use crate::{
    Attempt, Bracket, Closing, EntryTerms, OptionChange, OrderId, OrderKind, Ticket, TicketEnding,
    TicketId, TimeInForce,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Event {
    /// When we learned of it.
    pub at: Time,
    pub change: Change,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    DayBegan(Session),
    /// The gate admitted a request, which is about to be sent.
    Intended(Intent),
    Answered {
        order: OrderId,
        answer: Answer,
    },
    /// The broker lists one of our orders on these terms.
    Listed(Listing),
    /// A complete order list did not show what was expected of this order.
    Missed {
        order: OrderId,
    },
    /// A change to this order is taken never to have happened.
    Lapsed {
        order: OrderId,
    },
    Ended {
        order: OrderId,
        how: Ending,
    },
    Filled(Fill),
    /// The price at which a session left an open position.
    Marked {
        contract: Contract,
        price: Price,
    },
    /// Each `old` shares became `new`.
    Split {
        contract: Contract,
        new: u32,
        old: u32,
    },
    /// The mandate began to list this as a long-term holding.
    Holding {
        contract: Contract,
        point_value: PointValue,
        size: i64,
    },
    /// The mandate no longer lists it, so it counts toward limits from this price.
    HoldingUnlisted {
        contract: Contract,
        price: Price,
    },
    /// The owner's position became Checkrein's to manage.
    Adopted {
        contract: Contract,
        stop: Option<Price>,
    },
    /// A close goes on that the ledger never saw begin, or whose pause was over before it was known.
    CloseResumed {
        contract: Contract,
        closing: Closing,
    },
    Option(Box<OptionChange>),
    Tripped(Trip),
    Ticketed(Box<Ticket>),
    Approved {
        ticket: TicketId,
    },
    TicketEnded {
        ticket: TicketId,
        how: TicketEnding,
    },
    Armed {
        until: Time,
    },
    Disarmed,
    Planned {
        symbol: Symbol,
    },
    Reviewed,
    AttemptBegan(Box<Attempt>),
    AttemptStopped,
    /// A day of the attempt that was traded without Checkrein.
    DayRecorded {
        day: Date,
        pnl: Money,
    },
    /// A new high of equity, which an intraday floor follows.
    Peaked {
        equity: Money,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Intent {
    pub request: Request,
    /// For a request that opens or raises exposure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terms: Option<EntryTerms>,
    /// For a step of a close.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closing: Option<Closing>,
}

/// One call to a broker.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Place(NewOrder),
    /// `size` is the order's new total, filled units included.
    Amend {
        order: OrderId,
        size: u32,
        kind: OrderKind,
    },
    Cancel {
        order: OrderId,
    },
}

impl Request {
    #[inline]
    pub fn order(&self) -> OrderId {
        match *self {
            Self::Place(NewOrder { id, .. }) => id,
            Self::Amend { order, .. } | Self::Cancel { order } => order,
        }
    }
}

/// The legs of its bracket take the ids [`OrderId::stop_leg`] and [`OrderId::target_leg`], and
/// last until they are cancelled.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewOrder {
    pub id: OrderId,
    pub contract: Contract,
    pub side: Side,
    pub size: u32,
    pub kind: OrderKind,
    #[serde(default, skip_serializing_if = "Bracket::is_empty")]
    pub bracket: Bracket,
    pub time_in_force: TimeInForce,
    /// Our quote or the order's own price when it was admitted.
    pub reference: Price,
}

impl NewOrder {
    /// The order as a broker lists it, followed by its legs as they would stand after a fill at
    /// `fill`.
    pub fn listings(&self, fill: Price) -> impl Iterator<Item = Listing> + use<> {
        let mut listings = Vec::new();
        self.for_each_listing(fill, |listing| listings.push(*listing));
        listings.into_iter()
    }

    /// [`listings`](Self::listings) without the allocation.
    #[inline(always)]
    pub fn for_each_listing(&self, fill: Price, mut each: impl FnMut(&Listing)) {
        let Self { id, contract, side, size, kind, ref bracket, .. } = *self;
        let mut listing = Listing { id, contract, side, kind, size, held: false };
        each(&listing);
        (listing.side, listing.held) = (side.opposite(), true);
        if let Some(stop) = bracket.stop_from(fill, side) {
            (listing.id, listing.kind) = (id.stop_leg(), OrderKind::Stop(stop));
            each(&listing);
        }
        if let Some(target) = bracket.target_from(fill, side) {
            (listing.id, listing.kind) = (id.target_leg(), OrderKind::Limit(target));
            each(&listing);
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Accepted,
    /// The broker said no, so the request had no effect.
    Rejected(String),
    /// It was held back after its intent was written.
    Unsent(String),
    /// Silence, which is never taken for a rejection.
    Unknown(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    pub id: OrderId,
    pub contract: Contract,
    pub side: Side,
    pub kind: OrderKind,
    /// The total, filled units included.
    pub size: u32,
    /// A leg that waits for its entry to fill.
    pub held: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Filled,
    Cancelled,
    Expired,
    Rejected,
    /// The broker's records do not have it.
    Absent,
    /// The owner said that it is not at the broker.
    Resolved,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fill {
    /// When it happened at the broker.
    pub at: Time,
    /// `None` for a trade made outside Checkrein.
    pub order: Option<OrderId>,
    pub contract: Contract,
    pub point_value: PointValue,
    pub side: Side,
    pub size: u32,
    pub price: Price,
    pub fee: Money,
}

impl Fill {
    /// The change in position.
    #[inline]
    pub fn units(&self) -> i64 {
        i64::from(self.size) * self.side.sign()
    }
}

/// A limit that was reached. It holds until the trading day ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trip {
    DailyLoss,
    PropDailyLoss,
    PropFloor,
}

impl fmt::Display for Trip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::DailyLoss => "the daily loss limit",
            Self::PropDailyLoss => "the prop firm's daily loss limit",
            Self::PropFloor => "the prop firm's floor",
        })
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Place(NewOrder { id, contract, side, size, kind, bracket, .. }) => {
                write!(f, "order {id}: {side} {size} {contract} {kind}{bracket}")
            }
            Self::Amend { order, size, kind } => write!(f, "change order {order} to {size} {kind}"),
            Self::Cancel { order } => write!(f, "cancel order {order}"),
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Accepted => f.write_str("accepted"),
            Self::Rejected(why) => write!(f, "rejected by the broker: {why}"),
            Self::Unsent(why) => write!(f, "not sent: {why}"),
            Self::Unknown(why) => write!(f, "outcome unknown: {why}"),
        }
    }
}

impl fmt::Display for Fill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { side, size, contract, price, fee, .. } = self;
        write!(f, "{side} {size} {contract} at {price}, fee {fee}")?;
        match self.order {
            Some(order) => write!(f, " (order {order})"),
            None => f.write_str(" (outside Checkrein)"),
        }
    }
}
