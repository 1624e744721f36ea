//! An entry that waits for the owner.

use std::fmt;

use checkrein_market::{Money, Price, Time};
use serde::{Deserialize, Serialize};

use crate::{Proposal, Roll};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TicketId(pub u32);

impl fmt::Display for TicketId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Approval sends exactly this proposal, once, and only while the terms below hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    pub id: TicketId,
    pub proposal: Proposal,
    /// Our quote when the ticket was made.
    pub quote: Price,
    /// How far the quote may move either way before the ticket is void.
    pub tolerance: Price,
    /// The loss at the stop, at that quote.
    pub risk: Money,
    /// For a ticket made while the market was shut, the open at which it is to be sent.
    pub for_open: Option<Time>,
    pub expires: Time,
    pub approved: bool,
    /// For the purchase of a roll, which approval begins with its sale.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub roll: Option<Roll>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TicketEnding {
    /// By the owner.
    Rejected,
    /// By the gate, when it ran again.
    Refused,
    Expired,
    /// By a halt or a tripped limit.
    Withdrawn,
    /// Approved, and taken up by the roll that it asked for.
    Rolled,
}

impl fmt::Display for TicketEnding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
