//! Fills and stops, for drawing on a chart.

use checkrein_kernel::{Fill, Order, OrderKind, State};
use checkrein_market::{Contract, Price, Side, Time};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Entry,
    Stop,
    Exit,
    /// Made outside Checkrein.
    Manual,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Filled {
    pub(crate) at: Time,
    pub(crate) contract: Contract,
    pub(crate) purpose: Purpose,
    pub(crate) side: Side,
    pub(crate) size: u32,
    pub(crate) price: Price,
    /// The line of the decision that sent its order.
    pub(crate) decision: Option<u64>,
}

impl Filled {
    /// `state` is from before the fill.
    pub(super) fn of(fill: &Fill, state: &State, decision: Option<u64>) -> Self {
        let Fill { at, order, contract, side, size, price, .. } = *fill;
        let is_stop = |order: &Order| matches!(order.kind, OrderKind::Stop(_));
        let purpose = match order {
            None => Purpose::Manual,
            Some(id) if id.is_entry() => Purpose::Entry,
            Some(id) if id == id.stop_leg() || state.order(id).is_some_and(is_stop) => {
                Purpose::Stop
            }
            Some(_) => Purpose::Exit,
        };
        Self { at, contract, purpose, side, size, price, decision }
    }
}

/// Where a position's stop stood, and for how long.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Stop {
    pub(crate) contract: Contract,
    pub(crate) price: Price,
    pub(crate) from: Time,
    /// `Time::MAX` while it stands.
    pub(crate) until: Time,
}

#[derive(Debug, Default)]
pub(crate) struct Stops {
    past: Vec<Stop>,
    standing: Vec<Stop>,
}

impl Stops {
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &Stop> {
        self.past.iter().chain(&self.standing)
    }

    pub(super) fn follow(&mut self, state: &State) {
        let is_gone = |stop: &mut Stop| {
            state.position(stop.contract).and_then(|position| position.stop) != Some(stop.price)
        };
        let gone = self.standing.extract_if(.., is_gone);
        self.past.extend(gone.map(|stop| Stop { until: state.now, ..stop }));
        for position in &state.positions {
            let contract = position.lot.contract;
            let is_new = self.standing.iter().all(|stop| stop.contract != contract);
            // A first stop dates from the fill, which may have been learned of later.
            let is_first =
                self.past.last().is_none_or(|last| last.until <= position.trade.opened_at);
            let from = if is_first { position.trade.opened_at } else { state.now };
            let stop = position.stop.map(|price| Stop { contract, price, from, until: Time::MAX });
            self.standing.extend(stop.filter(|_| is_new));
        }
    }
}
