//! Agents that need no model, and the demo that they act in.

mod agent;
mod demo;
mod follower;
mod runaway;

pub use agent::{Proposal, Verdict};
pub use demo::{Demo, Report, Step};
