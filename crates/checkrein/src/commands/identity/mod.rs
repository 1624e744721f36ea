//! `checkrein identity`, `explain`, `compare`, `kernel` and `whatif`.

mod compare;
mod explain;
mod show;
mod sides;
mod whatif;

use std::{path::Path, process::ExitCode};

use checkrein_kernel::MandateFile;
use checkrein_store::input;
use checkrein_tools::Failure;

use crate::place::Place;

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Show the hashes of the harness, or say in words how two differ
    Identity(show::Args),
    /// Show one decision whole: the rules, each check, the approval, the fills
    Explain(explain::Args),
    /// Find out whether two harnesses decide alike
    #[command(after_help = compare::EXITS)]
    Compare(compare::Args),
    /// List the recorded decisions that another mandate would have made otherwise
    Whatif(whatif::Args),
    /// Answer another program's `compare`, over standard input and output
    Kernel(sides::ServeArgs),
}

pub(crate) fn run(command: Command, place: &Place) -> Result<ExitCode, Failure> {
    let done = match command {
        Command::Compare(args) => return Ok(compare::run(&args, place)),
        Command::Identity(args) => show::run(&args, place),
        Command::Explain(args) => explain::run(&args, place),
        Command::Whatif(args) => whatif::run(&args, place),
        Command::Kernel(args) => sides::serve(&args, place),
    };
    done.map(|()| ExitCode::SUCCESS)
}

pub(super) fn read_mandate(path: &Path) -> Result<MandateFile, Failure> {
    MandateFile::parse(&input::read_given(path, MandateFile::LIMIT)?)
        .map_err(Failure::about(path.display()))
}
