//! `checkrein approve` and `reject`. All that is shown comes from our own records.

use std::{
    io::{self, Write},
    time::{Duration as Wait, Instant},
};

use checkrein_kernel::{Action, Ticket, TicketId};
use checkrein_market::{Duration, Time};
use checkrein_tools::{Context, Failure, fail, show};
use checkrein_trading::{AccountRef, Harness, Setups, Turn};
use crossterm::{
    event::{self, Event, KeyCode, KeyModifiers},
    terminal,
};

use super::owner;
use crate::{cli::Account, place::Place};

const POLL: Wait = Wait::from_millis(250);
/// A key that comes sooner than this after a ticket was meant for something else.
const READING_TIME: Wait = Wait::from_millis(700);

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The ticket's number [default: the only one that waits]
    ticket: Option<u32>,
    /// Stay, ring for each new ticket, and take one key: y approves, n rejects
    #[arg(long, conflicts_with_all = ["ticket", "yes"])]
    watch: bool,
    /// Do not ask. Not for real money
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    account: Account,
}

#[derive(Debug, clap::Args)]
pub(crate) struct RejectArgs {
    /// The ticket's number [default: the only one that waits]
    ticket: Option<u32>,
    #[command(flatten)]
    account: Account,
}

/// A ticket as it was put before the owner. No lock is held while they read it.
struct Shown {
    account: String,
    ticket: Ticket,
    real: bool,
    text: String,
}

fn waiting(harness: &mut Harness, account: &Account) -> Result<Vec<Shown>, Failure> {
    let (setups, mut waiting) = (harness.wiring().setups.clone(), Vec::new());
    for name in account.each(harness)? {
        match harness.turn(AccountRef::Name(&name)) {
            Ok(turn) => waiting.extend(turn.state().tickets.iter().map(|ticket| Shown {
                account: name.clone(),
                ticket: *ticket,
                real: turn.mandate().is_real(),
                text: describe(&turn, ticket, &*setups),
            })),
            Err(error) if account.name.is_some() => return Err(error.into()),
            Err(_) => {}
        }
    }
    Ok(waiting)
}

fn describe(turn: &Turn<'_>, ticket: &Ticket, setups: &dyn Setups) -> String {
    let (proposal, view) = (&ticket.proposal, turn.view());
    let (price, quote) = (proposal.kind.price().unwrap_or(ticket.quote), ticket.quote);
    let market = turn.facts().market(proposal.contract);
    let level = |at: Option<_>, none: &str| {
        at.map_or(none.into(), |at: checkrein_market::Price| {
            format!("{at}, {} from the entry", (at - price).abs())
        })
    };
    let (stop, target) = match proposal.bracket.on_underlying() {
        Some((stop, target)) => (watched(stop, "NONE"), watched(target, "none")),
        None => (
            level(proposal.bracket.stop_from(price, proposal.side), "NONE"),
            level(proposal.bracket.target_from(price, proposal.side), "none"),
        ),
    };
    let rationale = turn.books().ticket(ticket.id).map_or("", |note| &note.rationale);
    let now = show::optional(
        ", now ",
        market.and_then(|market| market.quote).map(|quote| quote.for_side(proposal.side)),
    );
    let mut lines = vec![
        format!(
            "Ticket {} on account {} ({})",
            ticket.id,
            turn.name(),
            if view.real { "REAL MONEY" } else { "no real money" }
        ),
        format!(
            "  Order    {} {} {} {}",
            proposal.side.to_string().to_uppercase(),
            proposal.size,
            proposal.contract,
            proposal.kind
        ),
        format!("  Stop     {stop}"),
        format!("  Target   {target}"),
        format!(
            "  Risk     {} with fees, slippage and gaps; {} of the daily limit is left",
            ticket.risk, view.daily_loss_left
        ),
        format!(
            "  Price    {quote} when proposed{now}; void if it moves more than {}",
            ticket.tolerance
        ),
        format!("  Setup    {}", setup(turn, ticket, setups)),
        format!("  Expires  {}", ticket.expires),
    ];
    lines.extend(rolls(ticket, setups, view.real));
    lines.extend(
        ticket
            .for_open
            .map(|open| format!("  Sent at  the next open, {open}, after passing the gate again")),
    );
    let says: String = show::inert(rationale).chars().take(400).collect();
    lines.extend(ticket.roll.is_none().then(|| format!("  The agent says, unchecked: {says:?}")));
    lines.join("\n")
}

fn watched(level: Option<checkrein_market::Price>, none: &str) -> String {
    level.map_or(none.into(), |at| {
        format!("{at} on the underlying, only while Checkrein is running")
    })
}

/// The roll that the ticket is for, or those that its trade will come to.
fn rolls(ticket: &Ticket, setups: &dyn Setups, is_real: bool) -> Option<String> {
    if let Some(roll) = ticket.roll {
        let from = roll.from;
        return Some(format!(
            "  Rolls    from {from}, which is first sold at market; for a credit only"
        ));
    }
    ticket.proposal.bracket.on_underlying()?.0?;
    let rules = setups.rolls(ticket.proposal.setup?)?;
    let gains: Vec<_> = rules.at.iter().map(|gain| format!("{gain}R")).collect();
    let how =
        if is_real { "each under an arm or on its own ticket" } else { "without asking again" };
    Some(format!("  Rolls    at gains of {}, for a credit only, {how}", gains.join(", ")))
}

/// What our own recorded scan says about the strategy that the agent named.
fn setup(turn: &Turn<'_>, ticket: &Ticket, setups: &dyn Setups) -> String {
    if ticket.roll.is_some() {
        return "that of its trade; a roll needs no signal".into();
    }
    let Some(name) = ticket.proposal.setup else { return "none named".into() };
    let instrument = turn.catalog().get(ticket.proposal.contract.symbol);
    let side = instrument.direction(ticket.proposal.side);
    let Some((setup, regime)) = setups.setup(name, &turn.catalog().get(instrument.subject()))
    else {
        return format!("{name}, which is NOT a known strategy");
    };
    match setup.signal {
        Some(signal) if signal.fired == Some(side) => {
            format!(
                "{name} fired {} on the bar that closed at {}{}",
                side.direction(),
                signal.at,
                show::optional(", regime ", regime)
            )
        }
        _ => format!("{name}; no recorded scan shows it firing on this side"),
    }
}

fn choose(harness: &mut Harness, account: &Account, id: Option<u32>) -> Result<Shown, Failure> {
    let mut matching = waiting(harness, account)?;
    matching.retain(|shown| id.map_or(!shown.ticket.approved, |id| shown.ticket.id.0 == id));
    let listed = || {
        show::lines(
            matching
                .iter()
                .map(|shown| format!("  {}: {}", shown.account, show::ticket(&shown.ticket))),
            "",
        )
    };
    match (matching.len(), id) {
        (0, None) => fail!(
            "no ticket is waiting; one comes when your agent places an entry, and `approve --watch` waits for it"
        ),
        (0, Some(id)) => {
            harness.turn(account.one())?.waiting_ticket(TicketId(id))?;
            fail!("ticket {id} has only just arrived; run this again")
        }
        (1, _) => Ok(matching.remove(0)),
        _ => fail!(
            "several tickets wait, so give one's number, and --account if need be:\n{}",
            listed()
        ),
    }
}

pub(crate) fn run(args: &Args, place: &Place) -> Result<(), Failure> {
    let mut context = place.owners_context()?;
    if args.watch {
        return watch(&mut context, &args.account);
    }
    let shown = choose(context.harness()?, &args.account, args.ticket)?;
    say!("{}", shown.text);
    if !owner::confirm("Send it?", shown.real, args.yes)? {
        fail!(
            "not approved; it waits until it expires, or until `{} reject {}`",
            place.program(),
            shown.ticket.id
        );
    }
    approve(context.harness()?, &shown)
}

fn approve(harness: &mut Harness, shown: &Shown) -> Result<(), Failure> {
    let (mut turn, id) = (harness.turn(AccountRef::Name(&shown.account))?, shown.ticket.id);
    if turn.waiting_ticket(id)?.proposal != shown.ticket.proposal
        || turn.mandate().is_real() != shown.real
    {
        fail!("ticket {id} is not what was shown; run this again");
    }
    match turn.approve(id)? {
        None if shown.ticket.roll.is_some() => {
            say!("Approved. It is sent once the sale has filled.")
        }
        None => say!("Approved. It is sent at the next open if it passes the gate again."),
        Some(outcome) if outcome.is_accepted() => {
            say!("{}", show::outcome(&turn, &Action::Place(shown.ticket.proposal), &outcome))
        }
        Some(outcome) => {
            fail!("{}", show::outcome(&turn, &Action::Place(shown.ticket.proposal), &outcome))
        }
    }
    Ok(())
}

pub(crate) fn reject(args: &RejectArgs, place: &Place) -> Result<(), Failure> {
    let mut context = place.owners_context()?;
    let shown = choose(context.harness()?, &args.account, args.ticket)?;
    turn_down(context.harness()?, &shown)
}

fn turn_down(harness: &mut Harness, shown: &Shown) -> Result<(), Failure> {
    harness.turn(AccountRef::Name(&shown.account))?.reject(shown.ticket.id)?;
    say!("Rejected ticket {}: {}", shown.ticket.id, shown.ticket.proposal);
    Ok(())
}

fn watch(context: &mut Context, account: &Account) -> Result<(), Failure> {
    owner::require_terminal()?;
    say!("Waiting for tickets. Press q to leave.");
    let mut current: Option<(Shown, Instant)> = None;
    loop {
        let mut open = waiting(context.harness()?, account)?;
        open.retain(|shown| !shown.ticket.approved);
        let is_open = |shown: &Shown| {
            open.iter()
                .any(|other| (&other.account, other.ticket.id) == (&shown.account, shown.ticket.id))
        };
        if let Some((gone, _)) = current.take_if(|(shown, _)| !is_open(shown)) {
            say!("\r\x1b[KTicket {} is no longer waiting.", gone.ticket.id);
        }
        if let (None, Some(shown)) = (&current, open.into_iter().next()) {
            say!("\n\x07{}", shown.text);
            current = Some((shown, Instant::now()));
        }
        if let Some((shown, _)) = &current {
            prompt(shown.ticket.expires, context.now()?)?;
        }
        let key = read_key()?;
        let decide = match key {
            Some('q') => break,
            Some('y') => approve,
            Some('n') => turn_down,
            _ => continue,
        };
        if let Some((shown, _)) = current.take_if(|(_, since)| since.elapsed() >= READING_TIME) {
            say!();
            decide(context.harness()?, &shown).unwrap_or_else(|why| say!("{why}"));
        }
    }
    say!();
    Ok(())
}

fn prompt(expires: Time, now: Time) -> io::Result<()> {
    let left = Duration::seconds((expires - now).millis() / 1000);
    write!(io::stdout(), "\r\x1b[KPress y to send it, n to reject it. {left} left. ")?;
    io::stdout().flush()
}

/// A key pressed within one poll. Ctrl-C reads as `q`.
fn read_key() -> io::Result<Option<char>> {
    terminal::enable_raw_mode()?;
    let event = event::poll(POLL).and_then(|ready| ready.then(event::read).transpose());
    // Keys typed ahead, or a paste, must not answer a ticket that has yet to be shown.
    while event::poll(Wait::ZERO).unwrap_or(false) && event::read().is_ok() {}
    terminal::disable_raw_mode()?;
    Ok(match event? {
        Some(Event::Key(key)) => match key.code {
            KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => Some('q'),
            KeyCode::Char(letter) => Some(letter.to_ascii_lowercase()),
            _ => None,
        },
        _ => None,
    })
}
