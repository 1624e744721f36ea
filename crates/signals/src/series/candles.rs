//! The bars grouped into a higher timeframe's candles.

use std::{ops::Range, sync::OnceLock};

use checkrein_market::{Bars, Calendar, Side, Time, Timeframe};

use super::{Column, Steps, at, levels::running, part};
use crate::{Bias, FrameRead};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Candle {
    pub open: f64,
    pub high: f64,
    pub low: f64,
    pub close: f64,
}

impl Candle {
    /// All NaN if `rows` is empty.
    #[inline]
    pub(crate) fn of(bars: &Bars, rows: Range<usize>) -> Self {
        let known = |value: Option<f64>| value.unwrap_or(f64::NAN);
        // Prices are never NaN, so these can skip the care that `f64::max` takes.
        let (higher, lower) = (|a, b| if b > a { b } else { a }, |a, b| if b < a { b } else { a });
        Self {
            open: known(part(&bars.open, &rows).first().copied()),
            high: known(part(&bars.high, &rows).iter().copied().reduce(higher)),
            low: known(part(&bars.low, &rows).iter().copied().reduce(lower)),
            close: known(part(&bars.close, &rows).last().copied()),
        }
    }

    #[inline]
    pub(crate) fn at(bars: &Bars, row: usize) -> Self {
        let [open, high, low, close] =
            [&bars.open, &bars.high, &bars.low, &bars.close].map(|prices| at(prices, row));
        Self { open, high, low, close }
    }

    /// Upside down for a short, so that a pattern is written once, as a long.
    #[inline]
    pub(super) fn facing(self, side: Side) -> Self {
        match side {
            Side::Buy => self,
            Side::Sell => {
                Self { open: -self.open, high: -self.low, low: -self.high, close: -self.close }
            }
        }
    }
}

#[derive(Debug)]
pub(crate) struct Group {
    pub stamp: Time,
    pub rows: Range<usize>,
    pub candle: Candle,
    /// The first row at whose close the candle is complete.
    pub known_from: usize,
    bias: OnceLock<Option<Bias>>,
}

/// Empty if the bars do not divide the timeframe. A candle that the bars start inside is left out.
#[derive(Debug)]
pub(crate) struct Candles {
    frame: Timeframe,
    pub(super) list: Vec<Group>,
}

impl Candles {
    pub(crate) fn new(bars: &Bars, frame: Timeframe, calendar: Calendar) -> Self {
        let own = bars.timeframe();
        let groups = bars.groups(frame, calendar).unwrap_or_default();
        let starts_inside = groups.first().zip(bars.time.first()).is_some_and(|(group, &first)| {
            calendar.bar_span(group.0, frame).0 < calendar.bar_span(first, own).0
        });
        let ends_it = |stamp: Time, &last: &Time| match (own.is_intraday(), frame.is_intraday()) {
            _ if own == frame => true,
            (true, true) => last + own.duration() >= stamp + frame.duration(),
            (true, false) => {
                let last_day = (stamp + frame.duration() - Timeframe::Day.duration()).utc_date();
                last + own.duration() >= calendar.whole_day(last_day).close
            }
            (false, _) => calendar.bar_span(last, own).1 >= calendar.bar_span(stamp, frame).1,
        };
        let group = |(stamp, rows): (Time, Range<usize>)| {
            let on_boundary =
                part(&bars.time, &rows).last().is_some_and(|last| ends_it(stamp, last));
            let (known_from, candle) =
                (rows.end - usize::from(on_boundary), Candle::of(bars, rows.clone()));
            Group { stamp, rows, candle, known_from, bias: OnceLock::new() }
        };
        Self { frame, list: groups.into_iter().skip(starts_inside.into()).map(group).collect() }
    }

    /// The candles that are complete at the close of `row`.
    pub(crate) fn complete(&self, row: usize) -> &[Group] {
        part(&self.list, &(0..self.list.partition_point(|group| group.known_from <= row)))
    }

    pub(crate) fn read(&self, row: usize) -> FrameRead {
        let complete = self.complete(row);
        FrameRead::new(self.frame, complete.len(), |index| Some(complete.get(index)?.candle))
    }

    pub(crate) fn bias(&self, row: usize) -> Option<Bias> {
        *self.complete(row).last()?.bias.get_or_init(|| self.read(row).bias)
    }

    pub(super) fn biases(&self) -> Column {
        let mut steps = Steps::new();
        for &Group { known_from, .. } in &self.list {
            steps.set(
                known_from,
                [self.bias(known_from).map_or(f64::NAN, |bias| bias.sign().into())],
            );
        }
        steps.into()
    }

    pub(super) fn previous(&self) -> Vec<Column> {
        let mut steps = Steps::new();
        let mut last = [f64::NAN; 4];
        for (number, Group { rows, candle, .. }) in self.list.iter().enumerate() {
            let [open, high, low, close] = last;
            steps.set(rows.start, [open, high, low, close, number as f64]);
            last = [candle.open, candle.high, candle.low, candle.close];
        }
        steps.finish()
    }

    pub(super) fn forming(&self, bars: &Bars) -> Vec<Column> {
        let mut steps = Steps::new();
        for Group { rows, candle, .. } in &self.list {
            for (row, high, low) in running(bars, rows.clone()) {
                steps.set(row, [high, low, candle.open]);
            }
        }
        steps.finish()
    }
}
