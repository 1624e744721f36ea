//! Backtests, sweeps and reports.

#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod attempts;
mod engine;
mod reports;
mod skipping;
mod support;
mod sweeps;
