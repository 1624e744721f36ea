//! The fill model and the generated market.

#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod fills;
mod generated;
mod orders;
mod support;
