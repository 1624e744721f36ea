//! `checkrein backtest`, and the researcher's tool.

mod parity;

use std::fs;

use checkrein_formats::{Fields, write_csv};
use checkrein_market::{Bars, Calendar, Timeframe};
use checkrein_tools::Seed;
use serde_json::{Value, json};

use crate::support::{Machine, START};

const CROSS: &str = "---
name: cross
description: A moving-average cross with a ten-point stop and a 2R target.
instruments: [futures, stocks]
timeframe: 1m
mtf: reversal
params: {fast: 9, slow: 20}
rules:
  long: [ema(fast) crosses_above ema(slow)]
  short: [ema(fast) crosses_below ema(slow)]
risk: {stop: 10}
exit: {target_r: 2}
---
";

/// One-minute bars from Thursday, 8 January 2026, for 18 days and this many weeks.
fn generated(symbol: &str, weeks: usize) -> Bars {
    let instrument = checkrein_market::Catalog::default().get(symbol.parse().unwrap());
    Seed::generated(&instrument, weeks).unwrap().bars
}

fn csv(bars: &Bars) -> String {
    let mut text = Vec::new();
    write_csv(&mut text, bars, Fields::Omit).unwrap();
    String::from_utf8(text).unwrap()
}

/// With four days of MNQ in `bars.csv`, and [`CROSS`] in `cross.md`.
fn machine() -> Machine {
    let machine = Machine::new();
    machine.write("bars.csv", &csv(&generated("MNQ", 0).slice(0..4 * 23 * 60)));
    machine.write("cross.md", CROSS);
    machine
}

const PLAIN: &str = "backtest --data bars.csv --symbol mnq --strategy cross.md";

#[test]
fn it_needs_no_home_and_its_files_agree_with_its_report() {
    let machine = machine();
    let report = machine.json(&format!("{PLAIN} --trades out.csv --html out.html"));

    let trades = fs::read_to_string(machine.path("out.csv")).unwrap();
    let nets =
        trades.lines().skip(1).map(|line| line.split(',').nth(10).unwrap().parse::<f64>().unwrap());
    assert!(report["trades"].as_u64() > Some(30) && report["engine_seconds"].as_f64() > Some(0.0));
    assert_eq!(report["trades"], nets.clone().count());
    assert!((report["net_pnl"].as_f64().unwrap() - nets.sum::<f64>()).abs() < 1e-6);
    let page = fs::read_to_string(machine.path("out.html")).unwrap();
    assert!(page.contains(report["verdict"]["text"].as_str().unwrap()));
    assert_eq!(fs::read_dir(machine.path("")).unwrap().count(), 4, "it made no home");
}

#[test]
fn a_folder_of_daily_files_is_traded_on_one_account() {
    let machine = Machine::new();
    for (symbol, name) in [("KO", "ko.csv"), ("BRK.B", "BRK-B.csv"), ("PG", "PG-1d.csv")] {
        let daily = generated(symbol, 12).resample(Timeframe::Day, Calendar::UsStocks).unwrap();
        machine.write(&format!("daily/{name}"), &csv(&daily));
    }
    machine.write("daily/README.md", "Not bars.");
    let daily = CROSS.replace("1m", "1d").replace("stop: 10", "stop: 0.5%");
    machine.write("strategies/cross/STRATEGY.md", &daily.replace("9, slow: 20", "2, slow: 3"));
    let symbols = |more: &str| {
        let report = machine.json(&format!("backtest --data daily --strategy cross {more}"));
        assert_eq!(report["mandate"], "the swing preset");
        let groups = report["splits"]["symbol"].as_array().unwrap().iter();
        groups.map(|group| group["name"].clone()).collect::<Value>()
    };

    assert_eq!(symbols(""), json!(["BRK.B", "KO", "PG"]));
    assert_eq!(symbols("--symbol pg,KO"), json!(["KO", "PG"]));
}

#[test]
fn shards_merge_into_the_report_of_the_whole_sweep() {
    let (machine, sweep) = (machine(), format!("{PLAIN} --grid fast=3,6 --grid slow=20..30:10"));
    for shard in 1..=3 {
        machine.write(&format!("{shard}.json"), &machine.ok(&format!("{sweep} --shard {shard}/3")));
    }

    assert_eq!(machine.ok(&format!("{sweep} --merge 1.json 2.json 3.json")), machine.ok(&sweep));
    assert!(machine.fails(&format!("{sweep} --merge 1.json 3.json")).contains("3 of the 4"));
    let other = format!("{sweep} --preset topstep --merge 1.json 2.json 3.json");
    assert!(machine.fails(&other).contains("the same options"));
}

#[test]
fn walking_forward_and_prop_attempts_reach_the_report() {
    let walk = "--grid fast=3,6 --walk-forward --train-days 2 --prop topstep-50k --prop-days 1";
    let report = machine().ok(&format!("{PLAIN} {walk}"));

    assert!(report.contains("2026-01-12 to 2026-01-13\n") && report.contains("Only out-of-sample"));
    assert!(report.contains("2, of which 2 fit end to end"), "{report}");
}

#[test]
fn a_mistake_is_named_with_its_remedy() {
    let machine = machine();
    let mistakes = [
        ("backtest --data bars.csv --strategy orb".to_owned(), "as in --symbol MNQ"),
        ("backtest --data MNQ=bars.csv --strategy orbb".into(), "did you mean orb"),
        (format!("{PLAIN} --symbol MES"), "add --data MES=FILE"),
        (format!("{PLAIN} --trades bars.csv"), "is being read"),
        (format!("{PLAIN} --html nowhere/page.html"), "a folder that exists"),
        (format!("{PLAIN} --mandate none.toml"), "none.toml: there is no such file"),
        (format!("{PLAIN} --start 2030-01-01"), "no bar lies between"),
        (format!("{PLAIN} --start 2026-01-09T10:00"), "2025-01-02T14:30:00Z"),
        (format!("{PLAIN} --prop topstep"), "topstep-50k"),
        (format!("{PLAIN} --strategy orb --grid fast=3"), "varies one strategy"),
        (format!("{PLAIN} --grid fast=0,5"), "error: cross cannot take fast=0: "),
    ];
    for (line, remedy) in mistakes {
        let complaint = machine.fails(&line);
        assert!(complaint.contains(remedy), "{line}: {complaint}");
    }
}

#[test]
fn the_tool_is_the_researchers_alone_and_sees_no_bar_after_the_clock() {
    let machine = Machine::with_prices(&[20_000.0, 20_050.0, 20_100.0, 20_200.0]);
    let always = CROSS.replace("ema(fast) crosses_above ema(slow)", "close >= 20050");
    machine.write("strategies/cross/STRATEGY.md", &always);
    let asked = json!({"strategy": "cross", "symbols": ["MNQ"]});
    let mut researcher = machine.mcp("harness --role strategy-researcher");

    let before = researcher.json("backtest", asked.clone());
    assert_eq!((&before["bars"], &before["trades"]), (&json!(30), &json!(0)), "at {START}");
    machine.ok("sim step 4");
    let after = researcher.json("backtest", asked.clone());
    assert_eq!((&after["bars"], &after["trades"]), (&json!(34), &json!(1)));
    assert!(machine.mcp("harness --role executor").call("backtest", asked).is_err());
    let elsewhere = json!({"strategy": "./strategies/cross", "symbols": ["MNQ"]});
    assert!(researcher.call("backtest", elsewhere).unwrap_err().contains("there is no strategy"));
    let heavy =
        json!({"strategy": "cross", "symbols": ["MNQ"], "grid": ["fast=1..30", "slow=1..30"]});
    assert!(researcher.call("backtest", heavy).unwrap_err().contains("too much for one call"));
}
