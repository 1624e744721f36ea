#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod amounts;
mod bars;
mod calendars;
mod chains;
mod instruments;
mod regime;

use std::{fmt::Debug, str::FromStr};

fn parse<T: FromStr<Err: Debug>>(text: &str) -> T {
    text.parse().unwrap()
}
