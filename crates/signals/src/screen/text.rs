//! A screen in words.

use std::fmt::{self, Display};

use super::{Candidate, Diff, EpisodeRead, MarketRead, NearMiss, Pick, Screen, Skipped, Step};
use crate::text::{figure, joined};

/// How many names a sentence lists.
const SHOWN: usize = 10;

impl Screen {
    /// The whole screen, with at most `limit` lines of each list and a count of the rest.
    pub fn text(&self, limit: usize) -> impl Display {
        fmt::from_fn(move |f| {
            writeln!(f, "{}.", self.headline())?;
            self.market.iter().try_for_each(|market| writeln!(f, "Market: {market}."))?;
            self.episode.iter().try_for_each(|episode| writeln!(f, "Episode: {episode}."))?;
            let title = format!("Candidates, by {}", self.ranked_by);
            list(f, &title, &self.candidates, limit)?;
            self.diff.write(f, limit)?;
            list(f, "Funnel (left after each step)", &self.funnel, usize::MAX)?;
            list(f, "Near misses", &self.near_misses, limit)?;
            // Few symbols should be here, and each is a file to mend.
            list(f, "Not screened", &self.skipped, limit.saturating_mul(3))?;
            self.notes.iter().try_for_each(|note| writeln!(f, "Note: {note}"))
        })
    }

    /// What a summary must not leave out: the symbols that were not screened, and the notes.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let named: Vec<_> =
            self.skipped.iter().map(|one| format!("{} ({})", one.symbol, one.problem)).collect();
        let skipped =
            (!named.is_empty()).then(|| format!("not screened: {}.", Self::some_of(&named)));
        skipped.into_iter().chain(self.notes.iter().cloned())
    }

    /// The first few of `items`, and how many more there are.
    pub fn some_of(items: &[impl Display]) -> String {
        match items.split_at_checked(SHOWN) {
            Some((shown, more @ [_, ..])) => {
                format!("{} and {} more", joined(shown, ", "), more.len())
            }
            _ => joined(items, ", ").to_string(),
        }
    }

    pub fn headline(&self) -> String {
        format!("{} on {}: {}", self.strategy, self.day, self.counts())
    }

    pub fn counts(&self) -> String {
        let (count, members) = (self.candidates.len(), self.members);
        let screened = members.saturating_sub(self.skipped.len());
        let plural = if count == 1 { "" } else { "s" };
        format!("{count} candidate{plural}, {screened} of {members} screened")
    }
}

fn list(f: &mut fmt::Formatter, title: &str, items: &[impl Display], limit: usize) -> fmt::Result {
    if !items.is_empty() {
        writeln!(f, "{title}:")?;
    }
    items.iter().take(limit).try_for_each(|item| writeln!(f, "  {item}"))?;
    match items.len().saturating_sub(limit) {
        0 => Ok(()),
        more => writeln!(f, "  and {more} more"),
    }
}

impl Diff {
    fn write(&self, f: &mut fmt::Formatter, limit: usize) -> fmt::Result {
        let Some(since) = self.since else { return Ok(()) };
        let (new, repeat, dropped) = (self.new.len(), self.repeat.len(), self.dropped.len());
        write!(f, "Since {since}: {new} new, {repeat} repeat, {dropped} dropped")?;
        match self.dropped.split_at(limit.min(dropped)) {
            ([], _) => writeln!(f, "."),
            (shown, []) => writeln!(f, " ({}).", joined(shown, ", ")),
            (shown, _) => writeln!(f, " ({}, …).", joined(shown, ", ")),
        }
    }
}

impl Display for MarketRead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flags = [(self.warning, ", warning"), (self.selloff, ", selloff")];
        write!(f, "{}", self.regime)?;
        flags.iter().filter(|(holds, _)| *holds).try_for_each(|(_, flag)| f.write_str(flag))?;
        write!(f, " ({})", self.moved)
    }
}

impl Display for EpisodeRead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let latest = self.episodes.iter().next_back().unwrap_or_default();
        match (self.signal_day, latest.first().zip(latest.last())) {
            (Some(number), Some((began, _))) => write!(
                f,
                "signal day {number} since {began}; the first {} allow entries",
                self.first_days
            ),
            (_, Some((_, last))) => write!(f, "no signal; the last was on {last}"),
            (_, None) => f.write_str("no signal yet"),
        }
    }
}

impl Display for Pick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.symbol, self.side)
    }
}

impl Display for Candidate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { symbol, side, rank, status, .. } = self;
        let (score, close, stop) = (figure(self.score), figure(self.close), self.stop);
        write!(f, "{rank:>2}. {symbol:<6} {side:<5} {status:<6} score {score}, close {close}")?;
        write!(f, ", stop {stop:.2} away")?;
        self.sector.iter().try_for_each(|sector| write!(f, ", {sector}"))
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { side, filter, rejected, passed } = self;
        write!(f, "{side:<5} {passed:>5} {:>7}  {filter}", format!("(-{rejected})"))
    }
}

impl Display for NearMiss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<6} {:<5} {}", self.symbol, self.side, self.miss.reason)
    }
}

impl Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<6} {}: {}", self.symbol, self.problem, self.detail)
    }
}
