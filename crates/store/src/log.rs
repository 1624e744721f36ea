//! An append-only, hash-chained log, and the state that is its fold.
//!
//! 1. A record is durable once [`Log::commit`] returns, and only then.
//! 2. A torn last line is set aside and reported. Damage anywhere else is an error that names
//!    its line, and nothing more is written until the owner repairs it.
//! 3. Opening a log that nobody has tampered with costs the same at any length.

use std::{
    io,
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Damage, Digest, Disk, Durability, Fault, FileError, Head, Line, Lock, Stat,
    chain::{line_from, walk},
    snapshot::{self, Kept, Seal},
};

/// The most lines that a reader has to fold on top of a snapshot.
const SNAPSHOT_EVERY: u64 = 32;

/// State that is rebuilt by applying a log's records in order.
pub trait Fold: Default + Serialize + DeserializeOwned {
    type Record: Serialize + DeserializeOwned;

    /// Raise it whenever `apply` or the fields change, so that old snapshots are ignored.
    const VERSION: u32;

    /// Keeps the state after every this many lines, for readers of the past.
    const MILESTONE_EVERY: Option<u64> = None;

    fn apply(&mut self, record: &Self::Record);
}

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{} is damaged: {damage}", path.display())]
    Damaged { path: PathBuf, damage: Damage },
    #[error("{} is locked by another process that is not letting go", .0.display())]
    Busy(PathBuf),
}

impl LogError {
    pub(crate) fn damaged(path: &Path, line: u64, fault: Fault) -> Self {
        Self::Damaged { path: path.to_owned(), damage: Damage { line, fault } }
    }
}

/// The end of a log that was moved to a file of its own.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SetAside {
    pub line: u64,
    pub bytes: u64,
    pub kept_in: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Verified {
    pub head: Head,
    /// Whether part of a line follows the head.
    pub torn: bool,
}

#[derive(Debug)]
pub struct Log<F> {
    disk: Arc<dyn Disk>,
    path: PathBuf,
    state: F,
    /// The end of what `state` has folded, committed or not.
    head: Head,
    uncommitted: Vec<u8>,
    /// How the file stood when `state` last matched it. `None` means that it must be read again.
    in_step_with: Option<Stat>,
    snapshot_lines: u64,
}

impl<F: Fold> Log<F> {
    /// Touches no file. A log that does not exist is empty.
    pub fn new(disk: Arc<dyn Disk>, path: PathBuf) -> Self {
        let (state, head, uncommitted) = Default::default();
        Self { disk, path, state, head, uncommitted, in_step_with: None, snapshot_lines: 0 }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn state(&self) -> &F {
        &self.state
    }

    pub fn head(&self) -> Head {
        self.head
    }

    /// The lock under which [`refresh`](Self::refresh) and [`commit`](Self::commit) are called.
    pub fn lock(&self, patience: Duration) -> Result<Lock, LogError> {
        let path = self.path.with_extension("lock");
        let lock = self.disk.hold(&path, patience)?;
        lock.ok_or_else(|| LogError::Busy(self.path.clone()))
    }

    /// Folds what other processes have appended, and sets a torn last line aside.
    pub fn refresh(&mut self) -> Result<Option<SetAside>, LogError> {
        let file = self.stat()?;
        if self.uncommitted.is_empty() && self.in_step_with == Some(file) {
            return Ok(None);
        }
        let seal = Seal::read(&*self.disk, &self.path);
        self.resume();
        if seal.file != file {
            self.verify_up_to_head()?;
        }
        let mut fragment = self.fold_the_rest()?;
        if !fragment.is_empty() && self.head.next(&fragment).is_ok() {
            // Only the newline is missing, so the record itself can be kept.
            self.disk.append(&self.path, b"\n").map_err(FileError::at(&self.path))?;
            fragment = self.fold_the_rest()?;
        }
        check_length(&self.path, seal, Verified { head: self.head, torn: !fragment.is_empty() })?;
        let torn = (!fragment.is_empty()).then(|| self.set_the_rest_aside("torn")).transpose()?;
        if seal.file == file {
            self.in_step_with = Some(file);
        } else {
            // A writer that died may have left lines that are readable but not yet durable.
            self.sync_and_seal()?;
        }
        Ok(torn)
    }

    /// Folds as much as can be read, with no lock and no writing. For when `refresh` fails.
    pub fn salvage(&mut self) {
        self.resume();
        let _ = self.fold(|_, _| {});
    }

    /// Sets aside everything from the first damaged line on. `None` if there is no damage.
    pub fn repair(&mut self) -> Result<Option<SetAside>, LogError> {
        (self.head, self.state, self.uncommitted, self.in_step_with) = Default::default();
        let seal = Seal::read(&*self.disk, &self.path);
        match self.fold_the_rest() {
            Ok(fragment) if fragment.is_empty() && self.head.lines >= seal.lines => {
                return Ok(None);
            }
            Err(LogError::Damaged { damage, .. }) if damage.fault == Fault::NewerFormat => {
                return Err(LogError::Damaged { path: self.path.clone(), damage });
            }
            Ok(_) | Err(LogError::Damaged { .. }) => {}
            Err(error) => return Err(error),
        }
        let set_aside = self.set_the_rest_aside("damaged")?;
        self.sync_and_seal()?;
        Ok(Some(set_aside))
    }

    /// Applies `record` now, and writes it at the next commit.
    pub fn push(&mut self, record: &F::Record) {
        self.state.apply(record);
        if self.head.write(record, &mut self.uncommitted).is_err() {
            self.in_step_with = None;
        }
        if self.in_step_with.is_some() {
            keep_milestone(&*self.disk, &self.path, self.head, &self.state);
        }
    }

    /// Writes and syncs what was pushed. After a failure, the next `refresh` forgets it.
    pub fn commit(&mut self) -> Result<(), LogError> {
        if self.in_step_with.is_none() {
            let why = io::Error::other("an earlier read or write failed");
            return Err(FileError::new(&self.path, why).into());
        }
        if self.uncommitted.is_empty() {
            return Ok(());
        }
        self.in_step_with = None;
        self.disk.append(&self.path, &self.uncommitted).map_err(FileError::at(&self.path))?;
        self.uncommitted.clear();
        self.sync_and_seal()
    }

    /// Checks every line after `from`, and hands each to `visit` until it breaks off.
    pub fn read_from(
        &self,
        from: Head,
        mut visit: impl FnMut(Line<'_>) -> Result<ControlFlow<()>, Fault>,
    ) -> Result<Verified, LogError> {
        let mut head = from;
        let fragment = walk(&*self.disk, &self.path, &mut head, &mut visit)?;
        Ok(Verified { head, torn: !fragment.is_empty() })
    }

    /// The head after the last record that `is_earlier`, which must hold for a prefix of the log.
    /// It bisects the file, so it reads little however long the log is.
    pub fn seek(&self, is_earlier: impl Fn(u64, &F::Record) -> bool) -> Result<Head, LogError> {
        let (mut earlier, mut end) = (Head::default(), self.stat()?.len);
        while earlier.offset < end {
            let middle = earlier.offset + (end - earlier.offset) / 2;
            match line_from(&*self.disk, &self.path, middle)? {
                Some((head, record)) if is_earlier(head.lines, &record) => earlier = head,
                _ => end = middle,
            }
        }
        Ok(earlier)
    }

    /// Where the last `count` lines begin.
    pub fn before_last(&self, count: u64) -> Result<Head, LogError> {
        let skipped = self.seek(|_, _| true)?.lines.saturating_sub(count);
        self.seek(|line, _| line <= skipped)
    }

    /// The latest milestone that `is_earlier`, which must hold for a prefix of the log, or else the
    /// log's start. A milestone that is lost only makes for an earlier one.
    pub fn milestone(&self, is_earlier: impl Fn(Head, &F) -> bool) -> (Head, F) {
        let mut found = Default::default();
        let Some(every) = F::MILESTONE_EVERY else { return found };
        let (mut first, mut last) = (1, Seal::read(&*self.disk, &self.path).lines / every);
        while first <= last {
            let middle = first.midpoint(last);
            match snapshot::load(&*self.disk, &self.path, Kept::Milestone(middle * every)) {
                Some((head, state)) if is_earlier(head, &state) => {
                    (found, first) = ((head, state), middle + 1);
                }
                _ => last = middle - 1,
            }
        }
        found
    }

    /// Reads the whole log, trusting no cache, and hands each record to `visit` with its line.
    pub fn replay(&self, mut visit: impl FnMut(Line<'_>, F::Record)) -> Result<Verified, LogError> {
        let seal = Seal::read(&*self.disk, &self.path);
        let verified = self.read_from(Head::default(), |line| {
            visit(line, line.record()?);
            Ok(ControlFlow::Continue(()))
        })?;
        check_length(&self.path, seal, verified).map(|()| verified)
    }

    fn stat(&self) -> Result<Stat, FileError> {
        Ok(self.disk.stat(&self.path).map_err(FileError::at(&self.path))?.unwrap_or_default())
    }

    /// Goes back to the latest state that is known to be part of the file.
    fn resume(&mut self) {
        let usable = self.in_step_with.take().is_some() && self.uncommitted.is_empty();
        if !(usable && self.head.is_in(&*self.disk, &self.path)) {
            (self.head, self.state) =
                snapshot::load(&*self.disk, &self.path, Kept::Latest).unwrap_or_default();
            self.snapshot_lines = self.head.lines;
            self.uncommitted.clear();
        }
    }

    fn verify_up_to_head(&self) -> Result<(), LogError> {
        let more = |line: Line<'_>| line.head.lines < self.head.lines;
        let flow = |line: Line<'_>| {
            Ok(if more(line) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        };
        if self.head.lines == 0 || self.read_from(Head::default(), flow)?.head == self.head {
            return Ok(());
        }
        Err(LogError::damaged(&self.path, self.head.lines, Fault::OutOfChain))
    }

    fn fold_the_rest(&mut self) -> Result<Vec<u8>, LogError> {
        let (disk, path) = (self.disk.clone(), self.path.clone());
        self.fold(|head, state| keep_milestone(&*disk, &path, head, state))
    }

    fn fold(&mut self, folded: impl Fn(Head, &F)) -> Result<Vec<u8>, LogError> {
        walk(&*self.disk, &self.path, &mut self.head, &mut |line| {
            self.state.apply(&line.record()?);
            folded(line.head, &self.state);
            Ok(ControlFlow::Continue(()))
        })
    }

    fn set_the_rest_aside(&mut self, why: &str) -> Result<SetAside, LogError> {
        let (line, bytes) =
            (self.head.lines + 1, self.stat()?.len.saturating_sub(self.head.offset));
        let rest = match bytes {
            0 => Vec::new(),
            _ => self
                .disk
                .read_at(&self.path, self.head.offset, bytes as usize)
                .map_err(FileError::at(&self.path))?,
        };
        let kept_in =
            self.path.with_extension(format!("{why}-{line}-{}", Digest::of(&rest).short()));
        self.disk.write(&kept_in, &rest, Durability::Synced)?;
        if bytes > 0 {
            self.disk.truncate(&self.path, self.head.offset).map_err(FileError::at(&self.path))?;
        }
        Ok(SetAside { line, bytes, kept_in })
    }

    fn sync_and_seal(&mut self) -> Result<(), LogError> {
        let file = self.stat()?;
        if file != Stat::default() {
            self.disk.sync(&self.path).map_err(FileError::at(&self.path))?;
        }
        Seal { lines: self.head.lines, file }.write(&*self.disk, &self.path);
        self.in_step_with = Some(file);
        if self.head.lines.abs_diff(self.snapshot_lines) >= SNAPSHOT_EVERY {
            snapshot::save(&*self.disk, &self.path, Kept::Latest, self.head, &self.state);
            self.snapshot_lines = self.head.lines;
        }
        Ok(())
    }
}

/// Its line may never be committed, in which case it is never loaded.
fn keep_milestone<F: Fold>(disk: &dyn Disk, log: &Path, head: Head, state: &F) {
    if F::MILESTONE_EVERY.is_some_and(|every| head.lines.is_multiple_of(every)) {
        snapshot::save(disk, log, Kept::Milestone(head.lines), head, state);
    }
}

/// Fails if whole lines that were once synced are gone.
fn check_length(path: &Path, seal: Seal, found: Verified) -> Result<(), LogError> {
    if found.head.lines + u64::from(found.torn) >= seal.lines {
        return Ok(());
    }
    Err(LogError::damaged(path, found.head.lines + 1, Fault::Missing(seal.lines)))
}
