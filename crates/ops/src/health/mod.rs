//! Fixed checks of all that must work with nobody present.
//!
//! A check that cannot be made has failed. No result comes from a model.

mod accounts;
mod hooks;
mod jobs;
mod machine;
mod triage;

use std::{cmp::Reverse, collections::BTreeSet, fmt, path::PathBuf};

use checkrein_hosts::Desk;
use checkrein_market::{Duration, Time};
use checkrein_store::{Durability, FileError, Home, Severity};
use checkrein_tools::{Context, Failure, redact, show};
use serde::{Deserialize, Serialize};

use crate::alerts::raise;

const FORMAT: u32 = 1;
const LONGEST_FINDING: usize = 600;
/// Problems that last are alerted on again after this long.
const REMINDER: Duration = Duration::hours(24);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// There is nothing of the kind in this home.
    Skipped,
    Ok,
    Warning,
    Failed,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Skipped => "-",
            Self::Ok => "ok",
            Self::Warning => "WARN",
            Self::Failed => "FAIL",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    /// No two in a report are the same.
    pub name: String,
    pub status: Status,
    pub found: String,
    pub remedy: Option<String>,
    /// A model's guess at the cause.
    pub comment: Option<String>,
}

impl Check {
    fn new(name: impl Into<String>, status: Status, found: impl fmt::Display) -> Self {
        let found = show::inert(&redact(&found.to_string(), LONGEST_FINDING));
        Self { name: name.into(), status, found, remedy: None, comment: None }
    }

    fn mend(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    fn or_failed(name: &str, checks: Result<Vec<Self>, Failure>) -> Vec<Self> {
        let unmade = |why| Self::new(name, Status::Failed, format!("it cannot be checked: {why}"));
        checks.unwrap_or_else(|why| vec![unmade(why)])
    }

    pub fn is_problem(&self) -> bool {
        self.status >= Status::Warning
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    format: u32,
    /// By the home's clock.
    pub at: Time,
    /// Problems come first, the most pressing at the top.
    pub checks: Vec<Check>,
    /// Who put the problems in that order.
    pub triage: String,
    /// When a model did, if one has.
    advised: Option<Time>,
    /// When the owner was told of these problems, if they have stood unchanged since.
    alerted: Option<Time>,
}

impl Report {
    /// Makes every check. `desk` is the one whose hooks guard this home, if it is known.
    pub fn examine(
        context: &mut Context,
        desk: Option<Result<Desk, Failure>>,
    ) -> Result<Self, Failure> {
        let (home, now) = (context.home()?, context.now()?);
        let mut checks = [
            Check::or_failed("mandate", accounts::check(context, now)),
            Check::or_failed("jobs", jobs::check(&home, now)),
            Check::or_failed("disk", machine::disk(&home)),
            machine::alerts(&home),
            machine::runners(&home),
            Check::or_failed("hooks", hooks::check(&home, desk)),
        ]
        .concat();
        checks.sort_by_key(|check| Reverse(check.status));
        let triage = "Ranked by severity.".into();
        let report = Self { format: FORMAT, at: now, checks, triage, advised: None, alerted: None };
        Ok(Self { alerted: report.latest_if_alike(&home).and_then(|last| last.alerted), ..report })
    }

    /// The last report that was saved, if it had just these problems.
    fn latest_if_alike(&self, home: &Home) -> Option<Self> {
        let problems = |report: &Self| -> BTreeSet<_> {
            report.problems().map(|one| (one.name.clone(), one.status)).collect()
        };
        Self::latest(home).ok().flatten().filter(|last| problems(last) == problems(self))
    }

    pub fn problems(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(|check| check.is_problem())
    }

    pub fn count(&self, status: Status) -> usize {
        self.checks.iter().filter(|check| check.status == status).count()
    }

    /// The result in one line.
    pub fn summary(&self) -> String {
        let made = self.checks.len() - self.count(Status::Skipped);
        match (self.count(Status::Failed), self.count(Status::Warning)) {
            (0, 0) => format!("All {made} checks are in order."),
            (failed, warned) => {
                format!(
                    "{failed} of {made} checks failed, with {}.",
                    show::count(warned, "warning")
                )
            }
        }
    }

    /// Tells the owner of its problems, unless those have not changed since they heard of them in
    /// the last day. That is known only if the report is saved afterwards.
    pub fn alert(&mut self, home: &Home) {
        if self.alerted.is_some_and(|at| (at..at + REMINDER).contains(&self.at)) {
            return;
        }
        let Some(worst) = self.problems().map(|check| check.status).max() else { return };
        let mut names: Vec<_> = self.problems().map(|check| check.name.as_str()).collect();
        names.sort_unstable();
        let lines = self.problems().map(|Check { name, status, found, remedy, .. }| {
            format!("{status} {name}: {found}{}", show::optional(". ", remedy.as_ref()))
        });
        let verb = if worst == Status::Failed { "failed" } else { "warns" };
        let (names, lines) = (show::listed(names, ""), show::lines(lines, ""));
        let text = format!("the health check {verb} on {names}\n{lines}\n{}", self.triage);
        // Any other danger to money is raised by the watcher itself.
        let is_unwatched = self.problems().any(|check| check.name == accounts::WATCHER);
        let severity = if is_unwatched { Severity::Urgent } else { Severity::Warning };
        raise(home, self.at, severity, "health", "unhealthy", text);
        self.alerted = Some(self.at);
    }

    fn path(home: &Home) -> PathBuf {
        home.path().join("health.json")
    }

    pub fn latest(home: &Home) -> Result<Option<Self>, FileError> {
        home.disk().read_json(&Self::path(home))
    }

    pub fn save(&self, home: &Home) -> Result<(), FileError> {
        home.disk().write_json(&Self::path(home), self, Durability::Cache)
    }
}
