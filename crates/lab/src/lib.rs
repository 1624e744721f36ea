//! Backtests, sweeps and their reports, and [comparisons](compare) of two harnesses.
//!
//! 1. A backtest owns no rule. Signals, order plans, the gate, duties and fills are the functions
//!    that paper trading calls, so both make the same trades from the same bars.
//! 2. It skips a bar only where the kernel and the fill model say that nothing can happen on it.
//! 3. Nothing here reads or writes a file, and the same inputs give the same trades and figures.

mod backtest;
pub mod compare;
mod engine;
mod error;
mod frame;
mod pnl;
mod prop;
mod report;
mod stats;
mod sweep;
mod tape;
mod walk;

pub use backtest::{Backtest, Bound, Question, Spec};
pub use error::Error;
pub use prop::{Attempts, Prop};
pub use report::{Contents, Finding, Headline, Report, Scale, Table, TradeRow, Verdict};
pub use stats::interval_by_day;
pub use sweep::{Axis, Grid, Shard, Sweep};
pub use tape::Input;
pub use walk::Walk;
