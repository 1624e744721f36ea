//! What the command says about itself.

use std::{path::Path, process::Command};

use crate::support::{Machine, run};

/// Fails if the command line, or a tool's schema, turns down the arguments of a shell `line`.
///
/// The line is run where no home or desk can be made and no other program found, so a command that
/// is well formed stops at the first thing that it needs.
#[track_caller]
pub(crate) fn assert_parses(line: &str) {
    let (nowhere, programs) = ("/dev/null", Path::new(env!("CARGO_BIN_EXE_checkrein")).parent());
    let (machine, mut shell) = (Machine::new(), Command::new("/bin/sh"));
    shell.env_clear().envs([("HOME", nowhere), ("TMPDIR", nowhere)]).env("PATH", programs.unwrap());
    let ran = run(shell.current_dir(machine.path("")).args(["-c", line]));

    let is_misused = match ran.stderr.strip_prefix('[') {
        Some(from_tool) => !from_tool.contains(nowhere) && !from_tool.contains("checkrein attach"),
        None => ran.stderr.contains("Usage:") || ran.stderr.contains("try '--help'"),
    };
    let is_ours = ran.code == 0 || ran.stderr.starts_with('[') || ran.stderr.starts_with("error: ");
    assert!(is_ours && !is_misused, "{line}: {ran:?}");
}

/// The lines under each heading that `is_wanted`.
fn sections(help: &str, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = &str> {
    let sections = help.split("\n\n").filter_map(|section| section.split_once(":\n"));
    sections.filter(move |(heading, _)| is_wanted(heading)).flat_map(|(_, lines)| lines.lines())
}

/// The commands that a page of help lists.
pub(crate) fn commands_in(help: &str) -> Vec<&str> {
    let is_first_page = help.contains("Usage: checkrein [OPTIONS]");
    let lists_commands = |heading: &str| {
        heading == "Commands" || (is_first_page && !["Options", "Examples"].contains(&heading))
    };
    let names = sections(help, lists_commands).filter_map(|line| line.split_whitespace().next());
    names.filter(|&name| name != "help").collect()
}

#[test]
fn every_command_has_an_example_and_every_example_parses() {
    let (machine, mut commands, mut checked) = (Machine::new(), vec![String::new()], Vec::new());

    while let Some(command) = commands.pop() {
        let help = machine.ok(&format!("{command} --help")).replace("\\\n", "");
        let examples: Vec<_> = sections(&help, |heading| heading == "Examples").collect();

        assert!(!examples.is_empty(), "add one for `{command}` to src/help/examples.txt");
        for example in examples.into_iter().map(String::from) {
            if !checked.contains(&example) {
                assert_parses(&example);
                checked.push(example);
            }
        }
        commands.extend(commands_in(&help).iter().map(|name| format!("{command} {name}")));
    }

    assert!(checked.iter().any(|example| example.contains("broker get-ticket")), "{checked:?}");
}

#[test]
fn a_mistaken_example_is_noticed() {
    let mistakes = ["stauts", "arm sim", "sim step --too 5", "bars fetch --symbol MNQ", "reject x"];

    for mistake in mistakes {
        let checked = std::panic::catch_unwind(|| assert_parses(&format!("checkrein {mistake}")));

        assert!(checked.is_err(), "{mistake}");
    }
}

#[test]
fn a_missing_argument_is_answered_with_an_example() {
    let ran = Machine::new().run("--home main arm topstep");

    assert_eq!((ran.code, ran.stdout.as_str()), (2, ""));
    assert!(ran.stderr.ends_with("Examples:\n  checkrein arm topstep --for 8h\n"), "{ran:?}");
}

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
