//! The daily digest: one page to keep, and its headlines as an alert.
//!
//! A section that cannot be made says so, and the others are still there.

mod accounts;
mod page;
mod swing;
mod system;

use std::{ops::Range, path::PathBuf};

use checkrein_market::{Calendar, Date, Duration, Time, new_york};
use checkrein_store::{Durability, FileError, Home, Severity};
use checkrein_tools::{Context, Failure, show};
use jiff::ToSpan;
use serde::Serialize;

use crate::{alerts::raise, health::Report};

type Writer = fn(&mut Context, &Day<'_>) -> Result<Vec<Section>, Failure>;

/// In the order in which they appear. A writer with nothing to say returns no section.
const WRITERS: &[(&str, Writer)] = &[
    ("Accounts", accounts::sections),
    ("Swing desk", swing::sections),
    ("Health", system::health),
    ("Jobs", system::jobs),
    ("Alerts", system::alerts),
];

/// What a digest is about.
#[derive(Debug)]
pub struct Day<'a> {
    /// The latest trading day whose regular hours have begun.
    pub date: Date,
    /// From the start of that day until now.
    pub period: Range<Time>,
    pub health: &'a Report,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Section {
    pub title: String,
    /// One line, which is all that the alert has of it.
    pub headline: String,
    pub lines: Vec<String>,
    pub tables: Vec<Table>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Table {
    pub headings: &'static [&'static str],
    pub rows: Vec<Vec<String>>,
}

impl Section {
    pub fn new(title: impl Into<String>, headline: impl Into<String>) -> Self {
        Self { title: title.into(), headline: headline.into(), ..Self::default() }
    }

    /// With a table, unless it has no rows.
    pub fn table<const COLUMNS: usize>(
        mut self,
        headings: &'static [&'static str; COLUMNS],
        rows: impl IntoIterator<Item = [String; COLUMNS]>,
    ) -> Self {
        let rows: Vec<_> = rows.into_iter().map(Vec::from).collect();
        self.tables.extend((!rows.is_empty()).then_some(Table { headings, rows }));
        self
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Digest {
    pub date: Date,
    pub at: Time,
    pub sections: Vec<Section>,
}

impl Digest {
    pub fn gather(context: &mut Context, health: &Report) -> Result<Self, Failure> {
        let at = context.now()?;
        // With no mandate there is still a digest, which says so.
        let file = context.harness()?.mandate().ok().map(|(file, _)| file);
        let calendar = file.and_then(|file| file.accounts.values().next()?.calendar);
        let calendar = calendar.unwrap_or(Calendar::UsStocks);
        let today = calendar.trading_day(at);
        let has_begun =
            |&day: &Date| calendar.regular_hours(day).is_some_and(|hours| hours.open <= at);
        let date = today.series((-1).day()).take(14).find(has_begun).unwrap_or(today);
        let period = calendar.whole_day(date).open..at + Duration::from_millis(1);
        let day = Day { date, period, health };
        let write = |&(title, writer): &(&str, Writer)| {
            let unmade = |why| vec![Section::new(title, format!("COULD NOT BE READ: {why}"))];
            writer(context, &day).unwrap_or_else(unmade)
        };
        Ok(Self { date, at, sections: WRITERS.iter().flat_map(write).collect() })
    }

    /// A line for each section.
    pub fn text(&self) -> String {
        let line = |Section { title, headline, .. }: &Section| {
            show::inert(&format!("{title}: {headline}"))
        };
        format!("Digest for {}\n{}", self.date, show::lines(self.sections.iter().map(line), ""))
    }

    pub fn alert(&self, home: &Home) {
        raise(home, self.at, Severity::Info, "digest", "digest", self.text());
    }

    /// Writes the page, in place of an earlier one for the same day.
    pub fn save(&self, home: &Home) -> Result<PathBuf, FileError> {
        let path = home.path().join("digests").join(format!("{}.html", self.date));
        home.disk().write(&path, self.html().as_bytes(), Durability::Synced)?;
        Ok(path)
    }
}

/// A time of the digest's day, in New York.
fn clock(time: Time) -> String {
    time.local(new_york()).strftime("%a %H:%M").to_string()
}
