//! Orders of ours that have not ended.

use std::fmt;

use checkrein_market::{Contract, Money, Side, StrategyName, Time};
use serde::{Deserialize, Serialize};

use crate::{Bracket, ExitReason, ExitRules, OrderKind, TicketId, TimeInForce};

/// Ours, and sent to the broker as the order's tag.
///
/// Ids come in blocks of four: an entry, its stop, its target, or an exit that stands alone. So
/// the broker's records alone tell what each order was for, even when the ledger cannot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct OrderId(pub u64);

impl OrderId {
    /// Blocks from here up are numbered by the clock, for orders sent without the ledger.
    pub(crate) const FIRST_UNRECORDED_BLOCK: u64 = 1 << 36;

    pub(crate) fn entry_of(block: u64) -> Self {
        Self(block * 4 + 1)
    }

    pub(crate) fn exit_of(block: u64) -> Self {
        Self(block * 4 + 4)
    }

    pub(crate) fn block(self) -> u64 {
        self.0.saturating_sub(1) / 4
    }

    #[inline]
    pub fn is_entry(self) -> bool {
        self.0 % 4 == 1
    }

    /// The entry whose bracket this order is a leg of.
    #[inline]
    pub fn parent(self) -> Option<Self> {
        matches!(self.0 % 4, 2 | 3).then(|| Self::entry_of(self.block()))
    }

    #[inline]
    pub fn stop_leg(self) -> Self {
        Self(self.block() * 4 + 2)
    }

    #[inline]
    pub fn target_leg(self) -> Self {
        Self(self.block() * 4 + 3)
    }
}

impl fmt::Display for OrderId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    pub id: OrderId,
    pub contract: Contract,
    pub side: Side,
    pub kind: OrderKind,
    /// The total, filled units included.
    pub size: u32,
    pub filled: u32,
    /// A leg that waits for its entry to fill. Its price is only an estimate.
    pub held: bool,
    /// Priced for the shares as they were before a split.
    pub obsolete: bool,
    pub pending: Option<Pending>,
    /// What was pending before, and is again if the latest request comes to nothing.
    pub overtaken: Option<Pending>,
    /// When the broker's list last told something new of it.
    pub listed_at: Option<Time>,
    /// For an entry that the ledger saw being admitted.
    pub terms: Option<EntryTerms>,
    /// For an exit, why the position will have closed if it fills.
    pub reason: Option<ExitReason>,
}

impl Order {
    #[inline]
    pub fn remaining(&self) -> u32 {
        self.size.saturating_sub(self.filled)
    }

    /// What would remain once a change that was sent takes effect.
    pub(crate) fn remaining_if_changed(&self) -> u32 {
        match self.pending.map(|pending| pending.expect) {
            Some(Expect::Gone) => 0,
            Some(Expect::Amended { size, .. }) => size.saturating_sub(self.filled),
            Some(Expect::Listed) | None => self.remaining(),
        }
    }

    /// Its price once a change that was sent takes effect, which a later change must not undo.
    pub(crate) fn kind_if_changed(&self) -> OrderKind {
        match self.pending.map(|pending| pending.expect) {
            Some(Expect::Amended { kind, .. }) => kind,
            _ => self.kind,
        }
    }

    /// Whether a request about this order met with silence, and the broker's records have not
    /// yet told what became of it.
    #[inline]
    pub fn is_unknown(&self) -> bool {
        self.pending.is_some_and(|pending| !pending.accepted || pending.overtakes)
    }

    /// Whether the latest request about this order has had no reply.
    #[inline]
    pub(crate) fn is_unanswered(&self) -> bool {
        self.pending.is_some_and(|pending| !pending.accepted)
    }

    /// Whether the broker has agreed to cancel it, and the order list has yet to show that.
    #[inline]
    pub(crate) fn is_being_cancelled(&self) -> bool {
        self.remaining_if_changed() == 0 && !self.is_unanswered()
    }

    /// Whether the order may never have reached the broker.
    pub fn may_not_exist(&self) -> bool {
        self.pending.is_some_and(|pending| !pending.accepted && pending.expect == Expect::Listed)
    }

    #[inline]
    pub(crate) fn is_stop_loss(&self) -> bool {
        !self.id.is_entry() && matches!(self.kind, OrderKind::Stop(_))
    }
}

/// A request whose effect the broker's order list has yet to show.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pending {
    pub expect: Expect,
    /// When it was admitted or, once it has been missed, the latest that it can have been sent.
    pub since: Time,
    /// Whether the broker replied that it took the request.
    pub accepted: bool,
    /// Complete order lists that did not show it.
    pub misses: u8,
    /// Whether something else may yet decide the outcome: an earlier request, or an unreported fill.
    pub overtakes: bool,
}

impl Pending {
    #[inline]
    pub(crate) fn new(expect: Expect, since: Time) -> Self {
        Self { expect, since, accepted: false, misses: 0, overtakes: false }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Expect {
    Listed,
    Amended { size: u32, kind: OrderKind },
    Gone,
}

/// What the gate admitted an entry on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct EntryTerms {
    pub bracket: Bracket,
    pub time_in_force: TimeInForce,
    /// The loss of one unit at its stop, with every cost.
    pub unit_risk: Money,
    pub sent_at: Time,
    pub authority: Authority,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup: Option<StrategyName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_rules: Option<ExitRules>,
}

/// On whose say an entry was sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Authority {
    /// The account needs no approval.
    Mandate,
    Arm,
    Ticket(TicketId),
    /// Whichever lets its trade roll: the mandate, an arm or a ticket.
    Roll,
}
