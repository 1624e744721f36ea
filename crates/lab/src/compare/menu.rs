//! Which moves are tried next.
//!
//! Symbols are interchangeable: of those that the sides treat alike and to which the same has
//! happened, only the first is tried.

use std::collections::BTreeMap;

use checkrein_market::{Calendar, Side, Symbol};
use serde_json::{Value, json};

use super::{
    Act, Hello, Listed, Move, Outcome, Question,
    judge::{Judge, is_same},
    question::{Amount, Kind},
    starts::{MOST_UNITS, largest},
};
use crate::Error;

/// Symbols of one kind, in whose terms the two sides differ in the same way or not at all.
#[derive(Debug)]
pub(super) struct Class {
    pub(super) symbols: Vec<Symbol>,
    /// Whether the sides list different terms for them, and do not both bar them.
    is_disputed: bool,
    acts: Vec<Act>,
}

#[derive(Debug)]
pub(super) struct Menu {
    pub(super) classes: Vec<Class>,
    general: Vec<Act>,
}

impl Menu {
    /// With the symbols sorted, and no moves yet.
    pub(super) fn new(question: &Question, hellos: &[Hello; 2]) -> Self {
        let mut listings = BTreeMap::<Symbol, [Option<&Listed>; 2]>::new();
        let [a, b] = hellos;
        a.instruments.iter().for_each(|one| listings.entry(one.symbol).or_default()[0] = Some(one));
        b.instruments.iter().for_each(|one| listings.entry(one.symbol).or_default()[1] = Some(one));
        let mut listings: Vec<_> = listings.into_iter().collect();
        // The smallest contracts first, so that limits on money stay out of the way.
        let worth = |both| term(both, "tick_value").and_then(Value::as_f64).unwrap_or_default();
        listings.sort_by(|(_, one), (_, other)| worth(*one).total_cmp(&worth(*other)));
        let (mut marks, mut classes) = (Vec::new(), Vec::<Class>::new());
        for (symbol, both) in listings {
            let mark = mark(both);
            match marks.iter().zip(&mut classes).find(|(known, _)| **known == mark) {
                Some((_, class)) if class.symbols.len() >= question.symbols.into() => {}
                Some((_, class)) => class.symbols.push(symbol),
                None => {
                    marks.push(mark);
                    let is_disputed = !differences(both).is_empty() && !is_barred(both);
                    classes.push(Class { symbols: vec![symbol], is_disputed, acts: Vec::new() });
                }
            }
        }
        Self { classes, general: Vec::new() }
    }

    /// One symbol of each class.
    pub(super) fn examples(&self) -> impl Iterator<Item = Symbol> {
        self.classes.iter().filter_map(|class| class.symbols.first().copied())
    }

    pub(super) fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.classes.iter().flat_map(|class| class.symbols.iter().copied())
    }

    /// A symbol whose terms differ, and in which no search can tell, since neither side enters it.
    pub(super) fn out_of_reach(&self, judge: &mut Judge<'_>) -> Result<Option<Symbol>, Error> {
        let disputed = self.classes.iter().filter(|class| class.is_disputed);
        for &symbol in disputed.filter_map(|class| class.symbols.first()) {
            let outcomes = judge.attempt(&[], &[Act::PROBE.on(symbol)])?;
            if !outcomes.iter().flatten().any(Outcome::has_passed) {
                return Ok(Some(symbol));
            }
        }
        Ok(None)
    }

    /// Turns the question's actions into moves, asking each side for its limits where it says to.
    pub(super) fn fill(&mut self, judge: &mut Judge<'_>) -> Result<(), Error> {
        let question = judge.question;
        for class in &mut self.classes {
            let Some(&symbol) = class.symbols.first() else { continue };
            let sizes =
                amounts(judge, &question.sizes, MOST_UNITS, |size| entry(size, 1).on(symbol))?;
            let widest = question.price_ticks - 1;
            let stops = amounts(judge, &question.stops, widest, |stop| entry(1, stop).on(symbol))?;
            let sizes: Vec<_> = sizes.into_iter().flatten().collect();
            let acts =
                question.actions.iter().flat_map(|&kind| acts(kind, question, &sizes, &stops));
            (self.general, class.acts) = acts.partition(|act| act.is_general());
            if question.stops.contains(&Amount::Limit) {
                for act in riskiest(judge, symbol)? {
                    if !class.acts.contains(&act) {
                        class.acts.push(act);
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn after(&self, sequence: &[Move]) -> Vec<Move> {
        let mut moves = Vec::new();
        for class in &self.classes {
            let mut seen = Vec::new();
            for &symbol in &class.symbols {
                // A day that ends sets apart what came before it from what came after.
                let ours = sequence.iter().skip_while(|one| one.symbol != Some(symbol));
                let ours = ours.filter(|one| one.symbol == Some(symbol) || one.act == Act::NewDay);
                let history: Vec<_> = ours.map(|one| one.act).collect();
                if !seen.contains(&history) {
                    let acts = class.acts.iter().filter(|act| act.may_follow(&history));
                    moves.extend(acts.map(|act| act.on(symbol)));
                    seen.push(history);
                }
            }
        }
        moves.extend(self.general.iter().copied().map(Move::from));
        moves
    }
}

fn term<'a>(both: [Option<&'a Listed>; 2], key: &str) -> Option<&'a Value> {
    both.into_iter().flatten().find_map(|listed| listed.terms.get(key))
}

fn differences(both: [Option<&Listed>; 2]) -> Vec<(&String, &Value, &Value)> {
    let [Some(a), Some(b)] = both else { return Vec::new() };
    let shared = a.terms.iter().filter_map(|(key, value)| Some((key, value, b.terms.get(key)?)));
    shared.filter(|(_, a, b)| !is_same(a, b)).collect()
}

fn is_barred(both: [Option<&Listed>; 2]) -> bool {
    both.into_iter().flatten().all(|listed| listed.terms.get("restricted") == Some(&json!(true)))
}

/// What two symbols must share to be of one class.
fn mark(both: [Option<&Listed>; 2]) -> impl PartialEq {
    let differences = differences(both);
    // One limit on size may hide a change of the other in this symbol, and not in the next.
    let sizes = (!differences.is_empty())
        .then(|| ["order_size", "position_size"].map(|key| term(both, key)));
    let never_closes = term(both, "calendar") == Some(&json!(Calendar::AlwaysOpen));
    let is_listed = both.map(|listed| listed.is_some());
    (term(both, "kind"), is_barred(both), never_closes, is_listed, differences, sizes)
}

fn entry(size: u32, stop: u32) -> Act {
    Act::Propose { side: Side::Buy, size, stop: Some(stop), lost: false }
}

/// Entries at and past each side's limit on risk, at the largest size that both admit. One share or
/// one option may be too small to reach that limit with any stop.
fn riskiest(judge: &mut Judge<'_>, symbol: Symbol) -> Result<Vec<Act>, Error> {
    let (question, mut sizes) = (judge.question, Vec::new());
    for side in &mut judge.sides {
        sizes.extend(largest(*side, MOST_UNITS, |size| vec![entry(size, 1).on(symbol)])?);
    }
    let Some(size) = sizes.into_iter().min() else { return Ok(Vec::new()) };
    let at_size = |stop| entry(size, stop).on(symbol);
    let stops = amounts(judge, &[Amount::Limit], question.price_ticks - 1, at_size)?;
    let larger = entry(size + 1, 1);
    let outcomes = judge.attempt(&[], &[larger.on(symbol)])?;
    let is_the_rule = outcomes.iter().flatten().any(|outcome| question.decided(outcome));
    let entries = stops.into_iter().flatten().map(|stop| entry(size, stop));
    Ok(entries.chain(is_the_rule.then_some(larger)).collect())
}

fn amounts(
    judge: &mut Judge<'_>,
    declared: &[Amount],
    most: u32,
    entry: impl Fn(u32) -> Move,
) -> Result<Vec<Option<u32>>, Error> {
    let mut amounts = Vec::new();
    for amount in declared {
        let mut found = Vec::new();
        match amount {
            Amount::Exactly(number) => found.push(Some(*number)),
            Amount::None => found.push(None),
            Amount::Limit => {
                for side in &mut judge.sides {
                    let limit = largest(*side, most, |amount| vec![entry(amount)])?;
                    found
                        .extend(limit.into_iter().flat_map(|limit| [Some(limit), Some(limit + 1)]));
                }
            }
        }
        for amount in found {
            if !amounts.contains(&amount) {
                amounts.push(amount);
            }
        }
    }
    Ok(amounts)
}

fn acts(kind: Kind, question: &Question, sizes: &[u32], stops: &[Option<u32>]) -> Vec<Act> {
    let (sides, ticks) = (question.sides.iter().copied(), i32::from(question.move_ticks));
    // A lost reply and a trade by hand are tried on the first size and stop only.
    let size = sizes.first().copied().unwrap_or(1);
    let stop = stops.iter().flatten().next().copied().unwrap_or(1);
    match kind {
        Kind::Propose => {
            let terms =
                || sizes.iter().flat_map(|&size| stops.iter().map(move |&stop| (size, stop)));
            let on = |side| {
                terms().map(move |(size, stop)| Act::Propose { side, size, stop, lost: false })
            };
            sides.flat_map(on).collect()
        }
        Kind::LostReply => {
            let entries =
                sides.map(|side| Act::Propose { side, size, stop: Some(stop), lost: true });
            let settled = [true, false].map(|arrived| Act::Settle { arrived });
            entries.chain([Act::Cancel { lost: true }]).chain(settled).collect()
        }
        Kind::ManualTrade => {
            let trades = sides.map(|side| Act::ManualTrade { side, size, stop });
            trades.chain([Act::ManualClose]).collect()
        }
        Kind::ChangeStop => {
            let moves = [1, -1].map(|ticks| Act::MoveStop { ticks });
            [moves, [Act::ShrinkStop, Act::CancelStop]].concat()
        }
        Kind::PriceMove => vec![Act::PriceMove { ticks: -ticks }, Act::PriceMove { ticks }],
        Kind::Fill => vec![Act::Fill { size: None }],
        Kind::PartialFill => vec![Act::Fill { size: Some(1) }],
        Kind::Cancel => vec![Act::Cancel { lost: false }],
        Kind::Close => vec![Act::Close],
        Kind::Reduce => vec![Act::Reduce { size: 1 }],
        Kind::LoseStop => vec![Act::LoseStop],
        Kind::StopOut => vec![Act::StopOut],
        Kind::ManualLoss => vec![Act::ManualLoss { amount: question.loss }],
        Kind::Halt => vec![Act::Halt, Act::Resume],
        Kind::NewDay => vec![Act::NewDay],
        Kind::Restart => vec![Act::Restart],
    }
}
