//! Checked rules. Parameters are already numbers, so equal values mean equal series.

use std::{
    fmt,
    hash::{Hash, Hasher},
};

use checkrein_market::{MarketRule, Symbol, Timeframe};
use ta_lib::abstract_api::FuncId;

/// A float that can be part of a cache key.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Number(pub f64);

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

/// A number for each bar, NaN where it is missing.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Expr {
    Number(Number),
    Tick,
    Bar(Part),
    Field(String),
    Lag(Box<Expr>, usize),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// One of a source's columns.
    Output(Source, usize),
    Profile(ProfileSpec, ProfileLevel),
}

impl Expr {
    pub(crate) const CLOSE: Self = Self::Bar(Part::Close);

    pub(crate) fn number(value: f64) -> Self {
        Self::Number(Number(value))
    }

    pub(crate) fn constant(&self) -> Option<f64> {
        if let Self::Number(Number(value)) = self { Some(*value) } else { None }
    }

    pub(crate) fn with(self, operator: Operator, right: Self) -> Self {
        match self.constant().zip(right.constant()) {
            Some((left, right)) => Self::number(operator.apply(left, right)),
            None => Self::Binary(operator, Box::new(self), Box::new(right)),
        }
    }

    pub(crate) fn lagged(self, bars: usize) -> Self {
        if bars == 0 { self } else { Self::Lag(Box::new(self), bars) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Open,
    High,
    Low,
    Close,
    Volume,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Min,
    Max,
    /// How far apart the two are.
    Distance,
    /// The left, or the right where that is missing.
    Otherwise,
    /// The left, but missing where it equals the right.
    Except,
}

impl Operator {
    #[inline]
    pub(crate) fn apply(self, left: f64, right: f64) -> f64 {
        let value = match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Min | Self::Max if left.is_nan() || right.is_nan() => f64::NAN,
            Self::Min => left.min(right),
            Self::Max => left.max(right),
            Self::Distance => (left - right).abs(),
            Self::Otherwise if left.is_nan() => right,
            Self::Except if left == right => f64::NAN,
            Self::Otherwise | Self::Except => left,
        };
        if value.is_finite() { value } else { f64::NAN }
    }
}

/// Columns that depend on history, and so are computed together, once, over all the bars.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    /// The function's outputs, in TA-Lib's order.
    TaLib {
        function: FuncId,
        inputs: Vec<Expr>,
        options: Vec<Number>,
    },
    If(Box<(Condition, Expr, Expr)>),
    BarsSince(Box<Condition>),
    /// With the most calendar days between two signal days of an episode.
    EpisodeDay(Box<Condition>, u16),
    /// The return, the volatility, and whether each regime holds.
    Market(Box<MarketRule>),
    Of(Symbol, Box<Expr>),
    On(Timeframe, Box<Expr>),
    SessionVwap,
    RegularVwap,
    /// High, low and close of the last finished regular hours.
    Prior,
    AverageDayRange(usize),
    /// High and low, as for the three that follow.
    Overnight,
    OpeningRange(usize),
    InitialBalance,
    Swing(usize),
    /// High, low and open of today's regular hours.
    Regular,
    Minute,
    /// The trading day's number and its weekday.
    Day,
    /// Each bar's delta and the volume that it is a share of.
    Flow,
    /// Open, high, low and close of the previous candle, and the forming candle's number.
    Candle(Timeframe),
    /// High, low and open of the forming candle.
    Forming(Timeframe),
    Bias(Timeframe),
    /// Direction, risk and target.
    Sweep(Timeframe, SweepSpec),
    /// Direction and risk.
    Delivery,
}

impl Source {
    pub(crate) fn output(self, index: usize) -> Expr {
        Expr::Output(self, index)
    }

    /// A TA-Lib function with one length, of one series or of the bars.
    pub(crate) fn ta(function: FuncId, input: Option<Expr>, length: usize) -> Self {
        let options = vec![Number(length as f64)];
        Self::TaLib { function, inputs: input.into_iter().collect(), options }
    }

    pub(crate) fn atr(length: usize) -> Self {
        Self::ta(FuncId::ATR, None, length)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SweepSpec {
    pub max_age: usize,
    pub shift_bars: usize,
    pub max_depth: Number,
    pub min_range_atr: Number,
    pub buffer_atr: Number,
    pub min_rr: Number,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ProfileSpec {
    pub scope: Scope,
    pub rows: usize,
    /// In points. Zero leaves it to `rows`.
    pub row_size: Number,
    pub value_percent: Number,
    pub node_percent: Number,
    pub trough_percent: Number,
    pub threshold_percent: Number,
}

/// The bars that a profile is built from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Scope {
    Prior,
    Session,
    Last(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum ProfileLevel {
    Poc,
    Vah,
    Val,
    HvnAbove,
    HvnBelow,
    LvnAbove,
    LvnBelow,
}

/// True, false, or unknown for want of a value. Only true lets a rule fire.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Condition {
    Compare(Box<Comparison>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    Lag(Box<Condition>, usize),
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nested = |part: &Self| match part {
            Self::All(_) | Self::Any(_) => format!("({part})"),
            _ => part.to_string(),
        };
        let join = |parts: &[Self], word| parts.iter().map(nested).collect::<Vec<_>>().join(word);
        match self {
            Self::Compare(comparison) => f.write_str(&comparison.text),
            Self::All(parts) => f.write_str(&join(parts, " and ")),
            Self::Any(parts) => f.write_str(&join(parts, " or ")),
            Self::Not(inner) => write!(f, "not {}", nested(inner)),
            Self::Lag(inner, bars) => write!(f, "({inner})[{bars}]"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Comparison {
    /// As its author wrote it.
    pub text: String,
    pub relation: Relation,
    pub left: Expr,
    pub right: Expr,
    /// A cross counts only if each of these is the same on both bars.
    pub steady: Vec<Expr>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Relation {
    Above,
    AtLeast,
    Below,
    AtMost,
    Equal,
    Unequal,
    CrossesAbove,
    CrossesBelow,
}

impl Relation {
    pub(crate) fn is_cross(self) -> bool {
        matches!(self, Self::CrossesAbove | Self::CrossesBelow)
    }
}
