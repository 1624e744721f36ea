#![allow(
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a test's helpers fail as the test does"
)]

mod audit;
mod bad_rows;
mod exports;
mod frame;
mod kinds;
mod limits;
mod support;
mod symbols;
mod tape;
mod times;
mod universe;
mod writing;
