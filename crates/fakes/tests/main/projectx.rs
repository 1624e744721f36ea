//! ProjectX, and what is peculiar to it.

use std::sync::Arc;

use checkrein_brokers::{
    Clock, Feed, Tapes,
    remote::{Link, Secret, Socket, check_logins},
};
use checkrein_fakes::{
    Fault, ProjectX, eventually,
    suite::{Outside, Rig, Venue, codes, price},
};
use checkrein_kernel::{Action, Answer, Bracket, Level, OrderKind, Proposal};
use checkrein_market::{Catalog, Duration, Money, Side, Timeframe};
use checkrein_trading::Outcome;
use serde_json::{Value, json};

checkrein_fakes::contract_suite!(ProjectX);
checkrein_fakes::outside_suite!(ProjectX);
checkrein_fakes::suite_tests!(
    ProjectX,
    faults,
    an_exit_that_is_turned_away_goes_again_at_once_and_then_each_second
);

const PLACE: &str = "POST /api/Order/place";
const LOGIN: &str = "POST /api/Auth/loginKey";
const BARS: &str = "POST /api/History/retrieveBars";

fn rig() -> Rig<ProjectX> {
    Rig::new()
}

fn refusal(code: u8) -> Fault {
    Fault::Body(json!({"success": false, "errorCode": code, "errorMessage": null}))
}

fn answer(outcome: Outcome) -> Answer {
    let Outcome::Sent { answer, .. } = outcome else { panic!("{outcome:?}") };
    answer
}

fn link(rig: &Rig<ProjectX>, clock: Arc<dyn Clock>) -> Link {
    Link { home: rig.home.clone(), clock, connection: Venue::connection(&rig.venue) }
}

#[test]
fn bracket_ticks_are_signed_from_the_fill() {
    let mut rig = rig();
    let bracket =
        Bracket { stop: Some(Level::Price(price(203))), target: Some(Level::Price(price(190))) };

    rig.open(1);
    rig.accepted(rig.close());
    rig.accepted(Action::Place(Proposal {
        bracket,
        ..Proposal::new(rig.contract(), Side::Sell, 1, OrderKind::Market)
    }));

    let ticks = |call: &checkrein_fakes::Call| {
        ["stopLossBracket", "takeProfitBracket"].map(|leg| call.body[leg]["ticks"].as_i64())
    };
    let sent: Vec<_> = rig.venue.server.calls(PLACE).iter().map(ticks).collect();
    assert_eq!(sent, [[Some(-20), Some(40)], [None, None], [Some(12), Some(-40)]]);
}

#[test]
fn a_fill_costs_its_fees_and_its_commission() {
    let mut rig = rig();

    rig.open(1);

    assert_eq!(rig.state().realised, Money::new(-61, 2));
}

#[test]
fn a_code_means_what_its_own_endpoint_says() {
    let mut rig = rig();
    for (code, is_open) in [(4, false), (5, false), (6, true), (7, true), (99, true)] {
        rig.fail(PLACE, refusal(code), 1);
        assert_eq!(
            matches!(answer(rig.act(rig.buy(1))), Answer::Unknown(_)),
            is_open,
            "placing, {code}"
        );
        rig.settle();
    }
    let order = rig.accepted(rig.entry(Side::Buy, 1, OrderKind::Limit(price(198))));
    for (code, is_open) in [(3, false), (4, true), (5, true), (6, false)] {
        rig.fail(ProjectX::ROUTES.cancel, refusal(code), 1);
        let answer = answer(rig.act(Action::Cancel { order }));
        assert_eq!(
            (matches!(answer, Answer::Unknown(_)), answer == Answer::Accepted),
            (is_open, false),
            "cancelling, {code}"
        );
        rig.settle();
        assert!(rig.state().order(order).is_some());
    }
}

#[test]
fn the_wrong_bracket_mode_is_explained_and_its_rejected_order_changes_nothing() {
    let mut rig = rig();
    rig.venue.book().has_auto_oco = false;

    assert!(answer(rig.act(rig.buy(1))).to_string().contains("enable Auto OCO Brackets"));
    rig.settle();

    rig.assert_flat();
}

#[test]
fn no_entry_is_sent_in_a_contract_that_is_worth_more_than_we_think() {
    let mut rig = rig();
    rig.venue.book().respecify("tickValue", json!(5));

    assert!(answer(rig.act(rig.buy(1))).to_string().contains("[instruments.MNQ]"));

    assert_eq!(rig.placements(), 0);
}

#[test]
fn a_token_is_renewed_before_it_ends_without_a_new_login() {
    let mut rig = rig();

    for _ in 0..3 {
        rig.clock.advance(Duration::hours(21));
        rig.settle();
        rig.assert_flat();
    }

    let count = |route| rig.venue.server.calls(route).len();
    assert_eq!((count(LOGIN), count("POST /api/Auth/validate")), (1, 3));
}

#[test]
fn a_wrong_key_is_explained_and_not_tried_again_at_once() {
    let rig = rig();
    let mut connection = Venue::connection(&rig.venue);
    connection.secret = Secret::new("mistyped");
    connection.save(&rig.home, "other").unwrap();
    let clock: Arc<dyn Clock> = rig.clock.clone();

    let [_, checked] = [(); 2].map(|()| check_logins(&rig.home, &clock));

    assert_eq!(checked[0].1.as_ref().unwrap().name, "50KTC-V2-1001");
    assert!(
        checked[1].1.as_ref().unwrap_err().to_string().contains("user name or API key is wrong")
    );
    assert_eq!(rig.venue.server.calls(LOGIN).len(), 2);
}

#[test]
fn a_read_outside_a_turn_backs_off_and_tries_again() {
    let rig = rig();
    rig.fail("POST /api/Account/search", Fault::Status(429), 1);
    rig.fail("POST /api/Account/search", Fault::Status(503), 1);

    let account = link(&rig, rig.clock.clone()).check().unwrap();

    assert_eq!((account.balance, rig.venue.server.heal()), (Some(Money::new(50_000, 0)), 0));
}

#[test]
fn an_agent_that_loops_leaves_room_for_exits() {
    let mut rig = rig();
    rig.open(1);
    rig.fail(PLACE, refusal(2), usize::MAX);

    let answers: Vec<_> = (0..60).map(|_| answer(rig.act(rig.buy(2))).to_string()).collect();
    rig.venue.server.heal();
    rig.accepted(rig.close());

    assert!(answers.iter().any(|answer| answer.contains("kept for exits")), "{answers:?}");
    assert_eq!(rig.venue.held(), 0);
    assert_eq!(rig.venue.book().throttled(), 0);
}

/// Looks at the account until looking costs no call, since the last report is used again.
fn use_half_the_budget(rig: &mut Rig<ProjectX>) {
    (0..25).for_each(|_| drop(rig.turn()));
    let calls = rig.venue.server.calls("*").len();
    drop(rig.turn());
    assert_eq!(rig.venue.server.calls("*").len(), calls);
}

#[test]
fn no_entry_is_admitted_on_a_report_that_was_used_again() {
    let mut rig = rig();
    use_half_the_budget(&mut rig);

    (0..3).for_each(|_| rig.venue.order_by_hand(None, None));

    assert!(codes(&rig.act(rig.buy(3))).contains(&"position_size"));
    assert_eq!(rig.placements(), 0);
}

#[test]
fn a_fill_since_the_last_report_can_be_closed_at_once() {
    for is_owner in [false, true] {
        let mut rig = rig();
        rig.accepted(rig.entry(Side::Buy, 1, OrderKind::Limit(price(198))));
        use_half_the_budget(&mut rig);
        rig.venue.trade_at(price(198));

        if is_owner {
            rig.turn().flatten(false);
        } else {
            rig.accepted(rig.close());
        }

        assert_eq!((rig.venue.held(), rig.venue.working()), (0, 0));
    }
}

#[test]
fn no_exit_is_placed_on_an_old_report_however_short_the_budget() {
    let mut rig = rig();
    let entry = rig.open(1);
    rig.accepted(Action::Cancel { order: entry.target_leg() });
    for _ in 0..60 {
        assert_eq!(codes(&rig.act(Action::Cancel { order: entry })), ["no_such_order"]);
    }
    rig.venue.trade_at(price(194));

    let target = Proposal::new(rig.contract(), Side::Sell, 1, OrderKind::Limit(price(194)));
    rig.act(Action::Place(target));
    rig.act(rig.close());

    assert_eq!((rig.venue.held(), rig.placements(), rig.venue.book().throttled()), (0, 1, 0));
}

#[test]
fn the_watcher_looks_again_before_it_places_a_missing_stop() {
    let mut rig = rig();
    rig.venue.limit_fills(0);
    rig.accepted(rig.entry(Side::Buy, 3, OrderKind::Limit(price(201))));
    rig.venue.limit_fills(1);
    // Any order makes the fake match its book.
    rig.venue.order_by_hand(Some(price(150)), None);
    rig.fail(PLACE, refusal(2), 1);
    rig.clock.advance(Duration::seconds(20));
    rig.watch();
    assert_eq!((rig.venue.held(), rig.venue.under_stops(), rig.placements()), (1, 0, 2));

    // The rest fills, and the bracket's own stop wakes.
    rig.venue.trade_at(price(200));
    rig.clock.advance(Duration::seconds(2));
    rig.watch();

    assert_eq!((rig.venue.under_stops(), rig.placements()), (3, 2));
}

#[test]
fn a_stop_moves_twice_and_a_part_closes_without_a_wait() {
    let mut rig = rig();
    let order = rig.accepted(rig.buy(3)).stop_leg();

    for whole in [196, 197] {
        rig.accepted(Action::Modify { order, size: None, price: Some(price(whole)) });
    }
    rig.accepted(Action::Reduce { contract: rig.contract(), size: 1 });

    rig.assert_holds(2);
}

#[test]
fn the_owners_contract_that_cannot_be_named_blocks_entries_and_no_exit() {
    let mut rig = rig();
    rig.open(2);
    rig.venue.book().trade_the_unheard_of();
    rig.settle();

    assert!(codes(&rig.act(rig.buy(1))).contains(&"unreadable"));
    rig.accepted(rig.close());

    assert_eq!((rig.venue.held(), rig.venue.working()), (1, 1), "only the owner's are left");
}

#[test]
fn a_login_is_held_back_only_when_it_is_the_key_that_was_refused() {
    let mut rig = rig();
    for fault in [refusal(8), Fault::Status(403)] {
        rig.open(1);
        rig.venue.expire_login();
        rig.fail(LOGIN, fault, 1);
        drop(rig.turn());

        rig.accepted(rig.close());
        rig.settle();
    }
    let logins = rig.venue.server.calls(LOGIN).len();
    rig.fail("*", Fault::Status(401), usize::MAX);

    (0..5).for_each(|_| drop(rig.turn()));

    assert_eq!(rig.venue.server.calls(LOGIN).len(), logins + 1);
}

#[test]
fn every_page_of_working_orders_is_read() {
    let mut rig = rig();
    (0..120).for_each(|_| rig.venue.order_by_hand(Some(price(150)), None));
    // Their only trace is then in the paged list.
    let mut connection = Venue::connection(&rig.venue);
    connection.since = connection.since + Duration::seconds(1);
    connection.save(&rig.home, "live").unwrap();
    rig.settle();

    assert_eq!(rig.turn().facts().broker.foreign_orders.as_ref().unwrap().len(), 120);
}

#[test]
fn quick_exits_while_the_position_list_lags_flip_nothing() {
    let mut rig = rig();
    rig.open(2);
    rig.venue.book().lag_positions(true);

    (0..3).for_each(|_| drop(rig.act(rig.close())));
    assert!(codes(&rig.act(rig.buy(1))).contains(&"position_mismatch"));
    rig.venue.book().lag_positions(false);
    rig.settle();

    rig.assert_flat();
}

#[test]
fn a_long_history_comes_in_pages_under_the_gateways_own_root() {
    let rig = rig();
    let (tapes, es) = (
        Tapes::with_clock(rig.home.clone(), rig.clock.clone()),
        Catalog::default().get("ES".parse().unwrap()),
    );
    let asked = || {
        Vec::from_iter(
            rig.venue
                .server
                .calls(BARS)
                .into_iter()
                .filter(|call| call.body["contractId"] == "CON.F.US.EP.H27"),
        )
    };

    let bars = tapes.history(&es, Timeframe::MINUTE, 15_000, rig.clock.now()).unwrap();
    let pages = asked().len();
    rig.clock.advance(Duration::minutes(1));
    let later = tapes.history(&es, Timeframe::MINUTE, 15_000, rig.clock.now()).unwrap();

    assert_eq!((bars.len(), later.len(), pages), (15_000, 15_000, 2));
    assert_eq!(later.last().unwrap().time.to_string(), "2027-01-05T15:00:00Z");
    let starts: Vec<Value> =
        asked().split_off(pages).iter().map(|call| call.body["startTime"].clone()).collect();
    assert_eq!(starts, ["2027-01-05T14:59:00Z"]);
    let seen =
        Tapes::onlooker(rig.home.clone()).history(&es, Timeframe::MINUTE, 15_000, rig.clock.now());
    assert_eq!(seen.unwrap().time, later.time);
}

#[test]
fn the_watchers_quotes_reach_other_processes_without_a_call() {
    let mut rig = rig();
    rig.venue.scramble_events();
    rig.open_sockets();
    rig.fail(BARS, Fault::Status(500), usize::MAX);
    let tapes = Tapes::with_clock(rig.home.clone(), rig.clock.clone());

    for whole in [201, 202] {
        rig.venue.trade_at(price(whole));

        let quote = || tapes.quote(&rig.instrument(), rig.contract(), rig.clock.now()).unwrap();
        eventually("the quote was shared", || {
            (quote().bid, quote().ask) == (price(whole), price(whole))
        });
        let onlooker = Tapes::onlooker(rig.home.clone());
        let seen = onlooker.quote(&rig.instrument(), rig.contract(), rig.clock.now());
        assert_eq!(seen.unwrap().bid, price(whole));
    }
}

#[test]
fn sockets_that_another_program_keeps_logging_out_are_alerted_on() {
    let (mut ours, mut theirs) = (rig(), rig());
    Venue::connection(&ours.venue).save(&theirs.home, "live").unwrap();

    ours.open_sockets();
    theirs.open_sockets();

    eventually("one was alerted", || {
        [&ours, &theirs].iter().any(|rig| rig.alerts().contains(&"socket_lost".into()))
    });
    assert!(ours.venue.book().logouts() > 0);
}

#[test]
fn a_clock_that_is_not_the_brokers_refuses_entries() {
    let mut rig = rig();
    let fast = Arc::new(checkrein_fakes::TestClock::default());
    fast.set(rig.clock.now() + Duration::minutes(5));
    let wiring = checkrein_trading::Wiring { clock: fast, ..rig.agent.wiring().clone() };
    rig.agent = checkrein_trading::Harness::new(wiring);

    assert!(codes(&rig.act(rig.buy(1))).contains(&"clock_wrong"));
}

#[test]
fn a_socket_to_an_https_address_speaks_tls_and_its_error_hides_the_token() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("https://{}", listener.local_addr().unwrap()).parse().unwrap();
    let server = std::thread::spawn(move || {
        let mut first = [0];
        std::io::Read::read_exact(&mut listener.accept().unwrap().0, &mut first).map(|()| first)
    });

    let error = Socket::open(&address, "/hubs/user?access_token=PLANTED").unwrap_err().to_string();

    const TLS_HANDSHAKE: u8 = 22;
    assert_eq!(server.join().unwrap().unwrap(), [TLS_HANDSHAKE]);
    assert!(error.contains("handshake failed") && !error.contains("PLANTED"), "{error}");
}
