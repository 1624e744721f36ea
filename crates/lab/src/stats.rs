//! The statistics that a verdict rests on.

use std::f64::consts::{E, SQRT_2};

const TRADING_DAYS: f64 = 252.0;
const EULER_GAMMA: f64 = 0.577_215_664_901_532_9;
/// The standard normal deviate that leaves 2.5% in each tail.
const Z: f64 = 1.959_963_984_540_054;
const RESAMPLES: usize = 2000;

/// The shape of a series of daily results.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Moments {
    days: f64,
    /// The mean over the standard deviation, for one day.
    pub(crate) sharpe: f64,
    skew: f64,
    kurtosis: f64,
}

impl Moments {
    /// `None` unless the values vary.
    pub(crate) fn of(values: &[f64]) -> Option<Self> {
        let (days, mean) = (values.len() as f64, mean(values)?);
        let moment =
            |power| values.iter().map(|value| (value - mean).powi(power)).sum::<f64>() / days;
        let deviation = moment(2).sqrt();
        (deviation > mean.abs() * 1e-9).then(|| Self {
            days,
            sharpe: mean / deviation * ((days - 1.0) / days).sqrt(),
            skew: moment(3) / deviation.powi(3),
            kurtosis: moment(4) / deviation.powi(4),
        })
    }

    pub(crate) fn yearly_sharpe(&self) -> f64 {
        self.sharpe * TRADING_DAYS.sqrt()
    }

    /// The probability that the true Sharpe ratio is above what the best of `trials` worthless
    /// variants would show: Bailey and López de Prado's deflated Sharpe ratio. `spread` is the
    /// variance of the variants' daily ratios; without one they are taken to be independent.
    pub(crate) fn deflated(&self, trials: usize, spread: Option<f64>) -> f64 {
        let Self { days, sharpe, skew, kurtosis } = *self;
        let luck = spread.unwrap_or(1.0 / (days - 1.0)).sqrt() * expected_best(trials);
        let variance = 1.0 - skew * sharpe + (kurtosis - 1.0) / 4.0 * sharpe * sharpe;
        normal((sharpe - luck) * ((days - 1.0) / variance.max(f64::EPSILON)).sqrt())
    }
}

pub(crate) fn mean(values: &[f64]) -> Option<f64> {
    ratio(values.iter().sum(), values.len() as f64)
}

/// Of a sample.
pub(crate) fn variance(values: &[f64]) -> Option<f64> {
    let mean = mean(values)?;
    ratio(values.iter().map(|value| (value - mean).powi(2)).sum(), values.len() as f64 - 1.0)
}

pub(crate) fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

/// The expected maximum of this many standard normal draws.
fn expected_best(trials: usize) -> f64 {
    if trials < 2 {
        return 0.0;
    }
    let quantile = |odds: f64| normal_quantile(1.0 - 1.0 / odds);
    (1.0 - EULER_GAMMA) * quantile(trials as f64) + EULER_GAMMA * quantile(trials as f64 * E)
}

fn normal(deviate: f64) -> f64 {
    0.5 * libm::erfc(-deviate / SQRT_2)
}

fn normal_quantile(probability: f64) -> f64 {
    let halve = |(low, high): (f64, f64), _| {
        let middle = low.midpoint(high);
        if normal(middle) < probability { (middle, high) } else { (low, middle) }
    };
    (0..60).fold((-10.0, 10.0), halve).0
}

/// A 95% interval for the mean of a trade, from each day's sum and count. Whole days are drawn,
/// because one day's trades win and lose together. `None` with fewer than two days.
pub fn interval_by_day(days: &[(f64, f64)]) -> Option<[f64; 2]> {
    let count = u32::try_from(days.len()).ok().filter(|&count| count > 1)?;
    let mut random = fastrand::Rng::with_seed(1);
    let resample = |_| {
        let drawn = (0..count).filter_map(|_| days.get(random.u32(..count) as usize));
        let (sum, trades) = drawn.fold((0.0, 0.0), |all, day| (all.0 + day.0, all.1 + day.1));
        sum / trades
    };
    let mut means: Vec<_> = (0..RESAMPLES).map(resample).collect();
    means.sort_unstable_by(f64::total_cmp);
    Some([*means.get(RESAMPLES / 40)?, *means.get(RESAMPLES - 1 - RESAMPLES / 40)?])
}

/// Wilson's 95% interval for a `rate` that was seen in this many independent `trials`.
pub(crate) fn rate_interval(rate: f64, trials: f64) -> [f64; 2] {
    let weight = Z * Z / trials;
    let reach = Z * (rate * (1.0 - rate) / trials + weight / (4.0 * trials)).sqrt();
    [-reach, reach].map(|reach| ((rate + weight / 2.0 + reach) / (1.0 + weight)).clamp(0.0, 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deflated_ratio_matches_the_worked_example_of_its_authors() {
        let daily = 250.0_f64;
        let moments =
            Moments { days: 1250.0, sharpe: 2.5 / daily.sqrt(), skew: -3.0, kurtosis: 10.0 };

        assert!((moments.deflated(100, Some(0.5 / daily)) - 0.9004).abs() < 5e-4);
    }

    #[test]
    fn many_trades_on_few_days_give_a_wide_interval() {
        let day = |index: u32, trades: f64| (trades * (f64::from(index % 2) * 2.0 - 0.9), trades);
        let clustered: Vec<_> = (0..10).map(|index| day(index, 100.0)).collect();
        let spread: Vec<_> = (0..1000).map(|index| day(index, 1.0)).collect();

        assert!(interval_by_day(&clustered).unwrap()[0] < -0.3);
        assert!(interval_by_day(&spread).unwrap()[0] > 0.0);
    }

    #[test]
    fn half_of_ten_trials_is_anywhere_from_a_quarter_to_three_quarters() {
        let [low, high] = rate_interval(0.5, 10.0);

        assert!((low - 0.2366).abs() < 1e-4 && (high - 0.7634).abs() < 1e-4);
    }
}
