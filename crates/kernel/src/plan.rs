//! Turns a signal's floats into an order's ticks. Plans, paper trading and backtests round here.

use checkrein_market::{Contract, Instrument, Money, Price, Ratio, Side, StrategyName};
use serde::Serialize;

use crate::{Bracket, Level, OrderKind, Proposal};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Target {
    /// A multiple of the stop, after the stop has been rounded.
    Multiple(f64),
    /// Points from the entry.
    Distance(f64),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Plan {
    pub side: Side,
    /// The price that the order is expected to fill at, on a tick.
    pub entry: Price,
    pub stop_ticks: u32,
    pub target_ticks: Option<u32>,
    #[serde(skip)]
    tick: Price,
    #[serde(skip)]
    tick_value: Money,
}

impl Plan {
    /// The stop is rounded out and the target in, so that neither flatters the trade.
    ///
    /// `None` unless the entry is a number and the stop distance a positive one.
    #[inline]
    pub fn new(
        instrument: &Instrument,
        side: Side,
        entry: f64,
        stop_distance: f64,
        target: Option<Target>,
    ) -> Option<Self> {
        let tick = instrument.tick;
        let distance = Price::from_f64(stop_distance).filter(|_| stop_distance > 0.0)?;
        let stop_ticks = (-(-distance).count(tick)).max(1);
        let target_ticks = target.and_then(|target| match target {
            Target::Multiple(r) => Some(Ratio::from_f64(r)?.of(stop_ticks)),
            Target::Distance(points) => Some(Price::from_f64(points)?.count(tick)),
        });
        Some(Self {
            side,
            entry: Price::from_f64(entry)?.round_to(tick),
            stop_ticks: stop_ticks.try_into().ok()?,
            target_ticks: target_ticks.and_then(|ticks| ticks.max(1).try_into().ok()),
            tick,
            tick_value: instrument.tick_value(),
        })
    }

    #[inline]
    pub fn bracket(&self) -> Bracket {
        let level = |ticks: u32| Level::Distance(self.points(ticks));
        Bracket { stop: Some(level(self.stop_ticks)), target: self.target_ticks.map(level) }
    }

    pub fn stop(&self) -> Price {
        self.entry - self.points(self.stop_ticks) * self.side.sign()
    }

    pub fn target(&self) -> Option<Price> {
        self.bracket().target_from(self.entry, self.side)
    }

    #[inline]
    pub fn points(&self, ticks: u32) -> Price {
        self.tick * ticks.into()
    }

    /// What `ticks` are worth on one unit, before costs.
    pub fn dollars(&self, ticks: u32) -> Money {
        self.tick_value * ticks.into()
    }

    /// The entry as an order of `kind`, whose price, if it has one, becomes the plan's.
    #[inline]
    pub fn proposal(
        &self,
        contract: Contract,
        kind: OrderKind,
        size: u32,
        setup: StrategyName,
    ) -> Proposal {
        let plain = Proposal::new(contract, self.side, size, kind.at(self.entry));
        Proposal { bracket: self.bracket(), setup: Some(setup), ..plain }
    }
}
