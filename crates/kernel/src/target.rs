//! Puts back, once, a target that went through nobody's choice: in a split, or with the rest of an
//! entry that had filled in part. The stop always comes first.

use checkrein_market::{Contract, Price, Time};
use serde::{Deserialize, Serialize};

use crate::{
    Action, Expect, NewOrder, Order, OrderId, OrderKind, Position, Proposal, State,
    admit::Gate,
    cover::{self, Cover},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LostTarget {
    contract: Contract,
    /// Of its trade, so that a later one in the same contract does not inherit it.
    opened_at: Time,
    price: Price,
    size: u32,
}

impl LostTarget {
    fn position(self, positions: &[Position]) -> Option<&Position> {
        let key = (self.contract, self.opened_at);
        positions.iter().find(|held| (held.lot.contract, held.trade.opened_at) == key)
    }
}

impl State {
    /// Notes the targets that a split makes obsolete. The position has already been rebased.
    #[cold]
    pub(crate) fn split_targets(&mut self, contract: Contract, new: i64, old: i64) {
        self.lost_targets.retain(|lost| lost.contract != contract);
        let Some(position) = self.position(contract) else { return };
        let rebased = cover::exits(self, position).filter_map(|order| {
            let OrderKind::Limit(price) = order.kind else { return None };
            let size = i64::from(order.remaining_if_changed()).saturating_mul(new).checked_div(old);
            Some((price.share(old, new), u32::try_from(size?).ok()?))
        });
        for (price, size) in rebased.collect::<Vec<_>>() {
            self.lose_target(contract, price, size);
        }
    }

    /// Notes a leg that is ending before it came alive, unless that was asked for.
    #[cold]
    pub(crate) fn lose_leg(&mut self, id: OrderId) {
        let Some(&Order { kind: OrderKind::Limit(price), contract, size, pending, .. }) =
            self.order(id)
        else {
            return;
        };
        if !pending.is_some_and(|pending| pending.expect == Expect::Gone && !pending.overtakes) {
            let entry = id.parent().and_then(|entry| self.order(entry));
            self.lose_target(contract, price, entry.map_or(size, |entry| entry.filled));
        }
    }

    fn lose_target(&mut self, contract: Contract, price: Price, size: u32) {
        self.lost_targets.retain(|lost| lost.position(&self.positions).is_some());
        // One that a broker had already rebased would now lie behind the price, and sell at once.
        let position = self.position(contract).filter(|it| !it.is_as_tight(it.lot.mark, price));
        if let Some(opened_at) = position.filter(|_| size > 0).map(|it| it.trade.opened_at) {
            self.lost_targets.push(LostTarget { contract, opened_at, price, size });
        }
    }

    /// A new target, whoever asks for it, takes the place of the lost one that is nearest.
    #[cold]
    pub(crate) fn replace_target(&mut self, new: &NewOrder) {
        let (OrderKind::Limit(price), false) = (new.kind, new.id.is_entry()) else { return };
        let lost = self.lost_targets.iter().filter(|lost| lost.contract == new.contract);
        let nearest = lost.min_by_key(|lost| (lost.price - price).abs()).copied();
        self.lost_targets.retain(|&lost| Some(lost) != nearest);
    }
}

impl Gate<'_> {
    #[cold]
    pub(crate) fn due_target(self, lost: &LostTarget) -> Option<Action> {
        let (position, contract) = (lost.position(&self.state.positions)?, lost.contract);
        let (cover, side) = (Cover::of(self, position), position.side());
        let mut orders = self.state.orders.iter().filter(|order| order.contract == contract);
        let is_settled = orders.all(|it| !it.id.is_entry() && !it.obsolete && it.pending.is_none())
            && position.closing.is_none()
            && !self.facts.disputes(self.state, contract);
        let has_stop = position
            .stop
            .is_none_or(|stop| cover.resting(OrderKind::Stop(stop)) >= cover.not_leaving());
        // After a split the level may lie between ticks.
        let tick = self.facts.market(contract)?.instrument.tick;
        let kind = OrderKind::Limit((lost.price * side.sign()).floor_to(tick) * side.sign());
        let size = lost.size.min(cover.room_for(kind));
        (is_settled && has_stop && size > 0)
            .then(|| Action::Place(Proposal::new(contract, side.opposite(), size, kind)))
    }
}
