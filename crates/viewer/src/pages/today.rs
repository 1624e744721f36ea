//! Today: what is held, what is working, what waits for the owner, and how much room is left.

mod holdings;
mod limits;

use checkrein_market::Money;
use checkrein_tools::Failure;
use maud::{Markup, html};

use super::{Page, Section};
use crate::{
    Visit,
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

fn render(visit: &Visit<'_>) -> Result<Markup, Failure> {
    Ok(html! {
        div.notices { (notices(visit)) }
        (headline(visit))
        div.split {
            div.stack {
                div.notices { (holdings::tickets(visit)) }
                (holdings::positions(visit))
                (holdings::orders(visit))
            }
            div.stack {
                (limits::limits(visit))
                (limits::prop(visit))
            }
        }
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
            (ui::notice(tone, ui::words(concern.code()), html! { p { (ui::sentence(&concern.to_string())) "." } }))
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
    let today = format!("Closed {:+}, open {open:+}", view.realised_today);
    let risk = view.open_risk.map_or("No bound".into(), |risk| risk.to_string());
    html! {
        div.stats {
            (ui::stat("Equity", ui::or_dash(view.equity), balance))
            (ui::stat("Today", ui::gain(view.pnl_today), today))
            (ui::stat("Open risk", risk, "Lost if every stop is hit"))
            (ui::stat("Next entry may risk", view.risk_budget.to_string(), "Under every loss limit"))
        }
    }
}
