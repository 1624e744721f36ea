//! Whether the market is trending or ranging, and how lively it is.

use std::{borrow::Cow, fmt};

use serde::Serialize;
use ta_lib::abstract_api::FuncId;

use crate::{
    Evaluator,
    rule::{Expr, Source},
    series::{at, part},
    text::{known, words},
};

words! {
    /// A word in a strategy's `regimes`.
    RegimeTag {
        TrendUp = "trend-up",
        TrendDown = "trend-down",
        /// Either direction.
        Trend = "trend",
        Range = "range",
        Transition = "transition",
        HighVol = "high-vol",
        NormalVol = "normal-vol",
        LowVol = "low-vol",
    }
}

/// The regime at one bar, with the figures that decided it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Regime {
    /// `TrendUp`, `TrendDown`, `Range` or `Transition`.
    pub primary: RegimeTag,
    /// `HighVol`, `NormalVol` or `LowVol`.
    pub volatility: RegimeTag,
    pub adx: f64,
    /// The change in EMA(20) over five bars, in ATR(14).
    pub slope: f64,
    /// How often the close changed sides of the session's VWAP in 30 bars.
    pub crosses: usize,
    /// ATR(14) over its mean of 100 bars.
    pub atr_ratio: f64,
}

impl Regime {
    /// How many bars it needs.
    pub const BARS: usize = 60;

    pub fn has(&self, tag: RegimeTag) -> bool {
        let is_trend = matches!(self.primary, RegimeTag::TrendUp | RegimeTag::TrendDown);
        tag == self.primary || tag == self.volatility || (tag == RegimeTag::Trend && is_trend)
    }

    /// Whether it has any of a strategy's `regimes`, or the strategy lists none.
    pub fn fits(&self, wanted: &[RegimeTag]) -> bool {
        wanted.is_empty() || wanted.iter().any(|&tag| self.has(tag))
    }
}

impl fmt::Display for Regime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { primary, volatility, adx, slope, crosses, atr_ratio } = self;
        write!(f, "{primary}, {volatility} ")?;
        write!(f, "(ADX {adx:.1}, slope {slope:.2}, {crosses} crosses, ATR x{atr_ratio:.2})")
    }
}

/// The columns that regimes are read from.
#[derive(Debug)]
pub(crate) struct Regimes<'e> {
    close: &'e [f64],
    adx: Cow<'e, [f64]>,
    atr: Cow<'e, [f64]>,
    fast: Cow<'e, [f64]>,
    slow: Cow<'e, [f64]>,
    centre: Cow<'e, [f64]>,
}

impl<'e> Regimes<'e> {
    pub(crate) fn new(on: &'e Evaluator) -> Self {
        let column = |source: Source| on.whole(&source.output(0));
        let ema = |length| column(Source::ta(FuncId::EMA, Some(Expr::CLOSE), length));
        Self {
            close: &on.bars.close,
            adx: column(Source::ta(FuncId::ADX, None, 14)),
            atr: column(Source::atr(14)),
            fast: ema(20),
            slow: ema(50),
            // A daily bar is a whole session, so which side of its own VWAP it closes says nothing.
            centre: if on.bars.timeframe().is_intraday() {
                column(Source::SessionVwap)
            } else {
                ema(20)
            },
        }
    }

    /// The primary tag, with the ADX, the slope and the crosses.
    fn direction(&self, row: usize) -> Option<(RegimeTag, f64, f64, usize)> {
        let end = row.checked_add(1).filter(|&end| end >= Regime::BARS)?;
        known(at(&self.centre, row))?;
        let adx = known(at(&self.adx, row))?;
        let slope = known((at(&self.fast, row) - at(&self.fast, row - 5)) / at(&self.atr, row))?;
        let (recent, mut side, mut crosses) = (end - 30..end, 0, 0);
        for (close, centre) in part(self.close, &recent).iter().zip(part(&self.centre, &recent)) {
            let now = i8::from(close > centre) - i8::from(close < centre);
            crosses += usize::from(now * side < 0);
            side = if now == 0 { side } else { now };
        }
        let (is_strong, above) =
            (adx >= 20.0 && crosses <= 3, at(self.close, row) - at(&self.slow, row));
        let primary = if is_strong && slope >= 0.3 && above > 0.0 {
            RegimeTag::TrendUp
        } else if is_strong && slope <= -0.3 && above < 0.0 {
            RegimeTag::TrendDown
        } else if adx < 18.0 || crosses >= 5 {
            RegimeTag::Range
        } else {
            RegimeTag::Transition
        };
        Some((primary, adx, slope, crosses))
    }

    pub(crate) fn at(&self, row: usize) -> Option<Regime> {
        let (primary, adx, slope, crosses) = self.direction(row)?;
        let recent = part(&self.atr, &(row.saturating_sub(99)..row + 1));
        let recent = recent.iter().filter(|atr| !atr.is_nan());
        let atr_ratio = at(&self.atr, row) * recent.clone().count() as f64 / recent.sum::<f64>();
        let volatility = match known(atr_ratio)? {
            1.4.. => RegimeTag::HighVol,
            ..=0.7 => RegimeTag::LowVol,
            _ => RegimeTag::NormalVol,
        };
        Some(Regime { primary, volatility, adx, slope, crosses, atr_ratio })
    }
}

impl Evaluator<'_> {
    /// `None` before [`Regime::BARS`] bars, and where the session's VWAP is missing.
    pub fn regime(&self, row: usize) -> Option<Regime> {
        Regimes::new(self).at(row)
    }

    /// The primary tag of the [`regime`](Self::regime) at each of `rows`.
    pub fn primary_regimes(&self, rows: impl IntoIterator<Item = usize>) -> Vec<Option<RegimeTag>> {
        let regimes = Regimes::new(self);
        rows.into_iter().map(|row| Some(regimes.direction(row)?.0)).collect()
    }
}
