#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod child;
mod home;
mod log;
