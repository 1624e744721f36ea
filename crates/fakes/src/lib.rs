//! Fake brokers on loopback, and the suites that hold every adapter to one contract.
//!
//! A fake keeps its own book and reproduces its broker's known quirks. Whatever it would not put up
//! with is a violation, which fails the test when the fake is dropped. Where `CHECKREIN_TEST_DATA`
//! has the vendor's specification, every request and reply is checked against that too.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "only tests use this, and they fail by panicking"
)]

mod alpaca;
mod clock;
mod http;
mod prices;
mod projectx;
mod server;
mod spec;
pub mod suite;

pub use alpaca::Alpaca;
pub use clock::{TestClock, eventually};
pub use http::{Call, Reply};
pub use prices::Prices;
pub use projectx::{Book, Mcp, ProjectX};
pub use server::{Closed, Fault, Peer, Server, Service, Switchboard};
pub use spec::Spec;
