//! What the owner opened is the owner's.

use checkrein_trading::Resolution;

use crate::scene::*;

fn holding(changes: &[&str]) -> Scene {
    let scene = Scene::new(&[&["holdings.AAPL = 500"], changes].concat());
    scene.world().exchange.deposit(contract("AAPL"), 500);
    scene
}

#[test]
fn neither_an_agent_nor_flat_by_nor_flatten_sells_a_holding() {
    let mut scene = holding(&["discipline.flat_by = '15:50@America/New_York'"]);
    assert_eq!(codes(&scene.act(close("AAPL"))), ["owners_position"]);
    assert!(scene.refusals(sell("AAPL", 100)).contains(&"owners_position"));
    scene.accepted(buy("AAPL", 10, 1.0));
    assert_eq!(scene.refusals(sell("AAPL", 11)), ["exit_too_large"]);

    scene.wait_until("2027-01-11T15:50-05:00");
    scene.turn(|turn| turn.flatten(true));

    assert_eq!(scene.position("AAPL"), 500);
}

#[test]
fn a_fall_in_a_holding_trips_no_limit() {
    let mut scene = holding(&[]);

    scene.set_price("AAPL", 100.0);

    assert_eq!(scene.view().pnl_today, dollars(0.0));
    scene.accepted(buy(MNQ, 1, 10.0));
}

#[test]
fn a_holding_counts_toward_total_notional() {
    let mut scene = holding(&["limits.total_notional = 101000"]);

    assert_eq!(scene.refusals(buy("MSFT", 3, 1.0)), ["total_notional"]);
    scene.accepted(buy("MSFT", 2, 1.0));
}

#[test]
fn a_position_opened_by_hand_is_left_alone_until_it_is_adopted() {
    let mut scene = Scene::new(&[]);
    scene.by_hand(MNQ, 2);
    scene.turn(|turn| turn.flatten(false));
    assert_eq!((scene.position(MNQ), scene.orders_at_broker()), (2, 0));

    scene.world().hand_over(contract(MNQ), 2);
    scene.turn(|turn| turn.adopt(contract(MNQ), Some(price(19_980.0))).unwrap());

    assert_eq!(scene.stops(), [(2, 19_980.0)]);
    scene.act(close(MNQ));
    assert_eq!(scene.position(MNQ), 0);
}

#[test]
fn a_split_is_no_loss_and_its_stop_can_be_rebased() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy("AAPL", 40, 4.0));
    scene.wait_until("2027-01-12T08:00-05:00");
    scene.world().exchange.deposit(contract("AAPL"), 120);
    scene.world().hand_over(contract("AAPL"), 120);
    scene.set_price("AAPL", 50.0);
    assert_eq!((scene.view().pnl_today, scene.view().tripped), (dollars(0.0), None));
    assert_eq!(scene.refusals(buy(MNQ, 1, 10.0)), ["position_mismatch"]);

    let split = Resolution::Split { new: 4, old: 1 };
    scene.turn(|turn| turn.resolve_position(contract("AAPL"), split).unwrap());

    assert_eq!((scene.stops(), scene.view().pnl_today), (vec![(160, 49.0)], dollars(0.0)));
}

#[test]
fn an_option_can_lose_its_whole_premium_whatever_its_stop() {
    let mut scene = Scene::new(&["limits.risk_per_trade = 100"]);

    let outcome = scene.place(buy(LATER_CALL, 1, 0.1));

    assert_eq!(codes(&outcome), ["risk_per_trade"]);
}
