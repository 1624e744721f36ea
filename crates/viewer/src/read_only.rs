//! The only disk that pages are given, so that no code they share with a turn can leave a mark.
//!
//! It has no credentials on it either. So the home seems connected to no broker, and none is called.

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use checkrein_store::{Disk, Durability, FileSystem, Lock, Stat};

#[derive(Debug)]
pub(crate) struct ReadOnly {
    files: FileSystem,
    credentials: PathBuf,
}

impl ReadOnly {
    pub(crate) fn of(home: &Path) -> Self {
        Self { files: FileSystem::default(), credentials: home.join("credentials") }
    }
}

fn refused<T>() -> io::Result<T> {
    Err(io::Error::new(io::ErrorKind::ReadOnlyFilesystem, "the viewer changes nothing"))
}

impl Disk for ReadOnly {
    fn stat(&self, path: &Path) -> io::Result<Option<Stat>> {
        self.files.stat(path)
    }

    fn read_at(&self, path: &Path, offset: u64, limit: usize) -> io::Result<Vec<u8>> {
        if path.starts_with(&self.credentials) {
            return Err(io::ErrorKind::NotFound.into());
        }
        self.files.read_at(path, offset, limit)
    }

    fn append(&self, _: &Path, _: &[u8]) -> io::Result<()> {
        refused()
    }

    fn sync(&self, _: &Path) -> io::Result<()> {
        refused()
    }

    fn truncate(&self, _: &Path, _: u64) -> io::Result<()> {
        refused()
    }

    fn overwrite(&self, _: &Path, _: &[u8]) -> io::Result<()> {
        refused()
    }

    fn replace(&self, _: &Path, _: &[u8], _: Durability) -> io::Result<()> {
        refused()
    }

    fn remove(&self, _: &Path) -> io::Result<()> {
        refused()
    }

    fn lock(&self, _: &Path, _: Duration) -> io::Result<Option<Lock>> {
        refused()
    }
}
