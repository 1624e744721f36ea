//! Which orders a bar fills, and at what price.
//!
//! A bar does not tell the order of its prices, so every doubt goes against the trader:
//!
//! 1. Whatever the open has reached fills there, however far it gapped.
//! 2. Then entries fill, then stops, and targets last.
//! 3. Market and stop orders slip. A limit order never does, and by default must be traded through.
//! 4. An exit fills no more than is held.

use checkrein_kernel::{Band, Bracket, Ending, Fill, Fills, LimitFill, Listing, OrderKind};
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
            let live = self
                .orders
                .iter()
                .filter(|order| order.listing.contract == contract && !order.listing.held);
            let hits = live
                .filter(|order| order.since <= latest)
                .filter_map(|order| Some((matcher.hit(order)?, order)));
            let Some(((phase, price), order)) = hits.min_by_key(|((phase, _), _)| *phase) else {
                return;
            };
            let listing = order.listing;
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
        let reducible = (self.held(contract) * -side.sign()).clamp(0, listing.size.into()) as u32;
        let size = if id.is_entry() { listing.size } else { reducible };
        if size > 0 {
            let (at, point_value) = (matcher.candle.opens, matcher.instrument.point_value);
            let fee = matcher.instrument.fee_per_side * size.into();
            let fill = Fill { at, order: Some(id), contract, point_value, side, size, price, fee };
            self.update(Update::Filled(fill), emit);
        }
        if size < listing.size {
            self.update(Update::Ended { order: id, how: Ending::Cancelled }, emit);
        }
        for leg in self.legs(id).into_iter().flatten() {
            let bracket = Bracket { stop: leg.level, target: leg.level };
            let at = match leg.listing.kind {
                OrderKind::Stop(_) => bracket.stop_from(price, side),
                _ => bracket.target_from(price, side),
            };
            let kind = at.map_or(leg.listing.kind, |at| leg.listing.kind.at(at));
            let listing = Listing { kind, held: false, ..leg.listing };
            self.update(
                Update::Rested(Resting { listing, since, expires: None, level: None }),
                emit,
            );
        }
        let sibling = if id == id.stop_leg() { id.target_leg() } else { id.stop_leg() };
        if id.parent().is_some() && self.order(sibling).is_some() {
            self.update(Update::Ended { order: sibling, how: Ending::Cancelled }, emit);
        }
    }
}

impl Matcher<'_> {
    /// When and at what price this bar fills `order`.
    #[inline]
    fn hit(&self, order: &Resting) -> Option<(Phase, Price)> {
        let Listing { id, side, kind, .. } = order.listing;
        // Prices are flipped for a sell, so that higher is always worse for the order.
        let (sign, candle) = (side.sign(), self.candle);
        let (worst, best) =
            if side == Side::Buy { (candle.high, candle.low) } else { (candle.low, candle.high) };
        let (open, worst, best) = (candle.open * sign, worst * sign, best * sign);
        let on_tick = |price: Price| price.ceil_to(self.instrument.tick);
        let slipped =
            |price: Price| on_tick(price) + self.instrument.tick * self.fills.slippage_ticks.into();
        let from_open = order.since != self.mid_bar;
        let within = |phase| if id.is_entry() { Phase::Entry } else { phase };
        let (phase, price) = match kind.at(kind.price().unwrap_or_default() * sign) {
            OrderKind::Market => (Phase::Open, slipped(open)),
            OrderKind::Stop(stop) if from_open && open >= stop => (Phase::Open, slipped(open)),
            OrderKind::Stop(stop) if worst >= stop => (within(Phase::Stop), slipped(stop)),
            OrderKind::Stop(_) => return None,
            OrderKind::Limit(limit) => {
                let reaches = |price| {
                    price < limit || (price == limit && self.fills.limit == LimitFill::Touch)
                };
                let best =
                    if !from_open && self.entered_on_a_dip { candle.close * sign } else { best };
                match (from_open && reaches(open), reaches(best)) {
                    (true, _) => (Phase::Open, on_tick(open).min(limit)),
                    (false, true) => (within(Phase::Target), limit),
                    (false, false) => return None,
                }
            }
        };
        Some((phase, price * sign))
    }
}
