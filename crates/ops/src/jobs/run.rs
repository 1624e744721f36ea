//! Runs one job.
//!
//! 1. It never overlaps itself: its lock is held for as long as any of its processes lives.
//! 2. Its output reaches its log line by line with its secrets masked, and its end is recorded.

use std::time::{Duration as Wait, Instant};

use checkrein_market::{Duration, Time};
use checkrein_store::{Bounds, Child, Ending, Home, Surroundings};
use checkrein_tools::{Failure, fail, redact, show};

use super::{Job, Outcome, Records, Run, records::HEADING};
use crate::{alerts::raise, surroundings};

/// Whoever asks whether a job is running holds its lock for a moment.
const LOCK_PATIENCE: Wait = Wait::from_millis(500);
const LONGEST_LINE: usize = 64 << 10;
const LONGEST_REASON: usize = 200;
/// A shorter value is a switch, such as `USE_AUTH = "true"`.
const SHORTEST_SECRET: usize = 6;
/// A job that goes on failing is not alerted on again unless it waits this long between tries.
const SAME_TROUBLE: Duration = Duration::hours(6);

/// Where and when jobs are run.
#[derive(Debug, Clone, Copy)]
pub struct Launch<'a> {
    pub home: &'a Home,
    /// By the home's clock.
    pub now: Time,
}

impl Launch<'_> {
    /// Runs `job` to its end. `echo` is given each line of its output.
    pub fn run(self, job: &Job, due: Option<Time>, mut echo: impl FnMut(&str)) -> Run {
        let records = Records::of(self.home, &job.name);
        let earlier = records.latest_runs().unwrap_or_default();
        let lock = records.lock(LOCK_PATIENCE);
        let mut run = Run::new(due, self.now, Outcome::Running);
        run.outcome = match &lock {
            Ok(None) => Outcome::Overlapped,
            Err(why) => Outcome::Failed { why: why.to_string() },
            Ok(Some(_)) => {
                records.record(&run);
                records.print(format!("{HEADING}{}", self.now).into());
                let started = Instant::now();
                let ended = self.execute(job, |line| {
                    echo(line);
                    records.print(line.into());
                });
                run.took = Some(started.elapsed().into());
                ended.map_or_else(|Failure(why)| Outcome::Failed { why }, |()| Outcome::Succeeded)
            }
        };
        records.record(&run);
        let last = earlier.iter().rfind(|run| run.outcome.ran());
        // No alert told of a run that was interrupted, or made by hand.
        let is_known = last.is_some_and(|last| {
            matches!(last, Run { due: Some(_), outcome: Outcome::Failed { .. }, .. })
                && self.now - last.at < SAME_TROUBLE
        });
        if run.outcome.is_failure() && due.is_some() && !is_known {
            let Job { name, .. } = job;
            let text = format!("job {name} {}\nSee `checkrein jobs log {name}`.", run.outcome);
            raise(self.home, self.now, job.on_failure, "jobs", "job_failed", text);
        }
        run
    }

    fn execute(self, job: &Job, mut print: impl FnMut(&str)) -> Result<(), Failure> {
        let bounds =
            Bounds { ends_on_flood: false, ..Bounds::new(job.timeout.into(), LONGEST_LINE) };
        let mut child = (job.command.command(&job.surroundings(self.home)))
            .and_then(|mut command| Child::start(&mut command, bounds))
            .map_err(Failure::about("it could not be started"))?;
        child.close_input();
        let (mask, mut last_words) = (job.mask(), String::new());
        while let Some(line) = child.line().map(|line| mask(&line)) {
            print(&line);
            if !line.trim().is_empty() {
                last_words = line;
            }
        }
        let finished = child.finish();
        if !finished.stdout.is_empty() {
            print(&mask(&finished.stdout));
        }
        let said = show::inert(&redact(last_words.trim(), LONGEST_REASON));
        match finished.ending {
            ending if ending.is_success() => Ok(()),
            Ending::TimedOut => fail!("it was stopped at its timeout of {}", job.timeout),
            ending if said.is_empty() => fail!("it {ending}"),
            ending => fail!("it {ending} ({said})"),
        }
    }
}

impl Job {
    /// Masks what looks like a secret, and also those in its `env`, which may be printed unnamed.
    fn mask(&self) -> impl Fn(&[u8]) -> String {
        let is_secret = |(name, value): &(&String, &String)| {
            let pair = format!("{name}={value}");
            value.len() >= SHORTEST_SECRET && redact(&pair, usize::MAX) != pair
        };
        let secrets: Vec<_> = self.env.iter().filter(is_secret).map(|(_, value)| value).collect();
        move |line| {
            let line = String::from_utf8_lossy(line).into_owned();
            let hide = |line: String, secret: &&String| line.replace(secret.as_str(), "[redacted]");
            redact(&secrets.iter().fold(line, hide), usize::MAX)
        }
    }

    pub fn surroundings<'a>(&'a self, home: &'a Home) -> Surroundings<'a> {
        let mut usual = surroundings(home);
        usual.variables.extend(self.env.clone());
        Surroundings {
            folder: self.dir.as_deref().unwrap_or(usual.folder),
            joins_outputs: true,
            ..usual
        }
    }
}
