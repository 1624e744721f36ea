//! Memory: the notes and the threads of work that agents keep in the desk.

use checkrein_research::{Memory, Note, Notes, Status, Thread, Threads};
use checkrein_tools::Failure;
use maud::{Markup, html};

use super::{Page, Section, no_desk};
use crate::{
    Visit,
    ui::{self, Column, Icon, Tone, cells},
};

pub(super) const PAGE: Page = Page {
    path: "memory",
    title: "Memory",
    section: Section::Desk,
    icon: Icon::NOTE,
    live: false,
    render,
};

fn render(visit: &Visit<'_>) -> Result<Markup, Failure> {
    let Some(desk) = &visit.desk else { return Ok(ui::card("Memory", no_desk(visit))) };
    if let Some(name) = visit.parsed("note")? {
        return Ok(note(visit, Memory::of(desk).read()?.get(&name)?));
    }
    if let Some(id) = visit.parsed("thread")? {
        return Ok(thread(visit, Threads::of(desk).read()?.get(&id)?));
    }
    let list = match visit.asked("show") {
        Some("threads") => threads(visit, &Threads::of(desk).read()?)?,
        _ => notes(visit, &Memory::of(desk).read()?)?,
    };
    Ok(html! {
        div.bar {
            (ui::tabs(visit, "show", [("", "Notes"), ("threads", "Threads")]))
            (ui::filters(visit, &["show"], ui::search(visit, ("words", "Search"), "search")))
        }
        (list)
    })
}

/// Agents may write these by hand, so one may be anything.
fn written_time(text: &str) -> Markup {
    text.parse().map_or_else(|_| html! { (text) }, ui::moment)
}

fn none_match() -> Markup {
    ui::empty("Nothing matches", "Try fewer words, or other ones.", None)
}

fn notes(visit: &Visit<'_>, all: &Notes) -> Result<Markup, Failure> {
    let words = visit.asked("words");
    let found = words.map_or_else(|| all.notes.iter().collect(), |words| all.search(words, None));
    let (shown, paging) = ui::page_of(visit, found)?;
    let rows = shown.iter().map(|note| {
        let about = html! {
            p { a href=(visit.link("memory").with("note", &note.name)) { (note.name) } }
            p.small.muted { (note.description) }
        };
        cells![
            about,
            ui::badge(Tone::Neutral, ui::words(note.kind)),
            written_time(note.updated_at.as_deref().unwrap_or(""))
        ]
    });
    let columns = [Column::prose("Note"), Column::text("Kind"), Column::text("Updated").minor()];
    let next = "Ask your agent to remember something, such as how you like to trade. Every later \
                session starts with these notes.";
    let body = match (all.notes.is_empty(), paging.is_empty()) {
        (true, _) => ui::empty("No notes yet", next, None),
        (_, true) => none_match(),
        _ => html! { (ui::table("Notes", columns, rows)) (paging) },
    };
    Ok(html! {
        (ui::card("Notes", body))
        @if !all.flaws.is_empty() {
            (ui::notice(Tone::Warning, "Some files in memory/ cannot be read as notes", html! {
                @for flaw in all.flaws.iter().take(ui::Paging::SIZE) { p { (flaw) } }
            }))
        }
    })
}

fn note(visit: &Visit<'_>, note: &Note) -> Markup {
    html! {
        (ui::heading(ui::back(&visit.link("memory"), "Notes"), note.name.as_str(), html! {
            (ui::badge(Tone::Neutral, ui::words(note.kind)))
            @if let Some(time) = &note.updated_at { span { "Updated " (written_time(time)) } }
        }))
        (ui::card(if note.description.is_empty() { "Note" } else { &note.description }, ui::markdown(&note.body)))
    }
}

fn status(thread: &Thread) -> Markup {
    let tone = match thread.status {
        Status::Active => Tone::Info,
        Status::Blocked | Status::Waiting => Tone::Warning,
        Status::Closed => Tone::Neutral,
    };
    ui::badge(tone, ui::words(thread.status))
}

fn threads(visit: &Visit<'_>, all: &checkrein_research::Ledger) -> Result<Markup, Failure> {
    let every = || all.active_threads.iter().chain(all.closed_threads.iter().rev()).collect();
    let (shown, paging) =
        ui::page_of(visit, visit.asked("words").map_or_else(every, |words| all.search(words)))?;
    let rows = shown.iter().map(|thread| {
        let about = html! {
            p { a href=(visit.link("memory").with("thread", &thread.id)) { (thread.id) ": " (thread.title) } }
            p.small.muted.clamp { (thread.summary) }
        };
        cells![about, status(thread), written_time(&thread.last_activity)]
    });
    let columns =
        [Column::prose("Thread"), Column::text("Status"), Column::text("Last activity").minor()];
    let next = "Ask your agent to open a thread for work that outlasts a session. The next session \
                picks it up from there.";
    let body = match (paging.is_empty(), visit.asked("words")) {
        (true, None) => ui::empty("No threads yet", next, None),
        (true, Some(_)) => none_match(),
        _ => html! { (ui::table("Threads", columns, rows)) (paging) },
    };
    Ok(ui::card("Threads", body))
}

fn thread(visit: &Visit<'_>, thread: &Thread) -> Markup {
    let list = |title, items: &[String]| {
        html! {
            @if !items.is_empty() { (ui::card(title, html! { div.markdown { ol { @for item in items { li { (item) } } } } })) }
        }
    };
    html! {
        (ui::heading(ui::back(&visit.link("memory").with("show", "threads"), "Threads"), format!("{}: {}", thread.id, thread.title), html! {
            (status(thread))
            span { "Opened " (written_time(&thread.opened_at)) }
            span { "Last activity " (written_time(&thread.last_activity)) }
        }))
        (ui::card("Summary", ui::markdown(&thread.summary)))
        (list("Next steps", &thread.next_steps))
        (list("Notes", &thread.notes))
    }
}
