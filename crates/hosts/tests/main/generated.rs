//! What a new desk holds.

use checkrein_hosts::{Host, PROTECTED};
use serde_json::json;

use crate::support::{CLAUDE, CODEX, Folder};

#[test]
fn every_generated_file_is_protected_from_every_host() {
    let folder = Folder::attached();
    let (claude, codex) = (folder.settings(CLAUDE), folder.settings(CODEX));
    let codex = &codex["permissions"]["checkrein"]["filesystem"][":workspace_roots"];
    let opencode = &folder.settings("opencode.json")["permission"]["edit"];

    for name in folder.files().into_keys().filter(|name| name != ".gitignore") {
        let path = PROTECTED
            .iter()
            .find(|&&path| name == path || path.ends_with('/') && name.starts_with(path));
        let path = path.unwrap();
        let pattern = path.replace('/', "/**");
        let denied = claude["permissions"]["deny"].as_array().unwrap();
        assert!(denied.contains(&json!(format!("Edit(/{pattern})"))), "{name}");
        assert_eq!(opencode[&pattern], "deny", "{name}");
        let is_codexs_own = [".codex/", ".agents/"].contains(path);
        assert!(is_codexs_own || codex[path.trim_end_matches('/')] == "read", "{name}");
    }
}

#[test]
fn codex_is_never_told_of_a_path_that_is_missing() {
    for hosts in [&Host::ALL[..], &[Host::Codex]] {
        let mut folder = Folder::with(&[("CLAUDE.local.md", "mine")]);
        folder.desk.hosts = hosts.iter().copied().collect();
        folder.attach();

        let rules =
            &folder.settings(CODEX)["permissions"]["checkrein"]["filesystem"][":workspace_roots"];

        assert_eq!(rules["CLAUDE.local.md"], "read");
        for name in rules.as_object().unwrap().keys().filter(|name| !name.contains('*')) {
            assert!(folder.path(name).exists(), "{name}");
        }
    }
}

#[test]
fn a_path_stays_one_word_in_a_hooks_command() {
    let mut folder = Folder::with(&[]);
    let home = "/data/checkrein/Sam's \"$(money)\" `now`; \\é";
    folder.desk.home = home.into();
    folder.attach();

    let hook = &folder.settings(CLAUDE)["hooks"]["PreToolUse"][0]["hooks"][0];
    let echo = format!("printf '%s\\n' {}", hook["command"].as_str().unwrap());
    let words = std::process::Command::new("sh").args(["-c", &echo]).output().unwrap().stdout;

    assert_eq!(String::from_utf8(words).unwrap().lines().nth(4), Some(home));
    assert_eq!(hook["onFailure"], "block");
}

#[test]
fn a_layout_that_a_sandbox_could_not_keep_safe_is_refused() {
    let mut folder = Folder::with(&[]);
    for (home, cause) in [
        (folder.path("home"), "neither may be inside the other"),
        (folder.desk.folder.parent().unwrap().to_owned(), "neither may be inside the other"),
        ("/data/homes[1]".into(), "misread the `[`"),
        ("/data/two\nlines".into(), "cannot spell"),
    ] {
        folder.desk.homes = [home].into();

        assert!(folder.refusal().contains(cause), "{}", folder.refusal());
    }
}

#[test]
fn a_role_is_not_shown_the_tools_that_it_may_not_call() {
    let folder = Folder::attached();

    assert!(
        folder.read(".claude/agents/reviewer.md").contains("mcp__broker__place_order, WebFetch")
    );
    assert!(folder.read(".opencode/agents/reviewer.md").contains(r#""broker_place_order":"deny""#));
}
