//! The schedule's arithmetic and its file. What starts a program is tested through the binary.

#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod schedule;
mod timetable;
mod year;

use checkrein_market::Time;
use checkrein_ops::{Settings, jobs::Timetable};

fn time(text: &str) -> Time {
    text.parse().unwrap()
}

/// A timetable of one job, `a`, with these keys.
fn one_job(keys: &str) -> Timetable {
    Timetable::parse(format!("[jobs.a]\ncommand = [\"true\"]\n{keys}").as_bytes()).unwrap()
}
