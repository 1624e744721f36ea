//! Works out what `attach` or `detach` would change, and then changes it.
//!
//! 1. Every file is read and checked before any is written.
//! 2. No edit of the owner's is lost: it stays in place, or a copy is kept.
//! 3. Attaching again with nothing new changes nothing.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use checkrein_store::{Digest, FileError};

use crate::{
    Desk, Error, Manifest,
    files::{self, Content},
    folder::{self, Access, Found},
    manifest::{MANIFEST, Record},
    merge::{self, Block, Merged, Setting},
};

/// Edits that had to give way.
const KEPT: &str = ".checkrein/kept";
/// Our newer text for files that the owner has edited.
const NEWER: &str = ".checkrein/newer";

#[derive(Debug)]
pub struct Plan {
    desk: PathBuf,
    /// In the order of writing: copies of edits first, and the manifest last.
    pub changes: Vec<Change>,
    /// What the owner should know about their own edits.
    pub notes: Vec<String>,
    records: BTreeMap<String, Record>,
    /// Two names may lead to one file, and then the first has it.
    claimed: BTreeSet<PathBuf>,
}

#[derive(Debug)]
pub struct Change {
    /// Relative to the desk.
    pub name: String,
    path: PathBuf,
    access: Access,
    /// `None` where there is no file.
    pub before: Option<String>,
    pub after: Option<String>,
}

/// One file as it is now.
struct File<'a> {
    name: &'a str,
    path: PathBuf,
    found: Option<Found>,
    record: Option<&'a Record>,
}

impl Plan {
    pub fn attach(desk: &Desk) -> Result<Self, Error> {
        desk.check()?;
        let old = Manifest::read(&desk.folder)?.map(|manifest| manifest.files).unwrap_or_default();
        let mut plan = Self::new(&desk.folder);
        for (name, content) in files::all(desk) {
            plan.file(&name, Some(content), &old)?;
        }
        plan.retire(&old)?;
        let manifest = Manifest::new(desk.home.clone(), desk.hosts.clone(), plan.records.clone());
        let text = serde_json::to_string_pretty(&manifest)
            .map_err(|error| FileError::new(&desk.folder, error.into()))?;
        plan.manifest(Some(text + "\n"))
    }

    pub fn detach(desk: &Path) -> Result<Self, Error> {
        let manifest = Manifest::read(desk)?.ok_or_else(|| Error::NotAttached(desk.to_owned()))?;
        let mut plan = Self::new(desk);
        plan.retire(&manifest.files)?;
        plan.manifest(None)
    }

    pub fn carry_out(&self) -> Result<(), Error> {
        for Change { path, after, access, .. } in &self.changes {
            let done = match after {
                Some(text) => folder::write(path, text.as_bytes(), *access),
                None => folder::remove(&self.desk, path),
            };
            done.map_err(FileError::at(path))?;
        }
        Ok(())
    }

    fn new(desk: &Path) -> Self {
        let (records, claimed) = Default::default();
        Self { desk: desk.to_owned(), changes: Vec::new(), notes: Vec::new(), records, claimed }
    }

    /// Takes out whatever was generated before and is not wanted now.
    fn retire(&mut self, old: &BTreeMap<String, Record>) -> Result<(), Error> {
        old.keys().try_for_each(|name| self.file(name, None, old))
    }

    fn manifest(mut self, text: Option<String>) -> Result<Self, Error> {
        self.change(&self.open(MANIFEST, None)?, text);
        Ok(self)
    }

    fn open<'a>(&self, name: &'a str, record: Option<&'a Record>) -> Result<File<'a>, Error> {
        let path = folder::locate(&self.desk, name)?;
        Ok(File { name, found: folder::read(&path)?, path, record })
    }

    fn file(
        &mut self,
        name: &str,
        wanted: Option<Content>,
        old: &BTreeMap<String, Record>,
    ) -> Result<(), Error> {
        let file = self.open(name, old.get(name))?;
        if !self.claimed.insert(file.path.clone()) {
            return Ok(());
        }
        match (wanted, file.record) {
            (Some(Content::Prose(text)), _) => self.prose(&file, Some(text), old),
            (Some(Content::Program(text)), _) => self.program(&file, Some(text)),
            (Some(Content::Block(body)), _) => self.block(&file, Some(&body)),
            (Some(Content::Settings(settings)), _) => self.settings(&file, &settings),
            (None, Some(Record::Prose { .. })) => self.prose(&file, None, old),
            (None, Some(Record::Program { .. })) => self.program(&file, None),
            (None, Some(Record::Block { .. })) => self.block(&file, None),
            (None, _) => self.settings(&file, &[]),
        }
    }

    fn prose(
        &mut self,
        file: &File,
        wanted: Option<String>,
        old: &BTreeMap<String, Record>,
    ) -> Result<(), Error> {
        let name = file.name;
        if !file.is_edited(file.text(), wanted.as_deref()) {
            self.record(file, wanted.as_deref().map(|text| Record::Prose { sha256: hash(text) }));
            self.change(file, wanted);
            return Ok(());
        }
        let Some(text) = wanted else {
            self.notes.push(format!("{name} stays, because you edited it."));
            return Ok(());
        };
        self.record(file, file.record.cloned());
        if file.recorded_hash() == Some(hash(&text)) {
            self.notes.push(format!("{name} stays as you edited it."));
            return Ok(());
        }
        let newer = format!("{NEWER}/{}", flat(name));
        self.notes.push(format!("{name} stays as you wrote it. Checkrein's text is in {newer}."));
        self.file(&newer, Some(Content::Program(text)), old)
    }

    fn program(&mut self, file: &File, wanted: Option<String>) -> Result<(), Error> {
        if file.is_edited(file.text(), wanted.as_deref()) {
            self.keep_copy(file)?;
        }
        self.record(file, wanted.as_deref().map(|text| Record::Program { sha256: hash(text) }));
        let is_script = wanted.as_ref().is_some_and(|text| text.starts_with("#!"));
        self.change_with(file, wanted, if is_script { Access::Executable } else { Access::Usual });
        Ok(())
    }

    fn block(&mut self, file: &File, wanted: Option<&str>) -> Result<(), Error> {
        let block = Block::find(file.name, file.text().unwrap_or_default())
            .map_err(|why| Error::unfit(&file.path, why))?;
        if file.is_edited(block.body(), wanted) {
            self.keep_copy(file)?;
        }
        let is_all_ours =
            file.record.is_none() && block.body().is_some() && block.without().is_empty();
        let created = file.is_our_creation() || is_all_ours;
        self.record(file, wanted.map(|body| Record::Block { sha256: hash(body), created }));
        let text = wanted.map_or_else(|| block.without(), |body| block.with(body));
        self.change(file, Some(text).filter(|text| !(created && text.is_empty())));
        Ok(())
    }

    fn settings(&mut self, file: &File, wanted: &[Setting]) -> Result<(), Error> {
        let old = match file.record {
            Some(Record::Settings { merged, .. }) if file.found.is_some() => merged,
            _ => &Merged::default(),
        };
        let (text, outcome) =
            merge::settings(file.name, file.text().unwrap_or_default(), old, wanted)
                .map_err(|why| Error::unfit(&file.path, why))?;
        if outcome.lost_an_edit {
            self.keep_copy(file)?;
        }
        self.notes.extend(outcome.overridden.iter().map(|key| {
            format!("{}: a desk cannot use your `{key}`. `detach` puts it back.", file.name)
        }));
        if !outcome.doubted.is_empty() {
            self.notes.push(format!(
                "{}: the record of an earlier attach was lost, so `detach` leaves settings under \
                 `{}` that may be yours. Remove by hand any that are not.",
                file.name,
                outcome.doubted.join("`, `")
            ));
        }
        let (created, merged) = (file.is_our_creation() || outcome.was_all_ours, outcome.merged);
        self.record(file, (!wanted.is_empty()).then_some(Record::Settings { created, merged }));
        self.change(file, Some(text).filter(|_| !(created && outcome.is_empty)));
        Ok(())
    }

    fn keep_copy(&mut self, file: &File) -> Result<(), Error> {
        let text = file.text().unwrap_or_default();
        let copy = format!("{KEPT}/{}-{}", Digest::of(text).short(), flat(file.name));
        // A copy may hold secrets, and outlasts the privacy block.
        let ignore = format!("{KEPT}/.gitignore");
        for (name, text) in [(&ignore, "*\n"), (&copy, text)] {
            let kept = self.open(name, None)?;
            if self.claimed.insert(kept.path.clone()) {
                self.change_with(&kept, Some(text.to_owned()), Access::Private);
            }
        }
        self.notes
            .push(format!("{}: your edit had to give way, and is kept in {copy}.", file.name));
        Ok(())
    }

    fn record(&mut self, file: &File, record: Option<Record>) {
        self.records.extend(record.map(|record| (file.name.to_owned(), record)));
    }

    fn change(&mut self, file: &File, after: Option<String>) {
        self.change_with(file, after, Access::Usual);
    }

    fn change_with(&mut self, file: &File, after: Option<String>, access: Access) {
        let found = file.found.as_ref();
        let cannot_run =
            access == Access::Executable && found.is_some_and(|found| !found.is_executable);
        if cannot_run || found.map(|found| &found.bytes[..]) != after.as_deref().map(str::as_bytes)
        {
            let (name, path) = (file.name.to_owned(), file.path.clone());
            let before = file.text().map(String::from);
            self.changes.push(Change { name, path, access, before, after });
        }
    }
}

impl File<'_> {
    fn text(&self) -> Option<&str> {
        self.found.as_ref().map(|found| found.text.as_str())
    }

    fn recorded_hash(&self) -> Option<Digest> {
        match self.record? {
            Record::Prose { sha256 }
            | Record::Program { sha256 }
            | Record::Block { sha256, .. } => Some(*sha256),
            Record::Settings { .. } => None,
        }
    }

    /// Whether `ours`, the part that we generate, is neither what we wrote nor what we would write.
    fn is_edited(&self, ours: Option<&str>, wanted: Option<&str>) -> bool {
        let known = [self.recorded_hash(), wanted.map(hash)];
        ours.is_some_and(|text| !known.contains(&Some(hash(text))))
    }

    fn is_our_creation(&self) -> bool {
        use Record::{Block, Settings};
        self.found.is_none()
            || matches!(
                self.record,
                Some(Block { created: true, .. } | Settings { created: true, .. })
            )
    }
}

/// A checkout that changes line endings has made no edit.
fn hash(text: &str) -> Digest {
    Digest::of(text.replace("\r\n", "\n"))
}

/// A name under which no host would load the file.
fn flat(name: &str) -> String {
    format!("{}.txt", name.trim_start_matches('.').replace('/', "-"))
}
