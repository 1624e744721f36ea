//! Changes to working orders and open positions.

use checkrein_kernel::{Action, ExitReason, OrderId, OrderKind};
use checkrein_market::{Contract, Price};
use checkrein_trading::{AccountRef, Ask, Turn};
use schemars::JsonSchema;
use serde::Deserialize;

use super::outcome::{act, ask};
use crate::{
    Context, Failure, Role, Server, fail, show,
    table::{Call, Reply},
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ModifyOrder {
    account_id: u64,
    order_id: u64,
    /// The new total, filled units included
    #[schemars(range(min = 1))]
    size: Option<u32>,
    #[schemars(with = "Option<f64>")]
    limit_price: Option<Price>,
    #[schemars(with = "Option<f64>")]
    stop_price: Option<Price>,
    #[schemars(length(max = 2000))]
    reason: Option<String>,
}

impl ModifyOrder {
    /// Takes the account's turn, and says what is asked of it.
    pub(super) fn begin(self, context: &mut Context) -> Result<(Turn<'_>, Ask), Failure> {
        let (turn, order) =
            (context.harness()?.turn(AccountRef::Id(self.account_id))?, OrderId(self.order_id));
        let price = match (
            turn.state().order(order).map(|order| order.kind),
            self.limit_price,
            self.stop_price,
        ) {
            (_, None, None) if self.size.is_none() => fail!("give size, limitPrice or stopPrice"),
            (Some(OrderKind::Limit(_)), _, Some(_)) => {
                fail!("order {order} is a limit order, so it takes limitPrice")
            }
            (Some(OrderKind::Stop(_)), Some(_), _) => {
                fail!("order {order} is a stop order, so it takes stopPrice")
            }
            (_, limit, stop) => limit.or(stop),
        };
        Ok((turn, ask(Action::Modify { order, size: self.size, price }, self.reason)))
    }
}

impl Call for ModifyOrder {
    const NAME: &str = "modify_order";
    const SERVER: Server = Server::Broker;
    const ABOUT: &str = "Changes a working order. A stop only tightens, and a repriced or larger entry meets the entry checks again.";
    const ROLES: &[Role] = &[Role::Executor];
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let (mut turn, ask) = self.begin(context)?;
        Ok(act(&mut turn, &ask))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CancelOrder {
    account_id: u64,
    order_id: u64,
}

impl Call for CancelOrder {
    const NAME: &str = "cancel_order";
    const SERVER: Server = Server::Broker;
    const ABOUT: &str =
        "Cancels a working order. A stop that a position needs cannot be cancelled.";
    const ROLES: &[Role] = &[Role::Executor];
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let mut turn = context.harness()?.turn(AccountRef::Id(self.account_id))?;
        Ok(act(&mut turn, &ask(Action::Cancel { order: OrderId(self.order_id) }, None)))
    }
}

/// The one month that `named` can mean among those held.
fn held(turn: &Turn<'_>, named: Contract) -> Result<Contract, Failure> {
    let months = turn
        .state()
        .positions
        .iter()
        .map(|position| position.lot.contract)
        .filter(|held| held.symbol == named.symbol);
    if named.month.is_none() && months.clone().count() > 1 {
        fail!("several months are held, so name one of {}", show::listed(months, ""));
    }
    Ok(turn.resolve(named, None))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ClosePosition {
    account_id: u64,
    #[schemars(with = "String")]
    contract_id: Contract,
    #[schemars(length(max = 2000))]
    reason: Option<String>,
}

impl Call for ClosePosition {
    const NAME: &str = "close_position";
    const SERVER: Server = Server::Broker;
    const ABOUT: &str =
        "Closes a position at market, and cancels its stop and target. No limit or halt blocks it.";
    const ROLES: &[Role] = &[Role::Executor];
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let mut turn = context.harness()?.turn(AccountRef::Id(self.account_id))?;
        let action = Action::Close {
            contract: held(&turn, self.contract_id)?,
            keep: 0,
            reason: ExitReason::Agent,
        };
        Ok(act(&mut turn, &ask(action, self.reason)))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PartialClosePosition {
    account_id: u64,
    #[schemars(with = "String")]
    contract_id: Contract,
    #[schemars(range(min = 1))]
    size: u32,
    #[schemars(length(max = 2000))]
    reason: Option<String>,
}

impl Call for PartialClosePosition {
    const NAME: &str = "partial_close_position";
    const SERVER: Server = Server::Broker;
    const ABOUT: &str =
        "Closes part of a position at market, and shrinks its stop and target to the rest.";
    const ROLES: &[Role] = &[Role::Executor];
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let mut turn = context.harness()?.turn(AccountRef::Id(self.account_id))?;
        let action = Action::Reduce { contract: held(&turn, self.contract_id)?, size: self.size };
        Ok(act(&mut turn, &ask(action, self.reason)))
    }
}
