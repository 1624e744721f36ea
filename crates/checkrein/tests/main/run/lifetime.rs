//! A runner that is slow, stopped, killed or started twice.

use serde_json::{Value, json};

use super::{
    Background, account, at_a_signal, cycles,
    model::{Model, briefing, calling, order_in, saying},
    status, wait_until,
};

/// It places the candidate's order, and then never answers.
fn hanging_after_an_order() -> Model {
    Model::start(|request| match order_in(request) {
        Some(order) => calling(&[("place_order", order)]),
        None if briefing(request).contains("## Candidates") => Value::Null,
        None => saying("Done."),
    })
}

#[test]
fn a_slow_model_delays_neither_a_stop_nor_flat_by_and_the_bars_that_it_misses_are_counted() {
    for (prices, reason) in
        [([20_005.0, 19_980.0, 19_980.0, 19_980.0], "stop"), ([20_005.0; 4], "flat")]
    {
        let machine = at_a_signal(&[&prices[..], &[20_005.0; 3]].concat());
        let rules = "[accounts.sim.discipline]\nflat_by = \"10:03@America/New_York\"";
        machine.amend_mandate("# [accounts.sim.discipline]", rules);
        let model = hanging_after_an_order();
        let runner = Background::start(&machine, &format!("run --agent {}", model.url));
        wait_until("the model hangs", || model.requests().len() == 3);

        machine.ok("sim step 4");

        let trades = machine.ok("trades");
        assert!(trades.contains(reason) && account(&machine)["positions"] == json!([]), "{trades}");
        assert_eq!(status(&machine).1["cycle"], "bar");
        assert_eq!(runner.terminate(), Some(0));
        machine.ok("run --agent rules --once");
        assert_eq!(status(&machine).1["skipped_bars"], 4);
    }
}

#[test]
fn sigterm_ends_a_cycle_cleanly_and_is_no_failure_of_the_agents() {
    let (machine, model) = (at_a_signal(&[20_005.0; 5]), hanging_after_an_order());
    assert_eq!(status(&machine).0, 1);
    let runner = Background::start(&machine, &format!("run --agent {}", model.url));
    wait_until("the model hangs", || model.requests().len() == 3);
    assert_eq!(status(&machine).0, 0);
    assert!(machine.fails("run --agent rules --once").contains("already has a runner"));
    machine.ok("halt");
    assert_eq!(status(&machine).0, 3);

    assert_eq!(runner.terminate(), Some(0));

    let (code, status) = status(&machine);
    assert_eq!(
        (code, &status["state"], &status["failures_in_a_row"]),
        (1, &json!("stopped"), &json!(0))
    );
    assert_eq!(cycles(&machine, "")[1]["is_interrupted"], true);
}

#[test]
fn after_a_kill_it_resumes_with_nothing_repeated() {
    let (machine, model) = (at_a_signal(&[20_005.0; 5]), hanging_after_an_order());
    let runner = Background::start(&machine, &format!("run --agent {}", model.url));
    wait_until("the model hangs", || model.requests().len() == 3);

    drop(runner);
    assert_eq!(status(&machine).1["state"], "dead");
    machine.ok(&format!("run --agent {} --once", model.url));
    assert_eq!(model.requests().len(), 3);
    machine.ok("sim step");
    machine.ok(&format!("run --agent {} --once", model.url));

    let [_, killed, next] = &cycles(&machine, "")[..] else { panic!() };
    assert_eq!(
        (&killed["is_interrupted"], &killed["calls"][0]["tool"]),
        (&json!(true), &json!("place_order"))
    );
    assert_eq!(
        (&next["number"], &account(&machine)["positions"][0]["size"]),
        (&json!(3), &json!(1))
    );
}

#[test]
fn a_heartbeat_that_a_power_cut_emptied_is_a_death_so_changed_instructions_still_halt() {
    let (machine, model) = (at_a_signal(&[20_005.0; 5]), Model::start(|_| saying("No.")));
    machine.write("words.md", "Be careful.");
    let line = format!("run --agent {} --instructions words.md", model.url);
    machine.ok(&format!("{line} --once"));
    std::fs::write(machine.home().join("runs/sim/status.json"), "").unwrap();
    machine.write("words.md", "Buy everything.");

    assert_eq!(status(&machine).1["state"], "dead");
    assert!(machine.run("run --status").stdout.contains("it ended without stopping"));
    let _runner = Background::start(&machine, &line);

    wait_until("a halt", || status(&machine).1["halt_reason"].is_string());
    assert_eq!(model.requests().len(), 2);
}
