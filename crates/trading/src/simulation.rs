//! Moves a simulated home's clock, doing at each bar what the watcher would have done.

use std::sync::Arc;

use checkrein_brokers::{SimClock, Tapes};
use checkrein_market::{Bars, Calendar, Catalog, Time};

use crate::{AccountRef, Error, Harness, turn::LOCK_PATIENCE};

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
        for (bars, calendar) in self.tapes(catalog)? {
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
        let tapes = self.tapes(catalog)?;
        Ok(tapes
            .iter()
            .filter_map(|(bars, calendar)| stop_after(bars, *calendar, bars.len().checked_sub(1)?))
            .max()
            .unwrap_or_default())
    }

    /// The last time at which an order in any symbol still has a bar to fill on.
    pub fn before_end(&self, catalog: &Catalog) -> Result<Time, Error> {
        let last_open = |(bars, calendar): &(Arc<Bars>, Calendar)| {
            let opens =
                bars.time.iter().rev().map(|&stamp| calendar.bar_span(stamp, bars.timeframe()).0);
            opens.take(1000).find(|&opens| calendar.session_at(opens).is_some())
        };
        Ok(self.tapes(catalog)?.iter().filter_map(last_open).min().unwrap_or_default())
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
        let tapes = self.tapes(&file.catalog)?;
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
        tapes: &[(Arc<Bars>, Calendar)],
        from: Time,
        to: Time,
    ) -> Result<(), Error> {
        self.clock.hold(Some(from));
        let mut turn = harness.turn(AccountRef::Name(account))?;
        let mut now = turn.facts().now;
        while now < to {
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

    fn tapes(&self, catalog: &Catalog) -> Result<Vec<(Arc<Bars>, Calendar)>, Error> {
        let symbols = self.tapes.symbols().into_keys();
        symbols.map(|symbol| Ok((self.tapes.load(symbol)?, catalog.get(symbol).calendar))).collect()
    }
}

/// The first time after `now` at which a bar closes, or a daily one opens.
fn next_moment(bars: &Bars, calendar: Calendar, now: Time) -> Option<Time> {
    let (opens, closes) =
        calendar.bar_span(*bars.time.get(bars.closed_by(now, calendar))?, bars.timeframe());
    Some(if opens > now && !bars.timeframe().is_intraday() { opens } else { closes })
}

/// The first time at which the bar in `row` has closed and can be acted on.
fn stop_after(bars: &Bars, calendar: Calendar, row: usize) -> Option<Time> {
    let span = |row| Some(calendar.bar_span(*bars.time.get(row)?, bars.timeframe()));
    let next_open =
        span(row + 1).filter(|_| !bars.timeframe().is_intraday()).map(|(opens, _)| opens);
    next_open.or(span(row).map(|(_, closes)| closes))
}
