//! The trades, grouped in each way that could hide where a result came from.

use std::{collections::BTreeMap, fmt::Display};

use checkrein_market::{Money, Month, StrategyName, new_york};
use checkrein_signals::RegimeTag;
use serde::Serialize;

use super::trades::exit_name;
use crate::{Backtest, engine::Closed, stats::ratio};

const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) trades: usize,
    wins: usize,
    gained: Money,
    lost: Money,
    r: f64,
}

impl Tally {
    fn add(&mut self, trade: &Closed) {
        let net = trade.net();
        self.trades += 1;
        self.wins += usize::from(net > Money::ZERO);
        self.gained += net.max(Money::ZERO);
        self.lost -= net.min(Money::ZERO);
        self.r += trade.in_r(net);
    }

    pub(super) fn net(&self) -> Money {
        self.gained - self.lost
    }

    pub(super) fn win_rate(&self) -> Option<f64> {
        ratio(self.wins as f64, self.trades as f64)
    }

    pub(super) fn mean_r(&self) -> Option<f64> {
        ratio(self.r, self.trades as f64)
    }

    pub(super) fn profit_factor(&self) -> Option<f64> {
        ratio(self.gained.to_f64(), self.lost.to_f64())
    }
}

impl<'a> FromIterator<&'a Closed> for Tally {
    fn from_iter<I: IntoIterator<Item = &'a Closed>>(trades: I) -> Self {
        let mut tally = Self::default();
        trades.into_iter().for_each(|trade| tally.add(trade));
        tally
    }
}

#[derive(Debug, Serialize)]
pub(super) struct Group {
    pub(super) name: String,
    pub(super) trades: usize,
    pub(super) net_pnl: Money,
    pub(super) win_rate: Option<f64>,
    pub(super) mean_r: Option<f64>,
    pub(super) profit_factor: Option<f64>,
}

/// The hour, in New York, and the weekday are the entry's. The month and the year are the exit's.
#[derive(Debug, Serialize)]
pub(super) struct Splits {
    pub(super) strategy: Vec<Group>,
    pub(super) symbol: Vec<Group>,
    pub(super) side: Vec<Group>,
    pub(super) exit: Vec<Group>,
    pub(super) year: Vec<Group>,
    pub(super) month: Vec<Group>,
    pub(super) hour: Vec<Group>,
    pub(super) weekday: Vec<Group>,
    pub(super) regime: Vec<Group>,
}

impl Backtest<'_> {
    pub(super) fn splits(
        &self,
        trades: &[Closed],
        names: &[StrategyName],
        regimes: &[Option<RegimeTag>],
    ) -> Splits {
        let tape = |trade: &Closed| self.tapes.get(trade.origin.tape as usize);
        let date =
            |trade: &Closed, row| Some(self.days.get(self.day_of(trade.origin.tape, row))?.day);
        let each = || trades.iter();
        let by_time = || {
            let exits: Vec<_> = each().map(|trade| date(trade, trade.exit_row)).collect();
            let hours = each().map(|trade| {
                let opens = tape(trade)?.finest.timeline().opens(trade.entry_row as usize);
                Some(opens.local(new_york()).hour())
            });
            [
                group(trades, exits.iter().map(|day| Some((*day)?.year())), |year| year),
                group(trades, exits.iter().map(|day| day.map(Month::of)), |month| month),
                group(trades, hours, |hour| format!("{hour:02}:00")),
            ]
        };
        let by_kind = || {
            let weekdays = each().map(|trade| date(trade, trade.entry_row));
            let weekdays =
                weekdays.map(|day| Some(day?.weekday().to_monday_zero_offset() as usize));
            let regimes = regimes.iter().map(|tag| Some(tag.map_or("unknown", RegimeTag::name)));
            [
                group(trades, each().map(|one| names.get(one.origin.tenure as usize)), |name| name),
                group(trades, each().map(|one| Some(tape(one)?.instrument.symbol)), |name| name),
                group(trades, each().map(|trade| Some(trade.side.direction())), |side| side),
                group(trades, each().map(|trade| Some(trade.reason)), exit_name),
                group(trades, weekdays, |day| WEEKDAYS.get(day).copied().unwrap_or_default()),
                group(trades, regimes, |regime| regime),
            ]
        };
        let ([year, month, hour], [strategy, symbol, side, exit, weekday, regime]) =
            rayon::join(by_time, by_kind);
        Splits { strategy, symbol, side, exit, year, month, hour, weekday, regime }
    }
}

/// `keys` has one for each trade.
fn group<K: Ord, N: Display>(
    trades: &[Closed],
    keys: impl Iterator<Item = Option<K>>,
    name: impl Fn(K) -> N,
) -> Vec<Group> {
    let mut tallies = BTreeMap::<K, Tally>::new();
    for (trade, key) in trades.iter().zip(keys) {
        key.into_iter().for_each(|key| tallies.entry(key).or_default().add(trade));
    }
    let group = |(key, tally): (K, Tally)| Group {
        name: name(key).to_string(),
        trades: tally.trades,
        net_pnl: tally.net(),
        win_rate: tally.win_rate(),
        mean_r: tally.mean_r(),
        profit_factor: tally.profit_factor(),
    };
    tallies.into_iter().map(group).collect()
}
