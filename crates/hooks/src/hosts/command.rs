//! Claude Code and Codex, whose command hooks are alike.

use std::io::BufReader;

use checkrein_store::input;
use checkrein_tools::Caller;
use serde_json::Value;

use super::{take, text};
use crate::{
    Hook, Host,
    event::{Event, Kind, Prompt, ToolCall, role_of},
};

/// A transcript's first line holds the model's whole instructions.
const LONGEST_FIRST_LINE: usize = 1 << 20;

pub(super) fn read(hook: &Hook, mut payload: Value) -> Result<Event, String> {
    let name = text(&payload, "/hook_event_name");
    let tool = text(&payload, "/tool_name");
    let name = name.as_deref().or(tool.is_some().then_some("PreToolUse"));
    let name = name.ok_or("the host's event has no name")?;
    let agent_type = text(&payload, "/agent_type");
    // A subagent whose id is missing must not pass for the root.
    let unnamed = name.starts_with("Subagent").then(|| "unknown".into());
    let agent = text(&payload, "/agent_id").or(unnamed);
    let kind = match name {
        "SessionStart" | "SubagentStart" => Kind::Start,
        "UserPromptSubmit" => Kind::Prompt(Prompt {
            text: text(&payload, "/prompt").unwrap_or_default(),
            is_headless: is_headless(hook, &payload),
            is_planning: text(&payload, "/permission_mode").is_some_and(|mode| mode == "plan"),
        }),
        "PreToolUse" => Kind::ToolCall(ToolCall::new(tool, take(&mut payload, "/tool_input"))?),
        "Stop" | "SubagentStop" | "Interrupt" => Kind::Stop,
        "SessionEnd" => Kind::End,
        _ => Kind::Other,
    };
    let caller = Caller {
        session: text(&payload, "/session_id").unwrap_or_default(),
        turn: text(&payload, "/prompt_id").or_else(|| text(&payload, "/turn_id")),
        role: role_of(agent_type.as_deref(), agent.is_none()),
        agent,
    };
    Ok(Event { kind, caller, is_identified: true, folder: text(&payload, "/cwd").map(Into::into) })
}

/// Neither host says so in its event.
fn is_headless(hook: &Hook, payload: &Value) -> bool {
    if hook.host == Host::Claude {
        let entrance = hook.variable("CLAUDE_CODE_ENTRYPOINT");
        return entrance.is_some_and(|entrance| entrance.starts_with("sdk"));
    }
    match payload.get("transcript_path") {
        // Only `codex exec --ephemeral` keeps none.
        Some(Value::Null) => true,
        Some(Value::String(path)) => codex_source(path)
            .is_some_and(|source| !source.is_string() || source == "exec" || source == "mcp"),
        _ => false,
    }
}

/// What started the session: a word such as `cli` or `exec`, or an object for a subagent.
fn codex_source(transcript: &str) -> Option<Value> {
    let file = BufReader::new(input::open_plain(transcript.as_ref()).ok()?);
    let line = input::read_line(file, LONGEST_FIRST_LINE).ok()?;
    serde_json::from_slice::<Value>(&line).ok()?.pointer("/payload/source").cloned()
}
