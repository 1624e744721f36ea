//! The last screen of each strategy, which the next is compared with and the gate reads.

use std::path::{Path, PathBuf};

use checkrein_market::{Date, StrategyName};
use checkrein_signals::{Screen, Strategy};
use checkrein_store::{Digest, Disk, Durability, FileError, Home};
use serde::{Deserialize, Serialize};

use crate::Strategies;

const FORMAT: u32 = 1;
const FOLDER: &str = "screens";
/// A wide universe has thousands of near misses, and only the nearest are of use later.
const NEAR_MISSES_KEPT: usize = 100;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SavedScreen {
    format: u32,
    /// Of the text that was screened, so that an edit does not inherit its episode.
    hash: Digest,
    pub screen: Screen,
}

impl SavedScreen {
    /// Compares `screen` with the last one of an earlier day, and saves it in that one's place.
    ///
    /// `source` names any bars, universe or file that are not the home's and the desk's own. Such
    /// a screen is kept apart, where the gate never looks.
    pub fn renew(
        home: &Home,
        strategy: &Strategy,
        source: Option<Digest>,
        screen: &mut Screen,
    ) -> Result<(), FileError> {
        let path = path(home.path(), strategy.name, source);
        match read(&**home.disk(), &path).map(|saved| saved.screen) {
            Some(last) if last.day < screen.day => {
                let earlier: Vec<_> = last.candidates.iter().map(|one| one.pick()).collect();
                screen.compare(Some(last.day), &earlier);
            }
            // Screening twice in a day must not turn its new signals into old ones.
            Some(last) if last.day == screen.day => {
                screen.compare(last.diff.since, &last.diff.earlier());
            }
            _ => {}
        }
        if screen.is_blind() {
            return Ok(());
        }
        let mut saved =
            Self { format: FORMAT, hash: Strategies::hash(strategy), screen: screen.clone() };
        saved.screen.near_misses.truncate(NEAR_MISSES_KEPT);
        // The next screen tells new signals from old by this one, so it is more than a cache.
        home.disk().write_json(&path, &saved, Durability::Synced)
    }

    /// Those of the home's own bars, by strategy.
    pub fn all(home: &Home) -> Vec<Self> {
        let entries = std::fs::read_dir(home.path().join(FOLDER)).into_iter().flatten().flatten();
        let paths = entries.map(|entry| entry.path());
        let paths = paths.filter(|path| path.extension().is_some_and(|end| end == "json"));
        let mut all: Vec<_> = paths.filter_map(|path| read(&**home.disk(), &path)).collect();
        all.sort_by_key(|saved| saved.screen.strategy);
        all
    }

    /// The day last screened with this text of a strategy, and which signal day of its episode
    /// that was.
    pub(crate) fn signal_day(
        disk: &dyn Disk,
        home: &Path,
        name: StrategyName,
        hash: Digest,
    ) -> Option<(Date, u16)> {
        let saved = read(disk, &path(home, name, None)).filter(|saved| saved.hash == hash)?;
        Some((saved.screen.day, saved.screen.episode?.signal_day?))
    }
}

fn path(home: &Path, name: StrategyName, source: Option<Digest>) -> PathBuf {
    match source {
        None => home.join(FOLDER).join(format!("{name}.json")),
        Some(source) => home.join(FOLDER).join("other").join(format!("{name}-{source}.json")),
    }
}

/// It is a cache, so one that cannot be read is absent.
fn read(disk: &dyn Disk, path: &Path) -> Option<SavedScreen> {
    disk.read_json(path).ok().flatten().filter(|saved: &SavedScreen| saved.format == FORMAT)
}
