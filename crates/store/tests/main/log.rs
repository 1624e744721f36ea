use std::{fs, path::PathBuf, sync::Arc, time::Duration};

use checkrein_store::{Digest, Fault, FileSystem, Fold, Head, Log, LogError};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

#[derive(Debug, Default, Serialize, Deserialize)]
struct Total(u64);

#[derive(Serialize, Deserialize)]
struct Add {
    amount: u64,
}

impl Fold for Total {
    type Record = Add;
    const VERSION: u32 = 1;

    fn apply(&mut self, record: &Add) {
        self.0 += record.amount;
    }
}

struct Fixture(TempDir);

impl Fixture {
    /// A log of the amounts 1 to `lines`.
    fn of(lines: u64) -> Self {
        let fixture = Self(TempDir::new().unwrap());
        let mut log = fixture.open();
        log.refresh().unwrap();
        for amount in 1..=lines {
            log.push(&Add { amount });
            log.commit().unwrap();
        }
        fixture
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("log.jsonl")
    }

    fn open(&self) -> Log<Total> {
        Log::new(Arc::new(FileSystem::with_checkpoints()), self.path())
    }

    fn edit(&self, change: impl FnOnce(&mut Vec<String>)) {
        let text = fs::read_to_string(self.path()).unwrap();
        let mut lines = text.split_inclusive('\n').map(String::from).collect();
        change(&mut lines);
        // A new file, as an editor saves it, differs from the seal even within one clock tick.
        fs::write(self.path().with_extension("new"), lines.concat()).unwrap();
        fs::rename(self.path().with_extension("new"), self.path()).unwrap();
    }

    /// The damage, which a turn's refresh and a full verification must agree on.
    fn damage(&self) -> (u64, Fault) {
        let damage = |error| match error {
            LogError::Damaged { damage, .. } => Some((damage.line, damage.fault)),
            _ => None,
        };
        let found = damage(self.open().refresh().unwrap_err()).unwrap();
        assert_eq!(damage(self.open().replay(|_, _| {}).unwrap_err()), Some(found.clone()));
        found
    }
}

#[test]
fn two_writers_see_each_others_records() {
    let fixture = Fixture::of(0);
    let mut writers = [fixture.open(), fixture.open()];
    for amount in 1..=100 {
        let log = &mut writers[amount as usize % 2];
        log.refresh().unwrap();
        log.push(&Add { amount });
        log.commit().unwrap();
    }

    assert_eq!(writers[0].state().0, 5050);
    assert_eq!(writers[1].replay(|_, _| {}).unwrap().head.lines, 100);
}

#[test]
fn a_line_can_be_checked_with_sha256sum() {
    let text = fs::read_to_string(Fixture::of(1).path()).unwrap();
    let (hashed, rest) = text.split_once(",\"hash\":\"").unwrap();

    assert_eq!(hashed, format!(r#"{{"v":1,"seq":1,"amount":1,"prev":"{}""#, Digest::ZERO));
    assert_eq!(rest, format!("{}\"}}\n", Digest::of(hashed)));
    assert_eq!(Digest::of("abc").short(), "ba7816bf8f01");
}

#[test]
fn a_crash_at_any_byte_of_a_write_loses_only_that_record() {
    let whole = fs::read(Fixture::of(3).path()).unwrap();
    let two_lines = fs::read(Fixture::of(2).path()).unwrap().len();
    for cut in two_lines + 1..whole.len() {
        let fixture = Fixture::of(2);
        fs::write(fixture.path(), &whole[..cut]).unwrap();
        let mut log = fixture.open();

        match log.refresh().unwrap() {
            Some(torn) => {
                assert_eq!((torn.line, log.state().0), (3, 3));
                assert_eq!(fs::read(torn.kept_in).unwrap(), whole[two_lines..cut]);
            }
            None => assert_eq!((cut, log.state().0), (whole.len() - 1, 6)),
        }
        log.push(&Add { amount: 10 });
        log.commit().unwrap();
        assert!(!log.replay(|_, _| {}).unwrap().torn);
    }
}

#[test]
fn an_edit_far_behind_the_snapshot_is_named_by_its_line() {
    let fixture = Fixture::of(100);
    fixture.edit(|lines| lines[4] = lines[4].replace("\"amount\":5", "\"amount\":6"));

    assert_eq!(fixture.damage(), (5, Fault::Altered));
}

#[test]
fn an_edit_of_the_last_line_is_damage_and_not_a_tear() {
    let fixture = Fixture::of(3);
    fixture.edit(|lines| lines[2] = lines[2].replace("\"amount\":3", "\"amount\":4"));

    assert_eq!(fixture.damage(), (3, Fault::Altered));
}

#[test]
fn a_removed_line_breaks_the_chain() {
    let fixture = Fixture::of(10);
    fixture.edit(|lines| drop(lines.remove(3)));

    assert_eq!(fixture.damage(), (4, Fault::OutOfChain));
}

#[test]
fn lines_cut_from_the_end_are_missed() {
    let fixture = Fixture::of(10);
    fixture.edit(|lines| lines.truncate(7));

    assert_eq!(fixture.damage(), (8, Fault::Missing(10)));
}

#[test]
fn deleted_or_garbled_caches_change_nothing() {
    let fixture = Fixture::of(100);
    let snapshot = fixture.path().with_extension("snapshot");
    fs::write(&snapshot, fs::read_to_string(&snapshot).unwrap().replace("4656", "1")).unwrap();
    fs::remove_file(fixture.path().with_extension("seal")).unwrap();
    let mut log = fixture.open();

    log.refresh().unwrap();

    assert_eq!(log.state().0, 5050);
}

#[test]
fn a_damaged_log_takes_no_writes_until_it_is_repaired() {
    let fixture = Fixture::of(5);
    fixture.edit(|lines| lines[3] = "nonsense\n".into());
    let mut log = fixture.open();
    assert!(log.refresh().is_err());
    log.salvage();
    assert_eq!(log.state().0, 6);
    log.push(&Add { amount: 100 });
    assert!(log.commit().is_err());

    let set_aside = log.repair().unwrap().unwrap();

    assert_eq!((set_aside.line, log.state().0), (4, 6));
    assert!(fs::read_to_string(set_aside.kept_in).unwrap().contains("\"amount\":5"));
    assert_eq!(fixture.open().refresh().unwrap(), None);
}

#[test]
fn records_that_were_never_committed_are_forgotten() {
    let fixture = Fixture::of(2);
    let mut log = fixture.open();
    log.refresh().unwrap();
    log.push(&Add { amount: 100 });

    log.refresh().unwrap();

    assert_eq!(log.state().0, 3);
}

#[test]
fn a_held_lock_is_reported_and_not_waited_on_for_ever() {
    let fixture = Fixture::of(0);
    let held = fixture.open().lock(Duration::ZERO).unwrap();
    assert!(matches!(fixture.open().lock(Duration::from_millis(5)), Err(LogError::Busy(_))));

    drop(held);
    assert!(fixture.open().lock(Duration::ZERO).is_ok());
}

#[test]
fn seeking_finds_the_head_before_any_record() {
    let fixture = Fixture::of(50);
    let log = fixture.open();
    let mut heads = vec![Head::default()];
    log.replay(|line, _| heads.push(line.head)).unwrap();

    for (first, head) in (1..).zip(heads) {
        assert_eq!(log.seek(|_, add| add.amount < first).unwrap(), head);
    }
}
