//! opencode's files. It has no sandbox, so its agents get no way to run a program.

use serde_json::{Map, Value, json};

use super::{
    Content, DESKS_SECRETS, Files, default, pattern, required,
    words::{self, HEAD_MANAGER, ROLES, Role},
};
use crate::{
    Desk, Host, PROTECTED,
    desk::{SERVERS, text},
    folder,
    merge::{self, Rule, Setting},
};

const SCHEMA: &str = "https://opencode.ai/config.json";
const DENIED_TOOLS: [&str; 2] = ["bash", "external_directory"];

pub(super) fn files(desk: &Desk) -> Files {
    let [settings, spare] = settings_files(desk);
    let plugin = include_str!("../../desk/plugin.js")
        .replace(r#"["checkrein"]"#, &Value::from(desk.hook(Host::Opencode)).to_string());
    let mut files = vec![
        (settings.into(), Content::Settings([general(desk), permissions(desk)].concat())),
        (".opencode/plugins/checkrein.js".into(), Content::Program(plugin)),
    ];
    files.extend(
        ROLES.map(|role| (format!(".opencode/agents/{}.md", role.name), agent(desk, &role))),
    );
    files.extend(words::skills(".agents/skills"));
    if desk.hosts.contains(&Host::Codex) {
        // Codex's sandbox can protect only a file that exists.
        files.push((spare.into(), Content::Settings(vec![default(&["$schema"], SCHEMA)])));
    }
    files
}

/// The file for our settings, and the other that opencode reads. `.jsonc` has the last word, so
/// ours go there once the owner has put anything in it.
fn settings_files(desk: &Desk) -> [&'static str; 2] {
    let found = folder::read(&desk.folder.join("opencode.jsonc")).ok().flatten();
    let text = found.map(|found| found.text).unwrap_or_default();
    let is_bare = text.trim().is_empty()
        || serde_json::from_str(&text)
            .is_ok_and(|value: Value| value == json!({"$schema": SCHEMA}));
    if is_bare { ["opencode.json", "opencode.jsonc"] } else { ["opencode.jsonc", "opencode.json"] }
}

fn general(desk: &Desk) -> Vec<Setting> {
    let mut settings = vec![
        // Without it, opencode rewrites the file when it starts.
        default(&["$schema"], SCHEMA),
        default(&["default_agent"], HEAD_MANAGER.name),
        // Both run programs, unconfined, that a file written by an agent can configure.
        required(&["formatter"], false),
        required(&["lsp"], false),
    ];
    for name in SERVERS {
        let command = [vec![text(&desk.program)], desk.server_arguments(name)].concat();
        settings.extend([
            Setting::new(&["mcp", name], Rule::Server),
            required(&["mcp", name, "type"], "local"),
            required(&["mcp", name, "command"], command),
        ]);
    }
    settings
}

/// Whether a key of `permission` may cover a tool. Only the ends of a pattern are compared.
fn may_cover(tool: &str, key: &str) -> bool {
    match (key.split_once(['*', '?']), key.rsplit_once(['*', '?'])) {
        (Some((start, _)), Some((_, end))) => tool.starts_with(start) && tool.ends_with(end),
        _ => key == tool,
    }
}

/// Whether either of the owner's files denies a tool, by its name or with others.
fn is_denied(desk: &Desk, tool: &str) -> bool {
    let denies =
        |action: &Value| action == "deny" || action.get("*").is_some_and(|all| all == "deny");
    let mut files = settings_files(desk).into_iter().filter_map(|name| {
        merge::opencode_values(&folder::read(&desk.folder.join(name)).ok()??.text)
    });
    files.any(|values| match values.get("permission") {
        Some(Value::Object(table)) => {
            table.iter().any(|(key, action)| may_cover(tool, key) && denies(action))
        }
        word => word.is_some_and(denies),
    })
}

fn permissions(desk: &Desk) -> Vec<Setting> {
    let tables: [&[&str]; 3] = [&["permission"], &["permission", "read"], &["permission", "edit"]];
    let mut settings = Vec::from(tables.map(|path| Setting::new(path, Rule::Patterns)));
    settings.extend(DENIED_TOOLS.map(|tool| required(&["permission", tool], "deny")));
    // It takes no pattern, so local services can be kept out only by asking about every address.
    if !is_denied(desk, "webfetch") {
        settings.push(default(&["permission", "webfetch"], "ask"));
    }
    let unread = DESKS_SECRETS.iter().map(|&name| ("read", name.to_owned()));
    // Git runs the programs that its own folder names, and opencode runs git.
    let guarded = PROTECTED.iter().chain(DESKS_SECRETS).chain(&[".git/"]);
    let denied: Vec<_> = unread
        .chain(guarded.map(|path| ("edit", pattern(path))))
        // A pattern is matched from the top of the repository, or from `/` outside one.
        .flat_map(|(tool, path)| [(tool, path.clone()), (tool, format!("*/{path}"))])
        .collect();
    settings
        .extend(denied.iter().map(|(tool, path)| required(&["permission", tool, path], "deny")));
    let tools = DENIED_TOOLS.into_iter().chain(["read", "edit"]);
    settings
        .extend(tools.map(|tool| Setting::new(&["permission", tool], Rule::Unbeaten(may_cover))));
    // Nearly any two patterns of paths have a path in common.
    settings.extend(denied.iter().map(|(tool, path)| {
        Setting::new(&["permission", tool, path], Rule::Unbeaten(|_, _| true))
    }));
    settings
}

fn agent(desk: &Desk, role: &Role) -> Content {
    let hidden = role.hidden(desk).iter().map(|(server, tool)| format!("{server}_{tool}"));
    let web = ["webfetch", "websearch"].into_iter().filter(|_| !role.browses);
    // Said again here, because a later "*" in the owner's settings would outrank them there.
    let denied = DENIED_TOOLS.into_iter().chain(web).map(String::from).chain(hidden);
    let permission: Map<_, _> = denied.map(|tool| (tool, "deny".into())).collect();
    let mode = if role.is_root() { "primary" } else { "subagent" };
    role.markdown(&[("mode", mode.into()), ("permission", permission.into())])
}
