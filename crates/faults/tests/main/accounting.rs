//! Money comes from fills, and a daily limit holds for the day.

use checkrein_faults::Fault;
use checkrein_kernel::{ExitReason, Trip};

use crate::scene::*;

#[test]
fn a_stop_that_fills_in_three_pieces_is_one_loss() {
    let mut scene = Scene::new(&[]);
    let stop = scene.accepted(buy(MNQ, 3, 10.0)).stop_leg();
    scene.hold_fills();
    scene.set_price(MNQ, 19_990.0);

    for _ in 0..3 {
        scene.world().exchange.fill(stop, 1);
        scene.wait(1);
    }

    let view = scene.view();
    assert_eq!((view.losses_today, view.loss_streak, view.realised_today), (1, 1, dollars(-63.66)));
}

#[test]
fn a_gain_smaller_than_its_fees_is_a_loss() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(MNQ, 1, 10.0));
    scene.set_price(MNQ, 20_000.5);

    scene.act(close(MNQ));

    let view = scene.view();
    assert_eq!((view.losses_today, view.realised_today), (1, dollars(-0.22)));
}

#[test]
fn a_stop_that_is_gapped_through_loses_what_the_fill_says() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(MNQ, 1, 10.0));

    scene.set_price(MNQ, 19_950.0);

    assert_eq!(scene.view().realised_today, dollars(-101.22));
}

#[test]
fn an_entry_must_fit_in_what_is_left_of_the_daily_limit() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy("AAPL", 100, 1.0));
    scene.set_price("AAPL", 195.5);
    assert_eq!(scene.view().daily_loss_left, dollars(50.0));

    assert_eq!(scene.refusals(buy("AAPL", 100, 2.0)), ["daily_loss"]);
    scene.accepted(buy("AAPL", 25, 2.0));
}

/// The owner's own shares have taken the account to its limit, on open equity alone.
fn tripped() -> Scene {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(MNQ, 1, 10.0));
    scene.accepted(limit(buy(MES, 1, 10.0), 5_990.0));
    scene.by_hand("AAPL", 100);
    scene.set_price("AAPL", 195.0);
    scene
}

#[test]
fn reaching_the_daily_limit_closes_ours_cancels_entries_and_leaves_the_owners() {
    let scene = tripped();

    assert_eq!(
        (scene.position(MNQ), scene.orders_at_broker(), scene.position("AAPL")),
        (0, 0, 100)
    );
    assert_eq!(scene.last_exit(), ExitReason::DailyLoss);
    assert!(scene.has_alerted("tripped"));
}

#[test]
fn a_tripped_limit_outlasts_a_recovery_a_restart_lost_caches_and_a_looser_mandate() {
    let mut scene = tripped();
    scene.set_price("AAPL", 200.0);
    scene.by_hand("AAPL", -100);

    scene.world().suffer(Fault::PowerCut);
    let (home, ledger) = (scene.rig.home(), scene.rig.home().account("live").join("ledger"));
    for cache in ["snapshot", "seal"] {
        home.disk().remove(&ledger.with_extension(cache)).unwrap();
    }
    scene.rig.write_mandate(&mandate(&["limits.daily_loss = 5000"]));
    scene.wait(1);

    assert_eq!(scene.view().tripped, Some(Trip::DailyLoss));
    assert_eq!(scene.refusals(buy(MNQ, 1, 10.0)), ["limit_tripped"]);
    scene.wait_until("2027-01-11T18:00-05:00");
    scene.accepted(buy(MNQ, 1, 10.0));
}

#[test]
fn a_looser_mandate_waits_for_the_next_day_and_a_tighter_one_does_not() {
    let mut scene = Scene::new(&["limits.order_size = 2"]);
    scene.accepted(buy(MES, 1, 10.0));

    scene.rig.write_mandate(&mandate(&["limits.order_size = 3", "limits.risk_per_trade = 100"]));

    assert_eq!(scene.refusals(buy(MNQ, 3, 10.0)), ["order_size"]);
    assert_eq!(scene.refusals(buy(MNQ, 2, 40.0)), ["risk_per_trade"]);
    scene.wait_until("2027-01-11T18:00-05:00");
    scene.accepted(buy(MNQ, 3, 10.0));
}

#[test]
fn a_looser_mandate_applies_at_once_on_a_day_that_has_not_traded() {
    let mut scene = Scene::new(&["limits.order_size = 2"]);

    scene.rig.write_mandate(&mandate(&["limits.order_size = 3"]));

    assert!(scene.place(buy(MNQ, 3, 10.0)).is_accepted());
}

#[test]
fn calling_a_traded_account_practice_does_not_lift_its_approvals_that_day() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(MES, 1, 10.0));
    scene.turn(|turn| turn.disarm().unwrap());

    scene.rig.write_mandate(&mandate(&["practice = true"]));

    scene.ticket(buy(MNQ, 1, 10.0));
    assert_eq!(scene.entries_at_broker(), 1);
}
