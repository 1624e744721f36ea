#![allow(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a test fails by panicking"
)]

mod candidates;
mod errors;
mod fixtures;
mod library;
mod patterns;
mod properties;
mod reads;
mod reference;
mod rules;
mod screens;
mod ta_lib_oracle;
