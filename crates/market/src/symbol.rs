//! Names of things that are traded, stored inline so that the kernel never allocates for one.

use std::{fmt, str::FromStr};

use jiff::civil::Date;

use crate::{ParseError, serde_as_text};

macro_rules! inline_name {
    ($(#[$doc:meta])* $name:ident, $capacity:literal, $is_valid:expr, $expected:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name([u8; $capacity]);

        impl $name {
            pub fn as_str(&self) -> &str {
                std::str::from_utf8(&self.0).unwrap_or_default().trim_end_matches('\0')
            }
        }

        impl FromStr for $name {
            type Err = ParseError;

            fn from_str(text: &str) -> Result<Self, ParseError> {
                let mut bytes = [0; $capacity];
                let used = bytes.get_mut(..text.len()).filter(|_| $is_valid(text.as_bytes()));
                let used = used.ok_or_else(|| ParseError::new(text, $expected))?;
                used.copy_from_slice(text.as_bytes());
                Ok(Self(bytes))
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

inline_name!(
    /// A futures root (`MNQ`), a stock (`BRK.B`) or an unpadded OCC option symbol.
    Symbol,
    24,
    |text| is_word(text, u8::is_ascii_uppercase, b"."),
    "a symbol in capitals, such as MNQ or BRK.B"
);

inline_name!(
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

/// The delivery month of a future.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Month(Date);

impl Month {
    pub fn of(date: Date) -> Self {
        Self(date.first_of_month())
    }

    pub fn first_day(self) -> Date {
        self.0
    }

    pub fn next(self) -> Self {
        Self(self.0.last_of_month().tomorrow().unwrap_or(self.0))
    }
}

impl fmt::Display for Month {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:02}", self.0.year(), self.0.month())
    }
}

/// What an order names and a position holds: `AAPL`, or one month of a future, `MNQ:2027-03`.
///
/// A future with no month means the front month, and is resolved before it reaches the gate.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Contract {
    pub symbol: Symbol,
    pub month: Option<Month>,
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
        Ok(Self { symbol: symbol.parse()?, month: Some(Month(first_day)) })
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
