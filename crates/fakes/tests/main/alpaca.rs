//! Alpaca, and what is peculiar to it.

mod options;
mod splits;
mod sync;

use checkrein_brokers::{
    Clock, Feed, Tapes,
    remote::{Link, Secret},
};
use checkrein_fakes::{
    Alpaca, Fault, eventually,
    suite::{Outside, Rig, Venue, codes, price},
};
use checkrein_kernel::{Action, Answer, Bracket, Level, OrderKind, Proposal};
use checkrein_market::{Duration, Money, Side};
use checkrein_trading::{AccountRef, Actor, Ask, Outcome};
use serde_json::{Value, json};

checkrein_fakes::contract_suite!(Alpaca);
checkrein_fakes::outside_suite!(Alpaca);
checkrein_fakes::suite_tests!(
    Alpaca,
    faults,
    an_exit_that_is_turned_away_goes_again_at_once_and_then_each_second
);

const PLACE: &str = "POST /v2/orders";

fn rig() -> Rig<Alpaca> {
    Rig::new()
}

/// Changes the mandate, and starts afresh with it.
fn amend(rig: &mut Rig<Alpaca>, changes: &[(&str, &str)]) {
    let text = std::fs::read_to_string(rig.home.mandate()).unwrap();
    let text = changes.iter().fold(text, |text, (from, to)| text.replace(from, to));
    std::fs::write(rig.home.mandate(), text).unwrap();
    rig.watch();
}

fn go_to(rig: &mut Rig<Alpaca>, time: &str) {
    rig.clock.set(time.parse().unwrap());
    rig.settle();
}

/// With a stop five away and no target.
fn with_stop(rig: &Rig<Alpaca>, size: u32) -> Action {
    let bracket = Bracket { stop: Some(Level::Distance(price(5))), target: None };
    Action::Place(Proposal {
        bracket,
        ..Proposal::new(rig.contract(), Side::Buy, size, OrderKind::Market)
    })
}

fn target(rig: &Rig<Alpaca>, size: u32, at: i64) -> Action {
    Action::Place(Proposal::new(rig.contract(), Side::Sell, size, OrderKind::Limit(price(at))))
}

/// Each open order at the broker, as its class, type, size and price.
fn open_orders(rig: &Rig<Alpaca>) -> Vec<String> {
    let line = |order: Value| {
        let price = if order["stop_price"].is_null() { "limit_price" } else { "stop_price" };
        let words = ["order_class", "type", "qty", price].map(|key| order[key].as_str().unwrap());
        words.join(" ").trim().to_owned()
    };
    rig.venue.open_orders().into_iter().map(line).collect()
}

fn rejection(outcome: Outcome) -> String {
    let Outcome::Sent { answer: Answer::Rejected(why), .. } = outcome else {
        panic!("{outcome:?}")
    };
    why
}

#[test]
fn legs_go_as_prices_in_the_class_that_fits_and_outlive_the_day() {
    let mut rig = rig();
    let bare = Action::Place(Proposal::new(rig.contract(), Side::Buy, 1, OrderKind::Market));

    rig.accepted(bare);
    rig.accepted(rig.close());
    for entry in [with_stop(&rig, 1), rig.buy(1)] {
        rig.accepted(entry);
    }

    let fields =
        ["/order_class", "/time_in_force", "/stop_loss/stop_price", "/take_profit/limit_price"];
    let terms = |call: &checkrein_fakes::Call| json!(fields.map(|field| call.body.pointer(field)));
    assert_eq!(
        rig.venue.server.calls(PLACE).iter().map(terms).collect::<Vec<_>>(),
        [
            json!(["simple", "day", null, null]),
            json!(["simple", "day", null, null]),
            json!(["oto", "gtc", "195.00", null]),
            json!(["bracket", "gtc", "195.00", "210.00"]),
        ]
    );
}

#[test]
fn an_entry_for_the_day_is_cancelled_at_the_close_though_it_went_as_gtc() {
    let mut rig = rig();
    rig.accepted(rig.entry(Side::Buy, 1, OrderKind::Limit(price(198))));

    go_to(&mut rig, "2027-01-05T20:50:00Z");
    assert_eq!(rig.venue.working(), 3);
    go_to(&mut rig, "2027-01-05T21:00:00Z");

    rig.assert_flat();
}

#[test]
fn a_target_joins_a_stop_as_one_oco_and_the_rest_keeps_a_stop() {
    let mut rig = rig();
    let entry = rig.accepted(with_stop(&rig, 5));
    rig.settle();

    let order = rig.accepted(target(&rig, 2, 208));
    rig.restart();
    rig.settle();

    assert_eq!(open_orders(&rig), ["oco limit 2 208", "oco stop 2 195", "stop 3 195"]);
    let ours: Vec<_> = rig.state().orders.iter().map(|order| (order.id, order.size)).collect();
    assert_eq!(ours, [(entry.stop_leg(), 5), (order, 2)]);

    rig.accepted(Action::Modify { order: entry.stop_leg(), size: None, price: Some(price(197)) });
    rig.accepted(Action::Modify { order, size: None, price: Some(price(206)) });
    rig.trade_at(207);
    rig.assert_holds(3);
    assert_eq!(open_orders(&rig), ["stop 3 197"]);
    rig.trade_at(196);
    rig.assert_flat();
    assert_eq!(rig.alerts(), [""; 0]);
}

#[test]
fn a_stop_that_went_with_its_cancelled_target_is_put_back() {
    let mut rig = rig();
    let entry = rig.open(2);

    rig.accepted(Action::Cancel { order: entry.target_leg() });

    assert_eq!(open_orders(&rig), ["stop 2 195"]);
    rig.settle();
    rig.assert_holds(2);
}

#[test]
fn a_stop_is_put_back_when_its_pair_fails_to_arrive() {
    for fault in [Fault::RequestLost, Fault::ReplyLost, Fault::Status(429)] {
        let mut rig = rig();
        rig.accepted(with_stop(&rig, 2));
        rig.settle();
        rig.fail(PLACE, fault.clone(), 1);

        assert!(!rig.act(target(&rig, 2, 208)).is_accepted());

        assert_eq!(rig.venue.under_stops(), 2, "{fault:?}");
        rig.settle();
        rig.assert_holds(2);
    }
}

#[test]
fn a_target_that_fills_in_part_shrinks_the_stop() {
    let mut rig = rig();
    rig.open(5);
    rig.venue.limit_fills(2);

    rig.venue.set_price("AAPL", price(211));
    rig.venue.set_price("AAPL", price(205));
    rig.settle();

    rig.assert_holds(3);
    assert_eq!(rig.placements(), 1);
}

#[test]
fn what_has_filled_of_an_entry_gets_its_stop_and_target_once_the_rest_is_given_up() {
    let mut rig = rig();
    rig.venue.limit_fills(2);

    rig.accepted(rig.entry(Side::Buy, 5, OrderKind::Limit(price(201))));
    assert_eq!((rig.venue.under_stops(), rig.placements()), (0, 1));
    rig.assert_alerted("unprotected");
    rig.clock.advance(Duration::seconds(6));
    rig.watch();

    assert_eq!(rig.venue.under_stops(), 2);
    rig.settle();
    rig.assert_holds(2);
    assert_eq!(open_orders(&rig), ["oco limit 2 211", "oco stop 2 195"]);

    let target = rig.state().orders.into_iter().find(|it| it.kind == OrderKind::Limit(price(211)));
    rig.accepted(Action::Cancel { order: target.unwrap().id });
    rig.settle();
    assert_eq!(open_orders(&rig), ["stop 2 195"]);
}

#[test]
fn selling_shares_that_have_a_stop_of_their_own_leaves_the_others_exits_alone() {
    let mut rig = rig();
    rig.accepted(with_stop(&rig, 5));
    rig.settle();
    rig.accepted(target(&rig, 2, 208));
    rig.settle();
    let pair = rig.venue.open_orders()[..2].to_vec();

    rig.accepted(Action::Reduce { contract: rig.contract(), size: 3 });
    rig.settle();

    rig.assert_holds(2);
    assert_eq!(rig.venue.open_orders(), pair);
}

#[test]
fn a_replacement_that_loses_to_a_fill_leaves_nothing_behind() {
    let mut rig = rig();
    let entry = rig.open(2);
    rig.venue.fill_before_replacing();

    rig.accepted(Action::Modify { order: entry.stop_leg(), size: None, price: Some(price(199)) });
    rig.settle();

    rig.assert_flat();
    assert_eq!(rig.venue.gain(), Money::new(-10, 0));
}

#[test]
fn a_stop_that_the_owner_moves_at_the_broker_is_still_ours() {
    let mut rig = rig();
    let entry = rig.open(2);
    let stop = rig.venue.open_orders().pop().unwrap();

    let path = format!("/v2/orders/{}", stop["id"].as_str().unwrap());
    assert_eq!(rig.venue.by_hand("PATCH", &path, json!({"stop_price": "198"})).status, 200);
    rig.settle();

    rig.assert_holds(2);
    assert_eq!(rig.state().order(entry.stop_leg()).unwrap().kind, OrderKind::Stop(price(198)));
}

#[test]
fn a_repriced_entry_takes_its_legs_along_and_cannot_be_resized() {
    let mut rig = rig();
    let order = rig.accepted(rig.entry(Side::Buy, 2, OrderKind::Limit(price(196))));
    rig.settle();

    rig.accepted(Action::Modify { order, size: None, price: Some(price(198)) });
    rig.settle();

    assert_eq!(
        open_orders(&rig),
        ["bracket stop 2 193", "bracket limit 2 208", "bracket limit 2 198"]
    );
    let resized = rig.act(Action::Modify { order, size: Some(3), price: None });
    assert!(rejection(resized).contains("cancel it and place another"));
    rig.trade_at(197);
    rig.assert_holds(2);
}

#[test]
fn a_stop_from_months_ago_is_still_seen_and_is_renewed_when_alpaca_expires_it() {
    let mut rig = rig();
    rig.open(1);

    for (time, placements) in [("2027-03-02T16:00:00Z", 1), ("2027-04-06T16:00:00Z", 2)] {
        rig.restart();
        go_to(&mut rig, time);
        rig.assert_holds(1);
        assert_eq!(rig.placements(), placements);
    }
    rig.trade_at(190);

    rig.assert_flat();
}

#[test]
fn lists_longer_than_a_page_are_read_whole() {
    let mut rig = rig();
    rig.open(1);

    (0..520).for_each(|index| rig.venue.order_by_hand((index >= 120).then(|| price(100)), None));
    rig.watch();
    rig.restart();
    let turn = rig.turn();

    assert_eq!(turn.state().owners[0].lot.size, 120);
    assert_eq!(turn.facts().broker.foreign_orders.as_ref().unwrap().len(), 400);
    assert_eq!(turn.state().orders.len(), 2);
}

#[test]
fn shares_that_change_without_a_split_or_a_fill_block_entries() {
    let mut rig = rig();
    rig.open(2);

    rig.venue.hold("AAPL", 4);
    rig.settle();

    assert!(codes(&rig.act(rig.buy(1))).contains(&"position_mismatch"));
}

#[test]
fn the_owners_fractions_and_coins_block_nothing() {
    let mut rig = rig();
    let row = |symbol, class, qty| json!({"symbol": symbol, "asset_class": class, "qty": qty, "side": "long", "cost_basis": "10.123456789"});
    let rows = json!([row("BTCUSD", "crypto", "2.5"), row("VOO", "us_equity", "0.123456789")]);
    rig.fail("GET /v2/positions", Fault::Body(rows), 1);

    assert!(rig.act(rig.buy(1)).is_accepted());
}

#[test]
fn an_order_for_coins_does_not_spoil_the_order_list() {
    let mut rig = rig();
    let order = json!({
        "id": "1", "client_order_id": "mine", "symbol": "SHIB/USD", "side": "buy", "type": "limit", "status": "new",
        "qty": "900000000000", "filled_qty": "0", "limit_price": "0.000008123", "created_at": rig.clock.now(),
    });
    rig.fail("GET /v2/orders", Fault::Body(json!([order])), 2);

    assert_eq!(rig.turn().facts().broker.foreign_orders, Some(Vec::new()));
}

#[test]
fn a_fill_between_two_reads_raises_no_alarm() {
    let mut rig = rig();
    let (contract, entry) = (rig.contract(), Ask::new(Actor::Agent, rig.buy(1)));
    let mut turn = rig.agent.turn(AccountRef::Only).unwrap();
    rig.venue.server.fail("GET /v2/account/activities/FILL", Fault::Body(json!([])), 1);

    turn.act(&entry);

    assert_eq!(turn.state().net_size(contract), 1);
    drop(turn);
    assert_eq!(rig.alerts(), [""; 0]);
}

#[test]
fn a_quote_comes_over_the_socket_and_an_empty_book_gives_way_to_the_last_trade() {
    let mut rig = rig();
    let tapes = Tapes::with_clock(rig.home.clone(), rig.clock.clone());
    let bid = |rig: &Rig<Alpaca>| {
        tapes.quote(&rig.instrument(), rig.contract(), rig.clock.now()).unwrap().bid
    };
    rig.open_sockets();
    rig.fail("GET /v2/stocks/snapshots", Fault::Status(500), usize::MAX);

    rig.venue.trade_at(price(203));
    eventually("the quote came", || bid(&rig) == price(203));

    rig.restart();
    rig.venue.server.heal();
    rig.clock.set("2027-01-05T23:00:00Z".parse().unwrap());
    rig.venue.trade_at(price(204));
    assert_eq!(bid(&rig), price(204));
}

#[test]
fn wrong_keys_are_told_as_such() {
    let rig = rig();
    let mut connection = rig.venue.connection();
    let link = |connection| Link { home: rig.home.clone(), clock: rig.clock.clone(), connection };
    assert_eq!(link(connection.clone()).check().unwrap().balance, Some(Alpaca::STARTING_CASH));

    connection.secret = Secret::new("another secret");

    assert!(link(connection).check().unwrap_err().to_string().contains("did not accept the login"));
}

#[test]
fn the_fake_refuses_what_alpaca_would() {
    let mut rig = rig();
    rig.open(2);
    let order = |changes: Value| {
        let mut order = json!({"symbol": "AAPL", "side": "buy", "qty": "1", "type": "market", "time_in_force": "day"});
        order.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let reply = rig.venue.by_hand("POST", "/v2/orders", order);
        (reply.status, reply.body["message"].as_str().unwrap_or_default().to_owned())
    };
    let oto = |stop: &str| json!({"order_class": "oto", "stop_loss": {"stop_price": stop}});
    let tag = rig.venue.server.calls(PLACE)[0].body["client_order_id"].clone();

    for (changes, status, words) in [
        (json!({}), 403, "wash trade"),
        (json!({"side": "sell"}), 403, "insufficient qty"),
        (json!({"qty": 1}), 422, "not valid"),
        (json!({"client_order_id": tag}), 422, "unique"),
        (json!({"order_class": "bracket", "stop_loss": {"stop_price": "190"}}), 422, "class"),
        (oto("200"), 422, "beyond the base"),
        (oto("190.005"), 422, "sub-penny"),
        (json!({"symbol": "AAPL270219C00200000", "time_in_force": "gtc"}), 422, "for the day"),
        (json!({"symbol": "AAPL270219C00200000", "side": "sell"}), 403, "uncovered"),
    ] {
        let answer = order(changes);
        assert!(answer.0 == status && answer.1.contains(words), "{words}: {answer:?}");
    }
    let listed = rig.venue.by_hand("GET", "/v2/orders", Value::Null).body;
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["type"]), (1, &json!("limit")));
}
