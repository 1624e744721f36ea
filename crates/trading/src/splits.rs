//! Notices that a stock has split, so that its stop is put back without the owner.

use checkrein_brokers::Split;
use checkrein_kernel::Change;
use checkrein_market::{Calendar, Contract, Kind};
use checkrein_store::Severity;

use crate::{Entry, Turn};

impl Turn<'_> {
    /// Records each split that turns our count of a stock into exactly the broker's.
    pub(crate) fn settle_splits(&mut self) {
        if self.facts.broker.mismatch(self.state()).is_none() {
            return;
        }
        let mut contracts: Vec<_> = self.state().lots().map(|lot| lot.contract).collect();
        contracts.sort();
        contracts.dedup();
        for contract in contracts {
            if let Some(Split { new, old, day }) = self.split_of(contract) {
                self.push(Entry::Change(Change::Split { contract, new, old }));
                let text = format!(
                    "{contract} split {new}:{old} on {day}; its size and stop were rebased"
                );
                self.alert(Severity::Warning, "split", text);
            }
        }
    }

    fn split_of(&self, contract: Contract) -> Option<Split> {
        let (state, instrument) = (self.state(), self.catalog().get(contract.symbol));
        let (ours, brokers) = (state.net_size(contract), self.facts.broker.size(contract)?);
        // A fill that is reported late can look just like a split.
        let is_filling = state.entries().any(|entry| entry.contract == contract);
        if ours == brokers || brokers == 0 || is_filling || instrument.kind != Kind::Stock {
            return None;
        }
        self.wiring.feed.latest_split(&instrument).filter(|split| {
            let began = Calendar::UsStocks.whole_day(split.day).open;
            state.position(contract).is_none_or(|position| position.last_added < began)
                && ours.saturating_mul(split.new.into()).checked_div(split.old.into())
                    == Some(brokers)
        })
    }
}
