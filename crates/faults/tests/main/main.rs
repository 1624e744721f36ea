#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod accounting;
mod authority;
mod clock;
mod closing;
mod exposure;
mod flatten;
mod history;
mod holdings;
mod once;
mod prop;
mod protection;
mod scene;
mod schedules;
mod strategy_exits;
