//! Reads records, and says whether each is what was signed.

use std::{collections::HashMap, fmt, path::Path};

use checkrein_market::Time;
use serde::{Serialize, Serializer};

use super::{Detail, Id, Kind, LARGEST_RECORD, Link, Record, Trail, record::split_receipt};
use crate::{Error, folder::Folder, invalid};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Standing {
    Verified,
    /// A dataset whose manifest verifies, and whose rows the owner has taken away.
    Withdrawn,
    Missing,
    Unreadable(String),
    Edited,
    /// Signed by a home whose key is not here.
    Foreign,
    /// It verifies, but is not the record that was cited under its id.
    Replaced,
    /// It verifies, and something that it rests on does not.
    Undermined(Id, Box<Standing>),
}

impl Standing {
    pub fn is_sound(&self) -> bool {
        matches!(self, Self::Verified | Self::Withdrawn)
    }

    pub fn word(&self) -> &'static str {
        match self {
            Self::Verified => "verified",
            Self::Withdrawn => "withdrawn",
            Self::Missing => "missing",
            Self::Unreadable(_) => "unreadable",
            Self::Edited => "edited",
            Self::Foreign => "foreign",
            Self::Replaced => "replaced",
            Self::Undermined(..) => "undermined",
        }
    }

    pub fn hint(&self) -> &'static str {
        match self {
            Self::Verified => "",
            Self::Withdrawn => "Use other data.",
            Self::Missing => "research_search lists what there is.",
            Self::Foreign => "Restore that home, or save the work again here.",
            Self::Undermined(..) => "The owner can restore that file from git; or cite other work.",
            _ => "The owner can restore its file from git, or delete it.",
        }
    }
}

/// Completes a sentence that begins with the record's id.
impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Verified => f.write_str("is verified"),
            Self::Withdrawn => f.write_str("was withdrawn by the owner"),
            Self::Missing => f.write_str("is not in this desk"),
            Self::Unreadable(why) => write!(f, "cannot be read: {why}"),
            Self::Edited => f.write_str("was edited after it was signed"),
            Self::Foreign => f.write_str("was signed by a home whose key is not on this machine"),
            Self::Replaced => f.write_str("is not the record that was cited"),
            Self::Undermined(input, why) => write!(f, "rests on {input}, which {why}"),
        }
    }
}

impl Serialize for Standing {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.word())
    }
}

/// Whatever is stored under an id.
#[derive(Debug, Clone)]
pub struct Found {
    pub id: Id,
    /// As its file now reads, which only a sound standing vouches for.
    pub record: Option<Record>,
    pub standing: Standing,
}

impl Found {
    fn unread(id: Id, standing: Standing) -> Self {
        Self { id, record: None, standing }
    }

    pub fn exists(&self) -> bool {
        self.standing != Standing::Missing
    }

    pub fn sound(&self) -> Option<&Record> {
        self.record.as_ref().filter(|_| self.standing.is_sound())
    }

    /// What is wrong with it, and what to do.
    pub fn complaint(&self) -> String {
        format!("{} {}. {}", self.id, self.standing, self.standing.hint()).trim_end().to_owned()
    }

    fn verified(self) -> Result<Record, Error> {
        match self {
            Self { record: Some(record), standing: Standing::Verified, .. } => Ok(record),
            _ => invalid(self.complaint()),
        }
    }

    fn links(&self) -> &[Link] {
        self.record.as_ref().map_or(&[], |record| &record.inputs)
    }
}

/// A record, and all that it rests on.
#[derive(Debug, Clone)]
pub struct Lineage {
    pub subject: Found,
    /// Each once, the nearest first.
    pub ancestors: Vec<Found>,
}

/// The inputs of a record that is about to be saved, all verified.
#[derive(Debug, Default)]
pub(super) struct Basis {
    pub(super) inputs: Vec<Record>,
    /// What those rest on in turn.
    pub(super) further: Vec<Record>,
}

impl Basis {
    pub(super) fn links(&self) -> Vec<Link> {
        self.inputs.iter().map(Record::link).collect()
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Record> {
        self.inputs.iter().chain(&self.further)
    }

    /// Refuses an input that was not yet known at `cutoff`.
    pub(super) fn known_by(&self, cutoff: Time) -> Result<(), Error> {
        let dated = self.inputs.iter().filter(|input| input.id.kind() != Kind::Run);
        match dated.max_by_key(|input| input.known) {
            Some(Record { id, known, .. }) if *known > cutoff => invalid(format!(
                "{id} became known at {known}, after the cutoff of {cutoff}. Leave it out; the \
                 earliest cutoff that admits it is {known}"
            )),
            _ => Ok(()),
        }
    }
}

/// A file's receipt, the text that it signs, and what that says.
pub(super) fn read(desk: &Path, id: Id) -> Result<(String, String, Record), Standing> {
    let unreadable = |why: checkrein_store::FileError| Standing::Unreadable(why.cause.to_string());
    let folder = Folder::at(desk, &id.folder()).map_err(unreadable)?.ok_or(Standing::Missing)?;
    let file = folder.read(&id.file(), LARGEST_RECORD).map_err(unreadable)?;
    let file = file.ok_or(Standing::Missing)?;
    let (receipt, signed) =
        split_receipt(&file).ok_or_else(|| Standing::Unreadable("it has no receipt".into()))?;
    let record = Record::parse(signed).map_err(Standing::Unreadable)?;
    if record.id != id {
        return Err(Standing::Unreadable(format!("it is a copy of {}", record.id)));
    }
    Ok((receipt.into(), signed.into(), record))
}

impl Trail {
    /// One record, judged by its own receipt alone.
    pub fn find(&self, id: Id) -> Found {
        match self.find_at_any_time(id) {
            Found { record: Some(record), .. } if self.is_ahead(&record) => {
                Found::unread(id, Standing::Missing)
            }
            found => found,
        }
    }

    /// A real clock that is set back must not make records vanish.
    pub(super) fn horizon(&self) -> Time {
        if self.home.realm() == checkrein_store::Realm::Simulated { self.now } else { Time::MAX }
    }

    fn is_ahead(&self, record: &Record) -> bool {
        record.recorded > self.horizon()
    }

    pub(super) fn find_at_any_time(&self, id: Id) -> Found {
        let (receipt, signed, record) = match read(&self.desk, id) {
            Ok(read) => read,
            Err(standing) => return Found::unread(id, standing),
        };
        let is_withdrawn = || self.find_at_any_time(id.companion(Kind::Withdrawal)).exists();
        let standing = match self.keys.check(&record.home, &signed, &receipt) {
            Some(true) if id.kind() == Kind::Dataset && is_withdrawn() => Standing::Withdrawn,
            Some(true) => Standing::Verified,
            Some(false) => Standing::Edited,
            None => Standing::Foreign,
        };
        Found { id, record: Some(record), standing }
    }

    /// One record, judged with all that it rests on.
    pub fn lineage(&self, id: Id) -> Lineage {
        let mut subject = self.find(id);
        let ancestors = self.follow(subject.links().to_vec());
        let flawed = ancestors.iter().find(|found| !found.standing.is_sound());
        if let Some(flawed) = flawed.filter(|_| subject.standing.is_sound()) {
            subject.standing = Standing::Undermined(flawed.id, flawed.standing.clone().into());
        }
        Lineage { subject, ancestors }
    }

    /// [`lineage`](Self::lineage), for the exact record that something outside the trail cited.
    pub fn lineage_of(&self, link: Link) -> Lineage {
        let mut lineage = self.lineage(link.id);
        check_against(&mut lineage.subject, link);
        lineage
    }

    fn follow(&self, mut links: Vec<Link>) -> Vec<Found> {
        let (mut found, mut places, mut next) = (Vec::<Found>::new(), HashMap::new(), 0);
        while let Some(&link) = links.get(next) {
            next += 1;
            let place = *places.entry(link.id).or_insert_with(|| {
                let one = self.find(link.id);
                links.extend(one.links());
                found.push(one);
                found.len() - 1
            });
            found.get_mut(place).into_iter().for_each(|one| check_against(one, link));
        }
        found
    }

    /// A record that verifies, with all that it rests on.
    pub fn require(&self, id: Id) -> Result<Record, Error> {
        self.lineage(id).subject.verified()
    }

    /// [`require`](Self::require), for an argument that takes one kind.
    pub fn require_a(&self, kind: Kind, id: Id) -> Result<Record, Error> {
        if id.kind() != kind {
            return invalid(format!("{id} is the wrong kind; give an id that begins with {kind}-"));
        }
        self.require(id)
    }

    pub(super) fn basis(&self, ids: impl IntoIterator<Item = Id>) -> Result<Basis, Error> {
        let mut basis = Basis::default();
        for id in ids {
            if basis.inputs.iter().all(|input| input.id != id) {
                let Lineage { subject, ancestors } = self.lineage(id);
                basis.inputs.push(subject.verified()?);
                basis.further.extend(ancestors.into_iter().filter_map(|found| found.record));
            }
        }
        Ok(basis)
    }

    /// Counts the records, and says what is wrong with each that fails, a dataset's file included.
    pub fn verify_all(&self) -> Result<(usize, Vec<(Id, String)>), Error> {
        let (mut count, mut faults) = (0, Vec::new());
        for kind in Kind::ALL {
            let all = self.ids(kind)?.into_iter().map(|id| self.lineage(id).subject);
            for Found { id, record, standing } in all.filter(Found::exists) {
                count += 1;
                let fault = match (standing, record.map(|record| record.detail)) {
                    (Standing::Verified, Some(Detail::Dataset(dataset))) => {
                        self.check_rows(&dataset).err().map(|why| why.to_string())
                    }
                    (standing, _) => (!standing.is_sound()).then(|| format!("it {standing}")),
                };
                faults.extend(fault.map(|fault| (id, fault)));
            }
        }
        Ok((count, faults))
    }

    /// The id of every record of a kind, from the folder itself.
    pub fn ids(&self, kind: Kind) -> Result<Vec<Id>, Error> {
        let names = Folder::at(&self.desk, &kind.folder())?.map(|folder| folder.names());
        let id = |name: &String| {
            let id: Id = name.strip_suffix(".md")?.parse().ok()?;
            (id.kind() == kind && id.file() == *name).then_some(id)
        };
        Ok(names.transpose()?.iter().flatten().filter_map(id).collect())
    }
}

fn check_against(found: &mut Found, link: Link) {
    if found.sound().is_some_and(|record| record.hash != link.hash) {
        found.standing = Standing::Replaced;
    }
}
