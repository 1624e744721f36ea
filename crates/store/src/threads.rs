//! Slow work, such as calls and other programs, done side by side.

use std::{panic, thread};

/// Gives each item a thread, and returns the results in the order of the items.
pub fn each_at_once<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    let work = &work;
    thread::scope(|scope| {
        let start = |item| scope.spawn(move || work(item));
        let running: Vec<_> = items.into_iter().map(start).collect();
        let ended = running.into_iter().map(|thread| thread.join());
        ended.map(|ended| ended.unwrap_or_else(|why| panic::resume_unwind(why))).collect()
    })
}
