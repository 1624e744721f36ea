//! Follows each page from top to bottom, and does what every fenced example shows.
//!
//! A page with an example must be listed here, with whatever its prose says has happened or will.

use std::{env, fs};

use checkrein_fakes::{ProjectX, eventually};
use serde_json::json;

use super::{
    belongings, formats,
    page::{Page, repository},
    reader::{Cue, Reader},
};
use crate::{
    orders::{codes, executor},
    support::order,
};

const NOTHING: &str = ":";
const PRACTICE: &str = "checkrein init --sim --bars MNQ=nq.csv";
const DESK: &str = "checkrein init --sim --bars MNQ=nq.csv; checkrein attach desk; cd desk";
const ALPACA: &str = "checkrein account add alpaca --broker alpaca --preset swing";

/// A test for each row: `name: "page", what has been typed before it, cues`. A page whose sections
/// each start afresh has a row for each, as `"page#Heading"`.
macro_rules! pages {
    ($($(#[$ignore:meta])? $test:ident: $page:literal, $before:expr, $cues:expr;)*) => {
        const FOLLOWED: &[&str] = &[$($page),*];
        $(
            #[test]
            $(#[$ignore])?
            fn $test() {
                follow($page, $before, &$cues);
            }
        )*
    };
}

pages! {
    the_first_screen: "README.md#Checkrein", NOTHING, [];
    practising: "README.md#Practise with your own agent", NOTHING, [];
    a_prop_trader_gets_to_an_approved_order: "README.md#Trade a prop account", NOTHING, [AGENT_ORDERS];
    an_investor_starts_on_a_report: "README.md#Research a stock", NOTHING, [];
    a_builder_compares_two_models: "README.md#Compare two models", NOTHING, [];
    alpaca: "docs/alpaca.md", NOTHING, [];
    backtest: "docs/backtest.md", NOTHING, [("checkrein backtest --data MNQ=nq.csv --strategy prop", longer_file)];
    bars: "docs/bars.md", "checkrein init --preset swing", [("checkrein bars import", export), ("checkrein bars sync", feeds)];
    brokers: "docs/brokers.md", NOTHING, [AGENT_ORDERS];
    connectors: "docs/connectors.md", "checkrein init", [("checkrein connector", server)];
    delegate: "docs/delegate.md", PRACTICE, [("checkrein delegate", workers)];
    desk: "docs/desk.md", NOTHING, [];
    files: "docs/files.md", PRACTICE, [];
    hooks: "docs/hooks.md", PRACTICE, [];
    #[ignore = "needs Python"]
    identity: "docs/identity.md", DESK, [("checkrein identity --diff", edits), ("checkrein compare", other_harness)];
    install: "docs/install.md", NOTHING, [];
    mandate: "docs/mandate.md", NOTHING, [];
    memory: "docs/memory.md", DESK, [];
    operations: "docs/operations.md", PRACTICE, [("checkrein alerts test", channel)];
    options: "docs/options.md", "checkrein init --preset swing", [("checkrein options", |reader| drop(reader.enter(ALPACA)))];
    performance: "docs/performance.md", NOTHING, [];
    prop: "docs/prop.md", "checkrein init --sim --preset topstep --bars MNQ=nq.csv", [];
    protocol: "docs/protocol.md", "checkrein init", [];
    replay: "docs/replay.md", NOTHING, [];
    #[ignore = "needs Python"]
    research: "docs/research.md", NOTHING, [("checkrein calc python", python), ("./start-desk", agents_research)];
    rules: "docs/rules.md", NOTHING, [];
    run: "docs/run.md", "checkrein attach desk; cd desk", [];
    safety: "docs/safety.md", NOTHING, [];
    strategies: "docs/strategies.md", DESK, [];
    swing: "docs/swing.md", NOTHING, [];
    tools: "docs/tools.md", DESK, [];
    trading: "docs/trading.md", NOTHING, [("checkrein strategies scan", bars_path), ("checkrein broker", plan)];
    viewer: "docs/viewer.md", PRACTICE, [];
}

fn covers(row: &str, page: &str, heading: &str) -> bool {
    row == page || row.split_once('#') == Some((page, heading))
}

fn follow(row: &str, before: &str, cues: &[Cue]) {
    let (page, mut reader) = (Page::read(row.split('#').next().unwrap()), Reader::new(cues));
    reader.shell(before);
    let examples = page.examples.iter().filter(|one| covers(row, &page.path, &one.heading));

    let checked = examples.map(|example| formats::check(&page.path, example, &mut reader)).count();

    assert!(checked > 0, "{row} has no example");
    reader.finish();
}

#[test]
fn no_example_goes_unchecked() {
    for Page { path, examples, .. } in Page::all() {
        for example in examples {
            let is_followed = FOLLOWED.iter().any(|row| covers(row, &path, &example.heading));
            assert!(is_followed, "add a row for {path}, or for its {:?}", example.heading);
        }
    }
}

const AGENT_ORDERS: Cue = ("checkrein approve", |reader| {
    let entry = order(json!({"accountId": ProjectX::COMBINE}));
    let mut broker = executor(&reader.machine);
    eventually("a watcher started", || {
        !codes(&broker.json("place_order", entry.clone())).contains(&"no_watcher")
    });
});

fn longer_file(reader: &mut Reader) {
    reader.machine.write("nq.csv", &belongings::intraday_bars(40));
}

fn export(reader: &mut Reader) {
    let rows = "20250113 143100;1200.25;1204.5;1199;1203.75;1500\n\
                20250113 143200;1203.75;1210;1202.5;1208;2250\n";
    reader.machine.write("export.txt", rows);
}

fn feeds(reader: &mut Reader) {
    reader.machine.write("sp500.csv", "Symbol\nAAPL\nNVDA\n");
    reader.enter(ALPACA);
    reader.enter("checkrein account add topstep --broker projectx");
}

fn server(reader: &mut Reader) {
    reader.machine.write("src/server/dist/index.js", "");
}

fn workers(reader: &mut Reader) {
    let routes = "[routes]\ncode = ['first', 'second']\nresearch = ['second']\n\
        [providers.first]\nkind = 'command'\ncommand = ['/bin/sh', '-c', 'exit 1']\n\
        [providers.second]\nkind = 'command'\ncommand = ['/bin/cat']\n";
    fs::write(reader.machine.home().join("delegate.toml"), routes).unwrap();
    for file in ["review.md", "cpi.md", "fomc.md", "project/screen.py"] {
        reader.machine.write(file, "A task.\n");
    }
}

fn channel(reader: &mut Reader) {
    let channel = "[channels.here]\nkind = 'command'\ncommand = ['/bin/cat']\n";
    fs::write(reader.machine.home().join("alerts.toml"), channel).unwrap();
}

fn edits(reader: &mut Reader) {
    reader.shell("echo 'Never trade on a Friday.' >> .claude/skills/take-a-trade/SKILL.md");
    reader.machine.amend_mandate("daily_loss = 500", "daily_loss = 400");
}

fn test_python() -> String {
    env::var("CHECKREIN_TEST_PYTHON").unwrap_or_else(|_| panic!("set CHECKREIN_TEST_PYTHON"))
}

fn other_harness(reader: &mut Reader) {
    let machine = &reader.machine;
    belongings::program(machine, "python3", &format!("exec '{}' \"$@\"", test_python()));
    let example = fs::read_to_string(repository().join("examples/filled_only.py")).unwrap();
    machine.write("desk/examples/filled_only.py", &example);
    let mandate = fs::read_to_string(machine.home().join("mandate.toml")).unwrap();
    machine.write("desk/mandate.toml", &mandate.replace(r#"["MNQ"]"#, MICROS));
}

const MICROS: &str = r#"["MNQ", "MYM", "M2K", "MCL"]"#;

fn python(reader: &mut Reader) {
    reader.fill_in.push(("~/.venvs/desk".into(), test_python()));
}

/// Leaves a report, and has the reader type its ids in place of the manual's.
fn agents_research(reader: &mut Reader) {
    let mut save = |kind: &str, shown: &str, line: &str| {
        reader.enter(line);
        let id = format!("{kind}-{}", reader.word_after(&format!("Saved {kind}-")));
        reader.fill_in.push((shown.into(), id));
    };
    let script = r#"'metric("last", load("bars")["close"].iloc[-1])'"#;
    let inputs = r#"'{"bars": "dataset-5be1c09a72"}'"#;
    let report =
        "--title SPY --body '{{calc-81d04e6a55.last}}' --confidence low --uncertainty none";
    save("run", "RUN", "checkrein research open SPY");
    save("dataset", "dataset-5be1c09a72", "checkrein dataset save --file ~/daily-bars/SPY.csv");
    save(
        "calc",
        "calc-81d04e6a55",
        &format!("checkrein calc save Last --script {script} --inputs {inputs}"),
    );
    save("artifact", "artifact-3f9a1c2b7d", &format!("checkrein artifact save --run RUN {report}"));
    reader.enter(ALPACA);
    reader.machine.write("desk/margins.csv", "year,margin\n2023,44.1%\n2024,46.2%\n");
}

fn bars_path(reader: &mut Reader) {
    reader.fill_in.push(("PATH".into(), reader.word_after("/tick) to ")));
}

fn plan(reader: &mut Reader) {
    let (_, rest) = reader.screen.rsplit_once("place_order arguments: ").unwrap();
    let arguments = rest.lines().next().unwrap().replace('\'', r"'\''");
    reader.fill_in.push(("THE ARGUMENTS THAT THE PLAN PRINTS".into(), arguments));
}
