//! The hook and the servers together, driven as each host drives them.

mod brains;
mod continuity;
mod proofs;
mod reserved;
mod session;

use std::fs;

use serde_json::{Value, json};

use self::session::{Session, feed};
use crate::support::{Machine, order, run, test_data};

fn audit(machine: &Machine, filter: &str) -> Vec<Value> {
    let lines = machine.ok(&format!("audit --json {filter}"));
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn account(machine: &Machine) -> Value {
    machine.json("status")["accounts"][0].clone()
}

#[test]
#[ignore = "needs payloads captured from the hosts"]
fn every_captured_payload_is_handled() {
    let machine = Machine::with_prices(&[]);
    let files: Vec<_> = fs::read_dir(test_data("hook-payloads"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();

    for file in &files {
        let (name, text) =
            (file.file_name().unwrap().to_str().unwrap(), fs::read_to_string(file).unwrap());
        let host = name.split('-').next().unwrap();
        let answer = feed(&mut machine.command(&format!("hook {host} --desk .")), &text);

        // They were captured with a server whose `order` tool is not behind our gate.
        let is_before = name.contains("PreToolUse") || name.contains("execute.before");
        let is_order = is_before && text.contains("_order\"");
        assert_eq!(answer.to_string().contains("Checkrein blocked"), is_order, "{name}: {answer}");
        assert_eq!(
            answer.is_null(),
            !is_order && !name.contains("SessionStart"),
            "{name}: {answer}"
        );
    }
    assert!(
        files.len() > 70
            && audit(&machine, "--all").iter().all(|line| line["event"] != "unreadable")
    );
}

#[test]
fn a_denial_has_exactly_the_shape_that_its_host_obeys() {
    let machine = Machine::with_prices(&[]);
    let why = format!(
        "Checkrein blocked this: {} may hold credentials, which are not for agents.",
        machine.path(".env").display()
    );
    let output = json!({"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": why});
    let expected = [
        json!({"hookSpecificOutput": output}),
        json!({"hookSpecificOutput": output}),
        json!({"deny": why}),
    ];

    for (session, expected) in Session::of_each_host(&machine).zip(expected) {
        assert_eq!(session.before(None, "Bash", &json!({"command": "cp x .env 2>&1;"})), expected);
        assert_eq!(
            session.before(None, "Bash", &json!({"command": "cat .env.example"})),
            Value::Null
        );
    }
}

#[test]
fn text_that_hangs_or_crashes_the_shell_parser_is_blocked() {
    let machine = Machine::with_prices(&[]);

    for command in ["(".repeat(60), "cat <<'' $(".into(), "echo ~99999999999999999999".into()] {
        let payload = json!({"tool_name": "Bash", "tool_input": {"command": command}});
        machine.write("payload.json", &payload.to_string());
        let payload = fs::File::open(machine.path("payload.json")).unwrap();

        let ran = run(machine.command("hook claude").stdin(payload));

        assert!(ran.code == 0 && ran.stdout.contains("Checkrein blocked"), "{ran:?}");
    }
}

#[test]
fn a_mistaken_hook_command_never_exits_with_2() {
    let machine = Machine::new();

    for line in ["hook", "hook cursor", "hook claude --hom x", "--home x hook"] {
        assert_eq!(machine.run(line).code, 1, "{line}");
    }
    assert_eq!(machine.run("stats").code, 2);
}

#[test]
fn the_guard_works_with_no_home_and_a_desk_that_has_moved() {
    let machine = Machine::new();
    let call = |command| {
        let payload = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}});
        feed(&mut machine.command("hook claude --home ./none --desk gone"), &payload.to_string())
    };

    assert!(call("ls").is_null() && !call("rm CLAUDE.md").is_null());
    assert_eq!(fs::read_dir(machine.path("")).unwrap().count(), 0);
}

#[test]
fn the_log_follows_a_run_and_its_children_and_can_be_filtered() {
    let machine = Machine::with_prices(&[20_000.0]);
    for session in Session::of_each_host(&machine) {
        session.before(None, "Bash", &json!({"command": "rm -rf ~ \u{1b}[2J"}));
        session.spawn("executor");
        let arguments =
            session.prove(Some("executor"), "place_order", order(json!({"size": 50}))).unwrap();
        machine.mcp("broker").call("place_order", arguments).unwrap_err();
        session.stop(Some("executor"));
        session.stop(None);

        let lines = audit(&machine, &format!("--session {}", session.host));
        let told = |line: &Value| {
            ["source", "event", "role", "verdict"].map(|key| line[key].as_str().unwrap()).join(" ")
        };
        let expected = [
            "hook run_start head-manager allowed",
            "hook tool head-manager blocked",
            "hook child_start executor allowed",
            "hook tool executor allowed",
            "server tool executor refused",
            "hook child_end executor allowed",
            "hook turn_end head-manager allowed",
        ];
        assert_eq!(
            lines.iter().filter(|line| line["event"] != "prompt").map(told).collect::<Vec<_>>(),
            expected
        );
    }
    machine.mcp("broker").call("get_quote", json!({})).unwrap_err();

    for (filter, count) in [
        ("--verdict blocked,failed", 4),
        ("--role executor --tool place_order", 6),
        ("--grep RM --since 1h", 3),
        ("--since 2999-01-01T00:00:00Z", 0),
        ("-n 2", 2),
    ] {
        assert_eq!(audit(&machine, filter).len(), count, "{filter}");
    }
    assert!(!machine.ok("audit --all").contains('\u{1b}'));
}

#[test]
fn each_tool_list_is_under_16_kb() {
    for server in ["harness", "broker"] {
        let listed = Machine::new().mcp(server).request("tools/list", json!({})).unwrap();

        let size = listed.to_string().len();
        assert!((1000..16_000).contains(&size), "{server}: {size}");
    }
}
