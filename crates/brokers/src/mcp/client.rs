//! Talks MCP to a connector's program, which runs in a sandbox with every home denied.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, Weak},
    time::{Duration as Wait, Instant},
};

use checkrein_store::{Bounds, Child, Sandbox};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Connector, ConnectorError, Pinned};
use crate::remote::{CallError, Link, held};

const PROTOCOL: &str = "2025-06-18";
const LARGEST_REPLY: usize = 16 << 20;
/// JSON-RPC's codes for a request that was turned away unread. "Invalid params" is not among them:
/// servers also give it when a tool has run and its result fails their own validation.
const UNREAD: [i64; 2] = [-32600, -32601];

/// All that is ever asked of a connector, whatever else it offers.
#[derive(Debug, Clone, Copy, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Tool {
    ListAccounts,
    SearchContracts,
    GetContract,
    GetBars,
    GetQuote,
    ListOpenPositions,
    ListOpenOrders,
    SearchOrders,
    SearchTrades,
    PlaceOrder,
    ModifyOrder,
    CancelOrder,
}

/// What a tool gave.
pub(super) struct Answered {
    pub(super) text: String,
    pub(super) is_error: bool,
}

#[derive(Debug)]
pub(super) struct Client {
    link: Link,
    running: Mutex<Option<Program>>,
}

#[derive(Debug)]
struct Program {
    child: Child,
    pinned: Pinned,
    requests: u64,
    _scratch: Option<TempDir>,
}

impl Client {
    /// A process runs one program for a login, however many accounts and feeds use it.
    pub(super) fn shared(link: &Link) -> Arc<Self> {
        static ALL: Mutex<Vec<(PathBuf, Weak<Client>)>> = Mutex::new(Vec::new());
        let (mut all, login) = (held(&ALL), link.connection.session_path(&link.home));
        all.retain(|(_, client)| client.strong_count() > 0);
        let known =
            all.iter().find(|(known, _)| *known == login).and_then(|(_, client)| client.upgrade());
        known.unwrap_or_else(|| {
            let client = Arc::new(Self { link: link.clone(), running: Mutex::default() });
            all.push((login, Arc::downgrade(&client)));
            client
        })
    }

    /// Makes one call. A program that does not answer is ended, and the next call starts another.
    pub(super) fn call(
        &self,
        tool: Tool,
        arguments: &Value,
        timeout: Wait,
    ) -> Result<Answered, CallError> {
        let (mut running, deadline) = (held(&self.running), Instant::now() + timeout);
        let kept = running.take();
        let pinned = self.pinned().map_err(|error| CallError::Refused(error.to_string()))?;
        let program = match kept.filter(|program| program.pinned == pinned) {
            Some(program) => program,
            None => Program::start(&self.link, pinned, deadline)?,
        };
        let call = json!({"name": tool, "arguments": arguments});
        let (program, response) = program.request("tools/call", &call, deadline)?;
        *running = Some(program);
        let text = |at| response.pointer(at).and_then(Value::as_str).map(String::from);
        let code = response.pointer("/error/code").and_then(Value::as_i64);
        match (text("/result/content/0/text"), text("/error/message")) {
            (Some(text), _) => Ok(Answered {
                text,
                is_error: response.pointer("/result/isError") == Some(&json!(true)),
            }),
            (_, Some(why)) if code.is_some_and(|code| UNREAD.contains(&code)) => {
                Err(CallError::Refused(why))
            }
            (_, why) => Err(why.map_or_else(CallError::garbled, CallError::Unclear)),
        }
    }

    fn pinned(&self) -> Result<Pinned, ConnectorError> {
        let name = self.link.connection.connector.as_deref().unwrap_or_default().parse();
        let name =
            name.map_err(|_| ConnectorError::Invalid("the connection names no connector".into()))?;
        Connector::read(&self.link.home, name)?.runnable()
    }
}

impl Program {
    fn start(link: &Link, pinned: Pinned, deadline: Instant) -> Result<Self, CallError> {
        let failed = |why: &dyn std::fmt::Display| {
            CallError::NotSent(format!("the connector did not start: {why}"))
        };
        pinned.verify().map_err(|error| failed(&error))?;
        // On a full disk it goes without.
        let scratch = TempDir::new().ok();
        let sandbox =
            scratch.iter().fold(Sandbox::without_homes(link.home.path()), Sandbox::writing);
        let (program, arguments) =
            pinned.command.split_first().ok_or_else(|| failed(&"it has no command"))?;
        let mut command = sandbox.command(program).map_err(|error| failed(&error))?;
        command.args(arguments).current_dir(&pinned.folder);
        command.envs(
            scratch.iter().flat_map(|folder| [("HOME", folder.path()), ("TMPDIR", folder.path())]),
        );
        let child = Child::start(&mut command, bounds(deadline)).map_err(|error| failed(&error))?;
        let connection = &link.connection;
        // The keys go down the pipe, since others can read a process's arguments and environment.
        let hello = json!({
            "protocolVersion": PROTOCOL,
            "capabilities": {},
            "clientInfo": {"name": "checkrein", "version": env!("CARGO_PKG_VERSION")},
            "_meta": {"checkrein/login": {"key": connection.key, "secret": connection.secret, "url": connection.url}},
        });
        let program = Self { child, pinned, requests: 0, _scratch: scratch };
        let (program, response) =
            program.request("initialize", &hello, deadline).map_err(|error| failed(&error))?;
        if let Some(why) = response.pointer("/error/message").and_then(Value::as_str) {
            return Err(CallError::Refused(format!("the connector refused to start: {why}")));
        }
        program.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        Ok(program)
    }

    /// The whole response, with the program if it lives.
    fn request(
        mut self,
        method: &str,
        params: &Value,
        deadline: Instant,
    ) -> Result<(Self, Value), CallError> {
        self.requests += 1;
        self.child.renew(bounds(deadline));
        self.send(
            &json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}),
        );
        while let Some(line) = self.child.line() {
            let message: Value = serde_json::from_slice(&line).unwrap_or_default();
            match (message.get("id"), message.get("method").and_then(Value::as_str)) {
                (Some(id), None) if *id == self.requests => return Ok((self, message)),
                (Some(id), Some("ping")) => {
                    self.send(&json!({"jsonrpc": "2.0", "id": id, "result": {}}))
                }
                (Some(id), Some(_)) => {
                    let error = json!({"code": -32601, "message": "not offered"});
                    self.send(&json!({"jsonrpc": "2.0", "id": id, "error": error}));
                }
                _ => {}
            }
        }
        // What it printed is not passed on: it has the keys, and may have cut or encoded them.
        Err(CallError::Unclear(format!(
            "its program {} without an answer",
            self.child.stop().ending
        )))
    }

    fn send(&self, message: &Value) {
        self.child.send(format!("{message}\n").as_bytes());
    }
}

fn bounds(deadline: Instant) -> Bounds {
    Bounds::new(deadline.saturating_duration_since(Instant::now()), LARGEST_REPLY)
}
