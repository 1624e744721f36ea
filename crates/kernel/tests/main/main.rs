#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod account;
mod mandate;
mod options;
mod plan;
mod prop;
mod refusals;
mod risk;
mod shortcuts;
