//! A real account at a broker that does only what a test tells it to.

use std::sync::MutexGuard;

use checkrein_faults::{Exchange, Fault, Rig, Seam, Trap, World};
use checkrein_kernel::{
    Action, Bracket, ExitReason, Level, OrderId, OrderKind, Proposal, Refusal, TicketId, View,
};
use checkrein_market::{Contract, Duration, Money, Price, Side};
use checkrein_trading::{Actor, Ask, Outcome, Turn};

pub(crate) const MNQ: &str = "MNQ:2027-03";
pub(crate) const JUNE: &str = "MNQ:2027-06";
pub(crate) const MES: &str = "MES:2027-03";
pub(crate) const MYM: &str = "MYM:2027-03";
pub(crate) const M2K: &str = "M2K:2027-03";
pub(crate) const CALL: &str = "AAPL270115C00190000";
pub(crate) const LATER_CALL: &str = "AAPL270219C00190000";

const PRICES: [(&str, f64); 9] = [
    (MNQ, 20_000.0),
    (JUNE, 20_200.0),
    (MES, 6_000.0),
    (MYM, 44_000.0),
    (M2K, 2_200.0),
    ("AAPL", 200.0),
    ("MSFT", 400.0),
    (CALL, 1.5),
    (LATER_CALL, 1.5),
];

const MANDATE: [&str; 12] = [
    "id = 1",
    "broker = 'projectx'",
    "instruments = ['MNQ', 'MES', 'MYM', 'M2K', 'AAPL', 'MSFT']",
    "options_on = ['AAPL']",
    "limits.order_size = { future = 5, stock = 200, option = 1 }",
    "limits.position_size = { future = 5, stock = 200, option = 1 }",
    "limits.open_symbols = 3",
    "limits.risk_per_trade = 300",
    "limits.daily_loss = 500",
    "limits.order_notional = 250000",
    "limits.overnight_gap = '0%'",
    "fills.slippage_ticks = 0",
];

/// The usual mandate, with `changes` added or in place of the lines that have their keys.
pub(crate) fn mandate(changes: &[&str]) -> String {
    let key = |line: &str| line.split(' ').next().unwrap().to_owned();
    let kept = MANDATE.iter().filter(|line| changes.iter().all(|change| key(change) != key(line)));
    kept.chain(changes).fold("[accounts.live]".into(), |text, line| text + "\n" + line)
}

pub(crate) fn contract(name: &str) -> Contract {
    name.parse().unwrap()
}

pub(crate) fn price(value: f64) -> Price {
    Price::from_f64(value).unwrap()
}

pub(crate) fn dollars(value: f64) -> Money {
    Money::from_f64(value).unwrap()
}

/// A market order with a stop `points` from its fill.
pub(crate) fn buy(name: &str, size: u32, points: f64) -> Proposal {
    let bracket = Bracket { stop: Some(Level::Distance(price(points))), target: None };
    Proposal { bracket, ..Proposal::new(contract(name), Side::Buy, size, OrderKind::Market) }
}

pub(crate) fn sell(name: &str, size: u32) -> Proposal {
    Proposal::new(contract(name), Side::Sell, size, OrderKind::Market)
}

pub(crate) fn limit(proposal: Proposal, at: f64) -> Proposal {
    Proposal { kind: OrderKind::Limit(price(at)), ..proposal }
}

pub(crate) fn with_target(mut proposal: Proposal, points: f64) -> Proposal {
    proposal.bracket.target = Some(Level::Distance(price(points)));
    proposal
}

pub(crate) fn close(name: &str) -> Action {
    Action::Close { contract: contract(name), keep: 0, reason: ExitReason::Agent }
}

pub(crate) fn ask(proposal: Proposal, request_id: &str) -> Ask {
    Ask { request_id: Some(request_id.into()), ..Ask::new(Actor::Agent, Action::Place(proposal)) }
}

pub(crate) fn codes(outcome: &Outcome) -> Vec<&'static str> {
    match outcome {
        Outcome::Refused(refusals) => refusals.iter().map(Refusal::code).collect(),
        _ => Vec::new(),
    }
}

/// When it is dropped, it asks the oracle whether any exit broke a promise.
pub(crate) struct Scene {
    pub(crate) rig: Rig,
}

impl Scene {
    /// Armed, at 10:00 in New York on a Monday.
    pub(crate) fn new(changes: &[&str]) -> Self {
        Self::at("2027-01-11T10:00-05:00", changes)
    }

    pub(crate) fn at(time: &str, changes: &[&str]) -> Self {
        let mut scene = Self::unarmed(time, changes);
        scene.arm();
        scene
    }

    pub(crate) fn unarmed(time: &str, changes: &[&str]) -> Self {
        let prices = PRICES.map(|(name, value)| (contract(name), price(value)));
        let exchange = Exchange::new(time.parse().unwrap(), &prices, 0);
        let mut rig = Rig::new(&mandate(changes), exchange, 0).unwrap();
        rig.watch();
        Self { rig }
    }

    pub(crate) fn arm(&mut self) {
        self.turn(|turn| turn.arm(Duration::hours(24)).unwrap());
    }

    pub(crate) fn world(&self) -> MutexGuard<'_, World> {
        self.rig.world()
    }

    pub(crate) fn turn<T>(&mut self, work: impl FnOnce(&mut Turn<'_>) -> T) -> T {
        self.rig.turn(1, |_, turn| work(turn)).unwrap()
    }

    pub(crate) fn view(&mut self) -> View {
        self.turn(|turn| turn.view())
    }

    /// `None` if the process was killed.
    pub(crate) fn try_ask(&mut self, ask: &Ask) -> Option<Outcome> {
        self.rig.turn(1, |rig, turn| rig.act(turn, ask))
    }

    pub(crate) fn act(&mut self, action: Action) -> Outcome {
        self.try_ask(&Ask::new(Actor::Agent, action)).unwrap()
    }

    pub(crate) fn place(&mut self, proposal: Proposal) -> Outcome {
        self.act(Action::Place(proposal))
    }

    #[track_caller]
    pub(crate) fn accepted(&mut self, proposal: Proposal) -> OrderId {
        match self.place(proposal) {
            outcome @ Outcome::Sent { order, repeat: false, .. } if outcome.is_accepted() => order,
            other => panic!("{proposal} was not accepted: {other:?}"),
        }
    }

    #[track_caller]
    pub(crate) fn ticket(&mut self, proposal: Proposal) -> TicketId {
        match self.place(proposal) {
            Outcome::Ticket { ticket, .. } => ticket,
            other => panic!("{proposal} made no ticket: {other:?}"),
        }
    }

    pub(crate) fn refusals(&mut self, proposal: Proposal) -> Vec<&'static str> {
        codes(&self.place(proposal))
    }

    /// Asks, with `fault` landing at the first `seam` after the turn has begun.
    pub(crate) fn ask_with(&mut self, ask: &Ask, seam: Seam, fault: Fault) -> Option<Outcome> {
        self.rig.turn(1, |rig, turn| {
            rig.world().trap = Some(Trap { seam: Some(seam), skip: 0, fault });
            rig.act(turn, ask)
        })
    }

    /// Time passes, and then the watcher makes a pass.
    pub(crate) fn wait(&mut self, seconds: i64) {
        self.world().wait(Duration::seconds(seconds));
        self.rig.watch();
    }

    pub(crate) fn wait_until(&mut self, time: &str) {
        let gap = time.parse::<checkrein_market::Time>().unwrap() - self.world().exchange.now();
        self.world().wait(gap);
        self.rig.watch();
    }

    /// The price moves, and then the watcher makes a pass.
    pub(crate) fn set_price(&mut self, name: &str, to: f64) {
        self.world().exchange.set_price(contract(name), price(to));
        self.wait(1);
    }

    /// From now on nothing fills unless the test fills it.
    pub(crate) fn hold_fills(&self) {
        self.world().exchange.habits.slow_fills = 100;
    }

    /// From now on every list is `seconds` behind.
    pub(crate) fn lag(&self, seconds: i64) {
        let habits = &mut self.world().exchange.habits;
        (habits.lag, habits.always_late) = (Duration::seconds(2 * seconds), true);
    }

    pub(crate) fn by_hand(&self, name: &str, units: i64) {
        self.world().exchange.place_by_hand(contract(name), units, OrderKind::Market);
    }

    /// What the broker holds.
    pub(crate) fn position(&self, name: &str) -> i64 {
        self.world().exchange.position(contract(name))
    }

    pub(crate) fn entries_at_broker(&self) -> usize {
        self.world().exchange.entries()
    }

    pub(crate) fn orders_at_broker(&self) -> usize {
        self.world().exchange.working().count()
    }

    /// The size and price of each stop that is alive at the broker.
    pub(crate) fn stops(&self) -> Vec<(u32, f64)> {
        let world = self.world();
        let live = world.exchange.working().filter(|order| !order.held);
        let stops = live.filter(|order| matches!(order.kind, OrderKind::Stop(_)));
        stops.map(|stop| (stop.size, stop.kind.price().unwrap().to_f64())).collect()
    }

    pub(crate) fn has_alerted(&self, code: &str) -> bool {
        self.rig.home().recent_alerts().unwrap().iter().any(|alert| alert.code == code)
    }

    /// Why the latest trade closed, by the ledger.
    pub(crate) fn last_exit(&self) -> ExitReason {
        self.rig.audit().unwrap().lessons.latest.unwrap().trade.exit.unwrap().1
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        let violation = self.world().violation().map(str::to_owned);
        assert!(violation.is_none() || std::thread::panicking(), "{violation:?}");
    }
}
