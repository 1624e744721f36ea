//! A close never flips a position, and never leaves one bare.

use checkrein_faults::{Fault, Reply, Seam};
use checkrein_kernel::{Action, ExitReason};
use checkrein_trading::{Actor, Ask};

use crate::scene::*;

fn long_two() -> Scene {
    let mut scene = Scene::new(&[]);
    scene.accepted(with_target(buy(MNQ, 2, 10.0), 20.0));
    scene.wait(10);
    scene
}

#[test]
fn quick_exits_while_the_lists_lag_never_flip_the_position() {
    let mut scene = long_two();
    scene.lag(3);

    for _ in 0..12 {
        scene.place(sell(MNQ, 2));
        scene.act(close(MNQ));
        scene.act(Action::Reduce { contract: contract(MNQ), size: 1 });
        assert!(scene.position(MNQ) >= 0);
        scene.wait(1);
    }

    assert_eq!((scene.position(MNQ), scene.orders_at_broker()), (0, 0));
}

#[test]
fn a_close_takes_the_target_then_the_stop_and_only_then_sells() {
    let mut scene = long_two();
    scene.lag(1);
    scene.world().replies.extend([Reply::Queued; 2]);
    let mut seen = Vec::new();

    scene.act(close(MNQ));
    for _ in 0..8 {
        seen.push((scene.position(MNQ), scene.orders_at_broker(), scene.stops().len()));
        scene.wait(1);
    }

    seen.dedup();
    assert_eq!(seen, [(2, 2, 1), (2, 1, 1), (2, 0, 0), (0, 0, 0)]);
}

#[test]
fn a_close_that_crashes_after_cancelling_a_leg_is_finished_by_the_watcher() {
    let mut scene = long_two();
    let killed = scene.ask_with(&Ask::new(Actor::Agent, close(MNQ)), Seam::AfterSend, Fault::Crash);
    assert_eq!((killed, scene.position(MNQ)), (None, 2));

    scene.wait(1);

    assert_eq!((scene.position(MNQ), scene.orders_at_broker()), (0, 0));
}

#[test]
fn a_close_that_is_throttled_puts_the_stop_back_and_tries_again() {
    let mut scene = long_two();
    scene.world().replies.extend([Reply::Prompt, Reply::Prompt, Reply::Throttled]);

    assert!(!scene.act(close(MNQ)).is_accepted());
    assert_eq!((scene.position(MNQ), scene.stops()), (2, vec![(2, 19_990.0)]));

    scene.wait(11);
    assert_eq!((scene.position(MNQ), scene.orders_at_broker()), (0, 0));
}

#[test]
fn a_close_does_not_start_while_the_market_is_shut() {
    let mut scene = long_two();
    scene.wait_until("2027-01-11T17:30-05:00");

    assert_eq!(codes(&scene.act(close(MNQ))), ["market_closed"]);
    assert_eq!(scene.stops(), [(2, 19_990.0)]);
}

const FLAT_BY: &str = "discipline.flat_by = '15:50@America/New_York'";

#[test]
fn flat_by_closes_positions_cancels_entries_and_refuses_more() {
    let mut scene = Scene::new(&[FLAT_BY]);
    scene.accepted(buy(MNQ, 1, 10.0));
    scene.accepted(limit(buy(MES, 1, 10.0), 5_990.0));
    scene.wait_until("2027-01-11T15:49:59-05:00");
    assert_eq!(scene.orders_at_broker(), 3);

    scene.wait(1);

    assert_eq!((scene.position(MNQ), scene.orders_at_broker()), (0, 0));
    assert_eq!(scene.last_exit(), ExitReason::FlatBy);
    assert_eq!(scene.refusals(buy(MNQ, 1, 10.0)), ["past_flat_by"]);
}

#[test]
fn flat_by_comes_before_the_early_close_of_a_half_day() {
    let mut scene = Scene::at("2026-11-27T10:00-05:00", &[FLAT_BY]);
    scene.accepted(buy("AAPL", 10, 1.0));
    scene.wait_until("2026-11-27T12:49-05:00");
    assert_eq!(scene.position("AAPL"), 10);

    scene.wait(60);

    assert_eq!((scene.position("AAPL"), scene.last_exit()), (0, ExitReason::FlatBy));
}

#[test]
fn a_flat_by_that_was_slept_through_is_caught_up_at_the_next_open() {
    let mut scene = Scene::new(&[FLAT_BY]);
    scene.accepted(buy("AAPL", 10, 1.0));
    scene.rig.restart();

    scene.wait_until("2027-01-12T08:00-05:00");
    assert_eq!(scene.stops(), [(10, 199.0)]);
    scene.wait_until("2027-01-12T09:30-05:00");

    assert_eq!((scene.position("AAPL"), scene.last_exit()), (0, ExitReason::FlatBy));
}

#[test]
fn a_long_call_is_closed_in_the_session_before_it_expires() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(CALL, 1, 1.0));
    scene.wait_until("2027-01-14T15:29-05:00");
    assert_eq!(scene.position(CALL), 1);

    scene.wait(60);

    assert_eq!((scene.position(CALL), scene.last_exit()), (0, ExitReason::Expiry));
    assert_eq!(scene.refusals(buy(CALL, 1, 1.0)), ["expiring"]);
}
