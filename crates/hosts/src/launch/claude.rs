//! Claude Code, headless.

use std::{path::PathBuf, process::Command};

use serde_json::{Value, json};

use super::{
    Answer, Tokens, count_at, dollars_at,
    headless::{SERVER, Sign, Start, inherit},
    text_at,
};
use crate::{desk::text, files::claude_denials};

const VARIABLES: &[&str] = &[
    "ANTHROPIC_*",
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CODE_USE_*",
    "CLAUDE_CODE_DISABLE_*",
    "DISABLE_*",
    "AWS_*",
    "CLOUD_ML_REGION",
    "GOOGLE_APPLICATION_CREDENTIALS",
];

pub(super) fn prepare(command: &mut Command, start: &Start<'_>) -> Result<(), String> {
    inherit(command, VARIABLES);
    command.env("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1").env("DISABLE_AUTOUPDATER", "1");
    command.args(["-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"]);
    command.args(["--permission-mode", "dontAsk", "--setting-sources", "", "--strict-mcp-config"]);
    command.arg("--disable-slash-commands");
    let (tools, system, settings) = match start.sandbox {
        Some(hidden) => {
            ("Bash,Read,Edit,Write,Glob,Grep", "--append-system-prompt", sandbox(start, hidden))
        }
        // Even with no tools, an `@path` in a prompt attaches that file unless reading is denied.
        None => {
            let permissions = json!({"allow": [format!("mcp__{SERVER}")], "deny": ["Read"]});
            ("", "--system-prompt", json!({"permissions": permissions}))
        }
    };
    command.args(["--tools", tools, "--settings", &settings.to_string()]);
    if !start.task.instructions.is_empty() {
        command.arg(format!("{system}={}", start.task.instructions));
    }
    if let Some((program, arguments)) = start.server.as_ref().and_then(|words| words.split_first())
    {
        let server = json!({"command": program, "args": arguments, "alwaysLoad": true});
        command.args(["--mcp-config", &json!({"mcpServers": {SERVER: server}}).to_string()]);
    }
    command.args(start.agent.model.iter().map(|model| format!("--model={model}")));
    command.args(start.task.budget.map(|budget| format!("--max-budget-usd={}", budget.to_f64())));
    Ok(())
}

/// In a rule, a path from the root starts with `//`.
fn sandbox(start: &Start<'_>, hidden: &[PathBuf]) -> Value {
    let folder = text(start.folder);
    let denied: Vec<_> = claude_denials(hidden, &format!("/{folder}")).collect();
    let hidden: Vec<_> = hidden.iter().map(|path| text(path)).collect();

    json!({
        "permissions": {"allow": ["Bash", format!("Edit(/{folder}/**)")], "deny": denied},
        "sandbox": {
            "enabled": true, "failIfUnavailable": true, "allowUnsandboxedCommands": false,
            "network": {"allowLocalBinding": false},
            "filesystem": {"denyRead": hidden, "denyWrite": hidden},
        },
    })
}

pub(super) fn read(event: &Value, answer: &mut Answer) -> Sign {
    match (text_at(event, "/type"), text_at(event, "/subtype")) {
        (Some("system"), Some("init")) => {
            answer.model = text_at(event, "/model").map(String::from).or(answer.model.take());
            match text_at(event, "/mcp_servers/0/status") {
                Some("failed") => Sign::Hopeless("could not start its tool server".into()),
                _ => Sign::Nothing,
            }
        }
        (Some("result"), subtype) => {
            answer.text = text_at(event, "/result").unwrap_or_default().into();
            answer.cost = dollars_at(event, "/total_cost_usd");
            answer.tokens = Tokens::default();
            // Unlike `usage`, this counts every model that took part.
            for usage in event.get("modelUsage").and_then(Value::as_object).into_iter().flatten() {
                let inputs = ["/inputTokens", "/cacheReadInputTokens", "/cacheCreationInputTokens"];
                let (input, output) =
                    (count_at(usage.1, &inputs), count_at(usage.1, &["/outputTokens"]));
                answer.tokens += Tokens { input, output };
            }
            if subtype == Some("success") && event.get("is_error") != Some(&json!(true)) {
                return Sign::Finished;
            }
            let why = text_at(event, "/errors/0").or(text_at(event, "/result")).or(subtype);
            Sign::Failed(why.unwrap_or_default().into())
        }
        _ => Sign::Nothing,
    }
}
