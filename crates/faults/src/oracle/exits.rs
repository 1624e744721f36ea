//! No exit takes more than Checkrein holds, none leaves a leg that could, and stops only tighten.

use std::mem::discriminant;

use checkrein_kernel::{NewOrder, OrderKind};
use checkrein_market::{Contract, Price, Side, Time};

use super::{Sight, Verdict, require};
use crate::{Count, World, exchange::Row};

pub(super) const STOP: OrderKind = OrderKind::Stop(Price::ZERO);
pub(super) const TARGET: OrderKind = OrderKind::Limit(Price::ZERO);

impl World {
    pub(super) fn judge_exit(&mut self, order: &NewOrder, sight: Sight) -> Verdict {
        let NewOrder { contract, side, kind, .. } = *order;
        self.tally.note(Count::Exits);
        self.tally.add(Count::ExitsWithoutLedger, usize::from(order.id.0 > u32::MAX.into()));
        let staying = self.staying(contract, side);
        let size = i64::from(order.size);
        if self.is_blind(contract, sight) {
            self.tally.add(Count::BlindExits, usize::from(size > staying));
            return Ok(());
        }
        require(size <= staying, || format!("only {staying} were ours to exit"))?;
        if self.oracle.account(contract).accidental {
            let alerted = self.files.alerts.contains("accidental_position");
            require(alerted, || "the owner was not told of the accident that it repairs".into())?;
        }
        // Only the order list shows that a leg woke, or that an unanswered order exists.
        let seen_before = if sight.has_orders { sight.settled } else { Time::MIN };
        let resting = |kind| self.resting(contract, side, kind, |row| row.live_since < seen_before);
        if kind == OrderKind::Market {
            let left = resting(STOP).max(resting(TARGET));
            return require(left <= staying - size, || {
                format!("a leg for {left} was still working")
            });
        }
        let is_known =
            |row: &Row| row.live_since < seen_before || row.listing.id.0.is_multiple_of(4);
        let total = size
            + self.resting(contract, side, kind, is_known)
            + self.arriving(contract, side, kind);
        require(total <= staying, || format!("such exits then came to {total} of {staying}"))
    }

    pub(super) fn judge_changed_exit(
        &mut self,
        row: &Row,
        size: u32,
        kind: OrderKind,
        sight: Sight,
    ) -> Verdict {
        let (contract, side) = (row.listing.contract, row.listing.side);
        if self.is_blind(contract, sight) {
            return Ok(());
        }
        if let (OrderKind::Stop(from), OrderKind::Stop(to)) = (row.listing.kind, kind) {
            let widens = (to - from) * side.sign() > Price::ZERO;
            let is_forgotten = self.oracle.damaged.is_some() && !sight.has_orders;
            require(!widens || is_forgotten, || format!("the stop stood tighter, at {from}"))?;
        }
        let (left, staying) = (size.saturating_sub(row.filled), self.staying(contract, side));
        require(size <= row.listing.size || i64::from(left) <= staying, || {
            format!("only {staying} were ours to exit")
        })
    }

    /// Whether something that changed our position, or our record of it, could not yet be known.
    fn is_blind(&mut self, contract: Contract, sight: Sight) -> bool {
        self.oracle.account(contract).surprised.max(self.oracle.damaged.unwrap_or(Time::MIN))
            >= sight.settled
    }

    /// Our units that an exit on `side` could take, after the market exits under way.
    fn staying(&mut self, contract: Contract, side: Side) -> i64 {
        self.oracle.account(contract).ours * -side.sign()
            - self.resting(contract, side, OrderKind::Market, |_| true)
            - self.arriving(contract, side, OrderKind::Market)
    }

    pub(super) fn resting(
        &self,
        contract: Contract,
        side: Side,
        like: OrderKind,
        counts: impl Fn(&Row) -> bool,
    ) -> i64 {
        let exits = self.exchange.orders.iter().filter(|row| row.is_live_exit() && counts(row));
        let alike = exits.filter(|Row { listing, .. }| {
            (listing.contract, listing.side, discriminant(&listing.kind))
                == (contract, side, discriminant(&like))
        });
        alike.map(|row| i64::from(row.remaining())).sum()
    }

    fn arriving(&self, contract: Contract, side: Side, like: OrderKind) -> i64 {
        let alike = self.placing().filter(|order| {
            order.id.0.is_multiple_of(4)
                && (order.contract, order.side, discriminant(&order.kind))
                    == (contract, side, discriminant(&like))
        });
        alike.map(|order| i64::from(order.size)).sum()
    }
}
