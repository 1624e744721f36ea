//! A run's record: a chained log of each bar that it read and each cycle that it ran.
//!
//! It is also all of a runner's memory. A model's cycle is recorded before the model starts, so no
//! kill can have it run twice.

use std::{collections::BTreeMap, fmt, ops::ControlFlow, path::Path};

use checkrein_hosts::launch::Tokens;
use checkrein_market::{Date, Money, Side, StrategyName, Symbol, Time};
use checkrein_signals::Scan;
use checkrein_store::{Digest, Fold, Head, Home, Log, LogError};
use checkrein_tools::{autonomy::Post, show};
use checkrein_trading::Identity;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How many of a model's conclusions its next briefing repeats, besides the day's plan.
const NOTES_KEPT: usize = 3;
const NOTE_CHARACTERS: usize = 600;
/// How far back one look reads, so that it costs the same on a long log.
const LINES_SEARCHED: u64 = 20_000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    /// By the home's clock.
    pub(crate) at: Time,
    pub(crate) event: Event,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Event {
    /// The hash of each text that instructs a model.
    Instructed(BTreeMap<String, Digest>),
    DayOpened(Date),
    DayClosed,
    Read {
        bars: Vec<BarRead>,
        /// Bars that closed during a cycle, or too long ago.
        skipped: u64,
    },
    Began(Box<Opening>),
    Called(Call),
    Ended(Box<Closing>),
    /// A bound on the day's cycles or spend was reached.
    Exhausted(String),
    Halted(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct BarRead {
    /// Such as `MNQ-3m`.
    pub(crate) series: String,
    pub(crate) closed: Time,
    pub(crate) close: f64,
    pub(crate) regime: Option<String>,
    pub(crate) trend: String,
    pub(crate) signals: Vec<Fired>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fired {
    pub symbol: Symbol,
    pub strategy: StrategyName,
    pub side: Side,
}

impl Fired {
    /// Those of `strategies` that are candidates in `scan`, in the same order.
    pub(crate) fn all(scan: &Scan, strategies: &[StrategyName]) -> Vec<Self> {
        let fired = |&strategy| {
            let side = scan.verdict(strategy)?.signal?.side;
            Some(Self { symbol: scan.symbol, strategy, side })
        };
        strategies.iter().filter_map(fired).collect()
    }
}

impl fmt::Display for Fired {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.strategy, self.side.direction(), self.symbol)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Premarket,
    Bar,
    EndOfDay,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Premarket => "premarket",
            Self::Bar => "bar",
            Self::EndOfDay => "end of day",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opening {
    /// From 1.
    pub number: u64,
    pub kind: Kind,
    pub signals: Vec<Fired>,
    /// Its `prompt` names the system prompt, which the home keeps once.
    pub identity: Identity,
    /// The briefing. The rule follower has none.
    pub prompt: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub tool: String,
    pub arguments: Value,
    pub result: String,
    pub is_error: bool,
}

impl Call {
    /// What it asked of the broker, such as `buy MNQ`. `None` for a tool that orders nothing.
    pub fn order(&self) -> Option<String> {
        let text = |name| {
            let text = self.arguments.get(name).and_then(Value::as_str).unwrap_or("?");
            show::inert(
                &text.split(':').next().unwrap_or(text).chars().take(24).collect::<String>(),
            )
        };
        match self.tool.as_str() {
            "place_order" => Some(format!("{} {}", text("side"), text("contractId"))),
            "close_position" => Some(format!("close {}", text("contractId"))),
            "partial_close_position" => Some(format!("reduce {}", text("contractId"))),
            "modify_order" => Some("change an order".into()),
            "cancel_order" => Some("cancel an order".into()),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Closing {
    /// The agent's last message.
    pub result: String,
    pub failure: Option<String>,
    /// Whether the runner was stopped or killed during it, which is no failure of the agent's.
    pub is_interrupted: bool,
    pub model: Option<String>,
    pub tokens: Tokens,
    /// `None` if it is not known.
    pub cost: Option<Money>,
    /// The time that the agent took, its tool calls included.
    pub agent_micros: u64,
    /// The time from the runner's waking to its starting the agent.
    pub harness_micros: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Cycle {
    pub at: Time,
    #[serde(flatten)]
    pub opening: Opening,
    pub calls: Vec<Call>,
    /// `None` while it runs.
    #[serde(flatten)]
    pub closing: Option<Closing>,
}

impl Cycle {
    pub fn failure(&self) -> Option<&str> {
        self.closing.as_ref()?.failure.as_deref()
    }

    /// Whether the agent was shown a bar, finished, and asked for nothing.
    pub fn stood_aside(&self) -> bool {
        self.opening.kind == Kind::Bar
            && self.closing.as_ref().is_some_and(|closing| closing.failure.is_none())
            && self.calls.iter().all(|call| call.order().is_none())
    }

    /// What came of it, on one line.
    pub fn outcome(&self) -> String {
        let mut parts: Vec<_> = (self.calls.iter())
            .filter_map(|call| Some(call.order()? + if call.is_error { " (refused)" } else { "" }))
            .collect();
        parts.dedup();
        parts.extend(match (&self.closing, self.failure()) {
            (None, _) => Some("running".into()),
            (Some(closing), _) if closing.is_interrupted => Some("interrupted".into()),
            (_, Some(why)) => Some(format!("failed: {}", show::inert(why))),
            _ => None,
        });
        show::listed(parts, if self.stood_aside() { "stood aside" } else { "done" })
    }
}

/// A trading day of a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Day {
    pub date: Date,
    pub cycles: u32,
    pub spend: Money,
    /// Which of the day's bounds was reached.
    pub exhausted: Option<String>,
    pub is_closed: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Note {
    pub(crate) at: Time,
    pub(crate) kind: Kind,
    pub(crate) text: String,
}

/// The fold of the log.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Memory {
    pub(crate) instructions: BTreeMap<String, Digest>,
    /// When the last bar that was read of each series closed.
    pub(crate) seen: BTreeMap<String, Time>,
    pub(crate) day: Option<Day>,
    pub(crate) cycles: u64,
    /// On all days.
    pub(crate) spend: Money,
    pub(crate) skipped: u64,
    pub(crate) exhausted_days: u64,
    /// In a row.
    pub(crate) failures: u32,
    /// The start and kind of the cycle that has not ended.
    pub(crate) running: Option<(Time, Kind)>,
    /// From the start of the last cycle to its end.
    pub(crate) busy: (Time, Time),
    pub(crate) notes: Vec<Note>,
    /// Why the runner halted the home, if no cycle has run since.
    pub(crate) halt: Option<String>,
}

impl Memory {
    fn end(&mut self, at: Time, closing: &Closing) {
        let Some((began, kind)) = self.running.take() else { return };
        self.busy = (began, at);
        let cost = closing.cost.unwrap_or_default();
        self.spend += cost;
        self.day.iter_mut().for_each(|day| day.spend += cost);
        match closing.failure {
            Some(_) => self.failures += u32::from(!closing.is_interrupted),
            None => self.failures = 0,
        }
        let text: String = closing.result.trim().chars().take(NOTE_CHARACTERS).collect();
        if text.is_empty() {
            return;
        }
        // A premarket note outlasts the bars' notes, and only the day's review outlasts the day.
        let bars = self.notes.iter().filter(|note| note.kind == Kind::Bar).count();
        let oldest = self.notes.iter().position(|note| note.kind == Kind::Bar);
        match (kind, oldest) {
            (Kind::Bar, Some(oldest)) if bars >= NOTES_KEPT => drop(self.notes.remove(oldest)),
            (Kind::Bar, _) => {}
            (Kind::Premarket | Kind::EndOfDay, _) => self.notes.clear(),
        }
        self.notes.push(Note { at: began, kind, text });
    }
}

impl Fold for Memory {
    type Record = Record;
    const VERSION: u32 = 2;

    fn apply(&mut self, Record { at, event }: &Record) {
        match event {
            Event::Instructed(texts) => self.instructions.clone_from(texts),
            &Event::DayOpened(date) => {
                let (cycles, spend, exhausted, is_closed) = Default::default();
                self.day = Some(Day { date, cycles, spend, exhausted, is_closed });
            }
            Event::DayClosed => self.day.iter_mut().for_each(|day| day.is_closed = true),
            Event::Read { bars, skipped } => {
                self.seen.extend(bars.iter().map(|bar| (bar.series.clone(), bar.closed)));
                self.skipped += skipped;
            }
            Event::Began(opening) => {
                (self.cycles, self.halt) = (opening.number, None);
                self.running = Some((*at, opening.kind));
                self.day.iter_mut().for_each(|day| day.cycles += 1);
            }
            Event::Called(_) => {}
            Event::Ended(closing) => self.end(*at, closing),
            Event::Exhausted(why) => {
                self.exhausted_days += 1;
                self.day.iter_mut().for_each(|day| day.exhausted = Some(why.clone()));
            }
            Event::Halted(why) => (self.failures, self.halt) = (0, Some(why.clone())),
        }
    }
}

/// Read-only access to an account's cycles. It takes no lock.
#[derive(Debug)]
pub struct Cycles(pub(crate) Log<Memory>);

impl Cycles {
    pub fn of(home: &Home, account: &str) -> Self {
        Self(Log::new(home.disk().clone(), Post::of(home, account).file("cycles.jsonl")))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Visits every cycle, oldest first.
    pub fn each(&self, mut visit: impl FnMut(Cycle)) -> Result<(), LogError> {
        read(&self.0, Head::default(), u64::MAX, &mut visit)
    }

    /// Visits the cycles that began from `time` on, oldest first.
    pub fn since(&self, time: Time, mut visit: impl FnMut(Cycle)) -> Result<(), LogError> {
        read(&self.0, self.0.seek(|_, record| record.at < time)?, u64::MAX, &mut visit)
    }

    /// Up to `count` cycles that began before `time`, newest first.
    pub fn before(&self, time: Time, count: usize) -> Result<Vec<Cycle>, LogError> {
        let end = self.0.seek(|_, record| record.at < time)?.lines;
        let mut lines = 64;
        loop {
            let mut found = Vec::new();
            let from = self.0.seek(|line, _| line + lines <= end)?;
            read(&self.0, from, end, &mut |cycle| found.push(cycle))?;
            if found.len() >= count || lines >= end.min(LINES_SEARCHED) {
                return Ok(found.into_iter().rev().take(count).collect());
            }
            lines *= 4;
        }
    }

    /// The cycle with this `number`, which began at `time`.
    pub fn find(&self, time: Time, number: u64) -> Result<Option<Cycle>, LogError> {
        // A premarket and a bar, or two days' turns after a stop, can share an instant.
        let near = self.before(time + checkrein_market::Duration::from_millis(1), 8)?;
        Ok(near.into_iter().find(|cycle| cycle.opening.number == number))
    }
}

/// Visits the cycles that begin after `from`, and no later than line `last`.
pub(crate) fn read(
    log: &Log<Memory>,
    from: Head,
    last: u64,
    visit: &mut dyn FnMut(Cycle),
) -> Result<(), LogError> {
    let mut open: Option<Cycle> = None;
    log.read_from(from, |line| {
        if open.is_none() && line.head.lines > last {
            return Ok(ControlFlow::Break(()));
        }
        let Record { at, event } = line.record()?;
        match event {
            Event::Began(opening) => {
                open = Some(Cycle { at, opening: *opening, calls: Vec::new(), closing: None });
            }
            Event::Called(call) => open.iter_mut().for_each(|open| open.calls.push(call.clone())),
            Event::Ended(closing) => {
                let ended = open.take().map(|open| Cycle { closing: Some(*closing), ..open });
                ended.into_iter().for_each(&mut *visit);
            }
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    })?;
    open.into_iter().for_each(visit);
    Ok(())
}

/// The start of `text`, short enough for a line of the log however it is escaped.
pub(crate) fn clipped(text: &str) -> String {
    const MOST_BYTES: usize = 100 << 10;
    match text.get(..text.floor_char_boundary(MOST_BYTES)) {
        Some(start) if start.len() < text.len() => {
            format!("{start}\n[{} more bytes are not kept]", text.len() - start.len())
        }
        _ => text.to_owned(),
    }
}
