//! How orders are taken, changed and ended.

use checkrein_kernel::{
    Ending, NewOrder, OrderId,
    OrderKind::{Limit, Market},
    Request, TimeInForce,
};
use checkrein_market::{Money, Side::Buy, Time};
use checkrein_sim::{Rejection, Update};

use crate::support::{ENTRY, Pit, bracketed, contract, entry, mnq, price};

fn time(text: &str) -> Time {
    text.parse().unwrap()
}

#[test]
fn a_day_order_expires_with_its_session_and_takes_its_legs_along() {
    let mut pit = Pit::with(bracketed(Buy, Limit(price(90.0))));
    assert_eq!(pit.book.calm(contract()).1, time("2025-01-07T22:00:00Z"));
    pit.now = time("2025-01-07T23:00:00Z");

    assert_eq!(pit.bar([80.0; 4]), []);
    assert!(pit.updates.contains(&Update::Ended { order: ENTRY, how: Ending::Expired }));
    assert!(pit.book.orders.is_empty());
}

#[test]
fn an_order_that_is_good_until_cancelled_outlasts_its_session() {
    let order = NewOrder { time_in_force: TimeInForce::Gtc, ..entry(Buy, Limit(price(90.0))) };
    let mut pit = Pit::with(order);
    pit.now = time("2025-01-07T23:00:00Z");

    assert_eq!(pit.bar([80.0; 4]), [80.0]);
}

#[test]
fn the_legs_of_a_filled_day_order_outlast_its_session() {
    let mut pit = Pit::with(bracketed(Buy, Market));
    pit.bar([100.0; 4]);
    pit.now = time("2025-01-07T23:00:00Z");

    assert_eq!(pit.bar([80.0; 4]), [79.75]);
}

#[test]
fn resizing_an_entry_resizes_its_legs() {
    let mut pit = Pit::with(bracketed(Buy, Limit(price(90.0))));
    pit.take(Request::Amend { order: ENTRY, size: 2, kind: Limit(price(91.0)) }).unwrap();

    assert!(pit.book.orders.iter().all(|order| order.listing.size == 2));
    assert_eq!(pit.bar([92.0, 92.0, 90.5, 92.0]), [91.0]);
}

#[test]
fn a_repeated_id_an_unknown_order_and_a_shut_market_are_rejected() {
    let (mut pit, other) = (Pit::with(entry(Buy, Market)), OrderId(5));

    assert_eq!(pit.take(Request::Place(entry(Buy, Market))), Err(Rejection::Duplicate(ENTRY)));
    assert_eq!(pit.take(Request::Cancel { order: other }), Err(Rejection::NotWorking(other)));
    pit.now = time("2025-01-07T22:30:00Z");
    let late = NewOrder { id: other, ..entry(Buy, Market) };
    assert_eq!(pit.take(Request::Place(late)), Err(Rejection::MarketClosed));
}

#[test]
fn an_entrys_id_is_taken_while_its_legs_work() {
    let mut pit = Pit::with(bracketed(Buy, Market));
    pit.bar([100.0; 4]);
    let (again, before) = (Request::Place(bracketed(Buy, Market)), pit.book.clone());

    assert_eq!(pit.take(again), Err(Rejection::Duplicate(ENTRY)));
    assert_eq!(pit.book, before);
}

#[test]
fn a_roll_ends_the_orders_and_closes_at_the_last_price() {
    let mut pit = Pit::with(bracketed(Buy, Market));
    pit.bar([99.75; 4]);
    pit.book.settle(contract(), &mnq(), pit.now, || Some(price(103.0)), &mut |_| ());

    assert!(pit.book.orders.is_empty() && pit.book.lots.is_empty());
    assert_eq!(pit.book.realised, Money::new(600 - 122, 2));
}
