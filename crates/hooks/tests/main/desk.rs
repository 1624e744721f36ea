//! A user's folder with a home and a desk in it.

use std::{fs, os::unix::fs::symlink, path::PathBuf, sync::Arc};

use checkrein_hooks::{Hook, Host};
use checkrein_store::{FileSystem, Home, Realm};
use checkrein_tools::{
    Options,
    audit::{Line, Log},
};
use serde_json::{Value, json};
use tempfile::TempDir;

const FILES: [&str; 12] = [
    "desk/.env",
    "desk/.env.example",
    "desk/CLAUDE.md",
    "desk/.mcp.json",
    "desk/.claude/settings.json",
    "desk/notes.md",
    "desk/docs/base.md",
    "desk/research/a.csv",
    "desk/tls/server.key",
    "desk/.git/config",
    "downloads/kit/opencode.json",
    ".ssh/id_work",
];

pub(crate) struct Desk {
    user: TempDir,
    pub(crate) hook: Hook,
}

impl Desk {
    pub(crate) fn new() -> Self {
        let user = TempDir::new().unwrap();
        let at = |path: &str| user.path().canonicalize().unwrap().join(path);
        for file in FILES.map(at) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "text\n").unwrap();
        }
        let (disk, homes) = (Arc::new(FileSystem::default()), at(".local/share/checkrein"));
        let home = Home::create(disk.clone(), &homes.join("practice"), Realm::Simulated).unwrap();
        Home::create(disk.clone(), &at("elsewhere"), Realm::Real).unwrap();
        for (link, target) in [
            ("desk/harmless", ".env"),
            ("desk/settings", ".claude"),
            ("desk/dangling", "opencode.json"),
            ("desk/AGENTS.md", "docs/base.md"),
            ("desk/vault", "../.local/share/checkrein/practice"),
            ("desk/circle", "circle"),
            (".local/share/checkrein/.elsewhere-1", "../../../elsewhere"),
        ] {
            symlink(target, at(link)).unwrap();
        }
        let options = Options {
            disk,
            home: home.path().into(),
            desk: Some(at("desk")),
            role: None,
            revive: None,
        };
        let environment = [("HOME".into(), at("").into())].into();
        Self { hook: Hook { host: Host::Claude, options, homes: Some(homes), environment }, user }
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.user.path().canonicalize().unwrap().join(relative)
    }

    /// Why the call is blocked, if it is.
    pub(crate) fn denial(&self, tool: &str, input: Value) -> Option<String> {
        let payload = match self.hook.host {
            Host::Opencode => {
                json!({"input": {"tool": tool, "sessionID": "s"}, "output": {"args": input}})
            }
            _ => {
                json!({"hook_event_name": "PreToolUse", "session_id": "s", "cwd": self.path("desk"), "tool_name": tool, "tool_input": input})
            }
        };
        let answer = self.hook.answer(payload.to_string().as_bytes())?;
        let reason = answer["deny"]
            .as_str()
            .or(answer["hookSpecificOutput"]["permissionDecisionReason"].as_str());
        reason.map(String::from)
    }

    pub(crate) fn shell(&self, command: &str) -> Option<String> {
        self.denial("Bash", json!({"command": command}))
    }

    pub(crate) fn audit(&self) -> Vec<Line> {
        Log::of(&self.hook.options.home).read(usize::MAX, |_| true).unwrap()
    }
}
