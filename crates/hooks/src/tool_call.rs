//! A tool call: ours get a proof, and all others meet the guard.

use checkrein_market::Duration;
use checkrein_store::{Alert, Home, Severity};
use checkrein_tools::{
    NOT_GRANTED, PROOF, Proofs, Tool,
    audit::{Line, Verdict},
    redact,
};
use serde_json::{Map, Value};

use crate::{
    Hook,
    event::{Answer, Event, ToolCall},
    guard::{self, Blocked},
    hosts,
};

const ALERT: &str = "hook_blocked";
/// An agent that loops must not bury the owner's other alerts. The audit log has every block.
const ALERT_PAUSE: Duration = Duration::minutes(5);
const LONGEST_REASON: usize = 400;

pub(crate) fn answer(hook: &Hook, event: &Event, call: &ToolCall) -> Answer {
    let mut line = hook.line("tool", event);
    line.tool = Some(call.name.clone());
    let judged = match hosts::our_tool(hook.host, &call.name) {
        Some(tool) => {
            line.snippet = guard::summary(&call.arguments);
            prove(hook, event, tool, &call.arguments, &mut line)
        }
        None => {
            let report = guard::examine(hook, event.folder.as_deref(), call);
            (line.path, line.snippet, line.reason) = (report.path, report.snippet, report.warning);
            report.blocked.map_or(Ok(Answer::Nothing), Err)
        }
    };
    let answer = match judged {
        Ok(answer) => {
            line.verdict = if line.reason.is_some() { Verdict::Warned } else { Verdict::Allowed };
            answer
        }
        Err(Blocked { why, path }) => {
            let answer = Answer::deny(&why);
            line.path = path.map(|path| path.to_string_lossy().into()).or(line.path);
            (line.verdict, line.reason) = (Verdict::Blocked, Some(why));
            alert(hook, &line);
            answer
        }
    };
    hook.log(line);
    answer
}

/// Where a proof cannot be made the call goes on without one, so that an exit still works.
fn prove(
    hook: &Hook,
    event: &Event,
    tool: &Tool,
    arguments: &Map<String, Value>,
    line: &mut Line,
) -> Result<Answer, Blocked> {
    let (proofs, caller) = (Proofs::of(&hook.options.home), &event.caller);
    if !tool.is_privileged() {
        return Ok(Answer::Nothing);
    }
    let proof = if event.is_identified {
        let grant = proofs.claim(caller, tool.name, arguments);
        if tool.needs_grant() && grant.is_none() {
            return Err(Blocked::new(NOT_GRANTED));
        }
        if caller.role.is_none() {
            let why = format!(
                "this agent has none of the desk's roles; hand it to {}",
                tool.role_names()
            );
            return Err(Blocked::new(why));
        }
        tool.require(caller.role).map_err(|why| Blocked::new(why.0))?;
        proofs.issue(caller, tool.name, arguments, grant).map_err(|error| error.to_string())
    } else {
        Err("this session is unknown".into())
    };
    line.reason = proof.as_ref().err().map(|why| format!("no proof could be made: {why}"));
    // Whatever the model wrote there is dropped.
    let mut arguments = arguments.clone();
    arguments.insert(PROOF.into(), proof.unwrap_or_default().into());
    Ok(Answer::Rewrite(arguments))
}

fn alert(hook: &Hook, line: &Line) {
    let Ok(home) = Home::open(hook.options.disk.clone(), &hook.options.home) else { return };
    let is_recent = |alert: &Alert| {
        alert.code == ALERT
            && alert.at.parse().is_ok_and(|at: checkrein_market::Time| line.time - at < ALERT_PAUSE)
    };
    if home.recent_alerts().is_ok_and(|alerts| alerts.iter().any(is_recent)) {
        return;
    }
    let why = redact(line.reason.as_deref().unwrap_or_default(), LONGEST_REASON);
    let text =
        format!("an agent's call was blocked: {why}. See `checkrein audit --verdict blocked`");
    home.alert(&Alert::new(line.time, Severity::Warning, "desk", ALERT, text));
}
