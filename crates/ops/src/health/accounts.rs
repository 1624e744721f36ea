//! The checks that a turn on each account answers.

use checkrein_brokers::remote::check_logins;
use checkrein_kernel::{CLOCK_TOLERANCE, Concern, Mandate, Source};
use checkrein_market::{Catalog, Duration, Instrument, Time};
use checkrein_store::Realm;
use checkrein_tools::{Context, Failure, show};
use checkrein_trading::{AccountRef, Turn, Watcher, Wiring};

use super::{Check, Status};
use crate::jobs::Schedule;

pub(super) const WATCHER: &str = "watcher";
/// How many of an account's instruments are looked at.
const FEEDS_CHECKED: usize = 20;
/// How long after a close its bars may take to arrive.
const DELIVERY: Duration = Duration::hours(2);

pub(super) fn check(context: &mut Context, now: Time) -> Result<Vec<Check>, Failure> {
    let harness = context.harness()?;
    let (file, fault) = harness.mandate()?;
    let mut checks = vec![match fault {
        None => Check::new("mandate", Status::Ok, show::count(file.accounts.len(), "account")),
        Some(why) => {
            Check::new("mandate", Status::Failed, why).mend("Run `checkrein mandate edit`.")
        }
    }];
    let mut clock_error = Duration::ZERO;
    for (name, mandate) in &file.accounts {
        match harness.turn(AccountRef::Name(name)) {
            Ok(turn) => {
                clock_error = clock_error.max(turn.facts().clock_error);
                checks.extend([ledger(&turn), broker(&turn), account(&turn)]);
            }
            Err(why) => checks.push(Check::new(format!("broker {name}"), Status::Failed, why)),
        }
        checks.push(data(harness.wiring(), name, mandate, &file.catalog, now));
    }
    let Wiring { home, clock: time, .. } = harness.wiring();
    checks.extend(check_logins(home, time).into_iter().map(|(name, login)| {
        match login {
            Ok(_) => Check::new(format!("login {name}"), Status::Ok, "its keys are accepted"),
            Err(why) => Check::new(format!("login {name}"), Status::Failed, why)
                .mend("Run `checkrein account check`."),
        }
    }));
    checks.extend([watcher(harness.wiring()), clock(harness.wiring(), clock_error, now)]);
    Ok(checks)
}

fn causes(turn: &Turn<'_>) -> String {
    turn.troubles().collect::<Vec<_>>().join("; ")
}

/// A turn checks the whole chain whenever the file is not as its last writer left it.
fn ledger(turn: &Turn<'_>) -> Check {
    let name = format!("ledger {}", turn.name());
    if turn.facts().unreadable.contains(&Source::Ledger) {
        return Check::new(name, Status::Failed, causes(turn))
            .mend("Run `checkrein ledger verify`.");
    }
    Check::new(name, Status::Ok, "its chain is whole")
}

fn broker(turn: &Turn<'_>) -> Check {
    let (name, kind) = (format!("broker {}", turn.name()), turn.mandate().broker);
    if turn.facts().unreadable.contains(&Source::Broker) {
        return Check::new(name, Status::Failed, causes(turn))
            .mend("Run `checkrein account check`.");
    }
    Check::new(name, Status::Ok, format!("{kind} answers"))
}

/// What is left of its concerns, after those that have a check of their own.
fn account(turn: &Turn<'_>) -> Check {
    let (name, view) = (format!("account {}", turn.name()), turn.view());
    let is_elsewhere = |concern: &&Concern| {
        matches!(
            concern,
            Concern::StaleFeed(_)
                | Concern::Unreadable(Source::Ledger | Source::Broker | Source::Mandate)
        )
    };
    let concerns: Vec<_> = view.concerns.iter().filter(|concern| !is_elsewhere(concern)).collect();
    let status = match concerns.iter().any(|concern| concern.is_urgent()) {
        true => Status::Failed,
        false if view.halted || !concerns.is_empty() => Status::Warning,
        false => return Check::new(name, Status::Ok, show::authority(&view)),
    };
    Check::new(name, status, show::listed(concerns, "the home is halted"))
        .mend("See `checkrein status`.")
}

fn data(wiring: &Wiring, account: &str, mandate: &Mandate, catalog: &Catalog, now: Time) -> Check {
    let name = format!("data {account}");
    let instruments = mandate.instruments.iter().take(FEEDS_CHECKED).map(|&one| catalog.get(one));
    let stale =
        instruments.filter_map(|one| staleness(wiring, &one, mandate.limits.quote_age, now));
    let (statuses, findings): (Vec<_>, Vec<_>) = stale.unzip();
    match statuses.into_iter().max() {
        None => Check::new(name, Status::Ok, "prices are current"),
        Some(status) => Check::new(name, status, show::listed(findings, ""))
            .mend("Check the feed, or whatever keeps the home's bars folder current."),
    }
}

/// It is a failure only while the market is open.
fn staleness(
    wiring: &Wiring,
    instrument: &Instrument,
    age: Duration,
    now: Time,
) -> Option<(Status, String)> {
    let Instrument { symbol, calendar, .. } = *instrument;
    let is_open = calendar.session_at(now).is_some_and(|session| now - session.open > age);
    let is_daily = wiring.feed.fills_on(symbol).is_some_and(|bars| !bars.is_intraday());
    let oldest = match is_open && !is_daily {
        true => now - age,
        false => calendar.last_closed(now - DELIVERY)?.open,
    };
    let finding = match wiring.feed.quote(instrument, instrument.front(now), now) {
        Some(quote) if quote.at >= oldest => return None,
        Some(quote) => format!("{symbol} has had no price since {}", quote.at),
        None => format!("{symbol} has no price"),
    };
    Some((if is_open { Status::Failed } else { Status::Warning }, finding))
}

/// The turns have tried to revive it.
fn watcher(wiring: &Wiring) -> Check {
    match wiring.home.realm() {
        Realm::Simulated => Check::new(WATCHER, Status::Skipped, "a simulated home needs none"),
        Realm::Real if Watcher::is_alive(wiring) => Check::new(WATCHER, Status::Ok, "running"),
        Realm::Real => Check::new(WATCHER, Status::Failed, "it is stuck or cannot start").mend(
            "Stops do not trail and deadlines are not kept. Run `checkrein watch` to see why.",
        ),
    }
}

fn clock(wiring: &Wiring, error: Duration, now: Time) -> Check {
    let latest = Schedule::read(&wiring.home).ok().and_then(|schedule| schedule.latest());
    match latest.filter(|&latest| latest - now > CLOCK_TOLERANCE) {
        _ if error > CLOCK_TOLERANCE => {
            let found = format!("it is {error} from the broker's or the ledger's");
            Check::new("clock", Status::Failed, found).mend("Turn on network time.")
        }
        Some(latest) => {
            let found = format!("it has gone back from {latest}, and jobs wait until then");
            Check::new("clock", Status::Failed, found)
                .mend("Set it. If it is right now, delete jobs/schedule.json in the home.")
        }
        None => Check::new("clock", Status::Ok, "it agrees with the broker and the records"),
    }
}
