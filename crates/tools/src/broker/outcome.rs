//! Tells an agent what came of an order, and what to do next.

use checkrein_kernel::{Action, Answer, OrderView};
use checkrein_trading::{Actor, Ask, Outcome, Turn};
use serde_json::{Value, json};

use crate::{show, table::Reply};

/// An agent's request that has no id.
pub(super) fn ask(action: Action, reason: Option<String>) -> Ask {
    Ask { rationale: reason.unwrap_or_default(), ..Ask::new(Actor::Agent, action) }
}

pub(super) fn act(turn: &mut Turn<'_>, ask: &Ask) -> Reply {
    let outcome = turn.act(ask);
    reply(turn, &ask.action, &outcome)
}

pub(crate) fn reply(turn: &Turn<'_>, action: &Action, outcome: &Outcome) -> Reply {
    let (text, json) = (show::outcome(turn, action, outcome), json(turn, action, outcome));
    Reply::new(text, json).refusal_if(!took_effect(turn, action, outcome))
}

/// Whether the request did or will take effect. Silence counts if the broker's records have since shown that it did.
pub(crate) fn took_effect(turn: &Turn<'_>, action: &Action, outcome: &Outcome) -> bool {
    match outcome {
        Outcome::Sent { order, answer: Answer::Unknown(_), .. } => {
            matches!(action, Action::Place(_))
                && turn.state().order(*order).is_some_and(|order| !order.is_unknown())
        }
        Outcome::Sent { answer, .. } => *answer == Answer::Accepted,
        Outcome::Ticket { .. } => true,
        Outcome::Refused(_) => false,
    }
}

fn json(turn: &Turn<'_>, action: &Action, outcome: &Outcome) -> Value {
    let (identity, success) = (turn.books().identity, took_effect(turn, action, outcome));
    match outcome {
        Outcome::Sent { order, answer, repeat } => {
            let (status, detail) = match answer {
                _ if success => ("accepted", None),
                Answer::Rejected(why) => ("rejected", Some(why)),
                Answer::Unsent(why) => ("unsent", Some(why)),
                Answer::Accepted | Answer::Unknown(_) => ("unknown", None),
            };
            let legs = turn
                .state()
                .orders
                .iter()
                .filter(|leg| leg.id.parent() == Some(*order))
                .map(OrderView::from);
            let legs: Vec<_> = legs.collect();
            json!({"success": success, "status": status, "orderId": order, "legs": legs, "detail": detail, "repeat": repeat, "identity": identity})
        }
        Outcome::Ticket { ticket, repeat } => {
            let terms = turn.books().ticket(*ticket).map(|note| note.ticket);
            json!({"success": false, "status": "needs_approval", "ticketId": ticket, "ticket": terms, "repeat": repeat, "identity": identity})
        }
        Outcome::Refused(refusals) => {
            let described = refusals.iter().map(|refusal| json!({"code": refusal.code(), "message": refusal.to_string(), "hint": refusal.hint(), "figures": refusal}));
            json!({"success": false, "status": "refused", "refusals": described.collect::<Vec<_>>(), "identity": identity})
        }
    }
}
