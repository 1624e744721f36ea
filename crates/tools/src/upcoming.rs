//! Looks ahead in a simulated home for when strategies will fire. Only the owner's commands do;
//! no tool can.

use checkrein_market::{Duration, Side, StrategyName, Symbol, Time, Timeframe};
use checkrein_signals::Strategy;

use crate::{
    Context, Failure,
    bars_file::{Chart, full_history},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Upcoming {
    /// The first time at which it can be acted on.
    pub at: Time,
    pub symbol: Symbol,
    pub timeframe: Timeframe,
    pub strategy: StrategyName,
    pub side: Side,
}

/// The candidates of `strategies` after the clock, earliest first: all, or those that come `within`
/// some time, for which only the bars near the clock are read.
pub fn upcoming(
    context: &mut Context,
    strategies: &[&Strategy],
    within: Option<Duration>,
) -> Result<Vec<Upcoming>, Failure> {
    let (now, tapes) = (context.now()?, context.simulation()?.tapes);
    let timeframes: std::collections::BTreeSet<_> =
        strategies.iter().map(|strategy| strategy.timeframe).collect();
    let mut found = Vec::new();
    for (symbol, finest) in tapes.symbols() {
        let instrument = context.instrument(symbol)?;
        let calendar = instrument.calendar;
        for &timeframe in timeframes.iter().filter(|&&timeframe| finest.divides(timeframe)) {
            let rows = |span: Duration| (span.millis() / finest.duration().millis()) as usize;
            let (behind, spare) = (full_history(timeframe) + 1, 2);
            let per_bar = rows(timeframe.duration());
            let stored = match within {
                None => tapes.load(symbol)?,
                Some(span) => tapes
                    .around(symbol, now, (behind * per_bar, rows(span) + spare * per_bar))?
                    .into(),
            };
            let chart = Chart::new(instrument, stored.resample(timeframe, calendar)?);
            let chart = chart.with_others(context, strategies.iter().copied())?;
            let (evaluator, bars) = (chart.evaluator(), &chart.bars);
            let actionable = |row: usize| {
                let closes = calendar.bar_span(*bars.time.get(row)?, timeframe).1;
                // The last bar has none after it to fill on.
                calendar
                    .actionable(closes, timeframe)
                    .filter(|&at| at > now && row + 1 < bars.len())
            };
            // A daily bar that has closed may still be waiting for the open.
            let ahead = bars.closed_by(now, calendar).saturating_sub(1)..bars.len();
            for strategy in strategies {
                let signals = evaluator.signals_in(strategy, ahead.clone()).into_iter();
                found.extend(signals.filter_map(|signal| {
                    let (strategy, side) = (strategy.name, signal.side);
                    Some(Upcoming {
                        at: actionable(signal.row)?,
                        symbol,
                        timeframe,
                        strategy,
                        side,
                    })
                }));
            }
        }
    }
    found.retain(|signal| within.is_none_or(|span| signal.at - now <= span));
    found.sort_unstable_by_key(|one| (one.at, one.symbol, one.timeframe, one.strategy));
    Ok(found)
}
