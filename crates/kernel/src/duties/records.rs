//! What the passing of time and prices changes in the state.

use super::new_day;
use crate::{BrokerKind, Change, TicketEnding, Trailing, Trip, admit::Gate, risk};

impl Gate<'_> {
    #[inline]
    pub(super) fn due_record(self) -> Option<Change> {
        self.due_mark()
            .or_else(|| new_day(self.state, self.mandate, self.facts.now))
            .or_else(|| self.due_holding())
            .or_else(|| self.due_trip())
            .or_else(|| self.due_for_attempt())
            .or_else(|| self.due_expiry())
            .or_else(|| {
                Some(self.state.options.iter().find_map(|it| self.due_for_option(it))?.into())
            })
    }

    /// The day's last price of each lot, so that tomorrow's loss is measured from it.
    #[inline]
    fn due_mark(self) -> Option<Change> {
        let Self { state, facts, .. } = self;
        state.trading_lots().find_map(|lot| {
            let market = facts.market(lot.contract)?;
            let has_ended = !market.is_open(facts.now) || state.day.is_over(facts.now);
            let is_todays = state.day.span?.close >= market.quote?.at;
            let price = (has_ended && is_todays).then(|| risk::mark(state, facts, lot))?;
            (price != lot.mark).then_some(Change::Marked { contract: lot.contract, price })
        })
    }

    /// Keeps the long-term lots in step with the mandate's list.
    #[inline]
    fn due_holding(self) -> Option<Change> {
        let is_listed = |contract| {
            self.mandate.in_force().all(|mandate| mandate.holdings.contains_key(&contract))
        };
        let is_kept =
            |contract| self.state.owners_lot(contract).is_some_and(|owners| owners.long_term);
        // At a real broker a holding changes by its fills. On paper, the list is all there is.
        let was_resized = |contract, size: i64| {
            let ours = self.state.position(contract).map_or(0, |position| position.lot.size);
            self.facts.disputes(self.state, contract)
                && self.facts.broker.size(contract) == Some(size + ours)
                && self.mandate.broker == BrokerKind::Paper
        };
        let mut holdings = self.mandate.holdings.iter();
        let listed = holdings.find(|&(&contract, &size)| {
            is_listed(contract) && (!is_kept(contract) || was_resized(contract, size))
        });
        let added = listed.and_then(|(&contract, &size)| {
            let point_value = self.facts.market(contract)?.instrument.point_value;
            Some(Change::Holding { contract, point_value, size })
        });
        added.or_else(|| {
            let mut kept = self.state.owners.iter().filter(|owners| owners.long_term);
            let contract = kept.find(|owners| !is_listed(owners.lot.contract))?.lot.contract;
            Some(Change::HoldingUnlisted {
                contract,
                price: self.facts.market(contract)?.quote?.bid,
            })
        })
    }

    #[inline]
    fn due_trip(self) -> Option<Change> {
        let Self { state, facts, mandate } = self;
        let loss = -risk::day_pnl(state, facts);
        let ours = mandate
            .in_force()
            .any(|mandate| loss >= mandate.limits.daily_loss)
            .then_some(Trip::DailyLoss);
        let attempt = state.attempt.as_ref().filter(|attempt| attempt.is_running());
        let firms = attempt.and_then(|attempt| attempt.trip(attempt.equity(state, facts)));
        ours.max(firms).filter(|&trip| Some(trip) > state.day.tripped).map(Change::Tripped)
    }

    #[inline]
    fn due_for_attempt(self) -> Option<Change> {
        let Self { state, facts, .. } = self;
        let attempt = state.attempt.as_ref()?;
        let equity = attempt.equity(state, facts);
        if attempt.is_running()
            && attempt.profile.trailing == Trailing::Intraday
            && equity > attempt.peak
        {
            return Some(Change::Peaked { equity });
        }
        // A firm's rule binds the whole account, so it alone reaches what the owner opened.
        let mut manual = state
            .owners
            .iter()
            .filter(|owners| !owners.long_term && !state.has_accident(owners.lot.contract))
            .map(|owners| owners.lot.contract);
        let contract = manual.find(|&contract| {
            let market = facts.market(contract).filter(|market| market.is_open(facts.now));
            market.is_some_and(|market| self.firm_demands_flat(market, facts.now))
        })?;
        Some(Change::Adopted { contract, stop: None })
    }

    #[inline]
    fn due_expiry(self) -> Option<Change> {
        let Self { state, facts, .. } = self;
        if state.armed_until.is_some() && (facts.halted || !state.is_armed(facts.now)) {
            return Some(Change::Disarmed);
        }
        state.tickets.iter().find_map(|ticket| {
            let tripped = state.day.tripped.is_some() && ticket.for_open.is_none();
            let how = match facts.now >= ticket.expires {
                true => TicketEnding::Expired,
                false => (facts.halted || tripped).then_some(TicketEnding::Withdrawn)?,
            };
            Some(Change::TicketEnded { ticket: ticket.id, how })
        })
    }
}
