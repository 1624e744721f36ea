//! `checkrein explain`.

use checkrein_tools::{Context, Explanation, Failure, Subject, fail, show};

use crate::{cli::Account, commands::ledger, place::Place};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A decision's number in `ledger show`, or order:N, ticket:N or last
    #[arg(value_name = "ID")]
    subject: Subject,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    account: Account,
}

pub(super) fn run(args: &Args, place: &Place) -> Result<(), Failure> {
    let explanation = find(&mut place.owners_context()?, &args.account, args.subject)?;
    let explanation = explanation.traced(&place.context(None)?);
    if args.json {
        say!("{}", serde_json::to_string(&explanation)?);
        return Ok(());
    }
    say!("{explanation}");
    if let Some(order) = explanation.namesake {
        say!("\nFor the order with this number, run `{} explain {order}`.", place.program());
    }
    Ok(())
}

pub(super) fn find(
    context: &mut Context,
    account: &Account,
    subject: Subject,
) -> Result<Explanation, Failure> {
    let (home, mut found) = (context.home()?, Vec::new());
    for name in ledger::accounts(context, account)? {
        found.extend(Explanation::of(&home, &name, subject)?);
    }
    if found.len() > 1 && subject != Subject::Last {
        let names = show::listed(found.iter().map(|one| &one.account), "");
        fail!("{subject} names a decision in each of {names}; say which with --account");
    }
    match found.into_iter().max_by_key(|one| one.at) {
        Some(explanation) => Ok(explanation),
        None => fail!("{subject} names no decision; `checkrein ledger show` lists them by number"),
    }
}
