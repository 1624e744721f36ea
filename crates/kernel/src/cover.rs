//! Keeps a position's exits in step with its size.
//!
//! 1. Stops cover what is staying. Neither they nor the targets ever exceed it.
//! 2. A close takes targets away first and stops last, then sends the market order. So the position
//!    is bare for as short a time as can be, and no leg is left to open a new one.
//! 3. Each step waits until the broker's records show the one before.

use checkrein_market::{Duration, Price};

use crate::{
    Bracket, NewOrder, Order, OrderId, OrderKind, OwnersLot, Position, Request, State, TimeInForce,
    admit::Gate, hours,
};

/// How long a broker may take to bring a bracket's legs to life after the entry has filled.
pub(crate) const LEG_GRACE: Duration = Duration::seconds(5);

/// The orders that would reduce `position`. Legs whose entry is still working are not yet among them.
#[inline]
pub(crate) fn exits<'a>(
    state: &'a State,
    position: &'a Position,
) -> impl Iterator<Item = &'a Order> + Clone {
    let waits =
        |order: &Order| order.held && order.id.parent().is_some_and(|id| state.order(id).is_some());
    state.orders.iter().filter(move |order| {
        order.contract == position.lot.contract
            && order.side != position.side()
            && !(order.id.is_entry() || order.obsolete || waits(order))
    })
}

pub(crate) enum Step {
    Send(Request),
    /// Something that was sent has yet to take effect.
    Wait,
    /// The broker's position list does not show the units to be sold.
    Unconfirmed,
}

#[derive(Clone, Copy)]
pub(crate) struct Cover<'a> {
    gate: Gate<'a>,
    position: &'a Position,
}

impl<'a> Cover<'a> {
    #[inline]
    pub(crate) fn of(gate: Gate<'a>, position: &'a Position) -> Self {
        Self { gate, position }
    }

    /// The exits of the same kind as `kind`, whatever their price.
    #[inline]
    pub(crate) fn like(self, kind: OrderKind) -> impl Iterator<Item = &'a Order> + Clone {
        exits(self.gate.state, self.position)
            .filter(move |order| order.kind.at(Price::ZERO) == kind.at(Price::ZERO))
    }

    #[inline]
    pub(crate) fn stops(self) -> impl Iterator<Item = &'a Order> + Clone {
        self.like(OrderKind::Stop(Price::ZERO))
    }

    /// Units in market exits, an exit of unknown outcome included.
    #[inline]
    fn leaving(self) -> u32 {
        self.like(OrderKind::Market).map(Order::remaining).sum()
    }

    #[inline]
    pub(crate) fn not_leaving(self) -> u32 {
        self.position.lot.units().saturating_sub(self.leaving())
    }

    /// What will be held once every close that has begun is done.
    pub(crate) fn staying(self) -> u32 {
        self.not_leaving().min(self.position.closing.map_or(u32::MAX, |closing| closing.keep))
    }

    /// What a new exit may take: our units, but no more than the broker shows beside the holdings.
    /// An unreadable position list leaves our own count, since getting flat must not depend on it.
    fn confirmed(self) -> u32 {
        let contract = self.position.lot.contract;
        let Some(net) = self.gate.facts.broker.size(contract) else { return self.not_leaving() };
        // An accident may have eaten into the owner's lot, which then hides it in the net quantity.
        let hides = |owners: &&OwnersLot| owners.lot.size * self.position.lot.size < 0;
        let holding =
            self.gate.state.owners_lot(contract).filter(|owners| owners.long_term || hides(owners));
        let shown =
            (net - holding.map_or(0, |owners| owners.lot.size)) * self.position.side().sign();
        (shown.clamp(0, self.position.lot.units().into()) as u32).saturating_sub(self.leaving())
    }

    /// The most that resting exits like `kind` could fill. A leg that is slow to wake stops counting.
    #[inline]
    pub(crate) fn resting(self, kind: OrderKind) -> u32 {
        let in_grace = self.gate.facts.now - self.position.last_added < LEG_GRACE;
        let orders = self.like(kind).filter(|order| !order.held || in_grace);
        orders.map(|order| order.remaining().max(order.remaining_if_changed())).sum()
    }

    /// How many more units an exit like `kind` may be placed for.
    pub(crate) fn room_for(self, kind: OrderKind) -> u32 {
        self.confirmed().saturating_sub(self.resting(kind))
    }

    /// The units covered by stops that are sure to be there, leaving one order out.
    pub(crate) fn firm_stops_without(self, id: OrderId) -> u32 {
        let firm =
            self.stops().filter(|order| order.id != id && !order.held && !order.is_unknown());
        firm.map(|order| order.remaining().min(order.remaining_if_changed())).sum()
    }

    /// The live price, if it has reached or passed a stop at `stop`.
    pub(crate) fn has_passed(self, stop: Price) -> Option<Price> {
        let Gate { facts, mandate, .. } = self.gate;
        let market = facts.market(self.position.lot.contract)?;
        hours::check_quote(mandate, market, facts.now).ok()?;
        let price = market.quote?.for_side(self.position.side().opposite());
        (market.is_open(facts.now) && self.position.is_as_tight(stop, price)).then_some(price)
    }

    pub(crate) fn exit_order(self, size: u32, kind: OrderKind) -> Request {
        let lot = &self.position.lot;
        Request::Place(NewOrder {
            id: self.gate.next_exit_id(),
            contract: lot.contract,
            side: self.position.side().opposite(),
            size,
            kind,
            bracket: Bracket::default(),
            time_in_force: if kind == OrderKind::Market {
                TimeInForce::Day
            } else {
                TimeInForce::Gtc
            },
            reference: kind.price().unwrap_or(lot.mark),
        })
    }

    /// The next thing to do so that only `keep` units remain.
    pub(crate) fn next_step(self, keep: u32) -> Step {
        let shed = self.not_leaving().saturating_sub(keep).min(self.confirmed());
        if shed == 0 {
            return if self.not_leaving() > keep { Step::Unconfirmed } else { Step::Wait };
        }
        // An order that may never have arrived cannot be waited for. If it did, it is cancelled later.
        let entries =
            self.gate.state.entries().filter(|order| order.contract == self.position.lot.contract);
        let entry = entries
            .filter(|order| keep == 0 && !order.may_not_exist())
            .find(|order| order.remaining_if_changed() > 0);
        if let Some(entry) = entry.filter(|entry| entry.kind != OrderKind::Market) {
            return Step::Send(Request::Cancel { order: entry.id });
        }
        let staying = self.not_leaving() - shed;
        let legs = [OrderKind::Limit(Price::ZERO), OrderKind::Stop(Price::ZERO)];
        let trim = legs.into_iter().find_map(|kind| self.trim(kind, staying));
        trim.unwrap_or_else(|| Step::Send(self.exit_order(shed, OrderKind::Market)))
    }

    /// The next step in bringing the exits like `kind` down to `allowed`, unless they are there.
    #[inline]
    pub(crate) fn trim(self, kind: OrderKind, allowed: u32) -> Option<Step> {
        let orders = self.like(kind).filter(|order| !order.may_not_exist());
        let most = |order: &Order| order.remaining().max(order.remaining_if_changed());
        if orders.clone().map(most).sum::<u32>() <= allowed {
            return None;
        }
        // A change that met with silence is sent again; that does no harm, and waiting could.
        let expected = |order: &Order| {
            if order.is_unanswered() { most(order) } else { order.remaining_if_changed() }
        };
        let excess = orders.clone().map(expected).sum::<u32>().saturating_sub(allowed);
        // A leg that is not yet alive goes first, and then the newest.
        let order = orders
            .filter(|order| excess > 0 && expected(order) > 0)
            .max_by_key(|order| (order.held, order.id));
        Some(match order {
            None => Step::Wait,
            Some(order) if order.held || excess >= expected(order) => {
                Step::Send(Request::Cancel { order: order.id })
            }
            Some(order) => {
                let size = order.filled + expected(order) - excess;
                Step::Send(Request::Amend { order: order.id, size, kind: order.kind_if_changed() })
            }
        })
    }
}
