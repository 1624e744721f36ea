//! Follows the splits of a live feed, whose bars would otherwise run through every stop.

use checkrein_kernel::{Ending, Listing};
use checkrein_market::{Calendar, Contract, Date, Duration, Kind, Time};
use checkrein_sim::{Book, Resting, Update};
use serde::{Deserialize, Serialize};

use super::{Folded, Paper, Record};
use crate::{Adjusted, FeedError, Split};

/// From midnight to the first trade in the new shares, by when the feed has adjusted its bars.
const FIRST_TRADE: Duration = Duration::hours(4);
/// A feed may name a split late, so it is asked again.
const CHECK_EVERY: Duration = Duration::minutes(5);

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Splitting {
    contract: Contract,
    new: u32,
    old: u32,
}

impl Splitting {
    pub(super) fn apply(&self, book: &mut Book) {
        let lots = book.lots.iter_mut().filter(|lot| lot.contract == self.contract);
        lots.for_each(|lot| lot.split(self.new.into(), self.old.into()));
        book.lots.retain(|lot| lot.size != 0);
    }

    /// A working exit is adjusted. An entry was approved at its old terms, and goes with its legs.
    fn adjust(&self, order: Resting) -> Update {
        let Listing { id, kind, size, held, .. } = order.listing;
        let size = size.saturating_mul(self.new).checked_div(self.old).unwrap_or(size);
        if id.is_entry() || held || size == 0 {
            return Update::Ended { order: id, how: Ending::Cancelled };
        }
        let price = kind.price().map(|price| price.share(self.old.into(), self.new.into()));
        let kind = price.map_or(kind, |price| kind.at(price));
        Update::Rested(Resting { listing: Listing { kind, size, ..order.listing }, ..order })
    }
}

impl Folded {
    pub(super) fn note_counts(&mut self, record: &Record) {
        let fills = record.updates.iter().filter_map(|update| match update {
            Update::Filled(fill) => Some((fill.contract, fill.at)),
            _ => None,
        });
        for (contract, at) in fills.chain(record.splits.iter().map(|it| (it.contract, record.at))) {
            self.counted.retain(|&(other, _)| other != contract && self.book.held(other) != 0);
            self.counted.push((contract, at));
        }
    }

    /// As of when the shares of `contract` are counted, in its lot or else in its orders.
    fn counted_at(&self, contract: Contract) -> Option<Time> {
        let is_held = self.book.held(contract) != 0;
        let lot = self.counted.iter().find(|&&(other, _)| other == contract && is_held);
        let orders = self.book.orders.iter().filter(|order| order.listing.contract == contract);
        lot.map(|&(_, at)| at).or(orders.map(|order| order.since).min())
    }
}

impl Paper {
    /// Carries out on `book` the splits of `contracts` that it has yet to see, and returns them.
    /// It fails while a stock that is held may have split, since none of its prices can be judged.
    pub(super) fn split(
        &mut self,
        book: &mut Book,
        contracts: &[Contract],
        now: Time,
        emit: &mut impl FnMut(Update),
    ) -> Result<Vec<Splitting>, FeedError> {
        let period = |time: Time| time.millis().div_euclid(CHECK_EVERY.millis());
        if self.splits_checked.map(period) == Some(period(now)) {
            return Ok(Vec::new());
        }
        let has_answered = self.splits_checked >= Some(begins(Calendar::UsStocks.trading_day(now)));
        let (mut splits, mut waiting) = (Vec::new(), Vec::new());
        for &contract in contracts {
            match self.due_split(contract, now) {
                Ok(due) => splits.extend(due),
                Err(_) if has_answered && !self.waiting.contains(&contract) => {}
                Err(_) if book.held(contract) == 0 => waiting.push(contract),
                Err(_) if self.shows_no_split(contract, now) => {}
                Err(error) => return Err(error),
            }
        }
        (self.splits_checked, self.waiting) = (Some(now), waiting);
        for split in &splits {
            split.apply(book);
            let orders = book.orders.iter().filter(|it| it.listing.contract == split.contract);
            for update in orders.map(|&order| split.adjust(order)).collect::<Vec<_>>() {
                book.update(update, emit);
            }
        }
        Ok(splits)
    }

    /// Whether its prices rule out a split since the lot last filled. That takes a quote of
    /// today's session, as one from before it may be of the old shares.
    fn shows_no_split(&self, contract: Contract, now: Time) -> bool {
        let (instrument, folded) = (self.catalog.get(contract.symbol), self.log.state());
        let judge = || {
            let today = Calendar::UsStocks.session(Calendar::UsStocks.trading_day(now))?;
            let quote = self.feed.quote(&instrument, contract, now);
            let quote = quote.filter(|quote| today.open <= quote.at)?;
            let lot = folded.book.lots.iter().find(|lot| lot.contract == contract)?;
            let filled = folded.counted_at(contract)?;
            let prices = Adjusted::read(&*self.feed, &instrument, filled..=filled, now)?;
            Some(prices.shows_no_split(lot.mark, quote))
        };
        judge() == Some(true)
    }

    fn due_split(&self, contract: Contract, now: Time) -> Result<Option<Splitting>, FeedError> {
        let instrument = self.catalog.get(contract.symbol);
        let is_older = |&counted: &Time| {
            instrument.kind == Kind::Stock && counted < begins(Calendar::UsStocks.trading_day(now))
        };
        let Some(counted) = self.log.state().counted_at(contract).filter(is_older) else {
            return Ok(None);
        };
        Ok(self.feed.latest_split(&instrument)?.and_then(|Split { new, old, day }| {
            (counted < begins(day) && begins(day) <= now).then_some(Splitting {
                contract,
                new,
                old,
            })
        }))
    }
}

/// When the shares of a split on `day` first trade.
fn begins(day: Date) -> Time {
    Calendar::UsStocks.whole_day(day).open + FIRST_TRADE
}
