//! How far time and prices can move before a duty can fall due, so that a backtest may skip bars.
//!
//! It may end a calm too early, and never too late. Whoever adds a duty that time or a price sets
//! off adds its bound here.

use checkrein_market::{Contract, Duration, Money, Price, Time};

use crate::{Facts, Mandate, Order, OrderKind, Position, State, Trailing, admit::Gate, risk};

/// If [`duties`](crate::duties) gave nothing, it goes on giving nothing before `until`, while each
/// quote stays inside its [`band`](Self::band) and nothing else in the state or the facts changes.
/// A position's [`Progress`](crate::Progress) is one such thing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Calm {
    pub until: Time,
    /// Whether the account is in so plain a state that the duties are known to give nothing now.
    pub is_certain: bool,
    /// What each position may lose, and gain, while all the others do the same.
    loss: Money,
    gain: Option<Money>,
}

/// The prices above `floor` and below `ceiling`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Band {
    pub floor: Price,
    pub ceiling: Price,
}

impl Band {
    pub const ANY: Self = Self { floor: Price::new(-i64::MAX, 0), ceiling: Price::MAX };
    pub const NONE: Self = Self { floor: Self::ANY.ceiling, ceiling: Self::ANY.floor };

    #[inline]
    pub fn holds(self, low: Price, high: Price) -> bool {
        (self.floor < low) & (high < self.ceiling)
    }

    /// The prices that are in both.
    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self { floor: self.floor.max(other.floor), ceiling: self.ceiling.min(other.ceiling) }
    }
}

#[inline(always)]
pub fn calm(state: &State, facts: &Facts, mandate: &Mandate) -> Calm {
    let gate = Gate { state, facts, mandate };
    let is_ours_alone =
        state.tickets.is_empty() && state.owners.is_empty() && state.options.is_empty();
    let Some(day) = state.day.span.filter(|_| is_ours_alone) else {
        return Calm { until: facts.now, is_certain: false, loss: Money::ZERO, gain: None };
    };
    let (loss, gain) = gate.room();
    let until = day.close.min(state.armed_until.unwrap_or(Time::MAX));
    let is_certain = loss > Money::ZERO
        && gain.is_none_or(|gain| gain >= Money::ZERO)
        && !facts.halted
        && state.day.tripped.is_none()
        && state.lost_targets.is_empty()
        && mandate.holdings.is_empty();
    let mut calm = Calm { until, is_certain, loss, gain };
    if !(state.positions.is_empty() && state.orders.is_empty()) {
        calm.narrow_to_exposure(gate);
    }
    calm.is_certain &= calm.until > facts.now;
    calm
}

/// How many legs the entry of `position` left, if they are all that it needs: they are at rest,
/// each for all of it, one is its stop, and no exit rule moves them.
#[inline]
fn own_legs(state: &State, position: &Position) -> Option<usize> {
    let entry = position.trade.order.filter(|entry| entry.is_entry())?;
    let covers = |leg: &&Order| {
        leg.pending.is_none()
            && !(leg.held || leg.obsolete)
            && (leg.side.opposite(), leg.remaining()) == (position.side(), position.lot.units())
    };
    let stop = state.order(entry.stop_leg()).filter(covers).filter(|leg| leg.is_stop_loss());
    let target = state.order(entry.target_leg()).filter(covers);
    let target = target.filter(|leg| matches!(leg.kind, OrderKind::Limit(_)));
    let is_fixed = position.exit_rules.is_none_or(|rules| !rules.read_bars());
    (is_fixed && stop.is_some()).then_some(1 + usize::from(target.is_some()))
}

impl Calm {
    #[inline(always)]
    fn narrow_to_exposure(&mut self, gate: Gate<'_>) {
        let (Gate { state, facts, .. }, mut legs) = (gate, 0);
        for position in &state.positions {
            let deadlines = gate.deadlines(position.lot.contract, position.trade.opened_at);
            let until = if position.closing.is_some() { facts.now } else { deadlines.next };
            let own = own_legs(state, position).filter(|_| !deadlines.any_passed);
            (self.until, legs) = (self.until.min(until), legs + own.unwrap_or(0));
            self.is_certain &= own.is_some();
        }
        if legs != state.orders.len() {
            (self.until, self.is_certain) = (self.until.min(gate.orders_rest_until()), false);
        }
        let each = |whole: Money| whole.share(1, state.positions.len().max(1) as i64);
        (self.loss, self.gain) = (each(self.loss), self.gain.map(each));
    }

    #[inline]
    pub fn band(&self, state: &State, facts: &Facts, contract: Contract) -> Band {
        let Some(lot) = state.position(contract).map(|position| &position.lot) else {
            return Band::ANY;
        };
        let mark = risk::mark(state, facts, lot);
        let points = |amount| lot.point_value.price(amount, lot.size.abs());
        let (against, with) = (points(self.loss), self.gain.map_or(Price::MAX, points));
        let (down, up) = if lot.size > 0 { (against, with) } else { (with, against) };
        Band { floor: mark - down, ceiling: mark + up }
    }
}

impl Gate<'_> {
    /// What the account may lose before a limit trips, and gain before an intraday floor rises.
    #[inline]
    fn room(self) -> (Money, Option<Money>) {
        let Self { state, facts, mandate } = self;
        let limits = mandate.in_force().map(|mandate| mandate.limits.daily_loss);
        let open = if state.holds_nothing() { Money::ZERO } else { risk::open_pnl(state, facts) };
        let ours = limits.fold(Money::MAX, Money::min) + state.day.pnl(open);
        let Some(attempt) = state.attempt.as_ref().filter(|attempt| attempt.is_running()) else {
            return (ours, None);
        };
        let equity = attempt.equity_with(open);
        let daily = attempt.profile.daily_loss.map(|limit| limit + equity - attempt.last_close);
        let loss = ours.min(equity - attempt.floor()).min(daily.unwrap_or(Money::MAX));
        (loss, (attempt.profile.trailing == Trailing::Intraday).then(|| attempt.peak - equity))
    }

    #[inline(never)]
    fn orders_rest_until(self) -> Time {
        self.state.orders.iter().map(|order| self.rests_until(order)).fold(Time::MAX, Time::min)
    }

    fn rests_until(self, order: &Order) -> Time {
        // A leg that waits beside a position counts as its cover only for a moment.
        let is_waking = order.held && self.state.position(order.contract).is_some();
        match &order.terms {
            _ if order.pending.is_some() || is_waking => self.facts.now,
            None => Time::MAX,
            Some(terms) => {
                let life = terms.exit_rules.and_then(|rules| {
                    let bar = rules.timeframe.duration().millis();
                    Some(Duration::from_millis(bar.saturating_mul(rules.entry_bars?.into())))
                });
                let lapses = life.map_or(Time::MAX, |life| terms.sent_at + life);
                let has_windows = |mandate: &Mandate| {
                    let rules = &mandate.discipline;
                    !(rules.entry_windows.is_empty() && rules.no_entry_windows.is_empty())
                };
                let may_be_barred =
                    order.kind != OrderKind::Market && self.mandate.in_force().any(has_windows);
                let lapses = if may_be_barred { self.facts.now } else { lapses };
                lapses.min(self.deadlines(order.contract, terms.sent_at).next)
            }
        }
    }
}
