//! Generated bars, and short ways to evaluate rules on them.

use checkrein_market::{Bar, Bars, Calendar, Catalog, Instrument, Time, Timeframe};
use checkrein_signals::{Evaluator, Formula, Params, Strategy};

/// The start of a trading day: Monday 18:00 in New York, in the week before the clocks change.
pub(crate) const EVENING: &str = "2025-03-03T23:00:00Z";

pub(crate) fn instrument(symbol: &str) -> Instrument {
    Catalog::default().get(symbol.parse().unwrap())
}

pub(crate) fn mnq() -> Instrument {
    instrument("MNQ")
}

pub(crate) fn always_open() -> Instrument {
    Instrument { calendar: Calendar::AlwaysOpen, ..mnq() }
}

/// A seeded random walk in the instrument's open hours, with stretches of drift.
pub(crate) fn walk(of: &Instrument, timeframe: &str, start: &str, count: usize, seed: u64) -> Bars {
    let timeframe: Timeframe = timeframe.parse().unwrap();
    let is_open = |time: &Time| match timeframe {
        Timeframe::Intraday(_) => of.calendar.session_at(*time).is_some(),
        Timeframe::Day => of.calendar.session(time.utc_date()).is_some(),
        Timeframe::Week => true,
    };
    let times =
        std::iter::successors(start.parse().ok(), |&time| Some(time + timeframe.duration()));
    let (mut random, mut close, mut drift) = (fastrand::Rng::with_seed(seed), 5000.0_f64, 0);
    let bar = |time| {
        if random.u8(..40) == 0 {
            drift = random.i32(-4..=4);
        }
        let mut ticks = |from, to| f64::from(random.i32(from..=to)) * 0.25;
        let open = close;
        close += ticks(drift - 12, drift + 12);
        let (high, low) = (open.max(close) + ticks(0, 4), open.min(close) - ticks(0, 4));
        Bar { time, open, high, low, close, volume: (ticks(1, 40) * 4.0).powi(2) }
    };
    Bars::new(timeframe, times.filter(is_open).take(count).map(bar).collect()).unwrap()
}

/// Consecutive bars from open, high, low and close, each with a volume of 100.
pub(crate) fn candles(timeframe: &str, start: &str, prices: &[[f64; 4]]) -> Bars {
    let timeframe: Timeframe = timeframe.parse().unwrap();
    let times =
        std::iter::successors(start.parse().ok(), |&time| Some(time + timeframe.duration()));
    let bar = |(time, &[open, high, low, close]): (Time, &[f64; 4])| Bar {
        time,
        open,
        high,
        low,
        close,
        volume: 100.0,
    };
    Bars::new(timeframe, times.zip(prices).map(bar).collect()).unwrap()
}

/// Three-minute bars that reach one point either side of these closes.
pub(crate) fn closes(closes: &[f64]) -> Bars {
    let prices: Vec<_> =
        closes.iter().map(|&close| [close, close + 1.0, close - 1.0, close]).collect();
    candles("3m", EVENING, &prices)
}

pub(crate) fn edited(bars: &Bars, edit: impl FnOnce(&mut checkrein_market::Columns)) -> Bars {
    let mut columns = bars.clone().into_columns();
    edit(&mut columns);
    Bars::new(bars.timeframe(), columns).unwrap()
}

pub(crate) fn formula(text: &str) -> Formula {
    Formula::parse(text, &Params::default()).unwrap_or_else(|invalid| panic!("{invalid}"))
}

pub(crate) fn column(evaluator: &Evaluator, text: &str) -> Vec<Option<f64>> {
    evaluator
        .column(&formula(text))
        .iter()
        .map(|&value| (!value.is_nan()).then_some(value))
        .collect()
}

pub(crate) fn values(bars: &Bars, text: &str) -> Vec<Option<f64>> {
    column(&Evaluator::new(bars, &mnq()), text)
}

pub(crate) fn true_rows(bars: &Bars, text: &str) -> Vec<usize> {
    let values = values(bars, text);
    (0..bars.len()).filter(|&row| values[row] == Some(1.0)).collect()
}

/// A three-minute strategy for MNQ whose other keys start on line 6.
pub(crate) fn document(keys: &str) -> String {
    format!(
        "---\nname: test\ndescription: A strategy that exists only to be read by a test.\n\
         instruments: [MNQ]\ntimeframe: 3m\n{keys}\n---\n## When to Use\n## How It Works\n## Examples\n"
    )
}

pub(crate) fn strategy(keys: &str) -> Strategy {
    Strategy::parse(&document(keys), "test.md").unwrap_or_else(|invalid| panic!("{invalid}"))
}

pub(crate) fn assert_close(found: &[Option<f64>], expected: &[Option<f64>], what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (row, (found, expected)) in found.iter().zip(expected).enumerate() {
        let agree = match (found, expected) {
            (Some(found), Some(expected)) => (found - expected).abs() <= 1e-9,
            _ => found == expected,
        };
        assert!(agree, "{what} at row {row}: {found:?}, expected {expected:?}");
    }
}

pub(crate) fn real_nq_path() -> String {
    let data = std::env::var("CHECKREIN_TEST_DATA").expect("CHECKREIN_TEST_DATA is set");
    format!("{data}/bars/NQ-1m-2025.csv")
}

pub(crate) fn real_nq() -> Bars {
    let bar = |line: &str| {
        let cells: Vec<_> = line.split(',').collect();
        let [open, high, low, close, volume] = [1, 2, 3, 4, 5].map(|i| cells[i].parse().unwrap());
        Bar { time: cells[0].parse().unwrap(), open, high, low, close, volume }
    };
    let text = std::fs::read_to_string(real_nq_path()).unwrap();
    Bars::new(Timeframe::MINUTE, text.lines().skip(1).map(bar).collect()).unwrap()
}

/// A call with default options for every output of every TA-Lib function, beside its name there.
pub(crate) fn ta_lib_calls() -> Vec<(&'static str, Vec<String>)> {
    use ta_lib::abstract_api::{FUNCS, FuncInfo, InputType};
    let calls = |function: &FuncInfo| {
        let series = function.inputs.iter().filter(|input| matches!(input.kind, InputType::Real));
        let arguments = match (function.name, series.count()) {
            ("MAVP", _) => "close, volume / 100",
            ("ACOS" | "ASIN" | "EXP" | "COSH" | "SINH", _) => "(close - open) / 50",
            (_, 2) => "high, low",
            _ => "",
        };
        let call = format!("ta_{}({arguments})", function.name.to_lowercase());
        let output = |name: &str| match name.trim_start_matches("out").trim_start_matches("Real") {
            _ if function.outputs.len() == 1 => call.clone(),
            name => format!("{call}.{}", name.to_lowercase()),
        };
        (function.name, function.outputs.iter().map(|out| output(out.param_name)).collect())
    };
    FUNCS.iter().map(calls).collect()
}
