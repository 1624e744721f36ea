//! Picks, the gate, forward tests and state files, in a simulated home.

use checkrein_market::{Calendar, Duration};
use serde_json::{Value, json};

use super::{DIP, day, write_bars, write_strategy};
use crate::support::{Machine, order};

/// Half an hour after the close of this row.
fn evening(row: usize) -> String {
    (Calendar::UsStocks.session(day(row)).unwrap().close + Duration::minutes(30)).to_string()
}

/// A swing home on the evening of row 2.
fn home(keys: &str, bars: &[(&str, &[f64])]) -> Machine {
    let machine = Machine::new();
    write_strategy(&machine, keys);
    bars.iter().for_each(|(symbol, closes)| write_bars(&machine, symbol, closes));
    let seeds = bars.iter().map(|(symbol, _)| format!(" --bars {symbol}=data/{symbol}.csv"));
    let seeds: String = seeds.collect();
    machine.ok(&format!("init --sim --preset swing --at {}{seeds}", evening(2)));
    machine
}

fn two_dips() -> Machine {
    let (deep, shallow) =
        ([99.0, 99.0, 80.0, 91.0, 92.0, 92.0], [99.0, 99.0, 85.0, 95.0, 95.0, 95.0]);
    home(DIP, &[("AAA", &shallow), ("BBB", &deep)])
}

fn data(machine: &Machine, name: &str) -> Value {
    machine.ok(&format!("state show {name}")).parse::<Value>().unwrap()["data"].take()
}

/// The gate's answer to one share of AAA for `dip`: its refusals' codes, or else its status.
fn answer(machine: &Machine) -> Value {
    let entry = order(json!({"contractId": "AAA", "rationale": "setup:dip"}));
    let result = machine.mcp("broker --role executor").json("place_order", entry);
    let codes = result["refusals"].as_array().map(|all| all.iter().map(|it| it["code"].clone()));
    codes.map_or(result["status"].clone(), Iterator::collect)
}

#[test]
fn the_best_candidate_becomes_one_ticket_for_the_next_open() {
    let machine = two_dips();

    let (first, again) = (machine.json("pick --strategy dip"), machine.ok("pick --strategy dip"));

    let tickets = data(&machine, "positions")["sim"]["tickets"].take();
    assert_eq!(first[0]["picks"][0]["symbol"], "BBB");
    assert!(again.contains("made already"), "{again}");
    assert_eq!(tickets.as_array().unwrap().len(), 1);
    assert!(machine.ok("status").contains("dip picked ticket 1: buy 122 BBB"));
    assert_eq!(tickets[0]["for_open"], "2025-02-06T14:30:00Z");
    // A risk of $500 allows 124 at $4.02 each, and 122 with room for a gap of 1.5%.
    assert_eq!(tickets[0]["proposal"]["size"], 122);
    machine.ok(&format!("sim step --to {}", evening(4)));
    assert_eq!(machine.json("trades"), json!([]));
}

#[test]
fn picks_that_run_at_once_make_one_ticket_and_one_alert() {
    let machine = two_dips();

    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| machine.ok("pick --strategy dip"));
        }
    });

    let alerts = std::fs::read_to_string(machine.home().join("alerts.jsonl")).unwrap();
    assert_eq!(alerts.matches("pick_waits").count(), 1, "{alerts}");
}

#[test]
fn a_pick_that_the_owner_turns_down_makes_way_for_the_next() {
    let machine = two_dips();
    machine.ok("pick --strategy dip");
    machine.ok("reject 1");

    let picks = machine.json("pick --strategy dip")[0]["picks"].take();

    assert_eq!(json!([picks[0]["status"], picks[1]["status"]]), json!(["passed", "ticket"]));
    assert_eq!(picks[1]["symbol"], "AAA");
}

#[test]
fn the_gate_wants_the_last_closes_screen_and_an_early_day_of_its_episode() {
    let machine = home(
        &format!("{DIP}\nepisode: {{first_days: 1}}"),
        &[("AAA", &[99.0, 99.0, 80.0, 80.0, 80.0])],
    );
    let screen = || machine.mcp("harness").json("screen", json!({"strategy": "dip"}));

    assert_eq!(answer(&machine), json!(["no_episode"]));
    machine.ok("screen --strategy dip --data data");
    assert_eq!(answer(&machine), json!(["no_episode"]));
    assert_eq!(screen()["totals"]["candidates"], 1);
    assert_eq!(answer(&machine), "needs_approval");
    machine.ok(&format!("sim step --to {}", evening(3)));
    assert_eq!(answer(&machine), json!(["no_episode"]));
    assert_eq!(screen()["episode"]["signalDay"], 2);
    assert_eq!(answer(&machine), json!(["episode_over"]));
}

#[test]
fn the_gate_follows_the_regime_and_refuses_once_it_is_stale() {
    let machine = home(DIP, &[("AAA", &[80.0; 6]), ("SPY", &[100.0, 100.0, 96.5, 104.0])]);
    machine
        .amend_mandate("losses_per_day", "market = { allow = ['bull'], days = 2 }\nlosses_per_day");

    assert_eq!(answer(&machine), json!(["market_regime"]));
    machine.ok(&format!("sim step --to {}", evening(3)));
    assert_eq!(answer(&machine), "needs_approval");
    machine.ok("state rebuild");
    machine.ok("state rebuild");
    assert_eq!(data(&machine, "regime")["current"]["regime"], "bull");
    let alerts = std::fs::read_to_string(machine.home().join("alerts.jsonl")).unwrap();
    assert_eq!(alerts.matches("regime_changed").count(), 1, "{alerts}");
    machine.ok(&format!("sim step --to {}", evening(4)));
    assert_eq!(answer(&machine), json!(["market_unknown"]));
    machine.ok("state rebuild");
    assert_eq!(data(&machine, "regime")["current"], Value::Null);
}

#[test]
fn a_forward_test_trades_its_own_account_and_is_judged_only_when_it_has_enough() {
    let cycle = [95.0, 95.0, 88.0, 91.0, 93.0];
    let machine = home(DIP, &[("AAA", &cycle.repeat(25))]);
    machine.ok(&format!("sim step --to {}", evening(111)));
    machine.ok("forward start dip --days 10 --trades 2");
    let status = || machine.json("forward status")[0].take();
    let live_through = |rows: std::ops::Range<usize>| {
        for row in rows {
            machine.ok(&format!("sim step --to {}", evening(row)));
            machine.ok("pick");
        }
    };

    live_through(112..117);
    let early = status();
    live_through(117..121);
    let done = status();

    assert_eq!(json!([early["verdict"], early["closed"]]), json!(["running", 1]));
    assert_eq!(json!([done["verdict"], done["closed"]]), json!(["passed", 2]));
    assert_eq!(done["benchmark"]["trades"], 22);
    assert_eq!(data(&machine, "forward")[0], done);
    let tracker = data(&machine, "tracker");
    assert_eq!(
        (&tracker["forward-dip"]["pnl"], &tracker["sim"]["trades"]),
        (&done["net"], &json!([]))
    );
    write_strategy(&machine, &DIP.replace("90", "99"));
    assert_eq!(status()["verdict"], "changed");
    assert!(machine.run("pick").stdout.contains("edited after its forward test began"));
}

#[test]
fn a_forward_test_takes_neither_a_past_start_nor_a_second_turn_and_can_be_stopped() {
    let machine = two_dips();
    assert!(machine.fails("forward start dip --start 2025-02-03").contains("has passed"));
    assert!(machine.ok("forward start pullback_calls").contains("forward results only"));
    assert!(machine.ok("forward start dip").contains("made only 0 trades"));
    assert!(machine.fails("forward start dip").contains("under test since"));

    machine.ok("forward stop dip");

    assert_eq!(machine.json("forward status")[1]["verdict"], "abandoned");
    assert!(machine.ok("forward start dip").contains("account forward-dip-2"));
    assert_eq!(machine.json("pick --strategy dip")[0]["picks"][0]["approved"], false);
}

#[test]
fn nothing_is_picked_for_a_forward_test_before_its_start() {
    let machine = two_dips();
    machine.ok(&format!("forward start dip --start {}", day(4)));

    let said = machine.run("pick --strategy dip --account forward-dip").stdout;

    assert!(said.contains("begins after the close of 2025-02-07"), "{said}");
    assert_eq!(data(&machine, "positions")["forward-dip"]["tickets"], json!([]));
}

#[test]
fn a_stopped_forward_test_sends_no_ticket_and_counts_no_later_trade() {
    let machine = home(DIP, &[("AAA", &[99.0, 99.0, 80.0, 80.0, 80.0, 80.0])]);
    machine.ok("strategies activate dip");
    machine.ok("forward start dip --account sim");
    let nights = machine.json("pick");
    assert_eq!((&nights[0]["picks"][0]["approved"], &nights[1]), (&json!(true), &Value::Null));

    machine.ok("forward stop dip");

    machine.ok(&format!("sim step --to {}", evening(3)));
    assert_eq!(machine.json("trades"), json!([]));
    assert_eq!(machine.json("pick")[0]["picks"][0]["approved"], false);
    machine.ok("approve 2 --yes");
    machine.ok(&format!("sim step --to {}", evening(4)));
    assert_eq!(machine.json("trades")[0]["status"], "open");
    assert_eq!(machine.json("forward status")[0]["open"], 0);
}

#[test]
fn derived_state_is_the_same_after_it_is_deleted_and_rebuilt() {
    let machine = two_dips();
    machine.ok("forward start dip");
    machine.ok("pick");
    machine.ok(&format!("sim step --to {}", evening(3)));
    let all = || {
        machine.ok("state rebuild");
        checkrein_swing::state::DERIVED.map(|name| data(&machine, name))
    };

    let before = all();
    std::fs::remove_dir_all(machine.home().join("state")).unwrap();

    assert_eq!(all(), before);
    let open = data(&machine, "tracker")["forward-dip"]["trades"][0].take();
    // 122 shares bought at 80.01 and now at 91.
    assert_eq!(json!([open["cash_flow"], open["pnl"]]), json!([-9761.22, 1340.78]));
}

#[test]
fn the_owner_publishes_json_under_any_safe_name_but_checkreins_own() {
    let machine = two_dips();
    machine.write("good.json", "\u{feff}{\"advancing\": 312}\r\n");
    machine.write("bad.json", "{\"advancing\":");

    machine.ok("state publish breadth good.json");

    assert!(machine.fails("state publish breadth bad.json").contains("is unchanged"));
    assert!(machine.fails("state publish regime good.json").contains("another name"));
    assert!(machine.fails("state publish ../mandate good.json").contains("lower-case letters"));
    assert_eq!(data(&machine, "breadth"), json!({"advancing": 312}));
    machine.ok("state remove breadth");
    assert!(machine.fails("state show breadth").contains("there is no state file"));
}
