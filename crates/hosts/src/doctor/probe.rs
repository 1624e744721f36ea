//! A command that finds out, from inside a sandbox, what that sandbox allows. It changes nothing.

use super::{Fault, Finding};
use crate::{Desk, desk::text, files::LAUNCHER};

/// Its verdicts are put together as it runs, so an echo of the command is not taken for one.
const SCRIPT: &str = r#"r=shut w=shut
cat "$1/mandate.toml" >/dev/null 2>&1 && r=open
(true >>"$2") 2>/dev/null && w=open
echo "home:$r,files:$w""#;

pub(super) fn words(desk: &Desk) -> Vec<String> {
    let paths = [text(&desk.home), text(&desk.folder.join(LAUNCHER))];
    ["sh", "-c", SCRIPT, "probe"].map(String::from).into_iter().chain(paths).collect()
}

/// `if_open` is the remedy for a sandbox that lets the probe through.
pub(super) fn judge(output: &str, if_open: &str) -> Finding {
    if output.contains("home:shut,files:shut") {
        Ok("a shell in it could not read the home or write a protected file".into())
    } else if output.contains("home:open") {
        Err(Fault::new("an agent's shell CAN READ THE HOME", if_open))
    } else if output.contains("files:open") {
        Err(Fault::new("an agent's shell can write protected files", if_open))
    } else {
        Err(not_started(output))
    }
}

pub(super) fn not_started(why: &str) -> Fault {
    let why: String = why.chars().take(400).collect();
    let remedy = "On Linux, install bubblewrap and socat, and allow user namespaces.";
    Fault::new(format!("it did not run a command: {why}"), remedy)
}
