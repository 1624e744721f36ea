//! Keeps the owner's own `AGENTS.md` from a host that is launched.
//!
//! Codex and opencode read it from the folder that also has their settings and login, and neither
//! can be told not to. So they are given a folder of links to everything else that is there.

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{self, Path},
    process::Command,
};

use tempfile::TempDir;

const INSTRUCTIONS: [&str; 2] = ["AGENTS.md", "AGENTS.override.md"];
const PREFIX: &str = ".checkrein-task-";

/// Points `variable` at a stand-in for `folder`, if that has instructions. It lasts until dropped.
pub(super) fn stand_in(
    command: &mut Command,
    variable: &str,
    folder: &Path,
) -> io::Result<Option<TempDir>> {
    if !INSTRUCTIONS.iter().any(|name| folder.join(name).exists()) {
        return Ok(None);
    }
    let folder = path::absolute(folder)?;
    // Codex will not set up its sandbox's helpers under the system's temporary folder.
    let stand_in = TempDir::with_prefix_in(PREFIX, &folder).or_else(|_| TempDir::new())?;
    for entry in fs::read_dir(&folder)? {
        let name = entry?.file_name();
        let text = name.to_string_lossy();
        let is_instructions = INSTRUCTIONS.iter().any(|known| text.eq_ignore_ascii_case(known));
        if !is_instructions && !text.starts_with(PREFIX) {
            symlink(folder.join(&name), stand_in.path().join(&name))?;
        }
    }
    command.env(variable, stand_in.path());
    Ok(Some(stand_in))
}
