//! The specification of something that can be traded.

use std::fmt;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::{Calendar, Contract, Expiry, Money, OptionTerms, Price, Symbol, Time, saturating};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Future,
    Stock,
    Option,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Future, Self::Stock, Self::Option];

    pub fn name(self) -> &'static str {
        match self {
            Self::Future => "future",
            Self::Stock => "stock",
            Self::Option => "option",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Dollars per point of one unit, as an exact fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PointValue(i64, i64);

impl PointValue {
    /// `None` unless both are positive.
    pub fn new(tick: Price, tick_value: Money) -> Option<Self> {
        let (dollars, points) = (tick_value.0, tick.0);
        (dollars > 0 && points > 0).then(|| Self::reduced(dollars, points))
    }

    pub(crate) fn reduced(dollars: i64, points: i64) -> Self {
        let (mut divisor, mut rest) = (dollars, points);
        while rest != 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        Self(dollars / divisor, points / divisor)
    }

    /// What `size` units are worth at a price, or gain over a distance.
    #[inline]
    pub fn value(self, price: Price, size: i64) -> Money {
        let points = Money(price.0) * size;
        if self.1 == 1 { points * self.0 } else { points.share(self.0, self.1) }
    }

    /// The price at which `size` units are worth `value`.
    #[inline]
    pub fn price(self, value: Money, size: i64) -> Price {
        Price(value.share(self.1, saturating::mul(self.0, size)).0)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instrument {
    pub symbol: Symbol,
    pub kind: Kind,
    pub tick: Price,
    pub point_value: PointValue,
    /// For one unit, entering or leaving.
    pub fee_per_side: Money,
    pub calendar: Calendar,
    /// When a future's months end. `None` for all that has no months.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expiry: Option<Expiry>,
    /// The full-size future of which this one is a micro.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub micro_of: Option<Symbol>,
}

impl Instrument {
    /// A US stock that trades in cents, with no fee.
    pub fn stock(symbol: Symbol) -> Self {
        Self {
            symbol,
            kind: Kind::Stock,
            tick: Price::new(1, 2),
            point_value: PointValue(1, 1),
            fee_per_side: Money::ZERO,
            calendar: Calendar::UsStocks,
            expiry: None,
            micro_of: None,
        }
    }

    /// The full-size future, for itself and for its micro.
    pub fn family(&self) -> Symbol {
        self.micro_of.unwrap_or(self.symbol)
    }

    #[inline]
    pub fn tick_value(&self) -> Money {
        self.point_value.value(self.tick, 1)
    }

    #[inline]
    pub fn is_on_tick(&self, price: Price) -> bool {
        self.tick.0 > 0 && price.0 % self.tick.0 == 0
    }

    /// The contract that the bare symbol means at `time`. It is fixed for a trading day.
    pub fn front(&self, time: Time) -> Contract {
        let month = self.expiry.map(|expiry| expiry.front_month(self.calendar.trading_day(time)));
        Contract { symbol: self.symbol, month }
    }

    /// The last day on which `contract` can be held without expiry, delivery or exercise.
    pub fn last_safe_day(&self, contract: Contract) -> Option<Date> {
        let ends = match self.kind {
            Kind::Future => self.expiry?.first_unsafe_day(contract.month?),
            Kind::Option => OptionTerms::of(contract.symbol)?.expiry,
            Kind::Stock => return None,
        };
        Some(crate::holidays::business_days_before(ends, 1))
    }
}
