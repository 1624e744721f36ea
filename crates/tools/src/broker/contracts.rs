//! What can be traded, and at what price.

use std::collections::BTreeSet;

use checkrein_brokers::Feed;
use checkrein_market::{Contract, Instrument, Time, Timeframe};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Context, Failure, Server,
    bars_file::MOST_BARS,
    fail, show,
    table::{Call, Reply},
};

fn resolve(
    context: &mut Context,
    named: Contract,
) -> Result<(Contract, Instrument, Time), Failure> {
    let (instrument, now) = (context.instrument(named.symbol)?, context.now()?);
    Ok((if named.month.is_some() { named } else { instrument.front(now) }, instrument, now))
}

fn describe(context: &mut Context, named: Contract) -> Result<(String, Value), Failure> {
    let (contract, instrument @ Instrument { kind, tick, fee_per_side, .. }, now) =
        resolve(context, named)?;
    let (tick_value, session) = (instrument.tick_value(), instrument.calendar.session_from(now));
    let hours = session.map(|session| {
        if session.contains(now) {
            format!("open until {}", session.close)
        } else {
            format!("closed until {}", session.open)
        }
    });
    let line = format!(
        "{contract}: {kind}, tick {tick} = ${tick_value:?}, fee {fee_per_side} a side{}",
        show::optional(", ", hours)
    );
    let active = instrument.front(now) == contract;
    Ok((
        line,
        json!({"id": contract, "kind": kind, "tickSize": tick, "tickValue": tick_value, "feePerSide": fee_per_side, "activeContract": active, "session": session}),
    ))
}

fn list(context: &mut Context, containing: &str) -> Result<Reply, Failure> {
    let (file, _) = context.harness()?.mandate()?;
    let symbols: BTreeSet<_> =
        file.accounts.values().flat_map(|mandate| &mandate.instruments).collect();
    let matching = symbols.into_iter().filter(|symbol| symbol.as_str().contains(containing));
    let (lines, rows): (Vec<_>, Vec<_>) =
        matching.map(|&symbol| describe(context, symbol.into())).collect::<Result<_, _>>()?;
    Ok(Reply::new(show::lines(lines, "No account may trade such a contract."), rows))
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListAvailableContracts {}

impl Call for ListAvailableContracts {
    const NAME: &str = "list_available_contracts";
    const SERVER: Server = Server::Broker;
    const ABOUT: &str = "Lists the contracts that some account may trade.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        list(context, "")
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SearchContracts {
    search_text: String,
}

impl Call for SearchContracts {
    const NAME: &str = "search_contracts";
    const SERVER: Server = Server::Broker;
    const ABOUT: &str = "Finds tradable contracts by part of their symbol.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        list(context, &self.search_text.trim().to_uppercase())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GetContract {
    #[schemars(with = "String")]
    contract_id: Contract,
}

impl Call for GetContract {
    const NAME: &str = "get_contract";
    const SERVER: Server = Server::Broker;
    const ABOUT: &str = "A contract's month, tick, fee and session.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        describe(context, self.contract_id).map(|(line, json)| Reply::new(line, json))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GetQuote {
    #[schemars(with = "String")]
    contract_id: Contract,
}

impl Call for GetQuote {
    const NAME: &str = "get_quote";
    const SERVER: Server = Server::Broker;
    const ABOUT: &str = "The price that the gate would value an order at, and its age.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let (contract, instrument, now) = resolve(context, self.contract_id)?;
        let Some(quote) = context.tapes()?.quote(&instrument, contract, now) else {
            fail!("there is no price for {contract}")
        };
        let (bid, ask, age) = (quote.bid, quote.ask, now - quote.at);
        let json = json!({"contractId": contract, "ageMs": age.millis(), "quote": {"lastPrice": bid, "bestBid": bid, "bestAsk": ask, "timestamp": quote.at}});
        Ok(Reply::new(
            format!("{contract} bid {bid}, ask {ask}, at {} ({age} ago)", quote.at),
            json,
        ))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GetBars {
    #[schemars(with = "String")]
    contract_id: Contract,
    /// minute by default
    unit: Option<Unit>,
    /// 5 by default for minutes, and otherwise 1
    #[schemars(range(min = 1, max = 1440))]
    unit_number: Option<u32>,
    /// 100 by default
    #[schemars(range(min = 1, max = MOST_BARS))]
    limit: Option<usize>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Unit {
    Minute,
    Hour,
    Day,
    Week,
}

impl Call for GetBars {
    const NAME: &str = "get_bars";
    const SERVER: Server = Server::Broker;
    const ABOUT: &str =
        "The latest closed bars, in the reply. For analysis use bars_fetch, which writes a file.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let (contract, instrument, now) = resolve(context, self.contract_id)?;
        let (minutes, number) = match self.unit.unwrap_or(Unit::Minute) {
            Unit::Minute => (1, 5),
            Unit::Hour => (60, 1),
            Unit::Day => (1440, 1),
            Unit::Week => (7 * 1440, 1),
        };
        let Some(timeframe) = Timeframe::minutes(minutes * self.unit_number.unwrap_or(number))
        else {
            fail!("a bar is at most a day long, or one week")
        };
        if contract != instrument.front(now) {
            fail!("there are bars only for the front month, {}", instrument.front(now));
        }
        let bars =
            context.tapes()?.history(&instrument, timeframe, self.limit.unwrap_or(100), now)?;
        let (mut text, mut json) = (Vec::new(), Vec::new());
        checkrein_formats::write_csv(&mut text, &bars, checkrein_formats::Fields::Omit)?;
        checkrein_formats::write_json(&mut json, &bars, &contract.to_string())?;
        Ok(Reply::new(String::from_utf8(text)?, serde_json::from_slice::<Value>(&json)?))
    }
}
