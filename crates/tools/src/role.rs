//! Who is calling.

use std::{fmt, str::FromStr};

use checkrein_market::ParseError;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    HeadManager,
    MarketAnalyst,
    NewsAnalyst,
    FundamentalAnalyst,
    StrategyResearcher,
    RiskManager,
    Executor,
    Reviewer,
}

impl Role {
    pub const ALL: &[Self] = &[
        Self::HeadManager,
        Self::MarketAnalyst,
        Self::NewsAnalyst,
        Self::FundamentalAnalyst,
        Self::StrategyResearcher,
        Self::RiskManager,
        Self::Executor,
        Self::Reviewer,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::HeadManager => "head-manager",
            Self::MarketAnalyst => "market-analyst",
            Self::NewsAnalyst => "news-analyst",
            Self::FundamentalAnalyst => "fundamental-analyst",
            Self::StrategyResearcher => "strategy-researcher",
            Self::RiskManager => "risk-manager",
            Self::Executor => "executor",
            Self::Reviewer => "reviewer",
        }
    }
}

impl FromStr for Role {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let role = Self::ALL.iter().copied().find(|role| role.name() == text);
        role.ok_or_else(|| {
            ParseError::new(text, "a role such as executor, market-analyst or reviewer")
        })
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
