//! An order is sent at most once.

use checkrein_faults::{Fault, Outage, Reply, Seam};
use checkrein_kernel::{Action, Answer, OrderId};
use checkrein_market::Duration;
use checkrein_trading::Outcome;

use crate::scene::*;

fn is_unknown(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Sent { answer: Answer::Unknown(_), .. })
}

#[test]
fn an_order_whose_reply_was_lost_exists_once_after_any_kind_of_retry() {
    for lag in [0, 3] {
        let (mut scene, entry) = (Scene::new(&[]), buy(MNQ, 1, 10.0));
        scene.lag(lag);
        scene.world().replies.push_back(Reply::ReplyLost);
        assert!(is_unknown(&scene.try_ask(&ask(entry, "a")).unwrap()));

        let retry = scene.try_ask(&ask(entry, "a"));
        scene.rig.restart();
        scene.wait(0);
        let retries = [
            retry,
            scene.try_ask(&ask(entry, "a")),
            scene.try_ask(&ask(entry, "b")),
            Some(scene.place(entry)),
        ];

        for retry in retries {
            assert!(matches!(retry, Some(Outcome::Sent { order: OrderId(1), repeat: true, .. })));
        }
        assert_eq!(scene.entries_at_broker(), 1);
    }
}

#[test]
fn an_unknown_outcome_blocks_entries_but_not_exits() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(MES, 1, 10.0));
    scene.wait(120);
    scene.world().replies.push_back(Reply::RequestLost);
    scene.world().exchange.habits.lag = Duration::minutes(1);
    assert!(is_unknown(&scene.place(buy(MNQ, 1, 10.0))));

    assert_eq!(scene.refusals(buy(MYM, 1, 10.0)), ["order_unknown"]);
    scene.act(close(MES));
    scene.wait(31);
    assert_eq!(scene.view().orders.iter().filter(|order| order.status == "unknown").count(), 2);
    assert_eq!(scene.position(MES), 0);
}

#[test]
fn the_owner_can_settle_an_unknown_outcome() {
    let mut scene = Scene::new(&[]);
    scene.world().replies.push_back(Reply::RequestLost);
    scene.world().exchange.habits.lag = Duration::minutes(1);
    scene.place(buy(MNQ, 1, 10.0));

    scene.turn(|turn| turn.resolve_order(OrderId(1)).unwrap());

    assert!(scene.view().orders.is_empty());
    scene.accepted(buy(MNQ, 1, 10.0));
}

#[test]
fn a_request_id_cannot_be_used_for_another_order() {
    let mut scene = Scene::new(&[]);
    scene.try_ask(&ask(buy(MNQ, 1, 10.0), "a"));

    let outcome = scene.try_ask(&ask(buy(MNQ, 2, 10.0), "a")).unwrap();

    assert_eq!(codes(&outcome), ["request_id_reused"]);
}

#[test]
fn a_refusal_is_not_remembered_under_its_request_id() {
    let (mut scene, entry) = (Scene::new(&[]), ask(buy(MNQ, 1, 10.0), "a"));
    scene.world().outage = Some(Outage::NullPositions);
    assert_eq!(codes(&scene.try_ask(&entry).unwrap()), ["unreadable"]);

    scene.world().outage = None;

    assert!(scene.try_ask(&entry).unwrap().is_accepted());
}

#[test]
fn a_crash_between_intent_and_send_is_settled_as_unsent_by_two_whole_lists() {
    let (mut scene, entry) = (Scene::new(&[]), ask(buy(MNQ, 1, 10.0), "a"));
    assert_eq!(scene.ask_with(&entry, Seam::BeforeSend, Fault::Crash), None);

    for outage in [Outage::NoOrders, Outage::NoOrders, Outage::NoOrders] {
        scene.world().outage = Some(outage);
        assert_eq!(scene.view().orders[0].status, "unknown");
    }
    scene.world().outage = None;
    assert_eq!(scene.view().orders[0].status, "unknown");
    scene.world().outage = Some(Outage::NullPositions);
    assert_eq!(scene.view().orders[0].status, "unknown");
    scene.world().outage = None;
    assert!(scene.view().orders.is_empty());

    assert!(scene.try_ask(&entry).unwrap().is_accepted());
    assert_eq!(scene.entries_at_broker(), 1);
}

#[test]
fn a_slow_clock_does_not_give_up_on_an_order_that_is_still_on_its_way() {
    let (mut scene, entry) = (Scene::new(&[]), ask(buy(MNQ, 1, 10.0), "a"));
    scene.world().suffer(Fault::ClockJump(Duration::seconds(-45)));
    scene.wait(60);
    scene.lag(3);
    scene.world().replies.push_back(Reply::TimedOut);

    (0..5).for_each(|_| drop(scene.try_ask(&entry)));
    scene.wait(10);

    assert_eq!(scene.entries_at_broker(), 1);
}

#[test]
fn a_power_cut_as_the_order_leaves_does_not_let_a_retry_repeat_it() {
    let (mut scene, entry) = (Scene::new(&[]), ask(buy(MNQ, 1, 10.0), "a"));
    assert_eq!(scene.ask_with(&entry, Seam::AfterSend, Fault::PowerCut), None);
    scene.wait(1);

    let retry = scene.try_ask(&entry).unwrap();

    assert!(matches!(retry, Outcome::Sent { answer: Answer::Accepted, repeat: true, .. }));
    assert_eq!((scene.entries_at_broker(), scene.stops()), (1, vec![(1, 19_990.0)]));
}

#[test]
fn a_halt_between_admission_and_sending_sends_nothing() {
    let mut scene = Scene::new(&[]);

    let outcome = scene.ask_with(&ask(buy(MNQ, 1, 10.0), "a"), Seam::AfterSync, Fault::Halt);

    assert_eq!(codes(&outcome.unwrap()), ["halted"]);
    assert_eq!(scene.entries_at_broker(), 0);
    assert!(scene.view().orders.is_empty());
}

#[test]
fn a_cancel_that_the_broker_refuses_leaves_the_order_open_and_says_so() {
    let mut scene = Scene::new(&[]);
    let order = scene.accepted(limit(buy(MNQ, 1, 10.0), 19_990.0));
    scene.world().replies.push_back(Reply::Throttled);

    let outcome = scene.act(Action::Cancel { order });

    assert!(matches!(outcome, Outcome::Sent { answer: Answer::Rejected(_), .. }));
    assert_eq!(scene.view().orders[0].status, "working");
}

#[test]
fn a_cancel_that_is_accepted_and_has_no_effect_frees_no_exposure() {
    let mut scene = Scene::new(&[]);
    let order = scene.accepted(limit(buy(MNQ, 5, 10.0), 19_990.0));
    scene.world().replies.push_back(Reply::RejectedLater);
    scene.act(Action::Cancel { order });

    assert_eq!(scene.refusals(buy(MNQ, 1, 10.0)), ["position_size"]);
    assert_eq!(scene.view().orders[0].status, "working");
}

#[test]
fn closing_entering_and_closing_again_within_a_minute_sends_both_closes() {
    let mut scene = Scene::new(&[]);

    for _ in 0..2 {
        scene.accepted(buy(MNQ, 1, 10.0));
        assert_eq!(scene.position(MNQ), 1);
        scene.accepted(sell(MNQ, 1));
        assert_eq!(scene.position(MNQ), 0);
    }
}

#[test]
fn a_refused_cancel_is_not_taken_for_a_refusal_of_the_order() {
    let (mut scene, entry) = (Scene::new(&[]), limit(buy(MNQ, 1, 10.0), 19_990.0));
    scene.lag(1);
    scene.world().replies.push_back(Reply::TimedOut);
    scene.place(entry);
    assert!(!scene.act(Action::Cancel { order: OrderId(1) }).is_accepted());
    scene.wait(3);

    assert!(matches!(scene.place(entry), Outcome::Sent { repeat: true, .. }));
}
