//! One instrument's price over time, from which a fake makes its quotes and bars.

use std::ops::Range;

use checkrein_market::{Bar, Calendar, Duration, Price, Time, Timeframe};

/// It trades without pause at its latest price, and always has.
#[derive(Debug, Clone)]
pub struct Prices {
    steps: Vec<(Time, Price)>,
    frozen_at: Option<Time>,
}

impl Prices {
    pub fn new(price: Price) -> Self {
        Self { steps: vec![(Time::MIN, price)], frozen_at: None }
    }

    /// It also ends a freeze.
    pub fn set(&mut self, price: Price, now: Time) {
        self.steps.push((now, price));
        self.frozen_at = None;
    }

    /// Nothing trades from now on.
    pub fn freeze(&mut self, now: Time) {
        self.frozen_at = Some(now);
    }

    /// The last trade.
    pub fn last(&self, now: Time) -> (Time, Price) {
        (self.frozen_at.unwrap_or(now), self.steps.last().unwrap().1)
    }

    /// The bars that open within `span`, oldest first, with the one that is still forming.
    pub fn bars(
        &self,
        calendar: Calendar,
        timeframe: Timeframe,
        span: Range<Time>,
        now: Time,
    ) -> Vec<Bar> {
        let (until, step) = (self.last(now).0, timeframe.duration().millis());
        let first = span.start.millis().div_euclid(step);
        let last = (span.end.min(until)
            + Duration::hours(if timeframe.is_intraday() { 0 } else { 24 }))
        .millis();
        let stamps = (first..=last.div_euclid(step)).map(|index| Time::from_millis(index * step));
        let bar = |time: Time| {
            let (opens, closes) = calendar.bar_span(time, timeframe);
            let trades = match timeframe.is_intraday() {
                true => calendar.trades_during((opens, closes)),
                false => calendar.session(time.utc_date()).is_some(),
            };
            (span.contains(&opens) && opens <= until && trades)
                .then(|| self.bar(time, opens..closes))
        };
        stamps.filter_map(bar).collect()
    }

    fn bar(&self, time: Time, span: Range<Time>) -> Bar {
        let from = self.steps.partition_point(|&(at, _)| at <= span.start) - 1;
        let steps = self.steps[from..].iter().take_while(|&&(at, _)| at < span.end);
        let prices: Vec<_> = steps.map(|(_, price)| price.to_f64()).collect();
        let extreme = |pick: fn(f64, f64) -> f64| prices.iter().copied().reduce(pick).unwrap();
        let (open, close) = (prices[0], prices[prices.len() - 1]);
        Bar { time, open, high: extreme(f64::max), low: extreme(f64::min), close, volume: 100.0 }
    }
}
