//! The socket of order events, which speaks in binary frames, and the socket of quotes.

use std::collections::BTreeMap;

use checkrein_market::{Price, Symbol};
use serde_json::{Value, json};

use super::{Alpaca, Host, data::stock_quote};
use crate::{Closed, Peer, Switchboard};

const MOST_SYMBOLS: usize = 30;

fn receive(peer: &mut Peer) -> Result<Option<Value>, Closed> {
    Ok(peer.receive()?.map(|text| serde_json::from_str(&text).unwrap_or(Value::String(text))))
}

fn next(peer: &mut Peer) -> Result<Value, Closed> {
    loop {
        if let Some(message) = receive(peer)? {
            return Ok(message);
        }
    }
}

fn tell(peer: &mut Peer, stream: &str, data: Value) -> Result<(), Closed> {
    peer.send_binary(json!({"stream": stream, "data": data}).to_string().into_bytes())
}

fn error(peer: &mut Peer, code: u16, message: &str) -> Result<(), Closed> {
    peer.send(json!([{"T": "error", "code": code, "msg": message}]).to_string())
}

impl Host {
    /// Nothing from before the subscription is sent.
    pub(super) fn stream_trades(&self, peer: &mut Peer, board: &Switchboard) -> Result<(), Closed> {
        let keys = json!({"key_id": Alpaca::KEY_ID, "secret_key": Alpaca::SECRET});
        if next(peer)? != json!({"action": "authenticate", "data": keys}) {
            return tell(
                peer,
                "authorization",
                json!({"action": "authenticate", "status": "unauthorized"}),
            );
        }
        tell(peer, "authorization", json!({"action": "authenticate", "status": "authorized"}))?;
        let (asked, streams) = (next(peer)?, json!({"streams": ["trade_updates"]}));
        if asked != json!({"action": "listen", "data": streams}) {
            board.violate(format!("the order socket was sent {asked}"));
        }
        let mut told = self.book().events.len();
        tell(peer, "listening", streams)?;
        self.habits().subscriptions += 1;
        loop {
            receive(peer)?;
            let book = self.book();
            let event = |&(index, status): &(usize, &str)| {
                let event = match status {
                    "filled" => "fill",
                    "partially_filled" => "partial_fill",
                    other => other,
                };
                json!({"event": event, "order": book.show(index)})
            };
            let mut events: Vec<_> = book.events[told..].iter().map(event).collect();
            told = book.events.len();
            drop(book);
            if self.habits().scrambles {
                events = events.iter().rev().chain(&events).cloned().collect();
            }
            events.into_iter().try_for_each(|event| tell(peer, "trade_updates", event))?;
        }
    }

    pub(super) fn stream_quotes(&self, peer: &mut Peer, board: &Switchboard) -> Result<(), Closed> {
        peer.send(json!([{"T": "success", "msg": "connected"}]).to_string())?;
        if next(peer)? != json!({"action": "auth", "key": Alpaca::KEY_ID, "secret": Alpaca::SECRET})
        {
            return error(peer, 402, "auth failed");
        }
        if std::mem::replace(&mut self.habits().has_quote_socket, true) {
            return error(peer, 406, "connection limit exceeded");
        }
        let ended = self.serve_quotes(peer, board);
        self.habits().has_quote_socket = false;
        ended
    }

    fn serve_quotes(&self, peer: &mut Peer, board: &Switchboard) -> Result<(), Closed> {
        peer.send(json!([{"T": "success", "msg": "authenticated"}]).to_string())?;
        let mut sent = BTreeMap::<Symbol, Option<Price>>::new();
        loop {
            if let Some(asked) = receive(peer)? {
                let symbols = serde_json::from_value::<Vec<Symbol>>(asked["quotes"].clone());
                match (asked["action"].as_str(), symbols) {
                    (Some("subscribe"), Ok(symbols)) => {
                        sent.extend(symbols.into_iter().map(|it| (it, None)))
                    }
                    (Some("unsubscribe"), Ok(symbols)) => {
                        sent.retain(|it, _| !symbols.contains(it))
                    }
                    _ => board.violate(format!("the quote socket was sent {asked}")),
                }
                if sent.len() > MOST_SYMBOLS {
                    return error(peer, 405, "symbol limit exceeded");
                }
                peer.send(
                    json!([{"T": "subscription", "quotes": sent.keys().collect::<Vec<_>>()}])
                        .to_string(),
                )?;
            }
            let book = self.book();
            let news = sent.iter_mut().filter_map(|(&symbol, last)| {
                let touch = book
                    .market
                    .touch(symbol, book.now)
                    .filter(|it| last.replace(it.bid) != Some(it.bid))?;
                let mut quote = stock_quote(touch);
                (quote["T"], quote["S"]) = ("q".into(), json!(symbol));
                Some(quote)
            });
            let news: Vec<_> = news.collect();
            drop(book);
            if !news.is_empty() {
                peer.send(Value::from(news).to_string())?;
            }
        }
    }
}
