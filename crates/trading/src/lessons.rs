//! What the fills say about each setup. No word of an agent's enters these figures.

use checkrein_kernel::{OrderId, State, Trade};
use checkrein_market::{Money, Ratio, StrategyName};
use serde::{Deserialize, Serialize};

/// Setups are names that agents choose, so their number needs a bound.
const MOST_TALLIES: usize = 200;

/// A closed trade, with the regime in which it was entered.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attributed {
    pub trade: Trade,
    pub regime: Option<String>,
}

/// The closed trades of one setup in one regime.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub setup: Option<StrategyName>,
    pub regime: Option<String>,
    pub trades: u32,
    pub wins: u32,
    pub net: Money,
    /// Over the `stopped` trades, which had a stop to measure R by.
    pub total_r: Ratio,
    pub stopped: u32,
}

impl Tally {
    pub fn mean_r(&self) -> Option<f64> {
        (self.stopped > 0).then(|| self.total_r.to_f64() / f64::from(self.stopped))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lessons {
    /// The one that traded last is last.
    pub tallies: Vec<Tally>,
    pub latest: Option<Attributed>,
    /// The regime of each entry that is working or open.
    regimes: Vec<(OrderId, String)>,
}

impl Lessons {
    pub fn regime_of(&self, trade: &Trade) -> Option<&str> {
        self.regimes
            .iter()
            .find(|(order, _)| Some(*order) == trade.order)
            .map(|(_, regime)| regime.as_str())
    }

    pub(crate) fn note_regime(&mut self, entry: OrderId, regime: Option<&str>, state: &State) {
        let is_open =
            |order| state.positions.iter().any(|position| position.trade.order == Some(order));
        self.regimes.retain(|&(order, _)| state.order(order).is_some() || is_open(order));
        self.regimes.extend(regime.map(|regime| (entry, regime.to_owned())));
    }

    pub(crate) fn learn(&mut self, trade: Trade) -> &Attributed {
        let regime = self.regime_of(&trade).map(str::to_owned);
        let known = self
            .tallies
            .iter()
            .position(|tally| tally.setup == trade.setup && tally.regime == regime);
        let mut tally = match known {
            Some(index) => self.tallies.remove(index),
            None => Tally { setup: trade.setup, regime: regime.clone(), ..Tally::default() },
        };
        tally.trades += 1;
        tally.wins += u32::from(trade.net() > Money::ZERO);
        tally.net += trade.net();
        if let Some(r) = trade.r_multiple().and_then(Ratio::from_f64) {
            tally.total_r += r;
            tally.stopped += 1;
        }
        self.tallies.drain(..(self.tallies.len() + 1).saturating_sub(MOST_TALLIES));
        self.tallies.push(tally);
        self.latest.insert(Attributed { trade, regime })
    }
}
