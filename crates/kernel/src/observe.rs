//! What an agent may see of an account.

use checkrein_market::{Contract, Date, Money, Price, Side, StrategyName, Symbol, Time};
use serde::Serialize;

use crate::{
    Concern, Facts, Lot, Mandate, Order, OrderId, OrderKind, Standing, State, Ticket, Trip,
    concerns, cover, exposure::Exposure, risk,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct View {
    pub now: Time,
    pub trading_day: Option<Date>,
    pub real: bool,
    pub halted: bool,
    pub needs_approval: bool,
    pub armed_until: Option<Time>,
    pub tripped: Option<Trip>,
    pub balance: Option<Money>,
    pub equity: Option<Money>,
    /// Today's fills, less fees.
    pub realised_today: Money,
    /// Closed and open.
    pub pnl_today: Money,
    /// What is still to lose if every stop is hit. `None` if it has no bound.
    pub open_risk: Option<Money>,
    pub daily_loss_limit: Money,
    /// What is left of that limit for new entries.
    pub daily_loss_left: Money,
    /// The most that the next entry may risk, under every limit.
    pub risk_budget: Money,
    pub open_symbols: u32,
    pub open_symbols_limit: u32,
    pub entries_today: u32,
    pub losses_today: u32,
    pub loss_streak: u32,
    pub positions: Vec<PositionView>,
    pub orders: Vec<OrderView>,
    pub tickets: Vec<Ticket>,
    pub prop: Option<PropView>,
    pub concerns: Vec<Concern>,
    /// Whether a mandate that was replaced today still binds.
    pub earlier_limits_apply: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Owner {
    Checkrein,
    Manual,
    LongTerm,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PositionView {
    pub contract_id: Contract,
    pub owner: Owner,
    pub direction: &'static str,
    pub size: u32,
    /// `None` for a long-term holding, whose cost is not ours to know.
    pub average_price: Option<Price>,
    pub open_pnl: Option<Money>,
    /// The loosest stop that is working at the broker.
    pub stop: Option<Price>,
    pub setup: Option<StrategyName>,
    pub closing: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub underlying: Option<UnderlyingView>,
}

/// The prices of an option's underlying at which Checkrein acts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UnderlyingView {
    pub symbol: Symbol,
    pub stop: Option<Price>,
    pub target: Option<Price>,
    pub next_roll: Option<Price>,
    pub rolls: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OrderView {
    /// `None` for the owner's own orders, which agents cannot touch.
    pub order_id: Option<OrderId>,
    pub contract_id: Contract,
    pub purpose: &'static str,
    pub status: &'static str,
    pub side: Side,
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub price: Option<Price>,
    pub size: u32,
    pub filled: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PropView {
    pub profile: String,
    pub standing: Standing,
    pub balance: Money,
    pub equity: Money,
    pub floor: Money,
    pub cushion: Money,
    pub profit: Money,
    /// The profit needed, which a large best day raises above the target.
    pub goal: Money,
    pub best_day: Money,
    pub days_traded: u32,
    pub done_for_today: bool,
}

pub fn observe(state: &State, facts: &Facts, mandate: &Mandate) -> View {
    let exposure = Exposure::of(state, facts);
    let limits = || mandate.in_force().map(|mandate| &mandate.limits);
    let (pnl_today, open_risk) = (risk::day_pnl(state, facts), exposure.open_risk(mandate).ok());
    let daily_loss_limit = limits().map(|limits| limits.daily_loss).min().unwrap_or_default();
    let used = open_risk
        .filter(|_| state.day.tripped.is_none())
        .map(|risk| risk::daily_loss_used(pnl_today, risk::open_pnl(state, facts), risk));
    let daily_loss_left =
        used.map_or(Money::ZERO, |used| (daily_loss_limit - used).max(Money::ZERO));
    let per_trade = mandate
        .in_force()
        .map(|mandate| risk::per_trade_limit(state, facts, mandate).unwrap_or_default());
    let by_firm = state.attempt.iter().zip(open_risk).flat_map(|(attempt, open_risk)| {
        let equity = attempt.equity(state, facts);
        let cushion = limits()
            .map(move |limits| attempt.cushion_room(equity, open_risk, limits.cushion_share));
        cushion.chain(attempt.daily_room(equity, open_risk))
    });
    View {
        now: facts.now,
        trading_day: state.day.span.map(|span| span.day),
        real: mandate.is_real(),
        halted: facts.halted,
        needs_approval: mandate.needs_approval(),
        armed_until: state.armed_until.filter(|_| state.is_armed(facts.now)),
        tripped: state.day.tripped,
        balance: facts.broker.balance,
        equity: risk::equity(state, facts),
        realised_today: state.day.realised,
        pnl_today,
        open_risk,
        daily_loss_limit,
        daily_loss_left,
        risk_budget: per_trade.chain(by_firm).fold(daily_loss_left, Money::min),
        open_symbols: exposure.symbol_count(),
        open_symbols_limit: limits().map(|limits| limits.open_symbols).min().unwrap_or_default(),
        entries_today: exposure.entries_today(),
        losses_today: state.day.losses,
        loss_streak: state.loss_streak,
        positions: positions(state, facts),
        orders: orders(state, facts),
        tickets: state.tickets.clone(),
        prop: prop(state, facts),
        concerns: concerns(state, facts, mandate),
        earlier_limits_apply: !mandate.superseded.is_empty(),
    }
}

fn positions(state: &State, facts: &Facts) -> Vec<PositionView> {
    let view = |lot: &Lot, owner| {
        let costed = (owner != Owner::LongTerm).then_some(lot);
        Some(PositionView {
            contract_id: lot.contract,
            owner,
            direction: Side::of(lot.size)?.direction(),
            size: lot.units(),
            average_price: costed.map(Lot::average_price),
            open_pnl: costed.map(|lot| lot.open_pnl(risk::mark(state, facts, lot))),
            stop: None,
            setup: None,
            closing: false,
            underlying: None,
        })
    };
    let ours = state.positions.iter().filter_map(|position| {
        let stops =
            cover::exits(state, position).filter(|order| order.is_stop_loss() && !order.held);
        let stop = stops
            .filter_map(|order| order.kind.price())
            .min_by_key(|&price| price * position.side().sign());
        let (setup, closing) = (position.trade.setup, position.closing.is_some());
        let underlying = state.option_trade(position.lot.contract).map(|option| UnderlyingView {
            symbol: option.underlying,
            stop: option.stop,
            target: option.target,
            next_roll: option.next_rung(),
            rolls: option.rolls.len(),
        });
        Some(PositionView {
            stop,
            setup,
            closing,
            underlying,
            ..view(&position.lot, Owner::Checkrein)?
        })
    });
    let owners = state.owners.iter().filter_map(|owners| {
        view(&owners.lot, if owners.long_term { Owner::LongTerm } else { Owner::Manual })
    });
    ours.chain(owners).collect()
}

fn orders(state: &State, facts: &Facts) -> Vec<OrderView> {
    let foreign = facts.broker.foreign().map(|order| OrderView {
        order_id: None,
        contract_id: order.contract,
        purpose: "manual",
        status: "working",
        side: order.side,
        kind: order.kind.name(),
        price: order.kind.price(),
        size: order.remaining,
        filled: 0,
    });
    state.orders.iter().map(OrderView::from).chain(foreign).collect()
}

impl From<&Order> for OrderView {
    fn from(order: &Order) -> Self {
        Self {
            order_id: Some(order.id),
            contract_id: order.contract,
            purpose: match order.kind {
                _ if order.id.is_entry() => "entry",
                OrderKind::Stop(_) => "stop",
                OrderKind::Limit(_) => "target",
                OrderKind::Market => "exit",
            },
            status: match order {
                _ if order.is_unknown() => "unknown",
                _ if order.remaining_if_changed() == 0 => "cancelling",
                Order { held: true, .. } => "waiting",
                _ => "working",
            },
            side: order.side,
            kind: order.kind.name(),
            price: order.kind.price(),
            size: order.size,
            filled: order.filled,
        }
    }
}

fn prop(state: &State, facts: &Facts) -> Option<PropView> {
    let attempt = state.attempt.as_ref()?;
    let equity = attempt.equity(state, facts);
    Some(PropView {
        profile: attempt.name.clone(),
        standing: attempt.standing,
        balance: attempt.balance,
        equity,
        floor: attempt.floor(),
        cushion: equity - attempt.floor(),
        profit: equity - attempt.profile.starting_balance,
        goal: attempt.goal(equity),
        best_day: attempt.best_day.max(equity - attempt.last_close),
        days_traded: attempt.days_traded(),
        done_for_today: attempt.is_done_for_today(equity, state.day.has_filled()),
    })
}
