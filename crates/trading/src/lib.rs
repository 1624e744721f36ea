//! One turn: lock the account, read the ledger, reconcile with the broker, ask the kernel, write
//! the intent, send, write the outcome. And the watcher, which takes turns with nobody present.
//!
//! No limit lives in a process's memory, so any number of processes may take turns at once.

mod act;
mod blackouts;
mod books;
mod error;
mod gather;
mod harness;
mod identity;
mod ledger;
mod lessons;
mod options;
mod owner;
mod reconcile;
mod regime;
mod requests;
mod simulation;
mod splits;
mod turn;
mod unrecorded;
mod watcher;

pub use act::{Ask, Outcome};
pub use blackouts::{Blackouts, NewsBlackout};
pub use books::{Books, TicketFate, TicketNote};
pub use error::Error;
pub use harness::{AccountRef, Harness, NoSetups, Setups, Wiring};
pub use identity::{
    Agent, Description, Difference, Identities, Identity, Part, Rederived, Rules, Vantage,
};
pub use ledger::{Actor, Citation, Decision, Entry, Ledger, Record, Reported, Ruling};
pub use lessons::{Attributed, Lessons, Tally};
pub use owner::Resolution;
pub use simulation::Simulation;
pub use turn::Turn;
pub use watcher::{Pass, Watcher};
