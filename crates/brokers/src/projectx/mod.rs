//! The ProjectX gateway, which is TopstepX's API.

mod hubs;
mod prices;
mod session;
mod signalr;

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Arc, Mutex},
    time::Duration as Wait,
};

use checkrein_kernel::{NewOrder, OrderKind, Quote};
use checkrein_market::{Bar, Contract, Duration, Instrument, Kind, Side, Time, Timeframe};
use serde_json::{Value, json};

use self::{prices::Series, session::Session};
use crate::{
    Broker,
    gateway::{self, Account, Command, ContractRow, Gateway, Legs, List, Rows},
    remote::{AccountSummary, Adapter, CallError, Line, Link, Need, Rate, Stream, Tags, held},
};

const CALLS: Rate = Rate { name: "calls", calls: 200, per: Duration::seconds(60) };
const BARS: Rate = Rate { name: "bars", calls: 50, per: Duration::seconds(30) };
/// Open, pending, being cancelled, and suspended, which `searchOpen` leaves out.
const WORKING: [u8; 4] = [1, 6, 7, 8];
const PAGE: usize = 100;
const MOST_PAGES: usize = 10;
/// The active month can change from one day to the next.
const CONTRACT_LIFE: Duration = Duration::hours(1);

#[derive(Debug)]
pub(crate) struct ProjectX {
    link: Link,
    line: Line,
    bars_line: Line,
    session: Session,
    contracts: Mutex<BTreeMap<Contract, (Time, ContractRow)>>,
}

impl ProjectX {
    pub(crate) fn new(link: Link) -> Result<Self, CallError> {
        let (line, bars_line) = (link.line(CALLS), link.line(BARS));
        let session = Session::new(link.clone(), line.clone())?;
        Ok(Self { link, line, bars_line, session, contracts: Mutex::default() })
    }

    fn read(&self, path: &str, body: &Value, need: Need) -> Result<Value, CallError> {
        let meaning = |code| match (path, code) {
            ("Contract/searchById", 1) => "it has no such contract",
            (_, 1) => "it has no such account",
            _ => "it refused",
        };
        self.line.read(need, |timeout| {
            gateway::succeeded(self.session.post(path, body, timeout)?, meaning)
        })
    }

    fn account_id(&self) -> Option<i64> {
        self.link.connection.account.parse().ok()
    }

    /// Paged by id, so a new order cannot push another out of sight.
    fn working_orders(&self, need: Need) -> Result<Rows, CallError> {
        let mut all = Vec::new();
        for _ in 0..MOST_PAGES {
            let body = json!({
                "filter": {"accountId": self.account_id(), "statuses": WORKING},
                "pageSize": PAGE, "pageOffset": all.len(), "sortBy": 1, "sortDirection": 0,
                "includeTotalCount": true,
            });
            let reply = self.read("Order/v2/query", &body, need)?;
            let total = reply.get("totalCount").and_then(Value::as_u64);
            let Some(page) = Rows::under("orders", reply).whole::<Value>() else { break };
            let length = page.len();
            all.extend(page);
            if total.map_or(length < PAGE, |total| all.len() as u64 >= total) {
                return Ok(Rows(all.into()));
            }
        }
        Ok(Rows(Value::Null))
    }

    fn look_up(&self, contract: Contract, need: Need) -> Result<ContractRow, CallError> {
        if let Some(id) = gateway::id_of(contract) {
            let reply = self.read("Contract/searchById", &json!({"contractId": id}), need)?;
            return serde_json::from_value(Rows::under("contract", reply).0)
                .map_err(|_| CallError::garbled());
        }
        let body = json!({"searchText": contract.symbol, "live": false});
        let rows = gateway::contracts(Rows::under(
            "contracts",
            self.read("Contract/search", &body, need)?,
        ))?;
        let is_front = |row: &ContractRow| {
            row.active_contract
                && gateway::contract_of(&row.id).is_some_and(|it| it.symbol == contract.symbol)
        };
        let none = || CallError::Refused(format!("it has no active contract of {contract}"));
        rows.into_iter().find(is_front).ok_or_else(none)
    }
}

impl Gateway for ProjectX {
    fn link(&self) -> &Link {
        &self.link
    }

    fn now(&self) -> Time {
        self.session.now()
    }

    fn list(&self, list: List, need: Need) -> Result<Rows, CallError> {
        let (path, key, from) = match list {
            List::WorkingOrders => return self.working_orders(need),
            List::Orders(from) => ("Order/search", "orders", Some(from)),
            List::Trades(from) => ("Trade/search", "trades", Some(from)),
            List::Positions => ("Position/searchOpen", "positions", None),
        };
        let body =
            gateway::merged([json!({"accountId": self.account_id(), "startTimestamp": from})]);
        Ok(Rows::under(key, self.read(path, &body, need)?))
    }

    fn contract(&self, id: &str, _: Need) -> Option<Contract> {
        gateway::contract_of(id)
    }

    fn describe(&self, contract: Contract, need: Need) -> Result<ContractRow, CallError> {
        let now = self.link.clock.now();
        let known = held(&self.contracts).get(&contract).cloned();
        if let Some((_, row)) = known.filter(|&(at, _)| now - at < CONTRACT_LIFE) {
            return Ok(row);
        }
        let row = self.look_up(contract, need)?;
        held(&self.contracts).insert(contract, (now, row.clone()));
        Ok(row)
    }

    fn id(&self, contract: Contract, need: Need) -> Result<String, CallError> {
        gateway::id_of(contract).map_or_else(|| self.describe(contract, need).map(|row| row.id), Ok)
    }

    fn terms(&self, order: &NewOrder, legs: Legs) -> Value {
        let [limit, market, stop] = [1, 2, 4];
        json!({
            "side": match order.side { Side::Buy => 0, Side::Sell => 1 },
            "type": match order.kind {
                OrderKind::Limit(_) => limit,
                OrderKind::Market => market,
                OrderKind::Stop(_) => stop,
            },
            "stopLossBracket": legs.stop.map(|ticks| json!({"ticks": ticks, "type": stop})),
            "takeProfitBracket": legs.target.map(|ticks| json!({"ticks": ticks, "type": limit})),
        })
    }

    fn command(&self, command: Command, fields: &Value, timeout: Wait) -> Result<(), CallError> {
        let path = match command {
            Command::Place => "Order/place",
            Command::Modify => "Order/modify",
            Command::Cancel => "Order/cancel",
        };
        let body = gateway::merged([json!({"accountId": self.account_id()}), fields.clone()]);
        command.outcome(&self.session.post(path, &body, timeout)?)
    }
}

impl Adapter for ProjectX {
    fn line(&self) -> &Line {
        &self.line
    }

    fn accounts(&self, need: Need) -> Result<Vec<AccountSummary>, CallError> {
        let reply = self.read("Account/search", &json!({"onlyActiveAccounts": true}), need)?;
        gateway::accounts(Rows::under("accounts", reply))
    }

    fn broker(self: Arc<Self>, tags: Tags) -> Box<dyn Broker> {
        Box::new(Account::new(self, tags))
    }

    fn covers(&self, instrument: &Instrument) -> bool {
        instrument.kind == Kind::Future
    }

    fn quote(
        &self,
        instrument: &Instrument,
        contract: Contract,
        need: Need,
    ) -> Result<Option<Quote>, CallError> {
        self.last_trade(instrument, contract, need)
    }

    fn bars(
        &self,
        instrument: &Instrument,
        contract: Contract,
        timeframe: Timeframe,
        span: Range<Time>,
        need: Need,
    ) -> Result<Vec<Bar>, CallError> {
        self.fetch(&Series { instrument, contract, timeframe, with_unfinished: false }, span, need)
    }

    fn streams(self: Arc<Self>) -> Vec<Box<dyn Stream>> {
        vec![Box::new(hubs::UserHub(self.clone())), Box::new(hubs::MarketHub(self))]
    }

    fn advice(&self) -> &'static [&'static str] {
        &[
            "Choose Auto OCO Brackets in this account's risk settings on the platform. Under Position Brackets every order with a stop is refused.",
            "Topstep allows API orders only from your own device, with no VPS or VPN, and not on a Live Funded Account.",
            "Another program that streams with this login logs Checkrein's sockets out, and prices then come later.",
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
