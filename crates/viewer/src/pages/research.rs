//! Research: the trail's records by kind, and each with its verification and lineage.

mod graph;
mod record;

use checkrein_market::Time;
use checkrein_research::trail::{Found, Id, Kind, OWNER, Query, Standing, Trail};
use checkrein_tools::{
    Failure,
    research::{Moment, words},
};
use maud::{Markup, html};

use super::{Page, Section, no_desk};
use crate::{
    Link, Visit,
    ui::{self, Column, Icon, Paging, Tone, cells},
};

pub(super) const PAGE: Page = Page {
    path: "research",
    title: "Research",
    section: Section::Desk,
    icon: Icon::SEARCH,
    live: false,
    render,
};

/// Each tab's value in the address, its title and its kind. The first is the usual one.
const TABS: [(&str, &str, Option<Kind>); 9] = [
    ("", "Artifacts", Some(Kind::Artifact)),
    ("runs", "Runs", Some(Kind::Run)),
    ("sources", "Sources", Some(Kind::Source)),
    ("datasets", "Datasets", Some(Kind::Dataset)),
    ("calculations", "Calculations", Some(Kind::Calc)),
    ("decisions", "Decisions", Some(Kind::Judgment)),
    ("lessons", "Lessons", Some(Kind::Lesson)),
    ("brains", "Brains", Some(Kind::Brain)),
    ("all", "All", None),
];
/// What may follow a judgment, in order.
const STEPS: [(Kind, &str); 3] =
    [(Kind::Adoption, "Adopted"), (Kind::Process, "Process"), (Kind::Postmortem, "Outcome")];

fn render(visit: &Visit<'_>) -> Result<Markup, Failure> {
    let Some(desk) = &visit.desk else { return Ok(ui::card("Research", no_desk(visit))) };
    let trail = Trail::new(desk, visit.home.clone(), visit.now, OWNER);
    if let Some(id) = visit.parsed("id")? {
        return record::page(visit, &trail, id);
    }
    let [usual, ..] = TABS;
    let (_, title, kind) =
        TABS.into_iter().find(|tab| Some(tab.0) == visit.asked("show")).unwrap_or(usual);
    let words = visit.asked("words").unwrap_or_default();
    let cutoff: Option<Time> = visit.parsed::<Moment>("cutoff")?.map(|day| day.by(visit.now));
    let (shown, paging) = Paging::uncounted(visit, |limit| {
        Ok(trail.search(&Query {
            words: format!("{words:.200}"),
            kind,
            cutoff,
            limit,
            ..Query::default()
        })?)
    })?;
    let body = match (paging.is_empty(), words.is_empty() && cutoff.is_none()) {
        (true, true) => {
            let next = "Ask your agent to research a question. Its sources, calculations and conclusions are kept here.";
            ui::empty("Nothing here yet", next, None)
        }
        (true, false) => ui::empty("Nothing matches", "Try fewer words, or a later date.", None),
        _ if kind == Some(Kind::Judgment) => html! { (decisions(visit, &trail, &shown)) (paging) },
        _ => {
            let judged: Vec<_> =
                shown.iter().map(|found| trail.lineage(found.id).subject).collect();
            html! { (list(visit, title, &judged)) (paging) }
        }
    };
    let fields = html! {
        (ui::search(visit, ("words", "Search"), "search"))
        (ui::search(visit, ("cutoff", "Known by"), "date"))
    };
    Ok(html! {
        div.bar {
            (ui::tabs(visit, "show", TABS.map(|(value, title, _)| (value, title))))
            (ui::filters(visit, &["show"], fields))
        }
        (ui::card(title, body))
    })
}

fn link(visit: &Visit<'_>, id: Id) -> Link {
    visit.link(PAGE.path).with("id", id)
}

fn tone(standing: &Standing) -> Tone {
    match standing {
        Standing::Verified => Tone::Good,
        Standing::Withdrawn | Standing::Foreign => Tone::Warning,
        _ => Tone::Bad,
    }
}

fn badge(standing: &Standing) -> Markup {
    ui::badge(tone(standing), ui::sentence(standing.word()))
}

fn named(visit: &Visit<'_>, found: &Found) -> Markup {
    let Some(record) = &found.record else {
        return html! { p { (found.id) " " (found.standing) } };
    };
    let gist = words::gist(record);
    html! {
        p { a href=(link(visit, found.id)) { (record.title) } }
        @if !record.summary.is_empty() { p.small.clamp { (record.summary) } }
        p.small.muted.clamp { (found.id) @if !gist.is_empty() { " · " (ui::line(&gist)) } }
    }
}

fn list(visit: &Visit<'_>, label: &str, all: &[Found]) -> Markup {
    let rows = all.iter().map(|found| {
        let record = found.record.as_ref();
        cells![
            named(visit, found),
            ui::or_dash(record.map(|record| &record.author)),
            record.map_or_else(Markup::default, |record| ui::moment(record.known)),
            badge(&found.standing)
        ]
    });
    let columns = [
        Column::prose("Record"),
        Column::text("By").minor(),
        Column::text("Known").minor(),
        Column::text("State"),
    ];
    ui::table(label, columns, rows)
}

/// How far one step after a judgment has come.
fn step(visit: &Visit<'_>, trail: &Trail, id: Id) -> Markup {
    let found = trail.find(id);
    match found.sound().map(words::gist) {
        Some(gist) => {
            html! { a href=(link(visit, id)) { (if gist.is_empty() { "Yes".into() } else { ui::sentence(&gist) }) } }
        }
        None if found.exists() => badge(&found.standing),
        None => html! { span.muted { "Not yet" } },
    }
}

fn decisions(visit: &Visit<'_>, trail: &Trail, judgments: &[Found]) -> Markup {
    let rows = judgments.iter().map(|found| {
        let steps = STEPS.map(|(kind, _)| step(visit, trail, found.id.companion(kind)));
        let state = badge(&trail.lineage(found.id).subject.standing);
        [named(visit, found)].into_iter().chain(steps).chain([state])
    });
    let steps = STEPS.map(|(_, title)| Column::text(title).minor());
    let columns: Vec<_> = [Column::prose("Judgment")]
        .into_iter()
        .chain(steps)
        .chain([Column::text("State")])
        .collect();
    ui::table("Decisions", columns, rows)
}
