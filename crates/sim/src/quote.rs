//! The quote that bars stand in for.

use checkrein_kernel::Quote;
use checkrein_market::{Price, Session, Time};

/// A bar's open or close.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Print {
    pub price: f64,
    pub at: Time,
}

/// The quote at `now`, from the close of the `last` bar to have closed and the open of the `next`.
/// `session` gives the one that is open, or else the next one.
#[inline]
pub fn quote(
    last: Option<Print>,
    next: Option<Print>,
    is_intraday: bool,
    session: impl FnOnce() -> Option<Session>,
    now: Time,
) -> Option<Quote> {
    let print = match (last, next.filter(|next| next.at <= now)) {
        (_, None) => last?,
        // Daily bars have no closed bar within a session, but its opening price is known.
        (_, Some(next)) if !is_intraday => Print { at: now, ..next },
        // A feed has not stalled just because its clock stands inside a bar.
        (Some(last), Some(next)) if last.at == next.at => Print { at: now, ..last },
        (_, Some(next)) => match session().filter(|open| open.contains(now)) {
            Some(session) if next.at == session.open => Print { at: now, ..next },
            // No new order can trade at the open of a bar that began before its session.
            Some(session) if next.at < session.open => Print { at: now, ..last? },
            _ => last?,
        },
    };
    Some(Quote::last(Price::from_f64(print.price)?, print.at))
}
