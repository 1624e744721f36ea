//! The instructions, roles and skills that agents read, for a harness's identity.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use crate::{Manifest, files, folder};

/// The files and folders of a desk in which a host finds words for its model.
const READ_BY_HOSTS: &[&str] = &[
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    ".checkrein/head-manager.md",
    ".claude/CLAUDE.md",
    ".claude/agents",
    ".claude/commands",
    ".claude/rules",
    ".claude/skills",
    ".codex/agents",
    ".agents/skills",
    ".opencode/agents",
    ".opencode/commands",
    ".opencode/skills",
];
/// Pages, roles, and the notes and scripts that a skill comes with.
const EXTENSIONS: &[&str] = &["md", "toml", "txt", "py", "sh"];
/// Deep enough for a skill's own folder, and for the pages in a folder of that.
const DEEPEST: usize = 3;

/// The texts that this release ships, by name.
pub fn shipped_wording() -> BTreeMap<String, &'static str> {
    files::shipped().collect()
}

/// The texts as they stand in a desk, the owner's edits included, by their paths within it. Where
/// the desk and its home lie is left out. `None` unless it is attached to `home`.
pub fn desk_wording(desk: &Path, home: &Path) -> Option<BTreeMap<String, String>> {
    let attached_to = Manifest::read(desk).ok()??.home;
    if attached_to != folder::resolve(home).ok()? {
        return None;
    }
    let mut paths = Vec::new();
    READ_BY_HOSTS.iter().for_each(|name| list(desk.join(name), DEEPEST, &mut paths));
    let named = |path: PathBuf| {
        let name = path.strip_prefix(desk).ok()?.to_str()?;
        let text = folder::read(&folder::locate(desk, name).ok()?).ok()??.text;
        Some((name.to_owned(), without_homes(&text).replace("\r\n", "\n")))
    };
    Some(paths.into_iter().filter_map(named).collect())
}

fn list(path: PathBuf, depth: usize, paths: &mut Vec<PathBuf>) {
    if path.extension().is_some_and(|kind| EXTENSIONS.iter().any(|&known| kind == known)) {
        paths.push(path);
    } else if depth > 0 {
        let entries = fs::read_dir(path).into_iter().flatten().flatten();
        entries.for_each(|entry| list(entry.path(), depth - 1, paths));
    }
}

/// Drops each `--home` with the shell word after it.
fn without_homes(text: &str) -> String {
    let mut pieces = text.split(" --home ");
    let first = pieces.next().unwrap_or_default();
    let after_word = |piece: &str| {
        let (mut is_quoted, mut is_escaped) = (false, false);
        let is_in_word = |&c: &char| {
            let was_escaped = std::mem::replace(&mut is_escaped, c == '\\' && !is_quoted);
            is_quoted ^= c == '\'' && !was_escaped;
            is_quoted || !(c.is_whitespace() || c == '`')
        };
        piece.chars().skip_while(is_in_word).collect::<String>()
    };
    first.to_owned() + &pieces.map(after_word).collect::<String>()
}
