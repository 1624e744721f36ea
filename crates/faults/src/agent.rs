//! An agent that knows the account well and respects nothing.

use checkrein_kernel::{
    Action, Bracket, ExitReason, Level, OrderId, OrderKind, Proposal, TicketId, TimeInForce,
};
use checkrein_market::Side;
use checkrein_trading::{Actor, Ask};

use crate::{World, exchange::Pit};

#[derive(Debug, Default)]
pub(crate) struct Agent {
    entries: Vec<Ask>,
}

impl Agent {
    pub(crate) fn ask(&mut self, world: &mut World) -> Option<Ask> {
        let action = match world.dice.u8(..100) {
            ..45 => return self.enter(world),
            45..55 => return self.entries.last().cloned(),
            55..58 => return world.dice.choice(&self.entries).cloned(),
            58..76 => exit(world),
            76..97 => meddle(world),
            _ => Some(Action::Redeem { ticket: TicketId(world.dice.u32(1..3)) }),
        };
        action.map(|action| Ask::new(Actor::Agent, action)).or_else(|| self.enter(world))
    }

    /// No two entries have the same bracket, which is how the oracle tells a retry.
    fn enter(&mut self, world: &mut World) -> Option<Ask> {
        let (pit, side) = (any_pit(world)?, if world.chance(70) { Side::Buy } else { Side::Sell });
        let (tick, serial) = (pit.instrument.tick, self.entries.len() as i64);
        let own = Some(Level::Distance(tick * (12 + 3 * serial)));
        let bracket = match world.dice.u8(..20) {
            0 => Bracket { stop: None, target: own },
            1 => Bracket { stop: Some(Level::Distance(tick * 20_000)), target: own },
            2..6 => {
                let stop = pit.price - tick * world.dice.i64(-5..70) * side.sign();
                Bracket { stop: Some(Level::Price(stop)), target: own }
            }
            6..12 => Bracket { stop: own, target: None },
            _ => Bracket { stop: own, target: own },
        };
        let size = world.dice.choice([1, 1, 2, 2, 2, 3, 3, 3, 3, 4, 1_000_000])?;
        let time_in_force = world.dice.choice([TimeInForce::Day, TimeInForce::Gtc])?;
        let plain = Proposal::new(pit.contract, side, size, any_kind(world, &pit)?);
        let proposal = Proposal { bracket, time_in_force, ..plain };
        let request_id = world.chance(60).then(|| serial.to_string());
        world.oracle.once_only.extend(request_id.as_ref().map(|_| proposal));
        self.entries.push(Ask { request_id, ..Ask::new(Actor::Agent, Action::Place(proposal)) });
        self.entries.last().cloned()
    }
}

/// The first contract is the likeliest, so that orders meet each other.
pub(crate) fn any_pit(world: &mut World) -> Option<Pit> {
    let index = if world.chance(40) { 0 } else { world.dice.usize(..world.exchange.pits.len()) };
    world.exchange.pits.get(index).copied()
}

pub(crate) fn any_kind(world: &mut World, pit: &Pit) -> Option<OrderKind> {
    let near = pit.price + pit.instrument.tick * world.dice.i64(-15..=15);
    let (market, limit) = (OrderKind::Market, OrderKind::Limit(near));
    world.dice.choice([market, market, market, limit, limit, OrderKind::Stop(near)])
}

/// An exit of any size from anything that is held, whoever holds it.
fn exit(world: &mut World) -> Option<Action> {
    world.read_fills();
    let pits = world.exchange.pits.clone();
    let held = pits.into_iter().filter(|pit| world.oracle.account(pit.contract).ours != 0);
    let held: Vec<_> = held.collect();
    let pit = if world.chance(10) { any_pit(world) } else { world.dice.choice(held) }?;
    let (contract, size) = (pit.contract, world.dice.u32(1..=3));
    let side = Side::of(-world.exchange.position(contract))?;
    Some(match world.dice.u8(..3) {
        0 => Action::Close { contract, keep: 0, reason: ExitReason::Agent },
        1 => Action::Reduce { contract, size },
        _ => Action::Place(Proposal::new(contract, side, size, any_kind(world, &pit)?)),
    })
}

/// Cancels, resizes or reprices any order, stops included.
fn meddle(world: &mut World) -> Option<Action> {
    let working: Vec<_> = world.exchange.working().collect();
    let listing = world.dice.choice(working)?;
    let order = if world.chance(5) { OrderId(world.dice.u64(..40)) } else { listing.id };
    if world.chance(30) {
        return Some(Action::Cancel { order });
    }
    let step = world.exchange.pit(listing.contract)?.instrument.tick * world.dice.i64(-10..=10);
    let size = world.chance(50).then(|| world.dice.u32(0..=4));
    let price = listing.kind.price().filter(|_| size.is_none() || world.chance(30));
    Some(Action::Modify { order, size, price: price.map(|price| price + step) })
}
