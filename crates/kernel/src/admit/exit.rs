//! Orders that manage a position. No halt or limit blocks them; they may only reduce risk.

use checkrein_market::{Contract, Price};

use super::{Gate, require, terms::check_tick};
use crate::{
    Closing, ExitReason, Intent, Order, OrderId, OrderKind, Position, Proposal, Refusal, Request,
    Source,
    cover::{Cover, Step},
};

fn plain(request: Request) -> Intent {
    Intent { request, terms: None, closing: None }
}

impl Gate<'_> {
    pub(super) fn exit(self, position: &Position, proposal: &Proposal) -> Result<Intent, Refusal> {
        let Proposal { contract, size, kind, .. } = *proposal;
        require(proposal.bracket.is_empty(), || Refusal::ExitWithBracket)?;
        require(size > 0, || Refusal::ZeroSize)?;
        if kind == OrderKind::Market {
            return self.reduce(contract, size);
        }
        let cover = Cover::of(self, position);
        let available = cover.room_for(kind);
        require(size <= available, || Refusal::ExitTooLarge { size, available })?;
        self.check_exit_price(position, position.stop, kind)?;
        Ok(plain(cover.exit_order(size, kind)))
    }

    pub(super) fn reduce(self, contract: Contract, size: u32) -> Result<Intent, Refusal> {
        let available = Cover::of(self, self.our_position(contract)?).staying();
        require(size > 0, || Refusal::ZeroSize)?;
        let keep = available.checked_sub(size).ok_or(Refusal::ExitTooLarge { size, available })?;
        self.close(contract, keep, ExitReason::Agent)
    }

    /// Admits the next step of a close. The duties ask for the others.
    pub(super) fn close(
        self,
        contract: Contract,
        keep: u32,
        reason: ExitReason,
    ) -> Result<Intent, Refusal> {
        let position = self.our_position(contract)?;
        // Taking the stop away while no exit can fill would leave the position bare.
        let is_open =
            self.facts.market(contract).is_some_and(|market| market.is_open(self.facts.now));
        require(is_open, || Refusal::MarketClosed { contract })?;
        require(keep < position.lot.units(), || Refusal::ZeroSize)?;
        let under_way = position.closing.filter(|closing| closing.keep <= keep);
        let closing = Closing {
            paused_until: None,
            ..under_way.unwrap_or(Closing { keep, reason, paused_until: None })
        };
        match Cover::of(self, position).next_step(closing.keep) {
            // Without the order list, a stop could be taken away but never seen to be gone.
            Step::Send(Request::Cancel { .. } | Request::Amend { .. })
                if self.facts.broker.foreign_orders.is_none() =>
            {
                Err(Refusal::Unreadable { source: Source::Orders })
            }
            Step::Send(request) => Ok(Intent { request, terms: None, closing: Some(closing) }),
            Step::Wait => Err(Refusal::PositionClosing { contract }),
            Step::Unconfirmed => Err(Refusal::PositionUnconfirmed { contract }),
        }
    }

    pub(super) fn cancel(self, id: OrderId) -> Result<Intent, Refusal> {
        let order = self.state.order(id).ok_or(Refusal::NoSuchOrder { order: id })?;
        self.check_stays_covered(order, 0)?;
        // The stop is already gone, and the exit is all that stands between the position and none.
        let is_closing =
            order.kind == OrderKind::Market && self.position_reduced_by(order).is_some();
        require(!is_closing, || Refusal::PositionClosing { contract: order.contract })?;
        Ok(plain(Request::Cancel { order: id }))
    }

    pub(super) fn modify_exit(
        self,
        order: &Order,
        size: Option<u32>,
        price: Option<Price>,
    ) -> Result<Intent, Refusal> {
        let (size, kind) = self.amendment(order, size, price)?;
        let position = self
            .position_reduced_by(order)
            .ok_or(Refusal::NoPosition { contract: order.contract })?;
        let (cover, remaining) = (Cover::of(self, position), size - order.filled);
        let available = (order.remaining() + cover.room_for(kind)).min(cover.not_leaving());
        require(remaining <= available, || Refusal::ExitTooLarge { size: remaining, available })?;
        self.check_stays_covered(order, remaining)?;
        if kind != order.kind {
            self.check_exit_price(position, order.kind.price(), kind)?;
        }
        Ok(plain(Request::Amend { order: order.id, size, kind }))
    }

    /// The order's total size and kind after a change.
    pub(super) fn amendment(
        self,
        order: &Order,
        size: Option<u32>,
        price: Option<Price>,
    ) -> Result<(u32, OrderKind), Refusal> {
        let changeable = order.kind != OrderKind::Market
            && !order.held
            && !order.obsolete
            && order.pending.is_none();
        require(changeable, || Refusal::OrderNotChangeable { order: order.id })?;
        let size = size.unwrap_or(order.size);
        require(size > order.filled, || Refusal::ZeroSize)?;
        Ok((size, price.map_or(order.kind, |price| order.kind.at(price))))
    }

    fn our_position(&self, contract: Contract) -> Result<&Position, Refusal> {
        self.state.position(contract).ok_or(match self.state.owners_lot(contract) {
            Some(_) => Refusal::OwnersPosition { contract },
            None => Refusal::NoPosition { contract },
        })
    }

    fn position_reduced_by(&self, order: &Order) -> Option<&Position> {
        let position = self.state.position(order.contract);
        position.filter(|position| {
            !order.id.is_entry() && !order.obsolete && position.side() != order.side
        })
    }

    /// A stop may shrink to `remaining` only if the others cover the rest. A target is no cover.
    fn check_stays_covered(self, order: &Order, remaining: u32) -> Result<(), Refusal> {
        if !order.is_stop_loss() || remaining >= order.remaining() {
            return Ok(());
        }
        // A leg also stands for the part of its entry that has yet to fill.
        if let Some(entry) = order.id.parent().and_then(|parent| self.state.order(parent)) {
            return Err(Refusal::StopNeeded { covered: remaining, held: entry.size });
        }
        let Some(position) = self.position_reduced_by(order) else { return Ok(()) };
        let cover = Cover::of(self, position);
        let (covered, held) = (cover.firm_stops_without(order.id) + remaining, cover.not_leaving());
        require(covered >= held, || Refusal::StopNeeded { covered, held })
    }

    fn check_exit_price(
        self,
        position: &Position,
        tightest: Option<Price>,
        kind: OrderKind,
    ) -> Result<(), Refusal> {
        let market = self.facts.market(position.lot.contract);
        if let Some((market, price)) = market.zip(kind.price()) {
            check_tick(&market.instrument, price)?;
        }
        let OrderKind::Stop(to) = kind else { return Ok(()) };
        if let Some(from) = tightest {
            require(position.is_as_tight(to, from), || Refusal::StopWidened { from, to })?;
        }
        match Cover::of(self, position).has_passed(to) {
            Some(price) => Err(Refusal::StopMisplaced { stop: to, price }),
            None => Ok(()),
        }
    }
}
