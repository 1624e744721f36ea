//! What an autonomous runner needs beyond the tools: bars and plans with no file between them, the
//! recording of scans, and the lock that says that it lives.

use std::{
    fs::{File, TryLockError},
    path::PathBuf,
};

use checkrein_market::{Bars, Instrument, StrategyName, Time, Timeframe};
use checkrein_setups::Planned;
use checkrein_signals::{Evaluator, Library, Scan};
use checkrein_store::{Home, folders_in, input};
use serde_json::Value;

use crate::{
    Context, Failure, Strategies,
    bars_file::{Chart, full_history},
    fail, harness,
};

/// One account's runner, as any process can find it.
#[derive(Debug, Clone)]
pub struct Post {
    pub home: Home,
    pub account: String,
}

impl Post {
    pub fn of(home: &Home, account: &str) -> Self {
        Self { home: home.clone(), account: account.to_owned() }
    }

    /// Of each account that has ever had a runner.
    pub fn all(home: &Home) -> Vec<Self> {
        folders_in(&home.path().join("runs")).iter().map(|name| Self::of(home, name)).collect()
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.home.path().join("runs").join(&self.account).join(name)
    }

    /// A runner holds this for as long as it lives.
    pub fn lock_path(&self) -> PathBuf {
        self.file("runner.lock")
    }

    /// It writes nothing, and any number of processes may ask at once.
    pub fn is_held(&self) -> bool {
        let is_taken = |file: File| match file.try_lock_shared() {
            Ok(()) => file.unlock().is_err(),
            Err(error) => matches!(error, TryLockError::WouldBlock),
        };
        input::open_plain(&self.lock_path()).is_ok_and(is_taken)
    }
}

/// While a runner lives, the gate's scans are its alone to record.
pub(crate) fn refuse_recording(home: &Home) -> Result<(), Failure> {
    if let Some(Post { account, .. }) = Post::all(home).into_iter().find(Post::is_held) {
        fail!(
            "record is refused while the autonomous runner of account {account} is running, because it \
             records every bar's read and signals itself; leave record off"
        );
    }
    Ok(())
}

/// One symbol's bars, with all else that a library's strategies read.
pub struct Series(Chart);

impl Series {
    /// The bars that have closed by `now`, as far back as a recorded scan needs.
    pub fn closed(
        context: &mut Context,
        library: &Library,
        (instrument, timeframe): (Instrument, Timeframe),
        now: Time,
    ) -> Result<Self, Failure> {
        let bars =
            context.tapes()?.history(&instrument, timeframe, full_history(timeframe), now)?;
        Chart::new(instrument, bars).with_others(context, library.valid()).map(Self)
    }

    /// All of a simulated home's bars, so that each series is computed once. Most lie after the
    /// clock, so only a row that has closed may be shown to an agent.
    pub fn whole(
        context: &mut Context,
        library: &Library,
        (instrument, timeframe): (Instrument, Timeframe),
    ) -> Result<Self, Failure> {
        let finest = context.simulation()?.tapes.load(instrument.symbol)?;
        let bars = finest.resample(timeframe, instrument.calendar)?;
        Chart::new(instrument, bars).with_others(context, library.valid()).map(Self)
    }

    pub fn bars(&self) -> &Bars {
        &self.0.bars
    }

    pub fn evaluator(&self) -> Evaluator<'_> {
        self.0.evaluator()
    }
}

impl std::fmt::Debug for Series {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.evaluator().fmt(f)
    }
}

/// Saves `scan`, which is of every valid strategy in `library`, for the gate.
pub fn record(context: &Context, library: &Library, scan: &Scan) -> Result<(), Failure> {
    context.strategies().record(library, scan)
}

/// What `order_plan` gives.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Plan {
    pub text: String,
    pub json: Value,
}

/// The plan for one of `scan`'s candidates.
pub fn plan(
    context: &mut Context,
    library: &Library,
    (scan, name): (&Scan, StrategyName),
    account: u64,
) -> Result<Plan, Failure> {
    let (strategy, instrument) =
        (Strategies::find(library, name.as_str())?, context.instrument(scan.symbol)?);
    let Some(signal) = scan.verdict(name).and_then(|verdict| verdict.signal) else {
        fail!("{name} is not a candidate")
    };
    let planned: Planned = harness::planned(&instrument, &signal, scan.close)?;
    let (text, json) =
        harness::sized(context, &instrument, strategy, planned, Some(account))?.into_parts();
    Ok(Plan { text, json })
}
