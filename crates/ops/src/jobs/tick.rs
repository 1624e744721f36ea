//! The heartbeat's work on the jobs: taking what is due, and running it.

use std::{
    path::PathBuf,
    sync::mpsc,
    thread,
    time::{Duration as Wait, Instant},
};

use checkrein_market::{Duration, Time};
use checkrein_store::{Home, Realm};
use checkrein_tools::{Failure, fail};

use super::{Due, GRACE, Job, Launch, Outcome, Records, Run, Schedule, Timetable, folder};

const LOCK_PATIENCE: Wait = Wait::from_secs(30);

fn beat_path(home: &Home) -> PathBuf {
    folder(home).join("tick.beat")
}

/// Notes that a tick has come.
pub(crate) fn beat(home: &Home, now: Time) {
    // Without it `health` says that the ticks have stopped, which is all that a failure should do.
    let _ =
        home.disk().overwrite(&beat_path(home), format!("{:<32}\n", now.to_string()).as_bytes());
}

/// When the last tick came, by the home's clock.
pub fn last_tick(home: &Home) -> Option<Time> {
    String::from_utf8(home.disk().read_at(&beat_path(home), 0, 64).ok()?).ok()?.parse().ok()
}

/// Whether [`take`] would change anything, or fail. It takes no lock and writes nothing.
pub(crate) fn has_work(home: &Home, timetable: &Timetable, now: Time) -> bool {
    Schedule::read(home).map_or(true, |stored| {
        let mut schedule = stored.clone();
        schedule.take(timetable, now);
        schedule != stored || check_clock(&stored, now).is_err()
    })
}

/// While jobs wait for the clock, no scheduled health check can say so.
fn check_clock(schedule: &Schedule, now: Time) -> Result<(), Failure> {
    match schedule.latest().filter(|&latest| latest - now > GRACE) {
        Some(latest) => fail!(
            "the clock has gone back from {latest}, and jobs wait until then. If it is right now, \
             delete jobs/schedule.json in the home"
        ),
        None => Ok(()),
    }
}

/// Takes the times that have come, for this process alone to run.
pub(crate) fn take<'a>(
    home: &Home,
    timetable: &'a Timetable,
    now: Time,
) -> Result<Vec<Due<'a>>, Failure> {
    let path = folder(home).join("schedule.lock");
    let lock = home.disk().hold(&path, LOCK_PATIENCE)?;
    let Some(_lock) = lock else { fail!("another tick has held {} too long", path.display()) };
    let stored = Schedule::read(home).map_err(|why| {
        Failure(format!("{why}. If it is damaged, delete it; each job then starts afresh"))
    })?;
    check_clock(&stored, now)?;
    let mut schedule = stored.clone();
    let due = schedule.take(timetable, now);
    if schedule != stored {
        schedule.write(home)?;
    }
    Ok(due)
}

impl Launch<'_> {
    /// Runs all that is `due`, and waits for it.
    ///
    /// Jobs that are on time run side by side. Late ones run in the order of their times, since a
    /// screen made up in the morning still needs the download that was due before it. So do all
    /// in a simulated home, where the result must not depend on a race.
    pub(crate) fn run_all<'a>(self, due: &[Due<'a>]) -> Vec<(&'a Job, Run)> {
        let mut results = Vec::new();
        for Due { job, missed, .. } in due {
            if let Some((count, last)) = *missed {
                let run = Run::new(Some(last), self.now, Outcome::Missed { count });
                Records::of(self.home, &job.name).record(&run);
                results.push((*job, run));
            }
        }
        let mut runs: Vec<_> = due.iter().filter_map(|due| Some((due.run?, due.job))).collect();
        runs.sort_by_key(|&(time, _)| time);
        if self.home.realm() == Realm::Simulated {
            results
                .extend(runs.into_iter().map(|(at, job)| (job, self.run(job, Some(at), |_| {}))));
        } else {
            results.extend(self.run_in_real_time(runs));
        }
        results
    }

    fn run_in_real_time<'a>(self, runs: Vec<(Time, &'a Job)>) -> Vec<(&'a Job, Run)> {
        let (late, on_time): (Vec<_>, _) =
            runs.into_iter().partition(|&(time, _)| self.now - time > GRACE);
        let (results, ended) = mpsc::channel();
        let began = Instant::now();
        thread::scope(|scope| {
            let start = |(time, job): (Time, &'a Job)| {
                let (results, (running, over)) = (results.clone(), mpsc::channel::<()>());
                let waited = Duration::seconds(began.elapsed().as_secs().cast_signed());
                let launch = Self { now: self.now + waited, ..self };
                scope.spawn(move || {
                    let _running = running;
                    results.send((job, launch.run(job, Some(time), |_| {}))).is_ok()
                });
                over
            };
            on_time.into_iter().map(start).for_each(drop);
            for run in late {
                // One that lasts all day must not hold up the rest.
                let _ = start(run).recv_timeout(GRACE.into());
            }
        });
        ended.try_iter().collect()
    }
}
