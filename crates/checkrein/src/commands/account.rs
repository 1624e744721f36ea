//! `checkrein account` and `checkrein connector`.

mod add;
mod check;
mod combine;
mod connector;
mod keys;
mod mandate;
mod trial;

use checkrein_brokers::remote::Connection;
use checkrein_store::{Home, Realm};
use checkrein_tools::{Context, Failure, fail};

use crate::place::Place;

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Connect an account at a broker, or check one
    #[command(subcommand)]
    Account(AccountCommand),
    /// Register and enable a broker's MCP server
    #[command(subcommand)]
    Connector(connector::Command),
}

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum AccountCommand {
    /// Take a broker's keys and write the account's mandate. Run it again to change the keys
    Add(Box<add::Args>),
    /// Log in and read the account and its prices, changing nothing
    Check(check::Args),
    /// Delete the keys of an account that the mandate no longer lists
    Remove {
        /// What you called it in `account add`
        name: String,
    },
}

pub(crate) fn run(command: Command, place: &Place) -> Result<(), Failure> {
    match command {
        Command::Account(AccountCommand::Add(args)) => add::run(&args, place),
        Command::Account(AccountCommand::Check(args)) => check::run(&args, place),
        Command::Account(AccountCommand::Remove { name }) => remove(&name, place),
        Command::Connector(command) => connector::run(command, place),
    }
}

fn real_home(context: &mut Context) -> Result<Home, Failure> {
    let path = context.options().home.clone();
    match context.home() {
        Ok(home) if home.realm() == Realm::Real => Ok(home),
        Err(error) if path.exists() => Err(error),
        _ => fail!(
            "brokers need a real home, and {} is not one; `checkrein init` makes one",
            path.display()
        ),
    }
}

fn remove(name: &str, place: &Place) -> Result<(), Failure> {
    let mut context = place.owners_context()?;
    let home = real_home(&mut context)?;
    if !Connection::names(&home).iter().any(|known| known == name) {
        fail!("there are no keys for {name:?}");
    }
    if context.harness()?.mandate()?.0.accounts.contains_key(name) {
        fail!(
            "exits need these keys; first take [accounts.{name}] out with `{} mandate edit`",
            place.program()
        );
    }
    Connection::remove(&home, name)?;
    say!("The keys of {name} are deleted here. They work until you revoke them at the broker.");
    Ok(())
}
