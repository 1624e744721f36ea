//! Search, and the index behind it.

use std::fs;

use serde_json::json;

use super::{ANALYST, Desk, assert_has};
use crate::support::START;

fn ids(desk: &Desk, options: &str) -> Vec<String> {
    let found = desk.machine.json(&format!("research search --desk desk {options}"));
    found["cards"]
        .as_array()
        .unwrap()
        .iter()
        .map(|card| card["id"].as_str().unwrap().into())
        .collect()
}

#[test]
fn words_are_found_anywhere_and_a_cutoff_hides_what_came_later() {
    let desk = Desk::new();
    let (early, late) = (
        desk.source("Margins widened.", "2023-05-02"),
        desk.source("The margin fell.", "2024-05-02"),
    );
    let titled = desk.artifact(ANALYST, json!({"title": "Margins", "inputs": [early]})).unwrap();

    assert_eq!(ids(&desk, "--query margin")[0], titled);
    assert_eq!(ids(&desk, "--query margin").len(), 3);
    assert_eq!(ids(&desk, "--query margin --cutoff 2023-12-31"), [&*early]);
    assert_eq!(ids(&desk, &format!("--query {early} --kind artifact")), [titled]);
    for query in ["fell margins", "fell zeppelins", "\"fell OR NEAR( * '; DROP TABLE records; --"] {
        assert_has(
            &desk.call(ANALYST, "research_search", json!({"query": query})).unwrap(),
            &[&late],
        );
    }
}

#[test]
fn the_index_follows_the_files_and_rebuilds_itself() {
    let desk = Desk::new();
    let source = desk.source("Margins widened.", "2023-05-02");
    let (file, text) = (desk.file(&source), fs::read(desk.file(&source)).unwrap());
    let indexes = fs::read_dir(desk.machine.home().join("research"))
        .unwrap()
        .map(|file| file.unwrap().path());
    let index = indexes.into_iter().find(|path| path.extension().unwrap() == "sqlite").unwrap();

    fs::remove_file(&file).unwrap();
    assert_eq!(ids(&desk, "--query margins"), [""; 0]);
    fs::write(&file, "half a merge").unwrap();
    assert_eq!(ids(&desk, "--kind source"), [&*source]);
    fs::write(&file, text).unwrap();
    assert_eq!(ids(&desk, "--query margins"), [&*source]);
    fs::write(&index, "not a database ".repeat(1000)).unwrap();
    assert_eq!(ids(&desk, "--query margins"), [&*source]);
    fs::remove_file(&index).unwrap();
    assert_eq!(ids(&desk, "--query margins"), [source]);
}

#[test]
fn a_replay_sees_nothing_that_was_recorded_after_its_clock() {
    let desk = Desk::new();
    desk.ok("sim step 5");
    let later = desk.source("Margins widened.", "2023-05-02");

    desk.machine.ok(&format!("init --sim --home replay --bars MNQ=bars.csv --at {START}"));

    assert_eq!(ids(&desk, "--home replay"), [&*desk.run]);
    assert_has(
        &desk.fails(&format!("research read {later} --home replay")),
        &["is not in this desk"],
    );
}

#[test]
fn writers_at_once_lose_nothing() {
    let desk = Desk::new();

    std::thread::scope(|scope| {
        for writer in 0..4 {
            let mut server = desk.machine.mcp("research --desk desk --role news-analyst");
            scope.spawn(move || {
                for round in 0..5 {
                    let source = json!({"title": "News", "origin": "a test", "text": format!("{writer} {round}")});
                    server.call("source_save", source).unwrap();
                }
            });
        }
    });

    assert_eq!(ids(&desk, "--query news --limit 200").len(), 20);
    assert_eq!(desk.ok("research verify"), "21 records verified.\n");
}

#[test]
fn a_long_body_is_read_in_windows() {
    let desk = Desk::new();
    let source = desk.source(&"a\n".repeat(20_000), "2023-05-02");

    let read = desk.ok(&format!("research read {source}"));

    assert!(read.len() < 10_000 && read.contains("There is more, from offset"), "{}", read.len());
}
