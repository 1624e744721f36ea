//! Notices that a stock has split, so that it is neither a gain nor a loss and its exits are put back.
//!
//! While a split could explain the broker's count and cannot be confirmed, nothing of that stock is
//! booked: set against the old count, a fill in the new shares would be a huge loss.

use checkrein_brokers::{Adjusted, FeedError, Report, Split};
use checkrein_kernel::{BrokerFacts, Change, Fill, Listing, Order, Quote};
use checkrein_market::{Calendar, Contract, Duration, Kind, Price, Time};
use checkrein_store::Severity;
use serde::{Deserialize, Serialize};

use crate::{Entry, Reported, Turn};

/// The owner's lots have no date, so only a split as recent as this is taken to concern one.
const RECENT: Duration = Duration::hours(14 * 24);

/// The latest split of a stock that is held.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SplitNote {
    pub(crate) contract: Contract,
    pub(crate) new: u32,
    pub(crate) old: u32,
    pub(crate) recorded: Time,
}

/// A stock that may have split at `since`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Doubt {
    contract: Contract,
    since: Time,
    /// The broker's count before the fills that are not yet booked.
    counted: Option<i64>,
    /// The sum of the fills that wait for the answer, if any do.
    pub(crate) withheld: Option<i64>,
    /// All of it is to be sold, which an exit that the broker has ended must not hold up.
    is_closing: bool,
}

impl Doubt {
    pub(crate) fn withholds(&self, fill: &Fill) -> bool {
        fill.contract == self.contract && fill.at >= self.since
    }

    /// Whether the broker's word on `order` waits too, since it may be in the new shares. An
    /// entry's does not, because no split is recorded until the entry has ended.
    pub(crate) fn freezes(&self, order: &Order) -> bool {
        let is_resting_exit = order.pending.is_none() && !order.id.is_entry() && !self.is_closing;
        order.contract == self.contract && (is_resting_exit || self.withheld.is_some())
    }
}

impl Turn<'_> {
    /// Records each split that turns our count of a stock into exactly the broker's before `news`,
    /// and notes those that are in doubt. Returns whether `report` has to be reconciled again.
    pub(crate) fn settle_splits(&mut self, news: &[Reported], report: &Report) -> bool {
        self.doubts.clear();
        let mut has_split = false;
        for contract in self.held_stocks() {
            let changes = news.iter().flat_map(|reported| &reported.changes);
            let fills = changes.filter_map(|change| match change {
                Change::Filled(fill) if fill.contract == contract => Some(fill),
                _ => None,
            });
            let traded = |since: Time| {
                let later = fills.clone().filter(|fill| fill.at >= since);
                later.map(Fill::units).reduce(i64::saturating_add)
            };
            let broker = BrokerFacts { positions: report.positions.clone(), ..Default::default() };
            let before = broker.size(contract).map(|size| size - traded(Time::MIN).unwrap_or(0));
            let ours = self.state().net_size(contract);
            if before.map_or(traded(Time::MIN).is_none(), |before| before == ours) {
                continue;
            }
            let split = self.unrecorded_split(contract).or_else(|failure| {
                let is_shown = |&split: &Split| {
                    self.exits_show(contract, split, report) || self.bars_show(contract, split)
                };
                let split = self.split_of_counts(contract, before).filter(is_shown);
                split
                    .filter(|&split| self.explains(contract, split, before))
                    .map(Some)
                    .ok_or(failure)
            });
            let since = match split {
                Ok(None) => continue,
                Ok(Some(split)) if self.explains(contract, split, before) => {
                    self.record_split(contract, split);
                    has_split = true;
                    continue;
                }
                Ok(Some(split)) => began(split),
                Err(_) => Time::MIN,
            };
            // No result is booked for a long-term holding.
            if self.state().trading_lots().any(|lot| lot.contract == contract) {
                let closing = self.state().position(contract).and_then(|held| held.closing);
                let is_closing = closing.is_some_and(|closing| closing.keep == 0);
                let (counted, withheld) = (before, traded(since));
                self.doubts.push(Doubt { contract, since, counted, withheld, is_closing });
            }
        }
        has_split || !self.doubts.is_empty()
    }

    /// The units of `contract` that have traded at the broker and are not yet booked.
    pub(crate) fn withheld(&self, contract: Contract) -> Option<i64> {
        self.doubt(contract)?.withheld
    }

    pub(crate) fn doubt(&self, contract: Contract) -> Option<&Doubt> {
        self.doubts.iter().find(|doubt| doubt.contract == contract)
    }

    /// Our positions whose size is unknown until a split is confirmed.
    pub fn unconfirmed_splits(&self) -> impl Iterator<Item = Contract> {
        let contracts = self.doubts.iter().map(|doubt| doubt.contract);
        contracts.filter(|&contract| self.state().position(contract).is_some())
    }

    /// What is left of one of the [`unconfirmed_splits`](Self::unconfirmed_splits), and how the
    /// owner settles it with `program`.
    pub fn split_advice(&self, stock: Contract, program: &str) -> String {
        let split = self.split_of_counts(stock, self.doubt(stock).and_then(|doubt| doubt.counted));
        let ratio = split.map_or("NEW:OLD".into(), |Split { new, old, .. }| format!("{new}:{old}"));
        let left = match self.facts.broker.size(stock) {
            Some(0) => "The broker lists no shares of it".into(),
            Some(size) => format!("The broker lists {size} shares, which may have no stop"),
            None => "The broker's position list cannot be read".into(),
        };
        format!(
            "the broker's count of {stock} differs from its fills, and no split could be confirmed. \
             {left}. If it split {ratio}, run `{program} resolve {stock} --split {ratio} --account \
             {}`; otherwise check it at the broker",
            self.name()
        )
    }

    /// An exit in a stock that may have split is sized by the old count, and may leave shares behind.
    pub(crate) fn alert_on_remainder(&self, stock: Contract) {
        if self.doubt(stock).is_some() {
            let text = self.split_advice(stock, "checkrein");
            self.alert(Severity::Urgent, "split_unconfirmed", text);
        }
    }

    fn held_stocks(&self) -> Vec<Contract> {
        let is_stock =
            |contract: &Contract| self.catalog().get(contract.symbol).kind == Kind::Stock;
        let mut held: Vec<_> =
            self.state().lots().map(|lot| lot.contract).filter(is_stock).collect();
        held.sort();
        held.dedup();
        held
    }

    fn unrecorded_split(&self, contract: Contract) -> Result<Option<Split>, FeedError> {
        let (calendar, now) = (Calendar::UsStocks, self.facts.now);
        let bought = self.state().position(contract).map_or(now - RECENT, |held| held.last_added);
        let counted = self.split_note(contract).map_or(bought, |note| note.recorded.max(bought));
        if calendar.trading_day(counted) == calendar.trading_day(now) {
            return Ok(None);
        }
        let split = self.wiring.feed.latest_split(&self.catalog().get(contract.symbol))?;
        Ok(split.filter(|&split| counted < began(split)))
    }

    /// The split that would turn our count into the broker's. Shares that were moved in or out of
    /// the account look the same, so it needs a second witness.
    fn split_of_counts(&self, contract: Contract, brokers: Option<i64>) -> Option<Split> {
        let shares = |size: i64| u32::try_from(size.unsigned_abs()).ok();
        let (new, old) = (shares(brokers?)?, shares(self.state().net_size(contract))?);
        let common = (1..=new.min(old)).rfind(|factor| new % factor == 0 && old % factor == 0)?;
        let day = Calendar::UsStocks.trading_day(self.facts.now);
        Some(Split { new: new / common, old: old / common, day })
    }

    /// Whether the broker has moved an exit's price in step with the count of shares.
    fn exits_show(
        &self,
        contract: Contract,
        Split { new, old, .. }: Split,
        report: &Report,
    ) -> bool {
        let tick = self.catalog().get(contract.symbol).tick;
        let is_rebased = |listing: &Listing| {
            let ours = self.state().order(listing.id).filter(|order| order.pending.is_none());
            let prices = ours.and_then(|order| order.kind.price()).zip(listing.kind.price());
            prices.is_some_and(|(was, is)| {
                was != is && (was.share(old.into(), new.into()) - is).abs() <= tick
            })
        };
        let mut working = report.orders.iter().flat_map(|orders| &orders.working);
        working.any(|listing| listing.contract == contract && is_rebased(listing))
    }

    /// Whether the feed has done so to the bars in which the position was opened. When an adopted
    /// one was is not known.
    fn bars_show(&self, contract: Contract, Split { new, old, .. }: Split) -> bool {
        let position = self.state().position(contract).filter(|held| !held.was_adopted());
        position.is_some_and(|held| {
            let (instrument, span) =
                (self.catalog().get(contract.symbol), held.trade.opened_at..=held.last_added);
            Adjusted::read(&*self.wiring.feed, &instrument, span, self.facts.now)
                .is_some_and(|prices| prices.shows_split(held.lot.average_price(), new, old))
        })
    }

    /// With nothing left to count any ratio would do, and a late fill can look just like a split.
    fn explains(&self, contract: Contract, split: Split, brokers: Option<i64>) -> bool {
        let ours = self.state().net_size(contract).saturating_mul(split.new.into());
        brokers.is_some_and(|size| size != 0 && ours.checked_div(split.old.into()) == Some(size))
            && self.state().entries().all(|entry| entry.contract != contract)
    }

    fn record_split(&mut self, contract: Contract, Split { new, old, day }: Split) {
        self.push(Entry::Change(Change::Split { contract, new, old }));
        let text = format!(
            "{contract} split {new}:{old} on {day}; its size, stop and targets were rebased, and \
             its entries are cancelled"
        );
        self.alert(Severity::Warning, "split", text);
    }

    fn split_note(&self, contract: Contract) -> Option<&SplitNote> {
        self.books().splits.iter().find(|note| note.contract == contract)
    }

    /// A broker splits the shares overnight, hours before the first price of the new ones. A quote
    /// from an earlier day is taken for one of the old shares if that brings it nearer to our mark.
    pub(crate) fn in_todays_shares(&self, contract: Contract, quote: Quote) -> Quote {
        let rebased =
            self.split_note(contract).and_then(|&SplitNote { new, old, recorded, .. }| {
                let calendar = Calendar::UsStocks;
                let is_earlier = calendar.trading_day(quote.at) < calendar.trading_day(recorded);
                let mut lots = self.state().lots().filter(|lot| lot.contract == contract);
                let mark = lots.find(|lot| lot.mark > Price::ZERO)?.mark;
                let [bid, ask] = [quote.bid, quote.ask].map(|it| it.share(old.into(), new.into()));
                let distance = |price: Price| (price.to_f64() / mark.to_f64()).ln().abs();
                (is_earlier && distance(bid) < distance(quote.bid)).then_some(Quote {
                    bid,
                    ask,
                    ..quote
                })
            });
        rebased.unwrap_or(quote)
    }
}

fn began(split: Split) -> Time {
    Calendar::UsStocks.whole_day(split.day).open
}
