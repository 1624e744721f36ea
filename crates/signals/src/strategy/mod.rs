//! A strategy: one `STRATEGY.md`, read and checked.

mod build;
mod document;
mod front;
mod option;
mod plan;
mod screening;

use std::sync::Arc;

use checkrein_market::{
    Catalog, Instrument, Kind, MarketRule, Money, OptionFilter, Ratio, Side, StrategyName, Symbol,
    Timeframe, Window,
};
use serde::{Deserialize, Serialize};

pub use self::screening::ScreenRule;
use crate::{
    Diagnostic, EpisodeRule, Invalid, Params, RegimeTag, limits,
    rule::{Condition, Expr},
    text::words,
};

words! {
    /// What its author says of a strategy. Only the owner's activation lets it trade real money.
    Status { Paper = "paper", Active = "active", Disabled = "disabled" }
}

words! {
    /// Where a strategy's entries come from.
    SignalKind { Rules = "rules", Manual = "manual", Policy = "policy" }
}

words! {
    /// Whether a strategy must follow the higher timeframes' trend.
    Mtf { Trend = "trend", Reversal = "reversal" }
}

words! {
    /// The size of contract that a policy trades.
    Contracts { Micro = "micro", Mini = "mini", Auto = "auto" }
}

/// A checked strategy.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Strategy {
    pub name: StrategyName,
    pub description: String,
    pub version: Option<String>,
    /// The `source` key: where the idea came from.
    #[serde(rename = "source")]
    pub provenance: Option<String>,
    pub status: Status,
    pub instruments: Vec<Symbol>,
    /// Whole kinds that it covers, from the words `stocks` and `futures` among its instruments.
    pub kinds: Vec<Kind>,
    pub timeframe: Timeframe,
    /// Empty means all day.
    pub sessions: Vec<Window>,
    /// Empty means any.
    pub regimes: Vec<RegimeTag>,
    /// Whether the regime is to be checked again when an order is placed.
    pub regime_gate: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub market: Option<MarketRule>,
    /// Its signal days are counted over a whole universe, which one symbol's scan cannot do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub episode: Option<EpisodeRule>,
    #[serde(skip)]
    pub screen: ScreenRule,
    pub mtf: Mtf,
    pub signal: SignalKind,
    pub min_rr: Option<f64>,
    pub max_risk_usd: Option<Money>,
    pub exit: Exit,
    /// Whether a position may be held past the session's close.
    pub overnight: bool,
    /// What it buys in place of the underlying: calls for a long signal, puts for a short one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub option: Option<OptionFilter>,
    /// The underlying's gains at which the option is rolled.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub roll_at_r: Vec<Ratio>,
    pub policy: Option<Policy>,
    pub params: Params,
    pub warnings: Vec<Diagnostic>,
    #[serde(skip)]
    pub(crate) logic: Logic,
    #[serde(skip)]
    text: Arc<str>,
    #[serde(skip)]
    origin: String,
}

/// How a position is managed. R is the distance to the first stop.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Exit {
    /// As written, or `min_rr` where there is neither a target nor a trail.
    pub target_r: Option<f64>,
    pub trail: Option<Trail>,
    /// The gain at which the stop moves to the entry.
    pub breakeven_r: Option<f64>,
    pub max_bars: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trail {
    pub activate_r: f64,
    pub giveback_r: f64,
}

/// Other strategies traded as one: the first that is a candidate wins.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Policy {
    pub strategies: Vec<StrategyName>,
    pub account: Option<String>,
    pub sizing: Sizing,
    pub contracts: Contracts,
    pub priority: Option<i32>,
}

/// How a policy budgets risk from a prop account's cushion.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all(serialize = "camelCase"))]
pub struct Sizing {
    pub cushion_frac: f64,
    pub cap_usd: Option<f64>,
    pub drawdown_halve_usd: Option<f64>,
    pub clock_k: Option<f64>,
    pub r_per_session: f64,
    pub min_size_guard: f64,
}

impl Default for Sizing {
    fn default() -> Self {
        Self {
            cushion_frac: 0.2,
            cap_usd: None,
            drawdown_halve_usd: None,
            clock_k: None,
            r_per_session: 0.3,
            min_size_guard: 1.5,
        }
    }
}

/// What the evaluator runs.
#[derive(Debug, Clone, Default)]
pub(crate) struct Logic {
    pub rules: Sides<Vec<Condition>>,
    pub filters: Vec<Condition>,
    pub entry: Option<Resting>,
    pub stop: Sides<Expr>,
    pub target: Sides<Expr>,
    pub rank: Option<Expr>,
    pub symbols: Vec<Symbol>,
    pub reads_daily: bool,
    /// A policy's strategies, once a library has supplied them.
    pub components: Vec<Arc<Strategy>>,
    /// Where a policy names each of them.
    pub component_spans: Vec<std::ops::Range<usize>>,
    pub name_span: std::ops::Range<usize>,
}

/// An entry that waits at a price.
#[derive(Debug, Clone)]
pub(crate) struct Resting {
    pub is_stop: bool,
    pub price: Sides<Expr>,
    pub valid_bars: u32,
}

#[derive(Debug, Clone)]
pub(crate) struct Sides<T> {
    pub long: Option<T>,
    pub short: Option<T>,
}

impl<T> Default for Sides<T> {
    fn default() -> Self {
        Self { long: None, short: None }
    }
}

impl<T> Sides<T> {
    pub(crate) fn get(&self, side: Side) -> Option<&T> {
        match side {
            Side::Buy => self.long.as_ref(),
            Side::Sell => self.short.as_ref(),
        }
    }
}

impl Strategy {
    /// Reads the text of a `STRATEGY.md`. `origin` is the file name that errors show.
    ///
    /// A policy has no signals until [`Library::link`](crate::Library::link) finds its strategies.
    pub fn parse(text: &str, origin: &str) -> Result<Self, Invalid> {
        check_size(text.len(), origin)?;
        build::strategy(document::normalized(text), origin, &[])
    }

    /// As [`parse`](Self::parse), from UTF-8, or UTF-16 with a byte-order mark.
    pub fn from_bytes(bytes: &[u8], origin: &str) -> Result<Self, Invalid> {
        check_size(bytes.len(), origin)?;
        Self::parse(&encoding_rs::UTF_8.decode(bytes).0, origin)
    }

    /// The same file with other values for some parameters, for a sweep. Values from an earlier
    /// call, and changes to the public fields, do not carry over.
    pub fn with_params(&self, values: &[(&str, f64)]) -> Result<Self, Invalid> {
        let mut changed = build::strategy(self.text.clone(), &self.origin, values)?;
        changed.logic.components.clone_from(&self.logic.components);
        changed.logic.symbols.clone_from(&self.logic.symbols);
        Ok(changed)
    }

    /// The whole document, with plain spaces, no byte-order mark and `\n` ending each line.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// Whether it lists the instrument, its kind, or its micro.
    pub fn covers(&self, instrument: &Instrument) -> bool {
        let full_size = |&listed: &Symbol| Catalog::default().find(listed)?.micro_of;
        self.kinds.contains(&instrument.kind)
            || self.instruments.contains(&instrument.symbol)
            || self.instruments.iter().filter_map(full_size).any(|mini| mini == instrument.symbol)
    }

    /// How many bars a limit or stop entry waits. For a policy, the least among its strategies.
    pub fn entry_bars(&self) -> Option<u32> {
        let own = self.logic.entry.as_ref().map(|entry| entry.valid_bars);
        own.or_else(|| self.components().filter_map(Self::entry_bars).min())
    }

    /// Whether it can ever enter on `side`. A manual strategy can on both.
    pub fn trades(&self, side: Side) -> bool {
        self.signal == SignalKind::Manual
            || self.logic.rules.get(side).is_some()
            || self.components().any(|component| component.trades(side))
    }

    /// The symbols whose bars it reads besides the one it trades, a policy's strategies included.
    pub fn other_symbols(&self) -> &[Symbol] {
        &self.logic.symbols
    }

    /// Whether it reads daily or weekly values, which a window of intraday bars is too short for.
    pub fn reads_daily(&self) -> bool {
        self.logic.reads_daily || self.components().any(Self::reads_daily)
    }

    /// A linked policy's strategies, by priority. What a policy does depends on their texts too.
    pub fn components(&self) -> impl Iterator<Item = &Self> {
        self.logic.components.iter().map(Arc::as_ref)
    }
}

fn check_size(bytes: usize, origin: &str) -> Result<(), Invalid> {
    if bytes <= limits::FILE_BYTES {
        return Ok(());
    }
    Err(Invalid::of_file(origin, format!("a strategy is at most {} KB", limits::FILE_BYTES / 1024)))
}
