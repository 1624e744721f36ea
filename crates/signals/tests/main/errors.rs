//! What a strategy's author is told.

use checkrein_signals::{Formula, Invalid, Params, Strategy, limits};

use crate::fixtures::*;

fn refusal(keys: &str) -> Invalid {
    Strategy::parse(&document(keys), "test.md").unwrap_err()
}

fn assert_says(invalid: &Invalid, expected: &str) {
    assert!(invalid.to_string().contains(expected), "expected {expected:?} in:\n{invalid}");
}

#[test]
fn an_error_shows_the_file_the_line_a_caret_and_a_suggestion() {
    let keys = "# é\nrules:\n  long:\n    - any:\n        - close > 1\n        - \"close > vwap_rht\"\nrisk: {stop: 1}";

    let expected = r#"error: unknown name `vwap_rht`
  --> test.md:11:20
   |
11 |         - "close > vwap_rht"
   |                    ^^^^^^^^
   |
   = help: did you mean `vwap_rth`?"#;
    assert_eq!(refusal(keys).to_string(), expected);
}

#[test]
fn every_broken_rule_is_reported_in_one_run() {
    let invalid =
        refusal("rules:\n  long:\n    - close >\n    - emma(9) > 1\nrisk:\n  stop: atr:x");

    let places: Vec<_> = invalid.errors.iter().map(|error| (error.line, error.column)).collect();

    assert_eq!(places, [(8, 14), (9, 7), (11, 13)]);
}

#[test]
fn a_bad_setting_names_its_cause_and_line() {
    for (keys, expected) in [
        ("regime: [trend]", "did you mean `regimes`?"),
        ("exit: {target_rr: 2}", "did you mean `target_r`?"),
        ("regimes: [trnd]", "did you mean `trend`?"),
        ("params: {emaFst: 5}", "did you mean `emaFast`?"),
        ("params: {swingK: 1.5}", "a whole number from 1 to 500"),
        ("params: {low: 30}", "`low` is a series"),
        ("sessions: [9-5]", "09:30-16:00@America/New_York"),
        ("timeframe: 5m", "timeframe"),
        ("exit: {target_r: 51}", "at most 50"),
        ("exit: {target_r: 2, target: 5}", "not both"),
        ("exit: {trail_activate_r: 1}", "a trail needs both"),
        ("exit: {target_r: 2, trail_activate_r: 2, trail_giveback_r: 1}", "less than `target_r`"),
        ("exit: {target: {short: 5}}", "the long rules need a value"),
        ("exit: {target: -5}", "more than 0"),
        ("exit: {target: 1% * close}", "already a share of the close"),
        ("option: {delta: -0.3}", "for puts too"),
        ("option: {delta: 0.3, dayz: [30, 60]}", "did you mean `days`?"),
        ("option: {delta: 0.3, days: [60, 30]}", "the least and the most days"),
        ("option: {delta: 0.3, delta_range: [0.4, 0.5]}", "two deltas around `delta`"),
        ("option: {delta: 0.3, max_spread: 15}", "a percentage"),
        ("roll: {at_r: [1]}", "`roll` needs `option`"),
        ("contracts: mini", "only for `signal: policy`"),
        ("source: a book: page 9", "put quotes around"),
        ("regimes: trend", "write a list"),
        ("regime_gate: maybe", "true or false"),
    ] {
        let invalid = refusal(&format!("rules: {{long: [close > 1]}}\nrisk: {{stop: 1}}\n{keys}"));
        assert_says(&invalid, expected);
        assert_eq!(invalid.errors[0].line, 8, "{invalid}");
    }
    assert_says(&refusal("rules: {long: [close > 1]}"), "`risk.stop` is missing");
    assert_says(&refusal("risk: {stop: 1}"), "needs a `long` or a `short` list");
    assert_says(
        &refusal("risk: {stop: 1}\nrules: {long: [htf_low(5) > 1]}"),
        "3m bars do not add up to 5m",
    );
    assert_says(&Strategy::parse("# Notes", "test.md").unwrap_err(), "starts with a `---` line");
}

#[test]
fn a_bad_rule_says_what_to_write() {
    for (rule, expected) in [
        ("close = 5", "the comparisons are"),
        ("close > 21,500", "no commas"),
        ("close crosses_abve 5", "did you mean `crosses_above`?"),
        ("1 < close < 5", "expected a number, found a condition"),
        ("close and open > 1", "expected a condition, found a number"),
        ("close[-1]", "from 0 to 500"),
        ("close[501]", "from 0 to 500"),
        ("ema(0)", "from 1 to 500"),
        ("ema(501)", "from 1 to 500"),
        ("adx(251)", "from 1 to 250"),
        ("atr(close)", "must be a number or a parameter"),
        ("close > ema", "ema(series, timeperiod)"),
        ("rsi(14, 2)", "too many arguments"),
        ("bbands(20)", ".upper, .middle, .lower"),
        ("macd().signl", "did you mean `signal`?"),
        ("EMA(9)", "did you mean `ema`?"),
        ("htf_high(7)", "1440"),
        ("close crosses_above prior_hvn_above + 1", "a volume node cannot be crossed"),
        ("roc(10) > 2%", "roc(10) > 2`"),
        ("1 / 0", "no finite value"),
        ("of(SPY, close)", "of(\"SPY\", close)"),
    ] {
        assert_says(&Formula::parse(rule, &Params::default()).unwrap_err(), expected);
    }
}

#[test]
fn input_at_a_limit_is_read_and_past_it_refused() {
    type Rules<'a> = dyn Fn(usize) -> String + 'a;
    let list = |item: &str, count| format!("[{}]", vec![item; count].join(", "));
    let groups = |depth| {
        (0..depth).fold("low > 1".to_owned(), |inner, _| format!("{{any: [low > 1, {inner}]}}"))
    };
    let cases: [(usize, &Rules, &str); 6] = [
        (
            limits::NESTING,
            &|n| format!("[{}low{} > 1]", "(".repeat(n), ")".repeat(n)),
            "nests at most 16",
        ),
        (
            limits::TOKENS / 2 - 2,
            &|n| format!("[low{} > 1]", " + 1".repeat(n)),
            "at most 200 names",
        ),
        (limits::ITEMS, &|n| list("low > 1", n), "at most 12 items"),
        (
            limits::COMPARISONS,
            &|n| format!("[{}]", vec!["low > 1"; n].join(" or ")),
            "at most 24 comparisons",
        ),
        (limits::GROUP_ITEMS, &|n| format!("[all: {}]", list("low > 1", n)), "2 to 8 items"),
        (limits::GROUP_NESTING, &|n| format!("[{}]", groups(n)), "nest at most 3"),
    ];
    for (limit, rules, expected) in cases {
        let keys = |size| format!("risk: {{stop: 1}}\nrules:\n  long: {}", rules(size));
        strategy(&keys(limit));
        assert_says(&refusal(&keys(limit + 1)), expected);
    }
    assert_says(&refusal(&"#".repeat(limits::FILE_BYTES)), "at most 256 KB");
    assert_says(&refusal(&format!("rules:\n  long: {}", "[any: ".repeat(20_000))), "test.md:7");
}

#[test]
fn missing_headings_and_unused_parameters_are_only_warnings() {
    let text = document("signal: manual\nparams: {spare: 1}").replace("## Examples", "");

    let warnings = Strategy::parse(&text, "test.md").unwrap().warnings;

    let messages: Vec<_> = warnings.iter().map(|warning| warning.message.as_str()).collect();
    assert_eq!(messages, ["nothing uses the parameter `spare`", "the body lacks `## Examples`"]);
}
