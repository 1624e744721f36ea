//! What `attach` put in a desk, so that an update or `detach` can tell it from the owner's work.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use checkrein_store::Digest;
use serde::{Deserialize, Serialize};

use crate::{Error, Host, PROTECTED, covers, folder, merge::Merged};

pub(crate) const MANIFEST: &str = ".checkrein/desk.json";
const FORMAT: u32 = 1;

/// It lies in the desk, so it is a record and never an authority.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    pub home: PathBuf,
    pub hosts: BTreeSet<Host>,
    pub(crate) files: BTreeMap<String, Record>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum Record {
    Prose { sha256: Digest },
    Program { sha256: Digest },
    Block { sha256: Digest, created: bool },
    Settings { created: bool, merged: Merged },
}

impl Manifest {
    pub(crate) fn new(
        home: PathBuf,
        hosts: BTreeSet<Host>,
        files: BTreeMap<String, Record>,
    ) -> Self {
        Self { format: FORMAT, home, hosts, files }
    }

    /// `None` if the folder has not been attached.
    pub fn read(desk: &Path) -> Result<Option<Self>, Error> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let path = folder::locate(desk, MANIFEST)?;
        let Some(found) = folder::read(&path)? else { return Ok(None) };
        let damaged = |why: String| {
            Error::unfit(
                &path,
                format!("it is damaged ({why}); restore it, or delete it and attach again"),
            )
        };
        if serde_json::from_str(&found.text).is_ok_and(|Version { format }| format > FORMAT) {
            return Err(Error::unfit(&path, "a newer Checkrein wrote it; upgrade"));
        }
        let manifest: Self =
            serde_json::from_str(&found.text).map_err(|error| damaged(error.to_string()))?;
        let is_protected = |name: &str| PROTECTED.iter().any(|path| covers(path, name));
        let is_foreign =
            |name: &&String| name.contains("..") || !(is_protected(name) || *name == ".gitignore");
        match manifest.files.keys().find(is_foreign) {
            Some(name) => Err(damaged(format!("{name:?} is not a file that attach writes"))),
            None => Ok(Some(manifest)),
        }
    }
}
