//! Runs a host with nobody at its terminal. Each host's module says how it is started and read.

use std::{
    env, io,
    path::{Path, PathBuf},
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use checkrein_store::{Bounds, Child, Ending};
use serde_json::Value;

use super::{
    Agent, Answer, Reach, Task, claude, codex, opencode, relay::Counter, stand_in::stand_in,
};
use crate::{Host, desk::text};

/// What our tool server is called in a host.
pub(super) const SERVER: &str = "checkrein";
const OUTPUT_BYTES: usize = 16 << 20;

/// What any host needs to find its login and its service. A `*` ends a prefix.
const COMMON_VARIABLES: &[&str] = &[
    "HOME",
    "USER",
    "LOGNAME",
    "LANG",
    "LC_*",
    "TMPDIR",
    "XDG_*",
    "DBUS_SESSION_BUS_ADDRESS",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "SSL_CERT_*",
    "NODE_EXTRA_CA_CERTS",
];

/// What a host's command is made from.
pub(super) struct Start<'a> {
    pub(super) agent: &'a Agent,
    pub(super) task: &'a Task<'a>,
    /// Its working folder: an empty one, unless it is to write there.
    pub(super) folder: &'a Path,
    /// What it may not read, if it gets a shell.
    pub(super) sandbox: Option<&'a [PathBuf]>,
    /// The program and arguments of its one tool server.
    pub(super) server: Option<Vec<String>>,
}

/// What an event means for the run.
pub(super) enum Sign {
    Nothing,
    Finished,
    /// A later [`Finished`](Self::Finished) overrides it, since hosts retry.
    Failed(String),
    /// There is no point in going on.
    Hopeless(String),
}

pub(super) fn run(
    host: Host,
    agent: &Agent,
    task: &Task<'_>,
    reach: Reach<'_>,
    answer: &mut Answer,
) -> Result<(), String> {
    let unstarted = |error: io::Error| format!("could not be started: {error}");
    let empty = tempfile::tempdir().map_err(unstarted)?;
    let start = Start { agent, task, folder: empty.path(), sandbox: None, server: None };
    match reach {
        Reach::Nothing => converse(host, &start, task.stop.clone(), answer),
        Reach::Folder { folder, hidden } => {
            let folder = &folder.canonicalize().map_err(unstarted)?;
            converse(
                host,
                &Start { folder, sandbox: Some(hidden), ..start },
                task.stop.clone(),
                answer,
            )
        }
        Reach::Tools { toolbox, program, pass } => {
            let mut counter = Counter::open(pass).map_err(unstarted)?;
            let server = [text(program), "relay".into(), text(pass)];
            let (start, stop) = (Start { server: Some(server.into()), ..start }, Arc::default());
            thread::scope(|scope| {
                let running = scope.spawn(|| converse(host, &start, Arc::clone(&stop), answer));
                let is_over = || running.is_finished() || task.stop.load(Ordering::Relaxed);
                let served = counter.serve(toolbox, is_over);
                stop.store(true, Ordering::Relaxed);
                served.and(running.join().unwrap_or_else(|why| std::panic::resume_unwind(why)))
            })?;
            if counter.was_visited() { Ok(()) } else { Err("never loaded its tools".into()) }
        }
    }
}

fn converse(
    host: Host,
    start: &Start<'_>,
    stop: Arc<AtomicBool>,
    answer: &mut Answer,
) -> Result<(), String> {
    let mut command = Child::command(host.name());
    command.current_dir(start.folder).env("PWD", start.folder);
    inherit(&mut command, COMMON_VARIABLES);
    let read: fn(&Value, &mut Answer) -> Sign = match host {
        Host::Claude => claude::prepare(&mut command, start).map(|()| claude::read as _),
        Host::Codex => codex::prepare(&mut command, start, answer).map(|()| codex::read as _),
        Host::Opencode => opencode::prepare(&mut command, start).map(|()| opencode::read as _),
    }?;
    let settings = match host {
        Host::Claude => None,
        Host::Codex => codex::movable_home()?.map(|folder| ("CODEX_HOME", folder)),
        Host::Opencode => Some(("OPENCODE_CONFIG_DIR", opencode::settings_folder())),
    };
    let made = settings.map(|(variable, folder)| stand_in(&mut command, variable, &folder));
    let _stand_in = made
        .transpose()
        .map_err(|error| format!("could not be kept from your AGENTS.md: {error}"))?;
    let bounds = Bounds { stop, ..Bounds::new(start.task.time, OUTPUT_BYTES) };
    let mut child = Child::start(&mut command, bounds).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => "is not on the PATH; install it and log in".to_owned(),
        _ => format!("could not be started: {error}"),
    })?;
    // On standard input a prompt can be of any length, and cannot be taken for an option.
    child.send(start.task.prompt.as_bytes());
    child.close_input();
    let mut verdict = None;
    while let Some(line) = child.line() {
        let Ok(event) = serde_json::from_slice(&line) else { continue };
        match read(&event, answer) {
            Sign::Nothing => answer.check_budget(start.agent, start.task)?,
            Sign::Finished => verdict = Some(Ok(())),
            Sign::Failed(why) => verdict = Some(Err(format!("failed: {}", super::brief(&why)))),
            Sign::Hopeless(why) => return Err(why),
        }
    }
    let finished = child.finish();
    match (finished.ending, verdict) {
        (Ending::Exited(_), Some(Err(why))) => Err(why),
        (ending, Some(Ok(()))) if ending.is_success() => Ok(()),
        (ending @ Ending::Exited(_), _) => {
            let complaint = finished.complaint().map(|text| format!(": {text}"));
            Err(format!("{ending} without finishing{}", complaint.unwrap_or_default()))
        }
        (ending, Some(Err(why))) => Err(format!("{ending}, having {why}")),
        (ending, _) => Err(ending.to_string()),
    }
}

/// Passes on these of our variables, in either case. A broker's keys are never among them.
pub(super) fn inherit(command: &mut Command, names: &[&str]) {
    let is_wanted = |name: &str| {
        let name = name.to_ascii_uppercase();
        names.iter().any(|wanted| match wanted.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => name.eq_ignore_ascii_case(wanted),
        })
    };
    command.envs(env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_wanted)));
}
