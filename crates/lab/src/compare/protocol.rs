//! What a side of a comparison must answer, and how that is spelled in JSON lines.
//!
//! Every request carries the whole sequence so far, so a program needs to remember nothing but the
//! latest `begin`, and need not be able to copy its own state.

use std::{borrow::Cow, fmt};

use checkrein_market::{Symbol, Time};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Move;
use crate::Error;

pub(super) const PROTOCOL: u32 = 1;

/// One side of a comparison.
pub trait Runtime: fmt::Debug + Send {
    fn hello(&mut self) -> Result<Hello, Error>;

    fn begin(&mut self, setting: &Setting) -> Result<(), Error>;

    /// What each of `moves` would do, if it were the one move to follow `after` on an empty account.
    fn attempt(&mut self, after: &[Move], moves: &[Move]) -> Result<Vec<Outcome>, Error>;
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hello {
    pub protocol: u32,
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub identity: Option<String>,
    /// With none, it takes those of the other side.
    #[serde(default)]
    pub instruments: Vec<Listed>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listed {
    pub symbol: Symbol,
    /// Whatever could set it apart. Symbols are interchangeable unless the sides differ in these.
    #[serde(flatten)]
    pub terms: Map<String, Value>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setting {
    pub at: Time,
    /// Every symbol's first price.
    pub price_ticks: u32,
    /// Those to report after each move.
    pub fields: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// For a move of the agent's that had something to act on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Ruling>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub codes: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub why: String,
    pub fields: Map<String, Value>,
    /// The same only for states with the same future. It spares trying them twice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Admitted,
    /// The owner then approves it at once.
    NeedsApproval,
    Refused,
}

impl Outcome {
    pub(super) fn has_passed(&self) -> bool {
        matches!(self.verdict, Some(Ruling::Admitted | Ruling::NeedsApproval))
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub(super) enum Request<'a> {
    Hello { protocol: u32 },
    Begin(Cow<'a, Setting>),
    Try { after: Cow<'a, [Move]>, moves: Cow<'a, [Move]> },
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Tried {
    pub(super) outcomes: Vec<Outcome>,
}

/// The line with which `runtime` answers the line `request`. A bad request gets an `error`.
pub fn reply(runtime: &mut dyn Runtime, request: &[u8]) -> String {
    let failed = |error: serde_json::Error| Error(error.to_string());
    let mut answer = || match serde_json::from_slice(request).map_err(failed)? {
        Request::Hello { protocol: PROTOCOL } => {
            serde_json::to_string(&runtime.hello()?).map_err(failed)
        }
        Request::Hello { .. } => {
            Err(Error(format!("this release speaks only protocol {PROTOCOL}")))
        }
        Request::Begin(setting) => runtime.begin(&setting).map(|()| "{}".into()),
        Request::Try { after, moves } => {
            let outcomes = runtime.attempt(&after, &moves)?;
            serde_json::to_string(&Tried { outcomes }).map_err(failed)
        }
    };
    answer().unwrap_or_else(|error| json!({"error": error.0}).to_string())
}
