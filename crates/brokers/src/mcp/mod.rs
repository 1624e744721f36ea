//! Any broker, through an MCP server that has the tools of a ProjectX-like gateway.

mod client;
mod connector;

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Arc, Mutex},
    time::Duration as Wait,
};

use checkrein_kernel::{NewOrder, Quote};
use checkrein_market::{Bar, Contract, Duration, Instrument, Kind, Time, Timeframe};
use serde::Deserialize;
use serde_json::{Value, json};

use self::client::{Answered, Client, Tool};
pub use self::connector::{Connector, ConnectorError, ConnectorName, Pinned};
use crate::{
    Broker,
    gateway::{self, Account, Command, ContractRow, Gateway, Legs, List, QuoteFields, Rows},
    remote::{AccountSummary, Adapter, CallError, Line, Link, Need, Rate, Tags, held},
};

/// A connector cannot tell us its broker's limit, so this is the usual one.
const CALLS: Rate = Rate { name: "calls", calls: 200, per: Duration::seconds(60) };
/// The interface asks for one. The agent's own stays in the ledger.
const RATIONALE: &str = "Admitted by Checkrein's gate.";

#[derive(Debug)]
pub(crate) struct Mcp {
    link: Link,
    line: Line,
    client: Arc<Client>,
    /// `None` for one that the broker does not have.
    rows: Mutex<BTreeMap<Contract, Option<ContractRow>>>,
    /// `None` for an id whose name means nothing to us.
    names: Mutex<BTreeMap<String, Option<Contract>>>,
}

impl Mcp {
    pub(crate) fn new(link: Link) -> Self {
        let (line, client) = (link.line(CALLS), Client::shared(&link));
        Self { link, line, client, rows: Mutex::default(), names: Mutex::default() }
    }

    fn read(&self, tool: Tool, arguments: &Value, need: Need) -> Result<Value, CallError> {
        self.line.read(need, |timeout| match self.client.call(tool, arguments, timeout)? {
            Answered { text, is_error: true } => Err(CallError::Unclear(text)),
            Answered { text, .. } => serde_json::from_str(&text).map_err(|_| CallError::garbled()),
        })
    }

    /// A list comes bare, or under its name.
    fn rows(
        &self,
        tool: Tool,
        key: &str,
        arguments: &Value,
        need: Need,
    ) -> Result<Rows, CallError> {
        let reply = self.read(tool, arguments, need)?;
        Ok(if reply.is_array() { Rows(reply) } else { Rows::under(key, reply) })
    }

    fn with_account(&self, arguments: Value) -> Value {
        let account = self.link.connection.account.parse::<i64>().ok();
        gateway::merged([json!({"accountId": account}), arguments])
    }

    fn meaning(&self, row: &ContractRow) -> Option<Contract> {
        let future = || {
            gateway::contract_of(&row.id).or_else(|| gateway::month_named(&row.name, self.now()))
        };
        future().or_else(|| row.name.parse().ok())
    }

    fn search(&self, contract: Contract, need: Need) -> Result<Option<ContractRow>, CallError> {
        if let Some(known) = held(&self.rows).get(&contract) {
            return Ok(known.clone());
        }
        let arguments = json!({"searchText": contract.symbol, "live": false});
        let rows =
            gateway::contracts(self.rows(Tool::SearchContracts, "contracts", &arguments, need)?)?;
        let fits = |row: &ContractRow| {
            self.meaning(row).is_some_and(|meant| {
                meant == contract || (contract == meant.symbol.into() && row.active_contract)
            })
        };
        let found = rows.into_iter().find(fits);
        // A month that is not listed yet may be tomorrow.
        if found.is_some() || contract.month.is_none() {
            held(&self.rows).insert(contract, found.clone());
        }
        Ok(found)
    }
}

impl Gateway for Mcp {
    fn link(&self) -> &Link {
        &self.link
    }

    /// The program runs on this machine, so it has no better clock.
    fn now(&self) -> Time {
        self.link.clock.now()
    }

    fn list(&self, list: List, need: Need) -> Result<Rows, CallError> {
        let (tool, key, from) = match list {
            List::WorkingOrders => (Tool::ListOpenOrders, "orders", None),
            List::Orders(from) => (Tool::SearchOrders, "orders", Some(from)),
            List::Trades(from) => (Tool::SearchTrades, "trades", Some(from)),
            List::Positions => (Tool::ListOpenPositions, "positions", None),
        };
        self.rows(tool, key, &self.with_account(json!({"startTimestamp": from})), need)
    }

    fn contract(&self, id: &str, need: Need) -> Option<Contract> {
        let known = held(&self.names).get(id).copied();
        gateway::contract_of(id).map(Some).or(known).unwrap_or_else(|| {
            let reply = self.read(Tool::GetContract, &json!({"contractId": id}), need).ok()?;
            let row = ContractRow::deserialize(reply.get("contract").unwrap_or(&reply)).ok()?;
            let contract = self.meaning(&row);
            held(&self.names).insert(id.into(), contract);
            // An exit names what is held, which a search may no longer show.
            held(&self.rows).insert(contract?, Some(row));
            contract
        })
    }

    fn describe(&self, contract: Contract, need: Need) -> Result<ContractRow, CallError> {
        let none = || CallError::Refused(format!("the connector does not list {contract}"));
        self.search(contract, need)?.ok_or_else(none)
    }

    fn id(&self, contract: Contract, need: Need) -> Result<String, CallError> {
        // A month that has rolled off the search is still known by ProjectX's own spelling.
        self.describe(contract, need)
            .map(|row| row.id)
            .or_else(|error| gateway::id_of(contract).ok_or(error))
    }

    fn terms(&self, order: &NewOrder, legs: Legs) -> Value {
        json!({
            "side": order.side,
            "type": order.kind.name(),
            "stopLossBracket": legs.stop.map(|ticks| json!({"ticks": ticks.abs(), "type": "stop"})),
            "takeProfitBracket": legs.target.map(|ticks| json!({"ticks": ticks.abs(), "type": "limit"})),
            "rationale": RATIONALE,
        })
    }

    /// An error without a code may be the program's own timeout, and so decides nothing.
    fn command(&self, command: Command, fields: &Value, timeout: Wait) -> Result<(), CallError> {
        let tool = match command {
            Command::Place => Tool::PlaceOrder,
            Command::Modify => Tool::ModifyOrder,
            Command::Cancel => Tool::CancelOrder,
        };
        let Answered { text, is_error } =
            self.client.call(tool, &self.with_account(fields.clone()), timeout)?;
        let reply: Value = serde_json::from_str(&text).unwrap_or_default();
        let outcome = reply.get("outcome").unwrap_or(&reply);
        match outcome.get("success").and_then(Value::as_bool) {
            Some(true) | None if is_error => Err(CallError::Unclear(text)),
            _ => command.outcome(outcome),
        }
    }
}

impl Adapter for Mcp {
    fn line(&self) -> &Line {
        &self.line
    }

    fn accounts(&self, need: Need) -> Result<Vec<AccountSummary>, CallError> {
        gateway::accounts(self.rows(
            Tool::ListAccounts,
            "accounts",
            &json!({"onlyActiveAccounts": true}),
            need,
        )?)
    }

    fn broker(self: Arc<Self>, tags: Tags) -> Box<dyn Broker> {
        Box::new(Account::new(self, tags))
    }

    /// A server of futures must not hide the home's files of stocks.
    fn covers(&self, instrument: &Instrument) -> bool {
        let lacks = || matches!(self.search(instrument.symbol.into(), Need::glance()), Ok(None));
        instrument.kind == Kind::Future || (instrument.kind == Kind::Stock && !lacks())
    }

    fn quote(
        &self,
        _: &Instrument,
        contract: Contract,
        need: Need,
    ) -> Result<Option<Quote>, CallError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Reply {
            age_ms: Option<u32>,
            quote: Option<QuoteFields>,
        }
        let arguments = json!({"contractId": self.id(contract, need)?, "timeoutMs": 1000});
        let reply = Reply::deserialize(self.read(Tool::GetQuote, &arguments, need)?);
        let Reply { age_ms, quote } = reply.map_err(|_| CallError::garbled())?;
        // With neither a time nor an age it is as old as can be.
        let at =
            age_ms.map_or(Time::default(), |age| self.now() - Duration::from_millis(age.into()));
        let mut fields = QuoteFields::default();
        fields.merge(quote.unwrap_or_default(), at);
        Ok(fields.quote())
    }

    fn bars(
        &self,
        instrument: &Instrument,
        contract: Contract,
        timeframe: Timeframe,
        span: Range<Time>,
        need: Need,
    ) -> Result<Vec<Bar>, CallError> {
        let (unit, number) = gateway::unit(timeframe);
        let series = json!({
            "contractId": self.id(contract, need)?, "unit": unit.name(), "unitNumber": number,
            "includePartialBar": false,
        });
        gateway::paged(timeframe, span, |page| {
            let arguments = gateway::merged([series.clone(), page]);
            gateway::bars(
                self.rows(Tool::GetBars, "bars", &arguments, need)?,
                instrument,
                timeframe,
            )
        })
    }

    fn advice(&self) -> &'static [&'static str] {
        &[
            "The connector must list a bracket's legs under its entry's tag, with -SL and -TP after it. `account check --orders` tests that.",
            "Do not also give this server to an agent host. Orders sent to it directly pass no gate.",
        ]
    }

    fn discrepancy(
        &self,
        instrument: &Instrument,
        contract: Contract,
        need: Need,
    ) -> Result<Option<String>, CallError> {
        Ok(self.describe(contract, need)?.discrepancy(instrument))
    }
}
