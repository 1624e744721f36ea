//! What came of one replay, gathered from its ledger and its cycles. Its dates are the real ones.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
};

use checkrein_hosts::launch::Tokens;
use checkrein_kernel::Trade;
use checkrein_market::{Calendar, Date, Money, Time};
use checkrein_store::Digest;
use checkrein_tools::{Failure, History, Strategies, show};
use checkrein_trading::{AccountRef, Actor, Entry, Identity, Ledger, Ruling};
use serde::{Deserialize, Serialize};

use super::Setup;
use crate::{Cycle, Cycles, Kind, Runner};

/// The figures of a replay, or of one of its months.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    pub cycles: u64,
    pub failed_cycles: u64,
    /// The cycles in which a strategy had fired, and those of them in which nothing was ordered.
    pub signal_cycles: u64,
    pub stood_aside: u64,
    pub trades: u64,
    pub wins: u64,
    /// After fees, and before the model's cost.
    pub net_pnl: Money,
    pub total_r: f64,
    pub tokens: Tokens,
    /// Of the cycles whose cost is known.
    pub cost: Money,
    pub unpriced_cycles: u64,
}

impl Figures {
    pub fn net_of_cost(&self) -> Money {
        self.net_pnl - self.cost
    }

    pub fn mean_r(&self) -> Option<f64> {
        (self.trades > 0).then(|| self.total_r / self.trades as f64)
    }

    fn add_cycle(&mut self, cycle: &Cycle) {
        let has_signal = !cycle.opening.signals.is_empty();
        self.cycles += 1;
        self.failed_cycles += u64::from(cycle.failure().is_some());
        self.signal_cycles += u64::from(has_signal);
        self.stood_aside += u64::from(has_signal && cycle.stood_aside());
        if let Some(closing) = &cycle.closing {
            self.tokens += closing.tokens;
            self.cost += closing.cost.unwrap_or_default();
            self.unpriced_cycles += u64::from(closing.cost.is_none());
        }
    }

    fn add_trade(&mut self, trade: &Trade) {
        self.trades += 1;
        self.wins += u64::from(trade.net() > Money::ZERO);
        self.net_pnl += trade.net();
        self.total_r += trade.r_multiple().unwrap_or_default();
    }
}

/// What the agent made of one bar.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    /// What it asked for, whatever the gate said, such as `buy MNQ`.
    pub action: String,
    /// The result of the trades that it opened.
    pub net: Option<Money>,
}

impl Decision {
    pub const ASIDE: &str = "stand aside";
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub setup: Setup,
    pub start: Time,
    pub end: Time,
    /// Its model is all that the provider reported.
    pub identity: Identity,
    /// The hash of the strategies that were traded, in their order.
    pub strategies: Digest,
    pub figures: Figures,
    pub months: BTreeMap<String, Figures>,
    /// Each trading day's result after fees and cost.
    pub days: BTreeMap<Date, Money>,
    /// How often each check refused the agent.
    pub refusals: BTreeMap<String, u64>,
    /// The days on which it used up its cycles or its spend.
    pub exhausted_days: u64,
    /// How a prop attempt stands.
    pub attempt: Option<String>,
    pub decisions: BTreeMap<Time, Decision>,
    /// When each trade opened and closed, by the replay's own clock.
    pub(super) held: Vec<(Time, Time)>,
}

impl Outcome {
    pub(super) fn gather(runner: &mut Runner, setup: &Setup) -> Result<Self, Failure> {
        let (home, end, calendar) =
            (runner.context.home()?, runner.context.now()?, runner.schedule.calendar);
        let turn = runner.context.harness()?.turn(AccountRef::Name(&runner.account))?;
        let (identity, attempt) = (turn.identity(), turn.view().prop.as_ref().map(show::prop));
        let history = History::read(&home, turn.name(), Time::MIN..Time::MAX)?;
        drop(turn);
        let (start, refusals) = refusals(&Ledger::of(&home, &runner.account))?;
        let hash = |name: &checkrein_market::StrategyName| {
            Strategies::find(&runner.library, name.as_str()).map(Strategies::hash)
        };
        let strategies = runner.watch.strategies.iter().map(hash).collect::<Result<Vec<_>, _>>()?;
        let mut outcome = Self {
            start: real(setup, start.unwrap_or(end), calendar),
            end: real(setup, end, calendar),
            setup: setup.clone(),
            identity,
            strategies: Digest::of_json(&strategies),
            figures: Figures::default(),
            months: BTreeMap::new(),
            days: BTreeMap::new(),
            refusals,
            exhausted_days: runner.log.state().exhausted_days,
            attempt,
            decisions: BTreeMap::new(),
            held: Vec::new(),
        };
        outcome.take_cycles(&Cycles::of(&home, &runner.account), calendar)?;
        outcome.take_trades(&history, calendar);
        Ok(outcome)
    }

    fn take_cycles(&mut self, cycles: &Cycles, calendar: Calendar) -> Result<(), Failure> {
        let mut models = BTreeSet::new();
        cycles.each(|cycle| {
            let at = real(&self.setup, cycle.at, calendar);
            let cost = cycle.closing.as_ref().and_then(|closing| closing.cost).unwrap_or_default();
            self.add(calendar.trading_day(at), -cost, |figures| figures.add_cycle(&cycle));
            models.extend(cycle.closing.as_ref().and_then(|closing| closing.model.clone()));
            self.identity.agent.prompt = cycle.opening.identity.agent.prompt;
            if cycle.opening.kind == Kind::Bar {
                let orders: BTreeSet<_> =
                    cycle.calls.iter().filter_map(|call| call.order()).collect();
                let action = show::listed(
                    orders,
                    if cycle.stood_aside() { Decision::ASIDE } else { "fail" },
                );
                self.decisions.insert(at, Decision { action, net: None });
            }
        })?;
        self.identity.agent.model = Some(show::listed(models, &self.setup.agent));
        Ok(())
    }

    fn take_trades(&mut self, history: &History, calendar: Calendar) {
        for trade in history.trades.iter().map(|closed| &closed.trade) {
            let closed = trade.exit.map_or(trade.opened_at, |(at, _)| at);
            self.held.push((trade.opened_at, closed));
            let day = calendar.trading_day(real(&self.setup, closed, calendar));
            self.add(day, trade.net(), |figures| figures.add_trade(trade));
            let placed = trade.order.and_then(|order| history.orders.get(&order));
            let at = placed.map(|placed| real(&self.setup, placed.at, calendar));
            if let Some(decision) = at.and_then(|at| self.decisions.get_mut(&at)) {
                *decision.net.get_or_insert_default() += trade.net();
            }
        }
        // A day on which nothing happened is a result too.
        let first = Some(calendar.trading_day(self.start));
        let sessions = std::iter::successors(first, |day| day.tomorrow().ok())
            .take_while(|&day| day <= calendar.trading_day(self.end))
            .filter_map(|day| calendar.session(day));
        for session in sessions.filter(|one| one.open < self.end && self.start < one.close) {
            self.days.entry(session.day).or_default();
        }
    }

    fn add(&mut self, day: Date, amount: Money, count: impl Fn(&mut Figures)) {
        *self.days.entry(day).or_default() += amount;
        count(self.months.entry(day.strftime("%Y-%m").to_string()).or_default());
        count(&mut self.figures);
    }
}

fn real(setup: &Setup, time: Time, calendar: Calendar) -> Time {
    setup.blind.as_ref().map_or(time, |blind| blind.reveal(time, calendar))
}

/// When the ledger begins, and how often each check refused the agent.
fn refusals(ledger: &Ledger) -> Result<(Option<Time>, BTreeMap<String, u64>), Failure> {
    let (mut start, mut counts) = (None, BTreeMap::<String, u64>::new());
    ledger.since(Time::MIN, |_, record| {
        start.get_or_insert(record.at);
        if let Entry::Decision(decision) = record.event
            && let (Actor::Agent, Ruling::Refused(refusals)) = (decision.by, &decision.verdict)
        {
            refusals
                .iter()
                .for_each(|refusal| *counts.entry(refusal.code().into()).or_default() += 1);
        }
        ControlFlow::Continue(())
    })?;
    Ok((start, counts))
}
