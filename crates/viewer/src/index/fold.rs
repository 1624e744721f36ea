//! The index of one ledger, as a fold of its records.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
    sync::atomic::{AtomicU64, Ordering},
};

use checkrein_kernel::{Action, Change, OrderId, Request, State};
use checkrein_market::{Contract, Money, StrategyName, Symbol};
use checkrein_store::{Fold, Head, Stat};
use checkrein_tools::Subject;
use checkrein_trading::{Actor, Books, Decision, Entry, Ledger, Record, Ruling};

use super::{Asides, Closed, Decided, Epoch, Filled, Outcome, Place, Stops};

/// Every list is oldest first.
#[derive(Debug, Default)]
pub(crate) struct Index {
    /// How the file stood when it was last read.
    pub(super) file: Stat,
    pub(crate) head: Head,
    /// Why the rest of the ledger cannot be read.
    pub(crate) damage: Option<String>,
    pub(crate) books: Books,
    /// The last balance that the broker gave, less all that fills had realised by then.
    pub(crate) opening_balance: Option<Money>,
    pub(crate) decisions: Vec<Decided>,
    pub(crate) asides: Asides,
    pub(crate) trades: Vec<Closed>,
    pub(crate) fills: Vec<Filled>,
    pub(crate) stops: Stops,
    pub(crate) epochs: Vec<Epoch>,
    pub(crate) symbols: BTreeSet<Symbol>,
    pub(crate) setups: BTreeSet<StrategyName>,
    /// How often each check has refused.
    pub(crate) refusals: BTreeMap<&'static str, usize>,
    /// The line of the decision that sent each order.
    orders: BTreeMap<OrderId, u64>,
    /// The ledger's own may be lost or another version's, and only a turn can write them again.
    milestones: Vec<(Head, Books)>,
}

impl Index {
    /// The line of the decision that sent `order`, or the entry whose bracket it belongs to.
    pub(crate) fn decision_of(&self, order: OrderId) -> Option<u64> {
        let line = |order| self.orders.get(&order).copied();
        line(order).or_else(|| line(order.parent()?))
    }

    /// The latest milestone that `subject` follows, or else the ledger's start.
    pub(crate) fn milestone(&self, subject: Subject) -> (Head, Books) {
        let count = self.milestones.partition_point(|(head, books)| subject.follows(*head, books));
        self.milestones.get(..count).and_then(<[_]>::last).cloned().unwrap_or_default()
    }

    /// Whether the ledger has only grown since it was read, and was not repaired or replaced.
    pub(super) fn is_continued_by(&self, ledger: &Ledger, file: Stat) -> bool {
        let next = || ledger.log().read_from(self.head, |_| Ok(ControlFlow::Break(())));
        file.len > self.file.len && (self.damage.is_some() || next().is_ok())
    }

    /// Checks and takes in the lines that are new.
    pub(super) fn follow(&mut self, ledger: &Ledger, file: Stat, reached: &AtomicU64) {
        let read = ledger.log().read_from(self.head, |line| {
            let record = Record::of(line)?;
            self.take(Place::of(&line, record.at), &record);
            self.head = line.head;
            if Books::MILESTONE_EVERY.is_some_and(|every| self.head.lines.is_multiple_of(every)) {
                self.milestones.push((self.head, self.books.clone()));
            }
            reached.store(line.head.offset, Ordering::Relaxed);
            Ok(ControlFlow::Continue(()))
        });
        (self.file, self.damage) = (file, read.err().map(|error| error.to_string()));
    }

    fn take(&mut self, place: Place, record: &Record) {
        match &record.event {
            Entry::Decision(decision) => self.take_decision(place, decision),
            Entry::Reported(reported) => {
                reported.changes.iter().for_each(|one| self.take_change(one))
            }
            Entry::Change(change) => self.take_change(change),
            Entry::Rules(_) => {
                let agent = self.epochs.last().map(|last| last.agent.clone()).unwrap_or_default();
                self.epochs.push(Epoch { began: place, rules: place, agent });
            }
            _ => {}
        }
        let (trades, orders) = (&mut self.trades, &self.orders);
        self.books.fold(record, &mut |closed| {
            let decision = closed.trade.order.and_then(|order| orders.get(&order).copied());
            trades.push(Closed { result: closed.clone(), decision });
        });
        self.stops.follow(&self.books.state);
    }

    fn take_change(&mut self, change: &Change) {
        if let Change::Filled(fill) = change {
            let decision = fill.order.and_then(|order| self.decision_of(order));
            self.fills.push(Filled::of(fill, &self.books.state, decision));
        }
    }

    fn take_decision(&mut self, place: Place, decision: &Decision) {
        let state = &self.books.state;
        let (contract, setup) = subject(state, &decision.action).unzip();
        let (symbol, setup) = (contract.map(|contract| contract.symbol), setup.flatten());
        let is_entry = matches!(&decision.action, Action::Place(order) if !state.is_exit(order));
        let opening_balance = decision.facts.broker.balance.map(|now| now - state.realised);
        self.opening_balance = opening_balance.or(self.opening_balance);
        let (outcome, codes): (_, Box<[_]>) = match &decision.verdict {
            Ruling::Admitted(intent) => {
                if let Request::Place(order) = intent.request {
                    self.orders.insert(order.id, place.line);
                }
                (Outcome::Admitted, Box::default())
            }
            Ruling::NeedsApproval(_) => (Outcome::Ticket, Box::default()),
            Ruling::Refused(why) => (Outcome::Refused, why.iter().map(|why| why.code()).collect()),
        };
        codes.iter().for_each(|code| *self.refusals.entry(code).or_default() += 1);
        let replaced = self
            .epochs
            .last()
            .filter(|last| decision.by == Actor::Agent && last.agent != decision.agent);
        let epoch = replaced.map(|last| Epoch {
            began: place,
            rules: last.rules,
            agent: decision.agent.clone(),
        });
        self.epochs.extend(epoch);
        self.symbols.extend(symbol);
        self.setups.extend(setup);
        self.decisions.push(Decided {
            place,
            by: decision.by,
            outcome,
            is_entry,
            symbol,
            setup,
            codes,
        });
    }
}

/// The contract that `action` is about, and the setup that is traded in it.
fn subject(state: &State, action: &Action) -> Option<(Contract, Option<StrategyName>)> {
    let (contract, named) = match *action {
        Action::Place(proposal) => (proposal.contract, proposal.setup),
        Action::Redeem { ticket } => {
            state.ticket(ticket).map(|ticket| (ticket.proposal.contract, ticket.proposal.setup))?
        }
        Action::Modify { order, .. } | Action::Cancel { order } => {
            state.order(order).map(|order| (order.contract, order.terms.and_then(|t| t.setup)))?
        }
        Action::Close { contract, .. }
        | Action::Reduce { contract, .. }
        | Action::Roll { contract } => (contract, None),
    };
    Some((contract, named.or_else(|| state.position(contract)?.trade.setup)))
}
