//! Keeps a home's files of bars up to date with its brokers.
//!
//! 1. A file holds closed bars only, and is replaced whole or not at all.
//! 2. Each run reads the last few stored bars again. If they have all moved by one factor, the stock
//!    has split, and the older bars are adjusted to match.
//! 3. One symbol's failure is reported, and stops no other.

use std::{collections::BTreeMap, time::Duration as Wait};

use checkrein_formats::Tape;
use checkrein_market::{Bar, Bars, Columns, Instrument, Kind, Symbol, Time, Timeframe};
use serde::Serialize;

use crate::{
    Tapes,
    remote::{Histories, Need, base_of},
    tapes::{closed, is_current, reach_back},
};

/// How many stored bars are read again.
const OVERLAP: usize = 5;
/// A correction moves one bar a little, and even the smallest split moves them all by more.
const LEAST_SPLIT: f64 = 0.02;
/// Prices are rounded, so two bars' factors differ by about this much.
const ROUNDING: f64 = 0.005;
const BATCH: usize = 100;
const BATCH_TIME: Wait = Wait::from_secs(300);

#[derive(Debug, Clone, Copy)]
pub struct SyncOptions {
    pub timeframe: Timeframe,
    /// How far back to reach, if the file does not. A new file otherwise gets `usual_bars`.
    pub since: Option<Time>,
    pub usual_bars: usize,
    pub now: Time,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Synced {
    pub added: usize,
    pub last_bar: Time,
    /// What the older prices were multiplied by.
    pub adjusted_by: Option<f64>,
    /// Whether the broker lacks a bar that should have closed by now.
    pub is_behind: bool,
}

/// The outcome for each symbol.
pub type SyncReport = BTreeMap<Symbol, Result<Synced, String>>;

impl Tapes {
    pub fn sync(&self, instruments: &[Instrument], options: SyncOptions) -> SyncReport {
        let mut report = SyncReport::new();
        // Those that start at the same time can be asked for together.
        let mut wanted = BTreeMap::<_, Vec<_>>::new();
        for instrument in instruments {
            match self.start(instrument, options) {
                Ok(Start::From(from)) => {
                    wanted.entry((from, instrument.kind)).or_default().push(*instrument)
                }
                Ok(Start::Current(synced)) => drop(report.insert(instrument.symbol, Ok(synced))),
                Err(why) => drop(report.insert(instrument.symbol, Err(why))),
            }
        }
        for ((from, kind), instruments) in wanted {
            let is_small = kind != Kind::Future && !options.timeframe.is_intraday();
            for batch in instruments.chunks(if is_small { BATCH } else { 1 }) {
                self.sync_batch(batch.to_vec(), from, options, &mut report);
            }
        }
        report
    }

    fn sync_batch(
        &self,
        mut batch: Vec<Instrument>,
        from: Time,
        options: SyncOptions,
        report: &mut SyncReport,
    ) {
        let mut fetched = self.fetch(&batch, from, options);
        // A broker may turn the whole request down for one symbol, which it then names.
        while let Err(why) = &fetched
            && let Some(index) = named_in(why, &batch).filter(|_| batch.len() > 1)
        {
            report.insert(batch.remove(index).symbol, Err(why.clone()));
            fetched = self.fetch(&batch, from, options);
        }
        for instrument in &batch {
            let bars =
                fetched.as_mut().map(|all| all.remove(&instrument.symbol).unwrap_or_default());
            let synced = bars
                .map_err(|why| why.clone())
                .and_then(|bars| self.merge(instrument, bars, options));
            report.insert(instrument.symbol, synced);
        }
    }

    fn tape(&self, symbol: Symbol, timeframe: Timeframe) -> Result<Option<Tape>, String> {
        let path = self.path(symbol, timeframe);
        let opened = path.exists().then(|| Tape::open(&path, timeframe)).transpose();
        opened.map_err(|cause| format!("{}: {cause}", path.display()))
    }

    fn start(&self, instrument: &Instrument, options: SyncOptions) -> Result<Start, String> {
        let SyncOptions { timeframe, since, usual_bars, now } = options;
        let usual =
            || since.unwrap_or_else(|| reach_back(instrument.calendar, timeframe, usual_bars, now));
        let Some(tape) = self.tape(instrument.symbol, timeframe)? else {
            return Ok(Start::From(usual()));
        };
        let first = tape.from(Time::MIN, 1).map_err(text)?.get(0).map(|bar| bar.time);
        let tail = tape.before(Time::MAX, OVERLAP).map_err(text)?;
        // The day that was asked for may be a holiday.
        let opens = |since| instrument.calendar.session_from(since).map(|session| session.open);
        Ok(match (tail.get(0), tail.last()) {
            (Some(overlap), Some(last)) if since.is_none_or(|since| opens(since) >= first) => {
                match is_current(&tail, instrument.calendar, now) {
                    true => Start::Current(Synced {
                        added: 0,
                        last_bar: last.time,
                        adjusted_by: None,
                        is_behind: false,
                    }),
                    false => Start::From(
                        instrument.calendar.bar_span(overlap.time, timeframe).0.min(overlap.time),
                    ),
                }
            }
            _ => Start::From(usual()),
        })
    }

    fn fetch(
        &self,
        batch: &[Instrument],
        from: Time,
        options: SyncOptions,
    ) -> Result<Histories, String> {
        let broker = batch.first().and_then(|first| self.broker(first));
        let broker =
            broker.ok_or("no connection has its prices; add one with `checkrein account add`")?;
        let (base, need) = (base_of(options.timeframe), Need::within(BATCH_TIME));
        broker.ask(|adapter| adapter.histories(batch, base, from..options.now, need)).map_err(text)
    }

    fn merge(
        &self,
        instrument: &Instrument,
        mut fetched: Vec<Bar>,
        options: SyncOptions,
    ) -> Result<Synced, String> {
        let (SyncOptions { timeframe, now, .. }, symbol) = (options, instrument.symbol);
        fetched.sort_by_key(|bar| bar.time);
        fetched.dedup_by_key(|bar| bar.time);
        let fetched = Bars::new(base_of(timeframe), fetched.into_iter().collect()).map_err(text)?;
        let new = closed(&fetched, instrument, timeframe, now).map_err(text)?;
        let last = new.last().ok_or("the broker has no bars of it")?;
        let old = self.tape(symbol, timeframe)?.map(|tape| tape.between(Time::MIN, Time::MAX));
        let old = old.transpose().map_err(text)?.unwrap_or_else(|| new.slice(0..0));
        let last_stored =
            old.last().map(|bar| bar.time).filter(|_| instrument.kind == Kind::Future);
        // A future's file follows the front month, so the new month must not rewrite the old one's days.
        let new = new.slice(new.time.partition_point(|&time| Some(time) <= last_stored)..new.len());
        let kept =
            new.get(0).map_or(old.len(), |first| old.time.partition_point(|&it| it < first.time));
        let adjusted_by =
            if kept == 0 || last_stored.is_some() { None } else { factor(&old, &new)? };
        let adjust = |bar: Bar| adjusted_by.map_or(bar, |factor| scaled(bar, factor));
        let later = old.iter().skip(kept).filter(|bar| bar.time > last.time).map(adjust);
        let all = old.iter().take(kept).map(adjust).chain(new.iter()).chain(later);
        let mut all: Columns = all.collect();
        // The owner's own columns stay with their bars.
        for (name, column) in &old.fields {
            let at = |time: &Time| {
                old.time.binary_search(time).ok().and_then(|row| column.get(row).copied())
            };
            all.fields.insert(
                name.clone(),
                all.time.iter().map(|time| at(time).unwrap_or(f64::NAN)).collect(),
            );
        }
        let all = Bars::new(timeframe, all).map_err(text)?;
        self.store(symbol, &all).map_err(text)?;
        let (added, is_behind) =
            (all.len().saturating_sub(old.len()), !is_current(&all, instrument.calendar, now));
        Ok(Synced {
            added,
            last_bar: all.last().map_or(last.time, |bar| bar.time),
            adjusted_by,
            is_behind,
        })
    }
}

enum Start {
    From(Time),
    Current(Synced),
}

fn named_in(complaint: &str, batch: &[Instrument]) -> Option<usize> {
    let (_, named) = complaint.split_once("symbol: ")?;
    batch.iter().position(|one| named.split(' ').next() == Some(one.symbol.as_str()))
}

fn text(error: impl ToString) -> String {
    error.to_string()
}

/// What the stored prices must be multiplied by to agree with the broker's, if anything.
fn factor(old: &Bars, new: &Bars) -> Result<Option<f64>, String> {
    let ratio =
        |bar: Bar| Some(bar.close / old.get(old.time.binary_search(&bar.time).ok()?)?.close);
    let mut ratios: Vec<_> = new.iter().filter_map(ratio).collect();
    ratios.sort_by(f64::total_cmp);
    let mend = "delete its file to start afresh";
    let &middle = ratios
        .get(ratios.len() / 2)
        .ok_or_else(|| format!("the broker has none of its last stored bars; {mend}"))?;
    if (middle - 1.0).abs() < LEAST_SPLIT {
        return Ok(None);
    }
    let agreeing = ratios.iter().filter(|&ratio| (ratio / middle - 1.0).abs() < ROUNDING).count();
    match agreeing * 2 > ratios.len() {
        true => Ok(Some(simplest(middle))),
        false => {
            Err(format!("its stored bars differ from the broker's, and not as by a split; {mend}"))
        }
    }
}

/// The ratio of small whole numbers that `factor` was rounded from, if there is one.
fn simplest(factor: f64) -> f64 {
    let (ratio, is_inverse) = if factor < 1.0 { (1.0 / factor, true) } else { (factor, false) };
    let mut fractions = (1..=20).map(f64::from).map(|below| (ratio * below).round() / below);
    let exact = fractions.find(|it| (it / ratio - 1.0).abs() < ROUNDING / 5.0).unwrap_or(ratio);
    if is_inverse { 1.0 / exact } else { exact }
}

fn scaled(bar: Bar, factor: f64) -> Bar {
    let [open, high, low, close] =
        [bar.open, bar.high, bar.low, bar.close].map(|price| (price * factor * 1e6).round() / 1e6);
    Bar { open, high, low, close, volume: (bar.volume / factor).round(), ..bar }
}
