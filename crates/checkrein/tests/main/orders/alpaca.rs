//! A swing trader at Alpaca: history, chains and option plans. It passes at any hour.

use std::{fs, sync::Arc};

use checkrein_brokers::SystemClock;
use checkrein_fakes::{
    Alpaca, eventually,
    suite::{Rig, Venue, price},
};
use checkrein_kernel::{Action, Bracket, Level, OrderKind, Proposal};
use checkrein_market::{Duration, Side, Symbol};
use checkrein_store::{FileSystem, Home};
use checkrein_tools::{Context, Options};
use checkrein_trading::{Harness, Wiring};
use serde_json::{Value, json};

use crate::{
    orders::{codes, executor},
    support::{Machine, order},
};

const STRATEGY: &str = "---
name: always_short
description: Buys a put on every bar, so that there is always something to plan.
instruments: [stocks]
timeframe: 1d
mtf: reversal
rules: { short: [close > 0] }
risk: { stop: 5%, max_risk_usd: 1500 }
exit: { target_r: 2 }
option: { delta: 0.3 }
roll: { at_r: [0.5, 1] }
---
";

/// The home goes first, and its watcher then leaves.
struct Trader {
    machine: Machine,
    fake: Alpaca,
}

impl Trader {
    /// With one account, which may buy options on AAPL.
    fn new() -> Self {
        let (machine, fake) = (Machine::new(), Alpaca::new(Arc::new(SystemClock)));
        fake.subscribe();
        fake.set_price("SPY", price(600));
        machine.ok("init --preset swing");
        let home = Home::open(Arc::new(FileSystem::with_checkpoints()), &machine.home()).unwrap();
        fake.connection().save(&home, "live").unwrap();
        let mandate = "[accounts.live]\nid = 1\nbroker = 'alpaca'\ninstruments = []\noptions_on = ['AAPL']\n\
            [accounts.live.limits]\norder_size = 5\nposition_size = 5\nopen_symbols = 2\nrisk_per_trade = 2000\n\
            daily_loss = 5000\norder_notional = 5000\nprice_band = '5%'\n";
        fs::write(machine.home().join("mandate.toml"), mandate).unwrap();
        machine.write("strategies/always_short/STRATEGY.md", STRATEGY);
        Self { machine, fake }
    }
}

/// Places `order`, again for as long as the watcher is only starting.
fn ask_once_watched(machine: &Machine, order: &Value) -> Value {
    let (mut broker, mut result) = (executor(machine), Value::Null);
    eventually("a watcher started", || {
        result = broker.json("place_order", order.clone());
        !codes(&result).contains(&"no_watcher")
    });
    result
}

#[test]
fn a_new_user_follows_the_manual_from_a_key_to_an_approved_order() {
    let fake = Alpaca::new(Arc::new(SystemClock));
    let Trader { machine, fake } = &Trader { machine: Machine::new(), fake };
    ["MSFT", "QQQ", "SPY"].into_iter().for_each(|stock| fake.set_price(stock, price(400)));
    let add = "account add alpaca --broker alpaca --preset swing --instruments AAPL,MSFT --url";
    let keys = [("key id", Alpaca::KEY_ID), ("secret", Alpaca::SECRET)];

    machine.ok("init --preset swing");
    let added = machine.at_terminal(&format!("{add} {}", fake.server.url()), &keys);
    let (checked, synced) = (machine.ok("account check alpaca"), machine.ok("bars sync"));
    machine.ok("attach desk --home main");
    let stop = json!({"price": 194});
    let entry = json!({"accountId": 2, "contractId": "AAPL", "size": 5, "stopLossBracket": stop});
    let ticket = ask_once_watched(machine, &order(entry));
    assert!(fake.server.calls("POST /v2/orders").is_empty());
    let approved = machine.at_terminal("approve", &[("[y/N]", "y")]);

    assert!(added.contains("REAL MONEY") && !added.contains("PLANTED"), "{added}");
    assert!(checked.contains("ok    AAPL: bid 200") && !checked.contains("FAIL"), "{checked}");
    assert!(synced.contains("1d bars for 4 symbols"), "{synced}");
    assert_eq!(ticket["status"], "needs_approval", "{ticket}");
    assert!(approved.contains("194.00, 6.00 from the entry"), "{approved}");
    // Outside a session it waits for the next.
    let shares = if approved.contains("sent at the next open") { 0 } else { 5 };
    assert_eq!((fake.held(), fake.stopped("AAPL")), (shares.into(), shares));
}

#[test]
fn synced_history_is_what_screens_and_backtests_read() {
    let Trader { machine, fake } = &Trader::new();
    assert!(machine.fails("backtest --strategy always_short").contains("bars sync"));

    let synced = machine.json("bars sync");

    assert_eq!(synced["symbols"].as_object().unwrap().keys().collect::<Vec<_>>(), ["AAPL", "SPY"]);
    assert!(synced["symbols"]["AAPL"]["added"].as_u64() >= Some(1000), "{synced}");
    let calls = fake.server.calls("GET /v2/stocks/bars").len();
    assert!(machine.ok("bars sync").starts_with("Added 0 1d bars for 2 symbols in "));
    assert_eq!(machine.json("screen --strategy always_short")["candidates"][0]["symbol"], "AAPL");
    assert!(machine.ok("backtest --strategy always_short").contains("no past option prices"));
    assert_eq!(fake.server.calls("GET /v2/stocks/bars").len(), calls);
}

#[test]
fn a_symbol_without_bars_is_named_and_fails_the_run_only_if_it_was_asked_for_by_name() {
    let Trader { machine, .. } = &Trader::new();
    machine.write("list.csv", "Symbol,Sector\r\naapl,Technology\r\nGONE,Energy\r\nSPY,\r\n");

    let said = machine.ok("bars sync --universe list.csv --since 2026-01-02");

    assert!(said.starts_with("GONE: the broker has no bars of it\nAdded "), "{said}");
    assert!(machine.fails("bars sync aapl,spy,gone").contains("1 symbol could not be synced"));
    assert!(machine.run("bars sync MNQ").stdout.contains("checkrein account add"));
    assert!(machine.fails("bars sync --since 2999-01-01").contains("future"));
}

#[test]
fn a_chain_shows_the_contracts_nearest_to_a_delta() {
    let Trader { machine, .. } = &Trader::new();

    let chain = machine.json("options chain --symbol AAPL --right put --delta 0.3 --limit 5");

    let contracts = chain["contracts"].as_array().unwrap();
    let fits = |it: &Value| {
        (-0.36..-0.24).contains(&it["delta"].as_f64().unwrap()) && it["days"].as_u64() >= Some(30)
    };
    assert!(
        contracts.len() == 5 && contracts.iter().all(fits) && chain["best"].is_string(),
        "{chain}"
    );
    assert!(
        machine.ok("options chain --symbol GONE --right call").contains("the feed quotes none")
    );
    assert!(
        Machine::with_prices(&[1.0])
            .fails("options chain --symbol AAPL --right call")
            .contains("--broker alpaca")
    );
}

#[test]
fn an_option_plan_is_a_ticket_as_it_stands() {
    let Trader { machine, fake } = &Trader::new();
    let mut harness = machine.mcp("harness");
    let bars =
        harness.json("bars_fetch", json!({"symbol": "AAPL", "timeframe": "daily", "record": true}));
    let asked = json!({"bars": bars["path"], "symbol": "AAPL", "strategy": "always_short", "side": "short"});

    let plan = harness.json("order_plan", asked.clone());

    let order = &plan["placeOrder"];
    assert_eq!(
        (&order["side"], &plan["option"]["right"]),
        (&json!("buy"), &json!("put")),
        "{plan}"
    );
    assert_eq!(
        [&order["stopLossBracket"], &order["takeProfitBracket"]],
        [&json!({"underlying": 210}), &json!({"underlying": 180})]
    );
    let each = order["limitPrice"].as_f64().unwrap() * 100.0;
    assert_eq!(order["size"], json!(((1500.0 / each) as u64).min(5)), "{plan}");

    machine.ok("strategies activate always_short");
    let result = ask_once_watched(machine, order);
    let status = machine.ok("status");
    assert!(status.contains("stop 210.00 on the underlying"), "{result}\n{status}");
    assert_eq!(fake.server.calls("POST /v2/orders").len(), 0);
    let screen = machine.at_terminal("approve", &[("[y/N]", "y")]);
    for line in ["210.00 on the underlying, only while", "Rolls    at gains of 0.5R, 1R"] {
        assert!(screen.contains(line), "{screen}");
    }

    machine.write("strategies/always_short/STRATEGY.md", &STRATEGY.replace("1500", "20"));
    let refusal = harness.call("order_plan", asked).unwrap_err();
    assert!(refusal.contains("within $20.00") && refusal.contains("on price"), "{refusal}");
}

/// A roll is due only in a session, so this home runs on a test's clock.
#[test]
fn the_screen_of_a_rolls_ticket_names_what_is_sold_and_what_is_bought() {
    let (machine, mut rig) = (Machine::new(), Rig::<Alpaca>::new());
    let (disk, home) = (rig.home.disk().clone(), rig.home.path().to_owned());
    let at_home = format!("--home {}", home.display());
    let mandate = fs::read_to_string(rig.home.mandate()).unwrap().replace("= 500\n", "= 4000\n");
    let mandate = mandate.replace("instruments =", "options_on = ['AAPL']\ninstruments =");
    fs::write(rig.home.mandate(), mandate).unwrap();
    machine.write("strategies/always_short/STRATEGY.md", &STRATEGY.replace("1500", "4000"));
    machine.ok(&format!("strategies activate always_short {at_home}"));
    let options = Options { disk, home, desk: Some(machine.path("")), role: None, revive: None };
    let setups = Arc::new(Context::new(options).strategies());
    rig.agent = Harness::new(Wiring { setups, ..rig.agent.wiring().clone() });
    let put = "AAPL270219P00190000".parse::<Symbol>().unwrap().into();
    let ask = rig.turn().watch(put).unwrap().quote.unwrap().ask;
    rig.accepted(Action::Place(Proposal {
        bracket: Bracket { stop: Some(Level::Underlying(price(220))), target: None },
        setup: "always_short".parse().ok(),
        ..Proposal::new(put, Side::Buy, 2, OrderKind::Limit(ask))
    }));
    rig.settle();
    rig.turn().disarm().unwrap();
    rig.venue.trade_at(price(189));
    rig.clock.advance(Duration::seconds(6));
    rig.watch();
    let Proposal { contract, kind, .. } = rig.state().tickets[0].proposal;

    let (_, screen) = machine.try_at_terminal(&format!("approve {at_home}"), &[("[y/N]", "n")]);

    for line in [
        "REAL MONEY",
        &format!("Order    BUY 2 {contract} {kind}"),
        "Stop     220.00 on the underlying",
        "Setup    that of its trade",
        &format!("Rolls    from {put}, which is first sold at market; for a credit only"),
    ] {
        assert!(screen.contains(line), "{line}: {screen}");
    }
    assert!(!screen.contains("The agent says"), "{screen}");
    assert_eq!(rig.venue.positions(), [(put.to_string(), 2)]);
}
