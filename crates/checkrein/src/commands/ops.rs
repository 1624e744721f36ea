//! The commands for what runs with nobody present.

pub(crate) mod alerts;
mod delegate;
mod health;
mod jobs;
mod settings;
pub(crate) mod tick;

use checkrein_tools::Failure;

use crate::place::Place;

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Install the schedule, and list, run or read its jobs
    #[command(subcommand)]
    Jobs(jobs::Command),
    /// Run the jobs that are due and send alerts. The system's scheduler calls it each minute
    Tick(tick::Args),
    /// Check all that must work with nobody present
    Health(health::Args),
    /// Write the day's digest as a page, and send its headlines as an alert
    Digest(health::DigestArgs),
    /// List, raise or test alerts, or choose where they go
    #[command(subcommand)]
    Alerts(alerts::Command),
    /// Hand a task to another model: a prompt file in, a response file out
    Delegate(delegate::Args),
}

pub(crate) fn run(command: Command, place: &Place) -> Result<(), Failure> {
    match command {
        Command::Jobs(command) => jobs::run(command, place),
        Command::Tick(args) => tick::run(&args, place),
        Command::Health(args) => health::run(&args, place),
        Command::Digest(args) => health::digest(&args, place),
        Command::Delegate(args) => delegate::run(&args, place),
        Command::Alerts(command) => alerts::run(command, place),
    }
}
