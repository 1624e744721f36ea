//! Settings files, as people save them.

use serde::{Deserialize, de::DeserializeOwned};

use crate::closest;

/// A file's `format` key, which may be left out.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(try_from = "u32")]
pub struct FirstFormat;

impl TryFrom<u32> for FirstFormat {
    type Error = &'static str;

    fn try_from(format: u32) -> Result<Self, Self::Error> {
        (format == 1).then_some(Self).ok_or("this Checkrein reads only format = 1")
    }
}

/// The error names the line and does not quote it, since it may hold a key.
pub fn from_toml<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    toml::from_str(&text).map_err(|error| {
        let before =
            error.span().filter(|span| span.end > 0).and_then(|span| text.get(..span.start));
        let line = before.map(|before| format!("line {}: ", before.matches('\n').count() + 1));
        format!("{}{}{}", line.unwrap_or_default(), error.message(), meant_in(error.message()))
    })
}

/// For serde's "unknown field `found`, expected one of `a`, `b`": which was probably meant.
pub fn meant_in(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let unknown = quoted.next().filter(|_| message.starts_with("unknown"));
    unknown.map(|found| suggestion(found, quoted)).unwrap_or_default()
}

/// Words to end a complaint about `found` with, if one of `known` is close to it.
pub fn suggestion<'a>(found: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    closest(found, known).map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default()
}
