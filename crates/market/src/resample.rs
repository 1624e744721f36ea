//! Combines bars into longer ones.

use std::ops::Range;

use jiff::ToSpan;

use crate::{Bars, BarsError, Calendar, Columns, Duration, Session, Time, Timeframe};

impl Bars {
    /// Longer bars, on a grid that starts afresh each trading day: at 18:00 New York on Globex,
    /// and at the 09:30 open for stocks. Daily and weekly stock bars leave out extended hours.
    ///
    /// The last bar may be unfinished; [`closed_by`](Self::closed_by) tells. Volume and order
    /// flow are summed, and any other field keeps its last value.
    pub fn resample(&self, to: Timeframe, calendar: Calendar) -> Result<Self, BarsError> {
        if to == self.timeframe {
            return Ok(self.clone());
        }
        if calendar == Calendar::UsStocks && self.timeframe.is_intraday() && !to.is_intraday() {
            return self.in_session(calendar).combine(to, calendar);
        }
        self.combine(to, calendar)
    }

    fn combine(&self, to: Timeframe, calendar: Calendar) -> Result<Self, BarsError> {
        let (time, groups): (Vec<_>, Vec<_>) = self.groups(to, calendar)?.into_iter().unzip();
        let combine = |column: &[f64], with: fn(f64, f64) -> f64| -> Vec<f64> {
            let one = |rows: &Range<usize>| column.get(rows.clone())?.iter().copied().reduce(with);
            groups.iter().map(|rows| one(rows).unwrap_or(f64::NAN)).collect()
        };
        let flow = [Columns::BUY_VOLUME, Columns::SELL_VOLUME, Columns::DELTA];
        let fields = self.fields.iter().map(|(name, column)| {
            let with: fn(f64, f64) -> f64 =
                if flow.contains(&name.as_str()) { |sum, next| sum + next } else { |_, last| last };
            (name.clone(), combine(column, with))
        });
        let columns = Columns {
            time,
            open: combine(&self.open, |first, _| first),
            high: combine(&self.high, f64::max),
            low: combine(&self.low, f64::min),
            close: combine(&self.close, |_, last| last),
            volume: combine(&self.volume, |sum, next| sum + next),
            fields: fields.collect(),
        };
        Ok(Self { timeframe: to, columns })
    }

    /// The stamp of each longer bar, with the rows that fall in it, extended hours included.
    pub fn groups(
        &self,
        to: Timeframe,
        calendar: Calendar,
    ) -> Result<Vec<(Time, Range<usize>)>, BarsError> {
        if !self.timeframe.divides(to) {
            return Err(BarsError::Indivisible { from: self.timeframe, to });
        }
        let mut groups: Vec<(Time, Range<usize>)> = Vec::new();
        let mut row = 0;
        while let Some(&time) = self.time.get(row) {
            let (day, rows) = self.day_from(row, time, calendar);
            row = rows.end;
            let mut add = |stamp: Time, rows: Range<usize>| match groups.last_mut() {
                Some((last, group)) if *last == stamp => group.end = rows.end,
                _ => groups.push((stamp, rows)),
            };
            match to {
                Timeframe::Intraday(_) => {
                    // Rows that straddle the open move the grid, so that none outlasts its bar.
                    let open = calendar.session(day.day).unwrap_or(day).open;
                    let early =
                        (open - time).millis().rem_euclid(self.timeframe.duration().millis());
                    let anchor = open - Duration::from_millis(early);
                    let length = to.duration().millis();
                    let mut bar = Time::MIN..Time::MIN;
                    for (row, &time) in rows.clone().zip(self.time.get(rows).unwrap_or_default()) {
                        if !bar.contains(&time) {
                            let into = (time - anchor).millis().rem_euclid(length);
                            let start = time - Duration::from_millis(into);
                            bar = start.max(day.open)..start + to.duration();
                        }
                        add(bar.start, row..row + 1);
                    }
                }
                Timeframe::Day => add(Time::from_date(day.day), rows),
                Timeframe::Week => {
                    let into_week = day.day.weekday().to_monday_zero_offset().days();
                    add(Time::from_date(day.day.saturating_sub(into_week)), rows);
                }
            }
        }
        Ok(groups)
    }

    /// The trading day of the bar at `row`, and the rows from there to that day's end.
    fn day_from(&self, row: usize, time: Time, calendar: Calendar) -> (Session, Range<usize>) {
        if !self.timeframe.is_intraday() {
            // Only the date of a daily bar is read, and its hours would cost two zone lookups.
            return (Session { day: time.utc_date(), open: time, close: time }, row..row + 1);
        }
        let day = calendar.whole_day(calendar.trading_day(time));
        (day, row..self.time.partition_point(|&time| time < day.close).max(row + 1))
    }

    /// Only the bars that reach into the hours when orders are taken, which leaves out extended hours.
    fn in_session(&self, calendar: Calendar) -> Self {
        let mut kept: Vec<Range<usize>> = Vec::new();
        let mut row = 0;
        while let Some(&time) = self.time.get(row) {
            let (day, rows) = self.day_from(row, time, calendar);
            row = rows.end;
            let before = |limit: Time| self.time.partition_point(|&time| time < limit);
            kept.extend(calendar.session(day.day).map(|session| {
                let straddling =
                    session.open - self.timeframe.duration() + Duration::from_millis(1);
                before(straddling)..before(session.close)
            }));
        }
        fn keep<T: Copy>(column: &[T], kept: &[Range<usize>]) -> Vec<T> {
            kept.iter().filter_map(|rows| column.get(rows.clone())).flatten().copied().collect()
        }
        let fields = self.fields.iter().map(|(name, column)| (name.clone(), keep(column, &kept)));
        let columns = Columns {
            time: keep(&self.time, &kept),
            open: keep(&self.open, &kept),
            high: keep(&self.high, &kept),
            low: keep(&self.low, &kept),
            close: keep(&self.close, &kept),
            volume: keep(&self.volume, &kept),
            fields: fields.collect(),
        };
        Self { timeframe: self.timeframe, columns }
    }
}
