//! A backtest's inputs, checked and prepared, and the questions that can be put to it.

use std::{collections::BTreeSet, ops::Range, str::FromStr, time::Instant};

use checkrein_kernel::Mandate;
use checkrein_market::{Calendar, Date, Money, ParseError, Session, Time};
use checkrein_signals::{Library, SignalKind, Status, Strategy};
use checkrein_store::Digest;
use rayon::prelude::*;

use crate::{
    Attempts, Error, Input, Report, Sweep, Walk,
    engine::{Charts, Course, Tenure},
    error::refuse,
    report::Findings,
    tape::Tape,
};

/// What a real account, whose mandate names no balance, starts with.
const USUAL_BALANCE: Money = Money::new(50_000, 0);

#[derive(Debug, Clone)]
pub struct Spec<'a> {
    /// In order of preference, each with the hash by which the owner would activate it.
    pub strategies: Vec<(&'a Strategy, Digest)>,
    /// The desk's strategies. Under `fresh_signal`, one that fires the other way blocks an entry.
    pub library: &'a Library,
    pub mandate: Mandate,
    /// Where the mandate came from, for the report.
    pub mandate_source: String,
    /// The hash of the harness, as a ledger would record it.
    pub identity: Digest,
    /// Earlier bars serve only as history.
    pub start: Option<Bound>,
    pub end: Option<Bound>,
    /// Skips no bar. It is slower, and changes nothing.
    pub every_bar: bool,
}

impl<'a> Spec<'a> {
    /// For all the bars, under no identity.
    pub fn new(
        strategies: Vec<(&'a Strategy, Digest)>,
        library: &'a Library,
        mandate: Mandate,
    ) -> Self {
        let (mandate_source, identity, start, end, every_bar) = Default::default();
        Self { strategies, library, mandate, mandate_source, identity, start, end, every_bar }
    }
}

/// One end of the period that is traded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bound {
    /// This trading day, all of it included.
    Day(Date),
    Instant(Time),
}

impl FromStr for Bound {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        // A date would also be read from the front of a time that lacks its zone.
        let day = text.trim().parse().ok().filter(|_| !text.contains(':')).map(Self::Day);
        let expected = "a date such as 2025-01-02, or a time such as 2025-01-02T14:30:00Z";
        day.or(text.parse().ok().map(Self::Instant)).ok_or_else(|| ParseError::new(text, expected))
    }
}

impl Bound {
    pub fn span(self, calendar: Calendar) -> Range<Time> {
        match self {
            Self::Day(day) => calendar.whole_day(day).open..calendar.whole_day(day).close,
            Self::Instant(time) => time..time,
        }
    }
}

/// What to find out. The default is one run of the strategies as they are written.
#[derive(Debug, Clone, Copy, Default)]
pub struct Question<'a> {
    /// Reports the best of these variants.
    pub sweep: Option<&'a Sweep>,
    /// Chooses among them afresh for each stretch, from earlier days only.
    pub walk: Option<Walk>,
    pub attempts: Option<Attempts<'a>>,
    /// How many variants were tried before, which the verdict allows for too.
    pub earlier_trials: usize,
}

#[derive(Debug)]
pub struct Backtest<'a> {
    pub(crate) spec: Spec<'a>,
    pub(crate) tapes: Vec<Tape>,
    /// The account's trading days that have a bar to trade.
    pub(crate) days: Vec<Session>,
    /// For each tape, how many of its bars open before the end of each day.
    pub(crate) day_ends: Vec<Vec<usize>>,
    pub(crate) period: Range<Time>,
    pub(crate) needs_approval: bool,
}

impl<'a> Backtest<'a> {
    pub fn new(inputs: Vec<Input>, mut spec: Spec<'a>) -> Result<Self, Error> {
        let mandate = &mut spec.mandate;
        let needs_approval = mandate.needs_approval();
        // No money is at stake, and the owner's own holdings have no bars.
        (mandate.practice, mandate.holdings) = (true, Default::default());
        mandate.starting_balance.get_or_insert(USUAL_BALANCE);
        let calendar = mandate.calendar.unwrap_or_default();
        let start = spec.start.map_or(Time::MIN, |start| start.span(calendar).start);
        let end = spec.end.map_or(Time::MAX, |end| end.span(calendar).end);
        check_strategies(&spec, &inputs)?;
        let prepare = |input: Input| {
            let mut tape = Tape::new(input, end);
            let (instrument, traded) = (tape.instrument, tape.traded);
            let mut covering = spec
                .strategies
                .iter()
                .filter(|(one, _)| traded && one.covers(&instrument))
                .peekable();
            tape.traded = covering.peek().is_some();
            covering.try_for_each(|(strategy, _)| tape.add_frame(strategy.timeframe))?;
            Ok(tape)
        };
        let tapes: Vec<_> = inputs.into_par_iter().map(prepare).collect::<Result<_, Error>>()?;
        let traded = || tapes.iter().filter(|tape| tape.traded);
        let mut symbols = traded().map(|tape| tape.instrument.symbol);
        if let Some(symbol) = symbols.find(|symbol| !spec.mandate.instruments.contains(symbol)) {
            refuse!("the mandate does not allow {symbol}; add it to the account's instruments");
        }
        let days = trading_days(traded(), calendar, start);
        if days.is_empty() {
            refuse!("no bar lies between the start and the end");
        }
        let day_ends = tapes.iter().map(|tape| day_ends(tape, &days)).collect();
        Ok(Self { spec, tapes, days, day_ends, period: start..end, needs_approval })
    }

    /// How many bars a run passes over, its history included.
    pub fn bars(&self) -> usize {
        self.tapes.iter().filter(|tape| tape.traded).map(|tape| tape.finest.bars.len()).sum()
    }

    pub fn report(&self, question: Question) -> Result<Report<'_>, Error> {
        let (mut variants, mut walked) = (Vec::new(), None);
        match (question.sweep, question.walk) {
            (None, None) => {}
            (None, Some(_)) => refuse!("a walk forward chooses among variants; give it a grid"),
            (Some(sweep), None) => variants.push((self.best(sweep)?, self.period.clone())),
            (Some(sweep), Some(walk)) => {
                let folds;
                (folds, variants) = self.walk(sweep, walk)?;
                walked = Some(folds);
            }
        }
        let tenures: Vec<_> = match question.sweep {
            None => self.spec.strategies.iter().map(|(one, _)| self.tenure(one)).collect(),
            Some(_) => variants.iter().map(|(one, during)| Tenure::new(one, during)).collect(),
        };
        let began = Instant::now();
        let charts = Charts::new(self);
        let run = self.run(Course { is_alone: true, ..Course::new(&tenures, &charts) });
        let seconds = began.elapsed().as_secs_f64() + question.sweep.map_or(0.0, |all| all.seconds);
        let first = tenures.iter().map(|tenure| tenure.during.start).min().unwrap_or_default();
        let days = self.days.partition_point(|day| day.close <= first)..self.days.len();
        let prop = question.attempts.map(|asked| self.attempts(asked, &charts, &tenures, &days));
        let prop = prop.transpose()?;
        drop(charts);
        Ok(self
            .describe(question, Findings { run, tenures: &tenures, days, seconds, walked, prop }))
    }

    pub(crate) fn tenure<'s>(&self, strategy: &'s Strategy) -> Tenure<'s> {
        Tenure::new(strategy, &self.period)
    }

    pub(crate) fn balance(&self) -> Money {
        self.spec.mandate.starting_balance.unwrap_or_default()
    }
}

fn check_strategies(spec: &Spec, inputs: &[Input]) -> Result<(), Error> {
    let mut symbols = BTreeSet::new();
    if let Some(twice) = inputs.iter().find(|input| !symbols.insert(input.instrument.symbol)) {
        refuse!("{} is given bars twice", twice.instrument.symbol);
    }
    let mut names = BTreeSet::new();
    for (strategy, _) in &spec.strategies {
        let (name, mut traded) = (strategy.name, inputs.iter().filter(|input| input.traded));
        if !names.insert(name) {
            refuse!("two strategies are named {name}");
        }
        if strategy.signal == SignalKind::Manual {
            refuse!("{name} is manual, so it has no rules to test");
        }
        if strategy.status == Status::Disabled {
            refuse!("{name} is disabled; set its status to paper");
        }
        if !traded.clone().any(|input| strategy.covers(&input.instrument)) {
            let example = traded.next().map(|input| input.instrument.symbol.to_string());
            let example = example.unwrap_or_default();
            refuse!("{name} trades none of these symbols; add {example} to its instruments");
        }
        if let Some(other) = strategy.other_symbols().iter().find(|other| !symbols.contains(other))
        {
            refuse!("{name} reads {other}; give bars for that too");
        }
    }
    Ok(())
}

fn trading_days<'t>(
    tapes: impl Iterator<Item = &'t Tape>,
    calendar: Calendar,
    start: Time,
) -> Vec<Session> {
    let mut lines: Vec<_> = tapes.map(|tape| (tape.finest.timeline(), 0)).collect();
    let (mut days, mut from) = (Vec::new(), start);
    loop {
        let nexts = lines.iter_mut().map(|(line, row)| {
            *row = line.opened_before(from, *row);
            line.opens(*row)
        });
        let Some(next) = nexts.min().filter(|&next| next < Time::MAX) else { return days };
        let day = calendar.whole_day(calendar.trading_day(next));
        from = day.close;
        days.push(day);
    }
}

fn day_ends(tape: &Tape, days: &[Session]) -> Vec<usize> {
    let (line, mut row) = (tape.finest.timeline(), 0);
    let end = |day: &Session| {
        row = line.opened_before(day.close, row);
        row
    };
    days.iter().map(end).collect()
}
