use checkrein_market::{Duration, Time};
use checkrein_ops::jobs::{Schedule, Timetable};

use crate::{one_job, time};

fn run_at(schedule: &mut Schedule, timetable: &Timetable, now: &str) -> Option<Time> {
    schedule.take(timetable, time(now)).first()?.run
}

#[test]
fn a_new_job_starts_with_the_present_minute() {
    let noon = one_job("when = '0 12 * * *'\nzone = 'UTC'\ncatch_up = 'always'");

    assert!(run_at(&mut Schedule::default(), &noon, "2025-06-02T12:00:59Z").is_some());
    assert!(Schedule::default().take(&noon, time("2025-06-02T12:01:00Z")).is_empty());
}

#[test]
fn a_clock_that_is_set_back_repeats_nothing() {
    let (hourly, mut schedule) = (one_job("when = '0 * * * *'"), Schedule::default());
    assert!(run_at(&mut schedule, &hourly, "2025-06-02T12:00:00Z").is_some());

    assert_eq!(run_at(&mut schedule, &hourly, "2025-06-02T11:00:00Z"), None);
    assert_eq!(run_at(&mut schedule, &hourly, "2025-06-02T12:00:00Z"), None);
    assert!(run_at(&mut schedule, &hourly, "2025-06-02T13:00:00Z").is_some());
}

#[test]
fn editing_or_restoring_a_job_neither_repeats_a_time_nor_makes_up_an_old_one() {
    let job = |when: &str| one_job(&format!("when = '{when}'\nzone = 'UTC'\ncatch_up = 'always'"));
    let mut schedule = Schedule::default();
    assert!(run_at(&mut schedule, &job("0 12 * * *"), "2025-06-02T12:00:00Z").is_some());

    assert_eq!(run_at(&mut schedule, &job("0 12,13 * * *"), "2025-06-02T12:00:10Z"), None);
    assert_eq!(run_at(&mut schedule, &Timetable::default(), "2025-06-02T12:00:20Z"), None);
    assert_eq!(run_at(&mut schedule, &job("0 12,13 * * *"), "2025-06-02T12:00:30Z"), None);
    assert_eq!(run_at(&mut schedule, &Timetable::default(), "2025-06-02T12:30:00Z"), None);
    assert_eq!(run_at(&mut schedule, &job("0 12,13 * * *"), "2025-06-02T14:00:00Z"), None);
}

#[test]
fn a_clock_that_leaps_a_century_costs_little_and_runs_the_job_once() {
    let (often, mut schedule) = (one_job("when = '*/10 * * * *'"), Schedule::default());
    let now = time("2025-06-02T12:00:00Z");
    schedule.take(&often, now);

    let later = now + Duration::hours(24 * 36_500);
    let due = schedule.take(&often, later);

    assert_eq!(due[0].run, Some(later));
    assert_eq!(due[0].missed.unwrap().0, 35 * 24 * 6);
}

#[test]
fn a_time_that_never_comes_is_known_not_to() {
    for keys in ["when = '0 0 30 2 *'", "when = '0 3 * * *'\nonly = 'market-hours'"] {
        let never = one_job(keys);

        assert_eq!(Schedule::default().next(&never.jobs[0], time("2025-06-02T12:00:00Z")), None);
    }
}
