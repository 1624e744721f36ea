//! How tools take their arguments and paths, and what they return.

use std::{fs, os::unix::fs::symlink, path::PathBuf};

use checkrein_market::Duration;
use serde_json::{Value, json};

use crate::support::{Machine, Mcp, START, bars_csv, order, time};

fn fetched(machine: &Machine) -> (Mcp, PathBuf) {
    let mut harness = machine.mcp("harness");
    let bars = harness.json("bars_fetch", json!({"symbol": "MNQ", "timeframe": 3}));
    (harness, bars["path"].as_str().unwrap().into())
}

/// A machine whose strategy `always` is long on every 3-minute bar, with this stop and a 2R target.
pub(crate) fn planning(close: f64, stop: &str) -> Machine {
    let machine = Machine::new();
    machine.write("bars.csv", &bars_csv(time(START) - Duration::minutes(30), 1, &[close; 90]));
    machine.write("strategies/always/STRATEGY.md", &strategy("always", stop));
    machine.ok(&format!("init --sim --bars MNQ=bars.csv --at {START}"));
    machine
}

pub(crate) fn strategy(name: &str, stop: &str) -> String {
    format!(
        "---\nname: {name}\ndescription: Long on every bar, which is useful in a test and nowhere else.\n\
         status: paper\ninstruments: [MNQ]\ntimeframe: 3m\nsignal: rules\nmtf: reversal\n\
         rules:\n  long:\n    - close > 0\nrisk:\n  stop: {stop}\nexit:\n  target_r: 2\n---\n"
    )
}

pub(crate) fn plan_arguments(bars: &std::path::Path) -> Value {
    json!({"bars": bars, "symbol": "MNQ", "strategy": "always", "side": "long", "accountId": 1})
}

#[test]
fn a_plan_gives_exact_prices_and_arguments_that_the_gate_admits() {
    let machine = planning(21_503.25, "5.25");
    let (mut harness, bars) = fetched(&machine);

    let text = harness.call("order_plan", plan_arguments(&bars)).unwrap();

    for expected in [
        "always long: 1 MNQ at market (entry ref 21503.25)",
        "stop 21498.00, below the entry: 5.25 pts = 21 ticks ($10.50/MNQ contract)",
        "target 21513.75 (2R): 42 ticks",
        "risk $10.50 = 1 x 21 ticks x $0.50/tick",
    ] {
        assert!(text.contains(expected), "{text}");
    }
    let arguments =
        serde_json::from_str(text.split_once("place_order arguments: ").unwrap().1).unwrap();
    assert_eq!(
        machine.mcp("broker --role executor").json("place_order", arguments)["status"],
        "accepted"
    );
}

#[test]
fn a_budget_too_small_for_one_contract_plans_none() {
    let machine = planning(21_503.25, "150");
    let (mut harness, bars) = fetched(&machine);

    let plan = harness.json("order_plan", plan_arguments(&bars));

    assert_eq!((&plan["size"], &plan["placeOrder"]), (&json!(0), &Value::Null));
}

#[test]
fn a_plan_is_refused_for_the_other_side_and_for_old_bars() {
    let machine = planning(21_503.25, "5");
    let (mut harness, bars) = fetched(&machine);
    let mut short = plan_arguments(&bars);
    short["side"] = json!("short");
    assert_eq!(
        harness.call("order_plan", short).unwrap_err(),
        "[order_plan] always fired long, not short"
    );

    machine.ok("sim step 11");

    assert!(
        harness
            .call("order_plan", plan_arguments(&bars))
            .unwrap_err()
            .contains("call bars_fetch and scan again")
    );
}

#[test]
fn an_unknown_argument_is_refused_with_those_that_the_tool_takes() {
    let mut harness = Machine::new().mcp("harness");

    let refusal = harness.call("bars_fetch", json!({"symbol": "MNQ", "timeframe": 3, "cuont": 5}));

    let expected = "[bars_fetch] unknown argument cuont (did you mean count?); it takes: symbol, timeframe, count, name, record, json";
    assert_eq!(refusal.unwrap_err(), expected);
}

#[test]
fn an_unknown_key_inside_a_bracket_is_refused_too() {
    let machine = Machine::with_prices(&[20_000.0]);

    let refusal = machine
        .mcp("broker --role executor")
        .call("place_order", order(json!({"stopLossBracket": {"tick": 40}})));

    assert!(
        refusal
            .unwrap_err()
            .contains("unknown argument stopLossBracket.tick (did you mean ticks?)")
    );
}

#[test]
fn numbers_and_flags_sent_as_strings_are_read_and_then_checked() {
    let machine = Machine::with_prices(&[]);
    let mut harness = machine.mcp("harness");
    let mut fetch = |timeframe: Value, count: Value| {
        harness.call(
            "bars_fetch",
            json!({"symbol": "MNQ", "timeframe": timeframe, "count": count, "json": " true "}),
        )
    };

    assert_eq!(fetch(json!(" 3 "), json!("5")).unwrap(), fetch(json!(3), json!(5.0)).unwrap());
    assert_eq!(
        fetch(json!("90"), json!(5)).unwrap_err(),
        "[bars_fetch] timeframe must be at most 60, not 90"
    );
    assert_eq!(
        fetch(json!(3), json!("1.5")).unwrap_err(),
        "[bars_fetch] count must be a whole number, not 1.5"
    );
    assert_eq!(
        fetch(json!(3), json!("five")).unwrap_err(),
        "[bars_fetch] count must be a whole number, not \"five\""
    );
    assert!(
        fetch(json!("three"), json!(5))
            .unwrap_err()
            .starts_with("[bars_fetch] timeframe: give minutes")
    );
}

#[test]
fn no_tool_takes_an_output_path_or_an_environment() {
    for tool in checkrein_tools::TOOLS {
        let schema = tool.schema();
        for name in schema["properties"].as_object().unwrap().keys() {
            assert!(
                !["out", "output", "path", "env", "now", "time", "at", "home"]
                    .contains(&name.as_str()),
                "{}",
                tool.name
            );
        }
    }
}

#[test]
fn only_json_and_csv_files_in_the_bar_folders_are_read() {
    let machine = Machine::with_prices(&[20_000.0]);
    let ((mut harness, bars), home) = (fetched(&machine), machine.home());
    let scratch = bars.parent().unwrap();
    fs::copy(&bars, scratch.join("copy.txt")).unwrap();
    fs::copy(&bars, machine.path("outside.json")).unwrap();
    fs::copy(machine.path("bars.csv"), home.join("bars/own.csv")).unwrap();
    symlink(&bars, scratch.join("link.json")).unwrap();
    symlink(machine.path(""), scratch.join("folder")).unwrap();
    let mut scan =
        |bars: PathBuf| harness.call("strategies_scan", json!({"bars": bars, "symbol": "MNQ"}));

    for (path, why) in [
        ("MNQ-3m.json".into(), "not an absolute path"),
        ("~/MNQ-3m.json".into(), "not an absolute path"),
        (machine.path("outside.json"), "is not under"),
        (home.join("sim/MNQ-1m.csv"), "is not under"),
        (scratch.join("../sim/MNQ-1m.csv"), "is not under"),
        (scratch.join("copy.txt"), "not a .json or .csv file"),
        (scratch.join("link.json"), "symlink"),
        (scratch.join("folder/outside.json"), "symlink"),
        (scratch.join("missing.json"), "there is no file"),
    ] {
        let refusal = scan(path).unwrap_err();
        assert!(refusal.starts_with("[strategies_scan] ") && refusal.contains(why), "{refusal}");
    }
    assert!(scan(home.join("bars/own.csv")).is_ok() && scan(bars).is_ok());
}

#[test]
fn one_symbols_bars_are_not_scanned_as_anothers() {
    let machine = Machine::with_prices(&[]);
    let (mut harness, bars) = fetched(&machine);

    let refusal =
        harness.call("strategies_scan", json!({"bars": bars, "symbol": "MES"})).unwrap_err();

    assert!(refusal.ends_with("holds bars of MNQ, not of MES"), "{refusal}");
}

#[test]
fn no_tool_shows_a_bar_that_has_not_closed() {
    let machine = Machine::with_prices(&[20_111.0, 20_222.0, 20_333.0]);
    machine.ok("sim step");
    let whole_file = machine.home().join("bars/own.csv");
    fs::copy(machine.path("bars.csv"), &whole_file).unwrap();
    let ((mut harness, bars), mut broker) = (fetched(&machine), machine.mcp("broker"));

    let shown = [
        harness.call("market_snapshot", json!({"bars": whole_file})).unwrap(),
        broker.call("get_bars", json!({"contractId": "MNQ", "unitNumber": 1})).unwrap(),
        broker.call("get_quote", json!({"contractId": "MNQ"})).unwrap(),
    ];

    assert!(
        shown.iter().all(|text| text.contains("20111") && !text.contains("20222")),
        "{shown:?}"
    );
    assert!(
        !fs::read_to_string(bars).unwrap().contains("20111"),
        "the 3-minute bar is still forming"
    );
}

#[test]
fn a_reply_over_256_kb_is_refused_with_how_to_narrow_it() {
    let machine = Machine::new();
    machine.ok("init --sim");

    let refusal = machine
        .mcp("broker")
        .call("get_bars", json!({"contractId": "MNQ", "unitNumber": 1, "limit": 10_000}))
        .unwrap_err();

    assert!(
        refusal.starts_with("[get_bars] the reply would be") && refusal.contains("fewer bars"),
        "{refusal}"
    );
}

#[test]
fn results_are_compact_and_a_command_prints_what_its_tool_returns() {
    let machine = Machine::new();
    machine.ok("init --sim");
    machine.ok("sim step --to-signal");
    let (mut harness, bars) = fetched(&machine);
    let (of_bars, flags) =
        (json!({"bars": bars, "symbol": "MNQ"}), format!("--bars {} --symbol MNQ", bars.display()));

    for tool in
        ["strategies_scan", "strategies_recent", "market_snapshot", "mtf_read", "strategies_list"]
    {
        let (arguments, flags) = if tool == "strategies_list" {
            (json!({}), "")
        } else {
            (of_bars.clone(), flags.as_str())
        };
        let text = harness.call(tool, arguments.clone()).unwrap();
        assert!(text.len() < 10_000, "{tool}");
        assert_eq!(machine.ok(&format!("{} {flags}", tool.replace('_', " "))), text + "\n");
        assert_eq!(
            machine.ok(&format!("{} {flags} --json", tool.replace('_', " "))),
            format!("{}\n", harness.json(tool, arguments))
        );
    }
}

#[test]
fn a_broken_strategy_is_reported_and_stops_no_other() {
    let machine = planning(20_000.0, "5");
    machine.write("strategies/broken/STRATEGY.md", &strategy("broken", "atrr(14)"));
    let (mut harness, bars) = fetched(&machine);

    let scan = harness.call("strategies_scan", json!({"bars": bars, "symbol": "MNQ"})).unwrap();
    let problems = harness.call("strategies_validate", json!({})).unwrap_err();

    assert!(scan.contains("always long") && scan.contains("broken | invalid"), "{scan}");
    assert!(problems.contains("STRATEGY.md:13") && problems.contains("`atr`"), "{problems}");
}

#[test]
fn a_stateless_client_discovers_lists_and_calls() {
    let machine = Machine::with_prices(&[]);
    let mut broker = Mcp::start(machine.command("mcp broker --role executor"));
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});

    let discovered = broker.request("server/discover", json!({"_meta": meta})).unwrap();
    let listed = broker.request("tools/list", json!({"_meta": meta})).unwrap();
    let called = broker
        .request(
            "tools/call",
            json!({"_meta": meta, "name": "place_order", "arguments": order(json!({}))}),
        )
        .unwrap();

    assert!(
        discovered["result"]["supportedVersions"]
            .as_array()
            .unwrap()
            .contains(&json!("2026-07-28"))
    );
    assert!(discovered["result"]["instructions"].is_string());
    assert!(
        listed["result"]["tools"]
            .as_array()
            .unwrap()
            .iter()
            .any(|tool| tool["name"] == "place_order")
    );
    assert_eq!(called["result"]["resultType"], "complete");
    assert!(
        called["result"]["content"][0]["text"].as_str().unwrap().starts_with("accepted as order 1")
    );
}

#[test]
fn results_are_the_same_in_any_time_zone() {
    let machine = Machine::new();
    machine.ok("init --sim");
    let (_, bars) = fetched(&machine);
    let in_zone = |zone| {
        let lines = [
            format!("market snapshot {}", bars.display()),
            "status".into(),
            "broker get-contract MNQ".into(),
        ];
        lines.map(|line| crate::support::run(machine.command(&line).env("TZ", zone)).stdout)
    };

    assert!(in_zone("UTC").iter().all(|text| !text.is_empty()));
    assert_eq!(in_zone("Pacific/Kiritimati"), in_zone("America/Los_Angeles"));
}

#[test]
#[ignore = "needs the MCP Inspector from npm, named by CHECKREIN_TEST_INSPECTOR"]
fn the_mcp_inspector_lists_scans_and_orders() {
    let machine = planning(21_503.25, "5.25");
    let (_, bars) = fetched(&machine);
    let inspect = |server: &[&str], call: &[&str]| -> Value {
        let config = json!({"mcpServers": {"it": {"command": env!("CARGO_BIN_EXE_checkrein"), "args": server}}});
        machine.write("inspector.json", &config.to_string());
        let mut inspector =
            std::process::Command::new(std::env::var_os("CHECKREIN_TEST_INSPECTOR").unwrap());
        inspector
            .env_clear()
            .env("HOME", machine.path(""))
            .env("PATH", std::env::var_os("PATH").unwrap())
            .current_dir(machine.path(""));
        let ran = crate::support::run(
            inspector
                .args(["--cli", "--config", "inspector.json", "--server", "it", "--method"])
                .args(call),
        );
        serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"))
    };
    let (harness, broker) = (["mcp", "harness"], ["mcp", "broker", "--role", "executor"]);
    let text = |result: Value| result["content"][0]["text"].as_str().unwrap().to_owned();

    let tools = inspect(&harness, &["tools/list"]);
    let scan = inspect(
        &harness,
        &[
            "tools/call",
            "--tool-name",
            "strategies_scan",
            "--tool-arg",
            "symbol=MNQ",
            &format!("bars={}", bars.display()),
        ],
    );
    let terms = [
        "accountId=1",
        "contractId=MNQ",
        "side=buy",
        "type=market",
        "size=1",
        "stopLossBracket={\"ticks\":21}",
        "rationale=setup:always",
    ];
    let placed = inspect(
        &broker,
        &[&["tools/call", "--tool-name", "place_order", "--tool-arg"], terms.as_slice()].concat(),
    );

    assert!(
        tools["tools"].as_array().unwrap().iter().any(|tool| tool["name"] == "strategies_scan")
    );
    assert!(text(scan).contains("always long"));
    assert!(text(placed).starts_with("accepted as order 1"));
}

#[test]
fn a_rule_on_daily_bars_gets_them_however_short_the_fetch() {
    let machine = Machine::new();
    machine.write(
        "strategies/always/STRATEGY.md",
        &strategy("always", "5").replace("close > 0", "on(\"1d\", sma(8)) > 0"),
    );
    machine.ok("init --sim");
    let mut harness = machine.mcp("harness");
    let bars =
        harness.json("bars_fetch", json!({"symbol": "MNQ", "timeframe": 3, "count": 100}))["path"]
            .clone();

    let scan = harness.call("strategies_scan", json!({"bars": bars, "symbol": "MNQ"})).unwrap();
    let recorded = harness.call("mtf_read", json!({"bars": bars, "record": true})).unwrap();

    assert!(scan.contains("always long") && recorded.contains("always long"), "{scan}\n{recorded}");
}
