//! Any text is either refused with a printable error, or evaluates without a panic.

#![no_main]

use std::sync::LazyLock;

use checkrein_market::{Bar, Bars, Catalog, Duration, Instrument, Time, Timeframe};
use checkrein_signals::{Evaluator, Formula, Library, Params, Strategy};
use libfuzzer_sys::fuzz_target;

/// Two days of half-hour bars, with one flat bar and one of unknown volume.
static MARKET: LazyLock<(Bars, Instrument)> = LazyLock::new(|| {
    let start: Time = "2025-03-03T23:00:00Z".parse().expect("a time");
    let bar = |row: i64| {
        let (close, reach) = (100.0 + (row * row % 23) as f64, (row % 50).min(3) as f64);
        Bar {
            time: start + Duration::minutes(30 * row),
            open: close - reach / 2.0,
            high: close + reach,
            low: close - reach,
            close,
            volume: if row == 80 { f64::NAN } else { (row % 7) as f64 },
        }
    };
    let timeframe = Timeframe::minutes(30).expect("a timeframe");
    let bars = Bars::new(timeframe, (0..96).map(bar).collect()).expect("valid bars");
    (bars, Catalog::default().get("MNQ".parse().expect("a symbol")))
});

static LIBRARY: LazyLock<Library> = LazyLock::new(Library::bundled);

fuzz_target!(|data: &[u8]| {
    let (bars, instrument) = &*MARKET;
    let evaluator = Evaluator::new(bars, instrument);
    match Strategy::from_bytes(data, "fuzz").and_then(|strategy| LIBRARY.link(strategy)) {
        Ok(mut strategy) => {
            strategy.timeframe = bars.timeframe();
            strategy.instruments.push(instrument.symbol);
            let last = evaluator.signals(&strategy).pop().filter(|s| s.row + 1 == bars.len());
            for verdict in evaluator.scan([&strategy]).expect("there are bars").verdicts {
                assert_eq!(verdict.signal, last);
                assert_eq!(verdict.reasons().to_string().is_empty(), last.is_some());
            }
        }
        Err(invalid) => assert!(!invalid.to_string().is_empty()),
    }
    match Formula::parse(&String::from_utf8_lossy(data), &Params::default()) {
        Ok(formula) => assert_eq!(evaluator.column(&formula).len(), bars.len()),
        Err(invalid) => assert!(!invalid.to_string().is_empty()),
    }
});
