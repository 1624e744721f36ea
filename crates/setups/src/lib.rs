//! Puts strategies and their signals in the kernel's terms, the same way for tools and backtests.

mod facts;
mod order;

pub use facts::{fired, setup, signal, trend};
pub use order::{Planned, Size, SizedBy};
