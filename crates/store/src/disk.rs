//! The file operations on which safety rests, behind a trait so that a simulator can fail them.

use std::{
    any::Any,
    fmt::Debug,
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::input;

/// Enough about a file to tell that it has changed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stat {
    pub len: u64,
    /// Differs after every write.
    pub changed: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// The new contents are on the disk when the call returns.
    Synced,
    /// A power cut may lose or garble them. Only for what can be rebuilt.
    Cache,
}

/// Held until it is dropped or its process ends.
pub type Lock = Box<dyn Any + Send>;

/// Writes create the file, and its folder, readable by the owner alone.
pub trait Disk: Debug + Send + Sync {
    /// `None` if there is no such file.
    fn stat(&self, path: &Path) -> io::Result<Option<Stat>>;

    /// Up to `limit` bytes from `offset`.
    fn read_at(&self, path: &Path, offset: u64, limit: usize) -> io::Result<Vec<u8>>;

    /// A failure may leave any prefix of `bytes` behind.
    fn append(&self, path: &Path, bytes: &[u8]) -> io::Result<()>;

    /// Makes all that was appended, by any process, survive a power cut.
    fn sync(&self, path: &Path) -> io::Result<()>;

    fn truncate(&self, path: &Path, len: u64) -> io::Result<()>;

    /// Writes over the start of a file, neither atomically nor durably.
    fn overwrite(&self, path: &Path, bytes: &[u8]) -> io::Result<()>;

    /// Readers see the old contents or the new, never a mixture.
    fn replace(&self, path: &Path, bytes: &[u8], durability: Durability) -> io::Result<()>;

    /// Needs no free space, and succeeds if the file is already gone.
    fn remove(&self, path: &Path) -> io::Result<()>;

    /// An exclusive lock, or `None` if another holds it for longer than `patience`.
    fn lock(&self, path: &Path, patience: Duration) -> io::Result<Option<Lock>>;
}

impl dyn Disk + '_ {
    /// A whole file of at most `limit` bytes, or `None` if there is no such file.
    pub fn read(&self, path: &Path, limit: usize) -> Result<Option<Vec<u8>>, FileError> {
        match self.read_at(path, 0, limit + 1) {
            Ok(bytes) if bytes.len() > limit => Err(FileError::new(path, input::too_large(limit))),
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(FileError::new(path, error)),
        }
    }

    /// [`Disk::replace`], with an error that names the file.
    pub fn write(
        &self,
        path: &Path,
        bytes: &[u8],
        durability: Durability,
    ) -> Result<(), FileError> {
        self.replace(path, bytes, durability).map_err(FileError::at(path))
    }

    /// [`Disk::lock`], with an error that names the file.
    pub fn hold(&self, path: &Path, patience: Duration) -> Result<Option<Lock>, FileError> {
        self.lock(path, patience).map_err(FileError::at(path))
    }

    pub fn read_json<T: DeserializeOwned>(&self, path: &Path) -> Result<Option<T>, FileError> {
        let parse = |bytes: Vec<u8>| serde_json::from_slice(&bytes);
        let parsed = self.read(path, 16 << 20)?.map(parse).transpose();
        parsed.map_err(|error| FileError::new(path, error.into()))
    }

    pub fn write_json(
        &self,
        path: &Path,
        value: &impl Serialize,
        durability: Durability,
    ) -> Result<(), FileError> {
        let mut bytes =
            serde_json::to_vec_pretty(value).map_err(|error| FileError::new(path, error.into()))?;
        bytes.push(b'\n');
        self.write(path, &bytes, durability)
    }
}

/// An I/O error that names its file.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct FileError {
    pub path: PathBuf,
    pub cause: io::Error,
}

impl FileError {
    pub fn new(path: &Path, cause: io::Error) -> Self {
        Self { path: path.to_owned(), cause }
    }

    /// For `map_err`.
    pub fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::new(path, cause)
    }
}
