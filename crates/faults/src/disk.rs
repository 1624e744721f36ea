//! A disk in memory that knows which bytes have been synced.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    time::Duration as Wait,
};

use checkrein_market::Duration;
use checkrein_store::{Disk, Durability, Lock, Stat};
use fastrand::Rng;

use crate::{Count, Seam, world::Shared};

pub(crate) const HOME: &str = "/home";
pub(crate) const LEDGER: &str = "/home/accounts/live/ledger.jsonl";
const LEDGER_LOCK: &str = "/home/accounts/live/ledger.lock";
const RUNNING: &str = "/home/running";
const ALERTS: &str = "/home/alerts.jsonl";

#[derive(Debug, Default)]
struct File {
    path: PathBuf,
    bytes: Vec<u8>,
    /// How many of the bytes would survive a power cut.
    synced: usize,
    /// Whether a power cut may garble even those, which were written over since the last sync.
    overwritten: bool,
    changed: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Files {
    files: Vec<File>,
    /// A lock is held for as long as its holder keeps the other end.
    locks: Vec<(PathBuf, Weak<()>)>,
    writes: u64,
    /// Every alert that was raised, whether or not the disk took it.
    pub(crate) alerts: String,
}

/// Comparing paths by their components would be most of a schedule's cost.
fn same(one: &Path, other: impl AsRef<Path>) -> bool {
    one.as_os_str() == other.as_ref().as_os_str()
}

impl Files {
    fn find(&self, path: impl AsRef<Path>) -> Option<&File> {
        self.files.iter().find(|file| same(&file.path, &path))
    }

    fn change(&mut self, path: impl AsRef<Path>, change: impl FnOnce(&mut File)) {
        if self.find(&path).is_none() {
            self.files.push(File { path: path.as_ref().to_owned(), ..File::default() });
        }
        self.writes += 1;
        if let Some(file) = self.files.iter_mut().find(|file| same(&file.path, &path)) {
            change(file);
            file.changed = self.writes;
        }
    }

    pub(crate) fn put(&mut self, path: &Path, bytes: &[u8]) {
        self.change(path, |file| (file.bytes, file.synced) = (bytes.to_vec(), bytes.len()));
    }

    pub(crate) fn ledger_len(&self) -> usize {
        self.find(LEDGER).map_or(0, |file| file.bytes.len())
    }

    /// Flips one bit of the ledger, leaving its lines where they are.
    pub(crate) fn damage_ledger(&mut self, at: usize) {
        self.change(LEDGER, |file| {
            let byte = file.bytes.iter_mut().take(at + 1).rfind(|byte| **byte != b'\n');
            byte.into_iter().for_each(|byte| *byte ^= 1);
        });
    }

    pub(crate) fn halt(&mut self) {
        self.files.retain(|file| !same(&file.path, RUNNING));
    }

    pub(crate) fn is_halted(&self) -> bool {
        self.find(RUNNING).is_none()
    }

    /// Keeps none, some or all of what each file had not synced. Returns how many lost any.
    pub(crate) fn lose_power(&mut self, dice: &mut Rng) -> usize {
        let mut losers = 0;
        for file in &mut self.files {
            if std::mem::take(&mut file.overwritten) && dice.bool() {
                file.bytes.fill(0);
            }
            let (synced, len) = (file.synced, file.bytes.len());
            let torn = dice.usize(synced..=len);
            file.synced = dice.choice([synced, torn, len]).unwrap_or(synced);
            if file.synced < len {
                self.writes += 1;
                file.bytes.truncate(file.synced);
                file.changed = self.writes;
                losers += 1;
            }
        }
        losers
    }
}

impl Shared {
    /// Passes the seam of a write, and fails if it `grows` a file on a full disk.
    fn write(&self, path: &Path, grows: bool, change: impl FnOnce(&mut File)) -> io::Result<()> {
        let mut world = self.pass(Seam::Write);
        if grows && world.disk_full {
            world.tally.note(Count::FullDisk);
            return Err(io::ErrorKind::StorageFull.into());
        }
        world.files.change(path, change);
        Ok(())
    }
}

impl Disk for Shared {
    fn stat(&self, path: &Path) -> io::Result<Option<Stat>> {
        let stat = |file: &File| Stat { len: file.bytes.len() as u64, changed: file.changed };
        Ok(self.get().files.find(path).map(stat))
    }

    fn read_at(&self, path: &Path, offset: u64, limit: usize) -> io::Result<Vec<u8>> {
        let world = self.get();
        let file = world.files.find(path).ok_or(io::ErrorKind::NotFound)?;
        let rest = file.bytes.get(offset as usize..).unwrap_or_default();
        Ok(rest.get(..limit).unwrap_or(rest).to_vec())
    }

    fn append(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        if same(path, ALERTS) {
            self.get().files.alerts.push_str(&String::from_utf8_lossy(bytes));
        }
        let (first, rest) = bytes.split_at(self.get().dice.usize(..=bytes.len()));
        self.write(path, true, |file| file.bytes.extend(first))?;
        self.write(path, true, |file| file.bytes.extend(rest))
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        let mut world = self.pass(Seam::BeforeSync);
        let file = world.files.files.iter_mut().find(|file| same(&file.path, path));
        let file = file.ok_or(io::ErrorKind::NotFound)?;
        (file.synced, file.overwritten) = (file.bytes.len(), false);
        drop(world);
        drop(self.pass(Seam::AfterSync));
        Ok(())
    }

    fn truncate(&self, path: &Path, len: u64) -> io::Result<()> {
        self.write(path, false, |file| {
            file.bytes.truncate(len as usize);
            file.synced = file.synced.min(file.bytes.len());
        })
    }

    fn overwrite(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let grows = self.get().files.find(path).is_none_or(|file| file.bytes.len() < bytes.len());
        self.write(path, grows, |file| {
            file.bytes = [bytes, file.bytes.get(bytes.len()..).unwrap_or_default()].concat();
            file.overwritten = true;
        })
    }

    fn replace(&self, path: &Path, bytes: &[u8], durability: Durability) -> io::Result<()> {
        let synced = if durability == Durability::Synced { bytes.len() } else { 0 };
        self.write(path, true, |file| (file.bytes, file.synced) = (bytes.to_vec(), synced))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.get().files.files.retain(|file| !same(&file.path, path));
        Ok(())
    }

    fn lock(&self, path: &Path, patience: Wait) -> io::Result<Option<Lock>> {
        let mut world = self.get();
        world.files.locks.retain(|(_, holder)| holder.strong_count() > 0);
        let is_held = world.files.locks.iter().any(|(held, _)| same(held, path));
        if is_held || (world.lock_stuck && same(path, LEDGER_LOCK)) {
            if !patience.is_zero() {
                world.tally.note(Count::StuckLocks);
                world.wait(Duration::from_millis(patience.as_millis() as i64));
            }
            return Ok(None);
        }
        let holder = Arc::new(());
        world.files.locks.push((path.to_owned(), Arc::downgrade(&holder)));
        Ok(Some(Box::new(holder)))
    }
}
