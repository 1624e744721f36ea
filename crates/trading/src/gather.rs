//! Gathers the facts: what the broker reports, the time, prices, and the owner's switches.

use checkrein_brokers::Report;
use checkrein_kernel::{
    Action, BrokerFacts, Change, Concern, ExitRules, Market, Position, Progress, Proposal, Source,
};
use checkrein_market::{Contract, Duration, Instrument, Price, Side, Time, Timeframe};
use checkrein_store::{Home, Realm, Severity};

use crate::{Blackouts, Entry, Turn, reconcile::reconcile};

impl Turn<'_> {
    /// Reconciles with the broker, and reads everything afresh.
    pub(crate) fn gather(&mut self) {
        // Facts age from before they are asked for: the machine may sleep while the reply travels.
        self.gathered_at = self.wiring.clock.now();
        let report = self.account.broker.report(self.account.ledger.state().cursor);
        self.trouble(Source::Broker, report.as_ref().err().map(|error| error as _));
        self.read_clock(report.as_ref().ok());
        if self.state().day.span.is_none() {
            self.check_ledger_is_new(report.as_ref().ok());
            self.open_ledger();
        }
        self.facts.broker = BrokerFacts::default();
        if let Ok(report) = report {
            self.recall_exits(&report);
            let mut news = reconcile(self.books(), &self.mandate, &report, &[], self.facts.now);
            if self.settle_splits(&news, &report) {
                news =
                    reconcile(self.books(), &self.mandate, &report, &self.doubts, self.facts.now);
            }
            for reported in news {
                self.push(Entry::Reported(reported));
            }
            self.recall_closes();
            let Report { positions, orders, balance, buying_power, .. } = report;
            let foreign_orders = orders.map(|orders| orders.foreign);
            self.facts.broker = BrokerFacts { positions, foreign_orders, balance, buying_power };
        }
        self.settle_rules();
        self.facts.halted = self.wiring.home.is_halted();
        if self.facts.halted != self.books().halted {
            self.push(if self.facts.halted { Entry::Halted } else { Entry::Resumed });
        }
        self.facts.markets.clear();
        self.facts.options = Default::default();
        self.read_markets();
        self.find_replacements();
        let state = self.state();
        if state.entries().next().is_some()
            || !state.options.is_empty()
            || state.tickets.iter().any(|ticket| ticket.approved)
        {
            self.read_blackouts();
        }
    }

    /// An empty ledger behind fills of ours was lost, and with it whatever limit it had tripped.
    fn check_ledger_is_new(&mut self, report: Option<&Report>) {
        let mut fills = report.iter().flat_map(|report| &report.executions);
        if self.can_read(Source::Ledger) && fills.any(|execution| execution.fill.order.is_some()) {
            let home = &self.wiring.home;
            let halted = Home::halt(&**home.disk(), home.path());
            self.trouble(Source::Ledger, halted.as_ref().err().map(|error| error as _));
            let text = "the ledger was lost, so the home is halted; its fills were read again from the broker";
            self.alert(Severity::Urgent, "ledger_lost", text.into());
        }
    }

    /// The holdings come before any fill, so that the owner's trades in them are known for such.
    fn open_ledger(&mut self) {
        self.settle_rules();
        for (contract, size) in self.mandate.holdings.clone() {
            if self.state().owners_lot(contract).is_none() {
                let point_value = self.catalog().get(contract.symbol).point_value;
                self.push(Entry::Change(Change::Holding { contract, point_value, size }));
            }
        }
    }

    /// The broker's time stands, so that a clock that jumps cannot begin a new day, and one that is
    /// slow cannot make an order look old enough to give up on.
    fn read_clock(&mut self, report: Option<&Report>) {
        let local = self.wiring.clock.now();
        let now = report.map_or(local, |report| report.time);
        let skew = (self.gathered_at - now).max(now - local).max(Duration::ZERO);
        let is_real = self.wiring.home.realm() == Realm::Real;
        self.facts.clock_error =
            if is_real { skew.max(self.state().now - now) } else { Duration::ZERO };
        self.facts.now = now.max(self.state().now);
    }

    /// The time now, on the same footing as the facts.
    pub(crate) fn present(&self) -> Time {
        let local = self.wiring.clock.now();
        self.facts.now + (local - self.gathered_at).max(self.gathered_at - local)
    }

    /// Has prices for `contract` for the rest of the turn.
    pub fn watch(&mut self, contract: Contract) -> Option<&Market> {
        self.also.push(contract);
        self.read_markets();
        self.facts.market(contract)
    }

    fn read_markets(&mut self) {
        let stale = self.books().concerns.iter().filter_map(|concern| match concern {
            Concern::StaleFeed(contract) => Some(*contract),
            _ => None,
        });
        let foreign = self.facts.broker.foreign_orders.iter().flatten().map(|order| order.contract);
        let contracts: Vec<_> = self
            .state()
            .contracts()
            .chain(foreign)
            .chain(stale)
            .chain(self.also.iter().copied())
            .collect();
        for contract in contracts {
            if self.facts.market(contract).is_none() {
                let (instrument, now) = (self.catalog().get(contract.symbol), self.facts.now);
                let quote = self.wiring.feed.quote(&instrument, contract, now);
                let quote = quote.map(|quote| self.in_todays_shares(contract, quote));
                let progress = self
                    .state()
                    .position(contract)
                    .and_then(|position| self.progress(position, &instrument));
                let bar = self.wiring.feed.fills_on(contract.symbol).map(Timeframe::duration);
                self.facts.markets.push(Market {
                    quote,
                    bar,
                    progress,
                    ..Market::new(contract, instrument, now)
                });
            }
        }
    }

    fn progress(&self, position: &Position, instrument: &Instrument) -> Option<Progress> {
        let timeframe = Some(position.exit_rules.filter(ExitRules::read_bars)?.timeframe);
        // Bars are the front month's, and another month's stop must not trail those.
        let held = position.lot.contract;
        if held.month.is_some() && held != instrument.front(self.facts.now) {
            return None;
        }
        let option = self.state().option_trade(held);
        let (instrument, side) = option.map_or((*instrument, position.side()), |option| {
            (self.catalog().get(option.underlying), option.side)
        });
        let bars = self
            .wiring
            .feed
            .bars(&instrument, timeframe, position.trade.opened_at, self.facts.now)
            .ok()?;
        bars.iter().try_fold(None, |so_far, bar| {
            let (high, low) = (Price::from_f64(bar.high)?, Price::from_f64(bar.low)?);
            Some(Some(Progress::with_bar(so_far, side, high, low)))
        })?
    }

    fn read_blackouts(&mut self) {
        if self.mandate.in_force().any(|mandate| mandate.discipline.news_blackouts) {
            let read = Blackouts::read(&self.wiring.home);
            self.trouble(Source::Blackouts, read.as_ref().err().map(|error| error as _));
            self.facts.blackouts =
                read.map(|blackouts| blackouts.covering(self.facts.now)).unwrap_or_default();
        }
    }

    /// Adds the facts that only this action needs. Returns the regime to attribute it to.
    pub fn prepare(&mut self, action: &Action) -> Option<String> {
        (self.facts.setup, self.facts.market_move) = (None, None);
        let of = |proposal: Proposal| (proposal.contract, proposal.setup, Some(proposal));
        let (contract, setup, proposal) = match *action {
            Action::Place(proposal) => of(proposal),
            Action::Redeem { ticket } => of(self.state().ticket(ticket)?.proposal),
            Action::Modify { order, .. } => {
                self.state().order(order).and_then(|o| Some((o.contract, o.terms?.setup, None)))?
            }
            Action::Cancel { .. }
            | Action::Close { .. }
            | Action::Reduce { .. }
            | Action::Roll { .. } => return None,
        };
        let instrument = self.watch(contract)?.instrument;
        proposal.iter().for_each(|proposal| self.prepare_option(proposal, &instrument));
        let instrument = self.catalog().get(instrument.subject());
        self.read_blackouts();
        // No exit waits for bars that it does not need.
        if !matches!(action, Action::Place(proposal) if self.state().is_exit(proposal)) {
            self.facts.market_move = self.market_move();
        }
        let (setup, regime) = self.wiring.setups.setup(setup?, &instrument)?;
        self.facts.setup = Some(setup);
        regime
    }

    /// The month that a bare future means. For an order on `side`, or for a close if there is
    /// none, that is the month held if the front one is not; otherwise it is the front month.
    pub fn resolve(&self, named: Contract, side: Option<Side>) -> Contract {
        if named.month.is_some() {
            return named;
        }
        let front = self.catalog().get(named.symbol).front(self.facts.now);
        let reduces = |lot: &&checkrein_kernel::Lot| {
            lot.contract.symbol == named.symbol && (side.is_none() || side == Side::of(-lot.size))
        };
        let held =
            self.state().lots().find(reduces).filter(|_| self.state().position(front).is_none());
        held.map_or(front, |lot| lot.contract)
    }
}
