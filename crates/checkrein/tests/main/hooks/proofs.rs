//! Who may order, and how a server knows.

use std::fs;

use serde_json::{Value, json};

use super::{account, audit, session::Session};
use crate::support::{Machine, order};

const EXECUTOR: Option<&str> = Some("executor");

fn machine() -> Machine {
    Machine::with_prices(&[20_000.0; 10])
}

fn with_executor<'a>(machine: &'a Machine, host: &'static str) -> Session<'a> {
    let session = Session::start(machine, host);
    session.spawn("executor");
    session
}

fn resting(size: u32) -> Value {
    order(json!({"type": "limit", "limitPrice": 19_990, "size": size}))
}

#[track_caller]
fn assert_unproven(machine: &Machine, tool: &str, arguments: Value) {
    let refusal = machine.mcp("broker").call(tool, arguments).unwrap_err();
    assert!(refusal.contains("[no_proof]") && refusal.contains("checkrein doctor"), "{refusal}");
}

#[test]
fn in_every_host_only_the_executor_orders() {
    for host in ["claude", "codex", "opencode"] {
        let machine = machine();
        let session = with_executor(&machine, host);
        for agent in [None, Some("risk-manager"), Some("general-purpose")] {
            agent.inspect(|agent| session.spawn(agent));
            let denial = session.call(agent, "place_order", order(json!({}))).unwrap_err();
            assert!(denial.contains("hand it to executor"), "{denial}");
            session.call(agent, "list_accounts", json!({})).unwrap();
        }
        assert_eq!(account(&machine)["orders"], json!([]));

        let placed =
            session.call(EXECUTOR, "place_order", order(json!({"proof": "my own"}))).unwrap();

        assert!(placed.starts_with("accepted"), "{placed}");
    }
}

#[test]
fn only_the_researcher_backtests() {
    let machine = machine();
    let session = Session::start(&machine, "claude");

    assert!(
        session
            .call(EXECUTOR, "backtest", json!({}))
            .unwrap_err()
            .contains("hand it to strategy-researcher")
    );
    assert!(machine.mcp("harness").call("backtest", json!({})).unwrap_err().contains("[no_proof]"));
    let reached =
        session.call(Some("strategy-researcher"), "backtest", json!({"x": 1})).unwrap_err();
    assert!(reached.contains("unknown argument x"), "{reached}");
}

#[test]
fn without_a_proof_nothing_opens_or_raises_exposure() {
    let machine = machine();
    let entry =
        machine.mcp("broker --role executor").json("place_order", resting(1))["orderId"].clone();
    let before = account(&machine)["orders"].clone();

    for proof in
        [Value::Null, json!("0".repeat(48)), json!("../home.json"), json!({"role": "executor"})]
    {
        assert_unproven(&machine, "place_order", order(json!({"proof": proof})));
    }
    assert_unproven(&machine, "modify_order", json!({"accountId": 1, "orderId": entry, "size": 2}));
    assert_unproven(
        &machine,
        "modify_order",
        json!({"accountId": 1, "orderId": entry, "limitPrice": 19_995}),
    );
    assert_eq!(account(&machine)["orders"], before);
    machine.amend_mandate("# approval = \"each\"", "approval = \"each\"");
    assert_unproven(&machine, "place_order", order(json!({})));

    assert_eq!(account(&machine)["tickets"], json!([]));
    assert_eq!(audit(&machine, "--verdict refused --grep no_proof").len(), 7);
}

#[test]
fn without_a_proof_every_exit_works_and_none_flips() {
    let machine = machine();
    let (mut executor, mut broker) = (machine.mcp("broker --role executor"), machine.mcp("broker"));
    let entry = executor.json("place_order", resting(2))["orderId"].clone();
    broker.call("modify_order", json!({"accountId": 1, "orderId": entry, "size": 1})).unwrap();
    broker.call("cancel_order", json!({"accountId": 1, "orderId": entry})).unwrap();
    let sell = |size| {
        order(json!({"side": "sell", "size": size, "stopLossBracket": null, "proof": "spent"}))
    };
    let exits = [
        ("place_order", sell(1)),
        ("partial_close_position", json!({"accountId": 1, "contractId": "MNQ", "size": 1})),
        ("close_position", json!({"accountId": 1, "contractId": "MNQ"})),
    ];

    for (tool, arguments) in exits {
        executor.call("place_order", order(json!({}))).unwrap();
        machine.ok("sim step");
        let stop = account(&machine)["orders"][0]["orderId"].clone();
        broker
            .call("modify_order", json!({"accountId": 1, "orderId": stop, "stopPrice": 19_995}))
            .unwrap();
        broker.call("place_order", sell(2)).unwrap_err();
        assert_unproven(&machine, "place_order", order(json!({"requestId": "more"})));

        broker.call(tool, arguments).unwrap();

        machine.ok("sim step");
        assert_eq!(account(&machine)["positions"], json!([]), "{tool}");
    }
    assert_unproven(&machine, "place_order", order(json!({"side": "sell"})));
}

#[test]
fn a_proof_is_spent_once_however_many_servers_are_shown_it() {
    let machine = machine();
    let arguments =
        with_executor(&machine, "codex").prove(EXECUTOR, "place_order", order(json!({}))).unwrap();
    let mut servers: Vec<_> = (0..6).map(|_| machine.mcp("broker")).collect();

    let results: Vec<_> = std::thread::scope(|scope| {
        let calls = servers
            .iter_mut()
            .map(|server| scope.spawn(|| server.call("place_order", arguments.clone())));
        calls.collect::<Vec<_>>().into_iter().map(|call| call.join().unwrap()).collect()
    });

    let refused = results
        .iter()
        .filter(|result| result.as_ref().is_err_and(|why| why.contains("[no_proof]")));
    assert_eq!((results.iter().flatten().count(), refused.count()), (1, 5));
}

#[test]
fn a_proof_fits_only_its_own_call_and_a_misuse_burns_it() {
    let machine = machine();
    let session = with_executor(&machine, "claude");
    let proof =
        |agent, tool| session.prove(agent, tool, order(json!({}))).unwrap()["proof"].clone();

    for change in
        [json!({"size": 2}), json!({"stopLossBracket": {"ticks": 41}}), json!({"requestId": "a"})]
    {
        let (mut altered, proof) = (order(change), proof(EXECUTOR, "place_order"));
        altered["proof"] = proof.clone();
        assert_unproven(&machine, "place_order", altered);
        assert_unproven(&machine, "place_order", order(json!({"proof": proof})));
    }
    for other in [proof(EXECUTOR, "close_position"), proof(Some("strategy-researcher"), "backtest")]
    {
        assert_unproven(&machine, "place_order", order(json!({"proof": other})));
    }
    let proven = order(json!({"proof": proof(EXECUTOR, "place_order")}));
    assert!(
        machine
            .mcp("broker --role reviewer")
            .call("place_order", proven)
            .unwrap_err()
            .contains("may not")
    );
}

#[test]
fn a_host_may_reorder_keys_and_respell_numbers() {
    let machine = machine();
    let mut arguments =
        with_executor(&machine, "claude").prove(EXECUTOR, "place_order", resting(1)).unwrap();

    arguments["limitPrice"] = json!(19_990.0);
    arguments.sort_all_objects();

    machine.mcp("broker").call("place_order", arguments).unwrap();
}

#[test]
fn a_proof_ends_with_its_turn_and_no_other() {
    let machine = machine();
    for host in ["claude", "codex", "opencode"] {
        let session = with_executor(&machine, host);
        let endings: [&dyn Fn(); 2] =
            [&|| session.stop(EXECUTOR), &|| drop(session.prompt(None, "Wait"))];
        for ending in endings {
            let arguments = session.prove(EXECUTOR, "place_order", resting(1)).unwrap();
            ending();
            assert_unproven(&machine, "place_order", arguments);
        }

        // A subagent may work on after its parent has answered.
        let arguments = session.prove(EXECUTOR, "place_order", resting(1)).unwrap();
        session.stop(None);
        machine.mcp("broker").call("place_order", arguments).unwrap();
    }
}

#[test]
fn a_proof_that_is_old_or_from_the_future_is_refused() {
    let machine = machine();
    let session = with_executor(&machine, "claude");

    for issued in ["2020-01-01T00:00:00Z", "2999-01-01T00:00:00Z"] {
        let arguments = session.prove(EXECUTOR, "place_order", order(json!({}))).unwrap();
        let path = machine.home().join("proofs").join(arguments["proof"].as_str().unwrap());
        let mut stored: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        stored["issued"] = json!(issued);
        fs::write(path, stored.to_string()).unwrap();

        assert_unproven(&machine, "place_order", arguments);
    }
}

#[test]
fn a_hook_that_cannot_store_anything_still_lets_an_exit_through() {
    for host in ["claude", "opencode"] {
        let machine = machine();
        machine.mcp("broker --role executor").call("place_order", order(json!({}))).unwrap();
        machine.ok("sim step");
        ["proofs", "sessions"]
            .iter()
            .for_each(|folder| fs::write(machine.home().join(folder), "").unwrap());
        let session = with_executor(&machine, host);

        let entry = session.call(EXECUTOR, "place_order", resting(1)).unwrap_err();
        session
            .call(EXECUTOR, "close_position", json!({"accountId": 1, "contractId": "MNQ"}))
            .unwrap();

        assert!(entry.contains("[no_proof]"), "{entry}");
        assert_eq!(audit(&machine, "--verdict warned").len(), 2);
    }
}

#[test]
fn cancelling_a_finished_call_cancels_no_order() {
    let machine = machine();
    let arguments =
        with_executor(&machine, "opencode").prove(EXECUTOR, "place_order", resting(1)).unwrap();
    let mut broker = machine.mcp("broker");
    broker.call("place_order", arguments).unwrap();
    let placed = account(&machine)["orders"].clone();

    for id in 1..=2 {
        let params = json!({"requestId": id, "reason": "aborted"});
        broker
            .send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}))
            .unwrap();
    }

    assert!(
        broker.call("list_open_orders", json!({"accountId": 1})).unwrap().contains("buy 1 MNQ")
    );
    assert_eq!(account(&machine)["orders"], placed);
}

#[test]
fn a_server_with_a_role_does_not_start_without_its_home() {
    assert!(Machine::new().fails("mcp broker --role executor").contains("there is no home"));
}
