//! Prices from the brokers that a real home is connected to.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use checkrein_kernel::{BrokerKind, Quote};
use checkrein_market::{Bar, Bars, Calendar, Contract, Duration, Instrument, Time, Timeframe};
use checkrein_store::Home;

use super::{Adapter, CallError, Connection, Link, Need, quotes::SharedQuote, seen, sockets::held};
use crate::{Clock, FeedError, Split};

/// How long a shared quote serves before the broker is asked: in a session, and outside one.
const QUOTE_LIFE: Duration = Duration::seconds(5);
const SHUT_QUOTE_LIFE: Duration = Duration::minutes(1);
/// For how long after its close a bar that has not come is asked for, and how often.
const BAR_DELAY: Duration = Duration::seconds(10);
const BAR_POLL: Duration = Duration::seconds(2);
/// No more bars than this are fetched to make longer ones.
const MOST_BARS: i64 = 200_000;
const MOST_SERIES: usize = 64;

#[derive(Debug)]
pub(crate) struct Live {
    home: Home,
    clock: Arc<dyn Clock>,
    adapters: Mutex<Vec<(Connection, Arc<dyn Adapter>)>>,
    series: Mutex<BTreeMap<(Contract, Timeframe), Series>>,
}

/// The closed bars that this process has fetched, so that it asks only for newer ones.
#[derive(Debug)]
struct Series {
    from: Time,
    checked: Time,
    bars: BTreeMap<Time, Bar>,
}

/// A broker's prices of one instrument.
pub(crate) struct Source<'a> {
    live: &'a Live,
    instrument: &'a Instrument,
    /// The first that answers is used.
    adapters: Vec<Arc<dyn Adapter>>,
}

impl Live {
    pub(crate) fn new(home: Home, clock: Arc<dyn Clock>) -> Self {
        Self { home, clock, adapters: Mutex::default(), series: Mutex::default() }
    }

    /// `None` if no connection has prices of `instrument`.
    pub(crate) fn source<'a>(&'a self, instrument: &'a Instrument) -> Option<Source<'a>> {
        let mut connections: Vec<_> =
            Connection::all(&self.home).into_iter().map(|(_, c)| c).collect();
        // A connector is somebody else's program, so it comes last.
        connections
            .sort_by_key(|connection| (connection.broker == BrokerKind::Mcp, connection.login()));
        connections.dedup_by_key(|connection| connection.login());
        let mut open = held(&self.adapters);
        let reopen = |connection: Connection| {
            let known = open.iter().find(|(known, _)| *known == connection).cloned();
            let link = Link { home: self.home.clone(), clock: self.clock.clone(), connection };
            known.or_else(|| Some((link.connection.clone(), link.open().ok()?)))
        };
        *open = connections.into_iter().filter_map(reopen).collect();
        let covering = open.iter().map(|(_, adapter)| adapter).filter(|one| one.covers(instrument));
        let adapters: Vec<_> = covering.cloned().collect();
        (!adapters.is_empty()).then_some(Source { live: self, instrument, adapters })
    }
}

impl Source<'_> {
    pub(crate) fn quote(&self, contract: Contract) -> Option<Quote> {
        let Live { home, clock, .. } = self.live;
        let (shared, now) = (SharedQuote::read(home, contract), clock.now());
        let is_shut = self.instrument.calendar.session_at(now).is_none() && shared.quote.is_some();
        let life = if is_shut { SHUT_QUOTE_LIFE } else { QUOTE_LIFE };
        if (shared.checked..shared.checked + life).contains(&now) {
            return shared.quote;
        }
        match self.ask(|adapter| adapter.quote(self.instrument, contract, Need::glance())) {
            // No call was made, so the next asker need not wait.
            Err(CallError::Throttled(_)) => shared.quote,
            asked => SharedQuote::offer(home, contract, asked.ok().flatten(), clock.now()),
        }
    }

    /// The front month's bars that open from `from` on and have closed, in a timeframe from which
    /// `timeframe` can be made.
    pub(crate) fn bars(
        &self,
        timeframe: Timeframe,
        from: Time,
        until: Time,
        need: Need,
    ) -> Result<Bars, FeedError> {
        let (now, calendar) = (self.live.clock.now(), self.instrument.calendar);
        // Up to the very moment of a roll, the old month is meant.
        let contract = self.instrument.front(until - Duration::from_millis(1));
        let key @ (_, base) = (contract, base_of(timeframe));
        let from = from.max(now - Duration::from_millis(base.duration().millis() * MOST_BARS));
        let mut all = held(&self.live.series);
        // A split changes every earlier bar, at some time between midnight and the open.
        all.retain(|_, series| calendar.trading_day(series.checked) == calendar.trading_day(now));
        let opened = calendar.session_at(now).map(|session| session.open);
        if all.get(&key).is_some_and(|series| Some(series.checked) < opened) {
            all.remove(&key);
        }
        let known = all.get(&key).filter(|series| series.from <= from);
        let start = known.map_or(Some(from), |series| series.lacks_from(base, calendar, now));
        if let Some(start) = start.filter(|&start| start < now) {
            let fetched =
                self.ask(|one| one.bars(self.instrument, contract, base, start..now, need));
            let fetched = fetched.map_err(|cause| FeedError::Broker { contract, cause })?;
            if all.len() >= MOST_SERIES && !all.contains_key(&key) {
                all.pop_first();
            }
            let series =
                all.entry(key).or_insert(Series { from, checked: now, bars: BTreeMap::new() });
            (series.from, series.checked) = (series.from.min(from), now);
            let closed =
                fetched.into_iter().filter(|bar| calendar.bar_span(bar.time, base).1 <= now);
            series.bars.extend(closed.map(|bar| (bar.time, bar)));
        }
        let bars = all.get(&key).into_iter().flat_map(|series| series.bars.range(from..));
        let bars = Bars::new(base, bars.map(|(_, &bar)| bar).collect())?;
        if start.is_some() && contract == self.instrument.front(now) {
            // Only a chart is the poorer if this fails.
            let _ = seen::record(&self.live.home, contract.symbol, &bars);
        }
        Ok(bars)
    }

    /// A broker that lists no splits cannot stand in for one whose lookup has failed.
    pub(crate) fn latest_split(&self) -> Result<Option<Split>, CallError> {
        let look_up =
            |one: &Arc<dyn Adapter>| one.latest_split(self.instrument.symbol, Need::glance());
        let mut answers = self.adapters.iter().filter_map(look_up);
        let first = answers.next().unwrap_or(Ok(None));
        first.or_else(|failure| answers.find(Result::is_ok).unwrap_or(Err(failure)))
    }

    pub(crate) fn ask<T>(
        &self,
        call: impl Fn(&dyn Adapter) -> Result<T, CallError>,
    ) -> Result<T, CallError> {
        let none = Err(CallError::NotSent("no broker has these prices".into()));
        self.adapters.iter().fold(none, |answer, adapter| answer.or_else(|_| call(&**adapter)))
    }
}

impl Series {
    /// Where to fetch from, if a bar may have closed that is not here.
    fn lacks_from(&self, timeframe: Timeframe, calendar: Calendar, now: Time) -> Option<Time> {
        let step = timeframe.duration().min(Duration::minutes(30)).millis();
        let boundary = Time::from_millis(now.millis() - now.millis().rem_euclid(step));
        let last = self.bars.keys().next_back().copied();
        let has_latest = last.is_some_and(|last| calendar.bar_span(last, timeframe).1 >= boundary);
        let is_due = self.checked < boundary
            || (self.checked < boundary + BAR_DELAY && now - self.checked >= BAR_POLL);
        // The last is fetched again, as late trades may have changed it.
        let start = last.map_or(self.from, |last| calendar.bar_span(last, timeframe).0.min(last));
        (is_due && !has_latest).then_some(start)
    }
}

/// Brokers align longer bars in their own ways, so those are made here from ones that all agree on.
pub(crate) fn base_of(timeframe: Timeframe) -> Timeframe {
    let mut usual = [30, 15, 5, 1].into_iter().filter_map(Timeframe::minutes);
    match timeframe {
        Timeframe::Intraday(_) => usual.find(|base| base.divides(timeframe)).unwrap_or(timeframe),
        Timeframe::Day | Timeframe::Week => Timeframe::Day,
    }
}
