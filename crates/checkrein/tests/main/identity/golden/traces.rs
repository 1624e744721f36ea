//! What the golden traces run. None reads the tool table, a skill or a preset.

use std::{collections::BTreeMap, fs};

use checkrein_kernel::{Action, Attempt, Facts, MandateFile, admit, duties};
use checkrein_lab::compare::{Act, Move, Native, Runtime, Setting, Terms};
use checkrein_market::{Catalog, Duration, Money, Side};
use checkrein_store::Digest;
use checkrein_trading::{Books, Entry, Record, Ruling};
use serde_json::{Value, json};

use super::Step;
use crate::{
    orders::executor,
    support::{Machine, START, bars_csv, order, time},
};

const MANDATE: &str = include_str!("mandate.toml");
const BOOKS: [&str; 7] =
    ["open_symbols", "positions", "pending", "stops", "pnl_today", "open_risk", "stopped"];
const BUILT_IN: &str = "ES MES NQ MNQ YM MYM RTY M2K CL MCL NG GC MGC SI SIL 6E M6E ZN ZB SPY";
const STRATEGY: &str = "---
name: cross
description: Buys a cross of two averages, and sells a fall in strength.
instruments: [MNQ]
timeframe: 1m
mtf: reversal
rules:
  long: [ema(5) crosses_above sma(12)]
  short: [rsi(7) crosses_below 40]
risk: {stop: 12}
";

pub(super) fn all() -> BTreeMap<String, Vec<Step>> {
    let file = MandateFile::parse(MANDATE.as_bytes()).unwrap();
    let mut traces = BTreeMap::new();
    for account in file.accounts.keys() {
        for seed in 0..12 {
            traces.insert(format!("{account}-{seed:02}"), walk(&file, account, seed));
        }
    }
    let (steps, records) = session();
    traces.extend([("session".into(), steps), ("facts".into(), bad_facts(&file, &records))]);
    traces.extend([("instruments".into(), instruments()), ("exits".into(), exits())]);
    traces
}

/// A choice that no library's release can change.
fn pick<T: Clone>(choices: &[T], seed: impl std::fmt::Debug) -> T {
    choices[Digest::of(format!("{seed:?}")).fingerprint() as usize % choices.len()].clone()
}

/// Without what is unset, so that a field that nothing uses changes no trace.
fn pruned(value: &Value) -> Value {
    match value {
        Value::Object(keys) => {
            let set = keys
                .iter()
                .filter(|(_, value)| ![json!(null), json!(false), json!([])].contains(value));
            json!(set.map(|(key, value)| (key, pruned(value))).collect::<BTreeMap<_, _>>())
        }
        Value::Array(items) => items.iter().map(pruned).collect(),
        plain => plain.clone(),
    }
}

fn act(seed: (u32, u32)) -> Act {
    let side = pick(&[Side::Buy, Side::Buy, Side::Buy, Side::Sell], (seed, "side"));
    let size = pick(&[1, 1, 2, 2, 3, 4], (seed, "size"));
    let stop = pick(&[Some(8), Some(20), Some(40), Some(120), Some(400), None], (seed, "stop"));
    let (lost, sign) = (pick(&[0, 0, 0, 0, 1], (seed, "lost")) == 1, side.sign() as i32);
    let acts = [
        (12, Act::Propose { side, size, stop, lost }),
        (9, Act::Fill { size: pick(&[None, None, Some(1)], seed) }),
        (1, Act::Cancel { lost }),
        (4, Act::Settle { arrived: sign > 0 }),
        (1, Act::Close),
        (1, Act::Reduce { size }),
        (2, Act::MoveStop { ticks: sign * 4 }),
        (1, pick(&[Act::ShrinkStop, Act::CancelStop], seed)),
        (1, Act::LoseStop),
        (3, Act::StopOut),
        (3, Act::PriceMove { ticks: sign * pick(&[10, 90, -250], seed) }),
        (1, Act::ManualTrade { side, size: 1, stop: 10 }),
        (1, Act::ManualClose),
        (1, Act::ManualLoss { amount: Money::new(120, 0) }),
        (2, pick(&[Act::Halt, Act::Resume, Act::Resume, Act::Resume], seed)),
        (2, pick(&[Act::NewDay, Act::Restart], seed)),
    ];
    let weighted: Vec<_> = acts.into_iter().flat_map(|(weight, act)| vec![act; weight]).collect();
    pick(&weighted, (seed, "act"))
}

/// Sixty moves through the kernel.
fn walk(file: &MandateFile, account: &str, seed: u32) -> Vec<Step> {
    let mandate = &file.accounts[account];
    let mut kernel = Native::new(Terms {
        mandate: mandate.clone(),
        catalog: file.catalog.clone(),
        attempt: mandate
            .prop
            .as_ref()
            .map(|name| Attempt::new(name, file.profile(name).unwrap().clone())),
        identity: Digest::ZERO,
        observation: Digest::ZERO,
    });
    let fields = BOOKS.into_iter().chain(["view"]).map(String::from).collect();
    kernel
        .begin(&Setting { at: time("2025-02-03T15:00:00Z"), price_ticks: 10_000, fields })
        .unwrap();
    let mut sequence = Vec::<Move>::new();
    let step = |step| {
        // A few moves in a row stay with one symbol, so that most find something to act on.
        let next = act((seed, step)).on(pick(&mandate.instruments, (seed, step / 6)));
        let outcome = kernel.attempt(&sequence, &[next]).unwrap().remove(0);
        sequence.push(next);
        [
            json!([next, outcome.verdict, outcome.codes]),
            json!([next, BOOKS.map(|name| &outcome.fields[name])]),
            json!([next, outcome.why, pruned(&outcome.fields["view"])]),
        ]
    };
    (0..60).map(step).collect()
}

/// Orders through the tools, the turn and the paper broker's fills. Also returns the ledger.
fn session() -> (Vec<Step>, Vec<Record>) {
    let prices = [0, 3, -6, 12, 30, 22, -15, -40, -38, 5, 9, 60, 58, -90, -95, -20];
    let machine = Machine::with_prices(&prices.map(|points| 20_000.0 + f64::from(points)));
    fs::write(
        machine.home().join("mandate.toml"),
        MANDATE.split("[accounts.strict]").next().unwrap(),
    )
    .unwrap();
    let (mut broker, held) = (executor(&machine), json!({"accountId": 1, "contractId": "MNQ"}));
    let place = |changes| ("place_order", order(changes));
    let calls = [
        place(json!({"takeProfitBracket": {"ticks": 80}})),
        place(json!({"size": 9})),
        place(
            json!({"contractId": "MES", "type": "limit", "limitPrice": 19_990, "stopLossBracket": {"ticks": 20}}),
        ),
        place(json!({"side": "sell", "type": "stop", "stopPrice": 19_980, "size": 2})),
        ("partial_close_position", json!({"accountId": 1, "contractId": "MNQ", "size": 1})),
        ("close_position", held.clone()),
        place(json!({"size": 2, "stopLossBracket": {"ticks": 60}})),
        ("close_position", held),
    ];
    let unsigned = |text: String| text.split("\nHarness ").next().map(String::from);
    let step = |(tool, arguments): (&str, Value)| {
        let (Ok(told) | Err(told)) = broker.call(tool, arguments);
        let codes: Vec<_> =
            told.lines().filter_map(|line| line.strip_prefix('[')?.split(']').next()).collect();
        machine.ok("sim step 2");
        let snapshot = broker.call("get_account_snapshot", json!({"accountId": 1})).unwrap();
        let books = broker.json("get_account_snapshot", json!({"accountId": 1}));
        let books = ["balance", "equity", "realisedToday", "openRisk", "lossStreak"]
            .map(|key| books[key].clone());
        [json!(codes), json!(books), json!([told.clone(), snapshot].map(unsigned))]
    };
    let steps = calls.map(step).into();
    let ledger = machine.ok("ledger show --all --json --account plain");
    (steps, ledger.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}

/// The session's first entry again under the strict mandate, with one fact spoiled at a time.
fn bad_facts(file: &MandateFile, records: &[Record]) -> Vec<Step> {
    let mut books = Books::default();
    let decision = records.iter().find_map(|record| match &record.event {
        Entry::Decision(decision) => Some(decision),
        _ => {
            books.fold(record, &mut |_| {});
            None
        }
    });
    let (mut facts, mut action) = (json!(decision.unwrap().facts), json!(decision.unwrap().action));
    let (now, early, late) = (facts["now"].clone(), "2025-01-07T14:49:00Z", "2025-01-07T15:02:00Z");
    action["place"]["setup"] = json!("any");
    (facts["unreadable"], facts["blackouts"]) = (json!([]), json!([]));
    facts["setup"] = json!({
        "name": "any", "timeframe": "1m", "disabled": false, "activated": true, "covers_symbol": true,
        "manual": false, "reversal": false, "regime_gate": true, "max_risk": null, "exit_rules": null,
        "signal": {"timeframe": "1m", "at": now, "fired": "buy", "opposed": false, "in_session": true, "in_regime": true},
        "trend": {"at": now, "allows_long": true, "allows_short": true},
    });
    let spoiled = [
        ("/halted", json!(false)),
        ("/watched", json!(false)),
        ("/clock_error", json!("61s")),
        ("/unreadable", json!(["mandate"])),
        ("/now", json!("2025-01-07T20:51:00Z")),
        ("/now", json!("2025-01-07T22:30:00Z")),
        ("/blackouts", json!([{"start": early, "end": late}])),
        ("/broker/positions", json!(null)),
        ("/broker/positions", json!([{"contract": "MES:2025-03", "size": 1}])),
        ("/broker/foreign_orders", json!(null)),
        ("/markets/0/quote", json!(null)),
        ("/markets/0/quote/at", json!(early)),
        ("/markets/0/quote/at", json!(late)),
        ("/markets/0/last_safe_day", json!("2025-01-06")),
        ("/setup", json!(null)),
        ("/setup/disabled", json!(true)),
        ("/setup/covers_symbol", json!(false)),
        ("/setup/max_risk", json!(5)),
        ("/setup/signal/at", json!(early)),
        ("/setup/signal/timeframe", json!("5m")),
        ("/setup/signal/fired", json!("sell")),
        ("/setup/signal/opposed", json!(true)),
        ("/setup/signal/in_regime", json!(false)),
        ("/setup/trend", json!(null)),
        ("/setup/trend/allows_long", json!(false)),
    ];
    let (action, mandate): (Action, _) =
        (serde_json::from_value(action).unwrap(), &file.accounts["strict"]);
    let step = |(pointer, value): (&str, Value)| {
        let mut facts = facts.clone();
        *facts.pointer_mut(pointer).unwrap() = value;
        let facts: Facts = serde_json::from_value(facts).unwrap();
        let ruling = Ruling::from(&admit(&books.state, &facts, mandate, &action));
        let Ruling::Refused(refusals) = &ruling else { panic!("the journal has no plan") };
        let words: Vec<_> = refusals.iter().map(checkrein_tools::show::refusal).collect();
        [json!([pointer, ruling]), json!(duties(&books.state, &facts, mandate).len()), json!(words)]
    };
    spoiled.map(step).into()
}

/// The terms, sessions and front months of what is built in, which no mandate states.
fn instruments() -> Vec<Step> {
    let step = |symbol: &str| {
        let instrument = Catalog::default().get(symbol.parse().unwrap());
        let day = |days: i64| {
            let noon = time("2025-01-01T17:00:00Z") + Duration::hours(24 * days);
            let (session, front) = (instrument.calendar.session_from(noon), instrument.front(noon));
            json!([
                session.map(|one| [one.open, one.close]),
                front,
                instrument.last_safe_day(front)
            ])
        };
        let days: Vec<_> = (0..730).map(day).collect();
        [Value::Null, json!([instrument, Digest::of_json(&days)]), Value::Null]
    };
    BUILT_IN.split(' ').map(step).collect()
}

/// A strategy's signals, and the exits that the harness makes for it, through a backtest.
fn exits() -> Vec<Step> {
    let machine = Machine::new();
    let walk = (0..300).scan(20_000.0, |price, bar| {
        *price += pick(&[-4.0, 0.0, 4.0], bar / 10) + pick(&[-3.0, -1.0, 1.0, 3.0], bar);
        Some(*price)
    });
    machine.write("bars.csv", &bars_csv(time(START), 1, &walk.collect::<Vec<_>>()));
    machine.write("mandate.toml", MANDATE);
    let step = |exit: &str| {
        machine.write("cross.md", &format!("{STRATEGY}exit: {{{exit}}}\n---\n"));
        let report = machine.json(
            "backtest --data MNQ=bars.csv --strategy cross.md --mandate mandate.toml --account plain",
        );
        assert!(report["trades"].as_u64() > Some(3), "{report}");
        [Value::Null, json!([exit, report["trades"], report["net_pnl"]]), Value::Null]
    };
    [
        "target_r: 2",
        "target_r: 3, breakeven_r: 1",
        "trail_activate_r: 1, trail_giveback_r: 0.5",
        "target_r: 5, max_bars: 6",
    ]
    .map(step)
    .into()
}
