//! Which working orders must go, and when an approved ticket can be sent.

use crate::{Authority, BrokerKind, Mandate, Market, Order, TimeInForce, admit::Gate, hours};

impl Gate<'_> {
    /// Whether the hour, the feed and any roll would let an entry through, so that a ticket is not wasted.
    pub(super) fn takes_entries(self, market: &Market) -> bool {
        let Self { facts, mandate, .. } = self;
        let has_opened = market
            .session
            .zip(market.quote)
            .is_some_and(|(session, quote)| quote.at >= session.open);
        let allows = |mandate| {
            let checks = hours::check_quote(mandate, market, facts.now)
                .and(hours::check_windows(mandate, facts.now));
            checks.and(hours::check_blackouts(facts, mandate)).is_ok()
        };
        let is_ready = facts.watched && self.state.half_done_roll().is_none();
        market.is_open(facts.now) && has_opened && is_ready && mandate.in_force().all(allows)
    }

    #[inline]
    pub(super) fn must_cancel(self, order: &Order) -> bool {
        if order.is_being_cancelled() || order.may_not_exist() {
            return false;
        }
        order.obsolete
            || if order.id.is_entry() {
                self.has_lost_authority(order)
            } else {
                self.is_orphan(order)
            }
    }

    fn has_lost_authority(self, entry: &Order) -> bool {
        let Self { state, facts, mandate } = self;
        // An entry that the ledger never saw being admitted has no authority at all.
        let Some(terms) = &entry.terms else { return true };
        let authorised = match terms.authority {
            Authority::Mandate => !mandate.needs_approval(),
            Authority::Arm => state.is_armed(facts.now),
            Authority::Ticket(_) | Authority::Roll => true,
        };
        let attempt_over = state.attempt.as_ref().is_some_and(|attempt| !attempt.is_running());
        let must_be_flat = |market| self.must_be_flat(market, terms.sent_at).is_some();
        let closing = state.position(entry.contract).and_then(|position| position.closing);
        // Were its stop cancelled at the broker, it would fill with nothing behind it.
        let lost_stop = terms.bracket.stop.is_some()
            && entry.filled == 0
            && state.order(entry.id.stop_leg()).is_none();
        let lapsed =
            terms.exit_rules.is_some_and(|rules| rules.entry_has_lapsed(terms.sent_at, facts.now));
        // An outside broker may have no day orders, or none whose legs outlive the day.
        let is_yesterdays = mandate.broker != BrokerKind::Paper
            && terms.time_in_force == TimeInForce::Day
            && facts
                .market(entry.contract)
                .and_then(|it| it.session)
                .is_some_and(|it| terms.sent_at < it.open);
        let is_barred = || terms.authority != Authority::Roll && self.is_barred(entry);
        !authorised
            || is_yesterdays
            || (entry.kind.price().is_some()
                && (lapsed || is_barred() || self.has_option_moved_on(entry)))
            || facts.halted
            || attempt_over
            || lost_stop
            || closing.is_some_and(|closing| closing.keep == 0)
            || facts.market(entry.contract).is_some_and(must_be_flat)
    }

    /// Whether a rule that has nothing to do with size would now refuse a resting entry, which
    /// could otherwise be parked before a release and fill in its blackout.
    fn is_barred(self, entry: &Order) -> bool {
        let Self { state, facts, .. } = self;
        let Some(market) = facts.market(entry.contract) else { return false };
        let by_the_hour = |mandate| {
            hours::check_windows(mandate, facts.now)
                .and(hours::check_blackouts(facts, mandate))
                .is_err()
        };
        let bars = |mandate: &Mandate| {
            !mandate.allows(&market.instrument)
                || mandate.restriction(&market.instrument).is_some()
                || mandate.discipline.losses_per_day.is_some_and(|limit| state.day.losses >= limit)
        };
        let is_done = state.attempt.as_ref().is_some_and(|attempt| {
            attempt.is_done_for_today(attempt.balance, state.day.has_filled())
        });
        is_done
            || self
                .mandate
                .in_force()
                .any(|mandate| bars(mandate) || (market.is_open(facts.now) && by_the_hour(mandate)))
    }

    /// An exit with no position to reduce, and no entry that is about to make one.
    #[inline]
    fn is_orphan(self, exit: &Order) -> bool {
        let position = self.state.position(exit.contract);
        position.is_none_or(|position| position.side() == exit.side)
            && !exit.id.parent().is_some_and(|entry| self.state.order(entry).is_some() && exit.held)
            && !self.awaits_fill(exit)
    }

    /// Whether a live leg has been listed before the fill of its entry.
    fn awaits_fill(self, leg: &Order) -> bool {
        leg.id
            .parent()
            .and_then(|entry| self.state.order(entry))
            .is_some_and(|entry| entry.filled == 0)
    }
}
