//! Trades strategies through the gate, as a rule follower would in a simulated home.
//!
//! It visits the moments at which such a home's clock stops, but for those in a calm. At each it
//! trades the bars that have closed, carries out the duties, and proposes the first candidate of
//! each symbol in which nothing is held or working.

mod account;
mod candidates;
mod seat;

use std::{collections::BTreeMap, ops::Range};

use checkrein_kernel::{Attempt, Band, ExitReason, Refusal, Standing, Verdict, calm};
use checkrein_market::{Money, Side, Time};
use checkrein_setups::Planned;
use checkrein_signals::Strategy;

pub(crate) use self::candidates::Charts;
use self::{account::Account, candidates::Candidate, seat::Seat};
use crate::{Backtest, frame::just_after};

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
    /// The gain of each position that outlasted the bars.
    pub(crate) open: Vec<Money>,
    /// How an attempt stood when the run ended.
    pub(crate) standing: Option<Standing>,
}

struct Engine<'a> {
    account: Account<'a>,
    seats: Vec<Seat<'a>>,
    tenures: &'a [Tenure<'a>],
    /// Closed trades and their result, by setup, which decide its size.
    tallies: Vec<(u32, Money)>,
    /// For each tenure, its place among the tallies.
    tally_of: Vec<usize>,
    /// Whether a duty is due that could not be done.
    is_stuck: bool,
    every_bar: bool,
    run: Run,
}

impl Backtest<'_> {
    /// Takes signals from `charts`, and those that oppose them from `shared`. With an attempt, the
    /// run ends when that is decided, or else at the time given.
    pub(crate) fn run<'a>(
        &'a self,
        charts: &'a Charts<'a>,
        shared: &'a Charts<'a>,
        tenures: &'a [Tenure<'a>],
        attempt: Option<(Attempt, Time)>,
    ) -> Run {
        let mut engine = Engine::new(self, charts, shared, tenures);
        let end = attempt.as_ref().map_or(Time::MAX, |&(_, end)| end);
        if let Some((attempt, _)) = attempt {
            engine.account.begin(attempt);
        }
        while !engine.account.is_decided() {
            let now = engine.next_moment();
            if now >= end {
                break;
            }
            engine.visit(now);
        }
        if end < Time::MAX && !engine.account.is_decided() {
            engine.visit(end);
        }
        let open = engine.seats.iter().filter_map(|seat| seat.open_gain(&engine.account)).collect();
        let standing = engine.account.standing();
        Run { open, standing, ..engine.run }
    }
}

impl<'a> Engine<'a> {
    fn new(
        backtest: &'a Backtest<'a>,
        charts: &'a Charts<'a>,
        shared: &'a Charts<'a>,
        tenures: &'a [Tenure<'a>],
    ) -> Self {
        let seat = |(index, tape)| Seat::new(tape, charts.candidates(index, tenures, shared));
        let traded = backtest.tapes.iter().enumerate().filter(|(_, tape)| tape.traded);
        let first_of = |tenure: &Tenure| {
            tenures.iter().take_while(|other| other.strategy.name != tenure.strategy.name).count()
        };
        Self {
            account: Account::new(&backtest.spec.mandate, backtest.balance()),
            seats: traded.map(seat).collect(),
            tenures,
            tallies: vec![(0, Money::ZERO); tenures.len()],
            tally_of: tenures.iter().map(first_of).collect(),
            is_stuck: false,
            every_bar: backtest.spec.every_bar,
            run: Run::default(),
        }
    }

    /// When something can next happen. [`Time::MAX`] once nothing can.
    fn next_moment(&mut self) -> Time {
        let Account { state, facts, mandate, book, .. } = &self.account;
        let free = self.seats.iter().filter(|seat| !seat.is_busy);
        let mut next = free.map(|seat| seat.candidates.next_at).min().unwrap_or(Time::MAX);
        if !state.has_exposure() {
            return next;
        }
        let (soon, mut quiet) = (just_after(facts.now), None);
        let mut until = if self.every_bar || self.is_stuck { soon } else { Time::MAX };
        for seat in self.seats.iter_mut().filter(|seat| seat.is_busy) {
            let (band, expires) = book.calm(seat.market.contract);
            if band == Band::NONE || until == soon {
                until = soon;
                break;
            }
            let calm = quiet.get_or_insert_with(|| calm(state, facts, mandate));
            seat.band = band.and(calm.band(state, facts, seat.market.contract));
            until = until.min(calm.until).min(expires).min(seat.wakes_at()).max(soon);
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

    fn visit(&mut self, now: Time) {
        self.account.facts.now = now;
        self.account.facts.markets.clear();
        for seat in self.seats.iter_mut().filter(|seat| seat.is_busy) {
            if let Some(trade) = seat.catch_up(&mut self.account) {
                let closed = seat.closed(&trade);
                let place = self.tally_of.get(closed.origin.tenure as usize);
                if let Some((trades, net)) = place.and_then(|&at| self.tallies.get_mut(at)) {
                    (*trades, *net) = (*trades + 1, *net + trade.net());
                }
                self.run.trades.push(closed);
                self.account.review();
            }
            self.account.facts.markets.push(seat.market);
        }
        self.account.read_broker();
        self.is_stuck = !self.account.do_duties();
        for index in 0..self.seats.len() {
            let Some(seat) = self.seats.get_mut(index) else { break };
            let was_busy = seat.is_busy;
            seat.is_busy = was_busy && self.account.has_exposure_in(seat.market.contract);
            if seat.is_busy || seat.candidates.next_at > now {
                continue;
            }
            let Some(candidate) = seat.candidates.take(now) else { continue };
            if !was_busy {
                seat.look(now, candidate.closed_rows, false);
                self.account.facts.markets.push(seat.market);
            }
            self.propose(index, &candidate);
        }
    }

    fn propose(&mut self, index: usize, candidate: &Candidate) {
        let tenure = candidate.origin.tenure as usize;
        let (Some(seat), Some(Tenure { strategy, .. })) =
            (self.seats.get_mut(index), self.tenures.get(tenure))
        else {
            return;
        };
        let Candidate { signal, close, closed_at, opposed, .. } = *candidate;
        let Some(planned) = Planned::new(&seat.market.instrument, &signal, close) else {
            return self.run.refuse(["stop_too_far"]);
        };
        let tally = self.tally_of.get(tenure).and_then(|&place| self.tallies.get(place));
        let proven = tally.is_some_and(|&(trades, net)| Planned::is_proven(trades, net));
        self.account.facts.setup = seat.candidates.setup(candidate);
        if let Some(setup) = &mut self.account.facts.setup {
            checkrein_setups::fired(setup, signal.side, closed_at, opposed);
        }
        match self.account.judge(&planned, strategy, &seat.market, proven) {
            Some(Verdict::Admitted(admitted)) => {
                self.account.send(&admitted);
                seat.entered(candidate.origin, strategy.timeframe, self.account.facts.now);
                self.run.admitted += 1;
                self.is_stuck = !self.account.do_duties();
                seat.is_busy = self.account.has_exposure_in(seat.market.contract);
            }
            Some(Verdict::Refused(refusals)) => self.run.refuse(refusals.iter().map(Refusal::code)),
            // The account is armed, so only an entry that would wait for the open gets a ticket.
            Some(Verdict::NeedsApproval(ticket)) => {
                let contract = ticket.proposal.contract;
                self.run.refuse([Refusal::MarketClosed { contract }.code()]);
            }
            None => self.run.refuse(["policy_budget"]),
        }
    }
}

impl Run {
    #[cold]
    fn refuse(&mut self, codes: impl IntoIterator<Item = &'static str>) {
        self.refused += 1;
        codes.into_iter().for_each(|code| *self.refusals.entry(code).or_default() += 1);
    }
}
