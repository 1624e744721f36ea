//! When the hour can next change what may be held.

use checkrein_market::{Calendar, Contract, Time};

use super::{BEFORE_EXPIRY, BEFORE_THE_CLOSE, before_close, deadline, firms_flat_by};
use crate::admit::Gate;

/// When the session, a flat-by, the end of the day or an expiry bears on a position or an entry.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Deadlines {
    /// The first that lies after now. It is now if the market is shut.
    pub(crate) next: Time,
    pub(crate) any_passed: bool,
}

impl Gate<'_> {
    /// For what was opened in `contract` at `opened_at`.
    #[inline]
    pub(crate) fn deadlines(self, contract: Contract, opened_at: Time) -> Deadlines {
        let now = self.facts.now;
        let market = self.facts.market(contract).filter(|market| market.is_open(now));
        let Some((market, session)) = market.and_then(|market| Some((market, market.session?)))
        else {
            return Deadlines { next: now, any_passed: true };
        };
        let closes = market.instrument.calendar != Calendar::AlwaysOpen;
        let mut found = Deadlines { next: session.close, any_passed: opened_at < session.open };
        let mut consider = |time: Time| {
            if time > now {
                found.next = found.next.min(time);
            } else {
                found.any_passed = true;
            }
        };
        if closes {
            consider(before_close(market, session, BEFORE_THE_CLOSE));
        }
        if let Some(last_day) = market.last_safe_day.filter(|&day| day <= session.day) {
            consider(if last_day < session.day {
                now
            } else {
                before_close(market, session, BEFORE_EXPIRY)
            });
        }
        let ours = self.mandate.in_force().filter_map(|rules| rules.discipline.flat_by.as_ref());
        ours.chain(firms_flat_by(self.state)).for_each(|flat_by| {
            consider(deadline(flat_by, market).unwrap_or(now));
            if !closes {
                consider(flat_by.next_after(opened_at));
            }
        });
        found
    }
}
