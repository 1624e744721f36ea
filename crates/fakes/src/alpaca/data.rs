//! What the data host tells.

use checkrein_market::{Date, Duration, Symbol, Time, Timeframe};
use serde_json::{Map, Value, json};

use super::{
    book::{Book, uuid},
    market::{Touch, VOLATILITY},
    orders::complaint,
    trading::{asked, limit, page},
};
use crate::{Call, Reply};

fn invalid(name: &str) -> Reply {
    complaint(400, 40_010_001, &format!("invalid {name}"))
}

fn symbols(call: &Call) -> Result<Vec<Symbol>, Reply> {
    let listed = call.query.get("symbols").ok_or_else(|| invalid("symbols"))?.split(',');
    let mut symbols: Vec<_> =
        listed.map(str::parse).collect::<Result<_, _>>().map_err(|_| invalid("symbol"))?;
    symbols.sort();
    Ok(symbols)
}

pub(super) fn stock_quote(Touch { bid, ask, at, .. }: Touch) -> Value {
    json!({"t": at, "bp": bid, "bs": 100, "bx": "V", "ap": ask, "as": 100, "ax": "V", "c": ["R"], "z": "C"})
}

fn option_quote(Touch { bid, ask, at, .. }: Touch) -> Value {
    json!({"t": at, "bp": bid, "bs": 10, "bx": "C", "ap": ask, "as": 10, "ax": "C", "c": " "})
}

impl Book {
    /// An unknown symbol is left out.
    fn by_symbol(&self, call: &Call, show: impl Fn(Touch) -> Value) -> Result<Value, Reply> {
        let row =
            |symbol: Symbol| Some((symbol.to_string(), show(self.market.touch(symbol, self.now)?)));
        Ok(symbols(call)?.into_iter().filter_map(row).collect())
    }

    /// Outside the session one exchange's book is nearly empty.
    pub(super) fn stock_snapshots(&self, call: &Call) -> Result<Value, Reply> {
        let is_open = super::market::CALENDAR.session_at(self.now).is_some();
        self.by_symbol(call, |touch| {
            let book = if is_open { touch } else { Touch { bid: touch.bid.share(9, 10), ask: Default::default(), ..touch } };
            let trade = json!({"t": touch.at, "p": touch.bid, "s": 100, "x": "V", "i": 1, "c": ["@"], "z": "C"});
            json!({"latestQuote": stock_quote(book), "latestTrade": trade})
        })
    }

    pub(super) fn option_quotes(&self, call: &Call) -> Result<Value, Reply> {
        Ok(json!({"quotes": self.by_symbol(call, option_quote)?}))
    }

    pub(super) fn option_snapshots(&self, call: &Call, root: &str) -> Result<Value, Reply> {
        let (rows, token) =
            page(call, self.chain(call, root, Date::MAX)?, limit(call, "limit", 100, 1000)?)?;
        let row = |symbol: Symbol| {
            let touch = self.market.touch(symbol, self.now)?;
            let greeks = json!({"delta": (touch.delta * 1e4).round() / 1e4, "gamma": 0.0, "theta": 0.0, "vega": 0.0, "rho": 0.0});
            Some((
                symbol.to_string(),
                json!({"latestQuote": option_quote(touch), "greeks": greeks, "impliedVolatility": VOLATILITY}),
            ))
        };
        let snapshots: Map<_, _> = rows.into_iter().filter_map(|(symbol, _)| row(symbol)).collect();
        Ok(json!({"snapshots": snapshots, "next_page_token": token}))
    }

    /// The limit spans all symbols, the last bar may be unfinished, and prices are raw by default.
    pub(super) fn stock_bars(&self, call: &Call, is_subscribed: bool) -> Result<Value, Reply> {
        let timeframe = match call.query.get("timeframe").map_or("", String::as_str) {
            "1Day" => Some(Timeframe::Day),
            text => text
                .strip_suffix("Min")
                .and_then(|it| Timeframe::minutes(it.parse().ok().filter(|&it| it < 60)?)),
        };
        let timeframe = timeframe.ok_or_else(|| invalid("timeframe"))?;
        let (start, allowed) =
            (asked(call, "start")?.unwrap_or(self.now), self.now - Duration::minutes(15));
        let end: Time = asked(call, "end")?.unwrap_or(allowed);
        if !is_subscribed
            && end > allowed
            && call.query.get("feed").is_none_or(|feed| feed == "sip")
        {
            return Err(Reply {
                status: 403,
                body: json!({"message": "subscription does not permit querying recent SIP data"}),
            });
        }
        if let Some(odd) = symbols(call)?.iter().find(|it| it.as_str().contains(char::is_numeric)) {
            return Err(Reply {
                status: 400,
                body: json!({"message": format!("invalid symbol: {odd}")}),
            });
        }
        let is_adjusted =
            call.query.get("adjustment").is_some_and(|it| it == "split" || it == "all");
        let mut rows = Vec::new();
        for (symbol, stock) in
            symbols(call)?.into_iter().filter_map(|it| Some((it, self.market.stocks.get(&it)?)))
        {
            rows.extend(stock.bars(timeframe, start, end, self.now).into_iter().map(|bar| {
                let shares = if is_adjusted { stock.multiple_since(bar.time) } else { 1.0 };
                let [o, h, l, c] = [bar.open, bar.high, bar.low, bar.close].map(|it| (it / shares * 1e4).round() / 1e4);
                (symbol, json!({"t": bar.time, "o": o, "h": h, "l": l, "c": c, "v": (bar.volume * shares) as u64, "n": 1, "vw": c}))
            }));
        }
        let (rows, token) = page(call, rows, limit(call, "limit", 1000, 10_000)?)?;
        let runs = rows.chunk_by(|a, b| a.0 == b.0);
        let bars: Map<_, _> = runs
            .map(|run| (run[0].0.to_string(), run.iter().map(|row| row.1.clone()).collect()))
            .collect();
        Ok(json!({"bars": bars, "next_page_token": token}))
    }

    pub(super) fn corporate_actions(&self, call: &Call) -> Result<Value, Reply> {
        let days =
            asked(call, "start")?.unwrap_or(Date::MIN)..=asked(call, "end")?.unwrap_or(Date::MAX);
        let mut actions = json!({});
        for symbol in symbols(call)? {
            let splits =
                self.market.stocks.get(&symbol).into_iter().flat_map(|stock| &stock.splits);
            for &(day, new, old) in splits.filter(|(day, ..)| days.contains(day)) {
                actions[if new > old { "forward_splits" } else { "reverse_splits" }] = json!([{
                    "id": uuid(1 << 26), "symbol": symbol, "cusip": "000000000", "old_cusip": "000000000",
                    "new_cusip": "000000001", "new_rate": new, "old_rate": old, "process_date": day, "ex_date": day,
                }]);
            }
        }
        Ok(json!({"corporate_actions": actions, "next_page_token": null}))
    }
}
