use std::{fs, process::Stdio};

use serde_json::{Value, json};

use super::{eventually, machine, read, script, set};
use crate::{support::Machine, viewer::Viewer};

/// A job that appends its name to the file `ran`.
fn noting(machine: &Machine, name: &str, keys: &str) -> String {
    let ran = machine.path("ran").display().to_string();
    format!("[jobs.{name}]\ncommand = ['sh', '-c', 'echo {name} >> {ran}']\n{keys}\n")
}

fn outcomes(machine: &Machine, job: &str) -> Vec<Value> {
    let runs = machine.json(&format!("jobs log {job}"))["runs"].as_array().unwrap().clone();
    runs.iter().map(|run| run["outcome"].clone()).collect()
}

/// A job that is due each minute, and runs until the file `go` exists.
fn waiting(machine: &Machine) {
    let body = r#"echo $$ >> "$HOME/started"; while [ -d "$HOME" ] && [ ! -e "$HOME/go" ]; do sleep 0.02; done"#;
    let slow = script(machine, "slow", body);
    set(machine, "jobs.toml", &format!("[jobs.slow]\nwhen = '* * * * *'\ncommand = ['{slow}']"));
}

#[test]
fn a_new_home_runs_its_trading_day_and_leaves_a_digest() {
    let machine = Machine::new();
    machine.ok("init --sim --at 2026-01-23T20:40:00Z");

    let day = machine.ok("tick --to 2026-01-23T22:00:00Z");

    assert!(day.contains("15:45 EST health-intraday succeeded\n"), "{day}");
    assert!(day.contains("16:45 EST digest succeeded\n"), "{day}");
    assert!(machine.home().join("digests/2026-01-23.html").exists());
    assert!(machine.ok("jobs list").contains("Mon 2026-01-26 08:30 EST"));
}

#[test]
fn eight_ticks_at_once_run_a_job_once() {
    let machine = machine();
    set(&machine, "jobs.toml", &noting(&machine, "a", "when = 'open + 30m'"));

    let start = |_| machine.command("tick").stdout(Stdio::null()).spawn().unwrap();
    let ticks: Vec<_> = (0..8).map(start).collect();
    ticks.into_iter().for_each(|mut tick| assert!(tick.wait().unwrap().success()));

    assert_eq!(read(&machine, "ran"), "a\n");
    assert_eq!(machine.ok("tick"), "");
}

#[test]
fn after_downtime_jobs_are_made_up_once_in_their_order_or_recorded_as_missed() {
    let machine = machine();
    let jobs = [
        noting(&machine, "a-screen", "when = '20 10 * * *'\ncatch_up = '2h'"),
        noting(&machine, "b-sync", "when = '5,10 10 * * *'\ncatch_up = 'always'"),
        noting(&machine, "c-trade", "when = '15 10 * * *'"),
    ];
    set(&machine, "jobs.toml", &jobs.concat());
    machine.ok("tick");
    machine.ok("sim step 60");

    machine.ok("tick");

    assert_eq!(read(&machine, "ran"), "b-sync\na-screen\n");
    assert_eq!(outcomes(&machine, "b-sync"), ["missed", "succeeded"]);
    assert_eq!(outcomes(&machine, "c-trade"), ["missed"]);
}

#[test]
fn a_job_never_overlaps_itself() {
    let machine = machine();
    waiting(&machine);
    machine.ok("tick --detach");
    eventually(|| !read(&machine, "started").is_empty());
    machine.ok("sim step");

    assert!(machine.ok("tick").contains("slow skipped, as it was still running"));
    assert!(machine.fails("jobs run slow").contains("still running"));

    machine.write("go", "");
    eventually(|| outcomes(&machine, "slow") == ["succeeded", "overlapped", "overlapped"]);
    assert_eq!(read(&machine, "started").lines().count(), 1);
}

#[test]
fn a_killed_tick_leaves_its_run_interrupted_and_does_not_repeat_it() {
    let machine = machine();
    waiting(&machine);
    let mut tick = machine.command("tick").spawn().unwrap();
    eventually(|| !read(&machine, "started").is_empty());
    assert_eq!(outcomes(&machine, "slow"), ["running"]);

    tick.kill().unwrap();
    tick.wait().unwrap();

    assert_eq!(machine.ok("tick"), "");
    assert_eq!(outcomes(&machine, "slow"), ["interrupted"]);
    machine.ok("sim step 16");
    Viewer::start(&machine, "--port 0").shows("jobs", &["Interrupted"]);
}

#[test]
fn a_failure_is_recorded_with_its_last_words_and_alerted_on_once() {
    let machine = machine();
    let broken =
        script(&machine, "broken", "echo starting; echo 'no feed; API_KEY=hunter2' >&2; exit 3");
    set(&machine, "jobs.toml", &format!("[jobs.feed]\nwhen = '* * * * *'\ncommand = ['{broken}']"));

    machine.ok("tick --to 2025-01-07T15:02:00Z");

    let (log, alerts) =
        (machine.ok("jobs log feed"), machine.json("alerts list")["alerts"].clone());
    assert!(log.contains("starting\nno feed; API_KEY=[redacted]\n"), "{log}");
    assert_eq!(outcomes(&machine, "feed"), ["failed"; 3]);
    assert_eq!(alerts.as_array().unwrap().len(), 1);
    let text = alerts[0]["text"].as_str().unwrap();
    assert!(text.starts_with("job feed failed: it exited with status 3 (no feed;"), "{text}");
    assert!(!text.contains("hunter2"));
}

#[test]
fn a_job_that_hangs_or_is_not_there_fails_with_the_cause() {
    let machine = machine();
    let jobs = "[jobs.hang]\nwhen = 'open'\ncommand = ['sleep', '600']\ntimeout = '100ms'\n\
                [jobs.gone]\nwhen = 'open'\ncommand = ['no-such-program']";
    set(&machine, "jobs.toml", jobs);

    assert!(machine.fails("jobs run hang").contains("stopped at its timeout of 100ms"));
    assert!(machine.fails("jobs run gone").contains("not found"));
    assert!(machine.fails("jobs run hnag").contains("did you mean `hang`?"));
}

#[test]
fn a_log_is_rotated_and_keeps_its_end() {
    let machine = machine();
    let flood =
        script(&machine, "flood", "yes \"$(printf '%999s' x)\" | head -n 6000; echo the end");
    set(&machine, "jobs.toml", &format!("[jobs.flood]\nwhen = '* * * * *'\ncommand = ['{flood}']"));

    machine.ok("tick");

    let files = fs::read_dir(machine.home().join("jobs/flood")).unwrap().flatten();
    let logs = files.filter(|file| file.file_name().to_string_lossy().starts_with("output.log"));
    let sizes: Vec<_> = logs.map(|log| log.metadata().unwrap().len()).collect();
    assert!(sizes.len() == 4 && sizes.iter().all(|&size| size < 1_100_000), "{sizes:?}");
    assert_eq!(machine.json("jobs log flood -n 1")["lines"], json!(["the end"]));
}

#[test]
fn a_mistake_in_the_file_is_alerted_on_once_while_the_last_good_jobs_go_on() {
    let machine = machine();
    let good = noting(&machine, "a", "when = '* * * * *'");
    set(&machine, "jobs.toml", &good);
    machine.ok("tick");
    set(&machine, "jobs.toml", &format!("{good}tmeout = '1m'"));

    for _ in 0..2 {
        machine.ok("sim step");
        assert!(machine.fails("tick").contains("did you mean `timeout`?"));
    }

    assert_eq!(read(&machine, "ran"), "a\na\na\n");
    assert_eq!(machine.json("alerts list")["alerts"].as_array().unwrap().len(), 1);
}

#[test]
fn a_bad_edit_changes_nothing_and_is_kept_for_the_next_try() {
    let machine = machine();
    let edit = |body: &str| {
        let editor = script(&machine, "editor", body);
        crate::support::run(machine.command("jobs edit").env("EDITOR", editor))
    };

    let bad = edit(r#"printf '[jobs.a]\nwhen = "open"\n' > "$1""#);
    assert!(bad.stderr.contains("Nothing has changed"), "{bad:?}");
    assert_eq!(machine.json("jobs list")["jobs"], json!([]));

    assert_eq!(edit(r#"echo 'command = ["true"]' >> "$1""#).code, 0);
    assert_eq!(machine.json("jobs list")["jobs"][0]["name"], "a");
}

#[test]
fn a_program_from_a_desk_reads_no_home_and_writes_only_its_output() {
    let machine = machine();
    let mandate = machine.home().join("mandate.toml").display().to_string();
    let body = format!(
        "cat {mandate}; echo x > \"$HOME/desk/.mcp.json\"; echo \"kept $BROKER_KEY\" > \"$CHECKREIN_OUTPUT/result\""
    );
    let program = script(&machine, "desk/scan", &body);
    machine.write("desk/.checkrein/kept", "");
    let desk = machine.path("desk").display().to_string();
    let ways = [
        format!("command = ['{program}']"),
        "command = ['sh', '-c', 'true && ~/desk/scan']".into(),
        "command = ['sh', '-c', '${HOME}/desk/sc*']".into(),
        format!("command = ['sh', '-c', '$TOOLS/scan']\nenv = {{ TOOLS = '{desk}' }}"),
        format!("command = ['sh', 'scan']\ndir = '{desk}'"),
        format!("command = ['scan']\nenv = {{ PATH = '{desk}:/usr/bin:/bin' }}"),
    ];
    for way in ways {
        set(&machine, "jobs.toml", &format!("[jobs.scan]\nwhen = 'open'\n{way}"));

        let ran = crate::support::run(machine.command("jobs run scan").env("BROKER_KEY", "secret"));

        assert!(ran.code == 0 && !ran.stdout.contains("daily_loss"), "{way}: {ran:?}");
        assert_eq!(read(&machine, "desk/output/result"), "kept \n", "{way}");
        assert!(!machine.path("desk/.mcp.json").exists());
        fs::remove_file(machine.path("desk/output/result")).unwrap();
    }
}

#[test]
fn a_failure_after_one_that_nobody_was_told_of_is_alerted_on() {
    let machine = machine();
    set(&machine, "jobs.toml", "[jobs.a]\nwhen = '* * * * *'\ncommand = ['false']");
    machine.fails("jobs run a");

    machine.ok("tick");

    assert!(machine.ok("alerts list").contains("job a failed"));
}

#[test]
fn no_secret_that_a_job_prints_is_kept_in_its_records() {
    let machine = machine();
    let body = r#"echo "GET /?token=hunter2"; echo "$FEED refused $FEED_PASSWORD"; exit 1"#;
    let leaky = script(&machine, "leaky", body);
    let env = "env = { FEED = 'polygon', FEED_PASSWORD = 'swordfish' }";
    set(
        &machine,
        "jobs.toml",
        &format!("[jobs.a]\nwhen = '* * * * *'\ncommand = ['{leaky}']\n{env}"),
    );

    machine.ok("tick");

    for file in ["jobs/a/output.log", "jobs/a/runs.jsonl", "alerts.jsonl"] {
        let text = fs::read_to_string(machine.home().join(file)).unwrap();
        assert!(text.contains("polygon refused [redacted]") && !text.contains("hunter2"), "{text}");
    }
}

#[test]
fn jobs_that_wait_for_a_clock_that_has_gone_back_are_alerted_on() {
    let machine = machine();
    set(&machine, "jobs.toml", &noting(&machine, "a", "when = '* * * * *'"));
    machine.ok("tick");
    set(&machine, "sim/clock.json", r#"{"format": 1, "now": "2025-01-07T14:45:00Z"}"#);

    machine.fails("tick");

    assert!(machine.ok("alerts list").contains("the clock has gone back from"));
    assert_eq!(read(&machine, "ran"), "a\n");
}

#[test]
fn a_failure_is_reported_however_many_skipped_runs_follow_it() {
    let machine = machine();
    set(&machine, "jobs.toml", "[jobs.a]\nwhen = '* * * * *'\ncommand = ['false']");
    machine.run("jobs run a");
    let skipped = json!({"v": 1, "at": crate::support::START, "outcome": "overlapped"});
    let runs = fs::read_to_string(machine.home().join("jobs/a/runs.jsonl")).unwrap();
    set(&machine, "jobs/a/runs.jsonl", &(runs + &format!("{skipped}\n").repeat(200)));

    machine.ok("health --alert");
    machine.ok("digest");

    let alerts = machine.ok("alerts list");
    assert!(alerts.contains("job a") && alerts.contains("1 failed, 200 missed"), "{alerts}");
}
