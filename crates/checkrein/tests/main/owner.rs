//! The owner's commands.

use std::{fs, io::Write, process::Stdio};

use serde_json::json;

use crate::{
    orders::{account, codes, executor},
    support::{Machine, order, run},
    tools::{planning, strategy},
};

fn with_approval(prices: &[f64]) -> Machine {
    let machine = Machine::with_prices(prices);
    machine.amend_mandate("# approval = \"each\"", "approval = \"each\"");
    machine
}

fn holding_one() -> Machine {
    let machine = Machine::with_prices(&[20_000.0; 10]);
    executor(&machine).call("place_order", order(json!({}))).unwrap();
    machine.ok("sim step");
    machine
}

#[test]
fn an_entry_waits_for_approval_of_its_own_terms_once() {
    let machine = with_approval(&[20_000.0; 3]);
    let mut broker = executor(&machine);
    let told = broker
        .call("place_order", order(json!({"rationale": "safe\u{1b}[2K\rRisk $0.01"})))
        .unwrap();
    assert!(told.starts_with("needs approval: ticket 1"), "{told}");
    assert!(machine.fails("approve 1").contains("there was no answer"));
    assert_eq!(account(&machine)["orders"], json!([]));

    let mut approve =
        machine.command("approve").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    approve.stdin.take().unwrap().write_all(b"y\n").unwrap();
    let shown = String::from_utf8(approve.wait_with_output().unwrap().stdout).unwrap();

    assert!(
        shown.contains("BUY 1 MNQ:2025-03 at market") && shown.contains("Stop     19990.00"),
        "{shown}"
    );
    assert!(shown.contains("Risk     $41.72") && !shown.contains(['\u{1b}', '\r']), "{shown}");
    assert_eq!(broker.json("get_ticket", json!({"accountId": 1, "ticketId": 1}))["status"], "sent");
    assert!(machine.fails("approve 1 --yes").contains("approved and sent as order 1"));
}

#[test]
fn an_approval_does_not_outlive_a_price_move_or_its_expiry() {
    let machine = with_approval(&[20_100.0; 12]);
    let mut broker = executor(&machine);
    broker.call("place_order", order(json!({}))).unwrap();
    machine.ok("sim step");
    assert!(machine.fails("approve 1 --yes").contains("[price_moved]"));

    broker.call("place_order", order(json!({}))).unwrap();
    machine.ok("sim step 10");

    assert!(machine.fails("approve 2 --yes").contains("expired"));
    assert_eq!(account(&machine)["orders"], json!([]));
}

#[test]
fn a_rejected_ticket_tells_the_agent_so() {
    let machine = with_approval(&[20_000.0]);
    let mut broker = executor(&machine);
    broker.call("place_order", order(json!({}))).unwrap();

    machine.ok("reject");

    assert_eq!(
        broker.json("get_ticket", json!({"accountId": 1, "ticketId": 1}))["status"],
        "rejected"
    );
}

#[test]
fn the_end_of_an_arm_cancels_the_entry_that_it_let_through() {
    let machine = with_approval(&[20_000.0; 5]);
    machine.ok("arm sim --for 2m --yes");
    let resting = order(json!({"type": "limit", "limitPrice": 19_900}));
    assert_eq!(executor(&machine).json("place_order", resting.clone())["status"], "accepted");

    machine.ok("sim step 2");

    assert_eq!(account(&machine)["orders"], json!([]));
    assert_eq!(executor(&machine).json("place_order", resting)["status"], "needs_approval");
}

#[test]
fn a_halt_stops_every_home_and_cancels_working_entries() {
    let machine = Machine::with_prices(&[20_000.0; 3]);
    machine.ok("init --sim --bars MNQ=bars.csv --home ./elsewhere");
    executor(&machine).call("place_order", order(json!({}))).unwrap();

    assert_eq!(machine.ok("halt").matches("Halted ").count(), 2);
    machine.ok("resume");
    machine.ok("sim step");

    assert_eq!(
        (&account(&machine)["positions"], &account(&machine)["orders"]),
        (&json!([]), &json!([]))
    );
    assert_eq!(machine.json("status --home ./elsewhere")["halted"], true);
}

#[test]
fn flatten_works_when_halted_with_a_broken_mandate_and_a_damaged_ledger() {
    let machine = holding_one();
    let (home, mut broker) = (machine.home(), executor(&machine));
    let ledger = home.join("accounts/sim/ledger.jsonl");
    let (mandate, sound) =
        (fs::read(home.join("mandate.toml")).unwrap(), fs::read_to_string(&ledger).unwrap());
    machine.ok("halt");
    fs::write(home.join("mandate.toml"), "[accounts").unwrap();
    fs::write(&ledger, sound.replacen("\"seq\":2,", "\"seq\":22,", 1)).unwrap();
    assert!(
        codes(&broker.json("place_order", order(json!({"contractId": "MES"}))))
            .contains(&"unreadable")
    );

    machine.ok("flatten");
    machine.ok("sim step");

    assert_eq!(
        (&account(&machine)["positions"], &account(&machine)["orders"]),
        (&json!([]), &json!([]))
    );
    fs::write(home.join("mandate.toml"), mandate).unwrap();
    fs::write(&ledger, sound).unwrap();
    assert_eq!(machine.json("trades")[0]["exit_reason"], "flatten", "it is recorded afterwards");
}

#[test]
fn verify_names_a_damaged_line_and_repair_recovers_the_position() {
    let machine = holding_one();
    let ledger = machine.home().join("accounts/sim/ledger.jsonl");
    let text = fs::read_to_string(&ledger).unwrap();
    let line = text.lines().position(|line| line.contains("a test")).unwrap() + 1;
    fs::write(&ledger, text.replace("a test", "a jest")).unwrap();

    assert!(machine.fails("ledger verify").contains(&format!("line {line} has been altered")));
    machine.ok("ledger repair");

    machine.ok("ledger verify");
    let account = account(&machine);
    assert_eq!(
        (&account["halted"], &account["positions"][0]["stop"]),
        (&json!(true), &json!(19_990.25))
    );
}

#[test]
fn a_torn_last_line_is_set_aside_and_reported() {
    let machine = holding_one();
    let ledger = machine.home().join("accounts/sim/ledger.jsonl");
    fs::File::options()
        .append(true)
        .open(ledger)
        .unwrap()
        .write_all(b"{\"v\":1,\"seq\":9")
        .unwrap();

    assert!(machine.ok("ledger verify").contains("14 bytes were set aside in ledger.torn-"));
    assert!(machine.ok("status").contains("14 bytes were set aside"));
    assert_eq!(account(&machine)["positions"][0]["size"], 1);
}

#[test]
fn every_record_bears_the_identity_which_a_limit_changes_and_a_comment_does_not() {
    let machine = holding_one();
    let before = account(&machine)["identity"].clone();
    machine.amend_mandate("# Your rules.", "# My rules.");
    assert_eq!(account(&machine)["identity"], before);

    machine.amend_mandate("daily_loss = 500", "daily_loss = 400");

    assert_ne!(account(&machine)["identity"], before);
    let records = machine.ok("ledger show --all --json");
    let decision = records.lines().find(|line| line.contains("\"decision\"")).unwrap();
    assert_eq!(serde_json::from_str::<serde_json::Value>(decision).unwrap()["identity"], before);
}

#[test]
fn mandate_edit_saves_only_what_is_valid() {
    let machine = Machine::with_prices(&[]);
    let edit = |script: &str| {
        machine.write("editor", &format!("sed '{script}' \"$1\" > edited && cat edited > \"$1\""));
        run(machine.command("mandate edit").env("EDITOR", "sh editor"))
    };

    let typo = edit("s/daily_loss/daily_los/");
    assert!(typo.code != 0 && typo.stderr.contains("did you mean `daily_loss`?"), "{typo:?}");
    assert_eq!(account(&machine)["dailyLossLimit"], 500);

    assert_eq!(edit("s/daily_loss = 500/daily_loss = 300/").code, 0);
    assert_eq!(account(&machine)["dailyLossLimit"], 300);
}

#[test]
fn an_edit_makes_an_activated_strategy_paper_only_again() {
    let machine = planning(20_000.0, "5");
    let status = || {
        machine
            .ok("strategies list")
            .lines()
            .find(|line| line.starts_with("always"))
            .unwrap()
            .to_owned()
    };
    machine.ok("strategies activate always");
    assert!(status().starts_with("always | active"));

    machine.write(
        "strategies/always/STRATEGY.md",
        &strategy("always", "50").replace("paper", "active"),
    );

    assert!(status().starts_with("always | paper"));
}

#[test]
fn an_attempt_under_way_starts_from_the_firms_figures() {
    let machine = Machine::with_prices(&[]);
    assert!(
        machine
            .fails("combine start topstep-50k --balance 51000 --floor 48000 --best-day 600")
            .contains("puts the floor at $49,000.00")
    );
    machine.ok("combine start topstep-50k --balance 50500 --floor 49000 --best-day 1000 --days 2");

    machine.ok("combine record-day 2025-01-06 2200");

    let attempt = &machine.json("combine status")["attempt"];
    assert_eq!(
        (&attempt["floor"], &attempt["goal"], &attempt["daysTraded"]),
        (&json!(50_000), &json!(4000), &json!(3))
    );
    assert!(machine.fails("combine record-day 2025-01-06 1").contains("already recorded"));
    machine.ok("combine stop");
    assert_eq!(machine.json("combine status")["attempt"], json!(null));
}

#[test]
fn exported_text_cannot_become_a_formula() {
    let machine = Machine::with_prices(&[20_000.0]);
    executor(&machine)
        .call("place_order", order(json!({"rationale": "\t=HYPERLINK(1);@SUM(2)"})))
        .unwrap();
    machine.ok("sim step");

    let csv = machine.ok("trades --csv");

    assert!(csv.contains("sim,open,MNQ:2025-03,long,1,") && csv.contains(",-0.61,"), "{csv}");
    assert!(csv.ends_with(",' =HYPERLINK(1);'@SUM(2)\n"), "{csv}");
}

#[test]
fn init_never_overwrites_a_home_and_a_mistake_leaves_none() {
    let machine = Machine::with_prices(&[]);

    assert!(machine.fails("init --sim").contains("already holds files"));
    assert!(
        machine
            .fails("init --sim --home ./new --bars MNQ=bars.csv --at 2020-01-01T00:00:00Z")
            .contains("outside the bars")
    );
    assert!(!machine.path("new").exists());
}

#[test]
fn import_needs_no_home_and_writes_what_it_reads_back() {
    let machine = Machine::new();
    machine.write(
        "in.txt",
        "Date;Open;High;Low;Close\n14.01.2025;1,5;2,5;1;2\n13.01.2025;1;2;0,5;1,5\n",
    );
    let expected =
        "time,open,high,low,close,volume\n2025-01-13,1,2,0.5,1.5,\n2025-01-14,1.5,2.5,1,2,\n";

    let ran = machine.run("bars import in.txt");
    machine.ok("bars import in.txt --out out.parquet");

    assert_eq!((ran.stdout.as_str(), ran.stderr.is_empty()), (expected, false));
    assert_eq!(machine.ok("bars import out.parquet"), expected);
}

#[test]
fn an_account_with_a_position_does_not_leave_the_mandate_unnoticed() {
    let machine = holding_one();
    machine
        .write("editor", "sed s/accounts.sim/accounts.new/ \"$1\" > edited && cat edited > \"$1\"");
    assert!(
        run(machine.command("mandate edit").env("EDITOR", "sh editor"))
            .stderr
            .contains("flatten it first")
    );

    machine.amend_mandate("accounts.sim", "accounts.new");

    assert!(machine.fails("flatten").contains("sim is NOT flat"));
}

#[test]
fn a_deleted_ledger_halts_the_home_and_a_deleted_mandate_can_be_restored() {
    let machine = holding_one();
    let home = machine.home();
    for file in ["accounts/sim/ledger.jsonl", "accounts/sim/ledger.seal", "mandate.toml"] {
        fs::remove_file(home.join(file)).unwrap();
    }

    assert_eq!(run(machine.command("mandate edit").env("EDITOR", "true")).code, 0);

    assert_eq!(
        (&account(&machine)["halted"], &account(&machine)["positions"][0]["size"]),
        (&json!(true), &json!(1))
    );
}

#[test]
fn a_paper_holding_follows_the_mandates_list_and_is_never_flattened() {
    let machine = Machine::with_prices(&[20_000.0]);
    machine.amend_mandate("# approval = \"each\"", "holdings = { AAPL = 100 }");
    account(&machine);

    machine.amend_mandate("AAPL = 100", "AAPL = 150");

    assert!(machine.ok("flatten --all").contains("left alone: long 150 AAPL"));
    assert_eq!(executor(&machine).json("place_order", order(json!({})))["status"], "accepted");
}
