//! Carries out an option's exits on its underlying, and its rolls.

use checkrein_market::{Contract, Money, Price};

use crate::{
    Action, Authority, ExitReason, Facts, Mandate, OptionChange, OptionTrade, Order, Roll, Rolling,
    State, Verdict,
    admit::Gate,
    hours,
    option::{ROLL_LIFE, ROLL_PATIENCE},
    risk,
};

/// The trades that would roll now if [`Facts`] had a replacement for them.
pub fn rolls_due<'a>(
    state: &'a State,
    facts: &'a Facts,
    mandate: &'a Mandate,
) -> impl Iterator<Item = &'a OptionTrade> {
    let gate = Gate { state, facts, mandate };
    state.options.iter().filter(move |option| gate.rung_passed(option).is_some())
}

/// The most that the purchase of a roll may risk, so that a contract that fits can be looked for.
pub fn roll_budget(state: &State, facts: &Facts, mandate: &Mandate, option: &OptionTrade) -> Money {
    let limits = mandate.in_force().filter_map(|it| risk::per_trade_limit(state, facts, it));
    limits
        .chain(option.rules.as_ref().and_then(|rules| rules.max_risk))
        .fold(Money::MAX, Money::min)
}

impl<'a> Gate<'a> {
    /// Only a live price acts. A stale one is a concern of its own.
    fn underlying_price(self, option: &OptionTrade) -> Option<Price> {
        let market = self.facts.market(option.underlying.into())?;
        hours::check_quote(self.mandate, market, self.facts.now).ok()?;
        let has_opened = market.is_open(self.facts.now) && market.quote?.at >= market.session?.open;
        has_opened.then_some(market.quote?.mid())
    }

    /// Why the option in `contract` must go, going by its underlying.
    #[inline]
    pub(super) fn underlying_exit(self, contract: Contract) -> Option<ExitReason> {
        self.exit_of(self.state.option_trade(contract)?)
    }

    #[cold]
    fn exit_of(self, option: &OptionTrade) -> Option<ExitReason> {
        let price = self.underlying_price(option)?;
        let stopped = option.stop.filter(|&stop| option.has_reached(stop, price));
        let trailed = self.trailed(option).filter(|&(stop, _)| option.has_reached(stop, price));
        let won = option.target.filter(|&target| option.has_reached(price, target));
        trailed
            .map(|(_, rule)| rule)
            .or(stopped.map(|_| ExitReason::Stop))
            .or(won.map(|_| ExitReason::Target))
    }

    /// Where a trail or a breakeven has brought the underlying's stop.
    fn trailed(self, option: &OptionTrade) -> Option<(Price, ExitReason)> {
        let rules = self.state.position(option.contract)?.exit_rules?;
        let best = self.facts.market(option.contract)?.progress?.best;
        let tick = self.facts.market(option.underlying.into())?.instrument.tick;
        let stop =
            rules.stop_from(option.side, option.reference, option.stop_distance?, best, tick);
        stop.zip(rules.moved_stop())
    }

    fn orders_in(self, contract: Contract) -> impl Iterator<Item = &'a Order> {
        self.state.orders.iter().filter(move |order| order.contract == contract)
    }

    /// The underlying's price, if it has passed the next rung, and the trade may roll or else has
    /// yet to ask the owner today.
    fn rung_passed(self, option: &OptionTrade) -> Option<Price> {
        let rung = option.next_rung()?;
        let price = self.underlying_price(option).filter(|&at| option.has_reached(at, rung))?;
        let may_ask = option.asked < self.state.day.span.map(|today| today.open);
        (self.is_at_rest(option) && (may_ask || self.roll_authority(option).is_some()))
            .then_some(price)
    }

    /// Whether it is held, with nothing under way and no reason to go.
    fn is_at_rest(self, option: &OptionTrade) -> bool {
        let held = self.state.position(option.contract).zip(self.facts.market(option.contract));
        let stays = held.is_some_and(|(position, market)| {
            position.closing.is_none() && self.must_close(position, market).is_none()
        });
        let is_quiet = option.rolling.is_none() && self.orders_in(option.contract).next().is_none();
        stays && is_quiet && !self.facts.halted
    }

    #[cold]
    pub(super) fn due_for_option(self, option: &OptionTrade) -> Option<OptionChange> {
        let entry = option.entry;
        if let Some(rolling) = &option.rolling {
            return self.is_roll_over(option, rolling).then_some(OptionChange::RollEnded { entry });
        }
        let is_held = self.state.position(option.contract).is_some()
            || self.orders_in(option.contract).any(|order| order.id.is_entry());
        match is_held {
            true => self.due_roll(option),
            false => Some(OptionChange::Ended { entry }),
        }
    }

    /// Nothing is sold unless the purchase would be admitted at the present quotes.
    fn due_roll(self, option: &OptionTrade) -> Option<OptionChange> {
        let approved = self.state.tickets.iter().filter(|ticket| ticket.approved);
        let mut rolls = approved.filter_map(|ticket| Some((ticket.roll?, ticket.id)));
        let (roll, ticket) = match rolls.find(|(roll, _)| roll.from == option.contract) {
            Some((roll, ticket)) if self.is_at_rest(option) => {
                (Roll { at: self.facts.now, ..roll }, Some(ticket))
            }
            _ => (self.roll_authority(option).and_then(|_| self.next_roll(option))?, None),
        };
        self.rehearse(roll, ticket).ok()?;
        Some(OptionChange::RollBegan { entry: option.entry, roll, ticket })
    }

    pub(crate) fn next_roll(self, option: &OptionTrade) -> Option<Roll> {
        let from = option.contract;
        let into = self.facts.options.replacements.iter().find(|into| into.from == from)?;
        let underlying = self.rung_passed(option)?;
        let (at, sold, bought) = (self.facts.now, Default::default(), Default::default());
        Some(Roll { at, from, to: into.to, delta: into.delta, underlying, sold, bought })
    }

    fn is_roll_over(self, option: &OptionTrade, rolling: &Rolling) -> bool {
        let Roll { from, to, .. } = rolling.roll;
        if self.roll_purchase(to).is_some() {
            return false;
        }
        match rolling.parked.and_then(|trade| trade.exit) {
            Some((sold_at, _)) => {
                self.facts.now - sold_at >= ROLL_LIFE || !self.may_buy_back(option)
            }
            None => option.contract == to || self.state.position(from).is_none(),
        }
    }

    fn may_buy_back(self, option: &OptionTrade) -> bool {
        !self.facts.halted
            && self.state.day.tripped.is_none()
            && self.roll_authority(option).is_some()
            && self.exit_of(option).is_none()
    }

    fn roll_purchase(self, contract: Contract) -> Option<&'a Order> {
        let rolls = |order: &&Order| order.terms.is_some_and(|it| it.authority == Authority::Roll);
        self.orders_in(contract).find(rolls)
    }

    /// Whether an entry must not go on resting: the underlying has reached an exit, or it is a
    /// roll's, and the roll is over or the ask has moved on.
    #[inline]
    pub(super) fn has_option_moved_on(self, entry: &Order) -> bool {
        let is_stale = |terms: &crate::EntryTerms| {
            terms.authority == Authority::Roll
                && (self.facts.now - terms.sent_at >= ROLL_PATIENCE
                    || self
                        .state
                        .roll_into(entry.contract)
                        .is_none_or(|(it, _)| !self.may_buy_back(it)))
        };
        entry.terms.as_ref().is_some_and(is_stale) || self.underlying_exit(entry.contract).is_some()
    }

    /// The purchase of a roll that has sold, or the ticket for one that may not, once the gate
    /// would pass it.
    #[cold]
    pub(super) fn due_purchase(self, option: &OptionTrade) -> Option<Action> {
        let under_way = option.rolling.as_ref().map(|rolling| rolling.roll);
        let contract = under_way.or_else(|| self.next_roll(option))?.to;
        (!matches!(self.roll(contract), Verdict::Refused(_))).then_some(Action::Roll { contract })
    }
}
