//! The broker's own book, which is the truth that everything is judged against.
//!
//! It is as unforgiving as a real one. No order is reduce-only, a tag may be used twice, legs wait
//! until their entry has wholly filled, and closing a position leaves its legs working.

use checkrein_kernel::{
    Bracket, Ending, Fill, Level, Listing, NewOrder, OrderId, OrderKind, Request, TimeInForce,
};
use checkrein_market::{Catalog, Contract, Duration, Instrument, Price, Session, Side, Time};
use fastrand::Rng;

/// How a broker behaves. Odds are in percent, and the default is a perfect broker.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Habits {
    /// The bound on how late a request takes effect and then shows in every list.
    pub lag: Duration,
    /// Whether its lists are always as late as they may be.
    pub always_late: bool,
    /// The odds that an order which could fill does not yet.
    pub slow_fills: u8,
    pub partial_fills: u8,
    pub bad_replies: u8,
    pub bad_reports: u8,
    /// Whether cancelling one leg cancels the other.
    pub linked_legs: bool,
    /// Whether the legs of a cancelled entry come alive for the part that had filled.
    pub legs_survive: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Pit {
    pub(crate) contract: Contract,
    pub(crate) instrument: Instrument,
    pub(crate) price: Price,
    /// What was held before the first fill.
    pub(crate) deposited: i64,
    /// The session that is open, or else the next.
    session: Option<Session>,
}

/// An order as it stood from `at` on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Row {
    pub(crate) at: Time,
    pub(crate) listing: Listing,
    pub(crate) filled: u32,
    pub(crate) ended: Option<Ending>,
    pub(crate) by_hand: bool,
    pub(crate) bracket: Bracket,
    pub(crate) placed: Time,
    /// When it was placed or, for a leg, came alive.
    pub(crate) live_since: Time,
    for_the_day: bool,
    triggered: bool,
}

impl Row {
    pub(crate) fn remaining(&self) -> u32 {
        self.listing.size - self.filled
    }

    pub(crate) fn is_entry(&self) -> bool {
        !self.by_hand && self.listing.id.0 % 4 == 1
    }

    pub(crate) fn is_live_exit(&self) -> bool {
        !(self.by_hand || self.is_entry() || self.listing.held) && self.ended.is_none()
    }
}

#[derive(Debug)]
pub struct Exchange {
    pub habits: Habits,
    now: Time,
    pub(crate) pits: Vec<Pit>,
    pub(crate) orders: Vec<Row>,
    /// Every version of every order, with its place in `orders`.
    pub(crate) versions: Vec<(usize, Row)>,
    pub(crate) fills: Vec<Fill>,
    pub(crate) in_transit: Vec<(Time, Request)>,
    told: usize,
    dice: Rng,
}

impl Exchange {
    pub fn new(now: Time, prices: &[(Contract, Price)], seed: u64) -> Self {
        let pit = |&(contract, price): &(Contract, Price)| {
            let instrument = Catalog::default().get(contract.symbol);
            let session = instrument.calendar.session_from(now);
            Pit { contract, instrument, price, deposited: 0, session }
        };
        let (habits, orders, versions, fills, in_transit) = Default::default();
        let (pits, dice) = (prices.iter().map(pit).collect(), Rng::with_seed(!seed));
        Self { habits, now, pits, orders, versions, fills, in_transit, told: 0, dice }
    }

    pub fn now(&self) -> Time {
        self.now
    }

    pub fn prices(&self) -> impl Iterator<Item = (Contract, Price)> {
        self.pits.iter().map(|pit| (pit.contract, pit.price))
    }

    pub fn position(&self, contract: Contract) -> i64 {
        self.position_at(contract, self.now)
    }

    /// Checkrein's orders that have not ended, each with the size that is left.
    pub fn working(&self) -> impl Iterator<Item = Listing> {
        let ours = self.orders.iter().filter(|row| !row.by_hand && row.ended.is_none());
        ours.map(|row| Listing { size: row.remaining(), ..row.listing })
    }

    /// How many entries have ever reached the book.
    pub fn entries(&self) -> usize {
        self.orders.iter().filter(|row| row.is_entry()).count()
    }

    pub(crate) fn pit(&self, contract: Contract) -> Option<&Pit> {
        self.pits.iter().find(|pit| pit.contract == contract)
    }

    pub(crate) fn is_open(&self, contract: Contract) -> bool {
        self.pit(contract).and_then(|pit| pit.session).is_some_and(|open| open.contains(self.now))
    }

    pub(crate) fn position_at(&self, contract: Contract, time: Time) -> i64 {
        let fills = self.fills.iter().filter(|fill| fill.contract == contract && fill.at <= time);
        self.pit(contract).map_or(0, |pit| pit.deposited) + fills.map(Fill::units).sum::<i64>()
    }

    pub(crate) fn order(&self, id: OrderId) -> Option<(usize, Row)> {
        self.orders.iter().copied().enumerate().rfind(|(_, row)| row.listing.id == id)
    }

    /// Adds to a position without a fill, as a transfer or a split does.
    pub fn deposit(&mut self, contract: Contract, units: i64) {
        let pits = self.pits.iter_mut().filter(|pit| pit.contract == contract);
        pits.for_each(|pit| pit.deposited += units);
    }

    pub fn set_price(&mut self, contract: Contract, price: Price) {
        let pits = self.pits.iter_mut().filter(|pit| pit.contract == contract);
        pits.for_each(|pit| pit.price = price);
        self.trade(true);
    }

    pub(crate) fn shake(&mut self, ticks: i64) {
        for pit in &mut self.pits {
            if pit.session.is_some_and(|session| session.contains(self.now)) {
                pit.price += pit.instrument.tick * self.dice.i64(-ticks..=ticks);
            }
        }
        self.trade(true);
    }

    /// An order from the owner's own screen. A market order fills at once.
    pub fn place_by_hand(&mut self, contract: Contract, units: i64, kind: OrderKind) {
        let Some(side) = Side::of(units).filter(|_| self.is_open(contract)) else { return };
        let (id, size) =
            (OrderId(u64::MAX - self.orders.len() as u64), units.unsigned_abs() as u32);
        let listing = Listing { id, contract, side, kind, size, held: false };
        self.add(Row { by_hand: true, ..self.row(listing) });
        if kind == OrderKind::Market {
            self.fill(id, size);
        }
    }

    pub(crate) fn advance(&mut self, by: Duration) {
        let until = self.now + by;
        self.in_transit.sort_by_key(|&(due, _)| std::cmp::Reverse(due));
        while let Some((due, request)) = self.in_transit.pop_if(|(due, _)| *due <= until) {
            self.move_clock(due);
            let _ = self.take(&request);
        }
        self.move_clock(until);
        self.trade(false);
    }

    fn move_clock(&mut self, to: Time) {
        self.now = to;
        let is_over = |pit: &&mut Pit| pit.session.is_some_and(|session| session.close <= to);
        while let Some(pit) = self.pits.iter_mut().find(is_over) {
            pit.session = pit.instrument.calendar.session_from(to);
            let contract = pit.contract;
            let day =
                self.orders.iter().filter(|r| r.for_the_day && r.listing.contract == contract);
            for id in day.map(|row| row.listing.id).collect::<Vec<_>>() {
                self.end(id, Ending::Expired);
            }
        }
    }

    pub(crate) fn take(&mut self, request: &Request) -> Result<(), &'static str> {
        let working = self.order(request.order()).filter(|(_, row)| row.ended.is_none());
        match (*request, working) {
            (Request::Place(order), _) => {
                self.accept(&order);
                if !self.is_open(order.contract) && order.time_in_force == TimeInForce::Day {
                    self.end(order.id, Ending::Rejected);
                    return Err("the market is closed");
                }
            }
            (_, None) => return Err("no such working order"),
            (Request::Cancel { order }, _) => self.cancel(order),
            (Request::Amend { size, .. }, Some((_, row))) if size <= row.filled => {
                return Err("that much has already filled");
            }
            (Request::Amend { order, size, kind }, Some((_, row))) => {
                self.update(order, |row| (row.listing.size, row.listing.kind) = (size, kind));
                for leg in legs(order).into_iter().filter(|_| row.is_entry()) {
                    self.update(leg, |leg| leg.listing.size = size);
                }
            }
        }
        self.trade(true);
        Ok(())
    }

    /// Books an order and its legs without trading them.
    pub(crate) fn accept(&mut self, order: &NewOrder) {
        let NewOrder { id, contract, side, size, kind, bracket, .. } = *order;
        let listing = Listing { id, contract, side, kind, size, held: false };
        let for_the_day = order.time_in_force == TimeInForce::Day;
        self.add(Row { bracket, for_the_day, ..self.row(listing) });
        for (id, kind) in legs(id).into_iter().zip(leg_kinds(bracket, side, order.reference)) {
            if let Some(kind) = kind {
                let leg = Listing { id, side: side.opposite(), kind, held: true, ..listing };
                self.add(self.row(leg));
            }
        }
    }

    pub fn cancel(&mut self, id: OrderId) {
        self.end(id, Ending::Cancelled);
        if let Some(sibling) = sibling(id).filter(|_| self.habits.linked_legs) {
            self.end(sibling, Ending::Cancelled);
        }
    }

    pub(crate) fn end(&mut self, id: OrderId, how: Ending) {
        let Some(row) = self.update(id, |row| row.ended = Some(how)).filter(Row::is_entry) else {
            return;
        };
        let last_fill = self.fills.iter().rfind(|fill| fill.order == Some(id));
        let survive = how == Ending::Filled || self.habits.legs_survive;
        let Some(price) = last_fill.map(|fill| fill.price).filter(|_| survive) else {
            return legs(id).into_iter().for_each(|leg| self.end(leg, Ending::Cancelled));
        };
        let now = self.now;
        for (leg, kind) in legs(id).into_iter().zip(leg_kinds(row.bracket, row.listing.side, price))
        {
            self.update(leg, |leg| {
                let kind = kind.unwrap_or(leg.listing.kind);
                leg.listing = Listing { kind, size: row.filled, held: false, ..leg.listing };
                leg.live_since = now;
            });
        }
    }

    /// Fills `size` of a working order at the present price.
    pub fn fill(&mut self, id: OrderId, size: u32) {
        let Some(row) = self.update(id, |row| row.filled += size) else { return };
        let Listing { contract, side, .. } = row.listing;
        let Some(&Pit { instrument, price, .. }) = self.pit(contract) else { return };
        let (point_value, fee) = (instrument.point_value, instrument.fee_per_side * size.into());
        let (at, order) = (self.now, (!row.by_hand).then_some(id));
        self.fills.push(Fill { at, order, contract, point_value, side, size, price, fee });
        if row.remaining() == 0 {
            self.end(id, Ending::Filled);
        }
        // One cancels the other, unit for unit.
        match sibling(id).filter(|_| !row.by_hand).and_then(|sibling| self.order(sibling)) {
            Some((_, other)) if row.remaining() == 0 || other.remaining() <= size => {
                self.end(other.listing.id, Ending::Cancelled);
            }
            Some((_, other)) => drop(self.update(other.listing.id, |row| row.listing.size -= size)),
            None => {}
        }
    }

    /// A limit order trades only when something `moved`, so that it can stay partly filled.
    fn trade(&mut self, moved: bool) {
        for index in 0..self.orders.len() {
            let live = self.orders.get(index).filter(|r| r.ended.is_none() && !r.listing.held);
            let Some(&row) = live.filter(|row| self.is_open(row.listing.contract)) else {
                continue;
            };
            let Listing { id, contract, side, kind, .. } = row.listing;
            let price = self.pit(contract).map(|pit| pit.price).unwrap_or_default();
            let can_fill = match kind {
                OrderKind::Market => true,
                OrderKind::Limit(limit) => moved && (limit - price) * side.sign() >= Price::ZERO,
                OrderKind::Stop(stop) => {
                    row.triggered || (price - stop) * side.sign() >= Price::ZERO
                }
            };
            if let Some(row) = self.orders.get_mut(index) {
                row.triggered = can_fill;
            }
            if can_fill && self.dice.u8(..100) >= self.habits.slow_fills {
                let is_partial = self.dice.u8(..100) < self.habits.partial_fills;
                let size =
                    if is_partial { self.dice.u32(1..=row.remaining()) } else { row.remaining() };
                self.fill(id, size);
            }
        }
    }

    fn row(&self, listing: Listing) -> Row {
        Row {
            at: self.now,
            listing,
            filled: 0,
            ended: None,
            by_hand: false,
            bracket: Bracket::default(),
            placed: self.now,
            live_since: self.now,
            for_the_day: false,
            triggered: false,
        }
    }

    fn add(&mut self, row: Row) {
        self.versions.push((self.orders.len(), row));
        self.orders.push(row);
    }

    /// Changes an order if it is working, and returns it as changed.
    fn update(&mut self, id: OrderId, change: impl FnOnce(&mut Row)) -> Option<Row> {
        let (index, _) = self.order(id)?;
        let row = self.orders.get_mut(index).filter(|row| row.ended.is_none())?;
        change(row);
        row.at = self.now;
        self.versions.push((index, *row));
        Some(*row)
    }

    /// A line for each change since the last call.
    pub(crate) fn news(&mut self) -> impl Iterator<Item = String> {
        let told = std::mem::replace(&mut self.told, self.versions.len());
        self.versions.iter().skip(told).map(|(_, row)| {
            let Listing { id, contract, side, kind, size, held } = row.listing;
            let name = if row.by_hand { "by hand".into() } else { id.to_string() };
            let status = match row.ended {
                Some(how) => how.to_string(),
                None => if held { "held" } else { "working" }.into(),
            };
            let (at, filled) = (row.at.to_string(), row.filled);
            format!("{at:<24}       [{name}] {side} {filled}/{size} {contract} {kind}: {status}\n")
        })
    }
}

/// The tags of an entry's stop and target.
fn legs(entry: OrderId) -> [OrderId; 2] {
    [1, 2].map(|offset| OrderId(entry.0 + offset))
}

fn sibling(leg: OrderId) -> Option<OrderId> {
    matches!(leg.0 % 4, 2 | 3).then_some(OrderId(leg.0 ^ 1))
}

pub(crate) fn leg_kinds(bracket: Bracket, side: Side, fill: Price) -> [Option<OrderKind>; 2] {
    let price = |level, sign: i64| match level {
        Level::Distance(distance) => fill + distance * sign,
        Level::Price(price) | Level::Underlying(price) => price,
    };
    [
        bracket.stop.map(|level| OrderKind::Stop(price(level, -side.sign()))),
        bracket.target.map(|level| OrderKind::Limit(price(level, side.sign()))),
    ]
}
