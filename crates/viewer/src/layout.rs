//! What surrounds every page: the navigation, how the account stands, and what is wrong.

use checkrein_market::new_york;
use checkrein_store::Realm;
use checkrein_tools::{Failure, show};
use maud::{DOCTYPE, Markup, html};

use crate::{
    Visit,
    pages::{PAGES, Page, Section},
    ui::{self, Icon, Tone},
};

const LIVE_SECONDS: u32 = 2;
const QUIET_SECONDS: u32 = 20;

fn document(title: &str, refresh_seconds: u32, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (title) " · Checkrein" }
                link rel="icon" href="icon.svg";
                link rel="stylesheet" href="viewer.css";
                script type="module" src="live.js" {}
            }
            body data-refresh=(refresh_seconds) { (body) }
        }
    }
}

pub(crate) fn page(visit: &Visit<'_>, page: &Page, content: Markup) -> Markup {
    let is_live = page.live || visit.index.is_err();
    let halted = if visit.account.view.halted { "Halted · " } else { "" };
    let body = html! {
        a.skip href="#content" { "Skip to the content" }
        (navigation(visit, page))
        header.top {
            button.menu type="button" popovertarget="pages" aria-label="Pages" { (Icon::MENU) }
            h1 { (page.title) }
            (standing(visit, page))
        }
        main #content tabindex="-1" {
            div #connection role="status" data-keep {}
            div.notices { (faults(visit)) }
            (content)
        }
        footer {
            span { "Read-only. Times are New York's." }
            span { "Home " (visit.home.path().display()) }
            a href="licences.txt" { "Licences" }
        }
    };
    document(
        &format!("{halted}{}", page.title),
        if is_live { LIVE_SECONDS } else { QUIET_SECONDS },
        body,
    )
}

fn navigation(visit: &Visit<'_>, current: &Page) -> Markup {
    html! {
        nav #pages popover aria-label="Pages" {
            a.brand href=(visit.link("today")) { img src="icon.svg" alt="" width="26" height="26"; "Checkrein" }
            @for section in Section::ALL {
                @let mut pages = PAGES.iter().filter(|page| page.section == section).peekable();
                @if pages.peek().is_some() {
                    p { (section.title()) }
                    ul {
                        @for page in pages {
                            @let here = (page.path == current.path).then_some("page");
                            li { a href=(visit.link(page.path)) aria-current=[here] { (page.icon) (page.title) } }
                        }
                    }
                }
            }
        }
    }
}

fn standing(visit: &Visit<'_>, page: &Page) -> Markup {
    let (account, view) = (&visit.account, &visit.account.view);
    let authority = show::authority(view);
    let (tone, authority) = match view.armed_until {
        _ if view.halted => (Tone::Bad, "Halted".into()),
        Some(until) if authority.starts_with("armed") => {
            (Tone::Info, format!("Armed until {}", until.local(new_york()).strftime("%a %H:%M")))
        }
        _ if authority == "trading" && account.spent_limit().is_some() => {
            (Tone::Warning, "Done for the day".into())
        }
        _ if authority == "trading" => (Tone::Good, ui::sentence(&authority)),
        _ => (Tone::Warning, ui::sentence(&authority)),
    };
    html! {
        div.standing {
            div.tabs role="group" aria-label="Account" {
                @for name in visit.mandates.accounts.keys() {
                    @if *name == account.name {
                        span aria-current="true" { (name) }
                    } @else {
                        a href=(visit.link(page.path).with("account", name)) { (name) }
                    }
                }
            }
            span.badge.real[view.real].info[!view.real] { (account.stakes()) }
            (ui::status(tone, authority))
            span.clock {
                @if visit.home.realm() == Realm::Simulated { "Simulated " }
                time datetime=(visit.now) { (visit.now.local(new_york()).strftime("%-d %b %Y, %H:%M:%S")) }
            }
        }
    }
}

/// What makes any page's figures doubtful.
fn faults(visit: &Visit<'_>) -> Markup {
    html! {
        @if let Some(damage) = visit.index.ok().and_then(|index| index.damage.as_ref()) {
            (ui::notice(Tone::Bad, "The ledger is damaged", html! {
                p { (damage) ". These pages show only what comes before that line." }
                (ui::command(visit.command("ledger verify")))
            }))
        }
        @if let Some(fault) = &visit.mandate_fault {
            (ui::notice(Tone::Bad, "The mandate cannot be read, so entries are refused", html! {
                (ui::verbatim(fault))
                (ui::command(visit.command("mandate edit")))
            }))
        }
    }
}

pub(crate) fn failure(visit: &Visit<'_>, page: &Page, failure: &Failure) -> Markup {
    ui::notice(
        Tone::Bad,
        "This cannot be shown",
        html! {
            p { (ui::sentence(&failure.0)) "." }
            (ui::back(&visit.link(page.path), page.title))
        },
    )
}

/// For when not even the account is known.
pub(crate) fn bare(failure: &Failure) -> Markup {
    let body = html! {
        main.bare {
            h1 { "This cannot be shown" }
            div #connection role="status" data-keep {}
            (ui::verbatim(&failure.0))
            a href="today" { "Go to Today" }
        }
    };
    document("Cannot be shown", LIVE_SECONDS, body)
}
