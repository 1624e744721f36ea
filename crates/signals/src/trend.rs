//! The trend on higher timeframes, and the rule that a trend strategy does not oppose it.

use std::fmt;

use checkrein_market::{Duration, Side, Timeframe};
use serde::Serialize;
use ta_lib::Core;

use crate::{
    Evaluator,
    series::{Candle, part, pivots},
    text::{joined, words},
};

const MIN_CANDLES: usize = 3;
const MAX_CANDLES: usize = 300;
/// Of trading, so that a read does not depend on how much history was loaded.
const WINDOW: Duration = Duration::hours(240);

words! {
    Bias { Up = "up", Down = "down", Neutral = "neutral" }
}

impl Bias {
    pub fn sign(self) -> i8 {
        match self {
            Self::Up => 1,
            Self::Down => -1,
            Self::Neutral => 0,
        }
    }

    pub fn favours(self, side: Side) -> bool {
        i64::from(self.sign()) == side.sign()
    }

    /// Neutral if they are equal or either is missing.
    fn comparing(value: Option<f64>, other: Option<f64>) -> Self {
        match value.zip(other) {
            Some((value, other)) if value > other => Self::Up,
            Some((value, other)) if value < other => Self::Down,
            _ => Self::Neutral,
        }
    }
}

/// One timeframe's three votes, on its completed candles.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FrameRead {
    pub timeframe: Timeframe,
    pub candles: usize,
    /// Two votes agreeing and none opposed. `None` with fewer than three candles.
    pub bias: Option<Bias>,
    pub close: Option<f64>,
    pub ema20: Option<f64>,
    pub ema50: Option<f64>,
    /// The close against EMA(20).
    pub price_vote: Bias,
    /// EMA(20) against EMA(50).
    pub average_vote: Bias,
    /// The last two pivot highs and the last two pivot lows.
    pub structure_vote: Bias,
}

impl FrameRead {
    /// Reads the latest of `count` completed candles.
    pub(crate) fn new(
        timeframe: Timeframe,
        count: usize,
        candle: impl Fn(usize) -> Option<Candle>,
    ) -> Self {
        let in_window = (WINDOW.millis() / timeframe.duration().millis()) as usize;
        let limit = if timeframe.is_intraday() { in_window.min(MAX_CANDLES) } else { MAX_CANDLES };
        let candles = count.min(limit);
        let mut columns = [[f64::NAN; MAX_CANDLES]; 3];
        let [closes, highs, lows] = &mut columns;
        let slots = closes.iter_mut().zip(highs.iter_mut().zip(lows));
        for ((close, (high, low)), candle) in slots.zip((count - candles..count).map_while(candle))
        {
            (*close, *high, *low) = (candle.close, candle.high, candle.low);
        }
        let [closes, highs, lows] = columns.each_ref().map(|column| part(column, &(0..candles)));
        let (close, ema20, ema50) =
            (closes.last().copied(), last_ema(closes, 20), last_ema(closes, 50));
        let slope = |prices: &[f64], side| {
            let mut latest = pivots(prices, 2, side).rev().map(|(_, price)| price);
            Bias::comparing(latest.next(), latest.next())
        };
        let (highs, lows) = (slope(highs, Side::Buy), slope(lows, Side::Sell));
        let structure_vote = if highs == lows { highs } else { Bias::Neutral };
        let (price_vote, average_vote) =
            (Bias::comparing(close, ema20), Bias::comparing(ema20, ema50));
        let bias = (candles >= MIN_CANDLES).then(|| {
            match price_vote.sign() + average_vote.sign() + structure_vote.sign() {
                2.. => Bias::Up,
                ..=-2 => Bias::Down,
                _ => Bias::Neutral,
            }
        });
        Self {
            timeframe,
            candles,
            bias,
            close,
            ema20,
            ema50,
            price_vote,
            average_vote,
            structure_vote,
        }
    }
}

fn last_ema(closes: &[f64], length: i32) -> Option<f64> {
    let mut values = [0.0; MAX_CANDLES];
    let range =
        Core::new().ema(0, closes.len().checked_sub(1)?, closes, length, &mut values).ok()?;
    values.get(range.count.checked_sub(1)?).copied()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct FrameBias {
    pub timeframe: Timeframe,
    /// `None` until the timeframe has three complete candles.
    pub bias: Option<Bias>,
}

impl fmt::Display for FrameBias {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.bias {
            Some(bias) => write!(f, "{} {bias}", self.timeframe),
            None => write!(f, "{} unread", self.timeframe),
        }
    }
}

/// The timeframes of the trend rule at one bar.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Trend {
    /// Highest first.
    pub frames: Vec<FrameBias>,
    /// The first that is not neutral. Its bias is `None` if the highest has no read.
    pub prevailing: Option<FrameBias>,
}

impl Trend {
    /// Whether a trend strategy may enter on `side`.
    pub fn allows(&self, side: Side) -> bool {
        allows(self.prevailing, side)
    }
}

impl fmt::Display for Trend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        joined(&self.frames, ", ").fmt(f)?;
        match self.prevailing {
            Some(frame) if frame.bias.is_some() => write!(f, ", prevailing {frame}"),
            Some(_) => f.write_str(", too few bars for the trend rule"),
            None => f.write_str(", none prevailing"),
        }
    }
}

fn prevailing(mut frames: impl Iterator<Item = FrameBias>) -> Option<FrameBias> {
    frames.find(|frame| frame.bias != Some(Bias::Neutral))
}

fn allows(prevailing: Option<FrameBias>, side: Side) -> bool {
    prevailing.is_none_or(|frame| frame.bias.is_some_and(|bias| bias.favours(side)))
}

impl Evaluator<'_> {
    pub fn trend(&self, row: usize) -> Trend {
        let frames: Vec<_> = self.biases(row).collect();
        Trend { prevailing: prevailing(frames.iter().copied()), frames }
    }

    /// As [`Trend::allows`], but reads a lower timeframe only if those above it are neutral.
    pub(crate) fn trend_allows(&self, row: usize, side: Side) -> bool {
        allows(prevailing(self.biases(row)), side)
    }

    fn biases(&self, row: usize) -> impl Iterator<Item = FrameBias> {
        let read =
            move |timeframe| FrameBias { timeframe, bias: self.candles(timeframe).bias(row) };
        self.trend_frames().map(read)
    }

    /// Of 4h, 1h and 15m, those that the bars add up to. Bars that make no 4h candle use the day,
    /// and daily bars the week and the day.
    pub(crate) fn trend_frames(&self) -> impl Iterator<Item = Timeframe> + use<> {
        let own = self.bars.timeframe();
        let minutes: &[u32] = match own {
            _ if Timeframe::minutes(240).is_some_and(|frame| own.divides(frame)) => &[240, 60, 15],
            Timeframe::Intraday(_) => &[1440],
            Timeframe::Day | Timeframe::Week => &[7 * 1440, 1440],
        };
        minutes
            .iter()
            .copied()
            .filter_map(Timeframe::minutes)
            .filter(move |&frame| own.divides(frame))
    }
}
