//! Reads, searches and writes the desk's memory notes and threads.

use std::path::Path;

use checkrein_research::{
    Change, Draft, Kind, Memory, Name, Note, Status, Thread, Threads, Update,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Context, Failure, Server, fail,
    redact::holds_secret,
    show,
    table::{Call, Reply},
};

const KINDS: [&str; 4] = ["user", "feedback", "project", "reference"];
const NOTES_LISTED: usize = 200;
const FOUND: usize = 10;
const THREADS_LISTED: usize = 30;
const THREAD_NOTES_SHOWN: usize = 20;

fn desk(context: &Context) -> Result<&Path, Failure> {
    let none = || {
        Failure::new("there is no desk here; give --desk, or make one with `checkrein attach DIR`")
    };
    context.options().desk.as_deref().ok_or_else(none)
}

/// A desk is fit for git, and every later conversation reads it.
fn refuse_secrets<'a>(texts: impl IntoIterator<Item = &'a String>) -> Result<(), Failure> {
    if texts.into_iter().any(|text| holds_secret(text)) {
        fail!("this seems to hold a key or a token; write where it is kept, never its value");
    }
    Ok(())
}

fn card(Note { name, kind, description, updated_at, .. }: &Note) -> Value {
    json!({"name": name, "type": kind, "description": description, "updatedAt": updated_at})
}

/// Lines of text that somebody else wrote.
fn inert_lines(lines: impl IntoIterator<Item = impl ToString>, none: &str) -> String {
    show::lines(lines.into_iter().map(|line| show::inert(&line.to_string())), none)
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct MemoryRead {
    #[schemars(with = "Option<String>")]
    name: Option<Name>,
}

impl Call for MemoryRead {
    const NAME: &str = "memory_read";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Reads a memory note, or with no name the index. A note may be out of date, so check it before you rely on it.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let all = Memory::of(desk(context)?).read()?;
        let Some(name) = self.name else {
            let json =
                json!({"notes": all.notes.iter().map(card).collect::<Value>(), "flaws": all.flaws});
            return Ok(Reply::new(inert_lines(all.index(NOTES_LISTED), "No notes."), json));
        };
        let note @ Note { name, kind, description, version, body, .. } = all.get(&name)?;
        let updated = show::optional(", updated ", note.updated_at.as_ref());
        let text = format!("{name} ({kind}{updated}, version {version}): {description}\n\n{body}");
        Ok(Reply::new(inert_lines(text.lines(), ""), note))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct MemorySearch {
    #[schemars(length(min = 1, max = 200))]
    query: String,
    /// Only notes of this type
    #[serde(rename = "type")]
    #[schemars(with = "Option<String>", extend("enum" = KINDS))]
    kind: Option<Kind>,
}

impl Call for MemorySearch {
    const NAME: &str = "memory_search";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Finds notes and threads by their words, best first.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let (all, ledger) =
            (Memory::of(desk(context)?).read()?, Threads::of(desk(context)?).read());
        let notes: Vec<_> = all.search(&self.query, self.kind).into_iter().take(FOUND).collect();
        let threads = ledger.iter().filter(|_| self.kind.is_none());
        let threads: Vec<_> =
            threads.flat_map(|ledger| ledger.search(&self.query)).take(FOUND).collect();
        let flaws = all.flaws.iter().take(FOUND).map(ToString::to_string);
        let flaws: Vec<_> = flaws.chain(ledger.as_ref().err().map(ToString::to_string)).collect();
        let lines = notes
            .iter()
            .map(|note| format!("note {} ({}): {:.200}", note.name, note.kind, note.description));
        let lines = lines.chain(threads.iter().map(|thread| format!("thread {thread}")));
        let text =
            format!("{}\n{}", inert_lines(lines, "Nothing matches."), inert_lines(&flaws, ""));
        let notes: Value = notes.into_iter().map(card).collect();
        Ok(Reply::new(text, json!({"notes": notes, "threads": threads, "flaws": flaws})))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct MemoryWrite {
    /// Such as risk-habits
    #[schemars(with = "String")]
    name: Name,
    /// Needed for a new note
    #[serde(rename = "type")]
    #[schemars(with = "Option<String>", extend("enum" = KINDS))]
    kind: Option<Kind>,
    /// One line for the index. Needed for a new note
    #[schemars(length(max = 200))]
    description: Option<String>,
    #[schemars(length(min = 1, max = 20000))]
    body: String,
    /// Add to the note's end
    #[serde(default)]
    append: bool,
    /// To rewrite a note: the version that memory_read showed
    replaces: Option<String>,
}

impl Call for MemoryWrite {
    const NAME: &str = "memory_write";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str =
        "Saves a note on one topic for later conversations. Use absolute dates, and no secrets.";
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let Self { name, kind, description, body, append, replaces } = self;
        refuse_secrets(description.iter().chain([&body]))?;
        let change = match (append, replaces) {
            (false, None) => Change::Create,
            (true, None) => Change::Append,
            (false, Some(version)) => Change::Replace(version),
            (true, Some(_)) => fail!("give either append or replaces"),
        };
        let (memory, draft) = (Memory::of(desk(context)?), Draft { name, kind, description, body });
        let Note { name, version, .. } = memory.write(draft, &change, context.now()?)?;
        Ok(Reply::new(
            format!("Saved {name}, version {version}."),
            json!({"name": name, "version": version}),
        ))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct MemoryForget {
    #[schemars(with = "String")]
    name: Name,
}

impl Call for MemoryForget {
    const NAME: &str = "memory_forget";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Deletes a note that is wrong or out of date.";
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        Memory::of(desk(context)?).forget(&self.name)?;
        Ok(Reply::new(format!("Forgot {}.", self.name), json!({"name": self.name})))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ThreadsRead {
    #[schemars(with = "Option<String>")]
    id: Option<Name>,
    /// List the closed ones instead
    #[serde(default)]
    closed: bool,
}

impl Call for ThreadsRead {
    const NAME: &str = "threads_read";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Lists the open threads of work, latest first, or shows one in full.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let ledger = Threads::of(desk(context)?).read()?;
        let Some(id) = self.id else {
            let threads = if self.closed { &ledger.closed_threads } else { &ledger.active_threads };
            let lines = threads.iter().rev().take(THREADS_LISTED).map(ToString::to_string);
            let more = threads.len().saturating_sub(THREADS_LISTED);
            let more = (more > 0).then(|| format!("and {more} more, which memory_search finds"));
            return Ok(Reply::new(inert_lines(lines.chain(more), "No threads."), threads));
        };
        let thread @ Thread { id, title, status, summary, next_steps, notes, .. } =
            ledger.get(&id)?;
        let heading = format!("{id} ({status}, opened {}): {title}", thread.opened_at);
        let latest = notes.iter().skip(notes.len().saturating_sub(THREAD_NOTES_SHOWN));
        let lines = [heading].into_iter().chain(summary.lines().map(String::from));
        let lines = lines.chain(next_steps.iter().map(|step| format!("Next: {step}")));
        Ok(Reply::new(inert_lines(lines.chain(latest.cloned()), ""), thread))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ThreadsWrite {
    /// Such as orb-study
    #[schemars(with = "String")]
    id: Name,
    #[schemars(length(max = 120))]
    title: Option<String>,
    #[schemars(with = "Option<String>", extend("enum" = ["active", "blocked", "waiting", "closed"]))]
    status: Option<Status>,
    #[schemars(length(max = 2000))]
    summary: Option<String>,
    #[schemars(length(max = 20), inner(length(max = 300)))]
    next_steps: Option<Vec<String>>,
    /// Added to its dated notes
    #[schemars(length(min = 1, max = 1000))]
    note: Option<String>,
}

impl Call for ThreadsWrite {
    const NAME: &str = "threads_write";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Opens or updates a thread of work. A new one needs title and nextSteps; what you leave out stays.";
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let Self { id, title, status, summary, next_steps, note } = self;
        refuse_secrets(
            [&title, &summary, &note].into_iter().flatten().chain(next_steps.iter().flatten()),
        )?;
        let update = Update { title, status, summary, next_steps, note };
        let thread = Threads::of(desk(context)?).write(id, update, context.now()?)?;
        Ok(Reply::new(format!("Saved {}", show::inert(&thread.to_string())), thread))
    }
}
