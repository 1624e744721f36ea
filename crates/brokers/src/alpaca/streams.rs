//! The watcher's two sockets. Option quotes are polled, since their socket does not speak JSON.

use std::{collections::BTreeSet, sync::Arc};

use checkrein_market::{Kind, Symbol};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Alpaca, prices::WireQuote};
use crate::remote::{CallError, Sink, Socket, Stream};

const QUOTES_HOST: &str = "https://stream.data.alpaca.markets";
/// The free plan's limit. The others are polled.
const MOST_SYMBOLS: usize = 30;

/// Tells that an order has changed. Some changes are never streamed, so the lists are polled too.
pub(super) struct Trades(pub(super) Arc<Alpaca>);

pub(super) struct Quotes(pub(super) Arc<Alpaca>);

fn text<'a>(message: &'a Value, pointer: &str) -> Option<&'a str> {
    message.pointer(pointer)?.as_str()
}

impl Stream for Trades {
    fn listen(&mut self, sink: &Sink) -> Result<(), CallError> {
        let (connection, mut socket) =
            (&self.0.link.connection, Socket::open(self.0.trading.address(), "/stream")?);
        let keys =
            json!({"key_id": connection.key.expose(), "secret_key": connection.secret.expose()});
        socket.send(json!({"action": "authenticate", "data": keys}).to_string())?;
        while sink.is_wanted() {
            let Some(bytes) = socket.receive()? else { continue };
            let message: Value =
                serde_json::from_slice(&bytes).map_err(|_| CallError::garbled())?;
            match (text(&message, "/stream"), text(&message, "/data/status")) {
                (Some("authorization"), Some("authorized")) => {
                    socket.send(
                        json!({"action": "listen", "data": {"streams": ["trade_updates"]}})
                            .to_string(),
                    )?;
                }
                (Some("authorization"), _) => {
                    return Err(CallError::Unauthorised("its socket refused the keys".into()));
                }
                // Nothing that happened before the subscription is sent.
                _ => sink.stir(),
            }
        }
        Ok(())
    }
}

impl Stream for Quotes {
    fn listen(&mut self, sink: &Sink) -> Result<(), CallError> {
        let connection = &self.0.link.connection;
        let mut socket = Socket::open(&connection.host(QUOTES_HOST)?, "/v2/iex")?;
        let (key, secret) = (connection.key.expose(), connection.secret.expose());
        socket.send(json!({"action": "auth", "key": key, "secret": secret}).to_string())?;
        let mut subscribed = None;
        while sink.is_wanted() {
            if let Some(subscribed) = &mut subscribed {
                resubscribe(&mut socket, subscribed, sink)?;
            }
            let Some(bytes) = socket.receive()? else { continue };
            let messages: Vec<Value> =
                serde_json::from_slice(&bytes).map_err(|_| CallError::garbled())?;
            for message in &messages {
                match (text(message, "/T"), text(message, "/msg")) {
                    (Some("q"), _) => share(message, sink).unwrap_or_default(),
                    (Some("success"), Some("authenticated")) => subscribed = Some(BTreeSet::new()),
                    (Some("error"), why) => {
                        return Err(CallError::Refused(format!(
                            "Alpaca's quote socket said: {}",
                            why.unwrap_or("error")
                        )));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

fn share(message: &Value, sink: &Sink) -> Option<()> {
    let symbol: Symbol = text(message, "/S")?.parse().ok()?;
    sink.quote(symbol.into(), WireQuote::deserialize(message).ok()?.of_stock()?);
    Some(())
}

fn resubscribe(
    socket: &mut Socket,
    subscribed: &mut BTreeSet<Symbol>,
    sink: &Sink,
) -> Result<(), CallError> {
    let stocks =
        sink.markets().into_iter().filter(|(instrument, _)| instrument.kind == Kind::Stock);
    let wanted: BTreeSet<_> =
        stocks.map(|(instrument, _)| instrument.symbol).take(MOST_SYMBOLS).collect();
    for (action, symbols) in
        [("unsubscribe", &*subscribed - &wanted), ("subscribe", &wanted - subscribed)]
    {
        if !symbols.is_empty() {
            socket.send(json!({"action": action, "quotes": symbols}).to_string())?;
        }
    }
    *subscribed = wanted;
    Ok(())
}
