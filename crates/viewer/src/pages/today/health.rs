//! Whether the things that trading rests on are alive.

use checkrein_market::{Duration, Symbol};
use checkrein_ops::alerts::redacted;
use checkrein_store::{Alert, Realm, Severity};
use checkrein_tools::Failure;
use checkrein_trading::Watcher;
use maud::{Markup, html};

use crate::{
    Visit,
    pages::alerts,
    ui::{self, Tone, cells},
};

const FEEDS_SHOWN: usize = 4;
const ALERTS_SHOWN: usize = 4;

pub(super) fn health(visit: &Visit<'_>) -> Result<Markup, Failure> {
    let account = &visit.account;
    let mut symbols: Vec<_> = account.books.state.contracts().map(|held| held.symbol).collect();
    symbols.sort();
    symbols.dedup();
    let idle: Vec<_> =
        account.mandate.instruments.iter().filter(|one| !symbols.contains(one)).collect();
    symbols.extend(idle.into_iter().take(FEEDS_SHOWN.saturating_sub(symbols.len())));
    let ledger = match visit.index {
        Ok(index) if index.damage.is_some() => ui::status(Tone::Bad, "Damaged"),
        Ok(index) => ui::status(
            Tone::Good,
            format!("{} records check out", ui::number(index.head.lines as usize)),
        ),
        Err(progress) => ui::status(Tone::Neutral, format!("Checking, {}%", progress.percent)),
    };
    let mut rows = vec![cells!["Watcher", watcher(visit)]];
    rows.extend(
        symbols.into_iter().map(|symbol| cells![format!("{symbol} prices"), feed(visit, symbol)]),
    );
    rows.push(cells!["Ledger", ledger]);
    Ok(html! { (ui::card("Health", ui::facts(rows))) (alerts(visit)?) })
}

/// Whether this is a real home whose watcher has gone quiet.
pub(super) fn is_unwatched(visit: &Visit<'_>) -> bool {
    visit.home.realm() == Realm::Real && !Watcher::has_beaten(&visit.home, visit.now)
}

fn watcher(visit: &Visit<'_>) -> Markup {
    match (visit.home.realm(), is_unwatched(visit)) {
        (Realm::Simulated, _) => ui::status(Tone::Neutral, "The clock does its work"),
        (_, false) => ui::status(Tone::Good, "Running"),
        (_, true) if visit.account.books.state.has_exposure() => {
            ui::status(Tone::Bad, "Not running")
        }
        (_, true) => ui::status(Tone::Neutral, "Starts with the next order"),
    }
}

fn feed(visit: &Visit<'_>, symbol: Symbol) -> Markup {
    let (instrument, now) = (visit.mandates.catalog.get(symbol), visit.now);
    let held = visit.account.facts.markets.iter().find(|market| market.contract.symbol == symbol);
    let quote = held.map_or_else(
        || visit.feed.quote(&instrument, instrument.front(now), now),
        |market| market.quote,
    );
    match quote.map(|quote| (now - quote.at).max(Duration::ZERO)) {
        _ if instrument.calendar.session_at(now).is_none() => {
            ui::status(Tone::Neutral, "Market closed")
        }
        None => ui::status(Tone::Warning, "None"),
        Some(age) if age > visit.account.mandate.limits.quote_age => {
            ui::status(Tone::Warning, format!("{} old", ui::span(age)))
        }
        Some(_) => ui::status(Tone::Good, "Fresh"),
    }
}

fn alerts(visit: &Visit<'_>) -> Result<Markup, Failure> {
    let all = visit.home.recent_alerts()?;
    // What is about no account, such as a failed job, is trouble for each.
    let bears_on_it = |alert: &&Alert| {
        let is_general = !visit.mandates.accounts.contains_key(&alert.account);
        alert.account == visit.account.name || (is_general && alert.severity != Severity::Info)
    };
    let shown: Vec<_> =
        all.iter().rev().filter(bears_on_it).take(ALERTS_SHOWN).map(redacted).collect();
    let list = html! {
        @for alert in &shown {
            div {
                p.about.small {
                    (ui::badge(alerts::tone(alert.severity), ui::words(&alert.code)))
                    @if let Ok(at) = alert.at.parse() { (ui::moment(at)) }
                }
                p.small { (ui::told(alert.text.lines().next().unwrap_or_default())) }
            }
        }
    };
    let whole = html! { a href=(visit.link("alerts")) { "All alerts" } };
    Ok(html! { @if !shown.is_empty() { (ui::card_with("Latest alerts", whole, list)) } })
}
