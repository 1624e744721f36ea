//! Drives the runner and the gate over history, in a home and a desk of their own.
//!
//! 1. An agent is shown nothing that is later than the clock: no bar, no web page, and no memory
//!    but what it wrote itself during the replay.
//! 2. The same command resumes a replay, and no other command can.
//! 3. A model is always set beside the rule follower, on the same bars and signals.

mod blind;
mod compare;
mod drive;
mod outcome;
mod report;
mod setup;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, atomic::AtomicBool},
};

use checkrein_market::Time;
use checkrein_store::FileSystem;
use checkrein_tools::{Failure, Options};
use serde::Serialize;

pub use self::{
    blind::Blind,
    compare::{Comparison, Contender, Disagreement, Factor},
    outcome::{Decision, Figures, Outcome},
    report::Report,
    setup::{Request, Setup},
};
use self::{drive::Drive, setup::Stage};

/// In a model's replay, the folder of the rule follower's.
const FOLLOWER: &str = "rules";

/// How many cycles a model has left. Each takes one call of the model, and one more for each tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Estimate {
    /// If it never holds anything.
    pub if_flat: usize,
    /// If it trades as the rule follower does.
    pub likely: usize,
    pub most: usize,
}

pub struct Replay {
    stage: Stage,
    folder: PathBuf,
    disk: Arc<FileSystem>,
    drive: Drive,
    stop: Arc<AtomicBool>,
    pub is_resumed: bool,
}

impl Replay {
    /// Makes `folder/home` and `folder/desk`, or opens those that the same request made.
    pub fn open(folder: &Path, request: Request, stop: Arc<AtomicBool>) -> Result<Self, Failure> {
        Self::of(folder, Stage::new(request)?, stop)
    }

    fn of(folder: &Path, stage: Stage, stop: Arc<AtomicBool>) -> Result<Self, Failure> {
        let is_resumed = stage.build(folder)?;
        let folder = folder.canonicalize()?;
        // A model's cycles cost money, so each is synced. The follower's can be had again.
        let is_model = stage.settings.decider.is_model();
        let disk =
            Arc::new(if is_model { FileSystem::default() } else { FileSystem::with_checkpoints() });
        let (home, desk) = (folder.join("home"), Some(folder.join("desk")));
        let options = Options { disk: disk.clone(), home, desk, role: None, revive: None };
        let drive = Drive::new(options, stage.settings.clone(), stop.clone())?;
        Ok(Self { stage, folder, disk, drive, stop, is_resumed })
    }

    pub fn runner(&self) -> &crate::Runner {
        &self.drive.runner
    }

    /// Whether no strategy suited the bars, so that the demo's were fitted to them.
    pub fn has_examples(&self) -> bool {
        self.stage.has_examples
    }

    /// From the clock to the last bar's close.
    pub fn remaining(&mut self) -> Result<(Time, Time), Failure> {
        self.drive.remaining()
    }

    /// The rule follower's replay of the same bars. `None` if this is one.
    pub fn follower(&self) -> Result<Option<Self>, Failure> {
        let open = || {
            Self::of(&self.folder.join(FOLLOWER), self.stage.for_the_follower(), self.stop.clone())
        };
        self.stage.settings.decider.is_model().then(open).transpose()
    }

    pub fn estimate(&mut self, follower: &Report) -> Result<Estimate, Failure> {
        self.drive.estimate(&follower.outcome)
    }

    /// Runs to the end, telling `reached` of the clock. `None` if it was stopped first.
    pub fn run(
        &mut self,
        follower: Option<&Report>,
        reached: &mut dyn FnMut(Time),
    ) -> Result<Option<Report>, Failure> {
        let home = self.drive.runner.context.home()?;
        if let Some(report) = Report::of(&home)? {
            return Ok(Some(report));
        }
        let is_done = self.drive.run(self.stage.most_spend, reached);
        self.disk.checkpoint()?;
        if !is_done? {
            return Ok(None);
        }
        let outcome = Outcome::gather(&mut self.drive.runner, &self.stage.setup)?;
        let report = Report::new(outcome, follower.map(|follower| &follower.outcome))?;
        report.keep(&home)?;
        self.disk.checkpoint()?;
        Ok(Some(report))
    }
}

impl std::fmt::Debug for Replay {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Replay({})", self.folder.display())
    }
}
