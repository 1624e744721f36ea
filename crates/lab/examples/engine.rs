//! Times the engine on bars that are already loaded, for profiling.
//!
//! `engine FILE SYMBOL MANDATE_OR_PRESET STRATEGY... [name=values]...` prints, for each strategy,
//! the quickest of `REPS` runs, or the time that a sweep took.

#![expect(clippy::print_stdout, reason = "it reports its timings")]

use std::{env, error::Error, fs, path::Path, time::Instant};

use checkrein_formats::Options;
use checkrein_kernel::{MandateFile, Preset};
use checkrein_lab::{Backtest, Grid, Input, Question, Shard, Spec};
use checkrein_signals::Library;

/// As in the product.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [file, symbol, mandate, rest @ ..] = arguments.as_slice() else {
        return Err("give a file, a symbol, a mandate and strategies".into());
    };
    let (axes, names): (Vec<_>, Vec<_>) = rest.iter().partition(|word| word.contains('='));
    let grid = Grid::new(axes.iter().map(|axis| axis.parse()).collect::<Result<_, _>>()?)?;
    let reps = env::var("REPS").map_or(Ok(5), |reps| reps.parse())?;
    let (symbol, library) = (symbol.parse()?, Library::bundled());
    let mandates = MandateFile::parse(&match mandate.parse::<Preset>() {
        Ok(preset) => preset.text(&[symbol]).into_bytes(),
        Err(_) => fs::read(mandate)?,
    })?;
    let bars = checkrein_formats::read(file, &Options::default())?.bars;
    for name in names {
        let bundled = library.get(name).and_then(Result::ok).cloned();
        let strategy = bundled.map_or_else(|| library.load(Path::new(name)), Ok)?;
        let (instrument, bars) = (mandates.catalog.get(symbol), bars.clone());
        let input = Input { instrument, bars, source: file.clone(), notes: vec![], traded: true };
        let mandate = mandates.accounts.values().next().ok_or("there is no account")?.clone();
        let spec = Spec::new(vec![(&strategy, Default::default())], &library, mandate);
        let began = Instant::now();
        let backtest = Backtest::new(vec![input], spec)?;
        let prepared = began.elapsed().as_secs_f64();
        let (mut engine, mut whole, mut trades) = (f64::MAX, f64::MAX, 0);
        for _ in 0..reps {
            let began = Instant::now();
            let sweep = (!axes.is_empty()).then(|| backtest.sweep(&grid, Shard::WHOLE, || ()));
            let sweep = sweep.transpose()?;
            let report =
                backtest.report(Question { sweep: sweep.as_ref(), ..Question::default() })?;
            (engine, trades) = (engine.min(report.engine_seconds), report.trades);
            whole = whole.min(began.elapsed().as_secs_f64());
        }
        println!(
            "{:20} {trades:7} trades; to prepare {prepared:.4} s, engine {engine:.4} s, with sweep \
             and report {whole:.4} s",
            strategy.name
        );
    }
    Ok(())
}
