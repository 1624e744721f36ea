//! Each symbol's signals in the order of time, found a block at a time so that few are in memory.

use std::{ops::Range, sync::mpsc, thread::Scope};

use checkrein_kernel::Setup;
use checkrein_market::{Calendar, Time, Timeframe};
use checkrein_signals::{Evaluator, Mtf, Signal, Strategy};

use super::{Origin, Tenure, account::Account};
use crate::{
    Backtest,
    frame::{Frame, Timeline, just_after},
    tape::Tape,
};

/// Bars at a time: few enough to stay in the processor's cache.
pub(super) const BLOCK: usize = 8 * 1024;
/// Few enough that their memory is used again, which is far cheaper than getting more.
const BLOCKS_AHEAD: usize = 16;

/// An evaluator for each timeframe of each tape. They keep every series that they compute.
#[derive(Debug)]
pub(crate) struct Charts<'a> {
    backtest: &'a Backtest<'a>,
    evaluators: Vec<Vec<(&'a Frame, Evaluator<'a>)>>,
}

impl<'a> Charts<'a> {
    pub(crate) fn new(backtest: &'a Backtest<'a>) -> Self {
        Self::with(backtest, |evaluator| evaluator)
    }

    pub(super) fn for_many_runs(backtest: &'a Backtest<'a>) -> Self {
        Self::with(backtest, Evaluator::for_many_runs)
    }

    fn with(backtest: &'a Backtest<'a>, adjust: fn(Evaluator<'a>) -> Evaluator<'a>) -> Self {
        let read: Vec<_> = backtest.voters().flat_map(Strategy::other_symbols).collect();
        let others: Vec<_> =
            backtest.tapes.iter().filter(|tape| read.contains(&&tape.instrument.symbol)).collect();
        let chart = |tape: &'a Tape, frame: &'a Frame| {
            let alone = adjust(Evaluator::new(&frame.bars, &tape.instrument));
            let add = |chart: Evaluator<'a>, other: &&'a Tape| {
                chart.with_other(&other.finest.bars, &other.instrument)
            };
            (frame, others.iter().fold(alone, add))
        };
        let charts = |tape: &'a Tape| tape.frames().map(|frame| chart(tape, frame)).collect();
        Self { backtest, evaluators: backtest.tapes.iter().map(charts).collect() }
    }

    /// About how many values a run of `strategy` keeps, if these charts were empty. It finds out by
    /// searching the first bars, since a series is computed whole.
    pub(crate) fn values_needed(&self, strategy: &Strategy) -> usize {
        let charts = (0..self.evaluators.len()).filter_map(|tape| self.get(tape, strategy));
        charts.for_each(|(_, evaluator)| drop(evaluator.signals_in(strategy, 0..BLOCK)));
        self.values_kept().max(self.backtest.bars())
    }

    pub(super) fn values_kept(&self) -> usize {
        self.evaluators.iter().flatten().map(|(_, evaluator)| evaluator.values_kept()).sum()
    }

    pub(super) fn get(
        &self,
        tape: usize,
        strategy: &Strategy,
    ) -> Option<&(&'a Frame, Evaluator<'a>)> {
        let charts = self.evaluators.get(tape)?;
        charts.iter().find(|(frame, _)| frame.bars.timeframe() == strategy.timeframe)
    }

    /// With a `scope`, the search for signals runs ahead of the trading on a thread of its own.
    pub(super) fn candidates<'s>(
        &'a self,
        index: usize,
        tenures: &'a [Tenure<'a>],
        shared: &'a Self,
        scope: Option<&'s Scope<'s, '_>>,
    ) -> Candidates<'s>
    where
        'a: 's,
    {
        let stream = |(place, tenure): (usize, &'a Tenure<'a>)| {
            let (Tenure { strategy, during }, tape) = (tenure, self.backtest.tapes.get(index)?);
            let (frame, evaluator) = self.get(index, strategy)?;
            let votes =
                shared.get(index, strategy).filter(|_| self.backtest.is_opposable(strategy));
            let last_call = tape.finest.timeline().opens(tape.finest.bars.len().checked_sub(1)?);
            let search = Search {
                strategy,
                during: during.start..during.end.min(just_after(last_call)),
                calendar: tape.instrument.calendar,
                evaluator,
                opposition: votes.map(|(_, evaluator)| (evaluator, self.backtest)),
                line: frame.timeline(),
            };
            let mut stream = Stream {
                setup: checkrein_setups::setup(strategy, &tape.instrument),
                origin: Origin { tape: index as u32, tenure: place as u32, row: 0 },
                line: frame.timeline(),
                closes: &frame.bars.close,
                blocks: match scope {
                    Some(scope) => Box::new(ahead(scope, search.blocks())),
                    None => Box::new(search.blocks()),
                },
                block: Block::default(),
                index: 0,
                next_at: Time::MIN,
            };
            stream.next_block();
            Some(stream)
        };
        let streams: Vec<_> = tenures.iter().enumerate().filter_map(stream).collect();
        let next_at = streams.iter().map(|stream| stream.next_at).min().unwrap_or(Time::MAX);
        Candidates { next_at, streams }
    }
}

fn ahead<'s, T: Send + 's>(
    scope: &'s Scope<'s, '_>,
    mut items: impl Iterator<Item = T> + Send + 's,
) -> impl Iterator<Item = T> {
    let (sender, receiver) = mpsc::sync_channel(BLOCKS_AHEAD);
    scope.spawn(move || items.try_for_each(|item| sender.send(item)).is_ok());
    receiver.into_iter()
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
pub(super) struct Candidate<'c> {
    pub(super) signal: &'c Signal,
    pub(super) close: f64,
    pub(super) origin: Origin,
}

pub(super) struct Candidates<'a> {
    /// In order of preference.
    streams: Vec<Stream<'a>>,
    /// When the first that has not been taken or passed over can be acted on.
    pub(super) next_at: Time,
}

impl Candidates<'_> {
    /// The preferred candidate for `now`, if there is one, with its setup put in the facts. None
    /// may be left from before.
    #[inline]
    pub(super) fn offer(&self, now: Time, account: &mut Account) -> Option<Candidate<'_>> {
        let stream = self.streams.iter().find(|stream| stream.next_at == now)?;
        let signal = stream.block.signals.get(stream.index)?;
        let opposed = stream.block.opposed.get(stream.index) == Some(&true);
        let setup = match &mut account.facts.setup {
            Some(setup) if account.described == Some(stream.origin) => setup,
            other => other.insert(stream.setup),
        };
        checkrein_setups::fired(setup, signal.side, stream.line.closes(signal.row), opposed);
        account.described = Some(stream.origin);
        let origin = Origin { row: signal.row as u32, ..stream.origin };
        let close = stream.closes.get(signal.row).copied().unwrap_or(f64::NAN);
        Some(Candidate { signal, close, origin })
    }

    /// Drops those that come before `time`.
    #[inline]
    pub(super) fn pass_over(&mut self, time: Time) {
        if self.next_at >= time {
            return;
        }
        let mut next_at = Time::MAX;
        for stream in &mut self.streams {
            while stream.next_at < time {
                stream.move_to(stream.index + 1);
            }
            next_at = next_at.min(stream.next_at);
        }
        self.next_at = next_at;
    }
}

/// One strategy's candidates on one tape.
struct Stream<'a> {
    setup: Setup,
    origin: Origin,
    line: Timeline<'a>,
    closes: &'a [f64],
    /// None is empty.
    blocks: Box<dyn Iterator<Item = Block> + 'a>,
    block: Block,
    index: usize,
    next_at: Time,
}

#[derive(Default)]
struct Block {
    signals: Vec<Signal>,
    /// When each can be acted on. They stand apart because most are only passed over.
    times: Vec<Time>,
    /// Empty unless the gate asks.
    opposed: Vec<bool>,
}

impl Stream<'_> {
    #[inline]
    fn move_to(&mut self, index: usize) {
        match self.block.times.get(index) {
            Some(&at) => (self.index, self.next_at) = (index, at),
            None => self.next_block(),
        }
    }

    #[cold]
    fn next_block(&mut self) {
        (self.block, self.index) = (self.blocks.next().unwrap_or_default(), 0);
        // Another core may have found them. Fetching them together takes a fraction of the time.
        std::hint::black_box(self.block.signals.iter().fold(0, |bits, signal| bits ^ signal.row));
        self.next_at = self.block.times.first().copied().unwrap_or(Time::MAX);
    }
}

struct Search<'a> {
    strategy: &'a Strategy,
    /// It ends when an order would have no bar left to fill on.
    during: Range<Time>,
    calendar: Calendar,
    evaluator: &'a Evaluator<'a>,
    opposition: Option<(&'a Evaluator<'a>, &'a Backtest<'a>)>,
    line: Timeline<'a>,
}

impl<'a> Search<'a> {
    fn blocks(self) -> impl Iterator<Item = Block> + Send + 'a {
        let first = self.line.opened_before(self.during.start, 0).saturating_sub(1);
        let end = self.line.opened_before(self.during.end, first);
        let starts = (first..end).step_by(BLOCK);
        starts
            .map(move |start| self.block(start..end.min(start + BLOCK)))
            .filter(|block| !block.times.is_empty())
    }

    fn block(&self, rows: Range<usize>) -> Block {
        let mut signals = self.evaluator.signals_in(self.strategy, rows);
        let time = |signal: &Signal| self.actionable(self.line.closes(signal.row));
        signals.truncate(signals.partition_point(|signal| time(signal) < self.during.end));
        signals.drain(..signals.partition_point(|signal| time(signal) < self.during.start));
        let opposed = self.opposition.map_or(Vec::new(), |(evaluator, backtest)| {
            evaluator.opposed(self.strategy, &signals, backtest.voters())
        });
        Block { times: signals.iter().map(time).collect(), signals, opposed }
    }

    /// An intraday signal is offered even as its market closes, so that the gate counts the refusal.
    #[inline]
    fn actionable(&self, closed_at: Time) -> Time {
        match self.strategy.timeframe {
            Timeframe::Intraday(_) => closed_at,
            timeframe => self.calendar.actionable(closed_at, timeframe).unwrap_or(Time::MAX),
        }
    }
}
