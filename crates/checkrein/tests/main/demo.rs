//! The demo, which is the main job from end to end.

use checkrein_market::Money;
use serde_json::{Value, json};

use crate::support::{Machine, test_data};

/// Runs it, checks its books against its fills, and returns what it printed and its trades.
fn demo(machine: &Machine, folder: &str, flags: &str) -> (String, Value) {
    let printed = machine.ok(&format!("demo --dir {folder} {flags}"));
    let home = format!("--home ./{folder}/home");
    machine.ok(&format!("ledger verify {home}"));
    let (mut net, mut held) = (Money::ZERO, 0);
    for line in machine.ok(&format!("ledger show --all --json {home}")).lines() {
        let record: Value = serde_json::from_str(line).unwrap();
        for fill in record["event"]["reported"]["changes"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|change| change.get("filled"))
        {
            let money = |key: &str| serde_json::from_value::<Money>(fill[key].clone()).unwrap();
            let bought =
                fill["size"].as_i64().unwrap() * if fill["side"] == "buy" { 1 } else { -1 };
            // A point of MNQ is worth two dollars.
            net += money("price") * (-2 * bought) - money("fee");
            held += bought;
        }
    }
    assert_eq!(held, 0);
    assert!(printed.contains(&format!("in fees is {net:+}.")), "{net} is not in {printed}");
    assert_eq!(
        machine.json(&format!("status {home}"))["accounts"][0]["balance"],
        json!(Money::new(50_000, 0) + net)
    );
    (printed, machine.json(&format!("trades {home}")))
}

#[test]
fn it_trades_a_generated_week_the_same_way_twice_and_shows_the_gate_refusing() {
    let machine = Machine::new();

    let ((printed, trades), (_, again)) =
        (demo(&machine, "first", ""), demo(&machine, "second", ""));

    assert!(trades.as_array().unwrap().len() > 10);
    assert_eq!(trades, again);
    for expected in [
        "a generated market",
        "not sent twice",
        "[order_size]",
        "[stop_required]",
        "[stop_widened]",
        "[halted]",
    ] {
        assert!(printed.contains(expected), "{printed}");
    }
    assert!(machine.path("first/desk/strategies/orb/STRATEGY.md").exists());
    assert!(machine.fails("demo --dir first").contains("already holds files"));
}

#[test]
fn its_agent_makes_the_trades_of_a_replay_by_the_rule_follower() {
    let machine = Machine::new();
    let (_, trades) = demo(&machine, "demo", "");
    std::fs::rename(machine.path("demo/desk/strategies"), machine.path("strategies")).unwrap();

    machine.ok("replay --agent rules --dir replay --strategy orb,vwap_reclaim,ema_cross \
         --bars MNQ=demo/home/sim/MNQ-1m.csv --mandate demo/home/mandate.toml");

    let entries = |trades: &Value| -> Vec<_> {
        let entry = |trade: &Value| trade["entry_time"].as_str().unwrap().to_owned();
        trades.as_array().unwrap().iter().map(entry).collect()
    };
    assert_eq!(entries(&trades), entries(&machine.json("trades --home replay/home")));
}

#[test]
#[ignore = "needs market data"]
fn it_trades_five_real_months_to_their_end() {
    let bars = test_data("bars/NQ-1m-2025.csv");

    let (printed, trades) =
        demo(&Machine::new(), "real", &format!("--bars MNQ={}", bars.display()));

    assert!(printed.contains("to 2025-06-03 on your bars"), "{printed}");
    assert!(trades.as_array().unwrap().last().unwrap()["exit_time"].as_str() > Some("2025-05-28"));
}
