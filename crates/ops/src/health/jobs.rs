//! The checks of the schedule, of each job's last run and of what that printed.

use checkrein_market::{Duration, Time};
use checkrein_store::{Home, Realm};
use checkrein_tools::{Failure, redact, show};

use super::{Check, Status};
use crate::{
    InForce, Settings,
    jobs::{GRACE, Installed, Job, Outcome, Records, Standing, Timetable, last_tick},
};

/// A missed or skipped run is news for this long.
const NEWS: Duration = Duration::hours(24);

pub(super) fn check(home: &Home, now: Time) -> Result<Vec<Check>, Failure> {
    let InForce { settings: timetable, fault } = Timetable::load(home);
    let mut standings = Standing::of_all(home, &timetable, now)?;
    standings.retain(|standing| standing.job.enabled);
    let schedule = match fault {
        Some(why) => Check::new("schedule", Status::Failed, why).mend("Run `checkrein jobs edit`."),
        None if standings.is_empty() => {
            Check::new("schedule", Status::Skipped, "there are no jobs")
        }
        None => ticks(home, now)?,
    };
    if standings.is_empty() {
        return Ok(vec![schedule]);
    }
    // With no ticks every job is late, which says nothing more.
    let is_ticking = schedule.status != Status::Warning;
    let mut checks: Vec<_> = standings.iter().filter_map(|one| job(one, is_ticking, now)).collect();
    if checks.is_empty() {
        let found = format!("none of {} is late or has failed", standings.len());
        checks.push(Check::new("jobs", Status::Ok, found));
    }
    Ok([vec![schedule, logs(home, &standings)?], checks].concat())
}

fn ticks(home: &Home, now: Time) -> Result<Check, Failure> {
    let check = |status, found: &str| Check::new("schedule", status, found);
    let (last, installed) = (last_tick(home), Installed::read(home)?);
    let since = last.max(installed.as_ref().map(|installed| installed.at));
    let found =
        last.map_or("no tick has come".into(), |last| format!("the last tick was at {last}"));
    Ok(match installed {
        _ if home.realm() == Realm::Simulated => check(Status::Ok, &found),
        Some(installed) if !installed.program.exists() => check(
            Status::Failed,
            &format!("it runs {}, which is gone", installed.program.display()),
        )
        .mend("Run `checkrein jobs install` again."),
        _ if since.is_some_and(|since| now - since <= GRACE) => check(Status::Ok, &found),
        Some(installed) => check(Status::Failed, &found)
            .mend(format!("Check that {} is running.", installed.scheduler)),
        None => check(Status::Warning, "it is not installed, so no job runs")
            .mend("Run `checkrein jobs install`."),
    })
}

/// It fails and prints `FAIL` to report what these checks find, so to count that would never end.
fn is_this_check(job: &Job) -> bool {
    job.command.is_checkrein() && job.command.arguments == ["health"]
}

fn job(standing: &Standing<'_>, is_ticking: bool, now: Time) -> Option<Check> {
    let Standing { job, next, runs } = standing;
    let check = |status, found: String| Check::new(format!("job {}", job.name), status, found);
    let ended = runs.iter().rfind(|run| run.outcome.ran() && run.outcome != Outcome::Running);
    if let Some(run) = ended.filter(|run| run.outcome.is_failure() && !is_this_check(job)) {
        let found = format!("{} {}", job.times.local(run.at), run.outcome);
        return Some(
            check(Status::Failed, found).mend(format!("See `checkrein jobs log {}`.", job.name)),
        );
    }
    let passed_over = runs.last().filter(|run| !run.outcome.ran() && now - run.at < NEWS);
    match *next {
        None => Some(check(Status::Warning, format!("{} never comes", job.times))),
        Some(due) if is_ticking && now - due > GRACE => Some(check(
            Status::Warning,
            format!("it is late, having been due {}", job.times.local(due)),
        )),
        Some(_) => passed_over.map(|_| check(Status::Warning, standing.last_in_words())),
    }
}

/// A job can print an error and still end well.
fn logs(home: &Home, standings: &[Standing<'_>]) -> Result<Check, Failure> {
    let mut found = Vec::new();
    for Standing { job, runs, .. } in standings {
        let latest = runs.iter().rfind(|run| run.outcome.ran());
        if latest.is_none_or(|run| run.outcome.is_failure()) {
            continue;
        }
        let log = Records::of(home, &job.name).latest_log()?;
        let errors: Vec<_> = log.lines().filter(|line| is_error(line)).collect();
        found.extend(errors.last().map(|last| {
            let count = show::count(errors.len(), "error");
            format!("{} printed {count}, ending with \"{}\"", job.name, redact(last.trim(), 120))
        }));
    }
    Ok(match found.is_empty() {
        true => Check::new("logs", Status::Ok, "no job's latest run printed an error"),
        false => Check::new("logs", Status::Warning, found.join("; "))
            .mend("See `checkrein jobs log NAME`."),
    })
}

/// Only a level near the start of a line counts, so that a line about an error is not one.
fn is_error(line: &str) -> bool {
    let lower = line.trim_start().to_lowercase();
    let starts = ["error:", "error[", "fatal:", "traceback (most recent"];
    let inside = [r#""level":"error""#, r#""level": "error""#, "level=error", " panicked at "];
    let head = line.get(..line.floor_char_boundary(60)).unwrap_or_default();
    let is_level = |word: &str| matches!(word, "ERROR" | "FATAL" | "CRITICAL");
    let is_report = ["ok ", "warn ", "fail "].iter().any(|mark| lower.starts_with(mark));
    !is_report
        && (starts.iter().any(|start| lower.starts_with(start))
            || inside.iter().any(|part| lower.contains(part))
            || head.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(is_level))
}
