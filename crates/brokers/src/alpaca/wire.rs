//! The trading host's records, as far as we read them. It spells every number as a string.

use checkrein_kernel::{Ending, OrderKind};
use checkrein_market::{Money, Price, Ratio, Side, Symbol, Time};
use jiff::Timestamp;
use serde::{Deserialize, de::value::F64Deserializer};

/// Shares or contracts. Only the owner ever holds a fraction, and it is left out of every count.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Quantity(pub(super) Ratio);

impl Quantity {
    pub(super) fn whole(self) -> u32 {
        self.0.abs().of(1).try_into().unwrap_or(u32::MAX)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // It has up to nine decimals, which is one more than an exact amount takes.
        let number: f64 = checkrein_market::from_text(deserializer)?;
        // A count of coins can be beyond any amount.
        let amount = (!number.is_nan()).then(|| Ratio::from_f64(number).unwrap_or(Ratio::MAX));
        amount.map(Self).ok_or_else(|| serde::de::Error::custom("no quantity"))
    }
}

/// An amount that may have more decimals than we keep.
fn rounded<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: serde::Deserializer<'de>,
    T: Deserialize<'de>,
{
    let number = Option::<String>::deserialize(deserializer)?.and_then(|text| text.parse().ok());
    Ok(number.and_then(|number| T::deserialize(F64Deserializer::<D::Error>::new(number)).ok()))
}

#[derive(Debug, Deserialize)]
pub(super) struct Account {
    pub(super) id: String,
    pub(super) account_number: Option<String>,
    status: String,
    #[serde(default, deserialize_with = "rounded")]
    pub(super) cash: Option<Money>,
    #[serde(default, deserialize_with = "rounded")]
    pub(super) equity: Option<Money>,
    #[serde(default, deserialize_with = "rounded")]
    pub(super) buying_power: Option<Money>,
    trading_blocked: Option<bool>,
    account_blocked: Option<bool>,
    trade_suspended_by_user: Option<bool>,
}

impl Account {
    pub(super) fn can_trade(&self) -> bool {
        let blocks = [self.trading_blocked, self.account_blocked, self.trade_suspended_by_user];
        self.status == "ACTIVE" && !blocks.contains(&Some(true))
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct Asset {
    pub(super) tradable: bool,
}

#[derive(Debug, Deserialize)]
pub(super) struct Position {
    qty: Quantity,
    side: Direction,
    #[serde(default, deserialize_with = "rounded")]
    pub(super) cost_basis: Option<Money>,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Direction {
    Long,
    Short,
}

impl Position {
    pub(super) fn size(&self) -> i64 {
        i64::from(self.qty.whole()) * if self.side == Direction::Short { -1 } else { 1 }
    }
}

#[derive(Debug, Clone, Deserialize)]
pub(super) struct Order {
    pub(super) id: String,
    pub(super) client_order_id: String,
    /// Empty for an order of several option legs.
    symbol: Option<String>,
    side: Option<String>,
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    pub(super) order_class: Class,
    pub(super) status: Status,
    /// `None` for an order by dollar amount.
    pub(super) qty: Option<Quantity>,
    pub(super) filled_qty: Quantity,
    #[serde(default, deserialize_with = "rounded")]
    limit_price: Option<Price>,
    #[serde(default, deserialize_with = "rounded")]
    stop_price: Option<Price>,
    created_at: Time,
    submitted_at: Option<Time>,
    updated_at: Option<Time>,
    pub(super) replaces: Option<String>,
    pub(super) legs: Option<Vec<Order>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Class {
    Bracket,
    Oto,
    Oco,
    Mleg,
    #[default]
    #[serde(other)]
    Simple,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Status {
    Filled,
    Canceled,
    Expired,
    Rejected,
    Replaced,
    PendingCancel,
    /// Any other status may yet trade.
    #[serde(other)]
    Working,
}

impl Status {
    pub(super) fn ending(self) -> Option<Ending> {
        match self {
            Self::Filled => Some(Ending::Filled),
            Self::Canceled => Some(Ending::Cancelled),
            Self::Expired => Some(Ending::Expired),
            Self::Rejected => Some(Ending::Rejected),
            Self::Replaced | Self::PendingCancel | Self::Working => None,
        }
    }
}

fn side(text: &str) -> Option<Side> {
    match text {
        "buy" => Some(Side::Buy),
        "sell" | "sell_short" => Some(Side::Sell),
        _ => None,
    }
}

impl Order {
    /// `None` for what Checkrein does not deal in, such as `BTC/USD`.
    pub(super) fn traded(&self) -> Option<(Symbol, Side)> {
        Some((self.symbol.as_ref()?.parse().ok()?, side(self.side.as_ref()?)?))
    }

    /// Alpaca turns a buy stop into a stop-limit, and a trailing stop is listed where it stands.
    pub(super) fn kind(&self) -> OrderKind {
        match (self.kind.as_str(), self.stop_price, self.limit_price) {
            ("stop" | "stop_limit" | "trailing_stop", Some(stop), _) => OrderKind::Stop(stop),
            ("limit", _, Some(limit)) => OrderKind::Limit(limit),
            _ => OrderKind::Market,
        }
    }

    pub(super) fn remaining(&self) -> u32 {
        self.qty.map_or(1, |qty| qty.whole().saturating_sub(self.filled_qty.whole()))
    }

    pub(super) fn began(&self) -> Time {
        self.submitted_at.map_or(self.created_at, |submitted| submitted.min(self.created_at))
    }

    pub(super) fn changed(&self) -> Time {
        self.updated_at.unwrap_or(self.created_at)
    }
}

#[derive(Debug, Clone, Deserialize)]
pub(super) struct Fill {
    pub(super) id: String,
    pub(super) order_id: String,
    symbol: String,
    side: String,
    qty: Quantity,
    pub(super) cum_qty: Quantity,
    #[serde(deserialize_with = "rounded")]
    pub(super) price: Option<Price>,
    pub(super) transaction_time: Timestamp,
}

impl Fill {
    pub(super) fn traded(&self) -> Option<(Symbol, Side)> {
        Some((self.symbol.parse().ok()?, side(&self.side)?))
    }

    /// The whole units that it added to its order's.
    pub(super) fn size(&self) -> u32 {
        self.cum_qty.whole().saturating_sub(Quantity(self.cum_qty.0 - self.qty.0).whole())
    }
}
