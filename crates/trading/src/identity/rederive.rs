//! Asks the kernel again about a recorded decision.

use checkrein_kernel::{Refusal, SEMANTICS, admit};
use serde::Serialize;

use crate::{Books, Decision, Ruling};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rederived {
    Same,
    /// The record is wrong, or behaviour changed and its version did not.
    Otherwise(Box<Ruling>),
    /// It was made by a kernel that need not agree with this one.
    OtherSemantics,
    /// The turn refused it for a reason that the kernel cannot know.
    NotTheKernels,
}

impl Rederived {
    /// `books` are as they stood before `decision`.
    pub fn of(books: &Books, decision: &Decision) -> Self {
        let Some(rules) =
            books.rules.as_ref().filter(|rules| rules.semantics.decides_like(SEMANTICS))
        else {
            return Self::OtherSemantics;
        };
        let verdict = admit(&books.state, &decision.facts, &rules.effective(), &decision.action);
        match Ruling::from(&verdict) {
            ruling if ruling == decision.verdict => Self::Same,
            _ if decision.is_the_turns() => Self::NotTheKernels,
            ruling => Self::Otherwise(Box::new(ruling)),
        }
    }
}

impl Decision {
    /// Whether the turn refused it: for its request id, or for a source that the facts show was lost.
    pub fn is_the_turns(&self) -> bool {
        let Ruling::Refused(refusals) = &self.verdict else { return false };
        match refusals.as_slice() {
            [Refusal::RequestIdReused] => true,
            [Refusal::Unreadable { .. }] => !self.facts.unreadable.is_empty(),
            _ => false,
        }
    }
}
