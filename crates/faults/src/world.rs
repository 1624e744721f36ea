//! All that lies outside the processes under test, and the seams at which it can fail them.

use std::{
    collections::VecDeque,
    fmt,
    panic::resume_unwind,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use checkrein_brokers::{Clock, Feed, FeedError};
use checkrein_kernel::{Quote, Setup};
use checkrein_market::{Bar, Bars, Contract, Duration, Instrument, StrategyName, Time, Timeframe};
use checkrein_trading::Setups;
use fastrand::Rng;

use crate::{Count, Exchange, Outage, Reply, Tally, disk::Files, oracle::Oracle};

/// Longer than any broker's lag.
const REBOOT: Duration = Duration::seconds(30);

/// A moment inside a turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Seam {
    /// Before any write, and again halfway through an append.
    Write,
    BeforeSync,
    AfterSync,
    BeforeReport,
    AfterReport,
    BeforeSend,
    AfterSend,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// The process dies. What it wrote stays in the page cache.
    Crash,
    /// Every process dies, and what was not synced may be lost.
    PowerCut,
    DiskFull,
    Halt,
    /// The machine stands still while the market goes on.
    Sleep(Duration),
    /// The machine's clock is moved.
    ClockJump(Duration),
    /// Every price moves by up to this many ticks.
    Prices(i64),
}

/// A fault that waits for a seam: the one named or else any, after `skip` of them have passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Trap {
    pub seam: Option<Seam>,
    pub skip: u32,
    pub fault: Fault,
}

/// What a process unwinds with when it is killed.
pub(crate) struct Killed;

#[derive(Debug)]
pub struct World {
    pub exchange: Exchange,
    pub trap: Option<Trap>,
    /// How the next requests fare. After these, the exchange's habits decide.
    pub replies: VecDeque<Reply>,
    pub outage: Option<Outage>,
    pub disk_full: bool,
    /// Whether a process that never lets go holds the account's lock.
    pub lock_stuck: bool,
    /// How far the machine's clock is ahead of the true time.
    pub skew: Duration,
    /// The quotes that a feed which has stopped goes on giving.
    pub(crate) frozen: Option<Vec<(Contract, Quote)>>,
    /// One-minute bars, the same for every symbol.
    pub bars: Vec<Bar>,
    pub setup: Option<Setup>,
    pub(crate) files: Files,
    pub(crate) oracle: Oracle,
    pub(crate) dice: Rng,
    pub(crate) tally: Tally,
    /// Whether the processes have yet to be restarted after a power cut.
    pub(crate) rebooting: bool,
    pub(crate) story: Option<String>,
}

impl World {
    pub(crate) fn new(exchange: Exchange, seed: u64) -> Self {
        Self {
            exchange,
            trap: None,
            replies: VecDeque::new(),
            outage: None,
            disk_full: false,
            lock_stuck: false,
            skew: Duration::ZERO,
            frozen: None,
            bars: Vec::new(),
            setup: None,
            files: Files::default(),
            oracle: Oracle::default(),
            dice: Rng::with_seed(seed),
            tally: Tally::default(),
            rebooting: false,
            story: None,
        }
    }

    pub(crate) fn chance(&mut self, percent: u8) -> bool {
        self.dice.u8(..100) < percent
    }

    /// Adds a line to the story, after whatever has changed at the broker since the last one.
    pub(crate) fn tell(&mut self, line: fmt::Arguments<'_>) {
        if let Some(story) = &mut self.story {
            story.extend(self.exchange.news());
            story.push_str(&format!("{:<24} {line}\n", self.exchange.now().to_string()));
        }
    }

    pub fn wait(&mut self, time: Duration) {
        self.exchange.advance(time);
    }

    pub fn freeze_feed(&mut self) {
        let now = self.exchange.now();
        let quotes = self.exchange.prices().map(|(name, price)| (name, Quote::last(price, now)));
        self.frozen = Some(quotes.collect());
        self.tally.note(Count::FrozenFeeds);
    }

    /// Returns whether it kills the process that is running.
    pub fn suffer(&mut self, fault: Fault) -> bool {
        self.tell(format_args!("FAULT {fault:?}"));
        match fault {
            Fault::Crash => self.tally.note(Count::Crashes),
            Fault::PowerCut => {
                self.tally.note(Count::PowerCuts);
                self.tally.add(Count::LostWrites, self.files.lose_power(&mut self.dice));
                self.rebooting = true;
                self.wait(REBOOT);
            }
            Fault::DiskFull => self.disk_full = true,
            Fault::Halt => {
                self.tally.note(Count::Halts);
                self.files.halt();
            }
            Fault::Sleep(time) => {
                self.tally.note(Count::Sleeps);
                self.wait(time);
            }
            Fault::ClockJump(by) => {
                self.tally.note(Count::ClockJumps);
                self.skew = self.skew + by;
            }
            Fault::Prices(ticks) => self.exchange.shake(ticks),
        }
        matches!(fault, Fault::Crash | Fault::PowerCut)
    }

    fn spring(&mut self, seam: Seam) -> bool {
        let Some(trap) = &mut self.trap else { return false };
        // No check can catch what lands after the last one, as the request leaves.
        let is_unfair =
            seam == Seam::BeforeSend && matches!(trap.fault, Fault::Halt | Fault::Sleep(_));
        if is_unfair || trap.seam.is_some_and(|awaited| awaited != seam) {
            return false;
        }
        if trap.skip > 0 {
            trap.skip -= 1;
            return false;
        }
        let fault = trap.fault;
        self.trap = None;
        self.tally.add(Count::HaltsMidTurn, usize::from(fault == Fault::Halt));
        self.tell(format_args!("at {seam:?}:"));
        self.suffer(fault)
    }
}

/// The world as the processes reach it: their disk, clock, feed and strategies.
#[derive(Debug, Clone)]
pub(crate) struct Shared(pub(crate) Arc<Mutex<World>>);

impl Shared {
    pub(crate) fn get(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Passes a seam, unless the process dies there.
    pub(crate) fn pass(&self, seam: Seam) -> MutexGuard<'_, World> {
        let mut world = self.get();
        if world.spring(seam) {
            drop(world);
            resume_unwind(Box::new(Killed));
        }
        world
    }
}

impl Clock for Shared {
    fn now(&self) -> Time {
        let world = self.get();
        world.exchange.now() + world.skew
    }
}

impl Feed for Shared {
    fn quote(&self, _: &Instrument, contract: Contract, _: Time) -> Option<Quote> {
        let world = &mut *self.get();
        let quote = match &world.frozen {
            Some(quotes) => quotes.iter().find(|(quoted, _)| *quoted == contract)?.1,
            None => Quote::last(world.exchange.pit(contract)?.price, world.exchange.now()),
        };
        world.oracle.account(contract).quote = quote;
        Some(quote)
    }

    fn bars(
        &self,
        _: &Instrument,
        _: Option<Timeframe>,
        from: Time,
        now: Time,
    ) -> Result<Bars, FeedError> {
        let closes = |bar: &Bar| bar.time + Duration::minutes(1);
        let world = self.get();
        let closed = world.bars.iter().filter(|bar| from < closes(bar) && closes(bar) <= now);
        Ok(Bars::new(Timeframe::MINUTE, closed.copied().collect())?)
    }
}

impl Setups for Shared {
    fn setup(&self, name: StrategyName, _: &Instrument) -> Option<(Setup, Option<String>)> {
        self.get().setup.filter(|setup| setup.name == name).map(|setup| (setup, None))
    }
}
