//! Makes a home.

use std::{path::Path, sync::Arc};

use checkrein_brokers::{SimClock, Tapes};
use checkrein_kernel::{BrokerKind, MandateFile};
use checkrein_market::{Bars, Calendar, Catalog, Instrument, Symbol, Time};
use checkrein_store::{Disk, Durability, FileError, Home, Realm};
use jiff::{ToSpan, civil::date};

use crate::{Failure, fail};

/// Trading days that lie behind a new clock, so that indicators and the trend rule have history.
const WARM_UP_DAYS: usize = 11;
const WARM_UP_DAILY_BARS: usize = 250;

/// A symbol's bars for a simulated home.
#[derive(Debug, Clone)]
pub struct Seed {
    pub symbol: Symbol,
    pub bars: Bars,
}

impl Seed {
    /// A generated market with this many weeks left to trade after the warm-up.
    pub fn generated(instrument: &Instrument, weeks: usize) -> Result<Self, Failure> {
        // No future that we ship rolls in the last week of January 2026, which the demo trades.
        let days = date(2026, 1, 8).series(1.day()).take(18 + 7 * weeks);
        Ok(Self { symbol: instrument.symbol, bars: checkrein_sim::generate(instrument, days, 7)? })
    }
}

#[derive(Debug, Clone)]
pub struct Market {
    pub seeds: Vec<Seed>,
    /// Where the clock starts. By default, after a warm-up.
    pub at: Option<Time>,
}

#[derive(Debug, Clone)]
pub struct Init {
    pub mandate: Vec<u8>,
    /// `None` makes a real home.
    pub market: Option<Market>,
}

impl Init {
    /// Checks everything first, so that a mistake leaves nothing behind.
    pub fn create(&self, disk: Arc<dyn Disk>, path: &Path) -> Result<Home, Failure> {
        let MandateFile { catalog, accounts, .. } = MandateFile::parse(&self.mandate)?;
        if self.market.is_some()
            && accounts.values().any(|mandate| mandate.broker != BrokerKind::Paper)
        {
            fail!("a simulated home has only paper accounts");
        }
        let start = self.market.as_ref().map(|market| market.start(&catalog)).transpose()?;
        let home =
            Home::create(disk, path, if start.is_some() { Realm::Simulated } else { Realm::Real })?;
        let mandate = home.mandate();
        home.disk().write(&mandate, &self.mandate, Durability::Synced)?;
        for folder in [home.bars(), home.bars_scratch()] {
            std::fs::create_dir(&folder).map_err(FileError::at(&folder))?;
        }
        if let Some((market, start)) = self.market.as_ref().zip(start) {
            let tapes = Tapes::new(home.clone());
            market.seeds.iter().try_for_each(|seed| tapes.store(seed.symbol, &seed.bars))?;
            SimClock::new(home.clone()).store(start)?;
        }
        Ok(home)
    }
}

impl Market {
    fn start(&self, catalog: &Catalog) -> Result<Time, Failure> {
        let (mut first, mut warm, mut last) = (Time::MAX, Time::MIN, Time::MIN);
        for (index, Seed { symbol, bars }) in self.seeds.iter().enumerate() {
            if self.seeds.iter().take(index).any(|earlier| earlier.symbol == *symbol) {
                fail!("{symbol} is given bars twice");
            }
            let calendar = catalog.get(*symbol).calendar;
            let span = |stamp: Option<&Time>| {
                calendar.bar_span(stamp.copied().unwrap_or_default(), bars.timeframe())
            };
            (first, last) =
                (first.min(span(bars.time.first()).0), last.max(span(bars.time.last()).1));
            warm = warm.max(warmed_up(bars, calendar));
        }
        match self.at {
            Some(at) if at < first || at > last => {
                fail!("{at} is outside the bars, which run from {first} to {last}")
            }
            at => Ok(at.unwrap_or(warm)),
        }
    }
}

/// The first time after the warm-up, or after half of a short file, at which an order can be placed.
fn warmed_up(bars: &Bars, calendar: Calendar) -> Time {
    let span = |row: usize| {
        calendar.bar_span(bars.time.get(row).copied().unwrap_or_default(), bars.timeframe())
    };
    if !bars.timeframe().is_intraday() {
        return span(WARM_UP_DAILY_BARS.min(bars.len() / 2)).0;
    }
    let days = calendar.trading_day(span(0).0).series(1.day());
    let regular = days.filter_map(|day| calendar.regular_hours(day)).nth(WARM_UP_DAYS);
    let row = regular.map_or(usize::MAX, |hours| bars.closed_by(hours.open, calendar));
    let row = if row < bars.len() { row } else { bars.len() / 2 };
    let mut closes = (row..bars.len()).map(|row| span(row).1);
    closes.find(|&closes| calendar.session_at(closes).is_some()).unwrap_or(span(row).1)
}
