//! An account that is driven through the four functions alone, with a broker that always agrees.

use checkrein_kernel::{
    Action, Answer, Bracket, BrokerFacts, BrokerPosition, Change, Duty, Event, Facts, Fill, Level,
    Listing, Mandate, MandateFile, Market, OrderId, OrderKind, Proposal, Quote, Refusal, Request,
    State, Verdict, View, admit, apply, duties, observe,
};
use checkrein_market::{Catalog, Contract, Duration, Money, Price, Side};

pub(crate) const MNQ: &str = "MNQ:2027-03";
pub(crate) const MES: &str = "MES:2027-03";
pub(crate) const NQ: &str = "NQ:2027-03";
pub(crate) const CALL: &str = "AAPL270219C00190000";

const MANDATE: [&str; 13] = [
    "id = 1",
    "broker = 'paper'",
    "starting_balance = 50000",
    "instruments = ['MNQ', 'MES', 'NQ', 'AAPL']",
    "options_on = ['AAPL']",
    "limits.order_size = 100",
    "limits.position_size = 100",
    "limits.open_symbols = 3",
    "limits.risk_per_trade = 5000",
    "limits.daily_loss = 10000",
    "limits.order_notional = 5000000",
    "limits.overnight_gap = '0%'",
    "fills.slippage_ticks = 0",
];

/// The usual mandate, with `changes` added or in place of the lines that have their keys.
pub(crate) fn text(changes: &[&str]) -> String {
    let key = |line: &str| line.split(' ').next().unwrap().to_owned();
    let kept = MANDATE.iter().filter(|line| changes.iter().all(|change| key(change) != key(line)));
    kept.chain(changes).fold("[accounts.sim]".into(), |text, line| text + "\n" + line)
}

pub(crate) fn contract(name: &str) -> Contract {
    name.parse().unwrap()
}

pub(crate) fn price(value: f64) -> Price {
    Price::from_f64(value).unwrap()
}

pub(crate) fn dollars(value: f64) -> Money {
    Money::from_f64(value).unwrap()
}

pub(crate) fn bare(name: &str, side: Side, size: u32) -> Proposal {
    Proposal::new(contract(name), side, size, OrderKind::Market)
}

/// A market order with a stop `points` from its fill.
pub(crate) fn buy(name: &str, size: u32, points: f64) -> Proposal {
    let bracket = Bracket { stop: Some(Level::Distance(price(points))), target: None };
    Proposal { bracket, ..bare(name, Side::Buy, size) }
}

pub(crate) struct Account {
    pub(crate) state: State,
    pub(crate) facts: Facts,
    pub(crate) mandate: Mandate,
    catalog: Catalog,
}

impl Account {
    /// Flat, at 10:00 in New York on a Monday.
    pub(crate) fn new(changes: &[&str]) -> Self {
        let file = MandateFile::parse(text(changes).as_bytes()).unwrap();
        let cash = Some(dollars(50_000.0));
        let (positions, foreign_orders) = (Some(Vec::new()), Some(Vec::new()));
        let broker = BrokerFacts { positions, foreign_orders, balance: cash, buying_power: cash };
        let now = "2027-01-11T10:00-05:00".parse().unwrap();
        let facts = Facts { now, watched: true, broker, ..Facts::default() };
        let mandate = file.accounts["sim"].clone();
        let mut account = Self { state: State::default(), facts, mandate, catalog: file.catalog };
        let prices =
            [(MNQ, 20_000.0), (NQ, 20_000.0), (MES, 6_000.0), ("AAPL", 200.0), (CALL, 1.5)];
        prices.into_iter().for_each(|(name, at)| account.quote(name, at));
        account
    }

    /// Sets a price, and records what falls due at it.
    pub(crate) fn quote(&mut self, name: &str, at: f64) {
        self.set_quote(contract(name), price(at));
        self.settle();
    }

    pub(crate) fn wait(&mut self, time: Duration) {
        self.facts.now = self.facts.now + time;
        for market in self.facts.markets.clone() {
            self.set_quote(market.contract, market.quote.unwrap().bid);
        }
        self.settle();
    }

    pub(crate) fn record(&mut self, change: Change) {
        apply(&mut self.state, &Event { at: self.facts.now, change });
        let held =
            |contract| BrokerPosition { contract, size: Some(self.state.net_size(contract)) };
        self.facts.broker.positions =
            Some(self.state.lots().map(|lot| held(lot.contract)).collect());
    }

    pub(crate) fn view(&self) -> View {
        observe(&self.state, &self.facts, &self.mandate)
    }

    pub(crate) fn admit(&self, action: Action) -> Verdict {
        admit(&self.state, &self.facts, &self.mandate, &action)
    }

    pub(crate) fn refusals(&self, action: Action) -> Vec<Refusal> {
        match self.admit(action) {
            Verdict::Refused(refusals) => refusals,
            _ => Vec::new(),
        }
    }

    pub(crate) fn codes(&self, proposal: Proposal) -> Vec<&'static str> {
        self.refusals(Action::Place(proposal)).iter().map(Refusal::code).collect()
    }

    /// Admits an order and records its intent, as if the broker had not answered.
    pub(crate) fn intend(&mut self, proposal: Proposal) -> Vec<Listing> {
        let verdict = self.admit(Action::Place(proposal));
        let Verdict::Admitted(admitted) = verdict else { panic!("{proposal}: {verdict:?}") };
        let Request::Place(order) = *admitted.request() else { panic!("{admitted:?}") };
        self.record(Change::Intended(*admitted.intent()));
        order.listings(order.reference).collect()
    }

    /// Leaves an order working.
    pub(crate) fn send(&mut self, proposal: Proposal) -> Vec<Listing> {
        let listings = self.intend(proposal);
        self.record(Change::Answered { order: listings[0].id, answer: Answer::Accepted });
        listings.iter().for_each(|&listing| self.record(Change::Listed(listing)));
        listings
    }

    /// Sends an order, fills it at the quote and wakes its legs.
    pub(crate) fn enter(&mut self, proposal: Proposal) -> OrderId {
        let listings = self.send(proposal);
        let units = i64::from(proposal.size) * proposal.side.sign();
        self.fill(Some(listings[0].id), proposal.contract, units);
        for &leg in &listings[1..] {
            self.record(Change::Listed(Listing { held: false, ..leg }));
        }
        listings[0].id
    }

    /// A fill at the quote, of an order of ours or else by hand.
    pub(crate) fn fill(&mut self, order: Option<OrderId>, contract: Contract, units: i64) {
        let market = *self.facts.market(contract).unwrap();
        self.record(Change::Filled(Fill {
            at: self.facts.now,
            order,
            contract,
            point_value: market.instrument.point_value,
            side: Side::of(units).unwrap(),
            size: units.unsigned_abs() as u32,
            price: market.quote.unwrap().bid,
            fee: market.instrument.fee_per_side * units.abs(),
        }));
    }

    /// One round trip in a stock, which has no fees, for exactly `profit`.
    pub(crate) fn make(&mut self, profit: f64) {
        let entry = self.enter(buy("AAPL", 1, 1.0));
        self.set_quote(contract("AAPL"), price(200.0 + profit));
        self.fill(Some(entry.stop_leg()), contract("AAPL"), -1);
        self.quote("AAPL", 200.0);
    }

    fn set_quote(&mut self, contract: Contract, at: Price) {
        let (now, instrument) = (self.facts.now, self.catalog.get(contract.symbol));
        self.facts.markets.retain(|market| market.contract != contract);
        let quote = Some(Quote::last(at, now));
        self.facts.markets.push(Market { quote, ..Market::new(contract, instrument, now) });
    }

    fn settle(&mut self) {
        while let Some(Duty::Record(change)) = duties(&self.state, &self.facts, &self.mandate).pop()
        {
            self.record(change);
        }
    }
}
