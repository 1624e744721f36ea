//! Every open and closed trade of an account, with its options and rolls.
//!
//! A trade's result is what it took in, less what it paid out, plus what is still held. So a roll's
//! credit is never counted as a profit of its own.

use std::fmt;

use checkrein_kernel::{Position, Trade, View};
use checkrein_market::{Kind, Money, Price, Time};
use checkrein_trading::AccountRef;
use serde::{Deserialize, Serialize};

use super::{OptionRow, TradeRow, optional};
use crate::{Context, Failure, History, Performance};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tracker {
    /// The closed ones in the order that they closed, and then the open ones.
    pub trades: Vec<Tracked>,
    pub closed: Performance,
    /// Of them all, which is what they have done to the account's cash.
    pub cash_flow: Money,
    /// `None` if something that is held has no price.
    pub pnl: Option<Money>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tracked {
    #[serde(flatten)]
    pub row: TradeRow,
    pub days_held: f64,
    /// All that came in less all that went out, fees included. A future pays only what it realises.
    pub cash_flow: Money,
    /// The cash flow, and what is still held at its last price.
    pub pnl: Option<Money>,
    /// While it is open. For an option, [`OptionRow`] has the stop on its underlying.
    pub stop: Option<Price>,
}

impl Tracker {
    /// The open trades of `account`, and those that closed from `since` on.
    pub fn read(context: &mut Context, account: &str, since: Time) -> Result<Self, Failure> {
        let (home, now) = (context.home()?, context.now()?);
        let (file, _) = context.harness()?.mandate()?;
        // The turn records the latest fills. Without a broker, the ledger still has the others.
        let view = context.harness()?.turn(AccountRef::Name(account)).ok().map(|turn| turn.view());
        let history = History::read(&home, account, since..Time::MAX)?;
        let track = |row, trade: &Trade| {
            let is_future = file.catalog.get(trade.contract.symbol).kind == Kind::Future;
            Tracked::new(row, trade, is_future, now)
        };
        let state = &history.books.state;
        let closed =
            history.trades.iter().map(|one| track(TradeRow::closed(one, &history), &one.trade));
        let open = |trade| track(TradeRow::open(trade, &history), trade);
        let held =
            state.positions.iter().map(|held| open(&held.trade).holding(held, view.as_ref()));
        // Between the sale and the purchase of a roll, no position holds its trade.
        let rolling = state.options.iter().filter_map(|it| it.rolling.as_ref()?.parked.as_ref());
        let trades: Vec<_> = closed.chain(held).chain(rolling.map(open)).collect();
        Ok(Self {
            closed: Performance::of(history.trades.iter().map(|closed| &closed.trade)),
            cash_flow: trades.iter().map(|trade| trade.cash_flow).sum(),
            pnl: trades.iter().map(|trade| trade.pnl).sum(),
            trades,
        })
    }
}

impl Tracked {
    fn new(row: TradeRow, trade: &Trade, is_future: bool, now: Time) -> Self {
        let held = (row.exit_time.unwrap_or(now) - trade.opened_at).in_days();
        let traded = (trade.exit_value - trade.entry_value) * trade.side.sign();
        Self {
            row,
            days_held: (held * 100.0).round() / 100.0,
            cash_flow: if is_future { trade.net() } else { traded - trade.fees },
            pnl: Some(trade.net()),
            stop: None,
        }
    }

    fn holding(self, position: &Position, view: Option<&View>) -> Self {
        let mut seen = view.into_iter().flat_map(|view| &view.positions);
        let seen = seen.find(|seen| seen.contract_id == position.lot.contract);
        let pnl = seen.and_then(|seen| Some(position.trade.net() + seen.open_pnl?));
        Self { pnl, stop: position.stop, ..self }
    }

    /// Such as `long 50 AAPL`, or `2 AAPL 210 calls of 2025-03-21`.
    pub fn title(&self) -> String {
        let TradeRow { side, size, contract, .. } = &self.row;
        let Some(OptionRow { underlying, right, strike, expiry, .. }) = &self.row.option else {
            return format!("{side} {size} {contract}");
        };
        let plural = if *size == 1 { "" } else { "s" };
        format!("{size} {underlying} {strike} {right}{plural} of {expiry}")
    }
}

impl fmt::Display for Tracker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.closed)?;
        match (self.trades.len().saturating_sub(self.closed.trades as usize), self.pnl) {
            (0, _) => Ok(()),
            (open, Some(pnl)) => write!(f, "; with {open} open, {pnl:+}"),
            (open, None) => write!(f, "; {open} open, not all priced"),
        }
    }
}

/// One line, and under it those of any option and rolls.
impl fmt::Display for Tracked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let TradeRow { entry_time, side, size, contract, entry_price, .. } = &self.row;
        let exit = self.row.exit_price.zip(self.row.exit_reason);
        let exit = exit.map(|(price, reason)| format!("{price:>9} {:<10}", reason.to_string()));
        let exit = exit.unwrap_or("open".into());
        let pnl = self.pnl.map_or("unpriced".into(), |pnl| format!("{pnl:+}"));
        let r = self.row.r.map(|r| format!("{r:+.2}R")).unwrap_or_default();
        write!(f, "{entry_time} {side:<5} {size} {contract} {entry_price:>9} -> {exit:<20} ")?;
        write!(f, "{pnl:>10} {r:>7}{}", optional(" ", self.row.setup))?;
        let Some(option) = &self.row.option else { return Ok(()) };
        write!(f, "\n  {option}")?;
        option
            .rolls
            .iter()
            .zip(1..)
            .try_for_each(|(roll, count)| write!(f, "\n  roll {count} {roll}"))
    }
}
