//! Counts what the schedules did, so that a run which tested nothing cannot pass for a clean one.

use std::fmt;

macro_rules! counts {
    ($($name:ident => $label:literal,)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Count { $(#[doc = $label] $name,)+ }

        const LABELS: &[&str] = &[$($label),+];
    };
}

counts! {
    Schedules => "schedules",
    Steps => "steps",
    Turns => "turns",
    Records => "ledger records verified",
    Entries => "entries sent",
    ApprovedEntries => "entries sent on a ticket",
    Exits => "exits sent",
    ExitsWithoutLedger => "exits sent without the ledger",
    Amendments => "amendments sent",
    Cancels => "cancels sent",
    Refusals => "requests refused",
    Retries => "retries recognised",
    Fills => "fills",
    PartialFills => "partial fills",
    ManualTrades => "trades by hand",
    Trips => "schedules with a tripped limit",
    Flattens => "flattens under faults",
    Crashes => "crashes",
    PowerCuts => "power cuts",
    LostWrites => "unsynced writes lost or torn",
    FullDisk => "writes refused by a full disk",
    StuckLocks => "locks that could not be had",
    DamagedLedgers => "damaged ledgers",
    BrokenMandates => "broken mandates",
    Halts => "halts",
    HaltsMidTurn => "halts inside a turn",
    Sleeps => "sleeps",
    ClockJumps => "clock jumps",
    FrozenFeeds => "frozen feeds",
    LostRequests => "requests lost",
    LostReplies => "replies lost",
    LateRequests => "requests that took effect late",
    Throttled => "requests throttled",
    LateRejections => "orders accepted and then rejected",
    LaggingReports => "reports that lagged",
    RepeatedFills => "fills reported twice in one list",
    Outages => "reports missing or incomplete",
    BlindExits => "races: exits sent after a fill not yet reported",
    Accidents => "races: positions opened by an exit",
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tally([u64; LABELS.len()]);

impl Default for Tally {
    fn default() -> Self {
        Self([0; LABELS.len()])
    }
}

impl Tally {
    pub(crate) fn add(&mut self, count: Count, more: usize) {
        if let Some(total) = self.0.get_mut(count as usize) {
            *total += more as u64;
        }
    }

    pub(crate) fn note(&mut self, count: Count) {
        self.add(count, 1);
    }

    #[must_use]
    pub fn plus(mut self, other: &Self) -> Self {
        self.0.iter_mut().zip(other.0).for_each(|(total, more)| *total += more);
        self
    }

    /// What never happened. The races come last and are left out: they are results, and rare.
    pub fn unexercised(&self) -> Vec<&'static str> {
        let counts = LABELS.iter().zip(self.0).take(Count::BlindExits as usize);
        counts.filter(|&(_, total)| total == 0).map(|(&label, _)| label).collect()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        LABELS.iter().zip(self.0).try_for_each(|(label, total)| writeln!(f, "{total:>12}  {label}"))
    }
}
