//! How much could be held if everything that is working filled.
//!
//! Filled positions, the owner's own, working entries and entries of unknown outcome all count.

use checkrein_market::{Contract, Kind, Money, Side, Symbol};

use crate::{Facts, Order, OrderId, OwnersLot, State, state::NOTIONAL_WINDOW};

#[derive(Clone, Copy)]
pub(crate) struct Exposure<'a> {
    pub(crate) state: &'a State,
    pub(crate) facts: &'a Facts,
    /// An entry that is left out, because it is being judged afresh.
    pub(crate) without: Option<OrderId>,
    /// Whether nothing at all is held or ordered, as before most entries. It spares every search.
    pub(crate) is_bare: bool,
}

impl<'a> Exposure<'a> {
    #[inline]
    pub(crate) fn of(state: &'a State, facts: &'a Facts) -> Self {
        let is_bare = state.orders.is_empty()
            && state.holds_nothing()
            && facts.broker.foreign().next().is_none();
        Self { state, facts, without: None, is_bare }
    }

    #[inline]
    pub(crate) fn entries(self) -> impl Iterator<Item = &'a Order> {
        self.state.entries().filter(move |order| Some(order.id) != self.without)
    }

    /// The result of `search`, which on a bare account is known to be `if_bare`. So it may read
    /// only lots and orders: not tickets, the day or the broker's positions.
    #[inline(always)]
    pub(crate) fn search<T>(&self, if_bare: T, search: impl FnOnce(Self) -> T) -> T {
        #[cold]
        #[inline(never)]
        fn apart<'a, T>(all: &Exposure<'a>, search: impl FnOnce(Exposure<'a>) -> T) -> T {
            search(*all)
        }
        if self.is_bare { if_bare } else { apart(self, search) }
    }

    /// Our entries and the owner's orders, but not the owner's dealings in a long-term holding.
    #[inline]
    fn working(self) -> impl Iterator<Item = (Contract, Side, u32)> {
        let is_holding =
            move |contract| self.state.owners_lot(contract).is_some_and(|o| o.long_term);
        let foreign = self.facts.broker.foreign().filter(move |order| !is_holding(order.contract));
        let ours = self.entries().map(|order| (order.contract, order.side, order.remaining()));
        ours.chain(foreign.map(|order| (order.contract, order.side, order.remaining)))
    }

    /// Each contract that is held or could be, with repeats.
    #[inline]
    fn mentions(self) -> impl Iterator<Item = Contract> {
        let held = self.state.trading_lots().map(|lot| lot.contract);
        held.chain(self.working().map(|(contract, ..)| contract))
    }

    /// The first contract to give each `key`. The lists are short, and a set would allocate.
    #[inline]
    fn distinct<K: PartialEq>(self, key: fn(&Contract) -> K) -> impl Iterator<Item = Contract> {
        let is_first = move |&(index, contract): &(usize, Contract)| {
            self.mentions().take(index).all(|earlier| key(&earlier) != key(&contract))
        };
        self.mentions().enumerate().filter(is_first).map(|(_, contract)| contract)
    }

    #[inline]
    pub(crate) fn contracts(self) -> impl Iterator<Item = Contract> {
        self.distinct(|contract| *contract)
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.is_bare || self.mentions().next().is_none()
    }

    /// Those that filled today, and those that still could.
    #[inline]
    pub(crate) fn entries_today(self) -> u32 {
        self.state.day.entries + self.entries().filter(|order| order.filled == 0).count() as u32
    }

    pub(crate) fn includes(self, symbol: Symbol) -> bool {
        self.mentions().any(|contract| contract.symbol == symbol)
    }

    #[inline]
    pub(crate) fn symbol_count(self) -> u32 {
        self.search(0, |all| all.distinct(|contract| contract.symbol).count() as u32)
    }

    /// The largest position in `contract`, long or short, after `more` signed units are ordered.
    #[inline]
    pub(crate) fn units(self, contract: Contract, more: i64) -> u64 {
        let lots = self.state.trading_lots().filter(|lot| lot.contract == contract);
        let held: i64 = lots.map(|lot| lot.size).sum();
        // Our position may be gone at any moment, so it offsets no order on the other side.
        let ours = self.state.position(contract).map_or(0, |position| position.lot.size);
        let mut longest = held - ours.min(0) + more.max(0);
        let mut shortest = held - ours.max(0) + more.min(0);
        for (_, side, remaining) in self.working().filter(|order| order.0 == contract) {
            match side {
                Side::Buy => longest += i64::from(remaining),
                Side::Sell => shortest -= i64::from(remaining),
            }
        }
        longest.unsigned_abs().max(shortest.unsigned_abs())
    }

    /// The sum over all contracts of their units times `weight`, with `more` of `added` ordered.
    /// Months never offset each other: long March and short June is not flat.
    #[inline]
    pub(crate) fn weighted_units(
        self,
        added: Contract,
        more: i64,
        weight: impl Fn(Contract) -> u64,
    ) -> u64 {
        self.search(more.unsigned_abs() * weight(added), move |all| {
            let others = all.contracts().filter(|&contract| contract != added);
            let others: u64 = others.map(|other| all.units(other, 0) * weight(other)).sum();
            others + all.units(added, more) * weight(added)
        })
    }

    /// The value of all that is held or ordered, holdings included, or the contract with no quote.
    pub(crate) fn notional(self) -> Result<Money, Contract> {
        let value = |contract: Contract, units: i64| {
            let market = self.facts.market(contract).ok_or(contract)?;
            let quote = market.quote.ok_or(contract)?;
            Ok(market.instrument.point_value.value(quote.ask, units).abs())
        };
        let holdings = self.state.owners.iter().filter(|owners| owners.long_term).map(
            |OwnersLot { lot, .. }| {
                let buys = self
                    .facts
                    .broker
                    .foreign()
                    .filter(|o| o.contract == lot.contract && o.side == Side::Buy);
                value(
                    lot.contract,
                    lot.size.abs() + buys.map(|order| i64::from(order.remaining)).sum::<i64>(),
                )
            },
        );
        let traded =
            self.contracts().map(|contract| value(contract, self.units(contract, 0).cast_signed()));
        holdings.chain(traded).sum()
    }

    /// What was entered in the last 24 hours, and what is still being entered.
    pub(crate) fn rolling_notional(self) -> Money {
        let recent =
            self.state.opened.iter().filter(|(at, _)| self.facts.now - *at < NOTIONAL_WINDOW);
        recent.map(|&(_, notional)| notional).sum::<Money>() + self.working_notional(|_| true)
    }

    /// The cash that working orders for stocks and options would take.
    pub(crate) fn reserved_cash(self) -> Money {
        self.working_notional(|kind| kind != Kind::Future)
    }

    /// An order that cannot be valued counts as enormous.
    fn working_notional(self, counts: impl Fn(Kind) -> bool) -> Money {
        let value = |contract: Contract, price: Option<_>, units: i64| {
            let Some(market) = self.facts.market(contract) else { return Money::MAX };
            match price.max(market.quote.map(|quote| quote.ask)) {
                _ if units == 0 || !counts(market.instrument.kind) => Money::ZERO,
                Some(price) => market.instrument.point_value.value(price, units).abs(),
                None => Money::MAX,
            }
        };
        let ours = self.entries().map(|o| value(o.contract, o.kind.price(), o.remaining().into()));
        let foreign = self.facts.broker.foreign().map(|order| {
            let closes = self.state.net_size(order.contract) * -order.side.sign();
            value(
                order.contract,
                order.kind.price(),
                (i64::from(order.remaining) - closes.max(0)).max(0),
            )
        });
        ours.chain(foreign).sum()
    }
}
