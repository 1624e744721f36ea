//! What each job printed, and how each of its runs ended.

use std::{
    fmt, fs, io,
    path::{Path, PathBuf},
    time::Duration as Wait,
};

use checkrein_market::{Duration, Time};
use checkrein_store::{FileError, Home, Lock};
use checkrein_tools::{redact, show};
use serde::{Deserialize, Serialize};

use super::folder;
use crate::Name;

const FORMAT: u32 = 1;
const ROTATED_AT: u64 = 1 << 20;
const LONGEST_LINE: usize = 2000;
const OLDER_FILES: usize = 3;
/// How much of a file's end is read back.
const RECENT_BYTES: u64 = 256 << 10;
/// What is tried first. It holds some twenty runs.
const LATEST_BYTES: u64 = 4 << 10;
/// Starts the line that comes before each run's output.
pub(super) const HEADING: &str = "=== run at ";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    v: u32,
    /// `None` for a run by hand.
    pub due: Option<Time>,
    /// When it started or was passed over, by the home's clock.
    pub at: Time,
    pub took: Option<Duration>,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Outcome {
    Running,
    Succeeded,
    Failed {
        why: String,
    },
    /// Its end was never recorded, as after a power cut.
    Interrupted,
    /// The run before it was still going.
    Overlapped,
    /// This many times went by with no tick, the last of them `due`.
    Missed {
        count: u32,
    },
}

impl Run {
    pub(super) fn new(due: Option<Time>, at: Time, outcome: Outcome) -> Self {
        Self { v: FORMAT, due, at, took: None, outcome }
    }
}

impl Outcome {
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Failed { .. } | Self::Interrupted)
    }

    /// Whether the job was started.
    pub fn ran(&self) -> bool {
        !matches!(self, Self::Overlapped | Self::Missed { .. })
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Running => f.write_str("running"),
            Self::Succeeded => f.write_str("succeeded"),
            Self::Failed { why } => write!(f, "failed: {why}"),
            Self::Interrupted => f.write_str("interrupted before its end"),
            Self::Overlapped => f.write_str("skipped, as it was still running"),
            Self::Missed { count } => write!(f, "missed {}", show::count(*count as usize, "run")),
        }
    }
}

/// One job's folder.
#[derive(Debug)]
pub struct Records<'a> {
    home: &'a Home,
    folder: PathBuf,
}

impl<'a> Records<'a> {
    pub fn of(home: &'a Home, job: &Name) -> Self {
        Self { home, folder: folder(home).join(job.as_str()) }
    }

    /// Its recent runs, oldest first.
    pub fn runs(&self) -> Result<Vec<Run>, FileError> {
        self.runs_within(RECENT_BYTES)
    }

    /// The last few of [`runs`](Self::runs), back to two that ran and have ended. The start of the
    /// first may be cut off, which would put it out of order.
    pub(super) fn latest_runs(&self) -> Result<Vec<Run>, FileError> {
        let has_ended = |run: &&Run| run.outcome.ran() && run.outcome != Outcome::Running;
        let few = self.runs_within(LATEST_BYTES)?;
        if few.iter().filter(has_ended).count() > 1 { Ok(few) } else { self.runs() }
    }

    /// Enough of [`runs`](Self::runs) to hold those from `time` on.
    pub(crate) fn runs_since(&self, time: Time) -> Result<Vec<Run>, FileError> {
        let few = self.runs_within(LATEST_BYTES)?;
        // One alone could be the end of a long run, with later ones recorded before that end.
        let earlier = few.iter().filter(|run| run.at < time).count();
        if earlier > 1 { Ok(few) } else { self.runs() }
    }

    fn runs_within(&self, bytes: u64) -> Result<Vec<Run>, FileError> {
        let runs = self.read_runs(bytes, Outcome::Running)?;
        if !runs.iter().any(|run| run.outcome == Outcome::Running) {
            return Ok(runs);
        }
        // It may have ended since, so it is read again while none can start.
        let lock = self.lock(Wait::ZERO).ok().flatten();
        lock.map_or(Ok(runs), |_lock| self.read_runs(bytes, Outcome::Interrupted))
    }

    /// The end of its output, over any number of runs, as it may be shown.
    pub fn last_lines(&self, count: usize) -> Result<Vec<String>, FileError> {
        let log = self.log(RECENT_BYTES)?;
        let lines = log.lines().skip(log.lines().count().saturating_sub(count));
        Ok(lines.map(|line| show::inert(&redact(line, LONGEST_LINE))).collect())
    }

    fn log(&self, most: u64) -> Result<String, FileError> {
        Ok(String::from_utf8_lossy(&self.tail(&self.log_path(), most)?).into_owned())
    }

    /// The end of the output of its latest run.
    pub(crate) fn latest_log(&self) -> Result<String, FileError> {
        let mut log = self.log(LATEST_BYTES)?;
        if !log.lines().skip(1).any(|line| line.starts_with(HEADING)) {
            log = self.log(RECENT_BYTES)?;
        }
        let mut lines: Vec<_> =
            log.lines().rev().take_while(|line| !line.starts_with(HEADING)).collect();
        lines.reverse();
        Ok(lines.join("\n"))
    }

    pub fn log_path(&self) -> PathBuf {
        self.folder.join("output.log")
    }

    /// Whoever holds it is running the job.
    pub(super) fn lock(&self, patience: Wait) -> Result<Option<Lock>, FileError> {
        let path = self.folder.join("lock");
        self.home.disk().hold(&path, patience)
    }

    /// A record that cannot be written does not stop the job.
    pub(super) fn record(&self, run: &Run) {
        if let Ok(line) = serde_json::to_vec(run) {
            let _ = self.append(&self.runs_path(), line);
        }
    }

    /// Nor does a line of its output.
    pub(super) fn print(&self, line: Vec<u8>) {
        let _ = self.append(&self.log_path(), line);
    }

    fn runs_path(&self) -> PathBuf {
        self.folder.join("runs.jsonl")
    }

    /// Each run is recorded as it starts and as it ends. `unended` is said of a last that has not.
    fn read_runs(&self, most: u64, unended: Outcome) -> Result<Vec<Run>, FileError> {
        let (bytes, mut runs, mut open) = (self.tail(&self.runs_path(), most)?, Vec::new(), None);
        let lines = bytes.split(|&byte| byte == b'\n');
        for run in lines.filter_map(|line| serde_json::from_slice::<Run>(line).ok()) {
            match run.outcome {
                Outcome::Running => {
                    open = Some(runs.len());
                    runs.push(Run { outcome: Outcome::Interrupted, ..run });
                }
                _ => match open.take_if(|_| run.outcome.ran()).and_then(|at| runs.get_mut(at)) {
                    Some(started) => *started = run,
                    None => runs.push(run),
                },
            }
        }
        if let Some(run) = open.and_then(|at| runs.get_mut(at)) {
            run.outcome = unended;
        }
        Ok(runs)
    }

    fn append(&self, path: &Path, mut line: Vec<u8>) -> io::Result<()> {
        if self.home.disk().stat(path)?.is_some_and(|file| file.len >= ROTATED_AT) {
            let present = (0..OLDER_FILES).rev().filter(|&age| aged(path, age).exists());
            present
                .into_iter()
                .try_for_each(|age| fs::rename(aged(path, age), aged(path, age + 1)))?;
        }
        line.push(b'\n');
        self.home.disk().append(path, &line)
    }

    /// The last `most` bytes of a file, reaching into the one before if it was lately rotated.
    fn tail(&self, path: &Path, most: u64) -> Result<Vec<u8>, FileError> {
        let (disk, mut bytes) = (self.home.disk(), Vec::new());
        for path in [aged(path, 0), aged(path, 1)] {
            let wanted = most - bytes.len() as u64;
            if let Some(file) = disk.stat(&path).map_err(FileError::at(&path))? {
                let read = disk.read_at(&path, file.len.saturating_sub(wanted), wanted as usize);
                bytes = [read.map_err(FileError::at(&path))?, bytes].concat();
            }
        }
        Ok(bytes)
    }
}

fn aged(path: &Path, age: usize) -> PathBuf {
    if age == 0 { path.to_owned() } else { path.with_added_extension(age.to_string()) }
}
