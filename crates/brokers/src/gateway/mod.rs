//! A [`Broker`] over any gateway that keeps its records as ProjectX does. Connectors do too.
//!
//! Such a gateway finds nothing by tag and puts no tag on a fill, so both come from its order lists.

mod lists;
mod months;
mod paging;
mod rows;

use std::{collections::BTreeMap, fmt::Debug, sync::Arc, time::Duration as Wait};

use checkrein_kernel::{Admitted, Answer, Mandate, NewOrder, OrderId, OrderKind, Request};
use checkrein_market::{Catalog, Contract, Duration, Instrument, Price, Time};
use serde_json::{Value, json};

use self::lists::{Lists, Reader};
pub(crate) use self::{
    months::{contract_of, id_of, month_named},
    paging::{paged, unit},
    rows::{ContractRow, QuoteFields, Rows, accounts, bars, contracts},
};
use crate::{
    Broker, BrokerError, Cursor, Report,
    remote::{Adapter, CallError, Link, Need, Sender, Tags},
};

/// How long a request may be on its way, and a list behind.
const LAG: Duration = Duration::seconds(10);

/// One list of an account's records.
#[derive(Debug, Clone, Copy)]
pub(crate) enum List {
    /// Legs that wait for their entry included, if the gateway can show them here.
    WorkingOrders,
    /// All that were made since this time.
    Orders(Time),
    Trades(Time),
    Positions,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Command {
    Place,
    Modify,
    Cancel,
}

pub(crate) trait Gateway: Adapter {
    fn link(&self) -> &Link;

    /// By the broker's clock, as far as its replies have shown it.
    fn now(&self) -> Time;

    fn list(&self, list: List, need: Need) -> Result<Rows, CallError>;

    /// What the gateway's `id` names.
    fn contract(&self, id: &str, need: Need) -> Option<Contract>;

    /// The gateway's id of `contract`, and its specification.
    fn describe(&self, contract: Contract, need: Need) -> Result<ContractRow, CallError>;

    /// The gateway's id of `contract`, with no call if it can be helped.
    fn id(&self, contract: Contract, need: Need) -> Result<String, CallError>;

    /// The fields of a placement that gateways spell differently: side, type and bracket.
    fn terms(&self, order: &NewOrder, legs: Legs) -> Value;

    fn command(&self, command: Command, fields: &Value, timeout: Wait) -> Result<(), CallError>;
}

/// A bracket as signed ticks from the fill: below it is negative.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Legs {
    pub(crate) stop: Option<i64>,
    pub(crate) target: Option<i64>,
}

impl Legs {
    /// A leg with a price keeps its distance from our quote, so slippage does not widen the risk.
    fn of(order: &NewOrder, tick: Price) -> Self {
        let NewOrder { bracket, reference, side, .. } = *order;
        let ticks = |level: Price, sign: i64| (level - reference).abs().count(tick).max(1) * sign;
        Self {
            stop: bracket.stop_from(reference, side).map(|stop| ticks(stop, -side.sign())),
            target: bracket.target_from(reference, side).map(|target| ticks(target, side.sign())),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Account<G> {
    gateway: Arc<G>,
    tags: Tags,
    catalog: Catalog,
    /// The gateway's ids of our working orders, as last listed.
    ids: BTreeMap<OrderId, i64>,
}

impl<G: Gateway> Account<G> {
    pub(crate) fn new(gateway: Arc<G>, tags: Tags) -> Self {
        Self { gateway, tags, catalog: Catalog::default(), ids: BTreeMap::new() }
    }

    fn placement(&self, order: &NewOrder) -> Result<Value, CallError> {
        let (instrument, need) = (self.catalog.get(order.contract.symbol), Need::report());
        if order.id.is_entry() {
            let row = self.gateway.describe(order.contract, need)?;
            row.difference(&instrument).map_or(Ok(()), |why| Err(CallError::Refused(why)))?;
        }
        let fields = json!({
            "contractId": self.gateway.id(order.contract, need)?,
            "size": order.size,
            "customTag": self.tags.of(order.id),
        });
        let terms = self.gateway.terms(order, Legs::of(order, instrument.tick));
        Ok(merged([fields, price(order.kind), terms]))
    }

    /// The gateway's id of our `order`. Another process may have sent it, and heard no reply.
    fn find(&self, order: OrderId) -> Result<i64, CallError> {
        if let Some(&id) = self.ids.get(&order) {
            return Ok(id);
        }
        let (need, day_ago) = (Need::report(), self.gateway.now() - Duration::hours(24));
        for list in [List::WorkingOrders, List::Orders(day_ago)] {
            let mut rows = self.gateway.list(list, need)?.orders().into_iter().flatten();
            if let Some(row) = rows.find(|row| row.sender(&self.tags) == Sender::Us(order)) {
                return Ok(row.id);
            }
        }
        Err(CallError::Refused(format!("it does not list order {order}")))
    }

    fn prepare(&self, request: &Request) -> Result<(Command, Value), CallError> {
        Ok(match *request {
            Request::Place(ref order) => (Command::Place, self.placement(order)?),
            Request::Amend { order, size, kind } => {
                let fields = json!({"orderId": self.find(order)?, "size": size});
                (Command::Modify, merged([fields, price(kind)]))
            }
            Request::Cancel { order } => (Command::Cancel, json!({"orderId": self.find(order)?})),
        })
    }
}

impl<G: Gateway> Broker for Account<G> {
    fn configure(&mut self, _: &Mandate, catalog: &Catalog) {
        self.catalog.clone_from(catalog);
    }

    fn report(&mut self, since: Cursor) -> Result<Report, BrokerError> {
        let (gateway, need) = (&*self.gateway, Need::report());
        let connection = &gateway.link().connection;
        let from = if let Cursor::Time(from) = since { from } else { connection.since };
        let mut failure = None;
        let accounts = unless_shut_out(gateway.accounts(need), &mut failure)?;
        let account =
            accounts.into_iter().flatten().find(|account| account.id == connection.account);
        let time = gateway.now();
        let mut read = |list| unless_shut_out(gateway.list(list, need), &mut failure);
        // In this order, whatever leaves the first list is in the third, as is each trade's order.
        let lists = Lists {
            working: read(List::WorkingOrders)?.and_then(Rows::orders),
            trades: read(List::Trades(from))?.and_then(Rows::trades),
            recent: read(List::Orders(from))?.and_then(Rows::orders),
            positions: read(List::Positions)?.and_then(Rows::whole),
        };
        let contract = |id: &str| Some(as_catalogued(gateway.contract(id, need)?, &self.catalog));
        let reader = Reader { tags: &self.tags, catalog: &self.catalog, contract: &contract };
        let (positions, history) = (reader.positions(&lists), reader.history(&lists, time - LAG));
        if positions.is_none() && history.is_none() {
            return Err(failure.unwrap_or_else(CallError::garbled).into());
        }
        // The account's exposure is then unknown, which refuses entries.
        let positions = positions.filter(|_| !history.as_ref().is_some_and(|it| it.lacks_owners));
        let (orders, executions, cursor) = match history {
            Some(history) => {
                self.ids = history.ids;
                (Some(history.orders), history.executions, Cursor::Time(history.cursor.max(from)))
            }
            None => (None, Vec::new(), since),
        };
        let balance = account.and_then(|account| account.balance);
        let (settled, buying_power) = (time - LAG, balance);
        Ok(Report { time, settled, positions, orders, executions, balance, buying_power, cursor })
    }

    fn send(&mut self, admitted: Admitted) -> Answer {
        let gateway = &*self.gateway;
        let (command, fields) = match self.prepare(admitted.request()) {
            Ok(prepared) => prepared,
            Err(error) => return error.answer(admitted.intent()),
        };
        // Looking something up may have been slow, and only an exit is better late than never.
        if admitted.intent().terms.is_some() && gateway.now() >= admitted.expires() {
            return Answer::Unsent("the decision was too old".into());
        }
        gateway.line().order(&admitted, |timeout| gateway.command(command, &fields, timeout))
    }
}

/// One list's failure leaves the others worth reading, unless they would all meet the same.
fn unless_shut_out<T>(
    read: Result<T, CallError>,
    first: &mut Option<CallError>,
) -> Result<Option<T>, CallError> {
    match read {
        Ok(read) => Ok(Some(read)),
        Err(error @ (CallError::Throttled(_) | CallError::Unauthorised(_))) => Err(error),
        Err(error) => {
            first.get_or_insert(error);
            Ok(None)
        }
    }
}

/// A future that a mandate adds has no months, and stands for whichever the broker has active.
fn as_catalogued(contract: Contract, catalog: &Catalog) -> Contract {
    match catalog.find(contract.symbol) {
        Some(Instrument { expiry: None, symbol, .. }) => symbol.into(),
        _ => contract,
    }
}

fn price(kind: OrderKind) -> Value {
    match kind {
        OrderKind::Market => json!({}),
        OrderKind::Limit(price) => json!({"limitPrice": price}),
        OrderKind::Stop(price) => json!({"stopPrice": price}),
    }
}

/// The fields of all these objects, but for those that are null.
pub(crate) fn merged<const N: usize>(objects: [Value; N]) -> Value {
    let fields = objects.into_iter().filter_map(|object| match object {
        Value::Object(fields) => Some(fields),
        _ => None,
    });
    fields.flatten().filter(|(_, value)| !value.is_null()).collect()
}

impl Command {
    /// Each has its own numbers. One that is not listed, or that says "pending" or "unknown
    /// error", leaves the outcome open.
    pub(crate) fn outcome(self, reply: &Value) -> Result<(), CallError> {
        let Some((code, message)) = rows::failure(reply)? else { return Ok(()) };
        let meaning = match (self, code) {
            (_, 1) => "no such account",
            (Self::Place, 2) | (Self::Modify | Self::Cancel, 3) => "refused",
            (Self::Place, 3) => "insufficient funds",
            (Self::Place, 4) => "the account is in violation",
            (Self::Place, 5) => "outside trading hours",
            (Self::Place, 8) | (Self::Modify, 7) => "no such contract",
            (Self::Place, 9) => "the contract is not active",
            (Self::Place, 10) | (Self::Modify | Self::Cancel, 6) => "not allowed for this account",
            (Self::Modify | Self::Cancel, 2) => "no such order",
            _ => return Err(CallError::Unclear(rows::worded("undecided", code, message))),
        };
        Err(CallError::Refused(rows::worded(meaning, code, message)))
    }
}

/// A reply to a read, unless it says that it failed.
pub(crate) fn succeeded(
    reply: Value,
    meaning: impl FnOnce(i64) -> &'static str,
) -> Result<Value, CallError> {
    match rows::failure(&reply)? {
        Some((code, message)) => {
            Err(CallError::Refused(rows::worded(meaning(code), code, message)))
        }
        None => Ok(reply),
    }
}
