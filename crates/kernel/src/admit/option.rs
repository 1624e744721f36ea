//! Entries whose exits are on an underlying, and the purchase that finishes a roll.

use checkrein_market::{Contract, Price, Side};

use super::{Gate, Refusals, Verdict, entry::Entry, require, sight, terms};
use crate::{
    Authority, Bracket, EntryTerms, Intent, Level, NewOrder, OptionTrade, OrderId, OrderKind,
    Proposal, Refusal, Request, hours, risk,
};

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
    /// What lets `option` roll now. An arm covers its rolls only for as long as it lasts.
    pub(crate) fn roll_authority(self, option: &OptionTrade) -> Option<Authority> {
        if option.approved { Some(Authority::Roll) } else { self.standing_authority() }
    }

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

    /// The order that buys `size` of `contract` for less than `sold_at` each after fees, if one may go now.
    ///
    /// It meets every check of what we can see, what may be traded and when. It meets none of
    /// amounts or signals, because it leaves less at risk than the trade had.
    pub(crate) fn roll_order(
        self,
        contract: Contract,
        size: u32,
        sold_at: Price,
    ) -> Result<Proposal, Vec<Refusal>> {
        let no_quote = || vec![Refusal::NoQuote { contract }];
        let market = self.facts.market(contract).ok_or_else(no_quote)?;
        let ask = market.quote.ok_or_else(no_quote)?.ask;
        let proposal = Proposal::new(contract, Side::Buy, size, OrderKind::Limit(ask));
        let mut refusals = Refusals::default();
        let is_free = self.state.position(contract).is_none()
            && self.state.orders.iter().all(|order| order.contract != contract);
        let credit = market.instrument.point_value.value(sold_at - ask, 1);
        let is_credit = credit > market.instrument.fee_per_side * 2;
        refusals.check(require(is_free && is_credit, || Refusal::NoRoll { contract }));
        for mandate in self.mandate.in_force() {
            let entry = Gate { mandate, ..self }.entry(&proposal, market, None, false);
            sight::check(&entry, &mut refusals);
            terms::check(&entry, &mut refusals);
            refusals.check(hours::check_windows(mandate, self.facts.now));
            refusals.check(hours::check_blackouts(self.facts, mandate));
            refusals.check(hours::check_flat_by(self.state, mandate, market, self.facts.now));
        }
        if refusals.0.is_empty() { Ok(proposal) } else { Err(refusals.0) }
    }

    /// The terms come from the roll in our own state, so no one can ask for others.
    pub(crate) fn roll(self, contract: Contract) -> Verdict {
        let roll = self.state.roll_into(contract).zip(self.facts.market(contract));
        let sold = roll.and_then(|((option, rolling), market)| {
            Some((rolling, rolling.parked?, market, self.roll_authority(option)?))
        });
        let Some((rolling, trade, market, authority)) = sold else {
            return Refusal::NoRoll { contract }.into();
        };
        let (size, instrument) = (rolling.roll.sold.size, &market.instrument);
        let sold_at = trade.point_value.price(rolling.roll.sold.value, size.into());
        let Proposal { side, kind, time_in_force, .. } =
            match self.roll_order(contract, size, sold_at) {
                Ok(proposal) => proposal,
                Err(refusals) => return Verdict::Refused(refusals),
            };
        let (reference, bracket) = (kind.price().unwrap_or(sold_at), Bracket::default());
        let unit_risk = risk::unit_risk(self.mandate, instrument, side, reference, None);
        let terms = EntryTerms {
            bracket,
            time_in_force,
            unit_risk: unit_risk.unwrap_or_default() + instrument.fee_per_side,
            sent_at: self.facts.now,
            authority: Authority::Roll,
            setup: trade.setup,
            exit_rules: rolling.exit_rules,
        };
        let id = OrderId::entry_of(self.state.next_block);
        let order = NewOrder { id, contract, side, size, kind, bracket, time_in_force, reference };
        let intent = Intent { request: Request::Place(order), terms: Some(terms), closing: None };
        self.pass(intent, self.last_moment(market, authority))
    }
}
