//! The steps of a screen's funnel, and how one symbol fares at them.
//!
//! Whether a symbol is a candidate comes from [`Evaluator::signals`], as for any scan. The steps
//! only say where the others fell.

use std::ops::Range;

use checkrein_market::{Date, Member, Side};
use serde::{Deserialize, Serialize};

use crate::{
    Check, Evaluator, Mtf, Signal, Strategy, WhyNot,
    evaluator::Rows,
    rule::Condition,
    text::{joined, known},
};

/// One step, in the order that they are taken. The episode follows them all.
#[derive(Debug, Clone, Copy)]
pub(super) enum Hurdle<'s> {
    Sector,
    Condition(&'s Condition),
    Components,
    OneSide,
    Regime,
    Trend,
    Terms,
    Earnings,
    Market,
}

/// Why a symbol fell at one step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Miss {
    /// The step's name in the funnel.
    pub filter: String,
    pub reason: String,
    pub observed: Option<f64>,
    pub needed: Option<f64>,
}

/// One symbol on one day.
#[derive(Debug, Clone, PartialEq)]
pub struct Look {
    pub day: Date,
    pub(super) close: f64,
    pub(super) rank: Option<f64>,
    /// Whether it is a candidate, but for the episode.
    pub(super) signal: Option<Signal>,
    /// For each side that the strategy trades, but that of the signal.
    pub(super) falls: Vec<Fall>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Fall {
    pub side: Side,
    /// The first step that it failed.
    pub step: usize,
    pub miss: Miss,
    pub is_only: bool,
    /// Whether that was for want of a value.
    pub is_missing: bool,
}

impl<'s> Hurdle<'s> {
    /// Empty if the strategy does not trade `side`.
    pub(super) fn all(strategy: &'s Strategy, side: Side) -> Vec<Self> {
        let (logic, screen) = (&strategy.logic, &strategy.screen);
        let conditions = logic.rules.get(side).into_iter().flatten().chain(&logic.filters);
        let before = [
            (Self::Sector, !screen.exclude_sectors.is_empty()),
            (Self::Components, strategy.policy.is_some()),
        ];
        let after = [
            (Self::OneSide, logic.rules.get(side.opposite()).is_some()),
            (Self::Regime, !strategy.regimes.is_empty()),
            (Self::Trend, strategy.mtf == Mtf::Trend),
            (Self::Terms, true),
            (Self::Earnings, screen.earnings_days.is_some()),
            (Self::Market, strategy.market.is_some()),
        ];
        let steps = before.into_iter().chain(conditions.map(|one| (Self::Condition(one), true)));
        let used = steps.chain(after).filter(|&(_, is_used)| is_used && strategy.trades(side));
        used.map(|(hurdle, _)| hurdle).collect()
    }

    pub(super) fn name(self) -> String {
        match self {
            Self::Condition(condition) => return condition.to_string(),
            Self::Sector => "sector",
            Self::Components => "its strategies",
            Self::OneSide => "one side only",
            Self::Regime => "regime",
            Self::Trend => "trend rule",
            Self::Terms => "stop and target",
            Self::Earnings => "earnings",
            Self::Market => "market",
        }
        .into()
    }
}

impl Evaluator<'_> {
    /// The candidates among `rows` that `member` allows, each with its day. These days, over a
    /// whole universe, are what episodes are made of.
    pub fn member_signals(
        &self,
        strategy: &Strategy,
        member: &Member,
        rows: Range<usize>,
    ) -> Vec<(Date, Signal)> {
        if strategy.screen.excluded(member).is_some() {
            return Vec::new();
        }
        let dated = self.signals_in(strategy, rows).into_iter();
        let dated = dated.filter_map(|signal| Some((self.day(signal.row)?, signal)));
        let is_clear = |day| strategy.screen.near_earnings(member, day).is_none();
        dated.filter(|&(day, _)| member.belongs_on(day) && is_clear(day)).collect()
    }

    /// How `member` fares on the bar at `row`. `None` if there is no such bar.
    pub fn look(&self, strategy: &Strategy, member: &Member, row: usize) -> Option<Look> {
        let (day, close) = (self.day(row)?, *self.bars.close.get(row)?);
        let signal = self.member_signals(strategy, member, row..row + 1).pop().map(|(_, one)| one);
        let fall = |side| {
            let mut failures =
                Hurdle::all(strategy, side).into_iter().enumerate().filter_map(|(step, hurdle)| {
                    Some((step, hurdle, self.fails(hurdle, strategy, member, side, row)?))
                });
            let (step, hurdle, why) = failures.next()?;
            let check = match &why {
                WhyNot::Filter { checks } => checks.first(),
                _ => None,
            };
            let is_missing = check.is_some_and(|check| check.missing);
            let is_only = failures.next().is_none();
            Some(Fall { side, step, miss: Miss::new(hurdle, &why), is_only, is_missing })
        };
        let others = [Side::Buy, Side::Sell].into_iter();
        let others = others.filter(|&side| signal.is_none_or(|signal| signal.side != side));
        let rank = signal.and(strategy.logic.rank.as_ref());
        let rank = rank.and_then(|rank| known(self.value(rank, row, 0)));
        Some(Look { day, close, rank, signal, falls: others.filter_map(fall).collect() })
    }

    fn fails(
        &self,
        hurdle: Hurdle,
        strategy: &Strategy,
        member: &Member,
        side: Side,
        row: usize,
    ) -> Option<WhyNot> {
        let (rows, screen) = (Rows::Listed(&[row]), &strategy.screen);
        match hurdle {
            Hurdle::Sector => Some(WhyNot::Sector { sector: screen.excluded(member)?.into() }),
            Hurdle::Condition(condition) => {
                let checks = self.checks(condition, row, false);
                (!checks.is_empty()).then_some(WhyNot::Filter { checks })
            }
            Hurdle::Components => {
                let first = self.first_of_components(strategy, &rows).pop();
                let strategies = strategy.policy.as_ref()?.strategies.clone();
                first
                    .is_none_or(|one| one.side != side)
                    .then_some(WhyNot::Components { strategies })
            }
            Hurdle::OneSide => {
                let holds = |side| {
                    let rules = strategy.logic.rules.get(side);
                    rules.is_some_and(|rules| !self.select_all(rules, &rows, 0, true).is_empty())
                };
                (holds(side) && holds(side.opposite())).then_some(WhyNot::BothSides)
            }
            Hurdle::Regime => {
                let (needs, found) = (strategy.regimes.clone(), self.regime(row));
                let fits = found.is_some_and(|regime| regime.fits(&needs));
                (!fits).then_some(WhyNot::Regime { needs, found })
            }
            Hurdle::Trend if self.trend_allows(row, side) => None,
            Hurdle::Trend => Some(WhyNot::Trend { prevailing: self.trend(row).prevailing? }),
            Hurdle::Terms => self.bad_terms(strategy, side, row),
            Hurdle::Earnings => {
                let (date, days) = screen.near_earnings(member, self.day(row)?)?;
                Some(WhyNot::Earnings { date, days, within: screen.earnings_days? })
            }
            Hurdle::Market => self.against_market(strategy, row),
        }
    }
}

impl Miss {
    fn new(hurdle: Hurdle, why: &WhyNot) -> Self {
        let (reason, (observed, needed)) = match why {
            WhyNot::Filter { checks } => {
                let figures = checks.first().map(|check: &Check| (check.left, check.right));
                (joined(checks, ", ").to_string(), figures.unwrap_or_default())
            }
            WhyNot::Earnings { days, within, .. } => {
                (why.to_string(), (Some((*days).into()), Some(f64::from(*within) + 1.0)))
            }
            _ => (why.to_string(), (None, None)),
        };
        Self { filter: hurdle.name(), reason, observed, needed }
    }

    /// How far off it was, as a share of the larger figure. Zero where there are no figures.
    pub(super) fn distance(&self) -> f64 {
        let gap = |(observed, needed): (f64, f64)| {
            known((observed - needed).abs() / observed.abs().max(needed.abs()))
        };
        self.observed.zip(self.needed).and_then(gap).unwrap_or_default()
    }
}
