//! Which of our own commands an agent's shell may run. Any that is not listed is the owner's.

use checkrein_tools::{Server, TOOLS};

use super::{Blocked, Check, programs::Arguments};

/// Besides the tools that every role may call. A halt only ever tightens.
const OPEN: [&[&str]; 13] = [
    &["help"],
    &["status"],
    &["doctor"],
    &["halt"],
    &["demo"],
    &["audit"],
    &["trades"],
    &["ledger", "show"],
    &["ledger", "verify"],
    &["mandate", "check"],
    &["combine", "profiles"],
    &["calc", "run"],
    &["brain", "list"],
];

pub(super) fn check(arguments: Arguments<'_>) -> Check {
    let words = arguments.operands(&["--home", "--desk"]);
    let asks_for_help = arguments
        .all()
        .take_while(|&word| word != "--")
        .any(|word| matches!(word, "-h" | "--help"));
    let mut tools = TOOLS
        .iter()
        .filter(|tool| !tool.is_privileged() && (tool.server == Server::Harness || tool.read_only));
    let is_open = OPEN.iter().any(|open| words.starts_with(open))
        || tools.any(|tool| {
            tool.command().iter().zip(words.iter().chain([&""])).all(|(one, other)| one == other)
        });
    match words.first() {
        Some(command) if !is_open && !asks_for_help => Err(Blocked::new(format!(
            "this `checkrein {command:.20}` command is the owner's. Use a Checkrein tool, or ask them to run it in their own terminal"
        ))),
        _ => Ok(()),
    }
}
