//! The order tools for a caller whose role is not proven: they can only reduce exposure.

use checkrein_kernel::{Action, OrderId, OrderKind, Proposal, Verdict, admit};
use checkrein_market::Price;
use checkrein_trading::{AccountRef, Ask, Turn};
use serde::Deserialize;
use serde_json::json;

use super::{
    ModifyOrder, PlaceOrder,
    outcome::{act, ask},
};
use crate::{
    Context, Failure,
    arguments::parse,
    proof::Unproven,
    table::{Arguments, Call, Reply},
};

/// For a tool that can never open or raise exposure.
pub(crate) fn as_usual<T: Call>(
    context: &mut Context,
    arguments: Arguments,
    _: Unproven,
) -> Result<Reply, Failure> {
    parse::<T>(arguments)?.run(context)
}

pub(crate) fn place(
    context: &mut Context,
    arguments: Arguments,
    lack: Unproven,
) -> Result<Reply, Failure> {
    let (mut turn, ask) = parse::<PlaceOrder>(arguments)?.begin(context)?;
    Ok(act_unless_entry(&mut turn, &ask, lack))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Amendment {
    account_id: u64,
    order_id: OrderId,
    size: Option<u32>,
    limit_price: Option<Price>,
    stop_price: Option<Price>,
    reason: Option<String>,
}

pub(crate) fn modify(
    context: &mut Context,
    arguments: Arguments,
    lack: Unproven,
) -> Result<Reply, Failure> {
    let Amendment { account_id, order_id: order, size, limit_price, stop_price, reason } =
        parse(arguments.clone())?;
    let price = limit_price.or(stop_price);
    if !order.is_entry() || (size, price) == (None, None) {
        return as_usual::<ModifyOrder>(context, arguments, lack);
    }
    let mut turn = context.harness()?.turn(AccountRef::Id(account_id))?;
    Ok(act_unless_entry(&mut turn, &ask(Action::Modify { order, size, price }, reason), lack))
}

/// The question and the act share one turn, so no other process changes the position in between.
fn act_unless_entry(turn: &mut Turn<'_>, ask: &Ask, lack: Unproven) -> Reply {
    turn.prepare(&ask.action);
    if !is_entry(turn, &ask.action) {
        return act(turn, ask);
    }
    let refusal = json!({"code": Unproven::CODE, "message": lack.why(), "hint": Unproven::HINT});
    let identity = turn.books().identity;
    let text = format!("refused: {}\n{}\nHarness {}", ask.action, lack.text(), identity.short());
    let json =
        json!({"success": false, "status": "refused", "refusals": [refusal], "identity": identity});
    Reply::new(text, json).refusal_if(true)
}

fn is_entry(turn: &Turn<'_>, action: &Action) -> bool {
    match *action {
        // What makes an order an exit is the position that it opposes, whatever its price.
        Action::Place(proposal) => {
            let at_market = Action::Place(Proposal { kind: OrderKind::Market, ..proposal });
            !turn.state().positions.iter().any(|position| at_market.reduces(position))
        }
        Action::Modify { order, .. } if turn.state().order(order).is_none() => false,
        _ => !matches!(
            admit(turn.state(), turn.facts(), turn.mandate(), action),
            Verdict::Admitted(admitted) if admitted.intent().terms.is_none()
        ),
    }
}
