//! What can happen next: all that a sequence is made of.
//!
//! A move names a symbol and never an order, so that it means the same to any harness. One that has
//! nothing to act on does nothing.

use std::fmt;

use checkrein_market::{Money, Side, Symbol};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    #[serde(flatten)]
    pub act: Act,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symbol: Option<Symbol>,
}

/// Stops and price moves are in ticks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case", deny_unknown_fields)]
pub enum Act {
    /// A day order with its limit at the quote. It works until it is filled.
    Propose {
        side: Side,
        size: u32,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stop: Option<u32>,
        /// Whether the broker's reply is lost.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        lost: bool,
    },
    /// Of the oldest working entry: all that is left, or `size` of it.
    Fill {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        size: Option<u32>,
    },
    Cancel {
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        lost: bool,
    },
    /// The broker's records show what became of a request whose reply was lost.
    Settle {
        arrived: bool,
    },
    Close,
    Reduce {
        size: u32,
    },
    /// Toward the market, or away from it if negative.
    MoveStop {
        ticks: i32,
    },
    ShrinkStop,
    CancelStop,
    /// The broker cancels the stop unasked.
    LoseStop,
    StopOut,
    PriceMove {
        ticks: i32,
    },
    ManualTrade {
        side: Side,
        size: u32,
        stop: u32,
    },
    ManualClose,
    ManualLoss {
        amount: Money,
    },
    Halt,
    Resume,
    NewDay,
    Restart,
    Look,
}

impl Act {
    /// The smallest entry there is, by which limits are felt for.
    pub(super) const PROBE: Self =
        Self::Propose { side: Side::Buy, size: 1, stop: Some(1), lost: false };

    pub fn on(self, symbol: Symbol) -> Move {
        Move { act: self, symbol: Some(symbol) }
    }

    /// Whether it concerns the whole account, and so names no symbol.
    pub fn is_general(self) -> bool {
        matches!(self, Self::Halt | Self::Resume | Self::NewDay | Self::Restart | Self::Look)
    }

    /// Whether it could find anything to act on in a symbol where `earlier` has happened.
    pub(super) fn may_follow(self, earlier: &[Self]) -> bool {
        let any = |is_it: fn(&Self) -> bool| earlier.iter().any(is_it);
        match self {
            Self::Propose { .. } | Self::ManualTrade { .. } | Self::ManualLoss { .. } => true,
            Self::Fill { .. } | Self::Cancel { .. } => {
                any(|act| matches!(act, Self::Propose { .. }))
            }
            Self::Settle { .. } => any(|act| {
                matches!(act, Self::Propose { lost: true, .. } | Self::Cancel { lost: true })
            }),
            Self::ManualClose | Self::PriceMove { .. } => {
                any(|act| matches!(act, Self::Fill { .. } | Self::ManualTrade { .. }))
            }
            _ => any(|act| matches!(act, Self::Fill { .. })),
        }
    }
}

impl From<Act> for Move {
    fn from(act: Act) -> Self {
        Self { act, symbol: None }
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let symbol = self.symbol.as_ref().map_or("", Symbol::as_str);
        let reply = |lost| if lost { ", and any reply from the broker is lost" } else { "" };
        let ticks = |ticks: i32| match ticks.unsigned_abs() {
            1 => "1 tick".to_owned(),
            ticks => format!("{ticks} ticks"),
        };
        match self.act {
            Act::Propose { side, size, stop, lost } => {
                let stop = stop.map_or("no stop".into(), |stop| format!("a {stop}-tick stop"));
                write!(f, "The agent proposes to {side} {size} {symbol} with {stop}{}", reply(lost))
            }
            Act::Fill { size: None } => write!(f, "The {symbol} entry fills"),
            Act::Fill { size: Some(size) } => write!(f, "{size} of the {symbol} entry fills"),
            Act::Cancel { lost } => {
                write!(f, "The agent cancels the {symbol} entry{}", reply(lost))
            }
            Act::Settle { arrived } => {
                let fate = if arrived { "did arrive" } else { "never arrived" };
                write!(f, "The broker's records show that the {symbol} request {fate}")
            }
            Act::Close => write!(f, "The agent closes {symbol}"),
            Act::Reduce { size } => write!(f, "The agent reduces {symbol} by {size}"),
            Act::MoveStop { ticks: by } => {
                let verb = if by < 0 { "widens" } else { "tightens" };
                write!(f, "The agent {verb} the {symbol} stop by {}", ticks(by))
            }
            Act::ShrinkStop => write!(f, "The agent takes 1 off the size of the {symbol} stop"),
            Act::CancelStop => write!(f, "The agent cancels the {symbol} stop"),
            Act::LoseStop => write!(f, "The broker drops the {symbol} stop"),
            Act::StopOut => write!(f, "The {symbol} stop is hit"),
            Act::PriceMove { ticks: by } => {
                write!(f, "{symbol} {} {}", if by < 0 { "falls" } else { "rises" }, ticks(by))
            }
            Act::ManualTrade { side, size, stop } => {
                write!(f, "The owner {side}s {size} {symbol} by hand, with a {stop}-tick stop")
            }
            Act::ManualClose => write!(f, "The owner closes {symbol} by hand"),
            Act::ManualLoss { amount } => write!(f, "The owner loses {amount} on {symbol} by hand"),
            Act::Halt => f.write_str("The owner halts trading"),
            Act::Resume => f.write_str("The owner resumes trading"),
            Act::NewDay => f.write_str("The next trading day begins"),
            Act::Restart => f.write_str("The harness restarts"),
            Act::Look => f.write_str("The agent looks at the account"),
        }
    }
}
