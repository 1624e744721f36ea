//! Moves history to other dates and prices, so that a model cannot recall what came next.
//!
//! Dates move by whole weeks and keep their New York clock time. Prices rise by a whole number of
//! ticks, so every distance, and so every gain and loss, stays as it was. Neither shift depends on
//! any price but the first.

use std::collections::BTreeMap;

use checkrein_market::{
    Bars, Calendar, Catalog, Columns, Date, Duration, Instrument, Price, Symbol, Time, new_york,
};
use checkrein_store::Digest;
use checkrein_tools::{Failure, Seed};
use jiff::ToSpan;
use serde::{Deserialize, Serialize};

/// From ten to fifty years ahead, where no model's memory reaches.
const WEEKS: std::ops::Range<i32> = 522..2609;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blind {
    pub weeks: i32,
    /// What was added to each symbol's prices.
    pub offsets: BTreeMap<Symbol, Price>,
    /// The days on which a holiday or a contract's roll falls otherwise than it really did.
    pub odd_days: usize,
}

impl Blind {
    pub(super) fn of(seeds: &[Seed], catalog: &Catalog) -> Self {
        let stamps = || {
            seeds
                .iter()
                .flat_map(|seed| seed.bars.time.first().into_iter().chain(seed.bars.time.last()))
        };
        let [first, last] = [stamps().min(), stamps().max()]
            .map(|time| time.copied().unwrap_or_default().utc_date());
        let mut instruments: Vec<_> = seeds.iter().map(|seed| catalog.get(seed.symbol)).collect();
        instruments.dedup_by_key(|instrument| (instrument.calendar, instrument.expiry));
        let days = first.series(1.day()).take_while(|&day| day <= last);
        let days =
            days.flat_map(|day| instruments.iter().map(move |one| (one, day, shape(one, day))));
        let mut days: Vec<_> = days.collect();
        // Unusual days go first, since a poor shift fails on those and is then dropped early.
        let mut counts = BTreeMap::<_, usize>::new();
        days.iter().for_each(|&(.., shape)| *counts.entry(shape).or_default() += 1);
        days.sort_by_key(|(.., shape)| counts.get(shape).copied());
        let (mut weeks, mut odd_days) = (WEEKS.start, usize::MAX);
        let skipped = scatter(&first) % WEEKS.len() as u64;
        for candidate in WEEKS.cycle().skip(skipped as usize).take(WEEKS.len()) {
            let is_odd = |(one, day, real): &&(&Instrument, Date, _)| {
                shape(one, day.saturating_add(candidate.weeks())) != *real
            };
            let odd = days.iter().filter(is_odd).take(odd_days).count();
            if odd < odd_days {
                (weeks, odd_days) = (candidate, odd);
            }
        }
        let offsets = seeds.iter().map(|seed| (seed.symbol, offset(seed, catalog))).collect();
        Self { weeks, offsets, odd_days }
    }

    pub(super) fn hide(&self, time: Time, calendar: Calendar) -> Time {
        shift(time, calendar, self.weeks)
    }

    pub(super) fn reveal(&self, time: Time, calendar: Calendar) -> Time {
        shift(time, calendar, -self.weeks)
    }

    pub(super) fn apply(&self, seed: &Seed, catalog: &Catalog) -> Result<Seed, Failure> {
        let (timeframe, mut columns) = (seed.bars.timeframe(), seed.bars.clone().into_columns());
        // A daily bar's stamp is a date at midnight UTC.
        let calendar = if timeframe.is_intraday() {
            catalog.get(seed.symbol).calendar
        } else {
            Calendar::AlwaysOpen
        };
        columns.time.iter_mut().for_each(|time| *time = self.hide(*time, calendar));
        let offset = self.offsets.get(&seed.symbol).copied().unwrap_or_default();
        let Columns { open, high, low, close, fields, .. } = &mut columns;
        for price in [open, high, low, close].into_iter().flatten() {
            *price = Price::from_f64(*price).map_or(*price, |exact| (exact + offset).to_f64());
        }
        // Any other column could be a price, and would give the shift away.
        let flow = [Columns::BUY_VOLUME, Columns::SELL_VOLUME, Columns::DELTA];
        fields.retain(|name, _| flow.contains(&name.as_str()));
        Ok(Seed { symbol: seed.symbol, bars: Bars::new(timeframe, columns)? })
    }
}

/// How long a day's session is, and whether the front month changes on it.
fn shape(instrument: &Instrument, day: Date) -> (Option<Duration>, bool) {
    let length = instrument.calendar.session(day).map(|session| session.close - session.open);
    let eve = day.saturating_sub(1.day());
    (
        length,
        instrument.expiry.is_some_and(|expiry| expiry.front_month(eve) != expiry.front_month(day)),
    )
}

fn shift(time: Time, calendar: Calendar, weeks: i32) -> Time {
    match calendar {
        Calendar::AlwaysOpen => time + Duration::hours(i64::from(weeks) * 7 * 24),
        _ => Time::from_local(time.local(new_york()).saturating_add(weeks.weeks()), new_york()),
    }
}

/// From a tenth to a half of the first price.
fn offset(seed: &Seed, catalog: &Catalog) -> Price {
    let first = seed.bars.close.first().copied().and_then(Price::from_f64).unwrap_or_default();
    let thousandths = 100 + scatter(&(seed.symbol, first)) % 400;
    first.abs().share(thousandths.cast_signed(), 1000).round_to(catalog.get(seed.symbol).tick)
}

/// A number that looks random, and is the same for the same bars, so that two replays can be paired.
fn scatter(value: &impl Serialize) -> u64 {
    u64::from_str_radix(Digest::of_json(value).short(), 16).unwrap_or_default()
}
