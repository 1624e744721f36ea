//! The real disk.

use std::{
    collections::BTreeSet,
    fs::{self, DirBuilder, File, OpenOptions, TryLockError},
    io::{self, Read, Seek, SeekFrom, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use tempfile::NamedTempFile;

use crate::{Disk, Durability, Lock, Stat, input};

#[derive(Debug, Default)]
pub struct FileSystem {
    /// What awaits the next checkpoint. `None` syncs at once.
    deferred: Option<Mutex<BTreeSet<PathBuf>>>,
}

impl FileSystem {
    /// Syncs only at [`checkpoint`](Self::checkpoint). For simulated homes, where a power cut
    /// costs a rerun and no money.
    pub fn with_checkpoints() -> Self {
        Self { deferred: Some(Mutex::default()) }
    }

    pub fn checkpoint(&self) -> io::Result<()> {
        let Some(deferred) = &self.deferred else { return Ok(()) };
        let paths = std::mem::take(&mut *deferred.lock().unwrap_or_else(PoisonError::into_inner));
        paths.iter().try_for_each(|path| input::unwaiting().read(true).open(path)?.sync_all())
    }

    /// Whether syncing `path` was put off.
    fn defer(&self, path: &Path) -> bool {
        let Some(deferred) = &self.deferred else { return false };
        deferred.lock().unwrap_or_else(PoisonError::into_inner).insert(path.to_owned());
        true
    }

    /// Opens a file, creating it if need be. A new name is synced, or it could vanish with its data.
    fn open(&self, path: &Path, options: &mut OpenOptions) -> io::Result<File> {
        match options.open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                self.create_folder(folder_of(path))?;
                let file = options.create(true).mode(0o600).open(path)?;
                self.sync(folder_of(path))?;
                Ok(file)
            }
            opened => opened,
        }
    }

    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        if folder.is_dir() {
            return Ok(());
        }
        self.create_folder(folder_of(folder))?;
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        self.sync(folder_of(folder))
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Exchanges two files atomically, if both exist and the file system can. Renaming one over the
/// other would make ext4 write it out first, which takes a millisecond and is not wanted.
fn swap(new: &Path, old: &Path) -> bool {
    fs::symlink_metadata(old).is_ok_and(|old| old.is_file())
        && renameat_with(CWD, new, CWD, old, RenameFlags::EXCHANGE).is_ok()
}

impl Disk for FileSystem {
    fn stat(&self, path: &Path) -> io::Result<Option<Stat>> {
        match fs::metadata(path) {
            Ok(file) => {
                // Unlike the modification time, the change time cannot be set back.
                let changed = file.ctime().wrapping_mul(1_000_000_000) + file.ctime_nsec();
                Ok(Some(Stat { len: file.len(), changed: changed.cast_unsigned() ^ file.ino() }))
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn read_at(&self, path: &Path, offset: u64, limit: usize) -> io::Result<Vec<u8>> {
        let mut file = input::open_plain(path)?;
        if offset > 0 {
            file.seek(SeekFrom::Start(offset))?;
        }
        let expected = file.metadata()?.len().saturating_sub(offset).min(limit as u64);
        let mut bytes = Vec::with_capacity(expected as usize);
        file.take(limit as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn append(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.open(path, input::unwaiting().append(true))?.write_all(bytes)
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        if self.defer(path) {
            Ok(())
        } else {
            input::unwaiting().read(true).open(path)?.sync_data()
        }
    }

    fn truncate(&self, path: &Path, len: u64) -> io::Result<()> {
        input::unwaiting().write(true).open(path)?.set_len(len)
    }

    fn overwrite(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.open(path, input::unwaiting().write(true))?.write_all(bytes)
    }

    fn replace(&self, path: &Path, bytes: &[u8], durability: Durability) -> io::Result<()> {
        let synced = durability == Durability::Synced;
        self.create_folder(folder_of(path))?;
        let mut file = NamedTempFile::new_in(folder_of(path))?;
        file.write_all(bytes)?;
        if synced && !self.defer(path) {
            file.as_file().sync_data()?;
        } else if swap(file.path(), path) {
            // The old contents now have the temporary name, and go with it.
            return if synced { self.sync(folder_of(path)) } else { Ok(()) };
        }
        file.persist(path)?;
        if synced { self.sync(folder_of(path)) } else { Ok(()) }
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        match fs::remove_file(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.and_then(|()| self.sync(folder_of(path))),
        }
    }

    fn lock(&self, path: &Path, patience: Duration) -> io::Result<Option<Lock>> {
        let file = self.open(path, input::unwaiting().write(true))?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Box::new(Held(file)))),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if started.elapsed() >= patience => return Ok(None),
                // Uneven pauses keep one waiter from always losing to the others.
                Err(TryLockError::WouldBlock) => {
                    thread::sleep(Duration::from_micros(fastrand::u64(100..2000)));
                }
            }
        }
    }
}

/// Unlocks explicitly, because a child that is being spawned briefly shares the descriptor.
struct Held(File);

impl Drop for Held {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
