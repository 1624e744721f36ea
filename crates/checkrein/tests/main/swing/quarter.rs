//! A quarter of both example plans against the fake Alpaca, with the preset's own jobs.
//!
//! A real home has no way to move its clock, so libfaketime moves that of each process. Once the
//! home is set up, the only commands are `tick`, and the owner's `approve` of each evening.

use std::{
    fs,
    io::Write,
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::Arc,
};

use checkrein_brokers::{Clock, SystemClock};
use checkrein_fakes::{Alpaca, TestClock, eventually};
use checkrein_market::{Bar, Bars, Calendar, Date, Duration, Money, Session, Time, Timeframe};
use serde_json::Value;

use crate::support::{Machine, run};

/// It stands beside the preset's paper account.
const MANDATE: &str = "[accounts.live]
id = 2
broker = 'alpaca'
practice = true
approval = 'each'
instruments = []
options_on = ['UP', 'DOWN']
[accounts.live.limits]
order_size = 5
position_size = 5
open_symbols = 3
risk_per_trade = 3500
daily_loss = 15000
order_notional = 5000
price_band = '5%'
[accounts.live.discipline]
market = {}
[accounts.live.tickets]
expiry = '30m'
";

fn sessions(from: &str, to: &str) -> Vec<Session> {
    let days = std::iter::successors(from.parse::<Date>().ok(), |day| day.tomorrow().ok());
    let days = days.take_while(|&day| day <= to.parse().unwrap());
    days.filter_map(|day| Calendar::UsStocks.session(day)).collect()
}

/// Fourteen months of days. `percent` is given each day's place in the last quarter, which is
/// negative before it, and whether that is odd.
fn bars(first: f64, percent: impl Fn(i32, bool) -> f64) -> Bars {
    let before = sessions("2024-05-01", "2025-03-31").len() as i32;
    let mut close = first;
    let bar = |(session, place): (Session, i32)| {
        let open = close;
        close = (close * (100.0 + percent(place, place % 2 != 0))).round() / 100.0;
        let (time, high, low) = (Time::from_date(session.day), open.max(close), open.min(close));
        Bar { time, open, high, low, close, volume: 1e6 }
    };
    let days = sessions("2024-05-01", "2025-06-30").into_iter().zip(-before..);
    Bars::new(Timeframe::Day, days.map(bar).collect()).unwrap()
}

/// A volatile crash in the third and fourth weeks, in which a strong stock dips and a weak one
/// breaks down.
fn list_stocks(fake: &Alpaca) {
    let spy = bars(500.0, |place, odd| match (place, odd) {
        (10..20, true) => 0.8,
        (10..20, false) => -2.4,
        _ => 0.1,
    });
    let up = bars(60.0, |place, odd| match (place, odd) {
        (15..21, _) => -1.8,
        (_, true) => 1.0,
        (_, false) => -0.4,
    });
    let down = bars(150.0, |place, odd| match (place, odd) {
        (_, true) => 1.5,
        (..0, false) => -1.5,
        (_, false) => -2.3,
    });
    for (name, bars) in [("SPY", spy), ("UP", up), ("DOWN", down)] {
        fake.set_daily_bars(name, &bars);
    }
}

struct World {
    watcher: Option<Child>,
    machine: Machine,
    home: PathBuf,
    clock: Arc<TestClock>,
    fake: Alpaca,
}

impl World {
    /// What makes a process keep the world's time.
    fn variables(&self) -> [(&str, String); 5] {
        let library = std::env::var("CHECKREIN_TEST_FAKETIME")
            .unwrap_or_else(|_| panic!("set CHECKREIN_TEST_FAKETIME to libfaketimeMT.so.1's path"));
        [
            ("LD_PRELOAD", library),
            ("FAKETIME_TIMESTAMP_FILE", self.machine.path("offset").display().to_string()),
            ("FAKETIME_NO_CACHE", "1".into()),
            ("FAKETIME_DONT_FAKE_MONOTONIC", "1".into()),
            ("NO_FAKE_STAT", "1".into()),
        ]
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.machine.command(line);
        command.envs(self.variables()).env("CHECKREIN_HOME", &self.home);
        command
    }

    #[track_caller]
    fn ok(&self, line: &str) -> String {
        let ran = run(&mut self.command(line));
        assert_eq!(ran.code, 0, "{line} at {}: {ran:?}", self.clock.now());
        ran.stdout
    }

    fn set_time(&self, time: Time) {
        // Hours that passed in the middle of a turn would rightly make its decision too old to send.
        let accounts = fs::read_dir(self.home.join("accounts")).into_iter().flatten().flatten();
        let locks = accounts.filter_map(|it| fs::File::open(it.path().join("ledger.lock")).ok());
        let _between_turns: Vec<_> = locks.inspect(|lock| lock.lock().unwrap()).collect();
        let seconds = (time - SystemClock.now()).millis().div_euclid(1000) + 1;
        self.clock.set(SystemClock.now() + Duration::seconds(seconds));
        self.machine.write("offset.new", &format!("{seconds:+}"));
        fs::rename(self.machine.path("offset.new"), self.machine.path("offset")).unwrap();
    }

    fn new(start: Time) -> Self {
        let (machine, clock) = (Machine::new(), Arc::new(TestClock::default()));
        let (home, fake) = (machine.path("home"), Alpaca::new(clock.clone()));
        let mut world = Self { watcher: None, machine, home, clock, fake };
        world.set_time(start);
        list_stocks(&world.fake);
        world.ok("init --preset swing");
        // The one that a turn would start has a cleared environment, and so this machine's time.
        world.watcher = Some(world.command("watch").stderr(Stdio::null()).spawn().unwrap());
        eventually("the watcher started", || world.home.join("watcher.beat").exists());
        let preset = fs::read_to_string(world.home.join("mandate.toml")).unwrap();
        let url = world.fake.server.url();
        let mut add = world.command(&format!("account add live --broker alpaca --url {url}"));
        let mut add = add.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        write!(add.stdin.take().unwrap(), "{}\n{}\n", Alpaca::KEY_ID, Alpaca::SECRET).unwrap();
        assert!(add.wait().unwrap().success());
        fs::write(world.home.join("mandate.toml"), preset + MANDATE).unwrap();
        world.keep_desk_jobs();
        world.ok("strategies activate pullback_calls");
        world.ok("strategies activate breakdown_puts");
        world.ok("forward start breakdown_puts --days 30 --trades 2");
        world
    }

    /// Leaves out the health checks, which have tests of their own, and gives the rest the time.
    fn keep_desk_jobs(&self) {
        let path = self.home.join("jobs.toml");
        let variables = self.variables().map(|(name, value)| format!("{name} = '{value}'"));
        let text = fs::read_to_string(&path).unwrap();
        let jobs = text.split("\n[jobs.").filter(|job| !job.starts_with("health"));
        let env = format!("\nenv = {{ {} }}\ncommand =", variables.join(", "));
        let text = jobs.collect::<Vec<_>>().join("\n[jobs.").replace("\ncommand =", &env);
        fs::write(path, text).unwrap();
    }

    fn tick_at(&self, time: Time) {
        self.set_time(time);
        self.ok("tick");
    }

    /// Lets the watcher take `turns` at this time.
    fn watch_at(&self, time: Time, turns: usize) {
        self.set_time(time);
        let mut seen = time;
        for _ in 0..turns {
            eventually("the watcher took a turn", || {
                let beat = fs::read_to_string(self.home.join("watcher.beat")).unwrap();
                let beat = beat.parse().ok().filter(|&beat| beat > seen);
                beat.inspect(|&beat| seen = beat).is_some()
            });
        }
    }

    fn state(&self, name: &str) -> Value {
        let text = fs::read_to_string(self.home.join(format!("state/{name}.json"))).unwrap();
        text.parse::<Value>().unwrap()["data"].take()
    }

    /// Returns how many tickets the owner approved that evening.
    fn live_through(&self, Session { open, close, .. }: Session, is_busy: bool) -> usize {
        let after = |time: Time, minutes| time + Duration::minutes(minutes);
        if is_busy {
            self.watch_at(after(open, 1), 3);
        }
        self.tick_at(after(open, 5));
        if is_busy {
            self.watch_at(after(open, 200), 3);
        }
        self.tick_at(after(close, 20));
        // A jump of the clock ages the watcher's heartbeat, and a pick needs a fresh one.
        self.watch_at(after(close, 35), 1);
        [35, 45].into_iter().for_each(|minutes| self.tick_at(after(close, minutes)));
        let tickets = self.state("positions")["live"]["tickets"].take();
        let tickets = tickets.as_array().unwrap();
        for ticket in tickets {
            self.ok(&format!("approve {} --account live --yes", ticket["id"]));
        }
        tickets.len()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if let Some(watcher) = &mut self.watcher {
            let _ = watcher.kill().and_then(|()| watcher.wait());
        }
    }
}

fn money(value: &Value) -> Money {
    serde_json::from_value(value.clone()).unwrap()
}

#[test]
#[ignore = "needs libfaketime, named by CHECKREIN_TEST_FAKETIME"]
fn a_quarter_driven_by_tick_leaves_the_tracker_equal_to_the_brokers_cash() {
    let quarter = sessions("2025-04-01", "2025-06-30");
    let world = World::new(quarter[0].open - Duration::hours(1));
    let (mut approved, mut is_busy) = (0, false);

    for &session in &quarter {
        approved += world.live_through(session, is_busy);

        let (accounts, tracker) = (world.state("positions"), world.state("tracker")["live"].take());
        let gained = world.fake.cash() - Alpaca::STARTING_CASH;
        assert_eq!(money(&tracker["cash_flow"]), gained, "on {}: {tracker}", session.day);
        let mut lists = accounts.as_object().unwrap().values().flat_map(|account| {
            ["positions", "orders", "tickets"].map(|list| account[list].as_array().unwrap())
        });
        is_busy = lists.any(|list| !list.is_empty());
    }

    let alerts = fs::read_to_string(world.home.join("alerts.jsonl")).unwrap();
    let (trackers, story) = (world.state("tracker"), world.ok("trades") + &alerts);
    let trades = trackers["live"]["trades"].as_array().unwrap();
    assert_eq!(world.fake.positions(), [], "{story}");
    assert_eq!(money(&trackers["live"]["pnl"]), world.fake.cash() - Alpaca::STARTING_CASH);
    assert_eq!(trades.len(), approved, "{story}");
    let picks = fs::read_to_string(world.home.join("jobs/pick/output.log")).unwrap();
    assert!(!picks.contains("no_watcher"), "{picks}");
    let of = |setup: &str| {
        let trade = trades.iter().find(|trade| trade["setup"] == setup);
        trade.unwrap_or_else(|| panic!("no trade of {setup}: {story}\n{picks}"))
    };
    let (calls, puts) = (of("pullback_calls"), of("breakdown_puts"));
    assert_eq!([&calls["exit_reason"], &puts["exit_reason"]], ["max_bars", "target"], "{story}");
    assert!(puts["option"]["rolls"].as_array().unwrap().len() >= 2, "{story}");
    assert_eq!(world.state("forward")[0]["closed"], 1, "{story}");
    let digest = |session: &Session| {
        fs::read_to_string(world.home.join(format!("digests/{}.html", session.day))).unwrap()
    };
    let digests: String = quarter.iter().map(digest).collect();
    for said in ["crash_active", "new DOWN short", "new UP long", "Rolled at", "Forward test"] {
        assert!(digests.contains(said), "no digest has {said:?}");
    }
    assert!(!alerts.contains("job_failed"), "{alerts}");
}
