//! The regime of the whole market, from the daily closes of one index fund.
//!
//! 1. A day whose own bar is missing has no regime, whatever the days before it say.
//! 2. The figures are rounded once, to exact numbers, so that a rule and the gate always agree.

use std::fmt;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::{Bars, Catalog, Duration, Percent, Ratio, Symbol, Time, Timeframe, display_as_stored};

const TRADING_DAYS_A_YEAR: f64 = 252.0;

/// The first five are states, of which exactly one holds. The last two can hold beside them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MarketRegime {
    Bull,
    Choppy,
    Transition,
    CrashActive,
    CrashSitOut,
    Warning,
    Selloff,
}

impl MarketRegime {
    pub const ALL: [Self; 7] = [
        Self::Bull,
        Self::Choppy,
        Self::Transition,
        Self::CrashActive,
        Self::CrashSitOut,
        Self::Warning,
        Self::Selloff,
    ];
}

display_as_stored!(MarketRegime);

/// How the regime is told, and in which regimes entries are allowed.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MarketRule {
    /// Any one of these must hold. Empty allows every regime, but never an unknown one.
    pub allow: Vec<MarketRegime>,
    pub symbol: Symbol,
    /// The trading days that the return and the volatility span.
    pub days: u16,
    /// A gain of more than this is `bull`.
    pub bull: Percent,
    /// A loss of more than this is no longer `choppy`.
    pub transition: Percent,
    /// A loss of more than this is a crash.
    pub crash: Percent,
    /// From this yearly volatility on, a crash is `crash_active`.
    pub volatility: Percent,
    /// A loss of this or more is a `warning`.
    pub warning: Percent,
    /// A loss of this or more is a `selloff`.
    pub selloff: Percent,
}

/// What the index did up to the close of one day, in percent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct MarketMove {
    pub symbol: Symbol,
    pub days: u16,
    pub day: Date,
    #[serde(rename = "return")]
    pub change: Ratio,
    /// The sample deviation of the daily returns, over a year.
    pub volatility: Ratio,
}

impl Default for MarketRule {
    fn default() -> Self {
        #[expect(clippy::expect_used, reason = "a literal that is a symbol")]
        let symbol = "SPY".parse().expect("a symbol");
        let [bull, transition, crash, volatility, warning, selloff] =
            [2, 2, 4, 15, 3, 5].map(|percent| Percent::new(percent, 0));
        let (allow, days) = (Vec::new(), 20);
        Self { allow, symbol, days, bull, transition, crash, volatility, warning, selloff }
    }
}

impl MarketRule {
    /// Says what is wrong with settings that could be misread.
    pub fn check(&self) -> Result<(), &'static str> {
        if !(2..=250).contains(&self.days) {
            Err("days must be from 2 to 250")
        } else if self.crash < self.transition {
            Err("crash must be at least as large a loss as transition")
        } else if Catalog::default().find(self.symbol).is_some() {
            Err("symbol must be a stock or a fund, such as SPY")
        } else {
            Ok(())
        }
    }

    /// The most time that its trading days can take, with weekends and any holidays.
    pub fn longest_span(&self) -> Duration {
        Duration::hours(24 * (i64::from(self.days) * 3 / 2 + 10))
    }

    /// The move up to `day`, from the daily bars of its symbol. `None` unless they have that day
    /// and enough before it, with no long gap.
    pub fn measure(&self, daily: &Bars, day: Date) -> Option<MarketMove> {
        let row = daily.time.binary_search(&Time::from_date(day)).ok()?;
        let first = row.checked_sub(self.days.into())?;
        let closes = daily.close.get(first..=row)?;
        if daily.timeframe() != Timeframe::Day
            || Time::from_date(day) - *daily.time.get(first)? > self.longest_span()
            || closes.iter().any(|&close| close <= 0.0)
        {
            return None;
        }
        let returns = || closes.array_windows().map(|[before, close]| close / before - 1.0);
        let count = f64::from(self.days);
        let mean = returns().sum::<f64>() / count;
        let variance = returns().map(|one| (one - mean).powi(2)).sum::<f64>() / (count - 1.0);
        Some(MarketMove {
            symbol: self.symbol,
            days: self.days,
            day,
            change: Ratio::from_f64(100.0 * (closes.last()? / closes.first()? - 1.0))?,
            volatility: Ratio::from_f64(100.0 * (variance * TRADING_DAYS_A_YEAR).sqrt())?,
        })
    }

    /// Which of the five states `moved` is in.
    pub fn state(&self, moved: &MarketMove) -> MarketRegime {
        match -moved.change {
            _ if moved.change > points(self.bull) => MarketRegime::Bull,
            loss if loss <= points(self.transition) => MarketRegime::Choppy,
            loss if loss <= points(self.crash) => MarketRegime::Transition,
            _ if moved.volatility >= points(self.volatility) => MarketRegime::CrashActive,
            _ => MarketRegime::CrashSitOut,
        }
    }

    pub fn holds(&self, regime: MarketRegime, moved: &MarketMove) -> bool {
        match regime {
            MarketRegime::Warning => -moved.change >= points(self.warning),
            MarketRegime::Selloff => -moved.change >= points(self.selloff),
            state => state == self.state(moved),
        }
    }

    pub fn allows(&self, moved: &MarketMove) -> bool {
        self.allow.is_empty() || self.allow.iter().any(|&regime| self.holds(regime, moved))
    }
}

/// 2% as the number 2.
fn points(percent: Percent) -> Ratio {
    Ratio::new(100, 0).percent(percent)
}

impl fmt::Display for MarketMove {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { symbol, days, change, volatility, .. } = self;
        let (change, volatility) = (change.to_f64(), volatility.to_f64());
        write!(f, "{symbol} {change:+.2}% in {days} days, volatility {volatility:.1}%")
    }
}
