//! Decisions: all that was asked of the gate, and each time that an agent stood aside.

mod timeline;
mod trail;

use checkrein_tools::{Failure, show};
use checkrein_trading::{Actor, Ruling};
use maud::{Markup, html};

pub(super) use self::timeline::newest_first;
use self::timeline::{ACTORS, Filter, Moment, OUTCOMES};
use super::{Page, Section, runs, with_index};
use crate::{
    Visit,
    index::{Aside, Decided, Index, Outcome},
    ui::{self, Column, Icon, Tone, cells},
};

pub(super) const PAGE: Page = Page {
    path: "decisions",
    title: "Decisions",
    section: Section::Account,
    icon: Icon::FORK,
    live: true,
    render: |visit| with_index(visit, render),
};

fn render(visit: &Visit<'_>, index: &Index) -> Result<Markup, Failure> {
    if let Some(line) = visit.parsed("line")? {
        return trail::trail(visit, index, line);
    }
    let filter = Filter::asked(visit)?;
    let (shown, paging) =
        ui::page_of(visit, newest_first(index).filter(|one| filter.passes(*one)))?;
    let body = match paging.is_empty() {
        true if newest_first(index).next().is_none() => none_yet(visit),
        true => ui::empty(
            "No decision matches",
            html! { a href=(visit.link("decisions")) { "Clear the filters" } },
            None,
        ),
        false => html! { (table(visit, shown)?) (paging) },
    };
    Ok(html! { (controls(visit, index)) (ui::card("Timeline", body)) })
}

pub(super) fn none_yet(visit: &Visit<'_>) -> Markup {
    let next = "Attach a folder and start your agent in it. Each order that it asks for appears \
                here, whether the gate admits it or not.";
    ui::empty("No decisions yet", next, Some(visit.command("attach DIR")))
}

fn controls(visit: &Visit<'_>, index: &Index) -> Markup {
    ui::filters(
        visit,
        &[],
        html! {
            (ui::select(visit, ("outcome", "Outcome"), "All", OUTCOMES))
            (ui::select(visit, ("by", "Asked by"), "Anyone", ACTORS))
            (ui::select(visit, ("symbol", "Symbol"), "All", &index.symbols))
            (ui::select(visit, ("setup", "Setup"), "All", &index.setups))
            (ui::select(visit, ("check", "Failed check"), "Any", index.refusals.keys()))
            (ui::search(visit, ("until", "Up to"), "date"))
        },
    )
}

pub(super) fn badge(outcome: Outcome) -> Markup {
    match outcome {
        Outcome::Admitted => ui::badge(Tone::Good, "Admitted"),
        Outcome::Ticket => ui::badge(Tone::Warning, "Ticket"),
        Outcome::Refused => ui::badge(Tone::Bad, "Refused"),
    }
}

pub(super) fn table<'a>(
    visit: &Visit<'_>,
    moments: impl IntoIterator<Item = Moment<'a>>,
) -> Result<Markup, Failure> {
    let columns = [
        Column::text("Time"),
        Column::text("Outcome"),
        Column::prose("Request"),
        Column::text("Setup").minor(),
        Column::text("Asked by").minor(),
    ];
    let rows = moments.into_iter().map(|moment| match moment {
        Moment::Decided(one) => row(visit, one),
        Moment::Aside(one) => Ok(aside(visit, one)),
    });
    Ok(ui::table("Decisions", columns, rows.collect::<Result<Vec<_>, _>>()?))
}

fn row(visit: &Visit<'_>, one: &Decided) -> Result<[Markup; 5], Failure> {
    let decision = one.place.decision(visit)?;
    let link = visit.decision_link(one.place.line);
    let request = html! {
        p { a href=(link) { (ui::sentence(&decision.action.to_string())) } }
        @if let Ruling::Refused(refusals) = &decision.verdict {
            @for refusal in refusals { p.small { (ui::told(&refusal.to_string())) "." } }
        }
        @if let Ruling::Admitted(intent) = &decision.verdict && intent.closing.is_some() {
            p.small.muted { "Step: " (intent.request) }
        }
        @if !decision.rationale.is_empty() { p.small.muted.clamp { (decision.rationale) } }
    };
    Ok(cells![
        ui::moment(one.place.at),
        badge(one.outcome),
        request,
        ui::or_dash(one.setup),
        ui::words(one.by)
    ])
}

fn aside(visit: &Visit<'_>, aside: &Aside) -> [Markup; 5] {
    let Aside { at, cycle, signals, reason } = aside;
    let link = runs::link(visit, *at, *cycle);
    let request = html! {
        p { a href=(link) { "Nothing, on " (show::listed(signals, "a bar with no signal")) } }
        @if !reason.is_empty() { p.small.muted.clamp { (reason) } }
    };
    let setup = ui::or_dash(signals.first().map(|signal| signal.strategy));
    cells![
        ui::moment(*at),
        ui::badge(Tone::Neutral, "Stood aside"),
        request,
        setup,
        ui::words(Actor::Agent)
    ]
}
