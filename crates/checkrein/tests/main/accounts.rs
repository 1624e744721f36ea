//! Accounts at outside brokers, as their owner sets them up and their agents trade them.

use std::{fs, io::Write, os::unix::fs::PermissionsExt, process::Stdio, thread};

use checkrein_fakes::{
    Alpaca, Fault, Mcp, ProjectX, eventually,
    suite::{Venue, files_with, price},
};
use serde_json::{Value, json};

use crate::{
    orders::{codes, executor},
    support::{Machine, Ran, order},
    viewer::Viewer,
};

const PLACE: &str = "POST /api/Order/place";
/// So that the tests pass at any hour.
pub(crate) const NEVER_SHUT: &str = "[instruments.MNQ]\ncalendar = '24x7'\n[instruments.ES]\ncalendar = '24x7'\n\
    [profiles.topstep-50k]\nstarting_balance = 50000\nprofit_target = 3000\nmax_loss = 2000\ntrailing = 'end-of-day'\n";

/// A real home beside a fake ProjectX. The home goes first, and its watcher then leaves.
struct Trader {
    machine: Machine,
    fake: ProjectX,
}

fn keys() -> String {
    format!("{}\n{}\n", ProjectX::USER, ProjectX::KEY)
}

impl Trader {
    fn new() -> Self {
        let machine = Machine::new();
        machine.ok("init");
        machine.amend_mandate("[accounts.sim]", &format!("{NEVER_SHUT}[accounts.sim]"));
        machine.amend_mandate("\"MNQ\", \"MES\"", "\"MNQ\"");
        Self { machine, fake: ProjectX::around_the_clock() }
    }

    fn with(options: &str) -> Self {
        let trader = Self::new();
        let added =
            trader.add(&format!("live --broker projectx --instruments mnq {options}"), &keys());
        assert_eq!(added.code, 0, "{added:?}");
        trader
    }

    fn add(&self, arguments: &str, input: &str) -> Ran {
        self.add_at(&self.fake.server.url(), arguments, input)
    }

    fn add_at(&self, url: &str, arguments: &str, input: &str) -> Ran {
        let mut command = self.machine.command(&format!("account add {arguments} --url {url}"));
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // It may refuse before it reads.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    fn mandate(&self) -> String {
        fs::read_to_string(self.home().join("mandate.toml")).unwrap()
    }

    /// Found without a command, which would take a turn.
    fn home(&self) -> std::path::PathBuf {
        files_with(&self.machine.path(""), "\"realm\"").remove(0).with_file_name("")
    }

    /// An entry, asked for again for as long as the watcher is only starting.
    fn enter(&self, account: i64, changes: Value) -> Value {
        let (mut broker, mut entry, mut result) =
            (executor(&self.machine), order(changes), Value::Null);
        entry["accountId"] = json!(account);
        eventually("a watcher started", || {
            result = broker.json("place_order", entry.clone());
            !codes(&result).contains(&"no_watcher")
        });
        result
    }

    fn with_connector(first: &str) -> Self {
        let trader = Self::new();
        Mcp::write_program(
            &trader.fake,
            &trader.machine.path("server"),
            &first.replace("$CHECKREIN_HOME", trader.home().to_str().unwrap()),
        );
        trader.machine.ok("connector register fake --from server -- bash server.sh");
        trader
    }
}

#[test]
fn a_prop_traders_status_needs_no_account_and_flatten_names_the_ticket_that_it_withdraws() {
    let trader = Trader::with("--account 1001");
    trader.enter(ProjectX::COMBINE, json!({}));

    assert!(trader.machine.ok("combine status").contains("Attempt topstep-50k, running"));
    assert!(trader.machine.fails("combine stop").contains("with --account"));
    assert!(trader.machine.ok("flatten").contains("live: ticket 1 is withdrawn."));
}

#[test]
fn a_new_user_goes_from_a_key_to_an_approved_order() {
    let trader = Trader::new();
    let line = format!(
        "account add live --broker projectx --instruments MNQ --url {}",
        trader.fake.server.url()
    );
    let dialogue = [
        ("user name", ProjectX::USER),
        ("API key", ProjectX::KEY),
        ("Which account", "2"),
        ("none of those above", "prac-v2-1002"),
    ];

    let screen = trader.machine.at_terminal(&line, &dialogue);
    let checked = trader.machine.ok("account check");
    let ticket = trader.enter(ProjectX::PRACTICE, json!({}));
    assert!(trader.fake.server.calls(PLACE).is_empty());
    let approved = trader.machine.at_terminal("approve", &[("[y/N]", "y")]);

    assert!(
        screen.contains("Auto OCO") && screen.contains("REAL MONEY") && !screen.contains("PLANTED"),
        "{screen}"
    );
    assert!(checked.contains("bid 200"), "{checked}");
    assert_eq!(ticket["status"], "needs_approval", "{ticket}");
    assert!(approved.contains("accepted"), "{approved}");
    assert_eq!(trader.fake.book().held(), 1);
    assert_eq!(trader.fake.book().under_stops(), 1);
    trader.machine.ok("flatten --account live");
    assert_eq!(trader.fake.book().working(), 0);
}

#[test]
fn the_viewer_lists_the_orders_that_the_owner_has_working_at_the_broker() {
    let trader = Trader::with("--account 1001");
    trader.fake.book().order_by_hand(Some(price(190)), None);
    let viewer = Viewer::start(&trader.machine, "");

    eventually("the order was listed", || {
        trader.machine.ok("status");
        viewer.words("today?account=live").contains("Manual Buy 1 MNQ")
    });
}

#[test]
fn no_entry_reaches_a_combine_without_the_owner_at_a_terminal() {
    let trader = Trader::with("--account 1001");

    assert_eq!(trader.enter(ProjectX::COMBINE, json!({}))["status"], "needs_approval");
    for line in ["approve --yes", "arm live --for 1h --yes", "account check live --orders --yes"] {
        trader.machine.fails(line);
    }
    let as_practice =
        Trader::new().add("live --broker projectx --account 1001 --practice", &keys());

    assert!(trader.fake.server.calls(PLACE).is_empty());
    assert!(trader.machine.ok("combine status --account live").contains("48,000"));
    assert!(as_practice.stderr.contains("leave out --practice"), "{as_practice:?}");
}

#[test]
fn adding_records_holdings_except_on_an_evaluation() {
    let trader = Trader::new();
    trader.fake.book().order_by_hand(None, None);
    let (before, line) =
        (trader.mandate(), "live --broker projectx --account 1001 --instruments MNQ");

    let refused = trader.add(&format!("{line} --floor 48500"), &keys());
    assert!(refused.stderr.contains("once it is flat"), "{refused:?}");
    assert_eq!(trader.mandate(), before);
    let added = trader.add(&format!("{line} --prop none"), &keys());
    trader.machine.ok("flatten --account live");

    assert!(added.stdout.contains("holds 1 MNQ"), "{added:?}");
    assert!(added.stdout.contains("No prop firm's floor is guarded"), "{added:?}");
    assert!(trader.mandate().starts_with(before.trim_end()));
    assert_eq!(trader.fake.book().held(), 1);
    assert!(!trader.machine.ok("status").contains("differs"));
}

#[test]
fn a_running_combine_is_taken_up_only_with_its_floor() {
    let trader = Trader::new();
    trader.fake.book().set_gain(ProjectX::COMBINE, "-700".parse().unwrap());
    let (before, line) =
        (trader.mandate(), "live --broker projectx --account 1001 --instruments MNQ");

    for (figures, why) in [("", "give --floor"), (" --floor 40000", "puts the floor at")] {
        let ran = trader.add(&format!("{line}{figures}"), &keys());
        assert!(ran.stderr.contains(why), "{ran:?}");
        assert_eq!((ran.code, trader.mandate()), (1, before.clone()));
    }
    let added = trader.add(&format!("{line} --floor 48500"), &keys());
    let again = trader.add("live --floor 49000", &keys());
    trader.machine.ok("combine stop --account live");

    assert!(added.stdout.contains("floor $48,500.00, cushion $800.00"), "{added:?}");
    assert!(again.stderr.contains("combine start"), "{again:?}");
    for figures in ["", " --balance 50000 --floor 48500"] {
        let refused = trader.machine.fails(&format!("combine start --account live{figures}"));
        assert!(refused.contains("balance is $49,300.00"), "{refused}");
    }
    trader.machine.ok("combine start --account live --balance 49300 --floor 48500");
}

#[test]
fn an_alpaca_account_is_added_with_its_shares_as_holdings() {
    let (trader, alpaca) =
        (Trader::new(), Alpaca::new(std::sync::Arc::new(checkrein_brokers::SystemClock)));
    alpaca.set_price("AAPL", price(200));
    alpaca.hold("AAPL", 500);
    let keys = format!("{}\n{}\n", Alpaca::KEY_ID, Alpaca::SECRET);

    let added = trader.add_at(
        &alpaca.server().url(),
        "stocks --broker alpaca --preset swing --instruments AAPL",
        &keys,
    );
    let checked = trader.machine.ok("account check stocks");
    trader.machine.ok("flatten --account stocks");

    assert!(
        added.stdout.contains("accountId 2") && added.stdout.contains("holds 500 AAPL"),
        "{added:?}"
    );
    assert!(checked.contains("positions: 500 AAPL"), "{checked}");
    assert_eq!(alpaca.positions(), [("AAPL".into(), 500)]);
}

#[test]
fn a_mistake_is_explained_and_stores_nothing() {
    let trader = Trader::new();
    let before = trader.mandate();

    for (arguments, input, why) in [
        ("live --broker projectx", keys(), "choose one with --account"),
        ("live --broker projectx --account 7", keys(), "no account 7"),
        (
            "live --broker projectx",
            "trader-one\nwrong-key\n".into(),
            "user name or API key is wrong",
        ),
        ("live --broker projectx", "trader-one\n".into(), "no API key was given"),
        ("live --broker projectx", "trader one\nkey\n".into(), "has a space"),
        ("live --broker projectx --account 1002 --instruments AAPL", keys(), "does not trade AAPL"),
        ("live --broker projectx --account 1002 --days 3", keys(), "need --prop"),
        ("sim --broker projectx", keys(), "already has a paper account"),
        ("../live --broker projectx", keys(), "letters, digits"),
        ("live --broker mcp", keys(), "no connector yet"),
    ] {
        let ran = trader.add(arguments, &input);
        assert!(ran.code != 0 && ran.stderr.contains(why), "{arguments}: {ran:?}");
    }

    assert!(
        trader
            .machine
            .fails("account add live --broker projectx --url http://broker.invalid")
            .contains("https://")
    );
    assert_eq!((trader.mandate(), files_with(&trader.home(), ProjectX::KEY)), (before, Vec::new()));
}

#[test]
fn keys_can_be_given_again_as_any_editor_saved_them() {
    let trader = Trader::with("--account 1002 --practice");
    let before = trader.mandate();
    let saved = format!("\u{feff}{} \r\n\r\n\t{}", ProjectX::USER, ProjectX::KEY);

    assert!(trader.add("live", &saved).stdout.contains("mandate is unchanged"));
    assert!(trader.add("live --account 1001", &keys()).stderr.contains("under a new name"));
    assert!(
        trader
            .add("twin --broker projectx --account 1002", &keys())
            .stderr
            .contains("already trades that account")
    );
    assert!(trader.machine.fails("account remove live").contains("exits need these keys"));

    assert_eq!(trader.mandate(), before);
}

#[test]
fn a_check_changes_nothing_and_a_trial_order_is_cancelled() {
    let trader = Trader::with("--account 1002 --practice");

    trader.machine.ok("account check");
    assert!(trader.machine.fails("account check live --orders").contains("nothing was done"));
    assert!(trader.fake.server.calls(PLACE).is_empty());
    let tried = trader.machine.ok("account check live --orders --yes");
    trader.fake.book().has_auto_oco = false;
    let refused = trader.machine.fails("account check live --orders --yes");

    assert!(tried.contains("are cancelled") && refused.contains("Auto OCO"), "{tried}{refused}");
    assert_eq!(trader.fake.server.calls(PLACE)[0].body["limitPrice"], 194.0);
    assert_eq!(trader.fake.book().working(), 0);
}

#[test]
fn a_watcher_and_three_servers_share_one_login() {
    let trader = Trader::with("--account 1002 --practice");
    let logins = || trader.fake.server.calls("POST /api/Auth/loginKey").len();
    assert_eq!(trader.enter(ProjectX::PRACTICE, json!({}))["status"], "accepted");
    eventually("the watcher opened its sockets", || trader.fake.server.sockets_opened() == 2);
    let mut servers: Vec<_> = (0..3).map(|_| executor(&trader.machine)).collect();
    let mut ask_at_once = || {
        thread::scope(|scope| {
            for server in &mut servers {
                scope.spawn(|| {
                    server
                        .call("get_account_snapshot", json!({"accountId": ProjectX::PRACTICE}))
                        .unwrap()
                });
            }
        });
    };

    ask_at_once();
    assert_eq!(logins(), 1);
    trader.fake.book().end_sessions();
    ask_at_once();
    trader.fake.book().trade_at("MNQ", price(189));

    let ledger = trader.home().join("accounts/live/ledger.jsonl");
    eventually("the watcher recorded the stop", || {
        fs::read_to_string(&ledger).unwrap().contains("\"price\":189")
    });
    assert_eq!((logins(), trader.fake.server.sockets_opened()), (2, 2));
    assert_eq!(trader.fake.book().logouts(), 0);
}

#[test]
fn a_paper_account_trades_on_a_brokers_prices() {
    let trader = Trader::new();
    assert_eq!(trader.add("prices --broker projectx --feed-only", &keys()).code, 0);

    let bars = trader.machine.ok("bars fetch --symbol MNQ --timeframe 5 --count 50");
    let entry = trader.enter(1, json!({}));

    assert!(bars.contains("wrote 50 5-minute bars"), "{bars}");
    assert_eq!((&entry["status"], trader.fake.server.calls(PLACE).len()), (&json!("accepted"), 0));
    trader.machine.ok("account remove prices");
    assert!(files_with(&trader.home(), "PLANTED").is_empty());
}

#[test]
fn a_planted_key_is_found_nowhere_but_in_the_credential_store() {
    let trader = Trader::new();
    trader.fake.server.fail("POST /api/Auth/loginKey", Fault::Echo, 1);
    let mut outputs = vec![format!(
        "{:?}",
        trader.add("live --broker projectx", &format!("someone\n{}\n", ProjectX::KEY))
    )];
    outputs.push(format!(
        "{:?}",
        trader.add("live --broker projectx --instruments MNQ --account 1002 --practice", &keys())
    ));
    trader.fake.server.fail(PLACE, Fault::Echo, 1);
    outputs.extend([40, 41].map(|ticks| {
        trader.enter(ProjectX::PRACTICE, json!({"stopLossBracket": {"ticks": ticks}})).to_string()
    }));

    for fault in [None, Some(Fault::Echo)] {
        fault.into_iter().for_each(|fault| trader.fake.server.fail("*", fault, usize::MAX));
        let commands = [
            "status --json",
            "account check",
            "ledger show --account live",
            "broker get-server-config",
            "broker list-accounts",
            "audit",
            "flatten",
        ];
        outputs.extend(commands.map(|line| format!("{:?}", trader.machine.run(line))));
    }

    assert!(outputs.concat().contains("[hidden]"));
    assert_eq!(outputs.iter().find(|output| output.contains("PLANTED")), None);
    let files = files_with(&trader.machine.path(""), "PLANTED");
    assert_eq!(files.len(), 2, "the key and its token: {files:?}");
    for file in files {
        assert!(file.starts_with(trader.home().join("credentials")));
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_connector_runs_only_once_enabled_and_has_no_key_or_home_within_reach() {
    // It will not start if it finds a key in its environment or arguments, or can read a home.
    let trader = Trader::with_connector(
        "{ env; echo \"$@\"; cat $CHECKREIN_HOME/home.json $(dirname $CHECKREIN_HOME)/other/key; } | grep -q 'PLANT[E]D\\|realm\"' && exit 1",
    );
    let other = trader.home().parent().unwrap().join("other");
    fs::create_dir(&other).and_then(|()| fs::write(other.join("key"), "PLANTED")).unwrap();
    let add =
        || trader.add("live --broker mcp --instruments MNQ --account 1002 --practice", &keys());

    assert!(add().stderr.contains("disabled until the owner"));
    assert!(trader.machine.fails("connector enable fake").contains("your own terminal"));
    assert_eq!(trader.fake.server.sockets_opened(), 0);
    trader.machine.at_terminal("connector enable fake", &[("[y/N]", "y")]);
    trader.machine.write("server/server.sh", "exit 1");

    assert_eq!(add().stderr, "");
    assert!(trader.machine.ok("account check live --orders --yes").contains("are cancelled"));
    assert_eq!(trader.enter(ProjectX::PRACTICE, json!({}))["status"], "accepted");
    assert_eq!(trader.fake.book().under_stops(), 1);

    // The watcher starts a copy of its own.
    trader.fake.book().trade_at("MNQ", price(189));
    let ledger = trader.home().join("accounts/live/ledger.jsonl");
    eventually("the watcher recorded the stop", || {
        fs::read_to_string(&ledger).unwrap().contains("\"price\":189")
    });
    assert!(!fs::read_to_string(&ledger).unwrap().contains("unreadable"));
}

#[test]
fn a_connector_that_exits_or_floods_is_reported() {
    for (first, why) in [("exit 3", "exited with status 3"), ("exec cat /dev/zero", "its program")]
    {
        let trader = Trader::with_connector(first);
        trader.machine.at_terminal("connector enable fake", &[("[y/N]", "y")]);

        let ran = trader.add("live --broker mcp", &keys());

        assert!(ran.stderr.contains(why), "{ran:?}");
    }
}
