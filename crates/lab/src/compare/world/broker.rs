//! What the broker and the owner do, told to the kernel as events.

use checkrein_kernel::{
    BrokerPosition, Change, Ending, Expect, Fill, ForeignOrder, Listing, Order, OrderId, OrderKind,
};
use checkrein_market::{Contract, Kind, Money, Price, Side};

use super::{Act, Stage, World};

/// For an account whose mandate states none.
const BALANCE: Money = Money::new(100_000, 0);

impl World {
    /// The broker's lists agree with the fills.
    pub(super) fn report(&mut self, stage: Stage<'_>) {
        let (state, terms) = (&self.state, stage.terms);
        let row = |contract| BrokerPosition { contract, size: Some(state.net_size(contract)) };
        let balance = terms.mandate.starting_balance.unwrap_or(BALANCE) + state.realised;
        let is_paid_for =
            |contract| self.instrument(contract).is_some_and(|one| one.kind != Kind::Future);
        let paid = state.trading_lots().filter(|lot| is_paid_for(lot.contract));
        let buying_power = balance - paid.map(|lot| lot.cost.abs()).sum();
        let broker = &mut self.facts.broker;
        broker.positions = Some(state.lots().map(|lot| row(lot.contract)).collect());
        (broker.balance, broker.buying_power) = (Some(balance), Some(buying_power));
    }

    /// Makes a move that is not the agent's. `None` if it has nothing to act on.
    pub(super) fn befall(&mut self, contract: Contract, act: Act) -> Option<()> {
        let (instrument, price) = (self.instrument(contract)?, self.price(contract)?);
        match act {
            Act::Fill { size } => {
                let entry = self.entry(contract)?.clone();
                if entry.may_not_exist() {
                    self.carry_out(entry.id);
                }
                let size = size.unwrap_or(u32::MAX).min(entry.remaining());
                self.fill(&entry, size, entry.kind.price()?);
            }
            Act::Settle { arrived } => {
                let order = self
                    .state
                    .entries()
                    .find(|one| one.contract == contract && one.is_unknown())?;
                match (order.id, arrived, order.may_not_exist()) {
                    (order, true, _) => self.carry_out(order),
                    (order, false, true) => {
                        self.record(Change::Ended { order, how: Ending::Absent })
                    }
                    (order, false, false) => self.record(Change::Lapsed { order }),
                }
            }
            Act::LoseStop => {
                self.record(Change::Ended {
                    order: self.stop(contract)?.id,
                    how: Ending::Cancelled,
                });
            }
            Act::StopOut => {
                let stop = self.stop(contract)?.clone();
                self.fill(&stop, stop.remaining(), stop.kind.price()?);
            }
            Act::PriceMove { ticks } => self.move_price(contract, ticks),
            Act::ManualTrade { side, size, stop } => {
                self.trade(None, contract, side, size, price);
                let kind = OrderKind::Stop(price - instrument.tick * i64::from(stop) * side.sign());
                let stop = ForeignOrder {
                    contract,
                    side: side.opposite(),
                    kind,
                    remaining: size,
                    other_home: false,
                };
                self.facts.broker.foreign_orders.get_or_insert_default().push(stop);
            }
            Act::ManualClose => self.close_by_hand(contract, price)?,
            Act::ManualLoss { amount } => {
                // A round trip at one price, whose whole cost is the loss.
                let side = self.side_held(contract).unwrap_or(Side::Buy);
                for (side, fee) in [(side, amount), (side.opposite(), Money::ZERO)] {
                    let fill = self.fill_of(None, contract, side, 1, price)?;
                    self.record(Change::Filled(Fill { fee, ..fill }));
                }
            }
            _ => {}
        }
        Some(())
    }

    /// The latest request about `id` takes effect. A market order fills at once.
    pub(super) fn carry_out(&mut self, id: OrderId) {
        let Some(order) = self.state.order(id).cloned() else { return };
        match order.pending.map(|pending| pending.expect) {
            Some(Expect::Listed) => {
                let placed = self
                    .state
                    .orders
                    .iter()
                    .filter(|one| one.id == id || one.id.parent() == Some(id));
                let listings: Vec<_> = placed.map(listing).collect();
                listings.into_iter().for_each(|listing| self.record(Change::Listed(listing)));
            }
            Some(Expect::Amended { size, kind }) => {
                self.record(Change::Listed(Listing { size, kind, ..listing(&order) }));
            }
            Some(Expect::Gone) => {
                return self.record(Change::Ended { order: id, how: Ending::Cancelled });
            }
            None => {}
        }
        if let (OrderKind::Market, Some(price)) = (order.kind, self.price(order.contract)) {
            self.fill(&order, order.remaining(), price);
        }
    }

    /// An entry's stop comes alive with it, for as much as has filled.
    fn fill(&mut self, order: &Order, size: u32, price: Price) {
        self.trade(Some(order.id), order.contract, order.side, size, price);
        let leg = self.state.order(order.id.stop_leg()).filter(|_| order.id.is_entry() && size > 0);
        if let Some(leg) = leg {
            let size = if leg.held { size } else { leg.size.saturating_add(size) };
            self.record(Change::Listed(Listing { size, held: false, ..listing(leg) }));
        }
    }

    fn trade(
        &mut self,
        order: Option<OrderId>,
        contract: Contract,
        side: Side,
        size: u32,
        price: Price,
    ) {
        if let Some(fill) = self.fill_of(order, contract, side, size, price).filter(|_| size > 0) {
            self.record(Change::Filled(fill));
        }
    }

    fn fill_of(
        &self,
        order: Option<OrderId>,
        contract: Contract,
        side: Side,
        size: u32,
        price: Price,
    ) -> Option<Fill> {
        let (instrument, at) = (self.instrument(contract)?, self.facts.now);
        let (point_value, fee) = (instrument.point_value, instrument.fee_per_side * size.into());
        Some(Fill { at, order, contract, point_value, side, size, price, fee })
    }

    /// The owner closes all that is held, whoever opened it, and cancels their own stops.
    fn close_by_hand(&mut self, contract: Contract, price: Price) -> Option<()> {
        let side = self.side_held(contract)?.opposite();
        let lots = self.state.trading_lots().filter(|lot| lot.contract == contract);
        self.trade(None, contract, side, lots.map(|lot| lot.units()).sum(), price);
        self.facts.broker.foreign_orders.as_mut()?.retain(|order| order.contract != contract);
        Some(())
    }

    /// Fills each stop that the price has reached, at that price.
    pub(super) fn trigger_stops(&mut self, contract: Contract, price: Price) {
        let is_hit = |other: Contract, side: Side, kind| {
            other == contract
                && matches!(kind, OrderKind::Stop(stop) if (price - stop) * side.sign() >= Price::ZERO)
        };
        let ours = self
            .state
            .orders
            .iter()
            .filter(|one| !one.held && is_hit(one.contract, one.side, one.kind));
        for stop in ours.cloned().collect::<Vec<_>>() {
            self.fill(&stop, stop.remaining(), price);
        }
        let owners = self.facts.broker.foreign_orders.get_or_insert_default();
        let hit: Vec<_> =
            owners.extract_if(.., |one| is_hit(one.contract, one.side, one.kind)).collect();
        hit.iter().for_each(|stop| self.trade(None, contract, stop.side, stop.remaining, price));
    }

    /// Day orders end with the day, but one of unknown outcome stays unknown.
    pub(super) fn expire_entries(&mut self) {
        let known = self.state.entries().filter(|order| !order.is_unknown());
        for order in known.map(|order| order.id).collect::<Vec<_>>() {
            self.record(Change::Ended { order, how: Ending::Expired });
        }
    }
}

fn listing(&Order { id, contract, side, kind, size, held, .. }: &Order) -> Listing {
    Listing { id, contract, side, kind, size, held }
}
