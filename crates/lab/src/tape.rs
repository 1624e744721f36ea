//! One symbol's bars, prepared once for any number of runs.

use std::ops::Range;

use checkrein_formats::Roll;
use checkrein_kernel::Band;
use checkrein_market::{Bars, Instrument, Time, Timeframe, lists::first_pair};
use twox_hash::XxHash3_128;

use crate::{Error, frame::Frame};

/// The bars of one symbol, as finely as they are known.
#[derive(Debug, Clone)]
pub struct Input {
    pub instrument: Instrument,
    pub bars: Bars,
    /// Where they came from, for the report.
    pub source: String,
    /// What was changed or assumed in reading them.
    pub notes: Vec<String>,
    /// Whether strategies may trade them. Their rules may read them regardless.
    pub traded: bool,
}

#[derive(Debug)]
pub(crate) struct Tape {
    pub(crate) instrument: Instrument,
    pub(crate) source: String,
    pub(crate) notes: Vec<String>,
    pub(crate) traded: bool,
    /// The bars that orders fill on.
    pub(crate) finest: Frame,
    coarser: Vec<Frame>,
    pub(crate) rolls: Vec<Roll>,
    /// The times across which nothing is held, because the prices move to another month.
    pub(crate) breaks: Vec<Time>,
    /// The rows in extended hours, in order.
    off_hours: Vec<Range<usize>>,
    /// Whether every open and close lies within its bar's high and low.
    is_sound: bool,
    /// An exact price is a rounded float, so one that comes this near a band's edge counts as outside.
    margin: f64,
}

impl Tape {
    /// Leaves out the bars that close after `end`.
    pub(crate) fn new(input: Input, end: Time) -> Self {
        let Input { instrument, bars, source, notes, traded } = input;
        let calendar = instrument.calendar;
        // The bars after the end may be what shows that a jump before it was a roll.
        let mut rolls = Roll::find(&bars, &instrument);
        let closed = bars.closed_by(end, calendar);
        let bars = if closed < bars.len() { bars.slice(0..closed) } else { bars };
        let is_sound = is_sound(&bars);
        let finest = Frame::new(bars, calendar);
        // A paper account rolls by the calendar, and the vendor may have rolled on another day.
        let suspects = rolls.iter().flat_map(|roll| &roll.suspects);
        let jumps = suspects.map(|&row| finest.timeline().opens(row));
        let mut breaks: Vec<_> = rolls.iter().map(|roll| roll.at).chain(jumps).collect();
        breaks.retain(|&at| at < end);
        breaks.sort_unstable();
        rolls.retain(|roll| roll.jump_row < closed);
        let (coarser, off_hours) = (Vec::new(), finest.off_hours(calendar));
        Self {
            instrument,
            source,
            notes,
            traded,
            finest,
            coarser,
            rolls,
            breaks,
            off_hours,
            is_sound,
            margin: instrument.tick.to_f64() / 4.0,
        }
    }

    /// Makes sure that there are bars of `timeframe`.
    pub(crate) fn add_frame(&mut self, timeframe: Timeframe) -> Result<(), Error> {
        if self.frame(timeframe).is_none() {
            let Instrument { symbol, calendar, .. } = self.instrument;
            let bars = self.finest.bars.resample(timeframe, calendar).map_err(|error| {
                Error(format!(
                    "{symbol}: {error}; give finer bars, or change the strategy's timeframe"
                ))
            })?;
            self.coarser.push(Frame::new(bars, calendar));
        }
        Ok(())
    }

    pub(crate) fn frames(&self) -> impl Iterator<Item = &Frame> {
        std::iter::once(&self.finest).chain(&self.coarser)
    }

    pub(crate) fn frame(&self, timeframe: Timeframe) -> Option<&Frame> {
        self.frames().find(|frame| frame.bars.timeframe() == timeframe)
    }

    /// The highest and lowest prices of those `rows` on which orders can fill.
    pub(crate) fn extremes(&self, rows: Range<usize>) -> (f64, f64) {
        let bars = &self.finest.bars;
        let widen = |so_far: (f64, f64), rows: Range<usize>| {
            let highs = bars.high.get(rows.clone()).unwrap_or_default();
            let ranges = highs.iter().zip(bars.low.get(rows).unwrap_or_default());
            ranges.fold(so_far, |(top, bottom), (&high, &low)| {
                (if high > top { high } else { top }, if low < bottom { low } else { bottom })
            })
        };
        let passed = self.off_hours.partition_point(|off| off.end <= rows.start);
        let (mut so_far, mut start) = ((f64::MIN, f64::MAX), rows.start);
        for off in self.off_hours.iter().skip(passed).take_while(|off| off.start < rows.end) {
            (so_far, start) = (widen(so_far, start..off.start), off.end);
        }
        widen(so_far, start..rows.end)
    }

    /// The first of `rows` whose prices may not all be inside `band`.
    #[inline]
    pub(crate) fn first_outside(&self, rows: Range<usize>, band: Band) -> Option<usize> {
        let (floor, ceiling) =
            (band.floor.to_f64() + self.margin, band.ceiling.to_f64() - self.margin);
        let (bars, start) = (&self.finest.bars, rows.start);
        let rows = start..rows.end.min(bars.len());
        let is_outside = move |high, low| (high >= ceiling) | (low <= floor);
        if !self.is_sound {
            return self.first_in_any_column(rows, is_outside);
        }
        Some(start + first_pair(bars.high.get(rows.clone())?, bars.low.get(rows)?, is_outside)?)
    }

    /// The first of `rows` in which any one price, taken as both high and low, passes `test`.
    #[cold]
    fn first_in_any_column(
        &self,
        rows: Range<usize>,
        test: impl Fn(f64, f64) -> bool,
    ) -> Option<usize> {
        let bars = &self.finest.bars;
        let first = |prices: &Vec<f64>| {
            let prices = prices.get(rows.clone())?;
            first_pair(prices, prices, &test)
        };
        let columns = [&bars.open, &bars.high, &bars.low, &bars.close];
        Some(rows.start + columns.into_iter().filter_map(first).min()?)
    }

    /// Brings `rows` into the processor's cache. A trade reads a few scattered values from each
    /// column, and fetching their lines together takes a fraction of the time.
    #[inline(never)]
    pub(crate) fn preload(&self, rows: Range<usize>) {
        const PER_LINE: usize = 8;
        let bars = &self.finest.bars;
        let touch = |row: usize| {
            let prices = [&bars.open, &bars.high, &bars.low, &bars.close];
            let bits = prices.map(|column| column.get(row).map_or(0, |price| price.to_bits()));
            bits.iter()
                .fold(bars.time.get(row).map_or(0, |time| time.millis() as u64), |a, b| a ^ b)
        };
        std::hint::black_box(rows.step_by(PER_LINE).map(touch).fold(0, |a, b| a ^ b));
    }

    /// XXH3-128 of the values, so that the same bars have the same hash in any kind of file.
    pub(crate) fn hash(&self) -> String {
        fn add<T: Copy>(hasher: &mut XxHash3_128, column: &[T], bytes: impl Fn(T) -> [u8; 8]) {
            let mut buffer = Vec::new();
            for values in column.chunks(2048) {
                buffer.clear();
                buffer.extend(values.iter().map(|&value| bytes(value)));
                hasher.write(buffer.as_flattened());
            }
        }
        let (bars, mut hasher) = (&self.finest.bars, XxHash3_128::new());
        add(&mut hasher, &bars.time, |time| time.millis().to_le_bytes());
        let columns = [&bars.open, &bars.high, &bars.low, &bars.close, &bars.volume];
        for column in columns.into_iter().chain(bars.fields.values()) {
            add(&mut hasher, column, f64::to_le_bytes);
        }
        format!("{:032x}", hasher.finish_128())
    }
}

fn is_sound(bars: &Bars) -> bool {
    let rows = bars.open.iter().zip(&bars.close).zip(bars.high.iter().zip(&bars.low));
    // A pass with no early exit vectorises.
    rows.fold(true, |sound, ((open, close), (high, low))| {
        sound & (open <= high) & (close <= high) & (low <= open) & (low <= close)
    })
}
