//! Skipping the bars of a calm changes nothing.

use std::collections::BTreeSet;

use checkrein_kernel::{ExitReason, Preset, Profile};
use checkrein_lab::{Attempts, Question};
use checkrein_market::{Bar, Bars, Calendar, Catalog, Money, Timeframe};
use checkrein_signals::Strategy;

use crate::support::{Case, FREE, LIBRARY, cross, generated, preset};

/// Returns the ways in which the trades ended.
fn compare(mut case: Case, question: Question) -> BTreeSet<ExitReason> {
    let (skipping, visiting) = (case.prepare(), {
        case.spec.every_bar = true;
        case.prepare()
    });
    let [skipped, visited] = [&skipping, &visiting].map(|one| one.report(question).unwrap());
    let name = case.spec.strategies[0].0.text();
    assert_eq!(skipped.rows().collect::<Vec<_>>(), visited.rows().collect::<Vec<_>>(), "{name}");
    assert_eq!((&skipped.gate, &skipped.prop), (&visited.gate, &visited.prop), "{name}");
    skipped.rows().map(|row| row.exit).collect()
}

/// With a tenth of the bars missing, and a few whose open is outside their range.
fn ragged(bars: &Bars, seed: u64) -> Bars {
    let mut random = fastrand::Rng::with_seed(seed);
    let spoil = |bar: Bar| match random.u32(..200) {
        0 => Some(Bar { open: bar.high * 1.001, ..bar }),
        1..20 => None,
        _ => Some(bar),
    };
    Bars::new(bars.timeframe(), bars.iter().filter_map(spoil).collect()).unwrap()
}

/// Between them they meet every duty.
fn strategies() -> Vec<Strategy> {
    let keys = [
        "risk: {stop: 0.4%}\nexit: {target_r: 3}",
        "risk: {stop: 0.4%}\novernight: true",
        "risk: {stop: 0.1%}\nexit: {trail_activate_r: 1, trail_giveback_r: 0.5}",
        "risk: {stop: 0.2%}\nexit: {target_r: 3, breakeven_r: 0.5, max_bars: 25}",
        "risk: {stop: 0.1%}\nentry: {limit: {long: low - atr(9), short: high + atr(9)}, valid_bars: 4}",
        "risk: {stop: 0.2%}\nentry: {stop: {long: high + 9, short: low - 9}, valid_bars: 900}",
    ];
    keys.map(|keys| cross("5m", keys)).into()
}

#[test]
fn under_any_mandate_on_ragged_bars_of_two_symbols() {
    let (mnq, mes) = (ragged(&generated("MNQ", 5), 1), generated("MES", 5));
    let flat_by = "discipline = { flat_by = \"11:07@America/New_York\" }\nfills =";
    let mandates = [
        (FREE.replace("fills =", flat_by), "SYN"),
        (FREE.replace("fills =", flat_by), "MNQ"),
        (FREE.replace("90000", "330"), "MNQ"),
        (preset(Preset::Topstep, &["MNQ", "MES"]), "MNQ"),
    ];
    let mut exits = BTreeSet::new();
    for strategy in strategies() {
        for (mandate, symbol) in &mandates {
            let case = Case::new(mandate, &[&strategy], &[(symbol, &mnq), ("MES", &mes)]);
            exits.extend(compare(case, Question::default()));
        }
    }
    use ExitReason::{EndOfDay, FlatBy, MaxBars, Stop, Target, Trail};
    assert!(
        exits.is_superset(&[Stop, Target, Trail, MaxBars, FlatBy, EndOfDay].into()),
        "{exits:?}"
    );
}

#[test]
fn when_the_daily_limit_is_reached_between_the_entry_and_the_stop() {
    // Yesterday's open profit is not today's, so giving it back counts toward the limit.
    let (bars, holds) = (generated("MNQ", 26), cross("1h", "risk: {stop: 30}\novernight: true"));
    let case = Case::new(&FREE.replace("90000", "120"), &[&holds], &[("MNQ", &bars)]);

    assert!(compare(case, Question::default()).contains(&ExitReason::DailyLoss));
}

#[test]
fn when_sessions_open_with_a_gap_on_bars_of_two_lengths() {
    let gapped = |symbol, timeframe: &str| {
        let bars = generated(symbol, 26).resample(timeframe.parse().unwrap(), Calendar::CmeEquity);
        let bars = bars.unwrap();
        let shift = |bar: Bar| {
            let is_raised = Calendar::CmeEquity.trading_day(bar.time).day() % 2 == 0;
            let [open, high, low, close] = [bar.open, bar.high, bar.low, bar.close]
                .map(|price| price + if is_raised { 40.0 } else { 0.0 });
            Bar { open, high, low, close, ..bar }
        };
        Bars::new(bars.timeframe(), bars.iter().map(shift).collect()).unwrap()
    };
    let (mnq, mes) = (gapped("MNQ", "30m"), ragged(&gapped("MES", "5m"), 3));
    let holds = cross("1h", "risk: {stop: 20}\novernight: true");
    let case = Case::new(&FREE.replace("90000", "170"), &[&holds], &[("MNQ", &mnq), ("MES", &mes)]);

    assert!(compare(case, Question::default()).contains(&ExitReason::DailyLoss));
}

#[test]
fn for_the_bundled_futures_strategies_together() {
    let (bars, mnq) = (generated("MNQ", 10), Catalog::default().get("MNQ".parse().unwrap()));
    let all: Vec<_> = LIBRARY.valid().filter(|strategy| strategy.covers(&mnq)).collect();
    assert_eq!(all.len(), 16);
    for which in [Preset::Learn, Preset::Topstep] {
        let case = Case::new(&preset(which, &["MNQ"]), &all, &[("MNQ", &bars)]);

        assert!(compare(case, Question::default()).len() > 1);
    }
}

#[test]
fn during_prop_attempts() {
    let (bars, strategies) = (generated("MNQ", 12), strategies());
    for name in ["topstep-50k", "apex-intraday-50k"] {
        let (profit_target, max_loss) = (Money::new(150, 0), Money::new(220, 0));
        let profile = Profile { profit_target, max_loss, ..Profile::built_in()[name].clone() };
        let attempts = Some(Attempts { name, profile: &profile, days: 3 });
        for strategy in &strategies[..3] {
            let case = Case::new(FREE, &[strategy], &[("MNQ", &bars)]);
            compare(case, Question { attempts, ..Question::default() });
        }
    }
}

#[test]
fn for_daily_bars_of_several_stocks() {
    let daily =
        |symbol| generated(symbol, 200).resample(Timeframe::Day, Calendar::UsStocks).unwrap();
    let (ko, pg) = (daily("KO"), ragged(&daily("PG"), 2));
    let quick = cross("1d", "risk: {stop: 1%}\nexit: {target_r: 1}\novernight: true");
    let quick = quick.with_params(&[("fast", 2.0), ("slow", 4.0)]).unwrap();
    let case =
        Case::new(&preset(Preset::Swing, &["KO", "PG"]), &[&quick], &[("KO", &ko), ("PG", &pg)]);

    assert!(compare(case, Question::default()).len() > 1);
}
