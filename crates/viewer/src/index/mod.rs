//! What pages need to know of a whole ledger, kept in memory and brought up to date on each visit.
//!
//! A little that is new is read on the spot. A lot is read by a thread, while pages say so.

mod asides;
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

use checkrein_runner::Cycles;
use checkrein_store::{Home, Stat};
use checkrein_trading::Ledger;

pub(crate) use self::{
    asides::{Aside, Asides},
    entries::{Closed, Decided, Epoch, Outcome, Place},
    fold::Index,
    marks::{Filled, Purpose, Stops},
};

/// The most that a visit waits for: a few thousand records.
pub(crate) const READ_AT_ONCE: u64 = 4 << 20;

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

/// An account's two logs, and how their files stand now.
struct Logs {
    ledger: (Ledger, Stat),
    cycles: (Cycles, Stat),
}

impl Logs {
    fn of(home: &Home, account: &str) -> Self {
        let (ledger, cycles) = (Ledger::of(home, account), Cycles::of(home, account));
        let stat = |path| home.disk().stat(path).ok().flatten().unwrap_or_default();
        let files = (stat(ledger.log().path()), stat(cycles.path()));
        Self { ledger: (ledger, files.0), cycles: (cycles, files.1) }
    }

    /// Empties what no longer matches its log. Returns how many bytes are then left to read.
    fn reconcile(&self, index: &mut Index) -> u64 {
        let ((ledger, ledger_file), (_, cycles_file)) = (&self.ledger, &self.cycles);
        if index.file != *ledger_file && !index.is_continued_by(ledger, *ledger_file) {
            *index = Index::default();
        }
        if cycles_file.len < index.asides.file.len {
            index.asides = Asides::default();
        }
        (ledger_file.len - index.file.len) + (cycles_file.len - index.asides.file.len)
    }

    fn read_into(&self, index: &mut Index, reached: &AtomicU64) {
        if index.asides.file != self.cycles.1 {
            index.asides.follow(&self.cycles.0, self.cycles.1);
        }
        if index.file != self.ledger.1 {
            index.follow(&self.ledger.0, self.ledger.1, reached);
        }
    }
}

impl Indexes {
    pub(crate) fn current(&mut self, home: &Home, account: &str) -> Result<&Index, Progress> {
        let (slot, logs) = (self.0.entry(account.to_owned()).or_default(), Logs::of(home, account));
        if let Some((reader, _)) = slot.reader.take_if(|(reader, _)| reader.is_finished()) {
            slot.index = reader.join().unwrap_or_default();
        }
        if let Some((_, reached)) = &slot.reader {
            let percent = reached.load(Ordering::Relaxed) * 100 / logs.ledger.1.len.max(1);
            return Err(Progress { percent });
        }
        if logs.reconcile(&mut slot.index) <= READ_AT_ONCE {
            logs.read_into(&mut slot.index, &AtomicU64::default());
            return Ok(&slot.index);
        }
        let (mut index, reached) = (std::mem::take(&mut slot.index), Arc::<AtomicU64>::default());
        let progress = reached.clone();
        let reader = thread::spawn(move || {
            logs.read_into(&mut index, &progress);
            index
        });
        slot.reader = Some((reader, reached));
        Err(Progress { percent: 0 })
    }
}
