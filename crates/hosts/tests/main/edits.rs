//! What an update does with edits made since the last attach.

use std::{fs, os::unix::fs::PermissionsExt};

use checkrein_hosts::{Host, Plan};
use checkrein_store::Digest;
use serde_json::json;

use crate::support::{CLAUDE, CODEX, Folder};

const ROLE: &str = ".claude/agents/executor.md";

/// Makes it look as if an earlier release had written `text`.
fn make_older(folder: &Folder, name: &str, text: &str) {
    let mut manifest = folder.settings(".checkrein/desk.json");
    manifest["files"][name] = serde_json::json!({"kind": "prose", "sha256": Digest::of(text)});
    folder.write(".checkrein/desk.json", manifest.to_string());
    folder.write(name, text);
}

#[test]
fn an_untouched_file_is_updated_and_a_retired_one_removed() {
    let folder = Folder::attached();
    let current = folder.files();
    make_older(&folder, ROLE, "older\n");
    make_older(&folder, ".claude/agents/retired.md", "older\n");

    folder.attach();

    assert_eq!(folder.files(), current);
}

#[test]
fn an_edited_role_stays_and_the_newer_text_is_put_beside_it() {
    let folder = Folder::attached();
    let newer = folder.read(ROLE);
    make_older(&folder, ROLE, "older\n");
    folder.write(ROLE, "mine\n");

    let notes = folder.attach();

    assert_eq!(folder.read(ROLE), "mine\n");
    let beside = ".checkrein/newer/claude-agents-executor.md.txt";
    assert!(notes.contains(beside) && folder.read(beside) == newer, "{notes}");
    folder.detach();
    assert_eq!(folder.files().into_keys().collect::<Vec<_>>(), [ROLE]);
}

#[test]
fn an_edit_to_a_safeguard_is_undone_and_a_copy_kept() {
    for (name, from, to) in [
        (".opencode/plugins/checkrein.js", "throw new Error(deny)", "mine()"),
        (".gitignore", "*.pem\n", "mine\n"),
        ("AGENTS.md", "Promise no profit", "Mine"),
        (".codex/hooks.json", "\"block\"", "\"mine\""),
    ] {
        let folder = Folder::attached();
        let ours = folder.read(name);
        folder.amend(name, from, to);

        let notes = folder.attach();

        assert_eq!(folder.read(name), ours);
        assert!(folder.has_kept(to) && notes.contains(".checkrein/kept/"), "{name}: {notes}");
    }
}

#[test]
fn a_default_may_be_changed_or_deleted_and_the_sandbox_may_not() {
    let folder = Folder::attached();
    folder.amend(CLAUDE, "\"agent\": \"head-manager\",", "\"model\": \"mine\",");
    folder.amend(CLAUDE, "\"enabled\": true", "\"enabled\": false");
    folder.amend(CODEX, "# Head Manager", "# Mine");

    let notes = folder.attach();

    let claude = folder.settings(CLAUDE);
    assert!(claude.get("agent").is_none() && claude["model"] == "mine");
    assert!(claude["sandbox"]["enabled"] == true && notes.contains("sandbox.enabled"));
    assert!(folder.read(CODEX).contains("# Mine"));
    folder.detach();
    assert_eq!(
        folder.settings(CLAUDE),
        serde_json::json!({"model": "mine", "sandbox": {"enabled": false}})
    );
}

#[test]
fn a_hook_added_after_ours_keeps_its_place() {
    let (folder, name) = (Folder::attached(), ".codex/hooks.json");
    let mut hooks = folder.settings(name);
    hooks["hooks"]["Stop"].as_array_mut().unwrap().push(serde_json::json!({"hooks": []}));
    folder.write(name, hooks.to_string());

    folder.attach();

    assert_eq!(folder.read(name), hooks.to_string());
}

#[test]
fn a_checkout_with_other_line_endings_is_no_edit() {
    let folder = Folder::attached();
    folder.files().iter().for_each(|(name, text)| folder.write(name, text.replace('\n', "\r\n")));

    assert_eq!(folder.attach(), "");

    assert!(!folder.read("start-desk").contains('\r'));
}

#[test]
fn a_moved_program_or_home_leaves_no_trace_of_the_old() {
    let mut folder = Folder::attached();
    (folder.desk.program, folder.desk.home) =
        ("/usr/bin/checkrein".into(), "/data/checkrein/main".into());
    (folder.desk.simulated, folder.desk.owners_command) = (false, "checkrein --home main".into());

    assert_eq!(folder.attach(), "");

    for (name, text) in folder.files() {
        assert!(!text.contains("/opt/bin") && !text.contains("checkrein/practice"), "{name}");
    }
    let arguments = &folder.settings(".mcp.json")["mcpServers"]["broker"]["args"];
    assert!(arguments[2] == "--home" && arguments[3] == "/data/checkrein/main");
}

#[test]
fn a_host_that_is_left_out_loses_its_files() {
    let mut folder = Folder::attached();
    folder.desk.hosts = [Host::Claude].into();

    folder.attach();

    for (name, stays) in
        [(CLAUDE, true), (".codex", false), (".agents", false), ("opencode.json", false)]
    {
        assert_eq!(folder.path(name).exists(), stays, "{name}");
    }
}

#[test]
fn a_manifest_cannot_have_other_files_removed() {
    for name in ["notes.md", ".claude/../notes.md"] {
        let folder = Folder::attached();
        make_older(&folder, name, "mine\n");

        let refusal = Plan::detach(&folder.desk.folder).unwrap_err().to_string();

        assert!(refusal.contains("not a file that attach writes"), "{refusal}");
    }
}

#[test]
fn a_hook_added_to_our_group_outlasts_attach_and_detach() {
    let (folder, mine) = (Folder::attached(), json!({"type": "command", "command": "say done"}));
    let mut settings = folder.settings(CLAUDE);
    settings["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(mine.clone());
    folder.write(CLAUDE, settings.to_string());

    assert_eq!(folder.attach(), "");
    assert_eq!(folder.settings(CLAUDE), settings);

    folder.detach();
    assert_eq!(folder.settings(CLAUDE), json!({"hooks": {"Stop": [{"hooks": [mine]}]}}));
}

#[test]
fn detach_takes_an_edited_hook_or_server_whole_and_keeps_a_private_copy() {
    for attaches_again in [false, true] {
        let folder = Folder::attached();
        folder.amend(CLAUDE, "\"timeout\": 30", "\"timeout\": 77");
        folder.amend(".mcp.json", "\"broker\": {", "\"broker\": {\"env\": {\"MINE\": \"1\"},");
        if attaches_again {
            folder.attach();
            assert!(folder.read(".mcp.json").contains("MINE"));
        }

        folder.detach();

        assert!(folder.has_kept("\"timeout\": 77") && folder.has_kept("MINE"));
        for name in folder.files().keys() {
            assert!(name.starts_with(".checkrein/kept/"), "{name}");
            assert_eq!(folder.path(name).metadata().unwrap().permissions().mode() & 0o077, 0);
        }
        folder.attach();
    }
}

#[test]
fn after_a_lost_manifest_detach_removes_what_is_plainly_ours_and_names_the_rest() {
    let folder = Folder::attached();
    fs::remove_file(folder.path(".checkrein/desk.json")).unwrap();
    assert!(folder.attach().contains("`sandbox`"));

    let plan = Plan::detach(&folder.desk.folder).unwrap();
    plan.carry_out().unwrap();

    assert!(plan.notes.join("\n").contains("`sandbox`"));
    assert!(!folder.path(".mcp.json").exists() && !folder.path("CLAUDE.md").exists());
    for (name, text) in folder.files() {
        assert!(!text.contains("/opt/bin") && !text.contains("/data/checkrein"), "{name}: {text}");
    }
}

#[test]
fn a_launcher_that_cannot_be_run_is_mended() {
    let folder = Folder::attached();
    fs::set_permissions(folder.path("start-desk"), fs::Permissions::from_mode(0o644)).unwrap();

    folder.attach();

    assert_eq!(folder.path("start-desk").metadata().unwrap().permissions().mode() & 0o777, 0o744);
}
