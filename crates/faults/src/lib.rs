//! Drives the real turn, ledger and watcher against a simulated disk, clock and broker.
//!
//! A seed fixes a [schedule](run) of orders, price moves and faults. An oracle that calls nothing
//! in the kernel judges each request against the broker's own book. The product does not depend on
//! this crate.
//!
//! ```text
//! cargo run --release -p checkrein-faults -- run 1000000
//! cargo run --release -p checkrein-faults -- story SEED
//! ```

mod agent;
mod disk;
mod exchange;
mod gateway;
mod history;
mod oracle;
mod rig;
mod schedule;
mod tally;
mod world;

pub use exchange::{Exchange, Habits};
pub use gateway::{Outage, Reply};
pub use history::write_history;
pub use rig::Rig;
pub use schedule::{Failure, run, story};
pub use tally::{Count, Tally};
pub use world::{Fault, Seam, Trap, World};
