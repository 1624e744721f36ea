//! The series that depend on history. Each is causal: no value depends on a later bar.

mod candles;
mod column;
pub(crate) mod daily;
mod days;
mod delivery;
mod elsewhere;
mod flow;
pub(crate) mod indicators;
mod levels;
mod ordering;
mod profile;
mod sweep;
mod swing;

pub(crate) use candles::{Candle, Candles};
pub(crate) use column::{Column, Steps, at, gather, part};
pub(crate) use days::Days;
pub(crate) use ordering::Ordering;
pub(crate) use profile::Profiles;
pub(crate) use swing::pivots;

use crate::{
    Evaluator,
    evaluator::Rows,
    rule::{Condition, Expr, Source},
};

pub(crate) fn compute(on: &Evaluator, source: &Source) -> Vec<Column> {
    match source {
        Source::TaLib { function, inputs, options } => {
            indicators::call(on, *function, inputs, options)
        }
        Source::If(parts) => vec![choose(on, &parts.0, [&parts.1, &parts.2])],
        Source::BarsSince(condition) => vec![bars_since(on, condition)],
        Source::EpisodeDay(condition, gap) => vec![daily::episode_day(on, condition, *gap)],
        Source::Market(rule) => daily::market(on, rule),
        Source::Of(symbol, expr) => vec![elsewhere::of(on, *symbol, expr)],
        Source::On(frame, expr) => vec![elsewhere::on(on, *frame, expr)],
        Source::SessionVwap => vec![levels::vwap(on, days::Day::whole)],
        Source::RegularVwap => vec![levels::vwap(on, days::Day::regular)],
        Source::Prior => levels::prior(on),
        Source::AverageDayRange(days) => vec![levels::average_range(on, *days)],
        Source::Overnight => levels::overnight(on),
        Source::OpeningRange(minutes) => levels::opening(on, *minutes, true),
        Source::InitialBalance => levels::opening(on, 60, false),
        Source::Regular => levels::regular(on),
        Source::Swing(width) => swing::latest(on.bars, *width),
        Source::Minute => vec![on.days().minutes(on.bars)],
        Source::Day => on.days().numbers(),
        Source::Flow => flow::deltas(on),
        Source::Candle(frame) => on.candles(*frame).previous(),
        Source::Forming(frame) => on.candles(*frame).forming(on.bars),
        Source::Bias(frame) => vec![on.candles(*frame).biases()],
        Source::Sweep(frame, spec) => sweep::detect(on, *frame, spec),
        Source::Delivery => delivery::detect(on),
    }
}

fn choose(on: &Evaluator, condition: &Condition, [yes, no]: [&Expr; 2]) -> Column {
    let mut values = vec![f64::NAN; on.bars.len()];
    for (truth, expr) in [(true, yes), (false, no)] {
        let rows = on.select(condition, &Rows::Span(0..on.bars.len()), 0, truth);
        for (&row, &value) in rows.iter().zip(&*on.values(expr, &Rows::Listed(&rows), 0)) {
            if let Some(slot) = values.get_mut(row) {
                *slot = value;
            }
        }
    }
    Column::Dense(values)
}

fn bars_since(on: &Evaluator, condition: &Condition) -> Column {
    let rows = 0..on.bars.len();
    let mut hits = on.select(condition, &Rows::Span(rows.clone()), 0, true).into_iter().peekable();
    let mut since = f64::NAN;
    let count = |row| {
        since = if hits.next_if_eq(&row).is_some() { 0.0 } else { since + 1.0 };
        since
    };
    Column::Dense(rows.map(count).collect())
}
