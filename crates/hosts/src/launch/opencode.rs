//! opencode, headless.

use std::{env, path::PathBuf, process::Command};

use serde_json::{Value, json};

use super::{
    Answer, Tokens, count_at, dollars_at,
    headless::{SERVER, Sign, Start, inherit},
    text_at,
};

const AGENT: &str = "checkrein-task";
const VARIABLES: &[&str] = &[
    "OPENCODE_API_KEY",
    "OPENCODE_CONFIG",
    "OPENCODE_CONFIG_DIR",
    "OPENCODE_DISABLE_*",
    "NPM_CONFIG_*",
    "ANTHROPIC_*",
    "AWS_*",
    "AZURE_*",
    "DEEPSEEK_*",
    "GEMINI_*",
    "GOOGLE_*",
    "GROQ_*",
    "MISTRAL_*",
    "OPENAI_*",
    "OPENROUTER_*",
    "XAI_*",
];

pub(super) fn prepare(command: &mut Command, start: &Start<'_>) -> Result<(), String> {
    if start.sandbox.is_some() {
        return Err("has no sandbox, so it gets no folder; use claude or codex".into());
    }
    inherit(command, VARIABLES);
    for unwanted in ["AUTOUPDATE", "CLAUDE_CODE", "LSP_DOWNLOAD", "PROJECT_CONFIG", "SHARE"] {
        command.env(format!("OPENCODE_DISABLE_{unwanted}"), "1");
    }
    let permission = json!({"*": "deny", format!("{SERVER}_*"): "allow"});
    let agent =
        json!({"mode": "primary", "prompt": start.task.instructions, "permission": permission});
    let servers =
        start.server.iter().map(|words| (SERVER, json!({"type": "local", "command": words})));
    let settings = json!({
        "agent": {AGENT: agent}, "mcp": servers.collect::<Value>(),
        "share": "disabled", "snapshot": false, "formatter": false, "lsp": false,
    });
    // It would replace `{env:NAME}` and `{file:PATH}` in the text, before reading that as JSON.
    let settings =
        settings.to_string().replace("{env:", r"\u007benv:").replace("{file:", r"\u007bfile:");
    command.env("OPENCODE_CONFIG_CONTENT", settings);
    command.args(["run", "--pure", "--format", "json", "--agent", AGENT, "--title", AGENT]);
    command.args(start.agent.model.iter().map(|model| format!("--model={model}")));
    Ok(())
}

pub(super) fn settings_folder() -> PathBuf {
    let set = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    let usual = || env::home_dir().unwrap_or_default().join(".config");
    set("OPENCODE_CONFIG_DIR")
        .unwrap_or_else(|| set("XDG_CONFIG_HOME").unwrap_or_else(usual).join("opencode"))
}

pub(super) fn read(event: &Value, answer: &mut Answer) -> Sign {
    match text_at(event, "/type") {
        Some("text") => {
            answer.text = text_at(event, "/part/text").unwrap_or_default().into();
            Sign::Nothing
        }
        Some("step_finish") => {
            let tokens = event.pointer("/part/tokens").unwrap_or(&Value::Null);
            let input = count_at(tokens, &["/input", "/cache/read", "/cache/write"]);
            answer.tokens += Tokens { input, output: count_at(tokens, &["/output", "/reasoning"]) };
            if let Some(cost) = dollars_at(event, "/part/cost") {
                *answer.cost.get_or_insert_default() += cost;
            }
            match text_at(event, "/part/reason") {
                Some("tool-calls") => Sign::Nothing,
                _ => Sign::Finished,
            }
        }
        Some("error") => {
            let why = text_at(event, "/error/data/message").or(text_at(event, "/error/name"));
            Sign::Failed(why.unwrap_or_default().into())
        }
        _ => Sign::Nothing,
    }
}
