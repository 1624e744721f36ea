//! A fake Alpaca: its trading host, its data host, and both sockets.

mod book;
mod data;
mod market;
mod orders;
mod sockets;
mod trading;
mod venue;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use checkrein_brokers::Clock;
use checkrein_market::{Bars, Money, Price, Side, Symbol};
use serde_json::{Value, json};

use self::{
    book::{Book, Held, value},
    market::{CALENDAR, Stock},
    orders::complaint,
    trading::missing,
};
use crate::{Call, Closed, Peer, Reply, Server, Service, Spec, Switchboard};

const ACCOUNT: &str = "904837e3-3b76-47ec-b432-046db621571b";

/// It is on the free data plan and has `AAPL` at 200 until told otherwise, and options on every stock. Whatever falls due as its
/// clock moves happens at the next call.
#[derive(Debug)]
pub struct Alpaca {
    pub server: Server,
    host: Arc<Host>,
}

#[derive(Debug)]
struct Host {
    clock: Arc<dyn Clock>,
    book: Mutex<Book>,
    habits: Mutex<Habits>,
}

#[derive(Debug, Default)]
struct Habits {
    refuses_keys_once: bool,
    fills_before_replacing: bool,
    is_subscribed: bool,
    scrambles: bool,
    subscriptions: usize,
    /// The free plan allows one.
    has_quote_socket: bool,
}

fn symbol(name: &str) -> Symbol {
    name.parse().unwrap()
}

impl Alpaca {
    pub const KEY_ID: &str = "PKFAKE7Q2M4X9R1T6B3N";
    pub const SECRET: &str = "PLANTEDr8Wn3Yc6Hk1Vq9Zt4Lm7Bx2Ds5Gf0Ja";
    pub const STARTING_CASH: Money = Money::new(100_000, 0);

    pub fn new(clock: Arc<dyn Clock>) -> Self {
        let book = Mutex::new(Book { cash: Self::STARTING_CASH, ..Book::default() });
        let host = Arc::new(Host { clock: clock.clone(), book, habits: Mutex::default() });
        let specs = ["alpaca-trading.json", "alpaca-market-data.json"];
        let specs = specs.into_iter().filter_map(|file| Spec::load(file, &[])).collect();
        let fake = Self { server: Server::start(host.clone(), clock, specs), host };
        fake.set_price("AAPL", Price::new(200, 0));
        fake
    }

    /// Lists the stock if need be, and fills whatever the price reaches. With daily bars, it holds
    /// until the next open.
    pub fn set_price(&self, stock: &str, price: Price) {
        let mut book = self.host.book();
        let now = book.now;
        let stock = book.market.stocks.entry(symbol(stock)).or_insert_with(|| Stock::new(price));
        stock.prices.set(price, now);
        stock.set_at = now;
        book.advance(now);
    }

    /// Gives a stock daily bars, as they traded. Each is served once its session has opened, and the
    /// price is its open until 12:30 in New York and its close from then on.
    pub fn set_daily_bars(&self, stock: &str, bars: &Bars) {
        self.host.book().market.stocks.insert(symbol(stock), Stock::from_daily(bars));
    }

    /// Every other option has 1,000.
    pub fn set_open_interest(&self, option: &str, contracts: u32) {
        self.host.book().market.open_interest.insert(symbol(option), contracts);
    }

    /// As of today. A forward split adjusts working orders, and a reverse split cancels them.
    pub fn split(&self, stock: &str, new: u32, old: u32) {
        let (mut book, stock) = (self.host.book(), symbol(stock));
        let (now, rebase) = (book.now, |price: Price| {
            price.share(old.into(), new.into()).floor_to(Price::new(1, 2))
        });
        let price = rebase(book.market.touch(stock, now).unwrap().bid);
        let listed = book.market.stocks.get_mut(&stock).unwrap();
        listed.splits.push((CALENDAR.trading_day(now), new, old));
        listed.prices.set(price, now);
        listed.set_at = now;
        book.positions
            .entry(stock)
            .and_modify(|held| held.qty = held.qty * i64::from(new) / i64::from(old));
        for order in book.orders.iter_mut().filter(|order| order.symbol == stock && order.is_live())
        {
            (order.limit, order.stop, order.updated) =
                (order.limit.map(rebase), order.stop.map(rebase), now);
            if new > old { order.qty = order.qty * new / old } else { order.status = "canceled" }
        }
    }

    /// Shares that the owner had before Checkrein came.
    pub fn hold(&self, stock: &str, shares: i64) {
        let (mut book, stock) = (self.host.book(), symbol(stock));
        let cost = value(stock, book.market.touch(stock, book.now).unwrap().bid, shares);
        book.positions.insert(stock, Held { qty: shares, cost });
    }

    /// Leaves the free plan, so that the bars of all exchanges come without delay.
    pub fn subscribe(&self) {
        self.host.habits().is_subscribed = true;
    }

    /// The next order that is changed fills before its replacement takes effect.
    pub fn fill_before_replacing(&self) {
        self.host.habits().fills_before_replacing = true;
    }

    /// A call by the owner, which meets no fault and is not counted.
    pub fn by_hand(&self, method: &str, path: &str, body: Value) -> Reply {
        let call = Call { method: method.into(), path: path.into(), body, ..Call::default() };
        self.host.route(&call).unwrap_or_else(|refusal| refusal)
    }

    pub fn cash(&self) -> Money {
        self.host.book().cash
    }

    /// Cash, and all that is held at its bid.
    pub fn equity(&self) -> Money {
        self.host.book().equity()
    }

    /// Each symbol that is held, with its size.
    pub fn positions(&self) -> Vec<(String, i64)> {
        self.host
            .book()
            .positions
            .iter()
            .map(|(symbol, held)| (symbol.to_string(), held.qty))
            .collect()
    }

    /// The orders that have not ended, legs included, as Alpaca shows them.
    pub fn open_orders(&self) -> Vec<Value> {
        let book = self.host.book();
        (0..book.orders.len())
            .filter(|&it| book.orders[it].is_live())
            .map(|it| book.show(it))
            .collect()
    }

    /// The shares of `stock` that live stops would sell or buy back.
    pub fn stopped(&self, stock: &str) -> u32 {
        let (book, stock) = (self.host.book(), symbol(stock));
        let exits =
            book.active(stock).filter(|(_, order)| Side::of(book.held(stock)) != Some(order.side));
        exits.filter(|(_, order)| order.stop.is_some()).map(|(_, order)| order.remaining()).sum()
    }
}

impl Host {
    /// As it stands now.
    fn book(&self) -> MutexGuard<'_, Book> {
        let mut book = self.book.lock().unwrap_or_else(PoisonError::into_inner);
        book.advance(self.clock.now());
        book
    }

    fn habits(&self) -> MutexGuard<'_, Habits> {
        self.habits.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn route(&self, call: &Call) -> Result<Reply, Reply> {
        let mut book = self.book();
        let path: Vec<_> = call.path.split('/').skip(1).collect();
        let body = match (call.method.as_str(), path.as_slice()) {
            ("GET", ["v2", "account"]) => book.account(),
            ("GET", ["v2", "account", "activities", "FILL"]) => book.list_fills(call)?,
            ("GET", ["v2", "positions"]) => book.list_positions(),
            ("GET", ["v2", "orders"]) => book.list_orders(call)?,
            ("POST", ["v2", "orders"]) => {
                let index = book.place(&call.body)?;
                book.show_nested(index)
            }
            (method, ["v2", "orders", id]) => {
                let index = book.find(id).ok_or_else(missing)?;
                match method {
                    "DELETE" => return book.cancel(index).map(|()| Reply::status(204)),
                    "PATCH" => {
                        let fills_first = std::mem::take(&mut self.habits().fills_before_replacing);
                        let new = book.replace(index, &call.body, fills_first)?;
                        let mut shown = book.show(new);
                        shown["status"] = "pending_new".into();
                        shown
                    }
                    _ => book.show(index),
                }
            }
            ("GET", ["v2", "assets", name]) => book.asset(name)?,
            ("GET", ["v2", "options", "contracts"]) => book.list_contracts(call)?,
            ("GET", ["v2", "stocks", "snapshots"]) => book.stock_snapshots(call)?,
            ("GET", ["v2", "stocks", "bars"]) => {
                book.stock_bars(call, self.habits().is_subscribed)?
            }
            ("GET", ["v1", "corporate-actions"]) => book.corporate_actions(call)?,
            ("GET", ["v1beta1", "options", "quotes", "latest"]) => book.option_quotes(call)?,
            ("GET", ["v1beta1", "options", "snapshots", root]) => {
                book.option_snapshots(call, root)?
            }
            // Its options are quoted, and never trade.
            ("GET", ["v1beta1", "options", "bars"]) => json!({"bars": {}, "next_page_token": null}),
            _ => return Err(Reply::status(501)),
        };
        Ok(Reply::ok(body))
    }
}

impl Service for Host {
    fn answer(&self, call: &Call, board: &Switchboard) -> Reply {
        let keys = (call.header("apca-api-key-id"), call.header("apca-api-secret-key"));
        if keys != (Alpaca::KEY_ID, Alpaca::SECRET)
            || std::mem::take(&mut self.habits().refuses_keys_once)
        {
            return complaint(401, 40_110_000, "request is not authorized");
        }
        self.route(call).unwrap_or_else(|refusal| {
            // These come of a wrong adapter, whatever the market does.
            if refusal.status == 501 || refusal.body["code"] == 40_010_001 {
                board.violate(format!("{} {}: {refusal:?}", call.method, call.path));
            }
            refusal
        })
    }

    fn converse(&self, call: &Call, peer: &mut Peer, board: &Switchboard) -> Result<(), Closed> {
        match call.path.as_str() {
            "/stream" => self.stream_trades(peer, board),
            "/v2/iex" => self.stream_quotes(peer, board),
            other => {
                board.violate(format!("the free plan has no socket at {other}"));
                Ok(())
            }
        }
    }
}
