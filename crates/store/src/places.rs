//! What a folder holds.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

/// Whether agents work in `folder`: it is attached, or it holds strategies.
pub fn is_desk(folder: &Path) -> bool {
    [".checkrein", "strategies"].iter().any(|mark| folder.join(mark).is_dir())
}

pub fn holds_files(folder: &Path) -> bool {
    fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some())
}

/// The first file of this name on the `PATH`.
pub fn find_program(name: impl AsRef<Path>) -> Option<PathBuf> {
    let folders = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&folders).map(|folder| folder.join(&name)).find(|file| file.is_file())
}

/// The sorted names of the files in `folder` that have this ending, less the ending.
pub fn stems_in(folder: &Path, ending: &str) -> Vec<String> {
    names_in(folder, |entry| Some(entry.file_name().to_str()?.strip_suffix(ending)?.into()))
}

/// The sorted names of the folders in `folder`.
pub fn folders_in(folder: &Path) -> Vec<String> {
    names_in(folder, |entry| entry.file_name().into_string().ok().filter(|_| entry.path().is_dir()))
}

/// A folder that cannot be read holds nothing.
fn names_in(folder: &Path, name: impl Fn(fs::DirEntry) -> Option<String>) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(name).collect();
    names.sort();
    names
}
