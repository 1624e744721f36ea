//! A policy's `contracts`, which chooses between a micro and its mini.

use checkrein_market::Duration;
use serde_json::{Value, json};

use crate::{
    orders::executor,
    support::{Machine, START, bars_csv, time},
    tools::strategy,
};

const MANDATE: &str = "[accounts.sim]\nid = 1\nbroker = 'paper'\nstarting_balance = 50000\n\
    instruments = ['MNQ', 'NQ']\n[accounts.sim.limits]\norder_size = 50\nposition_size = 50\n\
    open_symbols = 2\nrisk_per_trade = 900\ndaily_loss = 900\ncushion_share = '50%'\n\
    overnight_gap = '0%'\n[accounts.sim.discipline]\nfresh_signal = '10m'\n";

/// An attempt with a cushion of 2,000, whose policy is long on every bar with a ten-point stop.
fn attempting(keys: &str) -> Machine {
    let machine = Machine::new();
    machine.write("bars.csv", &bars_csv(time(START) - Duration::minutes(30), 1, &[20_000.0; 90]));
    machine.write("strategies/always/STRATEGY.md", &strategy("always", "10"));
    let policy = strategy("policy", "strategy")
        .replace("signal: rules", &format!("signal: policy\nstrategies: [always]\n{keys}"))
        .replace("rules:\n  long:\n    - close > 0\n", "");
    machine.write("strategies/policy/STRATEGY.md", &policy);
    machine.ok(&format!("init --sim --bars MNQ=bars.csv --bars NQ=bars.csv --at {START}"));
    std::fs::write(machine.home().join("mandate.toml"), MANDATE).unwrap();
    machine.ok("combine start topstep-50k");
    machine
}

/// The order that is planned from a recorded scan of `symbol`.
fn plan(machine: &Machine, symbol: &str) -> Value {
    let mut harness = machine.mcp("harness");
    let bars = harness.json("bars_fetch", json!({"symbol": symbol, "timeframe": 3}))["path"].take();
    harness.json("strategies_scan", json!({"bars": bars, "symbol": symbol, "record": true}));
    let asked = json!({"bars": bars, "symbol": symbol, "strategy": "policy", "side": "long"});
    harness.json("order_plan", asked)["placeOrder"].take()
}

#[test]
fn the_order_is_in_the_contract_that_the_policy_asks_for_and_the_gate_takes_it() {
    for (keys, scanned, symbol, size) in [
        ("contracts: micro", "NQ", "MNQ", 18),
        ("contracts: mini", "MNQ", "NQ", 1),
        ("contracts: auto\nsizing: {cushion_frac: 0.35}", "MNQ", "NQ", 3),
        ("contracts: auto\nsizing: {cushion_frac: 0.1}", "MNQ", "MNQ", 9),
    ] {
        let machine = attempting(keys);

        let order = plan(&machine, scanned);

        assert_eq!(
            (&order["contractId"], &order["size"]),
            (&json!(symbol), &json!(size)),
            "{keys}"
        );
        let placed = executor(&machine).json("place_order", order);
        assert_eq!(placed["status"], "accepted", "{keys}: {placed}");
    }
}

#[test]
fn a_contract_that_the_mandate_leaves_out_is_not_chosen() {
    let machine = attempting("contracts: mini");
    machine.amend_mandate("'MNQ', 'NQ'", "'MNQ'");

    assert_eq!(plan(&machine, "MNQ")["contractId"], "MNQ");
}

#[test]
fn the_rule_follower_plans_the_mini_that_it_orders_and_adds_no_micro_to_it() {
    let machine = attempting("contracts: mini");
    machine.amend_mandate("fresh_signal", "plan_first = '1h'\nfresh_signal");
    let follow = "run --agent rules --once --strategy policy --symbol MNQ";

    machine.ok(follow);
    machine.ok("sim step 3");
    machine.ok(follow);

    let account = machine.json("status")["accounts"][0].take();
    assert_eq!(account["positions"][0]["contractId"], "NQ:2025-03", "{account}");
    assert!(machine.ok("run --cycles 10").contains("it is not flat"));
}
