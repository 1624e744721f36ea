//! Input past each limit of docs/limits.md, under a memory cap.

use std::{fs, path::Path, process::Command};

use serde_json::json;

use crate::support::{Machine, Mcp, order, run};

/// What each case's script starts with. Its sparse files are ten times the cap.
const PRELUDE: &str = r#"
ulimit -d 307200
checkrein() { "$BINARY" --desk desk "$@"; }
sparse() { dd if=/dev/null of="$1" bs=1048576 seek="${2:-3000}" 2>/dev/null; }
repeat() { yes "$1" | head -n "$2" | tr -d '\n'; }
backtest() { checkrein backtest --data bars.csv --symbol MNQ "$@"; }
dataset() { checkrein dataset save --title T --origin O --file "$1"; }
screen() { checkrein screen --strategy pullback_calls --universe "$1"; }
question() { checkrein compare "$H/mandate.toml" "$H/mandate.toml" --question "$1"; }
"#;

/// A script, and the limit that both its refusal and the manual name.
const PAST_A_LIMIT: &[(&str, &str)] = &[
    ("checkrein mandate check /dev/zero", "256 KB"),
    ("yes | checkrein mandate check /dev/stdin", "256 KB"),
    ("backtest --strategy orb --mandate /dev/zero", "256 KB"),
    (r#"sparse "$H/jobs.toml"; checkrein jobs list"#, "256 KB"),
    (r#"sparse "$H/alerts.toml"; EDITOR=true checkrein alerts edit"#, "256 KB"),
    ("question /dev/zero", "256 KB"),
    (r#"printf 'actions = ["propose"]\nmost_states = 10000001' >q; question q"#, "10 million"),
    ("sparse s.md; backtest --strategy ./s.md", "256 KB"),
    ("backtest --strategy orb --grid emaFast=1..400 --grid emaSlow=1..400", "100000"),
    ("sparse m; backtest --strategy orb --grid emaFast=5,6 --merge m", "512 MB"),
    ("sparse b 5000; checkrein bars import b", "4 GB"),
    ("sparse b; checkrein bars import b", "1 MB"),
    ("cp bars.csv b; sparse b; checkrein bars import b", "1 MB"),
    ("checkrein bars import /dev/zero", "1 MB"),
    ("echo '[{' >b; sparse b; checkrein bars import b", "512 MB"),
    ("yes | head -c 2000000 | gzip >b; checkrein bars import b", "200 times"),
    ("repeat , 5000 >b; checkrein bars import b", "4096"),
    (
        r#"sparse "$H/bars/b.csv"; checkrein strategies scan --symbol MNQ --bars "$H/bars/b.csv""#,
        "50 MB",
    ),
    (r#"sparse "$H/sim/MNQ-1m.csv"; checkrein bars fetch --symbol MNQ --timeframe 1"#, "1 MB"),
    ("screen /dev/zero", "16 MB"),
    ("yes A | head -n 2000001 >u; screen u", "2 million"),
    ("sparse d.csv; dataset d.csv", "256 MB"),
    ("repeat , 3000000 >d.csv; dataset d.csv", "1 MB"),
    ("(echo '[{},'; repeat 0,0,0,0,0, 2100000) >d.json; dataset d.json", "10 million"),
    ("sparse desk/memory/a.md; checkrein memory read --name a", "64 KB"),
    ("sparse desk/conversation_state.json; checkrein threads read", "8 MB"),
    ("sparse desk/AGENTS.md; checkrein attach desk --host codex", "1 MB"),
    ("checkrein state publish mine </dev/zero", "1 MB"),
    ("checkrein kernel </dev/zero", "1 MB"),
    (
        "checkrein dataset withdraw $(dataset bars.csv | grep -om1 'dataset-.*') --reason R </dev/zero",
        "4 KB",
    ),
    ("checkrein strategies scan --symbol MNQ --bars $(repeat x 5000)", "4096"),
    ("checkrein dataset rows --id x --columns $(repeat x, 1001)", "1000"),
];

/// A script, and the cause that its refusal names.
const UNFIT: &[(&str, &str)] = &[
    ("mkfifo p; checkrein bars import p", "nothing writes to"),
    ("yes | checkrein bars import /dev/stdin", "shorten or split it"),
    (r#"rm -f "$H/jobs.toml"; mkfifo "$H/jobs.toml"; checkrein jobs list"#, "not a plain file"),
    ("mkfifo desk/memory/a.md; checkrein memory read --name a", "not a plain file"),
    ("mkfifo s.md; backtest --strategy ./s.md", "not a plain file"),
    ("(printf a=; repeat [ 99999) >m; checkrein mandate check m", "line 1"),
    ("echo 'format = “1”' >m; checkrein mandate check m", "curly quotes"),
    ("echo 'format\u{a0}= 1' >\"$H/jobs.toml\"; checkrein jobs list", "no-break space"),
    ("echo '```toml' >q; question q", "remove the lines of ```"),
    ("printf 'symbol,earnings\nA,30 Jan 2025' >u; screen u", "\"30 Jan 2025\" is not a date"),
    ("repeat [ 99999 >d.json; dataset d.json", "recursion limit"),
    (
        "(echo ---; printf 'a: '; repeat [ 9999; echo; echo ---) >desk/memory/a.md
         checkrein memory read --name a",
        "recursion limit",
    ),
];

/// The same for small files that would fill memory if they were believed.
const BOMBS: &[(&str, &str)] = &[
    (r#"checkrein bars import "$BOMBS/false-page-size.parquet""#, "200 times"),
    (r#"checkrein bars import "$BOMBS/false-dictionary.parquet""#, "200 times"),
    (r#"checkrein bars import "$BOMBS/false-dictionary-after-checksum.parquet""#, "200 times"),
    (r#"checkrein bars import "$BOMBS/false-rows.parquet""#, "fewer rows than the file declares"),
    (r#"checkrein bars import "$BOMBS/false-footer.parquet""#, "200 times"),
    (r#"checkrein bars import "$BOMBS/far-corners.xlsb""#, "found no bars"),
    (r#"checkrein bars import "$BOMBS/one-long-text.xlsb""#, "200 times"),
    (r#"cp "$BOMBS/false-page-size.parquet" d; dataset d"#, "200 times"),
    (r#"cp "$BOMBS/long-list.parquet" d; dataset d"#, "\"a\" holds lists"),
];

fn machine() -> Machine {
    let machine = Machine::with_prices(&[20_000.0; 5]);
    for folder in ["desk/strategies", "desk/memory"] {
        fs::create_dir_all(machine.path(folder)).unwrap();
    }
    machine
}

/// `script` after [`PRELUDE`], with the home's path in `$H`.
fn capped(machine: &Machine, home: &Path, script: &str) -> Command {
    let (plain, mut shell) = (machine.command(""), Command::new("/bin/sh"));
    shell.env_clear().envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.env("BINARY", plain.get_program()).env("H", home).current_dir(machine.path(""));
    shell.env("BOMBS", concat!(env!("CARGO_MANIFEST_DIR"), "/../formats/tests/bombs"));
    shell.arg("-c").arg(format!("{PRELUDE}{script}"));
    shell
}

/// Each case that does not end in a short refusal with its words, with what it did.
fn unmet(cases: &[(&str, &str)]) -> Vec<String> {
    let check = |&(script, words): &(&str, &str)| {
        let machine = machine();
        let ran = run(&mut capped(&machine, &machine.home(), script));
        let is_refused = matches!(ran.code, 1 | 2) && ran.stderr.len() < 2000;
        (!is_refused || !ran.stderr.contains(words))
            .then(|| format!("{script}: exit {}: {:.300}", ran.code, ran.stderr))
    };
    cases.iter().filter_map(check).collect()
}

#[test]
fn input_past_a_limit_is_refused_with_that_limit() {
    assert_eq!(unmet(PAST_A_LIMIT), [""; 0]);
}

#[test]
fn the_manual_states_each_limit() {
    let page = include_str!("../../../../docs/limits.md").replace(',', "");

    for (_, limit) in PAST_A_LIMIT {
        assert!(page.contains(&format!(" {limit}")), "{limit}");
    }
}

#[test]
fn pipes_deep_nesting_and_pasted_text_are_refused_with_their_cause() {
    assert_eq!(unmet(UNFIT), [""; 0]);
}

#[test]
fn a_small_file_that_declares_gigabytes_is_refused() {
    assert_eq!(unmet(BOMBS), [""; 0]);
}

#[test]
fn a_file_at_its_limit_and_a_pipe_with_a_writer_are_read() {
    let machine = machine();
    let script = r#"set -e
        (cat "$H/mandate.toml"; repeat '#' 262144) | head -c 262144 >m; checkrein mandate check m
        mkfifo p; cat bars.csv >p & checkrein bars import p"#;

    let ran = run(&mut capped(&machine, &machine.home(), script));

    assert_eq!(ran.code, 0, "{ran:?}");
}

#[test]
fn the_hook_blocks_an_event_past_its_limits() {
    let machine = machine();
    for (event, limit) in [("yes", "32 MB"), ("(echo [; repeat 0, 1000001)", "1 million")] {
        let script = format!("{event} | checkrein hook claude");

        let answer = run(&mut capped(&machine, &machine.home(), &script)).stdout;

        assert!(answer.contains(r#""deny""#) && answer.contains(limit), "{event}: {answer}");
    }
}

#[test]
fn a_server_goes_on_after_a_message_past_its_limit() {
    let machine = machine();
    let script = r#"exec "$BINARY" mcp broker --role executor"#;
    let mut server = Mcp::start(capped(&machine, &machine.home(), script));
    let client = json!({"name": "test", "version": "0"});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    server.request("initialize", hello).unwrap();
    let call = json!({"name": "get_quote", "arguments": {"contractId": "x".repeat(2 << 20)}});

    let answer = server.request("tools/call", call).unwrap();

    assert_eq!(answer["error"]["code"], -32600);
    assert!(server.call("get_quote", json!({"contractId": "MNQ"})).is_ok());
}

#[test]
fn halting_and_getting_flat_outlast_any_such_file() {
    let files = "home.json mandate.toml activated.json alerts.jsonl audit.jsonl blackouts.json \
        identities/current.json accounts/sim/ledger.jsonl accounts/sim/ledger.seal \
        accounts/sim/ledger.lock accounts/sim/unrecorded.v1.json";
    for file in files.split_whitespace() {
        for spoil in [r#"sparse "$f""#, r#"rm -f "$f"; mkfifo "$f""#] {
            let machine = machine();
            let home = machine.home();
            machine.mcp("broker --role executor").call("place_order", order(json!({}))).unwrap();
            machine.ok("sim step");
            let script = format!(r#"f="$H/{file}"; {spoil}; checkrein halt && checkrein flatten"#);

            let ran = run(&mut capped(&machine, &home, &script));

            assert_eq!(ran.code, 0, "{script}: {ran:?}");
            assert!(ran.stdout.contains("(flatten): accepted"), "{script}: {ran:?}");
            assert!(!home.join("running").exists());
        }
    }
}
