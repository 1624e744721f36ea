//! What has been lost today, and what could still be.
//!
//! Risk is the loss at the stop, with fees, slippage and an allowance for overnight gaps. Without
//! a stop at the broker it is all that can be lost, which may have no bound.

use checkrein_market::{Contract, Instrument, Kind, Money, Percent, Price, Side};

use crate::{
    Attempt, Facts, Lot, Mandate, OrderKind, OwnersLot, Position, RiskLimit, State, cover,
    exposure::Exposure,
};

/// The loss of one unit that is held on `side` at `price`, its exit's fee included.
#[inline(always)]
pub(crate) fn unit_risk(
    mandate: &Mandate,
    instrument: &Instrument,
    side: Side,
    price: Price,
    stop: Option<Price>,
) -> Option<Money> {
    // Brokers do not hold stops on options reliably, so the whole premium is always at risk.
    let at_stop = stop.filter(|_| instrument.kind != Kind::Option).map(|stop| {
        let held_overnight = mandate.discipline.flat_by.is_none();
        let gap = price.abs().percent(if held_overnight {
            mandate.limits.gap_for(instrument)
        } else {
            Percent::ZERO
        });
        ((price - stop) * side.sign()).max(Price::ZERO) + slippage(mandate, instrument) + gap
    });
    let everything = (side == Side::Buy && instrument.kind != Kind::Future).then_some(price.abs());
    let points = match (at_stop, everything) {
        (Some(at_stop), Some(everything)) => at_stop.min(everything),
        (one, other) => one.or(other)?,
    };
    Some(instrument.point_value.value(points, 1) + instrument.fee_per_side)
}

#[inline]
pub(crate) fn slippage(mandate: &Mandate, instrument: &Instrument) -> Price {
    instrument.tick * mandate.fills.slippage_ticks.into()
}

/// The price at which a lot could be closed. While the broker disputes its quantity, as after a
/// split, the quote may be for other units, so the last known price stands in.
#[inline]
pub(crate) fn mark(state: &State, facts: &Facts, lot: &Lot) -> Price {
    let quote = facts.market(lot.contract).and_then(|market| market.quote);
    match (quote, Side::of(lot.size)) {
        (Some(quote), Some(side)) if !facts.disputes(state, lot.contract) => {
            quote.for_side(side.opposite())
        }
        _ => lot.mark,
    }
}

#[inline]
pub(crate) fn open_pnl(state: &State, facts: &Facts) -> Money {
    state.trading_lots().map(|lot| lot.open_pnl(mark(state, facts, lot))).sum()
}

/// Closed and open, after fees.
#[inline]
pub(crate) fn day_pnl(state: &State, facts: &Facts) -> Money {
    state.day.pnl(open_pnl(state, facts))
}

pub(crate) fn equity(state: &State, facts: &Facts) -> Option<Money> {
    Some(facts.broker.balance? + open_pnl(state, facts))
}

impl Attempt {
    pub(crate) fn equity(&self, state: &State, facts: &Facts) -> Money {
        self.equity_with(open_pnl(state, facts))
    }

    /// When the open positions stand at `open`.
    #[inline]
    pub(crate) fn equity_with(&self, open: Money) -> Money {
        self.balance + open
    }
}

/// The most that one trade may risk now. `None` if that depends on a balance we lack.
#[inline]
pub(crate) fn per_trade_limit(state: &State, facts: &Facts, mandate: &Mandate) -> Option<Money> {
    let limit = match mandate.limits.risk_per_trade {
        RiskLimit::Dollars(dollars) => dollars,
        RiskLimit::OfEquity(share) => equity(state, facts)?.percent(share),
    };
    Some(mandate.discipline.throttled(state.loss_streak).map_or(limit, |left| limit.percent(left)))
}

/// How much of a daily limit would be used if every stop were hit. A stop that gives back open
/// profit uses none, but profit that was banked makes no extra room.
#[inline]
pub(crate) fn daily_loss_used(day_pnl: Money, open_pnl: Money, open_risk: Money) -> Money {
    (open_risk - day_pnl.min(open_pnl.max(Money::ZERO))).max(Money::ZERO)
}

impl Exposure<'_> {
    /// What is still to lose from here, or the contract whose loss has no bound.
    pub(crate) fn open_risk(self, mandate: &Mandate) -> Result<Money, Contract> {
        let mut total = Money::ZERO;
        for position in &self.state.positions {
            total += self.position_risk(mandate, position).ok_or(position.lot.contract)?;
        }
        for OwnersLot { lot, .. } in self.state.owners.iter().filter(|owners| !owners.long_term) {
            total += self.owners_risk(mandate, lot).ok_or(lot.contract)?;
        }
        for entry in self.entries() {
            total += entry.terms.ok_or(entry.contract)?.unit_risk * entry.remaining().into();
        }
        Ok(total)
    }

    fn position_risk(self, mandate: &Mandate, position: &Position) -> Option<Money> {
        let exits =
            cover::exits(self.state, position).filter(|order| !order.held && !order.is_unknown());
        let stops = exits.filter_map(|order| match order.kind {
            OrderKind::Stop(price) => {
                Some((price, order.remaining().min(order.remaining_if_changed())))
            }
            // Should this exit fail, the stop goes back.
            OrderKind::Market => Some((position.stop?, order.remaining())),
            OrderKind::Limit(_) => None,
        });
        self.lot_risk(mandate, &position.lot, stops)
    }

    fn owners_risk(self, mandate: &Mandate, lot: &Lot) -> Option<Money> {
        let orders = self.facts.broker.foreign().filter(|order| order.contract == lot.contract);
        let stops = orders.filter_map(|order| match order.kind {
            OrderKind::Stop(price) if Side::of(-lot.size) == Some(order.side) => {
                Some((price, order.remaining))
            }
            _ => None,
        });
        self.lot_risk(mandate, lot, stops)
    }

    fn lot_risk(
        self,
        mandate: &Mandate,
        lot: &Lot,
        stops: impl Iterator<Item = (Price, u32)>,
    ) -> Option<Money> {
        let (side, instrument) =
            (Side::of(lot.size)?, &self.facts.market(lot.contract)?.instrument);
        let price = mark(self.state, self.facts, lot);
        let (mut bare, mut risk) = (lot.units(), Money::ZERO);
        for (stop, size) in stops {
            let covered = size.min(bare);
            risk += unit_risk(mandate, instrument, side, price, Some(stop))? * covered.into();
            bare -= covered;
        }
        if bare > 0 {
            risk += unit_risk(mandate, instrument, side, price, None)? * bare.into();
        }
        Some(risk)
    }
}
