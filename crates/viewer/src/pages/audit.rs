//! Audit log: the agents' tool calls, as the hook and the servers recorded them.

use checkrein_tools::{
    Failure, Role,
    audit::{Line, Log, Verdict},
};
use maud::{Markup, html};

use super::{Page, Section};
use crate::{
    Visit,
    ui::{self, Column, Icon, Paging, Tone, cells},
};

pub(super) const PAGE: Page = Page {
    path: "audit",
    title: "Audit log",
    section: Section::System,
    icon: Icon::LIST,
    live: true,
    render,
};

const VERDICTS: [Verdict; 5] =
    [Verdict::Allowed, Verdict::Warned, Verdict::Blocked, Verdict::Refused, Verdict::Failed];

fn render(visit: &Visit<'_>) -> Result<Markup, Failure> {
    let (verdict, role) = (visit.parsed::<Verdict>("verdict")?, visit.parsed::<Role>("role")?);
    let words = visit.asked("words");
    // Lines that lack these are passed over without being parsed.
    let stored = |key, value: Option<String>| value.map(|value| format!("\"{key}\":\"{value}\""));
    let holding = [
        stored("verdict", verdict.map(|verdict| verdict.to_string())),
        stored("role", role.map(|role| role.to_string())),
        words.map(|words| serde_json::Value::from(words).to_string().trim_matches('"').to_owned()),
    ];
    let holding: Vec<_> = holding.into_iter().flatten().collect();
    let (shown, paging) = Paging::uncounted(visit, |count| {
        Ok(Log::of(visit.home.path()).latest(count, &holding, |_| true)?)
    })?;
    let columns = [
        Column::text("Time"),
        Column::text("Verdict"),
        Column::prose("Call"),
        Column::text("Caller").minor(),
    ];
    let body = match (paging.is_empty(), holding.is_empty()) {
        (true, true) => {
            let next = "Each tool call of an attached agent is logged here, with secrets masked. \
                        Attach a folder, and start your agent in it.";
            ui::empty("No calls yet", next, Some(visit.command("attach DIR")))
        }
        (true, false) => ui::empty(
            "No call matches",
            html! { a href=(visit.link("audit")) { "Clear the filters" } },
            None,
        ),
        _ => html! { (ui::table("Tool calls", columns, shown.iter().map(row))) (paging) },
    };
    Ok(html! {
        (ui::filters(visit, &[], html! {
            (ui::select(visit, ("verdict", "Verdict"), "All", VERDICTS))
            (ui::select(visit, ("role", "Role"), "All", Role::ALL))
            (ui::search(visit, ("words", "Exact text"), "search"))
        }))
        (ui::card_with("Tool calls", "By this machine's clock", body))
    })
}

fn row(line: &Line) -> [Markup; 4] {
    let tone = match line.verdict {
        Verdict::Allowed => Tone::Neutral,
        Verdict::Warned | Verdict::Failed => Tone::Warning,
        Verdict::Blocked | Verdict::Refused => Tone::Bad,
    };
    let call = html! {
        p { b { (line.tool.as_ref().unwrap_or(&line.event)) } @if let Some(path) = &line.path { " " (path) } }
        @if let Some(reason) = &line.reason { p.small { (reason) } }
        @if let Some(snippet) = &line.snippet { p.muted { code { (snippet) } } }
    };
    let caller = html! {
        p { (ui::or_dash(line.role)) }
        p.small.muted { (line.source) @if let Some(host) = &line.host { ", " (host) } }
    };
    cells![ui::moment(line.time), ui::badge(tone, ui::words(line.verdict)), call, caller]
}
