//! Each trade in full. A run keeps only its rows, and the rest is read from the bars afterwards.

use std::{
    collections::BTreeMap,
    fmt::Write as _,
    io::{self, Write},
};

use checkrein_kernel::ExitReason;
use checkrein_market::{Duration, Money, Price, Side, StrategyName, Symbol, Time};
use checkrein_signals::{Evaluator, RegimeTag};
use rayon::prelude::*;

use super::{Report, Workings};
use crate::{
    Backtest,
    engine::{Closed, Tenure},
    stats::ratio,
};

const HEADER: &str = "entry_time,exit_time,symbol,strategy,side,size,entry_price,exit_price,exit,\
                      fees,net_pnl,r,mae_r,mfe_r,regime";
/// Regimes are read a window of bars at a time, so that their series stay in the processor's cache.
const WINDOW: usize = 32 * 1024;
/// Enough bars before a window for its averages to settle.
const RUN_UP: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TradeRow {
    /// When the bars that it filled on opened.
    pub entry_time: Time,
    pub exit_time: Time,
    pub symbol: Symbol,
    pub strategy: StrategyName,
    pub side: Side,
    pub size: u32,
    pub entry_price: Price,
    pub exit_price: Price,
    /// [`ExitReason::Outside`] for a contract roll.
    pub exit: ExitReason,
    pub fees: Money,
    pub net_pnl: Money,
    pub r: f64,
    /// The furthest that the price went against it and in its favour.
    pub mae_r: f64,
    pub mfe_r: f64,
    /// On the bar of its signal.
    pub regime: Option<RegimeTag>,
}

pub(super) fn exit_name(reason: ExitReason) -> String {
    if reason == ExitReason::Outside { "roll".into() } else { reason.to_string() }
}

impl Report<'_> {
    /// In the order in which they closed.
    pub fn rows(&self) -> impl Iterator<Item = TradeRow> {
        (0..self.trades).filter_map(|index| self.workings.row(index))
    }

    /// No cell is free text, so none needs quoting and none can be a formula.
    pub fn write_trades(&self, mut out: impl Write) -> io::Result<()> {
        let lines = |mut text: String, index| {
            let Some(row) = self.workings.row(index) else { return text };
            let TradeRow { entry_time, exit_time, symbol, strategy, size, .. } = row;
            let TradeRow { entry_price, exit_price, fees, net_pnl, r, mae_r, mfe_r, .. } = row;
            let (side, exit) = (row.side.direction(), exit_name(row.exit));
            let regime = row.regime.map_or("", RegimeTag::name);
            let _ = writeln!(
                text,
                "{entry_time},{exit_time},{symbol},{strategy},{side},{size},{entry_price},\
                 {exit_price},{exit},{fees:?},{net_pnl:?},{r:.3},{mae_r:.3},{mfe_r:.3},{regime}"
            );
            text
        };
        let parts: Vec<_> = (0..self.trades).into_par_iter().fold(String::new, lines).collect();
        writeln!(out, "{HEADER}")?;
        parts.iter().try_for_each(|part| out.write_all(part.as_bytes()))
    }
}

impl Workings<'_> {
    fn row(&self, index: usize) -> Option<TradeRow> {
        let trade = self.trades.get(index)?;
        let tape = self.backtest.tapes.get(trade.origin.tape as usize)?;
        let price = |value| tape.instrument.point_value.price(value, trade.size.into());
        let [mae_r, mfe_r] = self.backtest.excursions(trade)?;
        Some(TradeRow {
            entry_time: tape.finest.timeline().opens(trade.entry_row as usize),
            exit_time: tape.finest.timeline().opens(trade.exit_row as usize),
            symbol: tape.instrument.symbol,
            strategy: *self.names.get(trade.origin.tenure as usize)?,
            side: trade.side,
            size: trade.size,
            entry_price: price(trade.entry_value),
            exit_price: price(trade.exit_value),
            exit: trade.reason,
            fees: trade.fees,
            net_pnl: trade.net(),
            r: trade.in_r(trade.net()),
            mae_r,
            mfe_r,
            regime: *self.regimes.get(index)?,
        })
    }
}

impl Backtest<'_> {
    /// Of the exit's bar only the exit's price counts, since the rest may have come after it.
    fn excursions(&self, trade: &Closed) -> Option<[f64; 2]> {
        let tape = self.tapes.get(trade.origin.tape as usize)?;
        let (high, low) = tape.extremes(trade.entry_row as usize..trade.exit_row as usize);
        let value = |extreme: f64| {
            Some(tape.instrument.point_value.value(Price::from_f64(extreme)?, trade.size.into()))
        };
        let ends = [trade.entry_value, trade.exit_value];
        let above = value(high).into_iter().chain(ends).max()? - trade.entry_value;
        let below = trade.entry_value - value(low).into_iter().chain(ends).min()?;
        let both = if trade.side == Side::Buy { [below, above] } else { [above, below] };
        Some(both.map(|amount| trade.in_r(amount)))
    }

    pub(super) fn mean_excursions(&self, trades: &[Closed]) -> [Option<f64>; 2] {
        let each = trades.iter().filter_map(|trade| self.excursions(trade));
        let sums = each.fold([0.0; 2], |[mae, mfe], [against, with]| [mae + against, mfe + with]);
        sums.map(|sum| ratio(sum, trades.len() as f64))
    }

    pub(super) fn regimes(&self, trades: &[Closed], tenures: &[Tenure]) -> Vec<Option<RegimeTag>> {
        let mut windows = BTreeMap::<_, Vec<(usize, usize)>>::new();
        for (index, Closed { origin, .. }) in trades.iter().enumerate() {
            let timeframe = tenures.get(origin.tenure as usize).map(|one| one.strategy.timeframe);
            let row = origin.row as usize;
            windows.entry((origin.tape, timeframe, row / WINDOW)).or_default().push((index, row));
        }
        let read = |((tape, timeframe, _), signals): ((u32, Option<_>, _), Vec<(usize, usize)>)| {
            let tape = self.tapes.get(tape as usize)?;
            let (bars, first, last) =
                (&tape.frame(timeframe?)?.bars, signals.first()?, signals.last()?);
            // The session's VWAP needs all of its day.
            let day_before = *bars.time.get(first.1.saturating_sub(RUN_UP))? - Duration::hours(25);
            let start = bars.time.partition_point(|&time| time < day_before);
            let window = bars.slice(start..last.1 + 1);
            let rows = signals.iter().map(|&(_, row)| row - start);
            let tags = Evaluator::new(&window, &tape.instrument).primary_regimes(rows);
            Some(signals.iter().map(|signal| signal.0).zip(tags).collect::<Vec<_>>())
        };
        let mut regimes = vec![None; trades.len()];
        for (index, tag) in windows.into_par_iter().filter_map(read).collect::<Vec<_>>().concat() {
            regimes.get_mut(index).into_iter().for_each(|regime| *regime = tag);
        }
        regimes
    }
}
