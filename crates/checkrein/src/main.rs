//! The `checkrein` command: arguments, the MCP transport and printing.

#[macro_use]
mod print;

mod cli;
mod commands;
mod help;
mod hook;
mod mcp;
mod memory;
mod overview;
mod place;
mod tool_commands;

use std::{io::Write, process::ExitCode};

use checkrein_tools::Failure;
use clap::{Args, FromArgMatches};

use crate::{
    cli::{Cli, Command},
    commands::ops,
    place::Place,
};

fn main() -> ExitCode {
    if let Err(why) = checkrein_store::enter_sandbox_if_asked() {
        warn!("error: {why}");
        return ExitCode::FAILURE;
    }
    memory::use_huge_pages(false);
    checkrein_store::Home::set_courier(ops::alerts::courier);
    let done = shortcut(hook::NAME, hook::run)
        .or_else(|| shortcut(ops::tick::NAME, ops::tick::run))
        .map_or_else(run, |done| done.map(|()| exit_at_once()));
    done.unwrap_or_else(|failure| {
        warn!("error: {failure}");
        ExitCode::FAILURE
    })
}

/// Returning would have the allocator hand back its pages one by one, which takes a twentieth of
/// a hook's time.
fn exit_at_once() -> ExitCode {
    let _ = std::io::stdout().flush();
    signal_hook::low_level::exit(0)
}

/// Runs a command that must start quickly, without building every other command's parser.
/// `None` for any other command line, and for a mistaken one, which the full parser explains.
fn shortcut<A: Args>(
    name: &'static str,
    run: fn(&A, &Place) -> Result<(), Failure>,
) -> Option<Result<(), Failure>> {
    std::env::args_os().nth(1).filter(|first| first == name)?;
    let parser = Place::augment_args(A::augment_args(clap::Command::new(name)));
    let matches = parser.try_get_matches_from(std::env::args_os().skip(1)).ok()?;
    Some(run(&A::from_arg_matches(&matches).ok()?, &Place::from_arg_matches(&matches).ok()?))
}

fn run() -> Result<ExitCode, Failure> {
    let matches = Cli::whole().try_get_matches().unwrap_or_else(misused);
    let place = Place::from_arg_matches(&matches).unwrap_or_else(misused);
    match tool_commands::chosen(&matches) {
        Some((tool, matches)) => tool_commands::run(tool, matches, &place),
        None => commands::run(Command::from_arg_matches(&matches).unwrap_or_else(misused), &place),
    }
}

/// Prints help or a usage error, and exits.
fn misused<T>(error: clap::Error) -> T {
    // From a hook, the usual status of 2 would block the owner's prompts too.
    if error.use_stderr() && std::env::args_os().any(|word| word == hook::NAME) {
        let _ = error.print();
        std::process::exit(1);
    }
    help::exit(&error)
}
