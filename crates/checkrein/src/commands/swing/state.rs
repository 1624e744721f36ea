//! `checkrein state`.

use std::{io, path::PathBuf};

use checkrein_store::input;
use checkrein_swing::state::{self, StateFile};
use checkrein_tools::{Failure, fail, show};

use crate::{place::Place, print::quoted};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Name each file, with when it was written
    List,
    /// Print one as JSON
    Show {
        /// As `state list` shows it
        name: String,
    },
    /// Work out Checkrein's own files afresh, from the ledgers, the bars and the last screens
    Rebuild,
    /// Store JSON of your own under a name
    Publish {
        /// What to call it
        name: String,
        /// A file of JSON [default: standard input]
        file: Option<PathBuf>,
    },
    /// Remove one that you published
    Remove {
        /// As `state list` shows it
        name: String,
    },
}

pub(super) fn run(command: Command, place: &Place) -> Result<(), Failure> {
    let (mut context, program) = (super::context(place)?, place.program());
    let home = context.home()?;
    match command {
        Command::List => {
            let line = |name: String| match state::written_at(&home, &name) {
                Ok(at) => format!("{name:<12} {at}"),
                Err(why) => format!("{name:<12} {}", show::inert(&why.0)),
            };
            let none = format!("There are none yet. `{program} state rebuild` writes them.");
            say!("{}", show::lines(state::names(&home).into_iter().map(line), &none));
        }
        Command::Show { name } => {
            let Some(file): Option<StateFile> = state::read(&home, &name)? else {
                let known = show::listed(state::names(&home), "none until `state rebuild`");
                fail!("there is no state file {name}; there are {known}")
            };
            say!("{}", serde_json::to_string_pretty(&file)?);
        }
        Command::Rebuild => {
            state::rebuild(&mut context)?;
            say!("Wrote {} in {}", state::DERIVED.join(", "), quoted(&state::folder(&home)));
        }
        Command::Publish { name, file } => {
            let json = match file.filter(|path| path.as_os_str() != "-") {
                Some(path) => input::read_given(&path, state::LARGEST_BYTES)?,
                None => input::read_stream(io::stdin(), state::LARGEST_BYTES)
                    .map_err(Failure::about("standard input"))?,
            };
            say!("Wrote {}", quoted(&state::publish(&home, &name, &json, context.now()?)?));
        }
        Command::Remove { name } => {
            state::remove(&home, &name)?;
            say!("Removed {name}");
        }
    }
    Ok(())
}
