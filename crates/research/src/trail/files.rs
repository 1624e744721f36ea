//! The files beside the records: what agents hand in, and what stays out of git.

use std::path::Path;

use checkrein_store::{Digest, FileError, input};

use super::Trail;
use crate::{
    Error,
    folder::{Folder, decode, lock},
    invalid,
};

pub(super) const SCRATCH: &str = "research/scratch";
pub(super) const PRIVATE: &str = "research/private";
pub(super) const LARGEST_DATA: usize = 256 << 20;
/// A server can read more than its agent can, so it opens nothing that may hold a credential.
const ENDINGS: [&str; 15] = [
    "csv", "tsv", "txt", "json", "jsonl", "ndjson", "gz", "zip", "xlsx", "xls", "ods", "parquet",
    "md", "html", "py",
];

/// The contents of a file that was handed in.
#[derive(Debug, Clone)]
pub struct Given {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Given {
    /// Any file of the owner's.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let bytes = input::read_plain(path, LARGEST_DATA);
        let name = path.file_name().unwrap_or_default().to_string_lossy().into();
        Ok(Self { name, bytes: bytes.map_err(FileError::at(path))? })
    }

    /// A file that an agent put in the desk's `research/scratch`.
    pub fn scratch(desk: &Path, path: &str) -> Result<Self, Error> {
        Self::within(desk, SCRATCH, path)
    }

    /// A file in the desk's `research/private`.
    pub fn private(desk: &Path, path: &str) -> Result<Self, Error> {
        Self::within(desk, PRIVATE, path)
    }

    /// Refuses a file of `research/private` where what is read would go into a record.
    pub fn check_public(desk: &Path, path: &str) -> Result<(), Error> {
        let Ok(private) = desk.join(PRIVATE).canonicalize() else { return Ok(()) };
        let places = [path.into(), desk.join(path)];
        if places.iter().flat_map(|place| place.canonicalize()).any(|at| at.starts_with(&private)) {
            return invalid(format!(
                "{path:.200} is private, and a record goes into git; give it to calc_save as an \
                 input, which records only its hash"
            ));
        }
        Ok(())
    }

    fn within(desk: &Path, folder: &str, given: &str) -> Result<Self, Error> {
        let path = Path::new(given.trim_start_matches("./"));
        let path = path.strip_prefix(desk).unwrap_or(path);
        let name = path.strip_prefix(folder).unwrap_or(path).to_string_lossy();
        if name.contains('/') || name.starts_with('.') {
            return invalid(format!(
                "{given:.200} is not in {folder}/; put it there and give its name"
            ));
        }
        let ending = name.rsplit_once('.').unwrap_or_default().1.to_lowercase();
        if !ENDINGS.contains(&ending.as_str()) {
            return invalid(format!("{name:.200} must end in one of {}", ENDINGS.join(", ")));
        }
        let bytes = Folder::at(desk, folder)?.map(|folder| folder.read_bytes(&name, LARGEST_DATA));
        match bytes.transpose()?.flatten() {
            Some(bytes) => Ok(Self { name: name.into(), bytes }),
            None => invalid(format!("there is no {folder}/{name:.200}")),
        }
    }

    pub fn text(&self) -> Result<String, Error> {
        Ok(decode(&self.bytes).map_err(FileError::at(self.name.as_ref()))?)
    }
}

/// A folder whose files are named by their hash, and which git ignores.
#[derive(Debug, Clone, Copy)]
pub(super) struct Shelf {
    folder: &'static str,
    ending: &'static str,
}

/// The rows of datasets.
pub(super) const PAYLOADS: Shelf = Shelf { folder: "research/data", ending: ".parquet" };
/// Copies of private files, as they were when a record used them.
pub(super) const SEALED: Shelf = Shelf { folder: "research/private/sealed", ending: "" };

impl Shelf {
    pub(super) fn path(self, hash: Digest) -> String {
        format!("{}/{}", self.folder, self.file(hash))
    }

    fn file(self, hash: Digest) -> String {
        format!("{hash}{}", self.ending)
    }

    pub(super) fn put(self, desk: &Path, bytes: &[u8]) -> Result<Digest, Error> {
        let (hash, _lock) = (Digest::of(bytes), lock(desk)?);
        if self.get(desk, hash).is_err() {
            ignored_folder(desk, self.folder)?.replace(&self.file(hash), bytes)?;
        }
        Ok(hash)
    }

    pub(super) fn get(self, desk: &Path, hash: Digest) -> Result<Vec<u8>, Error> {
        let read = |folder: Folder| folder.read_bytes(&self.file(hash), LARGEST_DATA);
        match Folder::at(desk, self.folder)?.map(read).transpose()?.flatten() {
            Some(bytes) if Digest::of(&bytes) == hash => Ok(bytes),
            Some(_) => invalid(format!("{} has been changed", self.path(hash))),
            None => invalid(format!("{} is missing, and git does not keep it", self.path(hash))),
        }
    }

    pub(super) fn remove(self, desk: &Path, hash: Digest) -> Result<(), Error> {
        let (folder, file) = (Folder::at(desk, self.folder)?, self.file(hash));
        let folder = folder.filter(|folder| folder.stamp(&file) != 0);
        Ok(folder.map_or(Ok(()), |folder| folder.remove(&file))?)
    }
}

/// It has an ignore rule of its own, for a desk whose `.gitignore` has lost ours. Hold the lock.
pub(super) fn ignored_folder(desk: &Path, path: &str) -> Result<Folder, Error> {
    let folder = Folder::make_at(desk, path)?;
    if folder.stamp(".gitignore") == 0 {
        folder.replace(".gitignore", "*\n")?;
    }
    Ok(folder)
}

impl Trail {
    pub fn desk(&self) -> &Path {
        &self.desk
    }
}
