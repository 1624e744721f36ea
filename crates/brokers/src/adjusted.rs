//! What a stock's prices tell of a split when the feed will not name one.
//!
//! A feed adjusts its past bars for splits, and the price of a fill stays as it was. So the bars
//! of a fill's time hold its price only if the stock has not split since.

use std::ops::RangeInclusive;

use checkrein_kernel::Quote;
use checkrein_market::{Bars, Instrument, Price, Time, Timeframe};

use crate::Feed;

/// Short enough to have a narrow range, and long enough that months of them come in a few calls.
const BAR_MINUTES: u32 = 30;
/// How far outside its bar a fill may lie, since it slips and a bar may be one exchange's.
const SLACK: f64 = 1.01;
/// A move of this factor could be a split.
const JUMP: f64 = 1.1;

/// A stock's bars in today's shares, from a span of time in which it was traded.
#[derive(Debug)]
pub struct Adjusted {
    /// The lowest and highest price within the span.
    low: f64,
    high: f64,
    /// From the start of the span to the present.
    bars: Bars,
}

impl Adjusted {
    /// `None` unless the feed has a bar of `span`.
    pub fn read(
        feed: &dyn Feed,
        instrument: &Instrument,
        span: RangeInclusive<Time>,
        now: Time,
    ) -> Option<Self> {
        let bars =
            feed.bars(instrument, Timeframe::minutes(BAR_MINUTES), *span.start(), now).ok()?;
        let within = || bars.iter().take_while(|bar| bar.time <= *span.end());
        let low = within().map(|bar| bar.low).reduce(f64::min)?;
        let high = within().map(|bar| bar.high).reduce(f64::max)?;
        Some(Self { low, high, bars })
    }

    /// Whether what was `paid` in the span fits a split of `new` for `old`, and fits neither the
    /// lack of one nor a ratio that is one share off.
    pub fn shows_split(&self, paid: Price, new: u32, old: u32) -> bool {
        let fits = |(new, old): (f64, f64)| self.holds(paid.to_f64() * old / new);
        let (new, old) = (f64::from(new), f64::from(old));
        let rivals =
            [(1.0, 1.0), (new - 1.0, old), (new + 1.0, old), (new, old - 1.0), (new, old + 1.0)];
        fits((new, old)) && !rivals.into_iter().any(fits)
    }

    /// Whether what was `paid` in the span is still in today's shares. A feed may adjust late, so
    /// no gap between then and the `latest` quote may look like a split either.
    pub(crate) fn shows_no_split(&self, paid: Price, latest: Quote) -> bool {
        let is_near = |(one, other): (f64, f64)| one.max(other) < one.min(other) * JUMP;
        let opens = self.bars.iter().skip(1).map(|bar| bar.open);
        let mut gaps =
            self.bars.iter().map(|bar| bar.close).zip(opens.chain([latest.mid().to_f64()]));
        self.holds(paid.to_f64()) && is_near((self.low, self.high)) && gaps.all(is_near)
    }

    fn holds(&self, price: f64) -> bool {
        (self.low / SLACK..=self.high * SLACK).contains(&price)
    }
}
