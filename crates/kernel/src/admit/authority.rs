//! The owner's say: a standing arm, or approval of one exact ticket.

use super::{Gate, Verdict, entry::Passed};
use crate::{Authority, Proposal, Refusal, Ticket, TicketId};

/// More than anyone reads with care, and a bound on what a looping agent can pile up.
const MOST_TICKETS: u32 = 20;

impl Gate<'_> {
    /// The authority that an entry has without a ticket.
    #[inline]
    pub(super) fn standing_authority(self) -> Option<Authority> {
        if !self.mandate.needs_approval() {
            return Some(Authority::Mandate);
        }
        self.state.is_armed(self.facts.now).then_some(Authority::Arm)
    }

    pub(super) fn ticket(self, proposal: &Proposal, passed: &Passed<'_>) -> Verdict {
        if self.state.tickets.len() >= MOST_TICKETS as usize {
            return Refusal::TooManyTickets { limit: MOST_TICKETS }.into();
        }
        let now = self.facts.now;
        let for_open = passed.market.session.map(|session| session.open).filter(|&open| open > now);
        let rules = || self.mandate.in_force().map(|mandate| mandate.tickets);
        let tolerances = rules()
            .map(|rules| if for_open.is_some() { rules.gap_tolerance } else { rules.tolerance });
        Verdict::NeedsApproval(Box::new(Ticket {
            id: TicketId(self.state.tickets_made + 1),
            proposal: *proposal,
            quote: passed.quote,
            tolerance: self
                .underlying_of_capped(proposal)
                .unwrap_or(passed.quote)
                .abs()
                .percent(tolerances.min().unwrap_or_default())
                .floor_to(passed.market.instrument.tick),
            risk: passed.unit_risk * proposal.size.into(),
            for_open,
            expires: for_open.unwrap_or(now)
                + rules().map(|rules| rules.expiry).min().unwrap_or_default(),
            approved: false,
            roll: None,
        }))
    }

    /// The terms come from the ticket in our own state, so approval cannot be spent on others.
    pub(super) fn redeem(self, id: TicketId) -> Verdict {
        let Some(ticket) = self.state.ticket(id).filter(|ticket| self.facts.now < ticket.expires)
        else {
            return Refusal::NoSuchTicket { ticket: id }.into();
        };
        if !ticket.approved {
            return Refusal::TicketNotApproved { ticket: id }.into();
        }
        if let Some(roll) = ticket.roll {
            return self.refuse_roll(roll, id);
        }
        let quote = self.facts.market(ticket.proposal.contract).and_then(|market| market.quote);
        let (from, tolerance) = (ticket.quote, ticket.tolerance);
        let moved = quote
            .map(|quote| quote.for_side(ticket.proposal.side))
            .filter(|&to| (to - from).abs() > tolerance);
        let moved = moved.map(|to| Refusal::PriceMoved { from, to, tolerance });
        match (self.examine(&ticket.proposal, None, false), moved) {
            (Ok(passed), None) => self.send(&ticket.proposal, &passed, Authority::Ticket(id)),
            (examined, moved) => Verdict::Refused(
                moved.into_iter().chain(examined.err().unwrap_or_default()).collect(),
            ),
        }
    }
}
