//! A prop firm's rules, while an attempt is under way.

use checkrein_market::{Contract, Kind, Money};

use super::{Refusals, entry::Entry, require};
use crate::{Attempt, Refusal};

#[inline]
pub(super) fn check(entry: &Entry<'_>, refusals: &mut Refusals) {
    match &entry.state.attempt {
        Some(attempt) => check_attempt(entry, attempt, refusals),
        None => {
            let floor_unknown = entry.mandate.prop.is_some() && entry.mandate.is_real();
            refusals.check(require(!floor_unknown, || Refusal::NoAttempt));
        }
    }
}

#[inline(never)]
fn check_attempt(entry: &Entry<'_>, attempt: &Attempt, refusals: &mut Refusals) {
    refusals.check(require(attempt.is_running(), || Refusal::AttemptOver {
        standing: attempt.standing,
    }));
    let equity = attempt.equity(entry.state, entry.facts);
    let done =
        attempt.is_running() && attempt.is_done_for_today(equity, entry.state.day.has_filled());
    refusals.check(require(!done || entry.deferred, || Refusal::TargetReached));
    check_amounts(entry, refusals);
}

/// The checks that a smaller order could pass.
pub(super) fn check_amounts(entry: &Entry<'_>, refusals: &mut Refusals) {
    let Some(attempt) = &entry.state.attempt else { return };
    refusals.check(check_contracts(entry, attempt));
    // Unbounded risk is refused by the daily limit.
    if let (Some(risk), Ok(open_risk)) = (entry.risk(), entry.exposure.open_risk(entry.mandate)) {
        let equity = attempt.equity(entry.state, entry.facts);
        let room = attempt.cushion_room(equity, open_risk, entry.mandate.limits.cushion_share);
        refusals.check(require(risk <= room, || Refusal::PropCushion { risk, room }));
        let room = attempt.daily_room(equity, open_risk).unwrap_or(Money::MAX);
        refusals.check(require(risk <= room, || Refusal::PropDailyLoss { risk, room }));
    }
}

fn check_contracts(entry: &Entry<'_>, attempt: &Attempt) -> Result<(), Refusal> {
    let Some(limit) = attempt.profile.max_minis.map(|minis| u64::from(minis) * 10) else {
        return Ok(());
    };
    let in_micros =
        |contract: Contract| match entry.facts.market(contract).map(|market| &market.instrument) {
            Some(instrument) if instrument.kind != Kind::Future => 0,
            Some(instrument) if instrument.micro_of.is_some() => 1,
            _ => 10,
        };
    let micros = entry.exposure.weighted_units(entry.proposal.contract, entry.units(), in_micros);
    require(micros <= limit, || Refusal::PropContracts { micros, limit })
}
