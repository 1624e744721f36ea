//! All that the adapters of outside brokers share.
//!
//! 1. Keys stay in the home. No error, debug output or child's environment holds one.
//! 2. All processes draw on one rate budget for each login, and only exits may use its last part.
//! 3. Every call has a timeout. A read may be tried again; an order never is.
//! 4. Only the watcher opens sockets. What they tell is a reason to read again, never a record.

mod adapter;
mod budget;
mod connection;
mod line;
mod live;
mod paced;
mod quotes;
mod seen;
mod socket;
mod sockets;
mod tags;

pub use self::{
    adapter::{AccountSummary, Adapter, Histories, Link, LoginCheck, Stream, check_logins},
    budget::Rate,
    connection::{Connection, Secret},
    line::{CallError, Line, Need, broker_time},
    paced::Remote,
    socket::Socket,
    sockets::{Sink, Sockets},
    tags::{Sender, Tags},
};
pub(crate) use self::{
    live::{Live, Source, base_of},
    quotes::shared_quote,
    seen::seen_folder,
    sockets::held,
};
