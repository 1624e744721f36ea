//! What is held, by Checkrein and by the owner, and the trades that result.

use checkrein_market::{Contract, Money, PointValue, Price, Side, StrategyName, Time};
use serde::{Deserialize, Serialize};

use crate::{ExitReason, ExitRules, OrderId};

/// Units of one contract at their average cost.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lot {
    pub contract: Contract,
    pub point_value: PointValue,
    /// Negative when short.
    pub size: i64,
    /// Negative when short.
    pub cost: Money,
    /// The latest fill or session close.
    pub mark: Price,
}

impl Lot {
    #[inline]
    pub fn empty(contract: Contract, point_value: PointValue) -> Self {
        Self { contract, point_value, size: 0, cost: Money::ZERO, mark: Price::ZERO }
    }

    /// Buys `units` at `price`, or sells them if negative. Returns the profit that this realises.
    #[inline(always)]
    pub fn trade(&mut self, units: i64, price: Price) -> Money {
        let closed = self.closed_by(units);
        let mut profit = Money::ZERO;
        if closed != 0 {
            let released = self.cost.share(closed, self.size);
            self.cost -= released;
            profit = self.point_value.value(price, closed) - released;
        }
        if units + closed != 0 {
            self.cost += self.point_value.value(price, units + closed);
        }
        self.size += units;
        self.mark = price;
        profit
    }

    /// How much of this lot a trade of `units` closes, with the lot's sign.
    #[inline]
    pub fn closed_by(&self, units: i64) -> i64 {
        if self.size == 0 || (units < 0) == (self.size < 0) {
            0
        } else if units.unsigned_abs() < self.size.unsigned_abs() {
            -units
        } else {
            self.size
        }
    }

    #[inline]
    pub fn open_pnl(&self, price: Price) -> Money {
        self.point_value.value(price, self.size) - self.cost
    }

    pub fn average_price(&self) -> Price {
        self.point_value.price(self.cost, self.size)
    }

    #[inline]
    pub fn units(&self) -> u32 {
        self.size.unsigned_abs().try_into().unwrap_or(u32::MAX)
    }
}

/// What the owner opened outside Checkrein.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnersLot {
    pub lot: Lot,
    /// A listed holding. It counts toward notional, and toward no other limit.
    pub long_term: bool,
}

/// What Checkrein opened or the owner handed to it. Its lot is never empty.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub lot: Lot,
    /// The trade so far.
    pub trade: Trade,
    /// The tightest stop it has had, and where a lost stop is put back.
    pub stop: Option<Price>,
    /// From the first fill to its stop: one R.
    pub stop_distance: Option<Price>,
    pub exit_rules: Option<ExitRules>,
    pub closing: Option<Closing>,
    pub last_added: Time,
    /// Stops that the broker has rejected in a row.
    pub stops_rejected: u8,
}

impl Position {
    #[inline]
    pub fn side(&self) -> Side {
        self.trade.side
    }

    /// Whether a stop at `price` gives up no more than one at `other`.
    #[inline]
    pub(crate) fn is_as_tight(&self, price: Price, other: Price) -> bool {
        (price - other) * self.side().sign() >= Price::ZERO
    }

    #[inline]
    pub(crate) fn tighten(&mut self, price: Price) {
        if self.stop.is_none_or(|stop| self.is_as_tight(price, stop)) {
            self.stop = Some(price);
        }
    }

    pub fn was_adopted(&self) -> bool {
        self.trade.order.is_none()
    }

    /// Whether an exit that overshot opened it.
    pub fn is_accidental(&self) -> bool {
        self.closing.is_some_and(|closing| closing.reason == ExitReason::Repair)
    }
}

/// A close that has begun. It is in the ledger, so whoever comes next finishes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Closing {
    pub keep: u32,
    pub reason: ExitReason,
    /// After the broker rejects the exit, the stop goes back until this time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paused_until: Option<Time>,
}

/// One round trip, from flat to flat, however many fills it took.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trade {
    /// For a trade that has rolled, the latest.
    pub contract: Contract,
    pub point_value: PointValue,
    pub side: Side,
    /// The entry that opened it. `None` if it was adopted.
    pub order: Option<OrderId>,
    pub setup: Option<StrategyName>,
    pub opened_at: Time,
    /// Units entered in all.
    pub size: u32,
    pub entry_value: Money,
    /// All sales, less what rolls spent on their new contracts.
    pub exit_value: Money,
    /// The part of `exit_value` that rolls returned on the units which they replaced.
    #[serde(default, skip_serializing_if = "is_nothing")]
    pub roll_credits: Money,
    /// The loss at the first stops, before costs. Zero if there were none, and the premium if they
    /// are on an underlying.
    pub planned_risk: Money,
    pub gross: Money,
    pub fees: Money,
    /// The time and cause of the latest exit.
    pub exit: Option<(Time, ExitReason)>,
}

fn is_nothing(money: &Money) -> bool {
    *money == Money::ZERO
}

impl Trade {
    #[inline]
    pub fn net(&self) -> Money {
        self.gross - self.fees
    }

    pub fn entry_price(&self) -> Price {
        self.point_value.price(self.entry_value, self.size.into())
    }

    /// The average over all exits, of which a roll is none. Meaningful once the trade has closed.
    pub fn exit_price(&self) -> Price {
        self.point_value.price(self.exit_value - self.roll_credits, self.size.into())
    }

    /// The net result in multiples of the planned risk.
    pub fn r_multiple(&self) -> Option<f64> {
        (self.planned_risk > Money::ZERO).then(|| self.net().to_f64() / self.planned_risk.to_f64())
    }
}
