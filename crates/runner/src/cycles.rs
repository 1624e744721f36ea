//! A run's record: a chained log of each bar that it read and each cycle that it ran.
//!
//! It is also all of a runner's memory. A model's cycle is recorded before the model starts, so no
//! kill can have it run twice.

use std::{collections::BTreeMap, fmt, ops::ControlFlow, path::Path};

use checkrein_hosts::launch::Tokens;
use checkrein_market::{Date, Money, Side, StrategyName, Symbol, Time};
use checkrein_signals::Scan;
use checkrein_store::{Digest, Head, Home, Log, LogError};
use checkrein_tools::{Post, show};
use checkrein_trading::Identity;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::memory::Memory;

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
