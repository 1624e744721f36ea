//! Pivots: bars that stand out from their neighbours.

use checkrein_market::{Bars, Side};

use super::{Column, Steps};

/// The row and value of each peak (for `Buy`) or trough that is strictly beyond `width` values on
/// each side.
pub(crate) fn pivots(
    values: &[f64],
    width: usize,
    side: Side,
) -> impl DoubleEndedIterator<Item = (usize, f64)> {
    let sign = side.sign() as f64;
    values.windows(2 * width + 1).enumerate().filter_map(move |(start, window)| {
        let middle = *window.get(width)?;
        let beaten = window.iter().filter(|&&other| other * sign < middle * sign).count();
        (beaten == 2 * width).then_some((start + width, middle))
    })
}

pub(super) fn latest(bars: &Bars, width: usize) -> Vec<Column> {
    let column = |(values, side): (&Vec<f64>, Side)| {
        let mut steps = Steps::new();
        pivots(values, width, side).for_each(|(row, value)| steps.set(row + width, [value]));
        steps.into()
    };
    [(&bars.high, Side::Buy), (&bars.low, Side::Sell)].map(column).into()
}
