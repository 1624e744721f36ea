//! Times a cold scan of the bundled strategies, and a moving-average cross over two million bars.
//!
//! `cargo run --release -p checkrein-signals --example signals [-- scan]`

#![expect(clippy::print_stdout, reason = "it reports its timings")]

use std::{error::Error, hint::black_box, time::Instant};

use checkrein_market::{Bar, Bars, Catalog, Instrument, Time, Timeframe};
use checkrein_signals::{Evaluator, Library, Strategy};

const CROSS: &str = "---
name: cross
description: A moving-average cross with a fixed ten-point stop.
instruments: [MNQ]
timeframe: 3m
mtf: reversal
rules:
  long: [ema(9) crosses_above ema(20)]
  short: [ema(9) crosses_below ema(20)]
risk: {stop: 10}
---";

fn main() -> Result<(), Box<dyn Error>> {
    let instrument = Catalog::default().get("MNQ".parse()?);
    let bars = random_walk(5000, &instrument)?;
    let library = Library::bundled();
    timed("parse the library", || library.valid().count());
    let scan = || Evaluator::new(&bars, &instrument).scan(library.valid());
    timed("first scan of 5,000 bars", || scan().map_or(0, |scan| scan.verdicts.len()));
    if std::env::args().any(|argument| argument == "scan") {
        return Ok(());
    }
    let (bars, cross) = (random_walk(2_000_000, &instrument)?, Strategy::parse(CROSS, "cross")?);
    for _ in 0..3 {
        timed("cross over 2,000,000 bars, a block at a time", || {
            let evaluator = Evaluator::new(&bars, &instrument);
            let block = |start| evaluator.signals_in(&cross, start..start + 16_384).len();
            (0..bars.len()).step_by(16_384).map(block).sum()
        });
    }
    let own_rules = library.valid().filter(|strategy| strategy.policy.is_none());
    for strategy in [&cross; 3].into_iter().chain(own_rules) {
        let label = format!("{} over 2,000,000 bars", strategy.name);
        let mut strategy = strategy.clone();
        strategy.timeframe = bars.timeframe();
        timed(&label, || Evaluator::new(&bars, &instrument).signals(&strategy).len());
    }
    Ok(())
}

fn timed(label: &str, work: impl FnOnce() -> usize) {
    let start = Instant::now();
    let results = black_box(work());
    println!("{:>9.3} ms  {label} ({results} results)", start.elapsed().as_secs_f64() * 1e3);
}

fn random_walk(count: usize, instrument: &Instrument) -> Result<Bars, Box<dyn Error>> {
    let timeframe: Timeframe = "3m".parse()?;
    let first: Time = "2010-01-04T23:00:00Z".parse()?;
    let next_session = |time| instrument.calendar.session_from(time);
    let times = std::iter::successors(next_session(first), |last| next_session(last.close))
        .flat_map(|session| {
            std::iter::successors(Some(session.open), |&time| Some(time + timeframe.duration()))
                .take_while(move |&time| time < session.close)
        });
    let (mut random, mut close) = (fastrand::Rng::with_seed(1), 20_000.0_f64);
    let bar = |time| {
        let mut ticks = |from, to| f64::from(random.i32(from..=to)) * 0.25;
        let open = close;
        close += ticks(-20, 20);
        let (high, low) = (open.max(close) + ticks(0, 8), open.min(close) - ticks(0, 8));
        Bar { time, open, high, low, close, volume: ticks(100, 2000) * 4.0 }
    };
    Ok(Bars::new(timeframe, times.take(count).map(bar).collect())?)
}
