//! An account's report: its fills, positions, orders and balance.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use checkrein_kernel::{Admitted, Answer, BrokerPosition, Fill, Mandate};
use checkrein_market::{Catalog, Duration, Money, Symbol, Time};
use checkrein_net::{Request, escape};
use checkrein_store::Digest;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Alpaca,
    api::{MOST_PAGES, too_long},
    orders::Book,
    wire,
};
use crate::{
    Broker, BrokerError, Cursor, Execution, Report,
    remote::{CallError, Need, Sender, Tags},
};

/// How far the lists are taken to lag.
const LAG: Duration = Duration::seconds(5);
/// A fill that is listed later than this after it happened is missed, and shows as a mismatch.
const OVERLAP: Duration = Duration::minutes(10);
const ORDERS_PER_PAGE: usize = 500;
const FILLS_PER_PAGE: usize = 100;

#[derive(Debug)]
pub(super) struct Account {
    pub(super) alpaca: Arc<Alpaca>,
    pub(super) tags: Tags,
    pub(super) catalog: Catalog,
    /// Where the last report began.
    from: Option<Time>,
    /// What the broker answered to our requests, for as long as its lists may lack it.
    pub(super) answers: Vec<wire::Order>,
    /// Those from `from` on, and when they were read. They never change, so only newer ones are asked for.
    fills: (BTreeMap<String, wire::Fill>, Time),
    /// Of the orders behind fills that no list reaches back to.
    looked_up: HashMap<String, Sender>,
}

impl Account {
    pub(super) fn new(alpaca: Arc<Alpaca>, tags: Tags) -> Self {
        let (catalog, from, answers, fills, looked_up) = Default::default();
        Self { alpaca, tags, catalog, from, answers, fills, looked_up }
    }

    /// With whether an order filled while its lists were read, so that they may disagree.
    fn read(&mut self, from: Time, need: Need) -> Result<(Report, bool), CallError> {
        let alpaca = self.alpaca.clone();
        let (account, time): (wire::Account, _) =
            alpaca
                .trading
                .get_dated(Request::get("/v2/account"), need, || alpaca.link.clock.now())?;
        if account.id != alpaca.link.connection.account {
            return Err(CallError::Refused("these keys now open another account".into()));
        }
        // Fills come first, so that the orders behind them are listed.
        self.read_fills(from, time, need)?;
        let held = alpaca.trading.get(Request::get("/v2/positions"), need).map(positions);
        let book = self.read_book(from, need);
        let (positions, cost) = match (held, &book) {
            (Ok(Some((positions, cost))), _) => (Some(positions), cost),
            (_, Err(error)) => return Err(error.clone()),
            (_, Ok(_)) => (None, None),
        };
        let (settled, book) = (time - LAG, book.ok());
        // Without the orders nobody can tell whose a fill is, so it waits for the next report.
        let executions = book.as_ref().map(|book| self.executions(book, need)).transpose()?;
        let overlap = settled - OVERLAP;
        let oldest = book.as_ref().and_then(|book| book.oldest_unfinished(overlap));
        self.answers.retain(|order| order.changed() >= settled);
        let is_listed = |order: &wire::Order| {
            self.fills
                .0
                .values()
                .any(|it| it.order_id == order.id && it.cum_qty == order.filled_qty)
        };
        let is_torn = !book.iter().flat_map(|book| book.lately_filled(settled)).all(is_listed);
        let report = Report {
            time,
            settled,
            positions,
            orders: book.as_ref().map(Book::orders),
            executions: executions.unwrap_or_default(),
            balance: account.cash.zip(cost).map(|(cash, cost)| cash + cost),
            buying_power: account.buying_power,
            cursor: Cursor::Time(oldest.map_or(overlap, |it| it.min(overlap)).max(from)),
        };
        Ok((report, is_torn))
    }

    fn read_fills(&mut self, from: Time, now: Time, need: Need) -> Result<(), CallError> {
        let is_known = self.from.is_some_and(|known| known <= from);
        let after = if is_known { from.max(self.fills.1.min(now) - OVERLAP) } else { from };
        let request = Request::get("/v2/account/activities/FILL")
            .query("after", just_before(after))
            .query("direction", "asc")
            .query("page_size", FILLS_PER_PAGE);
        let mut page = request.clone();
        for _ in 0..MOST_PAGES {
            let rows: Vec<wire::Fill> = self.alpaca.trading.get(page, need)?;
            let last = rows.last().filter(|_| rows.len() >= FILLS_PER_PAGE).map(|it| it.id.clone());
            self.fills.0.extend(rows.into_iter().map(|fill| (fill.id.clone(), fill)));
            let Some(last) = last else {
                self.fills.0.retain(|_, fill| Time::from(fill.transaction_time) >= from);
                (self.from, self.fills.1) = (Some(from), now);
                return Ok(());
            };
            page = request.clone().query("page_token", last);
        }
        Err(too_long())
    }

    /// The open list reaches the owner's oldest orders, and only the whole list shows a held stop.
    fn read_book(&self, from: Time, need: Need) -> Result<Book, CallError> {
        let (open, all) = (self.list("open", None, need)?, self.list("all", Some(from), need)?);
        Ok(Book::new(self.answers.iter().cloned().chain(open).chain(all), &self.tags))
    }

    /// Our own orders as they stand, for a request that is about to change them.
    pub(super) fn fresh_book(&self) -> Result<Book, CallError> {
        let need = Need::report();
        let from = match self.from {
            Some(from) => from,
            None => {
                let open = self.list("open", None, need)?;
                let oldest = open.iter().map(wire::Order::began).min();
                oldest.unwrap_or(Time::MAX).min(self.alpaca.link.clock.now()) - OVERLAP
            }
        };
        let all = self.list("all", Some(from), need)?;
        Ok(Book::new(self.answers.iter().cloned().chain(all), &self.tags))
    }

    fn list(
        &self,
        status: &str,
        from: Option<Time>,
        need: Need,
    ) -> Result<Vec<wire::Order>, CallError> {
        let request = Request::get("/v2/orders")
            .query("status", status)
            .query("nested", true)
            .query("direction", "asc")
            .query("limit", ORDERS_PER_PAGE);
        let mut page =
            from.iter().fold(request.clone(), |it, &from| it.query("after", just_before(from)));
        let mut orders = Vec::new();
        for _ in 0..MOST_PAGES {
            let rows: Vec<wire::Order> = self.alpaca.trading.get(page, need)?;
            // Legs may count toward the limit.
            let count: usize = rows.iter().map(|row| 1 + row.legs.iter().flatten().count()).sum();
            let last = rows.last().filter(|_| count >= ORDERS_PER_PAGE).map(|row| row.id.clone());
            orders.extend(rows);
            let Some(last) = last else { return Ok(orders) };
            page = request.clone().query("after_order_id", last);
        }
        Err(too_long())
    }

    fn executions(&mut self, book: &Book, need: Need) -> Result<Vec<Execution>, CallError> {
        let mut executions = Vec::new();
        for row in self.fills.0.values().filter(|row| row.size() > 0) {
            let Some((symbol, side)) = row.traded() else { continue };
            let known = book.sender(&row.order_id).or(self.looked_up.get(&row.order_id).copied());
            let sender = match known {
                Some(sender) => sender,
                None => {
                    let request = Request::get(&format!("/v2/orders/{}", escape(&row.order_id)));
                    let order: wire::Order = self.alpaca.trading.get(request, need)?;
                    let sender = self.tags.sender(&order.client_order_id);
                    *self.looked_up.entry(order.id).or_insert(sender)
                }
            };
            let (instrument, size) = (self.catalog.get(symbol), row.size());
            let fill = Fill {
                at: row.transaction_time.into(),
                order: if let Sender::Us(id) = sender { Some(id) } else { None },
                contract: symbol.into(),
                point_value: instrument.point_value,
                side,
                size,
                price: row.price.ok_or_else(CallError::garbled)?,
                // Alpaca charges its fees by the day, so the mandate's figure stands in.
                fee: instrument.fee_per_side * size.into(),
            };
            executions.push(Execution { id: execution_id(row), fill });
        }
        Ok(executions)
    }
}

/// Alpaca's `after` leaves out the instant itself.
fn just_before(time: Time) -> Time {
    time - Duration::from_millis(1)
}

/// The nanoseconds that a [`Time`] drops come first, so that fills of one millisecond keep their order.
fn execution_id(fill: &wire::Fill) -> u64 {
    let nanoseconds =
        u64::from(fill.transaction_time.subsec_nanosecond().unsigned_abs() % 1_000_000);
    nanoseconds << 44 | Digest::of(&fill.id).fingerprint() & ((1 << 44) - 1)
}

/// The positions and what they cost. `None` if a row does not even say what it is of.
fn positions(rows: Vec<Value>) -> Option<(Vec<BrokerPosition>, Option<Money>)> {
    let (mut positions, mut cost) = (Vec::new(), Some(Money::ZERO));
    for row in rows {
        let position = wire::Position::deserialize(&row).ok();
        cost = cost.zip(position.as_ref().and_then(|it| it.cost_basis)).map(|(sum, it)| sum + it);
        let is_crypto = row.get("asset_class").and_then(Value::as_str) == Some("crypto");
        if let (Ok(symbol), false) = (row.get("symbol")?.as_str()?.parse::<Symbol>(), is_crypto) {
            let size = position.as_ref().map(wire::Position::size);
            positions.extend(
                (size != Some(0)).then_some(BrokerPosition { contract: symbol.into(), size }),
            );
        }
    }
    Some((positions, cost))
}

impl Broker for Account {
    fn configure(&mut self, _: &Mandate, catalog: &Catalog) {
        self.catalog.clone_from(catalog);
    }

    fn report(&mut self, since: Cursor) -> Result<Report, BrokerError> {
        let from =
            if let Cursor::Time(from) = since { from } else { self.alpaca.link.connection.since };
        let need = Need::report();
        Ok(match self.read(from, need)? {
            // That is usual just after a market order, and no reason to alarm the owner.
            (report, true) => self.read(from, need).map_or(report, |(again, _)| again),
            (report, false) => report,
        })
    }

    fn send(&mut self, admitted: Admitted) -> Answer {
        self.carry_out(&admitted)
    }
}
