use checkrein_market::{
    Bar, Bars, Calendar, Date, MarketMove, MarketRegime, MarketRule, Time, Timeframe,
};
use jiff::{ToSpan, civil::date};

const LAST: Date = date(2025, 1, 21);

fn daily(closes: impl IntoIterator<Item = f64>) -> Bars {
    let bar = |(day, close)| {
        let time = Time::from_date(day);
        Bar { time, open: close, high: close, low: close, close, volume: 1.0 }
    };
    let days = date(2025, 1, 1).series(1.day());
    Bars::new(Timeframe::Day, days.zip(closes).map(bar).collect()).unwrap()
}

/// From 100 to `last` in 20 days, with every other close `swing` off the line.
fn moved(last: f64, swing: f64) -> MarketMove {
    let close =
        |day: u8| 100.0 + (last - 100.0) * f64::from(day) / 20.0 + swing * f64::from(day % 2);
    MarketRule::default().measure(&daily((0..=20).map(close)), LAST).unwrap()
}

#[test]
fn each_threshold_belongs_to_the_calmer_regime() {
    for (last, swing, expected) in [
        (102.01, 0.0, MarketRegime::Bull),
        (102.0, 0.0, MarketRegime::Choppy),
        (98.0, 0.0, MarketRegime::Choppy),
        (97.99, 0.0, MarketRegime::Transition),
        (96.0, 2.0, MarketRegime::Transition),
        (95.99, 2.0, MarketRegime::CrashActive),
        (95.99, 0.0, MarketRegime::CrashSitOut),
    ] {
        assert_eq!(MarketRule::default().state(&moved(last, swing)), expected, "{last}");
    }
}

#[test]
fn a_warning_and_a_selloff_begin_at_their_thresholds() {
    let holds = |regime, last| MarketRule::default().holds(regime, &moved(last, 0.0));

    assert!(holds(MarketRegime::Warning, 97.0) && !holds(MarketRegime::Warning, 97.01));
    assert!(holds(MarketRegime::Selloff, 95.0) && !holds(MarketRegime::Selloff, 95.01));
}

#[test]
fn a_day_without_its_bar_or_its_history_has_no_regime() {
    let (rule, bars) = (MarketRule::default(), daily([100.0; 21]));

    assert!(rule.measure(&bars, LAST).is_some());
    assert_eq!(rule.measure(&bars, date(2025, 1, 20)), None);
    assert_eq!(rule.measure(&bars, date(2025, 1, 22)), None);
}

#[test]
fn the_last_closed_session_skips_weekends_and_holidays() {
    let last = |time: &str| Calendar::UsStocks.last_closed(time.parse().unwrap()).unwrap().day;

    assert_eq!(last("2025-01-21T20:59:59Z"), date(2025, 1, 17));
    assert_eq!(last("2025-01-21T21:00:00Z"), date(2025, 1, 21));
}
