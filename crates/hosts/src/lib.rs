//! Prepares a desk for the agent hosts, and checks it. Also [starts](launch) an agent, headless.
//!
//! 1. Nothing is written outside the desk: not a home, a host's own settings or a Git index.
//! 2. What a desk records is never taken for a program to run, or for the home of an owner's command.

pub mod delegate;
mod desk;
mod doctor;
mod error;
mod files;
mod folder;
mod host;
pub mod launch;
mod manifest;
mod merge;
mod plan;
mod wording;

pub use desk::Desk;
pub use doctor::{Check, Verdict, examine, examine_files};
pub use error::Error;
pub use folder::resolve;
pub use host::Host;
pub use manifest::Manifest;
pub use plan::{Change, Plan};
pub use wording::{desk_wording, shipped_wording};

/// What a host reads as configuration or instructions, and so no agent may write. Each is relative
/// to the desk, and a folder ends in `/`. One host's agent is kept from the other hosts' files too.
pub const PROTECTED: &[&str] = &[
    ".checkrein/",
    ".claude/",
    ".codex/",
    ".agents/",
    ".opencode/",
    ".mcp.json",
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "opencode.json",
    "opencode.jsonc",
    files::LAUNCHER,
    files::CALCULATOR,
];

/// Whether `name` is this one of the protected paths, or lies in it.
fn covers(path: &str, name: &str) -> bool {
    name == path || path.ends_with('/') && name.starts_with(path)
}
