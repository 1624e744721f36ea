//! An account and its parts.

use checkrein_kernel::{
    Concern, OrderView, Owner, PositionView, PropView, Refusal, Standing, Ticket, Trade,
    UnderlyingView, View,
};
use checkrein_market::Money;
use checkrein_trading::Turn;
use serde_json::{Value, json};

use super::{count, optional};

pub fn refusal(refusal: &Refusal) -> String {
    format!("[{}] {refusal}. {}", refusal.code(), refusal.hint())
}

pub fn position(position: &PositionView) -> String {
    let PositionView { contract_id, direction, size, .. } = position;
    let whose = match position.owner {
        Owner::Checkrein if position.closing => ", closing".into(),
        Owner::Checkrein => match (position.stop, &position.underlying) {
            (Some(stop), _) => format!(", stop {stop}"),
            (None, Some(watched)) => underlying(watched),
            (None, None) => ", no stop".into(),
        },
        Owner::Manual => ", the owner's".into(),
        Owner::LongTerm => ", the owner's long-term holding".to_owned(),
    };
    let (price, setup) =
        (optional(" at ", position.average_price), optional(", setup ", position.setup));
    let open = optional(", open ", position.open_pnl.map(|pnl| format!("{pnl:+}")));
    format!("{direction} {size} {contract_id}{price}{open}{whose}{setup}")
}

fn underlying(
    &UnderlyingView { symbol, stop, target, next_roll, rolls }: &UnderlyingView,
) -> String {
    let levels = optional(", stop ", stop)
        + &optional(", target ", target)
        + &optional(", next roll ", next_roll);
    let rolled = optional(", after ", (rolls > 0).then(|| count(rolls, "roll")));
    format!("{rolled}{levels} on {symbol}")
}

pub fn order(order: &OrderView) -> String {
    let OrderView { contract_id, purpose, status, side, kind, size, .. } = order;
    let (id, price) = (optional(" ", order.order_id), optional(" ", order.price));
    let filled = optional(", filled ", Some(order.filled).filter(|&filled| filled > 0));
    format!("order{id} ({purpose}): {side} {size} {contract_id} {kind}{price}, {status}{filled}")
}

pub fn ticket(ticket: &Ticket) -> String {
    let Ticket { id, proposal, risk, expires, .. } = ticket;
    let (open, approved) = (
        optional(", for the open at ", ticket.for_open),
        if ticket.approved { ", approved" } else { "" },
    );
    let rolls = optional(", to roll ", ticket.roll.map(|roll| roll.from));
    format!("ticket {id}: {proposal}{rolls}; risk {risk}{open}{approved}, expires {expires}")
}

pub fn trade(trade: &Trade) -> String {
    let Trade { contract, size, opened_at, .. } = trade;
    let exit = trade.exit.map(|(at, reason)| format!("{} at {at} ({reason})", trade.exit_price()));
    let rolled = (trade.roll_credits != Money::ZERO).then_some(trade.roll_credits);
    let r = trade.r_multiple().map(|r| format!("{r:+.2}R"));
    let (side, entry, setup) =
        (trade.side.direction(), trade.entry_price(), optional(", setup ", trade.setup));
    format!(
        "{side} {size} {contract}: in {entry} at {opened_at}{}{}, net {:+}{}{setup}",
        optional(", rolls returned ", rolled),
        optional(", out ", exit),
        trade.net(),
        optional(", ", r)
    )
}

pub fn prop(prop: &PropView) -> String {
    let PropView { profile, standing, equity, floor, cushion, profit, goal, best_day, .. } = prop;
    let done = if prop.done_for_today { " The target is reached for today." } else { "" };
    format!(
        "Attempt {profile}, {standing}: equity {equity}, floor {floor}, cushion {cushion}. Profit {profit:+} of {goal}; \
         best day {best_day:+}; {}.{done}",
        count(prop.days_traded as usize, "closed day"),
    )
}

/// How entries reach the broker just now.
pub fn authority(view: &View) -> String {
    match (view.halted, view.tripped, view.armed_until) {
        (true, ..) => "HALTED".into(),
        (_, Some(limit), _) => format!("stopped for the day by {limit}"),
        _ if view.concerns.iter().any(Concern::blocks_entries) => "entries are blocked".into(),
        _ if view.prop.as_ref().is_some_and(|prop| prop.standing != Standing::Running) => {
            "its attempt is over".into()
        }
        _ if view.prop.as_ref().is_some_and(|prop| prop.done_for_today) => {
            "done for the day".into()
        }
        (_, _, Some(until)) if view.needs_approval => format!("armed until {until}"),
        _ if view.needs_approval => "each entry needs approval".into(),
        _ => "trading".into(),
    }
}

/// Everything about an account that bears on the next order.
pub fn account(turn: &Turn<'_>) -> String {
    let (view, mandate) = (turn.view(), turn.mandate());
    let known =
        |amount: Option<Money>| amount.map_or("unknown".into(), |amount| amount.to_string());
    let money = if view.real { "REAL MONEY" } else { "no real money" };
    let mut lines = vec![
        format!(
            "Account {} (id {}, {}, {money}) at {}: {}",
            turn.name(),
            mandate.id,
            mandate.broker,
            view.now,
            authority(&view)
        ),
        format!(
            "Balance {}, equity {}, today {:+}.",
            known(view.balance),
            known(view.equity),
            view.pnl_today
        ),
        format!(
            "Daily loss: {} left of {}, after open risk of {}. The next entry may risk {}.",
            view.daily_loss_left,
            view.daily_loss_limit,
            view.open_risk.map_or("no bound".into(), |risk| risk.to_string()),
            view.risk_budget,
        ),
        format!(
            "Open symbols: {} of {}. Today: {}, {} lost. Losses in a row: {}.",
            view.open_symbols,
            view.open_symbols_limit,
            count(view.entries_today as usize, "entry"),
            view.losses_today,
            view.loss_streak,
        ),
    ];
    lines.extend(view.prop.iter().map(prop));
    lines.extend(view.earlier_limits_apply.then(|| {
        "The mandate changed today; its earlier limits also hold until the day ends.".into()
    }));
    lines.extend(view.positions.is_empty().then(|| "No positions.".into()));
    lines.extend(
        view.positions
            .iter()
            .map(position)
            .chain(view.orders.iter().map(order))
            .chain(view.tickets.iter().map(ticket)),
    );
    lines.extend(view.concerns.iter().map(|concern| format!("Attention: {concern}.")));
    lines.extend(turn.troubles().map(|why| format!("Cause: {why}")));
    lines.join("\n")
}

pub fn account_json(turn: &Turn<'_>) -> Value {
    let mut json = json!({"accountId": turn.mandate().id, "name": turn.name(), "identity": turn.books().identity});
    if let (Some(object), Value::Object(view)) = (json.as_object_mut(), json!(turn.view())) {
        object.extend(view);
    }
    json
}
