//! One decision whole, and every verdict again.

use std::{fs, sync::Arc, time::Duration};

use checkrein_kernel::{Change, Refusal};
use checkrein_store::{FileSystem, Log};
use checkrein_trading::{Books, Entry, Record, Ruling};
use serde_json::{Value, json};

use super::assert_has;
use crate::{
    orders::executor,
    support::{Machine, order},
};

/// Writes the ledger anew with a sound chain, each record becoming those that `edit` gives.
fn rewrite(machine: &Machine, edit: impl Fn(Record) -> Vec<Record>) {
    let records = machine.ok("ledger show --all --json");
    let path = machine.home().join("accounts/sim/ledger.jsonl");
    for kind in ["jsonl", "seal", "snapshot"] {
        let _ = fs::remove_file(path.with_extension(kind));
    }
    let mut log = Log::<Books>::new(Arc::new(FileSystem::default()), path);
    let _lock = log.lock(Duration::ZERO).unwrap();
    log.refresh().unwrap();
    let records = records.lines().flat_map(|line| edit(serde_json::from_str(line).unwrap()));
    records.for_each(|record| log.push(&record));
    log.commit().unwrap();
}

fn approved_and_stopped_out() -> Machine {
    let machine = Machine::with_prices(&[20_000.0, 20_000.0, 19_980.0]);
    machine.amend_mandate("# approval = \"each\"", "approval = \"each\"");
    let entry = order(json!({"rationale": "the range\u{1b}[2K held"}));
    executor(&machine).call("place_order", entry).unwrap();
    machine.ok("approve 1 --yes");
    machine.ok("sim step 3");
    machine
}

#[test]
fn a_trade_is_told_from_its_mandate_to_its_last_fill() {
    let machine = approved_and_stopped_out();

    let told = machine.ok("explain ticket:1");

    assert_has(
        &told,
        &[
            "daily_loss = 500",
            "$500.00 of the daily limit left",
            "MNQ:2025-03: bid 20000.00",
            "agent: buy 1 MNQ:2025-03 at market, stop 10.00 from the fill",
            "passed too_many_symbols: MNQ would be open symbol 1; the limit is 3",
            "passed daily_loss: the trade risks $41.72, and today's loss and open risk are $0.00; the limit is $500.00",
            "the kernel gives the same verdict",
            "the owner approved ticket 1",
            "order 1: accepted",
            "buy 1 MNQ:2025-03 at 20000.25",
            "sell 1 MNQ:2025-03 at 19979.75",
            "closed long 1 MNQ:2025-03",
            "no positions",
        ],
    );
    assert!(!told.contains('\u{1b}'));
}

#[test]
fn an_order_and_its_stop_lead_to_the_decision_that_sent_them_and_back_to_its_ticket() {
    let machine = approved_and_stopped_out();

    let by_order = machine.json("explain order:1");

    assert_eq!(by_order["decision"]["action"], json!({"redeem": {"ticket": 1}}));
    assert_has(&by_order["approval"].to_string(), &["the range", "the owner approved ticket 1"]);
    assert_eq!(by_order["identity"]["hash"], machine.json("identity")["hash"]);
    for same in ["order:2".into(), "1".into(), by_order["line"].to_string()] {
        assert_eq!(machine.json(&format!("explain {same}")), by_order, "{same}");
    }
    assert!(machine.fails("explain order:9").contains("order:9 names no decision"));
    assert!(machine.fails("explain nine").contains("order:N"));
}

#[test]
fn a_refusal_shows_the_checks_that_failed_beside_those_that_passed() {
    let machine = Machine::with_prices(&[]);
    executor(&machine).call("place_order", order(json!({"size": 3}))).unwrap_err();

    let explained = machine.json("explain last");

    let checks = explained["checks"].as_array().unwrap();
    let named = |passed: bool| -> Vec<_> {
        checks.iter().filter(|one| one["passed"] == passed).map(|one| &one["name"]).collect()
    };
    assert_eq!(named(false), ["order_size", "position_size"]);
    assert!(
        named(true).contains(&&json!("risk_per_trade"))
            && !named(true).contains(&&json!("order_size"))
    );
    assert_eq!((&explained["broker"], &explained["fills"]), (&json!([]), &json!([])));
}

#[test]
fn an_entry_is_followed_through_its_close_and_no_further() {
    let machine = Machine::with_prices(&[20_000.0; 4]);
    let mut broker = executor(&machine);
    broker.call("place_order", order(json!({}))).unwrap();
    machine.ok("sim step");
    broker.call("close_position", json!({"accountId": 1, "contractId": "MNQ"})).unwrap();
    machine.ok("sim step");
    broker.call("place_order", order(json!({"size": 2}))).unwrap();
    machine.ok("sim step");

    let [first, second] = ["order:1", "last"].map(|id| machine.json(&format!("explain {id}")));

    let sizes = |one: &Value| -> Vec<_> {
        one["fills"].as_array().unwrap().iter().map(|fill| fill["size"].as_u64().unwrap()).collect()
    };
    assert_eq!((sizes(&first), sizes(&second)), (vec![1, 1], vec![2]));
    assert_eq!(first["trade"]["exit"][1], "agent");
    assert_eq!([&first["after"]["is_open"], &second["after"]["is_open"]], [false, true]);
}

#[test]
fn a_decision_deep_in_a_ledger_is_the_same_from_a_milestone_as_from_the_start() {
    let machine = approved_and_stopped_out();
    // The ticket, its approval and its order each come after a milestone of their own.
    rewrite(&machine, |record| {
        let filler = Record { event: Entry::Resumed, ..record.clone() };
        let is_far =
            matches!(record.event, Entry::Decision(_) | Entry::Change(Change::Approved { .. }));
        [vec![filler; if is_far { 2100 } else { 0 }], vec![record]].concat()
    });
    let explain = || ["ticket:1", "order:1", "last"].map(|id| machine.ok(&format!("explain {id}")));
    let milestones = machine.home().join("accounts/sim/ledger.milestones");
    assert_eq!(fs::read_dir(&milestones).unwrap().count(), 3);

    let quickly = explain();
    fs::remove_dir_all(milestones).unwrap();

    assert_eq!(explain(), quickly);
    assert_has(&quickly[1], &["the owner approved ticket 1"]);
}

#[test]
fn verify_catches_a_verdict_that_the_kernel_would_not_give_under_the_same_semantics() {
    let machine = Machine::with_prices(&[]);
    let mut broker = executor(&machine);
    broker.call("place_order", order(json!({"requestId": "a"}))).unwrap();
    broker.call("place_order", order(json!({"requestId": "a", "size": 2}))).unwrap_err();
    broker.call("place_order", order(json!({"size": 3}))).unwrap_err();
    assert_has(&machine.ok("ledger verify"), &["2 verdicts re-derived; 1 cannot be"]);

    rewrite(&machine, |mut record| {
        if let Entry::Decision(decision) = &mut record.event
            && matches!(&decision.verdict, Ruling::Refused(refusals) if refusals.len() > 1)
        {
            decision.verdict = Ruling::Refused(vec![Refusal::Halted]);
        }
        vec![record]
    });
    let forged = machine.run("ledger verify");
    assert_eq!(forged.code, 1);
    assert_has(
        &forged.stdout,
        &["records REFUSED [halted]", "the kernel gives REFUSED [order_size]"],
    );
    assert_has(&machine.ok("explain last"), &["ANOTHER verdict"]);

    rewrite(&machine, |mut record| {
        if let Entry::Rules(rules) = &mut record.event {
            rules.semantics.admission -= 1;
        }
        vec![record]
    });
    assert_has(&machine.ok("ledger verify"), &["0 verdicts re-derived; 3 cannot be"]);
}
