//! One tick: jobs, alerts and the ping. None of the three waits for another, or fails with it.

use std::{thread, time::Duration as Wait};

use checkrein_market::Time;
use checkrein_store::{Home, Severity};
use checkrein_tools::Failure;

use crate::{
    InForce, Settings,
    alerts::{Channels, remind},
    jobs::{Job, Launch, Run, Timetable, tick},
};

#[derive(Debug)]
pub struct Tick<'a> {
    home: &'a Home,
    now: Time,
    timetable: InForce<Timetable>,
    channels: InForce<Channels>,
}

/// What a tick did.
#[derive(Debug)]
pub struct Ticked<'a> {
    pub runs: Vec<(&'a Job, Run)>,
    /// What kept it from its own work. A job's failure is in its run.
    pub faults: Vec<Failure>,
}

impl<'a> Tick<'a> {
    /// Notes the heartbeat, and reads the settings.
    pub fn begin(home: &'a Home, now: Time) -> Self {
        tick::beat(home, now);
        let (timetable, channels) = (Timetable::load_and_keep(home), Channels::load_and_keep(home));
        Self { home, now, timetable, channels }
    }

    pub fn timetable(&self) -> &Timetable {
        &self.timetable.settings
    }

    /// Most ticks have none, and end here having started no thread and taken no lock.
    pub fn has_work(&self) -> bool {
        self.broken_settings().next().is_some()
            || tick::has_work(self.home, self.timetable(), self.now)
            || self.channels.settings.have_work(self.home, self.now)
    }

    /// Does the work, and waits for the jobs that it starts.
    pub fn run(&self) -> Ticked<'_> {
        let (home, now, channels) = (self.home, self.now, &self.channels.settings);
        let mut faults: Vec<_> = self.broken_settings().collect();
        let due = tick::take(home, self.timetable(), now);
        faults.extend(due.as_ref().err().map(|why| Failure(format!("no job was started: {why}"))));
        faults.iter().for_each(|why| {
            remind(home, now, Severity::Warning, "jobs", "tick_fault", why.to_string())
        });
        let deliver = || drop(channels.deliver(home, now, Wait::ZERO));
        let runs = thread::scope(|scope| {
            scope.spawn(deliver);
            // A tick that can start no job keeps silent, so that the outside service speaks up.
            if let Some(ping) = channels.ping.as_ref().filter(|_| due.is_ok()) {
                scope.spawn(|| ping.send_if_due(home, now));
            }
            Launch { home, now }.run_all(&due.unwrap_or_default())
        });
        if !runs.is_empty() {
            deliver();
        }
        Ticked { runs, faults }
    }

    fn broken_settings(&self) -> impl Iterator<Item = Failure> {
        let faults = [&self.timetable.fault, &self.channels.fault].into_iter().flatten();
        faults
            .map(|why| Failure(format!("{why}\nIts last good version, if any, is used meanwhile.")))
    }
}
