//! Claude Code's files.

use std::path::PathBuf;

use super::{
    Content, DESKS_SECRETS, Files, USERS_SECRETS, default, hooks, items, pattern, required, server,
    words::{self, HEAD_MANAGER, ROLES, Role},
};
use crate::{
    Desk, Host, PROTECTED,
    desk::{SERVERS, text},
    merge::Setting,
};

const LOCAL_HOSTS: [&str; 4] = ["localhost", "127.0.0.1", "0.0.0.0", "169.254.169.254"];

pub(super) fn files(desk: &Desk) -> Files {
    let servers = SERVERS.into_iter().flat_map(|name| {
        // Otherwise each conversation starts with a search for the tools.
        let loaded = default(&["mcpServers", name, "alwaysLoad"], true);
        server(desk, "mcpServers", name).into_iter().chain([loaded])
    });
    let settings = [general(), permissions(desk), sandbox(desk), hooks(desk, Host::Claude)];
    let mut files = vec![
        ("CLAUDE.md".into(), Content::Block("@AGENTS.md\n".into())),
        (".mcp.json".into(), Content::Settings(servers.collect())),
        (".claude/settings.json".into(), Content::Settings(settings.concat())),
    ];
    files
        .extend(ROLES.map(|role| (format!(".claude/agents/{}.md", role.name), agent(desk, &role))));
    files.extend(words::skills(".claude/skills"));
    files
}

fn general() -> Vec<Setting> {
    let own = vec![default(&["agent"], HEAD_MANAGER.name), required(&["disableAllHooks"], false)];
    [own, items(&["enabledMcpjsonServers"], SERVERS.map(String::from))].concat()
}

/// These bind the host's own tools. A rule's path starts with `//` at the root and `/` at the desk.
fn permissions(desk: &Desk) -> Vec<Setting> {
    let servers = SERVERS.map(|name| format!("mcp__{name}"));
    let work = ["strategies", "research", "brains"].map(|folder| format!("Edit(/{folder}/**)"));
    let denied = denials(&desk.homes, "")
        .chain([format!("Edit(/{})", text(&desk.program))])
        .chain(LOCAL_HOSTS.map(|host| format!("WebFetch(domain:{host})")));
    [
        items(&["permissions", "allow"], servers.into_iter().chain(work)),
        items(&["permissions", "deny"], denied),
    ]
    .concat()
}

/// The rules that keep an agent from the `hidden` folders, from secrets and from protected files.
/// `root` spells the folder that it works in, and is empty in that folder's own settings.
pub(crate) fn denials<'a>(
    hidden: impl IntoIterator<Item = &'a PathBuf>,
    root: &str,
) -> impl Iterator<Item = String> {
    let unread = (hidden.into_iter().map(|path| format!("/{}/**", text(path))))
        .chain(USERS_SECRETS.iter().map(|path| format!("~/{}", pattern(path))))
        .chain(DESKS_SECRETS.iter().map(move |name| format!("{root}/**/{name}")));
    let unwritten = PROTECTED.iter().map(move |path| format!("Edit({root}/{})", pattern(path)));
    unread.flat_map(|path| [format!("Read({path})"), format!("Edit({path})")]).chain(unwritten)
}

/// This binds the shell, which also inherits the denials above.
fn sandbox(desk: &Desk) -> Vec<Setting> {
    let homes = || desk.homes.iter().map(|home| text(home));
    let switches = vec![
        required(&["sandbox", "enabled"], true),
        required(&["sandbox", "failIfUnavailable"], true),
        required(&["sandbox", "allowUnsandboxedCommands"], false),
        required(&["sandbox", "network", "allowLocalBinding"], false),
        default(&["sandbox", "autoAllowBashIfSandboxed"], true),
    ];
    [
        switches,
        items(&["sandbox", "filesystem", "denyRead"], homes()),
        items(&["sandbox", "filesystem", "denyWrite"], homes()),
    ]
    .concat()
}

fn agent(desk: &Desk, role: &Role) -> Content {
    let hidden = role.hidden(desk).iter().map(|(server, tool)| format!("mcp__{server}__{tool}"));
    let web = ["WebFetch", "WebSearch"].into_iter().filter(|_| !role.browses).map(String::from);
    let tools: Vec<_> = hidden.chain(web).collect();
    let mut front_matter = vec![("name", role.name.into())];
    if !tools.is_empty() {
        front_matter.push(("disallowedTools", tools.join(", ").into()));
    }
    role.markdown(&front_matter)
}
