//! Markdown from agents and other strangers, as markup that can run nothing and load nothing.

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

/// HTML is shown as it was typed. A link or an image becomes its words, with its address beside
/// them: one click on an address of an agent's choosing would carry off whatever it had put there.
pub fn markdown(text: &str) -> Markup {
    let mut addresses = Vec::new();
    let events = Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
    let safe = events.filter_map(|event| match event {
        Event::Html(typed) | Event::InlineHtml(typed) => Some(Event::Text(typed)),
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            addresses.push(dest_url);
            None
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            addresses.pop().map(|address| Event::Text(format!(" ({address})").into()))
        }
        Event::Start(tag) => Some(Event::Start(opening(tag))),
        Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::Paragraph)),
        Event::End(TagEnd::Heading(_)) => Some(Event::End(TagEnd::Heading(HEADING))),
        other => Some(other),
    });
    let mut markup = String::new();
    pulldown_cmark::html::push_html(&mut markup, safe);
    html! { div.markdown { (PreEscaped(markup)) } }
}

/// The level below a card's title. One level serves, and keeps the page's outline whole.
const HEADING: HeadingLevel = HeadingLevel::H3;

/// Drops all that would become an attribute.
fn opening(tag: Tag<'_>) -> Tag<'_> {
    match tag {
        Tag::HtmlBlock => Tag::Paragraph,
        Tag::Heading { .. } => {
            Tag::Heading { level: HEADING, id: None, classes: Vec::new(), attrs: Vec::new() }
        }
        Tag::CodeBlock(_) => Tag::CodeBlock(CodeBlockKind::Indented),
        Tag::Table(columns) => Tag::Table(vec![Alignment::None; columns.len()]),
        other => other,
    }
}
