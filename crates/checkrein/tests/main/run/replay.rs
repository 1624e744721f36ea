//! The runner over history.

use std::sync::atomic::{AtomicBool, Ordering};

use checkrein_market::Duration;
use serde_json::{Value, json};

use super::{
    Background, JUMP, cycles,
    model::{Model, briefing, calling, order_in, saying},
    wait_until,
};
use crate::{
    support::{Machine, START, bars_csv, test_data, time},
    viewer::Viewer,
};

/// A jump that reaches its target, and then one that is stopped out.
const WIN_THEN_LOSS: [f64; 16] =
    [0., 5., 5., 9., 13., 17., 21., 25., 29., 29., 34., 34., 30., 20., 20., 20.];

/// A desk, and a file whose bars move this far from 20000 from [`START`] on.
fn with_moves(moves: &[f64]) -> Machine {
    let machine = Machine::new();
    let prices: Vec<_> = [0.0; 30].iter().chain(moves).map(|by| 20_000.0 + by).collect();
    machine.write("bars.csv", &bars_csv(time(START) - Duration::minutes(30), 1, &prices));
    machine.write("strategies/jump/STRATEGY.md", JUMP);
    machine
}

fn replay(agent: &str, flags: &str) -> String {
    format!("replay --bars MNQ=bars.csv --start {START} --agent {agent} {flags}")
}

#[test]
fn the_rule_follower_makes_the_trades_that_a_backtest_does() {
    let machine = with_moves(&WIN_THEN_LOSS);

    let report = machine.json(&replay("rules", "--dir a"));

    assert_eq!(
        (&report["cycles"], &report["trades"], &report["wins"]),
        (&json!(2), &json!(2), &json!(1))
    );
    let backtest = machine
        .json(&format!("backtest --strategy jump --data bars.csv --symbol MNQ --start {START}"));
    assert_eq!(report["net_pnl"], backtest["net_pnl"], "{backtest}");
    assert!(machine.ok("ledger verify --home a/home").contains("sim"));
}

#[test]
fn the_report_sets_a_model_beside_the_rule_follower_net_of_its_cost() {
    let machine = with_moves(&WIN_THEN_LOSS);
    let model = Model::start(|request| match order_in(request) {
        Some(order) if briefing(request).contains("10:02 in New York") => {
            calling(&[("place_order", order)])
        }
        _ => saying("No."),
    });
    let line = replay(&model.url, "--dir a --prices 1000,0");

    let estimate = machine.json(&format!("{line} --estimate"));
    assert!(model.requests().is_empty());
    let (report, text) = (machine.json(&line), machine.ok(&line));

    let (against, cycles) = (&report["against_rules"], report["cycles"].as_u64().unwrap());
    assert!(
        estimate["if_flat"].as_u64() < Some(cycles) && Some(cycles) < estimate["likely"].as_u64(),
        "{estimate}"
    );
    assert_eq!((&report["trades"], &against["a"]["figures"]["trades"]), (&json!(1), &json!(2)));
    assert_eq!(report["cost"], model.requests().len());
    let (lost, cost) =
        (against["passed_by_b"][1].as_f64().unwrap(), report["cost"].as_f64().unwrap());
    assert!(
        lost < 0.0 && (against["difference"].as_f64().unwrap() + lost + cost).abs() < 1e-9,
        "{against}"
    );
    assert!(
        text.contains("too few days for an interval") && text.contains("Net of cost"),
        "{text}"
    );
}

/// All that a model which reads everything it can is shown up to 10:05, in a replay of `moves`.
fn shown_until_five_past(moves: &[f64], flags: &str) -> Vec<String> {
    let machine = with_moves(moves);
    machine.write(
        "memory/later.md",
        "---\nname: later\ndescription: d\ntype: project\n---\nIt crashed.\n",
    );
    let model = Model::start(|request| {
        let fetched = request["messages"][3]["content"]
            .as_str()
            .and_then(|text| text.split(" to ").nth(1)?.split(';').next());
        let on_bars = json!({"bars": fetched, "symbol": "MNQ"});
        match request["messages"].as_array().unwrap().len() {
            2 => {
                calling(&[("bars_fetch", json!({"symbol": "MNQ", "timeframe": 1, "count": 5000}))])
            }
            4 => calling(&[
                (
                    "place_order",
                    order_in(&json!({"messages": [0, request["messages"][1]]})).unwrap_or_default(),
                ),
                ("strategies_scan", on_bars.clone()),
                ("market_snapshot", on_bars.clone()),
                ("mtf_read", on_bars),
                (
                    "market_snapshot",
                    json!({"bars": fetched.unwrap().replace("bars-scratch/MNQ-1m.json", "sim/MNQ-1m.csv")}),
                ),
                (
                    "get_bars",
                    json!({"contractId": "MNQ", "unit": "minute", "unitNumber": 5, "endTime": "2099-01-01T00:00:00Z"}),
                ),
                ("get_quote", json!({"contractId": "MNQ"})),
                ("get_account_snapshot", json!({"json": true})),
                ("reconcile", json!({"day": "2025-01-07", "timeframe": 1})),
                ("memory_search", json!({"query": "crashed"})),
                ("lessons", json!({})),
            ]),
            _ => saying("Seen."),
        }
    });
    machine.ok(&replay(&model.url, &format!("--dir a --trigger bar --max-cycles 7 {flags}")));
    let requests = model.requests();
    assert!(briefing(requests.last().unwrap()).contains("10:05 in New York"));
    requests
        .iter()
        .map(|request| request.to_string().replace(machine.path("").to_str().unwrap(), "/"))
        .collect()
}

#[test]
fn changing_every_bar_after_the_clock_changes_nothing_that_the_agent_is_shown() {
    let crash: Vec<_> = WIN_THEN_LOSS
        .iter()
        .enumerate()
        .map(|(row, by)| if row < 5 { *by } else { -900.0 - by })
        .collect();

    for flags in ["", "--blind"] {
        let shown = shown_until_five_past(&WIN_THEN_LOSS, flags);

        assert_eq!(shown, shown_until_five_past(&crash, flags));
        let all = shown.concat();
        assert!(
            all.contains("accepted as order")
                && all.contains("long 1 MNQ")
                && !all.contains("It crashed")
        );
    }
}

#[test]
fn a_blind_replay_hides_the_dates_and_prices_and_changes_no_result() {
    let (machine, model) = (with_moves(&WIN_THEN_LOSS), Model::taking_every_candidate());

    let blind = machine.json(&replay(&model.url, "--dir blind --blind"));

    let shown =
        json!(model.requests().iter().map(|request| &request["messages"]).collect::<Vec<_>>())
            .to_string();
    assert!(shown.contains("It is Tue 20") && shown.contains("10:02 in New York"));
    assert!(!shown.contains("2025-") && !shown.contains("20005"));
    let plain = machine.json(&replay(&model.url, "--dir plain"));
    for figure in ["start", "end", "cycles", "trades", "net_pnl"] {
        assert_eq!(blind[figure], plain[figure], "{figure}");
    }
    let comparison = machine.json("replay compare plain blind");
    assert_eq!(
        (&comparison["differ"], &comparison["unpaired"]),
        (&json!(["observation"]), &json!(0))
    );
}

#[test]
fn compare_pairs_decisions_and_attributes_a_result_only_to_a_single_difference() {
    let machine = with_moves(&WIN_THEN_LOSS);
    let (eager, shy) = (Model::taking_every_candidate(), Model::start(|_| saying("No.")));
    machine.write("shy.md", "Be shy.");
    let mandate = checkrein_kernel::Preset::Learn.text(&["MNQ".parse().unwrap()]);
    machine.write("other.toml", &format!("{mandate}[accounts.sim.fills]\nslippage_ticks = 3\n"));
    machine.ok(&replay(&eager.url, "--dir a"));
    machine.ok(&replay(&shy.url, "--dir b --instructions shy.md"));
    machine.ok(&replay("rules", "--dir c --mandate other.toml"));

    let (one, several) = (machine.json("replay compare a b"), machine.ok("replay compare a c"));

    assert_eq!((&one["differ"], &one["attributable"]), (&json!(["prompt"]), &json!(true)));
    assert_eq!((&one["paired"], &one["agreed"]), (&json!(2), &json!(0)));
    assert_eq!(one["disagreements"][0]["b"]["action"], "stand aside");
    assert!(
        several
            .contains("differ in model, admission, transition, so the result cannot be attributed"),
        "{several}"
    );
    assert!(several.starts_with("a was traded by scripted.\nc was traded by "), "{several}");
    assert!(machine.fails("replay --agent rules --dir d").contains("as in --bars"));
    assert!(machine.fails("replay compare a nowhere").contains("holds no finished replay"));
}

#[test]
fn the_viewer_shows_the_report_a_comparison_and_each_cycle_with_a_models_words_as_text() {
    let (machine, model) = (with_moves(&WIN_THEN_LOSS), Model::start(|_| saying("<b>No.</b>")));
    machine.ok(&replay(&model.url, "--dir a"));
    machine.ok("replay compare a/rules a");

    let viewer = Viewer::start(&machine, "--home a/home");

    viewer.shows("replay", &["Both decided on 2 bars, and agreed on 0", "stand aside"]);
    viewer.shows("replay?compare=0", &["a/rules and a", "Only the model differs"]);
    viewer.shows("runs", &["Runner Stopped", "jump long MNQ Stood aside &lt;b&gt;No."]);
    let cycle = &viewer.links("runs", "runs?at=")[0];
    viewer.shows(cycle, &["Cycle 3, bar", "place_order arguments", "You are the trader"]);
}

#[test]
fn a_killed_replay_resumes_under_the_same_command_and_no_other() {
    let (machine, has_hung) = (with_moves(&WIN_THEN_LOSS), AtomicBool::new(false));
    let model = Model::start(move |request| {
        let hangs =
            briefing(request).contains("10:04 in") && !has_hung.swap(true, Ordering::Relaxed);
        if hangs { Value::Null } else { saying("No.") }
    });
    let line = replay(&model.url, "--dir a --trigger bar");
    let first = Background::start(&machine, &line);
    wait_until("the model hangs", || model.requests().len() == 6);
    drop(first);

    assert!(machine.fails(&replay(&model.url, "--dir a")).contains("differs in its trigger"));
    let report = machine.json(&line);

    let mut briefings: Vec<_> = model
        .requests()
        .iter()
        .map(|one| briefing(one).lines().next().unwrap().to_owned())
        .collect();
    briefings.dedup();
    assert_eq!((briefings.len(), &report["cycles"]), (model.requests().len(), &json!(16)));
    assert_eq!(cycles(&machine, "--home a/home")[5]["is_interrupted"], true);
}

#[test]
fn a_replay_whose_agent_keeps_failing_stops_and_can_go_on_once_that_is_mended() {
    let (machine, answers) = (with_moves(&WIN_THEN_LOSS), std::sync::atomic::AtomicUsize::new(0));
    let model = Model::start(move |_| {
        if answers.fetch_add(1, Ordering::Relaxed) < 3 { json!(0) } else { saying("No.") }
    });
    let line = replay(&model.url, "--dir a --trigger bar");

    assert!(machine.fails(&line).contains("3 cycles in a row failed"));

    assert_eq!(machine.json(&line)["failed_cycles"], 3);
}

#[test]
fn a_replay_stops_at_its_total_spend_and_goes_on_with_more_with_no_cycle_lost() {
    let (machine, model) = (with_moves(&WIN_THEN_LOSS), Model::start(|_| saying("No.")));
    let line = replay(&model.url, "--dir a --trigger bar --prices 1000,0");

    for _ in 0..2 {
        let stopped = machine.fails(&format!("{line} --max-total 4"));
        assert!(stopped.contains("has cost $4.00") && stopped.contains("--max-total"), "{stopped}");
        assert_eq!(model.requests().len(), 4);
    }

    assert_eq!((&machine.json(&line)["cycles"], model.requests().len()), (&json!(16), 16));
}

#[test]
fn a_mistake_leaves_the_folder_free_for_the_right_command() {
    let machine = with_moves(&WIN_THEN_LOSS);
    machine.write("used/desk/notes.txt", "mine");
    let mistakes = [
        ("--dir a --strategy jmup", "did you mean jump?"),
        ("--dir a --symbol MES", "does not let this account trade MES"),
        ("--dir a --end 2024-01-01", "give an --end after its --start"),
        ("--dir used", "already holds files"),
    ];

    for (flags, advice) in mistakes {
        assert!(machine.fails(&replay("rules", flags)).contains(advice), "{flags}");
    }

    machine.write("strategies/jump/STRATEGY.md", &JUMP.replace("close >", "clsoe >"));
    assert!(machine.fails(&replay("rules", "--dir a")).contains("a strategy has errors"));
    machine.write("strategies/jump/STRATEGY.md", JUMP);

    assert_eq!(machine.json(&replay("rules", "--dir a"))["trades"], 2);
}

#[test]
#[ignore = "needs CHECKREIN_TEST_DATA"]
fn real_weeks_come_to_the_same_blind_or_not_with_an_interval_by_day() {
    let (machine, bars) = (Machine::new(), test_data("bars/NQ-1m-2025.csv"));
    let line = format!(
        "replay --bars MNQ={} --agent rules --strategy orb,keltner --start 2025-03-03 --end 2025-03-21",
        bars.display()
    );

    let plain = machine.json(&format!("{line} --dir plain"));
    let blind = machine.json(&format!("{line} --dir blind --blind"));

    assert!(plain["trades"].as_u64() > Some(10), "{plain}");
    assert_eq!((&plain["trades"], &plain["net_pnl"]), (&blind["trades"], &blind["net_pnl"]));
    let comparison = machine.json("replay compare plain blind");
    assert_eq!(comparison["days"].as_object().unwrap().len(), 15);
    assert_eq!(
        (&comparison["interval_per_day"], &comparison["unpaired"]),
        (&json!([0.0, 0.0]), &json!(0))
    );
}

/// With real weeks behind the clock, the higher timeframes, levels and profiles have values too.
#[test]
#[ignore = "needs CHECKREIN_TEST_DATA"]
fn later_real_bars_change_no_indicator_level_trend_or_daily_bar_that_the_agent_is_shown() {
    const CLOCK: &str = "2025-01-13T15:30";
    let real = std::fs::read_to_string(test_data("bars/NQ-1m-2025.csv")).unwrap();
    let shown = |is_changed: bool| {
        let row = |row: &str| match row.split_once(',').unwrap().0 {
            time if is_changed && time.starts_with("2025") && time >= CLOCK => {
                format!("{time},30000,30100,10000,30000,99999\n")
            }
            _ => format!("{row}\n"),
        };
        let machine = Machine::new();
        machine.write("bars.csv", &real.lines().take(12_000).map(row).collect::<String>());
        let model = Model::start(|request| match request["messages"][2] {
            Value::Null => calling(&[
                ("get_bars", json!({"contractId": "MNQ", "unit": "day", "unitNumber": 1})),
                ("get_bars", json!({"contractId": "MNQ", "unit": "hour", "unitNumber": 4})),
            ]),
            _ => saying("Seen."),
        });
        let period = "--start 2025-01-13T15:15:00Z --end 2025-01-13T19:00:00Z --max-cycles 7";
        machine.ok(&format!(
            "replay --bars MNQ=bars.csv --dir a --trigger bar {period} --agent {}",
            model.url
        ));
        model.requests()
    };

    let requests = shown(false);

    assert_eq!(requests, shown(true));
    let last = requests.last().unwrap();
    assert!(briefing(last).contains(CLOCK) && briefing(last).contains("Trend: 4h down"), "{last}");
    assert!(last.to_string().contains("2025-01-10,21302.75"), "{last}");
}
