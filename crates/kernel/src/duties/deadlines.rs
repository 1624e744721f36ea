//! The rules that demand a flat account.

use checkrein_market::Time;

use crate::{ExitReason, Market, Trip, admit::Gate, hours};

impl Gate<'_> {
    pub(super) fn firm_demands_flat(self, market: &Market, opened_at: Time) -> bool {
        let is_past = |flat_by| hours::is_past_flat_by(flat_by, market, opened_at, self.facts.now);
        self.state.day.tripped > Some(Trip::DailyLoss)
            || hours::firms_flat_by(self.state).is_some_and(is_past)
    }

    /// Why a position in `market` that was opened at `opened_at` may no longer be held.
    #[inline]
    pub(super) fn must_be_flat(self, market: &Market, opened_at: Time) -> Option<ExitReason> {
        let mut flat_by =
            self.mandate.in_force().filter_map(|mandate| mandate.discipline.flat_by.as_ref());
        if self.firm_demands_flat(market, opened_at) {
            Some(ExitReason::PropRule)
        } else if self.state.day.tripped.is_some() {
            Some(ExitReason::DailyLoss)
        } else if flat_by
            .any(|flat_by| hours::is_past_flat_by(flat_by, market, opened_at, self.facts.now))
        {
            Some(ExitReason::FlatBy)
        } else {
            hours::is_expiring(market, self.facts.now).then_some(ExitReason::Expiry)
        }
    }
}
