//! Positions, orders and tickets.

use checkrein_kernel::{OrderId, OrderView, Owner, PositionView, Ticket};
use checkrein_tools::show;
use maud::{Markup, html};

use crate::{
    Visit,
    ui::{self, Column, Tone, cells},
};

pub(super) fn positions(visit: &Visit<'_>) -> Markup {
    let positions = &visit.account.view.positions;
    if positions.is_empty() {
        return ui::card_with(
            "Positions",
            "Flat",
            html! { p.muted { "Nothing is held. A position appears here with its stop when an entry fills." } },
        );
    }
    let columns = [
        Column::text("Contract"),
        Column::text("Position"),
        Column::figure("Average").minor(),
        Column::figure("Last").minor(),
        Column::figure("Stop"),
        Column::figure("Open P&L"),
        Column::text("Setup").minor(),
    ];
    let rows = positions.iter().map(|held| position(visit, held));
    ui::card_with(
        "Positions",
        show::count(positions.len(), "position"),
        ui::table("Positions", columns, rows),
    )
}

fn position(visit: &Visit<'_>, held: &PositionView) -> [Markup; 7] {
    let (account, contract) = (&visit.account, held.contract_id);
    let is_long = held.direction == "long";
    let quote = account.facts.market(contract).and_then(|market| market.quote);
    let stop = match (held.owner, held.stop) {
        (Owner::Manual, _) => ui::badge(Tone::Neutral, "Yours"),
        (Owner::LongTerm, _) => ui::badge(Tone::Neutral, "Long-term"),
        _ if held.closing => ui::badge(Tone::Warning, "Closing"),
        (_, Some(stop)) => html! { (stop) },
        (_, None) => {
            match held.underlying.and_then(|watched| Some((watched.symbol, watched.stop?))) {
                Some((symbol, stop)) => {
                    html! { (stop) p.small.muted { "on " (symbol) ", by the watcher" } }
                }
                None => ui::badge(Tone::Bad, "No stop"),
            }
        }
    };
    cells![
        html! { a href=(visit.link("chart").with("symbol", contract.symbol)) { (contract) } },
        html! { span.up[is_long].down[!is_long] { (ui::sentence(held.direction)) " " (held.size) } },
        ui::or_dash(held.average_price),
        ui::or_dash(quote.map(|quote| if is_long { quote.bid } else { quote.ask })),
        stop,
        held.open_pnl.map_or_else(|| ui::or_dash(held.open_pnl), ui::gain),
        ui::or_dash(held.setup),
    ]
}

pub(super) fn orders(visit: &Visit<'_>) -> Markup {
    let orders = &visit.account.view.orders;
    if orders.is_empty() {
        return ui::card_with(
            "Orders",
            "None working",
            html! { p.muted { "Entries, stops and targets appear here while the broker holds them." } },
        );
    }
    let columns = [
        Column::text("Order"),
        Column::prose("Terms"),
        Column::figure("Price"),
        Column::figure("Filled").minor(),
        Column::text("Status"),
    ];
    let rows = orders.iter().map(|one| order(visit, one));
    ui::card_with("Orders", show::count(orders.len(), "order"), ui::table("Orders", columns, rows))
}

fn order(visit: &Visit<'_>, order: &OrderView) -> [Markup; 5] {
    let tone = match order.status {
        "unknown" => Tone::Bad,
        "cancelling" => Tone::Warning,
        "working" => Tone::Good,
        _ => Tone::Neutral,
    };
    let name = format!("{}{}", ui::sentence(order.purpose), show::optional(" ", order.order_id));
    let decision = |id: OrderId| visit.index.ok()?.decision_of(id);
    cells![
        match order.order_id.and_then(decision) {
            Some(line) => html! { a href=(visit.decision_link(line)) { (name) } },
            None => html! { (name) },
        },
        format!("{} {} {}, {}", ui::words(order.side), order.size, order.contract_id, order.kind),
        ui::or_dash(order.price),
        order.filled,
        ui::status(tone, ui::sentence(order.status)),
    ]
}

pub(super) fn tickets(visit: &Visit<'_>) -> Markup {
    let tickets = visit.account.view.tickets.iter().filter(|ticket| visit.now < ticket.expires);
    html! { @for one in tickets { (ticket(visit, one)) } }
}

fn ticket(visit: &Visit<'_>, ticket: &Ticket) -> Markup {
    let account = &visit.account;
    let rationale = account.books.ticket(ticket.id).map(|note| note.rationale.as_str());

    let command =
        |verb| visit.command(format!("{verb} {}{}", ticket.id, visit.naming_the_account()));
    let (tone, state) = if ticket.approved {
        (Tone::Info, "is approved, and waits for its market")
    } else {
        (Tone::Warning, "waits for you")
    };
    ui::notice(
        tone,
        format!("Ticket {} {state}", ticket.id),
        html! {
            p { b { (ui::sentence(&ticket.proposal.to_string())) } }
            p {
                "Risk " (ticket.risk) " at " (ticket.quote) ". "
                @if let Some(roll) = ticket.roll { "It rolls " (roll.from) ", which is sold first. " }
                @if let Some(open) = ticket.for_open { "For the open on " (ui::moment(open)) ". " }
                "Expires " (ui::moment(ticket.expires)) "."
            }
            @if let Some(rationale) = rationale.filter(|words| !words.is_empty()) {
                p { span.muted { "The agent says: " } bdi { (rationale) } }
            }
                    div.about {
            @if !ticket.approved { (ui::command(command("approve"))) }
            (ui::command(command("reject")))
        }
        },
    )
}
