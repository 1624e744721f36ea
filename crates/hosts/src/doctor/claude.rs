//! Checks of Claude Code.

use std::{
    env, io,
    path::{Path, PathBuf},
    thread,
};

use checkrein_store::input;
use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use super::{Child, Fault, Finding, command, probe};
use crate::{Desk, Host, desk::shell_line};

const LOCAL_SETTINGS: &str = ".claude/settings.local.json";
/// `.claude.json` holds the history of every project.
const LARGEST_FILE: usize = 256 << 20;

pub(super) fn examine(desk: &Desk) -> Vec<(&'static str, Finding)> {
    vec![("trust", trust(desk)), ("settings", overrides(desk)), ("sandbox", sandbox(desk))]
}

/// One of the user's own files, which is at `usual` unless Claude Code was told to look elsewhere.
fn users_file(usual: &str, name: &str) -> PathBuf {
    let moved = env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from);
    moved.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(usual)).join(name)
}

/// A file that Claude Code cannot read has no effect, and counts as empty.
fn read(path: &Path) -> Value {
    let bytes = input::read_plain(path, LARGEST_FILE).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

fn trust(desk: &Desk) -> Finding {
    let state = read(&users_file("", ".claude.json"));
    let is_trusted = |folder: &Path| {
        let project = state.get("projects").and_then(|all| all.get(folder.to_str()?));
        project.and_then(|project| project.get("hasTrustDialogAccepted")) == Some(&json!(true))
    };
    if desk.folder.ancestors().any(is_trusted) {
        return Ok("this folder is trusted".into());
    }
    Err(Fault::new(
        "this folder is not trusted",
        "Start `claude` in the desk, and accept its question.",
    ))
}

/// Settings that outrank ours, or add to them, and undo a protection.
fn overrides(desk: &Desk) -> Finding {
    let local = desk.folder.join(LOCAL_SETTINGS);
    let switches = [
        ("/disableAllHooks", true),
        ("/sandbox/enabled", false),
        ("/sandbox/allowUnsandboxedCommands", true),
    ];
    let undone = |path: &Path, key: &str| {
        let key = key.trim_start_matches('/').replace('/', ".");
        Fault::new(format!("{} sets `{key}`", path.display()), "Remove that setting.")
    };
    for (key, unsafe_value) in switches {
        if read(&local).pointer(key) == Some(&json!(unsafe_value)) {
            return Err(undone(&local, key));
        }
    }
    for path in
        [local, desk.folder.join(".claude/settings.json"), users_file(".claude", "settings.json")]
    {
        let key = "/sandbox/excludedCommands";
        if read(&path).pointer(key).and_then(Value::as_array).is_some_and(|list| !list.is_empty()) {
            return Err(undone(&path, key));
        }
    }
    Ok("none of your own turns off the hooks or the sandbox".into())
}

/// Claude Code runs a sandboxed command only when a model asks, so a stand-in on loopback asks.
/// It gets no login, and no hooks, which would stop the probe before the sandbox could.
fn sandbox(desk: &Desk) -> Finding {
    let (model, config) =
        (Server::http("127.0.0.1:0").map_err(io::Error::other)?, tempfile::tempdir()?);
    let mut claude = command(desk, Host::Claude);
    claude.env_clear().envs(env::vars_os().filter(|(name, _)| name == "PATH" || name == "HOME"));
    // As settings these outrank any of the desk's that name a real model's address.
    let routing = json!({
        "ANTHROPIC_BASE_URL": format!("http://{}", model.server_addr()),
        "CLAUDE_CODE_USE_BEDROCK": "0", "CLAUDE_CODE_USE_VERTEX": "0", "CLAUDE_CODE_USE_FOUNDRY": "0",
    });
    let settings = json!({"disableAllHooks": true, "env": routing}).to_string();
    claude.env("ANTHROPIC_API_KEY", "none").env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    claude.env("CLAUDE_CONFIG_DIR", config.path());
    claude.args(["-p", "probe", "--max-turns", "1", "--output-format", "stream-json", "--verbose"]);
    claude.args(["--settings", &settings, "--strict-mcp-config"]);
    claude.args(["--no-session-persistence", "--allowedTools", "Bash"]);
    let reply = shell_call(&shell_line(&probe::words(desk)));
    let output = thread::scope(|scope| {
        scope.spawn(|| serve(&model, &reply));
        let output = Child::start(&mut claude).and_then(Child::output);
        model.unblock();
        output
    });
    let output = output.map_err(|error| probe::not_started(&error.to_string()))?;
    let remedy = "One wrong value makes Claude Code ignore a whole settings file: `claude doctor` \
                  names it. Then run `checkrein attach`.";
    probe::judge(&results(&output), remedy)
}

/// What the command printed, or why the run ended.
fn results(events: &str) -> String {
    let events = events.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let said = events.filter_map(|event| {
        let places = ["/message/content/0/content", "/errors", "/result"];
        places.into_iter().find_map(|place| event.pointer(place)).map(Value::to_string)
    });
    said.collect::<Vec<_>>().join(" ")
}

fn serve(model: &Server, reply: &str) {
    for request in model.incoming_requests() {
        let mut response = Response::from_string(reply);
        if let Ok(kind) = Header::from_bytes("content-type", "text/event-stream") {
            response.add_header(kind);
        }
        let _ = request.respond(response);
    }
}

/// A model's streamed reply that calls the shell tool.
fn shell_call(command: &str) -> String {
    let usage = json!({"input_tokens": 0, "output_tokens": 0});
    let message = json!({"id": "probe", "role": "assistant", "model": "probe", "content": [], "usage": usage});
    let call = json!({"type": "tool_use", "id": "probe", "name": "Bash", "input": {}});
    let input = json!({"type": "input_json_delta", "partial_json": json!({"command": command}).to_string()});
    let events = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": call}),
        json!({"type": "content_block_delta", "index": 0, "delta": input}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    let frame = |event: Value| {
        let kind = event.get("type").and_then(Value::as_str).unwrap_or_default();
        format!("event: {kind}\ndata: {event}\n\n")
    };
    events.map(frame).concat()
}
