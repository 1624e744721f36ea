//! A screen: one strategy scanned over a universe, on one day's closed bars.
//!
//! 1. Every member is in the funnel or is named in `skipped`.
//! 2. A screen of a past day is what it would have been on that day.

mod hurdle;
mod text;

use std::cmp::Ordering;

use checkrein_market::{
    Date, MarketMove, MarketRegime, MarketRule, Member, Side, StrategyName, Symbol,
};
use serde::{Deserialize, Serialize};

use self::hurdle::Hurdle;
pub use self::hurdle::{Look, Miss};
use crate::{Episodes, Strategy, text::words};

/// How many past episodes a screen carries.
const EPISODES_KEPT: usize = 20;

words! {
    Direction { Long = "long", Short = "short" }
}

words! {
    /// Whether a candidate was one last time too.
    Novelty { New = "new", Repeat = "repeat" }
}

words! {
    /// Why a member could not be screened.
    Problem {
        NoData = "no_data",
        Unreadable = "unreadable",
        /// It has no bar for the day.
        Stale = "stale",
        /// A rule lacks a value, as it does with too few bars.
        Incomplete = "incomplete",
        NotCovered = "not_covered",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Screen {
    pub strategy: StrategyName,
    pub day: Date,
    /// How many symbols belonged to the universe on that day.
    pub members: usize,
    pub market: Option<MarketRead>,
    pub episode: Option<EpisodeRead>,
    pub ranked_by: String,
    /// The best first.
    pub candidates: Vec<Candidate>,
    pub diff: Diff,
    pub funnel: Vec<Step>,
    /// Those that failed exactly one step, the nearest first.
    pub near_misses: Vec<NearMiss>,
    pub skipped: Vec<Skipped>,
    /// What else a reader should know, a sentence each.
    pub notes: Vec<String>,
}

/// The market's regime on one day.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct MarketRead {
    pub regime: MarketRegime,
    pub warning: bool,
    pub selloff: bool,
    #[serde(flatten)]
    pub moved: MarketMove,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EpisodeRead {
    /// Which signal day of its episode this is. `None` if nothing signalled.
    pub signal_day: Option<u16>,
    pub first_days: u16,
    /// The latest episodes up to this day.
    pub episodes: Episodes,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub symbol: Symbol,
    pub side: Direction,
    /// From 1.
    pub rank: usize,
    /// The value that it was ranked by.
    pub score: Option<f64>,
    pub close: f64,
    /// From the entry to the stop, in points.
    pub stop: f64,
    pub sector: Option<String>,
    pub status: Novelty,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pick {
    pub symbol: Symbol,
    pub side: Direction,
}

/// The candidates against those of an earlier day.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diff {
    pub since: Option<Date>,
    pub new: Vec<Pick>,
    pub repeat: Vec<Pick>,
    pub dropped: Vec<Pick>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub side: Direction,
    pub filter: String,
    pub rejected: usize,
    /// How many are left after it.
    pub passed: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NearMiss {
    pub symbol: Symbol,
    pub side: Direction,
    pub close: f64,
    pub sector: Option<String>,
    #[serde(flatten)]
    pub miss: Miss,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    pub symbol: Symbol,
    pub problem: Problem,
    pub detail: String,
}

/// A member's look at the latest bar that it has, or why there is none.
#[derive(Debug, Clone)]
pub struct Sighting<'u> {
    pub symbol: Symbol,
    pub member: &'u Member,
    pub look: Result<Look, (Problem, String)>,
}

impl From<Side> for Direction {
    fn from(side: Side) -> Self {
        if side == Side::Buy { Self::Long } else { Self::Short }
    }
}

impl MarketRead {
    pub fn new(rule: &MarketRule, moved: MarketMove) -> Self {
        let [warning, selloff] =
            [MarketRegime::Warning, MarketRegime::Selloff].map(|flag| rule.holds(flag, &moved));
        Self { regime: rule.state(&moved), warning, selloff, moved }
    }
}

impl Candidate {
    pub fn pick(&self) -> Pick {
        Pick { symbol: self.symbol, side: self.side }
    }
}

impl Diff {
    /// The candidates of the day that it compares with.
    pub fn earlier(&self) -> Vec<Pick> {
        self.repeat.iter().chain(&self.dropped).copied().collect()
    }
}

impl Screen {
    /// `episodes` are those of the whole universe up to `day`. Every candidate is new until
    /// [`compare`](Self::compare) says otherwise.
    pub fn new<'u>(
        strategy: &Strategy,
        day: Date,
        sightings: impl IntoIterator<Item = Sighting<'u>>,
        episodes: Episodes,
    ) -> Self {
        let order = if strategy.screen.lowest_first { "lowest" } else { "highest" };
        let mut screen = Self {
            strategy: strategy.name,
            day,
            members: 0,
            market: None,
            episode: strategy.episode.map(|rule| EpisodeRead {
                signal_day: episodes.number(day),
                first_days: rule.first_days,
                episodes: episodes.latest(EPISODES_KEPT),
            }),
            ranked_by: format!("{order} {}", strategy.screen.rank),
            candidates: Vec::new(),
            diff: Diff::default(),
            funnel: Vec::new(),
            near_misses: Vec::new(),
            skipped: Vec::new(),
            notes: Vec::new(),
        };
        let mut looks = Vec::new();
        for Sighting { symbol, member, look } in sightings {
            screen.members += usize::from(member.belongs_on(day));
            match look.and_then(|look| usable(look, day)) {
                _ if !member.belongs_on(day) => {}
                Ok(look) => looks.push((symbol, member, look)),
                Err((problem, detail)) => screen.skipped.push(Skipped { symbol, problem, detail }),
            }
        }
        [Side::Buy, Side::Sell].into_iter().for_each(|side| screen.count(strategy, side, &looks));
        looks.into_iter().for_each(|(symbol, member, look)| screen.place(symbol, member, look));
        screen.sort(strategy.screen.lowest_first);
        screen.compare(None, &[]);
        screen
    }

    /// Sets the diff against `earlier`, the candidates of the day `since`.
    pub fn compare(&mut self, since: Option<Date>, earlier: &[Pick]) {
        let mut dropped: std::collections::BTreeSet<_> = earlier.iter().copied().collect();
        self.diff = Diff { since, ..Diff::default() };
        for candidate in &mut self.candidates {
            let (status, list) = match dropped.remove(&candidate.pick()) {
                true => (Novelty::Repeat, &mut self.diff.repeat),
                false => (Novelty::New, &mut self.diff.new),
            };
            candidate.status = status;
            list.push(candidate.pick());
        }
        self.diff.dropped.extend(dropped);
    }

    /// Whether no symbol at all could be screened.
    pub fn is_blind(&self) -> bool {
        self.skipped.len() == self.members
    }

    /// Keeps the first `limit` of each list of symbols.
    pub fn truncate(&mut self, limit: usize) {
        let Diff { new, repeat, dropped, .. } = &mut self.diff;
        [new, repeat, dropped].into_iter().for_each(|picks| picks.truncate(limit));
        self.candidates.truncate(limit);
        self.near_misses.truncate(limit);
        self.skipped.truncate(limit);
    }

    /// Why the episode allows no entry today.
    fn episode_miss(&self) -> Option<Miss> {
        let episode = self.episode.as_ref()?;
        let first = episode.first_days;
        let number = episode.signal_day.filter(|&number| number > first)?;
        Some(Miss {
            filter: "episode".into(),
            reason: format!("signal day {number} of its episode, past the first {first}"),
            observed: Some(number.into()),
            needed: Some(first.into()),
        })
    }

    fn count(&mut self, strategy: &Strategy, side: Side, looks: &[(Symbol, &Member, Look)]) {
        let falls = || looks.iter().flat_map(|(.., look)| &look.falls);
        let mut passed = looks.len();
        for (step, hurdle) in Hurdle::all(strategy, side).into_iter().enumerate() {
            let rejected = falls().filter(|fall| fall.side == side && fall.step == step).count();
            passed -= rejected;
            self.funnel.push(Step { side: side.into(), filter: hurdle.name(), rejected, passed });
        }
        if self.episode.is_some() && strategy.trades(side) {
            let (filter, rejected) = ("episode".into(), self.episode_miss().map_or(0, |_| passed));
            self.funnel.push(Step {
                side: side.into(),
                filter,
                rejected,
                passed: passed - rejected,
            });
        }
    }

    fn place(&mut self, symbol: Symbol, member: &Member, look: Look) {
        let Look { close, rank: score, signal, falls, .. } = look;
        let near = |side: Side, miss| NearMiss {
            symbol,
            side: side.into(),
            close,
            sector: member.sector.clone(),
            miss,
        };
        match (signal, self.episode_miss()) {
            (Some(signal), Some(miss)) => self.near_misses.push(near(signal.side, miss)),
            (Some(signal), None) => self.candidates.push(Candidate {
                symbol,
                side: signal.side.into(),
                rank: 0,
                score,
                close,
                stop: signal.stop,
                sector: member.sector.clone(),
                status: Novelty::New,
            }),
            (None, _) => {
                let alone = falls.into_iter().filter(|fall| fall.is_only);
                self.near_misses.extend(alone.map(|fall| near(fall.side, fall.miss)));
            }
        }
    }

    /// A missing score comes last, and a tie goes by the symbol.
    fn sort(&mut self, lowest_first: bool) {
        let key = |one: &Candidate| {
            one.score.map_or(f64::INFINITY, |score| if lowest_first { score } else { -score })
        };
        let by = |one: f64, other: f64| one.partial_cmp(&other).unwrap_or(Ordering::Equal);
        self.candidates.sort_by(|a, b| by(key(a), key(b)).then(a.symbol.cmp(&b.symbol)));
        self.candidates.iter_mut().zip(1..).for_each(|(candidate, rank)| candidate.rank = rank);
        self.near_misses
            .sort_by(|a, b| by(a.miss.distance(), b.miss.distance()).then(a.symbol.cmp(&b.symbol)));
        self.skipped.sort_by_key(|skipped| skipped.symbol);
    }
}

fn usable(look: Look, day: Date) -> Result<Look, (Problem, String)> {
    let is_blind = look.signal.is_none() && look.falls.iter().all(|fall| fall.is_missing);
    match look.falls.first().filter(|_| is_blind) {
        _ if look.day != day => Err((Problem::Stale, format!("its last bar is of {}", look.day))),
        Some(fall) => Err((Problem::Incomplete, format!("{} has no value", fall.miss.filter))),
        None => Ok(look),
    }
}
