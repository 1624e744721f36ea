//! Hands a task to another model: a prompt goes in, and a response comes out.
//!
//! 1. The worker is given the prompt and nothing else of its caller's.
//! 2. A route is a list of providers, each tried at most once. The response names who gave it.
//! 3. To end well with nothing to say is a failure.
//! 4. Text from outside is marked as untrusted, summarised or not.

mod changes;
mod grok;
mod provider;
mod records;
mod routes;
mod untrusted;

use std::{fmt, path::Path};

use checkrein_market::{Duration, Money};
use checkrein_store::{FileError, Home};
use serde::{Deserialize, Serialize};

pub use self::{
    records::{Delegation, Request, Standing},
    routes::{Choice, Routes},
};

/// The longest prompt, in bytes.
pub const LONGEST_PROMPT: usize = 256 << 10;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    File(#[from] FileError),
}

/// What each provider of a route is asked in turn.
#[derive(Debug, Clone, Copy)]
pub struct Question<'a> {
    pub home: &'a Home,
    pub instructions: &'a str,
    pub prompt: &'a str,
    /// Where Claude Code or Codex may write. Without one, no provider is given any tool.
    pub folder: Option<&'a Path>,
    /// For each provider, where that is less than its own timeout.
    pub patience: Option<Duration>,
}

/// One provider's try.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub provider: String,
    pub model: Option<String>,
    /// `None` if the provider did not say and no prices are set.
    pub cost: Option<Money>,
    /// What counts toward the day's spend in place of `cost`, if it was ended before it could say.
    pub presumed: Option<Money>,
    pub failure: Option<String>,
}

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.provider)?;
        match (&self.failure, &self.model) {
            (Some(why), _) => write!(f, " failed ({why})"),
            (None, Some(model)) => write!(f, " ({model})"),
            (None, None) => Ok(()),
        }
    }
}

/// What came of asking a route.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Response {
    /// In order. Only the last can have succeeded.
    pub attempts: Vec<Attempt>,
    pub text: String,
    pub citations: Vec<String>,
    /// Whether the text rests on what strangers wrote.
    pub untrusted: bool,
    /// The tries at a summary. If one succeeded, the text is its work.
    pub summaries: Vec<Attempt>,
    /// Each such as `added src/main.py`.
    pub changes: Vec<String>,
}

impl Response {
    pub fn answered_by(&self) -> Option<&Attempt> {
        self.attempts.last().filter(|attempt| attempt.failure.is_none())
    }

    /// As far as it is known.
    pub fn cost(&self) -> Option<Money> {
        let costs = self.attempts.iter().chain(&self.summaries).filter_map(|attempt| attempt.cost);
        costs.reduce(|sum, cost| sum + cost)
    }

    /// What counts toward the day's spend.
    fn charge(&self) -> Money {
        let attempts = self.attempts.iter().chain(&self.summaries);
        attempts.filter_map(|attempt| attempt.presumed.or(attempt.cost)).sum()
    }

    /// Who answered, and who failed first: `by grok (grok-4), after local failed (…)`.
    pub fn credit(&self) -> String {
        let failed = self.attempts.iter().filter(|attempt| attempt.failure.is_some());
        let failed = failed.map(Attempt::to_string).collect::<Vec<_>>().join(" and ");
        match self.answered_by() {
            Some(by) if failed.is_empty() => format!("by {by}"),
            Some(by) => format!("by {by}, after {failed}"),
            None => format!("by nobody: {failed}"),
        }
    }

    /// All that is ours to say of it, and none of its text.
    pub fn heading(&self) -> String {
        const CHANGES_SHOWN: usize = 50;
        let mut lines = vec![format!("Answered {}.", self.credit())];
        lines.extend(self.summaries.iter().map(|attempt| match attempt.failure {
            None => format!("Summarised by {attempt}."),
            Some(_) => format!("Not summarised: {attempt}."),
        }));
        lines.extend(self.cost().map(|cost| format!("It cost ${:.4}.", cost.to_f64())));
        lines.extend(self.changes.first().map(|_| "Files changed:".into()));
        lines.extend(self.changes.iter().take(CHANGES_SHOWN).map(|change| format!("- {change}")));
        let more = self.changes.len().saturating_sub(CHANGES_SHOWN);
        lines.extend((more > 0).then(|| format!("- and {more} more")));
        lines.join("\n")
    }

    /// The response file.
    pub fn document(&self) -> String {
        let mut body = self.text.trim().to_owned();
        if !self.citations.is_empty() {
            body = format!("{body}\n\nSources:\n- {}", self.citations.join("\n- "));
        }
        let body = if self.untrusted { untrusted::mark(&body) } else { body };
        format!("{}\n\n{body}\n", self.heading())
    }
}

/// Somebody else's words within a line of ours.
fn one_line(text: &str, length: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    line.chars().take(length).collect()
}
