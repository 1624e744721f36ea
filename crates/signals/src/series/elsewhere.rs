//! Values from another symbol or a higher timeframe, each known only once its own bar has closed.

use std::borrow::Cow;

use checkrein_market::{Bars, Instrument, Symbol, Timeframe};

use super::{Column, Steps, at};
use crate::{
    Evaluator,
    rule::{Expr, Source},
};

/// A value goes missing when this many of its own bars have failed to arrive.
const STALE_BARS: i64 = 3;

pub(super) fn of(here: &Evaluator, symbol: Symbol, expr: &Expr) -> Column {
    let own = (symbol == here.instrument.symbol).then_some((here.bars, here.instrument));
    let supplied = here.others.iter().copied().find(|(_, other)| other.symbol == symbol);
    let Some((bars, instrument)) = own.or(supplied) else { return Steps::new().into() };
    // Finer bars are combined, so that a length counts the same bars for both symbols.
    let frame = here.bars.timeframe();
    let combined = (bars.timeframe() < frame).then(|| bars.resample(frame, instrument.calendar));
    let bars = combined.and_then(Result::ok).map_or(Cow::Borrowed(bars), Cow::Owned);
    aligned(here, &beside(here, &bars, &instrument), expr)
}

pub(super) fn on(here: &Evaluator, frame: Timeframe, expr: &Expr) -> Column {
    if frame == here.bars.timeframe() {
        return Column::Dense(here.whole(expr).into_owned());
    }
    if let Some(daily) =
        here.daily.filter(|daily| daily.timeframe() <= frame && !frame.is_intraday())
    {
        let expr = Source::On(frame, Box::new(expr.clone())).output(0);
        return aligned(here, &beside(here, daily, &here.instrument), &expr);
    }
    let (groups, mut steps) = (&here.candles(frame).list, Steps::new());
    if let (Some(first), Ok(all)) = (groups.first(), here.bars.resample(frame, here.calendar())) {
        let bars = all.slice(all.time.partition_point(|&stamp| stamp < first.stamp)..all.len());
        let there = beside(here, &bars, &here.instrument);
        let values = there.whole(expr);
        for group in groups {
            if let Ok(row) = bars.time.binary_search(&group.stamp) {
                steps.set(group.known_from, [at(&values, row)]);
            }
        }
    }
    steps.into()
}

/// An evaluator of other bars that can read the same symbols.
fn beside<'b>(here: &Evaluator<'b>, bars: &'b Bars, instrument: &Instrument) -> Evaluator<'b> {
    let known = here.others.iter().copied().chain([(here.bars, here.instrument)]);
    known.fold(Evaluator::new(bars, instrument), |there, (bars, of)| there.with_other(bars, &of))
}

/// For each bar here, the value on the latest bar there that has closed by its close.
fn aligned(here: &Evaluator, there: &Evaluator, expr: &Expr) -> Column {
    let values = there.whole(expr);
    // Daily bars of one market close in the order of their dates, which spares the calendar.
    let by_date = here.calendar() == there.calendar()
        && [here, there].iter().all(|of| of.bars.timeframe() == Timeframe::Day);
    let close = |of: &Evaluator, row: usize| {
        if by_date { of.bars.time.get(row).copied() } else { of.days().close(of.bars, row) }
    };
    let mut arriving =
        (0..there.bars.len()).filter_map(|row| close(there, row)).zip(&*values).peekable();
    let length = |of: &Evaluator| of.bars.timeframe().duration().millis();
    let life = STALE_BARS * (length(there) / length(here)).max(1);
    let (mut latest, mut age) = (f64::NAN, 0);
    let value = |row| {
        let now = close(here, row);
        age += 1;
        while let Some((closed, &value)) = arriving.next_if(|&(closed, _)| Some(closed) <= now) {
            // Bars that ended long before the first one here are already stale.
            let waited = now.filter(|_| row == 0).map_or(0, |now| (now - closed).millis());
            (latest, age) = (value, if waited > STALE_BARS * length(there) { life } else { 0 });
        }
        if age < life { latest } else { f64::NAN }
    };
    Column::Dense((0..here.bars.len()).map(value).collect())
}
