//! Codex's files.

use toml_edit::{DocumentMut, value};

use super::{
    Content, DESKS_SECRETS, Files, USERS_SECRETS, default, hooks, required, server,
    words::{self, HEAD_MANAGER, ROLES, Role},
};
use crate::{
    Desk, Host, PROTECTED, covers,
    desk::{SERVERS, text},
    merge::{Rule, Setting},
};

const PROFILE: &str = "checkrein";

pub(super) fn files(desk: &Desk, others: &Files) -> Files {
    let config = [general(desk), sandbox(desk, others)].concat();
    let mut files = vec![
        (".codex/config.toml".into(), Content::Settings(config)),
        (".codex/hooks.json".into(), Content::Settings(hooks(desk, Host::Codex))),
    ];
    // The root takes its instructions from the configuration, and has no role file.
    let specialists = ROLES.iter().filter(|role| !role.is_root());
    files
        .extend(specialists.map(|role| (format!(".codex/agents/{}.toml", role.name), agent(role))));
    files.extend(words::skills(".agents/skills"));
    files
}

fn general(desk: &Desk) -> Vec<Setting> {
    let mut settings = vec![
        // Any other policy lets the model ask to run a command outside the sandbox.
        required(&["approval_policy"], "never"),
        required(&["default_permissions"], PROFILE),
        // The older way to choose a sandbox, which has no place for denials.
        Setting::new(&["sandbox_mode"], Rule::Absent),
        default(&["developer_instructions"], HEAD_MANAGER.prompt()),
    ];
    for name in SERVERS {
        settings.extend(server(desk, "mcp_servers", name));
        settings.push(default(&["mcp_servers", name, "required"], true));
        settings.push(default(&["mcp_servers", name, "default_tools_approval_mode"], "approve"));
    }
    settings
}

fn sandbox(desk: &Desk, others: &Files) -> Vec<Setting> {
    let anywhere = |path: &str, access| {
        required(&["permissions", PROFILE, "filesystem", path.trim_end_matches('/')], access)
    };
    let in_desk = |path: &str, access| {
        let path = path.trim_end_matches('/');
        required(&["permissions", PROFILE, "filesystem", ":workspace_roots", path], access)
    };
    let mut settings = vec![
        required(&["permissions", PROFILE, "extends"], ":workspace"),
        required(&["permissions", PROFILE, "network", "enabled"], false),
        // Without a bound on `**`, Codex warns at every start.
        default(&["permissions", PROFILE, "filesystem", "glob_scan_max_depth"], 8),
        anywhere(&text(&desk.program), "read"),
    ];
    settings.extend(desk.homes.iter().map(|home| anywhere(&text(home), "deny")));
    settings.extend(USERS_SECRETS.iter().map(|path| anywhere(&format!("~/{path}"), "deny")));
    settings.extend(DESKS_SECRETS.iter().map(|name| in_desk(&format!("**/{name}"), "deny")));
    let present = PROTECTED.iter().filter(|path| will_exist(desk, others, path));
    settings.extend(present.map(|path| in_desk(path, "read")));
    settings
}

/// On Linux, Codex covers a missing path with an empty file that its concurrent sandboxes make and
/// remove, and so often fails to start. Its own two folders it protects unasked.
fn will_exist(desk: &Desk, others: &Files, path: &str) -> bool {
    if [".codex/", ".agents/"].contains(&path) {
        return false;
    }
    let is_generated = others.iter().any(|(name, _)| covers(path, name));
    is_generated || desk.folder.join(path).metadata().is_ok_and(|found| found.len() > 0)
}

/// Codex ignores a role's own tool limits, so the hook and the server alone enforce them.
fn agent(role: &Role) -> Content {
    let mut file = DocumentMut::new();
    file.insert("name", value(role.name));
    file.insert("description", value(role.description()));
    file.insert("developer_instructions", value(role.prompt()));
    Content::Prose(file.to_string())
}
