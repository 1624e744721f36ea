//! Follows a command's help, or a complaint about its arguments, with examples of that command.

use clap::error::ErrorKind;

/// One to a line, with `\` where it goes on. Tests hold that each parses, and that none is missing.
const EXAMPLES: &str = include_str!("help/examples.txt");
/// A group of commands shows only its first few.
const MOST_SHOWN: usize = 6;

pub(crate) fn exit(error: &clap::Error) -> ! {
    let _ = error.print();
    let examples = command_of(&error.to_string()).map(|command| examples_of(&command));
    match examples.filter(|examples| !examples.is_empty()) {
        Some(examples) if error.kind() == ErrorKind::DisplayHelp => say!("\nExamples:\n{examples}"),
        Some(examples) => warn!("\nExamples:\n{examples}"),
        None => {}
    }
    std::process::exit(error.exit_code())
}

/// Read from the usage line, because commands are built only as they are parsed, and the parser
/// tells in no other way which one it reached.
fn command_of(page: &str) -> Option<String> {
    let usage = page.lines().find_map(|line| line.strip_prefix("Usage: checkrein "))?;
    let words = usage.split(' ').take_while(|word| word.starts_with(char::is_lowercase));
    Some(words.collect::<Vec<_>>().join(" "))
}

fn examples_of(command: &str) -> String {
    let start = format!("{command} ");
    let all = EXAMPLES.trim_start_matches("checkrein ").split("\ncheckrein ").map(str::trim_end);
    let own = all.filter(|&example| example == command || example.starts_with(&start));
    let lines: Vec<_> = own.take(MOST_SHOWN).map(|one| format!("  checkrein {one}")).collect();
    lines.join("\n")
}
