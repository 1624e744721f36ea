//! When entries stop, and when positions must be gone.

mod next;

use checkrein_market::{Calendar, Duration, Session, Time, TimeOfDay};

use crate::{Facts, Mandate, Market, Refusal, State};

/// How long before a session's close a position is closed, when it may not be held past it.
const BEFORE_THE_CLOSE: Duration = Duration::minutes(10);
/// An expiring contract gets longer, because its market is thinner.
const BEFORE_EXPIRY: Duration = Duration::minutes(30);

/// `margin` before the session's close, or sooner if no bar would open after that to fill an exit.
#[inline]
fn before_close(market: &Market, session: Session, margin: Duration) -> Time {
    let bar = market.bar.filter(|_| market.instrument.calendar != Calendar::AlwaysOpen);
    session.close - margin.max(bar.unwrap_or_default())
}

/// When the session that is open must be flat. An early close brings it forward.
fn deadline(flat_by: &TimeOfDay, market: &Market) -> Option<Time> {
    let session = market.session?;
    let time = flat_by.next_after(session.open);
    let margin = if time < session.close { session.close - time } else { BEFORE_THE_CLOSE };
    Some(before_close(market, session, margin))
}

/// Whether a position opened at `opened_at` should be gone, today or since an earlier session.
pub(crate) fn is_past_flat_by(
    flat_by: &TimeOfDay,
    market: &Market,
    opened_at: Time,
    now: Time,
) -> bool {
    let from_earlier = market.session.is_some_and(|session| match market.instrument.calendar {
        Calendar::AlwaysOpen => flat_by.next_after(opened_at) <= now,
        _ => opened_at < session.open,
    });
    from_earlier || deadline(flat_by, market).is_some_and(|deadline| deadline <= now)
}

/// Whether a position opened at `opened_at` is about to be, or has been, held over a close.
#[inline]
pub(crate) fn is_overnight(market: &Market, opened_at: Time, now: Time) -> bool {
    let session = market.session.filter(|_| market.instrument.calendar != Calendar::AlwaysOpen);
    session.is_some_and(|session| {
        opened_at < session.open || now >= before_close(market, session, BEFORE_THE_CLOSE)
    })
}

/// The prop firm's deadline, while an attempt is running.
#[inline]
pub(crate) fn firms_flat_by(state: &State) -> Option<&TimeOfDay> {
    state.attempt.as_ref().filter(|attempt| attempt.is_running())?.profile.flat_by.as_ref()
}

#[inline]
pub(crate) fn is_expiring(market: &Market, now: Time) -> bool {
    market.session.zip(market.last_safe_day).is_some_and(|(session, last_day)| {
        session.day > last_day
            || (session.day == last_day && now >= before_close(market, session, BEFORE_EXPIRY))
    })
}

#[inline(always)]
pub(crate) fn check_flat_by(
    state: &State,
    mandate: &Mandate,
    market: &Market,
    now: Time,
) -> Result<(), Refusal> {
    let of = |flat_by: Option<_>| flat_by.and_then(|it| deadline(it, market)).unwrap_or(Time::MAX);
    let deadline = of(mandate.discipline.flat_by.as_ref()).min(of(firms_flat_by(state)));
    if deadline <= now { Err(Refusal::PastFlatBy { deadline }) } else { Ok(()) }
}

#[inline]
pub(crate) fn check_windows(mandate: &Mandate, now: Time) -> Result<(), Refusal> {
    let (allowed, barred) =
        (&mandate.discipline.entry_windows, &mandate.discipline.no_entry_windows);
    let inside = allowed.is_empty() || allowed.iter().any(|window| window.contains(now));
    if inside && !barred.iter().any(|window| window.contains(now)) {
        return Ok(());
    }
    Err(Refusal::OutsideWindow { now })
}

#[inline]
pub(crate) fn check_blackouts(facts: &Facts, mandate: &Mandate) -> Result<(), Refusal> {
    let current = facts
        .blackouts
        .iter()
        .filter(|blackout| (blackout.start..blackout.end).contains(&facts.now));
    match current.map(|blackout| blackout.end).max() {
        Some(until) if mandate.discipline.news_blackouts => Err(Refusal::Blackout { until }),
        _ => Ok(()),
    }
}

/// A shut market has no newer price to give, so only an open one's quote can be stale.
#[inline]
pub(crate) fn check_quote(mandate: &Mandate, market: &Market, now: Time) -> Result<(), Refusal> {
    let (contract, limit) = (market.contract, mandate.limits.quote_age);
    let at = market.quote.ok_or(Refusal::NoQuote { contract })?.at;
    if market.is_open(now) && (now - at > limit || at - now > crate::admit::CLOCK_TOLERANCE) {
        return Err(Refusal::StaleQuote { contract, at, limit });
    }
    Ok(())
}
