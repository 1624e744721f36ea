//! Prices an entry from our own quote and puts it through every check.

use std::hint::cold_path;

use checkrein_market::{Instrument, Money, Price, Session, Time};

use super::{Gate, Refusals, Verdict, daily, discipline, limits, prop, sight, terms};
use crate::{
    Authority, EntryTerms, Facts, Intent, Level, Mandate, Market, NewOrder, Order, OrderId,
    OrderKind, Proposal, Refusal, Request, State, exposure::Exposure, risk,
};

/// One entry as the checks see it, under one mandate.
pub(super) struct Entry<'a> {
    pub(super) state: &'a State,
    pub(super) facts: &'a Facts,
    pub(super) mandate: &'a Mandate,
    pub(super) exposure: Exposure<'a>,
    pub(super) proposal: &'a Proposal,
    pub(super) market: &'a Market,
    pub(super) instrument: &'a Instrument,
    /// A ticket for the next open, which meets the checks of the hour when it is sent.
    pub(super) deferred: bool,
    /// `None` without a quote, in which case it is refused whatever else holds.
    pub(super) priced: Option<Priced>,
}

#[derive(Clone, Copy)]
pub(super) struct Priced {
    pub(super) quote: Price,
    /// The worst price at which it should fill.
    pub(super) fill: Price,
    /// `None` if it has no bound.
    pub(super) unit_risk: Option<Money>,
    pub(super) unit_notional: Money,
}

impl Entry<'_> {
    #[inline]
    pub(super) fn risk(&self) -> Option<Money> {
        Some(self.priced?.unit_risk? * self.proposal.size.into())
    }

    #[inline]
    pub(super) fn notional(&self) -> Option<Money> {
        Some(self.priced?.unit_notional * self.proposal.size.into())
    }

    #[inline]
    pub(super) fn units(&self) -> i64 {
        i64::from(self.proposal.size) * self.proposal.side.sign()
    }
}

/// An entry that passed every check but the owner's say.
pub(super) struct Passed<'a> {
    pub(super) market: &'a Market,
    pub(super) quote: Price,
    pub(super) unit_risk: Money,
}

#[inline(always)]
fn price(mandate: &Mandate, market: &Market, proposal: &Proposal) -> Option<Priced> {
    let (instrument, side) = (&market.instrument, proposal.side);
    let quote = market.quote?.for_side(side);
    let slipped = |price: Price| price + risk::slippage(mandate, instrument) * side.sign();
    let fill = match proposal.kind {
        OrderKind::Market => slipped(quote),
        OrderKind::Limit(limit) => limit,
        // A stop that the market has already passed fills like a market order.
        OrderKind::Stop(stop) => {
            slipped((stop * side.sign()).max(quote * side.sign()) * side.sign())
        }
    };
    let stop = proposal.bracket.stop_from(fill, side);
    let unit_risk = risk::unit_risk(mandate, instrument, side, fill, stop);
    let dearest = proposal.kind.price().map_or(quote.abs(), |price| price.abs().max(quote.abs()));
    Some(Priced {
        quote,
        fill,
        unit_risk: unit_risk.map(|risk| risk + instrument.fee_per_side),
        unit_notional: instrument.point_value.value(dearest, 1),
    })
}

impl<'a> Gate<'a> {
    #[inline(always)]
    pub(super) fn entry(
        self,
        proposal: &'a Proposal,
        market: &'a Market,
        without: Option<OrderId>,
        deferred: bool,
    ) -> Entry<'a> {
        let Self { state, facts, mandate } = self;
        let (exposure, instrument) =
            (Exposure { without, ..Exposure::of(state, facts) }, &market.instrument);
        let priced = price(mandate, market, proposal);
        Entry { state, facts, mandate, exposure, proposal, market, instrument, deferred, priced }
    }

    /// Runs every check under every mandate in force. `without` is the order being replaced.
    #[inline(always)]
    pub(super) fn examine(
        self,
        proposal: &'a Proposal,
        without: Option<OrderId>,
        deferred: bool,
    ) -> Result<Passed<'a>, Vec<Refusal>> {
        let no_quote = || vec![Refusal::NoQuote { contract: proposal.contract }];
        let market = self.facts.market(proposal.contract).ok_or_else(no_quote)?;
        let mut refusals = Refusals::default();
        let mut unit_risk = self.judge(proposal, market, without, deferred, &mut refusals);
        for mandate in &self.mandate.superseded {
            cold_path();
            let earlier = Self { mandate, ..self };
            unit_risk =
                unit_risk.max(earlier.judge(proposal, market, without, deferred, &mut refusals));
        }
        match market.quote.zip(unit_risk) {
            _ if !refusals.0.is_empty() => Err(refusals.0),
            Some((quote, unit_risk)) => {
                Ok(Passed { market, quote: quote.for_side(proposal.side), unit_risk })
            }
            None => Err(no_quote()),
        }
    }

    /// Runs every check under this mandate alone, and returns the risk of one unit if it is known.
    #[inline(never)]
    fn judge(
        self,
        proposal: &'a Proposal,
        market: &'a Market,
        without: Option<OrderId>,
        deferred: bool,
        refusals: &mut Refusals,
    ) -> Option<Money> {
        let entry = self.entry(proposal, market, without, deferred);
        sight::check(&entry, refusals);
        terms::check(&entry, refusals);
        limits::check(&entry, refusals);
        discipline::check(&entry, refusals);
        daily::check(&entry, refusals);
        prop::check(&entry, refusals);
        entry.priced?.unit_risk
    }

    #[inline]
    pub(super) fn enter(self, proposal: &'a Proposal) -> Verdict {
        let is_shut =
            || self.facts.market(proposal.contract).is_some_and(|m| !m.is_open(self.facts.now));
        let deferred = self.mandate.needs_approval() && is_shut();
        match (self.examine(proposal, None, deferred), self.standing_authority()) {
            (Err(refusals), _) => Verdict::Refused(refusals),
            (Ok(passed), Some(authority)) if !deferred => self.send(proposal, &passed, authority),
            (Ok(passed), _) => self.ticket(proposal, &passed),
        }
    }

    #[inline(always)]
    pub(super) fn send(
        self,
        proposal: &Proposal,
        passed: &Passed<'_>,
        authority: Authority,
    ) -> Verdict {
        let Proposal { contract, side, size, kind, bracket, time_in_force, setup } = *proposal;
        let (id, reference) =
            (OrderId::entry_of(self.state.next_block), kind.price().unwrap_or(passed.quote));
        let legs = if bracket.on_underlying().is_some() { Default::default() } else { bracket };
        let order =
            NewOrder { id, contract, side, size, kind, bracket: legs, time_in_force, reference };
        let strategy = self.facts.setup.as_ref().filter(|strategy| Some(strategy.name) == setup);
        let terms = EntryTerms {
            bracket,
            time_in_force,
            unit_risk: passed.unit_risk,
            sent_at: self.facts.now,
            authority,
            setup,
            exit_rules: strategy.and_then(|strategy| strategy.exit_rules),
        };
        let intent = Intent { request: Request::Place(order), terms: Some(terms), closing: None };
        self.pass(intent, self.last_moment(passed.market, authority))
    }

    /// Shrinking an entry is always allowed. Any other change is judged as a new entry.
    pub(super) fn modify_entry(
        self,
        order: &Order,
        size: Option<u32>,
        price: Option<Price>,
    ) -> Verdict {
        let (size, kind) = match self.amendment(order, size, price) {
            Ok(amended) => amended,
            Err(refusal) => return refusal.into(),
        };
        let request = Request::Amend { order: order.id, size, kind };
        if kind == order.kind && size <= order.size {
            return self.pass(Intent { request, terms: None, closing: None }, Time::MAX);
        }
        let (Some(old), Some(authority)) = (order.terms, self.standing_authority()) else {
            return Refusal::NeedsNewTicket.into();
        };
        let proposal = Proposal {
            bracket: old.bracket,
            setup: old.setup,
            ..Proposal::new(order.contract, order.side, size - order.filled, kind)
        };
        match self.examine(&proposal, Some(order.id), false) {
            Err(refusals) => Verdict::Refused(refusals),
            Ok(passed) => {
                // The broker may reject the change, so the order is counted at the worse of both.
                let unit_risk = passed.unit_risk.max(old.unit_risk);
                let terms = Some(EntryTerms { unit_risk, authority, ..old });
                self.pass(
                    Intent { request, terms, closing: None },
                    self.last_moment(passed.market, authority),
                )
            }
        }
    }

    /// When the day, the session or the authority that an entry was judged in ends.
    #[inline]
    pub(super) fn last_moment(self, market: &Market, authority: Authority) -> Time {
        let authority_ends = match authority {
            Authority::Mandate | Authority::Roll => None,
            Authority::Arm => self.state.armed_until,
            Authority::Ticket(id) => self.state.ticket(id).map(|ticket| ticket.expires),
        };
        let close = |span: Option<Session>| span.map_or(Time::MAX, |span| span.close);
        close(self.state.day.span)
            .min(close(market.session))
            .min(authority_ends.unwrap_or(Time::MAX))
    }
}

/// The most units of `proposal` that the limits allow now, which may be none.
///
/// It asks the checks themselves, so that sizing cannot disagree with the gate.
pub fn largest_size(state: &State, facts: &Facts, mandate: &Mandate, proposal: &Proposal) -> u32 {
    let Some(market) = facts.market(proposal.contract) else { return 0 };
    let fits = |size: u32| {
        let proposal = Proposal { size, ..*proposal };
        mandate.in_force().all(|mandate| {
            let entry = Gate { state, facts, mandate }.entry(&proposal, market, None, true);
            let mut refusals = Refusals::default();
            limits::check_amounts(&entry, &mut refusals);
            prop::check_amounts(&entry, &mut refusals);
            entry.risk().is_some() && refusals.0.is_empty()
        })
    };
    let most = mandate.limits.order_size.of(&market.instrument).unwrap_or(0);
    (0..u32::BITS - most.leading_zeros())
        .rev()
        .fold(0, |size, bit| if fits(size | 1 << bit) { size | 1 << bit } else { size })
}

/// The price in a level, whether it is a distance or absolute.
pub(super) fn amount(level: Level) -> Price {
    let (Level::Distance(price) | Level::Price(price) | Level::Underlying(price)) = level;
    price
}
