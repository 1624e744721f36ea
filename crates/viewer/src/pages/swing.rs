//! Swing: the regime, each screen, the tracker with its rolls, forward tests and the state files.

mod files;
mod forward;
mod tracker;

use checkrein_market::{Calendar, Date, MarketRegime};
use checkrein_signals::{MarketRead, Novelty, Screen};
use checkrein_swing::state::{Desk, Regime};
use checkrein_tools::Failure;
use maud::{Markup, html};

use self::{
    files::{file, files},
    forward::forward,
    tracker::tracker,
};
use super::{Page, Section};
use crate::{
    Visit,
    ui::{self, Column, Icon, Tone, cells},
};

pub(super) const PAGE: Page = Page {
    path: "swing",
    title: "Swing",
    section: Section::Desk,
    icon: Icon::CALENDAR,
    live: false,
    render,
};

const TABS: [(&str, &str); 5] = [
    ("", "Screens"),
    ("regime", "Regime"),
    ("tracker", "Tracker"),
    ("forward", "Forward tests"),
    ("files", "State files"),
];
/// Of each of a screen's lists.
const ROWS: usize = 20;

fn render(visit: &Visit<'_>) -> Result<Markup, Failure> {
    if let Some(name) = visit.asked("file") {
        return file(visit, name);
    }
    let desk = Desk(&visit.home);
    let body = match visit.asked("show") {
        Some("files") => files(visit),
        Some("regime") => regime(visit, desk.regime()?.as_ref())?,
        Some("tracker") => tracker(visit, desk)?,
        Some("forward") => forward(visit, &desk.forward()?),
        _ => screens(visit, desk)?,
    };
    Ok(html! { (ui::tabs(visit, "show", TABS)) (body) })
}

/// Says so if a later day has closed.
fn dated(visit: &Visit<'_>, day: Date) -> Markup {
    let is_stale = Calendar::UsStocks.last_closed(visit.now).is_some_and(|last| day < last.day);
    html! { (ui::day(day)) @if is_stale { " " (ui::badge(Tone::Warning, "Stale")) } }
}

fn regime_badges(read: &MarketRead) -> Markup {
    let tone = match read.regime {
        MarketRegime::Bull => Tone::Good,
        MarketRegime::Choppy => Tone::Neutral,
        MarketRegime::Transition => Tone::Warning,
        _ => Tone::Bad,
    };
    html! { (ui::badge(tone, ui::words(read.regime))) (flag(read)) }
}

/// What holds beside the regime.
fn flag(read: &MarketRead) -> Markup {
    html! {
        @if read.selloff { " " (ui::badge(Tone::Bad, "Selloff")) }
        @else if read.warning { " " (ui::badge(Tone::Warning, "Warning")) }
    }
}

fn market(visit: &Visit<'_>, regime: &Regime) -> Markup {
    let Some(read) = regime.current else {
        return ui::notice(
            Tone::Warning,
            "The regime is unknown",
            html! { @if let Some(why) = &regime.why { p { (ui::told(why)) } } },
        );
    };
    let over = format!("{} over {} days", read.moved.symbol, read.moved.days);
    html! {
        div.stats {
            (ui::stat("Regime", ui::words(read.regime), html! { (dated(visit, read.moved.day)) (flag(&read)) }))
            (ui::stat("Return", format!("{:+.2}%", read.moved.change.to_f64()), &over))
            (ui::stat("Volatility", format!("{:.1}%", read.moved.volatility.to_f64()), "Realised over those days, annualised"))
        }
    }
}

fn regime(visit: &Visit<'_>, regime: Option<&Regime>) -> Result<Markup, Failure> {
    let Some(regime) = regime else { return Ok(unwritten(visit, "Regime")) };
    let (shown, paging) = ui::page_of(visit, regime.history.iter().rev())?;
    let rows = shown.into_iter().map(|read| {
        let (change, volatility) = (read.moved.change.to_f64(), read.moved.volatility.to_f64());
        cells![
            ui::day(read.moved.day),
            regime_badges(read),
            format!("{change:+.2}%"),
            format!("{volatility:.1}%")
        ]
    });
    let columns = [
        Column::text("Day"),
        Column::text("Regime"),
        Column::figure("Return"),
        Column::figure("Volatility"),
    ];
    Ok(html! {
        (market(visit, regime))
        @if !paging.is_empty() {
            (ui::card("Day by day", html! { (ui::table("Regimes", columns, rows)) (paging) }))
        }
    })
}

fn unwritten(visit: &Visit<'_>, title: &str) -> Markup {
    let next = "The evening's jobs write the state files. To write them now:";
    ui::card(title, ui::empty("Nothing here yet", next, Some(visit.command("state rebuild"))))
}

fn screens(visit: &Visit<'_>, desk: Desk<'_>) -> Result<Markup, Failure> {
    let screens = desk.screens()?;
    let first = Some(visit.command("pick --strategy pullback_calls"));
    Ok(html! {
        @if let Some(regime) = desk.regime()? { (market(visit, &regime)) }
        @if screens.is_empty() {
            (ui::card("Screens", ui::empty("No screens yet", "Screen a daily strategy, and pick from it:", first)))
        }
        @for one in screens.values() { (screen(visit, one)) }
    })
}

fn screen(visit: &Visit<'_>, screen: &Screen) -> Markup {
    let name = screen.strategy.as_str();
    let candidates = screen.candidates.iter().take(ROWS).map(|one| {
        let tone = if one.status == Novelty::New { Tone::Good } else { Tone::Neutral };
        cells![
            format!("{}. {}", one.rank, one.pick()),
            ui::badge(tone, ui::words(one.status)),
            ui::or_dash(one.sector.as_ref()),
            ui::or_dash(one.score.map(|score| format!("{score:.2}"))),
            format!("{:.2}", one.close),
        ]
    });
    let columns = [
        Column::text("Candidate"),
        Column::text("Signal"),
        Column::text("Sector").minor(),
        Column::figure("Score"),
        Column::figure("Close").minor(),
    ];
    let funnel = screen.funnel.iter().map(|step| {
        cells![
            format!("{}: {}", step.side, step.filter),
            ui::number(step.rejected),
            ui::number(step.passed)
        ]
    });
    let steps = [Column::prose("Step"), Column::figure("Rejected"), Column::figure("Left")];
    let near = screen.near_misses.iter().take(ROWS);
    let near = near.map(|one| cells![format!("{} {}", one.symbol, one.side), &one.miss.reason]);
    let dropped = screen.diff.since.filter(|_| !screen.diff.dropped.is_empty());
    let facts = [
        Some(cells!["Result", screen.counts()]),
        Some(cells!["Ranked by", &screen.ranked_by]),
        screen
            .episode
            .as_ref()
            .map(|episode| cells!["Episode", ui::sentence(&episode.to_string())]),
        dropped.map(|since| {
            cells![
                format!("Dropped since {}", ui::day(since)),
                Screen::some_of(&screen.diff.dropped)
            ]
        }),
    ];
    let body = html! {
        @for warning in screen.warnings() { (ui::notice(Tone::Warning, ui::told(&warning), "")) }
        (ui::facts(facts.into_iter().flatten()))
        @if !screen.candidates.is_empty() { (ui::table(&format!("Candidates of {name}"), columns, candidates)) }
        @if screen.candidates.len() > ROWS { p.muted.small { "These are the first " (ROWS) "." } }
        (ui::details("Funnel", ui::table(&format!("Funnel of {name}"), steps, funnel)))
        @if !screen.near_misses.is_empty() {
            (ui::details("Nearest misses", ui::table(&format!("Near misses of {name}"), [Column::text("Symbol"), Column::prose("Why")], near)))
        }
    };
    ui::card_with(name, dated(visit, screen.day), body)
}
