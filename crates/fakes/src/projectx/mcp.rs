//! A fake broker's MCP server. Its program is a script that joins its standard input and output to
//! a loopback port, so that the book and the faults stay in the test's own process.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    path::Path,
    sync::Arc,
};

use checkrein_brokers::{Clock, Connector, remote::Connection};
use checkrein_kernel::BrokerKind;
use checkrein_market::{Money, Price};
use checkrein_store::Home;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Book, Gateway, ProjectX, rest::envelope};
use crate::{
    Call, Reply, Server, Switchboard,
    suite::{Outside, Routes, Venue},
};

/// Each tool, the endpoint behind it, and its arguments, of which those with `*` are required.
#[rustfmt::skip]
const TOOLS: [(&str, &str, &str); 12] = [
    ("list_accounts", "Account/search", "onlyActiveAccounts"),
    ("search_contracts", "Contract/search", "searchText* live"),
    ("get_contract", "Contract/searchById", "contractId*"),
    ("get_bars", "History/retrieveBars", "contractId* unit unitNumber limit startTime endTime includePartialBar live"),
    ("get_quote", "", "contractId* timeoutMs"),
    ("list_open_positions", "Position/searchOpen", "accountId*"),
    ("list_open_orders", "Order/searchOpen", "accountId*"),
    ("search_orders", "Order/search", "accountId* startTimestamp* endTimestamp"),
    ("search_trades", "Trade/search", "accountId* startTimestamp endTimestamp"),
    ("place_order", "Order/place", "accountId* contractId* side* type* size* rationale* limitPrice stopPrice stopLossBracket takeProfitBracket customTag"),
    ("modify_order", "Order/modify", "accountId* orderId* size limitPrice stopPrice reason"),
    ("cancel_order", "Order/cancel", "accountId* orderId*"),
];

/// Its routes are like `TOOL place_order`.
#[derive(Debug)]
pub struct Mcp {
    pub behind: ProjectX,
    _files: TempDir,
}

impl Mcp {
    /// Starts the program that [`write_program`](Self::write_program) wrote.
    pub const COMMAND: [&str; 2] = ["bash", "server.sh"];

    /// Writes a connector for `fake` into `folder`. It runs `first` before it serves.
    pub fn write_program(fake: &ProjectX, folder: &Path, first: &str) {
        let script = format!(
            "{first}\nexec 3<>/dev/tcp/127.0.0.1/{}\nprintf 'CONNECT mcp HTTP/1.1\\r\\n\\r\\n' >&3\n\
             cat <&0 >&3 &\nexec cat <&3\n",
            fake.server.port()
        );
        fs::create_dir_all(folder).unwrap();
        fs::write(folder.join(Self::COMMAND[1]), script).unwrap();
    }
}

pub(super) fn converse(
    gateway: &Gateway,
    mut stream: BufReader<TcpStream>,
    board: &Switchboard,
) -> Option<()> {
    let (mut output, mut token, mut is_ready) =
        (stream.get_ref().try_clone().ok()?, String::new(), false);
    for line in (&mut stream).lines() {
        let message: Value = serde_json::from_str(&line.ok()?).unwrap();
        let (params, login) = (&message["params"], &message["params"]["_meta"]["checkrein/login"]);
        let result = match message["method"].as_str() {
            Some("initialize")
                if login["key"] == ProjectX::USER && login["secret"] == ProjectX::KEY =>
            {
                token = gateway.book().issue(None);
                // A client must put up with what it did not ask for.
                writeln!(
                    output,
                    "starting\n{}",
                    json!({"jsonrpc": "2.0", "id": 1, "method": "roots/list"})
                )
                .ok()?;
                json!({"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}})
            }
            Some("notifications/initialized") => {
                is_ready = true;
                continue;
            }
            Some("tools/call") if is_ready => {
                let (path, body) = (params["name"].as_str()?.into(), params["arguments"].clone());
                let call = Call { method: "TOOL".into(), path, body, ..Call::default() };
                let reply =
                    board.handle(&call, || gateway.book().run_tool(&call, &mut token, board))?;
                // As a server does whose own check of a tool's result fails.
                if reply.status == 422 {
                    let error = json!({"code": -32602, "message": "Invalid tools/call result"});
                    let reply = json!({"jsonrpc": "2.0", "id": message["id"], "error": error});
                    writeln!(output, "{reply}").ok()?;
                    continue;
                }
                let text = match &reply.body {
                    Value::Null => format!("HTTP {}", reply.status),
                    Value::String(text) => text.clone(),
                    json => json.to_string(),
                };
                let is_error = reply.status != 200 || reply.body["success"] == false;
                json!({"content": [{"type": "text", "text": text}], "isError": is_error})
            }
            None => continue,
            Some(_) => return None,
        };
        writeln!(output, "{}", json!({"jsonrpc": "2.0", "id": message["id"], "result": result}))
            .ok()?;
    }
    None
}

impl Book {
    fn run_tool(&mut self, call: &Call, token: &mut String, board: &Switchboard) -> Reply {
        let Some(&(_, path, takes)) = TOOLS.iter().find(|(name, ..)| *name == call.path) else {
            board.violate(format!("{} should never be called", call.path));
            return Reply::status(404);
        };
        let given = call.body.as_object().unwrap();
        let lacks = takes
            .split(' ')
            .filter_map(|name| name.strip_suffix('*'))
            .any(|name| !given.contains_key(name));
        let is_taken =
            |name: &String| takes.split(' ').any(|taken| taken.trim_end_matches('*') == name);
        let is_terse = call.body["rationale"].as_str().is_some_and(|text| text.len() < 20);
        if lacks || is_terse || !given.keys().all(is_taken) || given.values().any(Value::is_null) {
            board.violate(format!("{} does not take {}", call.path, call.body));
        }
        if self.session_of(token).is_none() {
            *token = self.issue(None);
            return Reply::status(401);
        }
        if path.is_empty() {
            return Reply::ok(json!({"ageMs": 0, "quote": self.quote(&call.body["contractId"])}));
        }
        if self.is_over_rate(path) {
            return Reply::status(429);
        }
        Reply::ok(match self.serve(path, &in_codes(call.body.clone()), board) {
            Ok(mut reply) if path == "History/retrieveBars" => {
                reply["bars"].as_array_mut().unwrap().reverse();
                reply
            }
            Ok(Value::Object(fields)) if !call.path.ends_with("_order") => {
                fields.into_values().next().unwrap()
            }
            outcome => envelope(outcome),
        })
    }
}

/// The server takes words and unsigned ticks where the gateway takes numbers and signed ones.
fn in_codes(mut request: Value) -> Value {
    let code =
        |word: &Value, words: &[&str]| json!(words.iter().position(|known| word == known).unwrap());
    let types = ["", "limit", "market", "", "stop"];
    let sign = if request["side"] == "buy" { 1 } else { -1 };
    for (key, value) in request.as_object_mut().unwrap() {
        let leg = |toward: i64| json!({"ticks": value["ticks"].as_i64().unwrap() * toward, "type": code(&value["type"], &types)});
        *value = match key.as_str() {
            "side" => code(value, &["buy", "sell"]),
            "type" => code(value, &types),
            "unit" => code(value, &["", "second", "minute", "hour", "day", "week"]),
            "stopLossBracket" => leg(-sign),
            "takeProfitBracket" => leg(sign),
            _ => continue,
        };
    }
    request
}

impl Venue for Mcp {
    const BROKER: BrokerKind = BrokerKind::Mcp;
    const SYMBOL: &str = ProjectX::SYMBOL;

    fn start(clock: Arc<dyn Clock>, home: &Home) -> Self {
        let (behind, files) = (ProjectX::new(clock), TempDir::new().unwrap());
        let (desk, shelf) = (files.path().join("desk"), files.path().join("shelf"));
        Self::write_program(&behind, &desk, "");
        let command = Self::COMMAND.map(String::from).into();
        let connector = Connector::register(home, "fake".parse().unwrap(), &desk, command, &shelf);
        connector.unwrap().enable(home).unwrap();
        Self { behind, _files: files }
    }

    fn connection(&self) -> Connection {
        let mut connection = self.behind.connection(Self::BROKER);
        connection.connector = Some("fake".into());
        connection
    }

    fn server(&self) -> &Server {
        &self.behind.server
    }

    fn trade_at(&self, price: Price) {
        self.behind.trade_at(price);
    }

    fn freeze(&self) {
        self.behind.freeze();
    }

    fn held(&self) -> i64 {
        self.behind.held()
    }

    fn under_stops(&self) -> u32 {
        self.behind.under_stops()
    }

    fn working(&self) -> usize {
        self.behind.working()
    }

    fn gain(&self) -> Money {
        self.behind.gain()
    }
}

impl Outside for Mcp {
    const ROUTES: Routes = Routes {
        place: "TOOL place_order",
        cancel: "TOOL cancel_order",
        positions: "TOOL list_open_positions",
        orders: "TOOL list_open_orders",
        fills: "TOOL search_trades",
    };

    fn limit_fills(&self, units: u32) {
        self.behind.limit_fills(units);
    }

    fn order_by_hand(&self, limit: Option<Price>, tag: Option<&str>) {
        self.behind.order_by_hand(limit, tag);
    }

    fn expire_login(&self) {
        self.behind.expire_login();
    }

    /// It has no events, so its fills come twice instead. They are always newest first.
    fn scramble_events(&self) {
        self.behind.scramble_events();
    }

    fn subscriptions(&self) -> Option<usize> {
        None
    }
}
