//! The fake gateway's orders, trades and positions.

use std::{collections::BTreeMap, sync::Arc};

use checkrein_brokers::Clock;
use checkrein_market::{Calendar, Catalog, Instrument, Money, Price, Time};
use serde_json::{Value, json};

use super::{ProjectX, rest::Sessions};
use crate::Prices;

pub(super) const LIMIT: u64 = 1;
pub(super) const MARKET: u64 = 2;
pub(super) const STOP: u64 = 4;

pub(super) const OPEN: u64 = 1;
const FILLED: u64 = 2;
const CANCELLED: u64 = 3;
const REJECTED: u64 = 5;
const SUSPENDED: u64 = 8;

/// Each symbol, and its root at the gateway.
const ROOTS: [(&str, &str); 2] = [("MNQ", "MNQ"), ("ES", "EP")];
const FEE: Money = Money::new(36, 2);
const COMMISSION: Money = Money::new(25, 2);

/// A reply's code and message.
pub(super) type Refusal = (u8, &'static str);

#[derive(Debug)]
pub struct Book {
    clock: Arc<dyn Clock>,
    /// Whose hours the bars keep.
    pub(super) calendar: Calendar,
    /// Whether the account takes brackets.
    pub has_auto_oco: bool,
    /// How many more units can fill before the next trade at a new price.
    pub liquidity: u32,
    /// Whether events come backward, and they and listed trades twice.
    pub scrambles: bool,
    /// How often a hub has been subscribed to for trades.
    pub subscriptions: usize,
    pub(super) sessions: Sessions,
    pub(super) markets: Vec<Market>,
    pub(super) orders: Vec<Order>,
    pub(super) trades: Vec<Value>,
    pub(super) events: Vec<(&'static str, Value)>,
    /// The size and cost of what each account holds of each market.
    lots: BTreeMap<(i64, usize), (i64, Price)>,
    gains: BTreeMap<i64, Money>,
    /// What the position list shows while it lags.
    pub(super) old_positions: Option<Vec<Value>>,
}

#[derive(Debug)]
pub(super) struct Market {
    pub(super) id: String,
    pub(super) row: Value,
    pub(super) instrument: Instrument,
    pub(super) prices: Prices,
}

#[derive(Debug, Clone)]
pub(super) struct Order {
    id: i64,
    account: i64,
    market: usize,
    made: Time,
    changed: Time,
    status: u64,
    kind: u64,
    /// 1 buys, and -1 sells.
    sign: i64,
    size: u32,
    filled: u32,
    price: Option<Price>,
    tag: Option<String>,
    /// For a leg, its entry and its ticks from that one's fill.
    parent: Option<(i64, i64)>,
}

/// With the seven decimals that the gateway writes.
pub(super) fn stamp(time: Time) -> String {
    time.timestamp().strftime("%Y-%m-%dT%H:%M:%S%.3f4567+00:00").to_string()
}

impl Book {
    pub(super) fn new(calendar: Calendar, clock: Arc<dyn Clock>) -> Self {
        let market = |(symbol, root): (&str, &str)| {
            let instrument =
                Instrument { calendar, ..Catalog::default().get(symbol.parse().unwrap()) };
            let day = instrument.front(clock.now()).month.unwrap().first_day();
            let (letter, year) = (&"FGHJKMNQUVXZ"[day.month() as usize - 1..][..1], day.year());
            let id = format!("CON.F.US.{root}.{letter}{}", year % 100);
            let row = json!({
                "id": id, "name": format!("{symbol}{letter}{}", year % 10), "description": symbol,
                "tickSize": instrument.tick, "tickValue": instrument.tick_value(),
                "activeContract": true, "symbolId": format!("F.US.{root}"),
            });
            Market { id, row, instrument, prices: Prices::new(Price::new(200, 0)) }
        };
        let (sessions, orders, trades, events, lots, gains, old_positions) = Default::default();
        Self {
            markets: ROOTS.map(market).into(),
            clock,
            calendar,
            has_auto_oco: true,
            liquidity: u32::MAX,
            scrambles: false,
            subscriptions: 0,
            sessions,
            orders,
            trades,
            events,
            lots,
            gains,
            old_positions,
        }
    }

    pub fn now(&self) -> Time {
        self.clock.now()
    }

    pub fn trade_at(&mut self, symbol: &str, price: Price) {
        let now = self.now();
        let market =
            self.markets.iter_mut().find(|market| market.instrument.symbol.as_str() == symbol);
        market.unwrap().prices.set(price, now);
        self.liquidity = u32::MAX;
        self.match_orders();
    }

    pub fn freeze(&mut self) {
        let now = self.now();
        self.markets.iter_mut().for_each(|market| market.prices.freeze(now));
    }

    /// Changes a field of MNQ's specification.
    pub fn respecify(&mut self, field: &str, value: Value) {
        self.markets[0].row[field] = value;
    }

    /// While it lags, the position list stays as it is now.
    pub fn lag_positions(&mut self, lags: bool) {
        self.old_positions = lags.then(|| self.positions());
    }

    /// The owner buys one MNQ on the combine.
    pub fn order_by_hand(&mut self, limit: Option<Price>, tag: Option<&str>) {
        let order = json!({
            "accountId": ProjectX::COMBINE, "contractId": self.markets[0].id, "side": 0, "size": 1,
            "type": if limit.is_some() { LIMIT } else { MARKET }, "limitPrice": limit, "customTag": tag,
        });
        self.place(&order).unwrap();
    }

    /// The owner buys, and bids for, something that is no future. ES is gone from then on.
    pub fn trade_the_unheard_of(&mut self) {
        let id = "CON.O.US.EP.H27.C5000";
        self.markets[1].id = id.into();
        for (kind, limit) in [(MARKET, None), (LIMIT, Some(150))] {
            let order = json!({
                "accountId": ProjectX::COMBINE, "contractId": id, "side": 0, "size": 1,
                "type": kind, "limitPrice": limit,
            });
            self.place(&order).unwrap();
        }
    }

    /// What the account had gained or lost before anybody looked.
    pub fn set_gain(&mut self, account: i64, gain: Money) {
        self.gains.insert(account, gain);
    }

    pub fn held(&self) -> i64 {
        self.lots.values().map(|&(size, _)| size).sum()
    }

    pub fn under_stops(&self) -> u32 {
        let stops = self.orders.iter().filter(|order| order.status == OPEN && order.kind == STOP);
        stops.map(|order| order.size - order.filled).sum()
    }

    pub fn working(&self) -> usize {
        self.orders.iter().filter(|order| order.is_working()).count()
    }

    /// Realised, after all costs.
    pub fn gain(&self, account: i64) -> Money {
        self.gains.get(&account).copied().unwrap_or_default()
    }

    pub(super) fn place(&mut self, request: &Value) -> Result<i64, Refusal> {
        let market = self.markets.iter().position(|market| request["contractId"] == market.id);
        let (market, kind) = (market.ok_or((8, ""))?, request["type"].as_u64().unwrap());
        let (now, tag) = (self.now(), request["customTag"].as_str().map(String::from));
        if tag.is_some() && self.orders.iter().any(|order| order.tag == tag) {
            return Err((2, "Specified custom tag is already in use."));
        }
        let order = Order {
            // Real ids do not fit in 32 bits.
            id: 3_000_000_000 + self.orders.len() as i64,
            account: request["accountId"].as_i64().unwrap(),
            market,
            made: now,
            changed: now,
            status: OPEN,
            kind,
            sign: if request["side"] == 0 { 1 } else { -1 },
            size: request["size"].as_u64().unwrap() as u32,
            filled: 0,
            price: price_in(request, kind),
            tag,
            parent: None,
        };
        let legs = [("stopLossBracket", STOP, "-SL"), ("takeProfitBracket", LIMIT, "-TP")];
        let legs = legs.into_iter().filter(|(key, ..)| !request[key].is_null());
        let legs: Vec<_> = legs.map(|(key, kind, suffix)| (&request[key], kind, suffix)).collect();
        if let Some(why) = self.objection(&order, &legs) {
            // A refused placement leaves an order behind.
            self.add(Order { status: REJECTED, ..order });
            return Err((2, why));
        }
        self.add(order.clone());
        for (leg, kind, suffix) in legs {
            let (id, parent) = (
                3_000_000_000 + self.orders.len() as i64,
                Some((order.id, leg["ticks"].as_i64().unwrap())),
            );
            let (sign, tag) = (-order.sign, order.tag.clone().map(|tag| tag + suffix));
            self.add(Order {
                id,
                status: SUSPENDED,
                kind,
                sign,
                price: None,
                tag,
                parent,
                ..order
            });
        }
        self.match_orders();
        Ok(order.id)
    }

    fn objection(&self, order: &Order, legs: &[(&Value, u64, &str)]) -> Option<&'static str> {
        let is_wrong = |&(leg, kind, _): &(&Value, u64, &str)| {
            let toward = if kind == STOP { -order.sign } else { order.sign };
            leg["type"] != kind || leg["ticks"].as_i64().unwrap() * toward <= 0
        };
        let is_on_tick = |price| self.markets[order.market].instrument.is_on_tick(price);
        if order.size == 0 || !order.price.map_or(order.kind == MARKET, is_on_tick) {
            Some("Invalid size, or price is not aligned to tick size.")
        } else if !legs.is_empty() && !self.has_auto_oco {
            Some(
                "Brackets cannot be used with Position Brackets. You must enable Auto OCO Brackets.",
            )
        } else {
            legs.iter().any(is_wrong).then_some("Invalid bracket ticks: they have the wrong sign.")
        }
    }

    pub(super) fn modify(&mut self, request: &Value) -> Result<(), Refusal> {
        let index = self.find(request)?;
        let order = &mut self.orders[index];
        let size = request["size"].as_u64().map_or(order.size, |size| size as u32);
        if order.status != OPEN || size <= order.filled {
            return Err((3, ""));
        }
        (order.size, order.price) = (size, price_in(request, order.kind).or(order.price));
        self.set_status(index, OPEN);
        self.match_orders();
        Ok(())
    }

    pub(super) fn cancel(&mut self, request: &Value) -> Result<(), Refusal> {
        let index = self.find(request)?;
        match self.orders[index].status {
            FILLED => return Err((5, "")),
            CANCELLED | REJECTED => return Err((3, "")),
            _ => self.set_status(index, CANCELLED),
        }
        self.legs_of(self.orders[index].id)
            .into_iter()
            .for_each(|leg| self.set_status(leg, CANCELLED));
        Ok(())
    }

    fn find(&self, request: &Value) -> Result<usize, Refusal> {
        let is_it =
            |order: &Order| request["orderId"] == order.id && request["accountId"] == order.account;
        self.orders.iter().position(is_it).ok_or((2, ""))
    }

    fn add(&mut self, order: Order) {
        self.orders.push(order);
        self.set_status(self.orders.len() - 1, self.orders[self.orders.len() - 1].status);
    }

    fn set_status(&mut self, index: usize, status: u64) {
        (self.orders[index].status, self.orders[index].changed) = (status, self.now());
        self.events.push(("GatewayUserOrder", self.row(&self.orders[index])));
    }

    fn legs_of(&self, entry: i64) -> Vec<usize> {
        let is_leg =
            |order: &Order| order.is_working() && order.parent.is_some_and(|(id, _)| id == entry);
        (0..self.orders.len()).filter(|&index| is_leg(&self.orders[index])).collect()
    }

    /// Each unit is a trade of its own.
    fn match_orders(&mut self) {
        while let Some((index, price)) = self.next_fill().filter(|_| self.liquidity > 0) {
            self.liquidity -= 1;
            self.orders[index].filled += 1;
            let order = self.orders[index].clone();
            self.trade(&order, price);
            self.set_status(index, if order.filled == order.size { FILLED } else { OPEN });
            if order.filled < order.size {
                continue;
            }
            for leg in self.legs_of(order.id) {
                let ticks = self.orders[leg].parent.unwrap().1;
                self.orders[leg].price =
                    Some(price + self.markets[order.market].instrument.tick * ticks);
                self.set_status(leg, OPEN);
            }
            let siblings = order.parent.map(|(entry, _)| self.legs_of(entry)).unwrap_or_default();
            siblings.into_iter().for_each(|leg| self.set_status(leg, CANCELLED));
        }
    }

    fn next_fill(&self) -> Option<(usize, Price)> {
        self.orders.iter().enumerate().find_map(|(index, order)| {
            let last = self.markets[order.market].prices.last(self.now()).1;
            let beyond = order.price.map_or(Price::ZERO, |price| (last - price) * order.sign);
            let fills =
                if order.kind == LIMIT { beyond <= Price::ZERO } else { beyond >= Price::ZERO };
            (order.status == OPEN && fills).then_some((index, last))
        })
    }

    fn trade(&mut self, order: &Order, price: Price) {
        let (now, market) = (self.now(), &self.markets[order.market]);
        let (size, cost) = self.lots.entry((order.account, order.market)).or_default();
        let average = (*size * order.sign < 0).then(|| cost.share(1, *size));
        let profit =
            average.map(|average| market.instrument.point_value.value(average - price, order.sign));
        (*size, *cost) = (*size + order.sign, *cost + average.unwrap_or(price) * order.sign);
        *self.gains.entry(order.account).or_default() +=
            profit.unwrap_or_default() - FEE - COMMISSION;
        let trade = json!({
            "id": 2_900_000_000 + self.trades.len() as u64, "accountId": order.account, "contractId": market.id,
            "creationTimestamp": stamp(now), "price": price, "profitAndLoss": profit, "fees": FEE,
            "commissions": COMMISSION, "side": u8::from(order.sign < 0), "size": 1, "voided": false, "orderId": order.id,
        });
        let position =
            json!({"accountId": order.account, "contractId": market.id, "size": size.abs()});
        self.events
            .extend([("GatewayUserPosition", position), ("GatewayUserTrade", trade.clone())]);
        self.trades.push(trade);
    }

    pub(super) fn positions(&self) -> Vec<Value> {
        let row = |(&(account, market), &(size, cost)): (&(i64, usize), &(i64, Price))| {
            json!({
                "id": market + 1, "accountId": account, "contractId": self.markets[market].id,
                "creationTimestamp": stamp(self.now()), "type": if size > 0 { 1 } else { 2 },
                "size": size.abs(), "averagePrice": cost.share(1, size),
            })
        };
        self.lots.iter().filter(|(_, (size, _))| *size != 0).map(row).collect()
    }

    pub(super) fn row(&self, order: &Order) -> Value {
        let (market, price) =
            (&self.markets[order.market], |kind| order.price.filter(|_| order.kind == kind));
        json!({
            "id": order.id, "accountId": order.account, "contractId": market.id, "symbolId": market.row["symbolId"],
            "creationTimestamp": stamp(order.made), "updateTimestamp": stamp(order.changed),
            "status": order.status, "type": order.kind, "side": u8::from(order.sign < 0), "size": order.size,
            "limitPrice": price(LIMIT), "stopPrice": price(STOP), "fillVolume": order.filled,
            "customTag": order.tag, "parentOrderId": order.parent.map(|(id, _)| id),
        })
    }
}

impl Order {
    fn is_working(&self) -> bool {
        matches!(self.status, OPEN | SUSPENDED)
    }
}

fn price_in(request: &Value, kind: u64) -> Option<Price> {
    let key = if kind == STOP { "stopPrice" } else { "limitPrice" };
    request[key].as_f64().and_then(Price::from_f64)
}
