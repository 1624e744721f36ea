//! Each adapter against its fake.

#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "tests fail by panicking"
)]

mod alpaca;
mod mcp;
mod paper;
mod projectx;
mod spec;
