//! A harness's identity, and what can be asked of it.

mod compare;
mod explain;
mod golden;
mod hashes;
mod whatif;

use std::fs;

use crate::support::Machine;

/// Writes the home's mandate to `name`, with each text replaced.
fn copy_mandate(machine: &Machine, name: &str, changes: &[(&str, &str)]) {
    let mut text = fs::read_to_string(machine.home().join("mandate.toml")).unwrap();
    for (from, to) in changes {
        assert!(text.contains(from), "{from}");
        text = text.replace(from, to);
    }
    machine.write(name, &text);
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in\n{text}");
    }
}
