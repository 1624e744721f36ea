//! Whether two harnesses decide alike, for a declared question.
//!
//! 1. Both sides are given the same moves, and each carries its own state through them.
//! 2. Checkrein's side is the kernel itself. Nothing here knows a rule: limits are found by asking.
//! 3. "Equivalent" is said only if every sequence within the bounds was tried, and the question's
//!    rule decided at least one of them.

mod finding;
mod judge;
mod menu;
mod moves;
mod native;
mod program;
mod protocol;
mod question;
mod search;
mod starts;
mod world;

pub use self::{
    finding::{Answer, Comparison, Scene, Scope},
    moves::{Act, Move},
    native::{Native, Terms},
    program::Program,
    protocol::{Hello, Listed, Outcome, Ruling, Runtime, Setting, reply},
    question::Question,
    search::compare,
};
