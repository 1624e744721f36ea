//! The answer to an order.

use checkrein_kernel::{Action, Answer, OrderId};
use checkrein_trading::{Outcome, Turn};

use super::{lines, optional, order, refusal, ticket};

/// What came of an action, and what to do next.
pub fn outcome(turn: &Turn<'_>, action: &Action, outcome: &Outcome) -> String {
    let repeated = |repeat: bool| {
        if repeat { "\nThis repeats an earlier request; nothing new was sent." } else { "" }
    };
    let text = match outcome {
        Outcome::Refused(refusals) => {
            let reasons = refusals
                .iter()
                .map(refusal)
                .chain(turn.troubles().map(|why| format!("Cause: {why}")));
            format!("refused: {action}\n{}", lines(reasons, ""))
        }
        Outcome::Ticket { ticket: id, repeat } => {
            let terms = turn
                .books()
                .ticket(*id)
                .map(|note| format!("{} ({})", ticket(&note.ticket), note.fate));
            let next = format!(
                "Nothing is sent until the owner runs `checkrein approve {id}`; get_ticket gives its status."
            );
            format!("needs approval: {}\n{next}{}", terms.unwrap_or_default(), repeated(*repeat))
        }
        Outcome::Sent { order: id, repeat, .. }
            if crate::broker::took_effect(turn, action, outcome) =>
        {
            let (view, is_new) =
                (turn.view(), !matches!(action, Action::Modify { .. } | Action::Cancel { .. }));
            let mentioned =
                |other: OrderId| other.parent() == Some(*id) || (other == *id && !id.is_entry());
            let related = view
                .orders
                .iter()
                .filter(|order| order.order_id.is_some_and(mentioned))
                .map(|one| format!("\n{}", order(one)));
            let id = optional(" as order ", is_new.then_some(id));
            format!("accepted{id}: {action}{}{}", related.collect::<String>(), repeated(*repeat))
        }
        Outcome::Sent { order, answer: answer @ Answer::Unknown(_), .. } => {
            format!(
                "{action}: {answer}\nOrder {order} may be live. Do not send it again; list_open_orders shows when it is settled."
            )
        }
        Outcome::Sent { order: id, answer, repeat } => {
            let remains = turn.state().order(*id).map(|working| order(&working.into()));
            format!(
                "{action}: {answer}{}{}",
                optional("\nStill there: ", remains),
                repeated(*repeat)
            )
        }
    };
    format!("{text}\nHarness {}", turn.books().identity.short())
}
