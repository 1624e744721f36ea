//! `checkrein strategies activate` and `deactivate`.

use checkrein_market::StrategyName;
use checkrein_tools::{Failure, Strategies, fail};

use crate::place::Place;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Accept a strategy's exact text for real money. Any later edit makes it paper-only again
    Activate {
        /// As `strategies list` shows it
        name: StrategyName,
        /// Accept it only if its hash begins so, as `strategies show --json` gave it when you read it
        #[arg(long)]
        hash: Option<String>,
    },
    /// Make a strategy paper-only again
    Deactivate {
        /// As `strategies list` shows it
        name: StrategyName,
    },
}

pub(crate) fn run(command: Command, place: &Place) -> Result<(), Failure> {
    let mut context = place.context(None)?;
    context.home()?;
    let strategies = context.strategies();
    match command {
        Command::Activate { name, hash: expected } => {
            let library = strategies.library()?;
            let strategy = Strategies::find(&library, name.as_str())?;
            let hash = Strategies::hash(strategy);
            if expected.is_some_and(|expected| {
                expected.is_empty() || !hash.as_str().starts_with(&expected)
            }) {
                fail!("{name} now has the hash {hash}; read it again");
            }
            strategies.set_activated(name, Some(hash))?;
            say!("Activated {name} from {}, hash {}.", strategy.origin(), hash.short());
            say!(
                "It may trade real money until its text changes. Entries still need your approval or an arm."
            );
        }
        Command::Deactivate { name } if !strategies.activated()?.contains_key(&name) => {
            fail!("{name} is not activated; `checkrein strategies list` shows which are")
        }
        Command::Deactivate { name } => {
            strategies.set_activated(name, None)?;
            say!("{name} is paper-only again.");
        }
    }
    Ok(())
}
