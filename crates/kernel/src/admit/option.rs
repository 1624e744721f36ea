//! Entries whose exits are on an underlying.

use checkrein_market::Price;

use super::{Gate, entry::Entry};
use crate::{Level, OrderKind, Proposal, Refusal, hours};

/// The stop and the target have to lie on either side of the underlying's own, fresh price.
#[cold]
pub(super) fn check_underlying(entry: &Entry<'_>) -> Result<(), Refusal> {
    let bracket = entry.proposal.bracket;
    let mut levels = bracket.stop.into_iter().chain(bracket.target);
    let is_pure = levels.all(|level| matches!(level, Level::Underlying(_)));
    let terms = entry.instrument.option_terms().filter(|_| is_pure).ok_or(Refusal::NoUnderlying)?;
    let (contract, sign) = (terms.root.into(), terms.right.side().sign());
    let market = entry.facts.market(contract).ok_or(Refusal::NoQuote { contract })?;
    hours::check_quote(entry.mandate, market, entry.facts.now)?;
    let price = market.quote.ok_or(Refusal::NoQuote { contract })?.mid();
    match bracket.on_underlying().unwrap_or_default() {
        (Some(stop), _) if (price - stop) * sign <= Price::ZERO => {
            Err(Refusal::StopMisplaced { stop, price })
        }
        (_, Some(target)) if (target - price) * sign <= Price::ZERO => {
            Err(Refusal::TargetMisplaced { target, price })
        }
        _ => Ok(()),
    }
}

/// How far beyond the price band the limit of such an entry may lie. Overnight a premium moves past
/// any band, so a ticket for the open may allow for a gap, and once approved its limit stands.
#[cold]
pub(super) fn band_room(entry: &Entry<'_>) -> Price {
    let Entry { state, facts, mandate, proposal, .. } = *entry;
    let is_approved = state.tickets.iter().any(|it| it.approved && it.proposal == *proposal);
    match (Gate { state, facts, mandate }).underlying_of_capped(proposal) {
        Some(_) if is_approved => Price::MAX,
        Some(underlying) if entry.deferred => underlying.percent(mandate.tickets.gap_tolerance),
        _ => Price::ZERO,
    }
}

/// A ticket for the next open is judged again when it is sent.
#[inline]
pub(super) fn check_no_roll(entry: &Entry<'_>) -> Result<(), Refusal> {
    let roll = entry.state.half_done_roll().filter(|_| !entry.deferred);
    roll.map_or(Ok(()), |roll| Err(Refusal::Rolling { contract: roll.from }))
}

impl Gate<'_> {
    /// The underlying's price, for an option entry whose cost its limit caps. A premium swings many
    /// times as far as its underlying in percent, so such a ticket's tolerance is a share of this.
    pub(super) fn underlying_of_capped(self, proposal: &Proposal) -> Option<Price> {
        proposal
            .bracket
            .on_underlying()
            .filter(|_| matches!(proposal.kind, OrderKind::Limit(_)))?;
        let underlying = self.facts.market(proposal.contract)?.instrument.subject();
        Some(self.facts.market(underlying.into())?.quote?.mid())
    }
}
