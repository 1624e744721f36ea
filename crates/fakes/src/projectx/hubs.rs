//! The fake gateway's SignalR hubs. Nothing is replayed to a new socket.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{Book, Gateway};
use crate::{Call, Closed, Peer, Switchboard};

const END: char = '\u{1e}';
const TRADE_EVERY: Duration = Duration::from_millis(200);

struct Hub {
    is_market: bool,
    is_greeted: bool,
    /// Each event that is wanted, and of which account.
    wanted: Vec<(String, Value)>,
    /// How many of the book's events have passed.
    seen: usize,
    /// The last quote sent of each contract.
    quotes: BTreeMap<String, Value>,
    traded: Instant,
}

pub(super) fn converse(
    gateway: &Gateway,
    call: &Call,
    peer: &mut Peer,
    board: &Switchboard,
) -> Result<(), Closed> {
    let mut book = gateway.book();
    let session = book.session_of(&call.query["access_token"]);
    book.sessions.streaming = session;
    let (wanted, quotes, is_market) = (Vec::new(), BTreeMap::new(), call.is("GET /hubs/market"));
    let mut hub = Hub {
        is_market,
        is_greeted: false,
        wanted,
        seen: book.events.len(),
        quotes,
        traded: Instant::now(),
    };
    drop(book);
    loop {
        let (frame, mut book) = (peer.receive()?.unwrap_or_default(), gateway.book());
        if book.sessions.streaming != session {
            book.sessions.logouts += 1;
            return peer.send(format!(
                "{}{END}{}{END}",
                event("GatewayLogout", json!([])),
                json!({"type": 7})
            ));
        }
        if !frame.is_empty() && !frame.ends_with(END) {
            board.violate(format!("a record must end with 0x1E: {frame}"));
        }
        let asked = frame.split_terminator(END).map(|record| serde_json::from_str(record).unwrap());
        let mut records: Vec<_> =
            asked.filter_map(|record| hub.take(&record, &mut book, board)).collect();
        records.extend(hub.news(&book));
        drop(book);
        let text: String = records.iter().map(|record| format!("{record}{END}")).collect();
        // A frame may hold several records, or end within one.
        let (first, second) = text.split_at(text.len() / 2);
        [first, second]
            .into_iter()
            .filter(|part| !part.is_empty())
            .try_for_each(|part| peer.send(part.into()))?;
    }
}

impl Hub {
    fn take(&mut self, record: &Value, book: &mut Book, board: &Switchboard) -> Option<Value> {
        if !std::mem::replace(&mut self.is_greeted, true) {
            if *record != json!({"protocol": "json", "version": 1}) {
                board.violate(format!("{record} is no handshake"));
            }
            return Some(json!({}));
        }
        let (target, argument) =
            (record["target"].as_str().unwrap_or_default(), &record["arguments"][0]);
        match (record["type"].as_u64(), self.is_market, target, argument) {
            (Some(6), ..) => return Some(json!({"type": 6})),
            (Some(1), true, "SubscribeContractQuotes", Value::String(id)) => {
                self.quotes.insert(id.clone(), Value::Null);
            }
            (Some(1), false, "SubscribeAccounts", Value::Null) => {}
            (
                Some(1),
                false,
                "SubscribeOrders" | "SubscribePositions" | "SubscribeTrades",
                Value::Number(_),
            ) => {
                let name = target.replace("Subscribe", "GatewayUser");
                self.wanted.push((name.trim_end_matches('s').into(), argument.clone()));
                book.subscriptions += usize::from(target == "SubscribeTrades");
            }
            _ => board.violate(format!("this hub does not take {record}")),
        }
        Some(json!({"type": 3, "invocationId": record["invocationId"]}))
    }

    fn news(&mut self, book: &Book) -> Vec<Value> {
        let fresh = book.events[std::mem::replace(&mut self.seen, book.events.len())..].iter();
        let fresh = fresh.filter(|(name, row)| {
            self.wanted.contains(&((*name).into(), row["accountId"].clone()))
        });
        // They are wrapped, though the documentation shows them bare. Action 1 repeats an old one.
        let wrap = |action: u8| {
            move |(name, row): &(&str, Value)| event(name, json!([{"action": action, "data": row}]))
        };
        let mut news: Vec<_> = match book.scrambles {
            true => fresh.clone().rev().map(wrap(0)).chain(fresh.map(wrap(1))).collect(),
            false => fresh.map(wrap(0)).collect(),
        };
        let trades = self.traded.elapsed() >= TRADE_EVERY;
        if trades {
            self.traded = Instant::now();
        }
        for (id, sent) in &mut self.quotes {
            let Some(quote) = book.quote(&json!(id)) else { continue };
            if quote["lastPrice"] == sent["lastPrice"] && !(trades && quote != *sent) {
                continue;
            }
            let fields = quote.as_object().unwrap().clone().into_iter();
            let change: Value =
                fields.filter(|(key, value)| sent[key] != *value || key == "lastPrice").collect();
            news.push(event("GatewayQuote", json!([id, change])));
            news.extend(book.scrambles.then(|| event("GatewayQuote", json!([id, sent]))));
            *sent = quote;
        }
        news
    }
}

fn event(target: &str, arguments: Value) -> Value {
    json!({"type": 1, "target": target, "arguments": arguments})
}
