//! The caches beside a log that spare a reader from going through all of it.
//!
//! Any may be deleted or garbled at any time; that only costs one full read.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Digest, Disk, Durability, Fold, Head, Stat, chain::from_json};

/// How the log's file stood when its last writer had synced it.
///
/// A file that still stands so has not been touched since, and need not be verified again. One
/// with fewer lines has lost records, which the chain alone cannot show.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Seal {
    pub(crate) lines: u64,
    pub(crate) file: Stat,
}

impl Seal {
    /// Padded to this, so that writing it in place leaves nothing of the old one.
    const LEN: usize = 128;

    pub(crate) fn read(disk: &dyn Disk, log: &Path) -> Self {
        let bytes = disk.read_at(&log.with_extension("seal"), 0, Self::LEN).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub(crate) fn write(&self, disk: &dyn Disk, log: &Path) {
        let mut bytes = serde_json::to_vec(self).unwrap_or_default();
        bytes.resize(Self::LEN, b' ');
        let _ = disk.overwrite(&log.with_extension("seal"), &bytes);
    }
}

#[derive(Serialize, Deserialize)]
struct Snapshot<F> {
    head: Head,
    state: F,
}

/// The first line of a snapshot, which binds it to its contents and to the code that folded it.
fn stamp<F: Fold>(body: &[u8]) -> String {
    format!("{} {} {}\n", env!("CARGO_PKG_VERSION"), F::VERSION, Digest::of(body))
}

/// Which of a log's snapshots.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Kept {
    Latest,
    /// The one of the state after this line.
    Milestone(u64),
}

impl Kept {
    fn path(self, log: &Path) -> PathBuf {
        match self {
            Self::Latest => log.with_extension("snapshot"),
            Self::Milestone(line) => log.with_extension("milestones").join(line.to_string()),
        }
    }
}

pub(crate) fn load<F: Fold>(disk: &dyn Disk, log: &Path, kept: Kept) -> Option<(Head, F)> {
    let bytes = disk.read(&kept.path(log), 64 << 20).ok()??;
    let (first_line, body) = bytes.split_at_checked(memchr::memchr(b'\n', &bytes)? + 1)?;
    if first_line != stamp::<F>(body).as_bytes() {
        return None;
    }
    let Snapshot { head, state } = from_json(body).ok()?;
    head.is_in(disk, log).then_some((head, state))
}

pub(crate) fn save<F: Fold>(disk: &dyn Disk, log: &Path, kept: Kept, head: Head, state: &F) {
    if let Ok(body) = serde_json::to_vec(&Snapshot { head, state }) {
        let bytes = [stamp::<F>(&body).as_bytes(), &body].concat();
        let _ = disk.replace(&kept.path(log), &bytes, Durability::Cache);
    }
}
