//! Decisions: all that was asked of the gate, newest first.

mod trail;

use checkrein_market::{Date, StrategyName, Symbol, Time, new_york};
use checkrein_tools::Failure;
use checkrein_trading::{Actor, Ruling};
use maud::{Markup, html};

use super::{Page, Section, reading};
use crate::{
    Visit,
    index::{Decided, Index, Outcome},
    ui::{self, Column, Icon, Tone, cells},
};

pub(super) const PAGE: Page = Page {
    path: "decisions",
    title: "Decisions",
    section: Section::Account,
    icon: Icon::FORK,
    live: true,
    render,
};

const OUTCOMES: [(&str, Outcome); 3] =
    [("admitted", Outcome::Admitted), ("ticket", Outcome::Ticket), ("refused", Outcome::Refused)];
const ACTORS: [Actor; 3] = [Actor::Agent, Actor::Owner, Actor::Duty];

fn render(visit: &Visit<'_>) -> Result<Markup, Failure> {
    let index = match visit.index {
        Ok(index) => index,
        Err(progress) => return Ok(reading(progress)),
    };
    if let Some(line) = visit.parsed("line")? {
        return trail::trail(visit, index, line);
    }
    let filter = Filter::asked(visit)?;
    let (shown, paging) =
        ui::page_of(visit, index.decisions.iter().rev().filter(|one| filter.passes(one)))?;
    let body = match paging.is_empty() {
        true if index.decisions.is_empty() => none_yet(visit),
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

struct Filter<'a> {
    outcome: Option<Option<Outcome>>,
    by: Option<Option<Actor>>,
    symbol: Option<Symbol>,
    setup: Option<StrategyName>,
    check: Option<&'a str>,
    before: Time,
}

impl<'a> Filter<'a> {
    fn asked(visit: &'a Visit<'_>) -> Result<Self, Failure> {
        let outcome = |asked| OUTCOMES.iter().find(|(name, _)| *name == asked).map(|found| found.1);
        let by = |asked| ACTORS.into_iter().find(|actor| actor.to_string() == asked);
        let day_after = visit.parsed::<Date>("until")?.and_then(|day| day.tomorrow().ok());
        Ok(Self {
            outcome: visit.asked("outcome").map(outcome),
            by: visit.asked("by").map(by),
            symbol: visit.parsed("symbol")?,
            setup: visit.parsed("setup")?,
            check: visit.asked("check"),
            before: day_after.map_or(Time::MAX, |day| Time::from_local(day.into(), new_york())),
        })
    }

    fn passes(&self, one: &Decided) -> bool {
        one.place.at < self.before
            && self.outcome.is_none_or(|outcome| outcome == Some(one.outcome))
            && self.by.is_none_or(|by| by == Some(one.by))
            && (self.symbol.is_none() || self.symbol == one.symbol)
            && (self.setup.is_none() || self.setup == one.setup)
            && self.check.is_none_or(|check| one.codes.contains(&check))
    }
}

fn controls(visit: &Visit<'_>, index: &Index) -> Markup {
    ui::filters(
        visit,
        &[],
        html! {
            (ui::select(visit, ("outcome", "Outcome"), "All", OUTCOMES.map(|(name, _)| name)))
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
    decisions: impl IntoIterator<Item = &'a Decided>,
) -> Result<Markup, Failure> {
    let columns = [
        Column::text("Time"),
        Column::text("Outcome"),
        Column::prose("Request"),
        Column::text("Setup").minor(),
        Column::text("Asked by").minor(),
    ];
    let rows = decisions.into_iter().map(|one| row(visit, one));
    Ok(ui::table("Decisions", columns, rows.collect::<Result<Vec<_>, _>>()?))
}

fn row(visit: &Visit<'_>, one: &Decided) -> Result<[Markup; 5], Failure> {
    let decision = one.place.decision(visit)?;
    let link = visit.link("decisions").with("line", one.place.line);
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
