//! Whether the trades show an edge. The burden of proof is on the strategy.

use checkrein_market::Money;
use serde::{Deserialize, Serialize};

use super::{Ranking, splits::Tally};
use crate::stats::{self, Moments};

const FEWEST_TRADES: usize = 30;
const FEWEST_DAYS: usize = 20;
const CONFIDENCE: f64 = 0.95;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Verdict {
    pub finding: Finding,
    pub text: String,
    /// The variants from which this one was picked with hindsight.
    pub trials: usize,
    /// The probability that the Sharpe ratio beats the luckiest of that many worthless ones.
    pub deflated_sharpe: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    TooFewTrades,
    Loses,
    NoEdgeShown,
    EdgeShown,
}

pub(super) struct Evidence<'a> {
    pub(super) all: Tally,
    pub(super) days_traded: usize,
    pub(super) interval: Option<[f64; 2]>,
    pub(super) moments: Option<Moments>,
    /// `None` unless the variant was picked on the days that it is judged on.
    pub(super) ranking: Option<&'a Ranking>,
    pub(super) earlier_trials: usize,
    pub(super) has_slippage: bool,
}

impl Evidence<'_> {
    pub(super) fn verdict(&self) -> Verdict {
        let variants = self.ranking.map_or(&[][..], |ranking| &ranking.variants);
        let trials = variants.len().max(1).saturating_add(self.earlier_trials);
        let sharpes: Vec<_> = variants.iter().filter_map(|one| one.daily_sharpe).collect();
        // How alike the earlier trials were is unknown, so all are then taken to be independent.
        let spread = stats::variance(&sharpes).filter(|_| self.earlier_trials == 0);
        let deflated_sharpe = self.moments.map(|moments| moments.deflated(trials, spread));
        let (finding, mut text) = self.judge(trials, deflated_sharpe.unwrap_or_default());
        if finding == Finding::EdgeShown && !self.has_slippage {
            text += " The mandate has no slippage, which alone can make a random market look like this.";
        }
        Verdict { finding, text, trials, deflated_sharpe }
    }

    fn judge(&self, trials: usize, deflated: f64) -> (Finding, String) {
        let (trades, days) = (self.all.trades, self.days_traded);
        let is_enough = trades >= FEWEST_TRADES && days >= FEWEST_DAYS;
        let Some([low, high]) = self.interval.filter(|_| is_enough) else {
            let text = format!(
                "Too few trades to tell: {trades} on {days} days, where it takes {FEWEST_TRADES} \
                 on {FEWEST_DAYS}."
            );
            return (Finding::TooFewTrades, text);
        };
        let range = format!("the mean trade lies between {low:+.3}R and {high:+.3}R");
        let luck = match trials {
            1 => "luck".to_owned(),
            _ => format!("the luckiest of {trials} variants"),
        };
        let odds = format!("a {:.0}% chance of beating {luck}", (deflated * 100.0).floor());
        let none = |why: String| (Finding::NoEdgeShown, format!("No edge is shown: {why}."));
        if high < 0.0 {
            (Finding::Loses, format!("It loses: {range}."))
        } else if low <= 0.0 {
            none(format!("{range}, which includes zero"))
        } else if self.all.net() <= Money::ZERO {
            none(format!("{range}, but the larger trades lost more than the rest gained"))
        } else if deflated < CONFIDENCE {
            none(format!("{range}, but its Sharpe ratio has only {odds}"))
        } else {
            let text = format!(
                "An edge is shown in these bars: {range}, and its Sharpe ratio has {odds}. That \
                 says nothing certain about the future."
            );
            (Finding::EdgeShown, text)
        }
    }
}
