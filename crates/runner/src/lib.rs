//! Agents that act with nobody present: autonomous runs, their replay over history, and the demo.

mod agent;
mod cycles;
mod demo;
mod follower;
mod memory;
pub mod replay;
mod run;
mod runaway;
mod standing;
mod status;

pub use agent::{Proposal, Verdict};
pub use cycles::{Call, Closing, Cycle, Cycles, Fired, Kind, Opening};
pub use demo::{Demo, Report, Step};
pub use memory::Day;
pub use run::{Bounds, Decider, Runner, Settings, Trigger};
pub use status::{Life, Status};
