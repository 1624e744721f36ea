//! A client of one SignalR hub, in its JSON protocol and without negotiation.

use std::{
    collections::VecDeque,
    time::{Duration as Wait, Instant},
};

use checkrein_net::{Address, escape};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::remote::{CallError, Secret, Socket};

/// Ends each record. A frame may hold several, or part of one.
const END: u8 = 0x1E;
const HANDSHAKE_TIME: Wait = Wait::from_secs(5);
/// A hub drops a client that has been silent for 30 seconds.
const PING_EVERY: Wait = Wait::from_secs(10);
const LARGEST_RECORD: usize = 4 << 20;

const INVOCATION: u8 = 1;
const COMPLETION: u8 = 3;
const PING: u8 = 6;
const CLOSE: u8 = 7;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Record {
    r#type: u8,
    target: String,
    arguments: Vec<Value>,
    error: Option<String>,
}

pub(super) enum Message {
    Event {
        target: String,
        arguments: Vec<Value>,
    },
    /// The hub has carried out one of our calls, or failed to.
    Done,
}

pub(super) struct Hub {
    socket: Socket,
    unfinished: Vec<u8>,
    records: VecDeque<Record>,
    calls: u64,
    pinged: Instant,
}

impl Hub {
    pub(super) fn open(address: &Address, path: &str, token: &Secret) -> Result<Self, CallError> {
        let socket =
            Socket::open(address, &format!("{path}?access_token={}", escape(token.expose())))?;
        let (unfinished, records, calls) = Default::default();
        let mut hub = Self { socket, unfinished, records, calls, pinged: Instant::now() };
        hub.send(&json!({"protocol": "json", "version": 1}))?;
        while hub.pinged.elapsed() < HANDSHAKE_TIME {
            match hub.record()? {
                Some(Record { error: None, .. }) => return Ok(hub),
                Some(_) => break,
                None => {}
            }
        }
        Err(CallError::NotSent("the hub did not accept the handshake".into()))
    }

    pub(super) fn invoke(
        &mut self,
        target: &str,
        argument: Option<Value>,
    ) -> Result<(), CallError> {
        self.calls += 1;
        let (id, arguments) = (self.calls.to_string(), Vec::from_iter(argument));
        self.send(&json!({"type": INVOCATION, "invocationId": id, "target": target, "arguments": arguments}))
    }

    /// `None` if there is no news within a moment.
    pub(super) fn next(&mut self) -> Result<Option<Message>, CallError> {
        if self.pinged.elapsed() >= PING_EVERY {
            self.pinged = Instant::now();
            self.send(&json!({"type": PING}))?;
        }
        let Record { r#type, target, arguments, .. } = self.record()?.unwrap_or_default();
        match r#type {
            INVOCATION => Ok(Some(Message::Event { target, arguments })),
            COMPLETION => Ok(Some(Message::Done)),
            CLOSE => Err(CallError::Unclear("the hub closed the socket".into())),
            _ => Ok(None),
        }
    }

    fn send(&mut self, record: &Value) -> Result<(), CallError> {
        self.socket.send(format!("{record}{}", char::from(END)))
    }

    fn record(&mut self) -> Result<Option<Record>, CallError> {
        if self.records.is_empty() {
            self.unfinished.extend(self.socket.receive()?.unwrap_or_default());
            let whole =
                self.unfinished.iter().rposition(|&byte| byte == END).map_or(0, |end| end + 1);
            let whole: Vec<_> = self.unfinished.drain(..whole).collect();
            for text in whole.split(|&byte| byte == END).filter(|text| !text.is_empty()) {
                self.records
                    .push_back(serde_json::from_slice(text).map_err(|_| CallError::garbled())?);
            }
            if self.unfinished.len() > LARGEST_RECORD {
                return Err(CallError::garbled());
            }
        }
        Ok(self.records.pop_front())
    }
}
