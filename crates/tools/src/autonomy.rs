//! What an autonomous runner needs beyond the tools: bars, scans and plans with no file between them.

use checkrein_market::{Bars, Instrument, StrategyName, Time, Timeframe};
use checkrein_setups::Planned;
use checkrein_signals::{Evaluator, Library, Scan};
use serde_json::Value;

use crate::{
    Context, Failure, Strategies,
    bars_file::{Chart, full_history},
    fail, harness,
};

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
