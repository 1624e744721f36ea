//! Cards, badges, notices and other small parts.

use maud::{Markup, Render, html};

use super::Icon;
use crate::Link;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Neutral,
    Info,
    Good,
    Warning,
    Bad,
}

impl Tone {
    pub(super) fn class(self) -> &'static str {
        match self {
            Self::Neutral => "neutral",
            Self::Info => "info",
            Self::Good => "good",
            Self::Warning => "warning",
            Self::Bad => "bad",
        }
    }
}

pub fn card(title: impl Render, body: impl Render) -> Markup {
    card_with(title, "", body)
}

/// `aside` stands at the far end of the title: a count, a link or tabs.
pub fn card_with(title: impl Render, aside: impl Render, body: impl Render) -> Markup {
    html! {
        section.card {
            div.card-head { h2 { (title) } div.aside { (aside) } }
            div.card-body { (body) }
        }
    }
}

/// A headline figure, for a `div.stats`.
pub fn stat(label: &str, value: impl Render, note: impl Render) -> Markup {
    html! { div.stat { p.label { (label) } p.value { (value) } p.note { (note) } } }
}

pub fn badge(tone: Tone, text: impl Render) -> Markup {
    html! { span.badge.(tone.class()) { (text) } }
}

/// A badge with a light, for how something stands now.
pub fn status(tone: Tone, text: impl Render) -> Markup {
    html! { span.badge.light.(tone.class()) { (text) } }
}

pub fn notice(tone: Tone, title: impl Render, body: impl Render) -> Markup {
    html! { div.notice.(tone.class()) { (Icon::ALERT) div { p.title { (title) } (body) } } }
}

/// Says what is missing and what to do about it, with the command if there is one.
pub fn empty(what: &str, next: impl Render, to_run: Option<String>) -> Markup {
    html! {
        div.empty {
            p.title { (what) }
            p { (next) }
            @if let Some(to_run) = to_run { (command(to_run)) }
        }
    }
}

/// A command for the reader's terminal, with a button that copies it.
pub fn command(text: impl Render) -> Markup {
    html! {
        div.command {
            code { (text) }
            button type="button" data-copy data-keep aria-label="Copy the command" { "Copy" }
        }
    }
}

/// Text with its spaces and lines kept.
pub fn verbatim(text: &str) -> Markup {
    html! { pre { (text) } }
}

/// Names and values. Make each pair with [`cells!`](crate::cells).
pub fn facts(pairs: impl IntoIterator<Item = [Markup; 2]>) -> Markup {
    html! { dl.facts { @for [name, value] in pairs { div { dt { (name) } dd { (value) } } } } }
}

/// Folded away until it is asked for.
pub fn details(summary: impl Render, body: impl Render) -> Markup {
    html! { details { summary { (summary) } div.stack { (body) } } }
}

pub fn back(to: &Link, title: &str) -> Markup {
    html! { a.back href=(to) { (Icon::BACK) (title) } }
}

/// Opens the page of one thing from a list. `about` follows its title: badges, a time, a line.
pub fn heading(back: Markup, title: impl Render, about: impl Render) -> Markup {
    html! { div.heading { (back) h2 { (title) } div.about { (about) } } }
}

/// How much of something is used. Without a tone, it warns as it fills.
pub fn meter(label: &str, figures: impl Render, share: f64, tone: Option<Tone>) -> Markup {
    let share = if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) };
    let tone = tone.unwrap_or(match share {
        1.0.. => Tone::Bad,
        0.75.. => Tone::Warning,
        _ => Tone::Info,
    });
    html! {
        div.meter.(tone.class()) {
            p { span { (label) } span.figures { (figures) } }
            progress max="100" value=(format!("{:.0}", share * 100.0)) aria-label=(label) {}
        }
    }
}
