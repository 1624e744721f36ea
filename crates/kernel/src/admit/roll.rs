//! The purchase that finishes a roll, and the ticket that asks the owner for one.
//!
//! It meets every limit that an entry does, and every check of what we can see, what may be traded
//! and when. It needs no signal, since it goes on with a trade that had one.

use checkrein_market::{Contract, Money, Side};

use super::{Gate, Refusals, Verdict, entry::Passed, limits, prop, require, sight, terms};
use crate::{
    Authority, Bracket, Change, Closing, EntryTerms, Event, ExitReason, Fill, Intent, Level,
    NewOrder, OptionChange, OptionTrade, OrderId, OrderKind, Proposal, Refusal, Request, Roll,
    TicketId, apply, cover::Cover, hours,
};

/// A purchase that has passed every check but the owner's say, with the risk of each contract.
type Purchase = Result<(Proposal, Money), Vec<Refusal>>;

impl Gate<'_> {
    /// What lets `option` roll now. With real money, the ticket of its entry does not.
    pub(crate) fn roll_authority(self, option: &OptionTrade) -> Option<Authority> {
        let has_ticket = option.rolling.as_ref().is_some_and(|rolling| rolling.ticket.is_some());
        let is_approved = has_ticket || (option.approved && !self.mandate.is_real());
        if is_approved { Some(Authority::Roll) } else { self.standing_authority() }
    }

    /// The terms come from our own state, so no one can ask for others.
    pub(crate) fn roll(self, contract: Contract) -> Verdict {
        let verdict = match self.state.roll_into(contract) {
            Some(_) => self.buy_back(contract),
            None => self.ask_to_roll(contract),
        };
        verdict.unwrap_or_else(|| Refusal::NoRoll { contract }.into())
    }

    fn buy_back(self, contract: Contract) -> Option<Verdict> {
        let ((option, rolling), market) =
            self.state.roll_into(contract).zip(self.facts.market(contract))?;
        let authority = self.roll_authority(option)?;
        let (Proposal { side, size, kind, bracket, time_in_force, .. }, unit_risk) =
            match self.purchase(contract) {
                Ok(purchase) => purchase,
                Err(refusals) => return Some(Verdict::Refused(refusals)),
            };
        let terms = EntryTerms {
            bracket,
            time_in_force,
            unit_risk,
            sent_at: self.facts.now,
            authority: Authority::Roll,
            setup: rolling.parked?.setup,
            exit_rules: rolling.exit_rules,
        };
        let (id, reference) = (OrderId::entry_of(self.state.next_block), kind.price()?);
        let order = NewOrder { id, contract, side, size, kind, bracket, time_in_force, reference };
        let intent = Intent { request: Request::Place(order), terms: Some(terms), closing: None };
        Some(self.pass(intent, self.last_moment(market, authority)))
    }

    /// Nothing is sold until the ticket is approved. Its limit is the most that may be paid.
    fn ask_to_roll(self, contract: Contract) -> Option<Verdict> {
        let unauthorised = self.state.options.iter().filter(|it| self.roll_authority(it).is_none());
        let mut rolls = unauthorised.filter_map(|option| Some((option, self.next_roll(option)?)));
        let (option, roll) = rolls.find(|(_, roll)| roll.to == contract)?;
        let (proposal, unit_risk) = self.rehearse(roll, None).ok()?;
        let (market, quote) = self.facts.market(contract).zip(proposal.kind.price())?;
        let [stop, target] = [option.stop, option.target].map(|at| at.map(Level::Underlying));
        let proposal = Proposal { bracket: Bracket { stop, target }, ..proposal };
        let mut verdict = self.ticket(&proposal, &Passed { market, quote, unit_risk });
        if let Verdict::NeedsApproval(ticket) = &mut verdict {
            ticket.roll = Some(roll);
            ticket.proposal.kind = OrderKind::Limit(quote + ticket.tolerance);
            ticket.risk +=
                market.instrument.point_value.value(ticket.tolerance, proposal.size.into());
        }
        Some(verdict)
    }

    /// Why an approved roll has not begun. One that can begins as a duty, before this is asked.
    pub(super) fn refuse_roll(self, roll: Roll, ticket: TicketId) -> Verdict {
        let no_roll = Refusal::NoRoll { contract: roll.to };
        self.rehearse(roll, Some(ticket)).err().map_or(no_roll.into(), Verdict::Refused)
    }

    /// Judges the purchase of `roll` on the account as its sale, at the present bid, would leave it.
    pub(crate) fn rehearse(self, roll: Roll, ticket: Option<TicketId>) -> Purchase {
        let (contract, at) = (roll.from, self.facts.now);
        let held = self.state.option_trade(contract).zip(self.state.position(contract));
        let (option, position) = held.ok_or(vec![Refusal::NoRoll { contract: roll.to }])?;
        let quoted =
            self.facts.market(contract).and_then(|it| Some((it.instrument, it.quote?.bid)));
        let (instrument, price) = quoted.ok_or(vec![Refusal::NoQuote { contract }])?;
        let (size, point_value) = (position.lot.units(), instrument.point_value);
        let request = Cover::of(self, position).exit_order(size, OrderKind::Market);
        let closing = Some(Closing { keep: 0, reason: ExitReason::Roll, paused_until: None });
        let (order, fee) = (Some(request.order()), instrument.fee_per_side * size.into());
        let (mut state, mut facts) = (self.state.clone(), self.facts.clone());
        for change in [
            OptionChange::RollBegan { entry: option.entry, roll, ticket }.into(),
            Change::Intended(Intent { request, terms: None, closing }),
            Change::Filled(Fill {
                at,
                order,
                contract,
                point_value,
                side: Side::Sell,
                size,
                price,
                fee,
            }),
        ] {
            apply(&mut state, &Event { at, change });
        }
        let broker = &mut facts.broker;
        for row in broker.positions.iter_mut().flatten().filter(|row| row.contract == contract) {
            row.size = row.size.map(|held| held - i64::from(size));
        }
        broker.balance = broker.balance.map(|cash| cash + state.realised - self.state.realised);
        let fetched = point_value.value(price, size.into()) - fee;
        broker.buying_power = broker.buying_power.map(|power| power + fetched);
        Gate { state: &state, facts: &facts, mandate: self.mandate }.purchase(roll.to)
    }

    /// As many of `contract` as a roll has sold, at the ask, for less than they fetched after fees.
    fn purchase(self, contract: Contract) -> Purchase {
        let no_roll = Refusal::NoRoll { contract };
        let sold = self.state.roll_into(contract).filter(|(_, rolling)| rolling.parked.is_some());
        let (option, rolling) = sold.ok_or(vec![no_roll])?;
        let quoted = self.facts.market(contract).and_then(|it| Some((it, it.quote?.ask)));
        let (market, ask) = quoted.ok_or(vec![Refusal::NoQuote { contract }])?;
        let (size, instrument) = (rolling.roll.sold.size, &market.instrument);
        let proposal = Proposal::new(contract, Side::Buy, size, OrderKind::Limit(ask));
        let unit_risk = instrument.point_value.value(ask, 1) + instrument.fee_per_side * 2;
        let (risk, mut refusals) = (unit_risk * size.into(), Refusals::default());
        let is_free = self.state.position(contract).is_none()
            && self.state.orders.iter().all(|order| order.contract != contract);
        let is_asked_for = rolling.ticket.is_none_or(|ticket| size <= ticket.proposal.size);
        let is_credit = risk < rolling.roll.sold.value;
        refusals.check(require(is_free && is_asked_for && is_credit, || no_roll));
        if let Some(ticket) = rolling.ticket {
            let (from, to, tolerance) = (ticket.quote, ask, ticket.tolerance);
            let moved = || Refusal::PriceMoved { from, to, tolerance };
            refusals.check(require((to - from).abs() <= tolerance, moved));
        }
        if let Some(limit) = option.rules.as_ref().and_then(|rules| rules.max_risk) {
            refusals.check(require(risk <= limit, || Refusal::StrategyRisk { risk, limit }));
        }
        for mandate in self.mandate.in_force() {
            let entry = Gate { mandate, ..self }.entry(&proposal, market, None, false);
            sight::check(&entry, &mut refusals);
            terms::check(&entry, &mut refusals);
            limits::check(&entry, &mut refusals);
            prop::check(&entry, &mut refusals);
            refusals.check(hours::check_windows(mandate, self.facts.now));
            refusals.check(hours::check_blackouts(self.facts, mandate));
            refusals.check(hours::check_flat_by(self.state, mandate, market, self.facts.now));
        }
        // That refusal keeps the room for this very purchase.
        refusals.0.retain(|refusal| !matches!(refusal, Refusal::Rolling { .. }));
        if refusals.0.is_empty() { Ok((proposal, unit_risk)) } else { Err(refusals.0) }
    }
}
