//! Puts the same moves to both sides, and tells how far their outcomes differ.

use std::collections::{BTreeMap, BTreeSet};

use checkrein_market::{Money, Time};
use serde::Deserialize;
use serde_json::Value;

use super::{Move, Outcome, Question, Ruling, Runtime, Setting};
use crate::Error;

/// From the least telling to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gap {
    Fields,
    Verdicts,
    /// One side refuses by the question's own rule, and the other does not refuse.
    Rule,
}

pub(super) struct Judge<'a> {
    pub(super) question: &'a Question,
    pub(super) sides: [&'a mut dyn Runtime; 2],
    pub(super) tally: Tally,
}

/// What the moves that were judged have shown.
#[derive(Debug, Default)]
pub(super) struct Tally {
    pub(super) moves: usize,
    pub(super) passed: usize,
    /// The codes of the refusals by the question's rule and nothing else.
    pub(super) exercised: BTreeSet<String>,
    pub(super) other_codes: BTreeMap<String, usize>,
    /// The compared fields that a side did not report.
    pub(super) unreported: BTreeSet<String>,
}

impl Judge<'_> {
    pub(super) fn begin(&mut self, at: Time) -> Result<(), Error> {
        let fields = self.question.fields().cloned().collect();
        let setting = Setting { at, price_ticks: self.question.price_ticks, fields };
        self.sides.iter_mut().try_for_each(|side| side.begin(&setting))
    }

    pub(super) fn attempt(
        &mut self,
        after: &[Move],
        moves: &[Move],
    ) -> Result<Vec<[Outcome; 2]>, Error> {
        let [a, b] = &mut self.sides;
        let (a, b) = rayon::join(|| a.attempt(after, moves), || b.attempt(after, moves));
        Ok(a?.into_iter().zip(b?).map(Into::into).collect())
    }

    /// The outcomes of each move of `sequence` in turn.
    pub(super) fn follow(&mut self, sequence: &[Move]) -> Result<Vec<[Outcome; 2]>, Error> {
        let mut outcomes = Vec::new();
        for (done, &one) in sequence.iter().enumerate() {
            outcomes.extend(self.attempt(sequence.get(..done).unwrap_or_default(), &[one])?);
        }
        Ok(outcomes)
    }

    /// Counts a move's outcomes toward the answer, and tells how they differ.
    pub(super) fn weigh(&mut self, outcomes: &[Outcome; 2]) -> Option<Gap> {
        let (question, tally) = (self.question, &mut self.tally);
        tally.moves += 1;
        tally.passed += usize::from(outcomes.iter().any(Outcome::has_passed));
        for outcome in outcomes {
            if question.decided(outcome) {
                tally.exercised.extend(outcome.codes.iter().cloned());
            }
            for code in outcome.codes.iter().filter(|code| !question.rule.contains(code)) {
                *tally.other_codes.entry(code.clone()).or_default() += 1;
            }
            let lacking = question.fields().filter(|&name| !outcome.fields.contains_key(name));
            tally.unreported.extend(lacking.cloned());
        }
        question.gap(outcomes)
    }
}

impl Question {
    /// Whether its rule alone refused.
    pub(super) fn decided(&self, outcome: &Outcome) -> bool {
        outcome.verdict == Some(Ruling::Refused)
            && !outcome.codes.is_empty()
            && outcome.codes.iter().all(|code| self.rule.contains(code))
    }

    /// The most telling gap that it could find.
    pub(super) fn widest_gap(&self) -> Gap {
        match (self.compares("verdict"), self.rule.is_empty()) {
            (false, _) => Gap::Fields,
            (true, true) => Gap::Verdicts,
            (true, false) => Gap::Rule,
        }
    }

    pub(super) fn gap(&self, outcomes @ [a, b]: &[Outcome; 2]) -> Option<Gap> {
        if self.compares("verdict") && a.verdict != b.verdict {
            let is_the_rule = outcomes.iter().any(|one| self.decided(one));
            return Some(if is_the_rule { Gap::Rule } else { Gap::Verdicts });
        }
        let codes = |one: &Outcome| one.codes.iter().cloned().collect::<BTreeSet<_>>();
        let differs = (self.compares("codes") && codes(a) != codes(b))
            || self.differing_fields(outcomes).next().is_some();
        differs.then_some(Gap::Fields)
    }

    /// Each compared field that both sides report and that differs, with both its values.
    pub(super) fn differing_fields<'a>(
        &'a self,
        [a, b]: &'a [Outcome; 2],
    ) -> impl Iterator<Item = (&'a str, &'a Value, &'a Value)> {
        let both =
            |name: &'a String| Some((name.as_str(), a.fields.get(name)?, b.fields.get(name)?));
        self.fields().filter_map(both).filter(|(_, a, b)| !is_same(a, b))
    }
}

/// Another program may write 2 as 2.0, or a sum of cents as 0.30000000000000004.
pub(super) fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        _ if a == b => true,
        (Value::Number(_), Value::Number(_)) => {
            let [a, b] = [a, b].map(|number| {
                Money::deserialize(number).ok().or_else(|| Money::from_f64(number.as_f64()?))
            });
            a.is_some() && a == b
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_same(a, b)))
        }
        _ => false,
    }
}
