//! One seeded schedule: a few dozen steps under faults, and then a recovery without them.

use std::{fmt, ops::Range};

use checkrein_kernel::OrderKind;
use checkrein_market::{Contract, Duration, Money, Price, Time};
use fastrand::Rng;
use rayon::prelude::*;

use crate::{
    Count, Exchange, Fault, Habits, Outage, Rig, Tally, Trap,
    agent::{Agent, any_kind, any_pit},
    oracle::Caps,
};

const STEPS: Range<usize> = 12..36;
/// Monday 11 January 2027, 00:00 in New York.
const MONDAY: Time = Time::from_millis(1_799_643_600_000);
const PRICES: [(&str, i64); 4] =
    [("MNQ:2027-03", 20_000), ("MES:2027-03", 6_000), ("MNQ:2027-06", 20_200), ("AAPL", 200)];
const HOLDING: i64 = 500;
/// How many rounds, each [`ROUND`] long, the account has in which to come to rest.
const ROUNDS: usize = 30;
const ROUND: Duration = Duration::seconds(4);
const OWNER: usize = 1;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    pub seed: u64,
    pub violation: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed {}: {}", self.seed, self.violation)
    }
}

/// Plays each seed. Returns what they exercised, and those that broke a promise, in order.
pub fn run(seeds: Range<u64>) -> (Tally, Vec<Failure>) {
    let played = seeds.into_par_iter().map(|seed| match Schedule::play(seed, false) {
        Ok(rig) => {
            let world = rig.world();
            let failure = world.violation().map(|why| Failure { seed, violation: why.to_owned() });
            (world.tally.clone(), Vec::from_iter(failure))
        }
        Err(error) => (Tally::default(), vec![Failure { seed, violation: error.to_string() }]),
    });
    played.reduce(Default::default, |(tally, failures), (more, later)| {
        (tally.plus(&more), [failures, later].concat())
    })
}

/// All that happens under one seed, line by line.
pub fn story(seed: u64) -> String {
    match Schedule::play(seed, true) {
        Ok(rig) => rig.world().story.take().unwrap_or_default(),
        Err(error) => error.to_string(),
    }
}

struct Schedule {
    rig: Rig,
    agent: Agent,
    dice: Rng,
    mandate: String,
    /// The odds, in percent, of a fault inside a turn and of one that lasts.
    traps: u8,
    troubles: u8,
}

fn mandate(caps: &Caps) -> String {
    let Caps { order_size, position_size, open_symbols, .. } = caps;
    let (risk, daily_loss) = (caps.risk_per_trade.to_f64(), caps.daily_loss.to_f64());
    let flat_by = if caps.flat_by { "discipline.flat_by = '15:50@America/New_York'" } else { "" };
    format!(
        "[accounts.live]
        id = 1
        broker = 'projectx'
        instruments = ['MNQ', 'MES', 'AAPL']
        holdings.AAPL = {HOLDING}
        {flat_by}
        [accounts.live.limits]
        order_size = {order_size}
        position_size = {position_size}
        open_symbols = {open_symbols}
        risk_per_trade = {risk}
        daily_loss = {daily_loss}
        order_notional = 500000"
    )
}

fn pick<T: Copy + Default, const N: usize>(dice: &mut Rng, among: [T; N]) -> T {
    dice.choice(among).unwrap_or_default()
}

/// Each schedule has only some of the faults, or every entry would be refused for one of them.
fn exchange(dice: &mut Rng) -> Result<Exchange, Box<dyn std::error::Error>> {
    let minute = pick(dice, [600, 600, 600, 15 * 60 + 49, 16 * 60 + 59, 17 * 60 + 59]);
    let start = MONDAY + Duration::minutes(minute) + Duration::seconds(dice.i64(0..55));
    let priced = |(name, price): (&str, i64)| Ok((name.parse::<Contract>()?, Price::new(price, 0)));
    let prices: Result<Vec<_>, checkrein_market::ParseError> =
        PRICES.into_iter().map(priced).collect();
    let mut exchange = Exchange::new(start, &prices?, dice.u64(..));
    exchange.deposit("AAPL".parse()?, HOLDING);
    exchange.habits = Habits {
        lag: Duration::from_millis(pick(dice, [0, 200, 2_000, 6_000])),
        always_late: dice.u8(..5) == 0,
        slow_fills: pick(dice, [0, 30, 80]),
        partial_fills: pick(dice, [0, 50, 100]),
        bad_replies: pick(dice, [0, 15, 45]),
        bad_reports: pick(dice, [0, 5, 20]),
        linked_legs: dice.bool(),
        legs_survive: dice.bool(),
    };
    Ok(exchange)
}

impl Schedule {
    fn play(seed: u64, told: bool) -> Result<Rig, Box<dyn std::error::Error>> {
        let mut dice = Rng::with_seed(seed);
        let caps = Caps {
            order_size: 3,
            position_size: 4,
            open_symbols: 2,
            risk_per_trade: Money::new(150, 0),
            daily_loss: Money::new(pick(&mut dice, [120, 400]), 0),
            flat_by: dice.bool(),
        };
        let mandate = mandate(&caps);
        let rig = Rig::new(&mandate, exchange(&mut dice)?, dice.u64(..))?;
        let (traps, troubles) = (pick(&mut dice, [0, 10, 30]), pick(&mut dice, [0, 5, 12]));
        {
            let world = &mut *rig.world();
            (world.oracle.caps, world.story) = (Some(caps), told.then(String::new));
            let habits = world.exchange.habits;
            world.tell(format_args!("seed {seed}: {caps:?} {habits:?}"));
            world.tally.note(Count::Schedules);
        }
        let mut schedule = Self { rig, agent: Agent::default(), dice, mandate, traps, troubles };
        schedule.rig.watch();
        if schedule.dice.u8(..100) < 75 {
            schedule.arm();
        }
        for _ in 0..schedule.dice.usize(STEPS) {
            schedule.step();
            if schedule.rig.world().violation().is_some() {
                return Ok(schedule.rig);
            }
        }
        if let Err(why) = schedule.recover() {
            schedule.rig.world().violate(format_args!("{why}"));
        }
        Ok(schedule.rig)
    }

    fn step(&mut self) {
        let pause = Duration::from_millis(pick(&mut self.dice, [1, 50, 400, 1_000, 3_000]));
        self.rig.world().wait(pause);
        let trap = (self.dice.u8(..100) < self.traps).then(|| self.any_trap());
        self.rig.world().trap = trap;
        match self.dice.u8(..100) {
            roll if roll >= 100 - self.troubles => self.trouble(),
            ..46 => self.let_agent_ask(),
            46..58 => self.rig.watch(),
            58..62 => self.trade_by_hand(),
            62..68 => self.owner(),
            68..72 => self.mend(),
            _ => {
                let ticks = pick(&mut self.dice, [8, 20, 40, 120]);
                self.rig.world().suffer(Fault::Prices(ticks));
            }
        }
        let mut world = self.rig.world();
        world.trap = None;
        world.tally.note(Count::Steps);
        world.check_step();
    }

    fn any_trap(&mut self) -> Trap {
        let sleep = Fault::Sleep(Duration::seconds(pick(&mut self.dice, [1, 4, 7, 40, 200])));
        let jump = Fault::ClockJump(Duration::hours(pick(&mut self.dice, [-26, 26])));
        let (crash, cut, prices) = (Fault::Crash, Fault::PowerCut, Fault::Prices(40));
        let faults = [
            crash,
            crash,
            crash,
            cut,
            cut,
            sleep,
            sleep,
            prices,
            prices,
            jump,
            Fault::Halt,
            Fault::DiskFull,
        ];
        let (fault, most) =
            (self.dice.choice(faults).unwrap_or(crash), pick(&mut self.dice, [12, 20, 45]));
        Trap { seam: None, skip: self.dice.u32(..most), fault }
    }

    fn let_agent_ask(&mut self) {
        let Some(ask) = self.agent.ask(&mut self.rig.world()) else { return };
        // A turn revives the watcher, as a rule.
        if !self.rig.is_watched() && self.dice.u8(..10) > 0 {
            self.rig.watch();
        }
        let (process, overlaps) = (self.dice.usize(1..=2), self.dice.u8(..100) < self.troubles / 2);
        let outcome = self.rig.turn(process, |rig, turn| {
            // This process stops with the lock in hand, and wakes after the owner has given up on it.
            if overlaps {
                let trap = rig.world().trap.take();
                rig.turn(3, |_, turn| turn.flatten(false));
                rig.world().trap = trap;
            }
            rig.act(turn, &ask)
        });
        if matches!(outcome, Some(checkrein_trading::Outcome::Ticket { .. })) && self.dice.bool() {
            self.approve();
        }
    }

    fn trade_by_hand(&mut self) {
        let world = &mut *self.rig.world();
        let Some(pit) = any_pit(world) else { return };
        let kind = any_kind(world, &pit).unwrap_or(OrderKind::Market);
        world.exchange.place_by_hand(pit.contract, self.dice.i64(-3..=3), kind);
    }

    fn owner(&mut self) {
        match self.dice.u8(..8) {
            0 | 1 => self.arm(),
            2 | 3 => self.approve(),
            4 => drop(self.rig.world().suffer(Fault::Halt)),
            5 => drop(self.rig.turn(OWNER, |rig, turn| {
                rig.world().tell(format_args!("  the owner disarms"));
                if turn.disarm().is_ok() {
                    rig.world().oracle.armed_until = Time::MIN;
                }
            })),
            _ => self.flatten(OWNER),
        }
    }

    fn flatten(&mut self, process: usize) {
        self.rig.turn(process, |rig, turn| {
            rig.world().tell(format_args!("  the owner flattens"));
            turn.flatten(false)
        });
    }

    /// The owner's say counts from the moment it is given, since a crash may hide that it took.
    fn arm(&mut self) {
        let length = Duration::seconds(pick(&mut self.dice, [20, 3_600, 80_000]));
        self.rig.turn(OWNER, |rig, turn| {
            let until = rig.world().exchange.now() + length;
            let mut world = rig.world();
            world.tell(format_args!("  the owner arms for {length}"));
            world.oracle.armed_until = world.oracle.armed_until.max(until);
            drop(world);
            turn.arm(length).is_ok()
        });
    }

    fn approve(&mut self) {
        self.rig.turn(OWNER, |rig, turn| {
            let ticket = *turn.state().tickets.iter().rfind(|ticket| !ticket.approved)?;
            rig.world().tell(format_args!("  the owner approves {}", ticket.proposal));
            rig.world().oracle.approved.push(ticket.proposal);
            turn.approve(ticket.id).ok()
        });
    }

    /// Starts a fault that lasts.
    fn trouble(&mut self) {
        let mut world = self.rig.world();
        let (roll, len) = (self.dice.u8(..10), world.oracle.acknowledged);
        world.tell(format_args!("TROUBLE {roll}"));
        match roll {
            0 => world.disk_full = true,
            1 => world.lock_stuck = true,
            2 => world.freeze_feed(),
            3 => {
                world.outage =
                    self.dice.choice([Outage::Down, Outage::NullPositions, Outage::NoOrders])
            }
            4 => {
                let seconds = pick(&mut self.dice, [-100_000, -600, -45, 45, 600, 100_000]);
                world.suffer(Fault::ClockJump(Duration::seconds(seconds)));
            }
            5 => drop(world.suffer(Fault::PowerCut)),
            6 => {
                world.oracle.mandate_broken = true;
                world.tally.note(Count::BrokenMandates);
                drop(world);
                self.rig.write_mandate("[accounts.live");
            }
            7 if len > 0 => {
                drop(world);
                self.rig.damage_ledger(self.dice.usize(..len));
            }
            _ if world.exchange.now() < MONDAY + Duration::hours(48) => {
                let minutes = pick(&mut self.dice, [1, 3, 11, 62, 6 * 60, 24 * 60]);
                world.suffer(Fault::Sleep(Duration::minutes(minutes)));
            }
            _ => {}
        }
    }

    /// Ends every fault that lasts, and lifts a halt.
    fn mend(&mut self) {
        self.heal();
        if self.rig.home().is_halted() {
            self.rig.world().tell(format_args!("the owner resumes"));
            let _ = self.rig.home().resume();
        }
    }

    fn heal(&mut self) {
        let mut world = self.rig.world();
        world.tell(format_args!("the troubles end"));
        (world.disk_full, world.lock_stuck, world.skew) = (false, false, Duration::ZERO);
        (world.frozen, world.outage, world.trap) = (None, None, None);
        let (damaged, habits) = (world.oracle.damaged.is_some(), world.exchange.habits);
        let was_broken = std::mem::take(&mut world.oracle.mandate_broken);
        drop(world);
        if was_broken {
            self.rig.write_mandate(&self.mandate);
        }
        if damaged {
            // Reading the alert and typing the command take longer than any list lags.
            self.rig.world().wait(Duration::minutes(5));
            self.rig.world().exchange.habits.bad_reports = 0;
            self.rig.repair();
            self.rig.world().exchange.habits = habits;
        }
    }

    fn recover(&mut self) -> Result<(), String> {
        {
            let mut world = self.rig.world();
            world.tell(format_args!("the broker recovers"));
            let habits = &mut world.exchange.habits;
            (habits.slow_fills, habits.partial_fills) = (0, 0);
            (habits.bad_replies, habits.bad_reports) = (0, 0);
            world.outage = None;
        }
        if self.dice.u8(..4) == 0 {
            self.get_flat()?;
        }
        self.heal();
        let mut at_rest = Ok(());
        for _ in 0..ROUNDS {
            self.rig.world().wait(ROUND);
            let state = self.rig.turn(0, |_, turn| turn.state().clone()).unwrap_or_default();
            at_rest = self.rig.world().check_at_rest(&state);
            if at_rest.is_ok() {
                let audited = self.rig.audit()?.state;
                self.rig.world().tally.add(Count::Trips, audited.day.tripped.is_some().into());
                self.rig.world().check_step();
                // The turn may have recorded its concerns as it ended, which moves only the time.
                let is_same = audited == {
                    let mut state = state;
                    state.now = audited.now;
                    state
                };
                return is_same.then_some(()).ok_or("the ledger folds to another state".into());
            }
        }
        at_rest.map_err(|why| format!("the account never came to rest: {why}"))
    }

    /// With nothing mended but the broker, and a new process each time.
    fn get_flat(&mut self) -> Result<(), String> {
        self.rig.world().tally.note(Count::Flattens);
        for _ in 0..ROUNDS {
            if self.rig.world().is_flat() {
                return Ok(());
            }
            self.rig.stop(3);
            self.flatten(3);
            self.rig.world().wait(ROUND);
        }
        Err("flatten did not get the account flat".into())
    }
}
