//! Prop evaluations, attempted from each day.

use checkrein_kernel::Profile;
use checkrein_lab::{Attempts, Error, Prop, Question};
use checkrein_market::{Bars, Date, Timeframe};

use crate::support::{Case, FREE, steps, strategy};

/// A trade a day, which gains `points` from an entry at 1001.
pub(crate) fn daily_trades(points: impl Fn(usize) -> f64, days: usize) -> Bars {
    let dates = std::iter::successors(Date::new(2026, 1, 1).ok(), |day| day.tomorrow().ok());
    let day = |(index, date)| {
        steps(&format!("{date}T15:00:00Z"), &[1000.0, 1001.0, 1001.0 + points(index)])
    };
    let days: Vec<_> = dates.take(days).enumerate().map(day).collect();
    Bars::new(Timeframe::MINUTE, days.iter().flat_map(Bars::iter).collect()).unwrap()
}

pub(crate) fn buyer() -> checkrein_signals::Strategy {
    strategy(
        "buyer",
        "timeframe: 1m\nrules: {long: [close == 1000]}\nrisk: {stop: 10}\nexit: {target_r: 1}",
    )
}

/// Each day makes twice `points` in dollars, toward a target of 3,000 with a cushion of 2,000.
fn attempts(points: impl Fn(usize) -> f64, days: usize) -> Result<Prop, Error> {
    let profile = Profile { daily_loss: None, ..Profile::built_in()["topstep-50k"].clone() };
    let attempts = Some(Attempts { name: "firm", profile: &profile, days });
    let (bars, buyer) = (daily_trades(points, 12), buyer());
    let backtest = Case::new(FREE, &[&buyer], &[("SYN", &bars)]).prepare();
    Ok(backtest.report(Question { attempts, ..Question::default() })?.prop.unwrap())
}

#[test]
fn only_starts_with_a_whole_attempt_ahead_count_and_overlaps_widen_the_interval() {
    let prop = attempts(|_| 500.0, 5).unwrap();

    assert_eq!(
        (prop.attempts, prop.independent_attempts, prop.median_days_to_pass),
        (8, 3, Some(3))
    );
    assert_eq!((prop.pass_rate, prop.fail_rate, prop.timeout_rate), (1.0, 0.0, 0.0));
    assert!((prop.pass_interval[0] - 0.4385).abs() < 1e-3, "{prop:?}");
}

#[test]
fn an_attempt_can_pass_on_its_last_day_and_no_later() {
    assert_eq!(attempts(|_| 500.0, 3).unwrap().pass_rate, 1.0);
    assert_eq!(attempts(|_| 500.0, 2).unwrap().timeout_rate, 1.0);
}

#[test]
fn a_gap_through_the_floor_fails_each_attempt_that_meets_it() {
    let prop = attempts(|day| if day == 5 { -1000.0 } else { 10.0 }, 3).unwrap();

    assert_eq!((prop.fail_rate, prop.timeout_rate), (0.3, 0.7));
}

#[test]
fn too_few_days_for_one_attempt_are_refused() {
    assert!(attempts(|_| 10.0, 13).unwrap_err().to_string().contains("the bars have 12"));
}
