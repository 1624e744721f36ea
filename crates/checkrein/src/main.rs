//! The `checkrein` command: arguments, the MCP transport and printing.

#[macro_use]
mod print;

mod cli;
mod commands;
mod mcp;
mod place;
mod tool_commands;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use crate::{
    cli::{Cli, Command},
    place::Place,
};

fn main() -> ExitCode {
    let matches = tool_commands::add_to(Cli::command()).get_matches();
    let place = Place::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let done = match tool_commands::chosen(&matches) {
        Some((tool, matches)) => tool_commands::run(tool, matches, &place),
        None => commands::run(
            Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()),
            &place,
        ),
    };
    done.unwrap_or_else(|failure| {
        warn!("error: {failure}");
        ExitCode::FAILURE
    })
}
