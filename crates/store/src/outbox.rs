//! Alerts for the owner, kept in the home.
//!
//! The outbox is only ever appended to, so a place in it names an alert for good. Whoever delivers
//! alerts keeps its own place.

use std::{fmt, io, path::PathBuf, sync::OnceLock};

use serde::{Deserialize, Serialize};

use crate::{FileError, Home};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// News, such as the daily digest.
    Info,
    Warning,
    /// Money may be at risk until the owner acts.
    Urgent,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Urgent => "urgent",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alert {
    pub at: String,
    pub severity: Severity,
    /// Or the part of the home that it is about, such as `jobs`.
    pub account: String,
    /// Stable, for filtering and for spotting repeats.
    pub code: String,
    pub text: String,
}

impl Alert {
    pub fn new(
        at: impl fmt::Display,
        severity: Severity,
        account: &str,
        code: &str,
        text: String,
    ) -> Self {
        Self { at: at.to_string(), severity, account: account.into(), code: code.into(), text }
    }
}

#[derive(Serialize)]
struct Versioned<'a> {
    v: u32,
    #[serde(flatten)]
    alert: &'a Alert,
}

/// Is given an urgent alert, and whether the outbox has it. It must not wait for the delivery.
type Courier = fn(&Home, &Alert, bool);

/// One for the process, because an alert can be raised through any handle on a home.
static COURIER: OnceLock<Courier> = OnceLock::new();

/// How much of the outbox's end counts as recent.
const RECENT_BYTES: u64 = 64 << 10;
const PAGE_BYTES: usize = 128 << 10;
/// Even if every character needs an escape, a line is well within a page.
const LONGEST_TEXT: usize = 8 << 10;

impl Home {
    /// Names what starts the delivery of each urgent alert that this process raises.
    pub fn set_courier(courier: Courier) {
        COURIER.get_or_init(|| courier);
    }

    /// Never fails: an alert that cannot be stored must not stop the work that raised it.
    pub fn alert(&self, alert: &Alert) {
        let mut alert = alert.clone();
        alert.text.truncate(alert.text.floor_char_boundary(LONGEST_TEXT));
        let store = || -> io::Result<()> {
            let mut line = serde_json::to_vec(&Versioned { v: 1, alert: &alert })?;
            line.push(b'\n');
            self.disk().append(&self.outbox(), &line)
        };
        let is_stored = store().is_ok();
        if let Some(courier) = COURIER.get().filter(|_| alert.severity == Severity::Urgent) {
            courier(self, &alert, is_stored);
        }
    }

    /// The last few hundred alerts, oldest first.
    pub fn recent_alerts(&self) -> Result<Vec<Alert>, FileError> {
        let (alerts, _) = self.alerts_from(self.outbox_len()?.saturating_sub(RECENT_BYTES))?;
        Ok(alerts.into_iter().map(|(_, alert)| alert).collect())
    }

    /// The place at which the next alert will be stored.
    pub fn outbox_len(&self) -> Result<u64, FileError> {
        let path = self.outbox();
        Ok(self.disk().stat(&path).map_err(FileError::at(&path))?.map_or(0, |file| file.len))
    }

    /// Some of the alerts from `place` on, each with its own place, and the place to go on from.
    /// That is `place` itself when there is no more to read.
    pub fn alerts_from(&self, mut place: u64) -> Result<(Vec<(u64, Alert)>, u64), FileError> {
        let path = self.outbox();
        let page = match self.disk().read_at(&path, place, PAGE_BYTES) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            page => page.map_err(FileError::at(&path))?,
        };
        let mut alerts = Vec::new();
        // A line with no end is still being written, unless it is too long to be an alert.
        let is_over = |line: &&[u8]| line.ends_with(b"\n") || line.len() == PAGE_BYTES;
        for line in page.split_inclusive(|&byte| byte == b'\n').filter(is_over) {
            alerts.extend(parse(line).map(|alert| (place, alert)));
            place += line.len() as u64;
        }
        Ok((alerts, place))
    }

    fn outbox(&self) -> PathBuf {
        self.path().join("alerts.jsonl")
    }
}

/// A write that failed may have left the start of another alert in front of this one.
fn parse(line: &[u8]) -> Option<Alert> {
    let start = memchr::memmem::rfind(line, br#"{"v":"#)?;
    serde_json::from_slice(line.get(start..)?).ok()
}
