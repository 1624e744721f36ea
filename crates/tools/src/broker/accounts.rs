//! How the accounts stand now.

use checkrein_kernel::{Concern, Source, TicketId, View};
use checkrein_store::Realm;
use checkrein_trading::{AccountRef, TicketFate, Turn};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::{
    Context, Failure, Server, fail, show,
    table::{Call, Reply},
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct GetServerConfig {}

impl Call for GetServerConfig {
    const NAME: &str = "get_server_config";
    const SERVER: Server = Server::Broker;
    const ABOUT: &str =
        "The time, whether trading is halted, and each account's limits and discipline.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let (home, now, (file, broken)) =
            (context.home()?, context.now()?, context.harness()?.mandate()?);
        let is_set =
            |value: &serde_json::Value| !value.is_null() && *value != false && *value != json!([]);
        let listed = |mut rules: serde_json::Value| {
            rules
                .as_object_mut()
                .into_iter()
                .for_each(|rules| rules.retain(|_, value| is_set(value)));
            rules
        };
        let accounts: Vec<_> = file.accounts.iter().map(|(name, mandate)| json!({
            "id": mandate.id, "name": name, "allowedSymbols": mandate.instruments,
            "limits": listed(json!(mandate.limits)), "discipline": listed(json!(mandate.discipline)),
        })).collect();
        let (simulated, enabled) =
            (home.realm() == Realm::Simulated, !home.is_halted() && broken.is_none());
        let text = format!(
            "It is {now}{}. Entries are {}.\n{}",
            if simulated { " on a simulated clock" } else { "" },
            if enabled { "allowed within these rules" } else { "stopped" },
            show::lines(&accounts, ""),
        );
        Ok(Reply::new(
            text,
            json!({"serverTime": now, "simulated": simulated, "tradingEnabled": enabled, "accounts": accounts}),
        ))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ListAccounts {
    /// Leave out accounts that cannot be reached
    #[serde(default)]
    only_active_accounts: bool,
}

impl Call for ListAccounts {
    const NAME: &str = "list_accounts";
    const SERVER: Server = Server::Broker;
    const ABOUT: &str = "Lists the accounts, with the accountId that other tools take.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let (harness, mut lines, mut rows) = (context.harness()?, Vec::new(), Vec::new());
        for (name, mandate) in &harness.mandate()?.0.accounts {
            let view = harness.turn(AccountRef::Name(name)).map(|turn| turn.view());
            if view.is_err() && self.only_active_accounts {
                continue;
            }
            let status = view.as_ref().map_or_else(ToString::to_string, show::authority);
            let (id, real, balance) =
                (mandate.id, mandate.is_real(), view.as_ref().ok().and_then(|view| view.balance));
            let can_trade = view.is_ok_and(|view| !view.halted && view.tripped.is_none());
            let (money, symbols) = (
                if real { "REAL MONEY" } else { "no real money" },
                show::listed(&mandate.instruments, "options"),
            );
            lines.push(format!(
                "accountId {id}: {name}, {}, {money}{}, {symbols}; {status}",
                mandate.broker,
                show::optional(", balance ", balance)
            ));
            rows.push(json!({"id": id, "name": name, "broker": mandate.broker, "real": real, "balance": balance, "canTrade": can_trade, "instruments": mandate.instruments, "status": status}));
        }
        Ok(Reply::new(show::lines(lines, "No accounts."), rows))
    }
}

/// Defines a tool whose only argument is the account.
macro_rules! account_tool {
    ($tool:ident, $name:literal, $about:literal, $run:expr) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(rename_all = "camelCase")]
        pub(crate) struct $tool {
            account_id: u64,
        }

        impl Call for $tool {
            const NAME: &str = $name;
            const SERVER: Server = Server::Broker;
            const ABOUT: &str = $about;

            fn run(self, context: &mut Context) -> Result<Reply, Failure> {
                $run(&context.harness()?.turn(AccountRef::Id(self.account_id))?)
            }
        }
    };
}

account_tool!(
    GetAccountSnapshot,
    "get_account_snapshot",
    "An account's balance, today's result, the room left under its limits, positions, orders and tickets.",
    snapshot
);
account_tool!(
    ListOpenPositions,
    "list_open_positions",
    "Lists the open positions, the owner's own included.",
    positions
);
account_tool!(
    ListOpenOrders,
    "list_open_orders",
    "Lists the working orders, stops and targets included.",
    orders
);

fn snapshot(turn: &Turn<'_>) -> Result<Reply, Failure> {
    Ok(Reply::new(show::account(turn), show::account_json(turn)))
}

/// A list that may be wrong is an error, and never an empty one.
fn trusted_view(turn: &Turn<'_>, list: Source) -> Result<View, Failure> {
    let view = turn.view();
    if view.concerns.contains(&Concern::Unreadable(list)) {
        fail!(
            "{list} cannot be read just now, so do not assume that it is empty. {}",
            show::lines(turn.troubles(), "")
        );
    }
    Ok(view)
}

fn positions(turn: &Turn<'_>) -> Result<Reply, Failure> {
    let view = trusted_view(turn, Source::Positions)?;
    let disputed =
        view.concerns.iter().filter(|concern| matches!(concern, Concern::PositionMismatch(_)));
    let lines = view
        .positions
        .iter()
        .map(show::position)
        .chain(disputed.map(|concern| format!("Attention: {concern}.")));
    Ok(Reply::new(show::lines(lines, "No positions."), &view.positions))
}

fn orders(turn: &Turn<'_>) -> Result<Reply, Failure> {
    let orders = trusted_view(turn, Source::Orders)?.orders;
    Ok(Reply::new(show::lines(orders.iter().map(show::order), "No working orders."), &orders))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GetTicket {
    account_id: u64,
    ticket_id: u32,
}

impl Call for GetTicket {
    const NAME: &str = "get_ticket";
    const SERVER: Server = Server::Broker;
    const ABOUT: &str = "What has become of an entry that needed the owner's approval.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let turn = context.harness()?.turn(AccountRef::Id(self.account_id))?;
        let Some(note) = turn.books().ticket(TicketId(self.ticket_id)) else {
            fail!("there is no recent ticket {}", self.ticket_id)
        };
        let (status, order) = match &note.fate {
            TicketFate::Waiting => ("waiting".into(), None),
            TicketFate::Approved => ("approved".into(), None),
            TicketFate::Sent(order) => ("sent".into(), Some(order)),
            TicketFate::Refused(_) => ("refused".into(), None),
            TicketFate::Ended(how) => (how.to_string(), None),
        };
        let json = json!({"ticketId": self.ticket_id, "status": status, "orderId": order, "detail": note.fate.to_string(), "ticket": note.ticket});
        Ok(Reply::new(format!("{}\nStatus: {}", show::ticket(&note.ticket), note.fate), json))
    }
}
