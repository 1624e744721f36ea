//! Which of two moving averages is higher on each bar, found without storing either.
//!
//! Over millions of bars, getting the memory for an average costs several times more than
//! computing it. So each block is computed in a small buffer, starting some way before the block.
//! An EMA's only state is its value: if that run meets the block before it bit for bit, all that
//! follows is exactly what one run over all the bars gives.

use std::ops::Range;

use ta_lib::{Core, abstract_api::FuncId};

use crate::{
    Evaluator,
    rule::{Expr, Number, Part, Relation, Source},
};

const BLOCK: usize = 16 * 1024;
/// In lengths of the average: far more than it takes to forget its seed.
const RUN_UP: usize = 64;

const BELOW: u8 = 1;
const EQUAL: u8 = 2;
const ABOVE: u8 = 4;

/// One byte for each bar, which is zero where a value is missing.
#[derive(Debug)]
pub(crate) struct Ordering(Vec<u8>);

impl Ordering {
    /// Fewer bars than this gain nothing.
    pub(crate) const WORTH_IT: usize = 4 * BLOCK;

    /// `None` unless both are a price or its EMA, and every block meets the one before it.
    pub(crate) fn new(on: &Evaluator, left: &Expr, right: &Expr) -> Option<Self> {
        let (mut left, mut right) = (Average::of(on, left)?, Average::of(on, right)?);
        let mut order = Vec::with_capacity(on.bars.len());
        for start in (0..on.bars.len()).step_by(BLOCK) {
            let rows = start..on.bars.len().min(start + BLOCK);
            let pairs = left.next_block(&rows)?.iter().zip(right.next_block(&rows)?);
            order.extend(pairs.map(|(a, b)| {
                u8::from(a < b) * BELOW + u8::from(a == b) * EQUAL + u8::from(a > b) * ABOVE
            }));
        }
        Some(Self(order))
    }

    /// 1 for each of `rows` on which `relation` held `lag` bars earlier.
    pub(crate) fn flags(&self, rows: &Range<usize>, lag: usize, relation: Relation) -> Vec<u8> {
        let wanted = match relation {
            Relation::Above | Relation::CrossesAbove => ABOVE,
            Relation::Below | Relation::CrossesBelow => BELOW,
            Relation::AtLeast => ABOVE | EQUAL,
            Relation::AtMost => BELOW | EQUAL,
            Relation::Equal => EQUAL,
            Relation::Unequal => ABOVE | BELOW,
        };
        let earlier = rows.start.saturating_sub(lag)..rows.end.saturating_sub(lag);
        let mut flags = vec![0; rows.len() - earlier.len()];
        flags
            .extend(super::part(&self.0, &earlier).iter().map(|bits| u8::from(bits & wanted != 0)));
        flags
    }
}

struct Average<'b> {
    prices: &'b [f64],
    /// 1 for the price itself.
    length: usize,
    buffer: Vec<f64>,
}

impl<'b> Average<'b> {
    fn of(on: &Evaluator<'b>, expr: &Expr) -> Option<Self> {
        let (input, length) = match expr {
            Expr::Output(Source::TaLib { function: FuncId::EMA, inputs, options }, _) => {
                (inputs.first()?, *options.first()?)
            }
            _ => (expr, Number(1.0)),
        };
        let &Expr::Bar(part) = input else { return None };
        let (prices, length) = (on.part(part), length.0 as usize);
        (part != Part::Volume).then_some(Self { prices, length, buffer: Vec::new() })
    }

    fn next_block(&mut self, rows: &Range<usize>) -> Option<&[f64]> {
        if self.length == 1 {
            return self.prices.get(rows.clone());
        }
        let from = rows.start.saturating_sub(RUN_UP * self.length);
        let (prices, joint) = (self.prices.get(from..rows.end)?, self.buffer.last().copied());
        self.buffer.resize(prices.len(), 0.0);
        let (warming, values) = self.buffer.split_at_mut_checked(self.length - 1)?;
        warming.fill(f64::NAN);
        Core::new().ema(0, prices.len() - 1, prices, self.length as i32, values).ok()?;
        let (run_up, block) = self.buffer.split_at_checked(rows.start - from)?;
        (run_up.last().copied() == joint).then_some(block)
    }
}
