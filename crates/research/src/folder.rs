//! A folder that an agent can also write in, held open so that it cannot be swapped for a link.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use checkrein_store::{Digest, Disk, FileError, FileSystem, Lock, input};
use rustix::{
    fs::{self, AtFlags, Dir, FileType, Mode, OFlags},
    io::Errno,
};

use crate::{Error, invalid};

const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);
const LOCK_PATIENCE: Duration = Duration::from_secs(20);
/// One name serves, because writers hold the lock.
const SCRATCH: &str = ".checkrein-writing";

/// Every writer of a desk's notes, threads or trail holds this. Readers need not.
pub(crate) fn lock(desk: &Path) -> Result<Lock, Error> {
    let path = desk.join(".checkrein/continuity.lock");
    let lock = FileSystem::default().lock(&path, LOCK_PATIENCE).map_err(FileError::at(&path))?;
    lock.map_or_else(|| invalid("another writer is holding the desk's memory; try again"), Ok)
}

/// The text at a relative `path` with no `..` in it, or `None` if there is no such file.
pub fn read_in_desk(desk: &Path, path: &str, limit: usize) -> Result<Option<String>, FileError> {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    Folder::at(desk, folder)?.map_or(Ok(None), |folder| folder.read(name, limit))
}

#[derive(Debug)]
pub(crate) struct Folder {
    handle: File,
    path: PathBuf,
}

impl Folder {
    pub(crate) fn open(path: &Path) -> Result<Self, FileError> {
        let handle = fs::open(path, FOLDER, Mode::empty());
        let handle = handle.map_err(|cause| FileError::new(path, cause.into()))?;
        Ok(Self { handle: handle.into(), path: path.to_owned() })
    }

    /// `None` if there is no such folder.
    pub(crate) fn child(&self, name: &str) -> Result<Option<Self>, FileError> {
        let handle = self.entry(name, FOLDER).map_err(self.about(name))?;
        Ok(handle.map(|handle| Self { handle, path: self.path.join(name) }))
    }

    pub(crate) fn make_child(&self, name: &str) -> Result<Self, FileError> {
        match fs::mkdirat(&self.handle, name, Mode::from_raw_mode(0o777)) {
            Ok(()) | Err(Errno::EXIST) => {}
            Err(cause) => return Err(self.about(name)(cause.into())),
        }
        self.child(name)?.ok_or_else(|| self.about(name)(io::ErrorKind::NotFound.into()))
    }

    /// The folder at a relative path, or `None` if there is none.
    pub(crate) fn at(top: &Path, path: &str) -> Result<Option<Self>, FileError> {
        let step = |folder: Option<Self>, name| folder.map_or(Ok(None), |one| one.child(name));
        path.split('/').filter(|name| !name.is_empty()).try_fold(Some(Self::open(top)?), step)
    }

    pub(crate) fn make_at(top: &Path, path: &str) -> Result<Self, FileError> {
        path.split('/').try_fold(Self::open(top)?, |folder, name| folder.make_child(name))
    }

    /// In order.
    pub(crate) fn names(&self) -> Result<Vec<String>, FileError> {
        let list = || {
            Dir::read_from(&self.handle)?
                .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
                .collect::<io::Result<Vec<_>>>()
        };
        let mut names = list().map_err(FileError::at(&self.path))?;
        names.sort();
        Ok(names)
    }

    /// The text of a file of at most `limit` bytes, or `None` if there is no such file.
    pub(crate) fn read(&self, name: &str, limit: usize) -> Result<Option<String>, FileError> {
        let bytes = self.read_bytes(name, limit)?;
        bytes.map(|bytes| decode(&bytes)).transpose().map_err(self.about(name))
    }

    pub(crate) fn read_bytes(
        &self,
        name: &str,
        limit: usize,
    ) -> Result<Option<Vec<u8>>, FileError> {
        // Opening a pipe would otherwise wait for a writer.
        let file = self.entry(name, OFlags::NONBLOCK | OFlags::CLOEXEC);
        let contents = |file| input::read_file(&input::plain(file)?, limit);
        let bytes = |file: Option<File>| file.map(contents).transpose();
        file.and_then(bytes).map_err(self.about(name))
    }

    /// Differs after any change to the entry, or for `.` to the list of entries. Zero if it is gone.
    pub(crate) fn stamp(&self, name: &str) -> i64 {
        let stat = fs::statat(&self.handle, name, AtFlags::SYMLINK_NOFOLLOW);
        stat.map_or(0, |stat| {
            let changed = (stat.st_ctime, stat.st_ctime_nsec, stat.st_ino, stat.st_size);
            Digest::of_json(&changed).fingerprint().cast_signed()
        })
    }

    /// Readers see the old contents or the new, and the new survive a power cut. Permissions stay.
    pub(crate) fn replace(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<(), FileError> {
        let write = || {
            let _ = fs::unlinkat(&self.handle, SCRATCH, AtFlags::empty());
            let new = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
            let mode = Mode::from_raw_mode(0o666);
            let mut file = File::from(fs::openat(&self.handle, SCRATCH, new, mode)?);
            if let Ok(old) = fs::statat(&self.handle, name, AtFlags::SYMLINK_NOFOLLOW)
                && FileType::from_raw_mode(old.st_mode).is_file()
            {
                fs::fchmod(&file, Mode::from_raw_mode(old.st_mode & 0o777))?;
            }
            file.write_all(contents.as_ref())?;
            file.sync_data()?;
            fs::renameat(&self.handle, SCRATCH, &self.handle, name)?;
            self.handle.sync_all()
        };
        write().map_err(self.about(name))
    }

    pub(crate) fn remove(&self, name: &str) -> Result<(), FileError> {
        let removed = fs::unlinkat(&self.handle, name, AtFlags::empty());
        removed.map_err(|cause| self.about(name)(cause.into()))
    }

    fn entry(&self, name: &str, flags: OFlags) -> io::Result<Option<File>> {
        match fs::openat(&self.handle, name, flags | OFlags::NOFOLLOW, Mode::empty()) {
            Ok(handle) => Ok(Some(handle.into())),
            Err(Errno::NOENT) => Ok(None),
            Err(_) if self.path.join(name).is_symlink() => {
                Err(io::Error::other("it is a link, and links are not followed; copy it here"))
            }
            Err(cause) => Err(cause.into()),
        }
    }

    fn about(&self, name: &str) -> impl Fn(io::Error) -> FileError {
        move |cause| FileError::new(&self.path.join(name), cause)
    }
}

pub(crate) fn decode(bytes: &[u8]) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.replace("\r\n", "\n")),
        _ => Err(io::Error::other("it is not UTF-8; save it as UTF-8")),
    }
}
