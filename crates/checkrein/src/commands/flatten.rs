//! `checkrein flatten`.

use std::{thread, time::Duration};

use checkrein_kernel::{Owner, Refusal, View};
use checkrein_store::Realm;
use checkrein_tools::{Failure, fail, show};
use checkrein_trading::{AccountRef, Harness, Ledger, Outcome};

use crate::{cli::Account, place::Place};

/// A real broker's records lag, so each step of a close may need asking again.
const TRIES: u32 = 20;
const PAUSE: Duration = Duration::from_millis(500);

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    account: Account,
    /// Close the positions that you opened by hand too. Long-term holdings are never sold
    #[arg(long)]
    all: bool,
}

pub(crate) fn run(args: &Args, place: &Place) -> Result<(), Failure> {
    let mut context = place.owners_context()?;
    let harness = context.harness()?;
    let mut unfinished = abandoned(harness)?;
    for name in args.account.each(harness)? {
        // One account's trouble must not leave the others open.
        if let Err(why) = flatten(harness, &name, args.all, place) {
            unfinished.push(format!("{name} is NOT flat: {why}"));
        }
    }
    if !unfinished.is_empty() {
        fail!("{}", unfinished.join("\n"));
    }
    if !harness.home().is_halted() {
        say!("Agents can still enter; `{} halt` stops them.", place.program());
    }
    Ok(())
}

/// A warning for each account that has something open but has left the mandate.
pub(super) fn abandoned(harness: &mut Harness) -> Result<Vec<String>, Failure> {
    let (file, _) = harness.mandate()?;
    let names = Ledger::abandoned_by(harness.home(), &file).into_iter();
    Ok(names.map(|name| format!("{name} is NOT flat, and nothing manages it: put [accounts.{name}] back in the mandate")).collect())
}

fn flatten(harness: &mut Harness, name: &str, all: bool, place: &Place) -> Result<(), Failure> {
    let is_simulated = harness.home().realm() == Realm::Simulated;
    let mut obstacles = Vec::new();
    for _ in 0..TRIES {
        let mut turn = harness.turn(AccountRef::Name(name))?;
        obstacles = turn.troubles().map(String::from).collect();
        let (tickets, mut is_shut) = (turn.view().tickets, false);
        for (action, outcome) in turn.flatten(all) {
            match &outcome {
                accepted if accepted.is_accepted() => say!("{name}: {action}: accepted"),
                Outcome::Refused(refusals)
                    if matches!(refusals.as_slice(), [Refusal::PositionClosing { .. }]) => {}
                other => {
                    is_shut |= matches!(other, Outcome::Refused(why) if matches!(why.as_slice(), [Refusal::MarketClosed { .. }]));
                    obstacles.push(show::outcome(&turn, &action, other));
                }
            }
        }
        let view = turn.view();
        let withdrawn = tickets.iter().filter(|_| view.tickets.is_empty());
        withdrawn.for_each(|ticket| say!("{name}: ticket {} is withdrawn.", ticket.id));
        obstacles.extend(
            turn.unconfirmed_splits().map(|stock| turn.split_advice(stock, &place.program())),
        );
        let is_counted =
            turn.facts().broker.balance.is_some() && turn.unconfirmed_splits().next().is_none();
        if let Some(leaving) = is_done(&view, all).filter(|_| is_counted) {
            turn.troubles().for_each(|why| warn!("{name}: {why}"));
            match leaving {
                0 => say!("{name}: Checkrein holds nothing and has no entry working."),
                _ if is_simulated => say!(
                    "{name}: the exits fill at the next bar; run `{} sim step`.",
                    place.program()
                ),
                _ => say!(
                    "{name}: the exits are at the broker; `{} status` shows when they have filled.",
                    place.program()
                ),
            }
            let kept = view.positions.iter().filter(|position| position.owner != Owner::Checkrein);
            kept.for_each(|position| say!("{name}: left alone: {}", show::position(position)));
            let theirs = view.orders.iter().filter(|order| all && order.order_id.is_none());
            let theirs = show::lines(theirs.map(show::order), "");
            if !theirs.is_empty() {
                fail!(
                    "your own orders still work and could open a position; cancel them at the broker:\n{theirs}"
                );
            }
            return Ok(());
        }
        drop(turn);
        if is_simulated || is_shut {
            break;
        }
        thread::sleep(PAUSE);
    }
    fail!("{}", show::lines(obstacles, "the broker has not confirmed every step; run it again"))
}

/// If every position that is to go has its exit at the broker, how many exits have yet to fill.
fn is_done(view: &View, all: bool) -> Option<usize> {
    let exits =
        || view.orders.iter().filter(|order| order.purpose == "exit" && order.status == "working");
    let mut going = view
        .positions
        .iter()
        .filter(|held| held.owner == Owner::Checkrein || (all && held.owner == Owner::Manual));
    let leaving = |contract| {
        exits()
            .filter(|exit| exit.contract_id == contract)
            .map(|exit| exit.size - exit.filled)
            .sum::<u32>()
    };
    let entering = view.orders.iter().any(|order| order.purpose == "entry");
    (!entering && going.all(|held| leaving(held.contract_id) >= held.size)).then(|| exits().count())
}
