//! What holds for every series and every rule. Each case is seeded.

use checkrein_market::{Bars, Duration, Instrument};
use checkrein_signals::{Evaluator, Formula, Library, Params, Strategy};
use fastrand::Rng;

use crate::fixtures::*;

const SERIES: &str = "open high low close volume vwap_session vwap_rth or_high or_low swing_high \
    swing_low prior_high prior_low prior_close overnight_high overnight_low rth_high rth_low \
    rth_open ib_high ib_low minute_et weekday cisd_ote_dir cisd_ote_risk supertrend supertrend_dir \
    keltner_upper keltner_mid keltner_lower adr(2) vol_sma(5) delta(3) ofi(1) htf_open(60) \
    htf_high(240) htf_low(1440) htf_close(60) htfc_high(240) htfc_low(60) htfc_open(1440) \
    mtf_bias(60) mtf_bias(1440) crt_dir(60) crt_risk(60) crt_target(240) adx(1) adx(5) highest(1) \
    lowest(9) prior_poc prior_vah prior_hvn_above session_val vp_poc(9) lvn_below(12) \
    bars_since(close>open) field(\"absent\") on(\"1h\",ema(3)) on(\"4h\",close) on(\"1d\",high) \
    on(\"1w\",low) of(\"MES\",close) of(\"MES\",on(\"1d\",low)) on(\"4h\",of(\"MES\",sma(2)))";

/// Bars that start inside a session, skip some hours and lack some volume, on each calendar.
fn markets() -> Vec<(Bars, Instrument)> {
    let markets = [
        (mnq(), "12m", "2025-11-25T16:12:00Z"),
        (mnq(), "1h", "2025-03-04T03:00:00Z"),
        (instrument("MGC"), "30m", "2025-07-01T00:00:00Z"),
        (instrument("SPY"), "30m", "2025-06-24T15:00:00Z"),
        (always_open(), "1h", "2025-03-04T03:00:00Z"),
        (instrument("SPY"), "1d", "2025-03-05T00:00:00Z"),
        (instrument("SPY"), "1w", "2025-03-03T00:00:00Z"),
    ];
    let market = |(seed, (of, timeframe, start)): (u64, (Instrument, &str, &str))| {
        let mut random = Rng::with_seed(seed);
        let whole = walk(&of, timeframe, start, 300, seed);
        let kept = whole.iter().filter(|_| random.u8(..20) > 0).collect();
        let bars = Bars::new(whole.timeframe(), kept).unwrap();
        (edited(&bars, |columns| columns.volume[170] = f64::NAN), of)
    };
    (0..).zip(markets).map(market).collect()
}

/// Cuts the bars, and the other symbol's, at random rows and compares what is left.
fn assert_causal(texts: &[String], (bars, of): &(Bars, Instrument), cuts: usize) {
    let peer = Instrument { calendar: of.calendar, ..instrument("MES") };
    let other = walk(&peer, &bars.timeframe().to_string(), &bars.time[0].to_string(), 300, 99);
    let whole = Evaluator::new(bars, of).with_other(&other, &peer);
    let formulas: Vec<_> = texts.iter().map(|text| formula(text)).collect();
    let mut random = Rng::with_seed(7);
    for cut in (0..cuts).map(|_| random.usize(1..bars.len())).chain([0, 1]) {
        let early = bars.slice(0..cut);
        let seen =
            other.slice(0..other.time.partition_point(|time| Some(time) <= early.time.last()));
        let partial = Evaluator::new(&early, of).with_other(&seen, &peer);
        for (text, formula) in texts.iter().zip(&formulas) {
            let (then, later) = (partial.column(formula), whole.column(formula));
            let differs = |&row: &usize| {
                then[row] != later[row] && !(then[row].is_nan() && later[row].is_nan())
            };
            assert_eq!((0..cut).find(differs), None, "{text} on {whole:?} cut at {cut}");
        }
    }
}

#[test]
fn a_series_is_the_same_whether_or_not_later_bars_are_present() {
    let texts: Vec<_> = SERIES.split_whitespace().map(String::from).collect();
    markets().iter().for_each(|market| assert_causal(&texts, market, 25));
}

#[test]
fn no_ta_lib_function_looks_ahead() {
    let mut texts: Vec<_> = ta_lib_calls().into_iter().flat_map(|(_, calls)| calls).collect();
    texts.extend(["zigzag(0.2)", "zigzag(0.2).trend", "zigzag(0.2).pivotidx"].map(String::from));
    assert_causal(&texts, &markets()[0], 25);
}

fn number(random: &mut Rng, depth: u8) -> String {
    let kind = if depth == 0 { random.u8(..3) } else { random.u8(..10) };
    let inner = |random: &mut Rng| number(random, depth.saturating_sub(1));
    match kind {
        0 => random.choice(["0", "1", "5000", "0.5", "1e300", "3 ticks"]).unwrap().into(),
        1 | 2 => random.choice(SERIES.split_whitespace().collect::<Vec<_>>()).unwrap().into(),
        3 | 4 => format!(
            "({} {} {})",
            inner(random),
            random.choice(['+', '-', '*', '/']).unwrap(),
            inner(random)
        ),
        5 => format!("(-{})[{}]", inner(random), random.u16(..=500) / random.u16(1..100)),
        6 => format!("max({}, abs({}))", inner(random), inner(random)),
        7 => format!("if({}, {}, 1)", condition(random, depth - 1), inner(random)),
        _ => {
            let name = random.choice(ta_lib::abstract_api::FUNCS).unwrap().name.to_lowercase();
            format!("{name}({}, {})", inner(random), random.u8(1..12))
        }
    }
}

fn condition(random: &mut Rng, depth: u8) -> String {
    let relations = [">", ">=", "<", "<=", "==", "!=", "crosses_above", "crosses_below"];
    match if depth == 0 { 0 } else { random.u8(..6) } {
        0..=2 => format!(
            "{} {} {}",
            number(random, depth),
            random.choice(relations).unwrap(),
            number(random, depth)
        ),
        3 => format!("not ({})[1]", condition(random, depth - 1)),
        _ => {
            let word = random.choice(["and", "or"]).unwrap();
            format!("({} {word} {})", condition(random, depth - 1), condition(random, depth - 1))
        }
    }
}

#[test]
fn every_valid_rule_evaluates_and_is_causal() {
    let mut random = Rng::with_seed(3);
    for market in markets() {
        let texts = std::iter::repeat_with(|| condition(&mut random, 3));
        let valid = texts.filter(|text| Formula::parse(text, &Params::default()).is_ok());
        assert_causal(&valid.take(100).collect::<Vec<_>>(), &market, 2);
    }
}

#[test]
fn a_damaged_strategy_is_read_or_refused_with_a_line_of_its_file() {
    let (library, mut random) = (Library::bundled(), Rng::with_seed(4));
    for strategy in library.valid().flat_map(|strategy| [strategy; 60]) {
        let mut text: Vec<char> = strategy.text().chars().collect();
        for _ in 0..random.u8(1..4) {
            let marks: Vec<_> = "[]{}():-,.\"'#&*!|>\n\t 09é—".chars().collect();
            text[random.usize(..500)] = random.choice(marks).unwrap();
        }
        let text: String = text.into_iter().collect();
        if let Err(invalid) = Strategy::parse(&text, "damaged.md") {
            assert!(invalid.to_string().contains("damaged.md:"), "{invalid}");
            assert!(invalid.errors[0].line <= text.lines().count());
        }
    }
}

#[test]
fn a_scan_of_the_bars_so_far_finds_exactly_the_signals_of_the_whole_file() {
    let library = Library::bundled();
    let mut fired = std::collections::BTreeSet::new();
    for (timeframe, count) in [("3m", 9000), ("1m", 5000)] {
        let bars = walk(&mnq(), timeframe, EVENING, count, 5);
        let whole = Evaluator::new(&bars, &mnq());
        let all: Vec<_> = library.valid().map(|strategy| whole.signals(strategy)).collect();
        let some_of_each =
            all.iter().flat_map(|signals| signals.iter().take(3).map(|signal| signal.row));
        for row in some_of_each.chain((0..count).step_by(701)) {
            let early = bars.slice(0..row + 1);
            let scan = Evaluator::new(&early, &mnq()).scan(library.valid()).unwrap();
            assert_eq!(Some(&scan), whole.scan_at(row, library.valid()).as_ref());
            assert_eq!(scan.closed_at - scan.time, timeframe.parse::<Duration>().unwrap());
            for (verdict, signals) in scan.verdicts.iter().zip(&all) {
                assert_eq!(
                    verdict.signal.as_ref(),
                    signals.iter().find(|signal| signal.row == row)
                );
                assert_eq!(verdict.signal.is_some(), verdict.why_not.is_empty(), "{verdict:?}");
            }
            fired.extend(scan.candidates().map(|(verdict, _)| verdict.strategy));
        }
    }
    assert!(fired.len() >= 12, "only {fired:?} fired");
}

#[test]
#[ignore = "needs the real NQ file"]
fn every_bundled_futures_strategy_fires_both_ways_on_real_bars() {
    let minutes = real_nq();
    for strategy in Library::bundled().valid().filter(|strategy| strategy.covers(&mnq())) {
        let bars = minutes.resample(strategy.timeframe, mnq().calendar).unwrap();
        let signals = Evaluator::new(&bars, &instrument("NQ")).signals(strategy);
        let sides: std::collections::BTreeSet<_> =
            signals.iter().map(|signal| signal.side.sign()).collect();
        assert_eq!(sides.len(), 2, "{} has {} signals", strategy.name, signals.len());
    }
}

#[test]
fn averages_compare_the_same_on_a_long_file_as_their_columns_do() {
    let moving = walk(&always_open(), "1m", EVENING, 66_000, 6);
    // On a flat stretch, averages with different seeds can settle a last digit apart.
    let stalled = edited(&moving, |columns| columns.close[9000..40_000].fill(4999.9));
    for bars in [moving, stalled] {
        let evaluator = Evaluator::new(&bars, &always_open());
        for rule in [
            "ema(9)# crosses_above ema(20)",
            "ema(9)# crosses_below ema(20)",
            "(close# <= ema(high, 300))[2]",
            "ema(2)# != ema(20) and ema(2)# >= ema(20)",
        ] {
            // Adding zero makes it an expression, which is compared from whole columns.
            let [direct, plain] =
                ["", " + 0"].map(|with| column(&evaluator, &rule.replace('#', with)));
            assert!(direct == plain && direct.contains(&Some(1.0)), "{rule}");
        }
    }
}
