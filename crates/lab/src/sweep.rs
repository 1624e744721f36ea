//! Runs every variant of a strategy, on all cores or in shards on many machines.

use std::{collections::BTreeMap, fmt, mem, ops::Range, str::FromStr, time::Instant};

use checkrein_market::Ratio;
use checkrein_signals::Strategy;
use checkrein_store::Digest;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    Backtest, Error,
    engine::{Charts, Course, Pool},
    error::refuse,
    pnl::Daily,
    stats::Moments,
};

const FORMAT: u32 = 2;
/// Variants times days, each of which is kept in memory.
const MOST_RESULTS: usize = 100_000_000;
/// The values in the series of all the variants that are under way at once, if they share none.
const VALUES_UNDER_WAY: usize = 64 << 20;
/// More than this gain nothing from running together.
const LARGEST_BATCH: usize = 50;

/// A parameter and its values: `fast=5,9,12`, or `slow=15..110:5` for 15 to 110 in steps of 5.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Axis {
    name: String,
    values: Vec<Ratio>,
}

impl FromStr for Axis {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let Some((name, list)) = text.split_once('=') else {
            refuse!("give a parameter and its values, such as fast=5,9,12 or slow=15..110:5");
        };
        let number = |text: &str| text.parse::<Ratio>().map_err(|error| Error(error.to_string()));
        let mut values = Vec::new();
        for item in list.split(',') {
            let (span, step) = item.split_once(':').unwrap_or((item, "1"));
            let (first, last) = span.split_once("..").unwrap_or((item, item));
            let (first, last, step) = (number(first)?, number(last)?, number(step)?);
            if step <= Ratio::ZERO || last < first {
                refuse!("{item:?} must rise, as 15..110:5 does");
            }
            let steps = (last - first).count(step);
            if steps >= Grid::MOST_VARIANTS.saturating_sub(values.len()) as i64 {
                refuse!("a grid has at most {} variants", Grid::MOST_VARIANTS);
            }
            values.extend((0..=steps).map(|steps| first + step * steps));
        }
        values.sort_unstable();
        values.dedup();
        Ok(Self { name: name.trim().to_owned(), values })
    }
}

/// Every combination of some parameters' values. The last parameter changes fastest.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Grid(Vec<Axis>);

impl Grid {
    pub const MOST_VARIANTS: usize = 100_000;

    pub fn new(axes: Vec<Axis>) -> Result<Self, Error> {
        for (index, Axis { name, .. }) in axes.iter().enumerate() {
            if axes.iter().take(index).any(|earlier| earlier.name == *name) {
                refuse!("{name:?} is in the grid twice; list all its values once");
            }
        }
        let grid = Self(axes);
        if grid.variants() > Self::MOST_VARIANTS {
            refuse!("a grid has at most {} variants; give fewer values", Self::MOST_VARIANTS);
        }
        Ok(grid)
    }

    pub fn variants(&self) -> usize {
        self.0.iter().fold(1, |count, axis| count.saturating_mul(axis.values.len()))
    }

    /// The places of the variants that `shard` runs.
    pub fn share(&self, shard: Shard) -> impl ExactSizeIterator<Item = usize> + use<> {
        (shard.index - 1..self.variants()).step_by(shard.count)
    }

    /// Each parameter, with how many places apart two variants are that differ by one step of it.
    fn strides(&self) -> impl Iterator<Item = (&Axis, usize)> {
        self.0
            .iter()
            .rev()
            .scan(1, |stride, axis| Some((axis, mem::replace(stride, *stride * axis.values.len()))))
    }

    pub(crate) fn values(&self, mut variant: usize) -> BTreeMap<String, Ratio> {
        let value = |axis: &Axis| {
            let place = variant.checked_rem(axis.values.len())?;
            variant /= axis.values.len();
            Some((axis.name.clone(), *axis.values.get(place)?))
        };
        self.0.iter().rev().filter_map(value).collect()
    }
}

/// One of several equal parts of a sweep: `2/8`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 1, count: 1 };
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.split_once('/').map(|(index, count)| (index.parse(), count.parse())) {
            Some((Ok(index), Ok(count))) if (1..=count).contains(&index) => {
                Ok(Self { index, count })
            }
            _ => refuse!("give a part and the number of parts, from 1/8 to 8/8"),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// What some or all of a grid's variants gained each day. Its JSON is a shard's file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sweep {
    format: u32,
    /// Of the bars, the strategies, the harness, the period and the grid.
    inputs: Digest,
    pub(crate) grid: Grid,
    pub(crate) seconds: f64,
    pub(crate) variants: BTreeMap<usize, Daily>,
}

impl Sweep {
    /// The variant with the best Sharpe ratio over `days`, or the first if none has one.
    pub(crate) fn best(&self, days: &Range<usize>) -> (usize, Option<Moments>) {
        let sharpe = |moments: &Option<Moments>| moments.map_or(f64::MIN, |one| one.sharpe);
        let scored = self.variants.iter().rev();
        let scored =
            scored.map(|(&index, daily)| (index, Moments::of(&daily.dollars(days.clone()))));
        scored.max_by(|a, b| sharpe(&a.1).total_cmp(&sharpe(&b.1))).unwrap_or_default()
    }

    /// The parameters whose values all gave the same results, whatever the others were.
    pub(crate) fn idle(&self) -> impl Iterator<Item = &str> {
        let is_idle = |&(axis, stride): &(&Axis, usize)| {
            let first = |index: usize| index - index / stride % axis.values.len() * stride;
            let repeats = |(&index, daily)| self.variants.get(&first(index)) == Some(daily);
            axis.values.len() > 1 && self.variants.iter().all(repeats)
        };
        self.grid.strides().filter(is_idle).map(|(axis, _)| axis.name.as_str())
    }
}

impl Backtest<'_> {
    /// Runs `shard` of `grid`, calling `tick` once for each variant's worth of work.
    pub fn sweep(&self, grid: &Grid, shard: Shard, tick: impl Fn() + Sync) -> Result<Sweep, Error> {
        let (most, days) = (MOST_RESULTS / self.days.len(), self.days.len());
        if grid.variants() > most {
            refuse!("over {days} days a grid has at most {most} variants; give fewer values");
        }
        // A value that the strategy cannot take is better found before the work than during it.
        for (axis, stride) in grid.strides() {
            let mut ends = [0, axis.values.len().saturating_sub(1)].into_iter();
            ends.try_for_each(|place| self.variant(grid, place * stride).map(drop))?;
        }
        let (began, shared, pool) = (Instant::now(), Charts::new(self), Pool::new(self));
        let run = |batch: Vec<usize>| {
            let strategies = batch.iter().map(|&index| self.variant(grid, index));
            let (strategies, charts) = (strategies.collect::<Result<Vec<_>, _>>()?, pool.charts());
            let tenures: Vec<_> = strategies.iter().map(|one| self.tenure(one)).collect();
            let course = |tenure| Course { shared: &shared, ..Course::new(tenure, &charts) };
            let results = self.run_together(tenures.chunks(1).map(course).collect(), &tick);
            Ok(batch.into_iter().zip(results).collect())
        };
        let each = pool.charts().values_needed(&self.variant(grid, 0)?);
        let share: Vec<_> = grid.share(shard).collect();
        let results: Vec<Vec<_>> =
            batches(&share, each).par_bridge().map(run).collect::<Result<_, Error>>()?;
        let variants = results.into_iter().flatten().collect();
        let (seconds, inputs) = (began.elapsed().as_secs_f64(), self.inputs_hash(grid));
        Ok(Sweep { format: FORMAT, inputs, grid: grid.clone(), seconds, variants })
    }

    /// Joins shards' files, each given with its name. They must all be of this backtest and `grid`,
    /// and cover it.
    pub fn merge(
        &self,
        grid: &Grid,
        files: impl IntoIterator<Item = (String, Vec<u8>)>,
    ) -> Result<Sweep, Error> {
        let (inputs, variants) = (self.inputs_hash(grid), BTreeMap::new());
        let mut whole =
            Sweep { format: FORMAT, inputs, grid: grid.clone(), seconds: 0.0, variants };
        for (name, bytes) in files {
            let fits = |(&index, daily): (&usize, &Daily)| {
                index < grid.variants()
                    && [daily.pnl.len(), daily.trades.len()] == [self.days.len(); 2]
            };
            let part = match serde_json::from_slice::<Sweep>(&bytes) {
                Ok(part) if part.format != FORMAT => refuse!("{name} is from another version"),
                Ok(part) if part.inputs != inputs => refuse!(
                    "{name} was run on other bars, or with another strategy, mandate, period, grid \
                     or version; give every shard and the merge the same options"
                ),
                Ok(part) if part.variants.iter().all(fits) => part,
                _ => refuse!("{name} is not a whole shard; run that shard again"),
            };
            whole.seconds += part.seconds;
            whole.variants.extend(part.variants);
        }
        Ok(whole)
    }

    pub(crate) fn check_whole(&self, sweep: &Sweep) -> Result<(), Error> {
        let (have, all) = (sweep.variants.len(), sweep.grid.variants());
        if have < all {
            refuse!("these shards have {have} of the {all} variants; give all of them");
        }
        Ok(())
    }

    pub(crate) fn best(&self, sweep: &Sweep) -> Result<Strategy, Error> {
        self.check_whole(sweep)?;
        self.variant(&sweep.grid, sweep.best(&(0..self.days.len())).0)
    }

    pub(crate) fn variant(&self, grid: &Grid, index: usize) -> Result<Strategy, Error> {
        let [(strategy, _)] = self.spec.strategies.as_slice() else {
            refuse!("a grid varies one strategy; name only that");
        };
        let values = grid.values(index);
        let values: Vec<_> = values.iter().map(|(name, at)| (name.as_str(), at.to_f64())).collect();
        // The file itself is valid, so a line of it would point away from the mistake.
        strategy.with_params(&values).map_err(|invalid| {
            let why = invalid.errors.first().map_or("", |error| &error.message);
            let values: Vec<_> = values.iter().map(|(name, at)| format!("{name}={at}")).collect();
            Error(format!("{} cannot take {}: {why}", strategy.name, values.join(", ")))
        })
    }

    fn inputs_hash(&self, grid: &Grid) -> Digest {
        let tapes: Vec<_> = self
            .tapes
            .iter()
            .map(|tape| (tape.instrument.symbol, tape.traded, tape.hash(), &tape.breaks))
            .collect();
        let texts: Vec<_> = self.voters().map(Strategy::text).collect();
        let hashes: Vec<_> = self.spec.strategies.iter().map(|&(_, hash)| hash).collect();
        let harness = (env!("CARGO_PKG_VERSION"), self.spec.identity);
        Digest::of_json(&(tapes, texts, hashes, harness, &self.period, grid))
    }
}

/// Splits `variants`, whose series have `each` values. The batches get smaller toward the end, so
/// that no core is left waiting for long.
fn batches(mut variants: &[usize], each: usize) -> impl Iterator<Item = Vec<usize>> {
    let cores = rayon::current_num_threads();
    let largest = (VALUES_UNDER_WAY / (cores * each)).clamp(1, LARGEST_BATCH);
    (0..).map_while(move |index: usize| {
        let size = variants.len().div_ceil(2 * cores).min(largest);
        let mut batch = variants.split_off(..size)?.to_vec();
        // Two that went the same way would wait for each other's series.
        if index % 2 == 1 {
            batch.reverse();
        }
        (size > 0).then_some(batch)
    })
}
