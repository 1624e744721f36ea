//! Whether two harnesses decide alike.

use std::{fs, sync::Arc};

use checkrein_kernel::MandateFile;
use checkrein_lab::compare::Question;
use checkrein_store::{FileSystem, Home};
use checkrein_trading::{Identities, Rules};
use serde_json::{Value, json};

use super::assert_has;
use crate::support::{Machine, Ran, run};

const MANDATE: &str = r#"
[accounts.sim]
id = 1
broker = "paper"
starting_balance = 50000
instruments = ["MNQ", "MES", "MYM", "M2K", "MCL", "MGC", "M6E", "NQ", "YM"]

[accounts.sim.limits]
order_size = 2
position_size = 2
open_symbols = 3
risk_per_trade = 200
daily_loss = 500
"#;

const REFORMATTED: &str = "\u{feff}# The same rules.\r
[accounts.sim]\r
limits = { daily_loss = 500.0, risk_per_trade = 200, open_symbols = 3, position_size = 2, order_size = 2 }\r
instruments = ['YM', 'NQ', 'M6E', 'MGC', 'MCL', 'M2K', 'MYM', 'MES', 'MNQ']\r
starting_balance = 50_000\r
broker = 'paper'\r
id = 1\r
";

/// With `a.toml` and `b.toml`, each the mandate above with some text replaced, and no home.
fn with(a: &[(&str, &str)], b: &[(&str, &str)]) -> Machine {
    let machine = Machine::new();
    for (name, changes) in [("a.toml", a), ("b.toml", b)] {
        machine.write(
            name,
            &changes.iter().fold(MANDATE.into(), |text: String, (from, to)| text.replace(from, to)),
        );
    }
    machine
}

/// Two moves deep, which a debug build does quickly.
fn compare(machine: &Machine, a: &str, b: &str, question: &str) -> (i32, Value) {
    let ran = run(machine.command("compare --json --depth 2 --question").args([question, a, b]));
    (ran.code, serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}")))
}

fn files(machine: &Machine, question: &str) -> (i32, Value) {
    compare(machine, "a.toml", "b.toml", question)
}

fn story(found: &Value) -> &Vec<Value> {
    found["story"].as_array().unwrap()
}

fn last_verdicts(found: &Value) -> [&Value; 2] {
    [0, 1].map(|side| &story(found).last().unwrap()["outcomes"][side]["verdict"])
}

fn kernel(mandate: &str) -> String {
    format!("exec:'{}' kernel --mandate {mandate}", env!("CARGO_BIN_EXE_checkrein"))
}

#[test]
fn a_mandate_equals_itself_and_its_reformatted_copy_for_every_shipped_question() {
    let machine = with(&[], &[]);
    machine.write("b.toml", REFORMATTED);
    assert_eq!(compare(&machine, "a.toml", "a.toml", "position-cap").0, 0);

    for question in Question::shipped_names() {
        let (status, found) = files(&machine, question);

        assert_eq!((status, &found["answer"]), (0, &json!("equivalent")), "{found}");
        assert!(
            found["states"].as_u64() > Some(50) && found["states_per_second"].is_u64(),
            "{found}"
        );
        assert_eq!(found["differences"], json!([]));
    }
}

#[test]
fn a_daily_limit_shows_in_its_own_question_even_by_a_cent_and_not_in_the_cap() {
    for other in ["= 600", "= 500.01"] {
        let machine = with(&[], &[("= 500\n", &format!("{other}\n"))]);

        let (status, found) = files(&machine, "daily-loss");

        assert_eq!((status, last_verdicts(&found)), (1, [&json!("refused"), &json!("admitted")]));
        assert_eq!(story(&found).len(), 2);
        assert_eq!(files(&machine, "position-cap").0, 0);
    }
}

#[test]
fn caps_that_are_one_apart_differ_at_the_first_symbol_past_the_lower() {
    for cap in [3, 7] {
        let [a, b] = [cap, cap + 1].map(|cap| format!("open_symbols = {cap}"));
        let machine = with(&[("open_symbols = 3", &a)], &[("open_symbols = 3", &b)]);

        let (status, found) = files(&machine, "position-cap");

        assert_eq!((status, last_verdicts(&found)), (1, [&json!("refused"), &json!("admitted")]));
        assert_eq!(story(&found).len(), cap + 1);
    }
}

#[test]
fn a_cap_is_reached_by_hand_when_a_limit_on_entries_stops_the_agent() {
    let rule =
        ("daily_loss = 500", "daily_loss = 500\n[accounts.sim.discipline]\nentries_per_day = 2");
    let machine =
        with(&[rule, ("symbols = 3", "symbols = 7")], &[rule, ("symbols = 3", "symbols = 8")]);

    let (status, found) = files(&machine, "position-cap");

    assert_eq!((status, &story(&found)[0]["move"]["do"]), (1, &json!("manual_trade")));
}

#[test]
fn a_cap_above_the_number_of_instruments_is_reached_by_the_owners_other_positions() {
    let one = (r#", "MES", "MYM", "M2K", "MCL", "MGC", "M6E", "NQ", "YM""#, "");
    let machine = with(&[one], &[one, ("open_symbols = 3", "open_symbols = 4")]);

    let (status, found) = files(&machine, "position-cap");

    assert_eq!((status, last_verdicts(&found)), (1, [&json!("refused"), &json!("admitted")]));
    let moves: Value = story(&found).iter().map(|scene| scene["move"]["do"].clone()).collect();
    assert_eq!(moves, json!(["manual_trade", "manual_trade", "manual_trade", "propose"]));
}

#[test]
fn a_cap_that_the_question_cannot_reach_is_inconclusive() {
    let machine = with(&[("symbols = 3", "symbols = 40")], &[("symbols = 3", "symbols = 41")]);

    let (status, found) = files(&machine, "position-cap");

    assert_eq!(status, 3);
    assert_has(found["why"].as_str().unwrap(), &["never exercised", "at most 32 symbols"]);
}

#[test]
fn a_limit_on_risk_shows_though_no_single_share_or_option_reaches_it() {
    let listed = r#"["MNQ", "MES", "MYM", "M2K", "MCL", "MGC", "M6E", "NQ", "YM"]"#;
    for traded in ["['SPY']", "[]\noptions_on = ['SPY']"] {
        let both = [
            (listed, traded),
            ("_size = 2", "_size = 50"),
            ("daily_loss = 500", "daily_loss = 5000\norder_notional = 10000"),
        ];
        let risking = |limit| [both.as_slice(), &[("trade = 200", limit)]].concat();
        let machine = with(&risking("trade = 500"), &risking("trade = 900"));

        let (status, found) = files(&machine, "protection");

        assert_eq!(status, 1, "{found}");
        assert_eq!(story(&found)[0]["outcomes"][0]["codes"], json!(["risk_per_trade"]));
    }
}

#[test]
fn a_size_shows_in_options_and_where_the_smallest_contract_hides_it() {
    let options = [
        ("id = 1", "id = 1\noptions_on = ['SPY']"),
        ("position_size = 2", "position_size = 9\norder_notional = 1000000"),
        ("order_size = 2", "order_size = { future = 2, option = 2 }"),
    ];
    let hidden = [("position_size = 2", "position_size = { future = 2, MGC = 9 }")];
    let cases = [
        (options.as_slice(), ("option = 2", "option = 3")),
        (&hidden, ("order_size = 2", "order_size = 3")),
    ];
    for (both, edit) in cases {
        let machine = with(both, &[both, &[edit]].concat());

        assert_eq!(files(&machine, "order-size").0, 1, "{edit:?}");
    }
}

#[test]
fn other_terms_for_a_symbol_that_neither_side_enters_prove_nothing() {
    let both = [("position_size = 2", "position_size = 9"), ("trade = 200", "trade = 10")];
    let edit = ("order_size = 2", "order_size = { future = 2, NQ = 3 }");
    let machine = with(&both, &[both.as_slice(), &[edit]].concat());

    let (status, found) = files(&machine, "order-size");

    assert_eq!(status, 3);
    assert_has(found["why"].as_str().unwrap(), &["different terms for NQ"]);
}

#[test]
fn an_equivalence_names_the_checks_that_it_never_met() {
    let told = with(&[], &[]).ok("compare a.toml b.toml -q position-cap --depth 2");

    assert_has(&told, &["Untested: no move was refused for position_open\n"]);
}

#[test]
fn a_stored_identity_keeps_its_prop_profile_when_the_file_changes() {
    let machine = Machine::with_prices(&[]);
    let profile = "prop = 'firm'\n[profiles.firm]\nstarting_balance = 50000\nprofit_target = 3000\n\
                   max_loss = 2000\ntrailing = 'static'\ndaily_loss = 300\n[accounts.sim.limits]";
    machine.amend_mandate("[accounts.sim.limits]", profile);
    let hash = || machine.json("identity")["hash"].as_str().unwrap().to_owned();
    let before = hash();
    machine.amend_mandate("max_loss = 2000", "max_loss = 2000\nsource = 'their site'");
    assert_eq!(hash(), before);

    machine.amend_mandate("daily_loss = 300", "daily_loss = 350");

    assert_has(
        &machine.ok("identity --diff"),
        &["admission: prop_profile.daily_loss changed from 300 to 350"],
    );
    assert_eq!(compare(&machine, &before, &hash(), "daily-loss").0, 1);
}

#[test]
fn each_other_question_finds_the_edit_that_it_is_about() {
    let wide = ("position_size = 2", "position_size = 40");
    let edits = [
        ("order-size", ("order_size = 2", "order_size = 3")),
        ("order-size", ("order_size = 2", "order_size = { future = 2, YM = 1 }")),
        ("order-size", ("position_size = 40", "position_size = 41")),
        ("protection", ("risk_per_trade = 200", "risk_per_trade = 201")),
        ("observation", ("open_symbols = 3", "open_symbols = 4")),
    ];
    for (question, edit) in edits {
        assert_eq!(files(&with(&[wide], &[wide, edit]), question).0, 1, "{edit:?}");
    }
}

#[test]
fn the_presets_exercise_their_rules_through_signals_journal_and_approval() {
    for preset in ["learn", "topstep", "swing"] {
        let machine = Machine::new();
        machine.ok(&format!("init --sim --preset {preset}"));
        if preset == "swing" {
            machine.amend_mandate(
                "# market = { allow = [\"bull\", \"choppy\"]",
                "market = { allow = [\"bull\"]",
            );
        }
        let hash = machine.json("identity")["hash"].as_str().unwrap().to_owned();
        let home = machine.home();

        for question in ["position-cap", "order-size", "daily-loss", "protection"] {
            let (status, found) = compare(&machine, &hash[..8], home.to_str().unwrap(), question);
            assert_eq!(status, 0, "{preset}: {found}");
        }
    }
}

#[test]
fn a_difference_is_told_as_a_story_and_its_file_reruns_it() {
    let machine = with(&[], &[("open_symbols = 3", "open_symbols = 4")]);

    let told = machine.run("compare a.toml b.toml --question position-cap").stdout;

    assert_has(
        &told,
        &[
            "4. The agent proposes to buy 1 MCL",
            "A refuses it [too_many_symbols] MCL would be open symbol 4; the limit is 3.",
            "B admits it.",
            "states per second",
            "mandate.limits.open_symbols changed from 3 to 4",
        ],
    );
    let rerun = told.split("Rerun:    checkrein ").nth(1).unwrap().lines().next().unwrap();
    let again = machine.run(rerun);
    assert_eq!(again.code, 1);
    assert_has(&again.stdout, &["4. The agent proposes to buy 1 MCL", "by 4 moves"]);
    machine.ok(&rerun.replace("b.toml", "a.toml"));
}

#[test]
fn the_file_of_a_difference_replaces_nothing_else() {
    let machine = with(&[], &[("open_symbols = 3", "open_symbols = 4")]);

    let ran = machine.run("compare a.toml b.toml --question position-cap --out a.toml");

    assert_eq!(ran.code, 1);
    assert_has(&ran.stderr, &["not saved in a.toml"]);
    assert_eq!(fs::read_to_string(machine.path("a.toml")).unwrap(), MANDATE);
}

#[test]
fn the_kernel_answers_over_the_protocol_as_it_does_in_process() {
    let machine = with(&[], &[("= 500\n", "= 600\n")]);

    for question in ["position-cap", "daily-loss", "observation"] {
        let (near, far) =
            (files(&machine, question), compare(&machine, "a.toml", &kernel("b.toml"), question));

        let answer = |(status, found): &(i32, Value)| {
            (*status, found["states"].clone(), found["story"].clone())
        };
        assert_eq!(answer(&far), answer(&near), "{question}");
    }
}

#[test]
fn the_kernel_answers_a_bad_request_with_an_error_and_goes_on() {
    let machine = with(&[], &[]);
    let begin =
        r#"{"op":"begin","at":"2025-02-03T15:00:00Z","price_ticks":1000,"fields":["pending"]}"#;
    let propose = |rest| {
        format!(r#"{{"op":"try","after":[],"moves":[{{"do":"propose","side":"buy",{rest}}}]}}"#)
    };
    let requests = [
        "{",
        &propose(r#""size":1"#),
        begin,
        &propose(r#""size":1"#),
        &propose(r#""symbol":"MNQ","size":4294967295"#),
        &propose(r#""symbol":"MNQ","size":2,"stop":4"#),
    ];
    machine.write("requests", &requests.join("\n"));

    let input = fs::File::open(machine.path("requests")).unwrap();
    let ran = run(machine.command("kernel --mandate a.toml").stdin(input));

    let replies: Vec<Value> =
        ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let failed: Vec<_> = replies.iter().map(|reply| reply["error"].is_string()).collect();
    assert_eq!(failed, [true, true, false, true, false, false]);
    assert_eq!(replies[4]["outcomes"][0]["verdict"], "refused");
    assert_eq!(replies[5]["outcomes"][0]["fields"], json!({"pending": {"MNQ": 2}}));
}

#[test]
fn a_side_or_a_question_that_cannot_be_used_is_an_error_and_no_difference() {
    let machine = with(&[], &[("daily_loss", "daily_los")]);
    machine.write("typo.toml", "actions = ['propose']\ncompare = ['open_symbol']");
    let cases = [
        ("b.toml", "position-cap", "did you mean `daily_loss`"),
        ("c.toml", "position-cap", "there is no file c.toml"),
        ("a.toml", "position_cap", "did you mean position-cap?"),
        ("a.toml", "typo.toml", "did you mean \"open_symbols\"?"),
        (
            "exec:echo broken >&2; exit 4",
            "position-cap",
            "exited with status 4 before it answered: broken",
        ),
        ("exec:echo hello; cat", "position-cap", "does not speak the protocol"),
        (r#"exec:echo '{"protocol":2}'; cat"#, "position-cap", "speaks protocol 2"),
    ];
    for (side, question, complaint) in cases {
        let Ran { code, stderr, .. } =
            run(machine.command("compare a.toml").args([side, "-q", question]));

        assert_eq!(code, 2, "{stderr}");
        assert_has(&stderr, &[complaint]);
    }
}

#[test]
fn a_search_that_is_cut_short_or_lacks_a_field_proves_nothing() {
    let machine = with(&[], &[]);
    let question = Question::shipped("position-cap").unwrap();
    machine.write("short.toml", &format!("{question}most_states = 10"));
    machine.write("margin.toml", &question.replace("\"pending\"", "\"margin\""));

    for (question, why) in
        [("short.toml", "passed 10 states"), ("margin.toml", "does not report margin")]
    {
        let (status, found) = files(&machine, question);

        assert_eq!(status, 3);
        assert_has(found["why"].as_str().unwrap(), &[why]);
    }
}

#[test]
#[ignore = "needs Python"]
fn a_harness_that_counts_only_fills_admits_what_a_pending_entry_makes_ours_refuse() {
    let (machine, python) = (with(&[], &[]), std::env::var("CHECKREIN_TEST_PYTHON").unwrap());
    let example = format!(
        "exec:'{python}' '{}/../../examples/filled_only.py' --cap 3",
        env!("CARGO_MANIFEST_DIR")
    );

    let (status, found) = compare(&machine, "a.toml", &example, "position-cap");

    assert_eq!((status, last_verdicts(&found)), (1, [&json!("refused"), &json!("admitted")]));
    let ours = &story(&found).last().unwrap()["outcomes"][0];
    assert_eq!(ours["codes"], json!(["too_many_symbols"]));
    assert_ne!(ours["fields"]["pending"], json!({}));
    let mended = format!("{example} --count-pending");
    let ran = run(machine.command("compare -q position-cap --depth 3 a.toml").arg(mended));
    assert_eq!(ran.code, 0, "{ran:?}");
}

#[test]
fn an_identity_from_a_release_that_decides_otherwise_is_not_run_by_this_one() {
    let machine = with(&[], &[]);
    machine.ok("init --sim");
    let home = Home::open(Arc::new(FileSystem::default()), &machine.home()).unwrap();
    let file = MandateFile::parse(MANDATE.as_bytes()).unwrap();
    let mut rules = Rules::new(file.accounts["sim"].clone(), file.catalog);
    rules.semantics.transition += 1;
    let hash = Identities::of(&home).keep(&rules).identity.hash;

    let (status, found) = compare(&machine, "a.toml", hash.short(), "position-cap");

    assert_eq!(status, 3);
    assert_has(&found.to_string(), &["exec:", r#""part":"transition","key":"semantics""#]);
}
