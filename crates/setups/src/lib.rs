//! Puts strategies and their signals in the kernel's terms, the same way for tools and backtests.

mod facts;
mod option;
mod order;

pub use facts::{fired, setup, signal, trend};
pub use option::{option_limit, option_order, rolls};
pub use order::{Planned, Size, SizedBy};
