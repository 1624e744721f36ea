//! The owner's jobs: when they are due, running them, and what became of each run.

mod install;
mod records;
mod run;
mod schedule;
pub(crate) mod tick;
mod timetable;
mod when;

use std::path::PathBuf;

use checkrein_kernel::Preset;
use checkrein_market::Time;
use checkrein_store::{FileError, Home};
use serde::Serialize;

pub use self::{
    install::{Entry, Installed, Scheduler},
    records::{Outcome, Records, Run},
    run::Launch,
    schedule::{Due, Schedule},
    tick::last_tick,
    timetable::{GRACE, Job, Timetable},
    when::{Only, Times, When},
};
use crate::Settings;

fn folder(home: &Home) -> PathBuf {
    home.path().join(Timetable::NAME)
}

/// The `jobs.toml` that a new home is given.
pub fn trading_day(preset: Preset) -> String {
    let own = match preset {
        Preset::Learn | Preset::Topstep => include_str!("../../data/jobs-intraday.toml"),
        Preset::Swing => include_str!("../../data/jobs-swing.toml"),
    };
    [include_str!("../../data/jobs.toml"), own].concat()
}

/// How one job stands.
#[derive(Debug, Clone, Serialize)]
pub struct Standing<'a> {
    #[serde(skip)]
    pub job: &'a Job,
    /// A time that has passed has not been seen by a tick.
    pub next: Option<Time>,
    /// The last few, oldest first.
    pub runs: Vec<Run>,
}

impl<'a> Standing<'a> {
    pub fn of_all(
        home: &Home,
        timetable: &'a Timetable,
        now: Time,
    ) -> Result<Vec<Self>, FileError> {
        let schedule = Schedule::read(home)?;
        let of = |job: &'a Job| {
            let runs = Records::of(home, &job.name).latest_runs()?;
            Ok(Self { job, next: schedule.next(job, now), runs })
        };
        timetable.jobs.iter().map(of).collect()
    }

    /// When it is next due, on its own wall clock.
    pub fn next_in_words(&self) -> String {
        match self.next {
            Some(next) => self.job.times.local(next),
            None if self.job.enabled => "never".into(),
            None => "off".into(),
        }
    }

    /// What last became of it.
    pub fn last_in_words(&self) -> String {
        let words = |run: &Run| format!("{} {}", self.job.times.local(run.at), run.outcome);
        self.runs.last().map_or("not yet run".into(), words)
    }
}
