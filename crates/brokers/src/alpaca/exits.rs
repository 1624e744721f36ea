//! Keeps a stop and a target on the same shares.
//!
//! A working exit reserves its shares, so a second one can join it only as an `oco`, and such a pair
//! cannot be resized. Either takes cancelling exits and sending them again, so those that are
//! already as wanted are left alone. If it stops halfway, the next report shows the stop gone and
//! the duties put it back.

use std::{collections::BTreeMap, thread, time::Duration as Wait};

use checkrein_kernel::{OrderId, OrderKind};
use checkrein_market::{Contract, Side};
use serde_json::json;

use super::{
    orders::{Book, Piece},
    send::{Sending, priced, terms, unclear_if, with},
    wire::{Class, Status},
};
use crate::remote::CallError;

/// A cancel frees its shares a moment after it is accepted.
const CANCEL_POLL: Wait = Wait::from_millis(100);
/// Kept for sending the new orders.
const RESERVE: Wait = Wait::from_millis(1500);

#[derive(Debug, Clone, Copy)]
pub(super) struct Exit {
    pub(super) id: OrderId,
    pub(super) kind: OrderKind,
    /// What is left to fill.
    pub(super) size: u32,
}

pub(super) struct Regrouping<'a> {
    contract: Contract,
    side: Side,
    old: Vec<&'a Piece>,
    wanted: BTreeMap<OrderId, Exit>,
}

impl<'a> Regrouping<'a> {
    /// Our resting exits in `contract`, as they are. One that is being cancelled stays so.
    pub(super) fn of(book: &'a Book, contract: Contract, side: Side) -> Self {
        let old: Vec<_> = book.resting_exits(contract).collect();
        let mut wanted = BTreeMap::new();
        let staying = old.iter().filter(|piece| piece.order.status != Status::PendingCancel);
        for (id, order) in staying.filter_map(|piece| Some((piece.ours()?, &piece.order))) {
            wanted.entry(id).or_insert(Exit { id, kind: order.kind(), size: 0 }).size +=
                order.remaining();
        }
        Self { contract, side, old, wanted }
    }

    /// Adds `exit`, or puts it in the place of the one with its id.
    pub(super) fn with(mut self, exit: Exit) -> Self {
        self.wanted.insert(exit.id, exit);
        self
    }

    /// A new exit that the broker refuses has simply not been placed, but a change has by then
    /// cancelled its own order.
    pub(super) fn carry_out(
        self,
        sending: &mut Sending<'_>,
        is_change: bool,
    ) -> Result<(), CallError> {
        let (mut old, mut wanted) = (self.old, pair(self.wanted.into_values()));
        wanted.retain(|&(exit, stop)| !spare(&mut old, exit, stop));
        for (done, piece) in old.iter().enumerate() {
            sending.delete(piece).map_err(|error| unclear_if(is_change && done > 0, error))?;
        }
        let gone = old.iter().try_for_each(|piece| await_cancel(sending, piece));
        gone.map_err(|error| match is_change {
            true => unclear_if(true, error),
            false => CallError::NotSent(error.to_string()),
        })?;
        for (done, (exit, stop)) in wanted.into_iter().enumerate() {
            let mut body = terms(self.contract, self.side, exit.size, exit.kind, true);
            if let Some(stop) = stop {
                let legs = json!({"order_class": "oco", "take_profit": priced(exit.kind), "stop_loss": priced(stop.kind)});
                body = with(body, legs);
            }
            let tag = sending.new_tag(exit.id, stop.map(|stop| stop.id));
            sending.post(body, tag).map_err(|error| unclear_if(is_change || done > 0, error))?;
        }
        Ok(())
    }
}

/// Takes `exit` and its `stop` out of `old`, if they are working there just as they are wanted.
fn spare(old: &mut Vec<&Piece>, exit: Exit, stop: Option<Exit>) -> bool {
    let is_paired = |piece: &Piece| matches!(piece.order.order_class, Class::Oco | Class::Bracket);
    // Among several pairs, nothing here tells which stop goes with which target.
    if stop.is_some() && old.iter().filter(|piece| is_paired(piece)).count() != 2 {
        return false;
    }
    let place = |Exit { id, kind, size }| {
        old.iter().position(|piece| {
            (piece.ours(), piece.order.kind(), piece.order.remaining()) == (Some(id), kind, size)
                && is_paired(piece) == stop.is_some()
                && piece.order.status != Status::PendingCancel
        })
    };
    let places: Option<Vec<_>> = stop.into_iter().chain([exit]).map(place).collect();
    let Some(places) = places else { return false };
    let others = old.iter().enumerate().filter(|(index, _)| !places.contains(index));
    *old = others.map(|(_, &piece)| piece).collect();
    true
}

/// Fails if it filled meanwhile, since the new sizes would then be too large.
fn await_cancel(sending: &mut Sending<'_>, piece: &Piece) -> Result<(), CallError> {
    loop {
        let order = sending.look_at(piece)?;
        if order.filled_qty != piece.order.filled_qty {
            return Err(CallError::Refused("an exit filled meanwhile".into()));
        }
        if order.status.ending().is_some() {
            return Ok(());
        }
        if sending.errand.left() < RESERVE {
            return Err(CallError::Refused(
                "the broker is slow to cancel the earlier exits".into(),
            ));
        }
        thread::sleep(CANCEL_POLL);
    }
}

/// Each target with a stop for the same shares, and then what is left of either alone.
fn pair(exits: impl Iterator<Item = Exit>) -> Vec<(Exit, Option<Exit>)> {
    let (mut stops, mut targets): (Vec<_>, Vec<_>) =
        exits.partition(|exit| matches!(exit.kind, OrderKind::Stop(_)));
    let mut orders = Vec::new();
    for target in &mut targets {
        for stop in &mut stops {
            let size = target.size.min(stop.size);
            orders.push((Exit { size, ..*target }, Some(*stop)));
            (target.size, stop.size) = (target.size - size, stop.size - size);
        }
    }
    orders.extend(stops.into_iter().chain(targets).map(|exit| (exit, None)));
    orders.retain(|(exit, _)| exit.size > 0);
    orders
}
