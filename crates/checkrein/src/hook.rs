//! `checkrein hook`, which a host runs before every tool call.
//!
//! It starts no runtime, and never exits with 2, which Claude Code would read as a denial.

use std::{env, io};

use checkrein_hooks::{Hook, Host};
use checkrein_store::Home;
use checkrein_tools::Failure;
use clap::Parser;

use crate::place::Place;

pub(crate) const NAME: &str = "hook";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// claude, codex or opencode
    host: Host,
}

/// The command as `attach` writes it, read without building every other command's parser.
#[derive(Parser)]
#[command(name = NAME)]
struct Alone {
    #[command(flatten)]
    args: Args,
    #[command(flatten)]
    place: Place,
}

/// `None` for any other command line, and for a mistaken one, which the full parser explains.
pub(crate) fn shortcut() -> Option<Result<(), Failure>> {
    env::args_os().nth(1).filter(|first| first == NAME)?;
    let Alone { args, place } = Alone::try_parse_from(env::args_os().skip(1)).ok()?;
    Some(run(&args, &place))
}

pub(crate) fn run(args: &Args, place: &Place) -> Result<(), Failure> {
    let (options, homes) = (place.hook_options()?, Home::root().ok());
    let hook = Hook { host: args.host, options, homes, environment: env::vars_os().collect() };
    if let Some(answer) = hook.answer(io::stdin().lock()) {
        say!("{answer}");
    }
    Ok(())
}
