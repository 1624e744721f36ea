//! Charts that a sweep's variants share, since most series recur among them.

use std::sync::{Arc, Mutex, PoisonError};

use super::Charts;
use crate::Backtest;

/// Values of eight bytes. Past this many, later variants start on empty charts.
const MOST_VALUES: usize = 32 << 20;
/// With room for fewer series than this, hardly one would still be there when it recurs.
const FEWEST_SERIES: usize = 16;

pub(crate) struct Pool<'a> {
    backtest: &'a Backtest<'a>,
    current: Mutex<Option<Arc<Charts<'a>>>>,
}

impl<'a> Pool<'a> {
    pub(crate) fn new(backtest: &'a Backtest<'a>) -> Self {
        Self { backtest, current: Mutex::default() }
    }

    /// Their series are freed once the last variant that was given them is done.
    pub(crate) fn charts(&self) -> Arc<Charts<'a>> {
        if self.backtest.bars() > MOST_VALUES / FEWEST_SERIES {
            return Charts::new(self.backtest).into();
        }
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        current.take_if(|charts| charts.values_kept() > MOST_VALUES);
        Arc::clone(current.get_or_insert_with(|| Charts::for_many_runs(self.backtest).into()))
    }
}
