//! Health: the latest report. The checks call the broker, so the viewer never makes them.

use checkrein_market::Duration;
use checkrein_ops::health::{Check, Report, Status};
use checkrein_tools::Failure;
use maud::{Markup, html};

use super::{Page, Section};
use crate::{
    Visit,
    ui::{self, Column, Icon, Tone, cells},
};

pub(super) const PAGE: Page = Page {
    path: "health",
    title: "Health",
    section: Section::System,
    icon: Icon::PULSE,
    live: false,
    render,
};

/// An older report is not to be taken for how things stand.
const FRESH: Duration = Duration::hours(1);

fn render(visit: &Visit<'_>) -> Result<Markup, Failure> {
    let Some(report) = Report::latest(&visit.home)? else {
        let next = "The ledger, the broker, prices, jobs, the disk and more are checked by:";
        return Ok(ui::card(
            "Checks",
            ui::empty("No check has been made", next, Some(visit.command("health"))),
        ));
    };
    let (age, columns) = (
        visit.now - report.at,
        [Column::text("Result"), Column::text("Check").minor(), Column::prose("Found")],
    );
    let (problems, others): (Vec<_>, Vec<_>) =
        report.checks.iter().partition(|check| check.is_problem());
    Ok(html! {
        @if age > FRESH {
            (ui::notice(Tone::Warning, format!("This report is {} old", ui::span(age)), ui::command(visit.command("health"))))
        }
        @if !problems.is_empty() {
            (ui::card_with("Needs attention", report.summary(), html! {
                (ui::table("Problems", columns, problems.into_iter().map(row)))
                p.muted.small { (report.triage) }
            }))
        }
        (ui::card_with("In order", ui::moment(report.at), ui::table("Other checks", columns, others.into_iter().map(row))))
    })
}

fn row(check: &Check) -> [Markup; 3] {
    let (tone, result) = match check.status {
        Status::Skipped => (Tone::Neutral, "Not needed"),
        Status::Ok => (Tone::Good, "OK"),
        Status::Warning => (Tone::Warning, "Warning"),
        Status::Failed => (Tone::Bad, "Failed"),
    };
    let found = html! {
        p { span.narrow { (check.name) " " } (ui::told(&check.found)) }
        @if let Some(remedy) = &check.remedy { p.muted { (ui::line(remedy)) } }
        @if let Some(comment) = &check.comment { p.muted { "The model's guess: " (comment) } }
    };
    cells![ui::status(tone, result), check.name, found]
}
