//! ProjectX's two sockets.
//!
//! Account events have no sequence numbers, come in any order and repeat, and none is replayed after
//! a drop. So their contents are ignored: each is only a reason to read the lists again.

use std::{collections::BTreeMap, sync::Arc, time::Duration as Wait};

use serde::Deserialize;
use serde_json::Value;

use super::{
    ProjectX,
    signalr::{Hub, Message},
};
use crate::{
    gateway::{Gateway, QuoteFields},
    remote::{CallError, Need, Sink, Stream},
};

const HOST: &str = "https://rtc.topstepx.com";
const LOGIN_TIME: Wait = Wait::from_secs(10);

pub(super) struct UserHub(pub(super) Arc<ProjectX>);

pub(super) struct MarketHub(pub(super) Arc<ProjectX>);

impl ProjectX {
    fn hub(&self, path: &str) -> Result<Hub, CallError> {
        let token = self.session.token(LOGIN_TIME)?;
        let hub = Hub::open(&self.link.connection.host(HOST)?, path, &token);
        if matches!(hub, Err(CallError::Unauthorised(_))) {
            self.session.distrust(token);
        }
        hub
    }
}

fn next(hub: &mut Hub) -> Result<Option<Message>, CallError> {
    match hub.next()? {
        Some(Message::Event { target, .. }) if target == "GatewayLogout" => {
            Err(CallError::Unclear(
                "another program that uses this login has logged our sockets out".into(),
            ))
        }
        message => Ok(message),
    }
}

impl Stream for UserHub {
    fn listen(&mut self, sink: &Sink) -> Result<(), CallError> {
        let mut hub = self.0.hub("/hubs/user")?;
        hub.invoke("SubscribeAccounts", None)?;
        for account in sink.accounts().filter_map(|id| id.parse::<i64>().ok()) {
            for target in ["SubscribeOrders", "SubscribePositions", "SubscribeTrades"] {
                hub.invoke(target, Some(account.into()))?;
            }
        }
        while sink.is_wanted() {
            // Once a subscription is done, the lists are read for whatever came before it.
            if next(&mut hub)?.is_some() {
                sink.stir();
            }
        }
        Ok(())
    }
}

impl Stream for MarketHub {
    fn listen(&mut self, sink: &Sink) -> Result<(), CallError> {
        let mut hub = self.0.hub("/hubs/market")?;
        let (mut subscribed, mut quotes) = (Vec::new(), BTreeMap::new());
        while sink.is_wanted() {
            for (_, contract) in sink.markets() {
                if subscribed.contains(&contract) {
                    continue;
                }
                match self.0.id(contract, Need::glance()) {
                    Ok(id) => {
                        hub.invoke("SubscribeContractQuotes", Some(id.as_str().into()))?;
                        quotes.insert(id, (contract, QuoteFields::default()));
                    }
                    // One contract that the broker lacks must not cost the others their quotes.
                    Err(CallError::Refused(_)) => {}
                    Err(_) => continue,
                }
                subscribed.push(contract);
            }
            if let Some(Message::Event { target, arguments }) = next(&mut hub)?
                && let ("GatewayQuote", [Value::String(id), change]) =
                    (target.as_str(), arguments.as_slice())
                && let Some((contract, fields)) = quotes.get_mut(id)
            {
                fields.merge(QuoteFields::deserialize(change).unwrap_or_default(), self.0.now());
                fields.quote().into_iter().for_each(|quote| sink.quote(*contract, quote));
            }
        }
        Ok(())
    }
}
