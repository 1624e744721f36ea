//! A trade with its attribution, flat enough for a spreadsheet.

use checkrein_kernel::{ExitReason, OrderId, Trade};
use checkrein_market::{Contract, Money, Price, StrategyName, Time};
use checkrein_store::Digest;
use checkrein_trading::Attributed;
use serde::{Deserialize, Serialize};

use super::OptionRow;
use crate::History;

/// For an open trade, the money is what has been realised so far.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TradeRow {
    pub status: String,
    pub contract: Contract,
    pub side: String,
    pub size: u32,
    pub entry_time: Time,
    pub entry_price: Price,
    pub exit_time: Option<Time>,
    pub exit_price: Option<Price>,
    pub exit_reason: Option<ExitReason>,
    pub gross: Money,
    pub fees: Money,
    pub net: Money,
    pub r: Option<f64>,
    pub setup: Option<StrategyName>,
    pub regime: Option<String>,
    pub order: Option<OrderId>,
    /// Of the harness that admitted its entry.
    pub identity: Option<Digest>,
    /// The agent's own words.
    pub rationale: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub option: Option<OptionRow>,
}

impl TradeRow {
    pub fn open(trade: &Trade, history: &History) -> Self {
        Self {
            status: "open".into(),
            contract: trade.contract,
            side: trade.side.direction().into(),
            size: trade.size,
            entry_time: trade.opened_at,
            entry_price: trade.entry_price(),
            exit_time: None,
            exit_price: None,
            exit_reason: None,
            gross: trade.gross,
            fees: trade.fees,
            net: trade.net(),
            r: None,
            setup: trade.setup,
            regime: history.books.lessons.regime_of(trade).map(str::to_owned),
            order: trade.order,
            identity: trade.order.and_then(|order| history.identities.get(&order)).copied(),
            option: OptionRow::of(trade, history.option_of(trade)),
            rationale: trade
                .order
                .and_then(|order| history.rationales.get(&order))
                .cloned()
                .unwrap_or_default(),
        }
    }

    pub fn closed(Attributed { trade, regime }: &Attributed, history: &History) -> Self {
        let (exit_time, exit_reason) = trade.exit.unzip();
        let r = trade.r_multiple().map(|r| (r * 100.0).round() / 100.0);
        let (exit_price, regime) = (Some(trade.exit_price()), regime.clone());
        Self {
            status: "closed".into(),
            exit_time,
            exit_price,
            exit_reason,
            r,
            regime,
            ..Self::open(trade, history)
        }
    }
}
