//! The names of records.

use std::{fmt, str::FromStr};

use checkrein_market::{ParseError, display_as_stored};
use checkrein_store::Digest;
use serde::{Deserialize, Serialize};

use super::FOLDER;

const DIGITS: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Run,
    Source,
    Dataset,
    Withdrawal,
    Calc,
    Artifact,
    Judgment,
    Adoption,
    /// A review of how a judgment was reached.
    Process,
    Postmortem,
    Lesson,
    Brain,
}

impl Kind {
    pub const ALL: [Self; 12] = [
        Self::Run,
        Self::Source,
        Self::Dataset,
        Self::Withdrawal,
        Self::Calc,
        Self::Artifact,
        Self::Judgment,
        Self::Adoption,
        Self::Process,
        Self::Postmortem,
        Self::Lesson,
        Self::Brain,
    ];

    /// Evidence belongs to no run, so any run may cite it.
    pub fn is_evidence(self) -> bool {
        matches!(self, Self::Source | Self::Dataset | Self::Calc)
    }

    pub(super) fn folder(self) -> String {
        format!("{FOLDER}/{self}")
    }
}

display_as_stored!(Kind);

/// Such as `artifact-3f9a1c2b7d`, and `artifact-3f9a1c2b7d-v2` for its second version.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Id {
    kind: Kind,
    stem: u64,
    version: u16,
}

impl Id {
    pub(super) fn new(kind: Kind, identity: Digest) -> Self {
        Self { kind, stem: identity.fingerprint() >> (64 - 4 * DIGITS), version: 1 }
    }

    pub fn kind(self) -> Kind {
        self.kind
    }

    pub fn version(self) -> u16 {
        self.version
    }

    pub fn at_version(self, version: u16) -> Self {
        Self { version, ..self }
    }

    pub(super) fn next(self) -> Self {
        self.at_version(self.version + 1)
    }

    /// What there is at most one of for this record shares its digits: a judgment's postmortem,
    /// a dataset's withdrawal, a calculation's table.
    pub fn companion(self, kind: Kind) -> Self {
        Self { kind, version: 1, ..self }
    }

    /// Its file, from the top of the desk.
    pub fn path(self) -> String {
        format!("{}/{}", self.folder(), self.file())
    }

    pub(super) fn folder(self) -> String {
        self.kind.folder()
    }

    pub(super) fn file(self) -> String {
        format!("{self}.md")
    }

    fn parse(text: &str) -> Option<Self> {
        let (kind, rest) = text.split_once('-')?;
        let (stem, version) = rest.split_once("-v").unwrap_or((rest, "1"));
        let kind = Kind::ALL.into_iter().find(|one| one.to_string() == kind)?;
        let is_stem = stem.len() == DIGITS && stem.bytes().all(|byte| byte.is_ascii_hexdigit());
        let version =
            version.parse().ok().filter(|version| is_stem && (1..=9999).contains(version))?;
        Some(Self { kind, stem: u64::from_str_radix(stem, 16).ok()?, version })
    }
}

impl FromStr for Id {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let expected = "a record's id as a tool gave it, such as artifact-3f9a1c2b7d";
        Self::parse(text.trim()).ok_or_else(|| ParseError::new(text, expected))
    }
}

impl TryFrom<String> for Id {
    type Error = ParseError;

    fn try_from(text: String) -> Result<Self, ParseError> {
        text.parse()
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:0DIGITS$x}", self.kind, self.stem)?;
        if self.version > 1 { write!(f, "-v{}", self.version) } else { Ok(()) }
    }
}
