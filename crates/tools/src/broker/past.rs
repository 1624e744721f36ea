//! An account's orders, fills and results over a period.

use std::collections::BTreeSet;

use checkrein_market::Time;
use checkrein_trading::AccountRef;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, json};

use crate::{
    Context, Failure, History, Performance, Server,
    history::Placed,
    show,
    table::{Call, Reply},
};

/// Defines a tool that reports on a period.
macro_rules! period_tool {
    ($tool:ident, $name:literal, $about:literal, $report:expr) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(rename_all = "camelCase")]
        pub(crate) struct $tool {
            account_id: u64,
            /// ISO time with a zone; by default the trading day's start
            #[schemars(with = "Option<String>")]
            start_timestamp: Option<Time>,
            #[schemars(with = "Option<String>")]
            end_timestamp: Option<Time>,
        }

        impl Call for $tool {
            const NAME: &str = $name;
            const SERVER: Server = Server::Broker;
            const ABOUT: &str = $about;

            fn run(self, context: &mut Context) -> Result<Reply, Failure> {
                Ok($report(&history(
                    context,
                    self.account_id,
                    self.start_timestamp,
                    self.end_timestamp,
                )?))
            }
        }
    };
}

period_tool!(
    SearchOrders,
    "search_orders",
    "Lists the orders placed in a period, and how each ended.",
    orders
);
period_tool!(
    SearchTrades,
    "search_trades",
    "Lists a period's fills, and the trades that they closed.",
    trades
);
period_tool!(
    GetPerformance,
    "get_performance",
    "Wins, losses, fees and the net result of a period's closed trades.",
    performance
);

fn history(
    context: &mut Context,
    account: u64,
    start: Option<Time>,
    end: Option<Time>,
) -> Result<History, Failure> {
    let home = context.home()?;
    // The turn records the latest fills, and ends before the reading begins.
    let (name, today) = {
        let turn = context.harness()?.turn(AccountRef::Id(account))?;
        (turn.name().to_owned(), turn.state().day.span)
    };
    let start = start.or(today.map(|today| today.open)).unwrap_or_default();
    Ok(History::read(&home, &name, start..end.unwrap_or(Time::MAX))?)
}

fn orders(history: &History) -> Reply {
    let (lines, rows): (Vec<_>, Vec<_>) = history.orders.values().map(|Placed { at, order, setup, filled, status }| {
        let line = format!("{at} order {}: {} {} {} {}, {status}", order.id, order.side, order.size, order.contract, order.kind);
        (line, json!({
            "orderId": order.id, "createdAt": at, "contractId": order.contract, "side": order.side, "type": order.kind.name(),
            "price": order.kind.price(), "size": order.size, "filled": filled, "status": status, "setup": setup,
        }))
    }).unzip();
    Reply::new(show::lines(lines, "No orders."), rows)
}

fn trades(history: &History) -> Reply {
    let fills = history.fills.iter().map(|fill| format!("{} {fill}", fill.at));
    let closed =
        history.trades.iter().map(|closed| format!("Closed {}", show::trade(&closed.trade)));
    let rows = history.fills.iter().map(|fill| json!({
        "time": fill.at, "orderId": fill.order, "contractId": fill.contract, "side": fill.side, "size": fill.size, "price": fill.price, "fees": fill.fee,
    }));
    let trades = history.trades.iter().map(|closed| show::TradeRow::closed(closed, history));
    Reply::new(
        show::lines(fills.chain(closed), "No fills."),
        json!({"fills": rows.collect::<Vec<_>>(), "closedTrades": trades.collect::<Vec<_>>()}),
    )
}

fn performance(history: &History) -> Reply {
    let trades = || history.trades.iter().map(|closed| &closed.trade);
    let symbols: BTreeSet<_> = trades().map(|trade| trade.contract.symbol).collect();
    let by_symbol: Vec<_> = symbols
        .into_iter()
        .map(|symbol| {
            (symbol, Performance::of(trades().filter(|trade| trade.contract.symbol == symbol)))
        })
        .collect();
    let overall = Performance::of(trades());
    let lines = by_symbol
        .iter()
        .filter(|_| by_symbol.len() > 1)
        .map(|(symbol, performance)| format!("{symbol}: {performance}"));
    let rows: Map<_, _> = by_symbol
        .iter()
        .map(|(symbol, performance)| (symbol.to_string(), json!(performance)))
        .collect();
    Reply::new(
        format!("{overall}\n{}", show::lines(lines, "")),
        json!({"overall": overall, "byContract": rows}),
    )
}
