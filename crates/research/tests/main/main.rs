//! Memory and threads, as concurrent agents and a person with an editor use them.

#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test fails by panicking")]

mod memory;
mod threads;

use checkrein_market::Time;

fn now() -> Time {
    "2025-01-07T15:00:00Z".parse().unwrap()
}

/// Runs `write(writer, round)` for 8 writers at once, 10 rounds each.
fn in_parallel(write: impl Fn(usize, usize) + Sync) {
    std::thread::scope(|scope| {
        for writer in 0..8 {
            let write = &write;
            scope.spawn(move || (0..10).for_each(|round| write(writer, round)));
        }
    });
}
