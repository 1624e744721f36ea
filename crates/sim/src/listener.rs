//! Who is told of each change to a book.

use checkrein_kernel::{Ending, Fill, OrderId};

use crate::{Resting, Update};

/// Any closure that takes an [`Update`] is one. The methods spare a backtest building each update.
pub trait Listener {
    fn rested(&mut self, resting: &Resting);
    fn filled(&mut self, fill: &Fill);
    fn ended(&mut self, order: OrderId, how: Ending);
}

impl<F: FnMut(Update)> Listener for F {
    fn rested(&mut self, resting: &Resting) {
        self(Update::Rested(*resting));
    }

    fn filled(&mut self, fill: &Fill) {
        self(Update::Filled(*fill));
    }

    fn ended(&mut self, order: OrderId, how: Ending) {
        self(Update::Ended { order, how });
    }
}
