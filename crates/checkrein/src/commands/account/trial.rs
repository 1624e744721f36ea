//! `account check --orders`: one order that should never fill, placed and cancelled.
//!
//! It takes real turns through the gate, but in a home that is thrown away and whose mandate allows
//! this order alone. The account's own rules would refuse a price so far off, and rightly.

use std::{fs, thread, time::Duration as Wait};

use checkrein_brokers::remote::{Link, Tags};
use checkrein_kernel::{Action, Bracket, Level, Mandate, OrderKind, Proposal, State};
use checkrein_market::{Catalog, Contract, Instrument, Side};
use checkrein_store::{Home, Realm};
use checkrein_tools::{Failure, fail, show};
use checkrein_trading::{AccountRef, Actor, Ask, Harness, Outcome, Watcher, Wiring};
use serde_json::json;

use crate::commands::owner;

const NAME: &str = "trial";
const LOOKS: usize = 8;
const BETWEEN_LOOKS: Wait = Wait::from_secs(1);

pub(super) fn run(
    name: &str,
    mandate: &Mandate,
    catalog: &Catalog,
    wiring: &Wiring,
    yes: bool,
) -> Result<(), Failure> {
    let mut link = Link::named(&wiring.home, &wiring.clock, name)?;
    link.connection.since = wiring.clock.now();
    let held = super::add::holdings(&link, name)?;
    let is_free = |symbol: &&_| held.keys().all(|contract| contract.symbol != **symbol);
    let Some(instrument) =
        mandate.instruments.iter().find(is_free).map(|&symbol| catalog.get(symbol))
    else {
        fail!("the trial needs an instrument in which nothing is held");
    };
    let proposal = far_off(&instrument, wiring)?;
    if !owner::confirm(&format!("Place and cancel \"{proposal}\" on {name}?"), false, yes)? {
        fail!("no order was placed");
    }
    if wiring.home.is_halted() {
        fail!("trading is halted; run `checkrein resume` first");
    }
    let folder = tempfile::TempDir::new()?;
    let home = Home::create(wiring.home.disk().clone(), folder.path(), Realm::Real)?;
    fs::write(home.mandate(), trial_mandate(mandate, &instrument, held))?;
    let broker = link.open()?.broker(Tags::trial(&home));
    let mut harness =
        Harness::new(Wiring { home, revive: None, ..wiring.clone() }).with_broker(NAME, broker);
    let _watcher = Watcher::start(harness.wiring())?;
    let placed = place(&mut harness, proposal);
    harness.turn(AccountRef::Only)?.flatten(false);
    if !wait(&mut harness, |state| state.orders.is_empty() && state.positions.is_empty())? {
        fail!("the trial order may still be at the broker; look there now, and cancel it");
    }
    placed?;
    say!("  ok    trial: the order and both its legs were listed, and are cancelled");
    Ok(())
}

/// 3% below the market, which exchanges' own price bands allow.
fn far_off(instrument: &Instrument, wiring: &Wiring) -> Result<Proposal, Failure> {
    let (now, tick) = (wiring.clock.now(), instrument.tick);
    let contract = instrument.front(now);
    if instrument.calendar.session_at(now).is_none() {
        fail!("the market for {contract} is shut; try the order in its next session");
    }
    let Some(quote) = wiring.feed.quote(instrument, contract, now) else {
        fail!("there is no price for {contract}")
    };
    let (limit, leg) = (quote.bid.share(97, 100).floor_to(tick), Some(Level::Distance(tick * 20)));
    let proposal = Proposal::new(contract, Side::Buy, 1, OrderKind::Limit(limit));
    Ok(Proposal { bracket: Bracket { stop: leg, target: leg }, ..proposal })
}

fn trial_mandate(
    real: &Mandate,
    instrument: &Instrument,
    held: impl IntoIterator<Item = (Contract, i64)>,
) -> String {
    let Instrument { symbol, kind, tick, calendar, .. } = *instrument;
    let held =
        show::listed(held.into_iter().map(|(contract, size)| format!("'{contract}' = {size}")), "");
    let (broker, value, calendar) = (real.broker, json!(instrument.tick_value()), json!(calendar));
    format!(
        "[accounts.{NAME}]\nid = 1\nbroker = '{broker}'\npractice = true\ninstruments = ['{symbol}']\n\
         holdings = {{ {held} }}\n[accounts.{NAME}.limits]\norder_size = 1\nposition_size = 100\n\
         open_symbols = 100\nrisk_per_trade = 5000\ndaily_loss = 1000000\norder_notional = 10000000\n\
         [instruments.'{symbol}']\nkind = '{kind}'\ntick = {tick}\ntick_value = {value}\ncalendar = {calendar}\n"
    )
}

fn place(harness: &mut Harness, proposal: Proposal) -> Result<(), Failure> {
    match harness.turn(AccountRef::Only)?.act(&Ask::new(Actor::Owner, Action::Place(proposal))) {
        outcome if outcome.is_accepted() => {}
        Outcome::Sent { answer, .. } => {
            fail!("the trial order: {}", show::inert(&answer.to_string()))
        }
        Outcome::Refused(refusals) => {
            fail!("the trial order was refused: {}", show::listed(refusals, ""))
        }
        Outcome::Ticket { .. } => fail!("the trial order needs approval"),
    }
    let is_listed =
        |state: &State| state.orders.iter().filter(|order| order.pending.is_none()).count() == 3;
    if !wait(harness, is_listed)? {
        fail!(
            "the broker took the trial order, but does not list it and both its legs under its tag; do not trade here"
        );
    }
    Ok(())
}

fn wait(harness: &mut Harness, holds: impl Fn(&State) -> bool) -> Result<bool, Failure> {
    for _ in 0..LOOKS {
        if holds(harness.turn(AccountRef::Only)?.state()) {
            return Ok(true);
        }
        thread::sleep(BETWEEN_LOOKS);
    }
    Ok(false)
}
