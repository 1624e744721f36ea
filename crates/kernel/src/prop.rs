//! A prop firm's evaluation: its rules as data, and an attempt's progress under them.

use std::{collections::BTreeMap, fmt, sync::LazyLock};

use checkrein_market::{Date, Money, Percent, TimeOfDay, from_toml};
use serde::{Deserialize, Serialize};

use crate::{Trip, risk};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub starting_balance: Money,
    pub profit_target: Money,
    /// How far the floor lies below the balance that it trails.
    pub max_loss: Money,
    pub trailing: Trailing,
    /// The floor rises no higher than this.
    pub floor_locks_at: Option<Money>,
    pub daily_loss: Option<Money>,
    /// The largest share of the profit that one day may supply.
    pub consistency: Option<Percent>,
    #[serde(default)]
    pub min_days: u32,
    /// Across all futures. Ten micros count as one.
    pub max_minis: Option<u32>,
    pub flat_by: Option<TimeOfDay>,
    /// Where the figures come from, and when they were read.
    #[serde(default)]
    pub source: String,
    /// What the firm says about automated trading.
    #[serde(default)]
    pub automation: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trailing {
    /// Follows the highest closing balance.
    EndOfDay,
    /// Follows the highest equity, open profit included.
    Intraday,
    Static,
}

impl Profile {
    pub fn built_in() -> &'static BTreeMap<String, Self> {
        #[expect(clippy::expect_used, reason = "the file is compiled in, and a test parses it")]
        static PROFILES: LazyLock<BTreeMap<String, Profile>> = LazyLock::new(|| {
            from_toml(include_bytes!("../data/profiles.toml")).expect("valid profiles")
        });
        &PROFILES
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Running,
    Passed,
    Failed,
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// It keeps its own copy of the profile, so that no update changes an attempt under way.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub name: String,
    pub profile: Profile,
    pub standing: Standing,
    /// Without open profit.
    pub balance: Money,
    /// The high that the floor trails.
    pub peak: Money,
    /// Equity at the last daily close.
    pub last_close: Money,
    pub best_day: Money,
    /// The days that have been traded and closed.
    pub days: Vec<Date>,
    /// Days traded before Checkrein began to follow the attempt.
    pub earlier_days: u32,
}

impl Attempt {
    pub fn new(name: &str, profile: Profile) -> Self {
        let start = profile.starting_balance;
        Self {
            name: name.to_owned(),
            profile,
            standing: Standing::Running,
            balance: start,
            peak: start,
            last_close: start,
            best_day: Money::ZERO,
            days: Vec::new(),
            earlier_days: 0,
        }
    }

    /// Equity at or below this fails the attempt.
    pub fn floor(&self) -> Money {
        let high = match self.profile.trailing {
            Trailing::Static => self.profile.starting_balance,
            Trailing::EndOfDay | Trailing::Intraday => self.peak,
        };
        (high - self.profile.max_loss).min(self.profile.floor_locks_at.unwrap_or(Money::MAX))
    }

    /// The profit needed to pass, if the day now under way closed at `equity`.
    pub fn goal(&self, equity: Money) -> Money {
        let best_day = self.best_day.max(equity - self.last_close);
        let consistent = self.profile.consistency.map(|share| share.whole_of(best_day));
        self.profile.profit_target.max(consistent.unwrap_or_default())
    }

    pub fn days_traded(&self) -> u32 {
        self.earlier_days.saturating_add(self.days.len() as u32)
    }

    /// Whether closing now at `equity` would pass, counting today if it was `traded`.
    pub fn would_pass(&self, equity: Money, traded: bool) -> bool {
        equity - self.profile.starting_balance >= self.goal(equity)
            && self.days_traded() + u32::from(traded) >= self.profile.min_days
    }

    /// Whether more trading today can only do harm: the attempt would pass, or it has reached the
    /// target on its best day, where every further gain raises the goal.
    pub(crate) fn is_done_for_today(&self, equity: Money, traded: bool) -> bool {
        let past_target = equity - self.profile.starting_balance >= self.profile.profit_target;
        let best_day = equity - self.last_close > self.best_day;
        self.would_pass(equity, traded)
            || (past_target && best_day && self.profile.consistency.is_some())
    }

    /// The firm's limit that `equity` has touched.
    pub(crate) fn trip(&self, equity: Money) -> Option<Trip> {
        let daily = self.profile.daily_loss.is_some_and(|limit| self.last_close - equity >= limit);
        (equity <= self.floor()).then_some(Trip::PropFloor).or(daily.then_some(Trip::PropDailyLoss))
    }

    /// The most that a new trade may risk and stay a cent clear of the floor, within `share` of
    /// the cushion.
    pub(crate) fn cushion_room(
        &self,
        equity: Money,
        open_risk: Money,
        share: Option<Percent>,
    ) -> Money {
        let cushion = equity - self.floor();
        let share = cushion.percent(share.unwrap_or(Percent::WHOLE));
        (cushion - open_risk - Money::new(1, 2)).min(share).max(Money::ZERO)
    }

    /// The most that a new trade may risk under the firm's daily limit, if it has one.
    pub(crate) fn daily_room(&self, equity: Money, open_risk: Money) -> Option<Money> {
        let used =
            risk::daily_loss_used(equity - self.last_close, equity - self.balance, open_risk);
        Some((self.profile.daily_loss? - used).max(Money::ZERO))
    }

    pub(crate) fn close_day(&mut self, day: Date, equity: Money, traded: bool) {
        if equity <= self.floor() {
            self.standing = Standing::Failed;
        } else if self.would_pass(equity, traded) {
            self.standing = Standing::Passed;
        }
        self.best_day = self.best_day.max(equity - self.last_close);
        self.peak = self.peak.max(equity);
        self.last_close = equity;
        self.days.extend(traded.then_some(day));
    }

    pub(crate) fn is_running(&self) -> bool {
        self.standing == Standing::Running
    }
}
