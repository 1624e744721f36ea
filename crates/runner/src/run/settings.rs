//! What the owner asks of a run.

use std::{fmt, path::PathBuf, str::FromStr};

use checkrein_hosts::launch::Agent;
use checkrein_market::{Duration, Money, Symbol, Timeframe};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub decider: Decider,
    /// Its name or id. By default the home's only account.
    pub account: Option<String>,
    /// By default all that the mandate allows.
    pub symbols: Vec<Symbol>,
    /// In order of preference.
    pub strategies: Vec<String>,
    pub trigger: Trigger,
    pub bounds: Bounds,
    /// The owner's own words for a model. By default the desk's `.checkrein/run.md`, if it has one.
    pub instructions: Option<PathBuf>,
}

#[derive(Debug, Clone, Default)]
pub enum Decider {
    /// The rule follower.
    #[default]
    Rules,
    Model {
        agent: Box<Agent>,
        /// The `checkrein` binary.
        program: PathBuf,
    },
}

impl Decider {
    pub fn is_model(&self) -> bool {
        matches!(self, Self::Model { .. })
    }
}

impl fmt::Display for Decider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Model { agent, .. } = self else { return f.write_str("rules") };
        write!(f, "{}", agent.provider)?;
        agent.model.iter().try_for_each(|model| write!(f, " {model}"))
    }
}

/// Which closed bars a model is called for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Trigger {
    /// Those on which a strategy fires, or anything is held or working.
    #[default]
    Signal,
    Bar,
}

impl FromStr for Trigger {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "signal" => Ok(Self::Signal),
            "bar" => Ok(Self::Bar),
            _ => Err("it is signal or bar"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bounds {
    /// For one cycle. By default it follows from the bars' length.
    pub time: Option<Duration>,
    /// Tool calls in one cycle.
    pub calls: u32,
    /// New or changed orders in one cycle. Closing and cancelling do not count.
    pub orders: u32,
    /// A model's cycles in one trading day.
    pub cycles: u32,
    /// Dollars in one trading day.
    pub spend: Money,
}

impl Bounds {
    pub const USUAL: Self =
        Self { time: None, calls: 30, orders: 4, cycles: 500, spend: Money::new(20, 0) };

    pub(crate) fn time_for(self, timeframe: Timeframe) -> Duration {
        let two_bars = timeframe.duration() + timeframe.duration();
        self.time.unwrap_or(two_bars.clamp(Duration::minutes(3), Duration::minutes(30)))
    }
}

impl Default for Bounds {
    fn default() -> Self {
        Self::USUAL
    }
}
