//! Bars of one timeframe, with when each opens and closes.

use std::ops::Range;

use checkrein_market::{Bars, Calendar, Duration, Time};

/// It asks the calendar once a day, and not once a bar.
#[derive(Debug)]
pub(crate) struct Frame {
    pub(crate) bars: Bars,
    /// Each is `None` where it follows from the bars' stamps.
    opens: Option<Vec<Time>>,
    closes: Option<Vec<Time>>,
}

impl Frame {
    pub(crate) fn new(bars: Bars, calendar: Calendar) -> Self {
        let timeframe = bars.timeframe();
        let span = |&stamp: &Time| calendar.bar_span(stamp, timeframe);
        if !timeframe.is_intraday() {
            let (opens, closes) = bars.time.iter().map(span).unzip();
            return Self { bars, opens: Some(opens), closes: Some(closes) };
        }
        // Only a session's last bar can be cut short.
        let (mut closes, mut row) = (None::<Vec<Time>>, 0);
        let nominal = |&stamp: &Time| stamp + timeframe.duration();
        while let Some(session) = bars.time.get(row).and_then(|&time| calendar.session_from(time)) {
            row = first_from(&bars.time, row, session.close).max(row + 1);
            if let Some(last) = bars.time.get(row - 1).filter(|last| span(last).1 != nominal(last))
            {
                let all = closes.get_or_insert_with(|| bars.time.iter().map(nominal).collect());
                all.get_mut(row - 1).into_iter().for_each(|close| *close = span(last).1);
            }
        }
        Self { bars, opens: None, closes }
    }

    /// Each run of intraday bars that lie wholly outside the calendar's sessions.
    pub(crate) fn off_hours(&self, calendar: Calendar) -> Vec<Range<usize>> {
        let (line, mut runs, mut row) = (self.timeline(), Vec::new(), 0);
        if !self.bars.timeframe().is_intraday() {
            return runs;
        }
        while let Some(session) =
            self.bars.time.get(row).and_then(|&time| calendar.session_from(time))
        {
            let first = line.closed_by(session.open, row);
            runs.extend((row < first).then_some(row..first));
            row = line.opened_before(session.close, first).max(row + 1);
        }
        runs
    }

    pub(crate) fn timeline(&self) -> Timeline<'_> {
        let stamps = self.bars.time.as_slice();
        let (closes, lag) = match &self.closes {
            Some(closes) => (closes.as_slice(), Duration::ZERO),
            None => (stamps, self.bars.timeframe().duration()),
        };
        Timeline { opens: self.opens.as_deref().unwrap_or(stamps), closes, lag }
    }
}

/// A row past the last opens and closes at [`Time::MAX`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Timeline<'a> {
    opens: &'a [Time],
    closes: &'a [Time],
    /// What to add to `closes`.
    lag: Duration,
}

impl Timeline<'_> {
    #[inline]
    pub(crate) fn opens(&self, row: usize) -> Time {
        self.opens.get(row).copied().unwrap_or(Time::MAX)
    }

    #[inline]
    pub(crate) fn closes(&self, row: usize) -> Time {
        self.closes.get(row).map_or(Time::MAX, |&time| time + self.lag)
    }

    /// How many bars have closed by `now`, given that `known` have.
    #[inline]
    pub(crate) fn closed_by(&self, now: Time, known: usize) -> usize {
        first_from(self.closes, known, just_after(now - self.lag))
    }

    /// How many bars open before `time`, given that `known` do.
    pub(crate) fn opened_before(&self, time: Time, known: usize) -> usize {
        first_from(self.opens, known, time)
    }
}

#[inline]
pub(crate) fn just_after(time: Time) -> Time {
    time + Duration::from_millis(1)
}

/// The first row from `start` on that is at or after `time`. It is quickest when that is near.
#[inline]
fn first_from(times: &[Time], start: usize, time: Time) -> usize {
    match times.get(start) {
        Some(&first) if first < time => gallop(times, start, time),
        _ => start,
    }
}

#[inline(never)]
fn gallop(times: &[Time], start: usize, time: Time) -> usize {
    let (mut low, mut step) = (start, 1);
    while times.get(low + step - 1).is_some_and(|&other| other < time) {
        (low, step) = (low + step, step * 2);
    }
    let near = times.get(low..times.len().min(low + step - 1)).unwrap_or_default();
    low + near.partition_point(|&other| other < time)
}
