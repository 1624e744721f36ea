//! Checks of Codex.

use serde_json::{Value, json};

use super::{Child, Fault, Finding, command, probe};
use crate::{
    Desk, Host,
    files::{HOOK_EVENTS, hook_mark},
};

const TRUST_FOLDER: &str =
    "Run `checkrein attach`, then start `codex` in the desk and trust the folder.";

pub(super) fn examine(desk: &Desk) -> Vec<(&'static str, Finding)> {
    vec![("trust", trust(desk)), ("sandbox", sandbox(desk))]
}

/// Codex trusts the folder and then each hook, and skips a hook that has changed since.
fn trust(desk: &Desk) -> Finding {
    let server = Child::start(command(desk, Host::Codex).arg("app-server"))?;
    let client = json!({"name": "checkrein", "version": env!("CARGO_PKG_VERSION")});
    let listed = server.ask(&[
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": client}}),
        json!({"id": 2, "method": "hooks/list", "params": {"cwds": [desk.folder]}}),
    ])?;
    let hooks =
        listed.pointer("/result/data/0/hooks").and_then(Value::as_array).into_iter().flatten();
    let ours: Vec<_> =
        hooks.filter(|hook| hook.to_string().contains(&hook_mark(Host::Codex))).collect();
    if ours.len() < HOOK_EVENTS.len() {
        return Err(Fault::new("it does not load this folder's hooks", TRUST_FOLDER));
    }
    let runs = |hook: &&Value| {
        hook.get("trustStatus") == Some(&json!("trusted"))
            && hook.get("enabled") != Some(&json!(false))
    };
    match ours.into_iter().filter(|hook| !runs(hook)).count() {
        0 => Ok("this folder and its hooks are trusted".into()),
        skipped => Err(Fault::new(
            format!("it would skip {skipped} of the hooks"),
            "Start `codex` in the desk, type /hooks, and trust and enable each of Checkrein's.",
        )),
    }
}

fn sandbox(desk: &Desk) -> Finding {
    let mut codex = command(desk, Host::Codex);
    let output = Child::start(codex.args(["sandbox", "--"]).args(probe::words(desk)))?.output();
    probe::judge(&output.map_err(|error| probe::not_started(&error.to_string()))?, TRUST_FOLDER)
}
