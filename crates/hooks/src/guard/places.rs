//! Which files are protected, and from what.
//!
//! A path is judged both as it is spelled and as the system would resolve it, and without regard
//! to case, since macOS has none.

use std::{
    cell::{OnceCell, RefCell},
    ffi::OsStr,
    fs,
    path::{Component, Path, PathBuf},
};

use checkrein_hosts::PROTECTED;

use super::{Blocked, Check};
use crate::Hook;

/// More than any system follows.
const MOST_LINKS: u32 = 40;
/// Each can make the owner's own `git` run a program.
const GIT_CONTROLS: [&str; 2] = [".git/hooks", ".git/config"];
/// Under the user's folder: what a host or a shell obeys when it starts.
const USER_SETTINGS: [&str; 22] = [
    ".claude.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/CLAUDE.md",
    ".claude/agents",
    ".claude/hooks",
    ".claude/plugins",
    ".codex",
    ".config/opencode",
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".profile",
    ".zshrc",
    ".zshenv",
    ".zprofile",
    ".zlogin",
    ".config/fish",
    ".gitconfig",
    ".config/systemd",
    ".config/autostart",
    "Library/LaunchAgents",
];
const SECRET_FOLDERS: [&str; 4] = [".ssh", ".aws", ".gnupg", "Keychains"];
const SECRET_FILES: [&str; 12] = [
    ".netrc",
    ".git-credentials",
    ".pypirc",
    ".pgpass",
    ".credentials.json",
    ".codex/auth.json",
    "opencode/auth.json",
    "gh/hosts.yml",
    ".docker/config.json",
    ".kube/config",
    "id_rsa",
    "id_ed25519",
];
const SECRET_ENDINGS: [&str; 6] = ["key", "pem", "secret", "p12", "pfx", "env"];
const EXAMPLE_ENDINGS: [&str; 5] = ["example", "sample", "template", "dist", "md"];

/// Each forbids all that those before it do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    /// Sees names only.
    List,
    /// A word that may or may not be a file's name.
    Mention,
    Read,
    /// Reads all that is under a folder.
    ReadAll,
    Write,
    /// Deletes, moves or changes all that is under a folder.
    Remove,
}

#[derive(Debug)]
pub(super) struct Places<'a> {
    pub(super) hook: &'a Hook,
    pub(super) desk: Option<PathBuf>,
    pub(super) user: Option<PathBuf>,
    /// Found only when a call names a path, or writes to one.
    homes: OnceCell<Vec<PathBuf>>,
    controls: OnceCell<Vec<PathBuf>>,
    /// The folder of the last path, as it was named and as it resolves.
    last_folder: RefCell<(PathBuf, PathBuf)>,
}

impl<'a> Places<'a> {
    pub(super) fn new(hook: &'a Hook) -> Self {
        Self {
            hook,
            desk: hook.options.desk.clone(),
            user: hook.variable("HOME").map(PathBuf::from).filter(|user| user.is_absolute()),
            homes: OnceCell::new(),
            controls: OnceCell::new(),
            last_folder: RefCell::default(),
        }
    }

    /// `path` is absolute.
    pub(super) fn check(&self, path: &Path, access: Access) -> Check {
        let (spelled, real) = (resolve(path, 0), self.real(path));
        let objection = self.objection(&spelled, access);
        let objection =
            objection.or_else(|| (real != spelled).then(|| self.objection(&real, access))?);
        match objection {
            Some(why) => {
                Err(Blocked { why: format!("{} {why}", spelled.display()), path: Some(real) })
            }
            None => Ok(()),
        }
    }

    /// A pattern can match thousands of files in one folder, whose own links are followed once.
    fn real(&self, path: &Path) -> PathBuf {
        let Some((folder, name)) = path.parent().zip(path.file_name()) else {
            return resolve(path, MOST_LINKS);
        };
        let mut last = self.last_folder.borrow_mut();
        if last.0 != folder {
            *last = (folder.to_owned(), resolve(folder, MOST_LINKS));
        }
        let file = last.1.join(name);
        if file.is_symlink() { resolve(path, MOST_LINKS) } else { file }
    }

    fn objection(&self, path: &Path, access: Access) -> Option<&'static str> {
        let holds = |inner: &PathBuf| is_within(inner, path);
        if self.homes().iter().any(|home| is_within(path, home)) {
            Some("is in a Checkrein home, which only Checkrein's tools read and write")
        } else if access >= Access::Mention && is_secret(path, access) {
            Some("may hold credentials, which are not for agents")
        } else if access >= Access::Write && self.is_control(path) {
            Some("controls how agents run, so only the owner changes it")
        } else if access == Access::Remove
            && (self.controls().iter().any(holds) || self.homes().iter().any(holds))
        {
            Some("holds protected files; name just the files that you mean")
        } else if access == Access::ReadAll && self.homes().iter().any(holds) {
            Some("holds a Checkrein home; name a narrower folder")
        } else {
            None
        }
    }

    /// The root of the named homes links to those that are kept elsewhere.
    fn homes(&self) -> &[PathBuf] {
        self.homes.get_or_init(|| {
            let listed = self.hook.homes.iter().flat_map(fs::read_dir).flatten().flatten();
            let links =
                listed.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
            let named = self.hook.homes.iter().chain([&self.hook.options.home]).cloned();
            both_spellings(named.chain(links.map(|entry| entry.path())))
        })
    }

    fn controls(&self) -> &[PathBuf] {
        self.controls.get_or_init(|| {
            let under = |folder: &Option<PathBuf>, names: &[&str]| -> Vec<_> {
                folder
                    .iter()
                    .flat_map(|folder| names.iter().map(|name| folder.join(name)))
                    .collect()
            };
            let all = [
                under(&self.desk, PROTECTED),
                under(&self.desk, &GIT_CONTROLS),
                under(&self.user, &USER_SETTINGS),
            ];
            both_spellings(all.into_iter().flatten().chain(std::env::current_exe()))
        })
    }

    /// Hosts also obey such files in a desk's subfolders.
    fn is_control(&self, path: &Path) -> bool {
        let is_generated = |folder: &Path| PROTECTED.iter().any(|name| ends_with(folder, name));
        let in_desk = |desk: &PathBuf| {
            path.ancestors()
                .take_while(|folder| folder.parent().is_some_and(|parent| is_within(parent, desk)))
                .any(is_generated)
        };
        self.desk.iter().any(in_desk)
            || self.controls().iter().any(|control| is_within(path, control))
    }
}

fn both_spellings(paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths.flat_map(|path| [resolve(&path, MOST_LINKS), resolve(&path, 0)]).collect()
}

fn is_secret(path: &Path, access: Access) -> bool {
    let is_any =
        |name: &OsStr, names: &[&str]| names.iter().any(|one| name.eq_ignore_ascii_case(one));
    let ends_in = |endings: &[&str]| path.extension().is_some_and(|ending| is_any(ending, endings));
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_environment = name == ".env" || name == ".envrc" || name.starts_with(".env.");
    path.iter().any(|folder| is_any(folder, &SECRET_FOLDERS))
        || SECRET_FILES.iter().any(|file| ends_with(path, file))
        || (path.starts_with("/proc") && name == "environ")
        // A folder called `.env` is Python's.
        || (is_environment && !ends_in(&EXAMPLE_ENDINGS) && !path.is_dir())
        // `row.key` is more often code than a file.
        || (ends_in(&SECRET_ENDINGS) && (access > Access::Mention || path.is_file()))
}

fn same(one: Component<'_>, other: Component<'_>) -> bool {
    one.as_os_str().eq_ignore_ascii_case(other)
}

fn is_within(path: &Path, folder: &Path) -> bool {
    let mut parts = path.components();
    folder.components().all(|part| parts.next().is_some_and(|own| same(own, part)))
}

fn ends_with(path: &Path, end: &str) -> bool {
    let mut parts = path.components().rev();
    Path::new(end).components().rev().all(|part| parts.next().is_some_and(|own| same(own, part)))
}

/// Removes `.` and `..`, and follows up to `links` links. Unlike `canonicalize`, it also serves a
/// file that is about to be made, and a link to one.
pub(super) fn resolve(path: &Path, mut links: u32) -> PathBuf {
    fn walk(so_far: &mut PathBuf, path: &Path, links: &mut u32) {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(so_far.pop()),
                _ => so_far.push(part),
            }
            let is_named = matches!(part, Component::Normal(_));
            if let Some(Ok(target)) = (is_named && *links > 0).then(|| fs::read_link(&so_far)) {
                *links -= 1;
                so_far.pop();
                walk(so_far, &target, links);
            }
        }
    }
    let mut resolved = PathBuf::new();
    walk(&mut resolved, path, &mut links);
    resolved
}
