//! Caps on size and money.

use std::{collections::BTreeMap, fmt};

use checkrein_market::{Calendar, Duration, Instrument, Kind, Money, Percent, Symbol};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, IntoDeserializer},
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub order_size: SizeLimit,
    /// Across all months of a symbol.
    pub position_size: SizeLimit,
    pub open_symbols: u32,
    pub risk_per_trade: RiskLimit,
    /// Closed and open, after fees.
    pub daily_loss: Money,
    pub order_notional: Option<Money>,
    pub total_notional: Option<Money>,
    /// Notional entered in the last 24 hours.
    pub rolling_notional: Option<Money>,
    pub orders_per_minute: Option<u32>,
    /// How far an entry's price may be from our quote.
    pub price_band: Option<Percent>,
    #[serde(default = "default_quote_age")]
    pub quote_age: Duration,
    #[serde(default)]
    pub restricted: Vec<Symbol>,
    /// The share of the price that a position is taken to lose beyond its stop over a close.
    pub overnight_gap: Option<Percent>,
    /// During a prop attempt, the share of the cushion that one trade may risk.
    pub cushion_share: Option<Percent>,
}

fn default_quote_age() -> Duration {
    Duration::minutes(2)
}

impl Limits {
    /// Futures reopen within an hour on most nights, and stocks after seventeen.
    #[inline]
    pub(crate) fn gap_for(&self, instrument: &Instrument) -> Percent {
        match (instrument.calendar, instrument.kind) {
            (Calendar::AlwaysOpen, _) => Percent::ZERO,
            (_, Kind::Future) => self.overnight_gap.unwrap_or(Percent::new(5, 2)),
            _ => self.overnight_gap.unwrap_or(Percent::new(1, 0)),
        }
    }
}

/// A number, or a table such as `{ future = 2, stock = 100, MNQ = 4 }`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum SizeLimit {
    All(u32),
    ByKindOrSymbol(BTreeMap<String, u32>),
}

impl SizeLimit {
    /// A symbol's own entry comes before its kind's. One with neither may not be traded.
    #[inline]
    pub fn of(&self, instrument: &Instrument) -> Option<u32> {
        match self {
            Self::All(limit) => Some(*limit),
            Self::ByKindOrSymbol(table) => look_up(table, instrument),
        }
    }
}

#[inline(never)]
fn look_up(table: &BTreeMap<String, u32>, instrument: &Instrument) -> Option<u32> {
    let by_symbol = table.get(instrument.symbol.as_str());
    by_symbol.or_else(|| table.get(instrument.kind.name())).copied()
}

impl<'de> Deserialize<'de> for SizeLimit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = SizeLimit;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a whole number, or a table such as { future = 2, stock = 100 }")
            }

            fn visit_i64<E: de::Error>(self, limit: i64) -> Result<SizeLimit, E> {
                let invalid = |_| E::invalid_value(de::Unexpected::Signed(limit), &self);
                limit.try_into().map(SizeLimit::All).map_err(invalid)
            }

            fn visit_u64<E: de::Error>(self, limit: u64) -> Result<SizeLimit, E> {
                self.visit_i64(limit.try_into().unwrap_or(i64::MAX))
            }

            fn visit_map<M: de::MapAccess<'de>>(self, map: M) -> Result<SizeLimit, M::Error> {
                let table = Deserialize::deserialize(de::value::MapAccessDeserializer::new(map));
                table.map(SizeLimit::ByKindOrSymbol)
            }
        }

        deserializer.deserialize_any(Visitor)
    }
}

/// Dollars, or a share of equity such as `"0.5%"`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum RiskLimit {
    Dollars(Money),
    OfEquity(Percent),
}

impl<'de> Deserialize<'de> for RiskLimit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        fn dollars<'de, E: de::Error>(
            value: impl IntoDeserializer<'de, E>,
        ) -> Result<RiskLimit, E> {
            Money::deserialize(value.into_deserializer()).map(RiskLimit::Dollars)
        }

        impl de::Visitor<'_> for Visitor {
            type Value = RiskLimit;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("dollars such as 200, or a share of equity such as \"0.5%\"")
            }

            fn visit_i64<E: de::Error>(self, value: i64) -> Result<RiskLimit, E> {
                dollars(value)
            }

            fn visit_u64<E: de::Error>(self, value: u64) -> Result<RiskLimit, E> {
                dollars(value)
            }

            fn visit_f64<E: de::Error>(self, value: f64) -> Result<RiskLimit, E> {
                dollars(value)
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<RiskLimit, E> {
                let share = text.parse().map(RiskLimit::OfEquity);
                let limit = share.or_else(|_| text.parse().map(RiskLimit::Dollars));
                limit.map_err(|_| E::invalid_value(de::Unexpected::Str(text), &self))
            }
        }

        deserializer.deserialize_any(Visitor)
    }
}
