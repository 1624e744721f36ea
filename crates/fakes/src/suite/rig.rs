//! A real home with one armed account at a venue, a watcher, and an agent's process.

use std::{fs, path::Path, sync::Arc};

use checkrein_brokers::{Clock, Tapes};
use checkrein_kernel::{Action, Bracket, ExitReason, Level, OrderId, OrderKind, Proposal, State};
use checkrein_market::{Catalog, Contract, Duration, Instrument, Price, Side};
use checkrein_store::{FileSystem, Home, Realm};
use checkrein_trading::{
    AccountRef, Actor, Ask, Books, Harness, Ledger, NoSetups, Outcome, Turn, Watcher, Wiring,
};
use tempfile::TempDir;

use super::Venue;
use crate::TestClock;

pub(super) const ACCOUNT: &str = "live";
/// A Tuesday, just after 10:00 in New York.
const START: &str = "2027-01-05T15:00:10Z";

#[derive(Debug)]
pub struct Rig<V> {
    pub agent: Harness,
    watcher: Option<(Watcher, Harness)>,
    pub venue: V,
    pub clock: Arc<TestClock>,
    pub home: Home,
    _folder: TempDir,
}

pub fn price(whole: i64) -> Price {
    Price::new(whole, 0)
}

/// None, unless it was refused.
pub fn codes(outcome: &Outcome) -> Vec<&'static str> {
    let Outcome::Refused(refusals) = outcome else { return Vec::new() };
    refusals.iter().map(|refusal| refusal.code()).collect()
}

/// A process that has just started.
fn process(home: &Home, clock: &Arc<TestClock>) -> Harness {
    let feed = Arc::new(Tapes::with_clock(home.clone(), clock.clone()));
    let (home, clock, setups) = (home.clone(), clock.clone(), Arc::new(NoSetups));
    Harness::new(Wiring { home, clock, feed, setups, vantage: Default::default(), revive: None })
}

impl<V: Venue> Default for Rig<V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<V: Venue> Rig<V> {
    pub fn new() -> Self {
        let (folder, clock) = (TempDir::new().unwrap(), Arc::new(TestClock::default()));
        clock.set(START.parse().unwrap());
        let disk = Arc::new(FileSystem::with_checkpoints());
        let home = Home::create(disk, &folder.path().join("home"), Realm::Real).unwrap();
        let (broker, symbol) = (V::BROKER, V::SYMBOL);
        let mandate = format!(
            "[accounts.{ACCOUNT}]\nid = 1\nbroker = '{broker}'\nstarting_balance = 50000\napproval = 'each'\n\
             instruments = ['{symbol}']\n[accounts.{ACCOUNT}.limits]\norder_size = 5\nposition_size = 5\n\
             open_symbols = 1\nrisk_per_trade = 500\ndaily_loss = 5000\norder_notional = 100000\n"
        );
        fs::write(home.mandate(), mandate).unwrap();
        let venue = V::start(clock.clone(), &home);
        venue.connection().save(&home, ACCOUNT).unwrap();
        let mut rig = Self {
            agent: process(&home, &clock),
            watcher: None,
            venue,
            clock,
            home,
            _folder: folder,
        };
        rig.watch();
        rig.turn().arm(Duration::hours(8)).unwrap();
        rig
    }

    pub fn process(&self) -> Harness {
        process(&self.home, &self.clock)
    }

    /// Every process ends, and forgets all it knew.
    pub fn restart(&mut self) {
        (self.agent, self.watcher) = (self.process(), None);
    }

    /// One pass of the watcher, which is started if need be.
    pub fn watch(&mut self) {
        let (watcher, harness) = self.watcher.get_or_insert_with(|| {
            let harness = process(&self.home, &self.clock);
            (Watcher::start(harness.wiring()).unwrap().unwrap(), harness)
        });
        watcher.pass(harness).unwrap();
    }

    pub fn open_sockets(&mut self) {
        let (watcher, harness) = self.watcher.take().unwrap();
        self.watcher = Some((watcher.with_sockets(harness.wiring()), harness));
        self.watch();
    }

    /// Leaves the watcher alone for long enough that bars close and silence is settled.
    pub fn settle(&mut self) {
        for _ in 0..3 {
            self.clock.advance(Duration::seconds(65));
            self.watch();
        }
    }

    pub fn trade_at(&mut self, whole: i64) {
        self.venue.trade_at(price(whole));
        self.settle();
    }

    pub fn turn(&mut self) -> Turn<'_> {
        self.agent.turn(AccountRef::Only).unwrap()
    }

    pub fn state(&mut self) -> State {
        self.turn().state().clone()
    }

    /// As the ledger has it, with no turn to bring it up to date.
    pub fn recorded(&self) -> State {
        let mut books = Books::default();
        Ledger::of(&self.home, ACCOUNT)
            .log()
            .replay(|_, record| books.fold(&record, &mut |_| {}))
            .unwrap();
        books.state
    }

    pub fn act(&mut self, action: Action) -> Outcome {
        self.turn().act(&Ask::new(Actor::Agent, action))
    }

    /// The order's id.
    #[track_caller]
    pub fn accepted(&mut self, action: Action) -> OrderId {
        match self.act(action) {
            outcome @ Outcome::Sent { order, .. } if outcome.is_accepted() => order,
            outcome => panic!("{action}: {outcome:?}"),
        }
    }

    pub fn instrument(&self) -> Instrument {
        Catalog::default().get(V::SYMBOL.parse().unwrap())
    }

    pub fn contract(&self) -> Contract {
        self.instrument().front(self.clock.now())
    }

    /// With a stop five away and a target ten away.
    pub fn entry(&self, side: Side, size: u32, kind: OrderKind) -> Action {
        let [stop, target] = [5, 10].map(|distance| Some(Level::Distance(price(distance))));
        let proposal = Proposal::new(self.contract(), side, size, kind);
        Action::Place(Proposal { bracket: Bracket { stop, target }, ..proposal })
    }

    pub fn buy(&self, size: u32) -> Action {
        self.entry(Side::Buy, size, OrderKind::Market)
    }

    pub fn close(&self) -> Action {
        Action::Close { contract: self.contract(), keep: 0, reason: ExitReason::Agent }
    }

    /// Buys, and sees that it is held.
    #[track_caller]
    pub fn open(&mut self, size: u32) -> OrderId {
        let entry = self.accepted(self.buy(size));
        self.settle();
        self.assert_holds(size.into());
        entry
    }

    /// The broker holds `size` with a stop on just that much, and the ledger agrees.
    #[track_caller]
    pub fn assert_holds(&mut self, size: i64) {
        let (contract, turn) = (self.contract(), self.turn());
        let (ours, concerns) = (turn.state().net_size(contract), turn.books().concerns.clone());
        let orders = turn.state().orders.len();
        drop(turn);
        let venue = &self.venue;
        assert_eq!((venue.held(), i64::from(venue.under_stops()), ours), (size, size.abs(), size));
        assert_eq!((concerns, orders), (Vec::new(), venue.working()));
    }

    /// Nothing is held or working, and the ledger's result is the broker's to the cent.
    #[track_caller]
    pub fn assert_flat(&mut self) {
        self.assert_holds(0);
        assert_eq!((self.venue.working(), self.venue.gain()), (0, self.state().realised));
    }

    /// The codes of the alerts so far.
    pub fn alerts(&self) -> Vec<String> {
        self.home.recent_alerts().unwrap().into_iter().map(|alert| alert.code).collect()
    }

    #[track_caller]
    pub fn assert_alerted(&self, code: &str) {
        assert!(
            self.alerts().iter().any(|alert| alert == code),
            "no {code} in {:?}",
            self.alerts()
        );
    }
}

/// The files under `folder` that hold `text`.
pub fn files_with(folder: &Path, text: &str) -> Vec<std::path::PathBuf> {
    let within = |entry: fs::DirEntry| match entry.path() {
        path if entry.file_type().unwrap().is_dir() => files_with(&path, text),
        path => {
            let holds =
                String::from_utf8_lossy(&fs::read(&path).unwrap_or_default()).contains(text);
            Vec::from_iter(holds.then_some(path))
        }
    };
    fs::read_dir(folder).unwrap().flatten().flat_map(within).collect()
}
