//! One memory note: YAML front matter, then Markdown.

use std::{fmt, str::FromStr};

use checkrein_market::{ParseError, Time, display_as_stored};
use checkrein_store::Digest;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::one_line;

const FORMAT: u32 = 1;

/// A note's name or a thread's id, which is safe as a file's name on any system.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Name {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.' | ' ');
        let name = text.trim();
        let name = name.strip_suffix(".md").unwrap_or(name);
        if name.len() > 80
            || !name.starts_with(char::is_alphanumeric)
            || !name.chars().all(is_plain)
        {
            let expected = "a name of up to 80 letters, digits, - and _, such as risk-habits";
            return Err(ParseError::new(text, expected));
        }
        Ok(Self(name.to_owned()))
    }
}

impl TryFrom<String> for Name {
    type Error = ParseError;

    fn try_from(text: String) -> Result<Self, ParseError> {
        text.parse()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// In the order in which the index lists them, so that a long index keeps the corrections.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A correction that should change later behaviour.
    Feedback,
    /// The owner's habits and facts.
    User,
    /// Work that lasts days or weeks.
    Project,
    /// A pointer to something outside the desk.
    Reference,
}

display_as_stored!(Kind);

/// What a writer has to say. For a note that exists, whatever is `None` stays as it is.
#[derive(Debug, Clone)]
pub struct Draft {
    pub name: Name,
    pub kind: Option<Kind>,
    pub description: Option<String>,
    pub body: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Note {
    /// Its file's, less `.md`.
    pub name: Name,
    #[serde(rename = "type")]
    pub kind: Kind,
    pub description: String,
    pub updated_at: Option<String>,
    /// Changes whenever its file does.
    pub version: String,
    pub body: String,
    /// As YAML, with the keys that a person added. Only a rewrite needs those, and keeps them.
    #[serde(skip)]
    pub(crate) front: Option<String>,
}

#[derive(Deserialize)]
struct Front {
    name: String,
    description: String,
    #[serde(rename = "type")]
    kind: String,
    updated_at: Option<String>,
    format: Option<u32>,
}

impl Note {
    pub(crate) fn parse(name: Name, text: &str) -> Result<Self, String> {
        let (yaml, body) = split(text)
            .ok_or("it must begin with name, description and type between two `---` lines")?;
        let front: Front = from_yaml(yaml)?;
        if front.format.is_some_and(|format| format > FORMAT) {
            return Err("it was written by a newer Checkrein; upgrade to read it".into());
        }
        if front.name.trim().is_empty() || front.description.trim().is_empty() {
            return Err("its name and description must not be blank".into());
        }
        let kind = Kind::deserialize(json!(front.kind.trim().to_lowercase()))
            .map_err(|_| "its type must be user, feedback, project or reference")?;
        Ok(Self {
            name,
            kind,
            description: one_line(&front.description),
            updated_at: front.updated_at,
            version: Digest::of(text).short().to_owned(),
            body: body.trim().to_owned(),
            front: Some(yaml.to_owned()),
        })
    }

    /// The text of its file, as of `now`.
    pub(crate) fn text(&self, now: Time) -> Result<String, String> {
        let mut front: Map<_, _> =
            self.front.as_deref().map(from_yaml).transpose()?.unwrap_or_default();
        front.entry("name").or_insert(json!(self.name));
        front.insert("description".into(), json!(self.description));
        front.insert("type".into(), json!(self.kind));
        front.insert("updated_at".into(), json!(now.utc_date().to_string()));
        front.insert("format".into(), json!(FORMAT));
        // JSON is YAML too, and its quoting keeps any text from being read as more keys.
        let line = |(key, value): (&String, &Value)| {
            let is_plain = key.chars().all(|c| c.is_alphanumeric() || c == '_');
            if is_plain {
                format!("{key}: {value}\n")
            } else {
                format!("{}: {value}\n", json!(key))
            }
        };
        let front: String = front.iter().map(line).collect();
        Ok(format!("---\n{front}---\n\n{}\n", self.body.trim()))
    }
}

/// The front matter, from its opening line so that errors count lines as an editor does, and the body.
fn split(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let is_fence = |line: &str| line.trim_end() == "---";
    let mut lines = text.split_inclusive('\n');
    let opening = lines.next().filter(|line| is_fence(line))?;
    let length: usize = lines.take_while(|line| !is_fence(line)).map(str::len).sum();
    let (front, rest) = text.split_at_checked(opening.len() + length)?;
    Some((front, rest.strip_prefix("---")?))
}

fn from_yaml<T: serde::de::DeserializeOwned>(yaml: &str) -> Result<T, String> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_depth: 8, max_aliases: 16, max_events: 2000 },
    };
    serde_saphyr::from_str_with_options(yaml, options).map_err(|error| {
        let why = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        let hint =
            if why.contains("mapping values") { "; put quotes around text with `: `" } else { "" };
        format!("{:.200}{hint}", one_line(&why))
    })
}
