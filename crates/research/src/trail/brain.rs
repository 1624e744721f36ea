//! A Brain: the owner's questions, principles and falsifiers, as a versioned bundle of Markdown.
//!
//! Installing copies `brains/NAME/` into a record. Which version is active is kept in the home, so
//! an agent can draft a Brain and cannot put one to use.

use std::collections::BTreeMap;

use checkrein_store::{Digest, Durability};
use serde::{Deserialize, Serialize};

use super::{Detail, Heading, Id, Kind, Link, Record, Trail, keys};
use crate::{Error, Name, folder::Folder, invalid};

const FORMAT: u32 = 1;
const MAIN: &str = "BRAIN.md";
const LARGEST_BRAIN: usize = 1 << 20;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Brain {
    pub files: Vec<String>,
    /// Of its text.
    pub content: Digest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BrainAction {
    /// Keeps the desk's files as a new version, which is not yet active.
    Install,
    /// The latest version.
    Activate,
    /// To the version before the active one.
    Rollback,
    Deactivate,
}

/// A change, down to the exact text that it concerns.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BrainChange {
    pub action: BrainAction,
    pub name: Name,
    hash: Digest,
}

#[derive(Default, Serialize, Deserialize)]
struct Active {
    format: u32,
    brains: BTreeMap<Name, Link>,
}

impl Trail {
    /// What `action` would do as things now stand, or why it cannot be done.
    pub fn plan_brain(&self, action: BrainAction, name: &Name) -> Result<BrainChange, Error> {
        let hash = match action {
            BrainAction::Install => Digest::of(self.bundle(name)?.1),
            _ => self.brain_for(action, name)?.hash,
        };
        Ok(BrainChange { action, name: name.clone(), hash })
    }

    /// Returns the version that was installed, made active or put away.
    pub fn change_brain(&self, change: &BrainChange) -> Result<Record, Error> {
        let (BrainChange { action, name, hash }, _lock) =
            (change, keys::lock(&self.home, "brains")?);
        let changed = || {
            invalid(format!("{name} has changed since the owner named it; they must name it again"))
        };
        if *action == BrainAction::Install {
            let (files, text) = self.bundle(name)?;
            return if Digest::of(&text) == *hash {
                self.install(name, files, text)
            } else {
                changed()
            };
        }
        let (record, mut brains) = (self.brain_for(*action, name)?, self.active_brains()?);
        if record.hash != *hash {
            return changed();
        }
        brains.remove(name);
        brains.extend((*action != BrainAction::Deactivate).then(|| (name.clone(), record.link())));
        let path = keys::in_home(&self.home, "brains.json");
        self.home.disk().write_json(
            &path,
            &Active { format: FORMAT, brains },
            Durability::Synced,
        )?;
        Ok(record)
    }

    pub fn active_brains(&self) -> Result<BTreeMap<Name, Link>, Error> {
        let active: Option<Active> =
            self.home.disk().read_json(&keys::in_home(&self.home, "brains.json"))?;
        Ok(active.unwrap_or_default().brains)
    }

    pub(super) fn active_brain(&self, name: &Name) -> Result<Record, Error> {
        let found = self.lineage_of(self.active_link(name)?).subject;
        found.sound().cloned().map_or_else(|| invalid(found.complaint()), Ok)
    }

    fn active_link(&self, name: &Name) -> Result<Link, Error> {
        let why = || {
            format!("no Brain {name} is active; the owner types `$checkrein-brain activate {name}`")
        };
        self.active_brains()?.get(name).copied().ok_or_else(|| Error::Invalid(why()))
    }

    fn first_version(&self, name: &Name) -> Id {
        self.id(Kind::Brain, name)
    }

    fn brain_for(&self, action: BrainAction, name: &Name) -> Result<Record, Error> {
        let first = self.first_version(name);
        match action {
            BrainAction::Deactivate => self.active_brain(name),
            BrainAction::Rollback => match self.active_link(name)?.id.version() {
                1 => invalid(format!("version 1 of {name} is active, and there is none before it")),
                version => self.require(first.at_version(version - 1)),
            },
            _ if self.find(first).exists() => self.require(self.latest(first)),
            _ => invalid(format!("{name} is not installed; install it first")),
        }
    }

    fn install(&self, name: &Name, files: Vec<String>, text: String) -> Result<Record, Error> {
        let brain = Brain { files, content: Digest::of(&text) };
        let latest = self.find(self.latest(self.first_version(name)));
        if let Some(same) = latest.sound().filter(|one| one.detail == Detail::Brain(brain.clone()))
        {
            return Ok(same.clone());
        }
        let id = if latest.exists() { latest.id.next() } else { latest.id };
        let opening = text.lines().find(|line| line.starts_with(char::is_alphanumeric));
        let summary = format!("{:.200}", opening.unwrap_or_default());
        let heading = Heading { summary, ..Heading::titled(name.as_str()) };
        self.save_new(
            Record { body: text, ..self.draft(id, heading, Detail::Brain(brain)) },
            "try again",
        )
    }

    /// The names of its Markdown files, and their text with `BRAIN.md` first.
    fn bundle(&self, name: &Name) -> Result<(Vec<String>, String), Error> {
        let folder = Folder::at(&self.desk, &format!("brains/{name}"))?;
        let main = folder.as_ref().map(|folder| folder.read(MAIN, LARGEST_BRAIN)).transpose()?;
        let (Some(folder), Some(mut text)) =
            (folder, main.flatten().filter(|text| !text.trim().is_empty()))
        else {
            return invalid(format!(
                "brains/{name}/{MAIN} is missing or empty; write the Brain there"
            ));
        };
        let mut files = vec![MAIN.to_owned()];
        for file in
            folder.names()?.into_iter().filter(|file| file != MAIN && !file.starts_with('.'))
        {
            if !file.ends_with(".md") {
                return invalid(format!(
                    "brains/{name}/{file} is not Markdown; a Brain holds only .md files"
                ));
            }
            let more = folder.read(&file, LARGEST_BRAIN)?.unwrap_or_default();
            text = format!("{}\n\n---\n\n# {file}\n\n{more}", text.trim_end());
            files.push(file);
            if text.len() > LARGEST_BRAIN {
                return invalid(format!("a Brain holds {} MB", LARGEST_BRAIN >> 20));
            }
        }
        Ok((files, text))
    }
}
