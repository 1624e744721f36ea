//! Which orders a bar fills, and at what price.
//!
//! A bar does not tell the order of its prices, so every doubt goes against the trader:
//!
//! 1. Whatever the open has reached fills there, however far it gapped.
//! 2. Then entries fill, then stops, and targets last.
//! 3. Market and stop orders slip. A limit order never does, and by default must be traded through.
//! 4. An exit fills no more than is held.

use checkrein_kernel::{
    Band, Bracket, Ending, Fill, Fills, LimitFill, Listing, OrderId, OrderKind,
};
use checkrein_market::{Bar, Columns, Contract, Instrument, Price, Side, Time};

use crate::{Book, Resting, Update};

/// A bar in exact prices.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Candle {
    pub opens: Time,
    pub open: Price,
    pub high: Price,
    pub low: Price,
    pub close: Price,
}

impl Candle {
    /// `None` if a price is out of range.
    #[inline]
    pub fn new(bar: &Bar, opens: Time) -> Option<Self> {
        let [open, high, low, close] =
            [bar.open, bar.high, bar.low, bar.close].map(Price::from_f64);
        Some(Self { opens, open: open?, high: high?, low: low?, close: close? })
    }

    /// The bar in `row`, without the cost of fetching its volume.
    #[inline]
    pub fn from_columns(bars: &Columns, row: usize, opens: Time) -> Option<Self> {
        let price = |column: &[f64]| Price::from_f64(*column.get(row)?);
        let (open, close) = (price(&bars.open)?, price(&bars.close)?);
        Some(Self { opens, open, high: price(&bars.high)?, low: price(&bars.low)?, close })
    }
}

/// When within a bar an order fills, earliest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Open,
    Entry,
    Stop,
    Target,
}

struct Matcher<'a> {
    instrument: &'a Instrument,
    fills: Fills,
    candle: &'a Candle,
    /// Stands in `since` for legs that came alive after this bar's open.
    mid_bar: Time,
    /// Whether a limit entry filled after the open, when the bar's best price may already be past.
    entered_on_a_dip: bool,
}

impl Book {
    /// Trades one closed bar of `contract`, telling `emit` of each change. Fills bear the bar's
    /// open time. Trading the same bar again changes nothing.
    #[inline]
    pub fn trade(
        &mut self,
        contract: Contract,
        instrument: &Instrument,
        fills: Fills,
        candle: &Candle,
        emit: &mut impl FnMut(Update),
    ) {
        self.expire(contract, candle.opens, emit);
        let mid_bar = Time::from_millis(candle.opens.millis() + 1);
        let mut matcher = Matcher { instrument, fills, candle, mid_bar, entered_on_a_dip: false };
        let mut latest = candle.opens;
        loop {
            let mut first: Option<(Phase, Price, &Listing)> = None;
            for order @ Resting { listing, since, .. } in &self.orders {
                if !listing.held
                    && *since <= latest
                    && listing.contract == contract
                    && let Some((phase, price)) = matcher.hit(order)
                    && first.is_none_or(|(earliest, ..)| phase < earliest)
                {
                    first = Some((phase, price, listing));
                }
            }
            let Some((phase, price, &listing)) = first else { return };
            if phase == Phase::Entry {
                latest = mid_bar;
                matcher.entered_on_a_dip |= matches!(listing.kind, OrderKind::Limit(_));
            }
            self.fill(&listing, price, &matcher, latest, emit);
        }
    }

    /// A bar of `contract` changes nothing if all its prices are in this band and it closes before
    /// this time.
    #[inline]
    pub fn calm(&self, contract: Contract) -> (Band, Time) {
        let (mut band, mut until) = (Band::ANY, Time::MAX);
        for order in self.orders.iter().filter(|order| order.listing.contract == contract) {
            until = until.min(order.expires.unwrap_or(Time::MAX));
            band = band.and(match (order.listing.kind, order.listing.side) {
                _ if order.listing.held => Band::ANY,
                (OrderKind::Market, _) => Band::NONE,
                (OrderKind::Stop(ceiling), Side::Buy) | (OrderKind::Limit(ceiling), Side::Sell) => {
                    Band { ceiling, ..Band::ANY }
                }
                (OrderKind::Stop(floor) | OrderKind::Limit(floor), _) => {
                    Band { floor, ..Band::ANY }
                }
            });
        }
        (band, until)
    }

    #[inline]
    fn fill(
        &mut self,
        listing: &Listing,
        price: Price,
        matcher: &Matcher<'_>,
        since: Time,
        emit: &mut impl FnMut(Update),
    ) {
        let Listing { id, contract, side, .. } = *listing;
        let reducible = || (self.held(contract) * -side.sign()).clamp(0, listing.size.into());
        let size = if id.is_entry() { listing.size } else { reducible() as u32 };
        if size > 0 {
            let (at, point_value) = (matcher.candle.opens, matcher.instrument.point_value);
            let fee = matcher.instrument.fee_per_side * size.into();
            let fill = Fill { at, order: Some(id), contract, point_value, side, size, price, fee };
            self.update(Update::Filled(fill), emit);
        }
        if size < listing.size {
            self.update(Update::Ended { order: id, how: Ending::Cancelled }, emit);
        }
        if id.is_entry() {
            self.wake(id.stop_leg(), price, since, emit);
            return self.wake(id.target_leg(), price, since, emit);
        }
        let sibling = if id == id.stop_leg() { id.target_leg() } else { id.stop_leg() };
        if id.parent().is_some() && self.order(sibling).is_some() {
            self.update(Update::Ended { order: sibling, how: Ending::Cancelled }, emit);
        }
    }

    /// Brings a leg to life, if it waits, now that its entry has filled at `fill`.
    #[inline]
    fn wake(&mut self, leg: OrderId, fill: Price, since: Time, emit: &mut impl FnMut(Update)) {
        let Some(&Resting { listing, level, .. }) = self.order(leg).filter(|leg| leg.listing.held)
        else {
            return;
        };
        let (bracket, entered) = (Bracket { stop: level, target: level }, listing.side.opposite());
        let at = match listing.kind {
            OrderKind::Stop(_) => bracket.stop_from(fill, entered),
            _ => bracket.target_from(fill, entered),
        };
        let kind = at.map_or(listing.kind, |at| listing.kind.at(at));
        let listing = Listing { kind, held: false, ..listing };
        self.update(Update::Rested(Resting { listing, since, expires: None, level: None }), emit);
    }
}

impl Matcher<'_> {
    /// When and at what price this bar fills `order`.
    #[inline]
    fn hit(&self, order: &Resting) -> Option<(Phase, Price)> {
        match order.listing.side {
            Side::Buy => self.hit_facing(order, self.candle.high, self.candle.low, |price| price),
            Side::Sell => self.hit_facing(order, self.candle.low, self.candle.high, |price| -price),
        }
    }

    /// `flip` turns a sell's prices over, so that higher is always worse for the order.
    #[inline]
    fn hit_facing(
        &self,
        order: &Resting,
        worst: Price,
        best: Price,
        flip: impl Fn(Price) -> Price,
    ) -> Option<(Phase, Price)> {
        let (Listing { id, kind, .. }, candle) = (order.listing, self.candle);
        let (open, worst, best) = (flip(candle.open), flip(worst), flip(best));
        let on_tick = |price: Price| price.ceil_to(self.instrument.tick);
        let slipped =
            |price: Price| on_tick(price) + self.instrument.tick * self.fills.slippage_ticks.into();
        let from_open = order.since != self.mid_bar;
        let within = |phase| if id.is_entry() { Phase::Entry } else { phase };
        let (phase, price) = match kind.at(flip(kind.price().unwrap_or_default())) {
            OrderKind::Market => (Phase::Open, slipped(open)),
            OrderKind::Stop(stop) if from_open && open >= stop => (Phase::Open, slipped(open)),
            OrderKind::Stop(stop) if worst >= stop => (within(Phase::Stop), slipped(stop)),
            OrderKind::Stop(_) => return None,
            OrderKind::Limit(limit) => {
                let reaches = |price| {
                    price < limit || (price == limit && self.fills.limit == LimitFill::Touch)
                };
                let best =
                    if !from_open && self.entered_on_a_dip { flip(candle.close) } else { best };
                match (from_open && reaches(open), reaches(best)) {
                    (true, _) => (Phase::Open, on_tick(open).min(limit)),
                    (false, true) => (within(Phase::Target), limit),
                    (false, false) => return None,
                }
            }
        };
        Some((phase, flip(price)))
    }
}
