//! Which of each job's times have been taken.
//!
//! 1. A time is taken once. That is on the disk before its job starts, so a crash loses a run
//!    rather than repeats it.
//! 2. A job's place only moves forward, whatever the clock or `jobs.toml` does.
//! 3. However many times went by unseen, at most the latest is run.

use std::{collections::BTreeMap, path::PathBuf};

use checkrein_market::{Duration, Time};
use checkrein_store::{Durability, FileError, Home};
use serde::{Deserialize, Serialize};

use super::{Job, Timetable, folder, when::start_of_minute};
use crate::Name;

const FORMAT: u32 = 1;
/// Missed times are counted no further back than this, which bounds the work after a wild clock.
const COUNTED: Duration = Duration::hours(24 * 35);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    format: u32,
    /// Those of removed jobs stay, so that putting one back repeats nothing.
    jobs: BTreeMap<Name, Place>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Place {
    /// What `next` was found from. `None` while the job is off or gone.
    times: Option<String>,
    /// No time up to this is taken again.
    through: Time,
    next: Option<Time>,
}

/// The times of one job that a tick has taken.
#[derive(Debug, Clone, Copy)]
pub struct Due<'a> {
    pub job: &'a Job,
    /// The one to run, if it is not too late.
    pub run: Option<Time>,
    /// How many will never be run, and the last of those.
    pub missed: Option<(u32, Time)>,
}

impl Default for Schedule {
    fn default() -> Self {
        Self { format: FORMAT, jobs: BTreeMap::new() }
    }
}

impl Schedule {
    pub(crate) fn path(home: &Home) -> PathBuf {
        folder(home).join("schedule.json")
    }

    pub fn read(home: &Home) -> Result<Self, FileError> {
        Ok(home.disk().read_json(&Self::path(home))?.unwrap_or_default())
    }

    pub(crate) fn write(&self, home: &Home) -> Result<(), FileError> {
        home.disk().write_json(&Self::path(home), self, Durability::Synced)
    }

    /// Takes every time that has come by `now`.
    pub fn take<'a>(&mut self, timetable: &'a Timetable, now: Time) -> Vec<Due<'a>> {
        for (name, place) in &mut self.jobs {
            if timetable.get(name.as_str()).is_none_or(|job| !job.enabled) {
                (place.times, place.next) = (None, None);
            }
        }
        let take = |job: &'a Job| {
            if let Some(fresh) = self.fresh_place(job, now) {
                self.jobs.insert(job.name.clone(), fresh);
            }
            self.jobs.get_mut(&job.name)?.take(job, now)
        };
        timetable.jobs.iter().filter(|job| job.enabled).filter_map(take).collect()
    }

    /// When `job` is next due. A time before `now` has not been seen by a tick.
    pub fn next(&self, job: &Job, now: Time) -> Option<Time> {
        self.fresh_place(job, now)
            .as_ref()
            .or(self.jobs.get(&job.name))?
            .next
            .filter(|_| job.enabled)
    }

    /// The latest time that any job has been taken through.
    pub(crate) fn latest(&self) -> Option<Time> {
        self.jobs.values().map(|place| place.through).max()
    }

    /// A job that is new or changed starts with the present minute, and has missed nothing.
    fn fresh_place(&self, job: &Job, now: Time) -> Option<Place> {
        let known = self.jobs.get(&job.name);
        if known.is_some_and(|place| place.times.as_ref() == Some(&job.signature)) {
            return None;
        }
        let start = start_of_minute(now) - Duration::from_millis(1);
        let through = known.map_or(start, |place| place.through.max(start));
        Some(Place {
            times: Some(job.signature.clone()),
            through,
            next: job.times.next_after(through),
        })
    }
}

impl Place {
    fn take<'a>(&mut self, job: &'a Job, now: Time) -> Option<Due<'a>> {
        let (mut latest, mut missed) = (None, None);
        let miss = |missed: Option<(u32, Time)>, time| {
            Some((missed.map_or(1, |(count, _)| count + 1), time))
        };
        while let Some(time) = self.next.filter(|&time| time <= now) {
            if let Some(passed) = latest.replace(time) {
                missed = miss(missed, passed);
            }
            (self.through, self.next) = (time, job.times.next_after(time.max(now - COUNTED)));
        }
        Some(match latest? {
            time if now - time <= job.catch_up => Due { job, run: Some(time), missed },
            time => Due { job, run: None, missed: miss(missed, time) },
        })
    }
}
