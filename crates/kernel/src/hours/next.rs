//! When the hour can next change what may be held.

use checkrein_market::{Calendar, Time};

use super::{BEFORE_EXPIRY, BEFORE_THE_CLOSE, deadline, firms_flat_by};
use crate::{Market, admit::Gate};

impl Gate<'_> {
    /// The first time after now at which the session, a flat-by, the end of the day or an expiry
    /// can bear on what was opened in `market` at `opened_at`. It is now if the market is shut.
    #[inline]
    pub(crate) fn next_deadline(self, market: &Market, opened_at: Time) -> Time {
        let now = self.facts.now;
        let Some(session) = market.session.filter(|session| session.contains(now)) else {
            return now;
        };
        let never_closes = market.instrument.calendar == Calendar::AlwaysOpen;
        let mut next = session.close;
        let mut consider = |time: Time| next = if time > now { next.min(time) } else { next };
        if !never_closes {
            consider(session.close - BEFORE_THE_CLOSE);
        }
        if market.last_safe_day == Some(session.day) {
            consider(session.close - BEFORE_EXPIRY);
        }
        let ours = self.mandate.in_force().filter_map(|rules| rules.discipline.flat_by.as_ref());
        for flat_by in ours.chain(firms_flat_by(self.state)) {
            consider(deadline(flat_by, market).unwrap_or(now));
            if never_closes {
                consider(flat_by.next_after(opened_at));
            }
        }
        next
    }
}
