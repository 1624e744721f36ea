//! Which files a program may open, on Linux.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, RulesetStatus, Scope, path_beneath_rules,
};

use super::{Sandbox, unavailable};

/// Linux 5.13. It has no rule for truncation, which the system call filters make up for.
const REQUIRED: ABI = ABI::V1;
const WANTED: ABI = ABI::V6;

fn lacking(cause: impl std::fmt::Display) -> io::Error {
    unavailable(format!("it needs Landlock, in Linux 5.13 or later and switched on ({cause})"))
}

pub(super) fn check() -> io::Result<()> {
    ruleset().map(drop).map_err(lacking)
}

fn ruleset() -> Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(REQUIRED))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(WANTED))?
        .scope(Scope::from_all(WANTED))?
        .create()
}

pub(super) fn apply(sandbox: &Sandbox) -> io::Result<()> {
    let rules = |paths: &[PathBuf], access| {
        let mut granted = Vec::new();
        paths.iter().for_each(|path| around(path, &sandbox.hidden, &mut granted));
        path_beneath_rules(granted, access)
    };
    let restrict = || {
        ruleset()?
            .add_rules(rules(&sandbox.readable, AccessFs::from_read(WANTED)))?
            .add_rules(rules(&sandbox.writable, AccessFs::from_all(WANTED)))?
            .restrict_self()
    };
    match restrict().map_err(lacking)?.ruleset {
        RulesetStatus::NotEnforced => Err(lacking("the kernel enforced nothing")),
        _ => Ok(()),
    }
}

/// Landlock can only grant. So a folder with a hidden one under it is replaced by its entries, and
/// cannot itself be listed or added to.
fn around(path: &Path, hidden: &[PathBuf], granted: &mut Vec<PathBuf>) {
    if hidden.iter().any(|hidden| path.starts_with(hidden)) {
        return;
    }
    if !hidden.iter().any(|hidden| hidden.starts_with(path)) {
        return granted.push(path.to_owned());
    }
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        // A link may lead back to what is hidden, and whatever else it leads to has its own rule.
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            around(&entry.path(), hidden, granted);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grant_goes_around_a_hidden_folder_and_links_to_it() {
        let top = tempfile::tempdir().unwrap();
        let at = |name| top.path().join(name);
        for folder in ["desk", "data/home", "data/other"] {
            fs::create_dir_all(at(folder)).unwrap();
        }
        std::os::unix::fs::symlink(at("data"), at("shortcut")).unwrap();

        let mut granted = Vec::new();
        around(top.path(), &[at("data/home")], &mut granted);
        around(&at("data/home/key"), &[at("data/home")], &mut granted);
        granted.sort();

        assert_eq!(granted, [at("data/other"), at("desk")]);
    }
}
