//! Each host's spelling of events and answers. Fields that are unknown or missing are tolerated.

mod command;
mod opencode;

use checkrein_tools::{Server, Tool};
use serde_json::{Value, json};

use crate::{
    Hook, Host,
    event::{Answer, Event, Kind},
};

/// Set by whatever launches a host with nobody present.
const HEADLESS: &str = "CHECKREIN_HEADLESS";

pub(crate) fn read(hook: &Hook, payload: Value) -> Result<Event, String> {
    let mut event = match hook.host {
        Host::Claude | Host::Codex => command::read(hook, payload)?,
        Host::Opencode => opencode::read(hook, payload)?,
    };
    if let Kind::Prompt(prompt) = &mut event.kind {
        prompt.is_headless |= hook.variable(HEADLESS).is_some();
    }
    Ok(event)
}

/// Codex takes any key that it does not know for a failure, so nothing more is ever sent.
pub(crate) fn write(host: Host, to: Option<&Kind>, answer: Answer) -> Option<Value> {
    let event = match to {
        Some(Kind::Start) => "SessionStart",
        Some(Kind::Prompt(_)) => "UserPromptSubmit",
        _ => "PreToolUse",
    };
    let output = match (host, answer) {
        (_, Answer::Nothing) => return None,
        (Host::Opencode, Answer::Context(text)) => return Some(json!({"context": text})),
        (Host::Opencode, Answer::Deny(why)) => return Some(json!({"deny": why})),
        (Host::Opencode, Answer::Rewrite(arguments)) => return Some(json!({"args": arguments})),
        (_, Answer::Context(text)) => json!({"hookEventName": event, "additionalContext": text}),
        (_, Answer::Deny(why)) => {
            json!({"hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": why})
        }
        // Codex needs the `allow`. Claude Code would take it for the owner's permission.
        (Host::Codex, Answer::Rewrite(arguments)) => {
            json!({"hookEventName": event, "permissionDecision": "allow", "updatedInput": arguments})
        }
        (Host::Claude, Answer::Rewrite(arguments)) => {
            json!({"hookEventName": event, "updatedInput": arguments})
        }
    };
    Some(json!({"hookSpecificOutput": output}))
}

/// The tool of ours that a host means by `name`.
pub(crate) fn our_tool(host: Host, name: &str) -> Option<&'static Tool> {
    let (server, tool) = match host {
        Host::Opencode => name.split_once('_')?,
        Host::Claude | Host::Codex => name.strip_prefix("mcp__")?.split_once("__")?,
    };
    Tool::named(tool).filter(|tool| Server::name(tool.server) == server)
}

fn text(payload: &Value, pointer: &str) -> Option<String> {
    payload.pointer(pointer)?.as_str().filter(|text| !text.is_empty()).map(String::from)
}

fn take(payload: &mut Value, pointer: &str) -> Value {
    payload.pointer_mut(pointer).map(Value::take).unwrap_or_default()
}
