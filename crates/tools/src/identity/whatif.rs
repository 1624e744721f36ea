//! Puts a ledger's recorded proposals through another mandate.
//!
//! Each is judged by the kernel on the state and facts that were recorded. Those are what the other
//! mandate would have met only up to the first point where it would have done something else.

use std::{fmt, ops::ControlFlow};

use checkrein_kernel::{
    Action, Change, Duty, Event, Facts, Mandate, State, Trip, admit, apply, duties,
};
use checkrein_market::{Catalog, Time};
use checkrein_store::{Digest, Home, LogError};
use checkrein_trading::{Actor, Books, Decision, Entry, Ledger, Record, Rules, Ruling};
use serde::Serialize;

use crate::show::{count, inert, story};

#[derive(Debug, Clone, Default, Serialize)]
pub struct WhatIf {
    pub account: String,
    /// Of the other mandate.
    pub identity: Digest,
    /// How many decisions were put through it.
    pub judged: usize,
    /// How many of those it refuses too, but with other checks.
    pub refused_otherwise: usize,
    pub differences: Vec<Otherwise>,
    /// Where history would first have taken another course.
    pub parts_at: Option<Parting>,
    /// What the ledger cannot tell.
    pub unknowns: Vec<&'static str>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Otherwise {
    pub line: u64,
    pub at: Time,
    pub action: Action,
    pub recorded: Ruling,
    pub would_be: Ruling,
    /// Whether history is the same up to here, so that the state it was judged on would have arisen.
    pub is_certain: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct Parting {
    pub line: u64,
    pub at: Time,
    pub why: String,
}

struct Judge<'a> {
    other: &'a Rules,
    books: Books,
    /// Whether the other mandate's daily limit has been reached on the day of the latest record.
    is_tripped: bool,
    found: WhatIf,
}

impl WhatIf {
    /// Judges the decisions from `since` on.
    pub fn of(home: &Home, account: &str, other: &Rules, since: Time) -> Result<Self, LogError> {
        let found = Self { account: account.into(), identity: other.hash(), ..Self::default() };
        let ledger = Ledger::of(home, account);
        let (from, books) = ledger.log().milestone(|_, books| books.state.now < since);
        let mut judge = Judge { other, books, is_tripped: false, found };
        ledger.after(from, |line, record| {
            if record.at >= since {
                judge.take(line, &record);
            } else {
                judge.books.fold(&record, &mut |_| {});
            }
            ControlFlow::Continue(())
        })?;
        Ok(judge.found)
    }
}

impl Judge<'_> {
    fn take(&mut self, line: u64, record: &Record) {
        let (day, mut parting) = (self.books.state.day.span, None);
        match (&record.event, &self.books.rules) {
            (Entry::Decision(decision), Some(rules)) if !decision.is_the_turns() => {
                let recorded = rules.effective();
                self.found.note_unknowns(rules, self.other);
                self.decide(line, record.at, decision, &recorded);
            }
            (Entry::Change(Change::Tripped(Trip::DailyLoss)), Some(rules)) if !self.is_tripped => {
                let limits = rules.effective().in_force().map(|one| one.limits.daily_loss).min();
                self.is_tripped = Some(self.other.mandate.limits.daily_loss) <= limits;
                parting = (!self.is_tripped)
                    .then_some("the daily limit was reached, and the other is higher");
            }
            _ => {}
        }
        self.books.fold(record, &mut |_| {});
        self.is_tripped &= self.books.state.day.span == day;
        // With nothing held, the day's loss needs no price.
        if matches!(record.event, Entry::Reported(_)) && self.books.state.lots().next().is_none() {
            let facts = Facts { now: record.at, ..Facts::default() };
            let recorded = self.books.rules.as_ref().map(Rules::effective);
            if !self.is_tripped && trips(&self.state(), &facts, &self.other.mandate) {
                self.is_tripped = true;
                let was_too = self.books.state.day.tripped.is_some()
                    || recorded.is_some_and(|mandate| trips(&self.books.state, &facts, &mandate));
                parting = (!was_too).then_some("the other daily limit would have been reached");
            }
        }
        parting.into_iter().for_each(|why| self.part(line, record.at, why.into()));
    }

    /// The recorded state, but with the daily limit tripped or not as the other mandate has it.
    fn state(&self) -> State {
        let mut state = self.books.state.clone();
        state.day.tripped.take_if(|trip| *trip == Trip::DailyLoss);
        if self.is_tripped {
            apply(&mut state, &Event { at: Time::MIN, change: Change::Tripped(Trip::DailyLoss) });
        }
        state
    }

    fn decide(&mut self, line: u64, at: Time, decision: &Decision, recorded: &Mandate) {
        let (other, facts) =
            (&self.other.mandate, priced(&decision.facts, &self.other.instruments));
        let were_due = duties(&self.books.state, &decision.facts, recorded);
        let due = duties(&self.state(), &facts, other);
        self.is_tripped |= trips(&self.state(), &facts, other);
        if let Some(duty) = due.iter().find(|duty| !were_due.contains(duty)) {
            let duty = match duty {
                Duty::Act(action) => format!("the harness would by now have had to {action}"),
                Duty::Record(change) => format!("by now, {}", story::change(change)),
            };
            self.part(line, at, duty);
        }
        let own = Duty::Act(decision.action);
        if decision.by == Actor::Duty && were_due.contains(&own) && !due.contains(&own) {
            self.part(line, at, format!("the harness would not have had to {}", decision.action));
        }
        let would_be = Ruling::from(&admit(&self.state(), &facts, other, &decision.action));
        self.found.judged += 1;
        match (&decision.verdict, &would_be) {
            (Ruling::Admitted(_), Ruling::Admitted(_))
            | (Ruling::NeedsApproval(_), Ruling::NeedsApproval(_)) => {}
            (Ruling::Refused(recorded), Ruling::Refused(others)) => {
                let is_alike =
                    recorded.iter().map(|one| one.code()).eq(others.iter().map(|one| one.code()));
                self.found.refused_otherwise += usize::from(!is_alike);
            }
            (recorded, _) => {
                let (action, recorded) = (decision.action, recorded.clone());
                let is_certain = self.found.parts_at.is_none();
                self.found.differences.push(Otherwise {
                    line,
                    at,
                    action,
                    recorded,
                    would_be,
                    is_certain,
                });
                self.part(line, at, "this decision would have gone another way".into());
            }
        }
    }

    fn part(&mut self, line: u64, at: Time, why: String) {
        self.found.parts_at.get_or_insert(Parting { line, at, why });
    }
}

impl WhatIf {
    fn note_unknowns(&mut self, recorded: &Rules, others: &Rules) {
        let (was, other) = (&recorded.mandate, &others.mandate);
        let unknowns = [
            (
                other.limits.daily_loss < was.limits.daily_loss,
                "Prices between decisions are not recorded, so an open loss may have reached the lower daily limit unseen.",
            ),
            (
                other.discipline.flat_by != was.discipline.flat_by,
                "A flat-by time that falls between two decisions shows only if something is still open at the second.",
            ),
            (
                other.discipline.news_blackouts && !was.discipline.news_blackouts,
                "Blackouts are recorded only under a mandate that heeds them, so none is counted here.",
            ),
            (
                (&other.prop, &others.profile) != (&was.prop, &recorded.profile),
                "A prop attempt is as recorded, so the other mandate's profile is not applied.",
            ),
            (
                (other.fills, other.starting_balance, &others.instruments)
                    != (was.fills, was.starting_balance, &recorded.instruments),
                "Fills, fees and the balance are as recorded, though the other mandate states other terms for them.",
            ),
        ];
        for (_, unknown) in unknowns.into_iter().filter(|&(applies, _)| applies) {
            if !self.unknowns.contains(&unknown) {
                self.unknowns.push(unknown);
            }
        }
    }
}

fn trips(state: &State, facts: &Facts, mandate: &Mandate) -> bool {
    duties(state, facts, mandate).contains(&Duty::Record(Change::Tripped(Trip::DailyLoss)))
}

/// The same quotes, of the instruments as `catalog` has them.
fn priced(facts: &Facts, catalog: &Catalog) -> Facts {
    let mut facts = facts.clone();
    for market in &mut facts.markets {
        market.instrument = catalog.get(market.contract.symbol);
    }
    facts
}

impl fmt::Display for WhatIf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { account, identity, judged, differences, .. } = self;
        let (differing, judged) = (differences.len(), count(*judged, "decision"));
        write!(
            f,
            "Account {account} under harness {}: {differing} of {judged} would differ.",
            identity.short()
        )?;
        let list = |f: &mut fmt::Formatter<'_>, is_certain: bool| {
            differences.iter().filter(|one| one.is_certain == is_certain).try_for_each(|one| {
                let [was, would_be] =
                    [&one.recorded, &one.would_be].map(|ruling| inert(&story::ruling(ruling)));
                let Otherwise { line, at, action, .. } = one;
                write!(
                    f,
                    "\n\nLine {line}, {at}: {action}\n  was       {was}\n  would be  {would_be}"
                )
            })
        };
        list(f, true)?;
        if let Some(Parting { line, at, why }) = &self.parts_at {
            write!(f, "\n\nHistory after line {line} ({at}) can no longer be known: {why}.")?;
        }
        if differences.iter().any(|one| !one.is_certain) {
            f.write_str(
                "\nWhat follows is judged on the recorded state, which might never have arisen.",
            )?;
        }
        list(f, false)?;
        if self.refused_otherwise > 0 {
            let refusals = count(self.refused_otherwise, "refusal");
            write!(f, "\n\n{refusals} would stand, but with other checks failing.")?;
        }
        self.unknowns.iter().try_for_each(|unknown| write!(f, "\n{unknown}"))
    }
}
