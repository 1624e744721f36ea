//! Alerts for the owner, kept in the home.

use serde::{Deserialize, Serialize};

use crate::{FileError, Home};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warning,
    /// Money may be at risk until the owner acts.
    Urgent,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alert {
    pub at: String,
    pub severity: Severity,
    pub account: String,
    /// Stable, for filtering and for spotting repeats.
    pub code: String,
    pub text: String,
}

#[derive(Serialize)]
struct Versioned<'a> {
    v: u32,
    #[serde(flatten)]
    alert: &'a Alert,
}

const OUTBOX: &str = "alerts.jsonl";
/// How much of the outbox's end counts as recent.
const RECENT_BYTES: usize = 16 << 10;

impl Home {
    /// Never fails: an alert that cannot be stored must not stop the work that raised it.
    pub fn alert(&self, alert: &Alert) {
        if let Ok(mut line) = serde_json::to_vec(&Versioned { v: 1, alert }) {
            line.push(b'\n');
            let _ = self.disk().append(&self.path().join(OUTBOX), &line);
        }
    }

    /// The last few dozen alerts, oldest first.
    pub fn recent_alerts(&self) -> Result<Vec<Alert>, FileError> {
        let path = self.path().join(OUTBOX);
        let Some(file) = self.disk().stat(&path).map_err(FileError::at(&path))? else {
            return Ok(Vec::new());
        };
        let from = file.len.saturating_sub(RECENT_BYTES as u64);
        let tail = self.disk().read_at(&path, from, RECENT_BYTES).map_err(FileError::at(&path))?;
        let lines = tail.split(|&byte| byte == b'\n');
        Ok(lines.filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }
}
