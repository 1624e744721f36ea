//! The schedulers here are scripts that note how they were called.

use std::fs;

use super::{machine, read, script, set, with_bin};
use crate::support::Machine;

const CRONTAB: &str = r#"case $1 in
  -l) cat "$HOME/table" 2>/dev/null || { echo "no crontab for you" >&2; exit 1; } ;;
  -) cat > "$HOME/table" ;;
esac"#;

fn only_file(machine: &Machine, folder: &str, extension: &str) -> Option<String> {
    let paths = fs::read_dir(machine.path(folder)).unwrap().map(|file| file.unwrap().path());
    let mut paths = paths.filter(|path| path.extension().unwrap() == extension);
    paths.next().map(|path| fs::read_to_string(path).unwrap())
}

#[test]
fn cron_gains_one_line_however_often_it_is_installed_and_loses_only_that() {
    let machine = machine();
    script(&machine, "bin/crontab", CRONTAB);
    let owners = "MAILTO=me\n0 3 * * * backup # nightly\n";
    machine.write("table", owners.trim_end());

    for _ in 0..2 {
        assert_eq!(with_bin(&machine, "jobs install --scheduler cron").code, 0);
    }
    let table = read(&machine, "table");
    let ours = table.strip_prefix(owners).unwrap();
    assert!(ours.starts_with("* * * * * ") && ours.contains(" tick ") && ours.lines().count() == 1);

    assert_eq!(with_bin(&machine, "jobs uninstall").code, 0);
    assert_eq!(read(&machine, "table"), owners);
}

#[test]
fn a_crontab_that_cannot_be_read_is_not_replaced() {
    let machine = machine();
    script(
        &machine,
        "bin/crontab",
        r#"[ "$1" = -l ] && echo "you are not allowed" >&2 && exit 1; cat > "$HOME/table""#,
    );

    let ran = with_bin(&machine, "jobs install --scheduler cron");

    assert!(ran.stderr.contains("nothing was changed: you are not allowed"), "{ran:?}");
    assert!(!machine.path("table").exists());
}

#[test]
fn a_job_finds_what_was_on_the_path_at_the_install() {
    let machine = machine();
    script(&machine, "bin/crontab", CRONTAB);
    script(&machine, "bin/my-screener", "echo found");
    set(&machine, "jobs.toml", "[jobs.screen]\nwhen = 'open'\ncommand = ['my-screener']");
    with_bin(&machine, "jobs install --scheduler cron");

    assert_eq!(machine.ok("jobs run screen"), "found\n");
}

#[test]
fn systemd_and_launchd_get_their_files_and_one_replaces_the_other() {
    let machine = machine();
    for name in ["bin/systemctl", "bin/launchctl"] {
        script(&machine, name, r#"echo "$@" >> "$HOME/calls""#);
    }
    let home = machine.home().display().to_string();

    with_bin(&machine, "jobs install --scheduler systemd");
    let service = only_file(&machine, ".config/systemd/user", "service").unwrap();
    assert!(
        service.contains(&format!("\"tick\" \"--detach\" \"--home\" \"{home}\"\n")),
        "{service}"
    );
    assert!(read(&machine, "calls").contains("--user enable --now checkrein-"));

    with_bin(&machine, "jobs install --scheduler launchd");
    let plist = only_file(&machine, "Library/LaunchAgents", "plist").unwrap();
    assert!(plist.contains(&format!("<string>--home</string><string>{home}</string>")), "{plist}");
    assert!(read(&machine, "calls").contains("bootstrap gui/"));
    assert!(read(&machine, "calls").contains("--user disable --now checkrein-"));
    assert_eq!(only_file(&machine, ".config/systemd/user", "timer"), None);
}
