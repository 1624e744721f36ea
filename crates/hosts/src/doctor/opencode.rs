//! Checks of opencode.

use serde_json::{Value, json};

use super::{Child, Fault, Finding, command};
use crate::{Desk, Host, files::HEAD_MANAGER};

pub(super) fn examine(desk: &Desk) -> Vec<(&'static str, Finding)> {
    vec![("shell", shell(desk))]
}

/// Its own `build` agent is one key press away, and shows what the merged settings come to.
fn shell(desk: &Desk) -> Finding {
    for agent in [HEAD_MANAGER.name, "build"] {
        let mut opencode = command(desk, Host::Opencode);
        let shown = Child::start(opencode.args(["debug", "agent", agent]))?.output()?;
        let shown: Value = serde_json::from_str(&shown).map_err(std::io::Error::from)?;
        if shown.pointer("/tools/bash") != Some(&json!(false)) {
            return Err(Fault::new(
                format!("the {agent} agent has a shell, and opencode has no sandbox"),
                "Run `checkrein attach`. The last rule that matches wins, so put any \"*\" first \
                 under `permission`, and allow `bash` for no agent.",
            ));
        }
    }
    Ok("its agents have no shell".into())
}
