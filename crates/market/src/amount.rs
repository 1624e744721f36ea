//! Exact prices, money, ratios and percentages.
//!
//! Each is a count of hundred-millionths, which holds every listed tick and about ±92 billion.
//! Arithmetic saturates, so an absurd order looks enormous to a limit and never wraps under it.

use std::{
    fmt,
    iter::Sum,
    ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign},
    str::FromStr,
};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{ParseError, saturating, serde_as_text};

const DECIMALS: usize = 8;
const ONE: i64 = 100_000_000;

macro_rules! amount {
    ($(#[$doc:meta])* $name:ident, $expected:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) i64);

        impl $name {
            pub const ZERO: Self = Self(0);
            pub const MAX: Self = Self(i64::MAX);

            /// `digits` with the last `decimals` of them after the point: `new(25, 2)` is 0.25.
            pub const fn new(digits: i64, decimals: u32) -> Self {
                Self(digits.saturating_mul(ONE / 10_i64.pow(decimals)))
            }

            /// The nearest exact value, unless `value` is not a number or is out of range.
            #[inline]
            pub fn from_f64(value: f64) -> Option<Self> {
                nearest_integer(value * ONE as f64).map(Self)
            }

            #[inline]
            pub fn to_f64(self) -> f64 {
                self.0 as f64 / ONE as f64
            }

            #[inline]
            pub fn abs(self) -> Self {
                Self(self.0.saturating_abs())
            }

            /// `numerator / denominator` of this amount, rounded toward zero.
            #[inline]
            pub fn share(self, numerator: i64, denominator: i64) -> Self {
                if numerator == denominator {
                    return self;
                }
                Self(saturating::scale(self.0, numerator, denominator))
            }

            #[inline]
            pub fn percent(self, percent: Percent) -> Self {
                if percent == Percent::ZERO { Self::ZERO } else { self.share(percent.0, 100 * ONE) }
            }

            /// How many whole `unit`s fit, rounded down. Zero unless the unit is positive.
            #[inline]
            pub fn count(self, unit: Self) -> i64 {
                if unit.0 > 0 { self.0.div_euclid(unit.0) } else { 0 }
            }
        }

        impl Add for $name {
            type Output = Self;
            #[inline]
            fn add(self, other: Self) -> Self {
                Self(saturating::add(self.0, other.0))
            }
        }

        impl Sub for $name {
            type Output = Self;
            #[inline]
            fn sub(self, other: Self) -> Self {
                Self(saturating::sub(self.0, other.0))
            }
        }

        impl Neg for $name {
            type Output = Self;
            #[inline]
            fn neg(self) -> Self {
                Self(saturating::sub(0, self.0))
            }
        }

        impl Mul<i64> for $name {
            type Output = Self;
            #[inline]
            fn mul(self, times: i64) -> Self {
                Self(saturating::mul(self.0, times))
            }
        }

        impl AddAssign for $name {
            #[inline]
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }

        impl SubAssign for $name {
            #[inline]
            fn sub_assign(&mut self, other: Self) {
                *self = *self - other;
            }
        }

        impl Sum for $name {
            fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
                amounts.fold(Self::ZERO, Add::add)
            }
        }

        impl FromStr for $name {
            type Err = ParseError;
            fn from_str(text: &str) -> Result<Self, ParseError> {
                parse_units(text).map(Self).ok_or_else(|| ParseError::new(text, $expected))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&decimal(self.0, 0))
            }
        }

        /// A number wherever a float carries the value exactly, and otherwise a string.
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if self.0 % ONE == 0 {
                    serializer.serialize_i64(self.0 / ONE)
                } else if Self::from_f64(self.to_f64()) == Some(*self) {
                    serializer.serialize_f64(self.to_f64())
                } else {
                    serializer.serialize_str(&decimal(self.0, 0))
                }
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(Units($expected)).map(Self)
            }
        }
    };
}

amount!(
    /// A price, or a distance between two prices. It may be negative.
    Price,
    "a price such as 21503.25"
);
amount!(
    /// US dollars.
    Money,
    "an amount of dollars such as 500 or 12.50"
);

amount!(
    /// A plain multiple, such as the 2 of a 2R target.
    Ratio,
    "a number such as 1.5"
);

impl Ratio {
    /// This multiple of `count`, rounded down.
    #[inline]
    pub fn of(self, count: i64) -> i64 {
        (self * count).0.div_euclid(ONE)
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&decimal(self.0, 0))
    }
}

impl Price {
    #[inline]
    pub fn times(self, ratio: Ratio) -> Self {
        self.share(ratio.0, ONE)
    }

    /// The highest multiple of `tick` at or below this price.
    #[inline]
    pub fn floor_to(self, tick: Self) -> Self {
        tick * self.count(tick)
    }

    /// The lowest multiple of `tick` at or above this price.
    #[inline]
    pub fn ceil_to(self, tick: Self) -> Self {
        -(-self).floor_to(tick)
    }

    /// The nearest multiple of `tick`; halves go up.
    #[inline]
    pub fn round_to(self, tick: Self) -> Self {
        (self + Self(tick.0 / 2)).floor_to(tick)
    }
}

/// At least two decimals, as traders write prices: `21498.00`, `1.03625`.
impl fmt::Display for Price {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&decimal(self.0, 2))
    }
}

/// To the cent, as `-$1,234.50`. The `+` flag marks gains.
impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const CENT: u64 = ONE as u64 / 100;
        let cents = (self.0.unsigned_abs() + CENT / 2) / CENT;
        let sign = match self.0 {
            _ if cents == 0 => "",
            ..0 => "-",
            _ if f.sign_plus() => "+",
            _ => "",
        };
        let mut dollars = (cents / 100).to_string();
        for comma in (1..dollars.len()).rev().skip(2).step_by(3) {
            dollars.insert(comma, ',');
        }
        f.pad(&format!("{sign}${dollars}.{:02}", cents % 100))
    }
}

/// A share of something, written `"0.5%"`. Never negative.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Percent(i64);

impl Percent {
    pub const ZERO: Self = Self(0);
    pub const WHOLE: Self = Self(100 * ONE);

    /// `new(5, 1)` is 0.5%.
    pub const fn new(digits: u32, decimals: u32) -> Self {
        Self(Price::new(digits as i64, decimals).0)
    }

    /// The amount of which `part` is this share.
    pub fn whole_of(self, part: Money) -> Money {
        part.share(100 * ONE, self.0)
    }
}

impl FromStr for Percent {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let units = text.trim().strip_suffix('%').and_then(parse_units);
        let units = units.filter(|&units| units >= 0);
        units.map(Self).ok_or_else(|| ParseError::new(text, "a percentage such as \"0.5%\""))
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", decimal(self.0, 0))
    }
}

serde_as_text!(Percent);

/// Halves go to the even neighbour. A backtest converts a dozen prices for each trade, and on
/// x86-64 both rounding and casting are slow.
#[inline]
fn nearest_integer(value: f64) -> Option<i64> {
    /// Floats near this are whole numbers, one apart, so adding it rounds.
    const WHOLE: f64 = (3_u64 << 51) as f64;
    if value.abs() < WHOLE / 4.0 {
        return Some((value + WHOLE).to_bits().cast_signed() - WHOLE.to_bits().cast_signed());
    }
    std::hint::cold_path();
    (value.abs() < i64::MAX as f64).then(|| value.round_ties_even() as i64)
}

fn parse_units(text: &str) -> Option<i64> {
    let text = text.trim();
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    if whole.len() + fraction.len() == 0 {
        return None;
    }
    let fraction = fraction.trim_end_matches('0');
    let padding = std::iter::repeat_n('0', DECIMALS.checked_sub(fraction.len())?);
    let units =
        whole.chars().chain(fraction.chars()).chain(padding).try_fold(0_i64, |units, c| {
            units.checked_mul(10)?.checked_add(c.to_digit(10)?.into())
        })?;
    Some(if text.starts_with('-') { -units } else { units })
}

fn decimal(units: i64, min_decimals: usize) -> String {
    let sign = if units < 0 { "-" } else { "" };
    let (whole, fraction) = (units.unsigned_abs() / ONE as u64, units.unsigned_abs() % ONE as u64);
    let fraction = format!("{fraction:0DECIMALS$}");
    let fraction = format!("{:0<min_decimals$}", fraction.trim_end_matches('0'));
    let point = if fraction.is_empty() { "" } else { "." };
    format!("{sign}{whole}{point}{fraction}")
}

struct Units(&'static str);

impl de::Visitor<'_> for Units {
    type Value = i64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<i64, E> {
        value.checked_mul(ONE).ok_or_else(|| E::invalid_value(de::Unexpected::Signed(value), &self))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<i64, E> {
        self.visit_i64(value.try_into().unwrap_or(i64::MAX))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<i64, E> {
        let units = Price::from_f64(value).map(|price| price.0);
        units.ok_or_else(|| E::invalid_value(de::Unexpected::Float(value), &self))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<i64, E> {
        parse_units(text).ok_or_else(|| E::custom(ParseError::new(text, self.0)))
    }
}
