//! The commands that set up a desk and check it.

use checkrein_tools::{Failure, fail};

use crate::place::Place;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Prepare a folder for your agents
    Attach,
}

pub(crate) fn run(_: Command, _: &Place) -> Result<(), Failure> {
    fail!("this version cannot attach a desk")
}
