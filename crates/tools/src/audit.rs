//! The audit log: a JSON line for each tool call, and for each start and end of a run or a child.
//!
//! 1. Writing never fails and never waits. A line is one unsynced append.
//! 2. All text is redacted here, so no caller can forget to.
//! 3. It never takes much more than 50 MB.

use std::{
    fs::{self, File},
    io::{self, Seek, Write},
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::{Path, PathBuf},
    str::FromStr,
    sync::Arc,
};

use checkrein_brokers::{Clock, SystemClock};
use checkrein_market::{ParseError, Time, display_as_stored};
use checkrein_store::{FileError, FileSystem, Home, input};
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use crate::{Role, redact};

const FORMAT: u32 = 1;
const ROTATED_AT: u64 = 10 << 20;
const OLDER_FILES: usize = 4;
/// How much is read at a time. It is far more than a line.
const BLOCK: usize = 128 << 10;
const LONGEST_TEXT: usize = 400;
const LONGEST_ID: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Hook,
    Server,
}

display_as_stored!(Source);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Allowed,
    /// It went ahead, and deserves a look.
    Warned,
    /// By the hook.
    Blocked,
    /// By the server or the gate.
    Refused,
    Failed,
}

display_as_stored!(Verdict);

impl FromStr for Verdict {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        serde_json::from_value(text.into())
            .map_err(|_| ParseError::new(text, "allowed, warned, blocked, refused or failed"))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    v: u32,
    /// By this machine's clock, in a simulated home too.
    pub time: Time,
    pub source: Source,
    pub event: String,
    pub host: Option<String>,
    pub session: Option<String>,
    /// The subagent, if it is one.
    pub agent: Option<String>,
    pub role: Option<Role>,
    pub tool: Option<String>,
    pub path: Option<String>,
    pub verdict: Verdict,
    pub reason: Option<String>,
    pub snippet: Option<String>,
}

impl Line {
    /// Something that was allowed just now.
    pub fn new(source: Source, event: &str) -> Self {
        let (host, session, agent, role, tool, path, reason, snippet) = Default::default();
        Self {
            v: FORMAT,
            time: Log::now(),
            source,
            event: event.to_owned(),
            host,
            session,
            agent,
            role,
            tool,
            path,
            verdict: Verdict::Allowed,
            reason,
            snippet,
        }
    }

    fn redacted(mut self) -> Self {
        for text in [&mut self.path, &mut self.reason, &mut self.snippet].into_iter().flatten() {
            *text = redact(text, LONGEST_TEXT);
        }
        for id in [&mut self.session, &mut self.agent, &mut self.tool].into_iter().flatten() {
            id.truncate(id.floor_char_boundary(LONGEST_ID));
        }
        self
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Log<'a> {
    home: &'a Path,
    since: Option<Time>,
}

impl<'a> Log<'a> {
    pub fn of(home: &'a Path) -> Self {
        Self { home, since: None }
    }

    /// A read goes back little further than `since`. It may still give some older lines.
    #[must_use]
    pub fn back_to(self, since: Option<Time>) -> Self {
        Self { since, ..self }
    }

    /// By the clock that its lines go by.
    pub fn now() -> Time {
        SystemClock.now()
    }

    pub fn write(self, line: Line) {
        let _ = self.append(&line.redacted());
    }

    /// The newest `limit` lines that are `wanted`, oldest first. A torn line is passed over.
    pub fn read(
        self,
        limit: usize,
        wanted: impl Fn(&Line) -> bool,
    ) -> Result<Vec<Line>, FileError> {
        let mut found = self.latest(limit, &[], wanted)?;
        found.reverse();
        Ok(found)
    }

    /// The same, newest first. A line whose JSON lacks any text in `holding` is not even parsed.
    pub fn latest(
        self,
        limit: usize,
        holding: &[String],
        wanted: impl Fn(&Line) -> bool,
    ) -> Result<Vec<Line>, FileError> {
        let finders: Vec<_> = holding.iter().map(Finder::new).collect();
        let holds_all = |bytes: &&[u8]| finders.iter().all(|finder| finder.find(bytes).is_some());
        let (mut found, mut is_done) = (Vec::new(), false);
        for path in (0..=OLDER_FILES).map(|age| self.path(age)) {
            let read = backward(&path, |block| {
                is_done = self.since.is_some_and(|since| ends_before(block, since));
                let block = Some(block).filter(holds_all).unwrap_or_default();
                let lines = block.rsplit(|&byte| byte == b'\n').filter(holds_all);
                let lines = lines.filter_map(|line| serde_json::from_slice(line).ok());
                found.extend(lines.filter(&wanted).take(limit - found.len()));
                is_done |= found.len() == limit;
                !is_done
            });
            match read {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                read => read.map_err(FileError::at(&path))?,
            }
            if is_done {
                break;
            }
        }
        Ok(found)
    }

    fn path(self, age: usize) -> PathBuf {
        self.home.join(if age == 0 { "audit.jsonl".into() } else { format!("audit.{age}.jsonl") })
    }

    fn append(self, line: &Line) -> io::Result<()> {
        let mut bytes = serde_json::to_vec(line)?;
        bytes.push(b'\n');
        let open =
            |create| input::unwaiting().append(true).create(create).mode(0o600).open(self.path(0));
        // A stray file in a folder that is not a home would keep `init` from making one there.
        let is_home = || Home::open(Arc::new(FileSystem::default()), self.home).is_ok();
        let mut file = open(false).or_else(|_| open(is_home()))?;
        file.write_all(&bytes)?;
        if file.stream_position()? > ROTATED_AT { self.rotate() } else { Ok(()) }
    }

    /// Whoever has the old file open still appends to it, so no line is lost.
    fn rotate(self) -> io::Result<()> {
        let lock = File::create(self.home.join("audit.lock"))?;
        lock.try_lock()?;
        if fs::metadata(self.path(0))?.len() <= ROTATED_AT {
            return Ok(());
        }
        let present = (0..OLDER_FILES).rev().filter(|&age| self.path(age).exists());
        present.into_iter().try_for_each(|age| fs::rename(self.path(age), self.path(age + 1)))
    }
}

fn ends_before(block: &[u8], time: Time) -> bool {
    let last =
        block.rsplit(|&byte| byte == b'\n').find_map(|line| serde_json::from_slice(line).ok());
    last.is_some_and(|last: Line| last.time < time)
}

/// Hands the file's whole lines to `take` in blocks, the last block first, while it wants more.
fn backward(path: &Path, mut take: impl FnMut(&[u8]) -> bool) -> io::Result<()> {
    let file = input::open_plain(path)?;
    let (mut end, mut buffer) = (file.metadata()?.len(), vec![0; BLOCK]);
    while end > 0 {
        let start = end.saturating_sub(BLOCK as u64);
        let block = buffer.get_mut(..(end - start) as usize).unwrap_or_default();
        file.read_exact_at(block, start)?;
        // The line that the block cuts into goes with the next block.
        let cut = memchr::memchr(b'\n', block).filter(|&cut| start > 0 && cut + 1 < block.len());
        let cut = cut.map_or(0, |newline| newline + 1);
        end = if take(block.get(cut..).unwrap_or_default()) { start + cut as u64 } else { 0 };
    }
    Ok(())
}
