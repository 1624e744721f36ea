//! All that one account remembers. It changes only through [`apply`](crate::apply), of which
//! [`Applying`](crate::Applying) is another form.

use std::collections::VecDeque;

use checkrein_market::{Contract, Duration, Money, Session, Symbol, Time};
use serde::{Deserialize, Serialize};

use crate::{
    Attempt, Lot, OptionTrade, Order, OrderId, OwnersLot, Position, Proposal, Ticket, TicketId,
    Trip, target::LostTarget,
};

pub(crate) const RATE_WINDOW: Duration = Duration::minutes(1);
pub(crate) const NOTIONAL_WINDOW: Duration = Duration::hours(24);

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    /// The time of the latest event. It never runs backward.
    pub now: Time,
    pub day: Day,
    pub orders: Vec<Order>,
    pub positions: Vec<Position>,
    pub owners: Vec<OwnersLot>,
    /// One for each option that is held or ordered with exits on its underlying.
    pub options: Vec<OptionTrade>,
    pub tickets: Vec<Ticket>,
    pub armed_until: Option<Time>,
    pub attempt: Option<Attempt>,
    /// Trades lost since the last win, across days.
    pub loss_streak: u32,
    pub last_loss: Time,
    /// Profit less fees since the ledger began, long-term holdings aside.
    pub realised: Money,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) lost_targets: Vec<LostTarget>,
    pub(crate) next_block: u64,
    pub(crate) next_unrecorded_block: u64,
    pub(crate) tickets_made: u32,
    /// When entries were sent or raised, within [`RATE_WINDOW`].
    pub(crate) sent: VecDeque<Time>,
    /// The notional of fills that added exposure, within [`NOTIONAL_WINDOW`].
    pub(crate) opened: VecDeque<(Time, Money)>,
}

/// What starts afresh each trading day.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Day {
    /// `None` before the first event.
    pub span: Option<Session>,
    /// Profit less fees from today's fills.
    pub realised: Money,
    /// Open profit brought in from earlier days, which is not today's.
    pub carried: Money,
    /// Entries that have filled, wholly or in part.
    pub entries: u32,
    pub losses: u32,
    pub unreviewed: u32,
    /// Whether anything was sent or filled.
    pub traded: bool,
    pub tripped: Option<Trip>,
    /// The latest journal plan for each symbol.
    pub plans: Vec<(Symbol, Time)>,
}

impl Day {
    /// Whether it counts as a traded day of a prop attempt.
    pub(crate) fn has_filled(&self) -> bool {
        self.entries > 0 || self.realised != Money::ZERO
    }

    /// After fees, when the open positions stand at `open`.
    #[inline]
    pub(crate) fn pnl(&self, open: Money) -> Money {
        self.realised + open - self.carried
    }

    #[inline]
    pub fn is_over(&self, now: Time) -> bool {
        self.span.is_none_or(|span| now >= span.close)
    }
}

impl State {
    #[inline]
    pub fn order(&self, id: OrderId) -> Option<&Order> {
        self.orders.iter().find(|order| order.id == id)
    }

    #[inline]
    pub fn position(&self, contract: Contract) -> Option<&Position> {
        self.positions.iter().find(|position| position.lot.contract == contract)
    }

    #[inline]
    pub fn owners_lot(&self, contract: Contract) -> Option<&OwnersLot> {
        self.owners.iter().find(|owners| owners.lot.contract == contract)
    }

    /// Whether an exit that overshot has left a position in `contract`.
    pub fn has_accident(&self, contract: Contract) -> bool {
        self.position(contract).is_some_and(Position::is_accidental)
    }

    /// Whether `proposal` opposes a position of ours, which is all that makes an order an exit.
    pub fn is_exit(&self, proposal: &Proposal) -> bool {
        self.position(proposal.contract).is_some_and(|position| position.side() != proposal.side)
    }

    pub fn ticket(&self, id: TicketId) -> Option<&Ticket> {
        self.tickets.iter().find(|ticket| ticket.id == id)
    }

    #[inline]
    pub fn entries(&self) -> impl Iterator<Item = &Order> {
        self.orders.iter().filter(|order| order.id.is_entry())
    }

    /// Every lot, ours and the owner's, long-term holdings included.
    #[inline]
    pub fn lots(&self) -> impl Iterator<Item = &Lot> {
        let owners = self.owners.iter().map(|owners| &owners.lot);
        self.positions.iter().map(|position| &position.lot).chain(owners)
    }

    #[inline]
    pub(crate) fn holds_nothing(&self) -> bool {
        self.positions.is_empty() && self.owners.is_empty()
    }

    /// The lots whose gains and losses count toward limits.
    #[inline]
    pub fn trading_lots(&self) -> impl Iterator<Item = &Lot> {
        let manual = self.owners.iter().filter(|owners| !owners.long_term);
        self.positions.iter().map(|position| &position.lot).chain(manual.map(|owners| &owners.lot))
    }

    /// What the broker should say is held.
    #[inline]
    pub fn net_size(&self, contract: Contract) -> i64 {
        let ours = self.position(contract).map_or(0, |position| position.lot.size);
        ours + self.owners_lot(contract).map_or(0, |owners| owners.lot.size)
    }

    /// Every contract that is held, ordered, ticketed or followed by an option, with repeats.
    pub fn contracts(&self) -> impl Iterator<Item = Contract> {
        let ordered = self.orders.iter().map(|order| order.contract);
        let ticketed = self.tickets.iter().map(|ticket| ticket.proposal.contract);
        let followed = self.options.iter().flat_map(|option| {
            let rolled = option.rolling.iter().map(|rolling| rolling.roll.to);
            rolled.chain([option.underlying.into()])
        });
        self.lots().map(|lot| lot.contract).chain(ordered).chain(ticketed).chain(followed)
    }

    /// Whether a price move could change anything.
    #[inline]
    pub fn has_exposure(&self) -> bool {
        !self.orders.is_empty() || self.trading_lots().next().is_some() || !self.options.is_empty()
    }

    /// Whether `id` has been given out or heard of.
    pub fn has_issued(&self, id: OrderId) -> bool {
        match id.block() {
            block @ ..OrderId::FIRST_UNRECORDED_BLOCK => block < self.next_block,
            block => block < self.next_unrecorded_block,
        }
    }

    pub fn is_armed(&self, now: Time) -> bool {
        self.armed_until.is_some_and(|until| now < until)
    }
}
