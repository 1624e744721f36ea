//! Levels, VWAP, profiles and the regime against naive code that reads the New York clock on each
//! bar and starts again from the bars' beginning. It shares nothing with the evaluator.

use checkrein_market::{Bar, Bars, Date, Duration, new_york};
use checkrein_signals::{Evaluator, RegimeTag};

use crate::fixtures::*;

const OPEN: i32 = 570;
const CLOSE: i32 = 960;

#[derive(Clone, Copy)]
struct Row {
    bar: Bar,
    date: Date,
    /// The date six hours later, which is the trading day.
    day: Date,
    minute: i32,
}

fn rows(bars: &Bars) -> Vec<Row> {
    let row = |bar: Bar| {
        let local = bar.time.local(new_york());
        let day = (bar.time + Duration::hours(6)).local(new_york()).date();
        Row {
            bar,
            date: local.date(),
            day,
            minute: i32::from(local.hour()) * 60 + i32::from(local.minute()),
        }
    };
    bars.iter().map(row).collect()
}

fn between(past: &[Row], date: Date, from: i32, to: i32) -> Vec<Bar> {
    past.iter()
        .filter(|row| row.date == date && (from..to).contains(&row.minute))
        .map(|row| row.bar)
        .collect()
}

fn high(bars: &[Bar]) -> Option<f64> {
    bars.iter().map(|bar| bar.high).reduce(f64::max)
}

fn low(bars: &[Bar]) -> Option<f64> {
    bars.iter().map(|bar| bar.low).reduce(f64::min)
}

fn vwap(bars: &[Bar]) -> Option<f64> {
    let volume = bars.iter().map(|bar| bar.volume).reduce(|a, b| a + b)?;
    Some(
        bars.iter().map(|bar| (bar.high + bar.low + bar.close) / 3.0 * bar.volume).sum::<f64>()
            / volume,
    )
}

/// POC, VAH, VAL, then the nearest high- and low-volume nodes above and below `close`.
fn profile(bars: &[Bar], close: f64) -> [Option<f64>; 7] {
    let Some((top, bottom)) = high(bars).zip(low(bars)) else { return [None; 7] };
    let step = (top - bottom) / 100.0;
    let edge = |row: usize| bottom + step * row as f64;
    let share = |bar: &Bar, row: usize| {
        if bar.high == bar.low {
            return f64::from((((bar.low - bottom) / step + 1e-9) as usize).min(99) == row);
        }
        (bar.high.min(edge(row + 1)) - bar.low.max(edge(row))).max(0.0) / (bar.high - bar.low)
    };
    let volumes: Vec<f64> =
        (0..100).map(|row| bars.iter().map(|bar| bar.volume * share(bar, row)).sum()).collect();
    let more = |a: f64, b: f64| a > b * (1.0 + 1e-9);
    let poc =
        (0..100).find(|&row| volumes.iter().all(|&other| !more(other, volumes[row]))).unwrap();
    let (mut first, mut last) = (poc, poc);
    while more(0.7 * volumes.iter().sum::<f64>(), volumes[first..=last].iter().sum()) {
        if last == 99 || (first > 0 && more(volumes[first - 1], volumes[last + 1])) {
            first -= 1;
        } else {
            last += 1;
        }
    }
    let nodes = |reach: usize, is_peak: bool| -> Vec<f64> {
        let beats = |row: usize, other: usize| {
            if is_peak {
                more(volumes[row], volumes[other])
            } else {
                more(volumes[other], volumes[row])
            }
        };
        (reach..100 - reach)
            .filter(|&row| (1..=reach).all(|by| beats(row, row - by) && beats(row, row + by)))
            .filter(|&row| volumes[row] > volumes[poc] / 100.0)
            .map(|row| bottom + step * (row as f64 + 0.5))
            .collect()
    };
    let above = |nodes: Vec<f64>| nodes.into_iter().filter(|&node| node > close).reduce(f64::min);
    let below = |nodes: Vec<f64>| nodes.into_iter().filter(|&node| node < close).reduce(f64::max);
    let (peaks, troughs) = (nodes(9, true), nodes(7, false));
    let (poc, vah, val) = (Some(edge(poc) + step / 2.0), Some(edge(last + 1)), Some(edge(first)));
    [poc, vah, val, above(peaks.clone()), below(peaks), above(troughs.clone()), below(troughs)]
}

/// Every level at the last of `past`, which starts at 18:00 and holds no holiday.
fn levels(past: &[Row], bar_minutes: i32) -> Vec<(String, Option<f64>)> {
    let now = past[past.len() - 1];
    let of_day = |rows: &[Row], keep: fn(&Row) -> bool| -> Vec<Bar> {
        rows.iter().filter(|row| row.day == now.day && keep(row)).map(|row| row.bar).collect()
    };
    let session = of_day(past, |_| true);
    let overnight = of_day(&past[..past.len() - 1], |row| row.minute < OPEN || row.minute >= 1080);
    let when = |applies: bool, bars: Vec<Bar>| if applies { bars } else { Vec::new() };
    let today = when((OPEN..CLOSE).contains(&now.minute), between(past, now.date, OPEN, CLOSE));
    let first = |minutes| {
        when(
            now.minute + bar_minutes >= OPEN + minutes,
            between(past, now.date, OPEN, OPEN + minutes),
        )
    };
    let (opening, balance) = (first(15), when(now.date == now.day, first(60)));
    let mut dates: Vec<_> = past.iter().map(|row| row.date).collect();
    dates.dedup();
    let finished: Vec<_> = (dates.into_iter().rev())
        .filter(|&date| date < now.date || now.minute >= CLOSE)
        .map(|date| between(past, date, OPEN, CLOSE))
        .filter(|day| !day.is_empty())
        .collect();
    let prior = finished.first().cloned().unwrap_or_default();
    let range = |back: usize| Some(high(finished.get(back)?)? - low(finished.get(back)?)?);
    let mut levels = vec![
        ("vwap_session".into(), vwap(&session)),
        ("vwap_rth".into(), vwap(&today)),
        ("rth_open".into(), today.first().map(|bar| bar.open)),
        ("prior_close".into(), prior.last().map(|bar| bar.close)),
        ("adr(2)".into(), range(0).zip(range(1)).map(|(a, b)| (a + b) / 2.0)),
        ("minute_et".into(), Some(now.minute.into())),
    ];
    for (name, bars) in [
        ("prior", &prior),
        ("overnight", &overnight),
        ("rth", &today),
        ("or", &opening),
        ("ib", &balance),
    ] {
        levels.extend([(format!("{name}_high"), high(bars)), (format!("{name}_low"), low(bars))]);
    }
    let rolling: Vec<_> = past.iter().rev().take(50).map(|row| row.bar).collect();
    let rolling = when(rolling.len() == 50, rolling);
    let names = ["poc", "vah", "val", "hvn_above", "hvn_below", "lvn_above", "lvn_below"];
    for (prefix, bars) in [("prior_", &prior), ("session_", &session), ("", &rolling)] {
        let name = |level: &str| match (prefix, level.len()) {
            ("", 3) => format!("vp_{level}(50)"),
            ("", _) => format!("{level}(50)"),
            _ => format!("{prefix}{level}"),
        };
        levels.extend(names.map(name).into_iter().zip(profile(bars, now.bar.close)));
    }
    levels
}

fn assert_levels_match(bars: &Bars, every: usize) {
    let (evaluator, rows) = (Evaluator::new(bars, &mnq()), rows(bars));
    let minutes = (bars.timeframe().duration().millis() / 60_000) as i32;
    let checked: Vec<_> = (0..bars.len()).step_by(every).collect();
    let expected: Vec<_> = checked.iter().map(|&row| levels(&rows[..=row], minutes)).collect();
    for (index, (name, _)) in expected[0].iter().enumerate() {
        let found: Vec<_> = column(&evaluator, name).into_iter().step_by(every).collect();
        let expected: Vec<_> = expected.iter().map(|levels| levels[index].1).collect();
        assert!(expected.iter().any(Option::is_some), "{name} is never known");
        assert_close(&found, &expected, name);
    }
}

#[test]
fn levels_and_profiles_equal_the_reference_across_a_weekend_and_a_clock_change() {
    assert_levels_match(&walk(&mnq(), "15m", EVENING, 640, 1), 1);
}

#[test]
#[ignore = "needs the real NQ file"]
fn levels_and_profiles_equal_the_reference_on_real_bars() {
    let bars = real_nq().resample("3m".parse().unwrap(), mnq().calendar).unwrap();
    let row = |time: &str| bars.time.partition_point(|&stamp| stamp < time.parse().unwrap());

    assert_levels_match(&bars.slice(row("2025-02-23T23:00:00Z")..row("2025-03-15T00:00:00Z")), 7);
}

#[test]
fn the_regime_equals_its_definition_written_as_rules() {
    let bars = walk(&mnq(), "3m", EVENING, 2000, 2);
    let evaluator = Evaluator::new(&bars, &mnq());
    let crosses = "sum(if((close - vwap_session) * (close - vwap_session)[1] < 0, 1, 0), 29)";
    let slope = "(ema(20) - ema(20)[5]) / atr(14)";
    let strong = format!("adx(14) >= 20 and {crosses} <= 3");
    let rules = [
        (RegimeTag::TrendUp, format!("{strong} and {slope} >= 0.3 and close > ema(50)")),
        (RegimeTag::TrendDown, format!("{strong} and {slope} <= -0.3 and close < ema(50)")),
        (RegimeTag::Range, format!("adx(14) < 18 or {crosses} >= 5")),
        (RegimeTag::Transition, "close > 0".to_owned()),
    ]
    .map(|(tag, rule)| (tag, column(&evaluator, &rule)));
    let ratio = column(&evaluator, "atr(14) / sma(atr(14), 100)");
    // A close exactly on VWAP is on neither side, which the rule above does not allow for.
    let ties = column(&evaluator, "bars_since(close == vwap_session) < 30");

    let mut seen = std::collections::HashSet::new();
    for row in (120..bars.len()).filter(|&row| ties[row] != Some(1.0)) {
        let regime = evaluator.regime(row).unwrap();
        assert_eq!(regime.primary, rules.iter().find(|rule| rule.1[row] == Some(1.0)).unwrap().0);
        assert!((regime.atr_ratio - ratio[row].unwrap()).abs() < 1e-9);
        seen.insert(regime.primary);
    }

    assert_eq!(seen.len(), 4);
    assert!(evaluator.regime(58).is_none() && evaluator.regime(59).is_some());
}
