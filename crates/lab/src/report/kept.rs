//! A report in a form that outlives its backtest: all that its page shows, and no single trade.

use checkrein_market::{Date, Money, StrategyName};
use serde::{Deserialize, Serialize};

use super::{Finding, Report, tables::Table};

/// What a list of reports shows of each.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Headline {
    pub title: String,
    pub strategies: Vec<StrategyName>,
    pub finding: Finding,
    pub trades: usize,
    pub net_pnl: Money,
    pub mean_r: Option<f64>,
    pub max_drawdown: Money,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    pub verdict: String,
    pub notes: Vec<String>,
    pub tables: Vec<Table>,
    pub starting_balance: Money,
    /// Each day's closing equity, and how far that is below its peak.
    pub curve: Vec<(Date, Money, Money)>,
}

impl Report<'_> {
    pub fn headline(&self) -> Headline {
        let Self { trades, net_pnl, mean_r, max_drawdown, .. } = *self;
        let strategies = self.strategies.iter().map(|strategy| strategy.name).collect();
        let (title, finding) = (self.title(), self.verdict.finding);
        Headline { title, strategies, finding, trades, net_pnl, mean_r, max_drawdown }
    }

    pub fn contents(&self) -> Contents {
        let tables = [self.summary()].into_iter().chain(self.details()).chain([self.sources()]);
        Contents {
            verdict: self.verdict.text.clone(),
            notes: self.notes.clone(),
            tables: tables.collect(),
            starting_balance: self.starting_balance,
            curve: self.workings.curve.clone(),
        }
    }
}
