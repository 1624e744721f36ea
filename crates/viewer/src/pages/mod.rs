//! Every page. To add one, give it a file with a `PAGE`, and list that here.

mod alerts;
mod audit;
mod backtests;
mod chart;
mod decisions;
mod health;
mod jobs;
mod journal;
mod mandate;
mod memory;
mod replay;
mod research;
mod runs;
mod strategies;
mod swing;
mod today;
mod trades;

use checkrein_tools::Failure;
use maud::{Markup, html};

use crate::{
    Visit,
    index::{Index, Progress},
    ui::{self, Icon, Tone},
};

/// In the order of the navigation, within each section. The first is the front page.
#[rustfmt::skip]
pub(crate) const PAGES: &[Page] = &[
    today::PAGE,
    chart::PAGE,
    decisions::PAGE,
    trades::PAGE,
    runs::PAGE,
    journal::PAGE,
    strategies::PAGE,
    swing::PAGE,
    backtests::PAGE,
    replay::PAGE,
    research::PAGE,
    memory::PAGE,
    mandate::PAGE,
    health::PAGE,
    jobs::PAGE,
    alerts::PAGE,
    audit::PAGE,
];

#[derive(Debug)]
pub(crate) struct Page {
    /// One word. Whatever else selects what it shows goes in the query.
    pub(crate) path: &'static str,
    pub(crate) title: &'static str,
    pub(crate) section: Section,
    pub(crate) icon: Icon,
    /// Whether the browser asks for it again every two seconds, and not every twenty.
    pub(crate) live: bool,
    /// A failure is shown in the page's place.
    pub(crate) render: fn(&Visit<'_>) -> Result<Markup, Failure>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Section {
    Account,
    Desk,
    System,
}

impl Section {
    pub(crate) const ALL: [Self; 3] = [Self::Account, Self::Desk, Self::System];

    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Account => "Account",
            Self::Desk => "Desk",
            Self::System => "System",
        }
    }
}

pub(crate) fn find(path: &str) -> Option<&'static Page> {
    PAGES.iter().find(|page| path.is_empty() || page.path == path)
}

/// What needs the whole ledger, or else how far its reading has come.
fn with_index(
    visit: &Visit<'_>,
    render: fn(&Visit<'_>, &Index) -> Result<Markup, Failure>,
) -> Result<Markup, Failure> {
    visit.index.map_or_else(|progress| Ok(reading(progress)), |index| render(visit, index))
}

/// Stands in for whatever needs the whole ledger, until that has been read.
fn reading(Progress { percent }: Progress) -> Markup {
    ui::card(
        "Reading the ledger",
        html! {
            (ui::meter("Checked so far", format!("{percent}%"), percent as f64 / 100.0, Some(Tone::Info)))
            p.muted { "A long ledger is read through once. This fills in by itself." }
        },
    )
}

/// Stands in for whatever is read from a desk, when there is none.
fn no_desk(visit: &Visit<'_>) -> Markup {
    let next = "This is kept in a desk. Start the viewer in that folder, or name it.";
    ui::empty("No desk was found", next, Some(visit.command("view --desk DIR")))
}
