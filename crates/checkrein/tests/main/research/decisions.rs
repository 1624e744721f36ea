//! Decision Memory, from a judgment to a lesson.

use std::fs;

use serde_json::{Value, json};

use super::{ANALYST, Desk, MANAGER, REVIEWER, assert_has};

fn judgment(desk: &Desk, title: &str) -> (String, Value) {
    let run = desk.id(MANAGER, "research_open", json!({"title": title}));
    let analysis = desk.artifact(ANALYST, json!({"run": run})).unwrap();
    let synthesis = desk.artifact(MANAGER, json!({"run": run, "inputs": [analysis]})).unwrap();
    let freeze = json!({"synthesis": synthesis, "claim": "It rises", "wrongIf": "It falls", "horizon": "2025-03-01"});
    (desk.id(MANAGER, "decision_freeze", freeze.clone()), freeze)
}

fn review(judgment: &str) -> Value {
    json!({"judgment": judgment, "process": "sound", "findings": "It weighed both sides."})
}

fn postmortem(judgment: &str) -> Value {
    json!({"judgment": judgment, "outcome": "failed", "body": "It fell.", "lessons": ["Check the debt"]})
}

#[test]
fn each_step_is_taken_once_and_in_order() {
    let desk = Desk::new();
    let (judgment, freeze) = judgment(&desk, "Up?");
    let refused = |role, tool, arguments| desk.call(role, tool, arguments).unwrap_err();

    assert_has(&refused(MANAGER, "decision_freeze", freeze), &["which is frozen"]);
    assert_has(
        &refused(REVIEWER, "decision_postmortem", postmortem(&judgment)),
        &["before its outcome"],
    );
    assert_has(&refused(MANAGER, "decision_review", review(&judgment)), &["hand it to reviewer"]);
    desk.ok(&format!("decision adopt {judgment}"));
    let locked = desk.id(REVIEWER, "decision_review", review(&judgment));
    assert_has(&refused(REVIEWER, "decision_review", review(&judgment)), &["is locked"]);
    let outcome = desk.id(REVIEWER, "decision_postmortem", postmortem(&judgment));

    assert_has(&desk.ok(&format!("research read {outcome}")), &["it failed", &locked, "adoption-"]);
    fs::remove_file(desk.file(&locked)).unwrap();
    assert_has(&refused(REVIEWER, "decision_review", review(&judgment)), &["has been deleted"]);
}

#[test]
fn a_process_review_cannot_cite_what_came_after() {
    let desk = Desk::new();
    let (judgment, _) = judgment(&desk, "Up?");
    desk.ok("sim step 5");
    let later = desk.dataset("day,close\n2025-01-07,9\n");
    let mut review = review(&judgment);
    review["findings"] = json!(format!("It fell to {{{{{later}.close[last]}}}}."));

    assert_has(&desk.call(REVIEWER, "decision_review", review).unwrap_err(), &["after the cutoff"]);
}

#[test]
fn a_lesson_rises_only_as_other_runs_bear_it_out() {
    let desk = Desk::new();
    let postmortems = ["A", "B", "C"].map(|title| {
        let (judgment, _) = judgment(&desk, title);
        desk.id(REVIEWER, "decision_review", review(&judgment));
        desk.call(REVIEWER, "decision_postmortem", postmortem(&judgment)).unwrap()
    });
    let lesson = postmortems[0].split_whitespace().last().unwrap();
    let others = postmortems.each_ref().map(|reply| super::id_in(reply));
    let to = |stage, postmortems: &[String]| {
        let change =
            json!({"lesson": lesson, "stage": stage, "why": "Again", "postmortems": postmortems});
        desk.call(REVIEWER, "decision_lesson", change)
    };

    assert_has(&to("corroborated", &others[..1]).unwrap_err(), &["two runs"]);
    assert_has(&to("corroborated", &others[1..2]).unwrap(), &[&format!("{lesson}-v2")]);
    assert_has(&to("validated", &others).unwrap_err(), &["neither historical nor simulated"]);
    assert_has(&to("retired", &[]).unwrap(), &["stage: retired"]);
}
