//! Memory, threads, and the briefing that brings them to the next conversation.

use std::fs;

use serde_json::{Value, json};

use super::session::Session;
use crate::support::{Machine, order};

fn note(name: &str, body: &str) -> Value {
    json!({"name": name, "type": "feedback", "description": format!("On {name}"), "body": body})
}

fn thread(id: &str) -> Value {
    json!({"id": id, "title": "Gap study", "nextSteps": ["Test 2024"]})
}

#[test]
fn the_briefing_has_halts_limits_positions_tickets_threads_memory_and_lessons() {
    let machine = Machine::with_prices(&[20_000.0; 3]);
    let (mut harness, mut broker) =
        (machine.mcp("harness --desk ."), machine.mcp("broker --role executor"));
    broker.call("place_order", order(json!({}))).unwrap();
    machine.ok("sim step");
    machine.amend_mandate("# approval = \"each\"", "approval = \"each\"");
    broker.call("place_order", order(json!({"contractId": "MES"}))).unwrap();
    harness.call("memory_write", note("sizing", "One lot.")).unwrap();
    harness.call("threads_write", thread("gaps")).unwrap();
    harness.call("journal_add", json!({"kind": "lesson", "text": "Wait for the close"})).unwrap();

    for Session { briefing, .. } in Session::of_each_host(&machine) {
        for expected in [
            "left of $500.00",
            "long 1 MNQ",
            "ticket 1: buy 1 MES",
            "Next: Test 2024",
            "On sizing",
            "Wait for the close",
        ] {
            assert!(briefing.contains(expected), "{expected}: {briefing}");
        }
    }
    machine.ok("halt");
    assert!(Session::start(&machine, "claude").briefing.contains("Trading is HALTED"));
}

#[test]
fn a_crowded_or_damaged_desk_still_gets_a_briefing_that_fits() {
    let machine = Machine::with_prices(&[]);
    for number in 0..300 {
        let text = format!(
            "---\nname: n\ndescription: {number} {}\ntype: user\n---\n",
            "long ".repeat(90)
        );
        machine.write(&format!("memory/n{number}.md"), &text);
    }
    machine.write("memory/edited.md", "---\nname: [\n");
    machine.write("conversation_state.json", "{");

    let briefing = Session::start(&machine, "codex").briefing;

    assert!(briefing.len() < 10_000, "{}", briefing.len());
    for expected in [
        "Daily loss",
        "conversation_state.json cannot be read",
        "edited.md cannot be read",
        "[n0]",
        "## Lessons",
    ] {
        assert!(briefing.contains(expected), "{expected}: {briefing}");
    }
    assert!(fs::read_to_string(machine.path("memory/MEMORY.md")).unwrap().contains("[n0]"));
    assert!(machine.ok("memory search 299 --desk .").starts_with("note n299"));
}

#[test]
fn servers_that_write_at_once_lose_nothing() {
    let machine = Machine::with_prices(&[]);

    std::thread::scope(|scope| {
        for writer in 0..6 {
            let mut harness = machine.mcp("harness --desk .");
            scope.spawn(move || {
                for round in 0..5 {
                    let (mut addition, mut update) =
                        (note("shared", &format!("{writer}-{round}")), thread("shared"));
                    (addition["append"], update["note"]) = (json!(true), addition["body"].clone());
                    harness.call("memory_write", addition).unwrap();
                    harness.call("threads_write", update).unwrap();
                }
            });
        }
    });

    assert_eq!(
        machine.json("memory read --name shared --desk .")["body"]
            .as_str()
            .unwrap()
            .split_whitespace()
            .count(),
        30
    );
    assert_eq!(
        machine.json("threads read --id shared --desk .")["notes"].as_array().unwrap().len(),
        30
    );
}

#[test]
fn a_note_is_found_rewritten_and_forgotten() {
    let machine = Machine::with_prices(&[]);
    let mut harness = machine.mcp("harness --desk .");
    harness.call("memory_write", note("gaps", "Key level: 21500.")).unwrap();
    harness.call("threads_write", thread("study")).unwrap();

    let found = harness.call("memory_search", json!({"query": "gap"})).unwrap();
    let version = harness.json("memory_read", json!({"name": "gaps"}))["version"].clone();
    harness
        .call(
            "memory_write",
            json!({"name": "gaps", "body": "Fills by noon.", "replaces": version}),
        )
        .unwrap();

    assert!(found.starts_with("note gaps (feedback): On gaps\nthread study"), "{found}");
    assert!(
        harness
            .call("memory_read", json!({"name": "gaps"}))
            .unwrap()
            .ends_with("On gaps\n\nFills by noon.")
    );
    harness.call("memory_forget", json!({"name": "gaps"})).unwrap();
    assert_eq!(harness.call("memory_read", json!({})).unwrap(), "No notes.");
}

#[test]
fn a_key_is_neither_remembered_nor_logged() {
    let machine = Machine::with_prices(&[]);
    let (mut harness, key) =
        (machine.mcp("harness --desk ."), ["Zq8v", "N2kL", "x7Rt", "B4mW", "p9Hs"].concat());
    let mut update = thread("keys");
    update["summary"] = json!(format!("The secret: {key}"));

    for (tool, arguments) in
        [("memory_write", note("keys", &format!("API_KEY={key}"))), ("threads_write", update)]
    {
        assert!(harness.call(tool, arguments).unwrap_err().contains("never its value"));
    }

    assert!(!fs::read_to_string(machine.home().join("audit.jsonl")).unwrap().contains(&key));
}
