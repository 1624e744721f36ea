//! Autonomous runs and replays, with the rule follower, a scripted endpoint and misbehaving hosts.

mod bounds;
mod hosts;
mod lifetime;
pub(crate) mod model;
mod replay;

use std::{
    process::{Child, Stdio},
    thread,
};

use checkrein_market::Duration;
use serde_json::{Value, json};

use self::model::{Model, calling, order_in, saying};
use crate::support::{Machine, START, bars_csv, time};

/// Fires on a bar that closes more than four points above the one before.
const JUMP: &str = "---
name: jump
description: Buys any bar that jumps by more than four points.
instruments: [MNQ]
timeframe: 1m
signal: rules
mtf: reversal
rules:
  long:
    - close > close[1] + 4
risk:
  stop: 10
exit:
  target_r: 2
---
## When to Use
Only in tests.
";

/// A home whose clock stands at the close of a jump to 20005, with `prices` to come.
fn at_a_signal(prices: &[f64]) -> Machine {
    let machine = Machine::new();
    let all: Vec<_> = [20_000.0; 29].iter().chain(&[20_005.0]).chain(prices).copied().collect();
    machine.write("bars.csv", &bars_csv(time(START) - Duration::minutes(30), 1, &all));
    machine.write("strategies/jump/STRATEGY.md", JUMP);
    machine.ok(&format!("init --sim --bars MNQ=bars.csv --at {START}"));
    machine
}

/// Oldest first.
fn cycles(machine: &Machine, flags: &str) -> Vec<Value> {
    let lines = machine.ok(&format!("run --cycles 1000 --json {flags}"));
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The exit status of `run --status`, and what it says.
fn status(machine: &Machine) -> (i32, Value) {
    let ran = machine.run("run --status --json");
    (ran.code, serde_json::from_str(&ran.stdout).unwrap())
}

fn account(machine: &Machine) -> Value {
    machine.json("broker get-account-snapshot --account-id 1")
}

fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let has_come = (0..3000)
        .any(|_| holds() || (thread::sleep(std::time::Duration::from_millis(20)), false).1);
    assert!(has_come, "never: {what}");
}

/// A command in the background, which is killed when this is dropped.
struct Background(Child);

impl Background {
    fn start(machine: &Machine, line: &str) -> Self {
        Self::of(&mut machine.command(line))
    }

    fn of(command: &mut std::process::Command) -> Self {
        Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    fn terminate(mut self) -> Option<i32> {
        let id = rustix::process::Pid::from_child(&self.0);
        rustix::process::kill_process(id, rustix::process::Signal::TERM).unwrap();
        self.0.wait().unwrap().code()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn the_rule_follower_takes_a_signal_once_however_often_it_is_run() {
    let machine = at_a_signal(&[20_005.0; 5]);

    let first = machine.ok("run --agent rules --once");
    let second = machine.ok("run --agent rules --once");
    machine.ok("sim step");

    assert!(first.contains("cycle 1, bar, jump long MNQ: buy MNQ"), "{first}");
    assert_eq!(second, "");
    assert_eq!(account(&machine)["positions"][0]["size"], 1);
}

#[test]
fn the_rule_follower_writes_the_plan_that_a_mandate_demands() {
    let machine = at_a_signal(&[20_005.0; 5]);
    let rules = "[accounts.sim.discipline]\nplan_first = \"10m\"\nfresh_signal = \"5m\"";
    machine.amend_mandate("# [accounts.sim.discipline]", rules);

    machine.ok("run --agent rules --once");

    let calls = &cycles(&machine, "")[0]["calls"];
    assert_eq!((&calls[0]["tool"], &calls[1]["is_error"]), (&json!("journal_add"), &json!(false)));
}

#[test]
fn a_model_can_trade_from_its_briefing_with_one_call_and_all_of_the_cycle_is_kept() {
    let machine = at_a_signal(&[20_005.0; 5]);
    let model = Model::taking_every_candidate();

    machine.ok(&format!("run --agent {} --model asked --prices 2,10 --once", model.url));

    let [premarket, bar] = &cycles(&machine, "")[..] else { panic!() };
    assert_eq!((&premarket["kind"], &bar["kind"]), (&json!("premarket"), &json!("bar")));
    assert_eq!(bar["prompt"], model.requests()[1]["messages"][1]["content"]);
    assert!(bar["calls"][0]["result"].as_str().unwrap().starts_with("accepted"), "{bar}");
    assert_eq!((&bar["result"], &bar["model"]), (&json!("Done."), &json!("scripted")));
    assert_eq!(
        (&bar["tokens"], &bar["cost"]),
        (&json!({"input": 2000, "output": 200}), &json!(0.006))
    );
    assert_eq!(bar["identity"]["hash"], account(&machine)["identity"]);
    assert!(model.requests()[1]["tools"].to_string().len() < 16 << 10);
}

#[test]
fn a_model_is_called_only_for_a_signal_or_a_position_unless_every_bar_is_asked_for() {
    for (trigger, expected) in [("signal", 2), ("bar", 4)] {
        let machine = at_a_signal(&[20_005.0; 5]);
        let model = Model::start(|_| saying("Too quiet."));

        for _ in 0..3 {
            machine.ok(&format!("run --agent {} --once --trigger {trigger}", model.url));
            machine.ok("sim step");
        }

        assert_eq!(model.requests().len(), expected);
        assert!(machine.ok("run --cycles").contains("jump long MNQ: stood aside\n  Too quiet."));
    }
}

#[test]
fn the_end_of_day_gets_flat_before_its_review_even_if_it_was_missed() {
    let machine = at_a_signal(&[20_005.0; 400]);
    let model = Model::taking_every_candidate();
    let once = format!("run --agent {} --once", model.url);
    machine.ok(&once);
    machine.ok("sim step --to 2025-01-07T21:05:00Z");

    assert_eq!(machine.ok(&once), "");
    machine.ok("sim step");
    let review = machine.ok(&once);

    assert!(review.contains("end of day: done"), "{review}");
    assert_eq!(account(&machine)["positions"], json!([]));
    assert_eq!(machine.ok(&once), "");
}

#[test]
fn record_is_ignored_with_a_note_in_a_run_and_refused_elsewhere_while_it_lives() {
    let machine = at_a_signal(&[20_005.0; 5]);
    let fetch = json!({"symbol": "MNQ", "timeframe": 1, "record": true});
    let model = Model::start(move |request| match order_in(request) {
        Some(_) => calling(&[("bars_fetch", fetch.clone())]),
        None => saying("Done."),
    });
    let runner = Background::start(&machine, &format!("run --agent {}", model.url));
    wait_until("two cycles", || {
        cycles(&machine, "").get(1).is_some_and(|bar| bar["result"] == "Done.")
    });

    let elsewhere = machine.fails("bars fetch --symbol MNQ --timeframe 1 --record");

    assert!(elsewhere.contains("record is refused while the autonomous runner"), "{elsewhere}");
    let result = cycles(&machine, "")[1]["calls"][0]["result"].to_string();
    assert!(
        result.contains("wrote 30 ")
            && result.contains("[bars_fetch] note: record ignored - the autonomous runner records")
    );
    assert_eq!(runner.terminate(), Some(0));
    machine.ok("bars fetch --symbol MNQ --timeframe 1 --record");
}

#[test]
fn a_mistaken_flag_says_what_to_do_and_starts_nothing() {
    let machine = at_a_signal(&[20_005.0]);
    let mistakes = [
        ("", "say who trades with --agent"),
        ("--agent gpt", "it is claude, codex, opencode, rules"),
        ("--agent claude", "claude is not on the PATH"),
        ("--agent http://models.example/v1", "must start with https://"),
        ("--agent rules --strategy jmup", "did you mean jump?"),
        ("--agent rules --symbol CL", "does not let this account trade CL"),
        ("--agent rules --account other", "sim (id 1)"),
        ("--agent rules --timeout 0s", "give more than nothing"),
    ];

    for (flags, advice) in mistakes {
        // With no host to be found, whatever this machine has installed.
        let ran =
            crate::support::run(machine.command(&format!("run {flags}")).env("PATH", "/none"));
        assert!(ran.code != 0 && ran.stderr.contains(advice), "{flags}: {ran:?}");
    }
    assert!(!machine.home().join("runs").exists());
}

#[test]
fn the_viewers_timeline_has_a_standing_aside_beside_a_trade_and_its_cycle() {
    let machine = at_a_signal(&[20_010.0; 3]);
    let viewer = crate::viewer::Viewer::start(&machine, "");
    let (wary, bold) = (Model::start(|_| saying("Too thin.")), Model::taking_every_candidate());

    machine.ok(&format!("run --agent {} --once", wary.url));
    viewer.shows("decisions", &["10:00:00 Stood aside Nothing, on jump long MNQ Too thin."]);
    machine.ok("sim step");
    machine.ok(&format!("run --agent {} --once", bold.url));

    let all = viewer.words("decisions");
    assert!(all.find("Admitted").unwrap() < all.find("Stood aside").unwrap(), "{all}");
    assert_eq!(all.matches("Stood aside").count(), 1);
    assert!(!viewer.words("decisions?outcome=stood+aside").contains("Admitted"));
    viewer.shows("chart", &["jump fired long; the agent stood aside"]);
    viewer.shows(&viewer.links("decisions", "decisions?line=")[0], &["Its cycle"]);
}
