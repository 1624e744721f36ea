//! The sum of some closed trades.

use std::fmt;

use checkrein_kernel::Trade;
use checkrein_market::Money;
use serde::{Deserialize, Serialize};

/// The sum of some closed trades.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Performance {
    pub trades: u32,
    pub wins: u32,
    pub losses: u32,
    pub win_rate: Option<f64>,
    #[serde(rename = "grossPnL")]
    pub gross: Money,
    pub fees: Money,
    #[serde(rename = "netPnL")]
    pub net: Money,
    pub profit_factor: Option<f64>,
}

impl Performance {
    pub fn of<'a>(trades: impl IntoIterator<Item = &'a Trade>) -> Self {
        let (mut sum, mut won) = (Self::default(), Money::ZERO);
        for trade in trades {
            sum.trades += 1;
            sum.wins += u32::from(trade.net() > Money::ZERO);
            sum.losses += u32::from(trade.net() < Money::ZERO);
            sum.gross += trade.gross;
            sum.fees += trade.fees;
            sum.net += trade.net();
            won += trade.net().max(Money::ZERO);
        }
        let win_rate = (sum.trades > 0).then(|| f64::from(sum.wins) / f64::from(sum.trades));
        Self {
            win_rate,
            profit_factor: (sum.losses > 0).then(|| won.to_f64() / (won - sum.net).to_f64()),
            ..sum
        }
    }
}

impl fmt::Display for Performance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { trades, wins, losses, gross, fees, net, .. } = self;
        write!(
            f,
            "{}, {wins} won and {losses} lost: {gross:+} less {fees} in fees is {net:+}",
            crate::show::count(*trades as usize, "closed trade")
        )
    }
}
