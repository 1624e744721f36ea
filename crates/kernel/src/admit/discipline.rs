//! The rules about why and when to enter.

use checkrein_market::{Duration, Side, Time};

use super::{CLOCK_TOLERANCE, Refusals, entry::Entry, require};
use crate::{Refusal, Setup, Signal, hours};

/// How old a recorded scan or trend read may be where the mandate sets no `fresh_signal`.
const READ_AGE: Duration = Duration::minutes(15);

#[inline]
pub(super) fn check(entry: &Entry<'_>, refusals: &mut Refusals) {
    let Entry { state, facts, mandate, market, .. } = *entry;
    match named_strategy(entry) {
        Ok(Some(setup)) => {
            refusals.check(check_activated(entry, setup));
            refusals.check(check_covered(entry, setup));
            refusals.check(check_signal(entry, setup));
            refusals.check(check_trend(entry, setup));
            refusals.check(check_regime(entry, setup));
        }
        unnamed => refusals.check(unnamed.map(drop)),
    }
    refusals.check(check_one_position(entry));
    refusals.check(check_reviews(entry));
    if entry.deferred {
        return;
    }
    refusals.check(check_plan(entry));
    refusals.check(hours::check_windows(mandate, facts.now));
    refusals.check(hours::check_blackouts(facts, mandate));
    if market.is_open(facts.now) {
        refusals.check(hours::check_flat_by(state, mandate, market, facts.now));
    }
    refusals.check(check_loss_streak(entry));
    refusals.check(check_losses(entry));
    refusals.check(check_entries(entry));
}

impl Entry<'_> {
    #[inline]
    pub(super) fn setup(&self) -> Option<&Setup> {
        self.facts.setup.as_ref().filter(|setup| Some(setup.name) == self.proposal.setup)
    }

    /// Whether something read from a bar that closed at `at` still describes the market.
    /// A daily bar closes with the market, so its age counts from the next open.
    fn is_fresh(&self, setup: &Setup, at: Time, limit: Duration) -> bool {
        let now = self.facts.now;
        let next_open = || self.instrument.calendar.session_from(at).map(|session| session.open);
        let waited_for_open = || {
            !setup.timeframe.is_intraday() && next_open().is_some_and(|open| now - open <= limit)
        };
        at - now <= CLOCK_TOLERANCE && (now - at <= limit || waited_for_open())
    }

    fn signal(&self, setup: &Setup) -> Result<Signal, Refusal> {
        let (strategy, timeframe) = (setup.name, setup.timeframe);
        let signal = setup.signal.filter(|signal| signal.timeframe == timeframe);
        let signal = signal.ok_or(Refusal::NoSignal { strategy, timeframe })?;
        let (at, limit) = (signal.at, self.mandate.discipline.fresh_signal.unwrap_or(READ_AGE));
        require(self.is_fresh(setup, at, limit), || Refusal::StaleSignal { at, limit })
            .map(|()| signal)
    }
}

/// Where nothing depends on strategies, a setup is only a label and may name anything.
#[inline]
fn named_strategy<'a>(entry: &'a Entry<'_>) -> Result<Option<&'a Setup>, Refusal> {
    let required = entry.mandate.discipline.needs_setup();
    match (entry.proposal.setup, entry.setup()) {
        (None, _) => require(!required, || Refusal::SetupRequired).map(|()| None),
        (Some(_), Some(setup)) if !setup.disabled => Ok(Some(setup)),
        (Some(_), None) if !required && !entry.mandate.is_real() => Ok(None),
        (Some(strategy), _) => Err(Refusal::UnknownStrategy { strategy }),
    }
}

#[inline]
fn check_activated(entry: &Entry<'_>, setup: &Setup) -> Result<(), Refusal> {
    require(setup.activated || !entry.mandate.is_real(), || Refusal::StrategyNotActive {
        strategy: setup.name,
    })
}

#[inline]
fn check_covered(entry: &Entry<'_>, setup: &Setup) -> Result<(), Refusal> {
    let refusal =
        || Refusal::StrategySymbol { strategy: setup.name, symbol: entry.instrument.symbol };
    require(setup.covers_symbol || !entry.mandate.discipline.needs_setup(), refusal)
}

#[inline]
fn check_signal(entry: &Entry<'_>, setup: &Setup) -> Result<(), Refusal> {
    if entry.mandate.discipline.fresh_signal.is_none() {
        return Ok(());
    }
    let (signal, side) = (entry.signal(setup)?, entry.instrument.direction(entry.proposal.side));
    let fired = if setup.manual { signal.in_session } else { signal.fired == Some(side) };
    require(fired, || Refusal::NotFired { strategy: setup.name, side })?;
    require(setup.reversal || !signal.opposed, || Refusal::OpposingSignal)
}

#[inline]
fn check_trend(entry: &Entry<'_>, setup: &Setup) -> Result<(), Refusal> {
    if !entry.mandate.discipline.trend_rule || setup.reversal {
        return Ok(());
    }
    let limit = READ_AGE.max(entry.mandate.discipline.fresh_signal.unwrap_or_default());
    let trend = setup
        .trend
        .filter(|trend| entry.is_fresh(setup, trend.at, limit))
        .ok_or(Refusal::NoTrendRead)?;
    let side = entry.instrument.direction(entry.proposal.side);
    let allowed = if side == Side::Buy { trend.allows_long } else { trend.allows_short };
    require(allowed, || Refusal::AgainstTrend { side })
}

#[inline]
fn check_regime(entry: &Entry<'_>, setup: &Setup) -> Result<(), Refusal> {
    let gated = entry.mandate.discipline.regime && setup.regime_gate;
    require(!gated || entry.signal(setup)?.in_regime, || Refusal::WrongRegime {
        strategy: setup.name,
    })
}

#[inline]
fn check_plan(entry: &Entry<'_>) -> Result<(), Refusal> {
    let Some(within) = entry.mandate.discipline.plan_first else { return Ok(()) };
    let symbol = entry.instrument.subject();
    let mut plans = entry.state.day.plans.iter().filter(|(planned, _)| *planned == symbol);
    require(plans.any(|&(_, at)| entry.facts.now - at <= within), || Refusal::PlanRequired {
        symbol,
        within,
    })
}

#[inline]
fn check_reviews(entry: &Entry<'_>) -> Result<(), Refusal> {
    let trades = entry.state.day.unreviewed;
    require(!entry.mandate.discipline.review_first || trades == 0, || Refusal::ReviewRequired {
        trades,
    })
}

#[inline]
fn check_one_position(entry: &Entry<'_>) -> Result<(), Refusal> {
    require(!entry.mandate.discipline.one_position || entry.exposure.is_empty(), || {
        Refusal::PositionOpen
    })
}

#[inline]
fn check_loss_streak(entry: &Entry<'_>) -> Result<(), Refusal> {
    let Some(rule) = entry.mandate.discipline.loss_streak else { return Ok(()) };
    let (losses, until) = (entry.state.loss_streak, entry.state.last_loss + rule.pause);
    require(losses < rule.losses || entry.facts.now >= until, || Refusal::LossStreak {
        losses,
        until,
    })
}

#[inline]
fn check_losses(entry: &Entry<'_>) -> Result<(), Refusal> {
    let Some(limit) = entry.mandate.discipline.losses_per_day else { return Ok(()) };
    require(entry.state.day.losses < limit, || Refusal::LossesPerDay { limit })
}

#[inline]
fn check_entries(entry: &Entry<'_>) -> Result<(), Refusal> {
    let Some(limit) = entry.mandate.discipline.entries_per_day else { return Ok(()) };
    require(entry.exposure.entries_today() < limit, || Refusal::EntriesPerDay { limit })
}
