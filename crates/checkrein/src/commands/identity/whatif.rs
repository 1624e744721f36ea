//! `checkrein whatif`.

use std::path::PathBuf;

use checkrein_market::Time;
use checkrein_tools::{Failure, WhatIf, fail};
use checkrein_trading::AccountRef;

use super::read_mandate;
use crate::{cli::Account, commands::ledger, place::Place};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The other mandate. Each account is judged by the table of the same name
    #[arg(long, value_name = "FILE")]
    mandate: PathBuf,
    /// Judge only the decisions from this time on, such as 2025-03-03T00:00:00Z
    #[arg(long, value_name = "TIME")]
    since: Option<Time>,
    /// Print JSON, on one line for each account
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    account: Account,
}

pub(super) fn run(args: &Args, place: &Place) -> Result<(), Failure> {
    let (file, context) = (read_mandate(&args.mandate)?, &mut place.owners_context()?);
    let (home, names) = (context.home()?, ledger::accounts(context, &args.account)?);
    // One account on each side can only mean each other, whatever their names.
    let is_one_each = names.len() == 1 && file.accounts.len() == 1;
    let mut judged = 0;
    for name in &names {
        let account = if is_one_each { AccountRef::Only } else { AccountRef::Name(name) };
        let Ok((_, mandate)) = account.find(&file) else {
            warn!("{} has no account {name}.", args.mandate.display());
            continue;
        };
        let other = context.rules(mandate, &file);
        let found = WhatIf::of(&home, name, &other, args.since.unwrap_or(Time::MIN))?;
        say!("{}", if args.json { serde_json::to_string(&found)? } else { found.to_string() });
        judged += 1;
    }
    if judged == 0 {
        fail!("nothing was judged; give the accounts in both mandates the same names");
    }
    Ok(())
}
