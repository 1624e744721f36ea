//! Hosts that misbehave. Each is a script by a host's name, which first starts a child of its own.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use serde_json::{Value, json};

use super::{Background, account, at_a_signal, cycles, wait_until};
use crate::support::{Machine, order, run};

/// `checkrein run` with `script` as the host.
fn with_host(machine: &Machine, host: &str, script: &str, flags: &str) -> Command {
    let ids = machine.path("ids");
    let start = format!("#!/bin/sh\nsleep 600 </dev/null &\necho $$ $! >> '{}'\n", ids.display());
    machine.write(&format!("bin/{host}"), &(start + script));
    fs::set_permissions(machine.path(&format!("bin/{host}")), fs::Permissions::from_mode(0o755))
        .unwrap();
    let mut command = machine.command(&format!("run --agent {host} {flags}"));
    command.env("PATH", format!("{}:/usr/bin:/bin", machine.path("bin").display()));
    command
}

fn ids(machine: &Machine) -> Vec<String> {
    let text = fs::read_to_string(machine.path("ids")).unwrap_or_default();
    text.split_whitespace().map(String::from).collect()
}

fn are_gone(machine: &Machine) -> bool {
    let states =
        run(Command::new("ps").args(["-o", "stat=", "-p", &ids(machine).join(",")])).stdout;
    states.lines().all(|state| state.trim().starts_with('Z'))
}

/// The bar's cycle, once `script` has been run for it and has left nothing behind.
fn contained(machine: &Machine, host: &str, script: &str, flags: &str) -> Value {
    let ran = run(&mut with_host(machine, host, script, &format!("--once {flags}")));
    assert_eq!(ran.code, 0, "{ran:?}");
    assert!(are_gone(machine) && !machine.home().join("runs/sim/pass.json").exists());
    cycles(machine, "").remove(1)
}

#[test]
fn a_host_that_hangs_floods_or_exits_silently_fails_its_cycle_and_leaves_no_process() {
    let hosts = [
        ("claude", "trap '' TERM; sleep 600", "--timeout 1s", "claude ran out of time"),
        ("codex", "exec cat /dev/zero", "", "codex printed more than its limit"),
        ("claude", "exec yes >&2", "", "claude printed more than its limit"),
        ("opencode", "exit 0", "", "opencode exited with status 0 without finishing"),
        ("claude", "echo 'Please log in' >&2; exit 1", "", "without finishing: Please log in"),
        ("codex", r#"echo '{"type":"turn.completed"}'"#, "", "codex never loaded its tools"),
    ];
    for (host, script, flags, failure) in hosts {
        let cycle = contained(&at_a_signal(&[20_005.0; 5]), host, script, flags);

        assert!(cycle["failure"].as_str().unwrap().contains(failure), "{}", cycle["failure"]);
    }
}

#[test]
fn a_host_that_orders_in_a_loop_is_cut_off() {
    let machine = at_a_signal(&[20_005.0; 5]);
    let client = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "a", "version": "0"}});
    let hello = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": client});
    let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let call = json!({"name": "place_order", "arguments": order(json!({"requestId": "%d"}))});
    let call = format!(r#"{{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{call}}}"#);
    let (program, pass) =
        (env!("CARGO_BIN_EXE_checkrein"), machine.home().join("runs/sim/pass.json"));
    let script = format!(
        "{{ echo '{hello}'; echo '{ready}'; for n in $(seq 100); do printf '{call}\\n' $n $n; done; sleep 600; }} | '{program}' relay '{}'",
        pass.display()
    );

    let cycle = contained(&machine, "claude", &script, "--max-orders 1 --max-calls 8");

    assert_eq!(cycle["failure"], "claude made more than its 8 tool calls");
    assert_eq!(account(&machine)["entriesToday"], 1);
}

#[test]
fn a_host_gets_its_own_login_and_no_other_secret() {
    let machine = at_a_signal(&[20_005.0; 5]);
    let script = format!("env > '{}'", machine.path("env").display());
    let mut command = with_host(&machine, "claude", &script, "--once");

    run(command.env("ANTHROPIC_API_KEY", "its-own").env("BROKER_API_KEY", "the-owners"));

    let environment = fs::read_to_string(machine.path("env")).unwrap();
    assert!(environment.contains("its-own") && !environment.contains("the-owners"));
}

#[test]
fn a_host_finds_its_settings_but_not_the_owners_instructions() {
    for (host, variable, folder) in
        [("codex", "CODEX_HOME", ".codex"), ("opencode", "OPENCODE_CONFIG_DIR", ".config/opencode")]
    {
        let machine = at_a_signal(&[20_005.0; 5]);
        machine.write(&format!("{folder}/AGENTS.md"), "hindsight\n");
        machine.write(&format!("{folder}/settings"), "its own\n");
        let script = format!("cat \"${variable}\"/* > '{}'", machine.path("found").display());

        run(&mut with_host(&machine, host, &script, "--once"));

        assert_eq!(fs::read_to_string(machine.path("found")).unwrap(), "its own\n");
        assert_eq!(fs::read_dir(machine.path(folder)).unwrap().count(), 2);
    }
}

#[test]
fn a_host_dies_with_a_runner_that_is_killed() {
    let machine = at_a_signal(&[20_005.0; 5]);
    let runner = Background::of(&mut with_host(&machine, "claude", "sleep 600", ""));
    wait_until("the host starts", || ids(&machine).len() == 2);
    assert!(!are_gone(&machine));

    drop(runner);

    wait_until("the host is gone", || are_gone(&machine));
}
