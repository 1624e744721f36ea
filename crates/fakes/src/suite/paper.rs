//! The paper broker in a real home, with its prices from the fake ProjectX.

use std::sync::Arc;

use checkrein_brokers::{Broker, Clock, Cursor, Paper, Report, Tapes, remote::Connection};
use checkrein_kernel::{BrokerKind, Listing, OrderKind};
use checkrein_market::{Money, Price};
use checkrein_store::Home;

use super::{Venue, rig::ACCOUNT};
use crate::{ProjectX, Server};

#[derive(Debug)]
pub struct PaperOnLiveData {
    feed: ProjectX,
    home: Home,
    clock: Arc<dyn Clock>,
}

impl PaperOnLiveData {
    /// From the paper broker's own book, with no prices to move it on and no starting balance.
    fn report(&self) -> Report {
        let (home, feed) = (&self.home, Arc::new(Tapes::stored(self.home.clone())));
        let mut paper =
            Paper::new(home.disk().clone(), &home.account(ACCOUNT), self.clock.clone(), feed);
        paper.report(Cursor::Start).unwrap()
    }

    fn orders(&self) -> Vec<Listing> {
        self.report().orders.unwrap().working
    }
}

impl Venue for PaperOnLiveData {
    const BROKER: BrokerKind = BrokerKind::Paper;
    const SYMBOL: &str = ProjectX::SYMBOL;

    fn start(clock: Arc<dyn Clock>, home: &Home) -> Self {
        Self { feed: ProjectX::new(clock.clone()), home: home.clone(), clock }
    }

    fn connection(&self) -> Connection {
        Venue::connection(&self.feed)
    }

    fn server(&self) -> &Server {
        &self.feed.server
    }

    fn trade_at(&self, price: Price) {
        self.feed.trade_at(price);
    }

    fn freeze(&self) {
        self.feed.freeze();
    }

    fn held(&self) -> i64 {
        assert_eq!(self.feed.held(), 0, "a paper order reached the broker that gives its prices");
        self.report().positions.unwrap().iter().map(|position| position.size.unwrap()).sum()
    }

    fn under_stops(&self) -> u32 {
        let is_live_stop =
            |order: &Listing| !order.held && matches!(order.kind, OrderKind::Stop(_));
        self.orders().into_iter().filter(is_live_stop).map(|order| order.size).sum()
    }

    fn working(&self) -> usize {
        self.orders().len()
    }

    fn gain(&self) -> Money {
        self.report().balance.unwrap()
    }
}
