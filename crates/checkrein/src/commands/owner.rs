//! Making sure that it is the owner who says yes.

use std::io::{self, IsTerminal, Write};

use checkrein_store::input;
use checkrein_tools::{Failure, fail};

const LONGEST_ANSWER: usize = 4 << 10;

/// Real money takes a person at a terminal. No flag or pipe stands in for one.
pub(super) fn require_terminal() -> Result<(), Failure> {
    if io::stdin().is_terminal() && io::stdout().is_terminal() {
        return Ok(());
    }
    fail!("this needs you at your own terminal, and takes no answer from a flag or a pipe")
}

/// Asks a question that only `y` or `yes` answers yes to. Where no real money is at stake,
/// `--yes` or a pipe may answer it.
pub(super) fn confirm(question: &str, real_money: bool, yes: bool) -> Result<bool, Failure> {
    match (real_money, yes) {
        (true, _) => require_terminal()?,
        (false, true) => return Ok(true),
        (false, false) => {}
    }
    write!(io::stdout(), "{question} [y/N] ").and_then(|()| io::stdout().flush())?;
    let answer = input::read_line(io::stdin().lock(), LONGEST_ANSWER);
    let answer = answer.map_err(Failure::about("the answer"))?;
    if answer.is_empty() {
        say!();
        fail!(
            "there was no answer, so nothing was done{}",
            if real_money { "" } else { "; in a script, add --yes" }
        );
    }
    Ok(matches!(answer.trim_ascii().to_ascii_lowercase().as_slice(), b"y" | b"yes"))
}
