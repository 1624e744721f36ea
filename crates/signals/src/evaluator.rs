//! Gives expressions their values.
//!
//! A series that depends on history is computed over all the bars when it is first read, and kept.
//! Arithmetic is done only for the rows that are asked for, so a scan pays for one.

use std::{borrow::Cow, fmt, hash::Hash, ops::Range, sync::OnceLock};

use checkrein_market::{Bars, Calendar, Instrument, Symbol, Timeframe};
use elsa::sync::FrozenMap;

use crate::{
    Formula,
    rule::{Expr, Part, ProfileSpec, Source},
    series::{self, Candles, Column, Days, Ordering, Profiles, gather},
};

/// Evaluates any number of strategies on one symbol's closed bars. Threads may share it.
pub struct Evaluator<'a> {
    pub(crate) bars: &'a Bars,
    pub(crate) instrument: Instrument,
    pub(crate) others: Vec<(&'a Bars, Instrument)>,
    pub(crate) daily: Option<&'a Bars>,
    /// Other symbols' intraday bars as daily ones.
    pub(crate) combined: Memo<Symbol, Option<Bars>>,
    days: OnceLock<Days>,
    columns: Memo<Source, Vec<Column>>,
    candles: Memo<Timeframe, Candles>,
    profiles: Memo<ProfileSpec, Profiles>,
    /// `None` where averages are better stored.
    orderings: Option<Memo<(Expr, Expr), Option<Ordering>>>,
}

impl<'a> Evaluator<'a> {
    /// Computes nothing yet.
    pub fn new(bars: &'a Bars, instrument: &Instrument) -> Self {
        Self {
            bars,
            instrument: *instrument,
            others: Vec::new(),
            daily: None,
            combined: Memo::default(),
            days: OnceLock::new(),
            columns: Memo::default(),
            candles: Memo::default(),
            profiles: Memo::default(),
            orderings: (bars.len() >= Ordering::WORTH_IT).then(Memo::default),
        }
    }

    /// Adds a symbol for rules to read with `of`; [`Strategy::other_symbols`] tells which.
    /// Without it such values are missing.
    ///
    /// [`Strategy::other_symbols`]: crate::Strategy::other_symbols
    pub fn with_other(mut self, bars: &'a Bars, instrument: &Instrument) -> Self {
        self.others.push((bars, *instrument));
        Self { columns: Memo::default(), ..self }
    }

    /// Adds this symbol's daily bars, for `on("1d", …)` and the daily line of
    /// [`mtf_read`](Self::mtf_read). They play no part in the trend rule.
    pub fn with_daily(self, daily: &'a Bars) -> Self {
        Self { daily: Some(daily), columns: Memo::default(), ..self }
    }

    /// Stores even the averages that are quicker to compute and forget, since they will recur.
    pub fn for_many_runs(self) -> Self {
        Self { orderings: None, ..self }
    }

    /// About how many values its series hold.
    pub fn values_kept(&self) -> usize {
        (self.columns.0.len() + self.candles.0.len() + self.profiles.0.len()) * self.bars.len()
    }

    pub fn bars(&self) -> &'a Bars {
        self.bars
    }

    /// The formula's value on every bar, NaN where it is missing.
    pub fn column(&self, formula: &Formula) -> Cow<'_, [f64]> {
        self.whole(&formula.expr)
    }

    pub(crate) fn calendar(&self) -> Calendar {
        self.instrument.calendar
    }

    pub(crate) fn last_row(&self) -> Option<usize> {
        self.bars.len().checked_sub(1)
    }

    pub(crate) fn days(&self) -> &Days {
        self.days.get_or_init(|| Days::new(self.bars, self.calendar()))
    }

    pub(crate) fn candles(&self, frame: Timeframe) -> &Candles {
        self.candles.get(&frame, || Candles::new(self.bars, frame, self.calendar()))
    }

    pub(crate) fn ordering(&self, left: &Expr, right: &Expr) -> Option<&Ordering> {
        let (orderings, pair) = (self.orderings.as_ref()?, (left.clone(), right.clone()));
        orderings.get(&pair, || Ordering::new(self, left, right)).as_ref()
    }

    pub(crate) fn whole(&self, expr: &Expr) -> Cow<'_, [f64]> {
        self.values(expr, &Rows::Span(0..self.bars.len()), 0)
    }

    pub(crate) fn value(&self, expr: &Expr, row: usize, lag: usize) -> f64 {
        series::at(&self.values(expr, &Rows::Listed(&[row]), lag), 0)
    }

    /// One value for each of `rows`, as it was `lag` bars earlier.
    pub(crate) fn values(&self, expr: &Expr, rows: &Rows, lag: usize) -> Cow<'_, [f64]> {
        let constant = |value: f64| Cow::Owned(vec![value; rows.len()]);
        match expr {
            Expr::Number(number) => constant(number.0),
            Expr::Tick => constant(self.instrument.tick.to_f64()),
            Expr::Bar(part) => gather(self.part(*part), rows, lag),
            Expr::Field(name) => gather(self.field(name), rows, lag),
            Expr::Lag(inner, bars) => self.values(inner, rows, lag + bars),
            Expr::Binary(operator, left, right) => {
                let (left, right) = (self.values(left, rows, lag), self.values(right, rows, lag));
                left.iter()
                    .zip(&*right)
                    .map(|(&left, &right)| operator.apply(left, right))
                    .collect()
            }
            Expr::Output(source, index) => {
                let columns = self.columns.get(source, || series::compute(self, source));
                columns.get(*index).map_or_else(|| constant(f64::NAN), |one| one.read(rows, lag))
            }
            Expr::Profile(spec, level) => {
                let profiles = self.profiles.get(spec, || Profiles::new(self, *spec));
                profiles.read(self, *level, rows, lag).into()
            }
        }
    }

    pub(crate) fn part(&self, part: Part) -> &'a [f64] {
        match part {
            Part::Open => &self.bars.open,
            Part::High => &self.bars.high,
            Part::Low => &self.bars.low,
            Part::Close => &self.bars.close,
            Part::Volume => &self.bars.volume,
        }
    }

    /// Empty if the bars lack it.
    pub(crate) fn field(&self, name: &str) -> &'a [f64] {
        self.bars.fields.get(name).map_or(&[], Vec::as_slice)
    }
}

impl fmt::Debug for Evaluator<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Evaluator({} bars of {})", self.bars.len(), self.instrument.symbol)
    }
}

/// Rows of the bars, in rising order.
#[derive(Debug, Clone)]
pub(crate) enum Rows<'r> {
    Span(Range<usize>),
    Listed(&'r [usize]),
}

impl Rows<'_> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Span(span) => span.len(),
            Self::Listed(rows) => rows.len(),
        }
    }

    #[inline]
    pub(crate) fn nth(&self, index: usize) -> Option<usize> {
        match self {
            Self::Span(span) => Some(span.start + index),
            Self::Listed(rows) => rows.get(index).copied(),
        }
    }

    /// `value` of the row `lag` before each, and NaN where that is before the first bar.
    #[inline]
    pub(crate) fn read(&self, lag: usize, mut value: impl FnMut(usize) -> f64) -> Vec<f64> {
        let one = |row: usize| row.checked_sub(lag).map_or(f64::NAN, &mut value);
        match self {
            Self::Span(span) => span.clone().map(one).collect(),
            Self::Listed(rows) => rows.iter().copied().map(one).collect(),
        }
    }
}

/// Values that are each computed once. No lock is held meanwhile, so one may ask for another.
pub(crate) struct Memo<K, V>(FrozenMap<K, Box<OnceLock<V>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(FrozenMap::new())
    }
}

impl<K: Clone + Eq + Hash, V> Memo<K, V> {
    pub(crate) fn get(&self, key: &K, compute: impl FnOnce() -> V) -> &V {
        let slot = self.0.get(key).unwrap_or_else(|| self.0.insert(key.clone(), Box::default()));
        slot.get_or_init(compute)
    }
}
