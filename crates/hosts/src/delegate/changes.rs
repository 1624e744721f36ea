//! Which files a worker changed, from the folder itself and not from what the worker says.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{Error, one_line};

const MOST_FILES: usize = 200_000;

/// Each file, with its inode and change time. Unlike the modification time, that cannot be set back.
pub(super) struct Survey(BTreeMap<PathBuf, (u64, i64, i64)>);

impl Survey {
    /// Links are not followed.
    pub(super) fn of(root: &Path) -> Result<Self, Error> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![PathBuf::new()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
                let (Ok(found), path) = (entry.metadata(), folder.join(entry.file_name())) else {
                    continue;
                };
                if found.is_dir() {
                    folders.push(path);
                } else {
                    files.insert(path, (found.ino(), found.ctime(), found.ctime_nsec()));
                }
                if files.len() + folders.len() > MOST_FILES {
                    let root = root.display();
                    return Err(Error::Refused(format!(
                        "{root} holds over {MOST_FILES} files, which is too many to watch"
                    )));
                }
            }
        }
        Ok(Self(files))
    }

    pub(super) fn changes_by(&self, later: &Self) -> Vec<String> {
        let written = later.0.iter().filter_map(|(path, now)| match self.0.get(path) {
            None => Some(("added", path)),
            Some(before) => (before != now).then_some(("changed", path)),
        });
        let removed =
            self.0.keys().filter(|path| !later.0.contains_key(*path)).map(|path| ("removed", path));
        let line = |(how, path): (&str, &PathBuf)| {
            format!("{how} {}", one_line(&path.to_string_lossy(), 200))
        };
        written.chain(removed).map(line).collect()
    }
}
