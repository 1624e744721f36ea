//! `checkrein hook`, which a host runs before every tool call.
//!
//! It starts no runtime, and never exits with 2, which Claude Code would read as a denial.

use std::{env, io};

use checkrein_hooks::{Hook, Host};
use checkrein_store::Home;
use checkrein_tools::Failure;

use crate::place::Place;

pub(crate) const NAME: &str = "hook";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// claude, codex or opencode
    host: Host,
}

pub(crate) fn run(args: &Args, place: &Place) -> Result<(), Failure> {
    let (options, homes) = (place.hook_options()?, Home::root().ok());
    let hook = Hook { host: args.host, options, homes, environment: env::vars_os().collect() };
    if let Some(answer) = hook.answer(io::stdin().lock()) {
        say!("{answer}");
    }
    Ok(())
}
