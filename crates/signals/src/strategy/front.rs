//! The frontmatter as it is written, before any rule is compiled.

use std::{collections::BTreeMap, fmt, marker::PhantomData, ops::Range};

use checkrein_market::{MarketRule, StrategyName, Timeframe, Window};
use serde::{
    Deserialize, Deserializer,
    de::{self, value::MapAccessDeserializer},
};
use serde_saphyr::{Error, Location, Spanned};

use super::{Contracts, Mtf, SignalKind, Sizing, Status, screening};
use crate::{EpisodeRule, RegimeTag, diagnostic::Fault};

/// Any scalar, as text to compile.
pub(super) type Text = Spanned<String>;
/// One expression for both sides, or one for each.
pub(super) type Sided = Spanned<TextOr<PerSide<Text>>>;
pub(super) type Items = Spanned<Vec<Spanned<TextOr<Group>>>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Front {
    pub name: Spanned<StrategyName>,
    pub description: Text,
    pub version: Option<String>,
    pub source: Option<String>,
    pub status: Option<Status>,
    pub instruments: Spanned<Vec<Text>>,
    pub timeframe: Timeframe,
    pub sessions: Option<Vec<Window>>,
    pub regimes: Option<Vec<RegimeTag>>,
    pub regime_gate: Option<bool>,
    pub market: Option<Spanned<MarketRule>>,
    pub episode: Option<Spanned<EpisodeRule>>,
    pub screen: Option<screening::Keys>,
    pub mtf: Option<Mtf>,
    pub signal: Option<Spanned<SignalKind>>,
    /// Order flow is read from the bars whenever they have it, so this changes nothing.
    #[serde(rename = "connectors")]
    pub _connectors: Option<Vec<Connector>>,
    pub overnight: Option<bool>,
    pub params: Option<BTreeMap<String, Spanned<f64>>>,
    pub rules: Option<Spanned<PerSide<Items>>>,
    pub filters: Option<Filters>,
    pub entry: Option<Spanned<Entry>>,
    pub risk: Option<Risk>,
    pub exit: Option<Exit>,
    pub option: Option<Spanned<super::option::OptionKeys>>,
    pub roll: Option<Spanned<super::option::RollKeys>>,
    pub strategies: Option<Spanned<Vec<Spanned<StrategyName>>>>,
    pub account: Option<Text>,
    pub sizing: Option<Spanned<Sizing>>,
    pub contracts: Option<Spanned<Contracts>>,
    pub priority: Option<Spanned<i32>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Connector {
    OrderFlow,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PerSide<T> {
    pub long: Option<T>,
    pub short: Option<T>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Group {
    pub any: Option<Items>,
    pub all: Option<Items>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Filters {
    pub adx_min: Option<Text>,
    pub adx_max: Option<Text>,
    pub adx_slope_min: Option<Text>,
    pub max_vwap_distance_atr: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    pub limit: Option<Sided>,
    pub stop: Option<Sided>,
    pub valid_bars: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Risk {
    pub stop: Option<Sided>,
    pub min_rr: Option<Text>,
    pub max_risk_usd: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Exit {
    pub target_r: Option<Text>,
    pub target: Option<Sided>,
    pub trail_activate_r: Option<Text>,
    pub trail_giveback_r: Option<Text>,
    pub breakeven_r: Option<Text>,
    pub max_bars: Option<Text>,
}

/// A scalar or a mapping. Serde's own untagged enums would lose the mapping's positions.
pub(super) enum TextOr<T> {
    Text(String),
    Map(Box<T>),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for TextOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextOrVisitor(PhantomData))
    }
}

struct TextOrVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> de::Visitor<'de> for TextOrVisitor<T> {
    type Value = TextOr<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an expression")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(TextOr::Text(text.to_owned()))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Self::Value, E> {
        Ok(TextOr::Text(number.to_string()))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Self::Value, E> {
        Ok(TextOr::Text(number.to_string()))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Self::Value, E> {
        Ok(TextOr::Text(number.to_string()))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        Box::deserialize(MapAccessDeserializer::new(map)).map(TextOr::Map)
    }
}

pub(super) fn span<T>(value: &Spanned<T>) -> Range<usize> {
    bytes_at(value.defined)
}

fn bytes_at(location: Location) -> Range<usize> {
    let start = location.span().byte_offset().unwrap_or_default() as usize;
    start..start + location.span().byte_len().unwrap_or_default() as usize
}

pub(super) fn read(yaml: &str) -> Result<Front, Fault> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_depth: 16, max_aliases: 64, max_events: 50_000 },
    };
    serde_saphyr::from_str_with_options(yaml, options).map_err(|error| fault(&error, yaml))
}

/// What to do about the YAML mistakes that people make most, by the words of their error.
const YAML_HINTS: [(&str, &str); 5] = [
    ("mapping values", "put quotes around text that holds `: `, and check the indentation"),
    ("tabs", "indent with spaces"),
    ("unexpected character", "put quotes around this value, or give it a `- ` line of its own"),
    ("expected sequence", "write a list: one `- ` line for each item, or `[a, b]`"),
    ("expected an expression", "write a rule or a distance here, such as `close > ema(20)`"),
];

fn fault(error: &Error, yaml: &str) -> Fault {
    let span = error.location().map_or(0..0, |location| {
        // Errors from the scanner have a position in characters only.
        let by_characters = yaml.char_indices().nth(location.span().offset() as usize);
        match (location.span().byte_offset(), by_characters) {
            (None, Some((start, _))) => start..start,
            _ => bytes_at(location),
        }
    });
    match error {
        Error::SerdeUnknownField { field, expected, .. } => {
            Fault::new(&span, format!("unknown key `{field:.40}`")).choices(field, expected)
        }
        Error::SerdeUnknownVariant { variant, expected, .. } => {
            Fault::new(&span, format!("unknown value `{variant:.40}`")).choices(variant, expected)
        }
        Error::SerdeMissingField { field, .. } => {
            Fault::new(&(0..3), format!("the key `{field}` is missing"))
        }
        _ => {
            let text = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let message = text.rsplit_once(" at line ").map_or(&*text, |(message, _)| message);
            let help = YAML_HINTS.iter().find(|(symptom, _)| message.contains(symptom));
            let help = help.map(|&(_, help)| help.to_owned());
            Fault { span, message: format!("{message:.200}"), help }
        }
    }
}
