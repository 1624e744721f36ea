//! The bundled strategies, and a desk's folder over them.

use std::{fs, path::Path};

use checkrein_signals::{Evaluator, Library, Status, Strategy};

use crate::fixtures::*;

fn save(folder: &Path, name: &str, keys: &str) {
    fs::create_dir(folder.join(name)).unwrap();
    let text = document(keys).replace("name: test", &format!("name: {name}"));
    fs::write(folder.join(name).join("STRATEGY.md"), text).unwrap();
}

fn problem(library: &Library, name: &str) -> String {
    library.get(name).unwrap().unwrap_err().summary()
}

#[test]
fn every_bundled_strategy_is_valid_paper_and_free_of_warnings() {
    let library = Library::bundled();
    for (name, strategy) in library.all() {
        let strategy = strategy.unwrap_or_else(|invalid| panic!("{invalid}"));
        assert_eq!((strategy.name.as_str(), strategy.status), (name, Status::Paper));
        assert_eq!(strategy.warnings, []);
    }
    let folders = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/strategies")).unwrap();
    assert_eq!(library.names().count(), folders.count());
}

#[test]
fn every_strategy_in_the_manual_is_valid() {
    let manual = include_str!("../../../../docs/strategies.md");
    let blocks =
        manual.split("```markdown\n").skip(1).map(|rest| rest.split("```").next().unwrap());

    let read = |text| Strategy::parse(text, "manual").and_then(|one| Library::bundled().link(one));
    let read: Vec<_> = blocks.map(read).collect::<Result<_, _>>().unwrap();

    assert!(!read.is_empty());
}

#[test]
fn a_broken_strategy_hides_its_bundled_namesake_and_stops_only_its_policies() {
    let desk = tempfile::tempdir().unwrap();
    save(desk.path(), "orb", "rules: [");
    save(desk.path(), "mine", "signal: manual");
    save(desk.path(), "_draft", "rules: [");
    fs::write(desk.path().join("README.md"), "Notes").unwrap();

    let library = Library::open(desk.path()).unwrap();

    let broken: Vec<_> =
        library.all().filter(|(_, one)| one.is_err()).map(|(name, _)| name).collect();
    assert_eq!(broken, ["orb", "prop_portfolio"]);
    assert!(problem(&library, "prop_portfolio").ends_with("`orb` has errors"));
    assert!(library.get("mine").unwrap().is_ok() && !library.is_bundled("mine"));
    assert_eq!(Library::open(&desk.path().join("absent")).unwrap().valid().count(), 18);
}

#[test]
fn a_strategy_must_be_a_real_file_in_a_folder_of_its_name() {
    let desk = tempfile::tempdir().unwrap();
    save(desk.path(), "old", "signal: manual");
    fs::rename(desk.path().join("old"), desk.path().join("new")).unwrap();
    fs::create_dir(desk.path().join("empty")).unwrap();
    std::os::unix::fs::symlink(desk.path().join("new"), desk.path().join("link")).unwrap();

    let library = Library::open(desk.path()).unwrap();

    assert!(problem(&library, "new").ends_with(":2: the name `old` differs from the folder `new`"));
    assert!(problem(&library, "empty").contains("cannot read it"));
    assert!(problem(&library, "link").contains("symbolic link"));
    assert_eq!(library.load(&desk.path().join("new")).unwrap().name.as_str(), "old");
}

#[test]
fn a_policy_takes_the_stop_of_its_first_candidate_and_keeps_its_own_exit() {
    let desk = tempfile::tempdir().unwrap();
    let reversal = |keys: &str| format!("mtf: reversal\n{keys}");
    save(
        desk.path(),
        "a",
        &reversal("rules: {short: ['of(\"MNQ\", close) > 2']}\nrisk: {stop: 7}"),
    );
    save(desk.path(), "b", &reversal("rules: {long: [close > 1]}\nrisk: {stop: 9, min_rr: 2}"));
    save(desk.path(), "both", &reversal("signal: policy\nstrategies: [a, b]"));
    save(desk.path(), "cycle", "signal: policy\nstrategies: [cycle]");
    let (library, bars) = (Library::open(desk.path()).unwrap(), closes(&[1.0, 2.0, 3.0]));
    let policy = library.get("both").unwrap().unwrap();

    let signals = Evaluator::new(&bars, &mnq()).signals(policy);

    let found = signals
        .iter()
        .map(|one| format!("{} {} {} {:?}", one.fired_by(policy), one.side, one.stop, one.target));
    assert_eq!(found.collect::<Vec<_>>(), ["b buy 9 None", "a sell 7 None"]);
    assert_eq!(policy.other_symbols(), [mnq().symbol]);
    assert!(problem(&library, "cycle").ends_with("has no rules of its own"));
}

#[test]
fn a_file_reads_the_same_however_an_editor_saved_it() {
    let text = document("rules:\n  long:\n    - close > 1 # née €\nrisk:\n  stop: 1");
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let saved: [Vec<u8>; 5] = [
        text.replace(' ', "\u{a0}").into(),
        windows.clone().into(),
        text.replace('\n', "\r").into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];

    for bytes in saved {
        assert_eq!(Strategy::from_bytes(&bytes, "test.md").unwrap().text(), text);
    }
    let loose = format!("\n\n{}", text.replace('\n', "  \n"));
    assert_eq!(Strategy::parse(&loose, "test.md").unwrap().warnings, []);
}
