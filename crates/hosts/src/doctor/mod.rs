//! Checks that a desk's protections are in force, by asking the hosts themselves.
//!
//! Every host drops hooks or a sandbox without a word under some ordinary mistake, so a correct
//! file proves little. No check calls a model or changes a setting.

mod child;
mod claude;
mod codex;
mod opencode;
mod probe;

use std::{collections::BTreeSet, io, process::Command};

use checkrein_store::each_at_once;
use serde::Serialize;
use serde_json::json;

use self::child::Child;
use crate::{Desk, Host, Plan};

const ATTACH_AGAIN: &str = "Run `checkrein attach` in the desk.";

#[derive(Debug, Clone, Serialize)]
pub struct Check {
    pub subject: String,
    pub verdict: Verdict,
    pub found: String,
    pub remedy: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Passed,
    /// The host is not installed.
    Skipped,
    Failed,
}

/// What a check found when all is well, or else the fault.
type Finding = Result<String, Fault>;

struct Fault {
    found: String,
    remedy: String,
}

impl Fault {
    fn new(found: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { found: found.into(), remedy: remedy.into() }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::new(format!("it could not be checked: {error}"), "Mend that, or update the host.")
    }
}

impl Check {
    fn new(subject: impl Into<String>, finding: Finding) -> Self {
        let (verdict, found, remedy) = match finding {
            Ok(found) => (Verdict::Passed, found, None),
            Err(Fault { found, remedy }) => (Verdict::Failed, found, Some(remedy)),
        };
        Self { subject: subject.into(), verdict, found, remedy }
    }
}

pub fn examine(desk: &Desk, hosts: &BTreeSet<Host>) -> Vec<Check> {
    let mut checks = vec![examine_files(desk), Check::new("guard", guard(desk))];
    let of_hosts: Vec<_> =
        each_at_once(hosts, |&host| examine_host(desk, host)).into_iter().flatten().collect();
    let has_no_host = of_hosts.iter().all(|check| check.verdict == Verdict::Skipped);
    checks.extend(of_hosts);
    if has_no_host {
        let remedy =
            "Install one with npm: @anthropic-ai/claude-code, @openai/codex or opencode-ai.";
        checks.push(Check::new("hosts", Err(Fault::new("none is on the PATH", remedy))));
    }
    checks
}

/// The one check that starts no program.
pub fn examine_files(desk: &Desk) -> Check {
    Check::new("files", files(desk))
}

fn examine_host(desk: &Desk, host: Host) -> Vec<Check> {
    let version = match Child::start(command(desk, host).arg("--version")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let skipped = Check::new(host.name(), Ok("not installed".into()));
            return vec![Check { verdict: Verdict::Skipped, ..skipped }];
        }
        started => started.and_then(Child::output),
    };
    let findings = match host {
        Host::Claude => claude::examine(desk),
        Host::Codex => codex::examine(desk),
        Host::Opencode => opencode::examine(desk),
    };
    let installed = Check::new(host.name(), version.map_err(Fault::from));
    let others =
        findings.into_iter().map(|(what, found)| Check::new(format!("{host} {what}"), found));
    [installed].into_iter().chain(others).collect()
}

fn command(desk: &Desk, host: Host) -> Command {
    let mut command = Command::new(host.name());
    command.current_dir(&desk.folder);
    command
}

fn files(desk: &Desk) -> Finding {
    let plan = Plan::attach(desk)
        .map_err(|error| Fault::new(error.to_string(), "Mend it, then run `checkrein attach`."))?;
    // The manifest and the copies of edits follow from the others.
    let names = plan.changes.iter().map(|change| change.name.as_str());
    let stale: Vec<_> = names.filter(|name| !name.starts_with(".checkrein/")).collect();
    if stale.is_empty() {
        return Ok("hooks, servers, permissions and roles are in place".into());
    }
    Err(Fault::new(format!("missing, changed or out of date: {}", stale.join(", ")), ATTACH_AGAIN))
}

/// Has the hook judge a write that it must refuse.
fn guard(desk: &Desk) -> Finding {
    let mut hook = Command::new(&desk.program);
    let hook = Child::start(hook.args(desk.hook(Host::Claude).iter().skip(1)))?;
    hook.send(&json!({
        "hook_event_name": "PreToolUse", "session_id": "doctor", "cwd": desk.folder,
        "tool_name": "Write", "tool_input": {"file_path": desk.folder.join(".mcp.json"), "content": ""},
    }));
    if hook.output()?.contains(r#""permissionDecision":"deny""#) {
        return Ok("it refuses a write to a protected file".into());
    }
    Err(Fault::new("it allowed a write to a protected file", "Reinstall Checkrein."))
}
