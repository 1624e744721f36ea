//! One record: what it says, whether it verifies, what it rests on and what rests on it.

use checkrein_research::trail::{
    Calculation, Dataset, Detail, Figures, Found, Id, Kind, Lineage, Query, Record, Standing, Trail,
};
use checkrein_tools::{Failure, fail, research::words};
use maud::{Markup, html};

use super::{STEPS, badge, graph::graph, link, list, step, tone};
use crate::{
    Visit,
    ui::{self, Column, Paging, Tone, cells},
};

/// Larger datasets take too long to decode for a page that is refreshed.
const PREVIEWED_CELLS: usize = 500_000;
const PREVIEWED_COLUMNS: usize = 12;

pub(super) fn page(visit: &Visit<'_>, trail: &Trail, id: Id) -> Result<Markup, Failure> {
    let lineage = trail.lineage(id);
    let Lineage { subject, ancestors } = &lineage;
    let Some(record) = &subject.record else { fail!("{}", subject.complaint()) };
    let latest = trail.latest(id);
    let facts = words::facts(record)
        .into_iter()
        .map(|(label, value)| cells![ui::sentence(label), ui::line(&value)]);
    let file =
        [cells!["File", html! { code { (id.path()) } }], cells!["Hash", ui::digest(&record.hash)]];
    let users = users(trail, id)?;
    Ok(html! {
        (ui::heading(ui::back(&visit.link("research"), "Research"), &record.title, html! {
            (badge(&subject.standing))
            span { (id) }
            @if let Some(symbol) = record.symbol { span { (symbol) } }
            @if let Some(run) = record.run { a href=(link(visit, run)) { "Its run" } }
            @if id.version() > 1 { a href=(link(visit, id.at_version(id.version() - 1))) { "Earlier version" } }
            @if latest != id { a href=(link(visit, latest)) { "Latest version" } }
        }))
        @if subject.standing != Standing::Verified {
            (ui::notice(tone(&subject.standing), format!("This record {}", subject.standing), subject.standing.hint()))
        }
        div.split {
            div.stack {
                (contents(visit, trail, subject, record)?)
                @if let Some(figures) = record.figures().filter(|figures| !figures.checked.is_empty()) {
                    (checked(visit, figures))
                }
                @if let Some(graph) = graph(visit, &lineage) { (ui::card("Lineage", graph)) }
                @if !ancestors.is_empty() {
                    (ui::card("Rests on", list(visit, "Rests on", ancestors.get(..Paging::SIZE).unwrap_or(ancestors))))
                }
                @if !users.is_empty() { (ui::card("Used by", list(visit, "Used by", &users))) }
            }
            div.stack { (ui::card("Record", ui::facts(facts.chain(file)))) }
        }
    })
}

fn users(trail: &Trail, id: Id) -> Result<Vec<Found>, Failure> {
    let mut found =
        trail.search(&Query { words: id.to_string(), limit: Paging::SIZE, ..Query::default() })?;
    let uses = |record: &Record| record.inputs.iter().any(|input| input.id == id);
    found.retain(|found| found.record.as_ref().is_some_and(uses));
    Ok(found.iter().map(|found| trail.lineage(found.id).subject).collect())
}

fn contents(
    visit: &Visit<'_>,
    trail: &Trail,
    found: &Found,
    record: &Record,
) -> Result<Markup, Failure> {
    Ok(match &record.detail {
        Detail::Source(_) => ui::card_with(
            "Snapshot",
            ui::badge(Tone::Warning, "Untrusted text"),
            ui::verbatim(&record.text().chars().take(100_000).collect::<String>()),
        ),
        Detail::Dataset(dataset) => html! {
            (ui::card("Columns", columns(dataset)))
            @if found.standing == Standing::Verified { (ui::card("Rows", rows(visit, trail, record.id, dataset)?)) }
        },
        Detail::Calc(calculation) => script(visit, record, calculation),
        Detail::Judgment(_) => {
            let steps = STEPS
                .map(|(kind, title)| cells![title, step(visit, trail, record.id.companion(kind))]);
            let is_open = [Kind::Adoption, Kind::Postmortem]
                .iter()
                .all(|&kind| !trail.find(record.id.companion(kind)).exists());
            ui::card(
                "Judgment",
                html! {
                    div.stack {
                        p { (record.summary) }
                        (ui::facts(steps))
                        @if is_open { (ui::command(visit.command(format!("decision adopt {}", record.id)))) }
                    }
                },
            )
        }
        _ if record.body.is_empty() && record.summary.is_empty() => Markup::default(),
        _ => ui::card(
            ui::words(record.id.kind()),
            html! {
                div.stack {
                    @if !record.summary.is_empty() { p { b { (record.summary) } } }
                    (ui::markdown(&record.body))
                }
            },
        ),
    })
}

fn checked(visit: &Visit<'_>, figures: &Figures) -> Markup {
    let rows = figures.checked.iter().map(|figure| {
        cells![
            &figure.text,
            html! { a href=(link(visit, figure.from)) { (words::figure_source(figure)) } },
            figure.value
        ]
    });
    let columns =
        [Column::text("As written"), Column::prose("From"), Column::figure("Value").minor()];
    ui::card("Checked figures", ui::table("Checked figures", columns, rows))
}

fn script(visit: &Visit<'_>, record: &Record, calculation: &Calculation) -> Markup {
    let rows =
        calculation.metrics.iter().map(|metric| cells![&metric.name, metric.value, &metric.unit]);
    html! {
        @if !calculation.metrics.is_empty() {
            (ui::card("Metrics", ui::table("Metrics", [Column::prose("Name"), Column::figure("Value"), Column::text("Unit")], rows)))
        }
        (ui::card("Script", html! {
            div.stack {
                (ui::verbatim(record.text()))
                (ui::command(visit.command(format!("calc rerun {}", record.id))))
            }
        }))
    }
}

fn columns(dataset: &Dataset) -> Markup {
    let rows = dataset.columns.iter().map(|column| {
        let mean = ui::or_dash(column.mean.map(|mean| format!("{mean:.4}")));
        cells![
            &column.name,
            column.kind.to_string(),
            ui::number(column.nulls),
            ui::or_dash(column.min.as_ref()),
            ui::or_dash(column.max.as_ref()),
            mean
        ]
    });
    let columns = [
        Column::text("Name"),
        Column::text("Type"),
        Column::figure("Nulls").minor(),
        Column::figure("Least"),
        Column::figure("Greatest"),
        Column::figure("Mean").minor(),
    ];
    ui::table("Columns", columns, rows)
}

fn rows(visit: &Visit<'_>, trail: &Trail, id: Id, dataset: &Dataset) -> Result<Markup, Failure> {
    if dataset.rows * dataset.columns.len() > PREVIEWED_CELLS {
        let command = visit.command(format!("dataset rows {id}"));
        return Ok(ui::empty("Too large to page here", "Read it from a terminal:", Some(command)));
    }
    let frame = match trail.rows(id) {
        Ok(frame) => frame,
        Err(why) => return Ok(ui::notice(Tone::Bad, "Its rows cannot be read", why.to_string())),
    };
    let shown = frame.columns().get(..PREVIEWED_COLUMNS).unwrap_or(frame.columns());
    let (numbers, paging) = ui::page_of(visit, 0..frame.rows())?;
    let rows = numbers.into_iter().map(|row| {
        shown
            .iter()
            .filter_map(move |column| column.values.get(row))
            .map(|value| html! { (format!("{:.200}", value.to_string())) })
    });
    let columns: Vec<_> = shown.iter().map(|column| Column::figure(&column.name)).collect();
    Ok(html! { (ui::table("Rows", columns, rows)) (paging) })
}
