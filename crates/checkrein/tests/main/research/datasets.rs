//! Datasets: what goes in, what git sees, and withdrawal.

use std::{fs, os::unix::fs::symlink};

use serde_json::json;

use super::{ANALYST, Desk, assert_has};
use crate::support::START;

const TABLE: &str = "day,name,close\n2024-01-02,Zebulon,10.5\n2024-01-03,Acme,\n";

fn payloads(desk: &Desk) -> Vec<std::path::PathBuf> {
    let files = fs::read_dir(desk.machine.path("desk/research/data")).unwrap();
    files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some()).collect()
}

#[test]
fn the_same_rows_are_one_dataset_whose_manifest_alone_is_for_git() {
    let desk = Desk::new();

    let id = desk.dataset(TABLE);

    assert_eq!(desk.dataset(&TABLE.replace(',', "\t").replace('\n', "\r\n")), id);
    assert_has(&desk.ok(&format!("research read {id}")), &["close (number, 10.5 to 10.5, 1 null)"]);
    assert_has(
        &desk.ok(&format!("dataset rows {id} --offset -1")),
        &["Rows 2 to 2 of 2", "2024-01-03,\"Acme\","],
    );
    fs::remove_file(desk.machine.path("desk/.gitignore")).unwrap();
    fs::remove_dir_all(desk.machine.path("desk/research/scratch")).unwrap();
    let committable = desk.committable();
    assert!(committable.contains(&id) && !committable.contains("Zebulon"));
}

#[test]
fn bars_end_at_the_clock_or_the_cutoff() {
    let desk = Desk::new();
    let save = |cutoff: &str| {
        let bars = json!({"symbol": "MNQ", "timeframe": 1, "cutoff": cutoff});
        desk.call(ANALYST, "dataset_save", bars).unwrap()
    };

    assert_has(&save("2030-01-01"), &["rows: 30", &format!("known: {START}")]);
    assert_has(&save("2025-01-07T14:40:30Z"), &["rows: 10", "known: 2025-01-07T14:40:00Z"]);
}

#[test]
fn rows_cannot_be_later_than_their_publication() {
    let desk = Desk::new();
    desk.dataset(TABLE);

    let refusal =
        desk.call(ANALYST, "dataset_save", json!({"file": "table.csv", "published": "2023-12-31"}));

    assert_has(&refusal.unwrap_err(), &["day runs to 2024-01-03"]);
}

#[test]
fn an_agent_hands_in_only_plain_data_files_from_scratch() {
    let desk = Desk::new();
    desk.machine.write("desk/research/scratch/broker.key", TABLE);
    symlink(desk.machine.path("bars.csv"), desk.machine.path("desk/research/scratch/link.csv"))
        .unwrap();

    for (file, why) in [
        ("../../../bars.csv", "is not in research/scratch/"),
        (desk.machine.path("bars.csv").to_str().unwrap(), "is not in research/scratch/"),
        ("bars.csv", "there is no research/scratch/bars.csv"),
        ("link.csv", "links are not followed"),
        ("broker.key", "must end in"),
    ] {
        assert_has(&desk.call(ANALYST, "dataset_save", json!({"file": file})).unwrap_err(), &[why]);
    }
    assert_has(&desk.ok("dataset save --file bars.csv"), &["rows: 40"]);
}

#[test]
fn a_changed_payload_is_caught_and_saving_again_restores_it() {
    let desk = Desk::new();
    let id = desk.dataset(TABLE);

    fs::write(&payloads(&desk)[0], "other").unwrap();

    assert_has(&desk.fails(&format!("dataset rows {id}")), &["has been changed"]);
    assert_has(&desk.fails("research verify"), &["1 of 2 records failed"]);
    desk.dataset(TABLE);
    desk.ok("research verify");
}

#[test]
fn withdrawal_deletes_the_rows_and_leaves_the_record() {
    let desk = Desk::new();
    let id = desk.dataset(TABLE);
    let twin =
        desk.id(ANALYST, "dataset_save", json!({"file": "table.csv", "origin": "elsewhere"}));
    let artifact = desk.artifact(ANALYST, json!({"inputs": [id]})).unwrap();

    assert_has(&desk.ok(&format!("dataset withdraw {id} --reason licence --yes")), &[&twin]);
    assert_eq!(payloads(&desk).len(), 1);
    desk.ok(&format!("dataset withdraw {twin} --reason licence --yes"));

    let again = desk.call(ANALYST, "dataset_save", json!({"file": "table.csv"}));
    assert_has(&again.unwrap_err(), &["was withdrawn"]);
    assert_eq!(payloads(&desk).len(), 0);
    assert_has(&desk.ok(&format!("research read {artifact}")), &["is verified", "WITHDRAWN"]);
    assert_has(&desk.artifact(ANALYST, json!({"inputs": [twin]})).unwrap_err(), &["was withdrawn"]);
    assert_has(&desk.ok("research search --kind withdrawal"), &["licence"]);
}

#[test]
fn no_account_number_stray_cell_or_private_file_reaches_git() {
    let desk = Desk::new();
    desk.machine.write("desk/research/private/mine.csv", TABLE);
    let private = json!({"file": "research/private/mine.csv"});

    desk.dataset("Account,shares\n88812345,10\n88812345,12\n88812345,ask Zebulon\n");

    assert_has(&desk.call(ANALYST, "dataset_save", private).unwrap_err(), &["is private"]);
    for save in ["dataset save", "source save --title x --origin y"] {
        let refusal = desk.fails(&format!("{save} --file desk/research/private/mine.csv"));
        assert_has(&refusal, &["is private"]);
    }
    let committable = desk.committable();
    assert!(!committable.contains("88812345") && !committable.contains("Zebulon"));
}
