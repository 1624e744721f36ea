//! All that a runner remembers, as a fold of its [cycles](crate::cycles).

use std::collections::BTreeMap;

use checkrein_market::{Date, Money, Time};
use checkrein_store::{Digest, Fold};
use serde::{Deserialize, Serialize};

use crate::cycles::{Closing, Event, Kind, Record};

/// How many of a model's conclusions its next briefing repeats, besides the day's plan.
const NOTES_KEPT: usize = 3;

const NOTE_CHARACTERS: usize = 600;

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
