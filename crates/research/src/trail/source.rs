//! A snapshot of something that was retrieved. Its text is somebody else's, and is never trusted.

use checkrein_market::Time;
use checkrein_store::Digest;
use serde::{Deserialize, Serialize};

use super::{
    Detail, Heading, Kind, Record, Saved, Trail,
    record::{fenced, with_plain_line_ends},
};
use crate::{Error, invalid, one_line};

const LARGEST_SOURCE: usize = 1 << 20;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// An address, a citation or the tool that returned it.
    pub origin: String,
    /// Its author's word. Without it, the source counts as known from when it was saved.
    pub published: Option<Time>,
    /// Of its text.
    pub content: Digest,
}

#[derive(Debug, Clone)]
pub struct NewSource {
    pub heading: Heading,
    pub origin: String,
    pub published: Option<Time>,
    pub text: String,
}

impl Trail {
    pub fn save_source(&self, new: NewSource) -> Result<Saved, Error> {
        let text = with_plain_line_ends(new.text.trim());
        if text.is_empty() || text.len() > LARGEST_SOURCE {
            return invalid("a source holds some text, up to 1 MB; keep the part that matters");
        }
        let known = self.past("published", new.published.unwrap_or(self.now))?;
        let (origin, published) = (one_line(&new.origin), new.published);
        let source = Source { origin, published, content: Digest::of(&text) };
        let draft = self.draft(self.id(Kind::Source, &source), new.heading, Detail::Source(source));
        self.save(Record { known, body: fenced("untrusted", &text), ..draft })
    }
}
