//! A fake ProjectX gateway, and a fake MCP server in front of the same book.

mod book;
mod hubs;
mod mcp;
mod rest;

use std::{
    io::BufReader,
    net::TcpStream,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use checkrein_brokers::{
    Clock, SystemClock,
    remote::{Connection, Secret},
};
use checkrein_kernel::BrokerKind;
use checkrein_market::{Calendar, Money, Price};
use checkrein_store::Home;

pub use self::{book::Book, mcp::Mcp};
use crate::{
    Call, Closed, Peer, Reply, Server, Service, Spec, Switchboard,
    suite::{Outside, Routes, Venue},
};

/// It has MNQ and ES, each at 200 until told otherwise.
#[derive(Debug)]
pub struct ProjectX {
    pub server: Server,
    gateway: Arc<Gateway>,
}

#[derive(Debug)]
struct Gateway(Mutex<Book>);

impl ProjectX {
    pub const USER: &str = "trader-one";
    pub const KEY: &str = "PLANTEDx9Kq2mVw7Lr4TzB8nYc3H=";
    /// A paid evaluation, which calls itself simulated as the practice account does.
    pub const COMBINE: i64 = 1001;
    pub const PRACTICE: i64 = 1002;

    pub fn new(clock: Arc<dyn Clock>) -> Self {
        Self::keeping(Calendar::CmeEquity, clock)
    }

    /// On this machine's clock, for a mandate that gives its instruments the calendar `24x7`.
    pub fn around_the_clock() -> Self {
        Self::keeping(Calendar::AlwaysOpen, Arc::new(SystemClock))
    }

    fn keeping(calendar: Calendar, clock: Arc<dyn Clock>) -> Self {
        let gateway = Arc::new(Gateway(Mutex::new(Book::new(calendar, clock.clone()))));
        let spec = Spec::load("projectx.json", &["POST /api/Order/v2/query"]);
        Self { server: Server::start(gateway.clone(), clock, Vec::from_iter(spec)), gateway }
    }

    pub fn book(&self) -> MutexGuard<'_, Book> {
        self.gateway.book()
    }

    fn connection(&self, broker: BrokerKind) -> Connection {
        let mut connection =
            Connection::new(broker, Secret::new(Self::USER), Secret::new(Self::KEY));
        connection.url = self.server.url().parse().ok();
        (connection.account, connection.since) = (Self::COMBINE.to_string(), self.book().now());
        connection
    }
}

impl Gateway {
    fn book(&self) -> MutexGuard<'_, Book> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Service for Gateway {
    fn answer(&self, call: &Call, board: &Switchboard) -> Reply {
        self.book().answer(call, board)
    }

    fn admits(&self, call: &Call) -> bool {
        call.query.get("access_token").is_some_and(|token| self.book().session_of(token).is_some())
    }

    fn converse(&self, call: &Call, peer: &mut Peer, board: &Switchboard) -> Result<(), Closed> {
        hubs::converse(self, call, peer, board)
    }

    fn tunnel(&self, stream: BufReader<TcpStream>, board: &Switchboard) {
        mcp::converse(self, stream, board);
    }
}

impl Venue for ProjectX {
    const BROKER: BrokerKind = BrokerKind::ProjectX;
    const SYMBOL: &str = "MNQ";

    fn start(clock: Arc<dyn Clock>, _: &Home) -> Self {
        Self::new(clock)
    }

    fn connection(&self) -> Connection {
        self.connection(Self::BROKER)
    }

    fn server(&self) -> &Server {
        &self.server
    }

    fn trade_at(&self, price: Price) {
        self.book().trade_at("MNQ", price);
    }

    fn freeze(&self) {
        self.book().freeze();
    }

    fn held(&self) -> i64 {
        self.book().held()
    }

    fn under_stops(&self) -> u32 {
        self.book().under_stops()
    }

    fn working(&self) -> usize {
        self.book().working()
    }

    fn gain(&self) -> Money {
        self.book().gain(Self::COMBINE)
    }
}

impl Outside for ProjectX {
    const ROUTES: Routes = Routes {
        place: "POST /api/Order/place",
        cancel: "POST /api/Order/cancel",
        positions: "POST /api/Position/searchOpen",
        orders: "POST /api/Order/v2/query",
        fills: "POST /api/Trade/search",
    };

    fn limit_fills(&self, units: u32) {
        self.book().liquidity = units;
    }

    fn order_by_hand(&self, limit: Option<Price>, tag: Option<&str>) {
        self.book().order_by_hand(limit, tag);
    }

    fn expire_login(&self) {
        self.book().end_sessions();
    }

    fn scramble_events(&self) {
        self.book().scrambles = true;
    }

    fn subscriptions(&self) -> Option<usize> {
        Some(self.book().subscriptions)
    }
}
