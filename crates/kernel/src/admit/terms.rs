//! Refuses an entry that is malformed, not allowed, or at odds with what is already there.

use checkrein_market::{Instrument, Kind, Price, Side};

use super::{
    Refusals,
    entry::{Entry, Priced, amount},
    require,
};
use crate::{Level, OrderKind, Refusal, hours};

#[inline(always)]
pub(super) fn check(entry: &Entry<'_>, refusals: &mut Refusals) {
    let Entry { proposal, instrument, .. } = *entry;
    let (contract, symbol) = (proposal.contract, instrument.symbol);
    refusals
        .check(require(entry.mandate.allows(instrument), || Refusal::SymbolNotAllowed { symbol }));
    refusals.check(check_restricted(entry));
    let expiring = hours::is_expiring(entry.market, entry.facts.now);
    refusals.check(require(!expiring, || Refusal::Expiring { contract }));
    let writes_option = instrument.kind == Kind::Option && proposal.side == Side::Sell;
    refusals.check(require(!writes_option, || Refusal::ShortOption));
    refusals.check(require(proposal.size > 0, || Refusal::ZeroSize));
    let (stop, target) = (proposal.bracket.stop.map(amount), proposal.bracket.target.map(amount));
    for price in [stop, target, proposal.kind.price()] {
        refusals.check(price.map_or(Ok(()), |price| check_tick(instrument, price)));
    }
    if let Some(priced) = &entry.priced {
        refusals
            .check(require(priced.unit_risk.is_some() || writes_option, || Refusal::StopRequired));
        refusals.check(check_stop(entry, priced));
        refusals.check(check_target(entry, priced));
        refusals.check(check_band(entry, priced));
        refusals.check(entry.exposure.search(Ok(()), |_| check_crossing(entry, priced)));
    }
    if proposal.bracket.on_underlying().is_some() {
        refusals.check(super::option::check_underlying(entry));
    }
    refusals.check(check_sign(entry));
    refusals.check(entry.exposure.search(Ok(()), |_| check_holder(entry)));
}

#[inline]
pub(super) fn check_tick(instrument: &Instrument, price: Price) -> Result<(), Refusal> {
    require(instrument.is_on_tick(price), || Refusal::OffTick { price, tick: instrument.tick })
}

/// Only a future's price can be zero or less.
#[inline]
fn check_sign(entry: &Entry<'_>) -> Result<(), Refusal> {
    let Some(price) = entry.proposal.kind.price() else { return Ok(()) };
    require(price > Price::ZERO || entry.instrument.kind == Kind::Future, || {
        Refusal::PriceNotPositive { price }
    })
}

#[inline]
fn check_restricted(entry: &Entry<'_>) -> Result<(), Refusal> {
    let restricted = entry.mandate.restriction(entry.instrument);
    restricted.map_or(Ok(()), |symbol| Err(Refusal::RestrictedSymbol { symbol }))
}

#[inline]
fn check_stop(entry: &Entry<'_>, priced: &Priced) -> Result<(), Refusal> {
    let (side, sign) = (entry.proposal.side, entry.proposal.side.sign());
    // A limit beyond the market fills at the market, and a stop between the two would be hit at once.
    let price = match (entry.proposal.kind, entry.proposal.bracket.stop) {
        (OrderKind::Limit(limit), Some(Level::Price(_))) => {
            (limit * sign).min(priced.quote * sign) * sign
        }
        (kind, _) => kind.price().unwrap_or(priced.quote),
    };
    let Some(stop) = entry.proposal.bracket.stop_from(price, side) else { return Ok(()) };
    require((price - stop) * sign > Price::ZERO, || Refusal::StopMisplaced { stop, price })
}

#[inline]
fn check_target(entry: &Entry<'_>, priced: &Priced) -> Result<(), Refusal> {
    let (side, price) = (entry.proposal.side, priced.fill);
    let Some(target) = entry.proposal.bracket.target_from(price, side) else { return Ok(()) };
    require((target - price) * side.sign() > Price::ZERO, || Refusal::TargetMisplaced {
        target,
        price,
    })
}

#[inline]
fn check_band(entry: &Entry<'_>, &Priced { quote, .. }: &Priced) -> Result<(), Refusal> {
    let Some((band, price)) = entry.mandate.limits.price_band.zip(entry.proposal.kind.price())
    else {
        return Ok(());
    };
    let beyond = (price - quote).abs() - quote.abs().percent(band);
    require(beyond <= Price::ZERO || beyond <= super::option::band_room(entry), || {
        Refusal::PriceBand { price, quote, band }
    })
}

/// Any entry of ours on the other side, or any resting order there that this one could trade with.
#[inline]
fn check_crossing(entry: &Entry<'_>, priced: &Priced) -> Result<(), Refusal> {
    let (contract, side) = (entry.proposal.contract, entry.proposal.side);
    let opposes = |other, other_side| other == contract && other_side != side;
    let would_trade = |kind| match kind {
        OrderKind::Market => true,
        OrderKind::Limit(limit) => (priced.fill - limit) * side.sign() >= Price::ZERO,
        OrderKind::Stop(_) => false,
    };
    let mut ours = entry
        .state
        .orders
        .iter()
        .filter(|order| !order.held && opposes(order.contract, order.side));
    let mut foreign =
        entry.facts.broker.foreign().filter(|order| opposes(order.contract, order.side));
    let crosses = ours.any(|order| order.id.is_entry() || would_trade(order.kind))
        || foreign.any(|order| would_trade(order.kind));
    require(!crosses, || Refusal::CrossesOwnOrder { contract })
}

#[inline]
fn check_holder(entry: &Entry<'_>) -> Result<(), Refusal> {
    let (contract, side) = (entry.proposal.contract, entry.proposal.side);
    let owners = entry.state.owners_lot(contract).and_then(|owners| Side::of(owners.lot.size));
    require(owners != Some(side.opposite()), || Refusal::OwnersPosition { contract })?;
    // A leftover exit on this side could fill along with the entry, and a close would undo it.
    let position = entry.state.position(contract);
    let mut exits =
        entry.state.orders.iter().filter(|o| o.contract == contract && !o.id.is_entry() && !o.held);
    let unsettled = match position {
        Some(position) => position.closing.is_some() || position.side() != side,
        None => exits.next().is_some(),
    };
    require(!unsettled, || Refusal::PositionClosing { contract })
}
