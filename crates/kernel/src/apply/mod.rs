//! Folds events into the state. It accepts any event in any state: what happened, happened.

mod fills;
mod options;
mod orders;

use checkrein_market::{Contract, Money, Price, Session, Time};

pub use self::orders::CLOSE_PAUSE;
use crate::{
    Attempt, Change, Day, Ending, Event, Fill, Intent, Listing, Lot, OrderId, OwnersLot, Standing,
    State, Trade, Trailing, Trip,
};

/// Applies one event, and returns the trade that it closed, if any.
pub fn apply(state: &mut State, event: &Event) -> Option<Trade> {
    let Applying(state) = Applying::at(event.at, state);
    match &event.change {
        Change::Filled(fill) => return state.fill(fill),
        Change::Intended(intent) => state.intend(intent),
        Change::Answered { order, answer } => state.answer(*order, answer),
        Change::Listed(listing) => state.list(listing),
        Change::Missed { order } => state.miss(*order),
        Change::Lapsed { order } => state.lapse(*order),
        Change::Ended { order, how } => state.end(*order, *how),
        Change::DayBegan(span) => state.begin_day(*span),
        Change::Marked { contract, price } => {
            state.lots_mut(*contract).for_each(|lot| lot.mark = *price);
        }
        Change::Split { contract, new, old } => {
            state.split(*contract, (*new).into(), (*old).into())
        }
        Change::Holding { contract, point_value, size } => {
            let lot = Lot { size: *size, ..Lot::empty(*contract, *point_value) };
            state.owners.retain(|owners| owners.lot.contract != *contract);
            state.owners.push(OwnersLot { lot, long_term: true });
        }
        Change::HoldingUnlisted { contract, price } => state.unlist(*contract, *price),
        Change::Adopted { contract, stop } => state.adopt(*contract, *stop),
        Change::CloseResumed { contract, closing } => {
            let position = state.position_mut(*contract);
            position.into_iter().for_each(|position| position.closing = Some(*closing));
        }
        Change::Option(change) => return state.change_option(change),
        Change::Tripped(trip) => state.trip(*trip),
        Change::Ticketed(ticket) => {
            state.tickets_made = state.tickets_made.max(ticket.id.0);
            state.tickets.push(**ticket);
            ticket.roll.iter().for_each(|roll| state.note_asked(roll));
        }
        Change::Approved { ticket: id } => {
            let ticket = state.tickets.iter_mut().find(|ticket| ticket.id == *id);
            ticket.into_iter().for_each(|ticket| ticket.approved = true);
        }
        Change::TicketEnded { ticket: id, .. } => state.tickets.retain(|ticket| ticket.id != *id),
        Change::Armed { until } => state.armed_until = Some(*until),
        Change::Disarmed => state.armed_until = None,
        Change::Planned { symbol } => {
            state.day.plans.retain(|(planned, _)| planned != symbol);
            state.day.plans.push((*symbol, state.now));
        }
        Change::Reviewed => state.day.unreviewed = state.day.unreviewed.saturating_sub(1),
        Change::AttemptBegan(attempt) => state.attempt = Some((**attempt).clone()),
        Change::AttemptStopped => state.attempt = None,
        Change::DayRecorded { day, pnl } => {
            if let Some(attempt) = state.running_attempt() {
                attempt.balance += *pnl;
                attempt.close_day(*day, attempt.last_close + *pnl, true);
            }
        }
        Change::Peaked { equity } => {
            let attempt =
                state.running_attempt().filter(|a| a.profile.trailing == Trailing::Intraday);
            attempt.into_iter().for_each(|attempt| attempt.peak = attempt.peak.max(*equity));
        }
    }
    None
}

/// [`apply`] for the changes that every trade makes, without building their events. A backtest
/// keeps no ledger, and would spend more time on that than on applying them.
#[derive(Debug)]
pub struct Applying<'a>(&'a mut State);

impl<'a> Applying<'a> {
    #[inline]
    pub fn at(time: Time, state: &'a mut State) -> Self {
        state.now = state.now.max(time);
        Self(state)
    }

    #[inline]
    pub fn state(&self) -> &State {
        self.0
    }

    #[inline]
    pub fn change(&mut self, change: Change) {
        apply(self.0, &Event { at: self.0.now, change });
    }

    #[inline]
    pub fn intended(&mut self, intent: &Intent) {
        self.0.intend(intent);
    }

    #[inline]
    pub fn listed(&mut self, listing: &Listing) {
        self.0.list(listing);
    }

    #[inline]
    pub fn filled(&mut self, fill: &Fill) -> Option<Trade> {
        self.0.fill(fill)
    }

    #[inline]
    pub fn ended(&mut self, order: OrderId, how: Ending) {
        self.0.end(order, how);
    }
}

impl Lot {
    /// Each `old` units become `new`. The cost stays, so that is neither a gain nor a loss.
    pub fn split(&mut self, new: i64, old: i64) {
        self.size = self.size.saturating_mul(new).checked_div(old).unwrap_or(self.size);
        self.mark = self.mark.share(old, new);
    }
}

impl State {
    fn running_attempt(&mut self) -> Option<&mut Attempt> {
        self.attempt.as_mut().filter(|attempt| attempt.is_running())
    }

    fn lots_mut(&mut self, contract: Contract) -> impl Iterator<Item = &mut Lot> {
        let owners = self.owners.iter_mut().map(|owners| &mut owners.lot);
        let lots = self.positions.iter_mut().map(|position| &mut position.lot).chain(owners);
        lots.filter(move |lot| lot.contract == contract)
    }

    fn begin_day(&mut self, span: Session) {
        let carried: Money = self.trading_lots().map(|lot| lot.open_pnl(lot.mark)).sum();
        let (ended, traded) = (self.day.span, self.day.has_filled());
        if let (Some(ended), Some(attempt)) = (ended, self.running_attempt()) {
            attempt.close_day(ended.day, attempt.balance + carried, traded);
        }
        self.day = Day { span: Some(span), carried, ..Day::default() };
    }

    fn trip(&mut self, trip: Trip) {
        self.day.tripped = self.day.tripped.max(Some(trip));
        if let (Trip::PropFloor, Some(attempt)) = (trip, self.running_attempt()) {
            attempt.standing = Standing::Failed;
        }
    }

    fn split(&mut self, contract: Contract, new: i64, old: i64) {
        let rebase = |price: Price| price.share(old, new);
        let resize = |size: i64| size.saturating_mul(new).checked_div(old).unwrap_or(size);
        self.lots_mut(contract).for_each(|lot| lot.split(new, old));
        for position in self.positions.iter_mut().filter(|held| held.lot.contract == contract) {
            position.stop = position.stop.map(rebase);
            position.stop_distance = position.stop_distance.map(rebase);
            position.trade.size = resize(position.trade.size.into()).try_into().unwrap_or(u32::MAX);
        }
        self.positions.retain(|position| position.lot.size != 0);
        self.split_targets(contract, new, old);
        let orders = self.orders.iter_mut().filter(|order| order.contract == contract);
        orders.for_each(|order| order.obsolete = true);
    }

    fn unlist(&mut self, contract: Contract, price: Price) {
        for owners in self.owners.iter_mut().filter(|owners| owners.lot.contract == contract) {
            let cost = owners.lot.point_value.value(price, owners.lot.size);
            *owners = OwnersLot { lot: Lot { cost, mark: price, ..owners.lot }, long_term: false };
        }
        self.owners.retain(|owners| owners.long_term || owners.lot.size != 0);
    }
}
