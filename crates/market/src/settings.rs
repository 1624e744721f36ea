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

/// What word processors, web pages and chats put in a file, and what to do about each.
const INTRUDERS: [(&[&str], &str); 4] = [
    (&["{\\rtf"], "this is rich text, so save it as plain text"),
    (&["```"], "remove the lines of ``` around the settings"),
    (&["“", "”", "‘", "’"], "the line has curly quotes, so type straight ones in their place"),
    (&["\u{a0}"], "the line has a no-break space, so type its spaces again"),
];
const LONGEST_QUOTE: usize = 1000;

/// The error names the line and does not quote it, since it may hold a key.
pub fn from_toml<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    toml::from_str(&text).map_err(|error| explain(&text, &error, false))
}

/// For a file that holds no keys: the error shows the line.
pub fn from_toml_quoting<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    toml::from_str(&text).map_err(|error| explain(&text, &error, true))
}

fn explain(text: &str, error: &toml::de::Error, may_quote: bool) -> String {
    let before = error.span().filter(|span| span.end > 0).and_then(|span| text.get(..span.start));
    let index = before.map(|before| before.matches('\n').count());
    let quoted = error.to_string().trim_end().replace("TOML parse error at ", "");
    let fault = match index {
        _ if may_quote && quoted.len() <= LONGEST_QUOTE => quoted,
        Some(index) => format!("line {}: {}", index + 1, error.message()),
        None => error.message().to_owned(),
    };
    // In a file that is well formed, such characters are someone's own words.
    let is_malformed = toml::de::DeTable::parse(text).is_err();
    let line = index.filter(|_| is_malformed).and_then(|index| text.lines().nth(index));
    let code = line.and_then(|line| line.split('#').next()).unwrap_or_default();
    match INTRUDERS.iter().find(|(marks, _)| marks.iter().any(|mark| code.contains(mark))) {
        Some((_, advice)) => format!("{fault}; {advice}"),
        None => fault + &meant_in(error.message()),
    }
}

/// For serde's "unknown field `found`, expected one of `a`, `b`": which was probably meant.
fn meant_in(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let unknown = quoted.next().filter(|_| message.starts_with("unknown"));
    unknown.map(|found| suggestion(found, quoted)).unwrap_or_default()
}

/// Words to end a complaint about `found` with, if one of `known` is close to it.
pub fn suggestion<'a>(found: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    closest(found, known).map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default()
}
