//! What the owner should hear about, for as long as it lasts.

use std::fmt;

use checkrein_market::Contract;
use serde::{Deserialize, Serialize};

use crate::{
    Facts, Mandate, OrderId, OrderKind, Source, State, Trip, admit::Gate, cover::Cover, hours,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Concern {
    Unreadable(Source),
    StaleFeed(Contract),
    OrderUnknown(OrderId),
    PositionMismatch(Contract),
    Unprotected(Contract),
    AccidentalPosition(Contract),
    /// The owner's own exit still works for a position that Checkrein has taken over.
    OwnersExit(Contract),
    OtherHome(Contract),
    Tripped(Trip),
}

impl Concern {
    pub fn code(&self) -> &'static str {
        match self {
            Self::Unreadable(_) => "unreadable",
            Self::StaleFeed(_) => "stale_feed",
            Self::OrderUnknown(_) => "order_unknown",
            Self::PositionMismatch(_) => "position_mismatch",
            Self::Unprotected(_) => "unprotected",
            Self::AccidentalPosition(_) => "accidental_position",
            Self::OwnersExit(_) => "owners_exit",
            Self::OtherHome(_) => "other_home",
            Self::Tripped(_) => "tripped",
        }
    }

    /// Whether every entry is refused while it lasts.
    pub fn blocks_entries(&self) -> bool {
        matches!(
            self,
            Self::Unreadable(_)
                | Self::OrderUnknown(_)
                | Self::PositionMismatch(_)
                | Self::OtherHome(_)
                | Self::Tripped(_)
        )
    }

    /// Whether money may be at risk beyond what the mandate allows.
    pub fn is_urgent(&self) -> bool {
        !matches!(self, Self::StaleFeed(_) | Self::Tripped(_))
    }
}

impl fmt::Display for Concern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(source) => {
                write!(f, "{source} cannot be read, so entries are refused")
            }
            Self::StaleFeed(contract) => {
                write!(f, "prices for {contract} have stopped, so entries are refused")
            }
            Self::OrderUnknown(order) => write!(
                f,
                "the outcome of order {order} is unknown; if that lasts, check the broker and run \
                 `checkrein resolve --order {order}`"
            ),
            Self::PositionMismatch(contract) => write!(
                f,
                "the broker's position in {contract} differs from its fills; if that lasts, check \
                 the broker and run `checkrein resolve {contract}`"
            ),
            Self::Unprotected(contract) => {
                write!(f, "part of {contract} has no stop at the broker")
            }
            Self::AccidentalPosition(contract) => {
                write!(
                    f,
                    "an exit overshot and opened a position in {contract}, which is being closed"
                )
            }
            Self::OwnersExit(contract) => write!(
                f,
                "cancel your own order in {contract} at the broker, or it could open a new position"
            ),
            Self::OtherHome(contract) => write!(
                f,
                "another Checkrein home has an order in {contract} on this account, so entries are refused"
            ),
            Self::Tripped(limit) => {
                write!(f, "{limit} was reached; positions are closed and entries refused today")
            }
        }
    }
}

pub fn concerns(state: &State, facts: &Facts, mandate: &Mandate) -> Vec<Concern> {
    let lists = [
        (facts.broker.positions.is_none(), Source::Positions),
        (facts.broker.foreign_orders.is_none(), Source::Orders),
    ];
    let missing = lists.into_iter().filter_map(|(missing, source)| missing.then_some(source));
    let mut concerns: Vec<_> =
        facts.unreadable.iter().copied().chain(missing).map(Concern::Unreadable).collect();
    let stale = facts
        .markets
        .iter()
        .filter(|m| m.quote.is_some() && hours::check_quote(mandate, m, facts.now).is_err());
    concerns.extend(stale.map(|market| Concern::StaleFeed(market.contract)));
    let unknown = state.orders.iter().filter(|order| order.is_unknown() && !order.held);
    concerns.extend(unknown.map(|order| Concern::OrderUnknown(order.id)));
    concerns.extend(
        facts.broker.mismatch(state).map(|(contract, _)| Concern::PositionMismatch(contract)),
    );
    for position in &state.positions {
        let (contract, cover) =
            (position.lot.contract, Cover::of(Gate { state, facts, mandate }, position));
        let mut foreign = facts.broker.foreign().filter(|order| order.contract == contract);
        if position.was_adopted() && foreign.any(|order| order.side != position.side()) {
            concerns.push(Concern::OwnersExit(contract));
        }
        if position.is_accidental() {
            concerns.push(Concern::AccidentalPosition(contract));
        } else if position
            .stop
            .is_some_and(|stop| cover.resting(OrderKind::Stop(stop)) < cover.not_leaving())
        {
            concerns.push(Concern::Unprotected(contract));
        }
    }
    concerns.extend(facts.broker.other_home().map(Concern::OtherHome));
    concerns.extend(state.day.tripped.map(Concern::Tripped));
    concerns
}
