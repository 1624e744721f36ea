//! An order's life from its intent to its end.

use checkrein_market::{Contract, Duration, Price, lists::remove};

use crate::{
    Answer, Authority, Ending, ExitReason, Expect, INTENT_LIFE, Intent, Listing, NewOrder, Order,
    OrderId, OrderKind, Pending, Position, Request, State, state::RATE_WINDOW,
};

/// How long a position keeps its stop after the broker rejects its exit.
pub const CLOSE_PAUSE: Duration = Duration::seconds(10);

impl State {
    #[inline]
    fn order_mut(&mut self, id: OrderId) -> Option<&mut Order> {
        self.orders.iter_mut().find(|order| order.id == id)
    }

    #[inline]
    pub(super) fn position_mut(&mut self, contract: Contract) -> Option<&mut Position> {
        self.positions.iter_mut().find(|position| position.lot.contract == contract)
    }

    /// Keeps an id from being given out again.
    #[inline]
    pub(super) fn retire_id(&mut self, id: OrderId) {
        let next = match id.block() {
            ..OrderId::FIRST_UNRECORDED_BLOCK => &mut self.next_block,
            _ => &mut self.next_unrecorded_block,
        };
        *next = (id.block() + 1).max(*next);
    }

    #[inline]
    pub(super) fn intend(&mut self, intent: &Intent) {
        match intent.request {
            Request::Place(ref new) => self.place(new, intent),
            Request::Amend { order, size, kind } => {
                self.change(order, Expect::Amended { size, kind }, intent);
            }
            Request::Cancel { order } => self.change(order, Expect::Gone, intent),
        }
    }

    #[inline]
    fn place(&mut self, new: &NewOrder, intent: &Intent) {
        self.retire_id(new.id);
        if !self.lost_targets.is_empty() {
            self.replace_target(new);
        }
        let (first, pending) = (self.orders.len(), Some(Pending::new(Expect::Listed, self.now)));
        new.for_each_listing(
            new.reference,
            #[inline(always)]
            |listing| self.orders.push(Order { pending, ..order_of(*listing) }),
        );
        self.note_intent(first, new.kind.price(), intent);
    }

    fn change(&mut self, id: OrderId, expect: Expect, intent: &Intent) {
        let mut orders = self.orders.iter_mut().enumerate();
        let Some((place, order)) = orders.find(|(_, order)| order.id == id) else { return };
        // The earlier change may yet take effect, so the order counts at the larger size.
        order.size = order.size.max(order.filled + order.remaining_if_changed());
        order.overtaken = order.pending;
        let overtakes = order.overtaken.is_some();
        order.pending = Some(Pending { overtakes, ..Pending::new(expect, self.now) });
        let price = match expect {
            Expect::Amended { kind, .. } if kind != order.kind => kind.price(),
            _ => None,
        };
        self.note_intent(place, price, intent);
    }

    /// What `intent` means for the order in `place`, which it gives a new `price`, and for its position.
    #[inline(always)]
    fn note_intent(&mut self, place: usize, price: Option<Price>, intent: &Intent) {
        let Some(order) = self.orders.get_mut(place) else { return };
        if intent.terms.is_some() {
            order.terms = intent.terms;
        }
        if order.kind == OrderKind::Market {
            order.reason = intent.closing.map(|closing| closing.reason);
        }
        let (contract, stop) = (order.contract, price.filter(|_| order.is_stop_loss()));
        if let Some(position) = self.position_mut(contract) {
            position.closing = intent.closing.or(position.closing);
            stop.into_iter().for_each(|price| position.tighten(price));
        }
        if let Some(terms) = &intent.terms {
            self.note_entry(terms.authority);
        }
    }

    #[inline(always)]
    fn note_entry(&mut self, authority: Authority) {
        let now = self.now;
        self.day.traded = true;
        while self.sent.pop_front_if(|sent| now - *sent >= RATE_WINDOW).is_some() {}
        self.sent.push_back(now);
        if let Authority::Ticket(id) = authority {
            self.tickets.retain(|ticket| ticket.id != id);
        }
    }

    #[inline]
    pub(super) fn answer(&mut self, id: OrderId, answer: &Answer) {
        let Some(&Order { pending: Some(pending), contract, .. }) = self.order(id) else { return };
        let placed = pending.expect == Expect::Listed;
        match answer {
            Answer::Unknown(_) => {}
            Answer::Accepted => {
                let answered = |order: &&mut Order| {
                    order.id == id || (placed && order.id.parent() == Some(id))
                };
                let orders = self.orders.iter_mut().filter(answered);
                orders
                    .flat_map(|order| &mut order.pending)
                    .for_each(|pending| pending.accepted = true);
            }
            Answer::Rejected(_) if placed => self.end(id, Ending::Rejected),
            Answer::Unsent(_) if placed => self.end(id, Ending::Absent),
            Answer::Rejected(_) | Answer::Unsent(_) => {
                let Some(order) = self.order_mut(id) else { return };
                order.pending = order.overtaken.take();
                // Only a refusal to move an order that is there to stay holds a close up.
                let stands = !order.may_not_exist() && !order.is_being_cancelled();
                if stands && matches!(answer, Answer::Rejected(_)) {
                    self.pause_close(contract);
                }
            }
        }
    }

    #[cold]
    fn learn_of(&mut self, listing: &Listing) {
        self.retire_id(listing.id);
        self.orders.push(Order { listed_at: Some(self.now), ..order_of(*listing) });
    }

    #[inline]
    pub(super) fn list(&mut self, listing: &Listing) {
        let listed_at = Some(self.now);
        match self.order_mut(listing.id) {
            Some(order) => {
                order.listed_at = listed_at;
                (order.kind, order.size, order.held) = (listing.kind, listing.size, listing.held);
                order.pending.take_if(|pending| pending.expect.is_met_by(listing));
            }
            None => self.learn_of(listing),
        }
        if let (OrderKind::Stop(price), false) =
            (listing.kind, listing.held || listing.id.is_entry())
            && let Some(position) = self.position_mut(listing.contract)
            && position.side() != listing.side
        {
            position.stop.get_or_insert(price);
            position.stops_rejected = 0;
        }
    }

    pub(super) fn miss(&mut self, id: OrderId) {
        let now = self.now;
        // An order that has left the list has probably filled, so nothing may be sent in its place.
        let vanished =
            Pending { accepted: true, overtakes: true, ..Pending::new(Expect::Gone, now) };
        match self.order_mut(id).map(|order| &mut order.pending) {
            Some(Some(pending)) => {
                pending.misses = pending.misses.saturating_add(1);
                pending.since = now.min(pending.since + INTENT_LIFE);
            }
            Some(unsuspected) => *unsuspected = Some(vanished),
            None => {}
        }
    }

    pub(super) fn lapse(&mut self, id: OrderId) {
        self.order_mut(id).into_iter().for_each(|order| order.pending = None);
    }

    #[inline]
    pub(super) fn end(&mut self, id: OrderId, how: Ending) {
        let found = self.orders.iter().enumerate().find(|(_, order)| order.id == id);
        let Some((place, order)) = found else { return self.retire_id(id) };
        let (contract, is_stop, is_market) =
            (order.contract, order.is_stop_loss(), order.kind == OrderKind::Market);
        // Legs that never came alive go with their entry. Live ones wait for the broker's word.
        let stillborn = order.filled == 0;
        if order.held && how != Ending::Filled {
            self.lose_leg(id);
        }
        remove(&mut self.orders, place);
        if stillborn && id.is_entry() {
            self.orders.retain(|leg| !(leg.held && leg.id.parent() == Some(id)));
        }
        if id.is_entry() || matches!(how, Ending::Filled | Ending::Absent | Ending::Resolved) {
            return;
        }
        if is_market {
            self.pause_close(contract);
        } else if let (true, Ending::Rejected, Some(position)) =
            (is_stop, how, self.position_mut(contract))
        {
            position.stops_rejected = position.stops_rejected.saturating_add(1);
        }
    }

    fn pause_close(&mut self, contract: Contract) {
        let until = self.now + CLOSE_PAUSE;
        if let Some(closing) = self.position_mut(contract).and_then(|held| held.closing.as_mut()) {
            closing.paused_until = Some(until);
        }
    }
}

impl Expect {
    /// Whether an order listed like this shows that the request took effect.
    #[inline]
    pub fn is_met_by(self, listing: &Listing) -> bool {
        match self {
            Self::Listed => true,
            Self::Amended { size, kind } => (size, kind) == (listing.size, listing.kind),
            Self::Gone => false,
        }
    }
}

#[inline]
fn order_of(listing: Listing) -> Order {
    let Listing { id, contract, side, kind, size, held } = listing;
    let reason = match kind {
        _ if id.is_entry() => None,
        OrderKind::Stop(_) => Some(ExitReason::Stop),
        OrderKind::Limit(_) => Some(ExitReason::Target),
        OrderKind::Market => Some(ExitReason::Flatten),
    };
    let (filled, obsolete, pending, overtaken, listed_at, terms) = Default::default();
    Order {
        id,
        contract,
        side,
        kind,
        size,
        held,
        reason,
        filled,
        obsolete,
        pending,
        overtaken,
        listed_at,
        terms,
    }
}
