//! Runs any TA-Lib function over the bars.
//!
//! TA-Lib does not expect NaN, and one would spoil every later value of a running sum. So a
//! function runs on each unbroken stretch of known inputs, and warms up again after a gap.

use std::{borrow::Cow, ops::Range};

use ta_lib::{
    Core, RetCode,
    abstract_api::{
        FuncFlags, FuncId, InputFlags, InputType, OptInputType, OutputType, ParamHolder,
    },
};

use super::{Column, part};
use crate::{
    Evaluator,
    rule::{Expr, Number, Part},
};

pub(crate) fn accepts(function: FuncId, options: &[Number]) -> bool {
    prepare(&Core::new(), function, options).and_then(|call| call.lookback()).is_ok()
}

fn prepare<'c>(
    core: &'c Core,
    function: FuncId,
    options: &[Number],
) -> Result<ParamHolder<'c>, RetCode> {
    let mut call = function.new_call(core);
    for (index, (info, &Number(value))) in
        function.info().opt_inputs.iter().zip(options).enumerate()
    {
        match info.kind {
            OptInputType::RealRange { .. } | OptInputType::RealList { .. } => {
                call.set_opt_input(index, value)
            }
            _ => call.set_opt_input(index, value as i32),
        }?;
    }
    Ok(call)
}

pub(super) fn call(
    on: &Evaluator,
    function: FuncId,
    inputs: &[Expr],
    options: &[Number],
) -> Vec<Column> {
    let info = function.info();
    let series: Vec<Cow<[f64]>> = inputs.iter().map(|input| on.whole(input)).collect();
    let is_price = |input: &Expr| matches!(input, Expr::Bar(part) if *part != Part::Volume);
    let mut doubtful: Vec<&[f64]> = series
        .iter()
        .zip(inputs)
        .filter(|(_, input)| !is_price(input))
        .map(|(s, _)| &**s)
        .collect();
    if info.inputs.iter().any(|input| input.flags.contains(InputFlags::PRICE_VOLUME)) {
        doubtful.push(&on.bars.volume);
    }
    // Zeroed memory is free until it is written, which filling it with NaN first would do twice.
    let mut outputs: Vec<Vec<f64>> =
        info.outputs.iter().map(|_| vec![0.0; on.bars.len()]).collect();
    let blank = |outputs: &mut [Vec<f64>], rows: Range<usize>| {
        outputs
            .iter_mut()
            .filter_map(|out| out.get_mut(rows.clone()))
            .for_each(|gap| gap.fill(f64::NAN));
    };
    let mut done = 0;
    for rows in stretches(&doubtful, on.bars.len()) {
        if let Ok(written) = run(on, function, &series, options, rows, &mut outputs) {
            blank(&mut outputs, done..written.start);
            done = written.end;
        }
    }
    blank(&mut outputs, done..on.bars.len());
    if info.flags.contains(FuncFlags::NAN_INF_OUTPUT) {
        outputs
            .iter_mut()
            .flatten()
            .filter(|value| value.is_infinite())
            .for_each(|value| *value = f64::NAN);
    }
    outputs.into_iter().map(Column::Dense).collect()
}

/// The runs of rows on which all of `columns` are finite.
fn stretches(columns: &[&[f64]], len: usize) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let is_known =
            |&row: &usize| columns.iter().all(|column| super::at(column, row).is_finite());
        let first = (start..len).find(is_known)?;
        start = if columns.is_empty() {
            len
        } else {
            (first..len).find(|row| !is_known(row)).unwrap_or(len)
        };
        Some(first..start)
    })
}

/// Returns the rows that now have values.
fn run(
    on: &Evaluator,
    function: FuncId,
    series: &[Cow<[f64]>],
    options: &[Number],
    rows: Range<usize>,
    outputs: &mut [Vec<f64>],
) -> Result<Range<usize>, RetCode> {
    let (core, info, bars) = (Core::new(), function.info(), on.bars);
    let mut call = prepare(&core, function, options)?;
    let first = rows.start + call.lookback()?;
    if first >= rows.end {
        return Ok(rows.end..rows.end);
    }
    let mut series = series.iter().map(|values| part(values, &rows));
    let [open, high, low, close, volume] =
        [&bars.open, &bars.high, &bars.low, &bars.close, &bars.volume]
            .map(|all| Some(part(all, &rows)));
    for (slot, input) in info.inputs.iter().enumerate() {
        match input.kind {
            InputType::Price => call.set_price_input(slot, open, high, low, close, volume, None),
            _ => call.set_input(slot, series.next().unwrap_or_default()),
        }?;
    }
    let is_whole = |kind| matches!(kind, OutputType::Integer);
    let mut wholes: Vec<Vec<i32>> = info
        .outputs
        .iter()
        .map(|out| vec![0; if is_whole(out.kind) { rows.end - first } else { 0 }])
        .collect();
    for (index, (real, whole)) in outputs.iter_mut().zip(&mut wholes).enumerate() {
        if whole.is_empty() {
            call.set_output(index, real.get_mut(first..rows.end).unwrap_or_default())?;
        } else {
            call.set_int_output(index, whole)?;
        }
    }
    let count = call.call(0, rows.len() - 1)?.count;
    for (real, whole) in outputs.iter_mut().zip(wholes) {
        real.iter_mut().skip(first).zip(whole).for_each(|(slot, value)| *slot = value.into());
    }
    Ok(first..first + count)
}
