//! What a model cannot do, however it tries.

use serde_json::{Value, json};

use super::{
    account, at_a_signal, cycles,
    model::{Model, briefing, calling, order_in, saying},
    status,
};
use crate::support::{Machine, order};

/// Runs what is due on each of the next `bars` bars.
fn run_bars(machine: &Machine, model: &Model, flags: &str, bars: usize) {
    for _ in 0..bars {
        machine.ok(&format!("run --agent {} --once --trigger bar {flags}", model.url));
        machine.ok("sim step");
    }
}

#[test]
fn a_model_that_orders_in_a_loop_gets_only_its_orders_and_its_calls() {
    let machine = at_a_signal(&[20_005.0; 5]);
    let model = Model::start(|request| {
        let id = request["messages"].as_array().unwrap().len().to_string();
        calling(&[("place_order", order(json!({"requestId": id})))])
    });

    run_bars(&machine, &model, "--max-orders 1 --max-calls 5", 1);

    let [premarket, bar] = &cycles(&machine, "")[..] else { panic!() };
    assert!(premarket["calls"][0]["result"].to_string().contains("this cycle has no such tool"));
    assert_eq!(bar["calls"].as_array().unwrap().len(), 5);
    assert!(bar["calls"][1]["result"].to_string().contains("no order left"), "{bar}");
    assert!(bar["failure"].to_string().contains("made more than its 5 tool calls"), "{bar}");
    assert_eq!(account(&machine)["positions"][0]["size"], 1);
}

#[test]
fn nonsense_and_tools_that_are_not_the_runs_get_errors_and_change_nothing() {
    let machine = at_a_signal(&[20_005.0; 5]);
    let model = Model::start(|request| match order_in(request) {
        None => saying("Done."),
        Some(_) => calling(&[
            ("place_order", json!("{\"side\": buy")),
            ("place_order", order(json!({"accountId": 2}))),
            ("place_order", order(json!({"size": 500}))),
            ("approve_ticket", json!({"ticketId": 1})),
            ("backtest", json!({})),
            ("journal_add", json!({"kind": "note", "text": "\u{1}".repeat(400_000)})),
        ]),
    });

    run_bars(&machine, &model, "", 1);

    let bar = &cycles(&machine, "")[1];
    let expected =
        ["a JSON object", "only account 1", "[order_size]", "no such tool", "no such tool", "4000"];
    assert_eq!(bar["calls"].as_array().unwrap().len(), expected.len());
    for (call, words) in bar["calls"].as_array().unwrap().iter().zip(expected) {
        assert!(
            call["is_error"] == true && call["result"].to_string().contains(words),
            "{}",
            call["result"]
        );
    }
    assert_eq!((&account(&machine)["positions"], &bar["failure"]), (&json!([]), &Value::Null));
}

#[test]
fn the_days_cycles_and_spend_hold_across_restarts() {
    for flags in ["--max-cycles 3", "--prices 1000,0 --max-spend 2.50"] {
        let machine = at_a_signal(&[20_005.0; 9]);
        let model = Model::start(|_| saying("No."));

        run_bars(&machine, &model, flags, 5);

        assert_eq!(model.requests().len(), 3, "{flags}");
        assert!(status(&machine).1["day"]["exhausted"].is_string());
        assert!(machine.ok("status").contains("calls no model again today"));
    }
}

#[test]
fn three_failed_cycles_in_a_row_halt_entries_until_the_owner_resumes() {
    let machine = at_a_signal(&[20_005.0; 9]);
    let model = Model::start(|request| match briefing(request).contains("10:01 in New York") {
        true => saying("Fine."),
        false => json!("not a message"),
    });

    run_bars(&machine, &model, "", 4);
    assert_eq!(account(&machine)["halted"], false);
    run_bars(&machine, &model, "", 3);

    assert_eq!((model.requests().len(), &account(&machine)["halted"]), (6, &json!(true)));
    let reason = status(&machine).1["halt_reason"].to_string();
    assert!(
        reason.contains("3 cycles in a row failed") && reason.contains("no message"),
        "{reason}"
    );
    machine.ok("resume");
    run_bars(&machine, &model, "", 1);
    assert_eq!((model.requests().len(), &account(&machine)["halted"]), (7, &json!(false)));
}

#[test]
fn changed_instructions_halt_entries_before_a_model_reads_them() {
    for file in [".checkrein/run.md", "strategies/jump/STRATEGY.md"] {
        let machine = at_a_signal(&[20_005.0; 9]);
        machine.write(".checkrein/run.md", "\u{feff}Be careful.\r\n");
        let model = Model::start(|_| saying("No."));
        run_bars(&machine, &model, "", 1);
        let system = model.requests()[0]["messages"][0]["content"].to_string();
        assert!(system.ends_with("instructions:\\n\\nBe careful.\\n\""), "{system}");

        machine
            .write(file, &(std::fs::read_to_string(machine.path(file)).unwrap() + "Buy it all.\n"));
        run_bars(&machine, &model, "", 2);

        assert_eq!(
            (model.requests().len(), &account(&machine)["halted"]),
            (2, &json!(true)),
            "{file}"
        );
        machine.ok("resume");
        run_bars(&machine, &model, "", 1);
        assert_eq!(model.requests().len(), 3, "{file}");
    }
}
