//! What is to be compared, declared beforehand in a small file.

use checkrein_market::{Money, Side, Time, closest, from_toml_quoting};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Move, native::FIELDS};
use crate::{Error, error::refuse};

const FORMAT: u32 = 1;
const LONGEST_LIST: usize = 16;
const LONGEST_SEQUENCE: usize = 1000;
/// Each is remembered until the search ends.
const MOST_STATES: usize = 10_000_000;
/// A Monday, 10:00 in New York, before two weeks with no holiday.
const START: Time = Time::from_millis(1_738_594_800_000);

const RERUN: &str = "# A sequence on which two harnesses differed.";

const SHIPPED: [(&str, &str); 5] = [
    ("position-cap", include_str!("../../questions/position-cap.toml")),
    ("order-size", include_str!("../../questions/order-size.toml")),
    ("daily-loss", include_str!("../../questions/daily-loss.toml")),
    ("protection", include_str!("../../questions/protection.toml")),
    ("observation", include_str!("../../questions/observation.toml")),
];

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Question {
    format: u32,
    pub name: String,
    pub asks: String,
    /// The refusal codes of the rule that it is about.
    pub(super) rule: Vec<String>,
    /// `verdict`, `codes`, and fields of the state.
    pub(super) compare: Vec<String>,
    /// Where to start from, besides an empty account.
    pub(super) from: Vec<Start>,
    pub(super) actions: Vec<Kind>,
    pub(super) sides: Vec<Side>,
    pub(super) sizes: Vec<Amount>,
    pub(super) stops: Vec<Amount>,
    /// Of a `manual_loss`, and of a `price_move` in ticks.
    pub(super) loss: Money,
    pub(super) move_ticks: u16,
    pub(super) price_ticks: u32,
    pub(super) start: Time,
    /// How many moves are tried from each start.
    pub depth: u8,
    /// How many interchangeable symbols are used.
    pub(super) symbols: u8,
    /// With more states than this the answer is inconclusive.
    pub(super) most_states: usize,
    /// If it has any moves, they are all that is tried.
    pub(super) sequence: Vec<Move>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Start {
    /// One symbol short of each side's cap.
    OpenSymbols,
    /// The largest position to which each side lets one more be added.
    PositionSize,
    /// The largest loss after which each side admits the smallest entry.
    DailyLoss,
    /// A position of the agent's, with its stop.
    Position,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Propose,
    Fill,
    PartialFill,
    Cancel,
    LostReply,
    Close,
    Reduce,
    ChangeStop,
    LoseStop,
    StopOut,
    PriceMove,
    ManualTrade,
    ManualLoss,
    Halt,
    NewDay,
    Restart,
}

/// A size, or a stop in ticks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub(super) enum Amount {
    Exactly(u32),
    /// The most that each side admits on an empty account, and one more.
    Limit,
    None,
}

impl TryFrom<Value> for Amount {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match (value.as_str(), value.as_u64().map(u32::try_from)) {
            (Some("limit"), _) => Ok(Self::Limit),
            (Some("none"), _) => Ok(Self::None),
            (_, Some(Ok(number @ 1..))) => Ok(Self::Exactly(number)),
            _ => Err(format!("{value} is not a whole number above 0, \"limit\" or \"none\"")),
        }
    }
}

impl Default for Question {
    fn default() -> Self {
        let (name, asks, rule, from, actions, sequence) = Default::default();
        Self {
            format: FORMAT,
            name,
            asks,
            rule,
            compare: vec!["verdict".into()],
            from,
            actions,
            sides: vec![Side::Buy],
            sizes: vec![Amount::Exactly(1)],
            stops: vec![Amount::Exactly(1)],
            loss: Money::new(25, 0),
            move_ticks: 10,
            price_ticks: 1000,
            start: START,
            depth: 3,
            symbols: 1,
            most_states: 1_000_000,
            sequence,
        }
    }
}

impl Question {
    /// The largest file that is read, in bytes.
    pub const LIMIT: usize = 256 << 10;
    pub const DEEPEST: u8 = 12;

    pub fn shipped_names() -> impl Iterator<Item = &'static str> + Clone {
        SHIPPED.into_iter().map(|(name, _)| name)
    }

    /// The text of a question that ships with Checkrein.
    pub fn shipped(name: &str) -> Option<&'static str> {
        SHIPPED.into_iter().find(|&(known, _)| known == name).map(|(_, text)| text)
    }

    /// Whether `bytes` are a question that a comparison wrote.
    pub fn is_rerun(bytes: &[u8]) -> bool {
        bytes.starts_with(RERUN.as_bytes())
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let question: Self = from_toml_quoting(bytes).map_err(Error)?;
        question.check().map(|()| question)
    }

    fn check(&self) -> Result<(), Error> {
        let lists = [self.sides.len(), self.sizes.len(), self.stops.len(), self.compare.len()];
        if self.format != FORMAT {
            refuse!("this Checkrein reads only format = {FORMAT}");
        } else if self.sequence.is_empty() && !self.actions.contains(&Kind::Propose) {
            refuse!("actions must include \"propose\", unless there is a sequence");
        } else if lists.iter().any(|length| !(1..=LONGEST_LIST).contains(length)) {
            refuse!("sides, sizes, stops and compare each take 1 to {LONGEST_LIST} values");
        } else if !(1..=Self::DEEPEST).contains(&self.depth) {
            refuse!("depth is from 1 to {}", Self::DEEPEST);
        } else if self.symbols == 0 || self.price_ticks < 2 || self.loss <= Money::ZERO {
            refuse!("symbols and loss must be above 0, and price_ticks above 1");
        } else if self.sizes.contains(&Amount::None) {
            refuse!("a size cannot be \"none\"");
        } else if self.sequence.len() > LONGEST_SEQUENCE {
            refuse!("a sequence has at most {LONGEST_SEQUENCE} moves");
        } else if self.most_states > MOST_STATES {
            refuse!("most_states is at most {} million", MOST_STATES / 1_000_000);
        }
        // Any other name may be a field of two other programs, so only a near miss is refused.
        let known = || ["verdict", "codes"].into_iter().chain(FIELDS.iter().copied());
        for name in self.compare.iter().filter(|&name| known().all(|known| known != name)) {
            if let Some(meant) = closest(name, known()) {
                refuse!("compare: there is no field {name:?}; did you mean {meant:?}?");
            }
        }
        Ok(())
    }

    pub(super) fn compares(&self, name: &str) -> bool {
        self.compare.iter().any(|compared| compared == name)
    }

    /// The fields of the state that it compares.
    pub(super) fn fields(&self) -> impl Iterator<Item = &String> {
        self.compare.iter().filter(|&name| name != "verdict" && name != "codes")
    }

    /// The text of a question that tries only `sequence`, from `start`.
    pub(super) fn rerun(&self, start: Time, sequence: impl Iterator<Item = Move>) -> String {
        // JSON's strings, numbers and lists of them are TOML's too.
        let line = |one: Move| {
            let keys = json!(one);
            let keys = keys.as_object().into_iter().flatten();
            let keys: Vec<_> = keys.map(|(key, value)| format!("{key} = {value}")).collect();
            format!("  {{ {} }},\n", keys.join(", "))
        };
        let keys = [
            ("format", json!(FORMAT)),
            ("name", json!(self.name)),
            ("rule", json!(self.rule)),
            ("compare", json!(self.compare)),
            ("start", json!(start)),
            ("price_ticks", json!(self.price_ticks)),
        ];
        format!(
            "{RERUN} Give this file to `checkrein compare` as --question.\n{}sequence = [\n{}]\n",
            keys.map(|(key, value)| format!("{key} = {value}\n")).concat(),
            sequence.map(line).collect::<String>(),
        )
    }
}
