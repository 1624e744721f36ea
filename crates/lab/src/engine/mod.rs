//! Trades strategies through the gate, as a rule follower would in a simulated home.
//!
//! It visits the moments at which such a home's clock stops, but for those in a calm. At each it
//! trades the bars that have closed, carries out the duties, and proposes the first candidate of
//! each symbol in which nothing is held or working.

mod account;
mod candidates;
mod daily;
mod pool;
mod seat;
mod together;

use std::{
    collections::BTreeMap,
    ops::Range,
    thread::{self, Scope},
};

use checkrein_kernel::{Attempt, Calm, ExitReason, Standing};
use checkrein_market::{Money, Side, Time};
use checkrein_setups::Planned;
use checkrein_signals::Strategy;

use self::{account::Account, candidates::Candidate, daily::Daily, seat::Seat};
pub(crate) use self::{candidates::Charts, pool::Pool};
use crate::{Backtest, frame::just_after, tape::Tape};

/// That search for signals, one for each strategy and symbol.
const MOST_THREADS: usize = 16;

/// A strategy, and when its signals are taken.
#[derive(Debug, Clone)]
pub(crate) struct Tenure<'a> {
    pub(crate) strategy: &'a Strategy,
    pub(crate) during: Range<Time>,
}

impl<'a> Tenure<'a> {
    pub(crate) fn new(strategy: &'a Strategy, during: &Range<Time>) -> Self {
        Self { strategy, during: during.clone() }
    }
}

/// A trade, kept small because there can be millions. Rows are of the tape's finest bars.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Closed {
    pub(crate) origin: Origin,
    pub(crate) side: Side,
    pub(crate) reason: ExitReason,
    pub(crate) size: u32,
    pub(crate) entry_row: u32,
    pub(crate) exit_row: u32,
    pub(crate) entry_value: Money,
    pub(crate) exit_value: Money,
    /// The loss at the first stop, before costs.
    pub(crate) risk: Money,
    pub(crate) fees: Money,
}

impl Closed {
    pub(crate) fn net(&self) -> Money {
        (self.exit_value - self.entry_value) * self.side.sign() - self.fees
    }
}

/// The signal that an entry came from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    pub(crate) tape: u32,
    pub(crate) tenure: u32,
    /// Of the strategy's own bars.
    pub(crate) row: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Run {
    /// In the order in which they closed.
    pub(crate) trades: Vec<Closed>,
    pub(crate) admitted: usize,
    pub(crate) refused: usize,
    /// How many entries failed each check.
    pub(crate) refusals: BTreeMap<&'static str, usize>,
    /// The positions that outlasted the bars, valued at the last price.
    pub(crate) open: Vec<Closed>,
    /// How an attempt stood when the run ended.
    pub(crate) standing: Option<Standing>,
}

/// How one run differs from the others of its backtest.
pub(crate) struct Course<'a> {
    pub(crate) tenures: &'a [Tenure<'a>],
    /// Where its signals come from, and where those that oppose them do.
    pub(crate) charts: &'a Charts<'a>,
    pub(crate) shared: &'a Charts<'a>,
    /// The run ends when this is decided, or else at this time.
    pub(crate) attempt: Option<(Attempt, Time)>,
    /// Whether no other run is using the other cores.
    pub(crate) is_alone: bool,
}

impl<'a> Course<'a> {
    pub(crate) fn new(tenures: &'a [Tenure<'a>], charts: &'a Charts<'a>) -> Self {
        Self { tenures, charts, shared: charts, attempt: None, is_alone: false }
    }
}

struct Engine<'a> {
    account: Account<'a>,
    seats: Vec<Seat<'a>>,
    /// How many seats are busy. Their markets come first in the facts. Any after them are stale,
    /// which is harmless while the kernel looks up only what is held, ordered or proposed.
    busy: usize,
    tenures: &'a [Tenure<'a>],
    daily: Option<Daily<'a>>,
    tallies: Tallies,
    /// As of the last change to the account. `None` if no bar may be skipped.
    calm: Option<Calm>,
    every_bar: bool,
    end: Time,
    run: Run,
}

/// Closed trades and their result, by setup, which decide its size.
struct Tallies {
    by_setup: Vec<(u32, Money)>,
    /// For each tenure, the place of its setup.
    places: Vec<usize>,
}

impl Tallies {
    fn new(tenures: &[Tenure]) -> Self {
        let first_of = |tenure: &Tenure| {
            tenures.iter().take_while(|other| other.strategy.name != tenure.strategy.name).count()
        };
        let places = tenures.iter().map(first_of).collect();
        Self { by_setup: vec![(0, Money::ZERO); tenures.len()], places }
    }

    /// Counts `closed`, and adds it to `run`.
    #[inline]
    fn keep(&mut self, closed: Closed, run: &mut Run) {
        let place = self.places.get(closed.origin.tenure as usize);
        if let Some((trades, net)) = place.and_then(|&at| self.by_setup.get_mut(at)) {
            (*trades, *net) = (*trades + 1, *net + closed.net());
        }
        run.trades.push(closed);
    }

    #[inline]
    fn is_proven(&self, tenure: usize) -> bool {
        let tally = self.places.get(tenure).and_then(|&place| self.by_setup.get(place));
        tally.is_some_and(|&(trades, net)| Planned::is_proven(trades, net))
    }
}

impl Backtest<'_> {
    pub(crate) fn run<'a>(&'a self, course: Course<'a>) -> Run {
        let streams = self.traded().count() * course.tenures.len();
        let is_threaded = course.is_alone && streams <= MOST_THREADS;
        thread::scope(|scope| Engine::new(self, course, is_threaded.then_some(scope)).finish())
    }

    fn traded(&self) -> impl Iterator<Item = (usize, &Tape)> {
        self.tapes.iter().enumerate().filter(|(_, tape)| tape.traded)
    }
}

impl<'a> Engine<'a> {
    fn new<'b: 'a>(
        backtest: &'b Backtest<'b>,
        course: Course<'b>,
        scope: Option<&'a Scope<'a, '_>>,
    ) -> Self {
        let Course { tenures, charts, shared, attempt, .. } = course;
        let seat =
            |(index, tape)| Seat::new(tape, charts.candidates(index, tenures, shared, scope));
        let mut account = Account::new(&backtest.spec.mandate, backtest.balance());
        let end = attempt.as_ref().map_or(Time::MAX, |&(_, end)| end);
        attempt.into_iter().for_each(|(attempt, _)| account.begin(attempt));
        Self {
            account,
            seats: backtest.traded().map(seat).collect(),
            busy: 0,
            tenures,
            daily: Daily::new(backtest, tenures, charts),
            tallies: Tallies::new(tenures),
            calm: None,
            every_bar: backtest.spec.every_bar,
            end,
            run: Run::default(),
        }
    }

    fn finish(mut self) -> Run {
        while self.step(Time::MAX) {}
        let open = self.seats.iter().filter_map(|seat| seat.still_open(&self.account)).collect();
        Run { open, standing: self.account.standing(), ..self.run }
    }

    /// Visits the next moment, and returns true, if there is one before `pause`. Pausing changes no
    /// result.
    #[inline(never)]
    fn step(&mut self, pause: Time) -> bool {
        if self.account.is_decided() || self.account.facts.now >= self.end {
            return false;
        }
        let now = self.next_moment().min(self.end);
        if now < pause {
            self.visit(now);
        }
        now < pause
    }

    /// When something can next happen. [`Time::MAX`] once nothing can.
    #[inline]
    fn next_moment(&mut self) -> Time {
        let (mut next, mut until) = (Time::MAX, Time::MAX);
        let soon = just_after(self.account.facts.now);
        for seat in &mut self.seats {
            match &self.calm {
                _ if !seat.is_busy => next = next.min(seat.candidates.next_at),
                None => until = soon,
                Some(calm) => until = until.min(seat.rest(&self.account, calm)).max(soon),
            }
        }
        if self.busy == 0 {
            return next;
        }
        if until > soon {
            for seat in self.seats.iter_mut().filter(|seat| seat.is_busy) {
                next = seat.first_stir(next.min(until)).unwrap_or(next);
            }
        }
        if until < next {
            for seat in &mut self.seats {
                next = next.min(seat.moment_from(until));
            }
        }
        next
    }

    #[inline]
    fn visit(&mut self, now: Time) {
        self.account.facts.now = now;
        if self.busy > 0 || self.calm.as_ref().is_none_or(|calm| calm.until <= now) {
            self.catch_up();
        }
        for index in 0..self.seats.len() {
            let Some(seat) = self.seats.get_mut(index).filter(|seat| !seat.is_busy) else {
                continue;
            };
            seat.candidates.pass_over(now);
            if seat.candidates.next_at == now {
                self.propose(index);
            }
        }
    }

    #[inline]
    fn catch_up(&mut self) {
        let Self { account, seats, busy, tallies, run, .. } = self;
        *busy = 0;
        for seat in seats.iter_mut().filter(|seat| seat.is_busy) {
            seat.catch_up(account, &mut |closed| tallies.keep(closed, run));
            if seat.is_busy {
                seat.show(&mut account.facts, *busy);
                *busy += 1;
            }
        }
        account.read_lists();
        let calm = self.calm.insert(account.calm());
        if self.every_bar || !calm.is_certain {
            self.settle();
        }
    }

    /// Carries out the duties, and finds how long no more can fall due.
    #[inline(never)]
    fn settle(&mut self) {
        let Self { account, seats, busy, tallies, run, .. } = self;
        let is_done = account.do_duties(|account, contract| {
            let seat =
                seats.iter_mut().find(|seat| seat.is_busy && seat.market.contract == contract);
            let closed = seat.and_then(|seat| seat.trade_open(account));
            closed.map(|closed| tallies.keep(closed, run)).is_some()
        });
        self.calm = (is_done && !self.every_bar).then(|| account.calm());
        // A cancelled entry or a closed trade frees its seat, and the others' markets move up.
        *busy = 0;
        for seat in seats.iter_mut().filter(|seat| seat.is_busy) {
            seat.is_busy = account.has_exposure_in(seat.market.contract);
            if seat.is_busy {
                seat.show(&mut account.facts, *busy);
                *busy += 1;
            }
        }
    }

    #[inline(never)]
    fn propose(&mut self, index: usize) {
        let Self { account, run, .. } = self;
        let (Some(seat), now) = (self.seats.get_mut(index), account.facts.now) else { return };
        let Some(Candidate { signal, close, origin }) = seat.candidates.offer(now, account) else {
            return;
        };
        let planned = Planned::new(&seat.market.instrument, signal, close);
        seat.candidates.pass_over(just_after(now));
        let tenure = origin.tenure as usize;
        let Some(Tenure { strategy, .. }) = self.tenures.get(tenure) else { return };
        seat.look(now, origin.row as usize + 1);
        seat.show(&mut account.facts, self.busy);
        let Some(planned) = &planned else { return run.refuse(&["stop_too_far"]) };
        if let Some(daily) = &self.daily {
            daily.tell(&mut account.facts, tenure, seat.market.instrument.calendar);
        }
        let proven = self.tallies.is_proven(tenure);
        if let Err(codes) = account.enter(planned, strategy, &seat.market, proven) {
            return run.refuse(&codes);
        }
        seat.entered(origin, strategy.timeframe, now);
        (self.busy, run.admitted) = (self.busy + 1, run.admitted + 1);
        // The gate admits no entry that a duty would cancel at once, so only the next bar matters.
        self.calm = None;
        if self.every_bar {
            self.settle();
        }
    }
}

impl Run {
    pub(crate) fn open_pnl(&self) -> Money {
        self.open.iter().map(Closed::net).sum()
    }

    #[cold]
    fn refuse(&mut self, codes: &[&'static str]) {
        self.refused += 1;
        codes.iter().for_each(|code| *self.refusals.entry(code).or_default() += 1);
    }
}
