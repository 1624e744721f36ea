//! Strategies: each one's text, and whether it may trade real money.

use checkrein_signals::{Invalid, Library, Status, Strategy};
use checkrein_tools::{Failure, Strategies, fail, show};
use maud::{Markup, html};

use super::{Page, Section};
use crate::{
    Visit,
    ui::{self, Column, Icon, Tone, cells},
};

pub(super) const PAGE: Page = Page {
    path: "strategies",
    title: "Strategies",
    section: Section::Desk,
    icon: Icon::LAYERS,
    live: false,
    render,
};

fn render(visit: &Visit<'_>) -> Result<Markup, Failure> {
    let context = visit.context();
    let (library, standing) = (context.strategies().library()?, context.standing());
    let Some(name) = visit.asked("name") else { return list(visit, &library, &standing) };
    let back = ui::back(&visit.link("strategies"), "Strategies");
    match library.get(name) {
        None => fail!("there is no strategy {name:?}"),
        Some(Ok(strategy)) => Ok(html! {
            (ui::heading(back, name, html! { (badge(standing(strategy))) span { (strategy.description) } }))
            (valid(visit, strategy, standing(strategy)))
        }),
        Some(Err(errors)) => Ok(html! {
            (ui::heading(back, name, ui::badge(Tone::Bad, "Invalid")))
            (invalid(visit, errors))
        }),
    }
}

fn badge(status: Status) -> Markup {
    match status {
        Status::Active => ui::badge(Tone::Good, "Active"),
        Status::Paper => ui::badge(Tone::Info, "Paper only"),
        Status::Disabled => ui::badge(Tone::Neutral, "Disabled"),
    }
}

fn instruments(strategy: &Strategy) -> String {
    let kinds = strategy.kinds.iter().map(|kind| format!("{kind}s"));
    show::listed(strategy.instruments.iter().map(ToString::to_string).chain(kinds), "any")
}

fn list(
    visit: &Visit<'_>,
    library: &Library,
    standing: &impl Fn(&Strategy) -> Status,
) -> Result<Markup, Failure> {
    let mut names: Vec<_> = library.names().collect();
    names.sort_by_key(|name| library.is_bundled(name));
    let (shown, paging) = ui::page_of(visit, names)?;
    let rows = shown.into_iter().filter_map(|name| {
        let strategy = library.get(name)?;
        let about = html! {
            p { a href=(visit.link("strategies").with("name", name)) { (name) } }
            p.small.muted.clamp { (strategy.map_or_else(Invalid::summary, |strategy| strategy.description.clone())) }
        };
        let tallies = visit.account.books.lessons.tallies.iter();
        let own = tallies.filter(|tally| tally.setup.is_some_and(|setup| setup.as_str() == name));
        let trades: u32 = own.clone().map(|tally| tally.trades).sum();
        Some(cells![
            about,
            strategy.map_or_else(|_| ui::badge(Tone::Bad, "Invalid"), |strategy| badge(standing(strategy))),
            if library.is_bundled(name) { "Bundled" } else { "Desk" },
            ui::or_dash(strategy.ok().map(|strategy| strategy.timeframe)),
            ui::or_dash((trades > 0).then_some(trades)),
            if trades > 0 { ui::gain(own.map(|tally| tally.net).sum()) } else { ui::or_dash(None::<u32>) },
        ])
    });
    let columns = [
        Column::prose("Strategy"),
        Column::text("Standing"),
        Column::text("From").minor(),
        Column::text("Bars").minor(),
        Column::figure("Trades").minor(),
        Column::figure("Net").minor(),
    ];
    let aside = "Only a text that you have activated may trade real money";
    Ok(ui::card_with("Library", aside, html! { (ui::table("Strategies", columns, rows)) (paging) }))
}

fn valid(visit: &Visit<'_>, strategy: &Strategy, status: Status) -> Markup {
    let name = strategy.name;
    let (rules, notes) = strategy.text().split_once("\n---").unwrap_or((strategy.text(), ""));
    let facts = ui::facts([
        cells!["Signal", ui::words(strategy.signal)],
        cells!["Bars", strategy.timeframe],
        cells!["Instruments", instruments(strategy)],
        cells!["Sessions", show::listed(&strategy.sessions, "All day")],
        cells!["Regimes", show::listed(&strategy.regimes, "Any")],
        cells!["Held overnight", if strategy.overnight { "Yes" } else { "No" }],
        cells!["Text", ui::digest(&Strategies::hash(strategy))],
    ]);
    let next = html! {
        a href=(visit.link("decisions").with("setup", name)) { "Its decisions" }
        a href=(visit.link("backtests").with("strategy", name)) { "Its backtests" }
        @if status == Status::Paper {
            p.muted { "To accept this exact text for real money, from the desk:" }
            (ui::command(visit.command(format!("strategies activate {name}"))))
        }
    };
    html! {
        @for warning in &strategy.warnings { (ui::notice(Tone::Warning, "Warning", ui::verbatim(&warning.to_string()))) }
        div.split {
            div.stack {
                @if !notes.trim().is_empty() { (ui::card("Notes", ui::markdown(notes))) }
                (ui::card("Rules", ui::verbatim(rules.trim_start_matches('-').trim())))
            }
            div.stack { (ui::card("In brief", facts)) (ui::card("Next", next)) }
        }
    }
}

fn invalid(visit: &Visit<'_>, invalid: &Invalid) -> Markup {
    ui::card(
        "Errors",
        html! {
            (ui::verbatim(&invalid.to_string()))
            p.muted { "It cannot trade until these are mended. To check again, from the desk:" }
            (ui::command(visit.command("strategies validate")))
        },
    )
}
