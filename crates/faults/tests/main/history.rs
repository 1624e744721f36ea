use std::sync::Arc;

use checkrein_brokers::{Clock, SimClock};
use checkrein_faults::write_history;
use checkrein_kernel::Preset;
use checkrein_store::{FileSystem, Home, Realm};
use checkrein_trading::{Books, Ledger};

#[test]
fn a_long_history_verifies_and_leaves_the_account_flat_in_the_past() {
    let folder = tempfile::tempdir().unwrap();
    let disk = Arc::new(FileSystem::with_checkpoints());
    let home = Home::create(disk, folder.path(), Realm::Simulated).unwrap();
    std::fs::write(home.mandate(), Preset::Learn.text(&Preset::Learn.default_symbols())).unwrap();
    let clock = SimClock::new(home.clone());
    clock.store("2027-01-11T15:00Z".parse().unwrap()).unwrap();

    write_history(&home, 1_000).unwrap();

    let mut books = Books::default();
    let verified =
        Ledger::of(&home, "sim").log().replay(|_, record| books.fold(&record, &mut |_| {}));
    assert_eq!(verified.unwrap().head.lines, 1_000);
    assert!(!books.state.has_exposure() && books.state.now < clock.now());
    assert_eq!(books.state.loss_streak, 0);
    assert!(write_history(&home, 10).unwrap_err().to_string().contains("has traded"));
}
