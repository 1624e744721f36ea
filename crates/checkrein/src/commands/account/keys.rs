//! Takes keys from the owner, by ways that no other process can see.

use std::io::{self, BufRead, IsTerminal, Read, Write};

use checkrein_brokers::remote::Secret;
use checkrein_kernel::BrokerKind;
use checkrein_tools::{Failure, fail};
use crossterm::{
    event::{self, Event, KeyCode, KeyModifiers},
    terminal,
};

const LONGEST: usize = 4096;

/// From the terminal without showing them, or as two lines of a pipe.
pub(super) fn read(broker: BrokerKind) -> Result<(Secret, Secret), Failure> {
    let names = match broker {
        BrokerKind::ProjectX => ["user name", "API key"],
        BrokerKind::Alpaca => ["key id", "secret key"],
        BrokerKind::Mcp | BrokerKind::Paper => ["user name or key id, if any", "secret, if any"],
    };
    let one = |name: &str| {
        let line = if io::stdin().is_terminal() { unseen(name)? } else { piped()? };
        let key = line.trim_start_matches('\u{feff}').trim();
        if key.is_empty() && broker != BrokerKind::Mcp {
            let [first, second] = names;
            fail!(
                "no {name} was given; type it, or pipe in two lines: the {first}, then the {second}"
            );
        }
        if key.len() >= LONGEST || !key.chars().all(|c| c.is_ascii_graphic()) {
            fail!(
                "the {name} is too long, or has a space or a character that no key has; give it alone, as plain text"
            );
        }
        Ok(Secret::new(key))
    };
    let [first, second] = names;
    Ok((one(first)?, one(second)?))
}

/// A line that the owner types in plain sight. `None` if there is no terminal, or they type nothing.
pub(super) fn ask(question: &str) -> Result<Option<String>, Failure> {
    if !io::stdin().is_terminal() {
        return Ok(None);
    }
    prompt(question)?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(Some(answer.trim().to_owned()).filter(|answer| !answer.is_empty()))
}

fn prompt(question: &str) -> io::Result<()> {
    write!(io::stderr(), "{question}: ")
}

fn piped() -> io::Result<String> {
    let (mut input, mut line) = (io::stdin().lock().take(LONGEST as u64), Vec::new());
    // Blank lines are skipped.
    while line.trim_ascii().is_empty() && input.read_until(b'\n', &mut line)? > 0 {}
    Ok(String::from_utf8_lossy(&line).into_owned())
}

fn unseen(name: &str) -> Result<String, Failure> {
    terminal::enable_raw_mode()?;
    let typed = prompt(&format!("Your {name} (not shown)")).and_then(|()| keystrokes());
    terminal::disable_raw_mode()?;
    warn!("");
    typed?.ok_or_else(|| Failure::new("nothing was added"))
}

/// `None` if the owner gives up.
fn keystrokes() -> io::Result<Option<String>> {
    let mut line = String::new();
    loop {
        let Event::Key(key) = event::read()? else { continue };
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => return Ok(Some(line)),
            (KeyCode::Esc, _) | (KeyCode::Char('c' | 'd'), true) => return Ok(None),
            (KeyCode::Char('u'), true) => line.clear(),
            (KeyCode::Backspace, _) => drop(line.pop()),
            (KeyCode::Char(typed), false) => line.push(typed),
            _ => {}
        }
    }
}
