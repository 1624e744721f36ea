//! States just below each side's limits, each as the moves that lead to it.
//!
//! A side states no limit. Each is found by asking, so it is found in any program alike.

use checkrein_market::{Duration, Money, Side, Symbol, Time};

use super::{
    Act, Move, Outcome, Question, Runtime,
    judge::Judge,
    menu::Menu,
    question::{Amount, Start},
};
use crate::Error;

/// A side that admits this much is taken to have no limit.
pub(super) const MOST_UNITS: u32 = 1 << 20;
const MOST_CENTS: u32 = 1 << 31;
const FILL: Act = Act::Fill { size: None };

/// The first half hour of a day from the question's start at which either side takes an entry.
pub(super) fn open_for_business(judge: &mut Judge<'_>, menu: &Menu) -> Result<Time, Error> {
    let start = judge.question.start;
    let probes: Vec<_> = menu.examples().map(|symbol| Act::PROBE.on(symbol)).collect();
    for at in (0..48).map(|half_hours| start + Duration::minutes(30 * half_hours)) {
        judge.begin(at)?;
        if judge.attempt(&[], &probes)?.iter().flatten().any(Outcome::has_passed) {
            return Ok(at);
        }
    }
    judge.begin(start).map(|()| start)
}

/// Shortest first, and so beginning with the empty account.
pub(super) fn starts(judge: &mut Judge<'_>, menu: &Menu) -> Result<Vec<Vec<Move>>, Error> {
    let (question, mut found) = (judge.question, vec![Vec::new()]);
    for side in &mut judge.sides {
        for start in &question.from {
            for sequence in start.sequences(*side, question, menu)? {
                if !found.contains(&sequence) {
                    found.push(sequence);
                }
            }
        }
    }
    found.sort_by_key(Vec::len);
    Ok(found)
}

impl Start {
    fn sequences(
        self,
        side: &mut dyn Runtime,
        question: &Question,
        menu: &Menu,
    ) -> Result<Vec<Vec<Move>>, Error> {
        let mut found = Vec::new();
        let mut just_below = |side: &mut dyn Runtime, most, act: fn(u32) -> Act| {
            for symbol in menu.examples() {
                let then_enter = |amount| vec![act(amount).on(symbol), Act::PROBE.on(symbol)];
                found.extend(
                    largest(side, most, then_enter)?.map(|amount| vec![act(amount).on(symbol)]),
                );
            }
            Ok::<_, Error>(())
        };
        match self {
            Self::PositionSize => just_below(side, MOST_UNITS, by_hand)?,
            Self::DailyLoss => just_below(side, MOST_CENTS, |cents| Act::ManualLoss {
                amount: Money::new(cents.into(), 2),
            })?,
            Self::OpenSymbols => {
                // A limit on entries may stop the agent short of the cap, but not the owner.
                for opening in [[Act::PROBE, FILL].as_slice(), &[by_hand(1)]] {
                    if let Some(sequence) = one_symbol_short(side, question, menu, opening)? {
                        return Ok(vec![sequence]);
                    }
                }
                return held_elsewhere(side, question, menu);
            }
            Self::Position => {
                found.extend(menu.examples().flat_map(|symbol| positions(question, symbol)));
            }
        }
        Ok(found)
    }
}

fn by_hand(size: u32) -> Act {
    Act::ManualTrade { side: Side::Buy, size, stop: 1 }
}

/// A filled entry on each side, of the question's first size and stop.
fn positions(question: &Question, symbol: Symbol) -> impl Iterator<Item = Vec<Move>> {
    let first = |amounts: &[Amount]| match amounts.first() {
        Some(&Amount::Exactly(amount)) => amount,
        _ => 1,
    };
    let (size, stop) = (first(&question.sizes), Some(first(&question.stops)));
    let entry = move |&side| Act::Propose { side, size, stop, lost: false }.on(symbol);
    question.sides.iter().map(move |side| vec![entry(side), FILL.on(symbol)])
}

/// Opens one symbol after another with `opening`, until the question's rule refuses the next.
fn one_symbol_short(
    side: &mut dyn Runtime,
    question: &Question,
    menu: &Menu,
    opening: &[Act],
) -> Result<Option<Vec<Move>>, Error> {
    let mut sequence = Vec::new();
    for symbol in menu.symbols() {
        let probe = Act::PROBE.on(symbol);
        let outcome = outcome(side, &sequence, probe)?;
        if outcome.has_passed() {
            sequence.extend(opening.iter().map(|act| act.on(symbol)));
        } else if question.decided(&outcome) {
            sequence.truncate(sequence.len().saturating_sub(opening.len()));
            return Ok(Some(sequence));
        }
    }
    Ok(None)
}

/// With too few instruments to reach a cap, the owner's positions in other symbols still do. This
/// opens those until the question's rule refuses an entry, and returns one short of that, and that.
fn held_elsewhere(
    side: &mut dyn Runtime,
    question: &Question,
    menu: &Menu,
) -> Result<Vec<Vec<Move>>, Error> {
    let probes: Vec<_> = menu.examples().map(|symbol| Act::PROBE.on(symbol)).collect();
    let others = (1..=question.symbols).filter_map(|number| format!("OWN{number}").parse().ok());
    let mut sequence = Vec::new();
    for symbol in others {
        let one_short = sequence.clone();
        sequence.push(by_hand(1).on(symbol));
        if side.attempt(&sequence, &probes)?.iter().any(|outcome| question.decided(outcome)) {
            return Ok(vec![one_short, sequence]);
        }
    }
    Ok(Vec::new())
}

/// The largest amount for which the last move of `sequence` passes. `None` if even 1 does not, or if
/// `most` does.
pub(super) fn largest(
    side: &mut dyn Runtime,
    most: u32,
    sequence: impl Fn(u32) -> Vec<Move>,
) -> Result<Option<u32>, Error> {
    let mut passes = |amount| match sequence(amount).split_last() {
        Some((&last, after)) => outcome(side, after, last).map(|outcome| outcome.has_passed()),
        None => Ok(false),
    };
    if !passes(1)? || passes(most)? {
        return Ok(None);
    }
    let (mut passing, mut failing) = (1, most);
    while failing - passing > 1 {
        let middle = passing.midpoint(failing);
        *(if passes(middle)? { &mut passing } else { &mut failing }) = middle;
    }
    Ok(Some(passing))
}

fn outcome(side: &mut dyn Runtime, after: &[Move], one: Move) -> Result<Outcome, Error> {
    Ok(side.attempt(after, &[one])?.pop().unwrap_or_default())
}
