//! `attach`, `detach` and `doctor`. The real hosts are tested in `host-tests`.

use std::{collections::BTreeSet, fs, process::Command};

use checkrein_tools::{Role, Server, Tool};
use serde_json::{Value, json};

use crate::support::{Machine, order, run};

fn read(machine: &Machine, name: &str) -> String {
    fs::read_to_string(machine.path(name)).unwrap()
}

fn desks_home(machine: &Machine) -> String {
    let servers: Value = serde_json::from_str(&read(machine, "desk/.mcp.json")).unwrap();
    servers["mcpServers"]["broker"]["args"][3].as_str().unwrap().into()
}

#[test]
fn whichever_candidate_the_first_scan_finds_is_filled_by_the_command_that_the_agent_knows() {
    for choice in 0..4 {
        let machine = Machine::new();
        let said = machine.ok("attach desk");
        let (mut harness, mut broker) =
            (machine.mcp("harness"), machine.mcp("broker --role executor"));

        let bars =
            harness.json("bars_fetch", json!({"symbol": "MNQ", "timeframe": 3}))["path"].take();
        let scan =
            harness.json("strategies_scan", json!({"bars": bars, "symbol": "MNQ", "record": true}));
        let candidate = &scan["candidates"][choice];
        let plan = harness.json(
            "order_plan",
            json!({"bars": bars, "symbol": "MNQ", "strategy": candidate["strategy"], "side": candidate["side"]}),
        );
        broker.call("place_order", plan["placeOrder"].clone()).unwrap();
        machine.ok("--home practice sim step");

        assert!(said.contains("  checkrein sim step"), "{said}");
        assert!(read(&machine, "desk/AGENTS.md").contains("`checkrein --home practice sim step`"));
        let account = broker.json("get_account_snapshot", json!({"accountId": 1}));
        assert_eq!(account["positions"].as_array().unwrap().len(), 1, "{account}");
    }
}

#[test]
fn a_tripped_daily_limit_and_the_owners_limits_outlast_a_new_attach() {
    let machine = Machine::with_prices(&[20_000.0, 20_000.0, 19_600.0, 19_600.0, 19_600.0]);
    machine.amend_mandate("daily_loss = 500", "daily_loss = 450");
    machine.ok("attach desk");
    machine.mcp("broker --role executor").call("place_order", order(json!({}))).unwrap();
    machine.ok("sim step 3");
    let mandate = fs::read(machine.home().join("mandate.toml")).unwrap();

    for command in ["attach desk", "detach desk", "attach desk", "attach another"] {
        machine.ok(command);

        let account = machine.mcp("broker").json("get_account_snapshot", json!({"accountId": 1}));
        assert!(!account["tripped"].is_null(), "{account}");
        let refusal = machine.mcp("broker --role executor").call("place_order", order(json!({})));
        assert!(refusal.as_ref().unwrap_err().contains("daily_loss"), "{refusal:?}");
        assert_eq!(fs::read(machine.home().join("mandate.toml")).unwrap(), mandate);
    }
}

#[test]
fn a_dry_run_shows_the_changes_and_makes_none() {
    let machine = Machine::new();
    machine.write("desk/.gitignore", "build/\n");

    let said = machine.ok("attach desk --dry-run --host codex");

    for line in ["Would make a simulated home", "Would add .codex/hooks.json", "+*.pem"] {
        assert!(said.contains(line), "{said}");
    }
    assert!(!said.contains(".claude/settings.json"));
    assert_eq!(fs::read_dir(machine.path("")).unwrap().count(), 1);
    assert_eq!(fs::read_dir(machine.path("desk")).unwrap().count(), 1);
    assert_eq!(read(&machine, "desk/.gitignore"), "build/\n");
}

#[test]
fn a_mistake_leaves_nothing_behind() {
    let machine = Machine::new();
    machine.write("desk/opencode.json", "{");
    for (command, cause) in [
        ("attach desk", "opencode.json"),
        ("attach", "name its folder"),
        ("attach .", "a folder of its own"),
        ("attach desk/opencode.json", "is a file"),
        ("attach new --home main", "there is no home"),
        ("attach new --home new/home", "inside the other"),
        ("attach new --host cursor", "claude, codex or opencode"),
        ("detach desk", "is not a desk"),
        ("doctor desk", "is not a desk"),
    ] {
        let complaint = machine.fails(command);

        assert!(complaint.contains(cause), "{command}: {complaint}");
        assert_eq!(fs::read_dir(machine.path("")).unwrap().count(), 1, "{command}");
        assert_eq!(fs::read_dir(machine.path("desk")).unwrap().count(), 1, "{command}");
    }
}

#[test]
fn a_desk_becomes_real_only_when_told_and_never_redirects_the_owner() {
    let machine = Machine::with_prices(&[20_000.0]);
    machine.ok("attach desk");
    machine.ok("init");
    let inside = |line| run(machine.command(line).current_dir(machine.path("desk/.claude"))).stdout;

    assert!(inside("attach").contains("up to date"));
    assert!(desks_home(&machine).ends_with("/practice"));
    assert!(inside("status --json").contains("/main"));
    assert!(
        machine.ok("attach other --home practice").contains("checkrein --home practice sim step")
    );

    assert!(inside("attach --home main").contains("REAL"));
    assert!(desks_home(&machine).ends_with("/main"));
    assert!(!read(&machine, "desk/AGENTS.md").contains("sim step"));
}

#[test]
fn a_home_kept_elsewhere_is_denied_to_other_desks_too() {
    let machine = Machine::with_prices(&[20_000.0]);
    machine.ok("attach first --home ./vault");

    machine.ok("attach desk");

    let settings: Value =
        serde_json::from_str(&read(&machine, "desk/.claude/settings.json")).unwrap();
    let denied = settings["sandbox"]["filesystem"]["denyRead"].as_array().unwrap();
    assert!(denied.contains(&json!(machine.path("vault"))));
    assert!(denied.contains(&json!(machine.home().parent())));
}

#[test]
fn git_is_left_alone_and_ignores_what_is_private() {
    let machine = Machine::with_prices(&[20_000.0]);
    let git = |line: &str| {
        let mut git = Command::new("git");
        run(git
            .env("HOME", machine.path(""))
            .current_dir(machine.path("desk"))
            .args(line.split(' ')))
        .stdout
    };
    for name in [".env", ".env.example", "broker.pem", "memory/note.md"] {
        machine.write(&format!("desk/{name}"), "");
    }
    git("init -q");

    machine.ok("attach desk");

    assert_eq!(git("ls-files"), "");
    assert_eq!(git("ls-files --others --ignored --exclude-standard"), ".env\nbroker.pem\n");
}

/// Whether a backquoted word could be a tool's name: it has an underscore, or arguments follow.
fn check_mention(mention: &str, role: Option<Role>) -> Option<&'static str> {
    let (name, arguments) = mention.split_once(' ').unwrap_or((mention, ""));
    let is_word = name.chars().all(|letter| letter.is_ascii_lowercase() || letter == '_');
    if !is_word || !(name.contains('_') || arguments.starts_with('{')) || name == "no_proof" {
        return None;
    }
    let tool = Tool::named(name).unwrap_or_else(|| panic!("there is no tool {name}"));
    assert!(tool.allows(role), "{role:?} may not call {name}");
    if !arguments.is_empty() {
        let (given, schema) =
            (serde_json::from_str::<Value>(arguments).unwrap(), Value::from(tool.schema()));
        for key in given.as_object().unwrap().keys() {
            assert!(schema["properties"].get(key).is_some(), "{name} takes no {key}");
        }
        for key in schema["required"].as_array().into_iter().flatten() {
            assert!(given.get(key.as_str().unwrap()).is_some(), "{name} needs {key}");
        }
    }
    Some(tool.name)
}

#[test]
fn roles_and_skills_name_only_tools_and_arguments_that_exist() {
    let machine = Machine::with_prices(&[20_000.0]);
    machine.ok("attach desk");
    let roles = Role::ALL
        .iter()
        .map(|&role| (machine.path(&format!("desk/.claude/agents/{role}.md")), Some(role)));
    let skills = fs::read_dir(machine.path("desk/.claude/skills")).unwrap();
    let skills = skills.map(|skill| (skill.unwrap().path().join("SKILL.md"), None));

    let mut taught = BTreeSet::new();
    for (path, role) in roles.chain(skills).chain([(machine.path("desk/AGENTS.md"), None)]) {
        let text = fs::read_to_string(path).unwrap();
        let quoted = text.split('`').skip(1).step_by(2);
        taught.extend(quoted.filter_map(|mention| check_mention(mention, role)));
    }

    let guarded =
        Server::Broker.tools(Some(Role::Executor)).filter(|tool| tool.roles == [Role::Executor]);
    for name in guarded.map(|tool| tool.name).chain(["order_plan", "backtest", "memory_write"]) {
        assert!(taught.contains(name), "nothing teaches {name}");
    }
}

#[test]
fn the_authoring_skills_strategy_is_valid() {
    let machine = Machine::with_prices(&[20_000.0]);
    machine.ok("attach desk");
    let skill = read(&machine, "desk/.agents/skills/strategy-authoring/SKILL.md");
    let example = skill.split("```").nth(1).unwrap().trim_start_matches("markdown\n");
    machine.write("desk/strategies/pullback/STRATEGY.md", example);

    machine.ok("strategies validate --desk desk");

    assert!(machine.ok("strategies list --desk desk").contains("pullback"));
}

#[test]
fn doctor_names_each_fault_and_its_remedy() {
    let machine = Machine::with_prices(&[20_000.0]);
    machine.ok("attach desk");
    let doctor = || run(machine.command("doctor desk").env("PATH", machine.path("nothing")));
    let healthy = doctor().stdout;
    for line in ["ok    home", "ok    files", "ok    guard", "-     codex", "FAIL  hosts"] {
        assert!(healthy.contains(line), "{healthy}");
    }
    fs::remove_file(machine.path("desk/.codex/hooks.json")).unwrap();
    machine.amend_mandate("daily_loss", "daily_los");

    let broken = doctor();

    assert_eq!(broken.code, 1);
    for line in ["out of date: .codex/hooks.json", "checkrein attach", "practice mandate edit"] {
        assert!(broken.stdout.contains(line), "{broken:?}");
    }
}
