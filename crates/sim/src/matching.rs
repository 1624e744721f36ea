//! Which orders a bar fills, and at what price.
//!
//! A bar does not tell the order of its prices, so every doubt goes against the trader:
//!
//! 1. Whatever the open has reached fills there, however far it gapped.
//! 2. Then entries fill, then stops, and targets last.
//! 3. Market and stop orders slip. A limit order never does, and by default must be traded through.
//! 4. An exit fills no more than is held.

use std::hint::select_unpredictable;

use checkrein_kernel::{Band, Ending, Fill, Fills, LimitFill, Listing, OrderId, OrderKind};
use checkrein_market::{Bar, Calendar, Columns, Contract, Instrument, Price, Side, Time};

use crate::{Book, Listener, Resting};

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

    /// A single price.
    pub fn flat(price: Price, opens: Time) -> Self {
        Self { opens, open: price, high: price, low: price, close: price }
    }

    /// All that is known at `now` of a bar that has not closed: its `open`. `None` if it has not
    /// begun, or lies in extended hours.
    pub fn under_way(open: f64, span: (Time, Time), calendar: Calendar, now: Time) -> Option<Self> {
        let (opens, _) = span;
        let candle = Self::flat(Price::from_f64(open)?, opens);
        (opens < now && calendar.trades_during(span)).then_some(candle)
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
        emit: &mut impl Listener,
    ) {
        self.expire(contract, candle.opens, emit);
        let mid_bar = Time::from_millis(candle.opens.millis() + 1);
        let mut matcher = Matcher { instrument, fills, candle, mid_bar, entered_on_a_dip: false };
        let Candle { opens: mut latest, open, high, low, close } = *candle;
        // A vendor's open or close may lie outside the bar's range.
        let (lowest, highest) =
            (low.min(open).min(close).min(high), high.max(open).max(close).max(low));
        loop {
            let mut first: Option<(Phase, Price, &Listing)> = None;
            for order @ Resting { listing, since, .. } in &self.orders {
                if !listing.held
                    && *since <= latest
                    && listing.contract == contract
                    && !untouched(listing).holds(lowest, highest)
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
            if !order.listing.held {
                band = band.and(untouched(&order.listing));
            }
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
        emit: &mut impl Listener,
    ) {
        let Listing { id, contract, side, .. } = *listing;
        let reducible = || (self.held(contract) * -side.sign()).clamp(0, listing.size.into());
        let size = if id.is_entry() { listing.size } else { reducible() as u32 };
        if size > 0 {
            let (at, point_value) = (matcher.candle.opens, matcher.instrument.point_value);
            let fee = matcher.instrument.fee_per_side * size.into();
            let fill = Fill { at, order: Some(id), contract, point_value, side, size, price, fee };
            self.execute(&fill, emit);
        }
        if size < listing.size {
            self.withdraw(id, Ending::Cancelled, emit);
        }
        if id.is_entry() {
            return self.wake(id, price, since, emit);
        }
        let sibling = if id == id.stop_leg() { id.target_leg() } else { id.stop_leg() };
        if id.parent().is_some() && self.order(sibling).is_some() {
            self.withdraw(sibling, Ending::Cancelled, emit);
        }
    }

    /// Brings to life the legs that wait for `entry`, now that it has filled at `fill`.
    #[inline]
    fn wake(&mut self, entry: OrderId, fill: Price, since: Time, emit: &mut impl Listener) {
        for leg in &mut self.orders {
            let (listing, level) = (&mut leg.listing, leg.level);
            if !listing.held || listing.id.parent() != Some(entry) {
                continue;
            }
            let is_stop = matches!(listing.kind, OrderKind::Stop(_));
            let at = level.and_then(|level| level.after(fill, -listing.side.sign(), is_stop));
            listing.kind = at.map_or(listing.kind, |at| listing.kind.at(at));
            (listing.held, leg.since, leg.expires, leg.level) = (false, since, None, None);
            emit.rested(leg);
        }
    }
}

/// The prices that cannot fill a live order.
#[inline]
fn untouched(order: &Listing) -> Band {
    let (price, fills_above) = match order.kind {
        OrderKind::Market => return Band::NONE,
        OrderKind::Stop(price) => (price, order.side == Side::Buy),
        OrderKind::Limit(price) => (price, order.side == Side::Sell),
    };
    let Band { floor, ceiling } = Band::ANY;
    Band {
        floor: select_unpredictable(fills_above, floor, price),
        ceiling: select_unpredictable(fills_above, price, ceiling),
    }
}

impl Matcher<'_> {
    /// When and at what price this bar fills `order`.
    #[inline(never)]
    fn hit(&self, order: &Resting) -> Option<(Phase, Price)> {
        let (Listing { id, kind, side, .. }, candle) = (order.listing, self.candle);
        // A sell's prices are turned over, so that higher is always worse for the order.
        let flip = |price: Price| price * side.sign();
        let (high, low) = (candle.high, candle.low);
        let (worst, best) = select_unpredictable(side == Side::Buy, (high, low), (low, high));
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
