//! Reads Alpaca's orders as ours. Pure.
//!
//! A tag is `OURS`, `OURS.MARK` for an order that took an earlier one's place, or `OURS.MARK.STOP`
//! for an `oco`, whose stop has the id `STOP`. Alpaca names legs itself, so a leg is known by its
//! parent, and an order that the owner changed at the broker by the one that it replaced.

use std::collections::{BTreeMap, HashMap, HashSet};

use checkrein_kernel::{ForeignOrder, Listing, OrderId, OrderKind};
use checkrein_market::{Contract, Time};

use super::wire::{Class, Order, Status};
use crate::{
    EndedOrder, Orders,
    remote::{Sender, Tags},
};

/// One of Alpaca's orders, without its legs.
#[derive(Debug, Clone)]
pub(super) struct Piece {
    pub(super) order: Order,
    sender: Sender,
    /// Whether it is a leg whose entry has not wholly filled.
    pub(super) waits: bool,
}

impl Piece {
    pub(super) fn is_live(&self) -> bool {
        self.order.status.ending().is_none()
    }

    pub(super) fn ours(&self) -> Option<OrderId> {
        if let Sender::Us(id) = self.sender { Some(id) } else { None }
    }

    pub(super) fn contract(&self) -> Option<Contract> {
        Some(self.order.traded()?.0.into())
    }
}

/// The id of the stop that an `oco` with this tag has.
pub(super) fn paired_stop(tag: &str) -> Option<OrderId> {
    tag.split('.').nth(2)?.parse().ok().map(OrderId)
}

#[derive(Debug, Default)]
pub(super) struct Book {
    /// Oldest first.
    pieces: Vec<Piece>,
    /// By Alpaca's id, replaced orders included.
    senders: HashMap<String, Sender>,
}

impl Book {
    /// Where `rows` list an order twice, the later row is the newer.
    pub(super) fn new(rows: impl IntoIterator<Item = Order>, tags: &Tags) -> Self {
        let mut pieces = HashMap::<String, Piece>::new();
        for mut root in rows {
            let (sender, legs) = (tags.sender(&root.client_order_id), root.legs.take());
            let waits = matches!(root.order_class, Class::Bracket | Class::Oto)
                && !matches!(root.status, Status::Filled | Status::Replaced);
            let legs: Vec<_> = legs
                .into_iter()
                .flatten()
                .map(|leg| Piece {
                    sender: leg_sender(&leg, &root, sender, tags),
                    waits,
                    order: leg,
                })
                .collect();
            for mut piece in legs.into_iter().chain([Piece { order: root, sender, waits: false }]) {
                // The list of open orders shows a leg without its parent.
                if let Some(known) =
                    pieces.get(&piece.order.id).filter(|_| piece.sender == Sender::Stranger)
                {
                    piece.sender = known.sender;
                }
                pieces.insert(piece.order.id.clone(), piece);
            }
        }
        let mut pieces: Vec<_> = pieces.into_values().collect();
        pieces.sort_by(|a, b| (a.order.began(), &a.order.id).cmp(&(b.order.began(), &b.order.id)));
        let senders = inherit(&mut pieces);
        let mut pieces = without_doubles(pieces);
        // After a change, a leg need not be listed under the order that it waits for.
        let live: HashSet<_> =
            pieces.iter().filter(|it| it.is_live()).filter_map(Piece::ours).collect();
        for piece in &mut pieces {
            piece.waits |=
                piece.ours().and_then(OrderId::parent).is_some_and(|it| live.contains(&it));
        }
        Self { pieces, senders }
    }

    pub(super) fn len(&self) -> usize {
        self.senders.len()
    }

    pub(super) fn sender(&self, brokers_id: &str) -> Option<Sender> {
        self.senders.get(brokers_id).copied()
    }

    pub(super) fn of(&self, id: OrderId) -> impl Iterator<Item = &Piece> + Clone {
        self.pieces.iter().filter(move |piece| piece.ours() == Some(id))
    }

    /// Those that have fills, and changed after `time`.
    pub(super) fn lately_filled(&self, time: Time) -> impl Iterator<Item = &Order> {
        let orders = self.pieces.iter().map(|piece| &piece.order);
        orders.filter(move |order| order.filled_qty.whole() > 0 && order.changed() >= time)
    }

    pub(super) fn filled(&self, id: OrderId) -> u32 {
        self.of(id).map(|piece| piece.order.filled_qty.whole()).sum()
    }

    /// Our stops and targets that reserve shares of `contract`.
    pub(super) fn resting_exits(&self, contract: Contract) -> impl Iterator<Item = &Piece> + Clone {
        self.pieces.iter().filter(move |piece| {
            piece.ours().is_some_and(|id| !id.is_entry())
                && piece.contract() == Some(contract)
                && piece.order.kind() != OrderKind::Market
                && (piece.is_live() && !piece.waits)
        })
    }

    fn by_id(&self) -> BTreeMap<OrderId, Vec<&Piece>> {
        let mut ours = BTreeMap::<_, Vec<_>>::new();
        for (id, piece) in self.pieces.iter().filter_map(|piece| Some((piece.ours()?, piece))) {
            ours.entry(id).or_default().push(piece);
        }
        ours
    }

    pub(super) fn orders(&self) -> Orders {
        let mut orders = Orders::default();
        for (id, pieces) in self.by_id() {
            let filled = pieces.iter().map(|piece| piece.order.filled_qty.whole()).sum();
            match listing(id, &pieces, filled) {
                Some(listing) => orders.working.push(listing),
                None => orders.ended.extend(ending(id, &pieces, filled)),
            }
        }
        let others = self.pieces.iter().filter(|piece| piece.ours().is_none() && !piece.waits);
        let foreign =
            others.filter(|piece| piece.is_live()).filter_map(|Piece { order, sender, .. }| {
                let (symbol, side) = order.traded()?;
                let (kind, remaining) = (order.kind(), order.remaining());
                let other_home = *sender == Sender::OtherHome;
                Some(ForeignOrder { contract: symbol.into(), side, kind, remaining, other_home })
            });
        orders.foreign.extend(foreign);
        orders
    }

    /// When the oldest order of ours began that is still working, or changed after `time`. Alpaca
    /// lists orders by when they began, so the next list must reach back that far.
    pub(super) fn oldest_unfinished(&self, time: Time) -> Option<Time> {
        let is_unfinished = |piece: &&Piece| piece.is_live() || piece.order.changed() >= time;
        let ours = self.by_id();
        let unfinished = ours.iter().filter(|(_, pieces)| pieces.iter().any(is_unfinished));
        let families = unfinished.flat_map(|(&id, _)| [Some(id), id.parent()]).flatten();
        families.filter_map(|id| ours.get(&id)?.first()).map(|piece| piece.order.began()).min()
    }
}

fn leg_sender(leg: &Order, root: &Order, roots: Sender, tags: &Tags) -> Sender {
    match (tags.sender(&leg.client_order_id), roots, root.order_class, leg.kind()) {
        (own @ Sender::Us(_), ..) => own,
        (_, Sender::Us(_), Class::Oco, _) => {
            paired_stop(&root.client_order_id).map_or(Sender::Stranger, Sender::Us)
        }
        (_, Sender::Us(entry), _, OrderKind::Stop(_)) => Sender::Us(entry.stop_leg()),
        (_, Sender::Us(entry), ..) => Sender::Us(entry.target_leg()),
        (_, other, ..) => other,
    }
}

/// Gives each replacement the sender of what it replaced. Returns them all by Alpaca's id.
fn inherit(pieces: &mut [Piece]) -> HashMap<String, Sender> {
    let mut senders = HashMap::new();
    for piece in pieces {
        let earlier = piece.order.replaces.as_ref().and_then(|id| senders.get(id));
        if let (Some(&sender), Sender::Stranger) = (earlier, piece.sender) {
            piece.sender = sender;
        }
        senders.insert(piece.order.id.clone(), piece.sender);
    }
    senders
}

/// An order and its replacement are one. The old counts until it has been replaced, which may never
/// happen, and the new from then on, with the old one's fills.
fn without_doubles(mut pieces: Vec<Piece>) -> Vec<Piece> {
    let with = |wanted: fn(&Order) -> bool, id: fn(&Order) -> Option<String>| -> HashSet<String> {
        pieces.iter().map(|piece| &piece.order).filter(|it| wanted(it)).filter_map(id).collect()
    };
    let standing = with(|order| order.status != Status::Replaced, |order| Some(order.id.clone()));
    let succeeded = with(|_| true, |order| order.replaces.clone());
    pieces.retain(|Piece { order, .. }| {
        let is_premature = order.replaces.as_ref().is_some_and(|old| standing.contains(old));
        !(is_premature || order.status == Status::Replaced && succeeded.contains(&order.id))
    });
    pieces
}

fn listing(id: OrderId, pieces: &[&Piece], filled: u32) -> Option<Listing> {
    let mut live = pieces.iter().filter(|piece| piece.is_live());
    let size = filled + live.clone().map(|piece| piece.order.remaining()).sum::<u32>();
    // Should a change of price have reached only some pieces, the oldest tells what is left to do.
    let Piece { order, waits, .. } = live.next()?;
    let (symbol, side) = order.traded()?;
    Some(Listing { id, contract: symbol.into(), side, kind: order.kind(), size, held: *waits })
}

fn ending(id: OrderId, pieces: &[&Piece], filled: u32) -> Option<EndedOrder> {
    let last = &pieces.iter().max_by_key(|piece| piece.order.changed())?.order;
    Some(EndedOrder { id, at: last.changed(), how: last.status.ending()?, filled })
}
