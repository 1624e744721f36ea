//! Runs a sweep's variants side by side, in the order that suits the processor's caches.
//!
//! Each has its own account and meets the gate as it would alone. Only the order of the work differs.

use checkrein_market::Time;

use super::{Course, Engine, candidates::BLOCK, seat::Seat};
use crate::{
    Backtest,
    pnl::{Daily, Tally},
};

/// Runs that take turns: few enough that all their accounts stay in the processor's cache.
const ABREAST: usize = 16;
/// Bars after which those runs wait for each other, so that they read the same bars at about the
/// same time.
const STEP: usize = 1024;
/// Where signals are sought in all of the finest bars, a stretch ends this many bars before their
/// block does. So a run finds the next block early in its turn, and trades it while it is cached.
const LEAD: usize = 256;

/// How far a run is with its trade. The code for a whole trade overflows the processor's cache of
/// instructions, and that for one stage does not.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Stage {
    Flat,
    Entering,
    Holding,
}

impl Backtest<'_> {
    /// What each of `courses` gains each day. They go through the bars together, a stretch at a
    /// time, so that each stretch is fetched from memory once. `tick` is called once for each
    /// course, spread evenly over the stretches.
    pub(crate) fn run_together<'a>(
        &'a self,
        courses: Vec<Course<'a>>,
        tick: &dyn Fn(),
    ) -> Vec<Daily> {
        let begin = |course| (Engine::new(self, course, None), Tally::new(self));
        let mut runs: Vec<_> = courses.into_iter().map(begin).collect();
        let followers = runs.iter_mut().skip(1).flat_map(|(engine, _)| &mut engine.seats);
        followers.for_each(Seat::never_preload);
        let stamps = self.traded().map(|(_, tape)| tape.finest.bars.time.as_slice());
        let longest = stamps.max_by_key(|stamps| stamps.len()).unwrap_or_default();
        let pauses = longest.iter().skip(STEP - LEAD).step_by(STEP).chain([&Time::MAX]);
        let pauses: Vec<_> = pauses.copied().collect();
        let (stretches, count) = (pauses.chunks(BLOCK / STEP).len(), runs.len());
        for (stretch, pauses) in pauses.chunks(BLOCK / STEP).enumerate() {
            for group in runs.chunks_mut(ABREAST) {
                for &pause in pauses {
                    take_turns(group.iter_mut().map(|(engine, _)| engine).collect(), pause);
                }
                for (engine, tally) in group {
                    tally.add(&engine.run.trades);
                    engine.run.trades.clear();
                }
            }
            (count * stretch / stretches..count * (stretch + 1) / stretches).for_each(|_| tick());
        }
        runs.into_iter().map(|(engine, tally)| tally.finish(&engine.finish())).collect()
    }
}

/// Takes all of `engines` through one stage, and then all through the next, until `pause`.
fn take_turns(mut engines: Vec<&mut Engine>, pause: Time) {
    while !engines.is_empty() {
        engines.retain_mut(|engine| engine.pass(Stage::Flat, pause));
        engines.retain_mut(|engine| engine.pass(Stage::Entering, pause));
        engines.retain_mut(|engine| engine.pass(Stage::Holding, pause));
    }
}

impl Engine<'_> {
    #[inline]
    fn stage(&self) -> Stage {
        match (self.busy, &self.calm) {
            (0, _) => Stage::Flat,
            (_, None) => Stage::Entering,
            (_, Some(_)) => Stage::Holding,
        }
    }

    /// Goes on while it is at `stage`. Returns false if it reached `pause` or its end first.
    #[inline]
    fn pass(&mut self, stage: Stage, pause: Time) -> bool {
        while self.stage() == stage {
            if !self.step(pause) {
                return false;
            }
        }
        true
    }
}
