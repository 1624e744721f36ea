//! Each symbol's signals in the order of time, found a block at a time so that few are in memory.

use std::ops::Range;

use checkrein_kernel::Setup;
use checkrein_market::Time;
use checkrein_signals::{Evaluator, Mtf, Signal, Strategy};

use super::{Origin, Tenure};
use crate::{
    Backtest,
    frame::{Frame, Timeline},
    tape::Tape,
};

const BLOCK: usize = 4096;

/// An evaluator for each timeframe of each tape. They keep every series that they compute.
#[derive(Debug)]
pub(crate) struct Charts<'a> {
    backtest: &'a Backtest<'a>,
    evaluators: Vec<Vec<(&'a Frame, Evaluator<'a>)>>,
}

impl<'a> Charts<'a> {
    pub(crate) fn new(backtest: &'a Backtest<'a>) -> Self {
        let read: Vec<_> = backtest.voters().flat_map(Strategy::other_symbols).collect();
        let others: Vec<_> =
            backtest.tapes.iter().filter(|tape| read.contains(&&tape.instrument.symbol)).collect();
        let chart = |tape: &'a Tape, frame: &'a Frame| {
            let alone = Evaluator::new(&frame.bars, &tape.instrument);
            let add = |chart: Evaluator<'a>, other: &&'a Tape| {
                chart.with_other(&other.finest.bars, &other.instrument)
            };
            (frame, others.iter().fold(alone, add))
        };
        let charts = |tape: &'a Tape| tape.frames().map(|frame| chart(tape, frame)).collect();
        Self { backtest, evaluators: backtest.tapes.iter().map(charts).collect() }
    }

    fn get(&self, tape: usize, strategy: &Strategy) -> Option<&(&'a Frame, Evaluator<'a>)> {
        let charts = self.evaluators.get(tape)?;
        charts.iter().find(|(frame, _)| frame.bars.timeframe() == strategy.timeframe)
    }

    pub(super) fn candidates(
        &'a self,
        index: usize,
        tenures: &'a [Tenure<'a>],
        shared: &'a Self,
    ) -> Candidates<'a> {
        let stream = |(place, Tenure { strategy, during }): (usize, &'a Tenure<'a>)| {
            let tape = self.backtest.tapes.get(index)?;
            let (frame, evaluator) = self.get(index, strategy)?;
            let line = frame.timeline();
            let first = line.opened_before(during.start, 0).saturating_sub(1);
            let votes =
                shared.get(index, strategy).filter(|_| self.backtest.is_opposable(strategy));
            let mut stream = Stream {
                strategy,
                during: during.clone(),
                setup: checkrein_setups::setup(strategy, &tape.instrument),
                origin: Origin { tape: index as u32, tenure: place as u32, row: 0 },
                tape,
                evaluator,
                opposition: votes.map(|(_, evaluator)| (evaluator, self.backtest)),
                line,
                last_call: tape.finest.timeline().opens(tape.finest.bars.len().checked_sub(1)?),
                rows: first..line.opened_before(during.end, first),
                signals: Vec::new(),
                opposed: Vec::new(),
                index: 0,
                next_at: Time::MIN,
            };
            stream.find_next();
            Some(stream)
        };
        let streams: Vec<_> = tenures.iter().enumerate().filter_map(stream).collect();
        Candidates { next_at: earliest(&streams), streams }
    }
}

impl Backtest<'_> {
    /// Whether the gate will ask if another strategy fired against this one.
    pub(crate) fn is_opposable(&self, strategy: &Strategy) -> bool {
        self.spec.mandate.discipline.fresh_signal.is_some() && strategy.mtf != Mtf::Reversal
    }

    /// What a recorded scan would cover: the strategies under test, and the desk's others.
    pub(crate) fn voters(&self) -> impl Iterator<Item = &Strategy> {
        let tested = || self.spec.strategies.iter().map(|&(strategy, _)| strategy);
        let library = tested().any(|one| self.is_opposable(one)).then(|| self.spec.library.valid());
        let others = library.into_iter().flatten();
        tested().chain(others.filter(move |other| tested().all(|one| one.name != other.name)))
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Candidate {
    pub(super) origin: Origin,
    pub(super) signal: Signal,
    pub(super) close: f64,
    pub(super) closed_at: Time,
    pub(super) opposed: bool,
    /// At least this many of the tape's finest bars have closed.
    pub(super) closed_rows: usize,
    stream: usize,
}

pub(super) struct Candidates<'a> {
    /// In order of preference.
    streams: Vec<Stream<'a>>,
    /// When the first that has not been taken or passed over can be acted on.
    pub(super) next_at: Time,
}

impl Candidates<'_> {
    /// The preferred candidate for `now`, if there is one. All others up to now are passed over.
    #[inline]
    pub(super) fn take(&mut self, now: Time) -> Option<Candidate> {
        let mut taken = None;
        for (index, stream) in self.streams.iter_mut().enumerate() {
            while stream.next_at <= now {
                if stream.next_at == now && taken.is_none() {
                    taken = stream.candidate(index);
                }
                stream.index += 1;
                stream.find_next();
            }
        }
        self.next_at = earliest(&self.streams);
        taken
    }

    #[inline]
    pub(super) fn setup(&self, candidate: &Candidate) -> Option<Setup> {
        Some(self.streams.get(candidate.stream)?.setup)
    }
}

#[inline]
fn earliest(streams: &[Stream]) -> Time {
    streams.iter().map(|stream| stream.next_at).min().unwrap_or(Time::MAX)
}

/// One strategy's signals on one tape.
struct Stream<'a> {
    strategy: &'a Strategy,
    during: Range<Time>,
    setup: Setup,
    origin: Origin,
    tape: &'a Tape,
    evaluator: &'a Evaluator<'a>,
    opposition: Option<(&'a Evaluator<'a>, &'a Backtest<'a>)>,
    line: Timeline<'a>,
    /// The last time at which an order still has a bar to fill on.
    last_call: Time,
    /// Those still to be searched.
    rows: Range<usize>,
    signals: Vec<Signal>,
    opposed: Vec<bool>,
    index: usize,
    next_at: Time,
}

impl Stream<'_> {
    /// Moves on from `index` to the first signal within the tenure.
    #[inline]
    fn find_next(&mut self) {
        loop {
            let Some(signal) = self.signals.get(self.index) else {
                if self.rows.is_empty() {
                    return self.next_at = Time::MAX;
                }
                self.search();
                continue;
            };
            self.next_at = self.line.closes(signal.row);
            // A daily bar closes with its market, so it is acted on at the next open.
            if !self.strategy.timeframe.is_intraday() {
                let session = self.tape.instrument.calendar.session_from(self.next_at);
                self.next_at = session.map_or(Time::MAX, |session| session.open.max(self.next_at));
            }
            if self.during.contains(&self.next_at) && self.next_at <= self.last_call {
                return;
            }
            self.index += 1;
        }
    }

    fn search(&mut self) {
        let block = self.rows.start..self.rows.end.min(self.rows.start + BLOCK);
        (self.rows.start, self.index) = (block.end, 0);
        self.signals = self.evaluator.signals_in(self.strategy, block);
        if let Some((evaluator, backtest)) = self.opposition {
            self.opposed = evaluator.opposed(self.strategy, &self.signals, backtest.voters());
        }
    }

    #[inline]
    fn candidate(&self, stream: usize) -> Option<Candidate> {
        let signal = *self.signals.get(self.index)?;
        Some(Candidate {
            origin: Origin { row: signal.row as u32, ..self.origin },
            signal,
            close: *self.evaluator.bars().close.get(signal.row)?,
            closed_at: self.line.closes(signal.row),
            opposed: self.opposed.get(self.index) == Some(&true),
            closed_rows: signal.row + 1,
            stream,
        })
    }
}
