//! The symbols that a screen looks at, with what is known about each.

use std::{collections::BTreeMap, ops::RangeInclusive};

use jiff::civil::Date;

use crate::Symbol;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Universe {
    pub members: BTreeMap<Symbol, Member>,
}

/// The default belongs on every day, to no sector, and has no known earnings.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Member {
    pub sector: Option<String>,
    /// The days on which it belongs. Empty means all of them.
    pub spans: Vec<RangeInclusive<Date>>,
    /// In rising order.
    pub earnings: Vec<Date>,
}

impl Universe {
    /// Every symbol, past and future members included, in alphabetical order.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.members.keys().copied()
    }

    /// Those that belong on `day`.
    pub fn on(&self, day: Date) -> impl Iterator<Item = Symbol> {
        let members = self.members.iter().filter(move |(_, member)| member.belongs_on(day));
        members.map(|(&symbol, _)| symbol)
    }
}

impl FromIterator<Symbol> for Universe {
    fn from_iter<I: IntoIterator<Item = Symbol>>(symbols: I) -> Self {
        Self { members: symbols.into_iter().map(|symbol| (symbol, Member::default())).collect() }
    }
}

impl Member {
    pub fn belongs_on(&self, day: Date) -> bool {
        self.spans.is_empty() || self.spans.iter().any(|span| span.contains(&day))
    }

    /// The first known earnings date on or after `day`.
    pub fn next_earnings(&self, day: Date) -> Option<Date> {
        self.earnings.get(self.earnings.partition_point(|&date| date < day)).copied()
    }
}
