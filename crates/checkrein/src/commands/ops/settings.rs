//! Editing one of the settings files.

use std::{fs, path::Path};

use checkrein_ops::{SETTINGS_LIMIT, Settings};
use checkrein_store::{Durability, FileError, Home, input};
use checkrein_tools::{Failure, fail};

use crate::{commands::files::open_editor, print::quoted};

pub(super) fn edit<T: Settings>(home: &Home, first: &str) -> Result<(), Failure> {
    edit_file(home, &T::path(home), first, |bytes| T::parse(bytes).map(drop))
}

/// Opens a draft in the owner's editor. The file changes only if the draft passes `check`.
pub(super) fn edit_file(
    home: &Home,
    path: &Path,
    first: &str,
    check: impl Fn(&[u8]) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let draft = path.with_extension("draft.toml");
    let write = |path, bytes: &[u8]| home.disk().write(path, bytes, Durability::Synced);
    if !draft.exists() {
        let present =
            if path.exists() { input::read_given(path, SETTINGS_LIMIT)? } else { first.into() };
        write(&draft, &present)?;
    }
    open_editor(&draft)?;
    let edited = input::read_given(&draft, SETTINGS_LIMIT)?;
    if let Err(why) = check(&edited) {
        fail!("{why}\nNothing has changed. Run this again to go on with your draft");
    }
    write(path, &edited)?;
    fs::remove_file(&draft).map_err(FileError::at(&draft))?;
    say!("Saved {}", quoted(path));
    Ok(())
}
