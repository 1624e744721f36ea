//! The calls that a login has made lately, counted across all processes of a home.

use std::{path::PathBuf, sync::Arc, time::Duration as Wait};

use checkrein_market::{Duration, Time};
use checkrein_store::Disk;
use serde::{Deserialize, Serialize};

use crate::Clock;

const FORMAT: u32 = 1;
/// The lock is held for one read and one write.
const PATIENCE: Wait = Wait::from_millis(500);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::seconds(30);

/// A broker's limit on one class of calls.
#[derive(Debug, Clone, Copy)]
pub struct Rate {
    /// Part of a file's name.
    pub name: &'static str,
    pub calls: usize,
    pub per: Duration,
}

/// How much of the rate a call may find used, and still go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Share {
    /// Half: reading an account again when nothing is known to have changed.
    Idle,
    /// Five eighths: prices that a turn polls.
    Prices,
    /// Three quarters: entries, and reads that someone waits for.
    Ordinary,
    /// Seven eighths: reading an account again for an exit that may well be refused.
    Exits,
    /// Exits, and the reports that they rest on. Only the broker can turn these away.
    Whole,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Page {
    format: u32,
    /// In a row.
    failures: u32,
    paused_until: Time,
    /// In milliseconds, oldest first.
    calls: Vec<i64>,
}

#[derive(Debug, Clone)]
pub(super) struct Budget {
    pub(super) disk: Arc<dyn Disk>,
    pub(super) clock: Arc<dyn Clock>,
    pub(super) path: PathBuf,
    pub(super) rate: Rate,
}

impl Budget {
    /// Counts one call, or says how long to wait for room.
    pub(super) fn spend(&self, share: Share) -> Result<(), Duration> {
        self.update(|page, now| {
            self.wait_for(share, page, now).map_or(Ok(()), Err)?;
            page.calls.push(now.millis());
            page.calls.drain(..page.calls.len().saturating_sub(self.rate.calls));
            Ok(())
        })
    }

    pub(super) fn has_room(&self, share: Share) -> bool {
        self.update(|page, now| self.wait_for(share, page, now).is_none())
    }

    /// Makes every process back off, for as long as the broker asked or else longer each time.
    pub(super) fn note_failure(&self, asked: Option<Duration>) {
        self.update(|page, now| {
            let doubled = Duration::from_millis(FIRST_PAUSE.millis() << page.failures.min(8));
            page.paused_until = now + asked.unwrap_or(doubled).min(LONGEST_PAUSE);
            page.failures = page.failures.saturating_add(1);
        });
    }

    pub(super) fn note_success(&self) {
        self.update(|page, _| (page.failures, page.paused_until) = Default::default());
    }

    fn wait_for(&self, share: Share, page: &Page, now: Time) -> Option<Duration> {
        let allowed = match share {
            Share::Idle => self.rate.calls / 2,
            Share::Prices => self.rate.calls * 5 / 8,
            Share::Ordinary => self.rate.calls * 3 / 4,
            Share::Exits => self.rate.calls * 7 / 8,
            Share::Whole => return None,
        };
        let in_the_way = page.calls.len().checked_sub(allowed).and_then(|old| page.calls.get(old));
        let frees = in_the_way.map_or(now, |&call| Time::from_millis(call) + self.rate.per);
        let resumes = if share == Share::Exits { now } else { page.paused_until };
        Some(frees.max(resumes) - now).filter(|&wait| wait > Duration::ZERO)
    }

    /// A file that cannot be locked, read or written stops no call: the broker has its own count.
    fn update<T>(&self, change: impl FnOnce(&mut Page, Time) -> T) -> T {
        let _lock = self.disk.lock(&self.path, PATIENCE);
        let old = self.disk.read_at(&self.path, 0, 64 << 10).unwrap_or_default();
        let mut page: Page = serde_json::from_slice(&old).unwrap_or_default();
        let now = self.clock.now();
        // What lies in the future is from before the clock was set back.
        page.calls
            .retain(|call| ((now - self.rate.per).millis() + 1..=now.millis()).contains(call));
        if page.paused_until > now + LONGEST_PAUSE {
            page.paused_until = now;
        }
        page.format = FORMAT;
        let result = change(&mut page, now);
        // It is written in place, since it is its own lock.
        let mut new = serde_json::to_vec(&page).unwrap_or_default();
        new.resize(new.len().max(old.len()), b' ');
        if new != old {
            let _ = self.disk.overwrite(&self.path, &new);
        }
        result
    }
}
