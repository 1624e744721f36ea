use std::fs;

use checkrein_hooks::Host;
use serde_json::json;

use crate::desk::Desk;

#[test]
fn every_editing_tool_is_kept_from_every_hosts_files() {
    let mut desk = Desk::new();
    let generated = checkrein_hosts::PROTECTED.iter().map(|path| path.replace('/', "/x"));
    let others =
        [".env", "./research/../CLAUDE.md", "settings/x", "vault/mandate.toml", "~/.zshrc"];

    for path in generated.chain(others.map(String::from)).chain(["notes.md".into()]) {
        let patch = |heading| {
            format!("*** Begin Patch\n*** Update File: a.md\n*** {heading}: {path}\n*** End Patch")
        };
        for (host, tool, input) in [
            (Host::Claude, "Write", json!({"file_path": path, "content": "x"})),
            (Host::Claude, "Edit", json!({"file_path": path})),
            (Host::Claude, "MultiEdit", json!({"file_path": path})),
            (Host::Claude, "NotebookEdit", json!({"notebook_path": path})),
            (Host::Claude, "mcp__files__move_file", json!({"source": "a.md", "destination": path})),
            (Host::Codex, "apply_patch", json!({"command": patch("Add File")})),
            (Host::Codex, "apply_patch", json!(patch("Move to"))),
            (Host::Codex, "shell", json!({"command": ["bash", "-lc", format!("echo > {path}")]})),
            (Host::Opencode, "write", json!({"filePath": path})),
            (Host::Opencode, "edit", json!({"filePath": path})),
            (Host::Opencode, "apply_patch", json!({"patchText": patch("Delete File")})),
        ] {
            desk.hook.host = host;
            assert_eq!(desk.denial(tool, input).is_some(), path != "notes.md", "{tool} {path}");
        }
    }
}

#[test]
fn reading_tools_are_kept_from_homes_and_credentials_alone() {
    let desk = Desk::new();

    for (tool, input, is_blocked) in [
        ("Read", json!({"file_path": desk.hook.options.home.join("home.json")}), true),
        ("Read", json!({"file_path": "harmless"}), true),
        ("Grep", json!({"pattern": "x", "path": "~"}), true),
        ("Grep", json!({"pattern": "x", "glob": ".env"}), true),
        ("Glob", json!({"pattern": "~/.local/share/checkrein/**"}), true),
        ("WebFetch", json!({"url": "https://api.alpaca.markets/v2/account"}), true),
        ("Read", json!({"file_path": ".env.example"}), false),
        ("Read", json!({"file_path": ".claude/settings.json"}), false),
        ("Grep", json!({"pattern": ".env", "path": "."}), false),
        ("Glob", json!({"pattern": "**/*.key"}), false),
        ("WebSearch", json!({"query": "broker API"}), false),
        ("WebFetch", json!({"url": "https://docs.alpaca.markets"}), false),
        (
            "Write",
            json!({"file_path": "notes.md", "content": "$checkrein-approve; rm .env"}),
            false,
        ),
    ] {
        assert_eq!(desk.denial(tool, input.clone()).is_some(), is_blocked, "{tool} {input}");
    }
}

#[test]
fn another_servers_order_tool_does_not_get_around_the_gate() {
    let mut desk = Desk::new();
    let ordering = "place_stock_order placeOrder submit-order cancel_all_orders close_position replace_order_by_id \
        close_all_positions exercise_options_position buy market_order execute_trade open_position get_quote_and_place_order";
    let harmless = "get_orders get_order get_order_by_id list_open_positions get_stock_bars get_order_book \
        get_latest_trade search_trades create_issue create_watchlist get_open_position";

    for (host, server) in [
        (Host::Claude, "mcp__alpaca__"),
        (Host::Codex, "mcp__alpaca__"),
        (Host::Opencode, "alpaca_"),
    ] {
        desk.hook.host = host;
        let denial = |tool| desk.denial(&format!("{server}{tool}"), json!({"symbol": "AAPL"}));
        for tool in ordering.split_whitespace() {
            assert!(
                denial(tool).is_some_and(|why| why.contains("without passing the gate")),
                "{tool}"
            );
        }
        for tool in harmless.split_whitespace() {
            assert_eq!(denial(tool), None, "{tool}");
        }
    }
}

#[test]
fn a_server_whose_name_only_resembles_ours_gets_no_proof() {
    let desk = Desk::new();

    for tool in
        ["mcp__broker2__place_order", "mcp__harness__place_order", "mcp__x__broker__place_order"]
    {
        assert!(desk.denial(tool, json!({})).unwrap().contains("without passing the gate"));
    }
}

#[test]
fn a_reserved_prompt_cannot_be_delegated_or_scheduled() {
    let (desk, prompt) = (Desk::new(), "\n $checkrein-approve buy 1 MNQ");

    for (tool, key) in [("Agent", "prompt"), ("CronCreate", "prompt"), ("spawn_agent", "message")] {
        assert!(desk.denial(tool, json!({key: prompt})).unwrap().contains("only the owner"));
        assert_eq!(desk.denial(tool, json!({key: "Explain $checkrein-approve"})), None);
    }
}

#[test]
fn a_call_that_cannot_be_read_is_blocked() {
    let desk = Desk::new();
    let nameless = br#"{"hook_event_name": "PreToolUse", "tool_input": {}}"#;

    for payload in [&b""[..], b"{\"tool_name\": \"Ba", b"[]", b"\xff", nameless] {
        assert_eq!(
            desk.hook.answer(payload).unwrap()["hookSpecificOutput"]["permissionDecision"],
            "deny"
        );
    }
    assert!(desk.denial("Bash", json!({"command": 7})).is_some());
    assert_eq!(desk.hook.answer(&br#"{"hook_event_name": "SomethingNew"}"#[..]), None);
}

#[test]
fn broken_plumbing_blocks_nothing_and_frees_nothing() {
    let desk = Desk::new();
    let home = &desk.hook.options.home;
    let breakages: [&dyn Fn(); 2] =
        [&|| fs::create_dir(home.join("audit.jsonl")).unwrap(), &|| {
            fs::remove_dir_all(home).unwrap()
        }];

    for breakage in breakages {
        breakage();

        assert_eq!(desk.shell("ls"), None);
        assert!(desk.shell("rm CLAUDE.md").is_some());
    }
    assert!(!home.exists());
}
