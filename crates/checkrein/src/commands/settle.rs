//! `checkrein adopt` and `resolve`: the owner's word on what is whose, and what happened.

use checkrein_kernel::OrderId;
use checkrein_market::{Contract, Price};
use checkrein_tools::{Failure, fail, show};
use checkrein_trading::Resolution;

use crate::{cli::Account, place::Place};

#[derive(Debug, clap::Args)]
pub(crate) struct AdoptArgs {
    /// Such as MNQ, MNQ:2027-03 or AAPL
    contract: Contract,
    /// Where Checkrein puts its stop. Needed for a future or a short
    #[arg(long, value_name = "PRICE", allow_negative_numbers = true)]
    stop: Option<Price>,
    #[command(flatten)]
    account: Account,
}

#[derive(Debug, clap::Args)]
pub(crate) struct ResolveArgs {
    /// Take the broker's quantity of this contract as right
    #[arg(conflicts_with = "order")]
    contract: Option<Contract>,
    /// The price at which the difference was traded [default: the quote]
    #[arg(long, requires = "contract", allow_negative_numbers = true)]
    price: Option<Price>,
    /// The difference is a split, such as 4:1
    #[arg(long, value_name = "NEW:OLD", requires = "contract", conflicts_with = "price", value_parser = parse_split)]
    split: Option<Resolution>,
    /// You have checked at the broker that the last request on this order never arrived
    #[arg(long, value_name = "ID")]
    order: Option<u64>,
    #[command(flatten)]
    account: Account,
}

fn parse_split(text: &str) -> Result<Resolution, &'static str> {
    let shares = |text: &str| text.parse().ok().filter(|&shares| shares > 0);
    let ratio = text.split_once(':').and_then(|(new, old)| shares(new).zip(shares(old)));
    ratio.map(|(new, old)| Resolution::Split { new, old }).ok_or("write it as 4:1")
}

pub(super) fn adopt(args: &AdoptArgs, place: &Place) -> Result<(), Failure> {
    let mut context = place.owners_context()?;
    let mut turn = context.harness()?.turn(args.account.one())?;
    turn.adopt(turn.resolve(args.contract, None), args.stop)?;
    say!("Adopted. Agents and your limits can now close it.\n{}", show::account(&turn));
    Ok(())
}

pub(super) fn resolve(args: &ResolveArgs, place: &Place) -> Result<(), Failure> {
    let mut context = place.owners_context()?;
    let mut turn = context.harness()?.turn(args.account.one())?;
    match (args.contract, args.order) {
        (Some(contract), _) => turn.resolve_position(
            turn.resolve(contract, None),
            args.split.unwrap_or(Resolution::Traded(args.price)),
        )?,
        (None, Some(order)) => turn.resolve_order(OrderId(order))?,
        (None, None) => fail!(
            "name a contract or --order. Unsettled now: {}",
            show::listed(turn.view().concerns, "nothing")
        ),
    }
    say!("Resolved.\n{}", show::account(&turn));
    Ok(())
}
