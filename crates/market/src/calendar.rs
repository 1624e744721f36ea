//! When each market is open, and which trading day an instant belongs to.

use jiff::{ToSpan, civil::Date};
use serde::{Deserialize, Serialize};

use crate::{
    Duration, Time, Timeframe,
    holidays::{Holiday, holiday},
    new_york,
};

/// The CME calendars share Globex hours, and differ in regular hours and on holidays.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Calendar {
    #[default]
    CmeEquity,
    CmeEnergy,
    CmeGold,
    CmeSilver,
    CmeFinancial,
    UsStocks,
    /// Never closes. Its days turn at midnight UTC.
    #[serde(rename = "24x7")]
    AlwaysOpen,
}

/// A span of one trading day, from `open` up to but not including `close`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    pub day: Date,
    pub open: Time,
    pub close: Time,
}

impl Session {
    #[inline]
    pub fn contains(&self, time: Time) -> bool {
        self.open <= time && time < self.close
    }
}

/// An hour and a minute in New York.
type Clock = (i8, i8);

fn at(day: Date, (hour, minute): Clock) -> Time {
    Time::from_local(day.at(hour, minute, 0, 0), new_york())
}

impl Calendar {
    /// The trading day whose date `time` takes. On Globex, 18:00 New York starts the next one.
    pub fn trading_day(self, time: Time) -> Date {
        match self {
            Self::AlwaysOpen => time.utc_date(),
            Self::UsStocks => time.local(new_york()).date(),
            _ => time.local(new_york()).saturating_add(6.hours()).date(),
        }
    }

    /// Every instant that takes `day`'s date, whether or not the market is open.
    pub fn whole_day(self, day: Date) -> Session {
        let start = |day: Date| match self {
            Self::AlwaysOpen => Time::from_date(day),
            Self::UsStocks => at(day, (0, 0)),
            _ => at(day.saturating_sub(1.day()), (18, 0)),
        };
        Session { day, open: start(day), close: start(day.saturating_add(1.day())) }
    }

    /// The hours in which orders are taken on `day`, if there are any.
    pub fn session(self, day: Date) -> Option<Session> {
        match self {
            Self::AlwaysOpen => Some(self.whole_day(day)),
            Self::UsStocks => self.regular_hours(day),
            _ => Some(Session { close: at(day, self.closing_time(day)?), ..self.whole_day(day) }),
        }
    }

    /// The session that is open at `time`.
    pub fn session_at(self, time: Time) -> Option<Session> {
        self.session(self.trading_day(time)).filter(|session| session.contains(time))
    }

    /// The session that is open at `time`, or else the next one.
    pub fn session_from(self, time: Time) -> Option<Session> {
        let days = self.trading_day(time).series(1.day()).take(14);
        days.filter_map(|day| self.session(day)).find(|session| time < session.close)
    }

    /// The latest session that has closed by `time`.
    pub fn last_closed(self, time: Time) -> Option<Session> {
        let days = self.trading_day(time).series((-1).day()).take(14);
        days.filter_map(|day| self.session(day)).find(|session| session.close <= time)
    }

    /// Whether orders were taken during any part of a bar. An hourly bar that opens at 09:00 holds
    /// the first half hour of the stock market, and a stop must not miss it.
    pub fn trades_during(self, (opens, closes): (Time, Time)) -> bool {
        self.session_from(opens).is_some_and(|session| session.open < closes)
    }

    /// The first time from `closes` on at which a bar of `timeframe` can be acted on. A daily bar
    /// closes with its market and waits for the next open; an intraday one does not keep.
    pub fn actionable(self, closes: Time, timeframe: Timeframe) -> Option<Time> {
        let open = self.session_from(closes)?.open;
        (open <= closes || !timeframe.is_intraday()).then_some(open.max(closes))
    }

    /// Regular trading hours (RTH), cut short by an early close.
    pub fn regular_hours(self, day: Date) -> Option<Session> {
        let (open, close) = match self {
            Self::AlwaysOpen => return Some(self.whole_day(day)),
            Self::CmeEquity | Self::UsStocks => ((9, 30), (16, 0)),
            Self::CmeEnergy => ((9, 0), (14, 30)),
            Self::CmeGold => ((8, 20), (13, 30)),
            Self::CmeSilver => ((8, 25), (13, 25)),
            Self::CmeFinancial => ((8, 20), (15, 0)),
        };
        let close = close.min(self.closing_time(day)?);
        (open < close).then(|| Session { day, open: at(day, open), close: at(day, close) })
    }

    /// Where holiday hours are uncertain these are the earliest reported, so that an order is
    /// refused too soon and never too late.
    fn closing_time(self, day: Date) -> Option<Clock> {
        match (self, holiday(day)) {
            (Self::UsStocks, None) => Some((16, 0)),
            (Self::UsStocks, Some(Holiday::HalfDay)) => Some((13, 0)),
            (Self::UsStocks, Some(_)) | (_, Some(Holiday::Closed)) => None,
            (Self::CmeEquity, Some(Holiday::Unscheduled)) => Some((9, 30)),
            (Self::CmeEquity | Self::CmeFinancial, Some(Holiday::FuturesUntil(hour, minute))) => {
                Some((hour, minute))
            }
            (_, Some(Holiday::FuturesUntil(..))) => None,
            (Self::CmeEnergy, Some(Holiday::Federal)) if day.month() != 7 => Some((14, 30)),
            (_, Some(Holiday::Federal)) => Some((13, 0)),
            (_, Some(Holiday::HalfDay | Holiday::Unscheduled)) => Some((13, 15)),
            (_, None) => Some((17, 0)),
        }
    }

    /// When the bar stamped `stamp` opens and closes. No part of it is known before the close.
    pub fn bar_span(self, stamp: Time, timeframe: Timeframe) -> (Time, Time) {
        let days = match timeframe {
            Timeframe::Intraday(_) => return (stamp, self.intraday_close(stamp, timeframe)),
            Timeframe::Day => 1,
            Timeframe::Week => 7 - stamp.utc_date().weekday().to_monday_zero_offset() as usize,
        };
        let date = stamp.utc_date();
        let mut sessions = date.series(1.day()).take(days).filter_map(|day| self.session(day));
        let first = sessions.next().unwrap_or_else(|| self.whole_day(date));
        (first.open, sessions.last().unwrap_or(first).close)
    }

    fn intraday_close(self, open: Time, timeframe: Timeframe) -> Time {
        let nominal = open + timeframe.duration();
        // A minute bar never straddles a close, and skipping the lookup matters for those.
        if timeframe.duration() <= Duration::minutes(1) {
            return nominal;
        }
        // A vendor's bar may hold trades from after a stock market's close; Globex has none.
        match self.session_at(open) {
            Some(session) if self != Self::UsStocks => {
                let reopens = self.whole_day(session.day).close;
                if nominal <= reopens { nominal.min(session.close) } else { nominal }
            }
            _ => nominal,
        }
    }
}
