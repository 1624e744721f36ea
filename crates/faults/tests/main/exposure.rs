//! Limits count all that is held or could be.

use checkrein_faults::{Outage, Reply};
use checkrein_kernel::{Action, Proposal};
use checkrein_market::Side;

use crate::scene::*;

#[test]
fn eight_processes_with_one_slot_left_get_one_entry_between_them() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(MNQ, 4, 10.0));
    scene.wait(10);
    scene.lag(3);

    let admitted = (1..=8).filter(|&process| {
        let entry = ask(buy(MNQ, 1, 10.0), &process.to_string());
        scene.rig.turn(process, |rig, turn| rig.act(turn, &entry)).unwrap().is_accepted()
    });

    assert_eq!(admitted.count(), 1);
    assert_eq!(scene.position(MNQ), 5);
}

#[test]
fn a_pending_entry_takes_the_last_symbol_slot() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(MNQ, 1, 10.0));
    scene.accepted(buy(MES, 1, 10.0));
    scene.accepted(limit(buy(MYM, 1, 10.0), 43_900.0));

    assert_eq!(scene.refusals(buy(M2K, 1, 10.0)), ["too_many_symbols"]);
}

#[test]
fn a_position_opened_by_hand_takes_the_last_symbol_slot() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(MNQ, 1, 10.0));
    scene.accepted(buy(MES, 1, 10.0));
    scene.by_hand("AAPL", 1);

    assert_eq!(scene.refusals(buy(M2K, 1, 10.0)), ["too_many_symbols"]);
}

#[test]
fn repricing_or_raising_a_resting_entry_meets_the_checks_again() {
    let mut scene = Scene::new(&["limits.price_band = '1%'"]);
    let order = scene.accepted(limit(buy(MNQ, 2, 40.0), 19_990.0));
    let mut change = |size, to: Option<f64>| {
        codes(&scene.act(Action::Modify { order, size, price: to.map(price) }))
    };

    assert_eq!(change(Some(4), None), ["risk_per_trade"]);
    assert_eq!(change(None, Some(19_000.0)), ["price_band"]);
    assert_eq!(change(Some(3), Some(19_995.0)), [""; 0]);
    assert_eq!(change(Some(1), None), [""; 0]);
}

#[test]
fn an_old_list_does_not_shrink_an_entry_that_was_raised() {
    let mut scene = Scene::new(&[]);
    let order = scene.accepted(limit(buy(MNQ, 1, 10.0), 19_990.0));
    scene.wait(10);
    scene.act(Action::Modify { order, size: Some(5), price: None });
    scene.lag(3);

    assert_eq!(scene.refusals(buy(MNQ, 1, 10.0)), ["position_size"]);
}

#[test]
fn long_one_month_and_short_another_is_not_flat() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(MNQ, 3, 10.0));
    scene.accepted(Proposal { side: Side::Sell, ..buy(JUNE, 2, 10.0) });

    assert_eq!(scene.view().positions.len(), 2);
    assert_eq!(scene.refusals(buy(MNQ, 1, 10.0)), ["position_size"]);
}

#[test]
fn an_exit_names_the_month_that_is_held() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(JUNE, 1, 10.0));

    assert_eq!(codes(&scene.act(close(MNQ))), ["no_position"]);
    assert_eq!(scene.turn(|turn| turn.resolve(contract("MNQ"), None)), contract(JUNE));
    assert_eq!(scene.turn(|turn| turn.resolve(contract("MNQ"), Some(Side::Buy))), contract(MNQ));
}

#[test]
fn a_null_position_list_is_not_read_as_flat() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(MNQ, 1, 10.0));

    scene.world().outage = Some(Outage::NullPositions);

    assert_eq!(scene.refusals(buy(MES, 1, 10.0)), ["unreadable"]);
    assert_eq!((scene.view().positions.len(), scene.stops().len()), (1, 1));
    assert!(scene.act(close(MNQ)).is_accepted());
    assert_eq!(scene.position(MNQ), 0);
}

#[test]
fn a_list_that_omits_a_position_blocks_entries_and_keeps_its_stop() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(MNQ, 1, 10.0));

    scene.world().exchange.deposit(contract(MNQ), -1);

    assert_eq!(scene.refusals(buy(MES, 1, 10.0)), ["position_mismatch"]);
    assert_eq!(codes(&scene.act(close(MNQ))), ["position_unconfirmed"]);
    assert!(scene.stops().len() == 1 && scene.has_alerted("position_mismatch"));
}

#[test]
fn a_bad_row_for_one_symbol_does_not_hold_up_the_exit_of_another() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(MNQ, 1, 10.0));
    scene.world().outage = Some(Outage::BadRow(contract(MES)));
    scene.world().replies.extend([Reply::Prompt, Reply::RequestLost]);

    scene.act(close(MNQ));
    (0..3).for_each(|_| scene.wait(2));

    assert_eq!(scene.position(MNQ), 0);
    assert_eq!(scene.refusals(buy(MNQ, 1, 10.0)), ["unreadable"]);
}
