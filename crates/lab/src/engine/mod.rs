//! Trades strategies through the gate, as a rule follower would in a simulated home.
//!
//! It visits the moments at which such a home's clock stops, but for those in a calm. At each it
//! trades the bars that have closed, carries out the duties, and proposes the first candidate of
//! each symbol in which nothing is held or working.

mod account;
mod candidates;
mod daily;
mod seat;

use std::{collections::BTreeMap, ops::Range, thread};

use checkrein_kernel::{Attempt, Calm, ExitReason, Standing};
use checkrein_market::{Money, Side, Time};
use checkrein_setups::Planned;
use checkrein_signals::Strategy;

pub(crate) use self::candidates::Charts;
use self::{account::Account, candidates::Candidate, daily::Daily, seat::Seat};
use crate::{Backtest, frame::just_after};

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
    tenures: &'a [Tenure<'a>],
    daily: Option<Daily<'a>>,
    /// Closed trades and their result, by setup, which decide its size.
    tallies: Vec<(u32, Money)>,
    /// For each tenure, its place among the tallies.
    tally_of: Vec<usize>,
    /// As of the last change to the account. `None` if no bar may be skipped.
    calm: Option<Calm>,
    every_bar: bool,
    run: Run,
}

impl Backtest<'_> {
    pub(crate) fn run<'a>(&'a self, course: Course<'a>) -> Run {
        let Course { tenures, charts, shared, attempt, is_alone } = course;
        let traded = || self.tapes.iter().enumerate().filter(|(_, tape)| tape.traded);
        let is_threaded = is_alone && traded().count() * tenures.len() <= MOST_THREADS;
        thread::scope(|scope| {
            let scope = is_threaded.then_some(scope);
            let seat =
                |(index, tape)| Seat::new(tape, charts.candidates(index, tenures, shared, scope));
            let engine = Engine::new(self, traded().map(seat).collect(), tenures);
            Engine { daily: Daily::new(self, tenures, charts), ..engine }.run(attempt)
        })
    }
}

impl<'a> Engine<'a> {
    fn new(backtest: &'a Backtest<'a>, seats: Vec<Seat<'a>>, tenures: &'a [Tenure<'a>]) -> Self {
        let first_of = |tenure: &Tenure| {
            tenures.iter().take_while(|other| other.strategy.name != tenure.strategy.name).count()
        };
        Self {
            account: Account::new(&backtest.spec.mandate, backtest.balance()),
            seats,
            tenures,
            daily: None,
            tallies: vec![(0, Money::ZERO); tenures.len()],
            tally_of: tenures.iter().map(first_of).collect(),
            calm: None,
            every_bar: backtest.spec.every_bar,
            run: Run::default(),
        }
    }

    fn run(mut self, attempt: Option<(Attempt, Time)>) -> Run {
        let end = attempt.as_ref().map_or(Time::MAX, |&(_, end)| end);
        if let Some((attempt, _)) = attempt {
            self.account.begin(attempt);
        }
        while !self.account.is_decided() && self.account.facts.now < end {
            match self.next_moment().min(end) {
                Time::MAX => break,
                now => self.visit(now),
            }
        }
        let open = self.seats.iter().filter_map(|seat| seat.still_open(&self.account)).collect();
        Run { open, standing: self.account.standing(), ..self.run }
    }

    /// When something can next happen. [`Time::MAX`] once nothing can.
    #[inline]
    fn next_moment(&mut self) -> Time {
        let Account { state, facts, book, .. } = &self.account;
        let (soon, mut next, mut until) = (just_after(facts.now), Time::MAX, Time::MAX);
        for seat in &mut self.seats {
            match &self.calm {
                _ if !seat.is_busy => next = next.min(seat.candidates.next_at),
                None => until = soon,
                Some(calm) => {
                    let (band, expires) = book.calm(seat.market.contract);
                    seat.band = band.and(calm.band(state, facts, seat.market.contract));
                    until = until.min(calm.until).min(expires).min(seat.wakes_at()).max(soon);
                }
            }
        }
        if until > soon {
            for seat in self.seats.iter_mut().filter(|seat| seat.is_busy) {
                next = seat.first_stir(next.min(until)).unwrap_or(next);
            }
        }
        if until < next {
            next = self.seats.iter_mut().map(|seat| seat.moment_from(until)).fold(next, Time::min);
        }
        next
    }

    #[inline]
    fn visit(&mut self, now: Time) {
        self.account.facts.now = now;
        self.account.facts.markets.clear();
        let is_still = self.calm.as_ref().is_some_and(|calm| now < calm.until);
        if self.account.state.has_exposure() || !is_still {
            self.catch_up();
        }
        for index in 0..self.seats.len() {
            let Some(seat) = self.seats.get_mut(index) else { break };
            let was_busy = seat.is_busy;
            seat.is_busy = was_busy && self.account.has_exposure_in(seat.market.contract);
            if seat.is_busy || seat.candidates.next_at > now {
                continue;
            }
            if let Some((candidate, origin)) = seat.candidates.take(now, &mut self.account.facts) {
                if !was_busy {
                    seat.look(now, candidate.signal.row + 1);
                    self.account.facts.markets.push(seat.market);
                }
                self.propose(index, &candidate, origin);
            }
        }
    }

    #[inline]
    fn catch_up(&mut self) {
        for seat in self.seats.iter_mut().filter(|seat| seat.is_busy) {
            if let Some(closed) = seat.catch_up(&mut self.account) {
                let place = self.tally_of.get(closed.origin.tenure as usize);
                if let Some((trades, net)) = place.and_then(|&at| self.tallies.get_mut(at)) {
                    (*trades, *net) = (*trades + 1, *net + closed.net());
                }
                self.run.trades.push(closed);
                self.account.review();
            }
            self.account.facts.markets.push(seat.market);
        }
        self.account.read_broker();
        self.settle();
    }

    /// Carries out the duties, and finds how long no more can fall due.
    #[inline]
    fn settle(&mut self) {
        self.calm = Some(self.account.calm());
        if self.every_bar || !self.calm.as_ref().is_some_and(|calm| calm.is_certain) {
            let is_done = self.account.do_duties();
            self.calm = (is_done && !self.every_bar).then(|| self.account.calm());
        }
    }

    #[inline]
    fn propose(&mut self, index: usize, candidate: &Candidate, origin: Origin) {
        let tenure = origin.tenure as usize;
        let (Some(seat), Some(Tenure { strategy, .. })) =
            (self.seats.get_mut(index), self.tenures.get(tenure))
        else {
            return;
        };
        let Some(planned) =
            Planned::new(&seat.market.instrument, &candidate.signal, candidate.close)
        else {
            return self.run.refuse(vec!["stop_too_far"]);
        };
        if let Some(daily) = &self.daily {
            daily.tell(&mut self.account.facts, tenure, seat.market.instrument.calendar);
        }
        let tally = self.tally_of.get(tenure).and_then(|&place| self.tallies.get(place));
        let proven = tally.is_some_and(|&(trades, net)| Planned::is_proven(trades, net));
        if let Err(codes) = self.account.enter(&planned, strategy, &seat.market, proven) {
            return self.run.refuse(codes);
        }
        seat.entered(origin, strategy.timeframe, self.account.facts.now);
        self.run.admitted += 1;
        // The gate admits no entry that a duty would cancel at once, so only the next bar matters.
        self.calm = None;
        if self.every_bar {
            self.account.do_duties();
        }
    }
}

impl Run {
    pub(crate) fn open_pnl(&self) -> Money {
        self.open.iter().map(Closed::net).sum()
    }

    #[cold]
    fn refuse(&mut self, codes: Vec<&'static str>) {
        self.refused += 1;
        codes.into_iter().for_each(|code| *self.refusals.entry(code).or_default() += 1);
    }
}
