//! The numbers that a trader would read off a chart at the last bar.

use std::fmt;

use checkrein_market::{Bars, Side, Time, Timeframe};
use serde::{Serialize, Serializer};

use super::ReadError;
use crate::{
    Bias, Evaluator, Formula, Params, Regime,
    series::{Candle, at, part, pivots},
    text::{figure, joined, known},
};

/// How far back equal levels and gaps are looked for.
const RECENT_BARS: usize = 60;
const EQUAL_WITHIN_ATR: f64 = 0.1;

/// Each figure's key, and the formula that gives it.
type Table = [(&'static str, &'static str)];

#[rustfmt::skip]
const BAR: &Table = &[
    ("open", "open"), ("high", "high"), ("low", "low"), ("close", "close"), ("volume", "volume"),
    ("relativeVolume", "volume / vol_sma(20)[1]"),
];

#[rustfmt::skip]
const INDICATORS: &Table = &[
    ("emaFast", "ema(emaFast)"), ("emaSlow", "ema(emaSlow)"), ("ema50", "ema(50)"),
    ("ema200", "ema(200)"), ("rsi14", "rsi(14)"), ("atr14", "atr(14)"), ("atrStop", "atr(atrStop)"),
    ("adx", "adx(adxPeriod)"), ("adxSlope", "adx(adxPeriod) - adx(adxPeriod)[adxSlopeBars]"),
    ("supertrend", "supertrend"), ("supertrendDir", "supertrend_dir"),
    ("keltnerUpper", "keltner_upper"), ("keltnerMid", "keltner_mid"),
    ("keltnerLower", "keltner_lower"), ("delta5", "delta(5)"), ("ofi5", "ofi(5)"),
];

#[rustfmt::skip]
const LEVELS: &Table = &[
    ("vwapSession", "vwap_session"), ("vwapRth", "vwap_rth"),
    ("priorHigh", "prior_high"), ("priorLow", "prior_low"), ("priorClose", "prior_close"),
    ("overnightHigh", "overnight_high"), ("overnightLow", "overnight_low"),
    ("rthOpen", "rth_open"), ("rthHigh", "rth_high"), ("rthLow", "rth_low"),
    ("orHigh", "or_high"), ("orLow", "or_low"), ("ibHigh", "ib_high"), ("ibLow", "ib_low"),
    ("swingHigh", "swing_high"), ("swingLow", "swing_low"), ("adr", "adr(adrDays)"),
];

#[rustfmt::skip]
const PROFILE: &Table = &[
    ("poc", "poc"), ("vah", "vah"), ("val", "val"), ("hvnAbove", "hvn_above"),
    ("hvnBelow", "hvn_below"), ("lvnAbove", "lvn_above"), ("lvnBelow", "lvn_below"),
];

/// Named values in a fixed order, which serialize as an object. `None` is missing.
#[derive(Debug, Clone, PartialEq)]
pub struct Figures(pub Vec<(&'static str, Option<f64>)>);

impl Figures {
    pub fn get(&self, key: &str) -> Option<f64> {
        self.0.iter().find(|(name, _)| *name == key)?.1
    }
}

impl Serialize for Figures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().copied())
    }
}

/// Two pivots at nearly one price, which no later bar has passed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct EqualLevel {
    /// The further of the two.
    pub price: f64,
    pub times: [Time; 2],
}

/// Prices that the first and third of three bars left between them, as far as they are unfilled.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Gap {
    pub direction: Bias,
    pub low: f64,
    pub high: f64,
    /// Of the middle bar.
    pub time: Time,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    /// The last bar's stamp.
    pub time: Time,
    pub timeframe: Timeframe,
    pub bars: usize,
    pub bar: Figures,
    pub indicators: Figures,
    pub levels: Figures,
    pub prior_profile: Figures,
    pub session_profile: Figures,
    /// Of the last `vpLookback` bars.
    pub rolling_profile: Figures,
    pub equal_highs: Vec<EqualLevel>,
    pub equal_lows: Vec<EqualLevel>,
    pub gaps: Vec<Gap>,
    pub regime: Option<Regime>,
    /// `stopAtrMult` times ATR(`atrStop`), in points.
    pub reference_stop: Option<f64>,
}

impl Evaluator<'_> {
    pub fn snapshot(&self, params: &Params) -> Result<Snapshot, ReadError> {
        let (row, last) = self.last_row().zip(self.bars.last()).ok_or(ReadError::NoBars)?;
        let value = |text: &str| -> Result<_, ReadError> {
            Ok(known(self.value(&Formula::parse(text, params)?.expr, row, 0)))
        };
        let figures = |table: &Table, prefix: fn(&str) -> &'static str| {
            let one = |&(key, text): &(_, &str)| Ok((key, value(&[prefix(text), text].concat())?));
            table.iter().map(one).collect::<Result<_, ReadError>>().map(Figures)
        };
        let tolerance = value("atr(14)")?.map_or(f64::NAN, |atr| atr * EQUAL_WITHIN_ATR);
        let recent = self.bars.slice(self.bars.len().saturating_sub(RECENT_BARS)..self.bars.len());
        let equal = |side| equal_levels(&recent, side, params.whole("swingK"), tolerance);
        Ok(Snapshot {
            time: last.time,
            timeframe: self.bars.timeframe(),
            bars: self.bars.len(),
            bar: figures(BAR, |_| "")?,
            indicators: figures(INDICATORS, |_| "")?,
            levels: figures(LEVELS, |_| "")?,
            prior_profile: figures(PROFILE, |_| "prior_")?,
            session_profile: figures(PROFILE, |_| "session_")?,
            rolling_profile: figures(
                PROFILE,
                |level| if level.contains('_') { "" } else { "vp_" },
            )?,
            equal_highs: equal(Side::Buy),
            equal_lows: equal(Side::Sell),
            gaps: (2..recent.len()).filter_map(|third| gap(&recent, third)).collect(),
            regime: self.regime(row),
            reference_stop: value("stopAtrMult * atr(atrStop)")?,
        })
    }
}

fn equal_levels(bars: &Bars, side: Side, width: usize, tolerance: f64) -> Vec<EqualLevel> {
    let (prices, sign) =
        (if side == Side::Buy { &bars.high } else { &bars.low }, side.sign() as f64);
    let found: Vec<_> = pivots(prices, width, side).collect();
    let pair = |&(second, latest): &(usize, f64)| {
        let is_match =
            |&&(row, price): &&(usize, f64)| row < second && (price - latest).abs() <= tolerance;
        let &(first, earlier) = found.iter().rfind(is_match)?;
        let price = if earlier * sign > latest * sign { earlier } else { latest };
        let stands =
            part(prices, &(first..prices.len())).iter().all(|later| later * sign <= price * sign);
        stands.then_some(EqualLevel {
            price,
            times: [*bars.time.get(first)?, *bars.time.get(second)?],
        })
    };
    found.iter().filter_map(pair).collect()
}

fn gap(bars: &Bars, third: usize) -> Option<Gap> {
    let (first_high, first_low) = (at(&bars.high, third - 2), at(&bars.low, third - 2));
    let (since, time) = (Candle::of(bars, third..bars.len()), *bars.time.get(third - 1)?);
    if since.low > first_high {
        return Some(Gap { direction: Bias::Up, low: first_high, high: since.low, time });
    }
    (since.high < first_low).then_some(Gap {
        direction: Bias::Down,
        low: since.high,
        high: first_low,
        time,
    })
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.iter().all(|(_, value)| value.is_none()) {
            return f.write_str("missing");
        }
        let pairs: Vec<_> =
            self.0.iter().map(|(key, value)| format!("{key} {}", figure(*value))).collect();
        joined(&pairs, ", ").fmt(f)
    }
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list =
            |items: Vec<String>| if items.is_empty() { "none".into() } else { items.join(", ") };
        let prices =
            |of: &[EqualLevel]| list(of.iter().map(|one| figure(one.price).to_string()).collect());
        let gap =
            |gap: &Gap| format!("{} {} to {}", gap.direction, figure(gap.low), figure(gap.high));
        writeln!(
            f,
            "Last of {} {} bars, opened {}: {}",
            self.bars, self.timeframe, self.time, self.bar
        )?;
        writeln!(
            f,
            "Regime: {}",
            self.regime.map_or("unknown".into(), |regime| regime.to_string())
        )?;
        writeln!(f, "Indicators: {}\nLevels: {}", self.indicators, self.levels)?;
        writeln!(
            f,
            "Prior profile: {}\nSession profile: {}",
            self.prior_profile, self.session_profile
        )?;
        writeln!(f, "Rolling profile: {}", self.rolling_profile)?;
        writeln!(
            f,
            "Equal highs: {}; equal lows: {}",
            prices(&self.equal_highs),
            prices(&self.equal_lows)
        )?;
        writeln!(f, "Unfilled gaps: {}", list(self.gaps.iter().map(gap).collect()))?;
        write!(f, "Reference stop, in points: {}", figure(self.reference_stop))
    }
}
