//! Today: what is held, what is working, what waits for the owner, and how much room is left.

mod health;
mod holdings;
mod limits;

use checkrein_market::Money;
use checkrein_tools::{Failure, show};
use maud::{Markup, html};

use super::{Page, Section, decisions, trades::Curve, with_index};
use crate::{
    Visit,
    index::Index,
    ui::{self, Icon, Tone},
};

pub(super) const PAGE: Page = Page {
    path: "today",
    title: "Today",
    section: Section::Account,
    icon: Icon::GAUGE,
    live: true,
    render,
};

const TRADES_DRAWN: usize = 250;
const DECISIONS_SHOWN: usize = 5;

fn render(visit: &Visit<'_>) -> Result<Markup, Failure> {
    Ok(html! {
        div.notices { (notices(visit)) }
        (headline(visit))
        div.split {
            div.stack {
                div.notices { (holdings::tickets(visit)) }
                (holdings::positions(visit))
                (holdings::orders(visit))
                (curve(visit))
            }
            div.stack {
                (limits::limits(visit))
                (limits::prop(visit))
                (health::health(visit)?)
            }
        }
        (with_index(visit, latest)?)
    })
}

fn notices(visit: &Visit<'_>) -> Markup {
    let account = &visit.account;
    html! {
        @if account.view.halted {
            (ui::notice(Tone::Bad, "Trading is halted", html! {
                p { "Entries are refused. Exits still work, and stops stay at the broker. To go on:" }
                (ui::command(visit.command("resume")))
            }))
        }
        @for concern in &account.view.concerns {
            @let tone = if concern.is_urgent() { Tone::Bad } else { Tone::Warning };
            (ui::notice(tone, ui::words(concern.code()), html! { p { (ui::told(&concern.to_string())) "." } }))
        }
        @if health::is_unwatched(visit) && account.books.state.has_exposure() {
            (ui::notice(Tone::Bad, "The watcher is not running", html! {
                p { "Stops at the broker still hold, but nothing trails them or closes on time. Any turn starts it again:" }
                (ui::command(visit.command("status")))
            }))
        }
        @if account.is_edited {
            (ui::notice(Tone::Info, "The mandate was edited", html! {
                p { "These are the limits of the last turn. The next turn reads the new ones." }
            }))
        }
    }
}

fn headline(visit: &Visit<'_>) -> Markup {
    let view = &visit.account.view;
    let balance = match view.balance {
        Some(balance) => format!("Balance {balance}"),
        None => "Known after the first decision".into(),
    };
    let open: Money = view.positions.iter().filter_map(|position| position.open_pnl).sum();
    let today = format!("Closed {:+}, open\u{a0}{open:+}", view.realised_today);
    let risk = view.open_risk.map_or("No bound".into(), |risk| risk.to_string());
    html! {
        div.stats {
            (ui::stat("Equity", ui::or_dash(view.equity), balance))
            (ui::stat("Today", ui::gain(view.pnl_today), today))
            (ui::stat("Open risk", risk, "Lost if every stop is hit"))
            @match visit.account.spent_limit() {
                Some(limit) => (ui::stat("Next entry", "Not today", format!("{limit} is reached"))),
                None => (ui::stat("Next entry may risk", view.risk_budget.to_string(), "Under every loss limit")),
            }
        }
    }
}

fn latest(visit: &Visit<'_>, index: &Index) -> Result<Markup, Failure> {
    let decisions = match decisions::newest_first(index).next().is_none() {
        true => decisions::none_yet(visit),
        false => decisions::table(visit, decisions::newest_first(index).take(DECISIONS_SHOWN))?,
    };
    let all = html! { a href=(visit.link("decisions")) { "All decisions" } };
    Ok(ui::card_with("Latest decisions", all, decisions))
}

fn curve(visit: &Visit<'_>) -> Markup {
    let Some(trades) = visit.index.ok().and_then(|index| index.trades.rchunks(TRADES_DRAWN).next())
    else {
        return html! {};
    };
    let title = format!("Equity over the last {}", show::count(trades.len(), "trade"));
    let all = html! { a href=(visit.link("trades")) { "All trades" } };
    ui::card_with(title, all, Curve::of(visit, trades).equity())
}
