//! Recorded proposals under another mandate.

use serde_json::{Value, json};

use super::{assert_has, copy_mandate};
use crate::{
    orders::executor,
    support::{Machine, order},
};

fn what_if(machine: &Machine, changes: &[(&str, &str)]) -> Value {
    copy_mandate(machine, "other.toml", changes);
    machine.json("whatif --mandate other.toml")
}

/// One MNQ, two MES, and a refused three MNQ.
fn three_proposals() -> Machine {
    let machine = Machine::with_prices(&[20_000.0; 3]);
    let mut broker = executor(&machine);
    broker.call("place_order", order(json!({}))).unwrap();
    broker
        .call(
            "place_order",
            order(json!({"contractId": "MES", "size": 2, "stopLossBracket": {"ticks": 8}})),
        )
        .unwrap();
    broker.call("place_order", order(json!({"size": 3}))).unwrap_err();
    machine.ok("sim step");
    machine
}

/// One MNQ that gaps through its stop to `price`, and then a second proposal.
fn a_loss_and_another_try(price: f64) -> Machine {
    let machine = Machine::with_prices(&[20_000.0, price, price]);
    let mut broker = executor(&machine);
    broker.call("place_order", order(json!({}))).unwrap();
    machine.ok("sim step 2");
    let _ = broker.call("place_order", order(json!({})));
    machine
}

#[test]
fn the_same_mandate_changes_nothing_and_nothing_is_written() {
    let machine = three_proposals();
    let ledger = machine.ok("ledger show --all --json");

    let found = what_if(&machine, &[]);

    assert_eq!((&found["judged"], &found["differences"]), (&json!(3), &json!([])));
    assert_eq!((&found["parts_at"], &found["unknowns"]), (&Value::Null, &json!([])));
    assert_eq!(machine.ok("ledger show --all --json"), ledger);
}

#[test]
fn only_the_first_difference_is_certain() {
    let machine = three_proposals();

    let found = what_if(&machine, &[("future = 2,", "MNQ = 4, MES = 1,")]);

    let differences = found["differences"].as_array().unwrap();
    assert_eq!(differences.iter().map(|one| &one["is_certain"]).collect::<Vec<_>>(), [true, false]);
    assert_eq!(found["parts_at"]["line"], differences[0]["line"]);
    assert_has(
        &machine.ok("whatif --mandate other.toml"),
        &[
            "2 of 3 decisions would differ",
            "would be  REFUSED [order_size] the order is for 2; the limit is 1",
            "can no longer be known",
            "would be  admitted",
        ],
    );
}

#[test]
fn a_lower_daily_limit_parts_from_history_at_the_fill_that_reaches_it() {
    let machine = a_loss_and_another_try(19_900.0);

    let found = what_if(&machine, &[("daily_loss = 500", "daily_loss = 150")]);

    assert_eq!(found["parts_at"]["why"], "the other daily limit would have been reached");
    assert_eq!(found["differences"][0]["would_be"]["refused"][0]["code"], "limit_tripped");
    assert_has(&found["unknowns"].to_string(), &["Prices between decisions are not recorded"]);
}

#[test]
fn a_higher_daily_limit_is_not_held_to_the_recorded_trip() {
    let machine = a_loss_and_another_try(19_700.0);
    assert_eq!(what_if(&machine, &[])["parts_at"], Value::Null);

    let found = what_if(&machine, &[("daily_loss = 500", "daily_loss = 900")]);

    assert_has(&found["parts_at"].to_string(), &["the other is higher"]);
    assert!(found["differences"][0]["would_be"]["admitted"].is_object(), "{found}");
}

#[test]
fn a_mandate_that_cannot_be_read_is_named() {
    let machine = three_proposals();
    copy_mandate(&machine, "typo.toml", &[("daily_loss", "daily_los")]);

    assert_has(
        &machine.fails("whatif --mandate typo.toml"),
        &["typo.toml", "did you mean `daily_loss`"],
    );
    assert_has(&machine.fails("whatif --mandate none.toml"), &["none.toml: there is no such file"]);
}

#[test]
fn it_says_that_another_prop_profile_is_not_applied() {
    let found = what_if(&three_proposals(), &[("broker = ", "prop = 'topstep-50k'\nbroker = ")]);

    assert_has(&found["unknowns"].to_string(), &["profile is not applied"]);
}
