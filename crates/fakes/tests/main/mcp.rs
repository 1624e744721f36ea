//! A connector.

use checkrein_brokers::Connector;
use checkrein_fakes::{
    Fault, Mcp,
    suite::{Outside, Rig, codes},
};
use checkrein_kernel::Answer;
use checkrein_trading::Outcome;

checkrein_fakes::contract_suite!(Mcp);
checkrein_fakes::outside_suite!(Mcp);

fn rig() -> (Rig<Mcp>, Connector) {
    checkrein_store::enter_sandboxes_through(env!("CARGO_BIN_EXE_enter-sandbox").as_ref());
    let rig = Rig::new();
    let connector = Connector::all(&rig.home).remove(0);
    (rig, connector)
}

fn trouble(rig: &mut Rig<Mcp>) -> String {
    rig.turn().troubles().collect()
}

#[test]
fn a_program_that_was_disabled_is_not_called_again() {
    let (mut rig, connector) = rig();
    let calls = rig.venue.behind.server.calls("*").len();

    connector.disable(&rig.home).unwrap();

    assert!(codes(&rig.act(rig.buy(1))).contains(&"unreadable"));
    assert!(trouble(&mut rig).contains("checkrein connector enable fake"));
    assert_eq!(rig.venue.behind.server.calls("*").len(), calls);
}

#[test]
fn a_copy_that_has_changed_is_not_started() {
    let (mut rig, connector) = rig();

    std::fs::write(connector.registered.folder.join("extra.sh"), "true").unwrap();
    rig.restart();

    assert!(trouble(&mut rig).contains("have changed"));
}

#[test]
fn registering_again_leaves_the_enabled_version_running() {
    let (mut rig, connector) = rig();
    rig.open(1);
    let files = tempfile::TempDir::new().unwrap();
    Mcp::write_program(&rig.venue.behind, &files.path().join("new"), "exit 1");

    let (command, shelf) = (connector.registered.command, files.path().join("shelf"));
    Connector::register(&rig.home, connector.name, &files.path().join("new"), command, &shelf)
        .unwrap();
    rig.restart();
    rig.accepted(rig.close());

    rig.assert_flat();
}

#[test]
fn a_command_that_leads_out_of_the_folder_is_refused() {
    let (rig, Connector { name, registered, .. }) = rig();

    for word in ["/desk/server.js", "../server.js", "--import=/desk/x.js", "~/x"] {
        let command = vec!["node".into(), word.into()];
        let refused =
            Connector::register(&rig.home, name, &registered.folder, command, rig.home.path());

        assert!(refused.unwrap_err().to_string().contains("leads outside the folder"));
    }
}

#[test]
fn a_protocol_error_after_the_tool_has_run_is_not_taken_for_a_rejection() {
    let (mut rig, _) = rig();
    rig.fail(Mcp::ROUTES.place, Fault::StatusAfter(422), 1);

    let outcome = rig.act(rig.buy(1));
    rig.act(rig.buy(1));
    rig.settle();

    assert!(matches!(outcome, Outcome::Sent { answer: Answer::Unknown(_), .. }), "{outcome:?}");
    rig.assert_holds(1);
}

/// Such words may be about any call that the program made, before the order or after it.
#[test]
fn an_exit_whose_error_only_speaks_of_throttling_is_not_sent_again() {
    let (mut rig, _) = rig();
    rig.open(1);
    rig.fail(Mcp::ROUTES.place, Fault::StatusAfter(429), 1);

    let outcome = rig.act(rig.close());
    rig.settle();

    assert!(matches!(outcome, Outcome::Sent { answer: Answer::Unknown(_), .. }), "{outcome:?}");
    assert_eq!(rig.placements(), 2);
    rig.assert_flat();
}
