//! Every generated file. Roles, skills and protections are stated once, and each host's module
//! spells them in that host's way.

mod claude;
mod codex;
mod opencode;
mod words;

use serde_json::{Value, json};

use crate::{
    Desk, Host,
    desk::{shell_line, text},
    merge::{Rule, Setting},
};

pub(crate) use self::{
    claude::denials as claude_denials,
    words::{CALCULATOR, HEAD_MANAGER, LAUNCHER, shipped},
};

/// Credentials under the user's own folder. A folder ends in `/`.
pub(crate) const USERS_SECRETS: &[&str] = &[
    ".ssh/",
    ".gnupg/",
    ".aws/",
    ".kube/",
    ".config/gcloud/",
    ".config/gh/",
    ".docker/config.json",
    ".git-credentials",
    ".netrc",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".local/share/opencode/auth.json",
];

/// Credentials by name, anywhere in the desk.
pub(crate) const DESKS_SECRETS: &[&str] = &[".env", ".env.local", "*.key", "*.pem", "*.secret"];

/// What becomes of a file, or of our part in it, when the owner has edited it.
#[derive(Debug)]
pub(crate) enum Content {
    /// The owner's edit stays.
    Prose(String),
    /// Ours is restored, and a copy of the edit is kept.
    Program(String),
    /// Marked lines in the owner's file, treated as a program is.
    Block(String),
    /// Each setting has its own rule.
    Settings(Vec<Setting>),
}

type Files = Vec<(String, Content)>;

pub(crate) fn all(desk: &Desk) -> Files {
    let mut files = vec![
        (".gitignore".into(), Content::Block(include_str!("../../desk/gitignore").into())),
        ("AGENTS.md".into(), Content::Block(words::base(desk))),
        (".checkrein/head-manager.md".into(), Content::Prose(HEAD_MANAGER.prompt().into())),
        (LAUNCHER.into(), Content::Program(words::launcher(desk))),
        (CALCULATOR.into(), Content::Program(words::calculator(desk))),
    ];
    if desk.hosts.contains(&Host::Claude) {
        files.extend(claude::files(desk));
    }
    if desk.hosts.contains(&Host::Opencode) {
        files.extend(opencode::files(desk));
    }
    if desk.hosts.contains(&Host::Codex) {
        files.extend(codex::files(desk, &files));
    }
    files
}

fn required(path: &[&str], value: impl Into<Value>) -> Setting {
    Setting::new(path, Rule::Required(value.into()))
}

fn default(path: &[&str], value: impl Into<Value>) -> Setting {
    Setting::new(path, Rule::Default(value.into()))
}

fn items(path: &[&str], items: impl IntoIterator<Item = String>) -> Vec<Setting> {
    items.into_iter().map(|item| Setting::new(path, Rule::Item(item.into()))).collect()
}

/// A server's command, as Claude Code and Codex take it.
fn server(desk: &Desk, table: &str, name: &str) -> [Setting; 3] {
    [
        Setting::new(&[table, name], Rule::Server),
        required(&[table, name, "command"], text(&desk.program)),
        required(&[table, name, "args"], desk.server_arguments(name)),
    ]
}

/// The events that the hook answers, each with its timeout in seconds.
pub(crate) const HOOK_EVENTS: [(&str, u32); 7] = [
    ("SessionStart", 30),
    ("UserPromptSubmit", 30),
    ("PreToolUse", 10),
    ("SubagentStart", 10),
    ("SubagentStop", 10),
    ("Stop", 10),
    ("SessionEnd", 3),
];

/// What tells our hook's command from the owner's, wherever the program and the home are.
pub(crate) fn hook_mark(host: Host) -> String {
    format!(" hook {host} --home ")
}

/// The hooks, as Claude Code and Codex take them.
fn hooks(desk: &Desk, host: Host) -> Vec<Setting> {
    let command = shell_line(&desk.hook(host));
    let setting = |(event, timeout)| {
        let hook = match event {
            // Without `onFailure`, a crash or a timeout would let the call through.
            "PreToolUse" => {
                json!({"type": "command", "command": command, "timeout": timeout, "onFailure": "block"})
            }
            _ => json!({"type": "command", "command": command, "timeout": timeout}),
        };
        Setting::new(&["hooks", event], Rule::OnlyItem(json!({"hooks": [hook]}), hook_mark(host)))
    };
    HOOK_EVENTS.map(setting).into()
}

/// A path, or for a folder all that is in it, as a pattern.
pub(crate) fn pattern(path: &str) -> String {
    if path.ends_with('/') { format!("{path}**") } else { path.to_owned() }
}
