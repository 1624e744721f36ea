//! The thread ledger, `conversation_state.json`: the work in progress, and what comes next.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use checkrein_market::{Time, closest, display_as_stored};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    Error, Name,
    folder::{Folder, lock},
    invalid, one_line, ranked,
};

const FILE: &str = "conversation_state.json";
const FORMAT: u32 = 1;
const LARGEST_FILE: usize = 8 << 20;
const MOST_OPEN: usize = 200;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Active,
    Blocked,
    Waiting,
    Closed,
}

display_as_stored!(Status);

/// Times are text, so that a date typed by hand does not make the ledger unreadable.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    pub id: Name,
    pub title: String,
    #[serde(default)]
    pub status: Status,
    #[serde(default)]
    pub summary: String,
    #[serde(default)]
    pub next_steps: Vec<String>,
    /// Oldest first. They are only ever added to, so writers cannot undo each other's.
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(default)]
    pub opened_at: String,
    #[serde(default)]
    pub last_activity: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closed_at: Option<String>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

impl Thread {
    fn new(id: Name, title: String, now: Time) -> Self {
        let (status, summary, next_steps, notes, last_activity, closed_at, other) =
            Default::default();
        let opened_at = now.to_string();
        Self {
            id,
            title,
            status,
            summary,
            next_steps,
            notes,
            opened_at,
            last_activity,
            closed_at,
            other,
        }
    }

    fn updated(mut self, update: Update, now: Time) -> Result<Self, Error> {
        self.title = update.title.as_deref().map_or(self.title, one_line);
        self.status = update.status.unwrap_or(self.status);
        self.summary = update.summary.unwrap_or(self.summary);
        self.next_steps = update.next_steps.unwrap_or(self.next_steps);
        self.next_steps.retain(|step| !step.trim().is_empty());
        self.notes.extend(update.note.map(|note| format!("{now} {note}")));
        self.last_activity = now.to_string();
        let closed_at = self.closed_at.unwrap_or_else(|| now.to_string());
        self.closed_at = (self.status == Status::Closed).then_some(closed_at);
        if self.title.is_empty() {
            return invalid(format!("thread {} needs a title", self.id));
        }
        if self.status == Status::Active && self.next_steps.is_empty() {
            return invalid("an active thread needs nextSteps; or give another status");
        }
        Ok(self)
    }
}

/// On one line.
impl fmt::Display for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, title, status, summary, last_activity, .. } = self;
        write!(f, "{id} ({status}, {last_activity:.10}): {:.120}.", one_line(title))?;
        if !summary.is_empty() {
            write!(f, " {:.300}", one_line(summary))?;
        }
        if *status != Status::Closed && !self.next_steps.is_empty() {
            write!(f, " Next: {:.300}", one_line(&self.next_steps.join("; ")))?;
        }
        Ok(())
    }
}

/// A change to one thread, or a new one. Whatever is `None` stays as it is.
#[derive(Debug, Clone, Default)]
pub struct Update {
    pub title: Option<String>,
    pub status: Option<Status>,
    pub summary: Option<String>,
    pub next_steps: Option<Vec<String>>,
    pub note: Option<String>,
}

/// Each list has the thread that was written last at its end. Keys that a person added are kept.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    format: u32,
    pub active_threads: Vec<Thread>,
    pub closed_threads: Vec<Thread>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

impl Ledger {
    fn parse(text: &str) -> Result<Self, String> {
        let mut ledger: Self = serde_json::from_str(text).map_err(|error| error.to_string())?;
        if ledger.format > FORMAT {
            return Err("it was written by a newer Checkrein".into());
        }
        let mut ids: Vec<_> = ledger.all().map(|thread| &thread.id).collect();
        ids.sort();
        if let Some([id, _]) = ids.array_windows().find(|[one, other]| one == other) {
            return Err(format!("two threads have the id {id}"));
        }
        // A person closes a thread by changing its status, or by moving it.
        ledger.closed_threads.iter_mut().for_each(|thread| thread.status = Status::Closed);
        let closed = ledger.active_threads.extract_if(.., |thread| thread.status == Status::Closed);
        ledger.closed_threads.extend(closed);
        Ok(ledger)
    }

    fn all(&self) -> impl Iterator<Item = &Thread> {
        self.active_threads.iter().rev().chain(self.closed_threads.iter().rev())
    }

    pub fn get(&self, id: &Name) -> Result<&Thread, Error> {
        let ids = self.all().map(|thread| thread.id.as_str());
        match (self.all().find(|thread| thread.id == *id), closest(id.as_str(), ids)) {
            (Some(thread), _) => Ok(thread),
            (None, Some(meant)) => {
                invalid(format!("there is no thread {id}; did you mean {meant}?"))
            }
            (None, None) => invalid(format!("there is no thread {id}; threads_read lists them")),
        }
    }

    /// Best first.
    pub fn search(&self, query: &str) -> Vec<&Thread> {
        ranked(self.all(), query, |Thread { id, title, summary, next_steps, notes, .. }| {
            (
                format!("{id} {title}"),
                format!("{summary} {} {}", next_steps.join(" "), notes.join(" ")),
            )
        })
    }

    fn take(&mut self, id: &Name) -> Option<Thread> {
        [&mut self.active_threads, &mut self.closed_threads]
            .into_iter()
            .find_map(|threads| threads.extract_if(.., |thread| thread.id == *id).next())
    }
}

#[derive(Debug, Clone)]
pub struct Threads {
    desk: PathBuf,
}

impl Threads {
    pub fn of(desk: &Path) -> Self {
        Self { desk: desk.to_owned() }
    }

    pub fn read(&self) -> Result<Ledger, Error> {
        let text = Folder::open(&self.desk)?.read(FILE, LARGEST_FILE)?;
        let text = text.filter(|text| !text.trim().is_empty());
        text.map_or_else(|| Ok(Ledger::default()), |text| Ledger::parse(&text))
            .or_else(|why| invalid(format!("{FILE} cannot be read: {why:.200}. Mend that file")))
    }

    /// Returns the thread as it now is.
    pub fn write(&self, id: Name, update: Update, now: Time) -> Result<Thread, Error> {
        let desk = Folder::open(&self.desk)?;
        let _lock = lock(&self.desk)?;
        let mut ledger = Ledger { format: FORMAT, ..self.read()? };
        let was_open = ledger.active_threads.len();
        let thread = ledger.take(&id).unwrap_or_else(|| Thread::new(id, String::new(), now));
        let thread = thread.updated(update, now)?;
        match thread.status {
            Status::Closed => ledger.closed_threads.push(thread.clone()),
            _ => ledger.active_threads.push(thread.clone()),
        }
        if ledger.active_threads.len() > MOST_OPEN.max(was_open) {
            return invalid(format!("{MOST_OPEN} threads are open; close some first"));
        }
        let text = serde_json::to_string_pretty(&ledger).or_else(|why| invalid(why.to_string()))?;
        if text.len() >= LARGEST_FILE {
            return invalid(format!("{FILE} is full; move old closed threads to another file"));
        }
        desk.replace(FILE, &(text + "\n"))?;
        Ok(thread)
    }
}
