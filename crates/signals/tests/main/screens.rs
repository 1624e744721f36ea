//! The market's regime in rules, episodes, and screens.

use checkrein_market::{Bar, Bars, Calendar, Date, Member, Time, Timeframe};
use checkrein_signals::{
    Direction, Episodes, Evaluator, Pick, Problem, Screen, Sighting, Strategy,
};
use jiff::{ToSpan, civil::date};

use crate::fixtures::*;

const DIP: &str = "rules: {long: [close < 90, close > 50]}\nscreen: {lowest: close";

/// The trading day of a row, from Monday 2025-02-03.
fn day(row: usize) -> Date {
    let days = date(2025, 2, 3).series(1.day());
    days.filter(|&day| Calendar::UsStocks.session(day).is_some()).nth(row).unwrap()
}

fn daily(closes: &[f64]) -> Bars {
    let bar = |(row, &close): (usize, &f64)| {
        let time = Time::from_date(day(row));
        Bar { time, open: close, high: close, low: close, close, volume: 100.0 }
    };
    Bars::new(Timeframe::Day, closes.iter().enumerate().map(bar).collect()).unwrap()
}

fn parse(keys: &str) -> Result<Strategy, String> {
    let text = document(&format!("mtf: reversal\nrisk: {{stop: 5%}}\n{keys}"));
    let text = text.replace("[MNQ]", "[stocks]").replace("timeframe: 3m", "timeframe: 1d");
    Strategy::parse(&text, "test.md").map_err(|invalid| invalid.to_string())
}

/// The screen of the latest day that any of `symbols` has.
fn screen(keys: &str, symbols: &[(&str, Member, &[f64])]) -> Screen {
    let (strategy, mut days) = (parse(keys).unwrap(), Vec::new());
    let mut sightings = Vec::new();
    for (symbol, member, closes) in symbols {
        let (bars, instrument) = (daily(closes), instrument(symbol));
        let evaluator = Evaluator::new(&bars, &instrument);
        let signals = evaluator.member_signals(&strategy, member, 0..bars.len());
        days.extend(signals.into_iter().map(|(day, _)| day));
        let look = Ok(evaluator.look(&strategy, member, bars.len() - 1).unwrap());
        sightings.push(Sighting { symbol: instrument.symbol, member, look });
    }
    let last = symbols.iter().map(|(.., closes)| closes.len() - 1).max().unwrap();
    Screen::new(&strategy, day(last), sightings, Episodes::cluster(days, 7))
}

fn any() -> Member {
    Member::default()
}

#[test]
fn a_screen_ranks_its_candidates_and_accounts_for_every_other_member() {
    let oil = Member { sector: Some("energy".into()), ..any() };
    let reporting = Member { earnings: vec![date(2025, 2, 9)], ..any() };
    let gone = Member { spans: vec![day(0)..=day(0)], ..any() };
    let symbols: [(_, _, &[f64]); 8] = [
        ("A", any(), &[100.0, 80.0]),
        ("B", any(), &[100.0, 70.0]),
        ("FAR", any(), &[100.0, 40.0]),
        ("NEAR", any(), &[100.0, 91.0]),
        ("OIL", oil, &[100.0, 95.0]),
        ("SOON", reporting, &[100.0, 80.0]),
        ("GONE", gone, &[100.0, 80.0]),
        ("OLD", any(), &[80.0]),
    ];

    let screen = screen(&format!("{DIP}, exclude_sectors: [Energy], earnings_days: 5}}"), &symbols);

    let expected = "\
test on 2025-02-04: 2 candidates, 6 of 7 screened.
Candidates, by lowest close:
   1. B      long  new    score 70, close 70, stop 3.50 away
   2. A      long  new    score 80, close 80, stop 4.00 away
Funnel (left after each step):
  long      5    (-1)  sector
  long      4    (-1)  close < 90
  long      3    (-1)  close > 50
  long      3    (-0)  stop and target
  long      2    (-1)  earnings
Near misses:
  NEAR   long  close < 90 (91 vs 90)
  SOON   long  earnings on 2025-02-09, within 5 days
  FAR    long  close > 50 (40 vs 50)
Not screened:
  OLD    stale: its last bar is of 2025-02-03
";
    assert_eq!(screen.text(10).to_string(), expected);
    let nearest = &screen.near_misses[0].miss;
    assert_eq!((nearest.observed, nearest.needed), (Some(91.0), Some(90.0)));
}

#[test]
fn a_symbol_with_too_few_bars_is_named() {
    let screen = screen("rules: {long: [close > sma(3)]}", &[("NEW", any(), &[1.0, 2.0])]);

    assert_eq!(screen.skipped[0].problem, Problem::Incomplete);
    assert_eq!(screen.skipped[0].detail, "close > sma(3) has no value");
}

#[test]
fn the_diff_tells_new_from_repeat_and_dropped() {
    let mut screen = screen(&format!("{DIP}}}"), &[("A", any(), &[80.0]), ("B", any(), &[70.0])]);
    let pick = |name: &str, side| Pick { symbol: name.parse().unwrap(), side };
    let earlier = [pick("A", Direction::Long), pick("B", Direction::Short)];

    screen.compare(Some(day(0)), &earlier);

    assert_eq!(screen.diff.new, [pick("B", Direction::Long)]);
    assert_eq!((&*screen.diff.repeat, &*screen.diff.dropped), earlier.split_at(1));
}

#[test]
fn seven_days_apart_is_one_episode_and_eight_is_two() {
    let days = [1, 8, 8, 15, 23].map(|day| date(2025, 1, day));

    let episodes = Episodes::cluster(days.into_iter().rev(), 7);

    assert_eq!(days.map(|day| episodes.number(day)), [1, 2, 2, 3, 1].map(Some));
    assert_eq!(episodes.number(date(2025, 1, 9)), None);
}

#[test]
fn other_symbols_use_up_an_episodes_days() {
    let symbols: [(_, _, &[f64]); 2] =
        [("A", any(), &[80.0, 80.0, 100.0]), ("B", any(), &[100.0, 100.0, 80.0])];

    let late = screen(&format!("{DIP}}}\nepisode: {{first_days: 2}}"), &symbols);
    let early = screen(&format!("{DIP}}}\nepisode: {{first_days: 3}}"), &symbols);

    assert_eq!((late.candidates.len(), early.candidates.len()), (0, 1));
    assert_eq!(late.funnel.last().map(|step| (step.rejected, step.passed)), Some((1, 0)));
    assert!(late.near_misses.iter().any(|near| near.miss.observed == Some(3.0)));
}

#[test]
fn a_rule_can_count_the_days_of_its_own_episodes() {
    let bars = daily(&[80.0, 100.0, 80.0, 100.0, 100.0, 80.0]);
    let days = |text| column(&Evaluator::new(&bars, &instrument("A")), text);

    let [one, two] = [Some(1.0), Some(2.0)];
    assert_eq!(days("episode_day(close < 90)"), [one, None, two, None, None, Some(3.0)]);
    assert_eq!(days("episode_day(close < 90, 2)"), [one, None, two, None, None, one]);
}

#[test]
fn only_an_allowed_and_known_regime_gives_a_candidate() {
    let (bars, index) = (daily(&[80.0; 6]), daily(&[100.0, 100.0, 100.0, 104.0, 103.0]));
    let evaluator = Evaluator::new(&bars, &instrument("A")).with_other(&index, &instrument("QQQ"));
    let rows = |market: &str, rule: &str| {
        let keys = format!("market: {{symbol: QQQ, days: 2, {market}}}\nrules: {{long: [{rule}]}}");
        let signals = evaluator.signals(&parse(&keys).unwrap());
        signals.iter().map(|signal| signal.row).collect::<Vec<_>>()
    };

    assert_eq!(rows("", "close > 0"), [2, 3, 4]);
    assert_eq!(rows("allow: [bull]", "close > 0"), [3, 4]);
    assert_eq!(rows("allow: [bull], bull: 3.5%", "close > 0"), [3]);
    assert_eq!(rows("bull: 3.5%", "market_is(\"choppy\") == 1"), [2, 4]);
    assert_eq!(rows("", "market_return == 3, market_vol > 50"), [4]);
}

#[test]
fn a_scan_says_that_the_regime_is_unknown_and_the_gate_is_told() {
    let (bars, strategy) = (daily(&[80.0]), parse(&format!("{DIP}}}\nmarket: {{}}")).unwrap());

    let scan = Evaluator::new(&bars, &instrument("A")).scan([&strategy]).unwrap();

    assert!(strategy.regime_gate && !scan.verdicts[0].in_regime);
    assert!(scan.verdicts[0].reasons().to_string().contains("the market's regime is unknown"));
}

#[test]
fn settings_that_could_be_misread_are_errors() {
    for (keys, expected) in [
        ("}\nmarket: {bull: 2}", "a percentage such as"),
        ("}\nmarket: {allow: [bul]}", "did you mean `bull`"),
        ("}\nmarket: {crash: 1%}", "crash must be at least"),
        ("}\nepisode: {first_days: 0}", "must be 1 or more"),
        (", highest: volume}", "not both"),
    ] {
        let error = parse(&format!("{DIP}{keys}")).unwrap_err();
        assert!(error.contains(expected), "{keys}: {error}");
    }
}
