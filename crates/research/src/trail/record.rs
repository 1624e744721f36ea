//! The one record model, and its file: a receipt, front matter and Markdown.
//!
//! Each value in the front matter is JSON, which is YAML too, so no text can be read as more keys.

use std::fmt::Write as _;

use checkrein_market::{Symbol, Time};
use checkrein_store::Digest;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    Artifact, Brain, Calculation, Dataset, Figures, Id, Judgment, Kind, Lesson, Postmortem,
    ProcessReview, Run, Source,
};

pub(super) const FORMAT: u32 = 1;
const OPENING: &str = "---\nreceipt: ";
const ITEM: &str = "  - ";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    pub id: Id,
    pub title: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub summary: String,
    pub symbol: Option<Symbol>,
    pub run: Option<Id>,
    /// A role, or the owner.
    pub author: String,
    pub recorded: Time,
    /// When what it says could first be known. For an artifact, its knowledge cutoff.
    pub known: Time,
    /// The id of the home that signed it.
    pub home: String,
    /// Whether its times are those of a simulated clock.
    pub simulated: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<Link>,
    #[serde(flatten)]
    pub detail: Detail,
    #[serde(skip)]
    pub body: String,
    /// Of its file from the third line on, which is all but the receipt.
    #[serde(skip)]
    pub hash: Digest,
}

/// An exact version of another record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub id: Id,
    pub hash: Digest,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Detail {
    Run(Run),
    Source(Source),
    Dataset(Dataset),
    Withdrawal,
    Calc(Calculation),
    Artifact(Artifact),
    Judgment(Judgment),
    Adoption,
    Process(ProcessReview),
    Postmortem(Postmortem),
    Lesson(Lesson),
    Brain(Brain),
}

impl Record {
    pub fn link(&self) -> Link {
        Link { id: self.id, hash: self.hash }
    }

    /// The figures in its prose, if it is a kind whose prose is checked.
    pub fn figures(&self) -> Option<&Figures> {
        match &self.detail {
            Detail::Artifact(Artifact { figures, .. })
            | Detail::Judgment(Judgment { figures, .. })
            | Detail::Process(ProcessReview { figures, .. })
            | Detail::Postmortem(Postmortem { figures, .. }) => Some(figures),
            _ => None,
        }
    }

    /// Its body, less the fence around a script or a source's text.
    pub fn text(&self) -> &str {
        if !matches!(self.id.kind(), Kind::Calc | Kind::Source) {
            return &self.body;
        }
        let inner = self.body.split_once('\n').and_then(|(_, rest)| rest.rsplit_once('\n'));
        inner.map_or("", |(inner, _)| inner)
    }

    /// Sets its hash, and returns the text that is hashed and signed.
    pub(super) fn seal(&mut self) -> String {
        self.body = with_plain_line_ends(self.body.trim());
        let (front, mut text) = (serde_json::to_value(&*self).unwrap_or_default(), String::new());
        for (key, value) in front.as_object().into_iter().flatten() {
            let _ = match value {
                Value::Null => Ok(()),
                Value::Array(items) if !items.is_empty() => {
                    let items: String = items.iter().map(|one| format!("{ITEM}{one}\n")).collect();
                    write!(text, "{key}:\n{items}")
                }
                _ => writeln!(text, "{key}: {value}"),
            };
        }
        let text = format!("{text}---\n\n{}\n", self.body);
        self.hash = Digest::of(&text);
        text
    }

    /// Reads what [`seal`](Self::seal) returned.
    pub(super) fn parse(signed: &str) -> Result<Self, String> {
        let (front, body) = signed.split_once("\n---\n").ok_or("its front matter has no end")?;
        let mut fields = Map::new();
        for (number, line) in (3..).zip(front.lines()) {
            add_line(&mut fields, line)
                .ok_or_else(|| format!("line {number} is not as written"))?;
        }
        if fields.get("format").and_then(Value::as_u64) > Some(FORMAT.into()) {
            return Err("it was written by a newer Checkrein; upgrade to read it".into());
        }
        let record =
            Self::deserialize(Value::Object(fields)).map_err(|why| format!("{why:.200}"))?;
        Ok(Self { body: body.trim().to_owned(), hash: Digest::of(signed), ..record })
    }
}

fn add_line(fields: &mut Map<String, Value>, line: &str) -> Option<()> {
    if let Some(item) = line.strip_prefix(ITEM) {
        fields.values_mut().next_back()?.as_array_mut()?.push(item.parse().ok()?);
        return Some(());
    }
    let (key, value) = line.split_once(':')?;
    let value = if value.is_empty() { Value::Array(Vec::new()) } else { value.parse().ok()? };
    fields.insert(key.into(), value);
    Some(())
}

pub(super) fn with_receipt(receipt: &str, signed: &str) -> String {
    format!("{OPENING}\"{receipt}\"\n{signed}")
}

/// A file's receipt, and the text that it signs.
pub(super) fn split_receipt(file: &str) -> Option<(&str, &str)> {
    let (receipt, signed) = file.strip_prefix(OPENING)?.split_once('\n')?;
    Some((receipt.trim_matches('"'), signed))
}

/// Git may change a file's line ends, so what is signed has only one kind.
pub(super) fn with_plain_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// A code block that `text` cannot close.
pub(super) fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}
