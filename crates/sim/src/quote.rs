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
    let opened_by = |at| session().is_some_and(|open| open.contains(now) && at <= open.open);
    let print = match (last, next.filter(|next| next.at <= now)) {
        // A feed has not stalled just because its clock stands inside a bar.
        (Some(last), Some(next)) if is_intraday && last.at == next.at => Print { at: now, ..last },
        // No bar of this session has closed, but its opening price is known.
        (_, Some(next)) if !is_intraday || opened_by(next.at) => Print { at: now, ..next },
        _ => last?,
    };
    Some(Quote::last(Price::from_f64(print.price)?, print.at))
}
