//! A year of fifty jobs, against a reference that looks at the wall clock every five minutes.
//!
//! The reference has its own list of holidays, and shares no code with the schedule.

use std::fmt::Write as _;

use checkrein_market::{Duration, Time};
use checkrein_ops::{
    Settings,
    jobs::{Schedule, Timetable},
};
use jiff::{civil::DateTime, tz::TimeZone};

use crate::time;

const STEP: Duration = Duration::minutes(5);
const ZONES: [&str; 3] = ["America/New_York", "Europe/London", "Australia/Sydney"];
/// Month and day, in 2025.
const HOLIDAYS: [(i8, i8); 11] = [
    (1, 1),
    (1, 9),
    (1, 20),
    (2, 17),
    (4, 18),
    (5, 26),
    (6, 19),
    (7, 4),
    (9, 1),
    (11, 27),
    (12, 25),
];
const HALF_DAYS: [(i8, i8); 3] = [(7, 3), (11, 28), (12, 24)];
/// Each rule, and how many minutes late it lets a run start.
const CATCH_UP: [(&str, i64); 3] = [("never", 5), ("3h", 180), ("always", i64::MAX)];

/// What a wall clock shows at one step.
#[derive(Clone, Copy)]
struct Wall {
    minute: i16,
    /// Sunday is 0.
    weekday: i8,
    day: i8,
    /// The latest minute of this day that it had shown before.
    reached: i16,
    /// When the stock market closes on this date, if it opens.
    close: Option<i16>,
}

impl Wall {
    /// Whether it comes to `minute` for the first time today, or jumps over it.
    fn reaches(self, minute: i16) -> bool {
        self.reached < minute && minute <= self.minute
    }
}

struct Declared {
    keys: String,
    zone: usize,
    is_due: Box<dyn Fn(Wall) -> bool>,
}

fn declared() -> Vec<Declared> {
    let mut jobs = Vec::new();
    let mut add = |zone: usize, when: &str, only: &str, is_due: Box<dyn Fn(Wall) -> bool>| {
        jobs.push(Declared {
            keys: format!("when = '{when}'\nzone = '{}'\n{only}", ZONES[zone]),
            zone,
            is_due,
        });
    };
    for zone in 0..ZONES.len() {
        // The small hours are those that clocks skip and repeat.
        for minute in [0, 60, 90, 120, 150, 1435] {
            let when = format!("{} {} * * *", minute % 60, minute / 60);
            add(zone, &when, "", Box::new(move |wall| wall.reaches(minute)));
        }
        add(zone, "30 1,2 * * *", "", Box::new(|wall| wall.reaches(90) || wall.reaches(150)));
        add(zone, "15 * * * *", "", Box::new(|wall| wall.minute % 60 == 15));
        add(
            zone,
            "45 16 * * 1-5",
            "",
            Box::new(|wall| wall.reaches(1005) && (1..=5).contains(&wall.weekday)),
        );
        add(zone, "30 2 * * sun", "", Box::new(|wall| wall.reaches(150) && wall.weekday == 0));
        add(zone, "0 9 31 * *", "", Box::new(|wall| wall.reaches(540) && wall.day == 31));
    }
    for offset in [-300, -60, -30, -5, 0, 5, 120] {
        let shift = format!("{} {}m", if offset < 0 { '-' } else { '+' }, i16::abs(offset));
        let at_open = move |wall: Wall| wall.close.is_some() && wall.minute == 570 + offset;
        add(0, &format!("open {shift}"), "", Box::new(at_open));
        add(
            0,
            &format!("close {shift}"),
            "",
            Box::new(move |wall| wall.close == Some(wall.minute - offset)),
        );
    }
    let (days, hours) = ("only = 'trading-days'", "only = 'market-hours'");
    let is_open = |wall: Wall| wall.close.is_some_and(|close| (570..close).contains(&wall.minute));
    add(0, "0 20 * * *", days, Box::new(|wall| wall.reaches(1200) && wall.close.is_some()));
    add(0, "*/30 * * * *", hours, Box::new(move |wall| wall.minute % 30 == 0 && is_open(wall)));
    add(0, "0 14 * * *", hours, Box::new(move |wall| wall.minute == 840 && is_open(wall)));
    jobs
}

fn walls(steps: &[Time], zone: &str) -> Vec<Wall> {
    let (zone, mut reached, mut today) = (TimeZone::get(zone).unwrap(), -5, None);
    let wall = |local: DateTime| {
        let minute = i16::from(local.hour()) * 60 + i16::from(local.minute());
        if today.replace(local.date()) != Some(local.date()) {
            reached = minute - 5;
        }
        let (date, weekday) =
            ((local.month(), local.day()), local.weekday().to_sunday_zero_offset());
        let opens = (1..=5).contains(&weekday) && !HOLIDAYS.contains(&date);
        let close = opens.then_some(if HALF_DAYS.contains(&date) { 780 } else { 960 });
        let wall = Wall { minute, weekday, day: local.day(), reached, close };
        reached = reached.max(minute);
        wall
    };
    steps.iter().map(|step| step.local(&zone)).map(wall).collect()
}

/// For each step, whether the machine is off: for minutes, for hours, or for a fortnight.
fn downtime(steps: usize, random: &mut fastrand::Rng) -> Vec<bool> {
    let mut is_down = vec![false; steps];
    for length in [[1, 2, 20, 40, 300].repeat(12), vec![14 * 288]].concat() {
        let start = random.usize(1..steps - length - 1);
        is_down[start..start + length].fill(true);
    }
    is_down
}

/// Returns how many runs there were, how many of them late, and how many times were missed.
fn live_through_a_year(seed: Option<u64>) -> (usize, usize, u32) {
    let declared = declared();
    let text = declared.iter().enumerate().fold(String::new(), |mut text, (number, job)| {
        let rule = CATCH_UP[number % 3].0;
        writeln!(
            text,
            "[jobs.j{number:02}]\ncommand = ['true']\ncatch_up = '{rule}'\n{}",
            job.keys
        )
        .unwrap();
        text
    });
    let timetable = Timetable::parse(text.as_bytes()).unwrap();
    assert_eq!(timetable.jobs.len(), 50);
    let first = time("2025-01-01T05:00:00Z");
    let steps: Vec<_> =
        (0..365 * 288).map(|step| first + Duration::from_millis(STEP.millis() * step)).collect();
    let walls = ZONES.map(|zone| walls(&steps, zone));
    let mut random = fastrand::Rng::with_seed(seed.unwrap_or(0));
    let is_down = seed.map_or(vec![false; steps.len()], |_| downtime(steps.len(), &mut random));
    let (mut schedule, mut unseen) = (Schedule::default(), vec![Vec::new(); declared.len()]);
    let (mut runs, mut late, mut missed) = (0, 0, 0);
    for (step, &now) in steps.iter().enumerate() {
        for (job, unseen) in declared.iter().zip(&mut unseen) {
            unseen.extend((job.is_due)(walls[job.zone][step]).then_some(now));
        }
        // A run at a time that was not declared would still show, at the next tick.
        if is_down[step] || (unseen.iter().all(Vec::is_empty) && random.u8(..20) > 0) {
            continue;
        }
        let now = now + Duration::seconds(random.i64(0..59));
        let mut expected = Vec::new();
        for (number, times) in unseen.iter_mut().enumerate().filter(|(_, times)| !times.is_empty())
        {
            let run =
                times.pop_if(|&mut last| now - last <= Duration::minutes(CATCH_UP[number % 3].1));
            expected.push((
                format!("j{number:02}"),
                run,
                times.last().map(|&last| (times.len() as u32, last)),
            ));
            runs += usize::from(run.is_some());
            late += usize::from(run.is_some_and(|run| now - run >= STEP));
            missed += times.drain(..).count() as u32;
        }
        let due = schedule.take(&timetable, now);
        let taken: Vec<_> =
            due.iter().map(|due| (due.job.name.to_string(), due.run, due.missed)).collect();
        assert_eq!(taken, expected, "at {now}");
        if random.u8(..100) == 0 {
            schedule = serde_json::from_str(&serde_json::to_string(&schedule).unwrap()).unwrap();
            assert!(schedule.take(&timetable, now).is_empty(), "a second tick at {now}");
        }
    }
    (runs, late, missed)
}

#[test]
fn fifty_jobs_run_exactly_as_declared_through_clock_changes_holidays_and_downtime() {
    let (all, none_late, none_missed) = live_through_a_year(None);
    let (runs, late, missed) = live_through_a_year(Some(1));

    assert_eq!((none_late, none_missed), (0, 0));
    assert_eq!(runs + missed as usize, all);
    assert!(all > 40_000 && late > 100 && missed > 1000, "{all} {late} {missed}");
}
