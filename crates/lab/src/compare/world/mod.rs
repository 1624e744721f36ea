//! One account with a market and a broker that do as each move says.
//!
//! The kernel makes every decision and keeps every book. All else is as favourable as it can be: the
//! feed is fresh, the strategy has fired, the journal is written and the owner approves at once.

mod broker;
mod market;

use std::collections::BTreeMap;

use checkrein_kernel::{
    Action, Answer, Bracket, Change, Duty, Event, ExitReason, Facts, Level, Order, OrderKind,
    Proposal, Refusal, State, TicketEnding, Verdict, View, admit, apply, duties, observe,
};
use checkrein_market::{Contract, Duration, Side, Symbol};
use twox_hash::XxHash3_128;

use super::{Act, Move, Ruling, Setting, Terms};

/// After each entry, so that a limit on their rate is not what a question finds.
const PACE: Duration = Duration::minutes(1);
/// Far more than flattening every position takes.
const MOST_DUTIES: usize = 1000;

type Ruled = (Ruling, Vec<Refusal>);

/// What stays the same throughout a comparison.
#[derive(Debug, Clone, Copy)]
pub(super) struct Stage<'a> {
    pub(super) terms: &'a Terms,
    pub(super) setting: &'a Setting,
}

#[derive(Debug, Clone)]
pub(super) struct World {
    state: State,
    facts: Facts,
    /// How many ticks each price is from its first.
    moved: BTreeMap<Symbol, i64>,
}

impl World {
    pub(super) fn new(stage: Stage<'_>) -> Self {
        let mut facts = Facts { now: stage.setting.at, watched: true, ..Facts::default() };
        facts.broker.foreign_orders = Some(Vec::new());
        let mut world = Self { state: State::default(), facts, moved: BTreeMap::new() };
        for &holding in stage.terms.mandate.holdings.keys() {
            world.watch(stage, holding);
        }
        for attempt in stage.terms.attempt.iter().cloned() {
            world.record(Change::AttemptBegan(Box::new(attempt)));
        }
        world.do_duties(stage);
        world
    }

    pub(super) fn view(&self, stage: Stage<'_>) -> View {
        observe(&self.state, &self.facts, &stage.terms.mandate)
    }

    /// All that its future depends on. The other facts follow from these.
    fn essence(&self) -> impl PartialEq + serde::Serialize {
        let Facts { now, halted, broker, .. } = &self.facts;
        (&self.state, now, halted, &broker.foreign_orders, &self.moved)
    }

    pub(super) fn is_as(&self, other: &Self) -> bool {
        self.essence() == other.essence()
    }

    pub(super) fn key(&self) -> String {
        let bytes = serde_json::to_vec(&self.essence()).unwrap_or_default();
        format!("{:032x}", XxHash3_128::oneshot(&bytes))
    }

    /// Makes the move and does the duties that follow. An agent's move has a verdict.
    pub(super) fn play(&mut self, stage: Stage<'_>, Move { act, symbol }: Move) -> Option<Ruled> {
        let contract = symbol.map(|symbol| stage.terms.catalog.get(symbol).front(stage.setting.at));
        let action = contract.and_then(|contract| {
            self.watch(stage, contract);
            self.befall(contract, act);
            self.action(stage, contract, act)
        });
        match act {
            Act::Halt | Act::Resume => self.facts.halted = act == Act::Halt,
            Act::NewDay => self.pass_the_night(stage),
            Act::Restart => self.restart(),
            _ => {}
        }
        let is_lost = matches!(act, Act::Propose { lost: true, .. } | Act::Cancel { lost: true });
        let ruled = action.map(|action| self.decide(stage, &action, is_lost));
        if matches!((act, &ruled), (Act::Propose { .. }, Some((_, refusals))) if refusals.is_empty())
        {
            self.set_clock(self.facts.now + PACE);
        }
        self.do_duties(stage);
        ruled
    }

    /// What the agent asks for, if the move is the agent's and has something to act on.
    fn action(&mut self, stage: Stage<'_>, contract: Contract, act: Act) -> Option<Action> {
        let (tick, held) = (self.instrument(contract)?.tick, self.state.position(contract));
        Some(match act {
            Act::Propose { side, size, stop, .. } => {
                let stop = stop.map(|ticks| Level::Distance(tick * ticks.into()));
                let kind = OrderKind::Limit(self.price(contract)?);
                let setup = self.satisfy_discipline(stage, contract.symbol, side);
                let bracket = Bracket { stop, target: None };
                Action::Place(Proposal {
                    bracket,
                    setup,
                    ..Proposal::new(contract, side, size, kind)
                })
            }
            Act::Cancel { .. } => Action::Cancel { order: self.entry(contract)?.id },
            Act::Close => {
                held.map(|_| Action::Close { contract, keep: 0, reason: ExitReason::Agent })?
            }
            Act::Reduce { size } => held.map(|_| Action::Reduce { contract, size })?,
            Act::MoveStop { ticks } => {
                let stop = self.stop(contract)?;
                let price = stop.kind.price()? - tick * i64::from(ticks) * stop.side.sign();
                Action::Modify { order: stop.id, size: None, price: Some(price) }
            }
            Act::ShrinkStop => {
                let stop = self.stop(contract)?;
                Action::Modify { order: stop.id, size: stop.size.checked_sub(1), price: None }
            }
            Act::CancelStop => Action::Cancel { order: self.stop(contract)?.id },
            _ => return None,
        })
    }

    fn decide(&mut self, stage: Stage<'_>, action: &Action, is_lost: bool) -> Ruled {
        self.report(stage);
        match admit(&self.state, &self.facts, &stage.terms.mandate, action) {
            Verdict::Admitted(admitted) => {
                let order = admitted.request().order();
                let answer =
                    if is_lost { Answer::Unknown(String::new()) } else { Answer::Accepted };
                self.record(Change::Intended(*admitted.intent()));
                self.record(Change::Answered { order, answer });
                if !is_lost {
                    self.carry_out(order);
                }
                (Ruling::Admitted, Vec::new())
            }
            Verdict::NeedsApproval(waiting) => {
                let ticket = waiting.id;
                self.record(Change::Ticketed(waiting));
                self.record(Change::Approved { ticket });
                match self.decide(stage, &Action::Redeem { ticket }, is_lost) {
                    (Ruling::Admitted, _) => (Ruling::NeedsApproval, Vec::new()),
                    refused => {
                        self.record(Change::TicketEnded { ticket, how: TicketEnding::Refused });
                        refused
                    }
                }
            }
            Verdict::Refused(refusals) => (Ruling::Refused, refusals),
        }
    }

    fn do_duties(&mut self, stage: Stage<'_>) {
        let mut refused = Vec::new();
        for _ in 0..MOST_DUTIES {
            self.report(stage);
            let due = duties(&self.state, &self.facts, &stage.terms.mandate);
            match due.into_iter().find(|duty| !refused.contains(duty)) {
                Some(Duty::Record(change)) => self.record(change),
                Some(Duty::Act(action)) => {
                    let (ruling, _) = self.decide(stage, &action, false);
                    refused.extend((ruling == Ruling::Refused).then_some(Duty::Act(action)));
                }
                None => break,
            }
        }
        for _ in 0..self.state.day.unreviewed {
            self.record(Change::Reviewed);
        }
    }

    /// The state comes back from the form in which a snapshot keeps it.
    fn restart(&mut self) {
        let stored = serde_json::to_vec(&self.state).unwrap_or_default();
        self.state = serde_json::from_slice(&stored).unwrap_or_default();
    }

    fn record(&mut self, change: Change) {
        apply(&mut self.state, &Event { at: self.facts.now, change });
    }

    fn entry(&self, contract: Contract) -> Option<&Order> {
        self.state.entries().find(|order| order.contract == contract)
    }

    fn stop(&self, contract: Contract) -> Option<&Order> {
        self.state.orders.iter().find(|order| {
            order.contract == contract && !order.held && matches!(order.kind, OrderKind::Stop(_))
        })
    }

    fn side_held(&self, contract: Contract) -> Option<Side> {
        let lots = self.state.trading_lots().filter(|lot| lot.contract == contract);
        Side::of(lots.map(|lot| lot.size).sum())
    }
}
