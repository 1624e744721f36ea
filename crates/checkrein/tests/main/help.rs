//! What the command says about itself.

use crate::support::Machine;

#[test]
fn help_groups_the_commands_and_gives_examples() {
    let help = Machine::new().ok("--help");

    for expected in ["Take control:\n  halt ", "--home <HOME>", "Examples:\n  checkrein demo"] {
        assert!(help.contains(expected), "{expected}\n{help}");
    }
}

#[test]
fn completions_know_the_flags_of_commands_and_of_tools() {
    for shell in ["bash", "fish", "zsh"] {
        let script = Machine::new().ok(&format!("completions {shell}"));

        assert!(script.contains("walk-forward") && script.contains("stop-loss-bracket"), "{shell}");
    }
}
