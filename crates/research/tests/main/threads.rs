use std::fs;

use checkrein_research::{Error, Status, Thread, Threads, Update};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{in_parallel, now};

fn opening() -> Update {
    let (title, next_steps) = (Some("Gap study".into()), Some(vec!["Test 2024".into()]));
    Update { title, next_steps, ..Update::default() }
}

fn write(desk: &TempDir, id: &str, update: Update) -> Result<Thread, Error> {
    Threads::of(desk.path()).write(id.parse().unwrap(), update, now())
}

#[test]
fn concurrent_writers_lose_no_thread_and_no_note() {
    let desk = TempDir::new().unwrap();

    in_parallel(|writer, round| {
        let id = format!("thread-{writer}-{round}");
        write(&desk, &id, opening()).unwrap();
        write(&desk, "shared", Update { note: Some(id), ..opening() }).unwrap();
    });

    let ledger = Threads::of(desk.path()).read().unwrap();
    assert_eq!(ledger.active_threads.len(), 81);
    assert_eq!(ledger.get(&"shared".parse().unwrap()).unwrap().notes.len(), 80);
}

#[test]
fn a_thread_moves_between_the_lists_with_its_status() {
    let desk = TempDir::new().unwrap();
    write(&desk, "gaps", opening()).unwrap();

    for (status, lengths) in [(Status::Closed, (0, 1)), (Status::Waiting, (1, 0))] {
        let thread =
            write(&desk, "gaps", Update { status: Some(status), ..Update::default() }).unwrap();

        let ledger = Threads::of(desk.path()).read().unwrap();
        assert_eq!((ledger.active_threads.len(), ledger.closed_threads.len()), lengths);
        assert_eq!(thread.closed_at.is_some(), status == Status::Closed);
        assert_eq!(ledger.search("2024"), [&thread]);
    }
}

#[test]
fn an_active_thread_needs_a_title_and_a_next_step() {
    let desk = TempDir::new().unwrap();
    let refusal = |update| write(&desk, "gaps", update).unwrap_err().to_string();

    assert!(refusal(Update { title: None, ..opening() }).contains("needs a title"));
    assert!(
        refusal(Update { next_steps: Some(vec![" ".into()]), ..opening() }).contains("nextSteps")
    );
}

#[test]
fn a_persons_edits_survive_a_write() {
    let desk = TempDir::new().unwrap();
    let path = desk.path().join("conversation_state.json");
    let theirs = json!({"id": "tax", "title": "Tax", "status": "closed", "tags": ["irs"]});
    let file = json!({"active_threads": [theirs], "global_context": {"priorities": ["rest"]}});
    fs::write(&path, format!("\u{feff}{file}")).unwrap();

    write(&desk, "gaps", opening()).unwrap();

    let file: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    assert_eq!(file["global_context"]["priorities"][0], "rest");
    assert_eq!(file["closed_threads"][0]["tags"][0], "irs");
}

#[test]
fn a_ledger_that_cannot_be_read_is_never_written_over() {
    let twins = json!({"active_threads": [{"id": "a", "title": "A"}, {"id": "a", "title": "B"}]});
    let cases = [
        ("{\"active_threads\": [,", "line 1"),
        ("{\"format\": 2}", "newer"),
        (&twins.to_string(), "id a"),
    ];
    for (text, cause) in cases {
        let desk = TempDir::new().unwrap();
        let path = desk.path().join("conversation_state.json");
        fs::write(&path, text).unwrap();

        let refusal = write(&desk, "gaps", opening()).unwrap_err().to_string();

        assert!(refusal.contains(cause), "{refusal}");
        assert_eq!(fs::read_to_string(path).unwrap(), text);
    }
}
