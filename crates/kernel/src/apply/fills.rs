//! Turns fills into positions, profit and closed trades. Nothing else moves money.

use checkrein_market::{Contract, Money, Price, Side, Time, lists::remove};

use crate::{
    Authority, Closing, EntryTerms, ExitReason, Fill, Lot, OrderId, OwnersLot, Position, State,
    Trade, state::NOTIONAL_WINDOW,
};

impl State {
    #[inline]
    pub(super) fn fill(&mut self, fill: &Fill) -> Option<Trade> {
        match fill.order {
            Some(order) if self.owners.is_empty() => self.fill_ours(order, fill),
            _ => self.fill_beside_owners(fill),
        }
    }

    #[cold]
    fn fill_beside_owners(&mut self, fill: &Fill) -> Option<Trade> {
        let closed = match fill.order {
            Some(order) => self.fill_ours(order, fill),
            None => self.fill_owners(fill),
        };
        let netted = self.net_off(fill);
        closed.or(netted)
    }

    #[inline]
    fn fill_ours(&mut self, id: OrderId, fill: &Fill) -> Option<Trade> {
        self.retire_id(id);
        self.day.traded = true;
        self.realise(-fill.fee);
        let place = self.orders.iter().position(|order| order.id == id);
        let (mut reason, mut first, mut rolls, mut done) = (None, true, false, None);
        if let Some(order) = place.and_then(|place| self.orders.get_mut(place)) {
            (reason, first) = (order.reason, order.filled == 0);
            rolls = order.terms.as_ref().is_some_and(|terms| terms.authority == Authority::Roll);
            order.filled = order.filled.saturating_add(fill.size);
            done = place.filter(|_| order.remaining().max(order.remaining_if_changed()) == 0);
        }
        let closed = if rolls && self.buy_for_roll(fill).is_some() {
            self.note_opened(fill);
            None
        } else {
            self.day.entries += u32::from(id.is_entry() && first);
            let mut rest = *fill;
            let closed = self.reduce(&mut rest, reason.unwrap_or(ExitReason::Flatten));
            if rest.size > 0 {
                self.open(id, &rest, place);
            }
            closed
        };
        // Last, since its terms were needed until now.
        if let Some(place) = done {
            remove(&mut self.orders, place);
        }
        closed
    }

    /// Adds what is left of a fill of the order `id`, which is in `place` if it is known.
    #[inline]
    fn open(&mut self, id: OrderId, fill: &Fill, place: Option<usize>) {
        self.note_opened(fill);
        let terms = place.and_then(|place| self.orders.get(place)?.terms.as_ref());
        let position = add(&mut self.positions, fill, terms);
        if !id.is_entry() {
            let reason = ExitReason::Repair;
            position.closing = Some(Closing { keep: 0, reason, paused_until: None });
        } else if position.stop.is_none() {
            // If the ledger has lost an entry's terms, its leg still tells where the stop belongs.
            let leg = self.orders.iter().find(|order| order.id == id.stop_leg());
            position.stop = leg.and_then(|leg| leg.kind.price());
        }
    }

    /// A trade by hand first undoes an accident, then works off the owner's own trading lot, and
    /// then Checkrein's position. A long-term holding comes last, so that Checkrein never goes on
    /// to sell part of one.
    fn fill_owners(&mut self, fill: &Fill) -> Option<Trade> {
        let mut rest = *fill;
        if self.owners_lot(fill.contract).is_some_and(|owners| owners.long_term) {
            let closed = self.reduce(&mut rest, ExitReason::Outside);
            self.trade_owners_lot(&rest);
            return closed;
        }
        self.day.traded = true;
        self.realise(-fill.fee);
        let lots = self.lots().filter(|lot| lot.contract == fill.contract);
        let closes: u64 = lots.map(|lot| lot.closed_by(fill.units()).unsigned_abs()).sum();
        let size = fill.size.saturating_sub(closes.try_into().unwrap_or(u32::MAX));
        self.note_opened(&Fill { size, ..*fill });
        let undoes = self.has_accident(fill.contract);
        let closed = if undoes { self.reduce(&mut rest, ExitReason::Outside) } else { None };
        self.trade_owners_lot(&rest);
        closed
    }

    fn trade_owners_lot(&mut self, fill: &Fill) {
        if self.owners_lot(fill.contract).is_none() {
            let lot = Lot::empty(fill.contract, fill.point_value);
            self.owners.push(OwnersLot { lot, long_term: false });
        }
        let mut profit = Money::ZERO;
        for owners in self.owners.iter_mut().filter(|owners| owners.lot.contract == fill.contract) {
            let realised = owners.lot.trade(fill.units(), fill.price);
            profit = if owners.long_term { Money::ZERO } else { realised };
        }
        self.realise(profit);
        self.owners.retain(|owners| owners.long_term || owners.lot.size != 0);
    }

    /// A broker holds one net quantity, so opposite lots of ours and the owner's cancel out.
    fn net_off(&mut self, fill: &Fill) -> Option<Trade> {
        let owners = self.owners_lot(fill.contract)?;
        let position = self.position(fill.contract)?;
        // What was sold by accident out of the owner's lot is bought back instead.
        if position.is_accidental() {
            return None;
        }
        let size = position.lot.closed_by(owners.lot.size).unsigned_abs().try_into().ok()?;
        let transfer = Fill { side: position.side(), size, fee: Money::ZERO, ..*fill };
        self.trade_owners_lot(&transfer);
        self.reduce(&mut Fill { side: transfer.side.opposite(), ..transfer }, ExitReason::Outside)
    }

    /// Sets `fill` against our position, and leaves the rest in it. Returns the trade if it closed.
    #[inline(always)]
    fn reduce(&mut self, fill: &mut Fill, reason: ExitReason) -> Option<Trade> {
        let mut positions = self.positions.iter_mut().enumerate();
        let (place, position) = positions.find(|(_, held)| held.lot.contract == fill.contract)?;
        let closed = position.lot.closed_by(fill.units());
        if closed == 0 {
            return None;
        }
        let sold = closed.unsigned_abs() as u32;
        let fee = fill.fee.share(sold.into(), fill.size.into());
        let profit = position.lot.trade(-closed, fill.price);
        let moved = if reason == ExitReason::Stop { position.moved_stop() } else { None };
        let (reason, trade) = (moved.unwrap_or(reason), &mut position.trade);
        trade.exit_value += fill.point_value.value(fill.price, sold.into());
        trade.gross += profit;
        trade.fees += fee;
        trade.exit = Some((fill.at, reason));
        let (units, net) = (position.lot.units(), trade.net());
        position.closing.take_if(|closing| units <= closing.keep);
        self.realise(profit);
        (fill.size, fill.fee) = (fill.size - sold, fill.fee - fee);
        let rolls = reason == ExitReason::Roll && {
            let finished = self.positions.get(place).filter(|_| units == 0).map(|held| held.trade);
            self.sell_for_roll(fill, sold, finished)
        };
        if units > 0 {
            return None;
        }
        if !rolls {
            self.score(net, fill.at);
        }
        let finished = self.positions.get(place).filter(|_| !rolls).map(|held| held.trade);
        remove(&mut self.positions, place);
        finished
    }

    pub(super) fn adopt(&mut self, contract: Contract, stop: Option<Price>) {
        let Some(OwnersLot { lot, long_term: false }) = self.owners_lot(contract).copied() else {
            return;
        };
        let Some(side) = Side::of(lot.size).filter(|_| !self.has_accident(contract)) else {
            return;
        };
        self.owners.retain(|owners| owners.lot.contract != contract);
        let (price, point_value) = (lot.average_price(), lot.point_value);
        let (at, size, fee) = (self.now, lot.units(), Money::ZERO);
        let fill = Fill { at, order: None, contract, point_value, side, size, price, fee };
        let position = add(&mut self.positions, &fill, None);
        // The average price is rounded, and the cost must not be.
        position.lot.cost += lot.cost - point_value.value(price, lot.size);
        position.lot.mark = lot.mark;
        stop.into_iter().for_each(|stop| position.plan_stop(stop, price, size.into()));
    }

    #[inline]
    fn realise(&mut self, amount: Money) {
        self.realised += amount;
        self.day.realised += amount;
        if let Some(attempt) = &mut self.attempt {
            attempt.balance += amount;
        }
    }

    #[inline]
    pub(super) fn score(&mut self, net: Money, closed_at: Time) {
        self.day.unreviewed += 1;
        if net < Money::ZERO {
            self.day.losses += 1;
            self.loss_streak += 1;
            self.last_loss = closed_at;
        } else if net > Money::ZERO {
            self.loss_streak = 0;
        }
    }

    #[inline(always)]
    fn note_opened(&mut self, fill: &Fill) {
        while self.opened.pop_front_if(|(at, _)| fill.at - *at >= NOTIONAL_WINDOW).is_some() {}
        let notional = fill.point_value.value(fill.price, fill.size.into()).abs();
        self.opened.push_back((fill.at, notional));
    }
}

#[inline(always)]
fn add<'p>(
    positions: &'p mut Vec<Position>,
    fill: &Fill,
    terms: Option<&EntryTerms>,
) -> &'p mut Position {
    let position = match positions.iter().position(|held| held.lot.contract == fill.contract) {
        #[expect(clippy::indexing_slicing, reason = "it was just found there")]
        Some(place) => &mut positions[place],
        None => positions.push_mut(Position::opened_by(fill, terms)),
    };
    let units = i64::from(fill.size);
    let value = fill.point_value.value(fill.price, units);
    position.lot.trade(fill.units(), fill.price);
    position.last_added = fill.at;
    position.trade.size = position.trade.size.saturating_add(fill.size);
    position.trade.entry_value += value;
    position.trade.fees += fill.fee;
    if let Some(stop) = terms.and_then(|terms| terms.bracket.stop_from(fill.price, fill.side)) {
        position.plan_stop(stop, fill.price, units);
    } else if terms.is_some_and(|terms| terms.bracket.on_underlying().is_some()) {
        position.trade.planned_risk += value;
    }
    position
}

impl Position {
    /// Empty, until the fill is added.
    #[inline]
    pub(super) fn opened_by(fill: &Fill, terms: Option<&EntryTerms>) -> Self {
        let trade = Trade {
            contract: fill.contract,
            point_value: fill.point_value,
            side: fill.side,
            order: fill.order,
            setup: terms.and_then(|terms| terms.setup),
            opened_at: fill.at,
            size: 0,
            entry_value: Money::ZERO,
            exit_value: Money::ZERO,
            roll_credits: Money::ZERO,
            planned_risk: Money::ZERO,
            gross: Money::ZERO,
            fees: Money::ZERO,
            exit: None,
        };
        Self {
            lot: Lot::empty(fill.contract, fill.point_value),
            trade,
            stop: None,
            stop_distance: None,
            exit_rules: terms.and_then(|terms| terms.exit_rules),
            closing: None,
            last_added: fill.at,
            stops_rejected: 0,
        }
    }

    #[inline]
    fn plan_stop(&mut self, stop: Price, entry: Price, units: i64) {
        let distance = ((entry - stop) * self.side().sign()).max(Price::ZERO);
        self.stop_distance.get_or_insert(distance);
        self.trade.planned_risk += self.lot.point_value.value(distance, units);
        self.tighten(stop);
    }

    /// The exit rule that has brought the stop up to the entry or beyond, if one has.
    #[inline]
    fn moved_stop(&self) -> Option<ExitReason> {
        let rule = self.exit_rules?.moved_stop()?;
        self.is_as_tight(self.stop?, self.trade.entry_price()).then_some(rule)
    }
}
