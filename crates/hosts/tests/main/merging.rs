//! Files that the owner had before the first attach.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use serde_json::{Map, Value, json};

use crate::support::{CLAUDE, CODEX, Folder};

const OWNERS: &[(&str, &str)] = &[
    (".gitignore", "build/\r\n*.tmp"),
    ("AGENTS.md", "# Mine\n\nBe brief.\n"),
    (".mcp.json", "{\n\t\"mcpServers\": {\n\t\t\"notes\": {\"command\": \"notes\"}\n\t}\n}\n"),
    (
        CLAUDE,
        r#"{
    "agent": "mine",
    "sandbox": {
        "enabled": false
    },
    "permissions": {
        "deny": [
            "Read(~/.ssh/**)"
        ]
    },
    "hooks": {
        "Stop": [
            {"hooks": [{"type": "command", "command": "say done"}]}
        ]
    }
}
"#,
    ),
    (
        CODEX,
        "# Mine\nmodel = \"m\"\napproval_policy = \"on-request\" # ask\n\n[mcp_servers.notes]\ncommand = \"notes\"\n",
    ),
    ("opencode.jsonc", "{\n  // Mine\n  \"permission\": {\n    \"edit\": \"ask\",\n  },\n}\n"),
];

#[test]
fn the_owners_settings_stay_beside_ours() {
    let folder = Folder::with(OWNERS);

    let notes = folder.attach();

    let claude = folder.settings(CLAUDE);
    assert_eq!((&claude["agent"], &claude["sandbox"]["enabled"]), (&json!("mine"), &json!(true)));
    assert_eq!(claude["hooks"]["Stop"][0]["hooks"][0]["command"], "say done");
    assert_eq!(claude["hooks"]["Stop"].as_array().unwrap().len(), 2);
    assert_eq!(folder.settings(".mcp.json")["mcpServers"].as_object().unwrap().len(), 4);
    assert!(folder.read(CODEX).contains("approval_policy = \"never\" # ask"));
    let edit = &folder.settings("opencode.jsonc")["permission"]["edit"];
    assert_eq!((&edit["*"], &edit["AGENTS.md"]), (&json!("ask"), &json!("deny")));
    assert!(folder.read("AGENTS.md").starts_with("# Mine\n\nBe brief.\n\n<!-- checkrein:begin"));
    assert!(folder.read(".gitignore").contains("\r\n.env\r\n"));
    assert!(notes.contains("`sandbox.enabled`") && notes.contains("`approval_policy`"), "{notes}");
    assert_eq!(notes.lines().count(), 2);
}

#[test]
fn detaching_gives_back_every_byte_even_after_a_move_to_another_home() {
    for files in [OWNERS, &[]] {
        let mut folder = Folder::with(files);
        let before = folder.files();
        folder.attach();
        folder.desk.home = "/data/checkrein/main".into();
        folder.attach();

        folder.detach();

        assert_eq!(folder.files(), before);
        assert!(!folder.path(".checkrein").exists() && !folder.path(".agents").exists());
    }
}

/// Tables under the keys that we write, each holding what the owner might have put there.
fn any_settings(random: &mut fastrand::Rng, depth: usize) -> Value {
    let mut table = Map::new();
    for _ in 0..random.usize(..4) {
        let (key, value) = match random.usize(..if depth < 3 { 6 } else { 3 }) {
            0 => (["enabled", "disableAllHooks", "allowLocalBinding"], json!(random.bool())),
            1 => (
                ["deny", "denyRead", "Stop"],
                json!(["mine", "/data/checkrein"][..random.usize(..3)]),
            ),
            2 => (["agent", "extends", "sandbox_mode"], json!("mine")),
            3 => (["sandbox", "hooks", "network"], any_settings(random, depth + 1)),
            _ => (["permissions", "filesystem", "checkrein"], any_settings(random, depth + 1)),
        };
        table.insert(key[random.usize(..3)].into(), value);
    }
    table.into()
}

#[test]
fn any_settings_come_back_from_a_detach() {
    for seed in 0..60 {
        let settings = any_settings(&mut fastrand::Rng::with_seed(seed), 0);
        let toml = toml_edit::ser::to_string(&settings).unwrap();
        let folder = Folder::with(&[(CLAUDE, &settings.to_string()), (CODEX, &toml)]);

        folder.attach();
        assert_eq!(folder.settings(CLAUDE)["sandbox"]["enabled"], true, "seed {seed}");
        assert_eq!(folder.settings(CODEX).get("sandbox_mode"), None, "seed {seed}");
        folder.detach();

        assert_eq!(folder.settings(CLAUDE), settings, "seed {seed}");
        assert_eq!(folder.settings(CODEX), settings, "seed {seed}");
    }
}

#[test]
fn a_file_saved_on_windows_merges_as_the_plain_one_does() {
    let text = "{\r\n  \"model\": \"é\"\r\n}\r\n";
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\u{feff}{text}").into_bytes(), utf16] {
        let (plain, saved) = (Folder::with(&[(CLAUDE, text)]), Folder::with(&[]));
        saved.write(CLAUDE, bytes);

        plain.attach();
        saved.attach();

        let text =
            |folder: &Folder| folder.read(CLAUDE).replace(folder.desk.folder.to_str().unwrap(), "");
        assert_eq!(text(&saved), text(&plain));
    }
}

#[test]
fn a_file_that_cannot_be_merged_is_named_with_the_cause() {
    for (name, text, cause) in [
        (CLAUDE, "{\n// mine\n}", "line 2"),
        (CLAUDE, "[]", "JSON object"),
        (CLAUDE, r#"{"sandbox": {}, "sandbox": {"enabled": false}}"#, "twice"),
        (CLAUDE, r#"{"permissions": {"deny": "Bash"}}"#, "`permissions.deny` has to be a list"),
        (CLAUDE, r#"{"sandbox": true}"#, "`sandbox` has to be a table"),
        (CLAUDE, &"[".repeat(100_000), "cannot read it"),
        (CLAUDE, &" ".repeat(2 << 20), "over the limit of 1 MB"),
        (CODEX, "model = ", "line 1"),
        (".mcp.json", r#"{"mcpServers": {"broker": {"url": "x"}}}"#, "rename yours"),
        (".gitignore", "# checkrein:begin\n", "one `checkrein:end`"),
        (".gitignore", "# checkrein:end\n# checkrein:begin\n", "and then one"),
        (".checkrein/desk.json", r#"{"format": 99}"#, "newer Checkrein"),
    ] {
        let refusal = Folder::with(&[(name, text)]).refusal();

        assert!(refusal.contains(name) && refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn a_link_is_followed_within_the_desk_and_refused_out_of_it() {
    let (folder, elsewhere) = (Folder::with(&[("AGENTS.md", "Mine\n")]), Folder::with(&[]));
    symlink("AGENTS.md", folder.path("CLAUDE.md")).unwrap();
    folder.attach();
    assert!(folder.path("CLAUDE.md").is_symlink());
    assert!(folder.read("CLAUDE.md").contains("Rules for every role"));
    folder.detach();
    assert_eq!(folder.read("CLAUDE.md"), "Mine\n");

    symlink(&elsewhere.desk.folder, folder.path(".claude")).unwrap();

    assert!(folder.refusal().contains("leads out of the desk"));
}

#[test]
fn a_private_file_stays_private() {
    let folder = Folder::with(&[(".mcp.json", "{}")]);
    fs::set_permissions(folder.path(".mcp.json"), fs::Permissions::from_mode(0o600)).unwrap();

    folder.attach();

    assert_eq!(folder.path(".mcp.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_later_permission_that_would_beat_a_denial_is_refused_until_it_is_moved() {
    for permission in [
        r#"{"edit": {"*.md": "allow"}, "read": "allow", "*": "allow"}"#,
        r#"{"edit": {"AGENTS.md": "deny", "*": "ask"}}"#,
    ] {
        let text = format!(r#"{{"permission": {permission}}}"#);
        let refusal = Folder::with(&[("opencode.json", &text)]).refusal();
        assert!(refusal.contains(r#"move "*" to the top"#), "{refusal}");
    }
    let moved = r#"{"permission": {"*": "allow", "edit": {"*.md": "allow"}, "notes_*": "allow"}}"#;
    assert_eq!(Folder::with(&[("opencode.json", moved)]).attach(), "");
}

#[test]
fn what_the_owner_denies_is_not_opened_to_asking() {
    for text in [r#"{"permission": "deny"}"#, r#"{"permission": {"web*": "deny"}}"#] {
        let folder = Folder::with(&[("opencode.json", text)]);

        folder.attach();

        assert_eq!(folder.settings("opencode.json")["permission"].get("webfetch"), None);
    }
}
