//! The owner's own files: writing one, and opening one in their editor.

use std::{
    env,
    io::{self, BufWriter, IsTerminal, Write},
    path::Path,
    process,
};

use checkrein_tools::{Failure, fail};

/// Writes one of the owner's files whole or not at all, with their usual permissions.
pub(super) fn replace(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> Result<(), Failure> {
    let attempt = || {
        let folder = std::path::absolute(path)?.with_file_name("");
        let mut file = tempfile::Builder::new()
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666))
            .tempfile_in(folder)?;
        let mut buffered = BufWriter::new(file.as_file_mut());
        write(&mut buffered).and_then(|()| buffered.flush())?;
        drop(buffered);
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    attempt().map_err(Failure::about(path.display()))
}

pub(super) fn open_editor(file: &Path) -> Result<(), Failure> {
    let named = ["VISUAL", "EDITOR"]
        .into_iter()
        .filter_map(|name| env::var(name).ok())
        .find(|editor| !editor.trim().is_empty());
    if named.is_none() && !io::stdin().is_terminal() {
        fail!("editing needs a terminal, or $EDITOR set to a program that needs none");
    }
    let editor = named.unwrap_or_else(|| "vi".into());
    // The variable may hold arguments, as in `code --wait`, so a shell reads it. The path stays data.
    let status = process::Command::new("/bin/sh")
        .arg("-c")
        .arg(format!("{editor} \"$1\""))
        .arg("sh")
        .arg(file)
        .status()?;
    if !status.success() {
        fail!(
            "the editor ({editor}) failed, so nothing has changed; set $EDITOR to one that you have"
        );
    }
    Ok(())
}
