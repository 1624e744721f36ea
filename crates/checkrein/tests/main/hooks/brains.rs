//! `$checkrein-brain`, by which the owner changes a Brain from a conversation.

use serde_json::json;

use super::session::Session;
use crate::support::Machine;

#[test]
fn each_turn_grants_the_one_change_that_the_owner_typed() {
    let machine = Machine::with_prices(&[20_000.0]);
    let session = Session::start(&machine, "claude");
    let call =
        |action| session.call(None, "brain_change", json!({"action": action, "name": "value"}));
    let turn = |action| {
        session.prompt(None, &format!("$checkrein-brain {action} value"));
        call(action).unwrap()
    };
    machine.write("brains/value/BRAIN.md", "Ask who is selling.\n");
    assert!(call("install").unwrap_err().contains("has not granted"));

    assert!(turn("install").starts_with("Version 1"));
    assert!(call("activate").unwrap_err().contains("has not granted"));
    session.prompt(None, "$checkrein-brain install value");
    machine.write("brains/value/debt.md", "Read the covenants.\n");
    assert!(call("install").unwrap_err().contains("has changed since the owner named it"));
    assert!(turn("install").starts_with("Version 2"));
    assert!(turn("activate").starts_with("Version 2"));
    assert!(turn("rollback").starts_with("Version 1"));

    assert!(session.prompt(None, "$checkrein-brain rollback value").contains("none before it"));
    assert!(session.prompt(None, "$checkrein-brain remove value").contains("granted nothing"));
    let listed = machine.ok("brain list --desk .");
    assert!(listed.starts_with("active brain-") && listed.lines().count() == 2, "{listed}");
}
