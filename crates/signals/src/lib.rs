//! Strategies, the rule language, indicators, regimes, scans and screens.
//!
//! 1. Nothing here reads a clock. The only I/O is [`Library`] reading strategy files.
//! 2. A value at a bar is the same whether or not later bars are present.
//! 3. A value that cannot be known is missing, and nothing fires on a missing value.
//! 4. A scan, a screen and a backtest find their candidates with the same function.

mod diagnostic;
mod episode;
mod evaluator;
mod flags;
mod library;
pub mod limits;
mod reads;
mod regime;
mod rule;
mod scan;
mod screen;
mod select;
mod series;
mod signals;
mod strategy;
mod text;
mod trend;
mod why_not;

pub use diagnostic::{Diagnostic, Invalid, Severity};
pub use episode::{EpisodeRule, Episodes};
pub use evaluator::Evaluator;
pub use library::Library;
pub use reads::*;
pub use regime::{Regime, RegimeTag};
pub use rule::{Formula, Params};
pub use scan::{Scan, Verdict};
pub use screen::*;
pub use signals::{Entry, Signal, Target};
pub use strategy::{
    Contracts, Exit, Mtf, Policy, ScreenRule, SignalKind, Sizing, Status, Strategy, Trail,
};
pub use trend::{Bias, FrameBias, FrameRead, Trend};
pub use why_not::{Check, WhyNot};
