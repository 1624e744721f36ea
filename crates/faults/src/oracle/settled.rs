//! Where the account must come to rest once the faults have stopped.

use checkrein_kernel::{Lot, OrderKind, State};
use checkrein_market::{Contract, Money, Side};

use super::{
    Verdict,
    exits::{STOP, TARGET},
    require,
};
use crate::World;

impl World {
    /// Every position is protected or gone, no order is left over, and the books are the broker's.
    pub(crate) fn check_at_rest(&mut self, books: &State) -> Verdict {
        self.read_fills();
        require(self.exchange.in_transit.is_empty(), || "a request is on its way".into())?;
        for contract in self.contracts() {
            self.check_position(contract, books).map_err(|why| format!("{contract}: {why}"))?;
        }
        for order in self.exchange.working() {
            let known = books.order(order.id).filter(|known| known.pending.is_none());
            require(
                known.is_some_and(|known| {
                    (known.remaining(), known.kind) == (order.size, order.kind)
                }),
                || format!("the books differ from the broker on order {}", order.id),
            )?;
            require(order.id.0 % 4 != 1 || !self.must_stand_down(order.contract), || {
                format!("entry {} has lost its authority and is still working", order.id)
            })?;
        }
        require(self.exchange.working().count() == books.orders.len(), || {
            "the books have an order that the broker does not".into()
        })?;
        self.check_cash(books)
    }

    /// Whether Checkrein holds nothing, and has no order, in any market that is open.
    pub(crate) fn is_flat(&mut self) -> bool {
        self.read_fills();
        let is_open = |contract| self.exchange.is_open(contract);
        self.exchange.in_transit.is_empty()
            && !self.exchange.working().any(|order| is_open(order.contract))
            && !self.oracle.accounts.iter().any(|of| of.ours != 0 && is_open(of.contract))
    }

    fn contracts(&self) -> Vec<Contract> {
        self.exchange.prices().map(|(contract, _)| contract).collect()
    }

    fn must_stand_down(&self, contract: Contract) -> bool {
        self.files.is_halted() || self.is_past_flat_by(contract)
    }

    fn is_past_flat_by(&self, contract: Contract) -> bool {
        self.exchange.is_open(contract)
            && self.oracle.caps.is_some_and(|caps| caps.demands_flat(self.exchange.now()))
    }

    fn check_position(&mut self, contract: Contract, books: &State) -> Verdict {
        let account = *self.oracle.account(contract);
        let (brokers, ours) = (self.exchange.position(contract), account.ours);
        let booked = (books.net_size(contract), books.position(contract).map_or(0, |p| p.lot.size));
        require(booked == (brokers, ours), || {
            format!(
                "the books have {booked:?} in all and ours; the broker has {brokers} and {ours}"
            )
        })?;
        if !self.exchange.is_open(contract) && ours != 0 {
            // Nothing can be closed before the open, not even what no stop can be put under.
            return Ok(());
        }
        require(!account.accidental, || "an accidental position was not closed".into())?;
        require(ours == 0 || !self.is_past_flat_by(contract), || "it is held past flat-by".into())?;
        // Shares that are paid for need no stop, so one whose level was set aside is not put back.
        let may_be_bare = self.oracle.repaired && contract.month.is_none() && ours > 0;
        for side in [Side::Buy, Side::Sell] {
            let held = (ours * -side.sign()).max(0);
            let [stops, targets, leaving] = [STOP, TARGET, OrderKind::Market]
                .map(|kind| self.resting(contract, side, kind, |_| true));
            let is_covered = stops == held || (may_be_bare && stops < held);
            require(is_covered && targets <= held && leaving == 0, || {
                format!(
                    "{held} to {side} have {stops} in stops, {targets} in targets and {leaving} leaving"
                )
            })?;
        }
        Ok(())
    }

    /// All that was paid and received is either realised or the cost of what is held.
    fn check_cash(&self, books: &State) -> Verdict {
        let mut cash = Money::ZERO;
        for fill in &self.exchange.fills {
            let is_holding = self.exchange.pit(fill.contract).is_some_and(|pit| pit.deposited != 0);
            if is_holding && fill.order.is_none() {
                // How such a trade divides between the holding and our shares is a convention.
                return Ok(());
            }
            cash -= fill.point_value.value(fill.price, fill.units()) + fill.fee;
        }
        let booked = books.realised - books.trading_lots().map(|lot: &Lot| lot.cost).sum();
        require(booked == cash, || format!("the books' cash is {booked}; the broker's is {cash}"))
    }
}
