//! The cycles in which an autonomous agent looked at a bar and asked for nothing. They reach no
//! gate, so they are in the run's log and not in the ledger.

use checkrein_market::Time;
use checkrein_runner::{Cycle, Cycles, Fired};
use checkrein_store::Stat;

const REASON_CHARACTERS: usize = 300;

#[derive(Debug, Clone)]
pub(crate) struct Aside {
    pub(crate) at: Time,
    pub(crate) cycle: u64,
    pub(crate) signals: Vec<Fired>,
    /// The start of the agent's last message.
    pub(crate) reason: String,
}

#[derive(Debug, Default)]
pub(crate) struct Asides {
    /// How the file stood when it was last read.
    pub(super) file: Stat,
    /// When the last cycle that was read began. It may not have ended, so it is read again.
    latest: Option<Time>,
    /// Oldest first.
    pub(crate) list: Vec<Aside>,
}

impl Asides {
    pub(super) fn follow(&mut self, cycles: &Cycles, file: Stat) {
        let from = self.latest.unwrap_or(Time::MIN);
        self.list.truncate(self.list.partition_point(|aside| aside.at < from));
        // The page of runs reports damage to this log.
        let _ = cycles.since(from, |cycle| {
            self.latest = Some(cycle.at);
            self.list.extend(cycle.stood_aside().then(|| Aside::of(cycle)));
        });
        self.file = file;
    }
}

impl Aside {
    fn of(Cycle { at, opening, closing, .. }: Cycle) -> Self {
        let result = closing.map(|closing| closing.result).unwrap_or_default();
        let reason = result.trim().chars().take(REASON_CHARACTERS).collect();
        Self { at, cycle: opening.number, signals: opening.signals, reason }
    }
}
