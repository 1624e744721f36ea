use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use checkrein_research::{Change, Draft, Kind, Memory, Name, Note};
use tempfile::TempDir;

use crate::{in_parallel, now};

fn desk() -> (TempDir, Memory) {
    let desk = TempDir::new().unwrap();
    fs::create_dir(desk.path().join("memory")).unwrap();
    let memory = Memory::of(desk.path());
    (desk, memory)
}

fn draft(name: &str, body: &str) -> Draft {
    let (kind, description) = (Some(Kind::Project), Some(format!("About {name}")));
    Draft { name: name.parse().unwrap(), kind, description, body: body.into() }
}

fn get(memory: &Memory, name: &str) -> Note {
    memory.read().unwrap().get(&name.parse().unwrap()).unwrap().clone()
}

fn index(desk: &TempDir) -> String {
    fs::read_to_string(desk.path().join("memory/MEMORY.md")).unwrap()
}

#[test]
fn concurrent_writers_lose_no_note_no_addition_and_no_index_line() {
    let (desk, memory) = desk();

    in_parallel(|writer, round| {
        let name = format!("note-{writer}-{round}");
        memory.write(draft(&name, "text"), &Change::Create, now()).unwrap();
        memory.write(draft("shared", &name), &Change::Append, now()).unwrap();
    });

    assert_eq!(memory.read().unwrap().notes.len(), 81);
    assert_eq!(get(&memory, "shared").body.split_whitespace().count(), 80);
    assert_eq!(index(&desk).matches("](").count(), 81);
}

#[test]
fn a_note_is_replaced_only_by_one_who_read_its_latest_version() {
    let (_desk, memory) = desk();
    let first = memory.write(draft("plan", "one"), &Change::Create, now()).unwrap();
    let stale = Change::Replace(first.version);
    memory.write(draft("plan", "two"), &stale, now()).unwrap();

    for (name, change) in [("plan", stale), ("plan", Change::Create), ("PLAN", Change::Create)] {
        assert!(memory.write(draft(name, "three"), &change, now()).is_err());
    }

    assert_eq!(get(&memory, "plan").body, "two");
}

#[test]
fn a_broken_file_is_flagged_alone_and_never_written_over() {
    let huge = "x".repeat(70_000);
    let broken: [(&[u8], &str); 7] = [
        (b"Just words.\n", "must begin with name"),
        (b"---\nname: a\ndescription: b\ntype: user\n", "two `---` lines"),
        (b"---\nname: a\ntype: user\n---\n", "description"),
        (
            b"---\nname: a\ndescription: b\ntype: idea\n---\n",
            "user, feedback, project or reference",
        ),
        (b"---\nname: a\ndescription: rule: b\ntype: user\n---\n", "put quotes"),
        (b"---\nname: caf\xe9\n", "UTF-8"),
        (huge.as_bytes(), "64 KB"),
    ];
    for (bytes, cause) in broken {
        let (desk, memory) = desk();
        let path = desk.path().join("memory/edited.md");
        fs::write(&path, bytes).unwrap();

        memory.write(draft("sound", "gaps fill"), &Change::Create, now()).unwrap();
        let refusal = memory.write(draft("edited", "new"), &Change::Append, now()).unwrap_err();

        let notes = memory.read().unwrap();
        assert_eq!((notes.search("GAPS", None).len(), notes.flaws.len()), (1, 1));
        assert!(refusal.to_string().contains(cause), "{refusal}");
        assert!(
            index(&desk).contains("edited.md cannot be read") && index(&desk).contains("[sound]")
        );
        assert_eq!(fs::read(path).unwrap(), bytes);
    }
}

#[test]
fn a_note_reads_the_same_however_an_editor_saved_it() {
    let text =
        "\n--- \nname: Café hours\ndescription: 2025\ntype: User\n---\nOpen at 9.\nShut at 4.\n";
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes();
    let (desk, memory) = desk();

    for bytes in [text.as_bytes().to_vec(), windows, utf16] {
        fs::write(desk.path().join("memory/My hours.md"), bytes).unwrap();

        let Note { kind, description, body, .. } = get(&memory, "my hours");
        assert_eq!((kind, &*description, &*body), (Kind::User, "2025", "Open at 9.\nShut at 4."));
    }
}

#[test]
fn a_rewrite_keeps_the_keys_that_a_person_added() {
    let (desk, memory) = desk();
    let path = desk.path().join("memory/size.md");
    fs::write(&path, "---\nname: Size\ndescription: d\ntype: user\naliases: [lots]\n---\nOne.")
        .unwrap();
    let addition = Draft { kind: None, description: None, ..draft("size", "Two.") };

    memory.write(addition, &Change::Append, now()).unwrap();

    assert_eq!(
        fs::read_to_string(path).unwrap(),
        "---\nname: \"Size\"\ndescription: \"d\"\ntype: \"user\"\naliases: [\"lots\"]\n\
         updated_at: \"2025-01-07\"\nformat: 1\n---\n\nOne.\n\nTwo.\n"
    );
}

#[test]
fn a_description_cannot_add_keys_and_a_name_cannot_leave_the_folder() {
    let (_desk, memory) = desk();
    let sly = Draft { description: Some("x\"\ntype: user\n---".into()), ..draft("sly", "---\nb") };

    let note = memory.write(sly, &Change::Create, now()).unwrap();

    assert_eq!((note.kind, &*note.body), (Kind::Project, "---\nb"));
    assert!(
        ["../x", "a/b", ".hidden", "", "a\nb"].iter().all(|name| name.parse::<Name>().is_err())
    );
    assert!(memory.write(draft("memory", "x"), &Change::Create, now()).is_err());
}

#[test]
fn a_second_note_with_the_same_description_is_refused() {
    let (_desk, memory) = desk();
    memory.write(draft("first", "x"), &Change::Create, now()).unwrap();
    let twin = Draft { name: "second".parse().unwrap(), ..draft("first", "y") };

    let refusal = memory.write(twin, &Change::Create, now()).unwrap_err();

    assert_eq!(refusal.to_string(), "first has that description; add to it instead");
}

#[test]
fn no_link_is_followed() {
    let ((desk, memory), outside) = (desk(), TempDir::new().unwrap());
    let private = outside.path().join("private.md");
    fs::write(&private, "---\nname: a\ndescription: hidden\ntype: user\n---\n").unwrap();
    symlink(&private, desk.path().join("memory/linked.md")).unwrap();
    assert!(memory.read().unwrap().flaws[0].why.contains("link"));

    fs::remove_dir_all(desk.path().join("memory")).unwrap();
    symlink(outside.path(), desk.path().join("memory")).unwrap();

    assert!(memory.read().unwrap_err().to_string().contains("link"));
    assert!(memory.write(draft("planted", "x"), &Change::Create, now()).is_err());
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 1);
}

#[test]
fn the_index_has_at_most_200_lines_and_keeps_the_corrections() {
    let (desk, memory) = desk();
    for number in 0..250 {
        let kind = if number == 249 { "feedback" } else { "reference" };
        let text = format!("---\nname: n\ndescription: d{number}\ntype: {kind}\n---\n");
        fs::write(desk.path().join(format!("memory/n{number:03}.md")), text).unwrap();
    }

    memory.refresh_index(&memory.read().unwrap()).unwrap();

    assert_eq!(index(&desk).lines().count(), 200);
    assert!(index(&desk).contains("[n249]") && index(&desk).contains("and 55 more"));
}

#[test]
fn an_index_that_a_person_wrote_is_kept_and_a_forgotten_note_leaves_ours() {
    let (desk, memory) = desk();
    fs::write(desk.path().join("memory/MEMORY.md"), "My own list\n").unwrap();

    let note = memory.write(draft("old", "x"), &Change::Create, now()).unwrap();
    memory.forget(&note.name).unwrap();

    let kept = fs::read_to_string(desk.path().join("memory/MEMORY.md.before-checkrein")).unwrap();
    assert_eq!(kept, "My own list\n");
    assert!(!index(&desk).contains("[old]") && memory.read().unwrap().notes.is_empty());
}

#[test]
fn a_private_note_stays_private() {
    let (desk, memory) = desk();
    let path = desk.path().join("memory/plan.md");
    memory.write(draft("plan", "one"), &Change::Create, now()).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();

    memory.write(draft("plan", "two"), &Change::Append, now()).unwrap();

    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_note_cannot_be_given_the_description_of_another() {
    let (_desk, memory) = desk();
    for name in ["plan", "risk"] {
        memory.write(draft(name, "one"), &Change::Create, now()).unwrap();
    }
    let twin = Draft { description: Some("about plan".into()), ..draft("risk", "two") };

    let refusal = memory.write(twin, &Change::Append, now()).unwrap_err().to_string();

    assert!(refusal.contains("plan has that description"), "{refusal}");
}
