//! Times, amounts and names, as every page writes them.

use std::fmt::Display;

use checkrein_market::{Date, Duration, Money, Time, new_york};
use checkrein_store::Digest;
use maud::{Markup, html};

/// In New York, to the second.
pub fn moment(time: Time) -> Markup {
    let local = time.local(new_york());
    html! {
        time datetime=(time) { span { (day(local.date())) } " " span.muted { (local.strftime("%H:%M:%S")) } }
    }
}

pub fn day(date: Date) -> String {
    date.strftime("%-d %b %Y").to_string()
}

/// In its two largest units.
pub fn span(length: Duration) -> String {
    let seconds = length.millis().max(0) / 1000;
    match (seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60) {
        (0, 0, 0) => format!("{seconds}s"),
        (0, 0, minutes) => format!("{minutes}m"),
        (0, hours, minutes) => format!("{hours}h {minutes}m"),
        (days, hours, _) => format!("{days}d {hours}h"),
    }
}

/// With its sign, and coloured by it.
pub fn gain(amount: Money) -> Markup {
    html! { span.up[amount > Money::ZERO].down[amount < Money::ZERO] { (format!("{amount:+}")) } }
}

pub fn r_multiple(r: Option<f64>) -> Markup {
    or_dash(r.map(|r| format!("{r:+.2}R")))
}

/// `0.5` as `50%`.
pub fn percent(share: Option<f64>) -> Markup {
    or_dash(share.map(|share| format!("{:.0}%", share * 100.0)))
}

/// With commas between its thousands.
pub fn number(count: usize) -> String {
    let digits = count.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

pub fn or_dash(value: Option<impl Display>) -> Markup {
    html! { @match value { Some(value) => (value), None => span.muted { "–" } } }
}

/// Its first characters, with the whole on hover.
pub fn digest(digest: &Digest) -> Markup {
    html! { code title=(digest.as_str()) { (digest.short()) } }
}

/// With a capital.
pub fn sentence(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// A line that was written for a terminal, with its instants in New York time, and what it has
/// between backticks set as code.
pub fn line(text: &str) -> Markup {
    let local = |word: &str| {
        let bare = word.trim_end_matches(|c: char| c.is_ascii_punctuation() || c == ' ');
        match bare.ends_with('Z').then(|| bare.parse::<Time>()) {
            Some(Ok(time)) => {
                let time = time.local(new_york()).strftime("%-d %b %Y %H:%M:%S").to_string();
                word.replacen(bare, &time, 1)
            }
            _ => word.to_owned(),
        }
    };
    let is_paired = text.matches('`').count().is_multiple_of(2);
    html! {
        @for (nth, part) in text.split(|c| is_paired && c == '`').enumerate() {
            @if nth % 2 == 1 { code { (part) } }
            @else { (part.split_inclusive(' ').map(local).collect::<String>()) }
        }
    }
}

/// A [`line`](fn@line) as a sentence.
pub fn told(text: &str) -> Markup {
    line(&sentence(text))
}

/// `flat_by` as `Flat by`.
pub fn words(code: impl Display) -> String {
    sentence(&code.to_string().replace('_', " "))
}
