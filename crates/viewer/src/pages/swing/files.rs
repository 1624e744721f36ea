//! The state files, and the contents of one.

use checkrein_swing::state::{self, StateFile};
use checkrein_tools::{Failure, fail};
use maud::{Markup, html};

use super::unwritten;
use crate::{
    Visit,
    ui::{self, Column, Tone, cells},
};

/// Of a state file's text.
const LONGEST_TEXT: usize = 50_000;

pub(super) fn files(visit: &Visit<'_>) -> Markup {
    let names = state::names(&visit.home);
    if names.is_empty() {
        return unwritten(visit, "State files");
    }
    let rows = names.iter().map(|name| {
        let by = if state::DERIVED.contains(&name.as_str()) { "Checkrein" } else { "You" };
        let at = state::written_at(&visit.home, name);
        let at = at.map_or_else(|_| ui::badge(Tone::Bad, "Unreadable"), ui::moment);
        cells![html! { a href=(visit.link("swing").with("file", name)) { (name) } }, by, at]
    });
    let add = html! { "Add your own with " code { "checkrein state publish" } };
    ui::card_with(
        "State files",
        add,
        ui::table("State files", ["Name", "Written by", "When"].map(Column::text), rows),
    )
}

pub(super) fn file(visit: &Visit<'_>, asked: &str) -> Result<Markup, Failure> {
    let name = state::names(&visit.home).into_iter().find(|name| name == asked);
    let found = name.map(|name| state::read(&visit.home, &name)).transpose()?.flatten();
    let Some(file): Option<StateFile> = found else { fail!("there is no such state file") };
    let text = serde_json::to_string_pretty(&file.data)?;
    let shown = text.get(..text.floor_char_boundary(LONGEST_TEXT)).unwrap_or_default();
    let back = ui::back(&visit.link("swing").with("show", "files"), "State files");
    Ok(html! {
        (ui::heading(back, asked, ui::moment(file.at)))
        (ui::card("Contents", html! {
            (ui::verbatim(shown))
            @if shown.len() < text.len() { p.muted { "The rest is cut. For all of it:" } (ui::command(visit.command(format!("state show {asked}")))) }
        }))
    })
}
