//! Attaching and detaching, in folders that already hold the owner's files.

#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test fails by panicking")]

mod edits;
mod generated;
mod merging;
mod support;
