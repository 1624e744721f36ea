//! The bars files that tools take, and the evaluator over one.

use std::{
    fs,
    path::{Component, Path},
};

use checkrein_market::{Bars, Contract, Instrument, Symbol, Time, Timeframe};
use checkrein_signals::{Evaluator, Library, Scan, Strategy};
use checkrein_store::Home;

use crate::{Context, Failure, fail};

const LARGEST_FILE: usize = 50 << 20;
pub(crate) const MOST_BARS: usize = 20_000;

/// Enough for the trend rule's 240 hours, and for any indicator to settle.
pub(crate) fn full_history(timeframe: Timeframe) -> usize {
    let in_250_hours = (250 * 3_600_000 / timeframe.duration().millis()) as usize;
    if timeframe.is_intraday() { in_250_hours.clamp(2000, MOST_BARS) } else { 600 }
}

/// One symbol's closed bars, with all else that its strategies may read.
pub(crate) struct Chart {
    pub(crate) instrument: Instrument,
    pub(crate) bars: Bars,
    daily: Option<Bars>,
    others: Vec<(Bars, Instrument)>,
}

impl Chart {
    pub(crate) fn new(instrument: Instrument, bars: Bars) -> Self {
        Self { instrument, bars, daily: None, others: Vec::new() }
    }

    /// Reads the files that a call names. Without `symbol`, the file must say whose bars it holds.
    pub(crate) fn read(
        context: &mut Context,
        bars: &Path,
        daily: Option<&Path>,
        symbol: Option<Symbol>,
    ) -> Result<Self, Failure> {
        let (instrument, bars) = read(context, bars, symbol)?;
        let daily = daily
            .map(|daily| read(context, daily, Some(instrument.symbol)))
            .transpose()?
            .map(|(_, daily)| daily);
        if let Some(timeframe) =
            daily.as_ref().map(Bars::timeframe).filter(|&timeframe| timeframe != Timeframe::Day)
        {
            fail!("daily holds {timeframe} bars; fetch it with timeframe \"daily\"");
        }
        Ok(Self { daily, ..Self::new(instrument, bars) })
    }

    /// Adds the daily bars and other symbols that `strategies` read. A symbol with no bars leaves
    /// its values missing.
    pub(crate) fn with_others<'a>(
        mut self,
        context: &mut Context,
        strategies: impl IntoIterator<Item = &'a Strategy>,
    ) -> Result<Self, Failure> {
        let timeframe = self.bars.timeframe();
        let applicable: Vec<_> =
            strategies.into_iter().filter(|strategy| strategy.timeframe == timeframe).collect();
        if timeframe.is_intraday() && applicable.iter().any(|strategy| strategy.reads_daily()) {
            let spanned = self.closed_at() - self.bars.time.first().copied().unwrap_or_default();
            let count = full_history(Timeframe::Day)
                + (spanned.millis() / Timeframe::Day.duration().millis()) as usize;
            self.daily = context
                .tapes()?
                .history(&self.instrument, Timeframe::Day, count, self.closed_at())
                .ok();
        }
        let symbols: std::collections::BTreeSet<_> =
            applicable.into_iter().flat_map(Strategy::other_symbols).copied().collect();
        for symbol in symbols {
            let instrument = context.instrument(symbol)?;
            let count = self.bars.len().max(full_history(timeframe));
            let bars = context.tapes()?.history(&instrument, timeframe, count, self.closed_at());
            self.others.extend(bars.ok().map(|bars| (bars, instrument)));
        }
        Ok(self)
    }

    pub(crate) fn evaluator(&self) -> Evaluator<'_> {
        let evaluator = self
            .daily
            .iter()
            .fold(Evaluator::new(&self.bars, &self.instrument), Evaluator::with_daily);
        self.others
            .iter()
            .fold(evaluator, |evaluator, (bars, instrument)| evaluator.with_other(bars, instrument))
    }

    /// When the last bar closed.
    pub(crate) fn closed_at(&self) -> Time {
        let last = self.bars.time.last().copied().unwrap_or_default();
        self.instrument.calendar.bar_span(last, self.bars.timeframe()).1
    }

    pub(crate) fn scan<'a>(
        &self,
        strategies: impl IntoIterator<Item = &'a Strategy>,
    ) -> Result<Scan, Failure> {
        self.evaluator().scan(strategies).ok_or_else(|| Failure::new("there are no bars to scan"))
    }

    /// Saves a scan of the last bar for the gate, and returns a line that says so. `whole` is
    /// that scan, if the caller has already made it for every strategy.
    ///
    /// A short window would hide the higher timeframes' trend, so the record always rests on the
    /// full history up to that bar, whatever the agent chose to fetch.
    pub(crate) fn record(
        self,
        context: &mut Context,
        library: &Library,
        whole: Option<&Scan>,
    ) -> Result<String, Failure> {
        crate::post::refuse_recording(&context.home()?)?;
        let (timeframe, closed_at) = (self.bars.timeframe(), self.closed_at());
        let is_short = self.bars.len() < full_history(timeframe);
        let longer = is_short.then(|| {
            Ok::<_, Failure>(context.tapes()?.history(
                &self.instrument,
                timeframe,
                full_history(timeframe),
                closed_at,
            )?)
        });
        let longer = longer.transpose()?.filter(|longer| longer.len() > self.bars.len());
        let scan = match (longer, whole) {
            (None, Some(scan)) => scan.clone(),
            (longer, _) => {
                let chart = Self {
                    bars: longer.unwrap_or(self.bars),
                    others: Vec::new(),
                    daily: None,
                    ..self
                };
                chart.with_others(context, library.valid())?.scan(library.valid())?
            }
        };
        context.strategies().record(library, &scan)?;
        let candidates: Vec<_> = scan
            .candidates()
            .map(|(verdict, signal)| format!("{} {}", verdict.strategy, signal.side.direction()))
            .collect();
        Ok(format!(
            "Recorded for the gate, on the full history: {}.",
            crate::show::listed(candidates, "no candidate")
        ))
    }
}

fn read(
    context: &mut Context,
    path: &Path,
    symbol: Option<Symbol>,
) -> Result<(Instrument, Bars), Failure> {
    let home = context.home()?;
    check_path(&home, path)?;
    let bytes = home.disk().read(path, LARGEST_FILE)?.unwrap_or_default();
    let import =
        checkrein_formats::read_tool_bars(&bytes).map_err(Failure::about(path.display()))?;
    let declared = import
        .contract_id
        .and_then(|id| id.parse::<Contract>().ok())
        .map(|contract| contract.symbol);
    let by_name = || path.file_stem()?.to_str()?.split_once('-')?.0.parse().ok();
    // With no word of the symbol, equity futures' hours serve for the sessions.
    let instrument = context
        .instrument(symbol.or(declared).or_else(by_name).map_or_else(|| "ES".parse(), Ok)?)?;

    if let Some(declared) = declared
        && context.instrument(declared)?.family() != instrument.family()
    {
        fail!("{} holds bars of {declared}, not of {}", path.display(), instrument.symbol);
    }
    let now = context.now()?;
    match import.bars.closed_by(now, instrument.calendar) {
        0 => fail!("no bar in {} has closed by now, {now}", path.display()),
        closed if closed < import.bars.len() => Ok((instrument, import.bars.slice(0..closed))),
        _ => Ok((instrument, import.bars)),
    }
}

/// Decides from the path alone where it can, so that a refusal never tells what lies elsewhere.
fn check_path(home: &Home, path: &Path) -> Result<(), Failure> {
    let shown = path.display();
    if !path.is_absolute() {
        fail!("{shown} is not an absolute path; use the path that bars_fetch returns");
    }
    let folders = [home.bars(), home.bars_scratch()];
    let is_plain =
        |inner: &&Path| inner.components().all(|part| matches!(part, Component::Normal(_)));
    // The home may have been named through a link, as /tmp is one on macOS.
    let real_home = home.path().canonicalize()?;
    let spellings = folders.iter().flat_map(|folder| {
        [folder.clone(), real_home.join(folder.file_name().unwrap_or_default())]
    });
    let Some(depth) = spellings
        .filter_map(|folder| path.strip_prefix(folder).ok().filter(is_plain))
        .map(|inner| inner.components().count())
        .next()
    else {
        let [bars, scratch] = folders.each_ref().map(|folder| folder.display());
        fail!("{shown} is not under {bars} or {scratch}; use the path that bars_fetch returns");
    };
    if !path.extension().is_some_and(|extension| extension == "json" || extension == "csv") {
        fail!("{shown} is not a .json or .csv file");
    }
    if path.ancestors().take(depth + 1).any(Path::is_symlink) {
        fail!("{shown} is a symlink, or is behind one; use the path that bars_fetch returns");
    }
    if !fs::metadata(path).is_ok_and(|file| file.is_file()) {
        fail!("there is no file {shown}; call bars_fetch first");
    }
    Ok(())
}
