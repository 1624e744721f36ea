//! A stock that splits while it is held, at Alpaca and on paper with its prices.

use checkrein_brokers::{Feed, Tapes};
use checkrein_fakes::{
    Alpaca, Fault, Mcp,
    suite::{Outside, Rig, Venue, price},
};
use checkrein_kernel::{Action, OrderKind, Proposal, TimeInForce};
use checkrein_market::{Catalog, Duration, Money, Side};
use checkrein_trading::Resolution;
use serde_json::json;

use super::{amend, go_to, open_orders, rig};

#[test]
fn a_split_is_no_loss_and_the_stop_and_the_target_are_rebased() {
    for (new, old, held, exits) in [
        (4, 1, 16, ["oco limit 16 52.5", "oco stop 16 48.75"]),
        (1, 2, 2, ["oco limit 2 420", "oco stop 2 390"]),
    ] {
        let mut rig = rig();
        rig.open(4);
        rig.clock.set("2027-01-06T13:00:00Z".parse().unwrap());

        rig.venue.split("AAPL", new, old);
        go_to(&mut rig, "2027-01-06T14:31:00Z");

        rig.assert_holds(held);
        assert_eq!(open_orders(&rig), exits);
        let today = rig.turn().view().pnl_today;
        assert_eq!((today, rig.alerts()), (Money::ZERO, vec!["split".into()]));
    }
}

#[test]
fn a_split_is_recorded_once_the_broker_has_cancelled_a_resting_entry() {
    let mut rig = rig();
    rig.open(4);
    let Action::Place(more) = rig.entry(Side::Buy, 1, OrderKind::Limit(price(198))) else {
        panic!()
    };
    rig.accepted(Action::Place(Proposal { time_in_force: TimeInForce::Gtc, ..more }));
    rig.settle();
    rig.clock.set("2027-01-06T13:00:00Z".parse().unwrap());

    rig.venue.split("AAPL", 1, 2);
    go_to(&mut rig, "2027-01-06T14:31:00Z");

    rig.assert_holds(2);
}

/// Four shares bought at 200 with their stop at 195, and a split the night after.
fn split_overnight(broker: &str, new: u32, old: u32) -> Rig<Alpaca> {
    let mut rig = rig();
    amend(&mut rig, &[("broker = 'alpaca'", &format!("broker = '{broker}'"))]);
    rig.accepted(rig.buy(4));
    rig.settle();
    go_to(&mut rig, "2027-01-05T21:30:00Z");
    rig.clock.set("2027-01-06T07:00:00Z".parse().unwrap());
    rig.venue.split("AAPL", new, old);
    rig
}

#[test]
fn the_last_price_of_the_old_shares_is_not_taken_for_one_of_the_new() {
    for (broker, new, old) in [("alpaca", 4, 1), ("alpaca", 1, 4), ("paper", 4, 1), ("paper", 1, 4)]
    {
        let mut rig = split_overnight(broker, new, old);
        let last = json!({"AAPL": {"latestTrade": {"p": 200, "t": "2027-01-05T20:59:59Z"}}});
        rig.fail("GET /v2/stocks/snapshots", Fault::Body(last), usize::MAX);

        go_to(&mut rig, "2027-01-06T09:30:00Z");
        let at_night = rig.turn().view().pnl_today;
        rig.venue.server.heal();
        go_to(&mut rig, "2027-01-06T14:31:00Z");
        rig.restart();
        rig.settle();

        let today = rig.turn().view().pnl_today;
        let state = rig.state();
        assert_eq!((at_night, today), (Money::ZERO, Money::ZERO), "{broker} {new}:{old}");
        let held = 4 * new / old;
        assert_eq!(state.net_size(rig.contract()), i64::from(held));
        assert_eq!(state.orders.iter().map(|order| order.size).collect::<Vec<_>>(), [held; 2]);
        assert_eq!(rig.alerts(), ["split"]);
    }
}

#[test]
fn a_stop_that_was_hit_after_a_split_while_nobody_watched_loses_only_what_it_lost() {
    for broker in ["alpaca", "paper"] {
        let mut rig = split_overnight(broker, 4, 1);
        rig.clock.set("2027-01-06T15:00:00Z".parse().unwrap());
        rig.venue.set_price("AAPL", price(48));

        rig.restart();
        go_to(&mut rig, "2027-01-06T16:00:00Z");

        assert_lost_only_the_stop(&mut rig);
        assert_eq!(rig.alerts(), ["split"]);
    }
}

const LOOKUP: &str = "GET /v1/corporate-actions";
const BARS: &str = "GET /v2/stocks/bars";

#[test]
fn a_connector_does_not_answer_for_a_lookup_that_failed() {
    checkrein_store::enter_sandboxes_through(env!("CARGO_BIN_EXE_enter-sandbox").as_ref());
    let rig = split_overnight("alpaca", 4, 1);
    let connector = Mcp::start(rig.clock.clone(), &rig.home);
    connector.connection().save(&rig.home, "other").unwrap();
    // One that cannot be asked is taken to have every stock.
    connector.server().fail("*", Fault::Status(500), usize::MAX);
    rig.fail(LOOKUP, Fault::Status(500), usize::MAX);

    let feed = Tapes::with_clock(rig.home.clone(), rig.clock.clone());

    assert!(feed.latest_split(&Catalog::default().get(rig.contract().symbol)).is_err());
}

/// The stop has been hit in the new shares, and nothing tells of the split.
fn stopped_in_the_dark(broker: &str) -> Rig<Alpaca> {
    let mut rig = split_overnight(broker, 4, 1);
    rig.clock.set("2027-01-06T15:00:00Z".parse().unwrap());
    rig.venue.set_price("AAPL", price(48));
    rig.fail(LOOKUP, Fault::Status(500), usize::MAX);
    if broker == "alpaca" {
        rig.fail(BARS, Fault::Status(500), usize::MAX);
    }
    rig.restart();
    go_to(&mut rig, "2027-01-06T16:00:00Z");
    let state = rig.state();
    assert_eq!((state.realised, state.net_size(rig.contract())), (Money::ZERO, 4), "{broker}");
    assert_eq!((state.day.tripped, state.day.losses), (None, 0));
    rig
}

#[track_caller]
fn assert_lost_only_the_stop(rig: &mut Rig<Alpaca>) {
    let state = rig.state();
    let is_the_stops = (Money::new(-33, 0)..=Money::new(-20, 0)).contains(&state.realised);
    assert!(is_the_stops && !state.has_exposure(), "{state:?}");
}

#[test]
fn nothing_is_booked_while_a_split_cannot_be_looked_up() {
    for (broker, alert) in [("alpaca", "position_mismatch"), ("paper", "unreadable")] {
        let mut rig = stopped_in_the_dark(broker);
        rig.assert_alerted(alert);

        rig.heal();

        assert_lost_only_the_stop(&mut rig);
    }
}

#[test]
fn the_owner_can_name_a_split_that_cannot_be_looked_up() {
    let mut rig = stopped_in_the_dark("alpaca");
    let contract = rig.contract();

    rig.turn().resolve_position(contract, Resolution::Split { new: 4, old: 1 }).unwrap();
    rig.settle();

    assert_lost_only_the_stop(&mut rig);
    assert_eq!(rig.placements(), 1);
}

#[test]
fn exits_that_the_broker_rebased_are_left_whole_while_the_split_cannot_be_looked_up() {
    let mut rig = split_overnight("alpaca", 4, 1);
    rig.fail(LOOKUP, Fault::Status(500), usize::MAX);
    rig.fail(BARS, Fault::Status(500), usize::MAX);

    go_to(&mut rig, "2027-01-06T14:31:00Z");
    assert_eq!(rig.venue.stopped("AAPL"), 16);
    rig.heal();

    assert_eq!(open_orders(&rig), ["oco limit 16 52.5", "oco stop 16 48.75"]);
}

/// As the command does, it asks more than once.
fn flatten(rig: &mut Rig<Alpaca>) {
    for _ in 0..3 {
        rig.turn().flatten(false);
        rig.clock.advance(Duration::seconds(1));
    }
}

#[test]
fn flatten_sells_every_share_while_the_split_cannot_be_looked_up() {
    for (new, old) in [(4, 1), (3, 2), (1, 2)] {
        let mut rig = split_overnight("alpaca", new, old);
        rig.fail(LOOKUP, Fault::Status(500), usize::MAX);
        rig.fail(BARS, Fault::Status(500), usize::MAX);
        go_to(&mut rig, "2027-01-06T14:31:00Z");

        flatten(&mut rig);

        assert_eq!((rig.venue.held(), rig.venue.working()), (0, 0), "{new}:{old}");
        rig.heal();
        rig.assert_flat();
    }
}

#[test]
fn a_fill_in_the_new_shares_does_not_hold_flatten_up() {
    let mut rig = split_overnight("alpaca", 4, 1);
    rig.fail(LOOKUP, Fault::Status(500), usize::MAX);
    rig.clock.set("2027-01-06T15:00:00Z".parse().unwrap());
    rig.venue.limit_fills(6);
    rig.venue.set_price("AAPL", price(53));
    assert_eq!(rig.venue.held(), 10);
    rig.venue.trade_at(price(51));

    flatten(&mut rig);

    assert_eq!((rig.venue.held(), rig.venue.working()), (0, 0));
    rig.heal();
    rig.assert_flat();
}

#[test]
fn shares_that_come_with_no_change_to_the_exits_are_not_taken_for_a_split() {
    let mut rig = rig();
    rig.open(4);
    rig.clock.set("2027-01-06T07:00:00Z".parse().unwrap());
    rig.fail(LOOKUP, Fault::Status(500), usize::MAX);
    rig.venue.hold("AAPL", 16);
    go_to(&mut rig, "2027-01-06T14:31:00Z");

    flatten(&mut rig);

    let contract = rig.contract();
    assert_eq!(rig.venue.held(), 12);
    assert_eq!(rig.turn().unconfirmed_splits().collect::<Vec<_>>(), [contract]);
}

/// The broker has cancelled the exits, so they show nothing, and the split cannot be looked up.
fn split_without_exits(new: u32, old: u32) -> Rig<Alpaca> {
    let rig = split_overnight("alpaca", new, old);
    for order in rig.venue.open_orders() {
        let path = format!("/v2/orders/{}", order["id"].as_str().unwrap());
        rig.venue.by_hand("DELETE", &path, json!(null));
    }
    rig.fail(LOOKUP, Fault::Status(500), usize::MAX);
    rig
}

#[test]
fn a_split_that_the_bars_show_gets_its_stop_back_and_is_flattened_whole() {
    for (new, old) in [(4, 1), (3, 2), (1, 2)] {
        let mut rig = split_without_exits(new, old);
        go_to(&mut rig, "2027-01-06T14:31:00Z");
        let stopped = rig.venue.stopped("AAPL");

        flatten(&mut rig);
        rig.settle();

        assert_eq!((stopped, rig.venue.held()), (4 * new / old, 0), "{new}:{old}");
        rig.assert_flat();
    }
}

#[test]
fn shares_that_come_with_a_split_or_with_a_crash_are_not_sold() {
    // At 201 for 4 the price is within a hair of what 50 for 1 makes it.
    for (new, held, at) in [(50, 201, 4), (4, 20, 40), (1, 16, 50)] {
        let mut rig = split_without_exits(new, 1);
        rig.venue.hold("AAPL", held);
        rig.venue.set_price("AAPL", price(at));
        go_to(&mut rig, "2027-01-06T14:31:00Z");

        flatten(&mut rig);

        assert_eq!((rig.venue.held(), rig.state().realised), (held - 4, Money::ZERO), "{held}");
    }
}

#[test]
fn a_close_that_nothing_can_size_tells_the_owner_what_is_left_and_what_to_run() {
    let mut rig = split_without_exits(4, 1);
    rig.fail(BARS, Fault::Status(500), usize::MAX);
    go_to(&mut rig, "2027-01-06T14:31:00Z");

    rig.accepted(rig.close());
    rig.settle();

    assert_eq!((rig.venue.held(), rig.state().realised), (12, Money::ZERO));
    let mut alerts = rig.home.recent_alerts().unwrap();
    alerts.retain(|alert| alert.code == "split_unconfirmed");
    let [alert] = alerts.as_slice() else { panic!("{:?}", rig.alerts()) };
    for words in ["12 shares", "`checkrein resolve AAPL --split 4:1 --account live`"] {
        assert!(alert.text.contains(words), "{}", alert.text);
    }
    let contract = rig.contract();
    rig.turn().resolve_position(contract, Resolution::Split { new: 4, old: 1 }).unwrap();
    rig.settle();
    rig.assert_flat();
}

/// Four shares on paper since yesterday, and no split can be looked up.
fn paper_in_the_dark() -> Rig<Alpaca> {
    let mut rig = rig();
    rig.venue.set_price("MSFT", price(200));
    let changes = [
        ("broker = 'alpaca'", "broker = 'paper'"),
        ("approval = 'each'", ""),
        ("['AAPL']", "['AAPL', 'MSFT']"),
        ("open_symbols = 1", "open_symbols = 2"),
    ];
    amend(&mut rig, &changes);
    rig.accepted(rig.buy(4));
    rig.settle();
    rig.fail(LOOKUP, Fault::Status(500), usize::MAX);
    rig
}

#[test]
fn paper_exits_a_stock_whose_prices_show_no_split_while_none_can_be_looked_up() {
    let mut rig = paper_in_the_dark();
    rig.clock.set("2027-01-06T07:00:00Z".parse().unwrap());
    rig.venue.set_price("AAPL", price(203));
    go_to(&mut rig, "2027-01-06T14:31:00Z");
    rig.restart();

    rig.accepted(rig.close());
    rig.settle();

    let state = rig.state();
    assert_eq!((state.has_exposure(), state.realised), (false, Money::new(1192, 2)));
}

#[test]
fn paper_books_nothing_on_a_gap_that_may_be_a_split_not_yet_in_the_bars() {
    for time in ["2027-01-06T14:31:00Z", "2027-01-06T17:00:00Z"] {
        let mut rig = paper_in_the_dark();
        rig.clock.set("2027-01-06T07:00:00Z".parse().unwrap());
        rig.venue.set_price("AAPL", price(160));
        go_to(&mut rig, time);

        assert!(!rig.act(rig.close()).is_accepted());

        let state = rig.state();
        assert_eq!((state.net_size(rig.contract()), state.realised), (4, Money::ZERO));
    }
}

#[test]
fn a_paper_entry_from_yesterday_waits_for_the_lookup_and_holds_up_no_exit() {
    let mut rig = paper_in_the_dark();
    let Action::Place(entry) = rig.entry(Side::Buy, 1, OrderKind::Limit(price(198))) else {
        panic!()
    };
    let (contract, time_in_force) = ("MSFT".parse().unwrap(), TimeInForce::Gtc);
    rig.accepted(Action::Place(Proposal { contract, time_in_force, ..entry }));
    rig.clock.set("2027-01-06T07:00:00Z".parse().unwrap());
    rig.venue.split("MSFT", 4, 1);
    go_to(&mut rig, "2027-01-06T14:31:00Z");

    rig.accepted(rig.close());
    go_to(&mut rig, "2027-01-06T15:00:00Z");
    let waiting = rig.state();
    rig.heal();
    go_to(&mut rig, "2027-01-06T15:30:00Z");

    assert_eq!((waiting.positions.len(), waiting.entries().count()), (0, 1));
    let state = rig.state();
    assert_eq!((state.has_exposure(), state.realised), (false, waiting.realised));
}
