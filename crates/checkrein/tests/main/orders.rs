//! An agent's orders, from the tool call to the fill, on the paper broker.

mod alpaca;
mod past;
mod policy;

use std::fs;

use checkrein_market::Duration;
use serde_json::{Value, json};

use crate::{
    support::{Machine, Mcp, START, bars_csv, order, time},
    tools::{plan_arguments, planning, strategy},
};

pub(crate) fn executor(machine: &Machine) -> Mcp {
    machine.mcp("broker --role executor")
}

pub(crate) fn codes(result: &Value) -> Vec<&str> {
    result["refusals"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|refusal| refusal["code"].as_str().unwrap())
        .collect()
}

pub(crate) fn account(machine: &Machine) -> Value {
    machine.json("status")["accounts"][0].clone()
}

#[test]
fn a_bracket_hangs_from_the_next_open_and_its_target_closes_the_trade() {
    let machine = Machine::with_prices(&[20_002.0, 20_010.0, 20_030.0]);
    let mut broker = executor(&machine);
    broker.call("place_order", order(json!({"takeProfitBracket": {"ticks": 80}}))).unwrap();

    machine.ok("sim step");
    let working = broker.call("list_open_orders", json!({"accountId": 1})).unwrap();
    machine.ok("sim step 2");

    assert!(
        working.contains("stop 19992.25, working") && working.contains("limit 20022.25, working"),
        "{working}"
    );
    let trade = &machine.json("trades")[0];
    assert_eq!((&trade["entry_price"], &trade["exit_price"]), (&json!(20_002.25), &json!(20_030)));
    assert_eq!((&trade["exit_reason"], &trade["net"]), (&json!("target"), &json!(54.28)));
    assert_eq!(
        (&account(&machine)["balance"], &account(&machine)["orders"]),
        (&json!(50_054.28), &json!([]))
    );
    assert_eq!(broker.json("get_performance", json!({"accountId": 1}))["overall"]["netPnL"], 54.28);
    let orders = broker.json("search_orders", json!({"accountId": 1}));
    assert_eq!(
        [0, 1, 2].map(|index| orders[index]["status"].as_str().unwrap()),
        ["filled", "cancelled", "filled"]
    );
}

#[test]
fn a_refusal_lists_every_failed_check_with_its_figures_and_what_to_do() {
    let machine = Machine::with_prices(&[20_000.0]);

    let refusal = executor(&machine)
        .call("place_order", order(json!({"size": 3, "stopLossBracket": {"ticks": 200}})))
        .unwrap_err();

    assert!(refusal.starts_with("[place_order] refused: buy 3 MNQ:2025-03"), "{refusal}");
    assert!(
        refusal.contains("[order_size] the order is for 3; the limit is 2. Order fewer."),
        "{refusal}"
    );
    assert!(
        refusal.contains("[position_size]") && refusal.contains("[risk_per_trade]"),
        "{refusal}"
    );
}

#[test]
fn a_retry_from_another_process_sends_nothing_new() {
    let machine = Machine::with_prices(&[20_000.0]);
    let place = |changes| executor(&machine).json("place_order", order(changes));

    let (first, again, bare) =
        (place(json!({"requestId": "a"})), place(json!({"requestId": "a"})), place(json!({})));

    assert_eq!(
        (&again["orderId"], &again["repeat"], &bare["orderId"]),
        (&first["orderId"], &json!(true), &first["orderId"])
    );
    assert_eq!(codes(&place(json!({"requestId": "a", "size": 2}))), ["request_id_reused"]);
    assert_eq!(account(&machine)["entriesToday"], 1);
}

#[test]
fn a_market_order_is_valued_at_our_quote_whatever_price_it_carries() {
    let machine = Machine::new();
    machine.write("spy.csv", &bars_csv(time(START) - Duration::minutes(5), 1, &[500.0; 10]));
    machine.ok(&format!("init --sim --bars SPY=spy.csv --at {START}"));
    let huge = json!({"contractId": "SPY", "size": 1_000_000, "limitPrice": 0.01, "stopLossBracket": null});

    let refusal = executor(&machine).call("place_order", order(huge)).unwrap_err();

    assert!(
        refusal.contains("[order_notional] the order is worth $500,000,000.00 at our quote"),
        "{refusal}"
    );
}

#[test]
fn a_partial_close_shrinks_the_legs_and_a_full_one_leaves_none() {
    let machine = Machine::with_prices(&[20_000.0; 5]);
    let mut broker = executor(&machine);
    broker
        .call("place_order", order(json!({"size": 2, "takeProfitBracket": {"ticks": 80}})))
        .unwrap();
    machine.ok("sim step");

    broker
        .call("partial_close_position", json!({"accountId": 1, "contractId": "MNQ", "size": 1}))
        .unwrap();
    machine.ok("sim step");
    let orders = account(&machine)["orders"].clone();
    assert_eq!(
        (&orders[0]["size"], &orders[1]["size"], &orders[2]),
        (&json!(1), &json!(1), &Value::Null)
    );

    broker.call("close_position", json!({"accountId": 1, "contractId": "MNQ"})).unwrap();
    assert_eq!(
        codes(&broker.json("close_position", json!({"accountId": 1, "contractId": "MNQ"}))),
        ["position_closing"]
    );
    machine.ok("sim step");
    assert_eq!(
        (&account(&machine)["positions"], &account(&machine)["orders"]),
        (&json!([]), &json!([]))
    );
}

#[test]
fn a_tripped_daily_limit_closes_the_position_and_holds_in_every_process() {
    let machine = Machine::with_prices(&[20_000.0, 19_700.0, 19_700.0]);
    executor(&machine).call("place_order", order(json!({}))).unwrap();

    machine.ok("sim step 2");
    machine.amend_mandate("daily_loss = 500", "daily_loss = 5000");

    assert_eq!(codes(&executor(&machine).json("place_order", order(json!({})))), ["limit_tripped"]);
    assert_eq!(machine.json("trades")[0]["exit_price"], 19_699.75, "the stop gapped");
    assert!(machine.ok("status").contains("the daily loss limit was reached"));
}

#[test]
fn a_position_held_into_the_roll_books_no_gain_from_its_gap() {
    let machine = Machine::new();
    let (friday, sunday) = (time("2025-03-14T20:55:00Z"), time("2025-03-16T22:00:00Z"));
    let after = bars_csv(sunday, 1, &[20_206.0; 5]);
    machine.write(
        "bars.csv",
        &(bars_csv(friday, 1, &[20_000.0; 5]) + after.split_once('\n').unwrap().1),
    );
    machine.ok("init --sim --bars MNQ=bars.csv --at 2025-03-14T20:57:00Z");
    executor(&machine)
        .call("place_order", order(json!({"takeProfitBracket": {"ticks": 80}})))
        .unwrap();

    machine.ok("sim step 6");

    assert_eq!(
        (&machine.json("trades")[0]["exit_price"], &account(&machine)["orders"]),
        (&json!(20_000), &json!([]))
    );
}

#[test]
fn discipline_takes_a_recorded_signal_a_plan_and_a_review() {
    let machine = planning(20_000.0, "5");
    machine.amend_mandate("# [accounts.sim.discipline]", "[accounts.sim.discipline]\nfresh_signal = \"10m\"\nplan_first = \"2h\"\nreview_first = true");
    let (mut harness, mut broker) = (machine.mcp("harness"), executor(&machine));
    let bars = harness.json("bars_fetch", json!({"symbol": "MNQ", "timeframe": 3}))["path"].clone();
    let entry =
        harness.json("order_plan", plan_arguments(bars.as_str().unwrap().as_ref()))["placeOrder"]
            .clone();
    assert_eq!(codes(&broker.json("place_order", entry.clone())), ["no_signal", "plan_required"]);

    harness
        .call("strategies_scan", json!({"bars": bars, "symbol": "MNQ", "record": true}))
        .unwrap();
    harness
        .call("journal_add", json!({"kind": "plan", "contractId": "MNQ", "text": "Buy the open"}))
        .unwrap();
    broker.call("place_order", entry.clone()).unwrap();
    machine.ok("sim step");
    machine.ok("flatten");
    machine.ok("sim step");
    assert_eq!(codes(&broker.json("place_order", entry.clone())), ["review_required"]);

    harness
        .call(
            "journal_add",
            json!({"kind": "review", "text": "It made a fortune", "tags": ["mistake:early"]}),
        )
        .unwrap();
    machine.write("strategies/always/STRATEGY.md", &strategy("always", "6"));
    assert_eq!(
        codes(&broker.json("place_order", entry)),
        ["no_signal"],
        "the scan was of another text"
    );
    assert!(
        harness
            .call("journal_read", json!({"kind": "review"}))
            .unwrap()
            .ends_with("#mistake:early: It made a fortune")
    );
    assert!(
        harness
            .call("reconcile", json!({"day": "2025-01-07"}))
            .unwrap()
            .starts_with("2025-01-07: took 1 of")
    );
}

#[test]
fn lessons_come_from_fills_and_not_from_what_the_agent_wrote() {
    let machine =
        Machine::with_prices(&[20_000.0, 19_980.0, 19_980.0, 19_960.0, 19_960.0, 19_940.0]);
    let (mut harness, mut broker) = (machine.mcp("harness"), executor(&machine));
    for _ in 0..3 {
        broker.call("place_order", order(json!({"rationale": "setup:hunch"}))).unwrap();
        machine.ok("sim step 2");
        harness.call("journal_add", json!({"kind": "review", "text": "A win", "tags": ["setup:hunch", "result:win", "r:5"]})).unwrap();
    }

    let lessons = harness.call("lessons", json!({})).unwrap();

    assert!(lessons.starts_with("avoid hunch (sim): 3 trades, 0 won, mean -2.11R"), "{lessons}");
}

#[test]
fn a_blackout_refuses_entries_until_it_ends_and_an_unreadable_list_refuses_all() {
    let machine = Machine::with_prices(&[20_000.0; 5]);
    machine.amend_mandate(
        "# [accounts.sim.discipline]",
        "[accounts.sim.discipline]\nnews_blackouts = true",
    );
    let (mut harness, mut broker) = (machine.mcp("harness"), executor(&machine));
    let mut add = |end| {
        harness.call(
            "blackouts_add",
            json!({"start": "2025-01-07T09:55:00-05:00", "end": end, "reason": "ISM"}),
        )
    };
    assert!(add("2025-01-07T14:59:00Z").unwrap_err().contains("already over"));
    assert!(add("2025-01-08T15:00:00Z").unwrap_err().contains("at most 12h"));
    add("2025-01-07T15:02:00Z").unwrap();

    assert_eq!(codes(&broker.json("place_order", order(json!({})))), ["blackout"]);
    machine.ok("sim step 2");
    assert_eq!(broker.json("place_order", order(json!({})))["status"], "accepted");
    fs::write(machine.home().join("blackouts.json"), "{").unwrap();
    assert_eq!(
        codes(&broker.json("place_order", order(json!({"contractId": "MES"})))),
        ["unreadable"]
    );
}

#[test]
fn daily_stock_bars_trade_from_open_to_open_and_hold_overnight() {
    let machine = Machine::new();
    let rows = [
        "02,100,101,99,100",
        "03,100,101,99,100",
        "06,102,103,101,103",
        "07,104,105,103,104",
        "08,90,91,89,90",
        "10,90,91,89,90",
    ];
    machine.write(
        "aapl.csv",
        &format!(
            "date,open,high,low,close\n{}",
            rows.map(|row| format!("2025-01-{row}\n")).concat()
        ),
    );
    machine.ok("init --sim --bars AAPL=aapl.csv --at 2025-01-06T14:30:00Z");
    executor(&machine)
        .call(
            "place_order",
            order(json!({"contractId": "AAPL", "size": 10, "stopLossBracket": {"price": 98}})),
        )
        .unwrap();

    assert!(machine.ok("sim step").contains("The clock stands at 2025-01-07T14:30:00Z"));
    assert_eq!(account(&machine)["pnlToday"], 10, "measured from yesterday's close");
    machine.ok("sim step 2");

    let trade = &machine.json("trades")[0];
    assert_eq!((&trade["entry_price"], &trade["exit_price"]), (&json!(102.01), &json!(89.99)));
}

#[test]
fn a_stop_that_is_moved_during_a_bar_still_guards_that_bar() {
    let machine = Machine::with_prices(&[20_000.0, 20_020.0, 20_030.0, 19_900.0, 20_030.0]);
    executor(&machine).call("place_order", order(json!({}))).unwrap();
    machine.ok("sim step --to 2025-01-07T15:03:10Z");

    executor(&machine)
        .call("modify_order", json!({"accountId": 1, "orderId": 2, "stopPrice": 20_025}))
        .unwrap();
    assert_eq!(
        account(&machine)["positions"][0]["stop"],
        20_025,
        "earlier bars are not tried again"
    );
    machine.ok("sim step");

    assert_eq!(machine.json("trades")[0]["exit_price"], 19_899.75);
}

#[test]
fn banked_profit_makes_no_room_for_more_open_risk() {
    let machine = Machine::with_prices(&[20_000.0, 20_500.0, 20_500.0]);
    machine.amend_mandate("daily_loss = 500", "daily_loss = 300");
    let mut broker = executor(&machine);
    broker.call("place_order", order(json!({"takeProfitBracket": {"ticks": 80}}))).unwrap();
    machine.ok("sim step 2");
    let mut risk_170 = |id| {
        broker
            .json("place_order", order(json!({"stopLossBracket": {"ticks": 300}, "requestId": id})))
    };

    assert_eq!(risk_170("first")["status"], "accepted");
    assert_eq!(codes(&risk_170("second")), ["daily_loss"]);
}

#[test]
fn flat_by_leaves_a_bar_to_fill_on() {
    let machine = Machine::new();
    let today = bars_csv(time("2025-01-07T19:00:00Z"), 15, &[100.0; 8]);
    let tomorrow = bars_csv(time("2025-01-08T14:30:00Z"), 15, &[90.0; 4]);
    machine.write("aapl.csv", &(today + tomorrow.split_once('\n').unwrap().1));
    machine.ok("init --sim --bars AAPL=aapl.csv --at 2025-01-07T20:00:00Z");
    machine.amend_mandate(
        "# [accounts.sim.discipline]\n# flat_by",
        "[accounts.sim.discipline]\nflat_by",
    );
    let mut broker = executor(&machine);
    assert_eq!(
        codes(&broker.json(
            "place_order",
            order(json!({"contractId": "AAPL", "type": "limit", "limitPrice": 0}))
        )),
        ["price_not_positive"]
    );
    broker.call("place_order", order(json!({"contractId": "AAPL"}))).unwrap();

    machine.ok("sim step 6");

    let trade = &machine.json("trades")[0];
    assert_eq!(
        (&trade["exit_time"], &trade["exit_reason"]),
        (&json!("2025-01-07T20:45:00Z"), &json!("flat_by"))
    );
}

#[test]
fn an_entry_parked_before_a_blackout_is_cancelled_by_it() {
    let machine = Machine::with_prices(&[20_000.0, 20_000.0, 19_980.0, 19_980.0]);
    machine.amend_mandate(
        "# [accounts.sim.discipline]",
        "[accounts.sim.discipline]\nnews_blackouts = true",
    );
    machine
        .ok("blackouts add --start 2025-01-07T15:02:00Z --end 2025-01-07T15:10:00Z --reason ISM");
    executor(&machine)
        .call("place_order", order(json!({"type": "limit", "limitPrice": 19_990})))
        .unwrap();

    machine.ok("sim step 4");

    assert_eq!((&machine.json("trades"), &account(&machine)["orders"]), (&json!([]), &json!([])));
}
