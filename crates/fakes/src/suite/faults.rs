//! What an account does when its broker or the network fails. No order is ever duplicated, and no
//! position is left without a stop unless there is an alert.

use checkrein_kernel::{Action, Answer, OrderKind};
use checkrein_market::{Duration, Side};
use checkrein_trading::Outcome;

use super::{Outside, Rig, codes, files_with, price};
use crate::{Fault, eventually};

const ALWAYS: usize = usize::MAX;

impl<V: Outside> Rig<V> {
    /// How many placements have reached the server.
    pub fn placements(&self) -> usize {
        self.venue.server().calls(V::ROUTES.place).len()
    }

    pub fn fail(&self, route: &str, fault: Fault, times: usize) {
        self.venue.server().fail(route, fault, times);
    }

    /// Ends all faults, and lets things settle.
    pub fn heal(&mut self) {
        self.venue.server().heal();
        self.settle();
    }
}

fn is_unknown(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Sent { answer: Answer::Unknown(_), .. })
}

pub fn a_reply_that_is_lost_or_garbled_after_a_fill_duplicates_nothing<V: Outside>(
    mut rig: Rig<V>,
) {
    for fault in [Fault::ReplyLost, Fault::StatusAfter(500), Fault::Html] {
        let before = rig.placements();
        rig.fail(V::ROUTES.place, fault, 1);

        assert!(is_unknown(&rig.act(rig.buy(1))));
        rig.restart();
        rig.watch();
        assert!(matches!(rig.act(rig.buy(1)), Outcome::Sent { repeat: true, .. }));
        rig.settle();

        rig.assert_holds(1);
        assert_eq!(rig.placements(), before + 1);
        rig.accepted(rig.close());
        rig.settle();
    }
    rig.assert_flat();
}

pub fn a_request_that_was_lost_is_settled_as_unsent_and_never_resent<V: Outside>(mut rig: Rig<V>) {
    rig.fail(V::ROUTES.place, Fault::RequestLost, 1);

    assert!(is_unknown(&rig.act(rig.buy(1))));
    assert_eq!(codes(&rig.act(rig.buy(2))), ["order_unknown"]);
    rig.settle();

    rig.assert_flat();
    rig.assert_alerted("order_unknown");
    assert_eq!(rig.placements(), 1);
    rig.open(2);
}

pub fn a_lost_reply_to_an_exit_flips_nothing<V: Outside>(mut rig: Rig<V>) {
    rig.open(2);
    rig.fail(V::ROUTES.place, Fault::ReplyLost, 1);

    rig.act(rig.close());
    rig.act(rig.close());
    rig.settle();

    rig.assert_flat();
    assert_eq!(rig.placements(), 2);
}

pub fn a_login_that_ends_mid_run_is_renewed<V: Outside>(mut rig: Rig<V>) {
    rig.open(1);
    rig.venue.expire_login();

    rig.accepted(rig.close());
    rig.settle();
    rig.fail(V::ROUTES.place, Fault::Status(401), 1);
    assert!(!rig.act(rig.buy(1)).is_accepted());
    rig.settle();

    rig.assert_flat();
    assert_eq!(rig.placements(), 3);
}

pub fn a_throttled_order_is_not_repeated<V: Outside>(mut rig: Rig<V>) {
    rig.fail(V::ROUTES.place, Fault::Status(429), 1);
    assert!(!rig.act(rig.buy(1)).is_accepted());
    rig.settle();
    rig.assert_flat();
    assert_eq!(rig.placements(), 1);
    rig.open(1);

    // The legs are gone by the time that the exit is turned away.
    rig.fail(V::ROUTES.place, Fault::Status(429), 1);
    rig.act(rig.close());
    rig.watch();
    assert!(rig.venue.held() == 0 || rig.venue.under_stops() == 1 || !rig.alerts().is_empty());
    rig.settle();

    rig.assert_flat();
}

/// Not for a connector, whose program does not pass on the broker's status.
pub fn an_exit_that_is_turned_away_goes_again_at_once_and_then_each_second<V: Outside>(
    mut rig: Rig<V>,
) {
    for status in [401, 429] {
        rig.open(1);
        rig.fail(V::ROUTES.place, Fault::Status(status), 1);
        assert!(rig.act(rig.close()).is_accepted(), "{status}");
        assert_eq!(rig.venue.held(), 0);
        rig.settle();
    }
    rig.open(1);
    let before = rig.placements();
    rig.fail(V::ROUTES.place, Fault::Status(429), ALWAYS);
    assert!(!rig.act(rig.close()).is_accepted());
    assert_eq!(rig.placements(), before + 2);
    rig.assert_alerted("unprotected");

    rig.venue.server().heal();
    rig.clock.advance(Duration::seconds(1));
    rig.watch();

    assert_eq!(rig.venue.held(), 0);
    rig.settle();
    rig.assert_flat();
}

pub fn a_broker_that_fails_every_call_is_alerted_on_and_recovers<V: Outside>(mut rig: Rig<V>) {
    rig.open(1);
    for fault in [Fault::Status(500), Fault::Status(429), Fault::Status(401), Fault::Html] {
        let alerts = rig.alerts().len();
        rig.fail("*", fault, ALWAYS);

        rig.settle();
        assert!(codes(&rig.act(rig.buy(2))).contains(&"unreadable"));
        assert!(rig.alerts()[alerts..].contains(&"unreadable".into()));
        rig.heal();

        rig.assert_holds(1);
    }
    assert_eq!(rig.placements(), 1);
}

pub fn a_null_or_failing_list_is_never_taken_for_an_empty_one<V: Outside>(mut rig: Rig<V>) {
    rig.open(1);
    let orders = rig.state().orders;
    for route in [V::ROUTES.positions, V::ROUTES.orders, V::ROUTES.fills] {
        for fault in [Fault::NullLists, Fault::Html] {
            rig.fail(route, fault, ALWAYS);

            rig.settle();
            assert!(codes(&rig.act(rig.buy(2))).contains(&"unreadable"), "{route}");
            assert_eq!(rig.state().orders, orders, "{route}");
            rig.heal();

            rig.assert_holds(1);
        }
    }
    assert_eq!(rig.placements(), 1);
}

pub fn a_position_can_be_closed_while_the_position_list_is_null<V: Outside>(mut rig: Rig<V>) {
    rig.open(2);
    rig.fail(V::ROUTES.positions, Fault::NullLists, ALWAYS);

    rig.accepted(rig.close());
    rig.settle();

    assert_eq!(rig.venue.held(), 0);
    rig.heal();
    rig.assert_flat();
}

pub fn a_cancel_that_fails_is_not_taken_for_done<V: Outside>(mut rig: Rig<V>) {
    let order = rig.accepted(rig.entry(Side::Buy, 1, OrderKind::Limit(price(198))));
    rig.settle();
    rig.fail(V::ROUTES.cancel, Fault::Status(500), 1);

    assert!(is_unknown(&rig.act(Action::Cancel { order })));
    rig.settle();

    rig.assert_holds(0);
    assert!(rig.state().order(order).is_some());
    assert_eq!(rig.venue.server().calls(V::ROUTES.cancel).len(), 1);
}

pub fn a_stop_that_cannot_be_placed_is_alerted_on<V: Outside>(mut rig: Rig<V>) {
    rig.venue.limit_fills(1);
    rig.accepted(rig.entry(Side::Buy, 3, OrderKind::Limit(price(201))));
    rig.fail(V::ROUTES.place, Fault::Status(500), ALWAYS);

    rig.settle();
    assert!(rig.venue.under_stops() == 1 || !rig.alerts().is_empty());
    rig.heal();

    assert_eq!(rig.venue.held(), i64::from(rig.venue.under_stops()));
}

pub fn repeated_and_reordered_events_count_each_fill_once<V: Outside>(mut rig: Rig<V>) {
    rig.venue.scramble_events();
    rig.open_sockets();
    eventually("it subscribed", || rig.venue.subscriptions() != Some(0));
    rig.open(3);

    rig.venue.trade_at(price(194));
    eventually("the watcher recorded the stop", || {
        rig.clock.advance(Duration::from_millis(100));
        rig.watch();
        rig.recorded().positions.is_empty()
    });
    rig.settle();

    rig.assert_flat();
    assert_eq!((rig.state().day.losses, rig.placements()), (1, 1));
}

/// For a connector, the socket is the pipe to its program.
pub fn a_dropped_socket_is_reopened_and_what_it_missed_is_read<V: Outside>(mut rig: Rig<V>) {
    rig.open_sockets();
    eventually("it subscribed", || rig.venue.subscriptions() != Some(0));
    rig.open(1);
    let (opened, subscribed) = (rig.venue.server().sockets_opened(), rig.venue.subscriptions());

    rig.venue.server().drop_sockets();
    rig.venue.trade_at(price(211));
    eventually("it subscribed again", || {
        subscribed.is_none() || rig.venue.subscriptions() > subscribed
    });
    eventually("the watcher recorded the target", || {
        rig.clock.advance(Duration::from_millis(100));
        rig.watch();
        rig.recorded().positions.is_empty()
    });
    rig.settle();

    rig.assert_flat();
    assert!(rig.venue.server().sockets_opened() > opened);
}

pub fn a_complaint_that_quotes_the_keys_is_stored_without_them<V: Outside>(mut rig: Rig<V>) {
    rig.fail(V::ROUTES.place, Fault::Echo, 1);
    let outcome = rig.act(rig.buy(1));
    rig.venue.expire_login();
    rig.venue.server().heal();
    rig.settle();
    rig.fail("*", Fault::Echo, ALWAYS);
    rig.clock.advance(Duration::hours(30));
    rig.settle();

    let shown = format!("{outcome:?} {:?}", rig.turn().troubles().collect::<Vec<_>>());
    assert!(!format!("{shown} {:?}", rig.agent).contains("PLANTED"), "{shown}");
    let (files, store) =
        (files_with(rig.home.path(), "PLANTED"), rig.home.path().join("credentials"));
    assert!(!files.is_empty() && files.iter().all(|file| file.starts_with(&store)), "{files:?}");
}
