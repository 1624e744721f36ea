//! The order tools for a caller whose role is not proven: they can only reduce exposure.

use checkrein_kernel::{Action, Verdict, admit};
use checkrein_trading::{Ask, Turn};
use serde_json::json;

use super::{ModifyOrder, PlaceOrder, outcome::act};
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

pub(crate) fn modify(
    context: &mut Context,
    arguments: Arguments,
    lack: Unproven,
) -> Result<Reply, Failure> {
    let (mut turn, ask) = parse::<ModifyOrder>(arguments)?.begin(context)?;
    Ok(act_unless_entry(&mut turn, &ask, lack))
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
        Action::Place(proposal) => !turn.state().is_exit(&proposal),
        Action::Modify { order, .. }
            if !order.is_entry() || turn.state().order(order).is_none() =>
        {
            false
        }
        _ => !matches!(
            admit(turn.state(), turn.facts(), turn.mandate(), action),
            Verdict::Admitted(admitted) if admitted.intent().terms.is_none()
        ),
    }
}
