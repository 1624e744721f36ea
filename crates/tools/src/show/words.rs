//! Small helpers for putting things in words.

use std::fmt::Display;

use checkrein_market::Timeframe;

/// Somebody else's text on one line, with nothing that a terminal would obey or reorder.
pub fn inert(text: &str) -> String {
    let is_active = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{200e}' | '\u{200f}')
    };
    text.replace(is_active, " ")
}

/// `1 trade`, `2 trades`.
pub fn count(count: usize, noun: &str) -> String {
    match (count, noun.strip_suffix('y').filter(|stem| !stem.ends_with('a'))) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}ies"),
        (_, None) => format!("{count} {noun}s"),
    }
}

fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str, none: &str) -> String {
    let mut texts = Vec::new();
    for item in items {
        texts.push(item.to_string());
    }
    if texts.is_empty() { none.to_owned() } else { texts.join(separator) }
}

/// Separated by commas, or else `none`.
pub fn listed(items: impl IntoIterator<Item = impl Display>, none: &str) -> String {
    joined(items, ", ", none)
}

/// One to a line, or else `none`.
pub fn lines(items: impl IntoIterator<Item = impl Display>, none: &str) -> String {
    joined(items, "\n", none)
}

/// `before` and the value, or nothing.
pub fn optional(before: &str, value: Option<impl Display>) -> String {
    value.map(|value| format!("{before}{value}")).unwrap_or_default()
}

/// A timeframe as `bars_fetch` takes it.
pub fn bar_size(timeframe: Timeframe) -> String {
    match timeframe.duration().millis() / 60_000 {
        minutes @ ..=60 => minutes.to_string(),
        _ => timeframe.to_string(),
    }
}
