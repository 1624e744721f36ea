//! Scripts in the sandbox, with a real Python.

use std::{fs, net::TcpListener};

use serde_json::{Value, json};

use super::{ANALYST, Desk, REVIEWER, assert_has, id_in};

fn with_python() -> Desk {
    let python = std::env::var("CHECKREIN_TEST_PYTHON")
        .unwrap_or_else(|_| panic!("set CHECKREIN_TEST_PYTHON"));
    let desk = Desk::new();
    desk.ok(&format!("calc python {python}"));
    desk
}

fn calculate(desk: &Desk, script: &str, inputs: Value) -> Result<String, String> {
    desk.call(ANALYST, "calc_save", json!({"title": "A sum", "script": script, "inputs": inputs}))
}

#[test]
#[ignore = "needs Python with pandas"]
fn the_skills_script_is_kept_reused_rerun_and_cited() {
    let desk = with_python();
    let skill =
        fs::read_to_string(desk.machine.path("desk/.claude/skills/research-evidence/SKILL.md"))
            .unwrap();
    let script = skill.split("```").nth(1).unwrap().trim_start_matches("python\n");
    let inputs = json!({"bars": desk.dataset("day,close\n2024-01-02,100\n2024-01-03,112.4\n")});

    let saved = calculate(&desk, script, inputs.clone()).unwrap();

    let id = id_in(&saved);
    assert_has(&saved, &["Saved", "total_return = 12.40%"]);
    assert_has(&calculate(&desk, script, inputs).unwrap(), &[&format!("Reused {id}")]);
    assert_has(&desk.ok(&format!("research read {id}")), &[script]);
    assert_has(&desk.call(REVIEWER, "calc_rerun", json!({"id": id})).unwrap(), &["Reproduced"]);
    for body in ["It made +900%.".to_owned(), format!("It made {{{{{id}.total_return = +900%}}}}.")]
    {
        let refusal = desk.artifact(ANALYST, json!({"body": body, "inputs": [id]})).unwrap_err();
        assert_has(&refusal, &["+900%", "total_return is 12.40%"]);
    }
    let body = format!("It made {{{{{id}.total_return}}}}, or +12.4%.");
    let artifact = desk.artifact(ANALYST, json!({"body": body})).unwrap();
    assert_has(&desk.ok(&format!("research read {artifact}")), &["It made 12.40%, or +12.4%."]);
}

#[test]
#[ignore = "needs Python with pandas"]
fn every_type_of_column_goes_through_pyarrow_and_back() {
    let desk = with_python();
    let csv = "flag,whole,number,day,instant,local,text\n\
               true,1,0.1,2024-01-02,2024-01-02T14:30:00.5Z,2024-01-02 09:30,é\n\
               false,9007199254740993,,,,,\n";
    let dataset = desk.dataset(csv);
    let script = "import pyarrow.parquet as pq\n\
                  print(*pq.read_schema(inputs['all']).types, sep='; ')\ntable(load('all'))";

    let saved = calculate(&desk, script, json!({"all": dataset})).unwrap();

    assert_has(
        &saved,
        &["bool; int64; double; date32[day]; timestamp[ms, tz=UTC]; timestamp[ms]; string"],
    );
    let rows =
        |id: &str| desk.machine.json(&format!("dataset rows {id} --desk desk"))["rows"].take();
    assert_eq!(rows(&id_in(&saved).replace("calc", "dataset")), rows(&dataset));
}

#[test]
#[ignore = "needs Python"]
fn a_private_input_is_recorded_by_hash_alone() {
    let desk = with_python();
    desk.machine.write("desk/research/private/holdings.txt", "Zebulon 40\n");
    let inputs = json!({"mine": "research/private/holdings.txt"});

    let id = id_in(
        &calculate(
            &desk,
            "print(load('mine'))\nmetric('lines', len(load('mine').splitlines()))",
            inputs,
        )
        .unwrap(),
    );

    desk.machine.write("desk/research/private/holdings.txt", "Sold\nall\n");
    assert_has(&desk.ok(&format!("calc rerun {id}")), &["Reproduced", "lines = 1"]);
    assert!(!desk.committable().contains("Zebulon"));
    assert!(!fs::read_to_string(desk.file(&id)).unwrap().contains("holdings"));
}

#[test]
#[ignore = "needs Python"]
fn a_script_that_is_not_repeatable_fails_its_rerun() {
    let desk = with_python();
    let saved = calculate(&desk, "import random\nmetric('x', random.random())", json!({})).unwrap();

    assert_has(&desk.fails(&format!("calc rerun {}", id_in(&saved))), &["did NOT reproduce"]);
}

#[test]
#[ignore = "needs Python"]
fn a_script_that_oversteps_is_stopped_and_told_why() {
    let desk = with_python();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let (port, home, user) =
        (listener.local_addr().unwrap().port(), desk.machine.home(), desk.machine.path(""));

    for (script, why) in [
        (
            format!("import socket\nsocket.create_connection(('127.0.0.1', {port}))"),
            "it has no network",
        ),
        (
            format!("import urllib.request as u\nu.urlopen('http://127.0.0.1:{port}')"),
            "it has no network",
        ),
        (format!("open({:?})", home.join("mandate.toml")), "only its declared inputs"),
        (format!("import os\nos.listdir({home:?})"), "only its declared inputs"),
        (format!("open({:?})", user.join("bars.csv")), "only its declared inputs"),
        (format!("open({:?}, 'w')", user.join("desk/new.txt")), "only its declared inputs"),
        (
            format!("import os\nos.truncate({:?}, 0)", user.join("bars.csv")),
            "only its declared inputs",
        ),
        ("import os\nos.kill(os.getppid(), 0)".into(), "was stopped"),
        ("import os\nfor _ in range(50): os.fork() or os._exit(0)".into(), "no other process"),
        ("import subprocess\nsubprocess.run(['/usr/bin/true'])".into(), "no other process"),
        ("import multiprocessing as m\nm.Pool(2)".into(), "no other process"),
        ("import tempfile\ntempfile.TemporaryFile()".into(), "only its declared inputs"),
        ("x = bytearray(3 << 30)".into(), "up to 2 GB of memory"),
        ("import mmap\nmmap.mmap(-1, 3 << 30)".into(), "up to 2 GB of memory"),
        ("while True: print('x' * 999)".into(), "printed over 256 KB"),
        (
            "f = open('table.parquet', 'wb', 0)\nf.seek(65 << 20)\nf.write(b'x')".into(),
            "up to 64 MB",
        ),
        ("metric('x', float('nan'))".into(), "line 1: ValueError: metric x is nan"),
        ("x = 1\nimport no_such_package".into(), "checkrein calc python PATH"),
        ("print('hello')".into(), "nothing to record. It printed: hello"),
    ] {
        assert_has(&calculate(&desk, &script, json!({})).unwrap_err(), &[why]);
    }
    let endless = json!({"title": "Endless", "script": "while True: pass", "seconds": 1});
    assert_has(&desk.call(ANALYST, "calc_save", endless).unwrap_err(), &["did not finish in 1s"]);
    assert!(listener.accept().is_err());
    assert_eq!(desk.ok("research verify"), "1 record verified.\n");
}

#[test]
#[ignore = "needs Python"]
fn the_launcher_uses_the_same_sandbox_and_records_nothing() {
    let desk = with_python();
    desk.machine.write("desk/sum.py", "metric('size', len(load('notes')), 'characters')\n");
    desk.machine.write("desk/notes.txt", "four");
    desk.machine
        .write("desk/peek.py", &format!("open({:?})", desk.machine.home().join("mandate.toml")));
    let launch = |line: &str| {
        let mut launcher = std::process::Command::new(desk.machine.path("desk/checkrein-calc"));
        launcher.env_clear().env("HOME", desk.machine.path("")).env("PATH", "/usr/bin:/bin");
        crate::support::run(launcher.current_dir(desk.machine.path("desk")).args(line.split(' ')))
    };

    assert_eq!(launch("sum.py --input notes=notes.txt").stdout, "size = 4 characters\n");
    assert_has(&launch("peek.py").stderr, &["only its declared inputs"]);
    assert_eq!(desk.ok("research verify"), "1 record verified.\n");
}

#[test]
fn a_python_that_agents_could_change_is_refused() {
    let desk = Desk::new();
    desk.machine.write("desk/.venv/bin/python3", "");

    assert_has(&desk.fails("calc python desk/.venv"), &["where agents can change it"]);
    assert_has(&desk.fails("calc python nowhere/python"), &["was not found"]);
}

#[test]
#[ignore = "needs Python with pandas"]
fn a_private_table_is_read_as_a_dataset_is() {
    let desk = with_python();
    let sum = |table: &str| {
        desk.machine.write("desk/research/private/mine.csv", table);
        let inputs = json!({"mine": "research/private/mine.csv"});
        calculate(&desk, "metric('held', load('mine')['value'].sum(), '$')", inputs)
    };

    let saved = sum("name;value\nA;1,5\nB;2,5\nTotal;4,0\n").unwrap();

    assert_has(&saved, &["held = $4\n", "mine: Left out the totals at line 4."]);
    assert_has(&sum("day,value\n01/02/2024,1\n").unwrap_err(), &["could be day first"]);
}

#[test]
#[ignore = "needs Python"]
fn a_script_with_no_inputs_is_no_source_and_its_loss_is_no_gain() {
    let desk = with_python();
    let id = id_in(&calculate(&desk, "metric('made', -12.4, '%')", json!({})).unwrap());
    let save = |verb| {
        desk.artifact(ANALYST, json!({"body": format!("It {verb} {{{{{id}.made = 12%}}}}.")}))
    };

    let loss = save("lost").unwrap();

    assert_has(&desk.ok(&format!("research read {loss}")), &["evidence: unsourced"]);
    assert_has(&save("made").unwrap_err(), &["the text says 12%", "is -12.4%"]);
}

/// Becomes its arguments, on what seems to them a kernel that was built without Landlock.
#[cfg(target_os = "linux")]
const WITHOUT_LANDLOCK: &str = "
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (6, 0, 0, 0x50000 | 38), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b''.join(struct.pack('HBBI', *step) for step in steps))
prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
assert prctl(38, word(1), word(0), word(0), word(0)) == 0
assert prctl(22, word(2), struct.pack('HP', len(steps), ctypes.addressof(code))) == 0
os.execv(sys.argv[1], sys.argv[1:])
";

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Python"]
fn nothing_runs_where_there_is_no_sandbox() {
    let desk = with_python();
    desk.machine.write("one.py", "metric('one', 1)\n");
    let mut python = std::process::Command::new(std::env::var("CHECKREIN_TEST_PYTHON").unwrap());
    python.env_clear().env("HOME", desk.machine.path("")).current_dir(desk.machine.path(""));
    python.args(["-c", WITHOUT_LANDLOCK, env!("CARGO_BIN_EXE_checkrein")]);

    let ran = crate::support::run(python.args(["calc", "run", "one.py", "--desk", "desk"]));

    assert_has(&ran.stderr, &["there is no sandbox here, so nothing was run"]);
    assert_eq!(ran.stdout, "");
}
