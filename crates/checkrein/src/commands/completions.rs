//! `checkrein completions`.

use checkrein_tools::Failure;
use clap_complete::Shell;

use crate::cli::Cli;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    shell: Shell,
}

pub(super) fn run(args: &Args) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::whole(), "checkrein", &mut script);
    say!("{}", String::from_utf8_lossy(&script).trim_end());
    Ok(())
}
