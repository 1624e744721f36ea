//! What fired on each of the last few bars.

use std::fmt;

use checkrein_market::{Side, StrategyName, Time};
use serde::Serialize;

use crate::{
    Evaluator, Strategy, Verdict, WhyNot,
    text::{direction, figure, joined},
};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Recent {
    /// Oldest first.
    pub bars: Vec<RecentBar>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RecentBar {
    pub time: Time,
    pub close: f64,
    pub fires: Vec<Fire>,
}

/// A strategy whose rules held.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fire {
    pub strategy: StrategyName,
    #[serde(serialize_with = "direction")]
    pub side: Side,
    pub candidate: bool,
    pub why_not: Vec<WhyNot>,
}

impl Evaluator<'_> {
    /// The fires on each of the last `count` bars.
    pub fn recent<'s>(
        &self,
        strategies: impl IntoIterator<Item = &'s Strategy>,
        count: usize,
    ) -> Recent {
        let strategies: Vec<_> = strategies.into_iter().collect();
        let fire = |Verdict { strategy, fired, signal, why_not, .. }| {
            Some(Fire { strategy, side: fired?, candidate: signal.is_some(), why_not })
        };
        let bar = |row| {
            let scan = self.scan_at(row, strategies.iter().copied())?;
            let fires = scan.verdicts.into_iter().filter_map(fire).collect();
            Some(RecentBar { time: scan.time, close: scan.close, fires })
        };
        Recent {
            bars: (self.bars.len().saturating_sub(count)..self.bars.len())
                .filter_map(bar)
                .collect(),
        }
    }
}

impl fmt::Display for Fire {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ", self.strategy, self.side.direction())?;
        if self.candidate {
            f.write_str("[candidate]")
        } else {
            write!(f, "[{}]", joined(&self.why_not, "; "))
        }
    }
}

impl fmt::Display for RecentBar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} close {}: ", self.time, figure(self.close))?;
        if self.fires.is_empty() {
            f.write_str("nothing fired")
        } else {
            joined(&self.fires, ", ").fmt(f)
        }
    }
}

impl fmt::Display for Recent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        joined(&self.bars, "\n").fmt(f)
    }
}
