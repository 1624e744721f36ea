//! Codex, headless.
//!
//! The owner's own settings must load, since they name the provider and where the login is kept.
//! So all that they could add is switched off by name.

use std::{
    env,
    io::ErrorKind,
    path::{Path, PathBuf},
    process::Command,
};

use checkrein_store::input;
use serde::Serialize;
use serde_json::{Map, Value, json};
use toml_edit::ser::ValueSerializer;

use super::{
    Answer, Tokens, count_at,
    headless::{SERVER, Sign, Start, inherit},
    text_at,
};
use crate::{
    PROTECTED,
    desk::text,
    files::{DESKS_SECRETS, USERS_SECRETS},
    folder::LARGEST_FILE,
};

const PROFILE: &str = "checkrein-task";
const UNWANTED_FEATURES: &[&str] = &[
    "apps",
    "browser_use",
    "computer_use",
    "goals",
    "hooks",
    "image_generation",
    "memories",
    "plugins",
    "sleep_tool",
    "tool_suggest",
    "view_image",
];

pub(super) fn prepare(
    command: &mut Command,
    start: &Start<'_>,
    answer: &mut Answer,
) -> Result<(), String> {
    let owners = owners_settings()?;
    let table = |name: &str| owners.get(name).and_then(Value::as_object).into_iter().flatten();
    let keys = table("model_providers").filter_map(|(_, provider)| text_at(provider, "/env_key"));
    let variables = ["CODEX_HOME", "CODEX_API_KEY", "OPENAI_*"].into_iter().chain(keys);
    inherit(command, &variables.collect::<Vec<_>>());
    // Its events do not name the model.
    answer.model = answer.model.take().or(text_at(&owners, "/model").map(String::from));

    let mut servers: Map<_, _> =
        table("mcp_servers").map(|(name, _)| (name.clone(), json!({"enabled": false}))).collect();
    if let Some((program, arguments)) = start.server.as_ref().and_then(|words| words.split_first())
    {
        let ours = json!({
            "command": program, "args": arguments, "enabled": true, "required": true,
            "default_tools_approval_mode": "approve",
        });
        servers.insert(SERVER.into(), ours);
    }
    let features = UNWANTED_FEATURES.iter().map(|&name| (name.to_owned(), json!(false)));
    let shell = ("shell_tool".to_owned(), json!(start.sandbox.is_some()));
    let mut settings = vec![
        ("approval_policy", json!("never")),
        ("web_search", json!("disabled")),
        ("features", features.chain([shell]).collect()),
        ("agents.enabled", json!(false)),
        ("skills.include_instructions", json!(false)),
        ("mcp_servers", servers.into()),
        // Together these keep out the servers and instructions of a desk around the folder.
        ("project_root_markers", json!([])),
        ("project_doc_max_bytes", json!(0)),
        ("projects", json!({text(start.folder): {"trust_level": "untrusted"}})),
        ("developer_instructions", json!(start.task.instructions)),
    ];
    command.args(["exec", "--json", "--skip-git-repo-check", "--ephemeral", "--ignore-rules"]);
    match start.sandbox {
        Some(hidden) => settings.extend(sandbox(start.folder, hidden)),
        None => drop(command.args(["--sandbox", "read-only"])),
    }
    for (key, value) in settings {
        let value = value.serialize(ValueSerializer::new());
        let value = value.map_err(|error| format!("could not be given its {key}: {error}"))?;
        command.args(["-c", &format!("{key}={value}")]);
    }
    command.args(start.agent.model.iter().map(|model| format!("--model={model}"))).arg("-");
    Ok(())
}

fn home() -> PathBuf {
    let usual = || env::home_dir().unwrap_or_default().join(".codex");
    env::var_os("CODEX_HOME").map_or_else(usual, PathBuf::from)
}

/// Its folder, unless its login may be in the system's keyring, which files it under that path.
pub(super) fn movable_home() -> Result<Option<PathBuf>, String> {
    let owners = owners_settings()?;
    let store = text_at(&owners, "/cli_auth_credentials_store");
    Ok((!matches!(store, Some("keyring" | "auto"))).then(home))
}

fn owners_settings() -> Result<Value, String> {
    let path = home().join("config.toml");
    let bytes = match input::read_plain(&path, LARGEST_FILE) {
        Ok(bytes) => bytes,
        // Codex cannot load a server from such a file either.
        Err(why) if matches!(why.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
            Vec::new()
        }
        Err(why) => {
            return Err(format!("has settings in {} that cannot be read: {why}", path.display()));
        }
    };
    toml_edit::de::from_slice(&bytes)
        .map_err(|error| format!("has a mistake in {}: {}", path.display(), error.message()))
}

fn sandbox(folder: &Path, hidden: &[PathBuf]) -> [(&'static str, Value); 3] {
    // Codex often fails to start when it is told to protect a path that is not there.
    let protected = PROTECTED.iter().filter(|path| folder.join(path).exists());
    let inside: Map<_, _> = [(".".to_owned(), json!("write"))]
        .into_iter()
        .chain(protected.map(|path| (path.trim_end_matches('/').to_owned(), json!("read"))))
        .chain(DESKS_SECRETS.iter().map(|name| (format!("**/{name}"), json!("deny"))))
        .collect();
    let secrets = USERS_SECRETS.iter().map(|path| format!("~/{}", path.trim_end_matches('/')));
    let unread = hidden.iter().map(|path| text(path)).chain(secrets);
    let mut filesystem: Map<_, _> = unread.map(|path| (path, json!("deny"))).collect();
    filesystem.insert(":workspace_roots".into(), inside.into());
    filesystem.insert("glob_scan_max_depth".into(), json!(8));
    // Not `:workspace`, which also leaves the temporary folders writable.
    let profile =
        json!({"extends": ":read-only", "network": {"enabled": false}, "filesystem": filesystem});
    [
        ("default_permissions", json!(PROFILE)),
        ("permissions", json!({PROFILE: profile})),
        ("shell_environment_policy.inherit", json!("core")),
    ]
}

pub(super) fn read(event: &Value, answer: &mut Answer) -> Sign {
    match text_at(event, "/type") {
        Some("item.completed") if text_at(event, "/item/type") == Some("agent_message") => {
            answer.text = text_at(event, "/item/text").unwrap_or_default().into();
            Sign::Nothing
        }
        Some("turn.completed") => {
            let input = count_at(event, &["/usage/input_tokens"]);
            answer.tokens += Tokens { input, output: count_at(event, &["/usage/output_tokens"]) };
            Sign::Finished
        }
        Some("turn.failed" | "error") => {
            let why = text_at(event, "/error/message").or(text_at(event, "/message"));
            Sign::Failed(why.unwrap_or_default().into())
        }
        _ => Sign::Nothing,
    }
}
