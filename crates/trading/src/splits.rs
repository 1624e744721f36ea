//! Notices that a stock has split, so that it is neither a gain nor a loss and its stop is put back.

use checkrein_brokers::{Report, Split};
use checkrein_kernel::{BrokerFacts, Change, Quote};
use checkrein_market::{Calendar, Contract, Kind, Price, Time};
use checkrein_store::Severity;
use serde::{Deserialize, Serialize};

use crate::{Entry, Reported, Turn};

/// The latest split of a stock that is held.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SplitNote {
    pub(crate) contract: Contract,
    pub(crate) new: u32,
    pub(crate) old: u32,
    pub(crate) recorded: Time,
}

impl Turn<'_> {
    /// Records each split that turns our count of a stock into exactly the broker's.
    pub(crate) fn settle_splits(&mut self) {
        if self.facts.broker.mismatch(self.state()).is_none() {
            return;
        }
        for contract in self.held_contracts() {
            // With nothing left to count, any ratio would do.
            if let Some(brokers) = self.facts.broker.size(contract).filter(|&size| size != 0) {
                self.settle_split(contract, brokers);
            }
        }
    }

    /// Records each split that came before the fills in `news`, as when a stop was hit while this
    /// machine slept. Set against the old count, they would be a huge loss. Returns whether any did.
    pub(crate) fn settle_splits_before(&mut self, news: &[Reported], report: &Report) -> bool {
        let changes = news.iter().flat_map(|reported| &reported.changes);
        let fills = changes.filter_map(|change| match change {
            Change::Filled(fill) => Some(fill),
            _ => None,
        });
        if fills.clone().next().is_none() {
            return false;
        }
        let broker = BrokerFacts { positions: report.positions.clone(), ..Default::default() };
        let mut has_split = false;
        for contract in self.held_contracts() {
            let own = fills.clone().filter(|fill| fill.contract == contract);
            let traded: i64 = own.map(|fill| fill.units()).sum();
            if let Some(brokers) = broker.size(contract).filter(|_| traded != 0) {
                has_split |= self.settle_split(contract, brokers - traded);
            }
        }
        has_split
    }

    fn held_contracts(&self) -> Vec<Contract> {
        let mut contracts: Vec<_> = self.state().lots().map(|lot| lot.contract).collect();
        contracts.sort();
        contracts.dedup();
        contracts
    }

    fn settle_split(&mut self, contract: Contract, brokers: i64) -> bool {
        let Some(Split { new, old, day }) = self.split_into(contract, brokers) else {
            return false;
        };
        self.push(Entry::Change(Change::Split { contract, new, old }));
        let text = format!(
            "{contract} split {new}:{old} on {day}; its size and stop were rebased, and its other \
             orders are cancelled"
        );
        self.alert(Severity::Warning, "split", text);
        true
    }

    fn split_into(&self, contract: Contract, brokers: i64) -> Option<Split> {
        let (state, instrument) = (self.state(), self.catalog().get(contract.symbol));
        let ours = state.net_size(contract);
        // A fill that is reported late can look just like a split.
        let is_filling = state.entries().any(|entry| entry.contract == contract);
        if ours == brokers || is_filling || instrument.kind != Kind::Stock {
            return None;
        }
        self.wiring.feed.latest_split(&instrument).filter(|split| {
            let began = Calendar::UsStocks.whole_day(split.day).open;
            state.position(contract).is_none_or(|position| position.last_added < began)
                && self.split_note(contract).is_none_or(|note| note.recorded < began)
                && ours.saturating_mul(split.new.into()).checked_div(split.old.into())
                    == Some(brokers)
        })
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
