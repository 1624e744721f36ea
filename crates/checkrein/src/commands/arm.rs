//! `checkrein arm` and `disarm`.

use checkrein_market::Duration;
use checkrein_tools::{Failure, fail};
use checkrein_trading::AccountRef;

use super::owner;
use crate::{cli::Account, place::Place};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The account's name or id
    account: String,
    /// How long, such as 30m or 8h. At most 24h
    #[arg(long = "for", value_name = "TIME")]
    length: Duration,
    /// Do not ask. Not for real money
    #[arg(long, short)]
    yes: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct DisarmArgs {
    /// The account's name or id [default: all]
    account: Option<String>,
}

pub(super) fn arm(args: &Args, place: &Place) -> Result<(), Failure> {
    let mut context = place.owners_context()?;
    let (harness, account) = (context.harness()?, AccountRef::Name(&args.account));
    let view = harness.turn(account)?.view();
    if !view.needs_approval {
        fail!(
            "{} needs no approval, so there is nothing to arm; approval = \"each\" in its mandate changes that",
            args.account
        );
    }
    let money = if view.real { " with REAL MONEY" } else { "" };
    say!(
        "Agents will be able to enter on {}{money} for {} without asking you.",
        args.account,
        args.length
    );
    say!("They can lose {} more today, and more than that if a stop gaps.", view.daily_loss_left);
    if !owner::confirm("Arm it?", view.real, args.yes)? {
        fail!("not armed");
    }
    let until = harness.turn(account)?.arm(args.length)?;
    say!("Armed until {until}. `{} disarm` ends it sooner.", place.program());
    Ok(())
}

pub(super) fn disarm(args: DisarmArgs, place: &Place) -> Result<(), Failure> {
    let mut context = place.owners_context()?;
    let (harness, mut failures) = (context.harness()?, Vec::new());
    for name in (Account { name: args.account }).each(harness)? {
        match harness.turn(AccountRef::Name(&name)).and_then(|mut turn| turn.disarm()) {
            Ok(true) => {
                say!("{name} is disarmed, and the entries that the arm let through are cancelled.")
            }
            Ok(false) => say!("{name} was not armed."),
            Err(error) => failures.push(format!("{name}: {error}")),
        }
    }
    if !failures.is_empty() {
        fail!(
            "{}\n`{} halt` stops entries whatever else is wrong.",
            failures.join("\n"),
            place.program()
        );
    }
    Ok(())
}
