//! One conversation in one host, as its hook sees it.

use std::{
    cell::Cell,
    io::Write,
    process::{Command, Stdio},
};

use checkrein_tools::Tool;
use serde_json::{Value, json};

use crate::support::Machine;

/// A hook's answer, or null. It must exit with 0 and complain of nothing.
#[track_caller]
pub(super) fn feed(hook: &mut Command, payload: &str) -> Value {
    let mut hook =
        hook.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    hook.stdin.take().unwrap().write_all(payload.as_bytes()).unwrap();
    let output = hook.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    if output.stdout.is_empty() {
        Value::Null
    } else {
        serde_json::from_slice(&output.stdout).unwrap()
    }
}

fn context(answer: &Value) -> String {
    answer["context"]
        .as_str()
        .or(answer["hookSpecificOutput"]["additionalContext"].as_str())
        .unwrap_or_default()
        .into()
}

/// An `agent` is a subagent's type, and `None` is the root. The session's id is its host's name.
pub(super) struct Session<'a> {
    machine: &'a Machine,
    pub(super) host: &'static str,
    turn: Cell<u32>,
    pub(super) briefing: String,
    /// Added to each event, and to the hook's environment.
    pub(super) fields: Value,
    pub(super) variables: Vec<(&'static str, &'static str)>,
}

impl<'a> Session<'a> {
    pub(super) fn of_each_host(machine: &'a Machine) -> impl Iterator<Item = Self> {
        ["claude", "codex", "opencode"].into_iter().map(|host| Self::start(machine, host))
    }

    pub(super) fn start(machine: &'a Machine, host: &'static str) -> Self {
        let (turn, briefing, variables) = Default::default();
        let session = Self { machine, host, turn, briefing, fields: json!({}), variables };
        let answer = if host == "opencode" {
            session.plugin(
                "session.created",
                json!({"properties": {"info": {"id": host}}}),
                Value::Null,
            );
            session.plugin(
                "experimental.chat.system.transform",
                json!({"sessionID": host}),
                Value::Null,
            )
        } else {
            session.event("SessionStart", None, json!({"source": "startup"}))
        };
        session.prompt(None, "Good morning");
        Self { briefing: context(&answer), ..session }
    }

    pub(super) fn spawn(&self, agent: &str) {
        if self.host == "opencode" {
            let info = json!({"id": self.id(Some(agent)), "parentID": self.host, "agent": agent});
            self.plugin("session.created", json!({"properties": {"info": info}}), Value::Null);
        } else {
            self.event("SubagentStart", Some(agent), json!({}));
        }
    }

    /// What the model is told besides.
    pub(super) fn prompt(&self, agent: Option<&str>, text: &str) -> String {
        self.turn.set(self.turn.get() + u32::from(agent.is_none()));
        let message = json!({"id": self.turn.get().to_string(), "agent": agent.unwrap_or("build")});
        context(&if self.host == "opencode" {
            let output = json!({"message": message, "parts": [{"type": "text", "text": text}]});
            self.plugin("chat.message", json!({"sessionID": self.id(agent)}), output)
        } else {
            self.event("UserPromptSubmit", agent, json!({"prompt": text}))
        })
    }

    pub(super) fn stop(&self, agent: Option<&str>) {
        if self.host == "opencode" {
            self.plugin(
                "session.idle",
                json!({"properties": {"sessionID": self.id(agent)}}),
                Value::Null,
            );
        } else {
            self.event(if agent.is_some() { "SubagentStop" } else { "Stop" }, agent, json!({}));
        }
    }

    pub(super) fn before(&self, agent: Option<&str>, tool: &str, arguments: &Value) -> Value {
        if self.host == "opencode" {
            let input = json!({"tool": tool, "sessionID": self.id(agent)});
            self.plugin("tool.execute.before", input, json!({"args": arguments}))
        } else {
            self.event("PreToolUse", agent, json!({"tool_name": tool, "tool_input": arguments}))
        }
    }

    /// The arguments that the host would send to one of our tools, or the hook's denial.
    pub(super) fn prove(
        &self,
        agent: Option<&str>,
        tool: &str,
        arguments: Value,
    ) -> Result<Value, String> {
        let server = Tool::named(tool).unwrap().server.name();
        let name = if self.host == "opencode" {
            format!("{server}_{tool}")
        } else {
            format!("mcp__{server}__{tool}")
        };
        let answer = self.before(agent, &name, &arguments);
        let output = &answer["hookSpecificOutput"];
        if let Some(why) = answer["deny"].as_str().or(output["permissionDecisionReason"].as_str()) {
            return Err(why.into());
        }
        assert_eq!(
            output["permissionDecision"] == "allow",
            self.host == "codex" && !answer.is_null()
        );
        Ok(answer.get("args").or(output.get("updatedInput")).cloned().unwrap_or(arguments))
    }

    /// Through the hook, and then through a server that has no role.
    pub(super) fn call(
        &self,
        agent: Option<&str>,
        tool: &str,
        arguments: Value,
    ) -> Result<String, String> {
        let arguments = self.prove(agent, tool, arguments)?;
        self.machine
            .mcp(&format!("{} --desk .", Tool::named(tool).unwrap().server.name()))
            .call(tool, arguments)
    }

    fn id(&self, agent: Option<&str>) -> String {
        agent.map_or(self.host.into(), |agent| format!("child-{agent}"))
    }

    fn event(&self, name: &str, agent: Option<&str>, mut payload: Value) -> Value {
        payload["hook_event_name"] = json!(name);
        payload["session_id"] = json!(self.host);
        payload[if self.host == "claude" { "prompt_id" } else { "turn_id" }] =
            json!(self.turn.get().to_string());
        if agent.is_some() {
            (payload["agent_id"], payload["agent_type"]) = (json!(self.id(agent)), json!(agent));
        }
        self.send(payload)
    }

    fn plugin(&self, name: &str, input: Value, output: Value) -> Value {
        self.send(json!({"event": name, "input": input, "output": output, "headless": false}))
    }

    fn send(&self, mut payload: Value) -> Value {
        payload.as_object_mut().unwrap().extend(self.fields.as_object().unwrap().clone());
        let mut hook = self.machine.command(&format!("hook {} --desk .", self.host));
        feed(hook.envs(self.variables.clone()), &payload.to_string())
    }
}
