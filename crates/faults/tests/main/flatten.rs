//! Getting flat needs only the broker.

use checkrein_faults::{Fault, Outage, Reply};
use checkrein_kernel::{Action, Bracket, ExitReason, OrderId, Proposal};

use crate::scene::*;

/// Long, with a bracket, and with another entry resting.
fn exposed() -> Scene {
    let mut scene = Scene::new(&[]);
    scene.accepted(with_target(buy(MNQ, 2, 10.0), 20.0));
    scene.accepted(limit(buy(MES, 1, 10.0), 5_990.0));
    scene.wait(10);
    scene
}

/// From a new process, as the command does.
fn flatten(scene: &mut Scene) {
    scene.rig.restart();
    scene.turn(|turn| turn.flatten(false));
}

#[track_caller]
fn assert_flat(scene: &Scene) {
    assert_eq!((scene.position(MNQ), scene.orders_at_broker()), (0, 0));
}

#[track_caller]
fn assert_recorded(scene: &mut Scene) {
    scene.wait(1);
    assert!(!scene.rig.audit().unwrap().state.has_exposure());
    assert_eq!(scene.last_exit(), ExitReason::Flatten);
}

#[test]
fn flatten_works_while_halted() {
    let mut scene = exposed();
    scene.world().suffer(Fault::Halt);

    flatten(&mut scene);

    assert_flat(&scene);
    assert_recorded(&mut scene);
}

#[test]
fn flatten_works_over_every_limit() {
    let mut scene = exposed();
    let tighter = ["limits.order_size = 1", "limits.position_size = 1", "limits.open_symbols = 1"];
    scene.rig.write_mandate(&mandate(&tighter));

    flatten(&mut scene);

    assert_flat(&scene);
}

#[test]
fn flatten_works_with_a_broken_mandate_and_entries_do_not() {
    let mut scene = exposed();
    scene.rig.write_mandate("[accounts.live");
    assert_eq!(scene.refusals(buy(MYM, 1, 10.0)), ["unreadable"]);

    flatten(&mut scene);

    assert_flat(&scene);
    assert_recorded(&mut scene);
}

#[test]
fn flatten_works_with_a_damaged_ledger_and_is_recorded_after_the_repair() {
    let mut scene = exposed();
    scene.rig.damage_ledger(20);
    assert!(scene.refusals(buy(MYM, 1, 10.0)).contains(&"unreadable"));

    flatten(&mut scene);

    assert_flat(&scene);
    scene.rig.repair();
    assert!(scene.rig.home().is_halted());
    assert_recorded(&mut scene);
}

#[test]
fn flatten_works_with_a_stuck_lock_and_is_recorded_afterwards() {
    let mut scene = exposed();
    scene.world().lock_stuck = true;

    flatten(&mut scene);

    assert_flat(&scene);
    scene.world().lock_stuck = false;
    assert_recorded(&mut scene);
}

#[test]
fn flatten_works_on_a_full_disk_and_is_recorded_afterwards() {
    let mut scene = exposed();
    scene.world().disk_full = true;
    assert_eq!(scene.refusals(buy(MYM, 1, 10.0)), ["unreadable"]);

    flatten(&mut scene);

    assert_flat(&scene);
    scene.world().disk_full = false;
    assert_recorded(&mut scene);
}

#[test]
fn flattens_from_many_processes_on_a_full_disk_sell_once_while_the_lists_lag() {
    let mut scene = exposed();
    scene.world().disk_full = true;
    scene.lag(3);

    for _ in 0..15 {
        flatten(&mut scene);
        assert!(scene.position(MNQ) >= 0);
        scene.wait(1);
    }

    assert_flat(&scene);
}

#[test]
fn an_exit_sent_without_the_ledger_is_remembered_after_a_power_cut() {
    // A cut may spare what was not synced, so the dice are thrown several times.
    for seconds in 1..9 {
        let mut scene = Scene::new(&[]);
        scene.accepted(Proposal { bracket: Bracket::default(), ..buy("AAPL", 1, 0.0) });
        (0..seconds).for_each(|_| scene.wait(1));
        scene.hold_fills();
        scene.world().lock_stuck = true;
        flatten(&mut scene);
        scene.world().lock_stuck = false;
        scene.world().outage = Some(Outage::NoOrders);

        scene.world().suffer(Fault::PowerCut);
        flatten(&mut scene);

        assert_eq!((scene.position("AAPL"), scene.orders_at_broker()), (1, 1));
    }
}

#[test]
fn the_watcher_finishes_a_flatten_that_the_ledger_could_not_record() {
    let mut scene = exposed();
    scene.world().disk_full = true;
    scene.lag(3);

    flatten(&mut scene);
    (0..3).for_each(|_| scene.wait(7));

    assert_flat(&scene);
}

#[test]
fn an_exit_that_was_lost_just_before_the_disk_filled_is_sent_again() {
    let mut scene = Scene::new(&[]);
    scene.accepted(Proposal { bracket: Bracket::default(), ..buy("AAPL", 1, 0.0) });
    scene.wait(10);
    scene.lag(1);
    scene.world().replies.push_back(Reply::RequestLost);
    scene.act(close("AAPL"));
    scene.world().disk_full = true;

    scene.wait(10);

    assert_eq!(scene.position("AAPL"), 0);
}

#[test]
fn an_agent_cannot_change_an_order_without_the_ledger() {
    let mut scene = exposed();
    scene.world().disk_full = true;

    let outcome =
        scene.act(Action::Modify { order: OrderId(2), size: None, price: Some(price(19_995.0)) });

    assert_eq!(codes(&outcome), ["unreadable"]);
}

#[test]
fn flat_by_is_carried_out_on_a_full_disk() {
    let mut scene = Scene::new(&["discipline.flat_by = '15:50@America/New_York'"]);
    scene.accepted(with_target(buy(MNQ, 2, 10.0), 20.0));
    scene.world().disk_full = true;

    scene.wait_until("2027-01-11T15:50-05:00");

    assert_flat(&scene);
}

#[test]
fn a_close_that_meets_a_full_disk_reports_the_exit_that_it_sent() {
    let mut scene = exposed();
    scene.world().disk_full = true;

    assert!(scene.act(close(MNQ)).is_accepted());
    assert_eq!(scene.position(MNQ), 0);
}

#[test]
fn an_entry_that_never_arrived_does_not_hold_up_a_flatten_that_is_repeated() {
    let mut scene = exposed();
    scene.lag(1);
    scene.world().replies.push_back(Reply::RequestLost);
    scene.place(buy(MNQ, 1, 10.0));

    for _ in 0..4 {
        flatten(&mut scene);
        scene.wait(3);
    }

    assert_flat(&scene);
    assert!(scene.view().orders.is_empty());
}
