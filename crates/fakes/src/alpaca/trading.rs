//! What the trading host tells.

use checkrein_market::{Date, Money, OptionTerms, Price, Symbol, Time};
use jiff::{ToSpan, civil::Weekday};
use serde_json::{Value, json};

use super::{
    ACCOUNT,
    book::{Book, Held, uuid, value},
    market::CALENDAR,
    orders::{complaint, require},
};
use crate::{Call, Reply};

pub(super) fn asked<T: std::str::FromStr>(call: &Call, name: &str) -> Result<Option<T>, Reply> {
    let parse = |text: &String| {
        text.parse().map_err(|_| complaint(400, 40_010_001, &format!("invalid {name}")))
    };
    call.query.get(name).map(parse).transpose()
}

pub(super) fn limit(call: &Call, name: &str, usual: usize, most: usize) -> Result<usize, Reply> {
    let limit = asked(call, name)?.unwrap_or(usual);
    require((1..=most).contains(&limit), &format!("{name} is out of range")).map(|()| limit)
}

pub(super) fn missing() -> Reply {
    complaint(404, 40_410_000, "not found")
}

/// One page of `rows` and the token of the next. A page is often shorter than it may be.
pub(super) fn page<T>(
    call: &Call,
    mut rows: Vec<T>,
    limit: usize,
) -> Result<(Vec<T>, Option<String>), Reply> {
    let from = asked(call, "page_token")?.unwrap_or(0).min(rows.len());
    let until = (from + limit.div_ceil(4)).min(rows.len());
    let token = (until < rows.len()).then(|| until.to_string());
    Ok((rows.drain(from..until).collect(), token))
}

impl Book {
    fn worth(&self, symbol: Symbol, units: i64) -> (Price, Money) {
        let price = self.market.touch(symbol, self.now).map_or(Price::ZERO, |touch| touch.bid);
        (price, value(symbol, price, units))
    }

    pub(super) fn equity(&self) -> Money {
        self.cash
            + self.positions.iter().map(|(&symbol, held)| self.worth(symbol, held.qty).1).sum()
    }

    /// It has none of the fields of the old rule on day trading.
    pub(super) fn account(&self) -> Value {
        let [cash, equity] = [self.cash, self.equity()].map(|amount| format!("{amount:?}"));
        json!({
            "id": ACCOUNT, "account_number": "PA3FAKE00001", "status": "ACTIVE", "currency": "USD", "cash": cash,
            "equity": equity, "buying_power": cash, "options_buying_power": cash, "options_trading_level": 2,
            "multiplier": "1", "shorting_enabled": true, "trading_blocked": false, "account_blocked": false,
        })
    }

    pub(super) fn list_positions(&self) -> Value {
        let row = |(&symbol, held): (&Symbol, &Held)| {
            let (price, worth) = self.worth(symbol, held.qty);
            let average = held.cost.to_f64() / value(symbol, Price::new(1, 0), held.qty).to_f64();
            json!({
                "asset_id": uuid(1 << 28), "symbol": symbol, "exchange": "NASDAQ", "asset_marginable": true,
                "asset_class": if OptionTerms::of(symbol).is_some() { "us_option" } else { "us_equity" },
                "side": if held.qty > 0 { "long" } else { "short" }, "qty": held.qty.to_string(),
                "qty_available": (self.available(symbol) * held.qty.signum()).to_string(),
                "avg_entry_price": format!("{average:.9}"), "cost_basis": format!("{:?}", held.cost),
                "current_price": price.to_string(), "lastday_price": price.to_string(), "change_today": "0",
                "market_value": format!("{worth:?}"), "unrealized_pl": format!("{:?}", worth - held.cost),
                "unrealized_plpc": "0", "unrealized_intraday_pl": "0", "unrealized_intraday_plpc": "0",
            })
        };
        self.positions.iter().map(row).collect()
    }

    /// Times are those of submission. A held stop shows only under its parent, and once that has
    /// filled, the open list has the target alone.
    pub(super) fn list_orders(&self, call: &Call) -> Result<Value, Reply> {
        let status = asked(call, "status")?.unwrap_or("open".to_owned());
        let (nested, after) =
            (asked(call, "nested")?.unwrap_or(false), asked::<Time>(call, "after")?);
        let last = call
            .query
            .get("after_order_id")
            .map(|id| self.find(id).ok_or_else(missing))
            .transpose()?;
        require(last.is_none() || after.is_none(), "after_order_id cannot be combined with after")?;
        let is_asked = |index: usize| {
            let order = &self.orders[index];
            let is_open = order.is_live() && order.status != "held";
            (status == "all" || (status == "open") == is_open) && Some(order.created) > after
        };
        let is_row = |&index: &usize| {
            is_asked(index)
                && Some(index) > last
                && !(nested && self.orders[index].parent.is_some_and(is_asked))
        };
        let mut rows: Vec<_> = (0..self.orders.len()).filter(is_row).collect();
        if call.query.get("direction").is_none_or(|direction| direction == "desc") {
            rows.reverse();
        }
        rows.truncate(limit(call, "limit", 50, 500)?);
        Ok(rows
            .into_iter()
            .map(|it| if nested { self.show_nested(it) } else { self.show(it) })
            .collect())
    }

    /// A fill has no fee and no tag, and its time has more digits than a millisecond's.
    pub(super) fn list_fills(&self, call: &Call) -> Result<Value, Reply> {
        let after = asked::<Time>(call, "after")?;
        let fills = self.fills.iter().enumerate().filter(|(_, fill)| Some(fill.at) > after);
        let mut rows: Vec<_> = fills
            .map(|(index, fill)| {
                let (order, at) = (&self.orders[fill.order], fill.at.timestamp() + (index as i64).nanoseconds());
                let left = order.qty.saturating_sub(fill.total);
                json!({
                    "id": format!("{}::{}", at.strftime("%Y%m%d%H%M%S%3f"), uuid(index)), "activity_type": "FILL",
                    "order_id": uuid(fill.order), "symbol": order.symbol, "side": order.side,
                    "qty": fill.qty.to_string(), "cum_qty": fill.total.to_string(), "leaves_qty": left.to_string(),
                    "price": format!("{:?}", fill.price), "transaction_time": at,
                    "type": if left == 0 { "fill" } else { "partial_fill" },
                })
            })
            .collect();
        if call.query.get("direction").is_none_or(|direction| direction == "desc") {
            rows.reverse();
        }
        let token = call.query.get("page_token");
        let from = token
            .and_then(|token| rows.iter().position(|row| row["id"] == **token))
            .map_or(0, |at| at + 1);
        Ok(rows.into_iter().skip(from).take(limit(call, "page_size", 100, 100)?).collect())
    }

    pub(super) fn asset(&self, name: &str) -> Result<Value, Reply> {
        let symbol: Symbol = name
            .parse()
            .ok()
            .filter(|it| self.market.stocks.contains_key(it))
            .ok_or_else(missing)?;
        Ok(json!({
            "id": uuid(1 << 28), "class": "us_equity", "exchange": "NASDAQ", "symbol": symbol, "name": symbol,
            "status": "active", "tradable": true, "marginable": true, "shortable": true, "easy_to_borrow": true,
            "borrow_status": "easy_to_borrow", "fractionable": true,
        }))
    }

    /// The options of `root` that the query asks for, up to `usually` if it gives no last day.
    pub(super) fn chain(
        &self,
        call: &Call,
        root: &str,
        usually: Date,
    ) -> Result<Vec<(Symbol, OptionTerms)>, Reply> {
        let days = asked(call, "expiration_date_gte")?.unwrap_or(Date::MIN)
            ..=asked(call, "expiration_date_lte")?.unwrap_or(usually);
        let strikes = asked(call, "strike_price_gte")?.unwrap_or(Price::ZERO)
            ..=asked(call, "strike_price_lte")?.unwrap_or(Price::MAX);
        let mut options = self.market.options(root.parse().map_err(|_| missing())?, self.now);
        options.retain(|(_, terms)| {
            days.contains(&terms.expiry)
                && strikes.contains(&terms.strike)
                && call.query.get("type").is_none_or(|right| *right == terms.right.to_string())
        });
        Ok(options)
    }

    pub(super) fn list_contracts(&self, call: &Call) -> Result<Value, Reply> {
        let weekend = CALENDAR.trading_day(self.now).nth_weekday(1, Weekday::Sunday).unwrap();
        let root = asked::<String>(call, "underlying_symbols")?.ok_or_else(missing)?;
        let (rows, token) =
            page(call, self.chain(call, &root, weekend)?, limit(call, "limit", 100, 10_000)?)?;
        let row = |(symbol, terms): (Symbol, OptionTerms)| {
            json!({
                "id": uuid(1 << 27), "symbol": symbol, "name": symbol, "status": "active", "tradable": true,
                "expiration_date": terms.expiry, "root_symbol": root, "underlying_symbol": root,
                "underlying_asset_id": uuid(1 << 28), "type": terms.right, "style": "american",
                "strike_price": format!("{:?}", terms.strike), "multiplier": "100", "size": "100",
                "open_interest": self.market.open_interest.get(&symbol).unwrap_or(&1000).to_string(),
            })
        };
        Ok(
            json!({"option_contracts": rows.into_iter().map(row).collect::<Vec<_>>(), "next_page_token": token}),
        )
    }
}
