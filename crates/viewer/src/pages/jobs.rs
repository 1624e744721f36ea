//! Jobs: the schedule, and each job's runs and output.

use checkrein_market::Time;
use checkrein_ops::{
    InForce, Settings,
    jobs::{GRACE, Installed, Job, Outcome, Records, Run, Standing, Timetable, last_tick},
};
use checkrein_store::Realm;
use checkrein_tools::{Failure, redact};
use maud::{Markup, html};

use super::{Page, Section};
use crate::{
    Visit,
    ui::{self, Column, Icon, Tone, cells},
};

pub(super) const PAGE: Page = Page {
    path: "jobs",
    title: "Jobs",
    section: Section::System,
    icon: Icon::CLOCK,
    live: false,
    render,
};

const LINES_SHOWN: usize = 100;
const LONGEST_COMMAND: usize = 500;

fn render(visit: &Visit<'_>) -> Result<Markup, Failure> {
    let InForce { settings: timetable, fault } = Timetable::load(&visit.home);
    if let Some(name) = visit.asked("job") {
        return one(visit, name, &timetable);
    }
    let mut standings = Standing::of_all(&visit.home, &timetable, visit.now)?;
    standings.sort_by_key(|standing| standing.next.unwrap_or(Time::MAX));
    let row = |Standing { job, next, runs }: &Standing<'_>| {
        let link = html! { a href=(visit.link("jobs").with("job", &job.name)) { (job.name) } };
        let next = match next {
            Some(next) if visit.now - *next > GRACE => {
                html! { (ui::moment(*next)) " " (ui::badge(Tone::Warning, "Late")) }
            }
            Some(next) => ui::moment(*next),
            None => ui::badge(Tone::Neutral, if job.enabled { "Never" } else { "Off" }),
        };
        let (result, at) =
            runs.last().map(|run| (badge(job, run, visit.now), ui::moment(run.at))).unzip();
        cells![link, job.times, next, result.unwrap_or_default(), at.unwrap_or_default()]
    };
    let columns = [
        Column::text("Job"),
        Column::prose("When").minor(),
        Column::text("Next"),
        Column::text("Last result"),
        Column::text("Last run").minor(),
    ];
    Ok(html! {
        @if let Some(why) = fault {
            (ui::notice(Tone::Bad, "jobs.toml has a mistake, so its last good version is in force", ui::verbatim(&why.0)))
        }
        @if standings.is_empty() {
            (ui::card("Schedule", ui::empty("No jobs", "Start from a usual trading day:", Some(visit.command("jobs edit")))))
        } @else {
            (heartbeat(visit)?)
            (ui::card_with("Schedule", "Times are New York's", ui::table("Jobs", columns, standings.iter().map(row))))
        }
    })
}

/// Says so if nothing is running the jobs.
fn heartbeat(visit: &Visit<'_>) -> Result<Markup, Failure> {
    let (installed, last) = (Installed::read(&visit.home)?, last_tick(&visit.home));
    let (tone, title, command) = match installed {
        _ if visit.home.realm() == Realm::Simulated => {
            (Tone::Info, "These jobs follow the simulated clock", "tick --to TIME")
        }
        _ if last.is_some_and(|last| visit.now - last <= GRACE) => return Ok(html! {}),
        Some(_) => (Tone::Bad, "No tick has come in the last five minutes", "health"),
        None => (Tone::Warning, "The schedule is not installed, so no job runs", "jobs install"),
    };
    Ok(ui::notice(tone, title, ui::command(visit.command(command))))
}

fn one(visit: &Visit<'_>, name: &str, timetable: &Timetable) -> Result<Markup, Failure> {
    let job = timetable.find(name)?;
    let records = Records::of(&visit.home, &job.name);
    let (runs, paging) = ui::page_of(visit, records.runs()?.into_iter().rev())?;
    let row = |run: &Run| {
        let why = match &run.outcome {
            Outcome::Running | Outcome::Succeeded => String::new(),
            Outcome::Failed { why } => ui::sentence(why),
            other => ui::sentence(&other.to_string()),
        };
        cells![ui::moment(run.at), badge(job, run, visit.now), why, ui::or_dash(run.took)]
    };
    let columns = [
        Column::text("Time"),
        Column::text("Result"),
        Column::prose("Why"),
        Column::figure("Took").minor(),
    ];
    let about =
        html! { (job.times) " " code { (redact(&job.command.to_string(), LONGEST_COMMAND)) } };
    Ok(html! {
        (ui::heading(ui::back(&visit.link("jobs"), "Jobs"), name, about))
        @if paging.is_empty() {
            (ui::card("Runs", ui::empty("It has not yet run", "Try it now:", Some(visit.command(format!("jobs run {}", job.name))))))
        } @else {
            (ui::card("Runs", html! { (ui::table("Runs", columns, runs.iter().map(row))) (paging) }))
            (ui::card("The end of its output", ui::verbatim(&records.last_lines(LINES_SHOWN)?.join("\n"))))
        }
    })
}

fn badge(job: &Job, run: &Run, now: Time) -> Markup {
    let (tone, text) = match run.outcome {
        // The viewer takes no lock, so it knows a dead run only by its age.
        Outcome::Running if now - run.at > job.timeout + GRACE => (Tone::Bad, "Interrupted"),
        Outcome::Running => (Tone::Info, "Started"),
        Outcome::Succeeded => (Tone::Good, "Succeeded"),
        Outcome::Failed { .. } => (Tone::Bad, "Failed"),
        Outcome::Interrupted => (Tone::Bad, "Interrupted"),
        Outcome::Overlapped => (Tone::Warning, "Skipped"),
        Outcome::Missed { .. } => (Tone::Warning, "Missed"),
    };
    ui::badge(tone, text)
}
