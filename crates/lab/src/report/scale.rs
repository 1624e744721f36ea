//! The vertical scale of a chart of dollars, for a report's page and for the viewer.

/// About this many steps span the values.
const STEPS: f64 = 4.0;

/// It runs from one multiple of a round step to another.
#[derive(Debug, Clone, Copy)]
pub struct Scale {
    step: f64,
    bottom: i64,
    top: i64,
}

impl Scale {
    pub fn around(values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = values
            .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let low = low.min(high - 1.0);
        let step = round_step((high - low) / STEPS);
        Self { step, bottom: (low / step).floor() as i64, top: (high / step).ceil() as i64 }
    }

    /// The values at which to draw a line, lowest first.
    pub fn ticks(self) -> impl DoubleEndedIterator<Item = f64> {
        (self.bottom..=self.top).map(move |tick| tick as f64 * self.step)
    }

    /// How far down `value` lies: 0 at the highest tick, and 1 at the lowest.
    pub fn depth(self, value: f64) -> f64 {
        (self.top as f64 - value / self.step) / (self.top - self.bottom) as f64
    }
}

/// The least of 1, 2 and 5 times a power of ten that is at least `rough`.
fn round_step(rough: f64) -> f64 {
    let power = 10_f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0]
        .map(|digit| digit * power)
        .into_iter()
        .find(|&step| step >= rough)
        .unwrap_or(10.0 * power)
}
