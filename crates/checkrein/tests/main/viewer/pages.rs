//! What the pages say.

use std::{fs, thread, time::Duration};

use serde_json::{Value, json};

use super::Viewer;
use crate::{
    orders::executor,
    support::{Machine, order},
};

/// With one MNQ bought at 20000.25, a refusal after it, and then these prices.
fn traded(prices: &[f64]) -> Machine {
    let machine = Machine::with_prices(&[&[20_000.0], prices].concat());
    let mut broker = executor(&machine);
    broker.call("place_order", order(json!({"rationale": "the range held"}))).unwrap();
    machine.ok("sim step");
    broker.call("place_order", order(json!({"size": 50}))).unwrap_err();
    machine
}

fn chart(viewer: &Viewer, query: &str) -> Value {
    let body = viewer.get(&format!("chart?{query}")).body;
    let data = body.split_once("data-chart=\"").unwrap().1.split('"').next().unwrap();
    serde_json::from_str(&data.replace("&quot;", "\"")).unwrap()
}

#[test]
fn today_follows_a_position_from_its_stop_to_its_loss() {
    let machine = traded(&[20_005.0, 19_980.0]);
    let viewer = Viewer::start(&machine, "");
    machine.ok("sim step");

    viewer.shows(
        "today",
        &[
            "Paper Trading",
            "Equity $50,008.89 Balance $49,999.39",
            "Long 1 20000.25 20005.00 19990.25 +$9.50",
            "Stop 2 Sell 1 MNQ:2025-03, stop 19990.25 0 Working",
            "Open symbols 1 of 3",
            "Position size, MNQ 1 of 2",
            "MNQ prices Fresh",
        ],
    );

    machine.ok("sim step");
    assert_eq!(machine.json("status")["accounts"][0]["equity"], 49_957.78);
    viewer.shows("today", &["Equity $49,957.78", "Daily loss $42.22 of $500.00", "Positions Flat"]);
    viewer.shows(
        "trades",
        &["Net P&amp;L -$42.22", "Deepest drawdown $42.22", "20000.25 19979.75 Stop"],
    );
}

#[test]
fn a_ticket_comes_with_the_command_for_its_own_home_and_account() {
    let machine = Machine::with_prices(&[20_000.0]);
    let (home, mandate) = (machine.home(), machine.home().join("mandate.toml"));
    machine.amend_mandate("# approval = \"each\"", "approval = \"each\"");
    let text = fs::read_to_string(&mandate).unwrap();
    let second = text
        .replace("format = 1", "")
        .replace("accounts.sim", "accounts.alpha")
        .replace("id = 1", "id = 2");
    fs::write(mandate, text + &second).unwrap();
    executor(&machine).call("place_order", order(json!({}))).unwrap();
    let viewer = Viewer::start(&machine, "--home practice");

    let command = format!("checkrein --home {} approve 1 --account sim", home.display());
    viewer.shows(
        "today?account=sim",
        &["Each entry needs approval", "Ticket 1 waits for you", &command],
    );
    assert!(!viewer.words("today?account=alpha").contains("Ticket 1"));
    viewer.shows("today", &["Ticket 1 waits for you"]);

    machine.ok("arm sim --for 1h --yes");
    viewer.shows("today?account=sim", &["Armed until Tue 11:00"]);
}

#[test]
fn a_real_account_comes_before_any_paper_one() {
    let machine = Machine::new();
    machine.ok("init");
    let mandate = machine.home().join("mandate.toml");
    let paper = fs::read_to_string(&mandate).unwrap();
    let real = (paper.replace("format = 1", "").replace("accounts.sim", "accounts.topstep"))
        .replace("id = 1", "id = 2")
        .replace("\"paper\"", "\"projectx\"")
        .replace("starting_balance", "# starting_balance");
    fs::write(mandate, paper + &real).unwrap();

    Viewer::start(&machine, "").shows("", &["Real money"]);
}

#[test]
fn an_order_that_was_sent_and_never_answered_is_unknown() {
    let machine = Machine::with_prices(&[20_000.0]);
    executor(&machine).call("place_order", order(json!({"rationale": "then a crash"}))).unwrap();
    let ledger = machine.home().join("accounts/sim/ledger.jsonl");
    let text = fs::read_to_string(&ledger).unwrap();
    let decision = text.find("then a crash").unwrap();
    fs::write(ledger, &text[..=decision + text[decision..].find('\n').unwrap()]).unwrap();

    Viewer::start(&machine, "").shows("today", &["Entry 1 Buy 1 MNQ:2025-03, market – 0 Unknown"]);
}

#[test]
fn today_has_the_alerts_that_bear_on_its_account_with_their_secrets_masked() {
    let machine = Machine::with_prices(&[]);
    let alert = |account: &str, severity: &str, text: &str| {
        let alert = json!({"v": 1, "at": "2025-01-07T15:00:00Z", "severity": severity,
            "account": account, "code": "trouble", "text": text});
        format!("{alert}\n")
    };
    let alerts = [
        alert("sim", "urgent", "the login failed, token=hunter2hunter2"),
        alert("jobs", "warning", "since 2025-01-07T14:00:00Z, see `jobs log <b>`"),
        alert("digest", "info", "a quiet day"),
    ];
    fs::write(machine.home().join("alerts.jsonl"), alerts.concat()).unwrap();

    let today = Viewer::start(&machine, "").get("today").body;

    assert!(today.contains("The login failed, token=[redacted]"), "{today}");
    assert!(today.contains("Since 7 Jan 2025 09:00:00, see <code>jobs log &lt;b&gt;</code>"));
    assert!(!today.contains("hunter2") && !today.contains("quiet day"));
}

#[test]
fn a_decision_opens_its_trail_and_the_timeline_is_filtered() {
    let machine = traded(&[19_980.0]);
    machine.ok("sim step");
    let viewer = Viewer::start(&machine, "");
    let only = |filter: &str| viewer.links(&format!("decisions?{filter}"), "decisions?line=");
    let identity =
        machine.json("status")["accounts"][0]["identity"].as_str().unwrap()[..8].to_owned();

    assert_eq!(only("outcome=refused"), only("check=order_size"));
    assert_eq!([only("symbol=MES"), only("until=2025-01-06"), only("by=owner")].concat(), [""; 0]);
    viewer.shows(
        &only("outcome=refused")[0],
        &["Failed order_size order_size The order is for 50; the limit is 2"],
    );
    viewer.shows(
        &only("outcome=admitted&by=agent")[0],
        &[
            "MNQ:2025-03: bid 20000.00",
            "the range held",
            "Passed daily_loss",
            "Order 1: accepted",
            "buy 1 MNQ:2025-03 at 20000.25",
            "Net -$42.22",
            &identity,
        ],
    );
}

#[test]
fn the_chart_has_only_closed_bars_in_the_exchanges_time_with_their_marks() {
    let machine = traded(&[19_980.0, 77_777.0]);
    machine.ok("sim step");
    let viewer = Viewer::start(&machine, "");

    let data = chart(&viewer, "bars=1m");
    let last = |data: &Value| data["bars"].as_array().unwrap().last().unwrap().clone();
    let minute_of_day = |data: &Value| last(data)[0].as_i64().unwrap() / 60 % 1440;
    assert_eq!((minute_of_day(&data), &last(&data)[4]), (10 * 60 + 1, &json!(19_980.0)));
    assert_eq!(minute_of_day(&chart(&viewer, "bars=1m&zone=Chicago")), 9 * 60 + 1);
    assert_eq!(last(&chart(&viewer, "bars=1m&until=2030-01-01T00:00:00Z")), last(&data));
    let marks = data["marks"].as_array().unwrap().iter();
    let marks: Vec<_> =
        marks.map(|mark| json!([mark["kind"], mark["row"], mark["price"]])).collect();
    assert_eq!(
        json!(marks),
        json!([["entry", 30, 20_000.25], ["refused", 31, null], ["stopped", 31, 19_979.75]])
    );
    assert_eq!(data["stops"], json!([[30, 31, 19_990.25]]));
}

#[test]
fn the_history_says_what_changed_in_the_mandate() {
    let machine = traded(&[]);
    machine.amend_mandate("daily_loss = 500", "daily_loss = 400");
    let viewer = Viewer::start(&machine, "");
    viewer.shows("today", &["The mandate was edited", "of $500.00"]);

    machine.ok("status");

    viewer.shows("mandate", &["daily_loss 400"]);
    viewer.shows("mandate?show=history", &["mandate.limits.daily_loss changed from 500 to 400"]);
    viewer.shows(&viewer.links("mandate?show=history", "mandate?line=")[1], &["daily_loss 500"]);
}

#[test]
fn damage_and_its_repair_are_noticed_while_it_runs() {
    let machine = traded(&[20_000.0]);
    let (ledger, viewer) =
        (machine.home().join("accounts/sim/ledger.jsonl"), Viewer::start(&machine, ""));
    viewer.shows("today", &["records check out"]);
    let sound = fs::read_to_string(&ledger).unwrap();

    fs::write(&ledger, sound.replace("the range held", "a story told afterward")).unwrap();
    viewer.shows("decisions", &["The ledger is damaged", "does not match its hash"]);
    assert!(!viewer.words("decisions").contains("afterward"));

    fs::write(&ledger, sound).unwrap();
    viewer.shows("today", &["records check out", "the range held"]);
}

#[test]
fn a_long_ledger_is_read_in_the_background_and_its_lists_are_paged() {
    let machine = Machine::with_prices(&[]);
    let disk = std::sync::Arc::new(checkrein_store::FileSystem::default());
    let home = checkrein_store::Home::open(disk, &machine.home()).unwrap();
    checkrein_faults::write_history(&home, 7000).unwrap();
    let viewer = Viewer::start(&machine, "");

    viewer.shows("today", &["Equity $"]);
    while viewer.words("decisions").contains("Reading the ledger") {
        thread::sleep(Duration::from_millis(50));
    }

    viewer.shows("today", &["7,000 records check out"]);
    let page = |number: u32| viewer.links(&format!("decisions?page={number}"), "decisions?line=");
    assert_eq!((page(1).len(), page(2).len()), (50, 50));
    assert!(page(1).iter().all(|link| !page(2).contains(link)));
    let trades = machine.json("trades").as_array().unwrap().len();
    viewer.shows("trades?page=2", &[&format!("51–100 of 1,{:03}", trades - 1000)]);
}

#[test]
fn a_trail_is_found_in_a_long_ledger_whose_milestones_are_lost() {
    let machine = Machine::with_prices(&[]);
    let disk = std::sync::Arc::new(checkrein_store::FileSystem::default());
    let home = checkrein_store::Home::open(disk, &machine.home()).unwrap();
    checkrein_faults::write_history(&home, 7000).unwrap();
    let line = machine.json("explain order:4001")["line"].as_u64().unwrap();
    fs::remove_dir_all(home.path().join("accounts/sim/ledger.milestones")).unwrap();
    let viewer = Viewer::start(&machine, "");
    while viewer.get("decisions").body.contains("Reading the ledger") {
        thread::sleep(Duration::from_millis(50));
    }

    assert!(line > 4096);
    viewer.shows(&format!("decisions?line={line}"), &["Order 4001: accepted", "Its trade"]);
}

#[test]
fn the_audit_log_is_paged_and_filtered_across_its_blocks() {
    let machine = Machine::with_prices(&[]);
    let line = |number: u32| {
        let verdict = if number.is_multiple_of(1000) { "blocked" } else { "allowed" };
        let line = json!({"v": 1, "time": "2025-01-07T15:00:00Z", "source": "hook", "event": "PreToolUse",
            "verdict": verdict, "snippet": format!("call {number} \"quoted\"")});
        format!("{line}\n")
    };
    fs::write(machine.home().join("audit.jsonl"), (0..3000).map(line).collect::<String>()).unwrap();
    let viewer = Viewer::start(&machine, "");
    let calls = |query: &str| viewer.words(&format!("audit?{query}")).matches("PreToolUse").count();

    assert_eq!([calls("page=60"), calls("page=61"), calls("verdict=blocked")], [50, 0, 3]);
    viewer.shows("audit?page=60", &["call 49 ", "call 0 ", "2,951–3,000 of 3,000"]);
    assert_eq!(calls("words=call+1234+%22quoted%22"), 1);
}

#[test]
fn the_demo_offers_a_viewer_that_finds_its_desk_its_signals_and_a_backtest() {
    let machine = Machine::new();
    let printed = machine.ok("demo --dir demo");
    let offer = printed.lines().last().unwrap().trim().strip_prefix("checkrein view ").unwrap();
    let report = machine
        .json("backtest --strategy orb --home demo/home --data MNQ=demo/home/sim/MNQ-1m.csv");
    let viewer = Viewer::start(&machine, offer);

    viewer.shows("strategies", &["Paper only Desk 3m"]);
    viewer.shows("trades", &["By setup", "ema_cross", "By regime", "trend-down"]);
    let marks = chart(&viewer, "")["marks"].as_array().unwrap().clone();
    for entry in marks.iter().filter(|mark| mark["kind"] == "entry").skip(1) {
        assert!(
            marks.iter().any(|mark| mark["kind"] == "signal" && mark["href"] == entry["href"]),
            "{entry}"
        );
    }
    assert!(marks.iter().filter(|mark| mark["kind"] == "entry").count() > 2);
    let verdict = report["verdict"]["text"].as_str().unwrap();
    viewer.shows(&viewer.links("backtests", "backtests?id=")[0], &[verdict, "Read this first"]);
}
