//! The swing trader's evening: picks for the next open, forward tests, and state files.
//!
//! 1. A pick is an ordinary proposal. It has no way past the gate or the owner.
//! 2. Only the tickets of a forward test are approved here, and never on a real account.
//! 3. No decision rests on a state file, so any of them may be deleted or rebuilt.

mod forward;
mod pick;
pub mod state;

pub use forward::{Benchmark, ForwardTest, ForwardTests, Standing, Start, Verdict};
pub use pick::{Evening, Fate, Night, Picked};
