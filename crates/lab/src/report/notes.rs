//! What a reader has to know before trusting the figures.

use checkrein_kernel::LimitFill;
use checkrein_market::Kind;

use super::Findings;
use crate::{Backtest, Question, Sweep, tape::Tape};

/// Of the notes that come with the bars files.
const MOST_FILE_NOTES: usize = 6;

impl Backtest<'_> {
    pub(super) fn notes(&self, question: Question, found: &Findings) -> Vec<String> {
        let traded = || self.tapes.iter().filter(|tape| tape.traded);
        let mut notes = vec![self.fills_note()];
        notes.extend(self.supplied_note());
        notes.extend(
            match (question.sweep, &found.walked) {
                (Some(_), Some(_)) => Some("Only out-of-sample trades are reported."),
                (Some(_), None) => {
                    Some("The best variant is reported, and was picked with hindsight.")
                }
                _ => None,
            }
            .map(String::from),
        );
        notes.extend(question.sweep.into_iter().flat_map(Sweep::idle).map(|name| {
            format!("Every value of {name} gave the same results, so the strategy may not read it.")
        }));
        if self.spec.strategies.iter().any(|(strategy, _)| strategy.option.is_some()) {
            notes.push(
                "There are no past option prices, so this trades the underlying. It tests the signal and \
                 its exits, and says nothing of what the options would have made."
                    .into(),
            );
        }
        if self.spec.mandate.discipline.news_blackouts {
            notes.push("Past news is not known, so no blackout was applied.".into());
        }
        if !found.run.open.is_empty() {
            let (count, gain) = (found.run.open.len(), found.run.open_pnl());
            notes.push(format!(
                "Still open at the end: {count}, at {gain:+}. That counts in the Sharpe ratio and \
                 the drawdown, and not in the trades or their net result."
            ));
        }
        if traded().any(|tape| tape.instrument.kind == Kind::Stock) {
            notes.push(
                "Stock prices are taken as given: an unadjusted split looks like a crash, no dividend \
                 or borrowing fee is paid, and a list of today's stocks leaves out those that failed."
                    .into(),
            );
        }
        notes.extend(traded().filter_map(roll_note));
        let of_files: Vec<_> = self.tapes.iter().flat_map(file_notes).collect();
        let more = of_files.len().saturating_sub(MOST_FILE_NOTES);
        notes.extend(of_files.into_iter().take(MOST_FILE_NOTES));
        notes.extend((more > 0).then(|| {
            format!("The files have {more} more notes, which `checkrein bars import` shows.")
        }));
        notes
    }

    fn fills_note(&self) -> String {
        let fills = self.spec.mandate.fills;
        let limit = if fills.limit == LimitFill::Touch { "touched" } else { "traded through" };
        let (ticks, unit) =
            (fills.slippage_ticks, if fills.slippage_ticks == 1 { "tick" } else { "ticks" });
        format!(
            "Market orders fill at the next open. They and stops slip by {ticks} {unit}, and a limit fills \
             when it is {limit}. A bar that reaches both the stop and the target takes the stop."
        )
    }

    fn supplied_note(&self) -> Option<String> {
        let discipline = &self.spec.mandate.discipline;
        let demands = [
            (discipline.needs_setup(), "recorded scans"),
            (discipline.plan_first.is_some(), "journal plans"),
            (discipline.review_first, "reviews"),
            (self.needs_approval, "approvals"),
        ];
        let supplied: Vec<_> = demands.iter().filter(|one| one.0).map(|one| one.1).collect();
        (!supplied.is_empty()).then(|| {
            format!(
                "The backtest supplied, without delay, what the mandate demands: {}.",
                supplied.join(", ")
            )
        })
    }
}

fn roll_note(tape: &Tape) -> Option<String> {
    let largest = tape.rolls.iter().max_by(|a, b| a.jump.abs().total_cmp(&b.jump.abs()))?;
    Some(format!(
        "{} spans contract rolls: {}, the largest jump being {:+} at {}. Positions were closed \
         before each, without slippage, so no jump is counted as a gain or a loss. \
         Indicators still see it.",
        tape.instrument.symbol,
        tape.rolls.len(),
        (largest.jump * 1e6).round() / 1e6,
        tape.finest.timeline().opens(largest.jump_row),
    ))
}

fn file_notes(tape: &Tape) -> impl Iterator<Item = String> {
    tape.notes.iter().map(|note| format!("{}: {note}", tape.instrument.symbol))
}
