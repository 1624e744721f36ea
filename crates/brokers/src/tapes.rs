//! A home's feed: the brokers that it is connected to, and otherwise a folder of bars files named
//! like `MNQ-1m.csv`, one for each symbol.
//!
//! A future's file is its continuous front month, so no other month has a price.

use std::{
    collections::BTreeMap,
    fs,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use checkrein_formats::{Fields, Tape, write_csv};
use checkrein_kernel::Quote;
use checkrein_market::{
    Bars, Calendar, Catalog, ChainQuery, Contract, Duration, Instrument, OptionQuote, Symbol, Time,
    Timeframe,
};
use checkrein_sim::{Candle, Print};
use checkrein_store::{Durability, FileError, Home, Realm};

use crate::{
    Clock, Feed, FeedError, Split, SystemClock,
    remote::{self, Live, Need},
};

type Listing = BTreeMap<Symbol, Timeframe>;

#[derive(Debug)]
pub struct Tapes {
    home: Home,
    live: Option<Live>,
    /// Whether the quotes and bars that other processes had from brokers count too.
    is_onlooker: bool,
    /// A simulated home's files never change, so they stay open. A real home's are opened afresh.
    open: Mutex<BTreeMap<Symbol, Arc<Source>>>,
    /// For the same reason, its folder is listed once.
    listed: Mutex<Option<Arc<Listing>>>,
}

#[derive(Debug)]
struct Source {
    path: PathBuf,
    timeframe: Timeframe,
    tape: Tape,
    /// The whole file, for work that is about to walk through it.
    loaded: Option<Arc<Bars>>,
}

impl Source {
    fn read(
        &self,
        read: impl FnOnce(&Tape) -> Result<Bars, checkrein_formats::Error>,
    ) -> Result<Bars, FeedError> {
        read(&self.tape).map_err(|cause| FeedError::Unreadable { path: self.path.clone(), cause })
    }

    fn between(&self, from: Time, to: Time) -> Result<Bars, FeedError> {
        match &self.loaded {
            Some(bars) => Ok(bars.slice(rows_before(bars, from)..rows_before(bars, to))),
            None => self.read(|tape| tape.between(from, to)),
        }
    }

    fn before(&self, time: Time, count: usize) -> Result<Bars, FeedError> {
        match &self.loaded {
            Some(bars) => {
                Ok(bars
                    .slice(rows_before(bars, time).saturating_sub(count)..rows_before(bars, time)))
            }
            None => self.read(|tape| tape.before(time, count)),
        }
    }

    /// The last few bars, with any that is under way at `now`.
    fn latest(&self, now: Time) -> Result<Bars, FeedError> {
        // A daily bar of a future opens the evening before its date.
        let ahead = if self.timeframe.is_intraday() {
            Duration::from_millis(1)
        } else {
            Duration::hours(24)
        };
        self.before(now + ahead, 3)
    }
}

fn rows_before(bars: &Bars, time: Time) -> usize {
    bars.time.partition_point(|&stamp| stamp < time)
}

impl Tapes {
    pub fn new(home: Home) -> Self {
        Self::with_clock(home, Arc::new(SystemClock))
    }

    /// `clock` is the time by which a real home's brokers are asked.
    pub fn with_clock(home: Home, clock: Arc<dyn Clock>) -> Self {
        let live = (home.realm() == Realm::Real).then(|| Live::new(home.clone(), clock));
        Self { live, ..Self::stored(home) }
    }

    /// The files alone. It never calls a broker.
    pub fn stored(home: Home) -> Self {
        let (open, listed) = Default::default();
        Self { home, live: None, is_onlooker: false, open, listed }
    }

    /// The files, and what brokers have told other processes. It never calls a broker, and is for
    /// showing only: its prices may be old, and its bars have gaps.
    pub fn onlooker(home: Home) -> Self {
        Self { is_onlooker: true, ..Self::stored(home) }
    }

    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        let seen = self.is_onlooker.then(|| remote::seen_folder(&self.home));
        std::iter::once(self.folder()).chain(seen)
    }

    pub fn folder(&self) -> PathBuf {
        match self.home.realm() {
            Realm::Real => self.home.bars(),
            Realm::Simulated => self.home.simulation(),
        }
    }

    pub(crate) fn path(&self, symbol: Symbol, timeframe: Timeframe) -> PathBuf {
        self.folder().join(format!("{symbol}-{timeframe}.csv"))
    }

    pub fn store(&self, symbol: Symbol, bars: &Bars) -> Result<(), FileError> {
        self.listed.lock().unwrap_or_else(PoisonError::into_inner).take();
        let path = self.path(symbol, bars.timeframe());
        let mut text = Vec::new();
        let written = write_csv(&mut text, bars, Fields::Keep);
        written
            .and_then(|()| self.home.disk().replace(&path, &text, Durability::Synced))
            .map_err(FileError::at(&path))
    }

    /// Each symbol that has a file, with its finest timeframe.
    pub fn symbols(&self) -> BTreeMap<Symbol, Timeframe> {
        Arc::unwrap_or_clone(self.listing())
    }

    fn listing(&self) -> Arc<Listing> {
        if self.home.realm() == Realm::Real {
            return self.list().into();
        }
        let mut listed = self.listed.lock().unwrap_or_else(PoisonError::into_inner);
        listed.get_or_insert_with(|| self.list().into()).clone()
    }

    fn list(&self) -> Listing {
        let names = self
            .folders()
            .flat_map(fs::read_dir)
            .flatten()
            .flatten()
            .map(|entry| entry.file_name());
        let mut symbols = BTreeMap::new();
        for name in names {
            let parts = name.to_str().and_then(|name| name.strip_suffix(".csv")?.split_once('-'));
            if let Some((Ok(symbol), Ok(timeframe))) =
                parts.map(|(symbol, timeframe)| (symbol.parse(), timeframe.parse()))
            {
                let finest: &mut Timeframe = symbols.entry(symbol).or_insert(timeframe);
                *finest = timeframe.min(*finest);
            }
        }
        symbols
    }

    /// Every bar of `symbol`, those after the clock included. Later lookups are served from memory.
    pub fn load(&self, symbol: Symbol) -> Result<Arc<Bars>, FeedError> {
        if let Some(bars) = &self.source(symbol)?.loaded {
            return Ok(bars.clone());
        }
        let source = self.open_file(symbol)?;
        let bars = Arc::new(source.between(Time::MIN, Time::MAX)?);
        self.keep(symbol, Source { loaded: Some(bars.clone()), ..source });
        Ok(bars)
    }

    /// The last `before` bars of `symbol` that are stamped before `time`, and the next `after`.
    /// As with [`load`](Self::load), they may lie after the clock.
    pub fn around(
        &self,
        symbol: Symbol,
        time: Time,
        (before, after): (usize, usize),
    ) -> Result<Bars, FeedError> {
        let source = self.source(symbol)?;
        let Some(bars) = &source.loaded else {
            return source.read(|tape| tape.around(time, before, after));
        };
        let row = rows_before(bars, time);
        Ok(bars.slice(row.saturating_sub(before)..row.saturating_add(after)))
    }

    /// Like [`load`](Self::load), but from the file that suits `timeframe` if there are several.
    pub fn load_for(&self, symbol: Symbol, timeframe: Timeframe) -> Result<Arc<Bars>, FeedError> {
        match self.synced_for(symbol, timeframe) {
            Some(stored) => {
                self.open_in(symbol, stored)?.between(Time::MIN, Time::MAX).map(Arc::new)
            }
            None => self.load(symbol),
        }
    }

    /// A real home may have synced several timeframes, of which the finest reaches back least far.
    fn synced_for(&self, symbol: Symbol, wanted: Timeframe) -> Option<Timeframe> {
        let is_real = self.home.realm() == Realm::Real;
        let mut fitting = [wanted, remote::base_of(wanted)].into_iter();
        fitting.find(|&timeframe| is_real && self.path(symbol, timeframe).exists())
    }

    /// The last `count` bars of `timeframe` that have closed by `now`, or as many as there are.
    pub fn history(
        &self,
        instrument: &Instrument,
        timeframe: Timeframe,
        count: usize,
        now: Time,
    ) -> Result<Bars, FeedError> {
        let stored = self.stored_history(instrument, timeframe, count, now);
        let Some(broker) = self.broker(instrument) else { return stored };
        if stored.as_ref().is_ok_and(|bars| is_current(bars, instrument.calendar, now)) {
            return stored;
        }
        let from = reach_back(instrument.calendar, timeframe, count, now);
        let fetched = broker.bars(timeframe, from, now, Need::patient())?;
        let bars = closed(&fetched, instrument, timeframe, now)?;
        Ok(bars.slice(bars.len().saturating_sub(count)..bars.len()))
    }

    pub(crate) fn broker<'a>(&'a self, instrument: &'a Instrument) -> Option<remote::Source<'a>> {
        self.live.as_ref()?.source(instrument)
    }

    fn stored_history(
        &self,
        instrument: &Instrument,
        timeframe: Timeframe,
        count: usize,
        now: Time,
    ) -> Result<Bars, FeedError> {
        let source = match self.synced_for(instrument.symbol, timeframe) {
            Some(stored) => Arc::new(self.open_in(instrument.symbol, stored)?),
            None => self.source(instrument.symbol)?,
        };
        let ratio = timeframe.duration().millis() / source.timeframe.duration().millis();
        // One more at each end: the last may be forming, and the first cut short by the window.
        let wanted = count.saturating_add(2).saturating_mul(ratio.max(1) as usize);
        let bars = closed(&source.before(now, wanted)?, instrument, timeframe, now)?;
        Ok(bars.slice(bars.len().saturating_sub(count)..bars.len()))
    }

    fn source(&self, symbol: Symbol) -> Result<Arc<Source>, FeedError> {
        let kept = self.open.lock().unwrap_or_else(PoisonError::into_inner).get(&symbol).cloned();
        kept.map_or_else(|| Ok(self.keep(symbol, self.open_file(symbol)?)), Ok)
    }

    fn keep(&self, symbol: Symbol, source: Source) -> Arc<Source> {
        let source = Arc::new(source);
        if self.home.realm() == Realm::Simulated {
            self.open.lock().unwrap_or_else(PoisonError::into_inner).insert(symbol, source.clone());
        }
        source
    }

    fn open_file(&self, symbol: Symbol) -> Result<Source, FeedError> {
        let symbols = self.listing();
        let known = || symbols.keys().take(20).map(Symbol::as_str).collect::<Vec<_>>().join(", ");
        let &timeframe =
            symbols.get(&symbol).ok_or_else(|| FeedError::NoBars { symbol, known: known() })?;
        self.open_in(symbol, timeframe)
    }

    fn open_in(&self, symbol: Symbol, timeframe: Timeframe) -> Result<Source, FeedError> {
        let paths = self.folders().map(|folder| folder.join(format!("{symbol}-{timeframe}.csv")));
        let written = |path: &PathBuf| path.metadata().and_then(|file| file.modified()).ok();
        let path = paths.max_by(|a, b| written(a).cmp(&written(b))).unwrap_or_default();
        match Tape::open(&path, timeframe) {
            Ok(tape) => Ok(Source { path, timeframe, tape, loaded: None }),
            Err(cause) => Err(FeedError::Unreadable { path, cause }),
        }
    }
}

/// `bars` in `timeframe`, as far as they are whole.
pub(crate) fn closed(
    bars: &Bars,
    instrument: &Instrument,
    timeframe: Timeframe,
    now: Time,
) -> Result<Bars, FeedError> {
    let whole = |bars: &Bars| bars.slice(0..bars.closed_by(now, instrument.calendar));
    Ok(whole(&whole(bars).resample(timeframe, instrument.calendar)?))
}

/// Whether no bar can have closed since the last of `bars`.
pub(crate) fn is_current(bars: &Bars, calendar: Calendar, now: Time) -> bool {
    let timeframe = bars.timeframe();
    let closed = bars.last().map(|last| calendar.bar_span(last.time, timeframe).1);
    closed.and_then(|closed| Some((closed, calendar.session_from(closed)?))).is_some_and(
        |(closed, next)| now < (closed.max(next.open) + timeframe.duration()).min(next.close),
    )
}

/// The start of a trading day from which the sessions up to `now` hold more than `count` bars.
pub(crate) fn reach_back(
    calendar: Calendar,
    timeframe: Timeframe,
    count: usize,
    now: Time,
) -> Time {
    let (mut day, mut found) = (calendar.trading_day(now), 0);
    let wanted =
        count.saturating_add(1).saturating_mul(if timeframe == Timeframe::Week { 7 } else { 1 });
    while let Ok(earlier) = day.yesterday() {
        let length = calendar.session(day).map(|session| session.close.min(now) - session.open);
        found += length.map_or(0, |length| match timeframe {
            Timeframe::Intraday(_) => {
                (length.millis().max(0) / timeframe.duration().millis()).max(1) as usize
            }
            Timeframe::Day | Timeframe::Week => 1,
        });
        if found > wanted {
            break;
        }
        day = earlier;
    }
    calendar.whole_day(day).open.min(Time::from_date(day))
}

impl Feed for Tapes {
    fn chain(&self, query: &ChainQuery, need: Need) -> Result<Vec<OptionQuote>, FeedError> {
        let (underlying, stock) = (query.underlying, Catalog::default().get(query.underlying));
        let broker = self.broker(&stock).ok_or(FeedError::NoChain(underlying))?;
        let chain = broker.ask(|adapter| adapter.chain(query, need));
        chain.map_err(|cause| FeedError::Chain { underlying, cause })
    }

    fn latest_split(&self, instrument: &Instrument) -> Result<Option<Split>, FeedError> {
        let (Some(broker), symbol) = (self.broker(instrument), instrument.symbol) else {
            return Ok(None);
        };
        broker.latest_split().map_err(|cause| FeedError::Splits { symbol, cause })
    }

    fn fills_on(&self, symbol: Symbol) -> Option<Timeframe> {
        // A real account's orders fill at once, and a minute more or less moves none of its deadlines.
        let is_live = self.live.is_some() && self.broker(&Catalog::default().get(symbol)).is_some();
        if is_live {
            return Some(Timeframe::MINUTE);
        }
        self.source(symbol).ok().map(|source| source.timeframe)
    }

    /// From a file in a real home it is the last close, as old as its bar.
    fn quote(&self, instrument: &Instrument, contract: Contract, now: Time) -> Option<Quote> {
        if let Some(broker) = self.broker(instrument) {
            return broker.quote(contract);
        }
        if let Some(Some(shared)) =
            self.is_onlooker.then(|| remote::shared_quote(&self.home, contract))
        {
            return Some(shared);
        }
        let source =
            self.source(instrument.symbol).ok().filter(|_| instrument.front(now) == contract)?;
        let (intraday, bars) = (source.timeframe.is_intraday(), source.latest(now).ok()?);
        let span =
            |row: usize| Some(instrument.calendar.bar_span(*bars.time.get(row)?, source.timeframe));
        let closed = bars.closed_by(now, instrument.calendar);
        let close = |row: usize| Some(Print { price: *bars.close.get(row)?, at: span(row)?.1 });
        let open = |row: usize| Some(Print { price: *bars.open.get(row)?, at: span(row)?.0 });
        let next = open(closed).filter(|_| self.home.realm() == Realm::Simulated);
        let session = || instrument.calendar.session_from(now);
        checkrein_sim::quote(closed.checked_sub(1).and_then(close), next, intraday, session, now)
    }

    fn open_under_way(&self, instrument: &Instrument, now: Time) -> Option<Candle> {
        let symbol = (self.home.realm() == Realm::Simulated).then_some(instrument.symbol)?;
        let (bars, calendar) = (self.source(symbol).ok()?.latest(now).ok()?, instrument.calendar);
        let row = bars.closed_by(now, calendar);
        let span = calendar.bar_span(*bars.time.get(row)?, bars.timeframe());
        Candle::under_way(*bars.open.get(row)?, span, calendar, now)
    }

    fn bars(
        &self,
        instrument: &Instrument,
        timeframe: Option<Timeframe>,
        from: Time,
        now: Time,
    ) -> Result<Bars, FeedError> {
        let (timeframe, bars) = match self.broker(instrument) {
            Some(broker) => {
                let timeframe = timeframe.unwrap_or(Timeframe::MINUTE);
                (
                    timeframe,
                    broker.bars(timeframe, from - timeframe.duration(), now, Need::glance())?,
                )
            }
            None => {
                let source = self.source(instrument.symbol)?;
                let timeframe = timeframe.unwrap_or(source.timeframe);
                (timeframe, source.between(from - timeframe.duration(), now)?)
            }
        };
        let bars = closed(&bars, instrument, timeframe, now)?;
        Ok(bars.slice(bars.closed_by(from, instrument.calendar)..bars.len()))
    }
}
