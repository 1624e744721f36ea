//! Tries every sequence from each start, shortest first, and cuts a difference down to its least.

use std::collections::HashSet;

use checkrein_market::Symbol;
use twox_hash::XxHash3_128;

use super::{
    Act, Answer, Comparison, Move, Outcome, Question, Runtime, Scene, Scope,
    judge::{Gap, Judge, Tally},
    menu::Menu,
    question::Start,
    starts::{open_for_business, starts},
};
use crate::{Error, error::refuse};

struct Search<'a> {
    judge: Judge<'a>,
    /// Hashes of the pairs of states that have been reached.
    seen: HashSet<u128>,
    states: usize,
    /// The first sequence to end in the most telling gap so far.
    found: Option<(Gap, Vec<Move>)>,
    out_of_reach: Option<Symbol>,
}

pub fn compare(question: &Question, sides: [&mut dyn Runtime; 2]) -> Result<Comparison, Error> {
    let [a, b] = sides;
    let hellos = [a.hello()?, b.hello()?];
    let judge = Judge { question, sides: [a, b], tally: Tally::default() };
    let mut search =
        Search { judge, seen: HashSet::new(), states: 0, found: None, out_of_reach: None };
    let mut scope = Scope::of(question);
    if question.sequence.is_empty() {
        let mut menu = Menu::new(question, &hellos);
        if menu.classes.is_empty() {
            refuse!("neither side lists an instrument, so there is nothing to propose");
        }
        scope.start = open_for_business(&mut search.judge, &menu)?;
        search.out_of_reach = menu.out_of_reach(&mut search.judge)?;
        menu.fill(&mut search.judge)?;
        let starts = starts(&mut search.judge, &menu)?;
        (scope.starts, scope.symbols) = (starts.len(), menu.symbols().collect());
        search.explore(&starts, &menu)?;
        search.shorten()?;
    } else {
        search.judge.begin(question.start)?;
        search.walk(&question.sequence)?;
    }
    let answer = search.answer(&scope)?;
    let (states, moves) = (search.states, search.judge.tally.moves);
    let is_unexercised = |code: &&String| !search.judge.tally.exercised.contains(*code);
    let unexercised = question.rule.iter().filter(is_unexercised).cloned().collect();
    Ok(Comparison::new(question, hellos, answer, Scope { states, moves, unexercised, ..scope }))
}

impl Search<'_> {
    fn explore(&mut self, starts: &[Vec<Move>], menu: &Menu) -> Result<(), Error> {
        self.walk(&[Act::Look.into()])?;
        let mut level = Vec::new();
        for start in starts {
            if self.walk(start)? {
                level.push((start, Vec::new()));
            }
        }
        for left in (0..self.judge.question.depth).rev() {
            let mut next = Vec::new();
            for (start, since) in level {
                if self.is_over() {
                    return Ok(());
                }
                let sequence = &[start.as_slice(), &since].concat();
                let moves = menu.after(sequence);
                for (one, outcomes) in moves.iter().zip(self.judge.attempt(sequence, &moves)?) {
                    let longer = || [sequence.as_slice(), &[*one]].concat();
                    if self.weigh(&outcomes, longer) && self.is_new(&outcomes) && left > 0 {
                        next.push((start, [since.as_slice(), &[*one]].concat()));
                    }
                }
            }
            level = next;
        }
        Ok(())
    }

    /// Judges each move of one sequence. Returns whether the sides are still in step after it.
    fn walk(&mut self, sequence: &[Move]) -> Result<bool, Error> {
        let outcomes = self.judge.follow(sequence)?;
        let is_given = !self.judge.question.sequence.is_empty();
        let mut is_in_step = true;
        for (last, outcomes) in outcomes.iter().enumerate() {
            is_in_step &= self.weigh(outcomes, || sequence.get(..=last).unwrap_or_default().into());
            // A state on the way to a start is not searched from, so it must not count as seen.
            if is_given || last + 1 == sequence.len() {
                self.is_new(outcomes);
            }
        }
        Ok(is_in_step)
    }

    /// Returns whether to go on from here. A gap in the books may yet show in a verdict.
    fn weigh(&mut self, outcomes: &[Outcome; 2], sequence: impl FnOnce() -> Vec<Move>) -> bool {
        let gap = self.judge.weigh(outcomes);
        if gap > self.found.as_ref().map(|&(gap, _)| gap) {
            self.found = gap.zip(Some(sequence()));
        }
        gap < Some(Gap::Verdicts)
    }

    fn is_new(&mut self, [a, b]: &[Outcome; 2]) -> bool {
        let is_new = a.state.as_ref().zip(b.state.as_ref()).is_none_or(|(a, b)| {
            self.seen.insert(XxHash3_128::oneshot(format!("{} {a}{b}", a.len()).as_bytes()))
        });
        self.states += usize::from(is_new);
        is_new
    }

    fn is_over(&self) -> bool {
        let question = self.judge.question;
        self.states > question.most_states
            || self.found.as_ref().is_some_and(|&(gap, _)| gap == question.widest_gap())
    }

    /// Drops moves, and all the moves in a symbol, for as long as the gap at the end stays.
    fn shorten(&mut self) -> Result<(), Error> {
        let Some((gap, sequence)) = &mut self.found else { return Ok(()) };
        let Some(last) = sequence.pop() else { return Ok(()) };
        let mut index = 0;
        while let Some(&Move { symbol, .. }) = sequence.get(index) {
            let (mut without_it, mut without_symbol) = (sequence.clone(), sequence.clone());
            without_it.remove(index);
            without_symbol.retain(|one| one.symbol != symbol);
            index += 1;
            for shorter in [without_symbol, without_it] {
                let outcomes = self.judge.attempt(&shorter, &[last])?;
                if outcomes.iter().any(|outcomes| self.judge.question.gap(outcomes) >= Some(*gap)) {
                    (*sequence, index) = (shorter, 0);
                    break;
                }
            }
        }
        sequence.push(last);
        Ok(())
    }

    fn answer(&mut self, scope: &Scope) -> Result<Answer, Error> {
        let question = self.judge.question;
        let Some((gap, sequence)) = &self.found else {
            return Ok(self.doubt().map_or(Answer::Equivalent, |why| Answer::Inconclusive { why }));
        };
        let mut story = Vec::new();
        for (&one, outcomes) in sequence.iter().zip(self.judge.follow(sequence)?) {
            let is_the_end = question.gap(&outcomes) >= Some(*gap);
            story.push(Scene::new(question, one, outcomes));
            if is_the_end {
                let rerun = question.rerun(scope.start, story.iter().map(|scene| scene.made));
                return Ok(Answer::Different { story, rerun });
            }
        }
        refuse!("a side gave two answers to the same sequence, so it cannot be compared")
    }

    /// Why finding no difference proves nothing.
    fn doubt(&self) -> Option<String> {
        let (question, tally) = (self.judge.question, &self.judge.tally);
        let list = |names: Vec<&str>| names.join(", ");
        let mut others: Vec<_> = tally.other_codes.iter().collect();
        others.sort_by_key(|&(_, &count)| std::cmp::Reverse(count));
        let others = list(others.iter().take(4).map(|(code, _)| code.as_str()).collect());
        let others =
            if others.is_empty() { others } else { format!(" Refusals were for {others}.") };
        if !tally.unreported.is_empty() {
            let fields = list(tally.unreported.iter().map(String::as_str).collect());
            Some(format!("A side does not report {fields}, which the question compares."))
        } else if !question.sequence.is_empty() {
            None
        } else if self.states > question.most_states {
            Some(format!(
                "The search passed {} states before it was done. Lower the depth, or raise most_states.",
                question.most_states
            ))
        } else if tally.passed == 0 {
            Some(format!("Neither side ever admitted an entry.{others}"))
        } else if let Some(symbol) = self.out_of_reach {
            Some(format!(
                "The sides have different terms for {symbol}, and neither admits an entry in it here.{others}"
            ))
        } else if tally.exercised.is_empty() && !question.rule.is_empty() {
            let rule = question.rule.join(" or ");
            let hint = match question.from.contains(&Start::OpenSymbols) {
                true => format!(" The question opens at most {} symbols.", question.symbols),
                false => String::new(),
            };
            Some(format!(
                "The rule was never exercised: nothing was refused for {rule} alone.{hint}{others}"
            ))
        } else {
            None
        }
    }
}
