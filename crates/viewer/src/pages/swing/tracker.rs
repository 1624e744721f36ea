//! An account's trades as the state files have them, with each option's rolls.

use checkrein_swing::state::Desk;
use checkrein_tools::{
    Failure,
    show::{OptionRow, Tracked},
};
use maud::{Markup, html};

use super::unwritten;
use crate::{
    Visit,
    ui::{self, Column, Tone, cells},
};

pub(super) fn tracker(visit: &Visit<'_>, desk: Desk<'_>) -> Result<Markup, Failure> {
    let name: &str = &visit.account.name;
    let written = desk.trackers()?.and_then(|mut file| Some((file.data.remove(name)?, file.at)));
    let Some((tracker, at)) = written else {
        return Ok(unwritten(visit, "Tracker"));
    };
    let (shown, paging) = ui::page_of(visit, tracker.trades.iter().rev())?;
    let pnl = |pnl: Option<_>| pnl.map_or_else(|| html! { "Unpriced" }, ui::gain);
    let rows = shown.iter().map(|trade| {
        cells![
            ui::moment(trade.row.entry_time),
            ui::sentence(&trade.title()),
            trade.row.entry_price,
            format!("{:.0}", trade.days_held),
            ui::or_dash(trade.row.option.as_ref().map(|option| option.rolls.len())),
            trade
                .row
                .exit_reason
                .map_or_else(|| ui::status(Tone::Info, "Open"), |why| html! { (ui::words(why)) }),
            pnl(trade.pnl),
        ]
    });
    let [entry, days, rolls] =
        ["Entry", "Days", "Rolls"].map(|title| Column::figure(title).minor());
    let columns = [
        Column::text("Opened").minor(),
        Column::prose("Trade"),
        entry,
        days,
        rolls,
        Column::text("Exit"),
        Column::figure("P&L"),
    ];
    let options = shown.iter().filter_map(|trade| Some(option(trade, trade.row.option.as_ref()?)));
    let options: Vec<_> = options.collect();
    let throttle = desk.throttles()?.remove(name);
    let cut = throttle.as_ref().and_then(|throttle| throttle.throttled_to);
    Ok(html! {
        div.stats {
            (ui::stat("P&L", pnl(tracker.pnl), "Cash flows, and what is held"))
            (ui::stat("Win rate", ui::percent(tracker.closed.win_rate), format!("Of {} closed", tracker.closed.trades)))
            (ui::stat("Losses in a row", ui::or_dash(throttle.map(|throttle| throttle.loss_streak)), cut.map_or("Risk is not cut".into(), |share| format!("Risk is cut to {share}"))))
        }
        (ui::card_with("Trades", html! { "As of " (ui::moment(at)) }, html! {
            @if paging.is_empty() { (ui::empty("No trades yet", "A trade appears when an entry fills.", None)) }
            @else { (ui::table("Trades", columns, rows)) (paging) }
        }))
        @if !options.is_empty() { (ui::card("Options and rolls", html! { div.stack { @for one in options { (one) } } })) }
    })
}

fn option(trade: &Tracked, option: &OptionRow) -> Markup {
    let rows = option.rolls.iter().map(|roll| {
        let (sold, bought) = ((roll.from, roll.sold_at), (roll.to, roll.bought_at));
        let [sold, bought] =
            [sold, bought].map(|(contract, price)| format!("{contract} at {price}"));
        cells![ui::moment(roll.time), roll.underlying, sold, bought, roll.credit.to_string()]
    });
    let columns = [
        Column::text("Rolled"),
        Column::figure("Stock").minor(),
        Column::prose("Sold"),
        Column::prose("Bought"),
        Column::figure("Credit"),
    ];
    let title = format!("{}, opened {}", trade.title(), trade.row.entry_time);
    let body = html! {
        p { (option) "." }
        @if !option.rolls.is_empty() { (ui::table(&format!("Rolls of {title}"), columns, rows)) }
    };
    ui::details(html! { (trade.title()) ", opened " (ui::moment(trade.row.entry_time)) }, body)
}
