//! Makes one account of a gateway's separate lists. Pure.

use std::{cmp::Reverse, collections::BTreeMap};

use checkrein_kernel::{BrokerPosition, Fill, ForeignOrder, Listing, OrderId};
use checkrein_market::{Catalog, Contract, Duration, Price, Time};

use super::rows::{OrderRow, PositionRow, TradeRow};
use crate::{
    EndedOrder, Execution, Orders,
    remote::{Sender, Tags},
};

/// For how long the owner's trade in a contract that we cannot name may bear on the day's loss.
const UNNAMED_LIFE: Duration = Duration::hours(24);

/// In the order in which they were read. `None` is one that is not known to be whole.
pub(super) struct Lists {
    pub(super) working: Option<Vec<OrderRow>>,
    pub(super) trades: Option<Vec<TradeRow>>,
    pub(super) recent: Option<Vec<OrderRow>>,
    pub(super) positions: Option<Vec<PositionRow>>,
}

pub(super) struct History {
    pub(super) orders: Orders,
    pub(super) executions: Vec<Execution>,
    pub(super) cursor: Time,
    /// The gateway's ids of our working orders.
    pub(super) ids: BTreeMap<OrderId, i64>,
    /// Whether an order or trade of the owner's was left out, as its contract cannot be named. Our
    /// own are all there, so exits can go on.
    pub(super) lacks_owners: bool,
}

pub(super) struct Reader<'a> {
    pub(super) tags: &'a Tags,
    pub(super) catalog: &'a Catalog,
    pub(super) contract: &'a dyn Fn(&str) -> Option<Contract>,
}

impl Reader<'_> {
    pub(super) fn positions(&self, lists: &Lists) -> Option<Vec<BrokerPosition>> {
        let mut sizes = BTreeMap::new();
        for row in lists.positions.as_ref()? {
            // There is one netted row for a contract, so two mean that we have misread something.
            let entry = sizes.entry((self.contract)(&row.contract_id)?);
            entry.and_modify(|size| *size = None).or_insert(row.size());
        }
        Some(sizes.into_iter().map(|(contract, size)| BrokerPosition { contract, size }).collect())
    }

    /// Orders and trades are of use only together: a trade is ours by its order's tag, and an
    /// order has ended only once its trades are counted.
    pub(super) fn history(&self, lists: &Lists, settled: Time) -> Option<History> {
        let mut rows = BTreeMap::<_, &OrderRow>::new();
        for row in lists.working.as_ref()?.iter().chain(lists.recent.as_ref()?) {
            // Two states can share a timestamp, and then the one that was read later stands.
            if rows.get(&row.id).is_none_or(|known| known.changed() <= row.changed()) {
                rows.insert(row.id, row);
            }
        }
        let (orders, executions, ids, lacks_owners) = Default::default();
        let mut history = History { orders, executions, cursor: settled, ids, lacks_owners };
        rows.values().try_for_each(|row| self.add_order(row, &mut history))?;
        history.orders.ended.retain(|ended| !history.ids.contains_key(&ended.id));
        for trade in lists.trades.as_ref()?.iter().filter(|trade| !trade.voided) {
            let order = match rows.get(&trade.order_id).map(|row| row.sender(self.tags)) {
                Some(Sender::Us(order)) => Some(order),
                // Its order may yet be listed, and be ours.
                None if trade.creation_timestamp >= settled => continue,
                _ => None,
            };
            match self.execution(trade, order) {
                Some(execution) => history.executions.push(execution),
                None if order.is_some() => return None,
                None if trade.creation_timestamp + UNNAMED_LIFE < settled => {}
                None => {
                    history.lacks_owners = true;
                    history.cursor = history.cursor.min(trade.creation_timestamp);
                }
            }
        }
        history.cursor = cursor(&rows, history.cursor);
        Some(history)
    }

    fn add_order(&self, row: &OrderRow, history: &mut History) -> Option<()> {
        let Orders { working, ended, foreign } = &mut history.orders;
        let (side, kind, size, filled) = (row.side.0, row.kind(), row.size, row.filled());
        let contract = || (self.contract)(&row.contract_id);
        match (row.sender(self.tags), row.ending()) {
            (Sender::Us(id), Some(how)) => {
                ended.push(EndedOrder { id, at: row.changed(), how, filled })
            }
            (Sender::Us(id), None) => {
                let held = row.is_waiting();
                // Only a leg can be without a price.
                (!held || id.parent().is_some()).then_some(())?;
                working.push(Listing { id, contract: contract()?, side, kind, size, held });
                history.ids.insert(id, row.id);
            }
            // A waiting leg can only ever reduce what its entry, which is listed, would open.
            (sender, None) if !row.is_waiting() => {
                let (remaining, other_home) =
                    (size.saturating_sub(filled), sender == Sender::OtherHome);
                match contract() {
                    Some(contract) => {
                        foreign.push(ForeignOrder { contract, side, kind, remaining, other_home })
                    }
                    None => history.lacks_owners = true,
                }
            }
            _ => {}
        }
        Some(())
    }

    fn execution(&self, trade: &TradeRow, order: Option<OrderId>) -> Option<Execution> {
        let contract = (self.contract)(&trade.contract_id)?;
        let fill = Fill {
            at: trade.creation_timestamp,
            order,
            contract,
            point_value: self.catalog.get(contract.symbol).point_value,
            side: trade.side.0,
            size: trade.size,
            price: Price::from_f64(trade.price)?,
            fee: trade.cost()?,
        };
        Some(Execution { id: trade.id, fill })
    }
}

/// Orders are searched by when they were made. So the cursor never stands within an order's life,
/// or that order's end would be missed and its later trades taken for the owner's.
fn cursor(rows: &BTreeMap<i64, &OrderRow>, settled: Time) -> Time {
    let mut latest_first: Vec<_> = rows.values().collect();
    latest_first.sort_by_key(|row| Reverse(row.creation_timestamp));
    latest_first.into_iter().fold(settled, |cursor, row| {
        let is_over = row.ending().is_some() && row.changed() + super::LAG < cursor;
        if is_over { cursor } else { cursor.min(row.creation_timestamp) }
    })
}
