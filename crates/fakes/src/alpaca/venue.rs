//! The fake as the shared suites drive it.

use std::sync::Arc;

use checkrein_brokers::{
    Clock,
    remote::{Connection, Secret},
};
use checkrein_kernel::BrokerKind;
use checkrein_market::{Money, Price};
use checkrein_store::Home;
use serde_json::json;

use super::{ACCOUNT, Alpaca, symbol};
use crate::{
    Server,
    suite::{Outside, Routes, Venue},
};

impl Venue for Alpaca {
    const BROKER: BrokerKind = BrokerKind::Alpaca;
    const SYMBOL: &str = "AAPL";

    fn start(clock: Arc<dyn Clock>, _: &Home) -> Self {
        Self::new(clock)
    }

    fn connection(&self) -> Connection {
        let mut connection =
            Connection::new(Self::BROKER, Secret::new(Self::KEY_ID), Secret::new(Self::SECRET));
        connection.url = self.server.url().parse().ok();
        (connection.account, connection.since) = (ACCOUNT.into(), self.host.clock.now());
        connection
    }

    fn server(&self) -> &Server {
        &self.server
    }

    fn trade_at(&self, price: Price) {
        self.set_price(Self::SYMBOL, price);
        self.host.book().liquidity = None;
    }

    fn freeze(&self) {
        let mut book = self.host.book();
        let now = book.now;
        book.market.stocks.values_mut().for_each(|stock| stock.prices.freeze(now));
    }

    fn held(&self) -> i64 {
        self.host.book().held(symbol(Self::SYMBOL))
    }

    fn under_stops(&self) -> u32 {
        self.stopped(Self::SYMBOL)
    }

    fn working(&self) -> usize {
        self.open_orders().len()
    }

    fn gain(&self) -> Money {
        self.cash() - Self::STARTING_CASH
    }
}

impl Outside for Alpaca {
    const ROUTES: Routes = Routes {
        place: "POST /v2/orders",
        cancel: "DELETE /v2/orders/*",
        positions: "GET /v2/positions",
        orders: "GET /v2/orders",
        fills: "GET /v2/account/activities/FILL",
    };

    fn limit_fills(&self, units: u32) {
        self.host.book().liquidity = Some(units);
    }

    fn order_by_hand(&self, limit: Option<Price>, tag: Option<&str>) {
        let order = json!({
            "symbol": Self::SYMBOL, "side": "buy", "qty": "1", "time_in_force": "gtc", "client_order_id": tag,
            "type": if limit.is_some() { "limit" } else { "market" }, "limit_price": limit.map(|it| it.to_string()),
            // A simple order would be a wash trade beside a working stop.
            "order_class": "oto", "take_profit": {"limit_price": "1000"},
        });
        let mut book = self.host.book();
        book.place(&order).unwrap();
        // The leg served only to get the order in.
        book.orders.pop();
    }

    /// Keys do not expire, but a call can still be turned away.
    fn expire_login(&self) {
        self.host.habits().refuses_keys_once = true;
    }

    fn scramble_events(&self) {
        self.host.habits().scrambles = true;
    }

    fn subscriptions(&self) -> Option<usize> {
        Some(self.host.habits().subscriptions)
    }
}
