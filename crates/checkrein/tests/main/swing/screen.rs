//! `screen` and `regime` on a folder, with no home.

use serde_json::{Value, json};

use super::{DIP, write_bars, write_strategy};
use crate::support::Machine;

const SCREEN: &str = "screen --strategy dip --data data";

fn machine() -> Machine {
    let machine = Machine::new();
    write_strategy(&machine, DIP);
    write_bars(&machine, "AAA", &[100.0, 100.0, 85.0, 88.0]);
    write_bars(&machine, "BRK-B", &[100.0, 80.0, 100.0, 70.0]);
    write_bars(&machine, "CCC", &[100.0, 100.0, 80.0, 91.0]);
    machine
}

fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn a_folder_is_screened_on_its_latest_day_against_the_day_before() {
    let screen = machine().json(SCREEN);

    assert_eq!(screen["day"], "2025-02-06");
    assert_eq!(column(&screen["candidates"], "symbol"), json!(["BRK.B", "AAA"]));
    assert_eq!(column(&screen["candidates"], "side"), json!(["long", "long"]));
    assert_eq!(column(&screen["candidates"], "status"), json!(["new", "repeat"]));
    assert_eq!(screen["diff"]["dropped"], json!([{"symbol": "CCC", "side": "long"}]));
    let near = &screen["nearMisses"][0];
    assert_eq!(
        json!([near["symbol"], near["observed"], near["needed"]]),
        json!(["CCC", 91.0, 90.0])
    );
}

#[test]
fn each_symbol_that_lacks_good_data_is_named_and_the_rest_are_screened() {
    let machine = machine();
    write_bars(&machine, "OLD", &[80.0, 80.0]);
    write_bars(&machine, "CL", &[80.0; 4]);
    machine.write("data/BAD.csv", "date,open,high,low,close\n2025-02-06,1,2,x,1\n");
    machine.write("data/AAA (1).csv", "");
    machine.write("data/universe.csv", "AAA\nBAD\nCL\nGONE\nOLD\n");

    let (screen, text) = (machine.json(SCREEN), machine.ok(SCREEN));

    assert_eq!(column(&screen["candidates"], "symbol"), json!(["AAA"]));
    assert_eq!(column(&screen["skipped"], "symbol"), json!(["BAD", "CL", "GONE", "OLD"]));
    let problems = json!(["unreadable", "not_covered", "no_data", "stale"]);
    assert_eq!(column(&screen["skipped"], "problem"), problems);
    for named in ["BAD.csv: line 2", "its last bar is of 2025-02-04", "not read: AAA (1).csv"] {
        assert!(text.contains(named), "{text}");
    }
}

#[cfg(unix)]
#[test]
fn a_broken_strategy_is_named_before_its_errors() {
    let machine = Machine::with_prices(&[1.0]);
    machine.write("strategies/bad/STRATEGY.md", "---\nname: bad\n---\n");

    for line in ["screen --strategy bad", "forward start bad", "strategies activate bad"] {
        let complaint = machine.fails(line);

        assert!(complaint.starts_with("error: bad cannot be used:\n"), "{line}: {complaint}");
    }
}

#[test]
fn a_broken_link_is_named() {
    let machine = machine();
    std::os::unix::fs::symlink("moved.csv", machine.path("data/GONE.csv")).unwrap();

    assert_eq!(column(&machine.json(SCREEN)["skipped"], "symbol"), json!(["GONE"]));
}

#[test]
fn no_regime_is_told_across_a_long_gap_in_the_index() {
    let machine = machine();
    write_strategy(&machine, &format!("{DIP}\nmarket: {{days: 2}}"));
    let days = ["2024-06-03", "2025-02-05", "2025-02-06"].map(|day| format!("{day},9,9,9,9,1\n"));
    machine.write("data/SPY.csv", &format!("date,open,high,low,close,volume\n{}", days.concat()));

    let said = machine.fails("regime --data data --strategy dip");

    assert!(said.contains("3 closes of SPY in a row"), "{said}");
    assert_eq!(machine.json(SCREEN)["candidates"], json!([]));
}

#[test]
fn a_past_day_is_screened_as_if_the_files_ended_there() {
    let (whole, cut) = (machine(), machine());
    write_bars(&cut, "AAA", &[100.0, 100.0, 85.0]);
    write_bars(&cut, "BRK-B", &[100.0, 80.0, 100.0]);
    write_bars(&cut, "CCC", &[100.0, 100.0, 80.0]);

    let (mut past, mut then) =
        (whole.json(&format!("{SCREEN} --date 2025-02-05")), cut.json(SCREEN));

    assert_eq!(
        (past["notes"].take(), then["notes"].take().as_array().unwrap().len()),
        (json!([]), 1)
    );
    assert_eq!(past, then);
}

#[test]
fn with_a_home_the_diff_is_from_the_last_screen_and_survives_a_second_run() {
    let machine = machine();
    machine.ok("init");
    machine.ok(SCREEN);
    write_bars(&machine, "AAA", &[100.0, 100.0, 85.0, 88.0, 100.0, 80.0]);
    write_bars(&machine, "BRK-B", &[100.0; 6]);
    write_bars(&machine, "CCC", &[100.0, 100.0, 80.0, 91.0, 80.0, 80.0]);

    for screen in [machine.json(SCREEN), machine.json(SCREEN)] {
        let symbols =
            ["new", "repeat", "dropped"].map(|list| column(&screen["diff"][list], "symbol"));
        assert_eq!(screen["diff"]["since"], "2025-02-06");
        assert_eq!(json!(symbols), json!([["CCC"], ["AAA"], ["BRK.B"]]));
    }
}

#[test]
fn a_stale_index_leaves_no_candidate_and_says_so() {
    let machine = machine();
    write_strategy(&machine, &format!("{DIP}\nmarket: {{days: 2}}"));
    write_bars(&machine, "SPY", &[100.0, 100.0, 103.0]);

    let text = machine.ok(SCREEN);

    assert!(text.contains("0 candidates") && text.contains("regime is unknown"), "{text}");
    let regime = "regime --data data --strategy dip";
    assert!(machine.ok(regime).starts_with("2025-02-05 bull (SPY +3.00% in 2 days"));
    assert!(
        machine.fails(&format!("{regime} --date 2025-02-06")).contains("2025-02-06 has closed")
    );
}

#[test]
fn what_cannot_be_screened_says_what_to_do() {
    let machine = machine();
    machine.write("empty/notes.md", "");

    for (line, expected) in [
        ("screen --strategy dip", "give a folder of daily bars as --data"),
        ("screen --strategy orb --data data", "needs `timeframe: 1d`"),
        ("screen --strategy dip --data empty", "has no bars files"),
        ("screen --strategy dip --data data --date 2025-03-03", "no symbol could be screened"),
        ("screen --strategy dip --data data --date 2999-01-02", "has not closed"),
    ] {
        let said = machine.fails(line);
        assert!(said.contains(expected), "{line}: {said}");
    }
}

#[test]
fn a_backtest_enters_only_on_an_episodes_first_days_and_in_an_allowed_regime() {
    let machine = Machine::new();
    write_bars(&machine, "AAA", &[91.0, 91.0, 89.0, 91.0, 91.0, 91.0, 91.0, 91.0, 91.0]);
    write_bars(&machine, "BBB", &[91.0, 91.0, 91.0, 89.0, 91.0, 91.0, 91.0, 91.0, 91.0]);
    write_bars(&machine, "SPY", &[100.0, 100.0, 100.0, 104.0, 104.0, 104.0, 104.0, 104.0, 104.0]);
    let gate = |more: &str| {
        machine.json(&format!("backtest --strategy dip --data data {more}"))["gate"].take()
    };

    write_strategy(&machine, &format!("{DIP}\nepisode: {{first_days: 1}}"));
    assert_eq!(gate(""), json!({"admitted": 1, "refused": 1, "refusals": {"episode_over": 1}}));

    write_strategy(&machine, DIP);
    let symbols = ["AAA", "BBB", "SPY"].map(|symbol| symbol.parse().unwrap());
    let mandate = checkrein_kernel::Preset::Swing.text(&symbols);
    let rule = "market = { allow = ['bull'], days = 2 }\nlosses_per_day";
    machine.write("mandate.toml", &mandate.replace("losses_per_day", rule));
    let refused = json!({"admitted": 1, "refused": 1, "refusals": {"market_regime": 1}});
    assert_eq!(gate("--mandate mandate.toml"), refused);
}
