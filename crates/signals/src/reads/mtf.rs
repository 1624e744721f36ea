//! How the higher timeframes line up for a long and for a short.

use std::fmt;

use checkrein_market::{BarsError, Side, Time, Timeframe};
use serde::Serialize;

use super::ReadError;
use crate::{
    Bias, Evaluator, FrameBias, FrameRead, Trend,
    series::Candle,
    text::{figure, words},
};

words! {
    Alignment {
        /// The highest timeframe is opposed.
        Counter = "counter",
        /// Only the lowest is opposed, and all the others are with.
        Pullback = "pullback",
        /// None is opposed, and at least half are with.
        Aligned = "aligned",
        Mixed = "mixed",
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SideAlignment {
    pub alignment: Alignment,
    /// Timeframes with the side less those against, weighted N for the highest down to 1.
    pub score: i32,
    pub max_score: i32,
    /// Whether the trend rule lets a trend strategy take this side.
    pub trend_allows: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MtfRead {
    /// The last bar's stamp.
    pub time: Time,
    /// Highest first.
    pub frames: Vec<FrameRead>,
    /// Context only.
    pub daily: Option<FrameRead>,
    pub long: SideAlignment,
    pub short: SideAlignment,
    /// On the trend rule's own timeframes, whichever were asked for.
    pub trend: Trend,
}

impl MtfRead {
    pub const MAX_FRAMES: usize = 6;
}

impl Evaluator<'_> {
    /// Reads timeframes given in `minutes`, or those of the trend rule if there are none.
    pub fn mtf_read(&self, minutes: &[u32]) -> Result<MtfRead, ReadError> {
        let row = self.last_row().ok_or(ReadError::NoBars)?;
        if minutes.len() > MtfRead::MAX_FRAMES {
            return Err(ReadError::TooManyFrames);
        }
        let from = self.bars.timeframe();
        let frame =
            |&minutes: &u32| match Timeframe::minutes(minutes).filter(|_| 1440 % minutes == 0) {
                Some(to) if from.divides(to) => Ok(to),
                Some(to) => Err(BarsError::Indivisible { from, to }.into()),
                None => Err(ReadError::UnevenFrame(minutes)),
            };
        let mut frames = minutes.iter().map(frame).collect::<Result<Vec<_>, _>>()?;
        frames.extend(self.trend_frames().filter(|_| minutes.is_empty()));
        frames.sort_by(|a, b| b.cmp(a));
        frames.dedup();
        let frames: Vec<_> =
            frames.into_iter().map(|frame| self.candles(frame).read(row)).collect();
        let now = self.days().close(self.bars, row).ok_or(ReadError::NoBars)?;
        let daily = self.daily.map(|daily| {
            let closed = daily.closed_by(now, self.calendar());
            FrameRead::new(daily.timeframe(), closed, |row| Some(Candle::at(daily, row)))
        });
        let trend = self.trend(row);
        let [long, short] =
            [Side::Buy, Side::Sell].map(|side| align(&frames, side, trend.allows(side)));
        let time = self.bars.last().ok_or(ReadError::NoBars)?.time;
        Ok(MtfRead { time, frames, daily, long, short, trend })
    }
}

fn align(frames: &[FrameRead], side: Side, trend_allows: bool) -> SideAlignment {
    let vote = |frame: &FrameRead| i32::from(frame.bias.map_or(0, Bias::sign)) * side.sign() as i32;
    let votes: Vec<i32> = frames.iter().map(vote).collect();
    let with = votes.iter().filter(|&&vote| vote > 0).count();
    let alignment = match votes.as_slice() {
        [-1, ..] => Alignment::Counter,
        [higher @ .., -1] if with == higher.len() => Alignment::Pullback,
        all if !all.contains(&-1) && 2 * with >= all.len() => Alignment::Aligned,
        _ => Alignment::Mixed,
    };
    let weighted = (1..).zip(votes.iter().rev());
    let score = weighted.clone().map(|(weight, vote)| weight * vote).sum();
    SideAlignment {
        alignment,
        score,
        max_score: weighted.map(|(weight, _)| weight).sum(),
        trend_allows,
    }
}

impl fmt::Display for FrameRead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let frame = FrameBias { timeframe: self.timeframe, bias: self.bias };
        let (close, ema20, ema50) = (figure(self.close), figure(self.ema20), figure(self.ema50));
        write!(f, "{frame}: close {close} vs EMA20 {ema20} {}, ", self.price_vote)?;
        write!(f, "EMA20 vs EMA50 {ema50} {}, ", self.average_vote)?;
        write!(f, "pivots {} ({} candles)", self.structure_vote, self.candles)
    }
}

impl fmt::Display for MtfRead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Higher timeframes at the bar opened {}", self.time)?;
        self.daily.iter().try_for_each(|daily| writeln!(f, "  {daily}, context only"))?;
        self.frames.iter().try_for_each(|frame| writeln!(f, "  {frame}"))?;
        for (name, side) in [("Long", self.long), ("Short", self.short)] {
            let may = if side.trend_allows { "may" } else { "may not" };
            write!(f, "{name}: {}, score {} of {}; ", side.alignment, side.score, side.max_score)?;
            writeln!(f, "trend strategies {may} enter")?;
        }
        write!(f, "Trend rule: {}", self.trend)
    }
}
