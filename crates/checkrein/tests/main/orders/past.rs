//! Reading a period of a long ledger.

use std::sync::Arc;

use checkrein_store::{FileSystem, Log};
use checkrein_trading::{Books, Entry, Record};
use serde_json::json;

use super::executor;
use crate::support::{Machine, order};

fn pass_a_milestone(machine: &Machine) {
    let path = machine.home().join("accounts/sim/ledger.jsonl");
    let mut log = Log::<Books>::new(Arc::new(FileSystem::default()), path);
    log.refresh().unwrap();
    let (at, identity) = (log.state().state.now, log.state().identity);
    (0..2048).for_each(|_| log.push(&Record { at, identity, event: Entry::Resumed }));
    log.commit().unwrap();
}

#[test]
fn a_trade_that_closed_in_a_period_is_whole_however_far_back_it_began() {
    let machine = Machine::with_prices(&[20_000.0; 130]);
    let mut broker = executor(&machine);
    machine.ok("status");
    pass_a_milestone(&machine);
    broker.call("place_order", order(json!({"rationale": "held for hours"}))).unwrap();
    machine.ok("sim step");
    pass_a_milestone(&machine);
    machine.ok("sim step 120");
    broker.call("close_position", json!({"accountId": 1, "contractId": "MNQ"})).unwrap();
    machine.ok("sim step");

    let recent = machine.json("trades --since 2025-01-07T17:00:00Z");

    assert_eq!(recent, machine.json("trades"));
    assert_eq!([&recent[0]["status"], &recent[0]["rationale"]], ["closed", "held for hours"]);
}
