//! Other programs, run within bounds.

use std::{
    process::{Command, Stdio},
    sync::atomic::Ordering,
    time::Duration,
};

use checkrein_store::{Bounds, Child, Ending};

fn shell(script: &str) -> Command {
    let mut command = Child::command("sh");
    command.args(["-c", script]);
    command
}

fn ample() -> Bounds {
    Bounds::new(Duration::from_secs(60), 1 << 20)
}

fn is_alive(id: &[u8]) -> bool {
    let id = String::from_utf8_lossy(id);
    let mut ps = Command::new("ps");
    let state = ps.args(["-o", "stat=", "-p", id.trim()]).stderr(Stdio::null()).output().unwrap();
    String::from_utf8_lossy(&state.stdout).trim().starts_with(|state| state != 'Z')
}

#[test]
fn a_program_gets_its_input_and_none_of_our_environment() {
    let ran = Child::run(&mut shell("cat; echo \"[$HOME]\" >&2; exit 3"), b"in", ample()).unwrap();

    assert_eq!((&ran.stdout[..], ran.complaint()), (&b"in"[..], Some("[]".into())));
    assert_eq!(ran.ending.to_string(), "exited with status 3");
}

#[test]
fn a_program_that_never_reads_or_ends_runs_out_of_time() {
    let bounds = Bounds { time: Duration::from_millis(100), ..ample() };

    let ran = Child::run(&mut shell("trap '' TERM; sleep 600"), &vec![0; 1 << 20], bounds).unwrap();

    assert_eq!(ran.ending, Ending::TimedOut);
}

#[test]
fn a_flood_on_either_stream_ends_the_program() {
    for script in ["yes", "yes >&2", "head -c 1048577 /dev/zero"] {
        let ran = Child::run(&mut shell(script), b"", ample()).unwrap();

        assert_eq!(ran.ending, Ending::Flooded, "{script}");
        assert_eq!(ran.stdout.len() + ran.stderr.len(), 1 << 20, "{script}");
    }
}

#[test]
fn a_tolerated_flood_leaves_only_its_end() {
    let bounds = Bounds { output_bytes: 7, ends_on_flood: false, ..ample() };

    let ran = Child::run(&mut shell("seq 100000"), b"", bounds).unwrap();

    assert!(ran.ending.is_success());
    assert_eq!(ran.stdout, b"100000\n");
}

#[test]
fn what_a_program_leaves_running_is_killed() {
    let ran = Child::run(&mut shell("sleep 600 & echo $!"), b"", ample()).unwrap();

    assert!(ran.ending.is_success() && !ran.stdout.is_empty());
    assert!(!is_alive(&ran.stdout));
}

#[cfg(target_os = "linux")]
#[test]
fn leaving_the_group_saves_neither_an_orphan_nor_a_child_with_no_environment() {
    let stray = "sh -c 'echo $$; exec sleep 600'";
    let script = format!("(setsid {stray} &); env -i setsid {stray} & wait");
    let bounds = ample();
    let mut child = Child::start(&mut shell(&script), bounds.clone()).unwrap();
    let strays = [child.line().unwrap(), child.line().unwrap()];
    assert!(strays.iter().all(|id| is_alive(id)));

    bounds.stop.store(true, Ordering::Relaxed);

    assert_eq!(child.finish().ending, Ending::Stopped);
    assert!(!strays.iter().any(|id| is_alive(id)));
}

#[test]
fn a_conversation_gets_fresh_bounds_for_each_request() {
    let bounds = Bounds { output_bytes: 6, ..ample() };
    let mut child = Child::start(&mut shell("cat"), bounds.clone()).unwrap();

    for _ in 0..3 {
        child.renew(bounds.clone());
        child.send(b"ping\n");
        assert_eq!(child.line().unwrap(), b"ping");
    }
    child.renew(bounds);
    child.send(b"last");
    child.close_input();

    assert_eq!((child.line().unwrap(), child.line()), (b"last".to_vec(), None));
}

#[test]
fn a_flood_with_no_newline_ends_a_conversation() {
    let mut child = Child::start(&mut shell("cat /dev/zero"), ample()).unwrap();

    assert_eq!((child.line(), child.finish().ending), (None, Ending::Flooded));
}
