//! What pages need to know of a whole ledger, kept in memory and brought up to date on each visit.
//!
//! A little that is new is read on the spot. A lot is read by a thread, while pages say so.

mod entries;
mod fold;
mod marks;

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    thread::{self, JoinHandle},
};

use checkrein_store::{Home, Stat};
use checkrein_trading::Ledger;

pub(crate) use self::{
    entries::{Closed, Decided, Epoch, Outcome, Place},
    fold::Index,
    marks::{Filled, Purpose, Stops},
};

/// The most that a visit waits for: a few thousand records.
const READ_AT_ONCE: u64 = 4 << 20;

/// How far the reading of a long ledger has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Progress {
    pub(crate) percent: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Indexes(BTreeMap<String, Slot>);

#[derive(Debug, Default)]
struct Slot {
    index: Index,
    /// The thread that has taken the index away, and the offset that it has reached.
    reader: Option<(JoinHandle<Index>, Arc<AtomicU64>)>,
}

impl Indexes {
    pub(crate) fn current(&mut self, home: &Home, account: &str) -> Result<&Index, Progress> {
        let (slot, ledger) =
            (self.0.entry(account.to_owned()).or_default(), Ledger::of(home, account));
        let file: Stat = home.disk().stat(ledger.log().path()).ok().flatten().unwrap_or_default();
        if let Some((reader, _)) = slot.reader.take_if(|(reader, _)| reader.is_finished()) {
            slot.index = reader.join().unwrap_or_default();
        }
        if let Some((_, reached)) = &slot.reader {
            return Err(Progress {
                percent: reached.load(Ordering::Relaxed) * 100 / file.len.max(1),
            });
        }
        if slot.index.file == file {
            return Ok(&slot.index);
        }
        if !slot.index.is_continued_by(&ledger, file) {
            slot.index = Index::default();
        }
        if file.len - slot.index.file.len <= READ_AT_ONCE {
            slot.index.follow(&ledger, file, &AtomicU64::default());
            return Ok(&slot.index);
        }
        let (mut index, reached) = (std::mem::take(&mut slot.index), Arc::<AtomicU64>::default());
        let progress = reached.clone();
        let reader = thread::spawn(move || {
            index.follow(&ledger, file, &progress);
            index
        });
        slot.reader = Some((reader, reached));
        Err(Progress { percent: 0 })
    }
}
