//! Shares a large read among the cores.

use std::{panic, thread};

/// Less than this is parsed before another thread would pay for itself.
const BYTES_PER_THREAD: usize = 1 << 20;
const MOST_THREADS: usize = 8;

/// Runs `work` here, and on as many more threads as `bytes` of input can keep busy.
pub(crate) fn run<T: Send>(bytes: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    let wanted = (bytes / BYTES_PER_THREAD).min(MOST_THREADS);
    if wanted < 2 {
        return vec![work()];
    }
    let count = wanted.min(thread::available_parallelism().map_or(1, usize::from));
    thread::scope(|scope| {
        // A thread that cannot be started only leaves more for the others.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, &work).ok();
        let others: Vec<_> = (1..count).filter_map(spawn).collect();
        let own = work();
        let joined = others.into_iter().map(|other| other.join());
        joined
            .map(|result| result.unwrap_or_else(|why| panic::resume_unwind(why)))
            .chain([own])
            .collect()
    })
}
