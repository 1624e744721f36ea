//! The bars cut into trading days, so that the calendar is asked once a day and not once a bar.

use std::ops::Range;

use checkrein_market::{Bars, Calendar, Date, Session, Time, new_york};

use super::{Column, Steps, part};

#[derive(Debug)]
pub(crate) struct Days {
    pub(super) list: Vec<Day>,
    calendar: Calendar,
}

/// A daily or weekly bar is a day of its own, all of it regular hours.
#[derive(Debug)]
pub(super) struct Day {
    pub date: Date,
    pub rows: Range<usize>,
    /// When the next trading day starts.
    pub end: Time,
    /// The regular hours and the bars that open in them.
    pub hours: Option<(Session, Range<usize>)>,
    /// Whether the bars go back to the day's start, and to the start of its regular hours.
    has_start: bool,
    has_open: bool,
    /// A bar that would end by this time is not cut short.
    uncut_until: Time,
}

impl Day {
    /// `None` if the bars start inside the day.
    pub(super) fn whole(&self) -> Option<Range<usize>> {
        self.has_start.then(|| self.rows.clone())
    }

    /// `None` if there are no regular hours, or the bars start inside them.
    pub(super) fn regular(&self) -> Option<Range<usize>> {
        self.hours.as_ref().filter(|_| self.has_open).map(|(_, rows)| rows.clone())
    }

    /// The row after the regular hours, if any bar fell in them.
    pub(super) fn finished_at(&self) -> Option<usize> {
        self.hours.as_ref().filter(|(_, rows)| !rows.is_empty()).map(|(_, rows)| rows.end)
    }

    fn from_row(bars: &Bars, calendar: Calendar, row: usize) -> Option<Self> {
        let (first, time) = (*bars.time.first()?, *bars.time.get(row)?);
        let is_intraday = bars.timeframe().is_intraday();
        let date = if is_intraday { calendar.trading_day(time) } else { time.utc_date() };
        let whole = calendar.whole_day(date);
        let row_at = |limit: Time| bars.time.partition_point(|&time| time < limit).max(row);
        let rows = row..if is_intraday { row_at(whole.close).max(row + 1) } else { row + 1 };
        let hours = if is_intraday {
            calendar
                .regular_hours(date)
                .map(|hours| (hours, row_at(hours.open)..row_at(hours.close)))
        } else {
            Some((whole, rows.clone()))
        };
        Some(Self {
            date,
            rows,
            end: whole.close,
            has_start: !is_intraday || first <= whole.open,
            has_open: !is_intraday || hours.as_ref().is_some_and(|(hours, _)| first <= hours.open),
            uncut_until: hours
                .as_ref()
                .filter(|_| is_intraday)
                .map_or(Time::MIN, |(hours, _)| hours.close),
            hours,
        })
    }
}

impl Days {
    pub(crate) fn new(bars: &Bars, calendar: Calendar) -> Self {
        let next = |day: &Day| Day::from_row(bars, calendar, day.rows.end);
        Self {
            list: std::iter::successors(Day::from_row(bars, calendar, 0), next).collect(),
            calendar,
        }
    }

    pub(super) fn of(&self, row: usize) -> Option<&Day> {
        self.list.get(self.list.partition_point(|day| day.rows.end <= row))
    }

    /// When the bar at `row` closes.
    pub(crate) fn close(&self, bars: &Bars, row: usize) -> Option<Time> {
        let stamp = *bars.time.get(row)?;
        let nominal = stamp + bars.timeframe().duration();
        let is_uncut = nominal <= self.of(row)?.uncut_until;
        Some(if is_uncut { nominal } else { self.calendar.bar_span(stamp, bars.timeframe()).1 })
    }

    pub(super) fn numbers(&self) -> Vec<Column> {
        let mut steps = Steps::new();
        for (number, day) in self.list.iter().enumerate() {
            let weekday = day.date.weekday().to_monday_one_offset();
            steps.set(day.rows.start, [number as f64, weekday.into()]);
        }
        steps.finish()
    }

    /// Each bar's open, in minutes after midnight in New York. Missing for daily bars.
    pub(super) fn minutes(&self, bars: &Bars) -> Column {
        let offset = |time: &Time| i64::from(new_york().to_offset(time.timestamp()).seconds());
        let minute = |time: &Time, offset: i64| {
            ((time.millis().div_euclid(1000) + offset).rem_euclid(86_400) / 60) as f64
        };
        let mut minutes = Vec::with_capacity(bars.len());
        for day in self.list.iter().filter(|_| bars.timeframe().is_intraday()) {
            let times = part(&bars.time, &day.rows);
            match (times.first().map(offset), times.last().map(offset)) {
                (Some(first), Some(last)) if first == last => {
                    minutes.extend(times.iter().map(|time| minute(time, first)));
                }
                _ => minutes.extend(times.iter().map(|time| minute(time, offset(time)))),
            }
        }
        Column::Dense(minutes)
    }
}
