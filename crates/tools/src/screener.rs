//! Screens a universe from its bars files, on every core.
//!
//! 1. One symbol's bad file stops no other. It is named in the screen.
//! 2. No bar is read that had not closed on the day that is screened.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use checkrein_formats::{BarsFile, Folder, Options, read_universe};
use checkrein_market::{
    Bars, Calendar, Date, Duration, Instrument, Kind, MarketRule, Member, Symbol, Time, Timeframe,
    Universe,
};
use checkrein_signals::{
    Episodes, Evaluator, MarketRead, Pick, Problem, Screen, Sighting, SignalKind, Status, Strategy,
};
use rayon::prelude::*;

use crate::{Context, Failure, fail, show};

/// Intraday bars that end sooner than this before the close do not make a whole day.
const LAST_STRETCH: Duration = Duration::minutes(30);

type Trouble = (Problem, String);

#[derive(Debug)]
pub struct Screener {
    pub universe: Universe,
    /// How the regime is told where a strategy does not say.
    pub market: MarketRule,
    folder: PathBuf,
    files: BTreeMap<Symbol, Vec<BarsFile>>,
    unnamed: Vec<PathBuf>,
    options: Options,
    now: Time,
    /// Whether the bars must reach the last close, or the latest of them sets the day.
    is_current: bool,
}

/// What one symbol adds to a screen.
struct Finding<'u> {
    sighting: Sighting<'u>,
    /// Its signals, as far back as the screen needs them.
    signals: Vec<(Date, Pick)>,
    day_before: Option<Date>,
}

impl Screener {
    /// The home's own bars and universe, as of its clock.
    pub fn of_home(context: &mut Context) -> Result<Self, Failure> {
        let (file, _) = context.harness()?.mandate()?;
        let options = Options { catalog: file.catalog.clone(), ..Options::default() };
        let mut accounts = file.accounts.values();
        let market = accounts.find_map(|mandate| mandate.discipline.market.clone());
        let screener = Self::of_folder(&context.tapes()?.folder(), options, context.now()?)?;
        let (universe, market) = (Self::home_universe(context)?, market.unwrap_or_default());
        Ok(Self { universe, market, is_current: true, ..screener })
    }

    /// The home's `universe.csv`, or without one all that its mandate allows.
    pub fn home_universe(context: &mut Context) -> Result<Universe, Failure> {
        let path = context.home()?.path().join("universe.csv");
        if path.exists() {
            return read_universe(&path).map_err(Failure::about(path.display()));
        }
        let (file, _) = context.harness()?.mandate()?;
        let accounts = file.accounts.values();
        Ok(accounts
            .flat_map(|one| one.instruments.iter().chain(&one.options_on))
            .copied()
            .collect())
    }

    /// A folder of files named like `AAPL.csv`. Its universe is its `universe.csv`, or else them all.
    pub fn of_folder(folder: &Path, options: Options, now: Time) -> Result<Self, Failure> {
        let listed = Folder::list(folder).map_err(Failure::about(folder.display()))?;
        let mut files: BTreeMap<_, Vec<_>> = BTreeMap::new();
        listed.files.into_iter().for_each(|file| files.entry(file.symbol).or_default().push(file));
        let universe = match listed.universe {
            Some(path) => read_universe(&path).map_err(Failure::about(path.display()))?,
            None => files.keys().copied().collect(),
        };
        let (folder, unnamed, market) = (folder.to_owned(), listed.unnamed, MarketRule::default());
        Ok(Self { universe, market, folder, files, unnamed, options, now, is_current: false })
    }

    /// As it stood at the end of `day`.
    pub fn on(self, day: Date) -> Result<Self, Failure> {
        let calendar = Calendar::UsStocks;
        if calendar.session(day).unwrap_or(calendar.whole_day(day)).close > self.now {
            fail!("{day} has not closed; the time is {}", self.now);
        }
        Ok(Self { now: self.now.min(calendar.whole_day(day).close), is_current: true, ..self })
    }

    pub fn instrument(&self, symbol: Symbol) -> Instrument {
        self.options.catalog.get(symbol)
    }

    /// The daily bars of `symbol` that have closed, of which there is at least one.
    pub fn bars(&self, symbol: Symbol) -> Result<Bars, Trouble> {
        let (path, calendar) = (self.file(symbol)?, self.instrument(symbol).calendar);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let unreadable =
            |why: String| (Problem::Unreadable, show::inert(&format!("{name}: {why}")));
        let options = Options { symbol: Some(symbol.to_string()), ..self.options.clone() };
        let read = checkrein_formats::read(path, &options);
        let mut bars = read.map_err(|why| unreadable(why.to_string()))?.bars;
        let mut until = self.now;
        if let Some(last) = bars.last().filter(|_| bars.timeframe() != Timeframe::Day) {
            until = until.min(calendar.bar_span(last.time, bars.timeframe()).1 + LAST_STRETCH);
            let daily = bars.resample(Timeframe::Day, calendar);
            bars = daily.map_err(|why| unreadable(why.to_string()))?;
        }
        match bars.closed_by(until, calendar) {
            0 => Err((Problem::NoData, "none of its bars had closed".into())),
            closed if closed < bars.len() => Ok(bars.slice(0..closed)),
            _ => Ok(bars),
        }
    }

    /// Of several files, the one with the longest bars. A name that tells none is taken for daily.
    fn file(&self, symbol: Symbol) -> Result<&Path, Trouble> {
        let length = |file: &BarsFile| {
            Some(file.timeframe.unwrap_or(Timeframe::Day)).filter(|&one| one <= Timeframe::Day)
        };
        let files = self.files.get(&symbol).map_or(&[][..], Vec::as_slice);
        let longest = files.iter().map(length).max();
        let mut best = files.iter().filter(|file| Some(length(file)) == longest);
        match (best.next(), best.next()) {
            (Some(file), None) => Ok(&file.path),
            (Some(_), Some(_)) => Err((Problem::Unreadable, "it has two files; remove one".into())),
            (None, _) => Err((Problem::NoData, "it has no bars file".into())),
        }
    }

    /// The regime on each of the last `count` days, oldest first, or why the latest is unknown.
    pub fn regimes(&self, rule: &MarketRule, count: usize) -> Result<Vec<MarketRead>, String> {
        let symbol = rule.symbol;
        let bars = self.bars(symbol).map_err(|(_, why)| format!("{symbol}: {why}"))?;
        let days = bars.time.iter().skip(bars.len().saturating_sub(count)).map(|t| t.utc_date());
        let due = self.due(Calendar::UsStocks);
        if let Some((last, due)) =
            days.clone().next_back().zip(due).filter(|(last, due)| last < due)
        {
            return Err(format!("the last bar of {symbol} is of {last}, and {due} has closed"));
        }
        let read = |day| Some(MarketRead::new(rule, rule.measure(&bars, day)?));
        match days.clone().next_back().and_then(read) {
            Some(_) => Ok(days.filter_map(read).collect()),
            None => Err(format!("it takes {} closes of {symbol} in a row", rule.days + 1)),
        }
    }

    /// The day that the bars must reach.
    fn due(&self, calendar: Calendar) -> Option<Date> {
        calendar.last_closed(self.now).filter(|_| self.is_current).map(|session| session.day)
    }

    /// Its diff is against the trading day before, worked out from the same bars.
    pub fn screen(&self, strategy: &Strategy) -> Result<Screen, Failure> {
        let calendar = self.calendar(strategy)?;
        let other = |&symbol: &Symbol| Some((self.bars(symbol).ok()?, self.instrument(symbol)));
        let others: Vec<_> = strategy.other_symbols().iter().filter_map(other).collect();
        let members = self.universe.members.par_iter();
        let findings: Vec<_> =
            members.map(|(&symbol, member)| self.find(strategy, symbol, member, &others)).collect();
        let looks = findings.iter().filter_map(|one| Some((one, one.sighting.look.as_ref().ok()?)));
        let latest = looks.clone().map(|(_, look)| look.day).max();
        let closed = || calendar.last_closed(self.now).map(|session| session.day);
        let day = self.due(calendar).or(latest).or_else(closed).unwrap_or_default();
        let before = looks.flat_map(|(one, look)| [one.day_before, Some(look.day)]).flatten();
        let since = before.filter(|&before| before < day).max();
        let signals = findings.iter().flat_map(|finding| &finding.signals);
        let rule = strategy.episode.unwrap_or_default();
        let episodes = Episodes::cluster(signals.clone().map(|&(day, _)| day), rule.gap_days);
        let was_open = strategy.episode.is_none()
            || since.and_then(|since| episodes.number(since)) <= Some(rule.first_days);
        let earlier = signals.filter(|&&(day, _)| Some(day) == since && was_open);
        let earlier: Vec<_> = earlier.map(|&(_, pick)| pick).collect();
        let sightings = findings.into_iter().map(|finding| finding.sighting);
        let mut screen = Screen::new(strategy, day, sightings, episodes);
        screen.compare(since, &earlier);
        let rule = strategy.market.as_ref().unwrap_or(&self.market);
        let moved = self.bars(rule.symbol).ok().and_then(|bars| rule.measure(&bars, day));
        screen.market = moved.map(|moved| MarketRead::new(rule, moved));
        screen.notes = self.notes(strategy, &screen, &others, closed());
        Ok(screen)
    }

    /// That of the symbols which `strategy` trades, if it can be screened at all.
    fn calendar(&self, strategy: &Strategy) -> Result<Calendar, Failure> {
        let (name, timeframe) = (strategy.name, strategy.timeframe);
        let mut instruments = self.universe.symbols().map(|symbol| self.instrument(symbol));
        match instruments.find(|instrument| strategy.covers(instrument)) {
            _ if strategy.signal == SignalKind::Manual => {
                fail!("{name} is manual, so it has no rules to screen by")
            }
            _ if strategy.status == Status::Disabled => {
                fail!("{name} is disabled; set its status to paper")
            }
            _ if timeframe != Timeframe::Day => {
                fail!("{name} is for {timeframe} bars, and a screen needs `timeframe: 1d`")
            }
            _ if self.universe.members.is_empty() => {
                fail!("{} has no bars files, such as AAPL.csv", self.folder.display())
            }
            None => fail!(
                "{name} trades none of these symbols; screen others with --data or --universe, or add `stocks` to its instruments"
            ),
            Some(instrument) => Ok(instrument.calendar),
        }
    }

    fn find<'u>(
        &self,
        strategy: &Strategy,
        symbol: Symbol,
        member: &'u Member,
        others: &[(Bars, Instrument)],
    ) -> Finding<'u> {
        let (instrument, mut signals, mut day_before) = (self.instrument(symbol), Vec::new(), None);
        let mut look = || {
            if !strategy.covers(&instrument) {
                return Err((Problem::NotCovered, not_covered(&instrument)));
            }
            let bars = self.bars(symbol)?;
            let alone = Evaluator::new(&bars, &instrument);
            let chart = others.iter().fold(alone, |chart, (bars, of)| chart.with_other(bars, of));
            let last = bars.len().saturating_sub(1);
            let first = if strategy.episode.is_some() { 0 } else { last.saturating_sub(1) };
            let found = chart.member_signals(strategy, member, first..last + 1).into_iter();
            signals.extend(found.map(|(day, one)| (day, Pick { symbol, side: one.side.into() })));
            day_before = last.checked_sub(1).and_then(|row| chart.day(row));
            chart.look(strategy, member, last).ok_or((Problem::NoData, "it has no bars".into()))
        };
        let sighting = Sighting { symbol, member, look: look() };
        Finding { sighting, signals, day_before }
    }

    fn notes(
        &self,
        strategy: &Strategy,
        screen: &Screen,
        others: &[(Bars, Instrument)],
        last_closed: Option<Date>,
    ) -> Vec<String> {
        let (day, mut notes) = (screen.day, Vec::new());
        if let Some(closed) = last_closed.filter(|&closed| day < closed) {
            notes.push(format!("the bars end on {day}, and {closed} has closed since."));
        }
        let has_day = |symbol: Symbol| {
            let mut bars = others.iter().filter(|(_, other)| other.symbol == symbol);
            bars.any(|(bars, _)| bars.time.binary_search(&Time::from_date(day)).is_ok())
        };
        let lacking = strategy.other_symbols().iter().filter(|&&symbol| !has_day(symbol));
        notes.extend(lacking.map(|one| format!("it reads {one}, which has no bar for {day}.")));
        if strategy.market.is_some() && screen.market.is_none() {
            notes.push("the market's regime is unknown, so nothing is a candidate.".into());
        }
        let without = |lacks: &dyn Fn(&Member) -> bool| {
            let is_lacking = |symbol: &Symbol| self.universe.members.get(symbol).is_some_and(lacks);
            screen.candidates.iter().map(|one| one.symbol).filter(is_lacking).collect::<Vec<_>>()
        };
        let rule = &strategy.screen;
        let unchecked = [
            ("sector", without(&|one| !rule.exclude_sectors.is_empty() && one.sector.is_none())),
            (
                "next earnings date",
                without(&|one| rule.earnings_days.is_some() && one.next_earnings(day).is_none()),
            ),
        ];
        for (what, symbols) in unchecked.iter().filter(|(_, symbols)| !symbols.is_empty()) {
            notes.push(format!("the universe gives no {what} for {}.", Screen::some_of(symbols)));
        }
        if !self.unnamed.is_empty() {
            let name = |path: &PathBuf| Some(show::inert(&path.file_name()?.to_string_lossy()));
            let names: Vec<_> = self.unnamed.iter().filter_map(name).collect();
            notes
                .push(format!("not named for a symbol, so not read: {}.", Screen::some_of(&names)));
        }
        notes
    }
}

fn not_covered(instrument: &Instrument) -> String {
    // CL and ES are shares too.
    match instrument.kind {
        Kind::Future => format!(
            "it is taken for a future; for the stock, put kind = \"stock\" under [instruments.{}] \
             in the mandate",
            instrument.symbol
        ),
        _ => "the strategy does not list it".into(),
    }
}
