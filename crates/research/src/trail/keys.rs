//! Receipts: HMAC-SHA-256 under a key that each home makes for itself and no agent can read.

use std::{
    cell::RefCell,
    collections::HashMap,
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use checkrein_store::{Digest, Durability, FileError, Home};
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use crate::Error;

const FORMAT: u32 = 1;
type Signer = Hmac<Sha256>;

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    key: Digest,
}

pub(super) struct Keys {
    home: Home,
    /// By the id of their home.
    found: RefCell<HashMap<String, Option<Signer>>>,
}

impl std::fmt::Debug for Keys {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Keys").finish_non_exhaustive()
    }
}

/// A file of the trail's that is kept in a home.
pub(super) fn in_home(home: &Home, name: impl AsRef<Path>) -> PathBuf {
    home.path().join("research").join(name)
}

/// Held while one of those files is changed.
pub(super) fn lock(home: &Home, name: &str) -> Result<checkrein_store::Lock, FileError> {
    let path = in_home(home, format!("{name}.lock"));
    let lock = home.disk().hold(&path, Duration::from_secs(20))?;
    lock.ok_or_else(|| FileError::new(&path, io::Error::other("it is held; try again")))
}

impl Keys {
    pub(super) fn of(home: &Home) -> Self {
        Self { home: home.clone(), found: RefCell::default() }
    }

    pub(super) fn sign(&self, text: &str) -> Result<String, Error> {
        let signer = read(&self.home)?.map_or_else(|| self.create(), Ok)?;
        self.found.borrow_mut().insert(self.home.id().into(), Some(signer.clone()));
        let receipt = signer.chain_update(text).finalize().into_bytes();
        Ok(receipt.iter().map(|byte| format!("{byte:02x}")).collect())
    }

    /// Whether `receipt` signs `text`, or `None` if this machine lacks the key of that home.
    pub(super) fn check(&self, home: &str, text: &str, receipt: &str) -> Option<bool> {
        let mut found = self.found.borrow_mut();
        let signer = found.entry(home.into()).or_insert_with(|| self.look_for(home)).clone()?;
        let byte = |at| u8::from_str_radix(receipt.get(at..at + 2)?, 16).ok();
        let bytes: Option<Vec<_>> = (0..receipt.len()).step_by(2).map(byte).collect();
        Some(bytes.is_some_and(|bytes| signer.chain_update(text).verify_slice(&bytes).is_ok()))
    }

    /// A desk may have been attached to another of the owner's homes.
    fn look_for(&self, id: &str) -> Option<Signer> {
        let others = || {
            let paths = Home::locate_all().ok()?;
            let open = |path: &PathBuf| Home::open(self.home.disk().clone(), path).ok();
            paths.iter().filter_map(open).find(|home| home.id() == id)
        };
        let home = Some(self.home.clone()).filter(|home| home.id() == id).or_else(others)?;
        read(&home).ok()?
    }

    fn create(&self) -> Result<Signer, FileError> {
        let (path, _lock) = (in_home(&self.home, "key.json"), lock(&self.home, "key")?);
        if let Some(signer) = read(&self.home)? {
            return Ok(signer);
        }
        let stored =
            Stored { format: FORMAT, key: Digest::random().map_err(FileError::at(&path))? };
        self.home.disk().write_json(&path, &stored, Durability::Synced)?;
        signer(&stored).map_err(FileError::at(&path))
    }
}

fn read(home: &Home) -> Result<Option<Signer>, FileError> {
    let path = in_home(home, "key.json");
    let stored: Option<Stored> = home.disk().read_json(&path)?;
    stored.as_ref().map(signer).transpose().map_err(FileError::at(&path))
}

fn signer(stored: &Stored) -> io::Result<Signer> {
    Signer::new_from_slice(stored.key.as_str().as_bytes()).map_err(io::Error::other)
}
