//! Looks back over a symbol's closed bars for where strategies fired.

use std::{collections::BTreeSet, ops::Range};

use checkrein_market::{Instrument, Side, StrategyName, Time, Timeframe};
use checkrein_signals::Strategy;

use crate::{
    Context, Failure,
    bars_file::{Chart, full_history},
};

/// Of a long period, only the last this many bars of each timeframe are searched.
const SEARCHED: usize = 2000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fired {
    /// When its bar closed.
    pub closed: Time,
    /// The first time at which it could be acted on.
    pub at: Time,
    pub timeframe: Timeframe,
    pub strategy: StrategyName,
    pub side: Side,
}

/// The candidates of `strategies`, as their texts are now, on bars that closed in `period`.
/// A strategy whose bars cannot be made from the home's has none.
pub fn fired(
    context: &mut Context,
    instrument: Instrument,
    strategies: &[&Strategy],
    period: Range<Time>,
) -> Result<Vec<Fired>, Failure> {
    let (calendar, end) = (instrument.calendar, period.end.min(context.now()?));
    let timeframes: BTreeSet<_> = strategies.iter().map(|strategy| strategy.timeframe).collect();
    let mut found = Vec::new();
    for timeframe in timeframes {
        let spanned = (end - period.start).millis() / timeframe.duration().millis();
        let searched = SEARCHED.min(spanned.max(0) as usize + 1);
        let count = searched + full_history(timeframe);
        let Ok(bars) = context.tapes()?.history(&instrument, timeframe, count, end) else {
            continue;
        };
        let chart =
            Chart::new(instrument, bars).with_others(context, strategies.iter().copied())?;
        let (evaluator, bars) = (chart.evaluator(), &chart.bars);
        let first = bars.closed_by(period.start, calendar).max(bars.len().saturating_sub(searched));
        for strategy in strategies.iter().filter(|strategy| strategy.timeframe == timeframe) {
            let signals = evaluator.signals_in(strategy, first..bars.len()).into_iter();
            found.extend(signals.filter_map(|signal| {
                let closed = calendar.bar_span(*bars.time.get(signal.row)?, timeframe).1;
                let at = calendar.actionable(closed, timeframe)?;
                Some(Fired { closed, at, timeframe, strategy: strategy.name, side: signal.side })
            }));
        }
    }
    Ok(found)
}
