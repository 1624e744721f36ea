//! A home and a desk as each version wrote them, which every later version must open whole.
//!
//! Add a folder to `tests/stored` for each release, and never change an earlier one.

use std::{fs, path::Path, process::Command};

use crate::support::Machine;

/// Each command, and something that it must go on saying.
const KEPT: [(&str, &str); 12] = [
    ("ledger verify", "12 records verified"),
    ("trades", "+$18.78"),
    ("status", "long 1 MNQ:2025-03 at 20020.25"),
    ("status", "stop 20010.25"),
    ("explain last", "a stored example"),
    ("journal read", "The first target filled."),
    ("memory read --name risk-habits", "One contract at a time."),
    ("threads read", "Backtest a year"),
    ("research verify", "3 records verified"),
    ("research search", "A steady rise"),
    ("jobs list", "digest"),
    ("broker close-position --account-id 1 --contract-id MNQ", "accepted"),
];

#[test]
fn every_stored_home_and_desk_opens_whole_and_trades_on() {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored");
    let versions: Vec<_> = fs::read_dir(stored).unwrap().map(|one| one.unwrap().path()).collect();
    assert!(!versions.is_empty());

    for version in versions {
        let machine = Machine::new();
        let copied = Command::new("cp").arg("-R").arg(&version).arg(machine.path("old")).status();
        assert!(copied.unwrap().success());
        let run = |command| machine.ok(&format!("--home old/home --desk old/desk {command}"));

        for (command, expected) in KEPT {
            let said = run(command);
            assert!(said.contains(expected), "{}: {command}: {said}", version.display());
        }
        run("sim step 2");
        assert!(run("trades").contains("2 closed trades"));
    }
}
