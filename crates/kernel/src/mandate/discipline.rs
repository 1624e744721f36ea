//! Rules about when and why to trade. Each applies only if it is listed.

use checkrein_market::{Duration, MarketRule, Percent, TimeOfDay, Window};
use serde::{Deserialize, Deserializer, Serialize, de};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Discipline {
    /// The named strategy fired on this side, on a recorded bar no older than this.
    pub fresh_signal: Option<Duration>,
    pub trend_rule: bool,
    /// Checks the regime for strategies that set `regime_gate`.
    pub regime: bool,
    /// The whole market's regime at the last close is known, and one of those allowed.
    #[serde(deserialize_with = "checked", skip_serializing_if = "Option::is_none")]
    pub market: Option<MarketRule>,
    /// Today's journal has a plan for the symbol that is no older than this.
    pub plan_first: Option<Duration>,
    /// Each of today's closed trades has a review.
    pub review_first: bool,
    /// No entry while anything is open or working.
    pub one_position: bool,
    pub entry_windows: Vec<Window>,
    pub no_entry_windows: Vec<Window>,
    pub news_blackouts: bool,
    pub loss_streak: Option<LossStreak>,
    pub throttle: Option<Throttle>,
    pub losses_per_day: Option<u32>,
    pub entries_per_day: Option<u32>,
    pub flat_by: Option<TimeOfDay>,
}

impl Discipline {
    /// Whether an entry has to name a strategy.
    #[inline]
    pub fn needs_setup(&self) -> bool {
        self.fresh_signal.is_some() || self.trend_rule || self.regime
    }

    /// The share of `risk_per_trade` that is left, if this many losses in a row cut it.
    #[inline]
    pub fn throttled(&self, loss_streak: u32) -> Option<Percent> {
        self.throttle
            .filter(|throttle| loss_streak >= throttle.losses)
            .map(|throttle| throttle.risk)
    }
}

fn checked<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<MarketRule>, D::Error> {
    let rule = MarketRule::deserialize(deserializer)?;
    rule.check().map(|()| Some(rule)).map_err(de::Error::custom)
}

/// After this many losses in a row, each loss pauses entries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LossStreak {
    pub losses: u32,
    pub pause: Duration,
}

/// After this many losses in a row, risk per trade is cut to a share of itself until a win.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Throttle {
    pub losses: u32,
    pub risk: Percent,
}
