//! A book for one MNQ contract, fed a bar a minute.

use checkrein_kernel::{
    Bracket, Fill, Fills, Level, LimitFill, Market, NewOrder, OrderId, OrderKind, Request,
    TimeInForce,
};
use checkrein_market::{Catalog, Contract, Duration, Instrument, Price, Side, Time};
use checkrein_sim::{Book, Candle, Rejection, Update};

pub(crate) const ENTRY: OrderId = OrderId(1);

#[derive(Debug, Clone)]
pub(crate) struct Pit {
    pub(crate) book: Book,
    pub(crate) fills: Fills,
    pub(crate) now: Time,
    pub(crate) updates: Vec<Update>,
}

pub(crate) fn mnq() -> Instrument {
    Catalog::default().get("MNQ".parse().unwrap())
}

pub(crate) fn contract() -> Contract {
    "MNQ:2025-03".parse().unwrap()
}

pub(crate) fn price(points: f64) -> Price {
    Price::from_f64(points).unwrap()
}

/// An entry for one contract, at a quote of 100.
pub(crate) fn entry(side: Side, kind: OrderKind) -> NewOrder {
    let (bracket, time_in_force) = (Bracket::default(), TimeInForce::Day);
    let (id, contract, reference) = (ENTRY, contract(), price(100.0));
    NewOrder { id, contract, side, size: 1, kind, bracket, time_in_force, reference }
}

/// With a stop 5 points from the fill, and a target 10.
pub(crate) fn bracketed(side: Side, kind: OrderKind) -> NewOrder {
    let [stop, target] = [5.0, 10.0].map(|points| Some(Level::Distance(price(points))));
    NewOrder { bracket: Bracket { stop, target }, ..entry(side, kind) }
}

impl Pit {
    /// On a Tuesday morning, with a tick of slippage and limits that must be traded through.
    pub(crate) fn with(order: NewOrder) -> Self {
        let now = "2025-01-07T15:00:00Z".parse().unwrap();
        let mut pit = Self { book: Book::default(), fills: Fills::default(), now, updates: vec![] };
        pit.take(Request::Place(order)).unwrap();
        pit
    }

    pub(crate) fn touching(self) -> Self {
        Self { fills: Fills { limit: LimitFill::Touch, ..self.fills }, ..self }
    }

    pub(crate) fn take(&mut self, request: Request) -> Result<(), Rejection> {
        let market = |contract| Market::new(contract, mnq(), self.now);
        self.book.take(&request, market, self.now, &mut |update| self.updates.push(update))
    }

    /// Trades the next bar, and returns the prices at which it filled.
    pub(crate) fn bar(&mut self, prices: [f64; 4]) -> Vec<f64> {
        let ([open, high, low, close], before) = (prices.map(price), self.filled().len());
        let candle = Candle { opens: self.now, open, high, low, close };
        self.book.trade(contract(), &mnq(), self.fills, &candle, &mut |one| self.updates.push(one));
        self.now = self.now + Duration::minutes(1);
        self.filled()[before..].iter().map(|fill| fill.price.to_f64()).collect()
    }

    pub(crate) fn filled(&self) -> Vec<Fill> {
        let fill =
            |update: &Update| if let Update::Filled(fill) = update { Some(*fill) } else { None };
        self.updates.iter().filter_map(fill).collect()
    }
}
