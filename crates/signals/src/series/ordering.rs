//! Which of two moving averages is higher on each bar, found without storing either.
//!
//! Over millions of bars, getting the memory for an average costs several times more than
//! computing it. So each block is computed in a small buffer, starting some way before the block.
//! An EMA's only state is its value: if that run meets the block before it bit for bit, all that
//! follows is exactly what one run over all the bars gives.

use std::{cell::Cell, ops::Range, sync::OnceLock};

use checkrein_market::lists;
use ta_lib::{Core, abstract_api::FuncId};

use crate::{
    Evaluator,
    rule::{Expr, Number, Part, Relation, Source},
};

const BLOCK: usize = 16 * 1024;
/// In lengths of the average: far more than it takes to forget its seed.
const RUN_UP: usize = 64;

thread_local! {
    static BUFFERS: Cell<[Vec<f64>; 2]> = Cell::default();
}

const BELOW: u8 = 1;
const EQUAL: u8 = 2;
const ABOVE: u8 = 4;

/// Each block is found when it is first read, and is `None` if it does not meet the one before.
#[derive(Debug)]
pub(crate) struct Ordering {
    sides: [Average; 2],
    blocks: Vec<OnceLock<Option<Block>>>,
}

#[derive(Debug)]
struct Block {
    /// One byte for each bar, which is zero where a value is missing.
    order: Vec<u8>,
    /// Each side's value on the last of them.
    ends: [f64; 2],
}

impl Ordering {
    /// Fewer bars than this gain nothing.
    pub(crate) const WORTH_IT: usize = 4 * BLOCK;

    /// `None` unless both are a price or its EMA.
    pub(crate) fn new(on: &Evaluator, left: &Expr, right: &Expr) -> Option<Self> {
        let sides = [Average::of(left)?, Average::of(right)?];
        let blocks = (0..on.bars.len().div_ceil(BLOCK)).map(|_| OnceLock::new()).collect();
        Some(Self { sides, blocks })
    }

    fn block(&self, on: &Evaluator, index: usize) -> Option<&Block> {
        let wanted = self.blocks.get(..=index)?;
        let known = wanted.iter().rposition(|block| block.get().is_some()).unwrap_or(0);
        let mut last: Option<&Block> = None;
        for (index, slot) in wanted.iter().enumerate().skip(known) {
            let rows = index * BLOCK..on.bars.len().min((index + 1) * BLOCK);
            last = Some(slot.get_or_init(|| self.compute(on, &rows, last)).as_ref()?);
        }
        last
    }

    fn compute(
        &self,
        on: &Evaluator,
        rows: &Range<usize>,
        before: Option<&Block>,
    ) -> Option<Block> {
        let ([left, right], mut buffers) = (self.sides, BUFFERS.take());
        let (joints, [one, other]) = (before.map(|block| block.ends), &mut buffers);
        let left = left.values(on, rows, joints.map(|[left, _]| left), one)?;
        let right = right.values(on, rows, joints.map(|[_, right]| right), other)?;
        let compare =
            |a, b| u8::from(a < b) * BELOW + u8::from(a == b) * EQUAL + u8::from(a > b) * ABOVE;
        let order = lists::pairwise(left, right, compare);
        let ends = [*left.last()?, *right.last()?];
        BUFFERS.set(buffers);
        Some(Block { order, ends })
    }

    /// 1 for each of `rows` on which `relation` held `lag` bars earlier.
    pub(crate) fn flags(
        &self,
        on: &Evaluator,
        rows: &Range<usize>,
        lag: usize,
        relation: Relation,
    ) -> Option<Vec<u8>> {
        let wanted = match relation {
            Relation::Above | Relation::CrossesAbove => ABOVE,
            Relation::Below | Relation::CrossesBelow => BELOW,
            Relation::AtLeast => ABOVE | EQUAL,
            Relation::AtMost => BELOW | EQUAL,
            Relation::Equal => EQUAL,
            Relation::Unequal => ABOVE | BELOW,
        };
        let earlier = rows.start.saturating_sub(lag)..rows.end.saturating_sub(lag);
        let mut flags = Vec::with_capacity(rows.len());
        flags.resize(rows.len() - earlier.len(), 0);
        for index in earlier.start / BLOCK..earlier.end.div_ceil(BLOCK) {
            let (order, first) = (&self.block(on, index)?.order, index * BLOCK);
            let part =
                order.get(earlier.start.saturating_sub(first)..BLOCK.min(earlier.end - first))?;
            flags.extend(part.iter().map(|bits| u8::from(bits & wanted != 0)));
        }
        Some(flags)
    }
}

#[derive(Debug, Clone, Copy)]
struct Average {
    part: Part,
    /// 1 for the price itself.
    length: usize,
}

impl Average {
    fn of(expr: &Expr) -> Option<Self> {
        let (input, length) = match expr {
            Expr::Output(Source::TaLib { function: FuncId::EMA, inputs, options }, _) => {
                (inputs.first()?, *options.first()?)
            }
            _ => (expr, Number(1.0)),
        };
        let &Expr::Bar(part) = input else { return None };
        (part != Part::Volume).then_some(Self { part, length: length.0 as usize })
    }

    /// `None` unless its value on the row before is `joint`.
    fn values<'v>(
        self,
        on: &'v Evaluator,
        rows: &Range<usize>,
        joint: Option<f64>,
        buffer: &'v mut Vec<f64>,
    ) -> Option<&'v [f64]> {
        if self.length == 1 {
            return on.part(self.part).get(rows.clone());
        }
        let from = rows.start.saturating_sub(RUN_UP * self.length);
        let prices = on.part(self.part).get(from..rows.end)?;
        buffer.resize(prices.len(), 0.0);
        let (warming, values) = buffer.split_at_mut_checked(self.length - 1)?;
        warming.fill(f64::NAN);
        Core::new().ema(0, prices.len() - 1, prices, self.length as i32, values).ok()?;
        let (run_up, block) = buffer.split_at_checked(rows.start - from)?;
        (run_up.last().copied() == joint).then_some(block)
    }
}
