//! From a rule that holds to a candidate, and the reasons in between.

use checkrein_market::{Bars, Side};
use checkrein_signals::{Entry, Evaluator, Library, Signal, Strategy, Target, Verdict};

use crate::fixtures::*;

const BUYS: &str = "mtf: reversal\nrules: {long: [close > 100]}\n";

fn verdict(bars: &Bars, keys: &str) -> Verdict {
    Evaluator::new(bars, &mnq()).scan([&strategy(keys)]).unwrap().verdicts.remove(0)
}

fn signal(keys: &str) -> Signal {
    verdict(&closes(&[100.0, 200.0]), &format!("{BUYS}{keys}")).signal.unwrap()
}

fn reasons(keys: &str) -> String {
    verdict(&closes(&[100.0, 200.0]), keys).reasons().to_string()
}

#[test]
fn a_stop_is_in_points_ticks_percent_or_an_expression() {
    for (stop, points) in [
        ("10", 10.0),
        ("2.5 points", 2.5),
        ("21 ticks", 5.25),
        ("1.5%", 3.0),
        ("{long: close - low, short: 9}", 1.0),
        ("atr:0.5", 50.5),
    ] {
        assert_eq!(
            signal(&format!("params: {{atrStop: 1}}\nrisk:\n  stop: {stop}")).stop,
            points,
            "{stop}"
        );
    }
}

#[test]
fn the_target_is_min_rr_unless_there_is_a_target_or_a_trail() {
    let target = |exit: &str| signal(&format!("risk: {{stop: 1, min_rr: 1.5}}\n{exit}")).target;

    assert_eq!(target(""), Some(Target::R(1.5)));
    assert_eq!(target("exit: {target_r: 3, breakeven_r: 1}"), Some(Target::R(3.0)));
    assert_eq!(target("exit: {target: 210 - close}"), Some(Target::Points(10.0)));
    assert_eq!(target("exit: {trail_activate_r: 2, trail_giveback_r: 0.5}"), None);
}

#[test]
fn an_entry_can_wait_at_a_price() {
    let entry = |entry: &str| signal(&format!("risk: {{stop: 1}}\nentry: {entry}")).entry;

    assert_eq!(entry("{limit: close - 1%}"), Entry::Limit { price: 198.0, valid_bars: 1 });
    assert_eq!(
        entry("{stop: high + 1 tick, valid_bars: 3}"),
        Entry::Stop { price: 201.25, valid_bars: 3 }
    );
}

#[test]
fn each_obstacle_is_named_with_its_numbers() {
    for (keys, expected) in [
        ("risk: {stop: 1}\nstatus: disabled", "disabled"),
        ("risk: {stop: low - close}", "the stop's distance is -1"),
        ("risk: {stop: atr:1}", "the stop's distance is missing"),
        ("risk: {stop: swing}", "its stop is placed by eye, so it has no distance"),
        ("risk: {stop: 1}\nexit: {target: 150 - close}", "the target's distance is -50"),
        ("risk: {stop: 1}\nentry: {stop: low}", "no entry can wait at 199 with the close at 200"),
        ("risk: {stop: 1}\nfilters: {adx_min: 18}", "filter adx_min: 18 (missing vs 18)"),
        ("risk: {stop: 1}\nsessions: [ny]", "outside 09:30-16:00@America/New_York"),
        (
            "risk: {stop: 1}\nregimes: [trend]",
            "needs regime trend, which takes 60 bars and the session's VWAP",
        ),
    ] {
        assert_eq!(reasons(&format!("{BUYS}{keys}")), expected);
    }
}

#[test]
fn a_rule_that_fails_shows_what_it_compared() {
    for (rules, expected) in [
        ("{long: [close > 1, close > 250.5]}", "long: close > 250.5 (200 vs 250.5)"),
        (
            "{short: [close crosses_below 50]}",
            "short: close crosses_below 50 (200 vs 50, was 100 vs 50)",
        ),
        (
            "{long: [any: [low > high, not close > 1]]}",
            "long: low > high (199 vs 201), not close > 1 (200 vs 1)",
        ),
        ("{long: [close > 1], short: [close > 2]}", "the long and the short rules both hold"),
    ] {
        assert_eq!(reasons(&format!("risk: {{stop: 1}}\nrules: {rules}")), expected);
    }
}

#[test]
fn sessions_are_tested_at_the_close() {
    let strategy =
        strategy(&format!("{BUYS}risk: {{stop: 1}}\nsessions: [18:06-18:12@America/New_York]"));
    let bars = closes(&[200.0; 6]);

    let signals = Evaluator::new(&bars, &mnq()).signals(&strategy);

    assert_eq!(signals.iter().map(|signal| signal.row).collect::<Vec<_>>(), [1, 2]);
}

#[test]
fn a_trend_strategy_waits_for_a_four_hour_read_and_never_opposes_it() {
    let rising = closes(&(0..4500).map(f64::from).collect::<Vec<_>>());
    let [buys, sells] =
        ["long", "short"].map(|side| format!("rules: {{{side}: [close > 0]}}\nrisk: {{stop: 1}}"));

    let early = verdict(&rising.slice(0..239), &buys);

    assert_eq!(early.reasons().to_string(), "the trend rule needs three complete 4h candles");
    assert!(verdict(&rising.slice(0..240), &buys).signal.is_some());
    assert_eq!(
        verdict(&rising.slice(0..300), &sells).reasons().to_string(),
        "against the trend (15m up)"
    );
    assert_eq!(verdict(&rising, &sells).reasons().to_string(), "against the trend (4h up)");
    assert!(verdict(&rising, &format!("{sells}\nmtf: reversal")).signal.is_some());
}

#[test]
fn a_manual_strategy_reports_its_session_regime_and_trend() {
    let rising = closes(&(0..400).map(f64::from).collect::<Vec<_>>());

    let manual = verdict(
        &rising,
        "signal: manual\nsessions: [asia]\nregimes: [trend-up]\nrisk: {stop: structure}",
    );

    assert!(manual.applies && !manual.in_session && manual.in_regime && manual.signal.is_none());
    assert!(manual.trend_allows(Side::Buy) && !manual.trend_allows(Side::Sell));
}

#[test]
fn a_candidate_lists_the_others_with_it_and_against_it() {
    let named = |(name, side): (&str, &str)| {
        let mut one =
            strategy(&format!("mtf: reversal\nrules: {{{side}: [close > 0]}}\nrisk: {{stop: 1}}"));
        one.name = name.parse().unwrap();
        one
    };
    let (bars, strategies) =
        (closes(&[1.0]), [("a", "long"), ("b", "short"), ("c", "long")].map(named));

    let scan = serde_json::to_value(Evaluator::new(&bars, &mnq()).scan(&strategies)).unwrap();

    let first = &scan["verdicts"][0];
    assert_eq!(
        format!("{} {} {}", first["signal"]["side"], first["with"], first["against"]),
        r#""long" ["c"] ["b"]"#
    );
}

#[test]
fn a_micro_covers_its_mini_and_a_kind_covers_its_members() {
    let of = |list: &str| {
        let text = document("signal: manual").replace("[MNQ]", list);
        let strategy = Strategy::parse(&text, "test.md").unwrap();
        ["MNQ", "NQ", "MES", "AAPL"].map(|symbol| strategy.covers(&instrument(symbol)))
    };

    assert_eq!(of("[MNQ]"), [true, true, false, false]);
    assert_eq!(of("[NQ, stocks]"), [false, true, false, true]);
}

#[test]
fn a_sweep_overrides_parameters_in_rules_and_settings() {
    let base = strategy(
        "mtf: reversal\nparams: {level: 500, reward: 2}\nrules: {long: [close > level]}\nrisk: {stop: 1}\nexit: {target_r: reward}",
    );
    let bars = closes(&[200.0]);
    let evaluator = Evaluator::new(&bars, &mnq());

    let changed = base.with_params(&[("level", 100.0), ("reward", 3.0)]).unwrap();

    assert_eq!(evaluator.signals(&base), []);
    assert_eq!(evaluator.signals(&changed)[0].target, Some(Target::R(3.0)));
    assert!(
        base.with_params(&[("levle", 1.0)])
            .unwrap_err()
            .summary()
            .contains("did you mean `level`?")
    );
}

#[test]
fn signals_are_opposed_exactly_where_a_scan_lists_others_against_them() {
    let (bars, library) = (walk(&mnq(), "3m", "2025-01-05T23:00:00Z", 1500, 4), Library::bundled());
    let (evaluator, mut seen) = (Evaluator::new(&bars, &mnq()), [0; 2]);
    let fades = "---\nname: fade\ndescription: Sells each bar that closes above its open.\n\
                 instruments: [MNQ]\ntimeframe: 3m\nmtf: reversal\n\
                 rules: {short: [close > open]}\nrisk: {stop: 5}\n---";
    let fades = Strategy::parse(fades, "fade").unwrap();
    let voters = || library.valid().chain([&fades]);
    for strategy in ["keltner", "prop_portfolio"].map(|name| library.get(name).unwrap().unwrap()) {
        let signals = evaluator.signals(strategy);
        for (signal, opposed) in signals.iter().zip(evaluator.opposed(strategy, &signals, voters()))
        {
            let scan = evaluator.scan_at(signal.row, voters()).unwrap();
            assert_eq!(opposed, !scan.verdict(strategy.name).unwrap().against.is_empty());
            seen[usize::from(opposed)] += 1;
        }
    }
    assert!(seen[0] > 0 && seen[1] > 0, "{seen:?}");
}
