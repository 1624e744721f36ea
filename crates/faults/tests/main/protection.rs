//! A position keeps a stop that fits it.

use checkrein_faults::Reply;
use checkrein_kernel::{Action, ExitReason};

use crate::scene::*;

fn covered(scene: &Scene) -> u32 {
    scene.stops().iter().map(|(size, _)| size).sum()
}

#[test]
fn the_stop_follows_an_entry_that_fills_in_parts_and_a_partial_sale() {
    let mut scene = Scene::new(&[]);
    scene.hold_fills();
    let entry = scene.accepted(limit(buy("AAPL", 200, 1.0), 200.0));

    scene.world().exchange.fill(entry, 100);
    scene.wait(6);
    assert_eq!(scene.stops(), [(100, 199.0)]);

    scene.world().exchange.fill(entry, 100);
    scene.wait(1);
    assert_eq!(covered(&scene), 200);

    scene.world().exchange.habits.slow_fills = 0;
    scene.accepted(sell("AAPL", 30));
    assert_eq!((scene.position("AAPL"), covered(&scene)), (170, 170));
}

#[test]
fn the_last_stop_cannot_be_cancelled_widened_or_shrunk_even_beside_a_target() {
    let mut scene = Scene::new(&[]);
    let order = scene.accepted(with_target(buy(MNQ, 2, 10.0), 20.0)).stop_leg();
    let moved = |to| Action::Modify { order, size: None, price: Some(price(to)) };

    assert_eq!(codes(&scene.act(Action::Cancel { order })), ["stop_needed"]);
    assert_eq!(
        codes(&scene.act(Action::Modify { order, size: Some(1), price: None })),
        ["stop_needed"]
    );
    assert_eq!(codes(&scene.act(moved(19_989.75))), ["stop_widened"]);
    assert!(scene.act(moved(19_995.0)).is_accepted());
    assert_eq!(scene.stops(), [(2, 19_995.0)]);
}

#[test]
fn shrinking_a_stop_keeps_a_tightening_that_is_not_yet_listed() {
    let mut scene = Scene::new(&[]);
    let order = scene.accepted(buy(MNQ, 2, 10.0)).stop_leg();
    scene.wait(10);
    scene.lag(3);

    scene.act(Action::Modify { order, size: None, price: Some(price(19_995.0)) });
    scene.place(sell(MNQ, 1));

    assert_eq!(scene.stops(), [(1, 19_995.0)]);
}

#[test]
fn a_stop_that_disappears_is_put_back_at_its_tightest() {
    let mut scene = Scene::new(&[]);
    let order = scene.accepted(buy(MNQ, 2, 10.0)).stop_leg();
    scene.act(Action::Modify { order, size: None, price: Some(price(19_995.0)) });

    scene.world().exchange.cancel(order);
    scene.wait(1);

    assert_eq!(scene.stops(), [(2, 19_995.0)]);
}

#[test]
fn a_position_whose_stop_the_broker_keeps_rejecting_is_closed() {
    let mut scene = Scene::new(&[]);
    let order = scene.accepted(buy(MNQ, 1, 10.0)).stop_leg();
    scene.world().exchange.cancel(order);
    scene.world().replies.extend([Reply::Throttled; 3]);

    (0..4).for_each(|_| scene.wait(5));

    assert_eq!((scene.position(MNQ), scene.last_exit()), (0, ExitReason::Unprotected));
    assert!(scene.has_alerted("unprotected"));
}

#[test]
fn a_resting_exit_is_cancelled_when_the_position_closes_another_way() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(MNQ, 1, 10.0));
    scene.accepted(limit(sell(MNQ, 1), 20_050.0));

    scene.set_price(MNQ, 19_990.0);

    assert_eq!((scene.position(MNQ), scene.orders_at_broker()), (0, 0));
}

#[test]
fn a_leftover_exit_that_fills_first_is_reversed_and_alerted() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(MNQ, 1, 10.0));
    scene.by_hand(MNQ, -1);
    scene.world().exchange.set_price(contract(MNQ), price(19_990.0));
    assert_eq!(scene.position(MNQ), -1);

    scene.wait(1);

    assert_eq!((scene.position(MNQ), scene.last_exit()), (0, ExitReason::Repair));
    assert!(scene.has_alerted("accidental_position"));
}

#[test]
fn what_a_leftover_exit_took_from_the_owner_is_bought_back() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(MNQ, 2, 10.0));
    scene.by_hand(MNQ, -2);
    scene.by_hand(MNQ, 3);

    scene.set_price(MNQ, 19_990.0);

    assert_eq!((scene.position(MNQ), scene.orders_at_broker()), (3, 0));
    assert!(scene.has_alerted("accidental_position"));
}
