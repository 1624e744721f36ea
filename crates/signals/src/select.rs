//! Finds the rows on which a condition holds.
//!
//! A condition with a missing value is neither true nor false, so `not` cannot turn it into a
//! signal. Each part of an `and` sees only the rows that passed the parts before it, and a series
//! that no row reaches is never computed.

use crate::{
    Evaluator,
    evaluator::Rows,
    flags::{first_flagged, flagged, intersect, pairwise},
    rule::{Comparison, Condition, Relation},
};

impl Evaluator<'_> {
    /// Those of `rows` on which `condition`, `lag` bars earlier, is known to be `truth`.
    pub(crate) fn select(
        &self,
        condition: &Condition,
        rows: &Rows,
        lag: usize,
        truth: bool,
    ) -> Vec<usize> {
        match (condition, truth) {
            _ if rows.len() == 0 => Vec::new(),
            (Condition::Compare(comparison), true) => self.holding(comparison, rows, lag),
            (Condition::Compare(comparison), false) => self.failing(comparison, rows, lag),
            (Condition::Not(inner), _) => self.select(inner, rows, lag, !truth),
            (Condition::Lag(inner, bars), _) => self.select(inner, rows, lag + bars, truth),
            (Condition::All(parts), true) | (Condition::Any(parts), false) => {
                self.select_all(parts, rows, lag, truth)
            }
            (Condition::All(parts) | Condition::Any(parts), _) => {
                let each = parts.iter().flat_map(|part| self.select(part, rows, lag, truth));
                let mut found: Vec<_> = each.collect();
                found.sort();
                found.dedup();
                found
            }
        }
    }

    pub(crate) fn select_all(
        &self,
        parts: &[Condition],
        rows: &Rows,
        lag: usize,
        truth: bool,
    ) -> Vec<usize> {
        let Some((first, rest)) = parts.split_first() else {
            return (0..rows.len()).filter_map(|index| rows.nth(index)).collect();
        };
        let narrow = |kept: Vec<usize>, part| self.select(part, &Rows::Listed(&kept), lag, truth);
        rest.iter().fold(self.select(first, rows, lag, truth), narrow)
    }

    pub(crate) fn holds(&self, condition: &Condition, row: usize) -> bool {
        !self.select(condition, &Rows::Listed(&[row]), 0, true).is_empty()
    }

    fn holding(&self, comparison: &Comparison, rows: &Rows, lag: usize) -> Vec<usize> {
        let flags = self.flags(comparison, rows, lag, comparison.relation);
        let mut found = match comparison.relation {
            Relation::CrossesAbove => self.crosses(comparison, rows, lag, flags, Relation::AtMost),
            Relation::CrossesBelow => self.crosses(comparison, rows, lag, flags, Relation::AtLeast),
            _ => flagged(rows, &flags),
        };
        for level in &comparison.steady {
            let rows = Rows::Listed(&found);
            let (now, before) =
                (self.values(level, &rows, lag), self.values(level, &rows, lag + 1));
            found = flagged(&rows, &pairwise(&now, &before, |now, before| now == before));
        }
        found
    }

    /// The rows of a cross: those in `flags` on whose bar before the `opposite` held.
    fn crosses(
        &self,
        of: &Comparison,
        rows: &Rows,
        lag: usize,
        mut flags: Vec<u8>,
        opposite: Relation,
    ) -> Vec<usize> {
        if matches!(rows, Rows::Span(_)) && self.ordering(&of.left, &of.right).is_none() {
            // Only the first of a run of flags can be one, which leaves few rows to test.
            let firsts = first_flagged(rows, &flags);
            let firsts = Rows::Listed(&firsts);
            return flagged(&firsts, &self.flags(of, &firsts, lag + 1, opposite));
        }
        intersect(&mut flags, &self.flags(of, rows, lag + 1, opposite));
        flagged(rows, &flags)
    }

    fn failing(&self, comparison: &Comparison, rows: &Rows, lag: usize) -> Vec<usize> {
        let known = |lag| {
            let [left, right] =
                [&comparison.left, &comparison.right].map(|e| self.values(e, rows, lag));
            pairwise(&left, &right, |left, right| !left.is_nan() & !right.is_nan())
        };
        let mut flags = known(lag);
        if comparison.relation.is_cross() {
            intersect(&mut flags, &known(lag + 1));
        }
        let mut found = flagged(rows, &flags);
        remove(&mut found, &self.holding(comparison, rows, lag));
        found
    }

    /// For a cross, only its second bar.
    fn flags(&self, of: &Comparison, rows: &Rows, lag: usize, relation: Relation) -> Vec<u8> {
        if let Rows::Span(span) = rows
            && let Some(ordering) = self.ordering(&of.left, &of.right)
            && let Some(flags) = ordering.flags(self, span, lag, relation)
        {
            return flags;
        }
        let (left, right) = (self.values(&of.left, rows, lag), self.values(&of.right, rows, lag));
        match relation {
            Relation::Above | Relation::CrossesAbove => pairwise(&left, &right, |a, b| a > b),
            Relation::Below | Relation::CrossesBelow => pairwise(&left, &right, |a, b| a < b),
            Relation::AtLeast => pairwise(&left, &right, |a, b| a >= b),
            Relation::AtMost => pairwise(&left, &right, |a, b| a <= b),
            Relation::Equal => pairwise(&left, &right, |a, b| a == b),
            Relation::Unequal => pairwise(&left, &right, |a, b| (a - b).abs() > 0.0),
        }
    }
}

/// Takes `unwanted` out of `rows`. Both are in rising order.
pub(crate) fn remove(rows: &mut Vec<usize>, unwanted: &[usize]) {
    let mut unwanted = unwanted.iter().peekable();
    rows.retain(|row| {
        while unwanted.next_if(|&other| other < row).is_some() {}
        unwanted.peek() != Some(&row)
    });
}
