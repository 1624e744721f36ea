//! When a run's day begins and ends.

use checkrein_kernel::Mandate;
use checkrein_market::{Calendar, Date, Duration, Session, Time, TimeOfDay, Timeframe, new_york};

use super::lanes::Watch;

/// Long enough before a close for an exit to fill.
const MARGIN: Duration = Duration::minutes(10);

#[derive(Debug, Clone)]
pub(crate) struct Schedule {
    pub(crate) calendar: Calendar,
    shortest: Timeframe,
    flat_by: Option<TimeOfDay>,
}

impl Schedule {
    pub(crate) fn of(mandate: &Mandate, watch: &Watch) -> Self {
        let first = watch.lanes.first().map(|lane| lane.instrument.calendar);
        let calendar = mandate.calendar.or(first).unwrap_or_default();
        Self { calendar, shortest: watch.shortest, flat_by: mandate.discipline.flat_by.clone() }
    }

    /// From premarket up to the end of day. Cycles follow bars only within this.
    pub(crate) fn hours(&self, day: Date) -> Option<Session> {
        let session = self.calendar.session(day)?;
        let is_intraday = self.shortest.is_intraday();
        let open = match self.calendar {
            Calendar::UsStocks => session.open - Duration::minutes(30),
            _ if is_intraday => session.open + Duration::minutes(5),
            // A daily bar is acted on at the open itself.
            _ => session.open,
        };
        let margin = if is_intraday { MARGIN.max(self.shortest.duration()) } else { MARGIN };
        let usual = Time::from_local(day.at(15, 50, 0, 0), new_york());
        let usual = Some(usual).filter(|_| self.calendar != Calendar::AlwaysOpen);
        let flat_by = self.flat_by.as_ref().map(|flat_by| flat_by.next_after(open));
        let close = usual.into_iter().chain(flat_by).fold(session.close - margin, Time::min);
        Some(Session { day, open, close })
    }

    pub(crate) fn hours_at(&self, now: Time) -> Option<Session> {
        self.hours(self.calendar.trading_day(now)).filter(|hours| hours.contains(now))
    }

    /// The first premarket or end of day after `now`.
    pub(crate) fn next_turn(&self, now: Time) -> Option<Time> {
        let first = Some(self.calendar.trading_day(now));
        let days = std::iter::successors(first, |day| day.tomorrow().ok()).take(14);
        let hours = days.filter_map(|day| self.hours(day));
        hours.flat_map(|hours| [hours.open, hours.close]).find(|&time| time > now)
    }
}
