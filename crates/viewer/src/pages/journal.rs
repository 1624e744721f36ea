//! Journal: what the agents wrote, beside what the fills say.

use checkrein_kernel::OrderId;
use checkrein_tools::{
    Failure, Lesson,
    journal::{Journal, Kind, Note},
    mistakes,
};
use maud::{Markup, html};

use super::{Page, Section};
use crate::{
    Visit,
    ui::{self, Column, Icon, Tone, cells},
};

pub(super) const PAGE: Page = Page {
    path: "journal",
    title: "Journal",
    section: Section::Account,
    icon: Icon::BOOK,
    live: false,
    render,
};

const KINDS: [(&str, &str); 7] = [
    ("", "All"),
    ("plan", "Plans"),
    ("entry", "Entries"),
    ("exit", "Exits"),
    ("review", "Reviews"),
    ("lesson", "Lessons"),
    ("note", "Notes"),
];
const MOST_LESSONS: usize = 12;

fn render(visit: &Visit<'_>) -> Result<Markup, Failure> {
    let mut notes = Journal::of(&visit.home).recent()?;
    notes.retain(|note| note.account_id.is_none_or(|id| id == visit.account.mandate.id));
    let repeated = mistakes(&notes);
    Ok(html! {
        div.split {
            (entries(visit, &notes)?)
            div.stack {
                (ui::card_with("Lessons", "From fills alone", lessons(visit)))
                @if !repeated.is_empty() {
                    (ui::card("Mistakes in recent reviews", ui::facts(repeated.iter().map(|(name, times)| cells![name, times]))))
                }
            }
        }
    })
}

fn entries(visit: &Visit<'_>, notes: &[Note]) -> Result<Markup, Failure> {
    let kind =
        visit.asked("kind").map(|kind| serde_json::from_value::<Kind>(kind.into())).transpose()?;
    let wanted = notes.iter().rev().filter(|note| kind.is_none_or(|kind| note.kind == kind));
    let (shown, paging) = ui::page_of(visit, wanted)?;
    let columns =
        [Column::text("Time"), Column::text("Kind").minor(), Column::prose("What the agent wrote")];
    let next = "Ask your agent to write a plan before it trades and a review after. The mandate's \
                plan_first and review_first rules make it do so.";
    let body = match paging.is_empty() {
        true => ui::empty("Nothing is written yet", next, None),
        false => {
            html! { (ui::table("Journal", columns, shown.into_iter().map(|note| row(visit, note)))) (paging) }
        }
    };
    Ok(ui::card_with("Entries", ui::tabs(visit, "kind", KINDS), body))
}

fn row(visit: &Visit<'_>, note: &Note) -> [Markup; 3] {
    let decision = note.order_id.and_then(|id| visit.index.ok()?.decision_of(OrderId(id)));
    let written = html! {
        p.lines { (note.text) }
        p.about.small {
            @if let Some(contract) = note.contract_id { span { (contract) } }
            @if let Some(line) = decision { a href=(visit.decision_link(line)) { "Its decision" } }
            @for tag in &note.tags { span { "#" (tag) } }
        }
    };
    let tone =
        if matches!(note.kind, Kind::Review | Kind::Lesson) { Tone::Info } else { Tone::Neutral };
    cells![ui::moment(note.ts), ui::badge(tone, format!("{:?}", note.kind)), written]
}

fn lessons(visit: &Visit<'_>) -> Markup {
    let account = &visit.account;
    let tallies = account.books.lessons.tallies.iter();
    let mut lessons: Vec<_> =
        tallies.filter_map(|tally| Lesson::of(&account.name, tally)).collect();
    if lessons.is_empty() {
        return ui::empty(
            "No lessons yet",
            "One appears when a setup has closed three trades in one regime.",
            None,
        );
    }
    lessons.sort_by(Lesson::strongest_first);
    let rows = lessons.iter().take(MOST_LESSONS).map(|Lesson { verdict, mean_r, tally, .. }| {
        let tone = match *verdict {
            "favour" => Tone::Good,
            "avoid" => Tone::Bad,
            _ => Tone::Neutral,
        };
        let setup = html! {
            p { (tally.setup.as_ref().map_or("No setup", |setup| setup.as_str())) }
            p.small.muted { @if let Some(regime) = &tally.regime { (regime) ", " } (tally.trades) " trades" }
        };
        cells![setup, ui::r_multiple(Some(*mean_r)), ui::badge(tone, ui::sentence(verdict))]
    });
    ui::table(
        "Lessons",
        [Column::prose("Setup"), Column::figure("Mean"), Column::text("Verdict")],
        rows,
    )
}
