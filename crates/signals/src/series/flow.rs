//! Order flow: how much more of each bar's volume was bought than sold.

use checkrein_market::Columns;

use super::{Column, at};
use crate::Evaluator;

/// The bar's own figures where it has them, and otherwise an estimate from where it closed.
pub(super) fn deltas(on: &Evaluator) -> Vec<Column> {
    let [bought, sold, given] =
        [Columns::BUY_VOLUME, Columns::SELL_VOLUME, Columns::DELTA].map(|name| on.field(name));
    let bars = on.bars;
    let one = |row: usize| {
        let (bought, sold, volume) = (at(bought, row), at(sold, row), at(&bars.volume, row));
        if bought + sold > 0.0 && (volume.is_nan() || bought + sold >= volume / 2.0) {
            return (bought - sold, bought + sold);
        }
        if !at(given, row).is_nan() {
            return (at(given, row), volume);
        }
        let [high, low, close] = [&bars.high, &bars.low, &bars.close].map(|column| at(column, row));
        let share = if high > low {
            (2.0 * close - high - low) / (high - low)
        } else {
            let change = close - at(&bars.close, row.saturating_sub(1));
            if change == 0.0 { 0.0 } else { change.signum() }
        };
        (volume * share, volume)
    };
    let (deltas, volumes) = (0..bars.len()).map(one).unzip();
    vec![Column::Dense(deltas), Column::Dense(volumes)]
}
