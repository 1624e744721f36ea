//! How the machinery did.

use checkrein_market::Time;
use checkrein_store::{Alert, Severity};
use checkrein_tools::{Context, Failure, show};

use super::{Day, Section, clock};
use crate::{
    Settings,
    alerts::redacted,
    health::Check,
    jobs::{Outcome, Records, Timetable},
};

const ALERTS_SHOWN: usize = 50;

pub(super) fn health(_: &mut Context, day: &Day<'_>) -> Result<Vec<Section>, Failure> {
    let names = day.health.problems().map(|check| &check.name).collect::<Vec<_>>();
    let names = show::optional(" See ", (!names.is_empty()).then(|| show::listed(names, "") + "."));
    let row = |Check { name, status, found, remedy, .. }: &Check| {
        [status.to_string(), name.clone(), found.clone(), remedy.clone().unwrap_or_default()]
    };
    let section = Section::new("Health", day.health.summary() + &names);
    Ok(vec![
        section.table(&["Result", "Check", "Found", "What to do"], day.health.problems().map(row)),
    ])
}

pub(super) fn jobs(context: &mut Context, day: &Day<'_>) -> Result<Vec<Section>, Failure> {
    let home = context.home()?;
    let timetable = Timetable::load(&home).settings;
    let (mut rows, mut totals) = (Vec::new(), [0; 3]);
    for job in &timetable.jobs {
        let runs = Records::of(&home, &job.name).runs_since(day.period.start)?;
        let (mut succeeded, mut failed, mut missed) = (0, 0, 0);
        for run in runs.iter().filter(|run| day.period.contains(&run.due.unwrap_or(run.at))) {
            match run.outcome {
                Outcome::Running => {}
                Outcome::Succeeded => succeeded += 1,
                Outcome::Failed { .. } | Outcome::Interrupted => failed += 1,
                Outcome::Overlapped => missed += 1,
                Outcome::Missed { count } => missed += count,
            }
        }
        let counts = [succeeded, failed, missed];
        totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        if counts != [0; 3] {
            let [succeeded, failed, missed] = counts.map(|count| count.to_string());
            rows.push([job.name.to_string(), succeeded, failed, missed]);
        }
    }
    let [succeeded, failed, missed] = totals;
    let section =
        Section::new("Jobs", format!("{succeeded} succeeded, {failed} failed, {missed} missed"));
    let section = section.table(&["Job", "Succeeded", "Failed", "Missed"], rows);
    Ok((!timetable.jobs.is_empty()).then_some(section).into_iter().collect())
}

pub(super) fn alerts(context: &mut Context, day: &Day<'_>) -> Result<Vec<Section>, Failure> {
    let timed = |alert: &Alert| Some((alert.at.parse::<Time>().ok()?, redacted(alert)));
    let mut alerts: Vec<_> = context.home()?.recent_alerts()?.iter().filter_map(timed).collect();
    alerts.retain(|(at, alert)| day.period.contains(at) && alert.severity > Severity::Info);
    let urgent = alerts.iter().filter(|(_, alert)| alert.severity == Severity::Urgent).count();
    let headline = format!("{urgent} urgent, {}", show::count(alerts.len() - urgent, "warning"));
    let rows = alerts
        .into_iter()
        .rev()
        .take(ALERTS_SHOWN)
        .map(|(at, alert)| [clock(at), alert.severity.to_string(), alert.account, alert.text]);
    Ok(vec![Section::new("Alerts", headline).table(&["Time", "Severity", "About", "Alert"], rows)])
}
