//! The one way in which Checkrein calls out over HTTP.
//!
//! Every call has a deadline and a limit on its reply. None is redirected or repeated. Keys travel
//! only over HTTPS or loopback, and no error or debug output holds a path, query, header or body,
//! since any of those can hold a key.

mod address;
mod client;
mod error;

pub use address::{Address, BadAddress, escape};
pub use client::{Client, Method, Request, Response};
pub use error::Error;
