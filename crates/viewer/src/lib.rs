//! Read-only web pages about a home and its desk, served on loopback.
//!
//! 1. Nothing is written, locked, launched or sent to a broker. Pages read the records.
//! 2. A request needs the token, and a `Host` that names loopback. Only `GET` is answered.
//! 3. No part of an address is ever taken for a path, so only records can be fetched.
//! 4. Others' text is escaped by the templates, and the browser may load nothing from elsewhere.
//! 5. A ledger is read through once. After that a page reads only the lines that it shows.

mod account;
mod assets;
mod http;
mod index;
mod layout;
mod pages;
mod read_only;
mod server;
pub mod ui;
mod visit;

pub use server::{Settings, Viewer};
pub use visit::{Link, Visit};
