//! Looks after a position: closes it when it must go, and otherwise keeps its stop in place.

use checkrein_market::{Price, Time};

use crate::{
    Action, ExitReason, Market, Order, OrderKind, Position, Proposal, Request,
    admit::Gate,
    cover::{Cover, LEG_GRACE, Step},
    hours, risk,
};

/// A position whose stop the broker has rejected this often is closed instead.
const STOP_ATTEMPTS: u8 = 3;

impl Gate<'_> {
    #[inline]
    pub(super) fn manage(self, position: &Position, act: &mut impl FnMut(Action)) {
        let (contract, cover) = (position.lot.contract, Cover::of(self, position));
        let market = self.facts.market(contract).filter(|market| market.is_open(self.facts.now));
        let is_paused = position
            .closing
            .and_then(|closing| closing.paused_until)
            .is_some_and(|until| self.facts.now < until);
        if let Some(market) = market.filter(|_| !is_paused) {
            let demanded = self.must_close(position, market).map(|reason| (0, reason));
            if let Some((keep, reason)) =
                demanded.or(position.closing.map(|closing| (closing.keep, closing.reason)))
            {
                match cover.next_step(keep) {
                    Step::Send(_) => return act(Action::Close { contract, keep, reason }),
                    Step::Wait if cover.not_leaving() > keep => return,
                    Step::Wait | Step::Unconfirmed => {}
                }
            }
        }
        self.fit_exits(position, act);
        if let Some(stop) = market.and_then(|market| wanted_stop(position, market)) {
            let behind = |order: &&Order| {
                order.kind.price().is_some_and(|price| !position.is_as_tight(price, stop))
            };
            for order in
                cover.stops().filter(behind).filter(|order| order.pending.is_none() && !order.held)
            {
                act(Action::Modify { order: order.id, size: None, price: Some(stop) });
            }
        }
    }

    #[inline]
    pub(super) fn must_close(self, position: &Position, market: &Market) -> Option<ExitReason> {
        let by_rules = position.exit_rules.zip(market.progress).and_then(|(rules, progress)| {
            // The bar that raised the stop may already have traded through it.
            let passed = |stop| {
                position.is_as_tight(stop, progress.last_worst)
                    || Cover::of(self, position).has_passed(stop).is_some()
            };
            let raised = wanted_stop(position, market).filter(|&stop| Some(stop) != position.stop);
            let timed_out = rules.max_bars.is_some_and(|bars| progress.bars >= bars);
            rules
                .moved_stop()
                .filter(|_| raised.is_some_and(passed))
                .or(timed_out.then_some(ExitReason::MaxBars))
        });
        by_rules
            .or_else(|| self.underlying_exit(market.contract))
            .or_else(|| self.must_be_flat(market, position.trade.opened_at))
            .or_else(|| end_of_day(position, market, self.facts.now))
            .or_else(|| self.unprotectable(position, market))
    }

    /// A position that lacks a stop and cannot be given one.
    #[inline]
    fn unprotectable(self, position: &Position, market: &Market) -> Option<ExitReason> {
        let cover = Cover::of(self, position);
        if cover.resting(OrderKind::Stop(Price::ZERO)) >= cover.not_leaving()
            || self.facts.disputes(self.state, market.contract)
        {
            return None;
        }
        match position.stop {
            Some(_) if position.closing.is_some() => None,
            Some(stop) if cover.has_passed(stop).is_some() => Some(ExitReason::Stop),
            Some(_) => {
                (position.stops_rejected >= STOP_ATTEMPTS).then_some(ExitReason::Unprotected)
            }
            None => {
                let bare = risk::unit_risk(
                    self.mandate,
                    &market.instrument,
                    position.side(),
                    position.lot.mark,
                    None,
                );
                bare.is_none().then_some(ExitReason::Unprotected)
            }
        }
    }

    /// Shrinks exits that exceed the position, and puts back any stop that is missing.
    #[inline]
    fn fit_exits(self, position: &Position, act: &mut impl FnMut(Action)) {
        let (contract, cover) = (position.lot.contract, Cover::of(self, position));
        for kind in [OrderKind::Limit(Price::ZERO), OrderKind::Stop(Price::ZERO)] {
            match cover.trim(kind, cover.not_leaving()) {
                Some(Step::Send(Request::Amend { order, size, .. })) => {
                    act(Action::Modify { order, size: Some(size), price: None })
                }
                Some(Step::Send(request)) => act(Action::Cancel { order: request.order() }),
                _ => {}
            }
        }
        let Some(stop) = position.stop else { return };
        if cover.resting(OrderKind::Stop(stop)) < cover.not_leaving()
            && !self.facts.disputes(self.state, contract)
        {
            if let Some(entry) = self.entry_in_the_way(position) {
                let since = entry.terms.map_or(Time::MIN, |terms| terms.sent_at);
                let has_waited = self.facts.now - since.max(position.trade.opened_at) >= LEG_GRACE;
                if has_waited && !entry.is_being_cancelled() {
                    act(Action::Cancel { order: entry.id });
                }
                return;
            }
            // After a split the level may lie between ticks.
            let tick = self.facts.market(contract).map(|market| market.instrument.tick);
            let sign = position.side().sign();
            let kind =
                OrderKind::Stop(tick.map_or(stop, |tick| (stop * sign).ceil_to(tick) * sign));
            act(Action::Place(Proposal::new(
                contract,
                position.side().opposite(),
                cover.room_for(kind),
                kind,
            )));
        }
    }

    /// An entry that has to fill or go before the broker takes a stop for `position`.
    fn entry_in_the_way(&self, position: &Position) -> Option<&Order> {
        let is_barred = self.mandate.broker.bars_stops_beside_entries();
        let mut entries = self.state.entries().filter(|entry| !entry.may_not_exist());
        entries.find(|entry| is_barred && entry.contract == position.lot.contract)
    }
}

#[inline]
fn end_of_day(position: &Position, market: &Market, now: Time) -> Option<ExitReason> {
    let intraday = position.exit_rules.is_some_and(|rules| !rules.overnight);
    (intraday && hours::is_overnight(market, position.trade.opened_at, now))
        .then_some(ExitReason::EndOfDay)
}

/// Where the exit rules want the stop, unless it has already been somewhere tighter.
#[inline]
fn wanted_stop(position: &Position, market: &Market) -> Option<Price> {
    let stop = position.exit_rules?.stop(position, market.progress?, market.instrument.tick)?;
    position.stop.is_none_or(|current| position.is_as_tight(stop, current)).then_some(stop)
}
