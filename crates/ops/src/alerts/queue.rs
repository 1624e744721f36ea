//! One channel's place in the outbox, and the alerts before it that are still to be sent.

use std::{cmp::Reverse, collections::BTreeMap, path::PathBuf, time::Duration as Wait};

use checkrein_market::{Duration, Time};
use checkrein_store::{Alert, Digest, Durability, FileError, Home, Severity};
use checkrein_tools::Failure;
use serde::{Deserialize, Serialize};

use super::{Channel, folder};
use crate::Name;

const FORMAT: u32 = 1;
/// A new channel is sent no alert older than this.
const BACKLOG: Duration = Duration::hours(24);
/// After this many failures in a row, it may be the alert's text that a service objects to.
const TRIES: u32 = 6;
const STAND_IN: &str =
    "This channel refuses an alert's text. To read it, run: checkrein alerts list";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Queue {
    format: u32,
    /// How far the outbox has been read. `None` for a new channel.
    read: Option<u64>,
    /// Places in the outbox.
    waiting: Vec<(Severity, u64)>,
    /// When an alert of each kind was last let through.
    recent: BTreeMap<String, Time>,
    pub sent: u64,
    /// How many were held back as repeats.
    pub repeats: u64,
    /// How many tries have failed since one last succeeded.
    failures: u32,
    /// Why the last try failed, if it did.
    pub trouble: Option<String>,
}

impl Queue {
    fn path(home: &Home, channel: &Name) -> PathBuf {
        folder(home).join(format!("{channel}.queue.json"))
    }

    /// One that is damaged starts afresh, since to repeat an alert is better than to stop.
    pub fn read(home: &Home, channel: &Name) -> Self {
        home.disk().read_json(&Self::path(home, channel)).ok().flatten().unwrap_or_default()
    }

    /// How many alerts have been tried or are in line to be.
    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub fn has_urgent(&self) -> bool {
        self.waiting.iter().any(|&(severity, _)| severity == Severity::Urgent)
    }

    pub(super) fn is_behind(&self, home: &Home) -> bool {
        !self.waiting.is_empty() || home.outbox_len().ok() != self.read
    }

    /// Sends until none waits or the service fails: the most severe first, and then the oldest.
    pub(super) fn drain(
        home: &Home,
        name: &Name,
        channel: &Channel,
        repeat_after: Duration,
        now: Time,
        patience: Wait,
    ) -> Result<Self, Failure> {
        let path = Self::path(home, name);
        let lock = home.disk().lock(&path.with_extension("lock"), patience);
        let mut queue = Self::read(home, name);
        // On a full disk there may be no lock, and the alerts must still go.
        if matches!(lock, Ok(None)) {
            // Not saved: it only shows the caller what the holder has yet to send.
            queue.take_new(home, channel.least(), repeat_after, now)?;
            return Ok(queue);
        }
        let save = |queue: &Self| home.disk().write_json(&path, queue, Durability::Synced);
        loop {
            queue.take_new(home, channel.least(), repeat_after, now)?;
            let first = queue.waiting.iter().min_by_key(|&&(severity, at)| (Reverse(severity), at));
            let Some(&(_, place)) = first else { break };
            let (alerts, _) = home.alerts_from(place)?;
            let alert = alerts.first().filter(|(at, _)| *at == place);
            let sent = alert.map_or(Ok(()), |(_, alert)| queue.send(home, channel, alert));
            queue.trouble = sent.err().map(|Failure(why)| why);
            if queue.trouble.is_some() {
                queue.failures = queue.failures.saturating_add(1);
                break;
            }
            (queue.sent, queue.failures) = (queue.sent + 1, 0);
            queue.waiting.retain(|&(_, at)| at != place);
            // If it cannot be saved the rest are sent all the same, and the last save says so.
            let _ = save(&queue);
        }
        save(&queue)?;
        Ok(queue)
    }

    /// A filter can refuse one text for good, which must not hold up every alert behind it.
    fn send(&self, home: &Home, channel: &Channel, alert: &Alert) -> Result<(), Failure> {
        let sent = channel.send(home, alert);
        if sent.is_ok() || self.failures < TRIES - 1 {
            return sent;
        }
        channel.send(home, &Alert { text: STAND_IN.into(), ..alert.clone() }).or(sent)?;
        // The service may only have come back this moment.
        let _ = channel.send(home, alert);
        Ok(())
    }

    fn take_new(
        &mut self,
        home: &Home,
        least: Severity,
        repeat_after: Duration,
        now: Time,
    ) -> Result<(), FileError> {
        let end = home.outbox_len()?;
        // A place beyond the end is in an outbox that has since been deleted.
        if self.read.take_if(|read| *read > end).is_some() {
            self.waiting.clear();
        }
        let oldest = self.read.map_or(now - BACKLOG, |_| Time::MIN);
        let mut place = self.read.unwrap_or(0);
        loop {
            let (alerts, next) = home.alerts_from(place)?;
            for (place, alert) in alerts.iter().filter(|(_, alert)| alert.severity >= least) {
                let at = alert.at.parse().unwrap_or(now);
                if at >= oldest && !self.is_repeat(alert, at, repeat_after) {
                    self.waiting.push((alert.severity, *place));
                }
            }
            if next == place {
                (self.format, self.read) = (FORMAT, Some(place));
                return Ok(());
            }
            place = next;
        }
    }

    fn is_repeat(&mut self, alert: &Alert, at: Time, within: Duration) -> bool {
        let Alert { severity, account, code, text, .. } = alert;
        let kind = Digest::of_json(&(severity, account, code, text.lines().next())).to_string();
        self.recent.retain(|_, &mut last| (at - last).max(last - at) < within);
        let is_repeat = self.recent.contains_key(&kind);
        self.recent.entry(kind).or_insert(at);
        self.repeats += u64::from(is_repeat);
        is_repeat
    }
}
