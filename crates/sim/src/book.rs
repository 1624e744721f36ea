//! A simulated broker's own record of orders and positions.

use std::borrow::Borrow;

use checkrein_kernel::{
    Change, Ending, Fill, Level, Listing, Lot, Market, NewOrder, OrderId, OrderKind, Request,
    TimeInForce,
};
use checkrein_market::{
    Calendar, Contract, Instrument, Kind, Money, Price, Side, Time, lists::remove,
};
use serde::{Deserialize, Serialize};

use crate::Listener;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Book {
    /// Oldest first.
    pub orders: Vec<Resting>,
    pub lots: Vec<Lot>,
    /// Profit less fees.
    pub realised: Money,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resting {
    pub listing: Listing,
    /// Only bars that open at or after this can fill it, so it never trades at an old price.
    pub since: Time,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<Time>,
    /// For a leg, where it goes once its entry fills.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<Level>,
}

/// The only way in which a [`Book`] changes, so that a list of them rebuilds it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Update {
    Rested(Resting),
    /// A fill ends its order.
    Filled(Fill),
    Ended {
        order: OrderId,
        how: Ending,
    },
}

impl From<Update> for Change {
    fn from(update: Update) -> Self {
        match update {
            Update::Rested(resting) => Self::Listed(resting.listing),
            Update::Filled(fill) => Self::Filled(fill),
            Update::Ended { order, how } => Self::Ended { order, how },
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("order {0} is already working")]
    Duplicate(OrderId),
    #[error("order {0} is not working")]
    NotWorking(OrderId),
    #[error("the market is closed")]
    MarketClosed,
}

impl Book {
    pub fn apply(&mut self, update: &Update) {
        self.update(*update, &mut |_| ());
    }

    pub fn update(&mut self, update: Update, emit: &mut impl Listener) {
        match update {
            Update::Rested(resting) => {
                match self.orders.iter_mut().find(|order| order.listing.id == resting.listing.id) {
                    Some(order) => *order = resting,
                    None => self.orders.push(resting),
                }
                emit.rested(&resting);
            }
            Update::Filled(fill) => self.execute(&fill, emit),
            Update::Ended { order, how } => self.withdraw(order, how, emit),
        }
    }

    #[inline(never)]
    pub(crate) fn execute(&mut self, fill: &Fill, emit: &mut impl Listener) {
        let lot = match self.lots.iter_mut().find(|lot| lot.contract == fill.contract) {
            Some(lot) => lot,
            None => self.lots.push_mut(Lot::empty(fill.contract, fill.point_value)),
        };
        self.realised += lot.trade(fill.units(), fill.price) - fill.fee;
        if lot.size == 0 {
            self.lots.retain(|lot| lot.size != 0);
        }
        fill.order.into_iter().for_each(|id| self.remove(id));
        emit.filled(fill);
    }

    #[inline]
    pub(crate) fn withdraw(&mut self, order: OrderId, how: Ending, emit: &mut impl Listener) {
        self.remove(order);
        emit.ended(order, how);
    }

    #[inline]
    fn remove(&mut self, id: OrderId) {
        if let Some(place) = self.orders.iter().position(|order| order.listing.id == id) {
            remove(&mut self.orders, place);
        }
    }

    /// Negative when short.
    #[inline]
    pub fn held(&self, contract: Contract) -> i64 {
        self.lots.iter().find(|lot| lot.contract == contract).map_or(0, |lot| lot.size)
    }

    #[inline]
    pub fn order(&self, id: OrderId) -> Option<&Resting> {
        self.orders.iter().find(|order| order.listing.id == id)
    }

    /// The contract of the stop or target that `request` would cancel. If a bar of it is under way,
    /// its open must be traded first, or a gap that has already reached the order would be lost.
    pub fn cancels_exit(&self, request: &Request) -> Option<Contract> {
        let Request::Cancel { order } = *request else { return None };
        self.order(order).filter(|_| !order.is_entry()).map(|exit| exit.listing.contract)
    }

    /// Takes an order at `now`, telling `emit` of each change. It fills no sooner than the next bar.
    #[inline]
    pub fn place(
        &mut self,
        new: &NewOrder,
        market: &Market,
        now: Time,
        emit: &mut impl Listener,
    ) -> Result<(), Rejection> {
        // An entry's id stays taken while its legs work, so no two orders here share one.
        let is_taken = |id: OrderId| id == new.id || id.parent() == Some(new.id);
        if self.orders.iter().any(|order| is_taken(order.listing.id)) {
            return Err(Rejection::Duplicate(new.id));
        }
        if new.kind == OrderKind::Market && !market.is_open(now) {
            return Err(Rejection::MarketClosed);
        }
        let lapses = new.time_in_force == TimeInForce::Day
            && market.instrument.calendar != Calendar::AlwaysOpen;
        let session_close = market.session.map(|session| session.close).filter(|_| lapses);
        new.for_each_listing(
            new.reference,
            #[inline(always)]
            |&listing| {
                let (expires, level) = match listing.kind {
                    _ if !listing.held => (session_close, None),
                    OrderKind::Stop(_) => (None, new.bracket.stop),
                    _ => (None, new.bracket.target),
                };
                emit.rested(self.orders.push_mut(Resting { listing, since: now, expires, level }));
            },
        );
        Ok(())
    }

    /// Takes any request. `market` is asked only about a new order's contract.
    #[inline]
    pub fn take<M: Borrow<Market>>(
        &mut self,
        request: &Request,
        market: impl FnOnce(Contract) -> M,
        now: Time,
        emit: &mut impl Listener,
    ) -> Result<(), Rejection> {
        let working = |id| self.order(id).copied().ok_or(Rejection::NotWorking(id));
        match *request {
            Request::Place(ref new) => {
                return self.place(new, market(new.contract).borrow(), now, emit);
            }
            Request::Amend { order, size, kind } => {
                let old = working(order)?;
                let listing = Listing { size, kind, ..old.listing };
                // A stop that is moved, or an order that is only resized, stays live in its bar.
                let is_stop_loss = !order.is_entry() && matches!(kind, OrderKind::Stop(_));
                let since = if is_stop_loss || kind == old.listing.kind { old.since } else { now };
                self.update(Update::Rested(Resting { listing, since, ..old }), emit);
                for leg in self.legs(order).into_iter().flatten() {
                    self.update(
                        Update::Rested(Resting { listing: Listing { size, ..leg.listing }, ..leg }),
                        emit,
                    );
                }
            }
            Request::Cancel { order } => {
                self.end(working(order)?.listing.id, Ending::Cancelled, emit)
            }
        }
        Ok(())
    }

    /// Ends the day orders in `contract` whose session has closed by `now`.
    #[inline]
    pub fn expire(&mut self, contract: Contract, now: Time, emit: &mut impl Listener) {
        let is_due = |order: &&Resting| {
            order.expires.is_some_and(|at| at <= now) && order.listing.contract == contract
        };
        while let Some(order) = self.orders.iter().find(is_due) {
            self.end(order.listing.id, Ending::Expired, emit);
        }
    }

    /// The prices have moved to the next month, and would book the roll's gap as a gain or a loss.
    /// So the orders in `contract` end, and what is held is closed at its `last` price.
    pub fn settle(
        &mut self,
        contract: Contract,
        instrument: &Instrument,
        at: Time,
        last: impl FnOnce() -> Option<Price>,
        emit: &mut impl Listener,
    ) {
        while let Some(order) = self.orders.iter().find(|order| order.listing.contract == contract)
        {
            self.end(order.listing.id, Ending::Expired, emit);
        }
        let Some(lot) = self.lots.iter().find(|lot| lot.contract == contract) else { return };
        let (price, point_value) = (last().unwrap_or(lot.mark), lot.point_value);
        let (side, size) = (if lot.size > 0 { Side::Sell } else { Side::Buy }, lot.units());
        let fee = instrument.fee_per_side * size.into();
        let fill = Fill { at, order: None, contract, point_value, side, size, price, fee };
        self.execute(&fill, emit);
    }

    /// What is left of `balance` after paying for all that is held but futures.
    #[inline]
    pub fn buying_power(&self, balance: Money, kind: impl Fn(Contract) -> Kind) -> Money {
        let paid_for = self.lots.iter().filter(|lot| kind(lot.contract) != Kind::Future);
        balance - paid_for.map(|lot| lot.cost.abs()).sum()
    }

    /// Ends an order, and the legs that wait for it.
    #[inline]
    pub fn end(&mut self, order: OrderId, how: Ending, emit: &mut impl Listener) {
        self.withdraw(order, how, emit);
        for leg in self.legs(order).into_iter().flatten() {
            self.withdraw(leg.listing.id, Ending::Cancelled, emit);
        }
    }

    /// The stop and the target that wait for `entry`.
    #[inline]
    fn legs(&self, entry: OrderId) -> [Option<Resting>; 2] {
        let waiting =
            |id| self.order(id).filter(|leg| entry.is_entry() && leg.listing.held).copied();
        [waiting(entry.stop_leg()), waiting(entry.target_leg())]
    }
}
