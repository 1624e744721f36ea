//! The guard, given calls as data. No command here is ever run.

#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test fails by panicking")]

mod audit;
mod desk;
mod shell;
mod tools;
