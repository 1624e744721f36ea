//! The `checkrein` binary, as its users run it.

#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod accounts;
mod attach;
mod backtest;
mod demo;
mod docs;
mod help;
mod hooks;
mod identity;
mod limits;
mod ops;
mod orders;
mod owner;
mod processes;
mod research;
mod run;
mod stored;
mod support;
mod swing;
mod tools;
mod viewer;
