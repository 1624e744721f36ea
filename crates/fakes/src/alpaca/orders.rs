//! What Alpaca takes, changes and cancels, and what it refuses.

use checkrein_market::{Price, Side, Symbol};
use serde_json::{Value, json};

use super::{
    book::{Book, Order, uuid, value},
    market::CALENDAR,
};
use crate::Reply;

pub(super) fn complaint(status: u16, code: u32, message: &str) -> Reply {
    Reply { status, body: json!({"code": code, "message": message}) }
}

pub(super) fn require(holds: bool, message: &str) -> Result<(), Reply> {
    if holds { Ok(()) } else { Err(complaint(422, 42_210_000, message)) }
}

fn forbid(holds: bool, message: &str) -> Result<(), Reply> {
    if holds { Err(complaint(403, 40_310_000, message)) } else { Ok(()) }
}

/// Numbers are strings.
fn field<T: std::str::FromStr>(given: &Value) -> Result<Option<T>, Reply> {
    let parsed = given.as_str().and_then(|text| text.parse().ok());
    require(given.is_null() || parsed.is_some(), &format!("{given} is not valid here"))?;
    Ok(parsed)
}

fn needed<T: std::str::FromStr>(body: &Value, name: &str) -> Result<T, Reply> {
    field(&body[name])?.ok_or_else(|| complaint(422, 40_010_001, &format!("{name} is required")))
}

fn price(given: &Value) -> Result<Option<Price>, Reply> {
    let price: Option<Price> = field(given)?;
    let step = |price| Price::new(1, if price < Price::new(1, 0) { 4 } else { 2 });
    let is_valid =
        price.is_none_or(|price| price > Price::ZERO && price.floor_to(step(price)) == price);
    require(is_valid, "sub-penny increment does not fulfill minimum pricing criteria")?;
    Ok(price)
}

/// A buy stop becomes a stop-limit.
fn collar(side: Side, stop: Option<Price>) -> Option<Price> {
    let stop = stop.filter(|_| side == Side::Buy)?;
    let thousandths = if stop < Price::new(50, 0) { 1040 } else { 1025 };
    Some(stop.share(thousandths, 1000).floor_to(Price::new(1, 2)))
}

impl Book {
    pub(super) fn place(&mut self, body: &Value) -> Result<usize, Reply> {
        let order = self.read_order(body)?;
        let (target, stop) =
            (price(&body["take_profit"]["limit_price"])?, price(&body["stop_loss"]["stop_price"])?);
        self.check_class(&order, target, stop)?;
        self.check_means(&order, body["position_intent"].as_str())?;
        let (index, is_pair) = (self.orders.len(), order.class == "oco");
        let side = if is_pair { order.side } else { order.side.opposite() };
        let leg = |number: usize, limit, stop| Order {
            tag: uuid(index + number + (1 << 30)),
            side,
            limit,
            stop,
            status: "held",
            parent: Some(index),
            ..order.clone()
        };
        let target = target.filter(|_| !is_pair).map(|_| leg(1, target, None));
        let legs = [target, stop.map(|_| leg(2, collar(side, stop), stop))];
        self.orders.extend([Some(order)].into_iter().chain(legs).flatten());
        self.events.push((index, "new"));
        Ok(index)
    }

    fn read_order(&self, body: &Value) -> Result<Order, Reply> {
        let symbol: Symbol = needed(body, "symbol")?;
        require(
            self.market.touch(symbol, self.now).is_some(),
            &format!("asset \"{symbol}\" not found"),
        )?;
        let side = serde_json::from_value(body["side"].clone())
            .map_err(|_| complaint(422, 40_010_001, "invalid side"))?;
        let class =
            body["order_class"].as_str().filter(|class| !class.is_empty()).unwrap_or("simple");
        let (mut limit, stop) = (price(&body["limit_price"])?, price(&body["stop_price"])?);
        if class == "oco" {
            limit = price(&body["take_profit"]["limit_price"])?;
        }
        let prices = match needed::<String>(body, "type")?.as_str() {
            "market" => (false, false),
            "limit" => (true, false),
            "stop" => (false, true),
            _ => (true, true),
        };
        require(
            prices == (limit.is_some(), stop.is_some()),
            "the prices do not fit the order's type",
        )?;
        let (qty, lasts) =
            (needed(body, "qty")?, needed::<String>(body, "time_in_force")? == "gtc");
        require(qty > 0, "qty must be > 0")?;
        Ok(Order {
            tag: self.new_tag(body)?,
            symbol,
            side,
            class: class.into(),
            lasts,
            qty,
            filled: 0,
            limit: limit.or(collar(side, stop)),
            stop,
            // After the close it queues for the next session.
            status: if CALENDAR.session_at(self.now).is_some() { "new" } else { "accepted" },
            created: self.now,
            updated: self.now,
            parent: None,
            replaces: None,
        })
    }

    fn new_tag(&self, body: &Value) -> Result<String, Reply> {
        let tag =
            field(&body["client_order_id"])?.unwrap_or_else(|| uuid(self.orders.len() + (1 << 29)));
        if tag.len() > 128 || self.orders.iter().any(|order| order.tag == tag) {
            return Err(complaint(422, 40_010_001, "client_order_id must be unique"));
        }
        Ok(tag)
    }

    fn check_class(
        &self,
        order: &Order,
        target: Option<Price>,
        stop: Option<Price>,
    ) -> Result<(), Reply> {
        let legs = usize::from(target.is_some()) + usize::from(stop.is_some());
        let fits = match order.class.as_str() {
            "simple" => legs == 0,
            "oto" => legs == 1,
            "bracket" => legs == 2,
            "oco" => {
                legs == 2
                    && order.stop.is_none()
                    && Side::of(-self.held(order.symbol)) == Some(order.side)
            }
            _ => false,
        };
        require(fits, "the legs do not fit the order's class")?;
        let is_plain = order.class == "simple" && order.stop.is_none() && !order.lasts;
        require(
            is_plain || !order.is_option(),
            "options take only simple market and limit orders for the day",
        )?;
        let market = self.market.touch(order.symbol, self.now).unwrap().bid;
        let sign = if order.class == "oco" { -order.side.sign() } else { order.side.sign() };
        let is_clear = |above: Price, below: Price| (above - below) * sign >= Price::new(1, 2);
        let mut bases =
            [Some(order.stop.unwrap_or(market)), order.limit, target].into_iter().flatten();
        require(
            stop.is_none_or(|stop| bases.all(|base| is_clear(base, stop))),
            "stop_price must be 0.01 beyond the base price",
        )
    }

    fn check_means(&self, order: &Order, intent: Option<&str>) -> Result<(), Reply> {
        let (symbol, side) = (order.symbol, order.side);
        let closes = Side::of(-self.held(symbol)) == Some(side);
        require(
            intent.is_none_or(|it| {
                it == format!("{side}_to_{}", if closes { "close" } else { "open" })
            }),
            "position intent mismatch",
        )?;
        forbid(
            order.is_option() && side == Side::Sell && !closes,
            "account not eligible to trade uncovered option contracts",
        )?;
        forbid(
            closes && i64::from(order.qty) > self.available(symbol),
            "insufficient qty available for order",
        )?;
        let crosses = |other: &Order| match (order.stop.or(other.stop), order.limit, other.limit) {
            (None, Some(ours), Some(theirs)) => (ours - theirs) * side.sign() >= Price::ZERO,
            _ => true,
        };
        let washes = self.active(symbol).any(|(_, other)| other.side != side && crosses(other));
        forbid(
            order.class == "simple" && washes,
            "potential wash trade detected. use complex orders",
        )?;
        let price = order.limit.unwrap_or(self.market.touch(symbol, self.now).unwrap().ask);
        forbid(
            !closes && value(symbol, price, order.qty.into()) > self.cash,
            "insufficient buying power",
        )
    }

    /// Makes a new order. If the old one `fills_first`, the new one is then rejected.
    pub(super) fn replace(
        &mut self,
        index: usize,
        body: &Value,
        fills_first: bool,
    ) -> Result<usize, Reply> {
        let old = self.orders[index].clone();
        require(
            matches!(old.status, "new" | "held" | "partially_filled"),
            &format!("cannot replace order in {} status", old.status),
        )?;
        let qty = field(&body["qty"])?.unwrap_or(old.qty);
        require(
            qty == old.qty || old.class == "simple",
            "qty cannot be changed for advanced orders",
        )?;
        require(qty > old.filled, "qty must be > filled_qty")?;
        let closes = Side::of(-self.held(old.symbol)) == Some(old.side);
        forbid(
            closes && i64::from(qty) - i64::from(old.qty) > self.available(old.symbol),
            "insufficient qty available for order",
        )?;
        let (limit, stop) = (price(&body["limit_price"])?, price(&body["stop_price"])?);
        require(limit.is_none() || old.limit.is_some(), "this order has no limit_price")?;
        require(stop.is_none() || old.stop.is_some(), "this order has no stop_price")?;
        let (limit, stop) = (limit.or(collar(old.side, stop)).or(old.limit), stop.or(old.stop));
        let (new, tag, now) = (self.orders.len(), self.new_tag(body)?, self.now);
        let replacement = Order {
            tag,
            qty,
            limit,
            stop,
            created: now,
            updated: now,
            replaces: Some(index),
            ..old.clone()
        };
        if fills_first {
            self.fill(index, old.stop.or(old.limit).unwrap());
            self.orders.push(Order { status: "rejected", ..replacement });
            return Ok(new);
        }
        self.orders.push(replacement);
        self.set_status(index, "replaced");
        let legs = self.orders.iter_mut().filter(|leg| leg.parent == Some(index));
        legs.for_each(|leg| leg.parent = Some(new));
        Ok(new)
    }

    /// It takes the rest of its group along, a moment later.
    pub(super) fn cancel(&mut self, index: usize) -> Result<(), Reply> {
        let status = self.orders[index].status;
        require(self.orders[index].is_live(), &format!("order is already in \"{status}\" state"))?;
        for member in self.group(index) {
            let is_held = self.orders[member].status == "held";
            self.set_status(member, if is_held { "canceled" } else { "pending_cancel" });
        }
        Ok(())
    }
}
