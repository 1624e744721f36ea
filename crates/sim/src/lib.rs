//! The fill model that paper accounts and backtests share, and a market to try it on.
//!
//! Nothing here reads a clock or a file, and the only randomness is seeded.

mod book;
mod generate;
mod listener;
mod matching;
mod quote;

pub use book::{Book, Rejection, Resting, Update};
pub use generate::generate;
pub use listener::Listener;
pub use matching::Candle;
pub use quote::{Print, quote};
