//! Why a strategy is not a candidate, with the figures.

use std::fmt;

use checkrein_market::{Date, MarketRegime, Side, StrategyName, Symbol, Timeframe, Window};
use serde::Serialize;

use crate::{
    Evaluator, FrameBias, MarketRead, Regime, RegimeTag,
    evaluator::Rows,
    rule::{Comparison, Condition},
    text::{direction, figure, joined, known},
};

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum WhyNot {
    Disabled,
    Timeframe {
        needs: Timeframe,
    },
    Instrument {
        symbol: Symbol,
    },
    /// A rule reads a symbol whose bars were not supplied.
    OtherSymbol {
        symbol: Symbol,
    },
    /// It has no rules, so only judgement enters.
    Manual,
    /// The comparisons that stopped the first of this side's rules to fail.
    Rule {
        #[serde(serialize_with = "direction")]
        side: Side,
        checks: Vec<Check>,
    },
    BothSides,
    /// None of a policy's strategies is a candidate.
    Components {
        strategies: Vec<StrategyName>,
    },
    Session {
        sessions: Vec<Window>,
    },
    Filter {
        checks: Vec<Check>,
    },
    Regime {
        needs: Vec<RegimeTag>,
        found: Option<Regime>,
    },
    /// `found` is `None` if the bars of `symbol` are missing or stale.
    Market {
        symbol: Symbol,
        needs: Vec<MarketRegime>,
        found: Option<MarketRead>,
    },
    Sector {
        sector: String,
    },
    Earnings {
        date: Date,
        days: u16,
        within: u16,
    },
    Trend {
        prevailing: FrameBias,
    },
    StopByEye,
    Stop {
        distance: Option<f64>,
    },
    Target {
        distance: Option<f64>,
    },
    EntryPrice {
        price: Option<f64>,
        close: f64,
    },
}

impl fmt::Display for WhyNot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Disabled => f.write_str("disabled"),
            Self::Timeframe { needs } => write!(f, "needs {needs} bars"),
            Self::Instrument { symbol } => write!(f, "does not trade {symbol}"),
            Self::OtherSymbol { symbol } => write!(f, "needs the bars of {symbol}"),
            Self::Manual => f.write_str("manual, so it has no rules to fire"),
            Self::Rule { side, checks } => {
                write!(f, "{}: {}", side.direction(), joined(checks, ", "))
            }
            Self::BothSides => f.write_str("the long and the short rules both hold"),
            Self::Components { strategies } => {
                write!(f, "no candidate from its {} strategies", strategies.len())
            }
            Self::Session { sessions } => write!(f, "outside {}", joined(sessions, ", ")),
            Self::Filter { checks } => write!(f, "filter {}", joined(checks, ", ")),
            Self::Regime { needs, found } => {
                write!(f, "needs regime {}, ", joined(needs, " or "))?;
                match found {
                    Some(found) => write!(f, "not {}, {}", found.primary, found.volatility),
                    None => write!(f, "which takes {} bars and the session's VWAP", Regime::BARS),
                }
            }
            Self::Market { needs, found: Some(found), .. } => {
                write!(f, "needs the market {}, not {found}", joined(needs, " or "))
            }
            Self::Market { symbol, .. } => {
                write!(
                    f,
                    "the market's regime is unknown: {symbol} has no bars up to the last close"
                )
            }
            Self::Sector { sector } => write!(f, "{sector} is left out"),
            Self::Earnings { date, within, .. } => {
                write!(f, "earnings on {date}, within {within} days")
            }
            Self::Trend { prevailing: FrameBias { timeframe, bias: None } } => {
                write!(f, "the trend rule needs three complete {timeframe} candles")
            }
            Self::Trend { prevailing } => write!(f, "against the trend ({prevailing})"),
            Self::StopByEye => f.write_str("its stop is placed by eye, so it has no distance"),
            Self::Stop { distance } => write!(f, "the stop's distance is {}", figure(*distance)),
            Self::Target { distance } => {
                write!(f, "the target's distance is {}", figure(*distance))
            }
            Self::EntryPrice { price, close } => {
                write!(
                    f,
                    "no entry can wait at {} with the close at {}",
                    figure(*price),
                    figure(*close)
                )
            }
        }
    }
}

/// One comparison at one bar. `None` is a missing value.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    /// As it was written, inside any `not` or look back that applies to it.
    pub rule: String,
    pub holds: bool,
    pub missing: bool,
    pub left: Option<f64>,
    pub right: Option<f64>,
    /// For a cross, left and right on the bar before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<[Option<f64>; 2]>,
    /// For a cross, whether a level started afresh between the two bars.
    pub restarted: bool,
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({} vs {}", self.rule, figure(self.left), figure(self.right))?;
        if let (Some([left, right]), Some(_)) = (self.before, self.left.and(self.right)) {
            write!(f, ", was {} vs {}", figure(left), figure(right))?;
        }
        f.write_str(if self.restarted { ", level restarted)" } else { ")" })
    }
}

impl Evaluator<'_> {
    /// Every comparison in `condition`, or with `all` false the first that stops each way
    /// for it to hold.
    pub(crate) fn checks(&self, condition: &Condition, row: usize, all: bool) -> Vec<Check> {
        let mut checks = Vec::new();
        let mut pending = vec![(condition, 0, true)];
        while let Some((condition, lag, truth)) = pending.pop() {
            let rows = Rows::Listed(&[row]);
            let holds = !self.select(condition, &rows, lag, truth).is_empty();
            match condition {
                _ if holds && !all => {}
                Condition::Compare(one) => checks.push(self.check(one, row, lag, truth, holds)),
                Condition::All(parts) if truth && !all => {
                    let fails = |part: &&Condition| self.select(part, &rows, lag, true).is_empty();
                    pending.extend(parts.iter().find(fails).map(|part| (part, lag, truth)));
                }
                Condition::All(parts) | Condition::Any(parts) => {
                    pending.extend(parts.iter().rev().map(|part| (part, lag, truth)));
                }
                Condition::Not(inner) => pending.push((inner, lag, !truth)),
                Condition::Lag(inner, bars) => pending.push((inner, lag + bars, truth)),
            }
        }
        checks
    }

    fn check(&self, of: &Comparison, row: usize, lag: usize, truth: bool, holds: bool) -> Check {
        let operands = |lag| [&of.left, &of.right].map(|expr| known(self.value(expr, row, lag)));
        let [left, right] = operands(lag);
        let before = of.relation.is_cross().then(|| operands(lag + 1));
        let missing = [left, right].iter().chain(before.iter().flatten()).any(Option::is_none);
        let moved = |level| self.value(level, row, lag) != self.value(level, row, lag + 1);
        let lagged = if lag == 0 { of.text.clone() } else { format!("({})[{lag}]", of.text) };
        let rule = if truth { lagged } else { format!("not {lagged}") };
        let restarted = !missing && of.steady.iter().any(moved);
        Check { rule, holds, missing, left, right, before, restarted }
    }
}
