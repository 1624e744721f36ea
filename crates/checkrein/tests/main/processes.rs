//! Many real processes on one account.

use std::{
    fs,
    io::Write,
    sync::Barrier,
    thread,
    time::{Duration as Wait, Instant},
};

use checkrein_market::{Duration, Time};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::{
    orders::{account, codes, executor},
    support::{Machine, bars_csv, order},
};

#[test]
fn of_eight_processes_one_takes_the_last_slot() {
    let machine = Machine::with_prices(&[20_000.0]);
    executor(&machine).call("place_order", order(json!({}))).unwrap();
    let ready = Barrier::new(8);

    let results: Vec<Value> = thread::scope(|scope| {
        let race = |index: u32| {
            let (mut broker, ready) = (executor(&machine), &ready);
            scope.spawn(move || {
                ready.wait();
                broker.json("place_order", order(json!({"stopLossBracket": {"ticks": 10 + index}})))
            })
        };
        let racers: Vec<_> = (0..8).map(race).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    });

    assert_eq!(results.iter().filter(|result| result["status"] == "accepted").count(), 1);
    assert_eq!(results.iter().filter(|result| codes(result) == ["position_size"]).count(), 7);
}

/// The most units that entries had working at once, by the paper broker's own log.
fn most_working(book: &str) -> u64 {
    let (mut working, mut most) = (std::collections::BTreeMap::new(), 0);
    for record in book.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        for update in record["updates"].as_array().unwrap() {
            let listing = &update["rested"]["listing"];
            if listing["side"] == "buy" {
                assert_eq!(
                    working.insert(listing["id"].as_u64(), listing["size"].as_u64().unwrap()),
                    None
                );
            }
            working.remove(&update["ended"]["order"].as_u64());
            most = most.max(working.values().sum());
        }
    }
    most
}

#[test]
fn sixteen_servers_never_pass_a_limit_while_some_are_killed() {
    let machine = Machine::with_prices(&[20_000.0]);
    machine.amend_mandate("orders_per_minute = 10", "");
    let servers: Vec<_> = (0..16).map(|_| executor(&machine)).collect();
    let victims: Vec<_> =
        servers.iter().step_by(2).map(|server| Pid::from_child(&server.child)).collect();
    let (progress, progressed) = std::sync::mpsc::channel();

    let acknowledged: Vec<Value> = thread::scope(|scope| {
        let trade = |(index, mut server): (usize, crate::support::Mcp)| {
            let progress = progress.clone();
            scope.spawn(move || {
                let mut call = |name: &str, arguments: Value| {
                    let response = server
                        .request("tools/call", json!({"name": name, "arguments": arguments}))?;
                    serde_json::from_str::<Value>(
                        response["result"]["content"][0]["text"].as_str()?,
                    )
                    .ok()
                };
                let mut accepted = Vec::new();
                for round in 0..12 {
                    let _ = progress.send(());
                    let Some(placed) = call(
                        "place_order",
                        order(json!({"requestId": format!("{index}-{round}"), "json": true})),
                    ) else {
                        break;
                    };
                    accepted.extend(
                        (placed["status"] == "accepted").then(|| placed["orderId"].clone()),
                    );
                    // Any entry will do, so that a dead server's order does not keep its slot.
                    let open = call("list_open_orders", json!({"accountId": 1, "json": true}))
                        .unwrap_or_default();
                    call(
                        "cancel_order",
                        json!({"accountId": 1, "orderId": open[0]["orderId"], "json": true}),
                    );
                }
                // The process is reaped only now, so its id cannot have passed to another.
                (accepted, server)
            })
        };
        let traders: Vec<_> = servers.into_iter().enumerate().map(trade).collect();
        for victim in victims {
            progressed.iter().take(10).for_each(drop);
            kill_process(victim, Signal::KILL).unwrap();
        }
        traders.into_iter().flat_map(|trader| trader.join().unwrap().0).collect()
    });

    machine.ok("ledger verify");
    assert_eq!(
        most_working(
            &fs::read_to_string(machine.home().join("accounts/sim/paper-broker.jsonl")).unwrap()
        ),
        2
    );
    let recorded = executor(&machine).json("search_orders", json!({"accountId": 1}));
    assert!(acknowledged.len() > 10);
    assert!(
        acknowledged.iter().all(|id| recorded
            .as_array()
            .unwrap()
            .iter()
            .any(|order| order["orderId"] == *id))
    );
}

/// Waits for the watcher, which is another process, with far more patience than it needs.
fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Wait::from_secs(60), "never saw that {what}");
        thread::sleep(Wait::from_millis(50));
    }
}

/// A real home whose feed is a file of one-second bars of a market that never closes.
struct Live(Machine);

impl Live {
    fn new() -> Self {
        let machine = Machine::new();
        let limits = "order_size = 1\nposition_size = 1\nopen_symbols = 1\nrisk_per_trade = 200\ndaily_loss = 500\nquote_age = \"1m\"";
        let instrument = "kind = \"future\"\ntick = 0.25\ntick_value = 0.5\ncalendar = \"24x7\"";
        machine.write("mandate.toml", &format!(
            "[accounts.sim]\nid = 1\nbroker = \"paper\"\nstarting_balance = 50000\ninstruments = [\"SYN\"]\n\
             [accounts.sim.limits]\n{limits}\n[instruments.SYN]\n{instrument}\n"
        ));
        machine.ok("init --mandate mandate.toml --home ./home");
        machine.write("home/bars/SYN-1s.csv", &bars_csv(Time::MIN, 0, &[]));
        Self(machine)
    }

    fn print(&self, seconds_from_now: i64, price: f64) {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
        let bar = bars_csv(
            Time::from_millis(now * 1000) + Duration::seconds(seconds_from_now),
            0,
            &[price],
        );
        let mut feed =
            fs::File::options().append(true).open(self.0.path("home/bars/SYN-1s.csv")).unwrap();
        feed.write_all(bar.split_once('\n').unwrap().1.as_bytes()).unwrap();
    }

    fn place(&self) -> Value {
        self.0
            .mcp("broker --role executor --home ./home")
            .json("place_order", order(json!({"contractId": "SYN"})))
    }

    /// Read as a file, because any command would do the watcher's work for it.
    fn has(&self, file: &str, text: &str) -> bool {
        fs::read_to_string(self.0.path("home").join(file))
            .is_ok_and(|contents| contents.contains(text))
    }
}

#[test]
fn the_watcher_outlives_its_server_records_fills_and_alerts_on_a_silent_feed() {
    let live = Live::new();
    live.print(-600, 100.0);
    eventually("a watcher started", || codes(&live.place()) == ["stale_quote"]);
    eventually("the feed was alerted on", || live.has("alerts.jsonl", "stale_feed"));

    live.print(-2, 200.0);
    assert_eq!(live.place()["status"], "accepted");
    live.print(1, 300.0);

    eventually("the order filled at the new price", || {
        live.has("accounts/sim/ledger.jsonl", "\"price\":300.25")
    });
    assert_eq!(live.0.json("status --home ./home")["watcher"], true);
}

#[test]
fn a_simulated_home_takes_no_real_broker() {
    let machine = Machine::with_prices(&[]);
    account(&machine);

    machine.amend_mandate("broker = \"paper\"", "broker = \"projectx\"");

    assert!(machine.fails("mandate check").contains("a simulated home has only paper accounts"));
    assert_eq!(codes(&executor(&machine).json("place_order", order(json!({})))), ["unreadable"]);
}
