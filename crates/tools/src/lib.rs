//! Every tool, defined once. Its MCP schema, its command and its reference page derive from that.
//!
//! 1. No tool takes a time to act at, an output path or an environment.
//! 2. No tool shows a bar that has not closed, or reads a file outside the home's bar folders.
//! 3. A failure is `[tool] why`, and a reply over 256 KB is refused with how to narrow it.
//! 4. A server opens no exposure for a caller whose role it cannot establish.

mod arguments;
pub mod audit;
pub mod autonomy;
mod bars_file;
mod broker;
mod context;
mod failure;
mod fired;
mod grant;
mod harness;
mod history;
mod identity;
mod init;
pub mod journal;
mod lesson;
mod performance;
mod post;
mod proof;
mod redact;
mod reference;
mod reports;
pub mod research;
mod role;
mod screener;
mod screens;
mod serve;
pub mod show;
mod strategies;
mod table;
mod upcoming;

pub use context::{Context, Options};
pub use failure::Failure;
pub use fired::{Fired, fired};
pub use grant::{Grant, NOT_GRANTED, Terms};
pub use history::{History, Placed};
pub use identity::{
    Rederived,
    explain::{self, Explanation, Subject},
    review_desk,
    whatif::{self, WhatIf},
};
pub use init::{Init, Market, Seed};
pub use lesson::{Lesson, mistakes};
pub use performance::Performance;
pub use post::Post;
pub use proof::{Caller, PROOF, Proofs};
pub use redact::redact;
pub use reference::reference;
pub use reports::{Kept, Reports};
pub use role::Role;
pub use screener::Screener;
pub use screens::SavedScreen;
pub use strategies::Strategies;
pub use table::{Output, Server, TOOLS, Tool};
pub use upcoming::{Upcoming, upcoming};
