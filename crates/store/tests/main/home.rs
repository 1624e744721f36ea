use std::{fs, os::unix::fs::PermissionsExt, sync::Arc};

use checkrein_store::{Alert, FileSystem, Home, HomeError, Realm, Severity};
use tempfile::TempDir;

fn new_home() -> (TempDir, Home) {
    let folder = TempDir::new().unwrap();
    let disk = Arc::new(FileSystem::default());
    let home = Home::create(disk, &folder.path().join("home"), Realm::Simulated).unwrap();
    (folder, home)
}

#[test]
fn only_the_owner_can_enter_a_home() {
    let (_folder, home) = new_home();

    assert_eq!(fs::metadata(home.path()).unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_home_is_never_made_over_existing_files() {
    let (_folder, home) = new_home();

    let again = Home::create(home.disk().clone(), home.path(), Realm::Real);

    assert!(matches!(again, Err(HomeError::Occupied(_))));
    assert_eq!(Home::open(home.disk().clone(), home.path()).unwrap().realm(), Realm::Simulated);
}

#[test]
fn a_halt_lasts_until_it_is_resumed_and_may_be_repeated() {
    let (_folder, home) = new_home();
    assert!(!home.is_halted());

    Home::halt(&**home.disk(), home.path()).unwrap();
    Home::halt(&**home.disk(), home.path()).unwrap();
    assert!(home.is_halted());

    home.resume().unwrap();
    assert!(!home.is_halted());
}

#[test]
fn a_home_from_a_newer_version_is_not_opened() {
    let (_folder, home) = new_home();
    fs::write(home.path().join("home.json"), r#"{"format":2,"id":"a","realm":"real"}"#).unwrap();

    assert!(matches!(Home::open(home.disk().clone(), home.path()), Err(HomeError::NewerFormat(_))));
}

#[test]
fn the_newest_alerts_are_read_back_from_a_long_outbox() {
    let (_folder, home) = new_home();
    let alert = |n: u32| Alert {
        at: "2025-01-02T14:30:00Z".into(),
        severity: Severity::Warning,
        account: "sim".into(),
        code: "test".into(),
        text: format!("alert {n}"),
    };
    (0..500).for_each(|n| home.alert(&alert(n)));

    assert_eq!(home.recent_alerts().unwrap().last(), Some(&alert(499)));
}

#[test]
fn an_alert_that_follows_a_torn_line_is_read_and_an_unfinished_one_waits() {
    let (_folder, home) = new_home();
    let append = |bytes: &[u8]| home.disk().append(&home.path().join("alerts.jsonl"), bytes);
    let alert = Alert {
        at: "2025-01-02T14:30:00Z".into(),
        severity: Severity::Info,
        account: "sim".into(),
        code: "test".into(),
        text: r#"it says {"v":1}"#.into(),
    };
    append(br#"{"v":1,"at":"2025-"#).unwrap();
    home.alert(&alert);
    let whole = home.outbox_len().unwrap();
    append(br#"{"v":1,"at""#).unwrap();

    assert_eq!(home.alerts_from(0).unwrap(), (vec![(0, alert)], whole));
    assert_eq!(home.alerts_from(whole).unwrap(), (vec![], whole));
}

#[test]
fn a_home_with_a_damaged_marker_keeps_its_id_and_one_with_none_is_no_home() {
    let (_folder, home) = new_home();
    let open = || Home::open(home.disk().clone(), home.path());

    fs::write(home.path().join("home.json"), "{").unwrap();
    assert_eq!((open().unwrap().id(), open().unwrap().realm()), (home.id(), Realm::Simulated));

    fs::remove_file(home.path().join("home.json")).unwrap();
    assert!(matches!(open(), Err(HomeError::Missing(_))));
}
