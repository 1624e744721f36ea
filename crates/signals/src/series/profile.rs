//! Volume profiles. Each is built when a row first needs it, since most rows never do.

use std::{ops::Range, sync::OnceLock};

use checkrein_market::Bars;

use super::{Candle, at, part};
use crate::{
    Evaluator,
    evaluator::Rows,
    limits,
    rule::{ProfileLevel, ProfileSpec, Scope},
};

#[derive(Debug)]
pub(crate) struct Profiles {
    spec: ProfileSpec,
    /// For [`Scope::Prior`], the row from which each day's regular hours apply, and their rows.
    finished: Vec<(usize, Option<Range<usize>>)>,
    /// One for each finished day, or else for each bar.
    built: Vec<OnceLock<Option<Box<Profile>>>>,
}

impl Profiles {
    pub(crate) fn new(on: &Evaluator, spec: ProfileSpec) -> Self {
        let mut finished = Vec::new();
        let mut count = on.bars.len();
        if spec.scope == Scope::Prior {
            let days = on.days().list.iter();
            finished.extend(days.filter_map(|day| Some((day.finished_at()?, day.regular()))));
            count = finished.len();
        }
        Self { spec, finished, built: std::iter::repeat_with(OnceLock::new).take(count).collect() }
    }

    /// `level` on each of `rows`, as it was `lag` bars earlier.
    pub(crate) fn read(
        &self,
        on: &Evaluator,
        level: ProfileLevel,
        rows: &Rows,
        lag: usize,
    ) -> Vec<f64> {
        let (mut profile, mut until) = (None, 0);
        rows.read(lag, |row| {
            if row >= until {
                (profile, until) = (self.at(on, row), self.next_change(row));
            }
            profile
                .and_then(|profile| profile.level(level, at(&on.bars.close, row)))
                .unwrap_or(f64::NAN)
        })
    }

    /// How many days' regular hours have finished before `row`.
    fn days_before(&self, row: usize) -> usize {
        self.finished.partition_point(|(from, _)| *from <= row)
    }

    fn next_change(&self, row: usize) -> usize {
        self.finished.get(self.days_before(row)).map_or(row + 1, |(from, _)| *from)
    }

    fn at(&self, on: &Evaluator, row: usize) -> Option<&Profile> {
        let (slot, rows) = match self.spec.scope {
            Scope::Prior => {
                let day = self.days_before(row).checked_sub(1)?;
                (day, self.finished.get(day)?.1.clone()?)
            }
            Scope::Session => (row, on.days().of(row)?.whole()?.start..row + 1),
            Scope::Last(bars) => (row, (row + 1).checked_sub(bars)?..row + 1),
        };
        let build = || Profile::new(on.bars, rows, &self.spec).map(Box::new);
        self.built.get(slot)?.get_or_init(build).as_deref()
    }
}

#[derive(Debug)]
struct Profile {
    poc: f64,
    vah: f64,
    val: f64,
    /// Rising, as are `troughs`.
    peaks: Vec<f64>,
    troughs: Vec<f64>,
}

/// Volumes that differ only by rounding are a tie.
fn exceeds(volume: f64, other: f64) -> bool {
    volume > other * (1.0 + 1e-9)
}

impl Profile {
    fn level(&self, level: ProfileLevel, close: f64) -> Option<f64> {
        let above = |nodes: &[f64]| nodes.iter().copied().find(|&node| node > close);
        let below = |nodes: &[f64]| nodes.iter().copied().rfind(|&node| node < close);
        match level {
            ProfileLevel::Poc => Some(self.poc),
            ProfileLevel::Vah => Some(self.vah),
            ProfileLevel::Val => Some(self.val),
            ProfileLevel::HvnAbove => above(&self.peaks),
            ProfileLevel::HvnBelow => below(&self.peaks),
            ProfileLevel::LvnAbove => above(&self.troughs),
            ProfileLevel::LvnBelow => below(&self.troughs),
        }
    }

    /// `None` if any volume is unknown, there is none, or the rows would be too many.
    fn new(bars: &Bars, rows: Range<usize>, spec: &ProfileSpec) -> Option<Self> {
        let Candle { high, low, .. } = Candle::of(bars, rows.clone());
        let total: f64 = part(&bars.volume, &rows).iter().sum();
        let (count, step) = match spec.row_size.0 {
            _ if high <= low => (1, 0.0),
            0.0 => (spec.rows, (high - low) / spec.rows as f64),
            size => ((((high - low) / size - 1e-9).ceil() as usize).max(1), size),
        };
        if total.is_nan() || total <= 0.0 || count > limits::PROFILE_ROWS {
            return None;
        }
        let volumes = share(bars, rows, low, step, count);
        let heavier =
            |best, row| if exceeds(at(&volumes, row), at(&volumes, best)) { row } else { best };
        let poc = (0..count).fold(0, heavier);
        let area = value_area(&volumes, poc, total * spec.value_percent.0 / 100.0);
        let floor = at(&volumes, poc) * spec.threshold_percent.0 / 100.0;
        let middle = |row: usize| low + (row as f64 + 0.5) * step;
        let nodes = |percent: f64, stands_out: fn(f64, f64) -> bool| {
            let reach = (count as f64 * percent / 100.0) as usize;
            let node = |(start, window): (usize, &[f64])| {
                let volume = at(window, reach);
                let mut others = window.iter().enumerate().filter(|&(index, _)| index != reach);
                let is_node = reach > 0 && others.all(|(_, &other)| stands_out(volume, other));
                (is_node && volume > floor).then(|| middle(start + reach))
            };
            volumes.windows(2 * reach + 1).enumerate().filter_map(node).collect()
        };
        Some(Self {
            poc: middle(poc),
            vah: low + area.end as f64 * step,
            val: low + area.start as f64 * step,
            peaks: nodes(spec.node_percent.0, exceeds),
            troughs: nodes(spec.trough_percent.0, |volume, other| exceeds(other, volume)),
        })
    }
}

/// Spreads each bar's volume over the profile's rows by how much of the bar lies in each.
fn share(bars: &Bars, rows: Range<usize>, bottom: f64, step: f64, count: usize) -> Vec<f64> {
    let mut volumes = vec![0.0; count];
    let index = |height: f64| ((height + 1e-9) as usize).min(count - 1);
    for row in rows {
        let [low, high] = [&bars.low, &bars.high].map(|prices| (at(prices, row) - bottom) / step);
        let (first, volume) = (index(low), at(&bars.volume, row));
        let reached = volumes.iter_mut().enumerate().take(index(high).max(first) + 1).skip(first);
        if high > low {
            let density = volume / (high - low);
            for (index, slot) in reached {
                *slot += density * (high.min(index as f64 + 1.0) - low.max(index as f64)).max(0.0);
            }
        } else {
            reached.for_each(|(_, slot)| *slot += volume);
        }
    }
    volumes
}

/// Grows from the heaviest row toward the heavier neighbour, and upward on a tie.
fn value_area(volumes: &[f64], poc: usize, wanted: f64) -> Range<usize> {
    let (mut area, mut held) = (poc..poc + 1, at(volumes, poc));
    while exceeds(wanted, held) {
        let below = area.start.checked_sub(1).map(|row| at(volumes, row));
        match (below, volumes.get(area.end)) {
            (Some(below), above) if above.is_none_or(|&above| exceeds(below, above)) => {
                (area.start, held) = (area.start - 1, held + below);
            }
            (_, Some(above)) => (area.end, held) = (area.end + 1, held + above),
            (_, None) => break,
        }
    }
    area
}
