//! Reads and writes a desk's files, and nothing outside the desk.

use std::{
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{self, Component, Path, PathBuf},
};

use checkrein_store::{Disk, FileError, FileSystem};

use crate::Error;

pub(crate) const LARGEST_FILE: usize = 1 << 20;

/// The absolute form of a path that need not exist yet, with every link followed.
pub fn resolve(path: &Path) -> Result<PathBuf, FileError> {
    let mut resolved = PathBuf::new();
    for part in path::absolute(path).map_err(FileError::at(path))?.components() {
        if part == Component::ParentDir {
            resolved.pop();
            continue;
        }
        resolved.push(part);
        if resolved.is_symlink() {
            resolved = resolved.canonicalize().map_err(FileError::at(&resolved))?;
        }
    }
    Ok(resolved)
}

/// Where a desk's file really is. Links within the desk, such as `CLAUDE.md` to `AGENTS.md`, are
/// followed.
pub(crate) fn locate(desk: &Path, name: &str) -> Result<PathBuf, Error> {
    let path = resolve(&desk.join(name))?;
    if path.starts_with(desk) {
        return Ok(path);
    }
    let why =
        format!("it leads out of the desk, to {}; replace the link with a copy", path.display());
    Err(Error::unfit(&desk.join(name), why))
}

#[derive(Debug)]
pub(crate) struct Found {
    pub(crate) bytes: Vec<u8>,
    pub(crate) text: String,
    pub(crate) is_executable: bool,
}

/// What a written file's permissions must be, beyond those of the file that it replaces.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Usual,
    Executable,
    Private,
}

pub(crate) fn read(path: &Path) -> Result<Option<Found>, Error> {
    if path.exists() && !path.is_file() {
        return Err(Error::unfit(path, "a file belongs here; move this out of the way"));
    }
    let disk: &dyn Disk = &FileSystem::default();
    let Some(bytes) = disk.read(path, LARGEST_FILE)? else { return Ok(None) };
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed || text.contains('\0') {
        return Err(Error::unfit(path, "it is not UTF-8 text; save it as UTF-8"));
    }
    let is_executable = path.metadata().is_ok_and(|found| found.permissions().mode() & 0o100 != 0);
    Ok(Some(Found { text: text.into_owned(), bytes, is_executable }))
}

/// Replaces a file whole, keeping its permissions.
pub(crate) fn write(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let (mode, needed) = match access {
        Access::Usual => (0o666, 0),
        Access::Executable => (0o777, 0o100),
        Access::Private => (0o600, 0),
    };
    let mut file =
        tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    let old = fs::metadata(path).ok();
    if let Some(old) = &old {
        file.as_file()
            .set_permissions(Permissions::from_mode(old.permissions().mode() | needed))?;
    }
    file.write_all(bytes)?;
    if old.is_some() {
        // What was there may be the owner's, and could not be generated again after a power cut.
        file.as_file().sync_data()?;
    }
    file.persist(path)?;
    Ok(())
}

/// Removes a file, and the folders that this leaves empty.
pub(crate) fn remove(desk: &Path, path: &Path) -> io::Result<()> {
    fs::remove_file(path)?;
    let mut folders = path.ancestors().skip(1).take_while(|&folder| folder != desk);
    let _not_empty = folders.try_for_each(fs::remove_dir);
    Ok(())
}
