//! How numbers, lists and sides are written in results.

use std::fmt::{self, Display};

use checkrein_market::Side;
use serde::Serializer;

pub(crate) fn joined<T: Display>(items: &[T], separator: &str) -> impl Display {
    fmt::from_fn(move |f| {
        let mut lead = "";
        items
            .iter()
            .try_for_each(|item| write!(f, "{}{item}", std::mem::replace(&mut lead, separator)))
    })
}

/// Seven significant digits, which tell apart neighbouring ticks, with at least two decimals.
pub(crate) fn figure(value: impl Into<Option<f64>>) -> impl Display {
    let value = value.into().and_then(known);
    fmt::from_fn(move |f| {
        let Some(value) = value else { return f.write_str("missing") };
        let decimals = (6.0 - value.abs().log10().floor()).clamp(2.0, 6.0) as usize;
        let digits = format!("{:.decimals$}", value + 0.0);
        f.write_str(digits.trim_end_matches('0').trim_end_matches('.'))
    })
}

/// Columns mark a missing value with NaN; results mark it with `None`.
pub(crate) fn known(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

pub(crate) fn direction<S: Serializer>(side: &Side, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(side.direction())
}

pub(crate) fn any_direction<S: Serializer>(side: &Option<Side>, to: S) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&side.map(Side::direction), to)
}

/// An enum of words, each read from YAML, written to JSON and displayed the same way.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant),+
        }

        impl $name {
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
pub(crate) use words;
