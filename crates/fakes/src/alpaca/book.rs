//! The account: its orders, how they trade, and what they leave.

use std::collections::BTreeMap;

use checkrein_market::{Duration, Money, OptionTerms, Price, Side, Symbol, Time};
use serde_json::{Value, json};

use super::market::{CALENDAR, Market};

#[derive(Debug, Clone)]
pub(super) struct Order {
    pub(super) tag: String,
    pub(super) symbol: Symbol,
    pub(super) side: Side,
    pub(super) class: String,
    pub(super) lasts: bool,
    pub(super) qty: u32,
    pub(super) filled: u32,
    pub(super) limit: Option<Price>,
    pub(super) stop: Option<Price>,
    pub(super) status: &'static str,
    pub(super) created: Time,
    pub(super) updated: Time,
    /// The order under which it is nested.
    pub(super) parent: Option<usize>,
    pub(super) replaces: Option<usize>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Fill {
    pub(super) order: usize,
    pub(super) qty: u32,
    pub(super) total: u32,
    pub(super) price: Price,
    pub(super) at: Time,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Held {
    pub(super) qty: i64,
    pub(super) cost: Money,
}

/// An order's place among the orders is its id.
#[derive(Debug, Default)]
pub(super) struct Book {
    pub(super) market: Market,
    pub(super) now: Time,
    pub(super) cash: Money,
    pub(super) orders: Vec<Order>,
    pub(super) fills: Vec<Fill>,
    pub(super) positions: BTreeMap<Symbol, Held>,
    /// How many more units can fill, if that is limited.
    pub(super) liquidity: Option<u32>,
    /// Each change to an order, for the socket.
    pub(super) events: Vec<(usize, &'static str)>,
}

pub(super) fn uuid(index: usize) -> String {
    // Scrambled, since Alpaca's ids tell nothing of an order's age.
    format!("{:08x}-0000-4000-8000-{index:012x}", (index as u32 + 1).wrapping_mul(0x9e37_79b9))
}

pub(super) fn value(symbol: Symbol, price: Price, units: i64) -> Money {
    let shares = if OptionTerms::of(symbol).is_some() { 100 } else { 1 };
    Money::from_f64(price.to_f64()).unwrap() * (units * shares)
}

impl Order {
    pub(super) fn is_live(&self) -> bool {
        !matches!(self.status, "filled" | "canceled" | "expired" | "rejected" | "replaced")
    }

    pub(super) fn remaining(&self) -> u32 {
        self.qty - self.filled
    }

    pub(super) fn is_option(&self) -> bool {
        OptionTerms::of(self.symbol).is_some()
    }

    fn kind(&self) -> &'static str {
        match (self.stop, self.limit) {
            (Some(_), Some(_)) => "stop_limit",
            (Some(_), None) => "stop",
            (None, Some(_)) => "limit",
            (None, None) => "market",
        }
    }
}

impl Book {
    pub(super) fn find(&self, id: &str) -> Option<usize> {
        let index = usize::from_str_radix(id.rsplit('-').next()?, 16).ok()?;
        (index < self.orders.len() && uuid(index) == id).then_some(index)
    }

    pub(super) fn held(&self, symbol: Symbol) -> i64 {
        self.positions.get(&symbol).map_or(0, |held| held.qty)
    }

    pub(super) fn root(&self, index: usize) -> usize {
        self.orders[index].parent.unwrap_or(index)
    }

    /// The working orders that stand or fall with this one, itself included.
    pub(super) fn group(&self, index: usize) -> Vec<usize> {
        let is_member = |&other: &usize| self.root(other) == self.root(index);
        (0..self.orders.len()).filter(is_member).filter(|&it| self.orders[it].is_live()).collect()
    }

    /// Whether it is a leg whose entry has not wholly filled.
    pub(super) fn waits(&self, index: usize) -> bool {
        let order = &self.orders[index];
        order.class != "oco" && order.parent.is_some_and(|it| self.orders[it].status != "filled")
    }

    /// The orders that can trade now.
    pub(super) fn active(&self, symbol: Symbol) -> impl Iterator<Item = (usize, &Order)> {
        let orders = self.orders.iter().enumerate();
        orders.filter(move |&(index, it)| it.symbol == symbol && it.is_live() && !self.waits(index))
    }

    /// Units that no working exit has reserved. A pair reserves its units once.
    pub(super) fn available(&self, symbol: Symbol) -> i64 {
        let held = self.held(symbol);
        let exits = self.active(symbol).filter(|(_, order)| Side::of(-held) == Some(order.side));
        let groups: BTreeMap<_, _> =
            exits.map(|(index, it)| (self.root(index), it.remaining())).collect();
        held.abs() - i64::from(groups.values().sum::<u32>())
    }

    pub(super) fn set_status(&mut self, index: usize, status: &'static str) {
        let order = &mut self.orders[index];
        // That a held stop was cancelled is not streamed.
        if (order.status, status) != ("held", "canceled") {
            self.events.push((index, status));
        }
        (order.status, order.updated) = (status, self.now);
    }

    pub(super) fn end_group(&mut self, index: usize, status: &'static str) {
        self.group(index).into_iter().for_each(|member| self.set_status(member, status));
    }

    /// Does whatever has come due by `now` at the present prices.
    pub(super) fn advance(&mut self, now: Time) {
        self.now = now;
        for index in 0..self.orders.len() {
            let order = &self.orders[index];
            let ends = match order.lasts {
                true => order.created + Duration::hours(90 * 24),
                false => CALENDAR.session_from(order.created).unwrap().close,
            };
            if order.is_live() && now >= ends {
                self.end_group(index, "expired");
            } else if order.status == "pending_cancel" {
                self.set_status(index, "canceled");
            } else if order.status == "accepted" && CALENDAR.session_at(now).is_some() {
                self.set_status(index, "new");
            }
        }
        self.exercise();
        for index in 0..self.orders.len() {
            if let Some(price) = self.fill_price(index) {
                self.fill(index, price);
            }
        }
    }

    fn fill_price(&self, index: usize) -> Option<Price> {
        let order = &self.orders[index];
        let can_trade =
            order.is_live() && !self.waits(index) && CALENDAR.session_at(self.now).is_some();
        let touch = can_trade.then(|| self.market.touch(order.symbol, self.now))??;
        let (price, sign) =
            (if order.side == Side::Buy { touch.ask } else { touch.bid }, order.side.sign());
        let is_set_off = order.stop.is_none_or(|stop| (price - stop) * sign >= Price::ZERO);
        let is_within = order.limit.is_none_or(|limit| (limit - price) * sign >= Price::ZERO);
        (is_set_off && is_within).then_some(price)
    }

    pub(super) fn fill(&mut self, index: usize, price: Price) {
        let order = self.orders[index].clone();
        let qty = order.remaining().min(self.liquidity.unwrap_or(u32::MAX));
        if qty == 0 {
            return;
        }
        self.liquidity = self.liquidity.map(|left| left - qty);
        self.orders[index].filled += qty;
        self.fills.push(Fill { order: index, qty, total: order.filled + qty, price, at: self.now });
        self.trade(order.symbol, i64::from(qty) * order.side.sign(), price);
        let is_whole = qty == order.remaining();
        self.set_status(index, if is_whole { "filled" } else { "partially_filled" });
        let is_entry = order.parent.is_none() && order.class != "oco";
        for other in self.group(index).into_iter().filter(|&other| other != index) {
            // The stop of a pair stays `held` for as long as it works.
            let stays_held = self.orders[other].stop.is_some() && order.class == "bracket";
            match (is_entry, is_whole) {
                (true, true) if !stays_held => self.set_status(other, "new"),
                (true, _) => {}
                (false, true) => self.set_status(other, "canceled"),
                (false, false) => self.orders[other].qty -= qty,
            }
        }
    }

    pub(super) fn trade(&mut self, symbol: Symbol, units: i64, price: Price) {
        self.cash -= value(symbol, price, units);
        let held = self.positions.entry(symbol).or_default();
        let closed = (-units).clamp(held.qty.min(0), held.qty.max(0));
        let released = if closed == 0 { Money::ZERO } else { held.cost.share(closed, held.qty) };
        held.cost += value(symbol, price, units + closed) - released;
        held.qty += units;
        self.positions.retain(|_, held| held.qty != 0);
    }

    /// An option that expires in the money becomes shares, with no fill to tell of it.
    fn exercise(&mut self) {
        for (symbol, held) in self.positions.clone() {
            let has_expired =
                |terms: &OptionTerms| CALENDAR.whole_day(terms.expiry).close <= self.now;
            let Some(terms) = OptionTerms::of(symbol).filter(has_expired) else { continue };
            self.positions.remove(&symbol);
            let (price, sign) =
                (self.market.touch(terms.root, self.now).unwrap().bid, terms.right.side().sign());
            if (price - terms.strike) * sign > Price::ZERO {
                self.trade(terms.root, held.qty * 100 * sign, terms.strike);
            }
        }
    }

    /// Without its legs.
    pub(super) fn show(&self, index: usize) -> Value {
        let order = &self.orders[index];
        let text = |price: Option<Price>| price.map(|price| format!("{price:?}"));
        let when = |status: &str| (order.status == status).then_some(order.updated);
        let last_fill = self.fills.iter().rfind(|fill| fill.order == index);
        json!({
            "id": uuid(index), "client_order_id": order.tag, "symbol": order.symbol, "side": order.side,
            "asset_class": if order.is_option() { "us_option" } else { "us_equity" },
            "order_class": if order.class == "simple" { "" } else { &order.class },
            "type": order.kind(), "time_in_force": if order.lasts { "gtc" } else { "day" },
            "qty": order.qty.to_string(), "notional": null, "filled_qty": order.filled.to_string(),
            "filled_avg_price": text(last_fill.map(|fill| fill.price)),
            "limit_price": text(order.limit), "stop_price": text(order.stop), "status": order.status,
            "created_at": order.created, "submitted_at": order.created, "updated_at": order.updated,
            "filled_at": when("filled"), "canceled_at": when("canceled"), "expired_at": when("expired"),
            "replaced_at": when("replaced"), "replaces": order.replaces.map(uuid),
            "replaced_by": self.orders.iter().position(|it| it.replaces == Some(index)).map(uuid),
            "extended_hours": false, "legs": null,
        })
    }

    pub(super) fn show_nested(&self, index: usize) -> Value {
        let legs = (0..self.orders.len()).filter(|&leg| self.orders[leg].parent == Some(index));
        let (legs, mut shown): (Vec<_>, _) =
            (legs.map(|leg| self.show(leg)).collect(), self.show(index));
        shown["legs"] = if legs.is_empty() { Value::Null } else { legs.into() };
        shown
    }
}
