//! Names of things that are traded.

use std::{fmt, num::NonZeroI64, str::FromStr};

use jiff::civil::Date;

use crate::{ParseError, interned::Interned, serde_as_text};

macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $longest:literal, $is_valid:expr, $expected:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(Interned);

        impl $name {
            pub fn as_str(&self) -> &str {
                self.0.as_str()
            }
        }

        impl FromStr for $name {
            type Err = ParseError;

            fn from_str(text: &str) -> Result<Self, ParseError> {
                let is_valid = text.len() <= $longest && $is_valid(text.as_bytes());
                let name = is_valid.then(|| Self(Interned::new(text)));
                name.ok_or_else(|| ParseError::new(text, $expected))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        serde_as_text!($name);
    };
}

name!(
    /// A futures root (`MNQ`), a stock (`BRK.B`) or an unpadded OCC option symbol.
    Symbol,
    24,
    |text| is_word(text, u8::is_ascii_uppercase, b"."),
    "a symbol in capitals, such as MNQ or BRK.B"
);

name!(
    /// The name of a strategy, which is also the setup that a trade is attributed to.
    StrategyName,
    48,
    |text| is_word(text, u8::is_ascii_lowercase, b"_-"),
    "a strategy name of up to 48 lower-case letters, digits, _ and -"
);

/// Letters of one case and digits, with `marks` anywhere but first. Such a word is a safe file name.
fn is_word(text: &[u8], is_letter: fn(&u8) -> bool, marks: &[u8]) -> bool {
    let is_plain = |byte: &u8| is_letter(byte) || byte.is_ascii_digit();
    text.first().is_some_and(is_plain) && text.iter().all(|b| is_plain(b) || marks.contains(b))
}

/// The delivery month of a future. One word, since the gate compares and copies contracts all the time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Month(NonZeroI64);

impl Month {
    pub fn of(date: Date) -> Self {
        let packed = i64::from(date.year()) << 4 | i64::from(date.month());
        Self(NonZeroI64::new(packed).unwrap_or(NonZeroI64::MIN))
    }

    pub fn first_day(self) -> Date {
        Date::new((self.0.get() >> 4) as i16, (self.0.get() & 15) as i8, 1).unwrap_or_default()
    }

    pub fn next(self) -> Self {
        self.first_day().last_of_month().tomorrow().map_or(self, Self::of)
    }
}

impl fmt::Display for Month {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:02}", self.first_day().year(), self.first_day().month())
    }
}

/// What an order names and a position holds: `AAPL`, or one month of a future, `MNQ:2027-03`.
///
/// A future with no month means the front month, and is resolved before it reaches the gate.
#[derive(Clone, Copy, Eq, PartialOrd, Ord, Hash)]
#[expect(clippy::derived_hash_with_manual_eq, reason = "it is the derived equality")]
pub struct Contract {
    pub symbol: Symbol,
    pub month: Option<Month>,
}

/// Without the derived one's branch on whether there is a month.
impl PartialEq for Contract {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let month = |contract: &Self| contract.month.map_or(0, |month| month.0.get());
        self.symbol == other.symbol && month(self) == month(other)
    }
}

impl From<Symbol> for Contract {
    fn from(symbol: Symbol) -> Self {
        Self { symbol, month: None }
    }
}

impl FromStr for Contract {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let Some((symbol, month)) = text.split_once(':') else {
            // The OCC pads an option's root with spaces; brokers do not.
            let padded = text.len() == 21 && text.contains(' ');
            return if padded { text.replace(' ', "").parse() } else { text.parse() }
                .map(|symbol: Symbol| symbol.into());
        };
        let first_day = month.split_once('-').and_then(|(year, month)| {
            let year = year.parse().ok().filter(|year| (1900..3000).contains(year))?;
            Date::new(year, month.parse().ok()?, 1).ok()
        });
        let first_day =
            first_day.ok_or_else(|| ParseError::new(text, "a month like MNQ:2027-03"))?;
        Ok(Self { symbol: symbol.parse()?, month: Some(Month::of(first_day)) })
    }
}

impl fmt::Display for Contract {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.month {
            Some(month) => write!(f, "{}:{month}", self.symbol),
            None => self.symbol.fmt(f),
        }
    }
}

impl fmt::Debug for Contract {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

serde_as_text!(Contract);
