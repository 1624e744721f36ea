//! An event and its answer, in terms that are the same for every host.

use std::path::PathBuf;

use checkrein_tools::{Caller, Role};
use serde_json::{Map, Value};

#[derive(Debug)]
pub(crate) struct Event {
    pub(crate) kind: Kind,
    pub(crate) caller: Caller,
    /// False if our own record of the caller is lost, so that nothing is known for or against it.
    pub(crate) is_identified: bool,
    pub(crate) folder: Option<PathBuf>,
}

#[derive(Debug)]
pub(crate) enum Kind {
    /// Of a session or a subagent.
    Start,
    Briefing,
    Prompt(Prompt),
    ToolCall(ToolCall),
    /// Of one agent's turn.
    Stop,
    /// Of a session.
    End,
    Other,
}

#[derive(Debug)]
pub(crate) struct Prompt {
    pub(crate) text: String,
    pub(crate) is_headless: bool,
    pub(crate) is_planning: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct ToolCall {
    /// As the host spells it.
    pub(crate) name: String,
    pub(crate) arguments: Map<String, Value>,
}

impl ToolCall {
    pub(crate) fn new(name: Option<String>, arguments: Value) -> Result<Self, String> {
        let arguments = match arguments {
            Value::Object(arguments) => arguments,
            Value::Null => Map::new(),
            // A tool that takes free text.
            other => Map::from_iter([("input".into(), other)]),
        };
        Ok(Self { name: name.ok_or("the host's event names no tool")?, arguments })
    }
}

#[derive(Debug)]
pub(crate) enum Answer {
    Nothing,
    /// For the model to read.
    Context(String),
    Deny(String),
    /// The call's complete new arguments.
    Rewrite(Map<String, Value>),
}

impl Answer {
    pub(crate) fn deny(why: &str) -> Self {
        Self::Deny(format!("Checkrein blocked this: {why}."))
    }
}

/// The agent that the owner talks to is the Head Manager, unless it was started as another of ours.
pub(crate) fn role_of(agent_name: Option<&str>, is_root: bool) -> Option<Role> {
    agent_name.and_then(|name| name.parse().ok()).or(is_root.then_some(Role::HeadManager))
}
