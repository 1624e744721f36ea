//! A home's `identities` folder, where each description is stored once under its hash.

use std::{fs, ops::ControlFlow, path::PathBuf};

use checkrein_store::{Digest, Durability, FileError, Head, Home};
use serde::Serialize;
use serde_json::Value;

use super::{Description, Rules};
use crate::{Entry, Error, Ledger, Record};

const LONGEST_PROMPT: usize = 16 << 20;
/// Fewer digits could name another identity tomorrow.
const SHORTEST_NAME: usize = 6;

#[derive(Debug, Clone)]
pub struct Identities {
    home: Home,
}

impl Identities {
    pub fn of(home: &Home) -> Self {
        Self { home: home.clone() }
    }

    pub fn folder(&self) -> PathBuf {
        self.home.path().join("identities")
    }

    /// Describes `rules`, and stores that if it can. No decision waits on it: a ledger holds the
    /// rules too, and [`find`](Self::find) falls back on those.
    pub fn keep(&self, rules: &Rules) -> Description {
        let description = rules.describe();
        let name = format!("{}.json", description.identity.hash);
        let _ = self.store_json(&name, &description, Durability::Cache);
        description
    }

    /// Stores all the words that agents are shown, under [`Digest::of_json`].
    pub fn keep_shown(&self, shown: &Value) -> Result<Digest, FileError> {
        let hash = Digest::of_json(shown);
        self.store_json(&format!("shown-{hash}.json"), shown, Durability::Synced).map(|()| hash)
    }

    pub fn keep_prompt(&self, text: &str) -> Result<Digest, FileError> {
        let hash = Digest::of(text);
        let path = self.folder().join(format!("prompt-{hash}.txt"));
        if self.prompt(hash).is_none() {
            let stored = self.home.disk().replace(&path, text.as_bytes(), Durability::Synced);
            stored.map_err(FileError::at(&path))?;
        }
        Ok(hash)
    }

    pub fn shown(&self, hash: Digest) -> Option<Value> {
        let path = self.folder().join(format!("shown-{hash}.json"));
        self.home.disk().read_json(&path).ok()?.filter(|shown| Digest::of_json(shown) == hash)
    }

    pub fn prompt(&self, hash: Digest) -> Option<String> {
        let path = self.folder().join(format!("prompt-{hash}.txt"));
        let bytes = self.home.disk().read(&path, LONGEST_PROMPT).ok()??;
        String::from_utf8(bytes).ok().filter(|text| Digest::of(text) == hash)
    }

    /// Every stored description, oldest first.
    pub fn all(&self) -> Vec<Description> {
        self.hashes().into_iter().filter_map(|hash| self.read(hash)).collect()
    }

    /// Whether `name` could be a hash, or its first digits.
    pub fn could_be(name: &str) -> bool {
        (SHORTEST_NAME..=Digest::LEN).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    /// The identity whose hash begins with `name`.
    pub fn find(&self, name: &str) -> Result<Description, Error> {
        let invalid = |why: String| Err(Error::Invalid(why));
        if !Self::could_be(name) {
            return invalid(format!(
                "an identity is {SHORTEST_NAME} to 64 hex digits, not {name:?}"
            ));
        }
        let name = name.to_ascii_lowercase();
        let mut hashes = self.hashes();
        hashes.retain(|hash| hash.as_str().starts_with(&name));
        if hashes.len() > 1 {
            return invalid(format!("several identities begin with {name}; give more digits"));
        }
        let stored = hashes.first().and_then(|&hash| self.read(hash));
        match stored.or_else(|| self.recover(&name)) {
            Some(description) => Ok(description),
            None => invalid(format!(
                "this home has no identity {name}; `checkrein identity --list` shows those it has"
            )),
        }
    }

    fn hashes(&self) -> Vec<Digest> {
        let dated = |file: fs::DirEntry| {
            let hash = file.file_name().to_str()?.strip_suffix(".json")?.parse().ok()?;
            Some((file.metadata().ok()?.modified().ok()?, hash))
        };
        let files = fs::read_dir(self.folder()).into_iter().flatten().flatten();
        let mut files: Vec<(_, Digest)> = files.filter_map(dated).collect();
        files.sort_by_key(|&(written, _)| written);
        files.into_iter().map(|(_, hash)| hash).collect()
    }

    fn read(&self, hash: Digest) -> Option<Description> {
        let path = self.folder().join(format!("{hash}.json"));
        let stored: Description = self.home.disk().read_json(&path).ok()??;
        (stored.identity.hash == hash && stored.is_sound()).then_some(stored)
    }

    /// Searches the ledgers for a description that was lost or damaged.
    fn recover(&self, name: &str) -> Option<Description> {
        let mut found = None;
        for account in Ledger::names(&self.home) {
            let ledger = Ledger::of(&self.home, &account);
            let _ = ledger.log().read_from(Head::default(), |line| {
                if let Record { identity, event: Entry::Rules(rules), .. } = line.record()?
                    && identity.as_str().starts_with(name)
                {
                    found = Some(rules.describe());
                }
                Ok(if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
            });
        }
        found
    }

    fn store_json(
        &self,
        name: &str,
        value: &impl Serialize,
        durability: Durability,
    ) -> Result<(), FileError> {
        let (disk, path) = (self.home.disk(), self.folder().join(name));
        match disk.stat(&path) {
            Ok(Some(file)) if file.len > 0 => Ok(()),
            _ => disk.write_json(&path, value, durability),
        }
    }
}
