//! Looks ahead in a simulated home for when strategies will fire. Only the owner's commands do;
//! no tool can.

use checkrein_market::{Side, StrategyName, Symbol, Time, Timeframe};
use checkrein_signals::Strategy;

use crate::{Context, Failure, bars_file::Chart};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Upcoming {
    /// The first time at which it can be acted on.
    pub at: Time,
    pub symbol: Symbol,
    pub timeframe: Timeframe,
    pub strategy: StrategyName,
    pub side: Side,
}

/// The candidates of `strategies` after the clock, earliest first. At least the first `wanted` are
/// there. Each series is computed once, however far ahead they lie.
pub fn upcoming(
    context: &mut Context,
    strategies: &[&Strategy],
    wanted: usize,
) -> Result<Vec<Upcoming>, Failure> {
    const ROWS_AT_A_TIME: usize = 512;
    let (now, tapes) = (context.now()?, context.simulation()?.tapes);
    let timeframes: std::collections::BTreeSet<_> =
        strategies.iter().map(|strategy| strategy.timeframe).collect();
    let mut found = Vec::new();
    for (symbol, finest) in tapes.symbols() {
        let instrument = context.instrument(symbol)?;
        let calendar = instrument.calendar;
        for &timeframe in timeframes.iter().filter(|&&timeframe| finest.divides(timeframe)) {
            let chart = Chart::new(instrument, tapes.load(symbol)?.resample(timeframe, calendar)?);
            let chart = chart.with_others(context, strategies.iter().copied())?;
            let (evaluator, bars) = (chart.evaluator(), &chart.bars);
            let actionable = |row: usize| {
                let closes = calendar.bar_span(*bars.time.get(row)?, timeframe).1;
                // The last bar has none after it to fill on.
                calendar.actionable(closes, timeframe).filter(|_| row + 1 < bars.len())
            };
            let earlier = found.len();
            for start in (bars.closed_by(now, calendar)..bars.len()).step_by(ROWS_AT_A_TIME) {
                for strategy in strategies {
                    let signals =
                        evaluator.signals_in(strategy, start..start + ROWS_AT_A_TIME).into_iter();
                    found.extend(signals.filter_map(|signal| {
                        Some(Upcoming {
                            at: actionable(signal.row)?,
                            symbol,
                            timeframe,
                            strategy: strategy.name,
                            side: signal.side,
                        })
                    }));
                }
                if found.len() - earlier >= wanted {
                    break;
                }
            }
        }
    }
    found.sort_unstable();
    Ok(found)
}
