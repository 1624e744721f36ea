//! Ways to a broker that do not pass the gate.

use super::{Check, forbid};

const AROUND: &str = "it would reach a broker without passing the gate. Orders go through the broker server's place_order";

/// Trading endpoints. Brokers' documentation and market data are at other addresses.
const ADDRESSES: [&str; 24] = [
    "api.alpaca.markets",
    "api.topstepx.com",
    "rtc.topstepx.com",
    "api.thefuturesdesk.projectx.com",
    "s2f.projectx.com",
    "api.tradier.com",
    "sandbox.tradier.com",
    "tradovateapi.com",
    "api.schwabapi.com",
    "api.ibkr.com",
    "/v1/api/iserver",
    "api.tastyworks.com",
    "api.tastytrade.com",
    "api.tradestation.com",
    "api.etrade.com",
    "api.robinhood.com",
    "api-fxtrade.oanda.com",
    "api-fxpractice.oanda.com",
    "api.coinbase.com/api/v3/brokerage",
    "api.kraken.com/0/private",
    "/api/v3/order",
    "/api/order/place",
    ":7496",
    ":7497",
];
const LIBRARY_CALLS: [&str; 6] = [
    ".submit_order(",
    ".place_order(",
    ".placeOrder(",
    ".create_order(",
    ".createOrder(",
    ".close_all_positions(",
];

const READING: [&str; 14] = [
    "get",
    "list",
    "search",
    "read",
    "fetch",
    "query",
    "show",
    "find",
    "preview",
    "history",
    "status",
    "book",
    "watch",
    "calculate",
];
const TRADING: [&str; 7] =
    ["buy", "sell", "liquidate", "exercise", "flatten", "placeorder", "createorder"];
const CHANGING: [&str; 17] = [
    "place", "submit", "create", "send", "new", "post", "execute", "make", "add", "modify",
    "replace", "amend", "edit", "update", "cancel", "close", "delete",
];
const ORDERS: [&str; 4] = ["order", "orders", "trade", "bracket"];

pub(super) fn address(text: &str) -> Check {
    let text = text.to_lowercase();
    let names = |address: &&str| {
        // A port counts only on this machine, where a broker's gateway would be.
        let hosts: &[_] =
            if address.starts_with(':') { &["localhost", "127.0.0.1"] } else { &[""] };
        hosts.iter().any(|host| text.contains(&format!("{host}{address}")))
    };
    forbid(ADDRESSES.iter().any(names), AROUND)
}

pub(super) fn library_call(code: &str) -> Check {
    forbid(LIBRARY_CALLS.iter().any(|call| code.contains(call)), AROUND)
}

/// Judges another server's tool by the words of its name.
pub(super) fn tool(words: &[String]) -> Check {
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    let is_of_positions = has(&["position", "positions"]);
    let changes =
        has(&CHANGING) && (has(&ORDERS) || (is_of_positions && has(&["close", "modify"])));
    let ends_in_order = words.last().is_some_and(|word| word == "order" || word == "trade");
    let opens = is_of_positions && has(&["open"]) && !has(&["positions"]);
    forbid(changes || (!has(&READING) && (has(&TRADING) || ends_in_order || opens)), AROUND)
}
