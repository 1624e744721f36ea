//! The notes in `memory/`, and the index that is made from them.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use checkrein_market::{Time, closest};
use serde::Serialize;

use crate::{
    Draft, Error, Kind, Name, Note,
    folder::{Folder, lock},
    invalid, one_line, ranked,
};

const FOLDER: &str = "memory";
const INDEX: &str = "MEMORY.md";
/// Where an index that somebody else wrote is kept when ours takes its place.
const EARLIER_INDEX: &str = "MEMORY.md.before-checkrein";
const INDEX_HEADING: &str =
    "# Memory\n\n<!-- Checkrein makes this from the notes beside it. Edit those, not this. -->\n\n";
/// With its heading and last line, the index then has at most 200 lines.
const INDEXED: usize = 195;
const MOST_NOTES: usize = 2000;
const LARGEST_NOTE: usize = 64 << 10;

/// What a write may do to a note that exists.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    /// Nothing: the note must be new.
    Create,
    Append,
    /// Replace it, if this is still its version.
    Replace(String),
}

/// A file that is not a valid note.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Flaw {
    pub file: String,
    pub why: String,
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{FOLDER}/{} cannot be read: {}", one_line(&self.file), self.why)
    }
}

/// The folder as it was when it was read.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Notes {
    pub notes: Vec<Note>,
    pub flaws: Vec<Flaw>,
}

impl Notes {
    fn of(folder: &Folder) -> Result<Self, Error> {
        let is_note = |file: &String| {
            file.ends_with(".md") && !file.starts_with('.') && !file.eq_ignore_ascii_case(INDEX)
        };
        let mut all = Self::default();
        for (count, file) in folder.names()?.into_iter().filter(is_note).enumerate() {
            if count == MOST_NOTES {
                all.flaws.push(Flaw { file, why: format!("only {MOST_NOTES} notes are read") });
                break;
            }
            match read(folder, &file) {
                Ok(note) => all.notes.extend(note),
                Err(why) => all.flaws.push(Flaw { file, why }),
            }
        }
        all.sort();
        Ok(all)
    }

    fn sort(&mut self) {
        self.notes.sort_by_cached_key(|note| (note.kind, file_of(&note.name)));
    }

    fn remove(&mut self, name: &Name) {
        self.notes.retain(|note| note.name != *name);
    }

    /// A line for each flaw and each note, for at most `limit` of them.
    pub fn index(&self, limit: usize) -> Vec<String> {
        let note = |Note { name, kind, description, .. }: &Note| {
            format!(
                "- [{name}]({}.md) ({kind}): {description:.200}",
                name.as_str().replace(' ', "%20")
            )
        };
        let flaws = self.flaws.iter().take(limit / 4).map(|flaw| format!("- {flaw}"));
        let mut lines: Vec<_> = flaws.chain(self.notes.iter().map(note)).take(limit).collect();
        let more = self.flaws.len() + self.notes.len() - lines.len();
        lines.extend((more > 0).then(|| format!("- and {more} more, which memory_search finds")));
        lines
    }

    /// Best first.
    pub fn search(&self, query: &str, kind: Option<Kind>) -> Vec<&Note> {
        let notes = self.notes.iter().filter(|note| kind.is_none_or(|kind| note.kind == kind));
        ranked(notes, query, |note| {
            (format!("{} {}", note.name, note.description), note.body.clone())
        })
    }

    /// Names differ by more than case, since some file systems cannot tell those apart.
    fn find(&self, name: &Name) -> Result<Option<&Note>, Error> {
        let file = file_of(name).to_lowercase();
        match self.flaws.iter().find(|flaw| flaw.file.to_lowercase() == file) {
            Some(flaw) => invalid(format!("{flaw}. Mend or delete that file")),
            None => Ok(self.notes.iter().find(|note| file_of(&note.name).to_lowercase() == file)),
        }
    }

    pub fn get(&self, name: &Name) -> Result<&Note, Error> {
        let names = self.notes.iter().map(|note| note.name.as_str());
        match (self.find(name)?, closest(name.as_str(), names)) {
            (Some(note), _) => Ok(note),
            (None, Some(meant)) => {
                invalid(format!("there is no note {name}; did you mean {meant}?"))
            }
            (None, None) => invalid(format!("there is no note {name}; memory_read lists them all")),
        }
    }

    /// The note that `draft` makes.
    fn merge(&self, draft: Draft, change: &Change) -> Result<Note, Error> {
        let Draft { name, kind, description, body } = draft;
        let description = description.as_deref().map(one_line).filter(|text| !text.is_empty());
        let (old, body) = match (self.find(&name)?, change) {
            (None, Change::Create | Change::Append) => {
                return self.create(Draft { name, kind, description, body });
            }
            (Some(old), Change::Append) => (old, format!("{}\n\n{}", old.body, body.trim())),
            (Some(old), Change::Replace(version)) if *version == old.version => (old, body),
            (_, Change::Replace(_)) => {
                return invalid(format!("{name} has changed since you read it; read it again"));
            }
            (Some(_), Change::Create) => {
                return invalid(format!(
                    "{name} exists. Give append: true, or read it and give its version as replaces"
                ));
            }
        };
        let description = description.unwrap_or_else(|| old.description.clone());
        // Twins made by hand can still be added to.
        if !description.eq_ignore_ascii_case(&old.description) {
            self.check_unused(&description)?;
        }
        Ok(Note { kind: kind.unwrap_or(old.kind), description, body, ..old.clone() })
    }

    fn create(&self, Draft { name, kind, description, body }: Draft) -> Result<Note, Error> {
        let (Some(kind), Some(description)) = (kind, description) else {
            return invalid("a new note needs a type and a description");
        };
        if file_of(&name).eq_ignore_ascii_case(INDEX) {
            return invalid(format!("{INDEX} is the index; give the note another name"));
        }
        if self.notes.len() + self.flaws.len() >= MOST_NOTES {
            return invalid(format!("a desk holds {MOST_NOTES} notes; forget or merge some"));
        }
        self.check_unused(&description)?;
        let (updated_at, version, front) = Default::default();
        Ok(Note { name, kind, description, updated_at, version, body, front })
    }

    fn check_unused(&self, description: &str) -> Result<(), Error> {
        match self.notes.iter().find(|note| note.description.eq_ignore_ascii_case(description)) {
            Some(twin) => invalid(format!("{} has that description; add to it instead", twin.name)),
            None => Ok(()),
        }
    }
}

fn file_of(name: &Name) -> String {
    format!("{name}.md")
}

/// `None` if it was removed after it was listed.
fn read(folder: &Folder, file: &str) -> Result<Option<Note>, String> {
    let name = file.parse().ok().filter(|name| file_of(name) == file);
    let name = name.ok_or("rename it, with up to 80 letters, digits, - and _")?;
    let text = folder.read(file, LARGEST_NOTE).map_err(|error| error.cause.to_string())?;
    text.map(|text| Note::parse(name, &text)).transpose()
}

#[derive(Debug, Clone)]
pub struct Memory {
    desk: PathBuf,
}

impl Memory {
    pub fn of(desk: &Path) -> Self {
        Self { desk: desk.to_owned() }
    }

    pub fn read(&self) -> Result<Notes, Error> {
        let folder = Folder::open(&self.desk)?.child(FOLDER)?;
        folder.map_or_else(|| Ok(Notes::default()), |folder| Notes::of(&folder))
    }

    /// Returns the note as it now is.
    pub fn write(&self, draft: Draft, change: &Change, now: Time) -> Result<Note, Error> {
        self.change(|folder, all| {
            let note = all.merge(draft, change)?;
            let file = file_of(&note.name);
            let text = note.text(now).or_else(|why| {
                invalid(format!("{}. Mend that file", Flaw { file: file.clone(), why }))
            })?;
            if text.len() > LARGEST_NOTE {
                return invalid(format!("a note holds {} KB; split it", LARGEST_NOTE / 1024));
            }
            let note = Note::parse(note.name, &text).map_err(Error::Invalid)?;
            folder.replace(&file, &text)?;
            all.remove(&note.name);
            all.notes.push(note.clone());
            all.sort();
            Ok(note)
        })
    }

    pub fn forget(&self, name: &Name) -> Result<(), Error> {
        self.change(|folder, all| {
            let name = all.get(name)?.name.clone();
            all.remove(&name);
            Ok(folder.remove(&file_of(&name))?)
        })
    }

    /// Brings the index up to date with notes that were edited by hand. It makes no folder, and
    /// takes the lock only if there is something to write.
    pub fn refresh_index(&self, notes: &Notes) -> Result<(), Error> {
        match Folder::open(&self.desk)?.child(FOLDER)? {
            Some(folder) if folder.read(INDEX, LARGEST_INDEX)? != Some(index_text(notes)) => {
                self.change(|_, _| Ok(()))
            }
            _ => Ok(()),
        }
    }

    /// `change` does to the notes what it does to their folder, so that they are read only once.
    fn change<T>(
        &self,
        change: impl FnOnce(&Folder, &mut Notes) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let desk = Folder::open(&self.desk)?;
        let _lock = lock(&self.desk)?;
        let folder = desk.make_child(FOLDER)?;
        let mut all = Notes::of(&folder)?;
        let changed = change(&folder, &mut all)?;
        // The change is stored, and no reader of ours depends on the index.
        let _ = write_index(&folder, &all);
        Ok(changed)
    }
}

const LARGEST_INDEX: usize = 1 << 20;

fn index_text(notes: &Notes) -> String {
    notes.index(INDEXED).iter().fold(INDEX_HEADING.into(), |text, line| text + line + "\n")
}

fn write_index(folder: &Folder, notes: &Notes) -> Result<(), Error> {
    let (old, new) = (folder.read(INDEX, LARGEST_INDEX)?, index_text(notes));
    match old {
        Some(old) if old == new => return Ok(()),
        Some(old) if !old.starts_with(INDEX_HEADING) => {
            let earlier = folder.read(EARLIER_INDEX, LARGEST_INDEX)?.unwrap_or_default();
            folder.replace(EARLIER_INDEX, earlier + &old)?;
        }
        _ => {}
    }
    Ok(folder.replace(INDEX, &new)?)
}
