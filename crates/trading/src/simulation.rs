//! Moves a simulated home's clock, doing at each bar what the watcher would have done.

use std::sync::Arc;

use checkrein_brokers::{SimClock, Tapes};
use checkrein_market::{Bars, Calendar, Catalog, Time, Timeframe};

use crate::{AccountRef, Error, Harness, turn::LOCK_PATIENCE};

/// The bars stamped before a time that reach back to one that has closed by then.
const BEHIND: usize = 2;
/// A walk of this many bars would rather have whole files in memory than look each bar up.
const LOAD_AFTER: usize = 100;

#[derive(Debug, Clone)]
pub struct Simulation {
    pub clock: Arc<SimClock>,
    pub tapes: Arc<Tapes>,
}

impl Simulation {
    /// Where the clock stands after `count` more bars, or after the last. `None` if none is left.
    ///
    /// Daily bars close with their market, so for them it goes on to the next open.
    pub fn after_bars(&self, catalog: &Catalog, count: usize) -> Result<Option<Time>, Error> {
        let now = self.clock.stored()?;
        let mut stops = Vec::new();
        for (bars, calendar) in self.around(catalog, now, |_| (BEHIND, count.saturating_add(1)))? {
            let rows = (bars.closed_by(now, calendar).saturating_sub(1)..bars.len())
                .map(|row| stop_after(&bars, calendar, row));
            stops.extend(rows.flatten().filter(|&stop| stop > now).take(count));
        }
        stops.sort_unstable();
        stops.dedup();
        Ok(stops.into_iter().take(count).next_back())
    }

    /// When the last bar closes.
    pub fn end(&self, catalog: &Catalog) -> Result<Time, Error> {
        let tapes = self.around(catalog, Time::MAX, |_| (1, 0))?;
        Ok(tapes
            .iter()
            .filter_map(|(bars, calendar)| stop_after(bars, *calendar, bars.len().checked_sub(1)?))
            .max()
            .unwrap_or_default())
    }

    /// The last time at which an order in any symbol still has a bar to fill on.
    pub fn before_end(&self, catalog: &Catalog) -> Result<Time, Error> {
        let last_open = |(bars, calendar): &(Bars, Calendar)| {
            let mut opens =
                bars.time.iter().rev().map(|&stamp| calendar.bar_span(stamp, bars.timeframe()).0);
            opens.find(|&opens| calendar.session_at(opens).is_some())
        };
        let tapes = self.around(catalog, Time::MAX, |_| (1000, 0))?;
        Ok(tapes.iter().filter_map(last_open).min().unwrap_or_default())
    }

    /// Moves the clock forward to `to`.
    pub fn advance(&self, harness: &mut Harness, to: Time) -> Result<(), Error> {
        let path = harness.home().simulation().join("clock.lock");
        let lock = harness.home().disk().hold(&path, LOCK_PATIENCE)?;
        let _lock =
            lock.ok_or_else(|| Error::Invalid("another process is moving the clock".into()))?;
        let from = self.clock.stored()?;
        if to < from {
            return Err(Error::Invalid(format!(
                "the clock stands at {from}, and never runs backward"
            )));
        }
        let (file, _) = harness.mandate()?;
        // A bar is cut short at a session's edge, and a future's daily bar opens before its date.
        let passed = |bar: Timeframe| 2 * ((to - from).millis() / bar.duration().millis() + 1);
        let tapes = self.around(&file.catalog, from, |bar| (BEHIND, passed(bar) as usize))?;
        let walked =
            file.accounts.keys().try_for_each(|name| self.walk(harness, name, &tapes, from, to));
        self.clock.hold(None);
        walked?;
        Ok(self.clock.store(to)?)
    }

    fn walk(
        &self,
        harness: &mut Harness,
        account: &str,
        tapes: &[(Bars, Calendar)],
        from: Time,
        to: Time,
    ) -> Result<(), Error> {
        self.clock.hold(Some(from));
        let mut turn = harness.turn(AccountRef::Name(account))?;
        let (mut now, mut walked) = (turn.facts().now, 0);
        while now < to {
            walked += 1;
            if walked == LOAD_AFTER {
                self.tapes
                    .symbols()
                    .into_keys()
                    .try_for_each(|one| self.tapes.load(one).map(drop))?;
            }
            let is_idle = !turn.state().has_exposure() && turn.state().tickets.is_empty();
            let next = tapes
                .iter()
                .filter(|_| !is_idle)
                .filter_map(|(bars, calendar)| next_moment(bars, *calendar, now));
            now = next.min().map_or(to, |next| next.min(to));
            self.clock.hold(Some(now));
            turn.began = now;
            turn.gather();
            turn.do_duties();
        }
        // A ledger that cannot be written is reported by the turn, and does not stop the clock.
        let _ = turn.commit();
        Ok(())
    }

    /// Each symbol's bars near `time`: as many before it and after it as its timeframe `needs`.
    fn around(
        &self,
        catalog: &Catalog,
        time: Time,
        needs: impl Fn(Timeframe) -> (usize, usize),
    ) -> Result<Vec<(Bars, Calendar)>, Error> {
        let near = |(symbol, timeframe)| {
            Ok((self.tapes.around(symbol, time, needs(timeframe))?, catalog.get(symbol).calendar))
        };
        self.tapes.symbols().into_iter().map(near).collect()
    }
}

/// The first time after `now` at which a bar opens or closes.
fn next_moment(bars: &Bars, calendar: Calendar, now: Time) -> Option<Time> {
    let (opens, closes) =
        calendar.bar_span(*bars.time.get(bars.closed_by(now, calendar))?, bars.timeframe());
    Some(if opens > now { opens } else { closes })
}

/// The first time at which the bar in `row` has closed and can be acted on.
fn stop_after(bars: &Bars, calendar: Calendar, row: usize) -> Option<Time> {
    let span = |row| Some(calendar.bar_span(*bars.time.get(row)?, bars.timeframe()));
    let next_open =
        span(row + 1).filter(|_| !bars.timeframe().is_intraday()).map(|(opens, _)| opens);
    next_open.or(span(row).map(|(_, closes)| closes))
}
